"""One first-come server with Markovian arrivals and service, solved as a QBD (Neuts 1981)."""

from dataclasses import dataclass
from math import comb, inf
from typing import Any

import numpy as np

from pyline import checks
from pyline.api.qsys.arguments import FULL_LOAD, moment_order, plain_arrivals
from pyline.api.qsys.matrix.qbd_waits import Waits
from pyline.checks import Floats
from pyline.distributions.markovian import MarkedMAP
from pyline.distributions.phase_type import checked_ph
from pyline.numerics.dense import identity, kron, power_rows, row_sums, solve
from pyline.numerics.qbd import check_size, solve_qbd


@dataclass
class QueueResult:
    """Time averages of a queue. An unstable one has infinite means and no distributions."""

    meanQueueLength: float  # jobs in the system, those in service included
    meanWaitingTime: float
    meanSojournTime: float
    utilization: float
    queueLengthDist: Floats | None = None  # the chances of 0, 1, ... jobs, as many as were asked for
    queueLengthMoments: list[float] | None = None  # from the first order on
    sojournTimeMoments: list[float] | None = None
    analyzer: str = "native"


def unstable_result(load: float) -> QueueResult:
    return QueueResult(inf, inf, inf, load, analyzer="native:unstable")


def single_server(
    arrivals: MarkedMAP, hidden: Floats, completing: Floats, load: float, counts: tuple[int, ...]
) -> QueueResult:
    """Solve the queue. `counts` are those of the length's moments and chances, and the sojourn's moments."""
    if load >= FULL_LOAD:
        return unstable_result(load)
    length_orders, chances, sojourn_orders = counts
    check_size(len(arrivals.D0) * len(hidden), chances * len(hidden), "use fewer phases")
    same_arrival, same_service = identity(len(arrivals.D0)), identity(len(hidden))
    idle, down = kron(arrivals.D0, same_service), kron(same_arrival, completing)
    local, up = idle + kron(same_arrival, hidden), kron(arrivals.D1, same_service)
    if not load:  # in the limit, the server waits in a phase that a long run of services has left
        idle = idle + kron(same_arrival, solve(-hidden, completing))
    queue = solve_qbd(down, local, up, lambda _: (idle, down), 0)

    powers, rising = np.empty((max(length_orders, 1) + 1, len(up))), queue.R.dot(queue.sums)
    powers[0] = row_sums(queue.sums)
    for order in range(1, len(powers)):
        binomials = np.array([comb(order, lower) for lower in range(order)], float)
        powers[order] = rising.dot(binomials.dot(powers[:order]))
    lengths = powers[1:].dot(queue.last).tolist()
    times = Waits(queue, arrivals.bias(), hidden, completing).moments(max(sojourn_orders, 1))
    sojourns = times.dot(queue.last).tolist()
    return QueueResult(
        meanQueueLength=lengths[0],
        meanWaitingTime=float(queue.last.dot(queue.R).dot(times[0])),
        meanSojournTime=sojourns[0],
        utilization=load,
        queueLengthDist=row_sums(power_rows(queue.last, queue.R, chances)),
        queueLengthMoments=lengths[:length_orders],
        sojournTimeMoments=sojourns[:sojourn_orders],
        analyzer="native:QBD",
    )


def _checked_counts(lengths: int = 3, chances: int = 100, sojourns: int = 3) -> tuple[int, ...]:
    chances = checks.count("numQLProbs", chances)
    return moment_order("numQLMoms", lengths), chances, moment_order("numSTMoms", sojourns)


def qsys_mapph1(
    D0: Any, D1: Any, beta: Any, S: Any, numQLMoms: int = 3, numQLProbs: int = 100, numSTMoms: int = 3
) -> QueueResult:
    """The MAP/PH/1 first-come queue with arrivals (D0, D1) and service (beta, S). Exact (Neuts 1981).

    The last three arguments say how many moments and probabilities of the number in system, and how many
    moments of the sojourn time, the `QueueResult` holds.

    >>> qsys_mapph1([[-0.5]], [[0.5]], [1, 0], [[-2, 2], [0, -2]]).meanQueueLength
    0.875000
    """
    arrivals, service = plain_arrivals(D0, D1), checked_ph("beta", beta, "S", S)
    counts = _checked_counts(numQLMoms, numQLProbs, numSTMoms)
    return single_server(arrivals, service.T, service.D1, arrivals.rate * service.mean, counts)


def qsys_phph1(
    alpha: Any, T: Any, beta: Any, S: Any, numQLMoms: int = 3, numQLProbs: int = 100, numSTMoms: int = 3
) -> QueueResult:
    """The PH/PH/1 first-come queue with interarrival times (alpha, T). Exact; see `qsys_mapph1`.

    >>> qsys_phph1([1, 0], [[-2, 2], [0, -2]], [1], [[-2]]).meanQueueLength
    0.809017
    """
    gaps, service = checked_ph("alpha", alpha, "T", T), checked_ph("beta", beta, "S", S)
    arrivals = MarkedMAP("T", gaps.T, {"alpha": gaps.D1})
    counts = _checked_counts(numQLMoms, numQLProbs, numSTMoms)
    return single_server(arrivals, service.T, service.D1, arrivals.rate * service.mean, counts)


def qsys_mapm1(D0: Any, D1: Any, mu: float) -> QueueResult:
    """The MAP/M/1 first-come queue with service rate `mu`. Exact; see `qsys_mapph1`.

    >>> qsys_mapm1([[-2.3, 0.3], [0.2, -11 / 15]], [[2, 0], [0, 8 / 15]], 2).meanQueueLength
    1.922313
    """
    arrivals, rate = plain_arrivals(D0, D1), np.array([[checks.positive("mu", mu)]])
    return single_server(arrivals, -rate, rate, arrivals.rate / rate.item(), _checked_counts())


def qsys_mapmap1(D0_arr: Any, D1_arr: Any, D0_srv: Any, D1_srv: Any) -> QueueResult:
    """The MAP/MAP/1 first-come queue, as a `QueueResult`. Exact (Neuts 1981).

    Service times may be correlated: the service process stands still while the server is idle.

    >>> qsys_mapmap1([[-0.5]], [[0.5]], [[-2, 2], [0, -2]], [[0, 0], [2, 0]]).meanQueueLength
    0.875000
    """
    return correlated_service(D0_arr, D1_arr, D0_srv, D1_srv)


def correlated_service(D0_arr: Any, D1_arr: Any, D0_srv: Any, D1_srv: Any, *counts: int) -> QueueResult:
    """`qsys_mapmap1` with the counts of `qsys_mapph1`, which only Java's method takes."""
    arrivals = MarkedMAP("D0_arr", D0_arr, {"D1_arr": D1_arr})
    service = MarkedMAP("D0_srv", D0_srv, {"D1_srv": D1_srv})
    load = arrivals.rate / checks.positive("the rate of D1_srv", service.rate)
    return single_server(arrivals, service.D0, service.D1, load, _checked_counts(*counts))
