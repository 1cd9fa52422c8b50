"""Gillespie's direct method, for small networks. It sums every rate afresh, and searches without branches."""

from math import inf, isnan
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats
from pyline.engines.populations.draws import BLOCK, Draws, exponential, new_draws, refill, uniform
from pyline.engines.populations.effects import (
    BAD_RATE,
    EXTINCT,
    RUNNING,
    apply_changes,
    follow_grid,
    mass_action,
    propensity,
)
from pyline.engines.populations.tables import Population
from pyline.jit import cold, hot, kernel


class Sums(NamedTuple):
    cumulative: Floats  # of the propensities
    steps: Floats  # from factor_steps


def factor_steps(model: Population) -> Floats:
    """[fired, other, 2]: what one reaction adds to the two factors of another's mass action."""
    owners, changes = model.entries("change")
    factors = np.column_stack([model.reactions["first"], model.reactions["second"]])
    steps, change = np.zeros((len(factors), *factors.shape)), changes[:, None, None]
    np.add.at(steps, owners, (change["species"] == factors) * change["amount"])
    return steps


class Direct:
    def __init__(self, model: Population) -> None:
        self._steps = factor_steps(model)
        self.advance = _advance
        self.event_cost = 13 + 1.25 * len(model.reactions)

    def start(self, model: Population, rng: np.random.Generator) -> tuple[Sums, Draws]:
        return Sums(np.empty(len(model.reactions)), self._steps), new_draws(rng)


@hot
def sum_propensities(model: Population, cumulative: Floats) -> float:
    total = 0.0
    for index in range(len(cumulative)):
        total += propensity(model, model.reactions[index])
        cumulative[index] = total
    return total


@hot
def status_of(total: float) -> int:
    return RUNNING if 0 < total < inf else EXTINCT if total == 0 else BAD_RATE


@hot
def _sum_after(model: Population, cumulative: Floats, steps: Floats) -> float:
    """The sums that mass action will have once a reaction has fired. They need not wait for its changes."""
    total = 0.0
    for index in range(len(cumulative)):
        reaction = model.reactions[index]
        first, second = model.species[reaction.first].count, model.species[reaction.second].count
        total += mass_action(reaction, first + steps[index, 0], second + steps[index, 1])
        cumulative[index] = total
    return total


@cold
def _fire(model: Population, sums: Sums, draws: Draws, events: int, until: float) -> tuple[int, int]:
    control, cumulative = model.control[0], sums.cumulative
    due, lane, fired, status = control.due, control.drawn, 0, RUNNING
    total = sum_propensities(model, cumulative)
    if isnan(due):
        refill(draws)
        due, lane = control.clock + exponential(draws, np.uint64(0)) / total, np.uint64(1)
    while 0 < total < inf and fired < events and due <= until and not status:
        if lane == BLOCK:
            refill(draws)
            lane = np.uint64(0)
        target, chosen = uniform(draws, lane) * total, np.uint64(0)
        for index in range(len(cumulative) - 1):
            chosen += np.uint64(cumulative[index] <= target)
        if len(model.program):
            status = apply_changes(model, model.reactions[chosen], due)
            total = sum_propensities(model, cumulative)
        else:
            total = _sum_after(model, cumulative, sums.steps[chosen])
            status = apply_changes(model, model.reactions[chosen], due)
        control.latest = control.clock = due
        due += exponential(draws, lane) / total
        lane, fired = lane + np.uint64(1), fired + 1
    control.due, control.drawn = due, lane
    return fired, status or status_of(total)


@kernel
def _advance(
    model: Population, sums: Sums, draws: Draws, events: int, until: float, grid: Floats, path: Floats
) -> tuple[int, int]:
    return follow_grid(_fire, model, sums, draws, events, until, grid, path)
