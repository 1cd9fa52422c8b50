"""The exact solution of one period, in which agents and handle time are constant but arrivals need not be."""

import functools
import math
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats, Ints
from pyline.jit import hot, jitable, kernel
from pyline.staffing.uniformization import (
    ANSWERED_LATER,
    BLOCKED,
    BUSY_TIME,
    DELAYED,
    ON_TIME,
    QUEUE_TIME,
    WAIT,
    Band,
    Cohort,
    Regime,
    advance,
    answered_earlier,
    death_rate,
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
    index = period % len(model.agents)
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
    change = _regime(model, period).agents - _regime(model, period + len(model.agents) - 1).agents
    return max(change, 0) if model.exhaustive else change


@jitable
def _change_shift(
    model: Model, period: int, state: Band, cohort: Cohort, totals: Floats
) -> tuple[Band, Cohort]:
    """Let new agents answer the head of the queue, or leaving agents take their calls with them."""
    agents, before = _regime(model, period).agents, _regime(model, period + len(model.agents) - 1).agents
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
    model: Model, period: int, last: int, time: float, threshold: float, places: int
) -> Floats:
    """By place in the queue at `time` in `period`: the chance of an answer by a deadline in period `last`."""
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
    busy = queue = delayed = blocked = 0.0
    for i in range(len(time_in.values)):
        present, time = time_in.first + i, time_in.values[i]
        busy += min(present, regime.agents) * time
        queue += max(present - regime.agents, 0) * time
        if present >= regime.limit:
            blocked += time
        elif present >= regime.agents:
            delayed += time
    totals[BUSY_TIME] += busy
    totals[QUEUE_TIME] += queue
    totals[DELAYED] += arrival_rate * delayed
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
def _nodes_needed(jumps: float, tolerance: float) -> int:
    """Return enough Gauss nodes for any product of Poisson mixtures with `jumps` expected jumps.

    On the Bernstein ellipse of radius exp(d), such a function is at most exp(jumps (cosh d - 1)).
    """
    nodes = NODE_STRIDE
    while nodes <= MOST_NODES:
        ratio = 2 * nodes / jumps
        if jumps * (math.hypot(1, ratio) - 1) - 2 * nodes * math.asinh(ratio) < math.log(tolerance):
            break
        nodes += NODE_STRIDE
    return nodes


@jitable
def _next_stretch(
    model: Model, period: int, last: int, arrival_rate: float, length: float, state: Band
) -> tuple[float, int]:
    """Return how much of `length` one Gauss rule can cover, and its number of nodes."""
    while True:
        arrivals = arrival_rate * length
        top = state.first + len(state.values) + int(arrivals + 8 * math.sqrt(arrivals))
        rate = arrival_rate + death_rate(_regime(model, period), top) + death_rate(_regime(model, last), top)
        nodes = _nodes_needed(rate * length, model.tolerance)
        if nodes <= MOST_NODES:
            return length, nodes
        length /= 2


@kernel
def solve_period(
    model: Model, period: int, state: Band, cohort: Cohort, threshold: float, follow: bool, totals: Floats
) -> tuple[Band, Cohort]:
    """Take the state and the waiting cohort from just before a period to its end, adding to `totals`.

    A negative `threshold` skips the service level. With an empty state, only the cohort moves.
    """
    regime, index = _regime(model, period), period % len(model.agents)
    if period > 0 or model.periodic:
        state, cohort = _change_shift(model, period, state, cohort, totals)
    time, step, last = model.edges[index], model.first_steps[index], period
    while time < model.edges[index + 1] and len(state.values) + len(cohort.count) > 0:
        while model.step_edges[step + 1] <= time:
            step += 1
        arrival_rate, stop = model.arrival_rates[step], model.step_edges[step + 1]
        if len(state.values) == 0:
            arrival_rate, stop = 0.0, model.edges[index + 1]
        timed, nodes = threshold >= 0 and arrival_rate > 0, 0
        if timed:
            # Calls that arrive from now to `stop` all have their deadlines in period `last`.
            while _end(model, last) - threshold <= time:
                last += 1
            stop = min(stop, _end(model, last) - threshold)
            if not _is_steady(model, period, last):
                length, nodes = _next_stretch(model, period, last, arrival_rate, stop - time, state)
                stop = stop if length == stop - time else time + length
        rule, length, done = model.rules[nodes // NODE_STRIDE], stop - time, 0.0
        for node in range(nodes + 1):
            share = rule[0, node] if node < nodes else 1.0
            duration, done = (share - done) * length, share
            state, time_in, cohort = advance(regime, arrival_rate, duration, state, cohort, follow, totals)
            _tally(regime, arrival_rate, time_in, totals)
            if timed and (node < nodes or nodes == 0):
                found, weight = (state, rule[1, node] * length) if nodes else (time_in, 1.0)
                places = max(found.first + len(found.values) - regime.agents, 0)
                deadline_period = last if nodes else period
                chance = _chance_on_time(
                    model, period, deadline_period, time + share * length, threshold, places
                )
                totals[ON_TIME] += arrival_rate * weight * _on_time(regime, found, chance)
        time = stop
    return state, cohort
