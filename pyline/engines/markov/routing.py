"""Where a job goes when its service ends."""

from typing import Any

import numpy as np

from pyline.engines.markov.choices import Rng, choose, pick
from pyline.engines.markov.tables import (
    AT_RANDOM,
    IN_TURN,
    NONE,
    THROUGH_PAIR,
    TO_ROUTE,
    UNLIMITED,
    System,
    signed,
)
from pyline.engines.runs import ARRIVAL, DEPARTURE
from pyline.jit import cold, hot


@hot
def note(system: System, pair: int, kind: int, now: float) -> None:
    """Add an entry to the trace, if one is kept. Entries past its end are only counted."""
    control = system.control[0]
    if control.traced != NONE:
        if control.traced < len(system.trace):
            entry = system.trace[control.traced]
            entry.time, entry.pair, entry.kind = now, pair, kind
        control.traced += 1


@hot
def _in_turn(system: System, route: Any) -> Any:
    """Here a branch's `upper` counts turns."""
    index = route.first
    while system.branches[index].upper <= route.turn:
        index = np.uint32(index + 1)
    route.turn = (route.turn + 1) % route.cycle
    return system.branches[index]


@hot
def _queue_length(system: System, index: Any, origin: int) -> int:
    station = system.pairs[system.branches[index].target].station
    return system.stations[station].jobs - (station == origin)


@cold
def _by_state(system: System, route: Any, origin: int, rng: Rng) -> Any:
    if route.kind == IN_TURN:
        return _in_turn(system, route)
    shortest, ties = UNLIMITED, 0
    for index in range(route.first, route.last):
        jobs = _queue_length(system, index, origin)
        if jobs <= shortest:
            shortest, ties = jobs, ties + 1 if jobs == shortest else 1
    skipped = pick(system, ties, rng)
    for index in range(route.first, route.last):
        skipped -= _queue_length(system, index, origin) == shortest
        if skipped < 0:
            return system.branches[index]
    return system.branches[route.first]


@hot
def follow_route(system: System, index: Any, origin: int, now: float, rng: Rng) -> tuple[int, int]:
    """Follow a route out of station `origin`, past the nodes that take no time, and return where it ends.

    That is the kind and target of a branch. TO_ROUTE leaves the next turn of a loop to a pending move.
    """
    while True:
        route = system.routes[index]
        if route.kind == AT_RANDOM:
            step = choose(system, system.branches, route.first, route.last, rng)
        else:
            step = _by_state(system, route, origin, rng)
        if step.kind == THROUGH_PAIR:
            pair = system.pairs[step.target]
            pair.offered += 1
            pair.completions += 1
            note(system, signed(step.target), ARRIVAL, now)
            note(system, signed(step.target), DEPARTURE, now)
            index = pair.route
        elif step.kind == TO_ROUTE:
            index = np.uint32(step.target)
        else:
            return signed(step.kind), signed(step.target)
        if step.closes_loop:
            return TO_ROUTE, signed(index)
