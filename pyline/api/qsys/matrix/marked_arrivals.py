"""One first-come server with Markovian arrivals and general service, from the law of its workload."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import comb, factorial, inf, isfinite
from typing import Any

import numpy as np

from pyline import checks
from pyline.api.qsys.arguments import (
    FULL_LOAD,
    listed,
    moment_order,
    optional_numbers,
    plain_arrivals,
    require_stable,
)
from pyline.api.qsys.matrix.arrival_counts import constant_service, gamma_service
from pyline.api.qsys.matrix.finite_buffer import solve_buffer
from pyline.api.qsys.matrix.map_single import QueueResult, single_server, unstable_result
from pyline.api.qsys.matrix.transforms import TransformLaw, remainders
from pyline.checks import Floats
from pyline.distributions import APH, PH, Coxian, Det, Distribution, Exp, Gamma, HyperExp, as_distribution
from pyline.distributions.markovian import MarkedMAP
from pyline.errors import InputError, ToleranceError, UnsupportedError
from pyline.java_objects import native
from pyline.numerics.dense import eliminate, inverse, outflow_matrix
from pyline.numerics.laplace import invert

_LEAST_PHASE_TYPE_SCV = 0.01
_ROUNDING = 1e-9  # of an SCV computed from moments


@dataclass
class MmapGk1Result:
    """Arrays have one entry, or one row, per class."""

    lambdas: Floats
    arrivalRate: float
    utilization: float
    idleVector: Floats  # the chance of an empty system, by arrival phase
    waitLST: Callable[[complex], Any]
    waitMoments: Floats  # from the first order on
    meanWaitingTime: Floats
    meanSojournTime: Floats
    meanQueueLength: float  # jobs of all classes in the system
    waitCDF: Floats | None
    waitPoints: Floats | None
    analyzer: str


class Workload:
    """The work that arrivals find, by the matrix form of Pollaczek and Khinchine (Takine 2001; He 2001)."""

    def __init__(
        self, arrivals: MarkedMAP, laws: Sequence[Distribution], tol: float = 1e-12, rounds: int = 10_000
    ) -> None:
        self._arrivals, self._classes = arrivals, list(zip(arrivals.marked, laws, strict=True))
        self._biases = np.array([arrivals.bias(block) for block in arrivals.marked])
        self.rates = arrivals.rates
        self.load = require_stable(float(self.rates.dot([law.mean for law in laws])))
        self._idle_generator = self._find_idle_generator(tol, rounds)
        self.idle = (1 - self.load) * eliminate(np.maximum(self._idle_generator, 0))

    def _find_idle_generator(self, tol: float, rounds: int) -> Floats:
        """Return the generator of the arrival phase once the busy periods are cut out."""
        D0 = self._arrivals.D0
        U = -outflow_matrix(D0 + self._arrivals.D1, 0.0)
        if len(U) == 1:
            return U
        last_change = inf
        for _ in range(rounds):
            previous, U = U, -outflow_matrix(D0 + self._ladder(U, 1)[0], 0.0)
            change = np.abs(U - previous).max() / -D0.min() if self._arrivals.rate else 0.0
            if change < 1e-16 or last_change <= change <= tol:  # long spells of overload magnify any error
                return U
            last_change = change
        raise ToleranceError(f"the idle phases did not settle to tol within iter_max = {rounds} rounds")

    def _ladder(self, U: Floats, count: int) -> Floats:
        terms = [block @ remainders(law, U, count) for block, law in self._classes if block.any()]
        return sum(terms, np.zeros((count, *U.shape)))

    def moments(self, count: int) -> Floats:
        laws = [law for block, law in self._classes if block.any()]
        finite = sum(all(isfinite(law.moment(order + 2)) for law in laws) for order in range(count))
        ladder = self._ladder(self._idle_generator, finite + 2)[1:]
        renewals = inverse(np.eye(len(self.idle)) - ladder[0])
        scaled, found = [self._arrivals.pi], np.full((len(self.rates), count), inf)
        for order in range(1, finite + 1):
            scaled.append(np.dot(sum(scaled[i].dot(ladder[order - i]) for i in range(order)), renewals))
            found[:, order - 1] = factorial(order) * self._biases.dot(scaled[-1])
        return found

    def _over_s(self, s: Any) -> tuple[Any, list[Any]]:
        """Return the transforms of the classes' waiting time cdfs (first axis), and of their services."""
        services = [law.lst(s) for _, law in self._classes]
        matrices = s[..., None, None] * np.eye(len(self.idle)) + self._arrivals.D0.T
        for (block, _), service in zip(self._classes, services, strict=True):
            matrices = matrices + service[..., None, None] * block.T
        return np.moveaxis(np.linalg.solve(matrices, self.idle) @ self._biases.T, -1, 0), services

    def lst(self, s: complex) -> Any:
        """Return E[exp(-s wait)] for each class."""
        return s * self._over_s(np.array([s], complex))[0][:, 0] if s else np.ones(len(self.rates))

    def cdf(self, times: Floats) -> Floats:
        """Invert without the term of a lone job in service, whose kinks would slow the series down."""
        lone = np.array([self._biases.dot(self.idle.dot(block)) for block, _ in self._classes])
        known = [k for k, (_, law) in enumerate(self._classes) if not isinstance(law, TransformLaw)]

        def smooth_part(s: Any) -> Any:
            whole, services = self._over_s(s)
            return whole - sum(lone[k][:, None, None] * (1 - services[k]) / s**2 for k in known)

        found = np.tile(self._biases.dot(self.idle)[:, None], len(times))
        if (later := times[times > 0]).size:
            lone_part = sum(lone[k][:, None] * self._classes[k][1].limited_mean(later) for k in known)
            found[:, times > 0] = invert(smooth_part, later, tolerance=1e-8) + lone_part
        return found.clip(0, 1)


def _service_law(name: str, given: Any, moments: int) -> Distribution:
    law: Distribution
    given = native(given)
    if isinstance(given, Mapping):
        law = TransformLaw(name, given.get("lst"), given.get("moments"))
        if len(law.moments) < moments:
            raise InputError(f"{name} needs {moments} moments, one more than num_w_moms")
    elif isinstance(given, (list, tuple)):
        hidden, events, *_ = listed(name, given, 2, "D0 and D1")
        law = process = MarkedMAP(f"{name}[0]", hidden, {f"{name}[1]": events})
        checks.positive(f"the rate of {name}[1]", process.rate)
        if np.allclose(process.D1, np.outer(process.exit_rates, process.alpha), 10 * checks.TOLERANCE, 0):
            law = PH(process.alpha, process.D0)
    else:
        law = as_distribution(name, given)
    if not getattr(law, "is_renewal", True):
        raise UnsupportedError(f"{name} has correlated service times; qsys_mapmap1 allows them for one class")
    if law.support[0] < 0 or not law.mean >= 0:
        raise InputError(f"{name} must be a law of times that are zero or more, not {law}")
    return law


def qsys_mmapgk1(
    MMAP: Any, svc: Any, w_points: Any = None, num_w_moms: int = 3, tol: float = 1e-12, iter_max: int = 10000
) -> MmapGk1Result:
    """The MMAP[K]/G[K]/1 first-come queue, in which each class has its own service law. Exact (He 2001).

    `MMAP` is [D0, D1, then one matrix per class], where D1 is the sum of the later ones. An entry of `svc`
    is a distribution, a pair (D0, D1), or {"lst": its transform, "moments": the first `num_w_moms` + 1}.
    The waiting time cdf at `w_points` is accurate to 1e-8.

    >>> qsys_mmapgk1([[[-0.5]], [[0.5]], [[0.25]], [[0.25]]], [Det(1), Exp(1)]).meanWaitingTime
    array([0.75, 0.75])
    """
    D0, D1, *blocks = listed("MMAP", MMAP, 3, "D0, D1 and one matrix per class")
    arrivals = MarkedMAP("MMAP[0]", D0, {f"MMAP[{k}]": block for k, block in enumerate(blocks, 2)})
    total = checks.square("MMAP[1]", D1)
    if total.shape != arrivals.D1.shape or np.abs(total - arrivals.D1).max() > checks.TOLERANCE * total.max():
        raise InputError("MMAP[1] must be the sum of the matrices after it")
    svc = native(svc)
    if not isinstance(svc, Sequence) or len(svc) != len(blocks):
        raise InputError(f"svc must be a list of {len(blocks)} service laws, one per class")
    orders, points = moment_order("num_w_moms", num_w_moms, 1), optional_numbers("w_points", w_points)
    laws = [_service_law(f"svc[{k}]", law, orders + 1) for k, law in enumerate(svc)]
    workload = Workload(arrivals, laws, checks.positive("tol", tol), checks.count("iter_max", iter_max, 1))
    moments = workload.moments(orders)
    sojourns = moments[:, 0] + [law.mean for law in laws]
    return MmapGk1Result(
        lambdas=workload.rates,
        arrivalRate=arrivals.rate,
        utilization=workload.load,
        idleVector=workload.idle,
        waitLST=workload.lst,
        waitMoments=moments,
        meanWaitingTime=moments[:, 0].copy(),
        meanSojournTime=sojourns,
        meanQueueLength=float(workload.rates.dot(np.where(workload.rates > 0, sojourns, 0))),
        waitCDF=workload.cdf(points) if points.size else None,
        waitPoints=points if points.size else None,
        analyzer=f"LINE:MMAP[{len(laws)}]/G[{len(laws)}]/1",
    )


def _nearly_constant(arrivals: MarkedMAP, mean: float, scv: float, counts: tuple[int, ...]) -> QueueResult:
    """Solve with gamma or constant service. The number in system is that of a buffer that never fills."""
    length_orders, chances, sojourn_orders = counts
    law = Gamma(1 / scv, mean * scv) if scv > _ROUNDING else Det(mean)
    service = gamma_service(1 / scv, mean * scv) if scv > _ROUNDING else constant_service(mean)
    waits = [1.0, *Workload(arrivals, [law]).moments(max(sojourn_orders, 1))[0].tolist()]
    room = chances + int(40 * arrivals.rate * (waits[1] + mean)) + 1
    while (levels := solve_buffer(arrivals, service, room, 1e-12, 200_000).levels)[-2:].sum() > 1e-18:
        room *= 2
    jobs = np.arange(len(levels), dtype=float)
    return QueueResult(
        meanQueueLength=arrivals.rate * (waits[1] + mean),
        meanWaitingTime=waits[1],
        meanSojournTime=waits[1] + mean,
        utilization=arrivals.rate * mean,
        queueLengthDist=levels[:chances],
        queueLengthMoments=[float(levels.dot(jobs**order)) for order in range(1, length_orders + 1)],
        sojournTimeMoments=[
            sum(comb(order, k) * waits[k] * law.moment(order - k) for k in range(order + 1))
            for order in range(1, sojourn_orders + 1)
        ],
        analyzer="native:workload",
    )


def _fitted(moments: list[float], scv: float) -> Any:
    mean = moments[0]
    if len(moments) > 2:
        skewness = (moments[2] / mean**3 - 3 * scv - 1) / scv**1.5
        try:
            return APH.fit(mean, scv, skewness)
        except InputError:
            raise InputError("service_moments have no phase-type fit; give only the first two") from None
    if abs(scv - 1) < _ROUNDING:
        return Exp(1 / mean)
    return HyperExp.fit_mean_and_scv_balanced(mean, scv) if scv > 1 else Coxian.fit_mean_and_scv(mean, scv)


def qsys_mapg1(
    D0: Any,
    D1: Any,
    service_moments: Any,
    num_ql_moms: int = 3,
    num_ql_probs: int = 100,
    num_st_moms: int = 3,
) -> QueueResult:
    """The MAP/G/1 first-come queue, given E[S], E[S²], ...; results as `qsys_mapph1`.

    Moments do not fix a law, so this is exact only for the one fitted (Neuts 1981; Lucantoni 1991). That is
    phase-type and matches up to three moments; below an SCV of 0.01 it is gamma or constant and matches two.

    >>> qsys_mapg1([[-2.3, 0.3], [0.2, -11 / 15]], [[2, 0], [0, 8 / 15]], [0.5, 0.5]).meanQueueLength
    1.922313
    """
    arrivals = plain_arrivals(D0, D1)
    moments = checks.vector("service_moments", service_moments, checks.positive).tolist()
    chances = checks.count("num_ql_probs", num_ql_probs)
    counts = moment_order("num_ql_moms", num_ql_moms), chances, moment_order("num_st_moms", num_st_moms)
    mean = moments[0]
    scv = moments[1] / mean**2 - 1 if len(moments) > 1 else 1.0
    if scv < -_ROUNDING:
        raise InputError("service_moments[1] must be at least the square of the mean")
    if arrivals.rate * mean >= FULL_LOAD:
        return unstable_result(arrivals.rate * mean)
    if scv < _LEAST_PHASE_TYPE_SCV - _ROUNDING:
        return _nearly_constant(arrivals, mean, scv, counts)
    law = _fitted(moments, scv)
    return single_server(arrivals, law.D0, law.D1, arrivals.rate * mean, counts)
