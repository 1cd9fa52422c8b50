"""The arrays that hold a simulation. Their types are fixed, so one compiled loop serves every model."""

from typing import Any, NamedTuple

import numpy as np

Row = Any  # one record of these arrays; it is a view, so setting a field changes the array
Rows = Any

NONE = 0  # row 0 of jobs, nodes, pools and laws is never used, so that 0 means "none"
UNLIMITED = 2**62
UNDRAWN = -1.0  # a service time that is drawn when service starts

# How a station divides its servers: see the modules ordered, shared and tied.
ORDERED, SHARED, TIED = range(3)

# What a cell belongs to.
AT_STATION, AT_JUNCTION, AT_SINK = range(3)

# How a cell picks one of its links.
BY_CHANCE, IN_TURN, SHORTEST_QUEUE, AS_LISTED = range(4)

# Where a law's values come from.
CONSTANT, EXPONENTIAL, BUFFERED, MODULATED = range(4)

# Where a job is at an ORDERED station. A job in OVERTIME has a server whose shift has ended.
WAITING, RUNNING, ORBITING, OVERTIME = range(4)

# What the log can record. The first four are the ways in which a visit ends.
SERVED, ABANDONED, BLOCKED, BALKED, JOINED, EMITTED = range(6)

# The kinds of timer, in the order in which simultaneous events happen.
COMPLETION, SHIFT, ALARM, ARRIVAL = range(4)


def _record(**fields: Any) -> np.dtype:
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


HEAP = _record(root=int, newest=int)

# Heaps order nodes by (rank, key, serial). Job j owns the nodes 2j and 2j + 1.
NODE = _record(rank=int, key=float, serial=int, child=int, sibling=int, previous=int)

JOB = _record(
    cell=int,
    state=int,
    serial=int,  # counts arrivals at stations, over the whole network
    following=int,  # the next job in transit, or the next free row
    phase=int,  # where a MODULATED service will leave its process
    retrials=int,
    demand=float,  # the whole service time
    remaining=float,  # as of the last time it stopped running
    patience=float,  # how much longer it will wait
    entered=float,
    started=float,  # NaN until then
)

# Jobs that are served at one rate.
POOL = _record(
    members=HEAP,  # by the level at which they finish
    unstarted=HEAP,
    jobs=int,
    level=float,  # rises by the service that each member receives
    rate=float,  # servers per member
    since=float,  # the station's clock when `level` was last brought up to date
    rank=int,
    weight=float,
    following=int,  # the station's next pool that has jobs
)

STATION = _record(
    family=int,
    # A job's key is by_demand * demand + by_remaining * remaining, and ties go by by_arrival * serial.
    by_demand=float,
    by_remaining=float,
    by_arrival=int,
    at_random=bool,
    preempts=bool,
    restarts=bool,  # an interrupted job starts over with a fresh service time
    interrupts=bool,  # it preempts or has a schedule, so it keeps `victims`
    weighs_classes=bool,  # a weight belongs to a class, not to each of its jobs
    exhaustive=bool,  # a server finishes its job when its shift ends
    servers=int,
    capacity=int,
    waiting_room=int,  # a second limit, which follows the number of servers
    speeds=int,  # where the speeds with 1, 2, ... jobs start in `numbers`
    speed_count=int,
    shifts=int,  # where the (time, servers) pairs of a cycle start in `numbers`
    shift_count=int,
    period=float,  # of the cycle; infinite if it does not repeat
    shift_timer=int,
    alarm_timer=int,
    # The rest changes during a run.
    shifts_done=int,
    shift_time=float,  # of the next change
    jobs=int,
    expected=int,  # jobs in transit to it
    busy=int,
    clock=float,  # the service that a job with a server of its own would have received so far
    updated=float,
    speed=float,
    race=float,  # the key of the latest job to be picked at random
    waiting=HEAP,
    running=HEAP,  # by the clock at which they finish
    victims=HEAP,  # the same jobs, worst first
    alarms=HEAP,  # abandonments and retrials, by time
    pool=int,  # SHARED: the first pool with jobs. TIED: the pool that gets the servers left over
    due=int,  # SHARED: the pool of the next completion. TIED: the kind of the next event
)

# One class at one node.
CELL = _record(
    place=int,
    station=int,
    rank=int,
    pool=int,
    closed=bool,
    capacity=int,
    law=int,  # of service times, or of times between arrivals
    patience_law=int,
    retrial_law=int,
    most_retrials=int,
    balking=int,  # where its (fewest jobs, most jobs, probability) triples start in `numbers`
    balking_end=int,
    routing=int,
    first_link=int,
    links=int,
    # The rest changes during a run.
    turn=int,
    turns_taken=int,
    jobs=int,
    expected=int,
    serving=int,
    area=float,  # the time integral of `jobs`, up to `area_until`
    area_until=float,
    work=float,  # the service given, up to the clock or level `work_until`
    work_until=float,
    arrivals=int,  # lost ones included
    completions=int,
)

# `share` is a cumulative probability, or a number of turns.
LINK = _record(target=int, share=float)

LAW = _record(
    kind=int,
    scale=float,
    position=int,  # in `numbers`: the next value, or a table of phases
    refill_at=int,
    phases=int,
    phase=int,
)

TIMER = _record(kind=int, owner=int, absolute=bool)  # `absolute`: its law gives times, not gaps

CALENDAR = _record(time=float, timer=int)

ENTRY = _record(time=float, entered=float, started=float, cell=int, kind=int)

CONTROL = _record(
    now=float,
    steps=int,
    services=int,  # completions, and services that a closed job must repeat as its next station is full
    serial=int,
    free=int,
    free_rows=int,
    first_in_transit=int,
    last_in_transit=int,
    logs=int,  # a bit for each kind of entry to record
    logged=int,
    log_by_serial=bool,  # each visit has its own row, and the log never fills
    needs_care=bool,  # job rows or the log are about to run out, or...
    needs_refill=bool,  # ...a buffer of random values is
)


class Simulation(NamedTuple):
    control: Rows  # one row
    calendar: Rows
    timers: Rows  # station i has timer i for its completions
    stations: Rows
    cells: Rows
    links: Rows
    laws: Rows
    numbers: Rows
    jobs: Rows
    nodes: Rows
    pools: Rows  # of SHARED stations
    groups: Rows  # the pools of TIED stations; each borrows a row of `jobs` and its nodes
    log: Rows
