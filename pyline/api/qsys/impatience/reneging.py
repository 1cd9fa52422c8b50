"""Exponential first-come servers with Markovian arrivals, whose waiting jobs give up: MAP/M/s+G."""

from collections.abc import Mapping
from math import exp, inf, sqrt
from typing import Any, NamedTuple

import numpy as np

from pyline import checks
from pyline.api.qsys.matrix.conversions import extract_bmap_matrices
from pyline.api.qsys.matrix.map_multi import exponential_levels
from pyline.checks import Floats
from pyline.distributions import MAP, Distribution, Exp, as_distribution
from pyline.distributions.markovian import MarkedMAP
from pyline.errors import InputError, ToleranceError
from pyline.java_objects import native
from pyline.numerics.dense import outflow_matrix, row_sums
from pyline.numerics.ode import solve_ode
from pyline.numerics.qbd import check_size, solve_levels

_REGIME_MEANS = 10  # the regimes span this many mean patience times
_MAX_DOUBLINGS = 40


class Occupancy(NamedTuple):
    jobs: float  # in the system, those that will give up included
    throughput: float
    levels: int


def exponential_patience(
    arrivals: MarkedMAP, mu: float, servers: int, theta: float, room: float
) -> Occupancy:
    """Solve the chain of the number in system, doubling its waiting places until the last is never used."""
    places = (
        int(max(arrivals.rate - servers * mu, 0) / theta + min(10 * sqrt(arrivals.rate / theta), 100)) + 20
    )
    while True:
        top = int(min(servers + places, room))
        check_size(len(arrivals.D0), top * (arrivals.D0.size + 100), "use qsys_ggisgi_fluid")
        jobs = np.arange(top + 1)
        busy = np.minimum(jobs, servers)
        level = exponential_levels(arrivals, mu * busy + theta * (jobs - busy))
        levels = row_sums(solve_levels(level, top, arrivals.D1).reshape(top + 1, -1))
        if top == room or levels[-1] < 1e-16:
            return Occupancy(float(levels.dot(jobs)), mu * float(levels.dot(busy)), top)
        places *= 2


def _excursion(arrivals: MarkedMAP, patience: Distribution, capacity: float, horizon: float) -> Floats:
    """Follow the offered wait from `horizon` down to 0, in mean times between departures.

    For a jump of the offered wait across the level x, the state holds, by phase: the phase in which the
    wait falls back to x, and until then the time, arrivals, jobs served and waiting incurred above x.
    These four are kept divided by the exponential of the last entry, as they overflow in overload.
    """
    D0, D1, size = arrivals.D0 / capacity, arrivals.D1 / capacity, len(arrivals.D0)
    same = np.eye(size)

    def backwards(distance: float, state: Floats) -> Floats:
        staying = patience.ccdf((horizon - distance) / capacity)
        back = same - outflow_matrix(state[: size * size].reshape(size, size), 0.0)
        totals, scale = state[size * size : -1].reshape(size, 4), exp(min(-state[-1], 1.0))
        joining = back.dot(D1)
        drift = staying * joining - same
        seen = scale * row_sums(joining)
        sources = np.array([np.full(size, scale), seen, staying * seen, staying * totals[:, 1]]).T
        rising = sources + drift.dot(totals)
        growth = rising[:, 0].sum() / (scale + totals[:, 0].sum())  # keeps that denominator at 1
        change = drift.dot(back) + back.dot(D0 + (1 - staying) * D1) + same
        return np.concatenate([change, rising - growth * totals, growth], axis=None)

    start = np.zeros(size * (size + 4) + 1)
    ends = [horizon - end * capacity for end in patience.support if 0 < end * capacity < horizon]
    return solve_ode(backwards, start, np.array([0, horizon]), 0.01, rtol=1e-11, jumps=ends)[-1]


def _with_horizon(
    arrivals: MarkedMAP, mu: float, servers: int, patience: Distribution, horizon: float
) -> Floats:
    """Return the mean number waiting and the throughput."""
    size, capacity = len(arrivals.D0), servers * mu
    state = _excursion(arrivals, patience, capacity, horizon)
    back = np.eye(size) - outflow_matrix(state[: size * size].reshape(size, size), 0.0)
    level = exponential_levels(arrivals, mu * np.arange(servers, dtype=float))
    free = solve_levels(level, servers - 1, arrivals.D1.dot(back)).reshape(servers, size)
    time, _, served, waiting = free[-1].dot(arrivals.D1).dot(state[size * size : -1].reshape(size, 4))
    scale = exp(-state[-1])
    at_once = scale * free.sum(axis=0).dot(row_sums(arrivals.D1))
    return np.array([waiting / capacity, at_once + served]) / (scale + time / capacity)


def general_patience(arrivals: MarkedMAP, mu: float, servers: int, patience: Distribution) -> Occupancy:
    """Solve the offered wait as a fluid (Gursoy, Mehr and Akar 2019), over ever longer horizons."""
    check_size(len(arrivals.D0), servers * (arrivals.D0.size + 100), "use qsys_ggisgi_fluid")
    capacity, horizon, previous = servers * mu, 32.0, np.full(2, inf)
    while horizon < 32 + arrivals.rate * patience.limited_mean(horizon / capacity):
        horizon *= 2
    for _ in range(_MAX_DOUBLINGS):
        found = _with_horizon(arrivals, mu, servers, patience, horizon)
        if np.allclose(found, previous, rtol=1e-8, atol=1e-12 * np.array([1, arrivals.rate])):
            return Occupancy(float(found[0] + found[1] / mu), float(found[1]), servers)
        previous, horizon = found, 2 * horizon
    raise ToleranceError("the patience has too long a tail for the offered wait to settle; simulate instead")


def _patience_law(given: Any) -> Distribution:
    given = native(given)
    if not isinstance(given, (list, tuple)):
        if isinstance(given, Mapping):
            return Exp(checks.positive("patience_proc['rate']", given.get("rate")))
        return as_distribution("patience_proc", given)
    try:
        if len(given) == 2 and (hidden := np.asarray(native(given[0]))).size == 1 and hidden.item() < 0:
            return Exp(-hidden.item())
        return MAP(*(extract_bmap_matrices(given) or (None, None))[:2])
    except (TypeError, ValueError) as error:
        raise InputError(f"patience_proc is not a valid pair of matrices: {error}") from None


def convert_patience_to_regimes(patience_proc: Any, options: Any = None) -> tuple[Floats, Floats, int]:
    """Approximate a patience law by steps over ten times its mean (Gursoy, Mehr and Akar 2019).

    The law is a distribution, a pair (D0, D1) or {"rate": rate}. Returns the n boundaries of the steps;
    n + 1 chances to give up (two zeros, the cdf midway between each later pair of boundaries, and the cdf at
    the last); and n, which is `options["mapmsg_quantization"]` or 11. pyline's own solvers need no steps.

    >>> convert_patience_to_regimes({"rate": 2}, {"mapmsg_quantization": 3})[0]
    array([0. , 2.5, 5. ])
    """
    law = _patience_law(patience_proc)
    if options is not None and not hasattr(options, "get"):
        raise InputError(f"options must be a dictionary, not {options!r}")
    count = checks.count("options['mapmsg_quantization']", (options or {}).get("mapmsg_quantization", 11), 2)
    step = _REGIME_MEANS * checks.positive("the mean of patience_proc", law.mean) / (count - 1)
    halves = np.arange(-1.0, 2 * count) * (step / 2)
    boundaries, middles = halves[1::2].copy(), halves[::2]
    middles[0] = middles[1] = 0.0
    middles[-1] = boundaries[-1]
    return boundaries, law.cdf(middles), count
