"""The stationary law of a retrial chain, whose level (the orbit) rises from its last few phases only.

Levels are censored from the top down. Each is then a band matrix with a few full rows, which the
subtraction-free elimination of Grassmann, Taksar and Heyman (1985) solves without further fill.
"""

from typing import Any, NamedTuple

import numpy as np

from pyline.checks import Floats, Ints
from pyline.jit import cold, hot, kernel

_LEAK = 1e-200  # a way out of every state, so that the time spent in level 0 is finite too
_NEGLIGIBLE = 1e-150
_UNDERFLOW = 1e-290
_RESCALE_ABOVE = 1e50
_PRODUCTS_PER_CALL = 100_000_000  # so that the kernel returns often enough for Ctrl-C


class Levels(NamedTuple):
    """Rates relative to the fastest. The `edge` is the last phases, from which the level can rise."""

    edge: int
    width: int
    band: Floats  # the rate from i to j within a level is at 2 * width * i + j, for i before the edge
    entering: Floats  # by phase, from the edge of this level, then of the one below, and so on
    sources: Ints  # these three list the successful retrials of one job
    targets: Ints
    rates: Floats
    leaving_rate: float
    per_job: bool

    def cost(self, top: int) -> tuple[int, int]:
        """Return how many rates are stored, and about how many products are taken."""
        stored = (top + 1) * (self.entering.size - len(self.entering) * self.edge)
        return stored, 3 * stored * self.width


def banded_levels(rises: list[Any], retrying: Any, leaving_rate: float, per_job: bool) -> Levels:
    """Take sparse blocks: those that raise the level by 0, 1, ..., and the retrials that lower it."""
    size, unit = retrying.shape[0], abs(rises[0]).max()
    inner = int(np.append(sum(rises[2:], rises[1]).nonzero()[0], size - 1).min())
    local, retrying = rises[0][:inner].tocoo(), retrying.tocoo()
    local.eliminate_zeros()
    rows, columns = local.row.astype(np.int64), local.col
    width = int(np.abs(rows - columns).max(initial=size - inner))
    band = np.zeros((2 * width + 1) * size)
    band[2 * width * rows + columns] = local.data / unit
    entering = np.concatenate([block[inner:].toarray() for block in rises]).T.copy() / unit
    moves = retrying.row.astype(np.int64), retrying.col.astype(np.int64), retrying.data / unit
    return Levels(size - inner, width, band, entering, *moves, float(leaving_rate / unit), per_job)


@hot
def _add(target: Floats, factor: float, source: Floats) -> None:
    if factor > _UNDERFLOW:
        for at in range(len(target)):
            target[at] += factor * source[at]


@cold
def _eliminate(band: Floats, into: Floats, exits: Floats, edge: int, width: int) -> None:
    """Remove the phases in order, leaving the time spent in each for a unit of time in the later ones."""
    size, inner = len(exits), len(exits) - edge
    for state in range(size):
        reach = min(width, size - 1 - state)
        onward = band[(2 * width + 1) * state + 1 :][:reach]
        total = exits[state]
        for step in range(reach):
            if state >= inner:
                onward[step] = into[state + 1 + step, state - inner]
            total += onward[step]
        for other in range(state + 1, min(state + 1 + width, inner)):
            at = 2 * width * other + state
            band[at] /= total
            _add(band[at + 1 :][:reach], band[at], onward)
            exits[other] += band[at] * exits[state]
        for source in range(into.shape[1]):
            into[state, source] = into[state, source] / total if into[state, source] > _UNDERFLOW else 0.0
        for step in range(reach):
            _add(into[state + 1 + step], onward[step], into[state])
        _add(exits[inner:], exits[state], into[state])


@cold
def _substitute(band: Floats, into: Floats, edge: int, width: int, visits: Floats) -> None:
    inner = len(into) - edge
    for state in range(len(into) - 1, -1, -1):
        _add(visits[state], 1.0, into[state, edge:])
        for other in range(state + 1, min(state + 1 + width, inner)):
            _add(visits[state], band[2 * width * other + state], visits[other])
        for other in range(max(state + 1, inner), len(into)):
            _add(visits[state], into[state, other - inner], visits[other])


@kernel(fastmath={"contract"})
def _censor(levels: Levels, returns: Floats, visits: Floats, start: int, stop: int) -> Floats:
    """Find the time spent in each level from `start` down, for a unit of time in the edges below it.

    `returns` holds the rates at which those edges enter level `start` by way of higher ones.
    """
    for level in range(start, stop, -1):
        retrying, leaving = level if levels.per_job else min(level, 1), level * levels.leaving_rate + _LEAK
        band, into, exits = levels.band.copy(), levels.entering.copy(), np.full(len(returns), leaving)
        for state in range(len(returns)):
            _add(into[state, : returns.shape[1]], 1.0, returns[state])
        for move in range(len(levels.rates)):
            exits[levels.sources[move]] += retrying * levels.rates[move]
        if not level:
            into[-1, levels.edge] = 1.0
        _eliminate(band, into, exits, levels.edge, levels.width)
        _substitute(band, into, levels.edge, levels.width, visits[level])
        returns = visits[level] * leaving
        for move in range(len(levels.rates)):
            source, target = levels.sources[move], levels.targets[move]
            _add(returns[target], retrying * levels.rates[move], visits[level, source])
    return returns


@kernel
def _climb(visits: Floats, edge: int, weights: Floats) -> None:
    """Fill in the flat `weights`, which start with those of level 0."""
    levels, size, sources = visits.shape
    first = 0  # the weights before this one have underflowed
    for level in range(1, levels):
        largest = 0.0
        for state in range(size):
            found = 0.0
            for source in range(min(sources, level * edge)):
                below = (level - source // edge) * size - edge + source % edge
                found += weights[below] * visits[level, state, source]
            weights[level * size + state], largest = found, max(largest, found)
        if largest > _RESCALE_ABOVE:
            for at in range(first, (level + 1) * size):
                weights[at] /= largest
            while not weights[first]:
                first += 1


def level_distribution(levels: Levels, top: int) -> Floats:
    """Return the chances by level and phase. A rise past `top` ends there."""
    size = len(levels.entering)
    by_rise = levels.entering.reshape(size, -1, levels.edge)
    returns = by_rise[:, :0:-1].cumsum(axis=1)[:, ::-1].reshape(size, -1).copy()
    visits, weights = np.zeros((top + 1, *returns.shape)), np.zeros((top + 1, size))
    stride = _PRODUCTS_PER_CALL // levels.cost(0)[1] + 1
    for start in range(top, -1, -stride):
        returns = _censor(levels, returns, visits, start, max(start - stride, -1))
    weights[0] = visits[0, :, 0] / visits[0, :, 0].max()
    _climb(visits, levels.edge, weights.ravel())
    weights /= weights.sum()
    weights[weights < _NEGLIGIBLE] = 0.0
    return weights
