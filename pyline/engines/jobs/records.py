"""The arrays that hold a simulation. Their types are fixed, so a compiled loop serves any model."""

from typing import Any, NamedTuple

from pyline.checks import Floats
from pyline.jit import record

Row = Any  # one record of these arrays; it is a view, so setting a field changes the array
Rows = Any

# True, or None if the model has no use for some code, which numba then leaves out. See `loop.run_events`.
Switch = bool | None

INDEX, COUNT, REAL, FLAG = "u4", "i8", "f8", "?"  # unsigned indices spare numba's check for negative ones

NIL = 0  # the null link: row 0 of jobs, nodes, pools, laws, groups and skills is a sentinel
UNLIMITED = 2**62
UNDRAWN = -1.0  # a service time that is drawn when service starts

# The families of stations: see `servers`.
ORDERED, SHARED, MULTILEVEL, GROUPED = range(4)

# What a job does at a pair: it visits a station, leaves by the sink, or is acted on by a junction.
VISIT, LEAVE, PASS, FORK, JOIN = range(5)

# How a pair picks one of its links.
BY_CHANCE, IN_TURN, SHORTEST_QUEUE, AS_LISTED = range(4)

# What a finished job does if its next station is full: it goes and is lost, is served again, or waits.
MOVE_ON, REPEAT, HOLD = range(3)

# A job that waits for room is HELD. Once it has some, it is RELEASED until it has left its server.
UNBLOCKED, HELD, RELEASED = range(3)

# Where a law's values come from.
CONSTANT, EXPONENTIAL, BUFFERED, MODULATED = range(4)

# What the log can record. The first four are the ways in which a visit ends; the last is of the origin.
SERVED, ABANDONED, BLOCKED, BALKED, JOINED, EMITTED, MOVED = range(7)

# The kinds of timer, in the order in which simultaneous events happen.
COMPLETION, MODE_CHANGE, TIMEOUT, ARRIVAL = range(4)

# Why the loop returns. From UNKNOWN_EVENT on, it has met a code for which it has no branch.
FINISHED, PAUSED, UNKNOWN_EVENT, UNKNOWN_FAMILY, UNKNOWN_ROUTING, UNKNOWN_ACTION, UNKNOWN_LAW = range(7)


# `slack` is the rounding that its keys inherit from the clock, beyond that of their own size.
HEAP = record(root=INDEX, newest=INDEX, slack=REAL)

# Heaps order nodes by (rank, key, tiebreak). Job j owns the nodes 2j and 2j + 1.
NODE = record(rank=COUNT, key=REAL, tiebreak=COUNT, child=INDEX, sibling=INDEX, previous=INDEX)

JOB = record(
    pair=INDEX,
    next=INDEX,  # in the pending moves, the free rows, or a parent and its children that wait at a join
    orbits=FLAG,
    blocking="u1",
    target=INDEX,  # the pair at which it waits for room
    skill=INDEX,  # by which a group serves it
    parent=INDEX,
    forked="i4",  # of a parent: its children in all,
    under_way="i4",  # those that have neither reached a join nor left,
    gathered="i4",  # and those that have reached a join
    sequence=COUNT,  # numbers the arrivals at stations, over the whole network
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
    next=INDEX,  # the station's next pool that has jobs
)

# A group of like servers. A station has these fields too: unless it is GROUPED, it is its own only group.
_SERVERS: dict[str, Any] = {
    "servers": COUNT,  # that can serve now: those on duty, less the held ones
    "busy": COUNT,
    "held": COUNT,  # by finished jobs that wait for room
    "on_duty": COUNT,
    "most_servers": COUNT,
    "mode_speed": REAL,
    "preemptible": HEAP,  # the jobs in service, worst first, if it `interrupts`
    "interrupts": FLAG,
    "exhaustive": FLAG,  # a server finishes its job when its shift ends
}

GROUP = record(**_SERVERS, first_skill=COUNT, skill_end=COUNT, next=INDEX)

SKILL = record(group=INDEX, pair=INDEX, speed=REAL)

STATION = record(
    **_SERVERS,
    at_random=FLAG,
    preempts=FLAG,
    restarts=FLAG,  # an interrupted job starts over with a fresh service time
    weighs_classes=FLAG,  # a weight belongs to a class, not to each of its jobs
    family=COUNT,
    # A job's key is by_demand * demand + by_remaining * remaining, and ties go by by_arrival * sequence.
    by_demand=REAL,
    by_remaining=REAL,
    by_arrival=COUNT,
    capacity=COUNT,
    waiting_room=COUNT,  # a second limit, which follows the number of servers
    speeds=COUNT,  # where the speeds with 1, 2, ... jobs start in `numbers`
    speed_count=COUNT,
    first_pair=COUNT,
    pair_end=COUNT,
    first_mode_timer=COUNT,
    mode_timer_end=COUNT,
    timeout_timer=INDEX,
    first_group=INDEX,
    # The rest changes during a run.
    next_mode_change=REAL,
    jobs=COUNT,
    expected=COUNT,  # jobs on their way to it
    orbiting=COUNT,  # of `jobs`
    blocked=COUNT,  # jobs elsewhere that wait for room here
    clock=REAL,  # the service that a job with a server of its own would have received so far
    updated=REAL,
    speed=REAL,  # the mode's speed times the load factor
    picked_key=REAL,  # of the latest job to be picked at random
    waiting=HEAP,
    running=HEAP,  # by the clock at which they finish
    timeouts=HEAP,  # abandonments and retrials, by time
    orbit=HEAP,  # the jobs that retry at a constant rate for ever, by `orbit_clock`
    orbit_clock=REAL,  # runs only while a server is free, since other retrials would change nothing
    retry_time=REAL,  # when the first of them retries; infinite while that clock stands
    pool=INDEX,  # SHARED: the first pool with jobs. MULTILEVEL: the cohort that gets the servers left over
    due=COUNT,  # SHARED: the pool of the next completion. MULTILEVEL: the kind of the next event
)

# One class at one node. The last pair is the sink.
PAIR = record(
    action=COUNT,
    station=INDEX,
    pool=INDEX,
    rank=COUNT,
    closed=FLAG,
    when_blocked="u1",
    law=INDEX,  # of service times, or of times between arrivals
    capacity=COUNT,
    routing=COUNT,
    first_link=INDEX,
    links=COUNT,
    # These change during a run.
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
    # Only some models use the rest.
    patience_law=INDEX,
    retrial_law=INDEX,
    most_retrials=COUNT,
    balking=COUNT,  # where its (fewest jobs, most jobs, probability) triples start in `numbers`
    balking_end=COUNT,
    quorum=COUNT,  # of a join
    waiting=HEAP,  # at a GROUPED station
    blocked=HEAP,  # the jobs that wait for room here, oldest first
)

# `share` is a cumulative probability, a number of turns, or the mean number of a fork's children.
LINK = record(target=INDEX, share=REAL)

LAW = record(
    kind=COUNT,
    scale=REAL,
    position=COUNT,  # in `numbers`: the next value, or a table of phases
    refill_at=COUNT,
    phases=COUNT,
    phase=COUNT,
)

# A mode lasts for a time of the law `duration` or, without one, until the time `end` of its cycle.
MODE = record(servers=COUNT, speed=REAL, end=REAL, duration=INDEX)

TIMER = record(
    kind=COUNT,
    owner=INDEX,  # a station, or the pair of a source
    absolute=FLAG,  # a source's law gives times, not gaps
    # A MODE_CHANGE timer takes a group, or if that is NIL the station, through a cycle of modes.
    group=INDEX,
    first_mode=INDEX,
    modes=COUNT,
    period=REAL,
    changes=COUNT,  # so far
)

ENTRY = record(time=REAL, entered=REAL, started=REAL, overtime=REAL, pair=INDEX, kind=INDEX)

CONTROL = record(
    now=REAL,  # like all times in these arrays, it counts from `origin`
    origin=REAL,
    horizon=REAL,  # an event after this time moves the origin
    steps=COUNT,
    services=COUNT,  # completions, services that a blocked job repeats, and some failed retrials
    failed_retrials=COUNT,  # in crowded orbits
    arrivals=COUNT,  # at stations
    initial_jobs=COUNT,  # the first of those
    free=INDEX,
    free_rows=COUNT,
    rows_per_step=COUNT,  # the most that one step can take
    first_move=INDEX,  # the queue of pending moves
    last_move=INDEX,
    logs=COUNT,  # a bit for each kind of entry to record
    logged=COUNT,
    log_by_arrival=FLAG,  # each visit has its own row, and the log never fills
    paused=FLAG,  # the loop must return: a buffer is about to run out, or there is an error
    streams_low=FLAG,  # that buffer is one of random values
    error=COUNT,
)


class Simulation(NamedTuple):
    control: Rows  # one row
    calendar: Floats  # when each timer is due
    timers: Rows  # station i has timer i for its completions
    stations: Rows
    pairs: Rows
    links: Rows
    laws: Rows
    numbers: Rows
    jobs: Rows
    nodes: Rows
    pools: Rows  # of SHARED stations
    cohorts: Rows  # the pools of MULTILEVEL stations; each borrows a row of `jobs` and its nodes
    log: Rows
    modes: Rows  # None without `features`
    groups: Rows  # None without `coupling`, like `skills`
    skills: Rows
