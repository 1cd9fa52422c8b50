"""The service level: the chance that a call is answered by its deadline, across any changes of staff."""

import functools
import math

import numpy as np

from pyline.checks import Floats
from pyline.jit import cold, jitable
from pyline.staffing.regimes import Band, Regime, add_scaled, death_rate, significant
from pyline.staffing.series import power_series
from pyline.staffing.timetable import Timetable, end_of, places_gained, regime_of

MOST_NODES = 64
NODE_STRIDE = 4
NODES, WEIGHTS, ROUGHNESS = range(3)


@functools.cache
def gauss_rules() -> Floats:
    """Return the Gauss-Legendre rules on (0, 1) that have `i * NODE_STRIDE` nodes.

    The two rows from ROUGHNESS are weights for a function's two highest Legendre coefficients.
    """
    rules = np.zeros((MOST_NODES // NODE_STRIDE + 1, 4, MOST_NODES))
    for row in range(1, len(rules)):
        size = row * NODE_STRIDE
        nodes, weights = np.polynomial.legendre.leggauss(size)
        highest = np.polynomial.legendre.legvander(nodes, size - 1)[:, -2:].T
        rules[row, :, :size] = (nodes + 1) / 2, weights / 2, *(size * weights * highest)
    return rules


@cold
def far_past(mean: float) -> int:
    """Return a number that a Poisson count with this mean exceeds with a chance below 1e-14."""
    return int(mean + 8 * math.sqrt(mean)) + 16


@cold
def sure_rule(jumps: float, tolerance: float) -> tuple[int, int]:
    """Return enough panels, and nodes in each, for a product of Poisson mixtures with `jumps` mean jumps.

    On the Bernstein ellipse of radius exp(d), such a function is at most exp(jumps (cosh d - 1)).
    """
    panels = 1
    while True:
        for nodes in range(NODE_STRIDE, MOST_NODES + 1, NODE_STRIDE):
            ratio = 2 * nodes * panels / jumps
            log_error = jumps / panels * (math.hypot(1, ratio) - 1) - 2 * nodes * math.asinh(ratio)
            if log_error < math.log(tolerance):
                return panels, nodes
        panels += 1


@jitable(fastmath={"contract"})
def _answered_earlier(regime: Regime, duration: float, chance: Floats, places: int) -> Floats:
    """Take the chance of an answer by some deadline, by place in the queue, `duration` back in time.

    Place 0 stands for an answered call, and places past the end of the array have no chance.
    """
    clock = death_rate(regime, regime.agents + places)
    if clock * duration <= 0:
        return chance
    weights = power_series(clock * duration, regime.tiny)[0]
    size = min(len(chance) + len(weights), places + 1)
    work = np.zeros((3, size))
    old, new, final = work[0], work[1], work[2]
    add_scaled(old, 1.0, chance[:size])
    new[0] = 1.0
    lowest, slope = death_rate(regime, regime.agents) / clock, regime.abandon_rate / clock
    for k in range(len(weights)):
        weight = weights[k]
        for i in range(min(len(chance) + k, size - 1)):
            down = lowest + slope * np.int32(i)
            new[i + 1] = down * old[i] + (1 - down - slope) * old[i + 1]
            final[i + 1] += weight * old[i + 1]
        old, new = new, old
    final[0] = 1.0
    return final[: significant(final, regime.tiny)[1]]


@jitable
def on_time(
    timetable: Timetable, period: int, last: int, time: float, threshold: float, found: Band
) -> float:
    """Return the share of `found` that is answered in time: calls at `time`, with deadlines in period `last`."""
    regime = regime_of(timetable, period)
    places = max(found.first + len(found.values) - regime.agents, 0)
    for later in range(period + 1, last + 1):
        places += max(-places_gained(timetable, later), 0)
    chance, left = np.zeros(1), threshold
    chance[0] = 1.0
    for later in range(last, period, -1):
        until = min(end_of(timetable, later - 1) - time, left)
        after = _answered_earlier(regime_of(timetable, later), left - until, chance, places)
        gained = places_gained(timetable, later)
        chance, left = np.zeros(max(len(after) + gained, 1)), until
        for place in range(len(chance)):
            chance[place] = after[place - gained] if place > max(gained, 0) else 1.0
    chance, total = _answered_earlier(regime, left, chance, places), 0.0
    for present in range(found.first, min(found.first + len(found.values), regime.limit)):
        place = max(present + 1 - regime.agents, 0)
        if place >= len(chance):
            break
        total += found.values[present - found.first] * chance[place]
    return total
