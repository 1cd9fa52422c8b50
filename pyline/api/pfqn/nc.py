"""Normalising constants under LINE's names. G is infinite where it overflows; its logarithm lG never is."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from pyline import checks
from pyline.api.pfqn.exact import log_constants_on_path, solve_exact
from pyline.api.pfqn.network import ClosedNetwork, closed_network, speed_at
from pyline.checks import Floats
from pyline.errors import InputError, UnsupportedError


class PfqnNcResult(NamedTuple):
    G: float
    lG: float
    method: str = "exact"


def log_constant(network: ClosedNetwork) -> float:
    if network.speeds or not (network.demands.sum(axis=0) + network.think).all():
        return float(log_constants_on_path(network)[-1])
    return solve_exact(network).log_constant


def log_weight(demands: Floats, jobs: Any, speeds: Floats | None) -> float:
    """Return the logarithm of one station's factor for these jobs per class; a delay has no `speeds`."""
    present = np.flatnonzero(jobs)
    if not demands[present].all():
        return -math.inf
    weight = sum(jobs[r] * math.log(demands[r]) - math.lgamma(jobs[r] + 1) for r in present)
    if speeds is None:
        return weight
    counts = np.arange(1, int(sum(jobs)) + 1)
    return weight + np.log(counts / speed_at(speeds, counts)).sum()


def _constant(network: ClosedNetwork) -> PfqnNcResult:
    logarithm = log_constant(network)
    with np.errstate(over="ignore"):
        return PfqnNcResult(float(np.exp(logarithm)), logarithm)


def pfqn_ca(L: Any, N: Any, Z: Any = None) -> tuple[float, float]:
    """The exact constant of single-server queues and a delay, as (G, lG).

    >>> pfqn_ca([1e6, 1e6], 1000)
    (inf, 13822.419)
    """
    return _constant(closed_network(L, N, Z))[:2]


def pfqn_nc(L: Any, N: Any, Z: Any = None, method: str = "ca", options: Any = None) -> tuple[float, float]:
    """The same as `pfqn_ca`, under the names of LINE's exact methods."""
    exact_methods = ("default", "exact", "ca", "mva", "comom")
    if str(method).lower() not in exact_methods:
        raise UnsupportedError(f"pfqn_nc has no method {method!r}; it has {', '.join(exact_methods)}")
    return pfqn_ca(L, N, Z)


def pfqn_ncld(L: Any, N: Any, Z: Any, mu: Any, options: Any = None) -> PfqnNcResult:
    """The exact constant when station i works at speed `mu[i, n - 1]` with n jobs."""
    return _constant(closed_network(L, N, Z, mu))


def pfqn_gld(L: Any, N: Any, mu: Any, options: Any = None) -> PfqnNcResult:
    """`pfqn_ncld` without think times."""
    return pfqn_ncld(L, N, None, mu)


pfqn_gldsingle = pfqn_gld


def pfqn_joint(n: Any, L: Any, N: Any, Z: Any = None, lGN: float | None = None) -> float:
    """The probability that single-server queue i holds `n[i, r]` jobs of class r, and the rest think."""
    network = closed_network(L, N, Z)
    state = checks.array("n", n, minimum=0)
    if state.size != network.demands.size or (state % 1).any():
        raise InputError(f"n must hold whole numbers of jobs in the shape of L, {network.demands.shape}")
    state = state.reshape(network.demands.shape)
    thinking = network.jobs - state.sum(axis=0)
    if (thinking < 0).any():
        return 0.0
    weight = log_weight(network.think, thinking, None)
    weight += sum(log_weight(*row, np.ones(1)) for row in zip(network.demands, state, strict=True))
    return math.exp(weight - (log_constant(network) if lGN is None else checks.finite("lGN", lGN)))
