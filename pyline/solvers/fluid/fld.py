"""Mean-field analysis, in which jobs flow like a fluid."""

from __future__ import annotations

import contextlib
from itertools import pairwise
from typing import Any

import numpy as np

from pyline import checks, stubs
from pyline.checks import Floats
from pyline.distributions.markovian import is_exponential
from pyline.errors import InputError, LimitError, ToleranceError, UnsupportedError
from pyline.model import NetworkStruct
from pyline.model.features import Patience, ServerSchedule
from pyline.model.struct import Feature
from pyline.solvers import choice
from pyline.solvers.analytic.mva import averages
from pyline.solvers.analytic.product_form import ProductForm, is_open, queue_stations
from pyline.solvers.analytic.rules import STRATEGIES, check_finite_means, shares_by_class
from pyline.solvers.analytic.traffic import throttled_flows
from pyline.solvers.base import Solver
from pyline.solvers.fluid.dynamics import MAX_FITTED_PHASES, Dynamics, jump_times, schedules_of
from pyline.solvers.fluid.offered_load import modified_offered_load
from pyline.solvers.fluid.steady import solve_closure, solve_plain
from pyline.solvers.percentiles import Percentiles, percentiles_at
from pyline.solvers.results import Averages, Curves

TOLERANCE = 1e-8
DEFAULT_CLOSURE_PAIRS = 200  # pairs of station and class; the cost of a closure grows as their cube
MAX_CLOSURE_PAIRS = 1000
_CLOSURES = ("counts", "minnormal", "refined")
_FIRST_ORDER = ("closing", "matrix", "statedep", "tbi")  # LINE's ways to integrate the same equations
_NEED_INTEGRATION = (Feature.FINITE_CAPACITY, Patience, Feature.REDUCIBLE_ROUTING)


class FLD(stubs.FLD, Solver):
    """Approximate a network by its mean field, which grows more accurate as jobs and servers grow in number.

    "closing" is the plain fluid. "counts", "minnormal" and "refined" correct its steady state for random
    fluctuations, and the default is "counts" where that applies. Transients follow the plain fluid, except
    under "mol", the modified offered load of a single queue.
    """

    name = "Fluid"
    methods = ("default", *_FIRST_ORDER, *_CLOSURES, "mol")
    features = frozenset({
        Feature.FINITE_CAPACITY, Feature.LOAD_DEPENDENCE, Feature.ROUND_ROBIN, Feature.REDUCIBLE_ROUTING,
        Feature.PHASE_TYPE_ARRIVALS, Feature.MAP_ARRIVALS, Feature.GENERAL_ARRIVALS,
        Feature.TIME_VARYING_ARRIVALS, Feature.PHASE_TYPE_SERVICE, Feature.MAP_SERVICE,
        Feature.GENERAL_SERVICE, Patience, ServerSchedule,
    })  # fmt: skip
    disciplines = STRATEGIES
    default_percentiles = (50, 90, 95, 99)

    @classmethod
    def _objection(cls, sn: NetworkStruct) -> str | None:
        for pair, patience in sn.specs(Patience).items():
            if not is_exponential(patience.law):
                return f"non-exponential patience {sn.where(*pair)}"
        for station, schedule in sn.specs(ServerSchedule).items():
            if schedule.end_of_shift != "preemptive":
                return f"the {schedule.end_of_shift} end of shift {sn.where(station)}"
        return super()._objection(sn)

    def _check(self, sn: NetworkStruct) -> None:
        super()._check(sn)
        check_finite_means(sn, "FLD")

    def _solve(self) -> Averages:
        sn, asked = self.sn, self._method()
        if asked == "mol":
            return _averages_of(self._offered_load_average(), asked, "averaged over time")
        obstacle = _closure_obstacle(sn)
        if asked in _CLOSURES or (
            asked == "default" and not obstacle and len(sn.laws) <= DEFAULT_CLOSURE_PAIRS
        ):
            return self._solve_closure("counts" if asked == "default" else asked, obstacle)
        note = "" if asked in ("default", "closing") else f"in place of {asked!r}"
        if schedules_of(sn):
            return _averages_of(self._schedule_average(), "closing", "averaged over time")
        is_lossless = not any(feature in sn.features for feature in _NEED_INTEGRATION)
        if is_lossless and (not obstacle or not sn.arrival_rates.any()):
            with contextlib.suppress(ToleranceError):  # priorities can defeat the iteration
                return averages(sn, *solve_plain(sn, self._tolerance()), "closing", False, note)
        if is_lossless and is_open(sn) and not sn.load_dependence and not shares_by_class(sn):
            arvr, tput, is_growing = throttled_flows(sn)
            qlen = np.where(is_growing, np.inf, tput * sn.means) * ~sn.is_source[:, None]
            return averages(sn, qlen, tput, "closing", False, note, arvr=arvr)
        return _averages_of(Dynamics(sn, phases=False).settle(), "closing", note)

    def _tolerance(self) -> float:
        """`iter_max` counts restarts of the integration in LINE, so it limits nothing here."""
        return (
            TOLERANCE if self.options.iter_tol is None else checks.positive("iter_tol", self.options.iter_tol)
        )

    def _solve_closure(self, method: str, obstacle: str | None) -> Averages:
        sn = self.sn
        if obstacle:
            raise UnsupportedError(f"method {method!r} cannot handle {obstacle}; 'closing' can")
        if len(sn.laws) > MAX_CLOSURE_PAIRS:
            raise LimitError(
                f"method {method!r} takes up to {MAX_CLOSURE_PAIRS:,} pairs of station and class, "
                f"not {len(sn.laws):,}; 'closing' has no limit"
            )
        qlen, tput, variances = solve_closure(sn, method, self._tolerance())
        result = averages(sn, qlen, tput, method, False)
        result.extras = {"QVar": variances, "QStd": np.sqrt(variances)}
        return result

    def moments(self) -> dict[str, Floats]:
        """The variance ("QVar") and standard deviation ("QStd") of each queue length, from a closure."""
        if not self.result.extras:
            raise self._lacks(f"variances under method {self.result.method!r}", "'counts' or 'minnormal'")
        return {name: values.copy() for name, values in self.result.extras.items()}

    def _period(self) -> float:
        """The period that all schedules share, which stands in for a missing `timespan`."""
        schedules = schedules_of(self.sn)
        periods = [schedule.breakpoints[-1] - schedule.breakpoints[0] for schedule in schedules]
        if not all(schedule.cyclic for schedule in schedules) or not np.allclose(periods, periods[0], atol=0):
            raise InputError(
                "schedules that do not repeat together need timespan=[start, end] to average over"
            )
        return periods[0]

    def _schedule_average(self) -> Floats:
        dynamics = Dynamics(self.sn)
        if self.options.timespan is None:
            return dynamics.cycle_average(self._period())
        return dynamics.time_average(dynamics.initial(), *self._timespan())

    def _offered_load_average(self) -> Floats:
        if not schedules_of(self.sn):
            return modified_offered_load(self.sn, np.zeros(1))[0]
        start, end = (0, self._period()) if self.options.timespan is None else self._timespan()
        edges = np.unique([*np.linspace(start, end, 65), *jump_times(self.sn, start, end)])
        nodes, weights = np.polynomial.legendre.leggauss(4)
        times = np.concatenate([(a + b + (b - a) * nodes) / 2 for a, b in pairwise(edges)])
        shares = np.outer(np.diff(edges), weights).ravel() / (2 * (end - start))
        return np.einsum("t,t...", shares, modified_offered_load(self.sn, times))

    def _transient(self, times: Floats) -> Floats:
        sn, method, times = self.sn, self._method(), times + self._timespan()[0]
        if method == "mol":
            return modified_offered_load(sn, times)[:, :3]
        if method in _CLOSURES:
            raise self._lacks(f"transients under method {method!r}", "'closing'")
        if case := sn.features.get(Feature.GENERAL_SERVICE):
            self._say(f"Fluid analysis fits up to {MAX_FITTED_PHASES} phases to two moments of {case}")
        dynamics = Dynamics(sn)
        states = dynamics.follow(dynamics.initial(), times)
        return np.array([dynamics.measures(*moment)[:3] for moment in zip(times, states, strict=True)])

    def cdf_respt(self, station: Any = None, job_class: Any = None) -> Any:  # type: ignore[override]
        """The curves, nested `[station][class]`; or "t" and "cdf" of one station and class, from 0."""
        if station is None or job_class is None:
            return super().cdf_respt()
        pair = self._station(station), self._class(job_class, first=0)
        if pair not in self._curves():
            raise InputError(f"no job has a response time {self.sn.where(*pair)}")
        times, probabilities = self._curves()[pair]
        return {"t": times.copy(), "cdf": probabilities.copy()}

    def perct_respt(self, percentiles: Any = None, station: Any = 0, job_class: Any = 0) -> Percentiles:  # type: ignore[override]
        """Percentiles of the response time of one station and class, from 0, as (array, DataFrame).

        The result also takes the index `[station, class]`, for any station and class.
        """
        pair = self._station(station), self._class(job_class, first=0)
        return percentiles_at(pair, *self._percentiles(percentiles))

    def _response_curves(self) -> Curves:
        """A fluid has no spread of its own, so these are the curves of the stochastic network."""
        return choice.response_curves(self)


def _averages_of(measures: Floats, method: str, note: str) -> Averages:
    qlen, util, tput, arvr = measures
    return Averages(qlen, util, tput, arvr, method, False, note)


def _closure_obstacle(sn: NetworkStruct) -> str | None:
    """Name what the closures cannot handle."""
    for feature in (*_NEED_INTEGRATION, Feature.TIME_VARYING_ARRIVALS, ServerSchedule):
        if feature in sn.features:
            return sn.features[feature]
    for pair in zip(*np.isinf(sn.scv).nonzero(), strict=True):
        return f"infinite variance {sn.where(*pair)}"
    for station in queue_stations(sn):
        if len(sn.priority_levels(station)) > 1:
            return f"priorities {sn.where(station)}"
    if shares_by_class(sn) and sn.arrival_rates.any() and not is_open(sn):
        return "GPS in a mixed network, where closed jobs may starve open ones"
    return None if ProductForm(sn).is_stable() else "an overloaded station"
