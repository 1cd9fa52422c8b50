"""Servers with a constant service time s, by the argument of Crommelin (1932).

Whoever is in service now has left after s, so the line observed every s is a reflected random walk.
"""

from math import inf, log, sqrt
from typing import Any

import numpy as np

from pyline import checks
from pyline.api.qsys.arguments import FULL_LOAD, plain_arrivals, require_stable
from pyline.api.qsys.closed_form.littles_law import mean_measures
from pyline.api.qsys.matrix.arrival_counts import constant_service, convolve_phases, count_arrivals
from pyline.api.qsys.matrix.renewal_arrivals import MAX_SERVERS
from pyline.checks import Floats
from pyline.distributions.markovian import MarkedMAP
from pyline.errors import LimitError
from pyline.lazy import special
from pyline.numerics.poisson import poisson_deviance, poisson_pmf
from pyline.numerics.qbd import mean_position, solve_reflected_walk

_MAX_JUMPS = 50_000
_MANY_SERVERS = 100
_MAX_SERVERS_WITH_LAWS = 1_000_000
_MAX_POINTS = 2**24


def _poisson_line(offered: float, servers: int) -> float:
    """Return the mean number waiting: by Crommelin's series if it is short, else by Lambert's W."""
    decay = poisson_deviance(float(servers), offered)
    if decay > 1:
        periods = np.arange(1.0, 2 + 38 / decay)
        means, served = periods * offered, periods * servers
        excess = offered * poisson_pmf(served, means) - (servers - offered) * special.pdtrc(served, means)
        return max(float(excess.sum()), 0.0)
    load = offered / servers
    turns = np.exp(2j * np.pi / servers * np.arange(1, servers) - load)
    roots = -special.lambertw(-load * turns, tol=1e-12) / load
    return float((1 / (1 - roots)).real.sum()) + (1 / (1 - load) - servers - offered) / 2


def qsys_mdc_crommelin(lambda_arr: float, s: float, c: int, truncation: int = -1) -> dict[str, float]:
    """The M/D/c first-come queue with service time `s`, with the keys of `qsys_phmc`.

    Exact (Crommelin 1932). Nothing is truncated, so `truncation` has no effect.

    >>> qsys_mdc_crommelin(1.5, 1, 2)["mean_queue_length"]
    2.485041
    """
    rate, s = checks.nonnegative("lambda_arr", lambda_arr), checks.positive("s", s)
    c = checks.count("c", c, 1)
    checks.finite("truncation", truncation)
    if c > MAX_SERVERS:
        raise LimitError(f"c is past the limit of {MAX_SERVERS:,} servers")
    wait = inf if rate * s >= FULL_LOAD * c else _poisson_line(rate * s, c) / rate if rate * s else 0.0
    return mean_measures(rate, s, c, wait)


def _arrivals_within(arrivals: MarkedMAP, length: float) -> Floats:
    if not arrivals.rate:
        return np.eye(len(arrivals.D0))[None]
    if len(arrivals.D0) == 1:
        mean = arrivals.rate * length
        return poisson_pmf(np.arange(mean + 14 * sqrt(mean) + 40), mean)[:, None, None]
    if -arrivals.D0.diagonal().min() * length > _MAX_JUMPS:
        raise LimitError(f"D0 has over {_MAX_JUMPS:,} events in one service time; simulate the queue instead")
    return count_arrivals(arrivals, constant_service(length), 2 * _MAX_JUMPS).chances


def _poisson_line_chances(offered: float, servers: int) -> Floats:
    """Return the law of the number waiting, by Spitzer's (1956) identity on a circle of radius 1 / load."""
    load = offered / servers
    size = 2 ** int(40 * sqrt(servers) + 80 / (1 - load)).bit_length()
    if size > _MAX_POINTS:
        raise LimitError(
            "the load is too close to 1 for the distributions; qsys_mdc_crommelin gives the means"
        )
    angles, untilt = 2j * np.pi * np.fft.rfftfreq(size), np.exp(np.arange(size // 2) * log(load))
    step = np.exp(servers * (np.expm1(-angles) + angles) - poisson_deviance(float(servers), offered))
    ladder = np.fft.irfft(-special.log1p(-step))[: size // 2]
    ladder[0] = 0.0
    tilted = np.fft.irfft(np.exp(np.fft.rfft(ladder, size) - ladder.dot(untilt)))
    return np.maximum(tilted[: size // 2], 0) * untilt


def _waiting_line(
    arrivals: MarkedMAP, s: float, chances: Floats, servers: int, most: int
) -> tuple[float, Floats]:
    """Return the mean number waiting, and its law by phase up to about `most`."""
    sizes, phases = chances.max(axis=(1, 2)), len(arrivals.D0)
    if not sizes[servers + 1 :].any():
        return 0.0, arrivals.pi[None]
    if phases == 1 and servers > _MANY_SERVERS:
        offered = arrivals.rate * s
        return _poisson_line(offered, servers), _poisson_line_chances(offered, servers)[:most, None]
    first = min(int((sizes > 1e-18).argmax()), servers - 1)  # negligible steps are left out
    last = np.flatnonzero(sizes > 1e-17 * sizes[servers + 1 :].max())[-1]
    walk = solve_reflected_walk(chances[first : last + 1], first - servers)
    return mean_position(walk, phases), walk.tail(most * phases // len(walk.R) + 1, 1e-16).reshape(-1, phases)


def _until_complete(cdf: Floats, left_out: float) -> int:
    return int(np.count_nonzero(cdf < 1 - left_out)) + 1


def qsys_mapdc(
    D0: Any, D1: Any, s: float, c: int, max_num_comp: int = 1000, num_steps: int = 1, verbose: int = 0
) -> dict[str, Any]:
    """The MAP/D/c first-come queue with service time `s`. Exact (Crommelin 1932; Neuts 1989).

    Returns `mean_queue_length` (jobs in the system), `mean_waiting_time`, `mean_sojourn_time`,
    `utilization`, the law of the number in system `queue_length_dist`, and `waiting_time_dist`, which holds
    P(wait <= k s / num_steps) for k = 0, 1, ... Both end where less than 1e-10 is left, or `max_num_comp`
    jobs past `c`; the means never depend on that. `verbose` has no effect. Poisson input may have a million
    servers; input with several phases, about a thousand.

    >>> qsys_mapdc([[-1.5]], [[1.5]], 1, 2)["mean_queue_length"]
    2.485041
    """
    arrivals, s, c = plain_arrivals(D0, D1), checks.positive("s", s), checks.count("c", c, 1)
    most, steps = checks.count("max_num_comp", max_num_comp, 1), checks.count("num_steps", num_steps, 1)
    checks.count("verbose", verbose)
    if c > _MAX_SERVERS_WITH_LAWS:
        raise LimitError(
            f"c is past the limit of {_MAX_SERVERS_WITH_LAWS:,}; use qsys_mdc_crommelin, or simulate"
        )
    load = require_stable(arrivals.rate * s / c)
    chances = _arrivals_within(arrivals, s)
    waiting, line = _waiting_line(arrivals, s, chances, c, most + 2 * c)
    wait = waiting and waiting / arrivals.rate
    lengths = convolve_phases(line, chances.sum(axis=2))[: most + c]

    # A job waits k s + u at most if fewer than (k + 1) c of those before it are left after a time u.
    bias, periods = arrivals.bias(), np.arange(c - 1, min(most + c - 1, len(line) + len(chances)) + c, c)
    waits = np.empty((len(periods), steps))
    for step in range(steps):
        recent = _arrivals_within(arrivals, s * (1 - step / steps)) if step else chances
        waits[:, step] = convolve_phases(line, recent.dot(bias)).cumsum().take(periods, mode="clip")
    return {
        "mean_queue_length": arrivals.rate * (wait + s),
        "mean_waiting_time": wait,
        "mean_sojourn_time": wait + s,
        "utilization": load,
        "queue_length_dist": lengths[: _until_complete(lengths.cumsum(), 1e-10)],
        "waiting_time_dist": np.minimum(waits.ravel()[: _until_complete(waits, 1e-10)], 1),
        "analyzer": f"native:MAP/D/{c}",
    }


def qsys_mapd1(D0: Any, D1: Any, s: float, max_num_comp: int = 1000, num_steps: int = 1) -> dict[str, Any]:
    """The MAP/D/1 first-come queue. Exact; see `qsys_mapdc`.

    >>> qsys_mapd1([[-0.5]], [[0.5]], 1)["mean_queue_length"]
    0.750000
    """
    return qsys_mapdc(D0, D1, s, 1, max_num_comp, num_steps)
