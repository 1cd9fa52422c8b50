"""The direct method for first-order mass action, where each reaction shifts the sums of rates by set steps.

One pass of the processor's vector units then both updates the sums and searches them. They are summed afresh
with each block of random numbers and after any steep fall, which keeps rounding below 1e-10 of the total.
"""

from math import inf, isnan
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats
from pyline.engines.populations.direct import factor_steps, status_of, sum_propensities
from pyline.engines.populations.draws import BLOCK, Draws, exponential, new_draws, refill, uniform
from pyline.engines.populations.effects import RUNNING, apply_changes, follow_grid, simple_propensity
from pyline.engines.populations.tables import Population
from pyline.jit import cold, kernel, record

_STEEP_FALL = 1e-3
_TALLY = record(
    total="f8",
    floor="f8",  # of the total, for the sums to be trusted
    pending="u8",  # the row of steps that the sums do not include yet
)


class RunningSums(NamedTuple):
    cumulative: Floats  # of the propensities
    steps: Floats  # [reactions + 1, reactions]: what each adds to the sums; the last row is zero
    tally: np.ndarray  # one _TALLY


class LinearDirect:
    def __init__(self, model: Population) -> None:
        steps = (factor_steps(model)[:, :, 0] * model.reactions["rate"]).cumsum(axis=1)
        self._steps = np.vstack([steps, np.zeros(len(steps))])
        self.advance = _advance
        self.event_cost = min(9 + len(steps), 22 + len(steps) / 8)

    def start(self, model: Population, rng: np.random.Generator) -> tuple[RunningSums, Draws]:
        return RunningSums(np.empty(len(model.reactions)), self._steps, np.zeros(1, _TALLY)), new_draws(rng)


@cold
def _fire(model: Population, sums: RunningSums, draws: Draws, events: int, until: float) -> tuple[int, int]:
    control, tally, cumulative = model.control[0], sums.tally[0], sums.cumulative
    due, lane, fired, status = control.due, control.drawn, 0, RUNNING
    total, floor, pending = tally.total, tally.floor, tally.pending
    nothing, last = np.uint64(len(cumulative)), np.uint64(len(cumulative) - 1)
    if isnan(due):
        refill(draws)
        total, pending = sum_propensities(model, cumulative), nothing
        due, lane = control.clock + exponential(draws, np.uint64(0)) / total, np.uint64(1)
        floor = _STEEP_FALL * total
    now = control.clock
    while 0 < total < inf and fired < events and due <= until and not status:
        stop = min(np.uint64(BLOCK), lane + np.uint64(events - fired))
        while True:
            target, chosen, steps = uniform(draws, lane) * total, np.uint64(0), sums.steps[pending]
            wait, lane = exponential(draws, lane), lane + np.uint64(1)
            for index in range(last):
                cumulative[index] += steps[index]
                chosen += np.uint64(cumulative[index] <= target)
            if simple_propensity(model, model.reactions[chosen]) == 0:  # rounding left it a sliver
                floor = inf
                break
            total, pending, fired, now = total + sums.steps[chosen, last], chosen, fired + 1, due
            status = apply_changes(model, model.reactions[chosen], now)
            floor = max(floor, _STEEP_FALL * total)
            if status or lane == stop or not total > floor or due + wait / total > until:
                break
            due += wait / total
        if lane == BLOCK:
            refill(draws)
            lane, floor = np.uint64(0), inf
        if not total > floor:
            total, pending = sum_propensities(model, cumulative), nothing
            floor = _STEEP_FALL * total
        due += wait / total
    control.latest = control.clock = now
    control.due, control.drawn = due, lane
    tally.total, tally.floor, tally.pending = total, floor, pending
    return fired, status or status_of(total)


@kernel
def _advance(
    model: Population, sums: RunningSums, draws: Draws, events: int, until: float, grid: Floats, path: Floats
) -> tuple[int, int]:
    return follow_grid(_fire, model, sums, draws, events, until, grid, path)
