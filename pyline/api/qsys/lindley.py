"""Lindley's recursion W' = max(W + S - A, 0): moments of one step, and sample paths through a tandem.

The one-step results (Palomo and Pender 2021) are conditional on the present wait, so they hold at any load.
"""

from functools import lru_cache
from math import factorial
from typing import Any

import numpy as np

from pyline import checks
from pyline.api.qsys.job_classes import same_length
from pyline.api.qsys.processes import numbers, positive_numbers, probabilities
from pyline.checks import Floats
from pyline.errors import InputError, LimitError
from pyline.jit import kernel
from pyline.numerics.elementwise import Values, divide, exp, expm1

MAX_ORDER = 40
_SERIES_BELOW = 1e-3
_FEW_WAITS = 12  # floats are quicker than arrays up to here

Branches = list[tuple[float, float]]  # the probability and rate of each exponential branch


@lru_cache(maxsize=MAX_ORDER)
def _small_rule(order: int) -> tuple[float, Floats, Floats]:
    """Return the x below which the recursion cancels, and a Gauss rule for (1 - u)^order exp(-x u) there."""
    reach = (factorial(order + 1) / 1e4) ** (1 / order)
    roots, weights = np.polynomial.legendre.leggauss(order + 6)
    return reach, -(roots + 1) / 2, weights / 2 * ((1 - roots) / 2) ** order


def _shortfalls(rate: float, w: Floats, order: int) -> list[Floats]:
    """Return E[max(w - A, 0)^m] for m = 1 to `order`, where A is exponential."""
    reach, exponents, weights = _small_rule(order)
    x = rate * w
    shortfall, power, found = -np.expm1(-x), w, []
    for m in range(1, order + 1):
        shortfall = power - m / rate * shortfall if rate else 0 * w
        found.append(shortfall)
        power = power * w if m < order else power
    small = np.logical_and(x < reach, x).nonzero()[0]
    if small.size:
        x, w = x[small], w[small]
        scaled = x * np.exp(x[:, None] * exponents).dot(weights)
        for m in range(order, 0, -1):  # downwards, the recursion is stable for small x
            found[m - 1][small] = scaled * w**m
            scaled = x * (1 - scaled) / m
    return found


def _order(name: str, value: Any) -> int:
    order = checks.count(name, value, 1)
    if order > MAX_ORDER:
        raise LimitError(f"{name} is past the limit of {MAX_ORDER}")
    return order


def _next_moments(arrivals: Branches, services: Branches, w: Floats, first: int, last: int) -> list[Floats]:
    """Return the moments from order `first` to `last`.

    If the arrival comes first, the next job waits w + S afresh; otherwise it waits max(w - A, 0) afresh.
    """
    terms = []
    for chance, rate in arrivals:
        weight = chance * sum([share * speed / (rate + speed) for share, speed in services])
        terms.append([weight * shortfall for shortfall in _shortfalls(rate, w, last)[first - 1 :]])
    for share, speed in services:
        weight = share * sum([chance * rate / (rate + speed) for chance, rate in arrivals])
        power = weight * w
        moments = [power + weight / speed]
        for m in range(2, last + 1):
            power = power * w
            moments.append(power + m / speed * moments[-1])
        terms.append(moments[first - 1 :])
    return [sum(parts[1:], parts[0]) for parts in zip(*terms, strict=True)]


def _variance_of_change(arrivals: Branches, services: Branches, w: Floats) -> Floats:
    """The variance of W' - w, which does not cancel when the wait is long."""
    mean = square = np.zeros(len(w))
    for chance, rate in arrivals:
        fall = -np.expm1(-rate * w) / rate if rate else w
        fall_square = 2 * (fall - w * np.exp(-rate * w)) / rate if rate else w * w
        for share, speed in services:
            weight = chance * share / (rate + speed)
            mean = mean + weight * (rate / speed - speed * fall)
            square = square + weight * (2 * rate / speed**2 + speed * fall_square)
    return square - mean * mean


def _one_step(arrivals: Branches, services: Branches, Wn: Any, mmax: int, analyzer: str) -> dict[str, Any]:
    w, order = numbers("Wn", Wn), max(_order("mmax", mmax), 2)
    moments = _next_moments(arrivals, services, w, 1, order)
    variance = moments[1] - moments[0] * moments[0]
    cancelled = (variance < 1e-4 * moments[1]).nonzero()[0]
    if cancelled.size:
        variance[cancelled] = _variance_of_change(arrivals, services, w[cancelled])
    table = np.array(moments).T
    return {"mean": moments[0], "var": variance, "moments": table, "mmax": order, "analyzer": analyzer}


def _exponentials(lambda_: float, mu: float) -> tuple[Branches, Branches]:
    return [(1.0, checks.nonnegative("lambda_", lambda_))], [(1.0, checks.positive("mu", mu))]


def qsys_lindley_moment(lambda_: float, mu: float, Wn: Any, m: int) -> Floats:
    """The m-th moment of the next wait in an M/M/1 queue, for each present wait in `Wn`.

    Exact (Palomo and Pender 2021).

    >>> qsys_lindley_moment(1, 1, [0], 2)
    array([1.])
    """
    arrivals, services = _exponentials(lambda_, mu)
    order = _order("m", m)
    return _next_moments(arrivals, services, numbers("Wn", Wn), order, order)[0]


def qsys_mm1_lindley(lambda_: float, mu: float, Wn: Any, mmax: int = 2) -> dict[str, Any]:
    """The next wait in an M/M/1 queue, for each present wait in `Wn`. Exact (Palomo and Pender 2021).

    Returns its `mean`, `var`, and `moments`, with a column for each order up to `mmax` (2 at least).

    >>> qsys_mm1_lindley(1, 1, [0])["var"]
    array([0.75])
    """
    return _one_step(*_exponentials(lambda_, mu), Wn, mmax, "qsys_mm1_lindley")


def qsys_hh1_lindley(lambda_: Any, pa: Any, mu: Any, ps: Any, Wn: Any, mmax: int = 2) -> dict[str, Any]:
    """`qsys_mm1_lindley` for hyperexponential times, whose branches have the chances `pa` and `ps`. Exact.

    >>> qsys_hh1_lindley([1, 3], [0.5, 0.5], [1], [1], [0])["mean"]
    array([0.625])
    """
    rates, chances = numbers("lambda_", lambda_), probabilities("pa", pa)
    speeds, shares = positive_numbers("mu", mu), probabilities("ps", ps)
    same_length("lambda_ and pa", rates, chances)
    same_length("mu and ps", speeds, shares)
    arrivals = list(zip(chances.tolist(), rates.tolist(), strict=True))
    services = list(zip(shares.tolist(), speeds.tolist(), strict=True))
    return _one_step(arrivals, services, Wn, mmax, "qsys_hh1_lindley")


def _series(x: Values) -> Values:
    return x * (0.5 - x * (1 / 6 - x * (1 / 24 - x / 120)))


def relative_shortfall(x: Values, ended: Values) -> Values:
    """E[max(w - A, 0)] / w, where x is w times the rate of A, and `ended` is 1 - exp(-x)."""
    if type(x) is float:
        return _series(x) if x < _SERIES_BELOW else 1 - ended / x
    found, small = 1 - ended / (x + 1e-300), (x < _SERIES_BELOW).nonzero()
    found[small] = _series(x[small])
    return found


def _downstream(rate: float, first: float, second: float, x: Values, y: Values) -> tuple[Values, Values]:
    """Return the next mean wait downstream and the chance that the upstream server falls idle.

    The downstream service races the upstream one, and then the idle time if there is one.
    """
    outlasts_service, outlasts_idling = first / (first + second), rate / (rate + second)
    slow, fast = sorted((rate, first))
    slow_y, fast_y, gap = slow * y, fast * y, (slow - fast) * y - 1e-300
    slow_ended = -expm1(-slow_y)
    both_ended = slow_ended - slow_y * (1 - slow_ended) * (expm1(gap) / gap)
    after_slow, after_fast = (
        y * relative_shortfall(slow_y, slow_ended),
        y * relative_shortfall(fast_y, -expm1(-fast_y)),
    )
    after_idling, after_service = (after_slow, after_fast) if rate < first else (after_fast, after_slow)
    work = outlasts_service * (y + 1 / second)
    if_busy = work + (1 - outlasts_service) * after_service
    if_idle = outlasts_idling * work + outlasts_service * (1 - outlasts_idling) * after_idling
    if_idle += (1 - outlasts_service) * (after_slow - both_ended / fast)
    stays_empty = first / (rate + first)
    idle = stays_empty * exp(-rate * x)
    return (rate / (rate + first) - stays_empty * expm1(-rate * x)) * if_busy + idle * if_idle, idle


def qsys_mm1_tandem_lindley(lambda_: float, mu1: float, mu2: float, Wk: Any, Wk1: Any) -> dict[str, Any]:
    """One step of two exponential servers in series, given a job's waits upstream and downstream.

    Returns the next job's `mean` wait downstream, the mean time between the two departures from upstream
    `interdepMean`, and the chance that the upstream server idles between them `idleProb`. Exact if the given
    waits are independent of the step's service times, so approximate within a running tandem (Palomo and
    Pender 2021).

    >>> qsys_mm1_tandem_lindley(0.8, 1, 1, 0, 0)["mean"].item()
    0.345679
    """
    rate = checks.nonnegative("lambda_", lambda_)
    first, second = checks.positive("mu1", mu1), checks.positive("mu2", mu2)
    x, y = numbers("Wk", Wk), numbers("Wk1", Wk1)
    if len(x) != len(y) and 1 in (len(x), len(y)):
        x, y = np.broadcast_arrays(x, y)
    same_length("Wk and Wk1", x, y)
    if len(x) <= _FEW_WAITS:
        steps = [
            _downstream(rate, first, second, *waits) for waits in zip(x.tolist(), y.tolist(), strict=True)
        ]
        mean, idle = map(np.array, zip(*steps, strict=True))
    else:
        mean, idle = _downstream(rate, first, second, x, y)
    gap = 1 / first + divide(idle, rate)
    return {"mean": mean, "interdepMean": gap, "idleProb": idle, "analyzer": "qsys_mm1_tandem_lindley"}


@kernel
def _follow_path(gaps: Floats, services: Floats, waits: Floats, between: Floats, departures: Floats) -> None:
    jobs, stations = services.shape
    arrival = 0.0
    for job in range(jobs):
        gap, clock = gaps[job], arrival
        arrival += gap
        for station in range(stations):
            stay = waits[job, station] + services[job, station]
            clock += stay
            departures[job, station] = clock
            if job + 1 < jobs:
                between[job, station] = gap
                waits[job + 1, station] = max(stay - gap, 0.0)
                gap = max(gap - stay, 0.0) + services[job + 1, station]


def qsys_tandem_lindley(A: Any, S: Any, W0: Any = None) -> dict[str, Any]:
    """A sample path through first-come single servers in series. Exact (Lindley 1952).

    `A[n]` separates the arrivals of jobs n and n + 1, `S[n, k]` is job n's service time at station k, and
    `W0` holds the first job's waits. Returns, by job and station, the waits `W`, the sojourns `T`, the
    `departure` times, and the gaps `G` to the next arrival, whose last row is NaN.

    >>> qsys_tandem_lindley([1, 1], [[2, 1], [1, 3]])["departure"].tolist()
    [[2.0, 3.0], [3.0, 6.0]]
    """
    gaps, flat, shape = numbers("A", A), numbers("S", S), np.shape(S)
    if len(shape) > 2 or ((len(gaps) > 1 or len(shape) == 2) and shape[:1] != gaps.shape):
        raise InputError(
            f"S must have a row for each of the {len(gaps)} entries of A, but its shape is {shape}"
        )
    services = flat.reshape(len(gaps), -1)
    waits, between, departures = (np.empty(services.shape) for _ in range(3))
    first_waits = np.zeros(services.shape[1]) if W0 is None else numbers("W0", W0)
    same_length("W0 and a row of S", first_waits, services[0])
    waits[0], between[-1] = first_waits, np.nan
    _follow_path(gaps, services, waits, between, departures)
    stays = waits + services
    return {"W": waits, "G": between, "T": stays, "departure": departures, "analyzer": "qsys_tandem_lindley"}
