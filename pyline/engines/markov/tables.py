"""The tables that describe a network as reactions, and hold its state. `first` and `last` bound ranges.

Every field of every table counts as state, and tells CTMC states apart, unless it is declared otherwise here.
"""
# ruff: noqa: C408

from typing import Any, NamedTuple

import numpy as np

from pyline.jit import record

NONE = -1
UNLIMITED = 1 << 62
signed: Any = np.int64  # for arithmetic on the unsigned indices in the tables

FIXED: dict[np.dtype, list[str]] = {}  # by type of table: the fields that no reaction changes
SCRATCH: dict[np.dtype, list[str]] = {}  # statistics and working values, on which the future does not depend


def table(fixed: dict[str, str], scratch: dict[str, str] | None = None, **state: str) -> np.dtype:
    dtype = record(**state, **(scratch or {}), **fixed)
    FIXED[dtype], SCRATCH[dtype] = list(fixed), list(scratch or ())
    return dtype


SOURCE, SHARED, QUEUED, PREEMPTIVE, NO_QUEUE = range(5)  # the last holds the free reactions, if there are any
EQUAL, BY_JOB, BY_CLASS = range(3)
STATION = table(
    jobs="i8",
    busy="i8",  # servers, unless they are SHARED
    fixed=dict(
        servers="i8",
        capacity="i8",
        kind="u1",
        sharing="u1",
        newest_first="?",
        random_order="?",
        resumes="?",  # a preempted job keeps its phase
        coupled="?",  # a change to one of its reactions may change the speed of the others
        first_reaction="u4",
        last_reaction="u4",
        first_level="u4",
        last_level="u4",
        first_factor="u4",
        last_factor="u4",
        first_scale="u4",
        last_scale="u4",
        job_counter="i4",
    ),
)

# The classes of one priority at a station. Level n has the lines 2n (waiting) and 2n + 1 (in service).
LEVEL = table(fixed=dict(first_pair="u4", last_pair="u4"))

# A ring buffer of jobs, the best first. An entry is the reaction of a job's phase, or ~pair before it starts.
# In a system with counters, one more line at the end holds the pending moves.
LINE = table(
    length="i8",
    scratch=dict(head="i8", slots="i8", offset="i8"),  # a power of two of slots, or 0 if no order is kept
    fixed=dict(usual="i4", spare="i4"),  # the entry to assume if none is kept; the most that one step adds
)

PAIR = table(
    jobs="i8",
    waiting="i8",
    memory="i8",  # under MAP service, the phase in which the next job starts
    scratch=dict(
        job_time="f8",  # the integral of `jobs` up to `since`
        since="f8",
        completions="i8",
        offered="i8",
        share="f8",  # of one server, for each job in service
    ),
    fixed=dict(
        capacity="i8",
        weight="f8",
        station="u4",
        level="u4",
        route="u4",
        first_entry="u4",  # branches to the phase in which service starts
        last_entry="u4",
        first_balk="u4",
        last_balk="u4",
        wait_reaction="i4",  # the abandonment or retrial of its waiting jobs
        is_open="?",
        orbits="?",
    ),
)

PHASE, ABANDON, RETRY, FREE = range(4)
REACTION = table(
    count="i8",  # the jobs in this phase, the jobs that wait, or the enabling degree of a free reaction
    scratch=dict(is_touched="?"),
    fixed=dict(kind="u1", station="u4", rate="f8", pair="u4", first_outcome="u4", last_outcome="u4"),
)

# One alternative of a random choice. `upper` is the cumulative probability within the choice.
BRANCH = table(fixed=dict(upper="f8", probability="f8", target="i4", kind="u1", closes_loop="?"))
(
    TO_PHASE,  # the target is a reaction
    COMPLETES,  # with the phase that follows under a MAP
    JOINS,
    BALKS,
    TO_ROUTE,
    THROUGH_PAIR,  # Immediate service
    TO_PAIR,
    TO_SINK,
    TO_REACTION,  # the job ends, and a free reaction fires
) = range(9)

AT_RANDOM, IN_TURN, TO_SHORTEST = range(3)
ROUTE = table(turn="i8", fixed=dict(cycle="i8", first="u4", last="u4", kind="u1"))

BALK = table(fixed=dict(low="i8", high="i8", first="u4", last="u4"))  # with its two branches

RUNNING = 0  # a counter that guards all free reactions, and becomes 1 once the initial jobs are in
COUNTER = table(value="i8", fixed=dict(first_reader="u4", last_reader="u4"))
READER = table(fixed=dict(reaction="u4"))  # whose propensity depends on a counter
SCALE = table(fixed=dict(counter="u4", first_factor="u4", last_factor="u4"))
ARC = table(fixed=dict(low="i8", high="i8", taken="i8", given="i8", counter="u4"))  # a guard and an effect
# The rest of a free reaction. These are the last of the reactions, and the immediate ones come first among
# them, by falling priority. Their outcomes are the routes along which they send jobs.
FREE_REACTION = table(fixed=dict(servers="i8", priority="f8", weight="f8", first_arc="u4", last_arc="u4"))

TRACE_ENTRY = record(time="f8", pair="u4", kind="u1")

# With a script, random choices are replayed from it, so that all outcomes can be listed in turn.
CHOICE = record(taken="i8", options="i8")

BUFFER_SHORT, ENDLESS = 1, 2
CONTROL = table(
    immediates="i8",  # how many are enabled
    scratch=dict(
        touched="u4",
        status="u4",
        traced="i8",  # NONE when no trace is kept
        depth="i8",  # of the script; NONE when choices are random
        probability="f8",  # of the scripted choices so far
        instant_steps="i8",  # since the last state that took time
        turns_away="?",  # whether open jobs are lost wherever they arrive
    ),
    fixed={},
)

# The arrays of a System that are neither state nor made by `table`. The lines say which entries are state.
BUFFERS = ("entries", "factors", "touched", "trace", "script", "candidates")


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
    touched: np.ndarray  # the reactions whose propensities may have changed, each once
    trace: np.ndarray
    script: np.ndarray
    # A plain network has None for the rest. A function that takes `counters` as an argument and returns
    # at once if it is None is then compiled to nothing.
    counters: Any = None
    readers: Any = None
    scales: Any = None
    arcs: Any = None
    free_reactions: Any = None
    candidates: Any = None  # branches to the immediate reactions that may fire next

    def copy(self) -> "System":
        return System._make(None if table is None else table.copy() for table in self)

    def grown(self) -> "System":
        """Answer BUFFER_SHORT: double each line that is half full, and the script if it is used up."""
        buffers, offset = [], 0
        for line in self.lines:
            buffer = self.entries[line["offset"] : line["offset"] + line["slots"]]
            if 0 < line["slots"] <= 2 * line["length"]:
                buffer = np.tile(buffer, 2)  # every position then holds what it did, under the new mask
            line["offset"], line["slots"] = offset, len(buffer)
            buffers.append(buffer)
            offset += len(buffer)
        self.control["status"] = 0
        script = np.zeros(max(len(self.script), 2 * self.control["depth"][0]), CHOICE)
        return self._replace(entries=np.concatenate(buffers), script=script)
