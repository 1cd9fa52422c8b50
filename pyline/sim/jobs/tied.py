"""Stations where jobs catch up with each other and then share: FB and LRPT.

A job's level is its attained service under FB, and minus its remaining service under LRPT. The lowest levels
are served, and jobs at one level form a group for good. Groups in `running` have a server for each member,
the next one (the edge) shares the servers left over, and the rest are in `waiting`.
"""

from math import inf

from pyline.checks import Floats
from pyline.jit import cold, kernel
from pyline.sim.jobs.heap import absorb, push, remove, successor
from pyline.sim.jobs.records import NONE, TIED, Row, Rows
from pyline.sim.jobs.rows import free_row, note_starts, take_row

RUNNING_FINISHES, EDGE_FINISHES, RUNNING_MEETS_EDGE, EDGE_MEETS_WAITING = range(4)


@cold
def _level(group: Row, clock: float) -> float:
    group.level += group.rate * (clock - group.since)
    group.since = clock
    return group.level


@cold
def _run(nodes: Rows, station: Row, group: Row, index: int) -> None:
    group.rate, group.since = 1.0, station.clock
    station.busy += group.jobs
    finish = station.clock + (nodes[group.members.root].key - group.level)
    push(nodes, station.running, 2 * index, 0, finish, index)
    push(nodes, station.victims, 2 * index + 1, 0, station.clock - group.level, index)


@cold
def _halt(nodes: Rows, station: Row, group: Row, index: int) -> None:
    _level(group, station.clock)
    group.rate = 0.0
    station.busy -= group.jobs
    remove(nodes, station.running, 2 * index)
    remove(nodes, station.victims, 2 * index + 1)


@cold
def _wait(nodes: Rows, station: Row, group: Row, index: int) -> None:
    group.rate = 0.0
    push(nodes, station.waiting, 2 * index, 0, group.level, index)


@cold
def _find_edge(jobs: Rows, nodes: Rows, groups: Rows, station: Row, now: float) -> None:
    """Move groups between `running`, the edge and `waiting` until each is where it belongs."""
    while True:
        index = station.pool
        if index != NONE:
            _level(groups[index], station.clock)
        if station.busy > station.servers:
            if index != NONE:
                _wait(nodes, station, groups[index], index)
            station.pool = station.victims.root >> 1
            _halt(nodes, station, groups[station.pool], station.pool)
        elif index == NONE and station.waiting.root != NONE:
            station.pool = station.waiting.root >> 1
            remove(nodes, station.waiting, station.waiting.root)
        elif index != NONE and station.busy + groups[index].jobs <= station.servers:
            _run(nodes, station, groups[index], index)
            note_starts(jobs, nodes, groups[index], now)
            station.pool = NONE
        else:
            return


@cold
def join_tied(control: Row, jobs: Rows, nodes: Rows, groups: Rows, station: Row, index: int) -> None:
    job = jobs[index]
    founded = take_row(control, jobs)
    group = groups[founded]
    group.jobs, group.level = 1, station.by_remaining * job.demand
    push(nodes, group.members, 2 * index, 0, group.level + job.demand, job.serial)
    push(nodes, group.unstarted, 2 * index + 1, 0, 0.0, job.serial)
    _find_edge(jobs, nodes, groups, station, control.now)
    if station.pool != NONE and group.level >= groups[station.pool].level:
        _wait(nodes, station, group, founded)
        return
    _run(nodes, station, group, founded)
    _find_edge(jobs, nodes, groups, station, control.now)
    if group.rate > 0:
        note_starts(jobs, nodes, group, control.now)


@cold
def _merge_into_edge(control: Row, jobs: Rows, nodes: Rows, groups: Rows, station: Row, index: int) -> None:
    edge, group = groups[station.pool], groups[index]
    edge.level = max(_level(edge, station.clock), group.level)
    edge.jobs += group.jobs
    absorb(nodes, edge.members, group.members)
    absorb(nodes, edge.unstarted, group.unstarted)
    free_row(control, jobs, index)


@cold
def step_tied(control: Row, jobs: Rows, nodes: Rows, groups: Rows, station: Row) -> int:
    """Carry out the event that is due. Return the job that has finished, if one has."""
    if station.due == EDGE_FINISHES:
        index, station.pool = station.pool, NONE
    elif station.due == EDGE_MEETS_WAITING:
        index = station.waiting.root >> 1
        remove(nodes, station.waiting, 2 * index)
    else:
        index = (station.running.root if station.due == RUNNING_FINISHES else station.victims.root) >> 1
        _halt(nodes, station, groups[index], index)
    if station.due >= RUNNING_MEETS_EDGE:
        _merge_into_edge(control, jobs, nodes, groups, station, index)
        return NONE
    group = groups[index]
    node = group.members.root
    group.level = nodes[node].key
    remove(nodes, group.members, node)
    group.jobs -= 1
    if group.jobs == 0:
        free_row(control, jobs, index)
    elif station.due == EDGE_FINISHES:
        group.since, station.pool = station.clock, index
    else:
        _run(nodes, station, group, index)
    return node >> 1


@cold
def settle_tied(jobs: Rows, nodes: Rows, groups: Rows, station: Row, now: float) -> float:
    """Set the rate of the edge, and return the station's clock at the next completion or meeting."""
    _find_edge(jobs, nodes, groups, station, now)
    clock, soonest = station.clock, inf
    if station.running.root != NONE:
        soonest, station.due = nodes[station.running.root].key, RUNNING_FINISHES
    if station.pool == NONE:
        return soonest
    edge = groups[station.pool]
    edge.rate = (station.servers - station.busy) / edge.jobs
    if edge.rate > 0:
        note_starts(jobs, nodes, edge, now)
        finish = clock + (nodes[edge.members.root].key - edge.level) / edge.rate
        if finish < soonest:
            soonest, station.due = finish, EDGE_FINISHES
    if station.victims.root != NONE:
        meeting = clock + (edge.level - _level(groups[station.victims.root >> 1], clock)) / (1 - edge.rate)
        if meeting < soonest:
            soonest, station.due = meeting, RUNNING_MEETS_EDGE
    if edge.rate > 0 and station.waiting.root != NONE:
        meeting = clock + (nodes[station.waiting.root].key - edge.level) / edge.rate
        if meeting < soonest:
            soonest, station.due = meeting, EDGE_MEETS_WAITING
    return soonest


@cold
def _survey(jobs: Rows, nodes: Rows, group: Row, clock: float, work: Floats) -> None:
    level = group.level + group.rate * (clock - group.since)
    node = group.members.root
    while node != NONE:
        job = jobs[node >> 1]
        work[job.cell] += job.demand - (nodes[node].key - level)
        node = successor(nodes, group.members, node)


@kernel
def survey_tied(jobs: Rows, nodes: Rows, groups: Rows, stations: Rows, clocks: Floats, work: Floats) -> None:
    """Add, by cell, the service that the jobs now at TIED stations have had."""
    for index in range(len(stations)):
        station = stations[index]
        if station.family != TIED:
            continue
        _survey(jobs, nodes, groups[station.pool], clocks[index], work)
        for heap in (station.running, station.waiting):
            node = heap.root
            while node != NONE:
                _survey(jobs, nodes, groups[node >> 1], clocks[index], work)
                node = successor(nodes, heap, node)
