"""How fast a reaction fires and what it does, whichever selector picks it.

A selector has a function `fire(model, state, source, events, until)`, where `source` gives random numbers.
It fires up to `events` reactions, none after `until`, and returns how many it fired and a status. How a run
is cut into calls changes nothing.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from pyline.checks import Floats
from pyline.engines.populations.programs import evaluate
from pyline.engines.populations.tables import Population
from pyline.jit import cold, hot

# Statuses; all but the first end a call.
RUNNING, EXTINCT, ABOVE_CEILING, BAD_RATE, WASTEFUL = range(5)
_ONE = np.uint64(1)  # unsigned indices spare numba's check for negative ones


@hot
def mass_action(reaction: Any, first: Any, second: Any) -> Any:
    return reaction.rate * first * (second - reaction.lag)


@hot
def simple_propensity(model: Population, reaction: Any) -> float:
    """The propensity of a reaction that has no program."""
    return mass_action(reaction, model.species[reaction.first].count, model.species[reaction.second].count)


@hot
def programmed_rate(model: Population, reaction: Any) -> float:
    return evaluate(model.program, reaction.program_start, reaction.program_stop, model.species, model.stack)


@hot
def propensity(model: Population, reaction: Any) -> float:
    """The rate at which a reaction fires now: 0 without its reactants, and NaN in place of a negative one."""
    if reaction.program_start == reaction.program_stop:
        return simple_propensity(model, reaction)
    for position in range(reaction.need_start, reaction.need_stop):
        need = model.amounts[position]
        if model.species[need.species].count < need.amount:
            return 0.0
    rate = programmed_rate(model, reaction)
    return rate if rate >= 0 else np.nan


@hot
def _passes_ceiling(model: Population, change: Any, now: float) -> bool:
    """Apply one change."""
    species, amount = model.species[change.species], change.amount
    count = species.count + amount
    species.count = count
    species.moment += amount * now
    if count <= species.alarm:
        return False
    species.peak = max(species.peak, count)
    species.alarm = min(species.peak, species.ceiling)
    return count > species.ceiling


@hot
def apply_changes(model: Population, reaction: Any, now: float) -> int:
    position = np.uint64(reaction.change_start)
    above = _passes_ceiling(model, model.amounts[position], now)
    above |= _passes_ceiling(model, model.amounts[position + _ONE], now)  # every list has two or more
    for later in range(position + _ONE + _ONE, np.uint64(reaction.change_stop)):
        above |= _passes_ceiling(model, model.amounts[later], now)
    return ABOVE_CEILING if above else RUNNING


@cold
def follow_grid(
    fire: Callable[..., tuple[int, int]],
    model: Population,
    state: Any,
    source: Any,
    events: int,
    until: float,
    grid: Floats,
    path: Floats,
) -> tuple[int, int]:
    """Call a selector, pausing at each time of the grid to copy the counts into a row of `path`."""
    control, fired = model.control[0], 0
    while True:
        pausing = control.recorded < len(grid) and grid[control.recorded] <= until
        more, status = fire(
            model, state, source, events - fired, grid[control.recorded] if pausing else until
        )
        fired += more
        if status or fired == events or not pausing:
            return fired, status
        for index in range(path.shape[1]):
            path[control.recorded, index] = model.species[index].count
        control.recorded += 1
