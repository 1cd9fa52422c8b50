"""One exponential server with batch Markovian arrivals."""

from typing import Any

import numpy as np

from pyline import checks
from pyline.api.qsys.arguments import listed, require_stable
from pyline.distributions.markovian import MarkedMAP
from pyline.errors import InputError
from pyline.numerics.qbd import MAX_STORED_RATES, check_size, mean_position, solve_reflected_walk


def batch_process(name: str, matrices: Any) -> MarkedMAP:
    """Check [D0, D1, ...], where Dk brings k jobs."""
    D0, *batches = listed(name, matrices, 2, "matrices D0, D1, ...")
    return MarkedMAP(f"{name}[0]", D0, {f"{name}[{k}]": Dk for k, Dk in enumerate(batches, 1)})


def job_rate(batches: MarkedMAP) -> float:
    return float(batches.rates.dot(np.arange(1, len(batches.marked) + 1)))


def _discrete_blocks(arrivals: MarkedMAP, mu: float, uniformization: float | None) -> dict[str, Any]:
    q = float(mu - arrivals.D0.diagonal().min())
    if uniformization is not None:
        if checks.positive("uniformization", uniformization) < q * (1 - 1e-12):
            raise InputError(f"uniformization must be at least the fastest total rate, {q:g}")
        q = float(uniformization)
    same = np.eye(len(arrivals.D0))
    idle = same + arrivals.D0 / q
    return {
        "q": q,
        "A0": mu / q * same,
        "A1": idle - mu / q * same,
        "B0": idle,
        "Bk": [block / q for block in arrivals.marked],
        "A": idle + arrivals.D1 / q,
        "alpha": arrivals.pi.copy(),
        "drift": (job_rate(arrivals) - mu) / q,
    }


def qsys_bmapm1(
    D: Any,
    mu: float,
    uniformization: float | None = None,
    max_iter: int = 10000,
    tolerance: float = 1e-12,
    max_level: int | None = None,
    tail_tolerance: float = 1e-10,
) -> dict[str, Any]:
    """The BMAP/M/1 queue; `D[k]` holds the rates of batches of k jobs. Exact (Lucantoni 1991).

    Returns `meanQueueLength` (jobs in the system), `pi0`, `lambda` or `throughput`, `rho` or `utilization`,
    the law of the phase `theta` or `alpha`, the first-passage matrix `G`, and the limiting ratio of
    successive levels `decayRate`. `levelProb` has a row for each level up to `truncLevel`, which is
    `max_level` or else the level past which `tail_tolerance` is left; `truncError` is the mass past it.
    No other result depends on that level, and none on `max_iter` or `tolerance`.

    The chain made discrete at the rate `q` (`uniformization`) has the blocks `A0` (down), `A1` (local), `B0`
    (local when empty) and `Bk` (up by 1, 2, ...), their sum `A`, and the mean step `drift`.

    >>> qsys_bmapm1([[[-1]], [[0.5]], [[0.5]]], 2)["meanQueueLength"]
    4.000000
    """
    arrivals, mu = batch_process("D", D), checks.positive("mu", mu)
    checks.count("max_iter", max_iter)
    checks.nonnegative("tolerance", tolerance)
    left_out = checks.probability("tail_tolerance", checks.positive("tail_tolerance", tail_tolerance))
    top = checks.count("max_level", max_level or 0)
    rate = job_rate(arrivals)
    load, phases, largest = require_stable(rate / mu), len(arrivals.D0), len(arrivals.marked)
    blocks = _discrete_blocks(arrivals, mu, uniformization)
    walk = solve_reflected_walk(np.array([mu * np.eye(phases), arrivals.D0, *arrivals.marked]), -1)
    mean = mean_position(walk, phases)
    check_size(phases, (top or 30 * mean) * phases, "give a lower max_level")
    rows = walk.tail(top // largest + 1 if top else MAX_STORED_RATES, 1e-300 if top else left_out)
    levels = rows.reshape(-1, phases)
    if top:
        levels = np.concatenate([levels, np.zeros((top, phases))])[: top + 1]
    return blocks | {
        "theta": arrivals.pi.copy(),
        "lambda": rate,
        "rho": load,
        "G": walk.G[:phases, -phases:],
        "decayRate": float(np.abs(np.linalg.eigvals(walk.R)).max() ** (1 / largest)),
        "levelProb": levels,
        "pi0": 1 - load,
        "meanQueueLength": mean,
        "utilization": load,
        "throughput": rate,
        "truncLevel": len(levels) - 1,
        "truncError": max(1 - float(levels.sum()), 0.0),
        "analyzer": "LINE:qsys_bmapm1",
    }
