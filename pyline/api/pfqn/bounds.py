"""Bounds for one class of N jobs at single-server queues with demands L, and think time Z.

The asymptotic bounds are those of Denning and Buzen (1978), and the geometric ones those of Casale,
Muntz and Serazzi (2008). Stations count from 0.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pyline import checks
from pyline.checks import Floats
from pyline.errors import InputError
from pyline.java_objects import native


def _checked(L: Any, N: float, Z: float) -> tuple[Floats, float, float]:
    demands, N = checks.array("L", L, minimum=0), native(N)
    if not demands.any() or demands.size != max(demands.shape, default=1):
        raise InputError(f"L must be one class's demands, of which one at least is positive, not {L!r}")
    return demands.ravel(), checks.nonnegative("N", np.ravel(N)[0] if np.size(N) == 1 else N), _think(Z)


def _think(Z: Any) -> float:
    return float(checks.array("Z", Z, minimum=0).sum())


def _station(i: int, demands: Floats) -> int:
    if checks.count("i", i) >= len(demands):
        raise InputError(f"i is {i}, but L has {len(demands)} stations, counted from 0")
    return int(i)


def _geometric_sum(ratio: Floats, terms: float) -> Floats:
    """Return ratio + ratio² + ... up to the power `terms`, for ratios of at most 1."""
    below_one = np.minimum(ratio, 1 - 1e-16)
    with np.errstate(divide="ignore"):
        return below_one * -np.expm1(terms * np.log(below_one)) / (1 - below_one) if terms > 0 else 0 * ratio


def _least_queues(L: Floats, N: float, Z: float) -> Floats:
    return _geometric_sum(N * L / (Z + L.sum() + N * L.max()), N)


def _most_queues(L: Floats, N: float, Z: float) -> Floats:
    queueing = max(N - 1 - Z * pfqn_xzabaup(L, max(N - 1, 0), Z), 0)
    shortest_cycle = Z + L.sum() + queueing * (L @ L) / L.sum()
    return _geometric_sum(L * min(1 / L.max(), N / shortest_cycle), N)


def _square_root_bound(L: Floats, N: float, Z: float, queues: Floats, thinkers: float) -> float:
    cycle = Z + L.sum() + L.max() * (N - 1) - (L.max() - L) @ queues
    discriminant = cycle**2 - 4 * Z * L.max() * thinkers
    return float(2 * N / (cycle + math.sqrt(discriminant))) if discriminant >= 0 and N else math.nan


def pfqn_xzabalow(L: Any, N: float, Z: float = 0.0) -> float:
    """The asymptotic lower bound on throughput.

    >>> pfqn_xzabalow([1, 2], 4, 8), pfqn_xzabaup([1, 2], 4, 8)
    (0.2, 0.3636)
    """
    L, N, Z = _checked(L, N, Z)
    return float(N / (Z + N * L.sum())) if N else 0.0


def pfqn_xzabaup(L: Any, N: float, Z: float = 0.0) -> float:
    """The asymptotic upper bound on throughput."""
    L, N, Z = _checked(L, N, Z)
    return float(min(1 / L.max(), N / (Z + L.sum())))


def pfqn_qzgblow(L: Any, N: float, Z: float, i: int) -> float:
    """The geometric lower bound on the queue length at station i."""
    L, N, Z = _checked(L, N, Z)
    return float(_least_queues(L, N, Z)[_station(i, L)])


def pfqn_qzgbup(L: Any, N: float, Z: float, i: int) -> float:
    """The geometric upper bound on the queue length at station i."""
    L, N, Z = _checked(L, N, Z)
    return float(_most_queues(L, N, Z)[_station(i, L)])


def pfqn_xzgsblow(L: Any, N: float, Z: float = 0.0) -> float:
    """The geometric square-root lower bound on throughput."""
    L, N, Z = _checked(L, N, Z)
    bound = _square_root_bound(L, N, Z, _least_queues(L, max(N - 1, 0), Z), N - 1)
    return pfqn_xzabalow(L, N, Z) if math.isnan(bound) else bound


def pfqn_xzgsbup(L: Any, N: float, Z: float = 0.0) -> float:
    """The geometric square-root upper bound on throughput."""
    L, N, Z = _checked(L, N, Z)
    bound = _square_root_bound(L, N, Z, _most_queues(L, max(N - 1, 0), Z), N)
    return pfqn_xzabaup(L, N, Z) if math.isnan(bound) else bound
