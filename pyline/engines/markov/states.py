"""A set of the states that a network can be in, each stored as a short run of integers.

The run holds every field that the tables do not declare fixed or scratch, and then the entries of the lines.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from pyline.checks import Ints
from pyline.engines.markov.lines import slot
from pyline.engines.markov.tables import BUFFERS, FIXED, NONE, SCRATCH, System, signed
from pyline.jit import cold, hot, record

# How much of each buffer is in use. `edges_wanted` includes those of a state that had to be taken back.
FILL = record(states="i8", indexed="i8", edges="i8", edges_wanted="i8", rewards="i8")


class Memory(NamedTuple):
    """A system's tables in one block, so that one loop can save and load the state of any of them."""

    block: Ints
    positions: np.ndarray  # of the state in the block


class StateSet(NamedTuple):
    fill: np.ndarray
    words: np.ndarray
    starts: Ints  # of each state in `words`, and of the free space after the last
    hashes: Ints
    lookup: np.ndarray  # open addressing by hash; twice as long as `hashes`
    memory: Memory


@cache
def _state_fields(dtype: np.dtype) -> dict[str, int]:
    """Where each field of the state is in a row, in words of 8 bytes."""
    fields, declared = dtype.fields or {"": (None, 0)}, [*FIXED.get(dtype, ()), *SCRATCH.get(dtype, ())]
    state = {name: field for name, field in fields.items() if name not in declared}
    if any(field[0] != np.int64 for field in state.values()):
        raise TypeError(f"each field of {dtype} must be i8, as state is, or be declared fixed or scratch")
    return {name: field[1] // 8 for name, field in state.items()}


def in_one_block(system: System) -> tuple[System, Memory, dict[tuple[str, str], range]]:
    """Copy a system, with its state in a Memory. Also return the words of a state that hold each field."""
    arrays = {name: array for name, array in system._asdict().items() if array is not None}
    buffers = {name: arrays.pop(name).copy() for name in BUFFERS if name in arrays}
    tables = {name: table for name, table in arrays.items() if _state_fields(table.dtype)}
    block = np.frombuffer(bytearray().join(tables.values()), np.int64)
    start, columns = 0, {}
    positions: list[int] = []
    for name, table in tables.items():
        end = start + table.nbytes // 8
        tables[name] = np.ndarray(len(table), table.dtype, block, 8 * start)
        for field, offset in _state_fields(table.dtype).items():
            columns[name, field] = range(len(positions), len(positions) + len(table))
            positions += range(start + offset, end, table.itemsize // 8)
        start = end
    return system._replace(**tables, **buffers), Memory(block, np.array(positions, np.uint64)), columns


@hot
def longest_state(system: System, states: StateSet) -> int:
    return len(states.memory.positions) + len(system.entries)


@hot
def _pass(words: np.ndarray, at: int, value: int, saving: bool) -> tuple[int, int]:
    if saving:
        words[np.uint64(at)] = value
    return words[np.uint64(at)], at + 1


@cold
def transfer(system: System, states: StateSet, state: int, saving: bool) -> int:
    """Save the system's state under this number, or load it from there. Return where its words end."""
    (block, positions), words, at = states.memory, states.words, states.starts[state]
    for index in range(len(positions)):
        block[positions[index]], at = _pass(words, at, block[positions[index]], saving)
    for index in range(len(system.lines)):
        line = system.lines[index]
        for position in range(line.length if line.slots else 0):
            where = slot(line, position)
            system.entries[where], at = _pass(words, at, system.entries[where], saving)
    return at


@hot
def _find(states: StateSet, state: int) -> int:
    """Return the bucket of the index that holds a state equal to this one, or the free one that would."""
    words, mask = states.words, len(states.lookup) - 1
    start, length = states.starts[state], states.starts[state + 1] - states.starts[state]
    bucket = states.hashes[state] >> 24 & mask
    while states.lookup[bucket] != NONE:
        other = states.lookup[bucket]
        other_start = states.starts[other]
        if states.hashes[other] == states.hashes[state] and states.starts[other + 1] - other_start == length:
            difference = 0
            for offset in range(length):
                difference |= words[np.uint64(start + offset)] ^ words[np.uint64(other_start + offset)]
            if not difference:
                break
        bucket = (bucket + 1) & mask
    return bucket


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
    if state == len(states.hashes) or start + longest_state(system, states) > len(states.words):
        return NONE
    end = states.starts[state + 1] = transfer(system, states, state, True)
    digest = 0
    for at in range(start, end):
        digest = (digest ^ signed(states.words[np.uint64(at)])) * 0x2545F4914F6CDD1D
    states.hashes[state] = (digest ^ (digest >> 32)) * 0x2545F4914F6CDD1D
    bucket = _find(states, state)
    if states.lookup[bucket] == NONE:
        states.lookup[bucket] = state
        fill.states = fill.indexed = state + 1
    return states.lookup[bucket]
