"""Moving the origin of the clock to the present, so that short times keep their digits late in a run."""

from pyline.engines.jobs.heap import successor
from pyline.engines.jobs.records import MOVED, MULTILEVEL, NIL, SHARED, Row, Rows, Simulation
from pyline.engines.jobs.rows import clock_at, coincide
from pyline.engines.jobs.servers.pools import level_at, service_clock
from pyline.jit import cold


@cold
def _lower_keys(nodes: Rows, heap: Row, amount: float) -> None:
    node = heap.root
    while node != NIL:
        nodes[node].key -= amount
        node = successor(nodes, heap, node)


@cold
def _move_station(sim: Simulation, station: Row, now: float) -> None:
    clock = clock_at(station, now)
    _lower_keys(sim.nodes, station.running, clock)
    _lower_keys(sim.nodes, station.timeouts, now)
    if station.family == SHARED:
        index = station.pool
        while index != NIL:
            pool = sim.pools[index]
            _lower_keys(sim.nodes, pool.members, level_at(pool, clock))
            pool.level = pool.since = 0.0
            index = pool.next
    elif station.family == MULTILEVEL:
        _lower_keys(sim.nodes, station.preemptible, clock)
        if station.pool != NIL:
            sim.cohorts[station.pool].since -= clock
        node = station.running.root
        while node != NIL:
            sim.cohorts[node // 2].since -= clock
            node = successor(sim.nodes, station.running, node)
    else:
        _lower_keys(sim.nodes, station.preemptible, -station.by_remaining * clock)
    station.clock = station.updated = 0.0
    station.next_mode_change -= now
    station.retry_time -= now


@cold
def move_origin(sim: Simulation, now: float) -> None:
    """Call this time 0 from here on. No move may be pending, and no timer be due before it."""
    control = sim.control[0]
    for index in range(len(sim.pairs)):
        pair = sim.pairs[index]
        pair.work_until -= service_clock(sim.pools, sim.stations[pair.station], pair, now)
        pair.area_until -= now
    for index in range(len(sim.stations)):
        _move_station(sim, sim.stations[index], now)
    for index in range(len(sim.jobs)):
        sim.jobs[index].entered -= now
    for index in range(1, len(sim.calendar)):
        sim.calendar[index] = 0.0 if coincide(now, sim.calendar[index]) else sim.calendar[index] - now
    control.origin += now
    control.now = 0.0
    if control.logs:
        sim.log[control.logged].time, sim.log[control.logged].kind = now, MOVED
        control.logged += 1
        control.paused |= control.logged >= len(sim.log)
