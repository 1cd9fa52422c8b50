"""A set of the states that a network can be in, each stored as a short run of integers.

The run is: jobs by pair, counts by reaction, waiting jobs by pair, lengths by line, then the rest of the
fixed part, and last the contents of the ordered lines.
"""

from typing import NamedTuple

import numpy as np

from pyline.checks import Ints
from pyline.engines.markov.lines import slot
from pyline.engines.markov.tables import NONE, System
from pyline.jit import cold, hot, record

# How much of each buffer is in use. `edges_wanted` includes those of a state that had to be taken back.
FILL = record(states="i8", indexed="i8", edges="i8", edges_wanted="i8", rewards="i8")


class StateSet(NamedTuple):
    fill: np.ndarray
    words: np.ndarray
    starts: Ints  # of each state in `words`, and of the free space after the last
    hashes: Ints
    lookup: np.ndarray  # open addressing by hash; twice as long as `hashes`


@hot
def fixed_length(system: System) -> int:
    counted = 3 * len(system.pairs) + len(system.reactions) + len(system.lines)
    return counted + 2 * len(system.stations) + len(system.routes)


@hot
def _pass(words: np.ndarray, at: int, value: int, saving: bool) -> tuple[int, int]:
    if saving:
        words[np.uint64(at)] = value
    return words[np.uint64(at)], at + 1


@cold
def transfer(system: System, words: np.ndarray, at: int, saving: bool) -> int:
    """Save the system's state from `words[at]` on, or load it from there. Return where it ends."""
    for index in range(len(system.pairs)):
        pair = system.pairs[index]
        pair.jobs, at = _pass(words, at, pair.jobs, saving)
    for index in range(len(system.reactions)):
        reaction = system.reactions[index]
        reaction.count, at = _pass(words, at, reaction.count, saving)
    for index in range(len(system.pairs)):
        pair = system.pairs[index]
        pair.waiting, at = _pass(words, at, pair.waiting, saving)
    for index in range(len(system.lines)):
        line = system.lines[index]
        line.length, at = _pass(words, at, line.length, saving)
    for index in range(len(system.pairs)):
        pair = system.pairs[index]
        pair.memory, at = _pass(words, at, pair.memory, saving)
    for index in range(len(system.stations)):
        station = system.stations[index]
        station.jobs, at = _pass(words, at, station.jobs, saving)
        station.busy, at = _pass(words, at, station.busy, saving)
    for index in range(len(system.routes)):
        route = system.routes[index]
        route.turn, at = _pass(words, at, route.turn, saving)
    for index in range(len(system.lines)):
        line = system.lines[index]
        for position in range(line.length if line.size else 0):
            where = slot(line, position)
            system.entries[where], at = _pass(words, at, system.entries[where], saving)
    return at


@hot
def _find(states: StateSet, state: int) -> int:
    """Return the place in the index that holds a state equal to this one, or the free one that would."""
    words, mask = states.words, len(states.lookup) - 1
    start, length = states.starts[state], states.starts[state + 1] - states.starts[state]
    place = states.hashes[state] >> 24 & mask
    while states.lookup[place] != NONE:
        other = states.lookup[place]
        other_start = states.starts[other]
        if states.hashes[other] == states.hashes[state] and states.starts[other + 1] - other_start == length:
            difference = 0
            for offset in range(length):
                difference |= words[np.uint64(start + offset)] ^ words[np.uint64(other_start + offset)]
            if not difference:
                break
        place = (place + 1) & mask
    return place


@cold
def rebuild_index(states: StateSet) -> None:
    fill = states.fill[0]
    for state in range(fill.indexed, fill.states):
        states.lookup[_find(states, state)] = state
    fill.indexed = fill.states


@cold
def number_of(states: StateSet, system: System) -> int:
    """Return the number of the system's state, adding it if it is new; NONE if a buffer is too short."""
    fill = states.fill[0]
    state = fill.states
    start = states.starts[state]
    if state == len(states.hashes) or start + fixed_length(system) + len(system.entries) > len(states.words):
        return NONE
    end = states.starts[state + 1] = transfer(system, states.words, start, True)
    digest = 0
    for at in range(start, end):
        digest = (digest ^ states.words[np.uint64(at)]) * 0x2545F4914F6CDD1D
    states.hashes[state] = (digest ^ (digest >> 32)) * 0x2545F4914F6CDD1D
    place = _find(states, state)
    if states.lookup[place] == NONE:
        states.lookup[place] = state
        fill.states = fill.indexed = state + 1
    return states.lookup[place]
