"""The service level: the chance that a call is answered by its deadline, across any changes of staff."""

import functools
import math
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats
from pyline.jit import cold, jitable
from pyline.staffing.exact.regimes import Band, Regime, add_scaled, death_rate, drains, joiners, significant
from pyline.staffing.exact.series import power_series
from pyline.staffing.exact.timetable import Timetable, end_of, places_gained, regime_of
from pyline.staffing.exact.transient import FINAL, OLD, edge_of, sum_series

MOST_NODES = 64
NODE_STRIDE = 4
NODES, WEIGHTS, ROUGHNESS = range(3)


class Calls(NamedTuple):
    """Calls that arrive at a constant rate within one period, and whose deadlines all lie in one period."""

    rate: float
    start: float
    length: float
    threshold: float
    period: int
    deadline_period: int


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
def _poisson_bound(mean: float) -> int:
    """Return a number that a Poisson count with this mean exceeds with a chance below 1e-14."""
    return int(mean + 8 * math.sqrt(mean)) + 16


@cold
def _sure_rule(jumps: float, tolerance: float) -> tuple[int, int]:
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


@jitable(_nrt=False, fastmath={"contract"})
def _look_back(lowest: float, slope: float, weights: Floats, reach: int, work: Floats) -> None:
    """Sum the backward series from row 0 into row 2. Only `reach` places have a chance at first."""
    final = work[2]
    for k in range(len(weights)):
        old, new, weight = work[k % 2], work[1 - k % 2], weights[k]
        for i in range(min((reach + k + 15) // 16 * 16, len(final) - 1)):  # whole vectors are quicker
            down = lowest + slope * np.int32(i)
            new[i + 1] = down * old[i] + (1 - down - slope) * old[i + 1]
            final[i + 1] += weight * old[i + 1]


@jitable
def _answered_earlier(regime: Regime, duration: float, chance: Floats, places: int, tiny: float) -> Floats:
    """Take the chance of an answer by some deadline, by place in the queue, `duration` back in time.

    Place 0 stands for an answered call, and places past the end of the array have no chance.
    """
    places = min(places, len(chance) + _poisson_bound(death_rate(regime, regime.agents + places) * duration))
    clock = death_rate(regime, regime.agents + places)
    if clock * duration <= 0:
        return chance
    work = np.zeros((3, places + 1))
    add_scaled(work[0], 1.0, chance[: places + 1])
    work[1, 0] = work[2, 0] = 1.0
    lowest, slope = death_rate(regime, regime.agents) / clock, regime.abandon_rate / clock
    _look_back(lowest, slope, power_series(clock * duration, tiny)[0], len(chance), work)
    return work[2][: significant(work[2], tiny)[1]]


@jitable
def _on_time(timetable: Timetable, calls: Calls, last: int, time: float, found: Band, tiny: float) -> float:
    """Weigh what a call finds at `time` by its chance of an answer by a deadline in period `last`."""
    regime = regime_of(timetable, calls.period)
    places = max(found.first + len(found.values) - regime.agents, 0)
    for later in range(calls.period + 1, last + 1):
        places += max(-places_gained(timetable, later), 0)
    chance, left = np.zeros(1), calls.threshold
    chance[0] = 1.0
    for later in range(last, calls.period, -1):
        until = min(end_of(timetable, later - 1) - time, left)
        after = _answered_earlier(regime_of(timetable, later), left - until, chance, places, tiny)
        gained = places_gained(timetable, later)
        chance, left = np.zeros(max(len(after) + gained, 1)), until
        for place in range(len(chance)):
            chance[place] = after[place - gained] if place > max(gained, 0) else 1.0
    chance, total = _answered_earlier(regime, left, chance, places, tiny), 0.0
    for present in range(found.first, min(found.first + len(found.values), regime.limit)):
        place = max(present + 1 - regime.agents, 0)
        if place >= len(chance):
            break
        total += found.values[present - found.first] * chance[place]
    return total


@cold
def _sees_a_change(timetable: Timetable, calls: Calls) -> bool:
    now = regime_of(timetable, calls.period)
    for later in range(calls.period + 1, calls.deadline_period + 1):
        then = regime_of(timetable, later)
        if then.agents != now.agents or then.service_rate != now.service_rate:
            return True
    return False


@jitable
def _is_never_late(timetable: Timetable, calls: Calls, time_in: Band, negligible: float) -> bool:
    """Whether the answers between the last arrival and the first deadline are all but sure to be enough."""
    time, deadline, answers = calls.start + calls.length, calls.start + calls.threshold, 0.0
    if timetable.abandon_rate > 0 or deadline <= time:
        return False
    for period in range(calls.period, calls.deadline_period + 1):
        regime, end = regime_of(timetable, period), min(end_of(timetable, period), deadline)
        answers, time = answers + death_rate(regime, regime.agents) * max(end - time, 0), max(end, time)
    waiting = joiners(regime_of(timetable, calls.period), calls.rate, time_in)
    return drains(Regime(1, answers, 0.0, timetable.lines, timetable.tiny), waiting, 1.0, negligible)


@cold
def _window(timetable: Timetable, calls: Calls, state: Band) -> tuple[int, int, float]:
    """Return the lowest and the highest state that matter to the calls, and the highest rate of leaving."""
    regime = regime_of(timetable, calls.period)
    top = edge_of(regime, calls.rate, state, 1, _poisson_bound(calls.rate * calls.length))
    agents, leave_rate = regime.agents, death_rate(regime, top)
    bottom = edge_of(regime, calls.rate, state, -1, _poisson_bound(leave_rate * calls.length))
    for later in range(calls.period + 1, calls.deadline_period + 1):
        agents += max(places_gained(timetable, later), 0)
        leave_rate = max(leave_rate, death_rate(regime_of(timetable, later), top))
    # A state above this can neither be answered in time nor fall to one that can.
    reach = agents + _poisson_bound(leave_rate * (calls.length + calls.threshold))
    return bottom, min(top, reach), leave_rate


@jitable
def answered_in_time(
    timetable: Timetable, calls: Calls, state: Band, time_in: Band, rules: Floats, negligible: float
) -> float:
    """Return how many of the calls are answered in time, from the state as they begin and its integral.

    Across a change, the chance varies with the time of arrival. A short Gauss rule is then enough if the
    integrand proves smooth; otherwise one that is sure to be enough is used.
    """
    regime, arrivals = regime_of(timetable, calls.period), calls.rate * calls.length
    tolerance = min(negligible / arrivals, 1e-3)
    tiny = tolerance / 100
    if _is_never_late(timetable, calls, time_in, negligible):
        admitted = 0.0
        for time in time_in.values[: max(regime.limit - time_in.first, 0)]:
            admitted += calls.rate * time
        return admitted
    if not _sees_a_change(timetable, calls):
        return calls.rate * _on_time(timetable, calls, calls.period, calls.start, time_in, tiny)
    bottom, top, leave_rate = _window(timetable, calls, state)
    if top < state.first:
        return 0.0
    tick = 1 / (calls.rate + leave_rate)
    panels, sure_nodes = _sure_rule((calls.rate + 2 * leave_rate) * calls.length, tolerance)
    is_worth_trying = panels == 1 and sure_nodes >= 20
    nodes = (sure_nodes // 2 // NODE_STRIDE + 1) * NODE_STRIDE if is_worth_trying else sure_nodes
    while True:
        rule, sums, done = rules[nodes // NODE_STRIDE], np.zeros(4), 0.0
        found = Band(state.first, state.values[: top + 1 - state.first])
        for point in range(panels * nodes):
            offset = (point // nodes + rule[NODES, point % nodes]) * calls.length / panels
            work = np.zeros((4, top - bottom + 3))
            series = power_series((offset - done) / tick, tiny / panels)
            add_scaled(work[OLD][found.first - bottom + 1 :], 1.0, found.values)
            sum_series(regime, bottom - 1, calls.rate * tick, tick, series, False, work)
            found, done = Band(bottom, work[FINAL][1:-1]), offset
            share = _on_time(timetable, calls, calls.deadline_period, calls.start + offset, found, tiny)
            for row in range(len(sums)):
                sums[row] += rule[row, point % nodes] * share
        if nodes == sure_nodes or (abs(sums[ROUGHNESS]) + abs(sums[ROUGHNESS + 1])) ** 2 < tolerance:
            return sums[WEIGHTS] * arrivals / panels
        nodes = sure_nodes
