"""The tables that describe a network as reactions, and hold its state. `first` and `last` bound ranges."""

from typing import Any, NamedTuple

import numpy as np

from pyline.jit import record

NONE = -1
UNLIMITED = 1 << 62
signed: Any = np.int64  # for arithmetic on the unsigned indices in the tables

SOURCE, SHARED, QUEUED, PREEMPTIVE = range(4)
STATION = record(
    jobs="i8",
    busy="i8",  # servers, unless they are SHARED
    servers="i8",
    capacity="i8",
    kind="u1",
    sharing="u1",
    newest_first="?",
    random_order="?",
    resumes="?",  # a preempted job keeps its phase
    coupled="?",  # one job's coming or going may change the speed of the others
    first_reaction="u4",
    last_reaction="u4",
    first_level="u4",
    last_level="u4",
    first_factor="u4",
    last_factor="u4",
)
EQUAL, BY_JOB, BY_CLASS = range(3)

# The classes of one priority at a station. Level n has the lines 2n (waiting) and 2n + 1 (in service).
LEVEL = record(first_pair="u4", last_pair="u4")

# A ring buffer of jobs, the best first. An entry is the reaction of a job's phase, or ~pair before it starts.
LINE = record(
    length="i8",
    head="i8",
    size="i8",  # a power of two, or 0 if the order does not matter and only the length is kept
    offset="i8",
    usual="i4",  # the entry to assume where none is kept
)

# One class at one station.
PAIR = record(
    jobs="i8",
    waiting="i8",
    capacity="i8",
    job_time="f8",  # the integral of `jobs` up to `since`
    since="f8",
    completions="i8",
    offered="i8",
    weight="f8",
    share="f8",  # of one server, for each job in service
    station="u4",
    level="u4",
    route="u4",
    first_entry="u4",  # branches to the phase in which service starts
    last_entry="u4",
    first_balk="u4",
    last_balk="u4",
    memory="i4",  # under MAP service, the phase in which the next job starts
    wait_reaction="i4",  # the abandonment or retrial of its waiting jobs
    is_open="?",
    orbits="?",
)

PHASE, ABANDON, RETRY = range(3)
REACTION = record(
    count="i8",  # the jobs that can take part: those served in this phase, or those that wait
    rate="f8",
    pair="u4",
    station="u4",
    first_outcome="u4",
    last_outcome="u4",
    kind="u1",
)

# One alternative of a random choice. Its target is a reaction, a pair or a route.
BRANCH = record(
    upper="f8",  # cumulative probability within the choice
    probability="f8",
    target="i4",
    kind="u1",
)
MOVES, COMPLETES = range(2)  # outcomes of a phase
TO_PAIR, TO_ROUTE, THROUGH_PAIR, TO_SINK = range(4)  # steps of a route; THROUGH_PAIR is Immediate service
JOINS, BALKS = range(2)

AT_RANDOM, IN_TURN, TO_SHORTEST = range(3)
ROUTE = record(turn="i8", cycle="i8", first="u4", last="u4", kind="u1")

BALK = record(low="i8", high="i8", first="u4")  # its two branches start at `first`

TRACE_ENTRY = record(time="f8", pair="u4", kind="u1")

# With a script, random choices are replayed from it, so that all outcomes can be listed in turn.
CHOICE = record(taken="i8", options="i8")
MAX_CHOICES = 256
NEEDS_ROOM, TOO_MANY_CHOICES = 1, 2
CONTROL = record(
    touched="u4",
    status="u4",
    traced="i8",  # NONE when no trace is kept
    depth="i8",  # of the script; NONE when choices are random
    probability="f8",  # of the scripted choices so far
    turns_away="?",  # whether open jobs are lost wherever they arrive
)


class System(NamedTuple):
    control: np.ndarray
    stations: np.ndarray
    levels: np.ndarray
    lines: np.ndarray
    entries: np.ndarray  # the contents of the lines
    pairs: np.ndarray
    reactions: np.ndarray
    branches: np.ndarray
    routes: np.ndarray
    balks: np.ndarray
    factors: np.ndarray
    touched: np.ndarray  # the reactions whose counts the current event changed
    trace: np.ndarray
    script: np.ndarray

    def copy(self) -> "System":
        return System(*(table.copy() for table in self))

    def with_longer_lines(self) -> "System":
        """Answer the status NEEDS_ROOM: move each line that is nearly full to a buffer twice its size."""
        buffers, offset = [], 0
        for line in self.lines:
            buffer = self.entries[line["offset"] : line["offset"] + line["size"]]
            if 0 < line["size"] <= 2 * line["length"]:
                buffer = np.tile(buffer, 2)  # every position then holds what it did, under the new mask
            line["offset"], line["size"] = offset, len(buffer)
            buffers.append(buffer)
            offset += len(buffer)
        self.control["status"] = 0
        return self._replace(entries=np.concatenate(buffers))
