"""The arrays that hold a simulation. Their types are fixed, so one compiled loop serves every model."""

from typing import Any, NamedTuple

from pyline.checks import Floats
from pyline.jit import record

Row = Any  # one record of these arrays; it is a view, so setting a field changes the array
Rows = Any

INDEX, COUNT, REAL, FLAG = "u4", "i8", "f8", "?"  # unsigned indices spare numba's check for negative ones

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

# What the log can record. The first four are the ways in which a visit ends; the last is of the origin.
SERVED, ABANDONED, BLOCKED, BALKED, JOINED, EMITTED, MOVED = range(7)

# The kinds of timer, in the order in which simultaneous events happen.
COMPLETION, SHIFT, ALARM, ARRIVAL = range(4)


# `slack` is the rounding that its keys inherit from the clock, beyond that of their own size.
HEAP = record(root=INDEX, newest=INDEX, slack=REAL)

# Heaps order nodes by (rank, key, serial). Job j owns the nodes 2j and 2j + 1.
NODE = record(rank=COUNT, key=REAL, serial=COUNT, child=INDEX, sibling=INDEX, previous=INDEX)

JOB = record(
    cell=INDEX,
    following=INDEX,  # the next job in transit, or the next free row
    orbits=FLAG,
    serial=COUNT,  # counts arrivals at stations, over the whole network
    phase=COUNT,  # where a MODULATED service will leave its process
    retrials=COUNT,
    demand=REAL,  # the whole service time
    remaining=REAL,  # as of the last time it stopped running
    patience=REAL,  # how much longer it will wait
    entered=REAL,
    started=REAL,  # NaN until then; pools give their station's clock, which in a trace is the time
    overtime=REAL,  # when its server's shift ended; NaN if it has not
)

# Jobs that are served at one rate.
POOL = record(
    members=HEAP,  # by the level at which they finish
    unstarted=HEAP,
    jobs=COUNT,
    level=REAL,  # rises by the service that each member receives
    rate=REAL,  # servers per member
    since=REAL,  # the station's clock when `level` was last brought up to date
    rank=COUNT,
    weight=REAL,
    following=INDEX,  # the station's next pool that has jobs
)

STATION = record(
    family=COUNT,
    # A job's key is by_demand * demand + by_remaining * remaining, and ties go by by_arrival * serial.
    by_demand=REAL,
    by_remaining=REAL,
    by_arrival=COUNT,
    at_random=FLAG,
    preempts=FLAG,
    restarts=FLAG,  # an interrupted job starts over with a fresh service time
    interrupts=FLAG,  # it preempts or has a schedule, so it keeps `victims`
    weighs_classes=FLAG,  # a weight belongs to a class, not to each of its jobs
    exhaustive=FLAG,  # a server finishes its job when its shift ends
    servers=COUNT,
    capacity=COUNT,
    waiting_room=COUNT,  # a second limit, which follows the number of servers
    speeds=COUNT,  # where the speeds with 1, 2, ... jobs start in `numbers`
    speed_count=COUNT,
    shifts=COUNT,  # where the (time, servers, pace) triples of a cycle start in `numbers`
    shift_count=COUNT,
    period=REAL,  # of the cycle; infinite if it does not repeat
    shift_timer=INDEX,
    alarm_timer=INDEX,
    # The rest changes during a run.
    shifts_done=COUNT,
    shift_time=REAL,  # of the next change
    jobs=COUNT,
    expected=COUNT,  # jobs in transit to it
    orbiting=COUNT,  # of `jobs`
    busy=COUNT,
    clock=REAL,  # the service that a job with a server of its own would have received so far
    updated=REAL,
    pace=REAL,  # of the present shift
    speed=REAL,  # the pace times the load factor
    race=REAL,  # the key of the latest job to be picked at random
    waiting=HEAP,
    running=HEAP,  # by the clock at which they finish
    victims=HEAP,  # the same jobs, worst first
    alarms=HEAP,  # abandonments and retrials, by time
    orbit=HEAP,  # the jobs that retry at a constant rate for ever, by `orbit_clock`
    orbit_clock=REAL,  # runs only while a server is free, since other retrials would change nothing
    retry_time=REAL,  # when the first of them retries; infinite while that clock stands
    pool=INDEX,  # SHARED: the first pool with jobs. TIED: the pool that gets the servers left over
    due=COUNT,  # SHARED: the pool of the next completion. TIED: the kind of the next event
)

# One class at one node.
CELL = record(
    place=COUNT,
    station=INDEX,
    rank=COUNT,
    pool=INDEX,
    closed=FLAG,
    capacity=COUNT,
    law=INDEX,  # of service times, or of times between arrivals
    patience_law=INDEX,
    retrial_law=INDEX,
    most_retrials=COUNT,
    balking=COUNT,  # where its (fewest jobs, most jobs, probability) triples start in `numbers`
    balking_end=COUNT,
    routing=COUNT,
    first_link=INDEX,
    links=COUNT,
    # The rest changes during a run.
    turn=COUNT,
    turns_taken=COUNT,
    jobs=COUNT,
    expected=COUNT,
    serving=COUNT,
    area=REAL,  # the time integral of `jobs`, up to `area_until`
    area_until=REAL,
    work=REAL,  # the service given, up to the clock or level `work_until`
    work_until=REAL,
    arrivals=COUNT,  # lost ones included
    completions=COUNT,
)

# `share` is a cumulative probability, or a number of turns.
LINK = record(target=INDEX, share=REAL)

LAW = record(
    kind=COUNT,
    scale=REAL,
    position=COUNT,  # in `numbers`: the next value, or a table of phases
    refill_at=COUNT,
    phases=COUNT,
    phase=COUNT,
)

TIMER = record(kind=COUNT, owner=INDEX, absolute=FLAG)  # `absolute`: its law gives times, not gaps

ENTRY = record(time=REAL, entered=REAL, started=REAL, overtime=REAL, cell=INDEX, kind=INDEX)

CONTROL = record(
    now=REAL,  # like all times in these arrays, it counts from `origin`
    origin=REAL,
    horizon=REAL,  # an event after this time moves the origin
    steps=COUNT,
    services=COUNT,  # completions, services that a blocked closed job repeats, and some failed retrials
    failed_retrials=COUNT,  # in crowded orbits
    serial=COUNT,
    free=INDEX,
    free_rows=COUNT,
    first_in_transit=INDEX,
    last_in_transit=INDEX,
    logs=COUNT,  # a bit for each kind of entry to record
    logged=COUNT,
    log_by_serial=FLAG,  # each visit has its own row, and the log never fills
    needs_care=FLAG,  # job rows or the log are about to run out, or...
    needs_refill=FLAG,  # ...a buffer of random values is
)


class Simulation(NamedTuple):
    control: Rows  # one row
    calendar: Floats  # when each timer is due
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
