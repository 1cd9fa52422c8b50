"""Stations where a job has a whole server or waits: FCFS, SIRO, SJF, SRPT, priorities and their kin.

A job's first node is in `waiting` or `running`. Its second is in `preemptible` while it runs on a group of
servers that may interrupt it. Here that group is the station itself.
"""

from math import inf, isnan, nan

from numpy.random import Generator

from pyline.engines.jobs.draws import draw_demand, exponential
from pyline.engines.jobs.features.patience import pause_patience, start_patience
from pyline.engines.jobs.heap import leads, push, remove
from pyline.engines.jobs.records import NIL, UNDRAWN, Row, Rows, Simulation
from pyline.engines.jobs.rows import coincide, contenders, count_serving, slack, waiting_line
from pyline.jit import cold, hot


@hot
def wait(sim: Simulation, station: Row, index: int, rng: Generator) -> None:
    job = sim.jobs[index]
    pair = sim.pairs[job.pair]
    if station.at_random:
        # Keys ahead of the last winner's by an exponential time stay so, which makes every pick uniform.
        key = station.picked_key + exponential(rng)
    else:
        key = station.by_demand * job.demand + station.by_remaining * job.remaining
        station.waiting.slack = slack(station.by_remaining * station.clock)
    push(sim.nodes, waiting_line(station, pair), 2 * index, pair.rank, key, station.by_arrival * job.sequence)
    start_patience(sim.nodes, station, job, index, sim.control[0].now)


@hot
def start(sim: Simulation, station: Row, group: Row, index: int) -> None:
    job = sim.jobs[index]
    pair = sim.pairs[job.pair]
    if isnan(job.started):
        job.started = sim.control[0].now
    group.busy += 1
    count_serving(pair, station.clock, 1)
    finish = station.clock + job.remaining
    push(sim.nodes, station.running, 2 * index, 0, finish, job.sequence)
    if group.interrupts:
        key = station.by_demand * job.demand + station.by_remaining * finish
        push(
            sim.nodes, group.preemptible, 2 * index + 1, -pair.rank, -key, -station.by_arrival * job.sequence
        )


@hot
def stop(sim: Simulation, station: Row, group: Row, index: int) -> None:
    """Take a job off its server, whether it is finished or not."""
    job = sim.jobs[index]
    remove(sim.nodes, station.running, 2 * index)
    count_serving(sim.pairs[job.pair], station.clock, -1)
    if not isnan(job.overtime):
        station.jobs += 1  # it had left the count, and is about to leave it again
        return
    group.busy -= 1
    if group.interrupts:
        remove(sim.nodes, group.preemptible, 2 * index + 1)


@cold
def _outranks(nodes: Rows, station: Row) -> bool:
    """Whether the best waiting job should replace the worst running one."""
    best, worst = nodes[station.waiting.root], nodes[station.preemptible.root]
    if best.rank != -worst.rank:
        return best.rank < -worst.rank
    key = -worst.key - station.by_remaining * station.clock
    return leads(station.waiting, best.key, key, best.tiebreak < -worst.tiebreak)


@hot
def take_best(sim: Simulation, station: Row, line: Row) -> int:
    node = line.root
    station.picked_key = sim.nodes[node].key
    remove(sim.nodes, line, node)
    pause_patience(sim.nodes, station, sim.jobs[node // 2], node // 2, sim.control[0].now)
    return node // 2


@hot
def interrupt_worst(sim: Simulation, station: Row, group: Row) -> int:
    index = group.preemptible.root // 2
    job = sim.jobs[index]
    job.remaining = UNDRAWN if station.restarts else max(sim.nodes[2 * index].key - station.clock, 0.0)
    if coincide(job.started, sim.control[0].now):
        job.started = nan  # a service of no length is no start
    stop(sim, station, group, index)
    return index


@hot
def _must_interrupt(nodes: Rows, station: Row) -> bool:
    if station.busy != station.servers:
        return station.busy > station.servers
    contested = station.busy > 0 and station.waiting.root != NIL
    return station.preempts and contested and not station.at_random and _outranks(nodes, station)


@hot
def settle_ordered(sim: Simulation, station: Row, newcomer: int, rng: Generator) -> float:
    """Take in the newcomer, if any, and give the servers to the right jobs. Return the next finishing clock.

    No job starts until a change of mode that is due at this instant has happened.
    """
    may_start = not coincide(sim.control[0].now, station.next_mode_change)
    redrawing = station.at_random and station.preempts and contenders(station) > station.servers
    index, starts = newcomer, may_start and station.busy < station.servers
    while True:
        if index != NIL:
            if starts:
                if sim.jobs[index].remaining == UNDRAWN:
                    draw_demand(sim, sim.jobs[index], rng)
                start(sim, station, station, index)
            else:
                wait(sim, station, index, rng)
        redrawing = redrawing and station.busy > 0
        if station.interrupts and (redrawing or _must_interrupt(sim.nodes, station)):
            index, starts = interrupt_worst(sim, station, station), False
        elif station.busy < station.servers and station.waiting.root != NIL and may_start:
            index, starts = take_best(sim, station, station.waiting), True
        else:
            return sim.nodes[station.running.root].key if station.running.root != NIL else inf
