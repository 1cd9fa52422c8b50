"""Event selection by Gibson and Bruck's Next Reaction Method, apart from what the reactions do.

A reaction fires when the integral of its propensity reaches an Exp(1) threshold.
A change of propensity rescales the time that is left, so only the reaction that fired draws a new number.
"""

from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple

import numpy as np

from pyline.checks import Floats
from pyline.engines.calendar import due_at, earliest, new_tree, set_due
from pyline.jit import cold, hot, record

CLOCK = record(
    propensity="f8",
    remaining="f8",  # of the threshold, when the propensity last changed
    drawn="f8",  # the sum of its thresholds so far
)
_JUST_FIRED = -1.0  # as a propensity: `remaining` is fresh, and the tree does not know yet


class Clocks(NamedTuple):
    clocks: np.ndarray  # of CLOCK
    tree: Floats  # [0] is the time now, [1] the root, and the second half the leaves


def new_clocks(reactions: int, rng: np.random.Generator) -> Clocks:
    """Clocks at time 0, all with propensity 0."""
    clocks = np.zeros(reactions, CLOCK)
    clocks["remaining"] = clocks["drawn"] = rng.standard_exponential(reactions)
    tree = new_tree(reactions)
    tree[0] = 0.0
    return Clocks(clocks, tree)


def propensity_integrals(state: Clocks) -> Floats:
    """The integral of each propensity from time 0 to now."""
    clocks, tree = state
    left = tree[len(tree) // 2 :][: len(clocks)] - tree[0]
    running = clocks["propensity"] > 0
    remaining = np.multiply(left, clocks["propensity"], out=clocks["remaining"].copy(), where=running)
    return clocks["drawn"] - remaining


@hot
def set_propensity(state: Clocks, reaction: Any, propensity: float, now: float) -> None:
    clock, tree = state.clocks[reaction], state.tree
    if propensity == clock.propensity:
        return
    if clock.propensity > 0:
        clock.remaining = (due_at(tree, reaction) - now) * clock.propensity
    clock.propensity = propensity
    set_due(tree, reaction, now + clock.remaining / propensity if propensity > 0 else inf)


@cold
def fire_reactions(
    system: Any,
    state: Clocks,
    effect: Callable[..., int],
    rng: np.random.Generator,
    events: int,
    until: float,
) -> tuple[int, int]:
    """Fire up to `events` reactions, none after `until`, and return how many fired and the last status.

    `effect(system, state, reaction, now, rng)` applies a reaction, then calls `set_propensity` for it and
    for those that depend on it. It returns a status, and any but 0 ends the call.
    """
    tree = state.tree
    for fired in range(events):
        now = tree[1]
        if now > until or now == inf:
            if until < inf:
                tree[0] = until
            return fired, 0
        tree[0] = now
        reaction = earliest(tree)
        clock = state.clocks[reaction]
        clock.propensity, clock.remaining = _JUST_FIRED, rng.standard_exponential()
        clock.drawn += clock.remaining
        status = effect(system, state, reaction, now, rng)
        if status:
            return fired + 1, status
    return events, 0
