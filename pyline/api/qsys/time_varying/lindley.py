"""Lindley's recursion W' = max(W + S - A, 0): moments of one step, and sample paths through a tandem.

The one-step results (Palomo and Pender 2021) are conditional on the present wait, so they hold at any load.
"""

from math import exp, factorial, inf
from typing import Any

import numpy as np

from pyline import checks
from pyline.api.qsys.arguments import moment_order
from pyline.checks import Floats
from pyline.errors import InputError
from pyline.java_objects import native
from pyline.jit import jitable, kernel

_PLAIN_SECONDS = 2e-5  # for each wait, when a kernel runs uncompiled
_BLOCK = 512
_SERIES = tuple(1 / factorial(n) for n in range(11, 1, -1))
_HALVINGS = 5
_FORGOTTEN = 40.0  # exp(-40) is lost in rounding
_CANCELS_ABOVE = 6.0  # where exp(-x) can no longer be had from its complement
_FUSED = {"contract", "reassoc"}

Branches = list[tuple[float, float]]  # the probability and rate of each exponential branch
_inline = jitable(forceinline=True, fastmath=_FUSED)


@_inline
def _series(x: float) -> float:
    """Return x - 1 + exp(-x) for small x."""
    total = 0.0
    for coefficient in _SERIES:
        total = coefficient - x * total
    return total * x * x


@_inline
def _expired(x: float) -> tuple[float, float]:
    """Return 1 - exp(-x) and x less that. Unlike a call of `expm1`, this compiles to vector code."""
    small = (x if x < _FORGOTTEN else _FORGOTTEN) / 2**_HALVINGS
    ended = small - _series(small)
    for _ in range(_HALVINGS):
        ended *= 2 - ended
    return ended, _series(x) if x < 0.15 else x - ended


@_inline
def _add_moments(w: Floats, power: Floats, term: Floats, mean: float, table: Floats) -> None:
    """Add the moments of w plus an exponential time. `power` holds weights, and `term` the moment 0."""
    for m in range(len(table)):
        row, step = table[m], (m + 1) * mean
        for i in range(len(w)):
            power[i] = raised = power[i] * w[i]
            term[i] = moment = raised + step * term[i]
            row[i] += moment


@_inline
def _add_short_wait(x: float, w: float, weight: float, column: Floats) -> None:
    """Add the moments of max(w - A, 0) by the recursion downwards, which is stable for small x."""
    scaled = 0.0
    for m in range(3 * len(column) + 8, 0, -1):
        if m <= len(column):
            column[m - 1] += weight * scaled * w**m
        scaled = x / m * (1 - scaled)


@kernel(fastmath=_FUSED)
def _fill_moments(falls: Any, rises: Any, order: int, reach: float, waits: Any, moments: Floats) -> None:
    """Fill in the highest orders. `falls` and `rises` hold weights and rates; small x is below `reach`."""
    size = min(len(waits), _BLOCK)
    power, term = np.empty(size), np.empty(size)
    for start in range(0, len(waits), _BLOCK):
        w, table = waits[start : start + _BLOCK], np.zeros((order, size))
        for weight, rate in falls:
            for i in range(len(w)):
                x = rate * w[i]
                power[i] = kept = weight if x >= reach else 0.0
                term[i] = kept * _expired(x)[0]
            _add_moments(w, power, term, -1 / rate, table)
            for i in range(len(w)):
                if rate * w[i] < reach:
                    _add_short_wait(rate * w[i], w[i], weight, table[:, i])
        for weight, rate in rises:
            power[:] = term[:] = weight
            _add_moments(w, power, term, 1 / rate, table)
        for m in range(len(moments)):
            found, row = moments[m, start:], table[order - len(moments) + m]
            for i in range(len(w)):
                found[i] = row[i]


def _outlasting(own: Branches, rivals: Branches) -> Branches:
    """Weigh each branch that can end by the chance that the rival time ends first."""
    return [
        (chance * sum([share * other / (rate + other) for share, other in rivals]), rate)
        for chance, rate in own
        if rate
    ]


def _next_moments(arrivals: Branches, services: Branches, w: Floats, first: int, last: int) -> Floats:
    """Return the moments from order `first` to `last`, as rows.

    If the arrival comes first, the next job waits w + S afresh; otherwise it waits max(w - A, 0) afresh.
    """
    falls, rises = _outlasting(arrivals, services), _outlasting(services, arrivals)
    moments = np.empty((last - first + 1, len(w)))
    reach = max((factorial(last + 1) / 1e4) ** (1 / last), last - 5.0)
    fill = _fill_moments.for_work(_PLAIN_SECONDS * len(w) * last)
    fill(np.reshape(falls, (-1, 2)), np.array(rises), last, reach, w, moments)
    return moments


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
    w, order = checks.array("Wn", Wn, minimum=0).ravel(), max(moment_order("mmax", mmax, 1), 2)
    moments = _next_moments(arrivals, services, w, 1, order)
    variance = moments[1] - moments[0] * moments[0]
    cancelled = (variance < 1e-4 * moments[1]).nonzero()[0]
    if cancelled.size:
        variance[cancelled] = _variance_of_change(arrivals, services, w[cancelled])
    return {
        "mean": moments[0].copy(),
        "var": variance,
        "moments": moments.T,
        "mmax": order,
        "analyzer": analyzer,
    }


def _exponentials(lambda_: float, mu: float) -> tuple[Branches, Branches]:
    return [(1.0, checks.nonnegative("lambda_", lambda_))], [(1.0, checks.positive("mu", mu))]


def qsys_lindley_moment(lambda_: float, mu: float, Wn: Any, m: int) -> Floats:
    """The m-th moment of the next wait in an M/M/1 queue, for each present wait in `Wn`.

    Exact (Palomo and Pender 2021).

    >>> qsys_lindley_moment(1, 1, [0], 2)
    array([1.])
    """
    arrivals, services = _exponentials(lambda_, mu)
    order = moment_order("m", m, 1)
    return _next_moments(arrivals, services, checks.array("Wn", Wn, minimum=0).ravel(), order, order)[0]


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
    rates, chances = checks.vector("lambda_", lambda_), checks.probabilities("pa", pa)
    speeds, shares = checks.vector("mu", mu, checks.positive), checks.probabilities("ps", ps)
    checks.same_length("lambda_ and pa", rates, chances)
    checks.same_length("mu and ps", speeds, shares)
    arrivals = list(zip(chances.tolist(), rates.tolist(), strict=True))
    services = list(zip(shares.tolist(), speeds.tolist(), strict=True))
    return _one_step(arrivals, services, Wn, mmax, "qsys_hh1_lindley")


@kernel(fastmath=_FUSED)
def _step_downstream(
    rate: float, first: float, second: float, upstream: Any, waits: Any, found: Floats
) -> None:
    """Fill in the three results of `qsys_mm1_tandem_lindley`, as rows.

    The downstream service races the upstream one, and then the idle time if there is one.
    """
    outlasts_service, outlasts_idling = first / (first + second), rate / (rate + second)
    slow, fast = min(rate, first), max(rate, first)
    per_slow, per_fast, mean_gap = 1 / slow if slow else 0.0, 1 / fast, 1 / rate if rate else inf
    stays_empty, (mean, between, idles) = first / (rate + first), (found[0], found[1], found[2])
    any_long = False
    for i in range(len(waits)):
        ended, _ = _expired(rate * upstream[i])
        any_long |= rate * upstream[i] > _CANCELS_ABOVE
        busy, idle = rate / (rate + first) + stays_empty * ended, stays_empty * (1 - ended)
        slow_y, gap = slow * waits[i], (fast - slow) * waits[i] + 1e-300
        (slow_ended, slow_short), (gap_ended, gap_short) = _expired(slow_y), _expired(gap)
        both_ended = slow_ended - slow_y * (1 - slow_ended) * (gap_ended / gap)
        after_slow = slow_short * per_slow
        after_fast = (slow_short + gap_short + slow_ended * gap_ended) * per_fast
        after_idling, after_service = (after_slow, after_fast) if rate < first else (after_fast, after_slow)
        work = outlasts_service * (waits[i] + 1 / second)
        if_busy = work + (1 - outlasts_service) * after_service
        if_idle = outlasts_idling * work + outlasts_service * (1 - outlasts_idling) * after_idling
        if_idle += (1 - outlasts_service) * (after_slow - both_ended * per_fast)
        mean[i], idles[i] = busy * if_busy + idle * if_idle, idle
        between[i] = 1 / first + idle * mean_gap
    for i in range(len(waits) if any_long else 0):
        if rate * upstream[i] > _CANCELS_ABOVE:
            idles[i] = stays_empty * exp(-rate * upstream[i])
            between[i] = 1 / first + idles[i] * mean_gap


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
    x, y = checks.array("Wk", Wk, minimum=0).ravel(), checks.array("Wk1", Wk1, minimum=0).ravel()
    if len(x) != len(y) and 1 in (len(x), len(y)):
        x, y = map(np.array, np.broadcast_arrays(x, y))
    checks.same_length("Wk and Wk1", x, y)
    found = np.empty((3, len(x)))
    _step_downstream.for_work(_PLAIN_SECONDS * len(x))(rate, first, second, x, y, found)
    mean, gap, idle = found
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
    gaps, flat, shape = checks.vector("A", A), checks.array("S", S, minimum=0).ravel(), np.shape(native(S))
    if len(shape) > 2 or ((len(gaps) > 1 or len(shape) == 2) and shape[:1] != gaps.shape):
        raise InputError(
            f"S must have a row for each of the {len(gaps)} entries of A, but its shape is {shape}"
        )
    services = flat.reshape(len(gaps), -1)
    waits, between, departures = (np.empty(services.shape) for _ in range(3))
    first_waits = np.zeros(services.shape[1]) if W0 is None else checks.vector("W0", W0)
    checks.same_length("W0 and a row of S", first_waits, services[0])
    waits[0], between[-1] = first_waits, np.nan
    _follow_path(gaps, services, waits, between, departures)
    stays = waits + services
    return {"W": waits, "G": between, "T": stays, "departure": departures, "analyzer": "qsys_tandem_lindley"}
