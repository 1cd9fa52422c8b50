"""Listing the transitions out of each state, by firing the rules under every script of choices."""

from typing import Any, NamedTuple

import numpy as np

from pyline.checks import Floats, Ints
from pyline.engines.markov.choices import Rng, next_script
from pyline.engines.markov.rules import fire, initialise, is_vanishing, settle_step
from pyline.engines.markov.speeds import propensity, station_speed
from pyline.engines.markov.states import StateSet, number_of, rebuild_index, transfer
from pyline.engines.markov.tables import NONE, PHASE, System
from pyline.engines.runs import COMPLETIONS, OFFERED, WORK
from pyline.jit import cold, hot, kernel, record

CUT = 0  # the reward that counts jobs lost to truncation; the others are as in `Run.totals`
STORE_FULL = 3  # a status, beside those of the tables
ELEMENT = record(value="f8", row="i4", column="i4", action="i4")  # of a sparse matrix
SETTLE = -1  # the action in a vanishing state; the others are a reaction, or -2 - pair to add initial jobs


class Truncation(NamedTuple):
    """Open jobs are lost where they would raise the cost of the state above 1.

    Pairs are counted in groups, and each job of a group beyond the `free` ones costs its `price`.
    """

    group: Ints  # by row of `System.pairs`; NONE if its jobs are not counted
    free: Floats
    price: Floats


class Output(NamedTuple):
    edges: np.ndarray  # of ELEMENT: rates from state to state
    rewards: np.ndarray  # of ELEMENT: by state, the rates [4, pairs] laid out in one row
    state_rewards: Floats  # scratch [4, pairs]
    rates: Floats  # scratch, by reaction
    group_jobs: Floats  # scratch


@hot
def _cost(system: System, truncation: Truncation, jobs: Floats) -> float:
    for group in range(len(jobs)):
        jobs[group] = 0
    for row in range(len(system.pairs) if len(jobs) else 0):
        if truncation.group[row] != NONE:
            jobs[truncation.group[row]] += system.pairs[row].jobs
    cost = 0.0
    for group in range(len(jobs)):
        cost += max(jobs[group] - truncation.free[group], 0.0) * truncation.price[group]
    return cost


@cold
def _replay(system: System, states: StateSet, state: int, action: int, repeats: int, rng: Rng) -> None:
    """From a state, take an action under the script."""
    control = system.control[0]
    transfer(system, states, state, False)
    for row in range(len(system.pairs)):
        system.pairs[row].completions = system.pairs[row].offered = 0
    control.depth, control.probability = 0, 1.0
    if action >= 0:
        fire(system, np.uint32(action), 0.0, rng)
    elif action == SETTLE:
        settle_step(system, system.counters, 0.0, rng)
    else:
        for _ in range(repeats):
            if not control.status:
                initialise(system, -2 - action, rng)


@hot
def _append(elements: np.ndarray, count: int, row: int, column: int, value: float, action: int) -> int:
    element = elements[count]
    element.row, element.column, element.value, element.action = row, column, value, action
    return count + 1


@cold
def _list_outcomes(
    system: System, states: StateSet, truncation: Truncation, out: Output, task: Any, rate: float, rng: Rng
) -> int:
    state, action, repeats = task
    control, fill, has_more = system.control[0], states.fill[0], True
    while has_more:
        control.turns_away = False
        _replay(system, states, state, action, repeats, rng)
        depth, weight = control.depth, rate * control.probability
        if _cost(system, truncation, out.group_jobs) > 1 + 1e-9:
            control.turns_away = True
            _replay(system, states, state, action, repeats, rng)
        if control.status:
            return control.status
        target = number_of(states, system)
        if target == NONE or fill.edges == len(out.edges):
            return STORE_FULL
        fill.edges = _append(out.edges, fill.edges, state, target, weight, action)
        for row in range(len(system.pairs)):
            pair = system.pairs[row]
            out.state_rewards[COMPLETIONS, row] += weight * pair.completions
            out.state_rewards[OFFERED, row] += weight * pair.offered
            out.state_rewards[CUT, row] += weight * pair.offered * control.turns_away
        has_more = next_script(system.script, depth)
    return 0


@hot
def _note_rates(system: System, out: Output) -> None:
    for index in range(len(system.stations)):
        station = system.stations[index]
        speed = station_speed(system, station)
        for number in range(station.first_reaction, station.last_reaction):
            reaction = system.reactions[number]
            out.rates[number] = propensity(system, reaction, speed)
            if reaction.kind == PHASE and reaction.rate:
                out.state_rewards[WORK, reaction.pair] += out.rates[number] / reaction.rate


@cold
def _expand(
    system: System, states: StateSet, truncation: Truncation, out: Output, task: Any, rng: Rng
) -> int:
    state, pair, repeats = task
    fill, pairs = states.fill[0], len(system.pairs)
    if fill.rewards + 4 * pairs > len(out.rewards):
        return STORE_FULL
    for column in range(4 * pairs):
        out.state_rewards[column & 3, column >> 2] = 0
    transfer(system, states, state, False)
    status = 0
    if pair != NONE or is_vanishing(system, system.counters):
        action = SETTLE if pair == NONE else -2 - pair
        status = _list_outcomes(system, states, truncation, out, (state, action, repeats), 1.0, rng)
    else:
        _note_rates(system, out)
        for reaction in range(len(out.rates)):
            rate = out.rates[reaction]
            if rate > 0 and not status:
                status = _list_outcomes(system, states, truncation, out, (state, reaction, 1), rate, rng)
    if status:
        return status
    for kind in range(4):
        for row in range(pairs):
            if out.state_rewards[kind, row]:
                value = out.state_rewards[kind, row]
                fill.rewards = _append(out.rewards, fill.rewards, state, kind * pairs + row, value, NONE)
    return 0


@kernel
def expand_states(
    system: System, states: StateSet, truncation: Truncation, out: Output, task: Any, rng: Rng
) -> tuple[int, int]:
    """List the transitions out of the states `first` to `last`, as far as they are known by then.

    `task` is (first, last, pair, repeats). Unless `pair` is NONE, the transitions add that many initial jobs
    to it. Return the next state to do, and a status; the state at which that is not 0 must be done again.
    """
    state, last, pair, repeats = task
    fill = states.fill[0]
    rebuild_index(states)
    if not fill.states:
        number_of(states, system)
    while state < min(last, fill.states):
        edges = fill.edges
        status = _expand(system, states, truncation, out, (state, pair, repeats), rng)
        if status:
            fill.edges, fill.edges_wanted = edges, fill.edges
            return state, status
        state += 1
    return state, 0
