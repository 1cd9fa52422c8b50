"""Who is served: how jobs take, lose and free the servers of a station."""

from typing import Any

import numpy as np

from pyline.engines.markov.choices import Rng, choose, pick
from pyline.engines.markov.lines import find, pop, push, remove, slot
from pyline.engines.markov.tables import NONE, PREEMPTIVE, SHARED, System, signed
from pyline.jit import cold, hot


@hot
def recount(system: System, index: int, change: int) -> None:
    control, reaction = system.control[0], system.reactions[np.uint32(index)]
    reaction.count += change
    if not reaction.is_touched:
        reaction.is_touched = True
        system.touched[control.touched] = index
        control.touched += 1


@hot
def count_waiting(system: System, pair: Any, change: int) -> None:
    pair.waiting += change
    if pair.wait_reaction != NONE:
        recount(system, signed(pair.wait_reaction), change)


@hot
def first_phase(system: System, pair: Any, rng: Rng) -> int:
    if pair.memory != NONE:
        return pair.memory
    return signed(choose(system, system.branches, pair.first_entry, pair.last_entry, rng).target)


@hot
def _pair_of(system: System, entry: int) -> Any:
    return system.pairs[np.uint32(~entry) if entry < 0 else system.reactions[entry].pair]


@hot
def start(system: System, station: Any, entry: int, is_best: bool, rng: Rng) -> None:
    """Give a server to a job, which ranks first or last among those of its level in service."""
    pair = _pair_of(system, entry)
    phase = first_phase(system, pair, rng) if entry < 0 else entry
    recount(system, phase, 1)
    station.busy += 1
    if station.kind == PREEMPTIVE:
        push(system.control[0], system.entries, system.lines[2 * pair.level + 1], phase, is_best)


@cold
def _preempt_for(system: System, station: Any, pair: Any) -> None:
    """Send the worst job in service back to wait, if a newcomer of this pair ranks before it."""
    level = signed(station.last_level) - 1
    while not system.lines[2 * level + 1].length:
        level -= 1
    if level > pair.level or (level == pair.level and station.newest_first):
        phase = pop(system.entries, system.lines[2 * level + 1], False)
        recount(system, phase, -1)
        station.busy -= 1
        reaction = system.reactions[phase]
        system.pairs[reaction.pair].waiting += 1
        entry = phase if station.resumes else ~signed(reaction.pair)
        push(system.control[0], system.entries, system.lines[2 * level], entry, True)


@hot
def seek_server(system: System, index: int, rng: Rng) -> None:
    """Serve a job that has just joined, or let it wait."""
    pair = system.pairs[np.uint32(index)]
    station = system.stations[pair.station]
    if station.kind == PREEMPTIVE and station.busy == station.servers:
        _preempt_for(system, station, pair)
    if station.kind == SHARED or station.busy < station.servers:
        start(system, station, ~index, station.newest_first, rng)
    else:
        count_waiting(system, pair, 1)
        if station.coupled:  # the jobs in service may feel the longer queue
            recount(system, signed(station.first_reaction), 0)
        if not pair.orbits:
            line = system.lines[np.uint32(2 * pair.level)]
            push(system.control[0], system.entries, line, ~index, station.newest_first)


@cold
def _random_waiting(system: System, level: Any, waiting: int, rng: Rng) -> int:
    """Return the entry of one of the level's waiting jobs, each as likely."""
    skipped = pick(system, waiting, rng)
    for index in range(level.first_pair, level.last_pair):
        pair = system.pairs[index]
        skipped -= 0 if pair.orbits else pair.waiting
        if skipped < 0:
            return ~signed(index)
    return 0


@hot
def free_server(system: System, station: Any, rng: Rng) -> None:
    """Hand a server whose job has left to the best waiting job."""
    station.busy -= 1
    if station.jobs == station.busy:
        return
    for level in range(station.first_level, station.last_level):
        line = system.lines[np.uint32(2 * level)]
        if line.length:
            entry = pop(system.entries, line, True)
            if station.random_order:
                entry = _random_waiting(system, system.levels[level], line.length + 1, rng)
            count_waiting(system, _pair_of(system, entry), -1)
            start(system, station, entry, False, rng)
            return


@cold
def replace_entry(system: System, line: Any, entry: int, alike: int, replacement: int, rng: Rng) -> None:
    """Change one of the `alike` jobs with this entry, each as likely. With NONE, take it out of the line."""
    position = find(system.entries, line, entry, pick(system, alike, rng)) if line.slots else 0
    if replacement == NONE:
        remove(system.entries, line, position)
    elif line.slots:
        system.entries[slot(line, position)] = replacement
