"""The response times that a formula gives exactly, most of them as Laplace transforms.

The M/G/1 transforms are those of Pollaczek and Khinchine, with the busy periods of the jobs that overtake
(Takagi 1991). That of M/D/1 under processor sharing is Ott's (1984).
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from math import exp, inf
from typing import Any, NamedTuple

import numpy as np

from pyline.api.pfqn.approximate import chance_to_wait
from pyline.api.pfqn.exact import estimated_cost, solve_exact
from pyline.checks import Floats
from pyline.distributions import Det, Distribution, Erlang, Gamma, Markovian, Uniform
from pyline.distributions.discrete import FiniteLaw
from pyline.errors import ToleranceError
from pyline.model import NetworkStruct
from pyline.model.disciplines import BY_MEAN, DISCIPLINES, Order, Preemption, Sharing
from pyline.model.features import Balking, Patience, Retrial, ServerSchedule
from pyline.model.flows import Pair
from pyline.model.traffic import open_flows
from pyline.numerics.cdf_table import Table, steps, tabulate
from pyline.numerics.laplace import invert
from pyline.solvers.analytic.product_form import (
    ProductForm,
    is_correlated,
    poisson_fed,
    product_form_objection,
    station_objection,
    takes_mean_service,
)
from pyline.solvers.analytic.rules import takes_turns

Transform = Callable[[Any], Any]

_MOST_PHASES = 30  # of a law whose transform takes a linear solve at each point
_MOST_SECONDS = 10.0  # for the exact solutions of a closed network, one for each of its curves
_TOLERANCE = 1e-6  # in probability; it binds only near the kinks that constant times leave
_DAMPING = 21.0  # low, since heavy traffic leaves rounding errors in a transform
_TIMES_AT_ONCE = 64
_MOST_STEPS = 500  # toward a busy period's transform


class Sojourn(NamedTuple):
    """A response time, of which a constant service time is left out, so that its curve starts at 0."""

    undelayed: float  # the chance that it is the service time alone, if that is worth setting apart
    transform: Transform


def may_be_blocked(sn: NetworkStruct, pair: Pair) -> bool:
    """Whether a closed job can find its next station full."""
    ahead = sn.station_routes[pair] if sn.njobs[pair[1]] < inf else ()
    return any(min(sn.cap[i], sn.classcap[i, r]) < inf for i, r in ahead)


def _own_transform(law: Distribution) -> Transform:
    return np.ones_like if isinstance(law, Det) else law.lst


def _has_quick_transform(law: Distribution) -> bool:
    is_small = isinstance(law, Markovian) and law.number_of_phases <= _MOST_PHASES
    return (is_small or isinstance(law, (Det, Erlang, Gamma, Uniform))) and not is_correlated(law)


class Formulas:
    """Each method returns None for a (station, class) that it does not cover."""

    def __init__(self, sn: NetworkStruct) -> None:
        self.sn, self.flow, self.never_waits = sn, open_flows(sn), takes_mean_service(sn)

    @cached_property
    def _poisson_fed(self) -> set[int]:
        return poisson_fed(self.sn)

    @cached_property
    def _product_form(self) -> ProductForm | None:
        form = None if product_form_objection(self.sn) else ProductForm(self.sn)
        return form if form and form.is_stable() else None

    def service_alone(self, pair: Pair) -> Table | None:
        """Where no job is held up, a visit lasts as long as its service."""
        sn, law, station = self.sn, self.sn.laws[pair], pair[0]
        is_known = sn.specs_by_kind.keys() <= {Balking, Patience, Retrial, ServerSchedule}
        if not self.never_waits[station] or not is_known or station in sn.specs(ServerSchedule):
            return None
        # Of a correlated sequence, those that get in may have other times than the rest.
        if may_be_blocked(sn, pair) or (sn.may_lose(pair) and is_correlated(law)):
            return None
        if isinstance(law, FiniteLaw):
            return steps(law.values, law.probs.cumsum() / law.probs.cumsum()[-1])
        return tabulate(law.cdf, law.mean if law.mean < inf else law.support[0] or 1.0, law.support)

    def inverted(self, pair: Pair) -> Table | None:
        sojourn = self._exponential_servers(pair) or self._single_server(pair)
        if sojourn is None:
            return None
        law, (undelayed, transform) = self.sn.laws[pair], sojourn
        own, shift = _own_transform(law), law.mean if isinstance(law, Det) else 0.0

        def delayed_tail(s: Any) -> Any:
            return (1 - undelayed - transform(s) + undelayed * own(s)) / s

        def cdf(times: Floats) -> Floats:
            tail, later = np.full(len(times), 1 - undelayed), np.flatnonzero(times > shift)
            for first in range(0, len(later), _TIMES_AT_ONCE):
                some = later[first : first + _TIMES_AT_ONCE]
                tail[some] = invert(delayed_tail, times[some] - shift, _TOLERANCE, damping=_DAMPING)
            return 1 - undelayed * law.ccdf(times) - tail

        return tabulate(cdf, self.sn.means[pair[0]].max(), [shift])

    def _exponential_servers(self, pair: Pair) -> Sojourn | None:
        """At an FCFS station of a product-form network, an arrival waits for so many completions."""
        sn, station, form = self.sn, pair[0], self._product_form
        discipline, servers, mean = DISCIPLINES[sn.sched[station]], sn.nservers[station], sn.means[pair]
        if not takes_turns(discipline) or discipline.order not in (Order.OLDEST, *BY_MEAN):
            return None
        if station in sn.load_dependence or station_objection(sn, station) or not mean:
            return None
        is_open, own = [sn.njobs[r] == inf for r in sn.classes_at[station]], sn.laws[pair].lst
        load = self.flow[station] @ sn.means[station]
        if all(is_open) and load < servers and (form or station in self._poisson_fed):
            waits, decay = chance_to_wait(servers, load, inf), (servers - load) / mean
            return Sojourn(1 - waits, lambda s: (1 - waits * s / (decay + s)) * own(s))
        if form is None or any(is_open):
            return None
        position = form.queues.index(station)
        network = form.fold(
            np.maximum(form.jobs - (np.arange(sn.nchains) == sn.chain_of[pair[1]]), 0)
        ).network
        network = network._replace(speeds={position: np.ones(1)} | network.speeds)
        if estimated_cost(network)[0] * len(sn.laws) > _MOST_SECONDS:
            return None
        found = solve_exact(network).marginals[position]
        chances = np.append(found[: int(servers)].sum(), found[int(servers) :])
        first, last = np.flatnonzero(chances > 1e-14)[[0, -1]]

        def transform(s: Any) -> Any:
            turn = 1 / (1 + s * mean / servers)
            return turn**first * np.polynomial.polynomial.polyval(turn, chances[first : last + 1]) * own(s)

        return Sojourn(0.0, transform)

    def _single_server(self, pair: Pair) -> Sojourn | None:
        """The M/G/1 queue, with or without priorities."""
        sn, (station, jobclass) = self.sn, pair
        classes, levels = sn.classes_at[station], sn.priority_levels(station)
        if sn.nservers[station] > 1 or station in sn.load_dependence or station not in self._poisson_fed:
            return None
        is_fed_back = any(i == station for r in classes for i, _ in sn.station_routes[station, r])
        queue = _SingleServer(self.flow[station], {r: sn.laws[station, r] for r in classes})
        if (
            is_fed_back
            or not 0 < queue.load(classes) < 1
            or not all(map(_has_quick_transform, queue.laws.values()))
        ):
            return None
        order, preemption, sharing, _ = DISCIPLINES[sn.sched[station]]
        rank = next(rank for rank, level in enumerate(levels) if jobclass in level)
        higher, lower = ([r for level in some for r in level] for some in (levels[:rank], levels[rank + 1 :]))
        if sharing is not Sharing.NONE:
            is_constant = len(classes) == 1 and isinstance(sn.laws[pair], Det)
            return queue.shared_constant(jobclass) if is_constant else None
        if preemption is Preemption.NEVER or (order is Order.OLDEST and len(levels) == 1):
            if order in (Order.OLDEST, *BY_MEAN):
                return queue.in_order(jobclass, higher, levels[rank], lower)
            return queue.newest_first(jobclass) if order is Order.NEWEST and len(levels) == 1 else None
        # Interruptions of constant length would give the curve steps, which an inversion cannot follow.
        if preemption is not Preemption.RESUME or any(isinstance(law, Det) for law in queue.laws.values()):
            return None
        if order is Order.OLDEST:
            return queue.interrupted(jobclass, higher, levels[rank])
        return (
            queue.interrupted(jobclass, classes, []) if order is Order.NEWEST and len(levels) == 1 else None
        )


class _SingleServer(NamedTuple):
    rates: Floats  # of arrival, by class
    laws: dict[int, Distribution]

    def load(self, classes: list[int]) -> float:
        return sum(self.rates[r] * self.laws[r].mean for r in classes)

    def brought(self, classes: list[int], s: Any) -> Any:
        """The Laplace exponent of the work that these classes bring."""
        return sum(self.rates[r] * (1 - self.laws[r].lst(s)) for r in classes)

    def stretched(self, classes: list[int], s: Any) -> Any:
        """Solve x = s + brought(x) by secants.

        A time that these classes interrupt has, at s, the transform that it would otherwise have at x.
        """
        before, slope = s, np.ones_like(s)
        excess = -self.brought(classes, s)
        x = s - excess
        for _ in range(_MOST_STEPS):
            previous, excess = excess, x - s - self.brought(classes, x)
            is_found = np.abs(excess) <= 1e-15 * (np.abs(x) + self.rates.sum())
            if is_found.all():
                return x - excess / slope
            with np.errstate(all="ignore"):
                slope = np.where(is_found, slope, (excess - previous) / (x - before))
                is_safe = (x - excess / slope).real >= s.real  # the only root in this half-plane is ours
            slope = np.where(is_safe, slope, 1.0)
            before, x = x, np.where(is_found, x, x - excess / slope)
        raise ToleranceError("the transform of the busy period does not converge")

    def _wait(self, s: Any, x: Any, idle: float, level: list[int], lower: list[int]) -> Any:
        return (idle * x + self.brought(lower, x)) / (s - self.brought(level, x))

    def in_order(self, jobclass: int, higher: list[int], level: list[int], lower: list[int]) -> Sojourn:
        """First come, first served within a level, and no preemption."""
        idle, own = 1 - self.load([*self.laws]), _own_transform(self.laws[jobclass])
        return Sojourn(idle, lambda s: self._wait(s, self.stretched(higher, s), idle, level, lower) * own(s))

    def interrupted(self, jobclass: int, higher: list[int], level: list[int]) -> Sojourn:
        """Behind the earlier jobs of its `level`, if it has one, and preempted by the `higher` classes."""
        idle = 1 - self.load(higher + level)

        def transform(s: Any) -> Any:
            x = self.stretched(higher, s)
            return (self._wait(s, x, idle, level, []) if level else 1) * self.laws[jobclass].lst(x)

        return Sojourn(0.0, transform)

    def newest_first(self, jobclass: int) -> Sojourn:
        """Without preemption, a job waits out the busy period that the service in progress starts."""
        classes, own = [*self.laws], _own_transform(self.laws[jobclass])
        idle = 1 - self.load(classes)
        return Sojourn(idle, lambda s: (idle + 1 - s / self.stretched(classes, s)) * own(s))

    def shared_constant(self, jobclass: int) -> Sojourn:
        rate, size, load = self.rates[jobclass], self.laws[jobclass].mean, self.load([jobclass])

        def transform(s: Any) -> Any:
            later = rate * (s + (1 - load) * (rate + s)) * np.exp(-(rate + s) * size)
            return (1 - load) * exp(-load) * (rate + s) ** 2 / (s**2 + later)

        return Sojourn((1 - load) * exp(-load), transform)
