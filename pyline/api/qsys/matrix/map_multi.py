"""Several first-come servers with Markovian arrivals, solved as a QBD with a level-dependent boundary."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pyline import checks
from pyline.api.qsys.arguments import (
    FULL_LOAD,
    moment_order,
    optional_numbers,
    plain_arrivals,
    require_stable,
)
from pyline.api.qsys.matrix.map_single import QueueResult, unstable_result
from pyline.api.qsys.matrix.qbd_waits import Waits
from pyline.api.qsys.matrix.server_phases import configurations, server_moves
from pyline.checks import Floats
from pyline.distributions.markovian import MarkedMAP
from pyline.distributions.phase_type import checked_ph
from pyline.numerics.dense import identity, kron, row_sums
from pyline.numerics.qbd import Level, check_size, solve_qbd


@dataclass
class MapPhcResult:
    meanQueueLength: float  # jobs in the system, those in service included
    meanWaitingTime: float
    meanSojournTime: float
    utilization: float
    queueLengthDist: Floats  # the chances of 0, 1, ... jobs at a random time
    waitingTimeMoments: Floats  # from the first order on
    waitingTimeCCDF: Floats | None  # P(wait > t) at each of the points
    waitingTimePoints: Floats | None
    probWait: float
    phaseCount: int  # the ways in which all servers, when busy, can be spread over the phases
    analyzer: str


def exponential_levels(arrivals: MarkedMAP, departure_rates: Floats) -> Level:
    """Describe the chain of the number in system, which falls from n at `departure_rates[n]`."""
    entering, same = np.concatenate([arrivals.D1, arrivals.D0]), identity(len(arrivals.D0))
    return lambda n: (entering if n else arrivals.D0, departure_rates[n] * same)


def qsys_mapmc(D0: Any, D1: Any, mu: float, c: int, max_num_comp: int = 1000) -> QueueResult:
    """The MAP/M/c first-come queue, as a `QueueResult` without higher moments. Exact (Neuts 1981).

    `queueLengthDist` ends where less than 1e-10 is left, or after `max_num_comp` entries (but `c` at least).
    The means never depend on that.

    >>> qsys_mapmc([[-1.5]], [[1.5]], 1, 2).meanQueueLength
    3.428571
    """
    arrivals, mu, c = plain_arrivals(D0, D1), checks.positive("mu", mu), checks.count("c", c, 1)
    most = checks.count("max_num_comp", max_num_comp, 1)
    load, phases = arrivals.rate / (c * mu), len(arrivals.D0)
    if load >= FULL_LOAD:
        return unstable_result(load)
    check_size(phases, c * (phases**2 + 100), "use qsys_gigk_approx")
    level = exponential_levels(arrivals, mu * np.arange(c, dtype=float))
    queue = solve_qbd(c * mu * identity(phases), arrivals.D0, arrivals.D1, level, c - 1)
    wait = float(queue.last.dot(queue.R).dot(queue.sums).dot(queue.sums).dot(arrivals.bias())) / (c * mu)
    tail = queue.tail(max(most - c + 1, 1), 1e-10)
    return QueueResult(
        meanQueueLength=arrivals.rate * (wait + 1 / mu),
        meanWaitingTime=wait,
        meanSojournTime=wait + 1 / mu,
        utilization=load,
        queueLengthDist=row_sums(np.concatenate([queue.boundary.reshape(-1, phases), tail])),
        analyzer=f"native:MAP/M/{c}",
    )


def qsys_mapphc(
    D0: Any,
    D1: Any,
    alpha: Any,
    S: Any,
    c: int,
    max_num_comp: int = 500,
    num_w_moms: int = 3,
    w_points: Any = None,
) -> MapPhcResult:
    """The MAP/PH/c first-come queue with service (alpha, S). Exact (Asmussen and Moller 2001).

    `queueLengthDist` ends where less than 1e-12 is left, or after `max_num_comp` entries (but `c + 1` at
    least); nothing else depends on that. The arrival phases times `phaseCount` may be up to 3,000.

    >>> result = qsys_mapphc([[-1.5]], [[1.5]], [1, 0], [[-2, 2], [0, -2]], 2, w_points=[0])
    >>> result.meanWaitingTime, result.phaseCount
    (0.972845, 3)
    """
    arrivals, service = plain_arrivals(D0, D1), checked_ph("alpha", alpha, "S", S)
    c, most = checks.count("c", c, 1), checks.count("max_num_comp", max_num_comp, 1)
    orders, points = moment_order("num_w_moms", num_w_moms), optional_numbers("w_points", w_points)
    load = require_stable(arrivals.rate * service.mean / c)
    phases, kinds = len(arrivals.D0), len(service.alpha)
    widest = phases * configurations(kinds, c)
    check_size(widest, c * (widest**2 / (2 * kinds - 1) + 100), "use fewer phases, or simulate")
    same, busiest = identity(phases), server_moves(service, c)

    def level(busy: int) -> tuple[Floats, Floats]:
        if not busy:
            return arrivals.D0, same
        moves = busiest if busy == c else server_moves(service, busy)
        local = kron(arrivals.D0, identity(len(moves.changing))) + kron(same, moves.changing)
        return np.concatenate([kron(arrivals.D1, moves.starting), local]), kron(same, moves.finishing)

    top, completing = level(c), busiest.finishing.dot(busiest.starting)
    up = kron(arrivals.D1, identity(len(completing)))
    queue = solve_qbd(kron(same, completing), top[0][-widest:], up, lambda n: top if n == c else level(n), c)
    waits = Waits(queue, arrivals.bias(), busiest.changing, completing)
    moments = waits.moments(max(orders, 1)).dot(queue.last)
    firsts = [phases * configurations(kinds + 1, busy - 1) if busy else 0 for busy in range(c)]
    chances = [np.add.reduceat(queue.boundary, firsts), row_sums(queue.tail(max(most - c, 1), 1e-12))]
    sojourn = float(moments[0]) + service.mean
    return MapPhcResult(
        meanQueueLength=arrivals.rate * sojourn,
        meanWaitingTime=float(moments[0]),
        meanSojournTime=sojourn,
        utilization=load,
        queueLengthDist=np.concatenate(chances),
        waitingTimeMoments=moments,
        waitingTimeCCDF=waits.ccdf(points) if points.size else None,
        waitingTimePoints=points if points.size else None,
        probWait=waits.chance,
        phaseCount=len(completing),
        analyzer=f"LINE:MAP/PH/{c}",
    )
