"""How a visit to a station begins and ends: admission, balking, retrials, abandonment and the log."""

from math import inf, nan

from numpy.random import Generator

from pyline.engines.jobs.draws import draw, draw_demand
from pyline.engines.jobs.heap import push, remove
from pyline.engines.jobs.ordered import ALARM_KIND_SHIFT, GIVE_UP, RETRY, set_alarm
from pyline.engines.jobs.records import (
    ABANDONED,
    BALKED,
    BLOCKED,
    EXPONENTIAL,
    JOINED,
    MODULATED,
    NONE,
    UNDRAWN,
    UNLIMITED,
    Row,
    Rows,
    Simulation,
)
from pyline.engines.jobs.rows import coincide, count_jobs, free_row
from pyline.jit import cold, hot

# In a crowded orbit, one in so many failed retrials counts as a service, so that `samples` bounds the work.
CROWDED_ORBIT, RETRIALS_PER_SERVICE = 100, 16


@cold
def _write_entry(control: Row, log: Rows, job: Row, kind: int) -> None:
    entry = log[job.serial if control.log_by_serial else control.logged]
    entry.time, entry.entered, entry.started = control.now, job.entered, job.started
    entry.cell, entry.kind, entry.overtime = job.cell, kind, job.overtime
    control.logged += 1
    if control.logged >= len(log):
        control.needs_care = True


@hot
def note(control: Row, log: Rows, job: Row, kind: int) -> None:
    if control.logs >> kind & 1:
        _write_entry(control, log, job, kind)


@hot
def leave(control: Row, log: Rows, cell: Row, job: Row, outcome: int) -> None:
    count_jobs(cell, control.now, -1)
    note(control, log, job, outcome)


@cold
def _balks(numbers: Rows, cell: Row, present: int, rng: Generator) -> bool:
    for rule in range(cell.balking, cell.balking_end, 3):
        if numbers[rule] <= present <= numbers[rule + 1]:
            return rng.random() < numbers[rule + 2]
    return False


@hot
def admit(sim: Simulation, station: Row, index: int, rng: Generator) -> int:
    """Let an arriving job in, or lose it. Return it if it is now to be served or to wait."""
    control, job = sim.control[0], sim.jobs[index]
    cell = sim.cells[job.cell]
    cell.arrivals += 1
    job.serial, job.entered, job.patience, job.overtime = control.serial, control.now, inf, nan
    job.started = nan if control.log_by_serial else 0.0  # only a trace reports it
    control.serial += 1
    # Lost jobs draw too, so that the nth arrival always gets the nth value of a trace.
    if sim.laws[cell.law].kind == MODULATED:
        job.demand = job.remaining = UNDRAWN
    else:
        draw_demand(sim, job, rng)
    if cell.patience_law != NONE:
        job.patience = draw(control, sim.numbers, sim.laws[cell.patience_law], rng)
    outcome = JOINED
    is_full = station.jobs >= station.capacity or station.jobs - station.servers >= station.waiting_room
    if (is_full or cell.jobs >= cell.capacity) and not cell.closed:
        outcome = BLOCKED
    elif cell.balking != cell.balking_end and _balks(sim.numbers, cell, station.jobs, rng):
        outcome = BALKED
    note(control, sim.log, job, outcome)
    if outcome != JOINED:
        free_row(control, sim.jobs, index)
        return NONE
    station.jobs += 1
    count_jobs(cell, control.now, 1)
    if cell.retrial_law == NONE:
        return index
    job.retrials = 0
    return _try_for_server(sim, station, index, rng)


@cold
def _try_for_server(sim: Simulation, station: Row, index: int, rng: Generator) -> int:
    """Return the job if a server is free. Otherwise it orbits until it retries or gives up."""
    if station.jobs - station.orbiting <= station.servers:
        return index
    control, job = sim.control[0], sim.jobs[index]
    cell = sim.cells[job.cell]
    job.orbits = True
    station.orbiting += 1
    delay = inf
    if job.retrials < cell.most_retrials:
        delay = draw(control, sim.numbers, sim.laws[cell.retrial_law], rng)
    else:
        job.patience = 0.0
    if (
        sim.laws[cell.retrial_law].kind == EXPONENTIAL
        and job.patience == inf
        and cell.most_retrials == UNLIMITED
    ):
        push(sim.nodes, station.orbit, 2 * index + 1, 0, station.orbit_clock + delay, job.serial)
        return NONE
    if station.orbiting > CROWDED_ORBIT and job.retrials > 0:
        control.failed_retrials += 1
        control.services += control.failed_retrials % RETRIALS_PER_SERVICE == 0
    kind = RETRY if coincide(control.now + job.patience, control.now + delay) else GIVE_UP
    delay = min(delay, job.patience)
    job.patience -= delay
    job.retrials += 1
    set_alarm(sim.nodes, station, index, job, control.now + delay, kind)
    return NONE


@cold
def _retry_time(nodes: Rows, station: Row, now: float) -> float:
    """Bring the orbit's clock up to date, and let it run if a server is free."""
    key = nodes[station.orbit.root].key
    if station.retry_time < inf:
        station.orbit_clock = key - (station.retry_time - now)
    is_free = station.jobs - station.orbiting < station.servers
    station.retry_time = now + max(key - station.orbit_clock, 0.0) if is_free else inf
    return station.retry_time


@hot
def next_alarm(nodes: Rows, station: Row, now: float) -> float:
    """When a job next retries or gives up. Call it after every event at the station."""
    time = nodes[station.alarms.root].key if station.alarms.root != NONE else inf
    return time if station.orbit.root == NONE else min(time, _retry_time(nodes, station, now))


@cold
def _leave_orbit(nodes: Rows, station: Row, jobs: Rows) -> int:
    node = station.orbit.root
    remove(nodes, station.orbit, node)
    station.orbit_clock, station.retry_time = nodes[node].key, inf
    station.orbiting -= 1
    jobs[node // 2].orbits = False
    return node // 2


@hot
def ring_alarm(sim: Simulation, station: Row, rng: Generator) -> int:
    """A job retries or gives up. Return it if it has found a server."""
    node = station.alarms.root
    if node == NONE or station.retry_time < sim.nodes[node].key:
        return _leave_orbit(sim.nodes, station, sim.jobs)
    index = node // 2
    job = sim.jobs[index]
    remove(sim.nodes, station.alarms, node)
    if job.orbits:
        job.orbits = False
        station.orbiting -= 1
    else:
        remove(sim.nodes, station.waiting, 2 * index)
    if sim.nodes[node].serial >> ALARM_KIND_SHIFT == RETRY:
        return _try_for_server(sim, station, index, rng)
    station.jobs -= 1
    leave(sim.control[0], sim.log, sim.cells[job.cell], job, ABANDONED)
    free_row(sim.control[0], sim.jobs, index)
    return NONE
