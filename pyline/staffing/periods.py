"""The exact solution of one period, in which agents and handle time are constant but arrivals need not be."""

import functools
import math
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats, Ints
from pyline.jit import hot, jitable, kernel
from pyline.staffing.uniformization import (
    ANSWERED_LATER,
    ARRIVALS,
    BLOCKED,
    BUSY_TIME,
    DELAYED,
    DROPPED,
    ON_TIME,
    PLACES_TAKEN,
    QUEUE_TIME,
    TOTALS,
    WAIT,
    Band,
    Cohort,
    Regime,
    advance,
    answer_all,
    answered_earlier,
    death_rate,
    drains,
    scale,
)

MOST_NODES = 64
NODE_STRIDE = 4


class Model(NamedTuple):
    """A stretch of open hours. Periods are numbered on past the last: they repeat, or the last never ends."""

    edges: Floats  # of the periods
    service_rates: Floats  # by period
    agents: Ints  # by period
    first_steps: Ints  # period p holds the steps from first_steps[p] up to first_steps[p + 1]
    step_edges: Floats
    arrival_rates: Floats  # by step
    rules: Floats  # see gauss_rules
    abandon_rate: float
    lines: int
    waiting_room: int
    exhaustive: bool
    periodic: bool
    tiny: float
    tolerance: float


@functools.cache
def gauss_rules() -> Floats:
    """Return Gauss-Legendre nodes `[i, 0]` and weights `[i, 1]` on (0, 1), `i * NODE_STRIDE` of each."""
    rules = np.zeros((MOST_NODES // NODE_STRIDE + 1, 2, MOST_NODES))
    for row in range(1, len(rules)):
        nodes, weights = np.polynomial.legendre.leggauss(row * NODE_STRIDE)
        rules[row, :, : len(nodes)] = (nodes + 1) / 2, weights / 2
    return rules


@hot
def _regime(model: Model, period: int) -> Regime:
    periods = len(model.agents)
    index = period % periods if model.periodic else min(max(period, 0), periods - 1)
    agents = model.agents[index]
    limit = min(model.lines, agents + model.waiting_room)
    return Regime(agents, model.service_rates[index], model.abandon_rate, limit, model.tiny)


@hot
def _end(model: Model, period: int) -> float:
    periods = len(model.agents)
    if not model.periodic and period >= periods - 1:
        return math.inf
    return model.edges[period % periods + 1] + period // periods * model.edges[periods]


@hot
def _places_gained(model: Model, period: int) -> int:
    """How far the queue moves up as a period begins. Interrupted calls push it back."""
    change = _regime(model, period).agents - _regime(model, period - 1).agents
    return max(change, 0) if model.exhaustive else change


@jitable
def _change_shift(
    model: Model, period: int, state: Band, cohort: Cohort, totals: Floats
) -> tuple[Band, Cohort]:
    """Let new agents answer the head of the queue, or leaving agents take their calls with them."""
    agents, before = _regime(model, period).agents, _regime(model, period - 1).agents
    first = cohort.first
    if model.exhaustive and agents < before:
        first -= before - agents
        lowest = state.first - max(min(state.first, before) - agents, 0)
        values = np.zeros(len(state.values))
        for i in range(len(values)):
            present = state.first + i
            values[present - max(min(present, before) - agents, 0) - lowest] += state.values[i]
        state = Band(lowest, values)
    answered = min(max(agents + 1 - first, 0), len(cohort.count))
    for i in range(answered):
        totals[ANSWERED_LATER] += cohort.count[i]
        totals[WAIT] += cohort.waited[i]
    return state, Cohort(first + answered, cohort.count[answered:], cohort.waited[answered:])


@jitable
def _chance_on_time(
    model: Model, period: int, last: int, time: float, threshold: float, found: Band
) -> Floats:
    """By place in the queue at `time` in `period`: the chance of an answer by a deadline in period `last`."""
    places = max(found.first + len(found.values) - _regime(model, period).agents, 0)
    for later in range(period + 1, last + 1):
        places += max(-_places_gained(model, later), 0)
    chance = np.ones(1)
    left = threshold
    for later in range(last, period, -1):
        until = min(_end(model, later - 1) - time, left)
        after = answered_earlier(_regime(model, later), left - until, chance, places)
        gained = _places_gained(model, later)
        chance = np.ones(max(len(after) + gained, 1))
        for place in range(max(gained, 1), len(chance)):
            chance[place] = after[place - gained]
        left = until
    return answered_earlier(_regime(model, period), left, chance, places)


@hot
def _on_time(regime: Regime, found: Band, chance: Floats) -> float:
    total = 0.0
    for present in range(found.first, min(found.first + len(found.values), regime.limit)):
        place = max(present + 1 - regime.agents, 0)
        if place < len(chance):
            total += found.values[present - found.first] * chance[place]
    return total


@hot
def _tally(regime: Regime, arrival_rate: float, time_in: Band, totals: Floats) -> None:
    busy = queue = delayed = places = blocked = 0.0
    for i in range(len(time_in.values)):
        present, time = time_in.first + i, time_in.values[i]
        busy += min(present, regime.agents) * time
        queue += max(present - regime.agents, 0) * time
        if present >= regime.limit:
            blocked += time
        elif present >= regime.agents:
            delayed += time
            places += (present + 1 - regime.agents) * time
    totals[BUSY_TIME] += busy
    totals[QUEUE_TIME] += queue
    totals[DELAYED] += arrival_rate * delayed
    totals[PLACES_TAKEN] += arrival_rate * places
    totals[BLOCKED] += arrival_rate * blocked


@hot
def _is_steady(model: Model, period: int, last: int) -> bool:
    now = _regime(model, period)
    for later in range(period + 1, last + 1):
        then = _regime(model, later)
        if then.agents != now.agents or then.service_rate != now.service_rate:
            return False
    return True


@hot
def _far_past(mean: float) -> int:
    """Return a number that a Poisson count with this mean exceeds with a chance below 1e-14."""
    return int(mean + 8 * math.sqrt(mean)) + 16


@hot
def _gauss_rule_for(jumps: float, tolerance: float) -> tuple[int, int]:
    """Return enough panels, and nodes in each, for a product of Poisson mixtures with `jumps` mean jumps.

    On the Bernstein ellipse of radius exp(d), such a function is at most exp(jumps (cosh d - 1)).
    """
    panels = 1
    while True:
        for nodes in range(NODE_STRIDE, MOST_NODES + 1, NODE_STRIDE):
            ratio = 2 * nodes * panels / jumps
            if jumps / panels * (math.hypot(1, ratio) - 1) - 2 * nodes * math.asinh(ratio) < math.log(
                tolerance
            ):
                return panels, nodes
        panels += 1


@jitable
def _on_time_across_change(
    model: Model,
    period: int,
    last: int,
    arrival_rate: float,
    time: float,
    length: float,
    state: Band,
    threshold: float,
) -> float:
    """Return the calls of a stretch that are answered in time, where their deadlines lie past a change."""
    regime, arrivals = _regime(model, period), arrival_rate * length
    top = state.first + len(state.values) + _far_past(arrivals)
    agents, leave_rate = 0, 0.0
    for later in range(period, last + 1):
        agents += max(_places_gained(model, later), 0) if later > period else regime.agents
        leave_rate = max(leave_rate, death_rate(_regime(model, later), top))
    # A state above these can neither be answered in time nor fall to one that can.
    relevant = max(agents + _far_past(leave_rate * (length + threshold)) - state.first, 0)
    state = Band(state.first, state.values[:relevant])
    panels, nodes = _gauss_rule_for((arrival_rate + 2 * leave_rate) * length, model.tolerance)
    rule, unused, nobody = (
        model.rules[nodes // NODE_STRIDE],
        np.zeros(TOTALS),
        Cohort(0, np.zeros(0), np.zeros(0)),
    )
    total, done = 0.0, 0.0
    for point in range(panels * nodes):
        offset = (point // nodes + rule[0, point % nodes]) * length / panels
        state, done = (
            advance(regime, arrival_rate, offset - done, state, nobody, np.bool_(False), unused)[0],
            offset,
        )
        chance = _chance_on_time(model, period, last, time + offset, threshold, state)
        total += rule[1, point % nodes] * _on_time(regime, state, chance)
    return total * arrivals / panels


@jitable
def _everyone_waiting(regime: Regime, state: Band) -> Cohort:
    """Return the whole queue as a cohort: a rank is taken if at least so many calls are present."""
    count = np.zeros(max(state.first + len(state.values) - regime.agents - 1, 0))
    above = 0.0
    for i in range(len(count) - 1, -1, -1):
        above += (
            state.values[regime.agents + 1 + i - state.first] if regime.agents + 1 + i >= state.first else 0.0
        )
        count[i] = above
    return Cohort(regime.agents + 1, count, np.zeros(len(count)))


@kernel
def solve_period(
    model: Model, period: int, state: Band, cohort: Cohort, threshold: float, follow: bool, totals: Floats
) -> tuple[Band, Cohort]:
    """Take the state and the waiting cohort from just before a period to its end, adding to `totals`.

    A negative `threshold` skips the service level. With an empty state, only the cohort moves.
    """
    regime, index = _regime(model, period), period % len(model.agents)
    state, cohort = _change_shift(model, period, state, cohort, totals)
    time, end = model.edges[index], model.edges[index + 1]
    has_state, negligible = len(state.values) > 0, model.tolerance * totals[ARRIVALS]
    is_endless = not has_state and _end(model, period) == math.inf
    if drains(regime, cohort, math.inf if is_endless else end - time, negligible):
        answer_all(regime, cohort, totals)
        cohort = Cohort(0, cohort.count[:0], cohort.waited[:0])
    # If nobody abandons and the queue turns over, the cohort at the end is simply the whole queue.
    is_whole_queue = follow and model.abandon_rate == 0 and len(cohort.count) == 0 and totals[ARRIVALS] > 1
    is_whole_queue = is_whole_queue and drains(
        regime, _everyone_waiting(regime, state), end - time, negligible
    )
    delayed, places = totals[DELAYED], totals[PLACES_TAKEN]

    step, last = model.first_steps[index], period
    while time < end and len(state.values) + len(cohort.count) > 0:
        while model.step_edges[step + 1] <= time:
            step += 1
        arrival_rate, stop = (
            (model.arrival_rates[step], model.step_edges[step + 1]) if has_state else (0.0, end)
        )
        is_timed = threshold >= 0 and arrival_rate > 0
        if is_timed:  # stop where the deadlines pass from period `last` to the next
            while _end(model, last) - threshold <= time:
                last += 1
            stop = min(stop, _end(model, last) - threshold)
            if not _is_steady(model, period, last):
                length, is_timed = stop - time, False
                totals[ON_TIME] += _on_time_across_change(
                    model, period, last, arrival_rate, time, length, state, threshold
                )
        joining = follow and not is_whole_queue
        state, time_in, cohort = advance(regime, arrival_rate, stop - time, state, cohort, joining, totals)
        if has_state:
            _restore_total(state, totals)
            _tally(regime, arrival_rate, time_in, totals)
        if is_timed:
            chance = _chance_on_time(model, period, period, time, threshold, time_in)
            totals[ON_TIME] += arrival_rate * _on_time(regime, time_in, chance)
        time = stop

    if is_whole_queue:  # count all its calls as if the regime lasted, less what is left for later periods
        cohort, left = _everyone_waiting(regime, state), np.zeros(TOTALS)
        answer_all(regime, cohort, left)
        totals[ANSWERED_LATER] += totals[DELAYED] - delayed - left[ANSWERED_LATER]
        totals[WAIT] += (totals[PLACES_TAKEN] - places) / death_rate(regime, regime.agents) - left[WAIT]
    return Band(state.first, state.values.copy()), cohort


@hot
def _restore_total(state: Band, totals: Floats) -> None:
    kept = 0.0
    for value in state.values:
        kept += value
    totals[DROPPED] += abs(1 - kept)
    scale(state.values, 1 / kept)
