"""The differential equations for the amount of fluid in each phase of service."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np

from pyline.checks import Floats
from pyline.distributions import APH, NHPP, Distribution, Exp, Markovian
from pyline.errors import LimitError, ToleranceError, UnsupportedError
from pyline.lazy import sparse
from pyline.model import NetworkStruct
from pyline.model.features import Patience, ServerSchedule
from pyline.model.struct import Feature
from pyline.model.traffic import Moves
from pyline.numerics.ode import solve_ode
from pyline.solvers.fluid.sharing import Servers

MAX_FITTED_PHASES = 50
MAX_SETTLED_PLACES = 1000
MAX_JUMPS = 100_000
MAX_CYCLES = 1000
_BARRIER = 1e-5  # the share of a capacity over which admission falls from all to none
_LARGEST_DENSE_MATRIX = 100
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(3)


def schedules_of(sn: NetworkStruct) -> list[NHPP | ServerSchedule]:
    return [*(law for law in sn.laws.values() if isinstance(law, NHPP)), *sn.specs(ServerSchedule).values()]


def on_duty(schedule: ServerSchedule, times: Any) -> Any:
    edges = schedule.breakpoints
    if schedule.cyclic:
        times = edges[0] + (times - edges[0]) % (edges[-1] - edges[0])
    return np.array(schedule.servers)[np.searchsorted(edges[1:-1], times, "right")]


def jump_times(sn: NetworkStruct, start: float, end: float) -> list[float]:
    """Return the times at which an arrival rate or a number of servers changes."""
    times: list[float] = []
    for schedule in schedules_of(sn):
        steps = NHPP(schedule.breakpoints, np.ones(len(schedule.breakpoints) - 1), schedule.cyclic)
        if steps.cyclic and (end - start) / steps.period * steps.rates.size > MAX_JUMPS:
            raise LimitError(f"a schedule changes more than {MAX_JUMPS:,} times within timespan")
        times += steps.changes(start, end).tolist()
    return times


def _phases(law: Distribution, where: str) -> Markovian:
    if isinstance(law, Markovian):
        return law
    if law.scv == inf:
        raise UnsupportedError(f"FLD's transients need service of finite variance {where}; LDES does not")
    return APH.fit_mean_and_scv(law.mean, max(law.scv, 1 / MAX_FITTED_PHASES))


class Dynamics:
    """With `phases` off every law counts as exponential, which leaves the steady state as it is.

    A Source holds one unit of fluid, which moves among the phases of its arrival process.
    """

    def __init__(self, sn: NetworkStruct, phases: bool = True) -> None:
        self.sn, self.servers, self.moves = sn, Servers(sn), Moves(sn)
        laws: list[Any] = []
        for (i, r), law in sn.laws.items():
            has_phases = phases and (isinstance(law, Markovian) or not sn.is_source[i])
            laws.append(_phases(law, sn.where(i, r)) if has_phases else Exp(law.rate))
        sizes = [law.number_of_phases for law in laws]
        self.owner = np.repeat([i * sn.nclasses + r for i, r in sn.laws], sizes)
        self.entry = np.concatenate([law.alpha for law in laws])
        self.exit_rates = np.concatenate([law.exit_rates for law in laws])
        blocks = [
            (law.D0 + law.D1 if sn.is_source[i] else law.D0).T
            for (i, _), law in zip(sn.laws, laws, strict=True)
        ]
        self.phase_changes = sparse.block_diag([sparse.coo_array(block) for block in blocks], "csr")
        if len(self.owner) <= _LARGEST_DENSE_MATRIX:
            self.phase_changes = self.phase_changes.toarray()
        self.varying = {pair: law for pair, law in sn.laws.items() if isinstance(law, NHPP)}
        self.impatience = np.zeros(sn.means.shape)
        for pair, patience in sn.specs(Patience).items():
            self.impatience[pair] = patience.law.rate
        self.served = ~sn.is_source[:, None]
        self.peak_speeds = np.array([[sn.peak_speed(station)] for station in range(sn.nstations)])

    def initial(self) -> Floats:
        jobs = np.where(self.served, self.sn.initial_state(), 1)
        return jobs.ravel()[self.owner] * self.entry

    def _total(self, amounts: Floats) -> Any:
        return np.bincount(self.owner, amounts, self.impatience.size).reshape(self.impatience.shape)

    def _servers_at(self, time: float) -> Floats:
        servers = np.where(self.sn.is_source, inf, self.sn.nservers)
        for station, schedule in self.sn.specs(ServerSchedule).items():
            servers[station] = on_duty(schedule, time)
        return servers

    def _activity(self, time: float, state: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the jobs, the share of them in service, and their mean speed."""
        jobs = np.maximum(self._total(state), 0)
        in_service = self.servers.in_service(jobs, self._servers_at(time))
        speed = in_service * self.servers.load_factors(jobs)
        for pair, law in self.varying.items():
            speed[pair] = law.rate_at(time) / law.rate
        return jobs, in_service, speed

    def _admission(self, jobs: Floats, offered: Floats, finished: Floats) -> tuple[Floats, Floats]:
        """Return the flow that is let in, and the closed flow that finds no room and repeats its service."""
        sn, moves, room = self.sn, self.moves, np.maximum(self.sn.cap, 1)[:, None]
        fullness = np.maximum(jobs.sum(axis=1, keepdims=True) / room, jobs / np.maximum(sn.classcap, 1))
        refused = np.clip((fullness - 1) / _BARRIER + 1, 0, 1) * self.served
        refused[np.minimum(sn.classcap, sn.cap[:, None]) == 0] = 1
        blocked = np.bincount(moves.origin, refused.ravel()[moves.target] * moves.chance, jobs.size)
        return offered * (1 - refused), finished * blocked.reshape(jobs.shape) * (sn.njobs < inf)

    def derivative(self, time: float, state: Floats) -> Floats:
        jobs, in_service, speed = self._activity(time, state)
        working = state * speed.ravel()[self.owner]
        finished = self._total(working * self.exit_rates)
        joining = self.moves.arrivals(finished)
        if Feature.FINITE_CAPACITY in self.sn.features:
            joining = np.add(*self._admission(jobs, joining, finished))
        change = self.phase_changes @ working + self.entry * joining.ravel()[self.owner]
        if self.sn.specs(Patience):
            change -= state * ((1 - in_service) * self.impatience).ravel()[self.owner]
        return change

    def measures(self, time: float, state: Floats) -> Floats:
        """Return QLen, Util, Tput and ArvR."""
        jobs, _, speed = self._activity(time, state)
        finished = self._total(np.maximum(state, 0) * self.exit_rates) * speed
        offered = self.moves.arrivals(finished)
        if Feature.FINITE_CAPACITY in self.sn.features:
            finished = finished - self._admission(jobs, offered, finished)[1]
        return np.array(
            [jobs * self.served, jobs * speed * self.served / self.peak_speeds, finished, offered]
        )

    def follow(self, state: Floats, times: Floats, on_step: Callable[..., None] | None = None) -> Floats:
        jumps = jump_times(self.sn, times[0], times[-1])
        return solve_ode(self.derivative, state, times, 1e-3, jumps=jumps, on_step=on_step)

    def time_average(self, state: Floats, start: float, end: float) -> Floats:
        """Return the mean of the measures over a period, by Gauss's rule within each step."""
        total = np.zeros((4, *self.impatience.shape))

        def add(first: float, last: float, state_at: Callable[[float], Floats]) -> None:
            for time, weight in zip((first + last + (last - first) * _NODES) / 2, _NODE_WEIGHTS, strict=True):
                total[:] += self.measures(time, state_at(time)) * weight * (last - first) / 2

        self.follow(state, np.array([start, end]), add)
        return total / (end - start)

    def cycle_average(self, period: float) -> Floats:
        """Return the mean of the measures over a cycle of the schedules, once the cycles repeat."""
        state = self.initial()
        start = max(schedule.breakpoints[0] for schedule in schedules_of(self.sn))
        for _ in range(MAX_CYCLES):
            previous, state = self.follow(state, np.array([start, start + period]))
            if np.allclose(state, previous, rtol=1e-7, atol=1e-9):
                return self.time_average(state, start, start + period)
        raise ToleranceError(
            f"the fluid still changes after {MAX_CYCLES} cycles; give a timespan to average over"
        )

    def settle(self) -> Floats:
        """Return the measures in the far future, with an infinite QLen where the fluid keeps growing."""
        if len(self.owner) > MAX_SETTLED_PLACES:
            raise LimitError(
                f"FLD integrates this model to its steady state, which takes up to {MAX_SETTLED_PLACES:,} "
                f"pairs of station and class, not {len(self.owner):,}; tran_avg has no such limit"
            )
        state = self.initial()
        slowest = max(1 / self.exit_rates.min(), 1 / self.impatience[self.impatience > 0].min(initial=inf))
        horizon = 1e9 * slowest
        half, late = (
            self.measures(0, x) for x in self.follow(state, np.array([0, horizon / 2, horizon]))[1:]
        )
        is_growing = late[0] > 1.5 * half[0] + 1e-3
        if not np.allclose(late[0, ~is_growing], half[0, ~is_growing], rtol=1e-3, atol=1e-6):
            raise ToleranceError("the fluid does not settle; use tran_avg")
        late[0, is_growing] = inf
        return late
