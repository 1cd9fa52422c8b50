"""Stations where a job has a whole server or waits: FCFS, SIRO, SJF, SRPT, priorities and their kin.

A job's first node is in `waiting` or `running`. Its second is in `victims` while it runs at a station that
may interrupt it, and in `alarms` or `orbit` while it waits with finite patience or orbits.
"""

from math import inf, isnan, nan

from numpy.random import Generator

from pyline.engines.jobs.draws import draw_demand, exponential
from pyline.engines.jobs.heap import leads, push, remove
from pyline.engines.jobs.records import NONE, UNDRAWN, Row, Rows, Simulation
from pyline.engines.jobs.rows import coincide, count_serving, slack
from pyline.jit import cold, hot

GIVE_UP, RETRY = range(2)  # the kinds of alarm, in the order in which simultaneous ones ring
ALARM_KIND_SHIFT = 62  # an alarm's serial holds its kind in this bit


@hot
def set_alarm(nodes: Rows, station: Row, index: int, job: Row, time: float, kind: int) -> None:
    push(nodes, station.alarms, 2 * index + 1, 0, time, job.serial + (kind << ALARM_KIND_SHIFT))


@hot
def _wait(sim: Simulation, station: Row, index: int, rng: Generator) -> None:
    job = sim.jobs[index]
    if station.at_random:
        # Keys ahead of the last winner's by an exponential time stay so, which makes every pick uniform.
        key = station.race + exponential(rng)
    else:
        key = station.by_demand * job.demand + station.by_remaining * job.remaining
        station.waiting.slack = slack(station.by_remaining * station.clock)
    rank = sim.cells[job.cell].rank
    push(sim.nodes, station.waiting, 2 * index, rank, key, station.by_arrival * job.serial)
    if job.patience < inf:
        set_alarm(sim.nodes, station, index, job, sim.control[0].now + job.patience, GIVE_UP)


@hot
def _start(sim: Simulation, station: Row, index: int, rng: Generator) -> None:
    job = sim.jobs[index]
    cell = sim.cells[job.cell]
    if job.remaining == UNDRAWN:
        draw_demand(sim, job, rng)
    if isnan(job.started):
        job.started = sim.control[0].now
    station.busy += 1
    count_serving(cell, station.clock, 1)
    finish = station.clock + job.remaining
    push(sim.nodes, station.running, 2 * index, 0, finish, job.serial)
    if station.interrupts:
        key = station.by_demand * job.demand + station.by_remaining * finish
        push(sim.nodes, station.victims, 2 * index + 1, -cell.rank, -key, -station.by_arrival * job.serial)


@hot
def stop(sim: Simulation, station: Row, index: int) -> None:
    """Take a job off its server, whether it is finished or not."""
    job = sim.jobs[index]
    remove(sim.nodes, station.running, 2 * index)
    count_serving(sim.cells[job.cell], station.clock, -1)
    if not isnan(job.overtime):
        station.jobs += 1  # it had left the count, and is about to leave it again
        return
    station.busy -= 1
    if station.interrupts:
        remove(sim.nodes, station.victims, 2 * index + 1)


@cold
def _outranks(nodes: Rows, station: Row) -> bool:
    """Whether the best waiting job should replace the worst running one."""
    best, worst = nodes[station.waiting.root], nodes[station.victims.root]
    if best.rank != -worst.rank:
        return best.rank < -worst.rank
    key = -worst.key - station.by_remaining * station.clock
    return leads(station.waiting, best.key, key, best.serial < -worst.serial)


@hot
def _take_best(sim: Simulation, station: Row) -> int:
    node = station.waiting.root
    job = sim.jobs[node // 2]
    station.race = sim.nodes[node].key
    remove(sim.nodes, station.waiting, node)
    if job.patience < inf:
        job.patience = sim.nodes[node + 1].key - sim.control[0].now
        remove(sim.nodes, station.alarms, node + 1)
    return node // 2


@hot
def _interrupt_worst(sim: Simulation, station: Row) -> int:
    index = station.victims.root // 2
    job = sim.jobs[index]
    job.remaining = UNDRAWN if station.restarts else max(sim.nodes[2 * index].key - station.clock, 0.0)
    if coincide(job.started, sim.control[0].now):
        job.started = nan  # a service of no length is no start
    stop(sim, station, index)
    return index


@hot
def end_shifts_after_service(sim: Simulation, station: Row) -> None:
    """Let the servers that are too many finish their jobs, which no longer count as at the station."""
    while station.busy > station.servers:
        sim.jobs[station.victims.root // 2].overtime = sim.control[0].now
        remove(sim.nodes, station.victims, station.victims.root)
        station.busy -= 1
        station.jobs -= 1


@hot
def _must_interrupt(nodes: Rows, station: Row) -> bool:
    if station.busy != station.servers:
        return station.busy > station.servers
    contested = station.busy > 0 and station.waiting.root != NONE
    return station.preempts and contested and not station.at_random and _outranks(nodes, station)


@hot
def settle_ordered(sim: Simulation, station: Row, newcomer: int, rng: Generator) -> float:
    """Place the newcomer, if any, and give the servers to the right jobs. Return the next finishing clock.

    No job starts until a change of shift that is due at this instant has happened.
    """
    may_start = not coincide(sim.control[0].now, station.shift_time)
    redrawing = station.at_random and station.preempts and station.jobs - station.orbiting > station.servers
    index, starts = newcomer, may_start and station.busy < station.servers
    while True:
        if index != NONE:
            if starts:
                _start(sim, station, index, rng)
            else:
                _wait(sim, station, index, rng)
        redrawing = redrawing and station.busy > 0
        if station.interrupts and (redrawing or _must_interrupt(sim.nodes, station)):
            index, starts = _interrupt_worst(sim, station), False
        elif station.busy < station.servers and station.waiting.root != NONE and may_start:
            index, starts = _take_best(sim, station), True
        else:
            return sim.nodes[station.running.root].key if station.running.root != NONE else inf
