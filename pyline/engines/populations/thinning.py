"""Selection by thinning, for mass action among many individuals. Its cost does not grow with the network.

Each species gets a ceiling a little above its count, which bounds every propensity. Candidates come at the
rates of those bounds and fire with probability propensity / bound, which is exact. Picking a candidate does
not wait for the last event's effects, so the processor overlaps them. Among few individuals the bounds are
loose and short-lived; the selector keeps account of that, and gives up when another would be quicker.
"""

from math import ceil, inf, isnan, sqrt
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats
from pyline.engines.populations.draws import BLOCK, Draws, exponential, new_draws, refill, uniform
from pyline.engines.populations.effects import (
    RUNNING,
    WASTEFUL,
    apply_changes,
    follow_grid,
    mass_action,
    simple_propensity,
)
from pyline.engines.populations.tables import UNIT, Population
from pyline.jit import cold, hot, kernel, record

_SLOTS_PER_REACTION = 32
# Costs are rough nanoseconds. They decide which selector runs, and never what it may do.
_EVENT_COST, _REJECTION_COST, _ROW_COST = 10, 18, 10
_CREDIT_IN_LAYOUTS = 40

_LAYOUT = record(
    unit="f8",  # the rate that one slot stands for
    slots="f8",  # how many are in use
    fired="i8",  # since the slots were laid out
    rejected="i8",
    width="f8",  # of the room under a ceiling, in about square roots of the count
    cost="f8",  # of laying them out
    saving="f8",  # by each event, against the other selector
    debt="f8",  # how far the costs have outrun the savings
    limit="f8",  # on any count
)


class Bounds(NamedTuple):
    """Each reaction owns enough consecutive slots to cover its bound."""

    owners: np.ndarray  # [slots]
    starts: Floats  # [reactions], the first slot of each
    headroom: Floats  # [species]: 1, or 0 if it cannot grow, or infinite if no rate depends on it
    layout: np.ndarray  # one _LAYOUT


class Thinning:
    def __init__(self, model: Population, limit: float, rival_cost: float) -> None:
        changes = model.entries("change")[1]
        grows, is_read = np.zeros((2, len(model.species)), bool)
        grows[changes["species"][changes["amount"] > 0]] = True
        is_read[model.reactions["first"]] = is_read[model.reactions["second"]] = True
        self._headroom = np.where(is_read, grows, inf)[:UNIT]
        cost = _ROW_COST * (8 + len(model.species) + len(model.reactions))
        self._layout = np.array([(0, 0, 0, 0, 1.5, cost, rival_cost - _EVENT_COST, 0, limit)], _LAYOUT)
        self.advance = _advance

    def start(self, model: Population, rng: np.random.Generator) -> tuple[Bounds, Draws]:
        reactions = len(model.reactions)
        owners = np.empty((_SLOTS_PER_REACTION + 1) * reactions + 1, np.uint32)
        model.control["drawn"] = BLOCK
        return Bounds(owners, np.empty(reactions), self._headroom, self._layout.copy()), new_draws(rng)


@hot
def _still_pays(bounds: Bounds) -> bool:
    """Settle the account of the latest layout, and balance the cost of layouts against that of rejections."""
    layout = bounds.layout[0]
    wasted = _REJECTION_COST * layout.rejected
    layout.width = min(max(layout.width * (1.05 if wasted < 3 * layout.cost else 0.95), 0.7), 30.0)
    layout.debt = max(0.0, layout.debt + layout.cost + wasted - layout.saving * layout.fired)
    layout.fired = layout.rejected = 0
    return layout.debt < _CREDIT_IN_LAYOUTS * layout.cost + BLOCK * _REJECTION_COST


@cold
def _lay_out(model: Population, bounds: Bounds) -> bool:
    """Set fresh ceilings and share out the slots. Return False if another selector must take over."""
    layout, total, used = bounds.layout[0], 0.0, 0
    for index in range(len(bounds.headroom)):
        species = model.species[index]
        if species.count > layout.limit:
            return False
        room = bounds.headroom[index] * (1 + layout.width * sqrt(species.count + 1))
        species.ceiling = min(np.floor(species.count + room), layout.limit)
        species.alarm = min(species.peak, species.ceiling)
    for index in range(len(model.reactions)):
        reaction = model.reactions[index]
        first, second = model.species[reaction.first], model.species[reaction.second]
        bounds.starts[index] = mass_action(reaction, first.ceiling, second.ceiling)
        total += bounds.starts[index]
    layout.unit = total / (_SLOTS_PER_REACTION * len(model.reactions))
    if not 1e-300 < layout.unit < inf:
        return False
    for index in range(len(model.reactions)):
        slots = ceil(bounds.starts[index] / layout.unit)
        bounds.starts[index] = used
        for slot in range(np.uint64(used), np.uint64(used + slots)):
            bounds.owners[slot] = index
        used += slots
    layout.slots = used
    return True


@hot
def _try_candidates(model: Population, bounds: Bounds, draws: Draws, candidates: int, until: float) -> int:
    """Return how many fired. If the bounds need renewing, no next candidate is left due."""
    control, layout = model.control[0], bounds.layout[0]
    unit, slots, mean_gap = layout.unit, layout.slots, 1 / (layout.unit * layout.slots)
    latest, clock, due, lane, fired = control.latest, control.clock, control.due, control.drawn, 0
    stop = lane + np.uint64(candidates)
    while lane < stop and due <= until:
        position = uniform(draws, lane) * slots
        clock, due = due, due + mean_gap * exponential(draws, lane)
        lane += np.uint64(1)
        index = bounds.owners[np.uint64(np.int64(position))]
        reaction = model.reactions[index]
        if (position - bounds.starts[index]) * unit < simple_propensity(model, reaction):
            latest, fired = clock, fired + 1
            if apply_changes(model, reaction, clock):
                due = np.nan
                break
    layout.rejected += np.int64(lane - control.drawn) - fired
    layout.fired += fired
    if lane == BLOCK and layout.rejected * _REJECTION_COST > 20 * layout.cost:
        due = np.nan
    control.latest, control.clock, control.due, control.drawn = latest, clock, due, lane
    return fired


@cold
def _fire(model: Population, bounds: Bounds, draws: Draws, events: int, until: float) -> tuple[int, int]:
    control, layout, fired = model.control[0], bounds.layout[0], 0
    while fired < events and not control.due > until:
        if control.drawn == BLOCK:
            refill(draws)
            control.drawn = 0
        if not isnan(control.due):
            candidates = min(events - fired, int(BLOCK - np.int64(control.drawn)))
            fired += _try_candidates(model, bounds, draws, candidates, until)
        elif _still_pays(bounds) and _lay_out(model, bounds):
            control.due = control.clock + exponential(draws, control.drawn) / (layout.unit * layout.slots)
            control.drawn += 1
        else:
            return fired, WASTEFUL
    return fired, RUNNING


@kernel
def _advance(
    model: Population, bounds: Bounds, draws: Draws, events: int, until: float, grid: Floats, path: Floats
) -> tuple[int, int]:
    return follow_grid(_fire, model, bounds, draws, events, until, grid, path)
