"""Markov chains whose states form levels: finite ones, and quasi-birth-death processes (QBD).

Blocks hold rates or probabilities. The diagonal of a level's own block is never read: it follows from the
other entries, which avoids subtraction. Symbols are those of Latouche and Ramaswami (1999).
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import log

import numpy as np

from pyline.checks import Floats
from pyline.errors import LimitError, ToleranceError
from pyline.numerics.dense import (
    eliminate,
    identity,
    inverse,
    ones,
    outflow_matrix,
    power_rows,
    row_sums,
    solve,
)

# Level n's blocks: the rates into it, with a row for each state of the levels up to n that can enter it
# (the level's own come last), and the rates from it to level n - 1, which are not read for level 0.
Level = Callable[[int], tuple[Floats, Floats]]

MAX_PHASES = 3000
MAX_STORED_RATES = 200_000_000
_MAX_DOUBLINGS = 64
_RESCALE_ABOVE = 1e100


def check_size(phases: int, stored_rates: float, advice: str) -> None:
    if phases > MAX_PHASES:
        raise LimitError(f"a level has {phases:,} phases, past the limit of {MAX_PHASES:,}; {advice}")
    if stored_rates > MAX_STORED_RATES:
        raise LimitError(
            f"the levels hold {stored_rates:,.0f} rates, past the limit of {MAX_STORED_RATES:,}; {advice}"
        )


def solve_levels(level: Level, top: int, returns: Floats | None = None) -> Floats:
    """Return the stationary distribution, level after level, of a chain that falls one level at a time.

    Levels are censored from the top down (Gaver, Jacobs and Latouche 1984). `returns` adds the rates at
    which the top level is left for higher ones and entered again.
    """
    visits = []  # per level: time spent in its states for each unit of time in the states below
    for n in range(top, -1, -1):
        into, down = level(n)
        if returns is not None:
            into = into.copy()
            into[len(into) - len(returns) :] += returns
        if n:
            own = len(into) - len(down)
            visits.append(into[:own].dot(inverse(outflow_matrix(into[own:], row_sums(down)))))
            returns = visits[-1].dot(down)
    end = len(into)
    weights = np.empty(end + sum(block.shape[1] for block in visits))
    weights[:end] = eliminate(np.maximum(into, 0))
    first = 0  # the weights before this one have underflowed
    for block in reversed(visits):
        sources, size = block.shape
        weights[end : end + size] = found = weights[end - sources : end].dot(block)
        end += size
        if (largest := found[found.argmax()]) > _RESCALE_ABOVE:
            weights[first:end] /= largest
            first += int((weights[first:end] > 0).argmax())
    return np.maximum(weights, 0) / weights.sum()


def first_passage(down: Floats, local: Floats, up: Floats) -> Floats:
    """Return G, the law of the phase in which a stable QBD first reaches the level below.

    Cyclic reduction, with G's unit eigenvalue shifted to zero so that loads near 1 lose no accuracy
    (He, Meini and Rhee 2002).
    """
    size = len(local)
    falling, rising = row_sums(down), row_sums(up)
    shift = ones(size).dot(down) / falling.dot(ones(size))
    first_down = down - falling[:, None] * shift
    middle = outflow_matrix(local, falling + rising) - rising[:, None] * shift
    censored = middle.copy()
    sides = np.array([first_down, up])
    for _ in range(_MAX_DOUBLINGS):
        steps = inverse(middle) @ sides
        crossing = sides[::-1] @ steps  # up then down, and down then up
        censored -= crossing[0]
        if np.vdot(steps[0], steps[0]) * np.vdot(steps[1], steps[1]) < 1e-18:
            return np.maximum(solve(censored, first_down) + shift, 0)
        middle -= crossing[0] + crossing[1]
        sides = sides @ steps
    raise ToleranceError("the load is too close to 1 for the queue to be solved")


@dataclass(frozen=True)
class Qbd:
    """A solved QBD: level `top + j` has the probabilities `last @ R^j`."""

    boundary: Floats  # the states of the levels below `top`, in order
    last: Floats
    R: Floats
    G: Floats
    sums: Floats  # the sum of the powers of R

    def tail(self, most: int, left_out: float) -> Floats:
        """Return the levels from `top` on as rows, until a mass below `left_out` remains; `most` at most."""
        beyond = self.R.dot(row_sums(self.sums))
        mass = self.last.dot(beyond)
        mean = max(self.last.dot(self.sums).dot(beyond) / mass, 1.0) if mass > 0 else 1.0
        count = int(2 - 1.5 * mean * log(left_out))
        while True:
            rows = power_rows(self.last, self.R, min(count, most))
            needed = 1 + np.count_nonzero(rows.dot(beyond) > left_out)
            if needed <= count or count >= most:
                return rows[:needed]
            count *= 4


def solve_qbd(down: Floats, local: Floats, up: Floats, level: Level, top: int) -> Qbd:
    """Solve a stable QBD. `level` describes the levels up to `top`, from which `up` leads to those alike."""
    G = first_passage(down, local, up)
    returns = up.dot(G)
    R = np.maximum(up.dot(inverse(outflow_matrix(local + returns, row_sums(down)))), 0)
    sums = inverse(identity(len(R)) - R)
    weights = solve_levels(level, top, returns)
    last = weights[-len(R) :]
    weights /= 1 + last.dot(R).dot(row_sums(sums))
    return Qbd(weights[: -len(R)], last, R, G, sums)


def solve_reflected_walk(steps: Floats, lowest: int) -> Qbd:
    """Solve a stable walk that moves by `lowest + k` with the block `steps[k]`, and stops at 0 from above.

    Runs of positions as long as the longest step make the levels of a QBD, with `top` 0.
    """
    kinds, phases, _ = steps.shape
    width = max(-lowest, lowest + kinds - 1, 1)
    check_size(width * phases, 0, "simulate the queue instead")
    padded = np.zeros((4 * width, phases, phases))  # by step, from -2 * width on
    padded[2 * width + lowest :][:kinds] = steps
    index = np.arange(width, 4 * width) - np.arange(width)[:, None]
    down, local, up = np.split(padded[index].transpose(0, 2, 1, 3).reshape(width * phases, -1), 3, axis=1)
    bottom = local.copy()
    bottom[:, :phases] += down.reshape(-1, width, phases).sum(axis=1)
    return solve_qbd(down, local, up, lambda _: (bottom, down), 0)


def mean_position(walk: Qbd, phases: int) -> float:
    """Return the mean position of a solved reflected walk."""
    occupancy = walk.last.dot(walk.sums)
    within = np.arange(len(occupancy)) // phases
    return float(occupancy.dot(within + len(occupancy) // phases * walk.R.dot(row_sums(walk.sums))))
