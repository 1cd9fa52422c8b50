"""Mean value analysis under LINE's names.

`L` holds demands (stations by classes), `N` populations and `Z` think times. Results are X (throughputs),
Q (queue lengths), U (utilisations), R (residence times), C (cycle times) and lG (log normalising constant).
"""

from __future__ import annotations

import math
from enum import Enum
from typing import Any

import numpy as np

from pyline import checks
from pyline.api.pfqn.approximate import MAX_ITERATIONS, as_queues, as_solution, solve_approximately
from pyline.api.pfqn.exact import log_constants_on_path, solve_exact
from pyline.api.pfqn.mixed import fold_open_load
from pyline.api.pfqn.network import ClosedNetwork, Solution, closed_network, demand_matrix
from pyline.checks import Floats
from pyline.errors import InputError, UnstableError, UnsupportedError
from pyline.java_objects import native


def _per_cycle(jobs: Floats | float, throughput: Floats) -> Floats:
    return jobs / np.where(throughput > 0, throughput, math.inf)


def _per_station(name: str, values: Any, stations: int) -> list[float]:
    given = np.ravel(1 if values is None else native(values))
    counts = [checks.count_or_inf(name, value, 1) for value in given.tolist()]
    if len(counts) not in (1, stations):
        raise InputError(f"{name} must have one value for each of the {stations} stations, not {len(counts)}")
    return counts if len(counts) == stations else counts * stations


def _solve_mixed(
    lambda_arr: Any, L: Any, N: Any, Z: Any, mi: Any = None, S: Any = None, mu: Any = None
) -> tuple[Solution, Floats]:
    """Return the solution, and the utilisation per server, of any network that these arguments describe."""
    N = native(N)
    is_open = np.ravel(N) == math.inf
    demands = demand_matrix(L, len(is_open))
    rates = checks.array("lambda_arr", 0 * is_open if lambda_arr is None else lambda_arr, minimum=0).ravel()
    if rates.shape != is_open.shape or rates[~is_open].any() or (lambda_arr is None and is_open.any()):
        raise InputError("lambda_arr must have a rate for each class: 0 unless its N is infinite")
    network = closed_network(demands, np.where(is_open, 0, np.ravel(N)), Z, mu)
    servers = np.array(_per_station("S", S, len(demands)), dtype=float)
    is_delay = (servers == math.inf) & (mu is None)
    speeds = network.speeds or {i: np.arange(1, c + 1) for i, c in enumerate(servers) if 1 < c < math.inf}
    copies = [checks.count("mi", count) for count in _per_station("mi", mi, len(demands))]
    origin = np.repeat(np.arange(len(demands)), copies)
    queued = np.where(is_delay[:, None], 0, demands)[origin]
    speeds = {copy: speeds[i] for copy, i in enumerate(origin.tolist()) if i in speeds}
    think = network.think + demands[origin][is_delay[origin]].sum(axis=0)
    load = queued @ rates
    for copy, work in enumerate(load):
        if work >= (speeds[copy][-1] if copy in speeds else 1):
            raise UnstableError(f"the open classes overload station {origin[copy]}, with a load of {work:g}")
    folded = fold_open_load(ClosedNetwork(queued, network.jobs, think, speeds), load)
    closed = solve_exact(folded.network)
    throughput, qlen = closed.throughput + rates, np.zeros(demands.shape)
    by_copy = closed.qlen + folded.stretch(closed)[:, None] * queued * rates
    np.add.at(qlen, origin, np.where(is_delay[origin, None], throughput * demands[origin], by_copy))
    util = throughput * demands / np.where(servers == math.inf, 1, servers)[:, None]
    return Solution(throughput, qlen, closed.log_constant, closed.marginals), util


def pfqn_mva(L: Any, N: Any, Z: Any = None, mi: Any = None) -> tuple[Floats, ...]:
    """Exact MVA of single-server queues, of which there are `mi` copies each.

    Returns (X, C, Q, U, R, throughput by station, arrival rate by station); X and C are rows.

    >>> pfqn_mva([1.0, 1.0], 2)[0]
    array([[0.66666667]])
    """
    if mi is None:
        network = closed_network(L, N, Z)
        solution = solve_exact(network)
        util = solution.throughput * network.demands
    else:
        solution, util = _solve_mixed(None, L, N, Z, mi)
    X, Q = solution.throughput[None], solution.qlen
    by_station, cycle = X.repeat(len(Q), 0), np.array([[1 / rate if rate else 0.0 for rate in X.tolist()[0]]])
    return X, cycle * np.asarray(native(N)).ravel(), Q, util, Q * cycle, by_station, by_station.copy()


def pfqn_mva_single_class(N: int, L: Any, Z: float = 0.0, mi: Any = None) -> dict[str, Any]:
    """Exact MVA of one class, as a dictionary of X, Q, R, U and lG."""
    (X, Q, log_constant, _), util = _solve_mixed(None, L, checks.count("N", N), Z, mi)
    return {"X": X[0], "Q": Q[:, 0], "R": _per_cycle(Q, X)[:, 0], "U": util[:, 0], "lG": log_constant}


def pfqn_mvams(lambda_arr: Any, L: Any, N: Any, Z: Any, mi: Any = None, S: Any = None) -> tuple[Any, ...]:
    """Exact MVA with `S` servers per station and open classes, whose N is infinite.

    Returns (X, Q, U, R, lG), where X is a row and U is per server and class.
    """
    (X, Q, log_constant, _), util = _solve_mixed(lambda_arr, L, N, Z, mi, S)
    return X[None], Q, util, _per_cycle(Q, X), log_constant


def pfqn_mvamx(lambda_arr: Any, L: Any, N: Any, Z: Any, mi: Any = None) -> tuple[Any, ...]:
    """Exact MVA of single-server queues with open and closed classes. Returns (X, Q, U, R, lG)."""
    return pfqn_mvams(lambda_arr, L, N, Z, mi)


def pfqn_mvald(L: Any, N: Any, Z: Any, mu: Any, stabilize: bool = True) -> tuple[Any, ...]:
    """Exact MVA in which station i works at speed `mu[i, n - 1]` with n jobs; the last speed holds beyond.

    Returns (X, Q, chance of being busy, C without think time, lG, True, chances of 0, 1, ... jobs).
    lG lists the constants as the classes are filled in turn. The result is stable whatever `stabilize` is.
    """
    network = closed_network(L, N, Z, mu)
    X, Q, _, marginals = solve_exact(network)
    chances = np.array([marginals[station] for station in range(len(Q))])
    cycle = _per_cycle(Q.sum(axis=0), X)
    return X[None], Q, chances[:, 1:].sum(axis=1), cycle[None], log_constants_on_path(network), True, chances


def _approximate(network: ClosedNetwork, linearize: bool, tol: float, maxiter: int) -> tuple[Any, ...]:
    limits = checks.positive("tol", tol), checks.count("maxiter", maxiter, 1)
    estimate = solve_approximately(as_queues(network), linearize, *limits)
    X, Q, _, _ = as_solution(estimate)
    return X[None], Q, X * network.demands, _per_cycle(Q, X), estimate.iterations


def _check_equal_sharing(name: str, strategies: Any) -> None:
    for strategy in () if strategies is None else np.ravel(np.array(native(strategies), dtype=object)):
        spelling = strategy.name if isinstance(strategy, Enum) else str(strategy)
        if spelling.upper() not in ("PS", "LCFSPR", "FCFS"):
            raise UnsupportedError(f"{name} may hold PS, LCFSPR and FCFS, not {strategy!r}; MVA takes more")


def pfqn_bs(
    L: Any,
    N: Any,
    Z: Any = None,
    tol: float = 1e-6,
    maxiter: int = MAX_ITERATIONS,
    QN0: Any = None,
    type_sched: Any = None,
) -> tuple[Any, ...]:
    """The Bard-Schweitzer approximation of a product-form network. Returns (X, Q, U, R, iterations).

    The fixed point does not depend on the starting guess `QN0`.
    """
    _check_equal_sharing("type_sched", type_sched)
    return _approximate(closed_network(L, N, Z), False, tol, maxiter)


def pfqn_linearizer(
    L: Any,
    N: Any,
    Z: Any = None,
    sched_type: Any = None,
    tol: float = 1e-8,
    maxiter: int = MAX_ITERATIONS,
    QN0: Any = None,
) -> tuple[Any, ...]:
    """The Linearizer approximation of a product-form network.

    Returns (Q, U, R, throughput by station, C without think time, X, iterations).
    """
    _check_equal_sharing("sched_type", sched_type)
    X, Q, U, R, iterations = _approximate(closed_network(L, N, Z), True, tol, maxiter)
    return Q, U, R, np.repeat(X, len(Q), axis=0), R.sum(axis=0)[None], X, iterations
