"""The Next Reaction Method, on the clocks that SSA uses."""

from math import inf
from typing import Any, NamedTuple

import numpy as np

from pyline.checks import Floats
from pyline.engines.clocks import Clocks, fire_reactions, new_clocks, set_propensity
from pyline.engines.populations.effects import (
    BAD_RATE,
    EXTINCT,
    RUNNING,
    apply_changes,
    follow_grid,
    propensity,
)
from pyline.engines.populations.tables import UNIT, Population
from pyline.jit import cold, hot, kernel

Rng = np.random.Generator


class Readers(NamedTuple):
    """The reactions whose propensity depends on species s are `reactions[starts[s]:starts[s + 1]]`."""

    starts: np.ndarray
    reactions: np.ndarray


class NextReaction:
    def __init__(self, model: Population) -> None:
        size, count = len(model.species), len(model.reactions)
        reads = [
            model.reactions[factor] * np.int64(count) + np.arange(count) for factor in ("first", "second")
        ]
        for owners, rows in map(model.entries, ("program", "need")):
            reads.append(rows["species"] * np.int64(count) + owners)
        species, reactions = np.divmod(np.unique(np.concatenate(reads)), count)
        starts = np.searchsorted(species[species < size + UNIT], np.arange(size + 1))
        self._readers = Readers(starts.astype(np.uint32), reactions.astype(np.uint32))
        self.advance = _advance
        refreshes = 1 + np.diff(starts)[model.entries("change")[1]["species"]].sum() / count
        self.event_cost = refreshes * (4 + 2.5 * count.bit_length())

    def start(self, model: Population, rng: Rng) -> tuple[Any, Rng]:
        return (self._readers, new_clocks(len(model.reactions), rng)), rng


@hot
def _refresh(model: Population, clocks: Clocks, index: Any, now: float) -> int:
    rate = propensity(model, model.reactions[index])
    set_propensity(clocks, index, rate, now)
    return RUNNING if rate < inf else BAD_RATE


@hot
def _effect(system: tuple[Population, Readers], clocks: Clocks, index: Any, now: float, rng: Rng) -> int:
    model, readers = system
    reaction, control = model.reactions[index], model.control[0]
    control.latest = control.clock = now
    status = apply_changes(model, reaction, now)
    for position in range(reaction.change_start, reaction.change_stop):
        species = np.uint64(model.amounts[position].species)
        for entry in range(readers.starts[species], readers.starts[species + np.uint64(1)]):
            if readers.reactions[entry] != index:
                status = max(status, _refresh(model, clocks, readers.reactions[entry], now))
    return max(status, _refresh(model, clocks, index, now))


@cold
def _fire(model: Population, state: Any, rng: Rng, events: int, until: float) -> tuple[int, int]:
    (readers, clocks), control = state, model.control[0]
    if np.isnan(control.due):
        control.due = inf
        for index in range(len(model.reactions)):
            if _refresh(model, clocks, index, control.clock):
                return 0, BAD_RATE
    fired, status = fire_reactions((model, readers), clocks, _effect, rng, events, until)
    return fired, status or (EXTINCT if clocks.tree[1] == inf else RUNNING)


@kernel
def _advance(
    model: Population, state: Any, rng: Rng, events: int, until: float, grid: Floats, path: Floats
) -> tuple[int, int]:
    return follow_grid(_fire, model, state, rng, events, until, grid, path)
