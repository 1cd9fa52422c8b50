"""Counters, the free reactions that read and change them, and the queue of pending moves."""

from typing import Any

import numpy as np

from pyline.engines.markov.choices import Rng, choose
from pyline.engines.markov.lines import pop, push
from pyline.engines.markov.service import recount
from pyline.engines.markov.tables import FREE, NONE, System, signed
from pyline.jit import cold, hot


@hot
def _first_free(system: System) -> int:
    return len(system.reactions) - len(system.free_reactions)


@hot
def _enabling_degree(system: System, free: Any) -> int:
    degree = free.servers
    for index in range(free.first_arc, free.last_arc):
        arc = system.arcs[index]
        value = system.counters[arc.counter].value
        if not arc.low <= value <= arc.high:
            return 0
        if arc.taken:
            degree = min(degree, value // arc.taken)
    return degree


@cold
def change_counter(system: System, counters: Any, index: int, change: int) -> None:
    if counters is None:
        return
    if index == NONE or not change:
        return
    counter = counters[index]
    counter.value += change
    for reader in range(counter.first_reader, counter.last_reader):
        number = signed(system.readers[reader].reaction)
        reaction, gain = system.reactions[number], 0
        if reaction.kind == FREE:
            free = system.free_reactions[number - _first_free(system)]
            gain = _enabling_degree(system, free) - reaction.count
            system.control[0].immediates += gain if free.weight else 0
        recount(system, number, gain)


@cold
def defer_move(system: System, counters: Any, route: int, phase: int, following: int) -> None:
    """Queue the arguments of `rules.move`. A job that is still at its station goes before all others."""
    if counters is None:
        return
    goes_first = phase != NONE
    for entry in (following, phase, route) if goes_first else (route, phase, following):
        push(system.control[0], system.entries, system.lines[-1], entry, goes_first)


@hot
def next_move(system: System) -> tuple[int, int, int]:
    entries, line = system.entries, system.lines[-1]
    return pop(entries, line, True), pop(entries, line, True), pop(entries, line, True)


@cold
def fire_free(system: System, counters: Any, index: int) -> None:
    if counters is None:
        return
    reaction, free = system.reactions[index], system.free_reactions[index - _first_free(system)]
    recount(system, index, 0)  # its clock starts again, even if nothing that it reads changes
    for number in range(free.first_arc, free.last_arc):
        arc = system.arcs[number]
        change_counter(system, counters, signed(arc.counter), arc.given - arc.taken)
    for outcome in range(reaction.first_outcome, reaction.last_outcome):
        defer_move(system, counters, signed(system.branches[outcome].target), NONE, NONE)


@hot
def choose_immediate(system: System, rng: Rng) -> int:
    """Return one of the enabled immediate reactions of the highest priority, by their weights."""
    first, found, total, priority = _first_free(system), 0, 0.0, -np.inf
    for index in range(len(system.candidates)):
        free = system.free_reactions[index]
        if free.priority < priority:
            break
        if system.reactions[first + index].count:
            candidate, priority, total = system.candidates[found], free.priority, total + free.weight
            candidate.target, candidate.probability, candidate.upper = first + index, free.weight, total
            found += 1
    for index in range(found):
        system.candidates[index].probability /= total
        system.candidates[index].upper /= total
    return signed(choose(system, system.candidates, 0, found, rng).target)
