"""The law of the time until a Markov chain leaves its transient states by one particular exit."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from pyline.checks import Floats
from pyline.errors import LimitError
from pyline.lazy import interpolate, sparse
from pyline.numerics.cdf_table import Table, tabulate
from pyline.numerics.markov_transient import transient
from pyline.numerics.poisson import poisson_weights

_LEFT_OVER = 1e-10  # of the probability that has taken the exit
_MOST_JUMPS = 20_000  # of the uniformized chain; one that needs more is stiff
_POINTS_PER_OCTAVE = 32
_OCTAVES_BELOW_A_JUMP = 10


def absorption_table(rates: Any, start: Floats, exits: Floats, losses: Floats, most_work: float) -> Table:
    """Tabulate the time to take one of the `exits`, given that none of the `losses` comes first.

    Both hold a rate for each state. `rates` are those among the states, and `start` is their distribution.
    LimitError is raised once that has taken more than `most_work` multiplications.
    """
    rates = sparse.csr_array(rates - sparse.diags_array(rates.diagonal()))
    leaving = rates.sum(axis=1) + exits + losses
    fastest = leaving.max()
    step = (rates.T / fastest + sparse.diags_array(1 - leaving / fastest)).tocsr()
    distribution, exited = start, [0.0]
    while distribution.sum() > _LEFT_OVER * exited[-1]:
        if len(exited) * step.nnz > most_work:
            raise LimitError(f"following one job through {len(start):,} states would take too long")
        if len(exited) > _MOST_JUMPS:
            return tabulate(_stiff_cdf(rates, start, exits, losses, fastest), 1 / fastest)
        exited.append(exited[-1] + distribution @ exits / fastest)
        distribution = step @ distribution
    survives = 1 - np.array(exited) / exited[-1]  # after each number of jumps, which come at the fastest rate

    def cdf(time: float) -> float:
        fewest, weights = poisson_weights(min(fastest * time, 2 * len(survives) + 100), 1e-18)
        reached = survives[fewest : fewest + len(weights)]
        return 1 - weights[: len(reached)] @ reached

    return tabulate(np.vectorize(cdf), survives.sum() / fastest)


def _stiff_cdf(rates: Any, start: Floats, exits: Floats, losses: Floats, fastest: float) -> Callable:
    """Follow the chain in steps that double with each octave, and join them by the cdf and its slope."""
    size = len(start)
    ends = sparse.csr_array(np.column_stack([exits, losses]))
    chain = sparse.vstack([sparse.hstack([rates, ends]), sparse.csr_array((2, size + 2))], "csr")
    start = np.append(start, [0, 0])
    # The probability that has taken the exit, its slope, and the probability that is still inside.
    rewards = np.column_stack([np.eye(1, size + 2, size)[0], [*exits, 0, 0], [*np.ones(size), 0, 0]])
    octaves = _MOST_JUMPS.bit_length()
    while True:
        exited, _, inside = transient(chain, start, [2.0**octaves / fastest], rewards)[0]
        if inside <= 100 * _LEFT_OVER * exited:
            break
        octaves += 2
    within = 1 + np.arange(_POINTS_PER_OCTAVE) / _POINTS_PER_OCTAVE
    grid = np.outer(2.0 ** np.arange(-_OCTAVES_BELOW_A_JUMP, octaves), within)
    times = np.array([0, *grid.flat, 2.0**octaves]) / fastest
    values, slopes, _ = transient(chain, start, times, rewards).T / exited
    spline = interpolate.CubicHermiteSpline(times, values, slopes)
    return lambda time: spline(np.minimum(time, times[-1]))
