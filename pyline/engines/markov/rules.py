"""What each reaction does to the state. NRM draws the choices in it; the CTMC lists them all."""

from typing import Any

import numpy as np

from pyline.engines.markov.choices import Rng, choose
from pyline.engines.markov.routing import next_pair, note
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
    NONE,
    PHASE,
    PREEMPTIVE,
    RETRY,
    SOURCE,
    System,
    signed,
)
from pyline.engines.runs import ABANDONMENT, ARRIVAL, DEPARTURE
from pyline.jit import cold, hot


@hot
def _count_jobs(system: System, index: Any, kind: int, now: float) -> None:
    pair = system.pairs[np.uint32(index)]
    change = 1 if kind == ARRIVAL else -1
    pair.job_time += pair.jobs * (now - pair.since)
    pair.since = now
    pair.jobs += change
    system.stations[pair.station].jobs += change
    note(system, index, kind, now)


@hot
def _has_room(system: System, index: int, origin: Any) -> bool:
    """Whether a job fits at this pair, once it has left the pair `origin`."""
    pair = system.pairs[np.uint32(index)]
    station = system.stations[pair.station]
    return (pair.jobs - (index == origin) < pair.capacity) & (
        station.jobs - (pair.station == system.pairs[origin].station) < station.capacity
    )


@cold
def _balks(system: System, pair: Any, rng: Rng) -> bool:
    jobs = system.stations[pair.station].jobs
    for index in range(pair.first_balk, pair.last_balk):
        rule = system.balks[index]
        if rule.low <= jobs <= rule.high:
            return choose(system, rule.first, rule.first + 2, rng).kind == BALKS
    return False


@cold
def _end_wait(system: System, reaction: Any, now: float, rng: Rng) -> None:
    """A waiting job gives up, or one in orbit finds a free server."""
    pair, entry = system.pairs[reaction.pair], ~signed(reaction.pair)
    if reaction.kind == RETRY:
        start(system, system.stations[pair.station], entry, False, rng)
    else:
        replace_entry(system, system.lines[2 * pair.level], entry, pair.waiting, NONE, rng)
        _count_jobs(system, reaction.pair, ABANDONMENT, now)
    count_waiting(system, pair, -1)


@hot
def _leave_phase(system: System, index: Any, following: int, rng: Rng) -> None:
    """Move a job in service to the phase `following`, or out of service if that is NONE."""
    reaction = system.reactions[index]
    if system.stations[reaction.station].kind == PREEMPTIVE:
        in_service = system.lines[2 * system.pairs[reaction.pair].level + 1]
        replace_entry(system, in_service, signed(index), reaction.count, following, rng)
    recount(system, index, -1)
    if following != NONE:
        recount(system, following, 1)


@hot
def join(system: System, index: int, now: float, rng: Rng) -> None:
    _count_jobs(system, index, ARRIVAL, now)
    seek_server(system, index, rng)


@hot
def fire(system: System, index: Any, now: float, rng: Rng) -> None:
    """Apply a reaction. A phase change moves no job between stations, so no capacity can stop it."""
    reaction = system.reactions[index]
    if reaction.kind != PHASE:
        _end_wait(system, reaction, now, rng)
        return
    pair, station = system.pairs[reaction.pair], system.stations[reaction.station]
    outcome = choose(system, reaction.first_outcome, reaction.last_outcome, rng)
    following, target, leaves, fits = signed(outcome.target), NONE, False, False
    if outcome.kind == COMPLETES:
        target = next_pair(system, pair.route, signed(reaction.station), now, rng)
        fits = target == NONE or _has_room(system, target, reaction.pair)
        leaves = fits or pair.is_open
        if station.kind != SOURCE:
            pair.memory = following
            following = NONE if leaves else first_phase(system, pair, rng)  # a blocked job starts again
    _leave_phase(system, index, following, rng)
    if not leaves:
        return
    pair.completions += 1
    if station.kind == SOURCE:
        note(system, reaction.pair, DEPARTURE, now)
    else:
        _count_jobs(system, reaction.pair, DEPARTURE, now)
        free_server(system, station, rng)
    if target != NONE:
        destination = system.pairs[np.uint32(target)]
        destination.offered += 1
        fits &= not system.control[0].turns_away
        if fits and not (destination.first_balk < destination.last_balk and _balks(system, destination, rng)):
            join(system, target, now, rng)


@cold
def place(system: System, index: int, rng: Rng) -> None:
    """Add one job of the initial state, or set a Source going."""
    pair = system.pairs[index]
    if system.stations[pair.station].kind == SOURCE:
        recount(system, first_phase(system, pair, rng), 1)
        return
    if pair.first_entry == pair.last_entry:  # Immediate service: the job moves on at once
        index = next_pair(system, pair.route, NONE, 0.0, rng)
    if index != NONE:
        join(system, index, 0.0, rng)
