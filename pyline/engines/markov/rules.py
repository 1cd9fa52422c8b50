"""What each reaction does to the state. NRM draws the choices in it; the CTMC lists them all.

A job moves in stages: it *completes* its service, is *routed*, is *released* by its station and *admitted* by
the next. Then the instant is *settled*, a step at a time: pending moves first, then immediate reactions.
"""

from typing import Any

import numpy as np

from pyline.engines.markov.choices import Rng, choose
from pyline.engines.markov.counters import change_counter, choose_immediate, defer_move, fire_free, next_move
from pyline.engines.markov.routing import follow_route, note
from pyline.engines.markov.service import (
    count_waiting,
    first_phase,
    free_server,
    recount,
    replace_entry,
    seek_server,
    start,
)
from pyline.engines.markov.tables import (
    BALKS,
    COMPLETES,
    FREE,
    NONE,
    PHASE,
    PREEMPTIVE,
    RETRY,
    RUNNING,
    SOURCE,
    TO_PAIR,
    TO_REACTION,
    TO_ROUTE,
    System,
    signed,
)
from pyline.engines.runs import ABANDONMENT, ARRIVAL, DEPARTURE
from pyline.jit import cold, hot


@hot
def _count_jobs(system: System, index: int, kind: int, now: float) -> None:
    pair = system.pairs[np.uint32(index)]
    station, change = system.stations[pair.station], 1 if kind == ARRIVAL else -1
    pair.job_time += pair.jobs * (now - pair.since)
    pair.since = now
    pair.jobs += change
    station.jobs += change
    change_counter(system, system.counters, signed(station.job_counter), change)
    note(system, index, kind, now)


@hot
def _has_room(system: System, index: int, origin_pair: int, origin_station: int) -> bool:
    """Whether a job fits at this pair, once it has left its origin."""
    pair = system.pairs[np.uint32(index)]
    station = system.stations[pair.station]
    return (pair.jobs - (index == origin_pair) < pair.capacity) & (
        station.jobs - (pair.station == origin_station) < station.capacity
    )


@cold
def _balks(system: System, pair: Any, rng: Rng) -> bool:
    jobs = system.stations[pair.station].jobs
    for index in range(pair.first_balk, pair.last_balk):
        rule = system.balks[index]
        if rule.low <= jobs <= rule.high:
            return choose(system, system.branches, rule.first, rule.last, rng).kind == BALKS
    return False


@cold
def _end_wait(system: System, reaction: Any, now: float, rng: Rng) -> None:
    """A waiting job gives up, or one in orbit finds a free server."""
    pair, entry = system.pairs[reaction.pair], ~signed(reaction.pair)
    if reaction.kind == RETRY:
        start(system, system.stations[pair.station], entry, False, rng)
    else:
        replace_entry(system, system.lines[2 * pair.level], entry, pair.waiting, NONE, rng)
        _count_jobs(system, signed(reaction.pair), ABANDONMENT, now)
    count_waiting(system, pair, -1)


@hot
def _leave_phase(system: System, phase: int, following: int, rng: Rng) -> None:
    """Move a job in service to the phase `following`, or out of service if that is NONE."""
    reaction = system.reactions[np.uint32(phase)]
    if system.stations[reaction.station].kind == PREEMPTIVE:
        in_service = system.lines[2 * system.pairs[reaction.pair].level + 1]
        replace_entry(system, in_service, phase, reaction.count, following, rng)
    recount(system, phase, -1)
    if following != NONE:
        recount(system, following, 1)


@hot
def _release(system: System, phase: int, following: int, fits: bool, now: float, rng: Rng) -> bool:
    """Return whether a job that has completed leaves. A closed one that does not fit ahead starts again."""
    reaction = system.reactions[np.uint32(phase)]
    pair, station = system.pairs[reaction.pair], system.stations[reaction.station]
    leaves = fits or pair.is_open
    if station.kind != SOURCE:
        pair.memory = following
        following = NONE if leaves else first_phase(system, pair, rng)
    _leave_phase(system, phase, following, rng)
    pair.completions += leaves
    if station.kind == SOURCE:
        note(system, signed(reaction.pair), DEPARTURE, now)
    elif leaves:
        _count_jobs(system, signed(reaction.pair), DEPARTURE, now)
        free_server(system, station, rng)
    return leaves


@hot
def _join(system: System, index: int, now: float, rng: Rng) -> None:
    _count_jobs(system, index, ARRIVAL, now)
    seek_server(system, index, rng)


@hot
def _admit(system: System, index: int, fits: bool, now: float, rng: Rng) -> None:
    pair = system.pairs[np.uint32(index)]
    pair.offered += 1
    fits &= not (system.control[0].turns_away and pair.is_open)
    if fits and not (pair.first_balk < pair.last_balk and _balks(system, pair, rng)):
        _join(system, index, now, rng)


@hot
def move(system: System, route: Any, phase: int, following: int, now: float, rng: Rng) -> None:
    """Send a job along a route: one that has completed in `phase`, or with NONE one from no station."""
    origin_pair = origin_station = NONE
    if phase != NONE:
        reaction = system.reactions[np.uint32(phase)]
        origin_pair, origin_station = signed(reaction.pair), signed(reaction.station)
    kind, target = follow_route(system, route, origin_station, now, rng)
    if kind == TO_ROUTE:
        defer_move(system, system.counters, target, phase, following)
        return
    fits = kind != TO_PAIR or _has_room(system, target, origin_pair, origin_station)
    if phase != NONE and not _release(system, phase, following, fits, now, rng):
        return
    if kind == TO_PAIR:
        _admit(system, target, fits, now, rng)
    elif kind == TO_REACTION:
        fire_free(system, system.counters, target)


@hot
def fire(system: System, index: Any, now: float, rng: Rng) -> None:
    """Apply a timed reaction; the end of a phase may complete a service. The new state may be vanishing."""
    reaction = system.reactions[index]
    if reaction.kind == PHASE:
        outcome = choose(system, system.branches, reaction.first_outcome, reaction.last_outcome, rng)
        if outcome.kind == COMPLETES:
            move(system, system.pairs[reaction.pair].route, signed(index), signed(outcome.target), now, rng)
        else:
            _leave_phase(system, signed(index), signed(outcome.target), rng)
    elif reaction.kind == FREE:
        fire_free(system, system.counters, signed(index))
    else:
        _end_wait(system, reaction, now, rng)


@hot
def is_vanishing(system: System, counters: Any) -> bool:
    """Whether something must still happen before time can pass."""
    if counters is None:
        return False
    return system.lines[-1].length > 0 or system.control[0].immediates > 0


@cold
def settle_step(system: System, counters: Any, now: float, rng: Rng) -> None:
    """Take one step out of a vanishing state."""
    if counters is None:
        return
    if system.lines[-1].length:
        route, phase, following = next_move(system)
        move(system, np.uint32(route), phase, following, now, rng)
    else:
        fire_free(system, counters, choose_immediate(system, rng))


@hot
def initialise(system: System, index: int, rng: Rng) -> None:
    """Add an initial job to a pair, or set a Source going. Past the last pair, enable the free reactions."""
    if index == len(system.pairs):
        change_counter(system, system.counters, RUNNING, 1)
        return
    pair = system.pairs[index]
    if system.stations[pair.station].kind == SOURCE:
        recount(system, first_phase(system, pair, rng), 1)
        return
    if pair.first_entry == pair.last_entry:  # Immediate service: the job moves on at once
        kind, index = follow_route(system, pair.route, NONE, 0.0, rng)
        if kind == TO_ROUTE:
            defer_move(system, system.counters, index, NONE, NONE)
        elif kind == TO_REACTION:
            fire_free(system, system.counters, index)
        if kind != TO_PAIR:
            return
    _join(system, index, 0.0, rng)
