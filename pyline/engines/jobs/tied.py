"""Stations where jobs catch up with each other and then share: FB and LRPT.

A job's level is its attained service under FB, and minus its remaining service under LRPT. The lowest levels
are served, and jobs at one level form a group for good. Groups in `running` have a server for each member,
the next one (the edge) shares the servers left over, and the rest are in `waiting`.
"""

from math import inf

from pyline.engines.jobs.heap import absorb, push, remove
from pyline.engines.jobs.pools import add_member, advance_pool, finish_member, level_at
from pyline.engines.jobs.records import NONE, Row, Rows
from pyline.engines.jobs.rows import free_row, take_row
from pyline.jit import cold

RUNNING_FINISHES, EDGE_FINISHES, RUNNING_MEETS_EDGE, EDGE_MEETS_WAITING = range(4)


@cold
def _run(nodes: Rows, station: Row, group: Row, index: int) -> None:
    group.rate, group.since = 1.0, station.clock
    station.busy += group.jobs
    finish = station.clock + (nodes[group.members.root].key - group.level)
    push(nodes, station.running, 2 * index, 0, finish, index)
    push(nodes, station.victims, 2 * index + 1, 0, station.clock - group.level, index)


@cold
def _halt(jobs: Rows, nodes: Rows, station: Row, group: Row, index: int) -> None:
    advance_pool(jobs, nodes, group, station.clock)
    station.busy -= group.jobs
    remove(nodes, station.running, 2 * index)
    remove(nodes, station.victims, 2 * index + 1)


@cold
def _wait(nodes: Rows, station: Row, group: Row, index: int) -> None:
    group.rate = 0.0
    push(nodes, station.waiting, 2 * index, 0, group.level, index)


@cold
def _find_edge(jobs: Rows, nodes: Rows, groups: Rows, station: Row) -> None:
    """Move groups between `running`, the edge and `waiting` until each is where it belongs."""
    while True:
        edge = station.pool
        if station.busy > station.servers:
            if edge != NONE:
                _wait(nodes, station, groups[edge], edge)
            station.pool = station.victims.root // 2
            _halt(jobs, nodes, station, groups[station.pool], station.pool)
        elif edge == NONE and station.waiting.root != NONE:
            station.pool = station.waiting.root // 2
            groups[station.pool].since = station.clock
            remove(nodes, station.waiting, station.waiting.root)
        elif edge != NONE and station.busy + groups[edge].jobs <= station.servers:
            _run(nodes, station, groups[edge], edge)
            station.pool = NONE
        else:
            return


@cold
def join_tied(control: Row, jobs: Rows, nodes: Rows, groups: Rows, station: Row, index: int) -> None:
    founded = take_row(control, jobs)
    group = groups[founded]
    group.jobs, group.level = 0, station.by_remaining * jobs[index].demand
    add_member(nodes, group, jobs[index], index)
    _find_edge(jobs, nodes, groups, station)  # a job that repeats its service has only just left
    if station.pool != NONE and group.level >= groups[station.pool].level:
        _wait(nodes, station, group, founded)
    else:
        _run(nodes, station, group, founded)


@cold
def _merge(nodes: Rows, edge: Row, group: Row) -> None:
    edge.level = max(edge.level, group.level)
    edge.jobs += group.jobs
    absorb(nodes, edge.members, group.members)
    absorb(nodes, edge.unstarted, group.unstarted)
    group.jobs = 0


@cold
def step_tied(control: Row, jobs: Rows, nodes: Rows, groups: Rows, station: Row) -> int:
    """Carry out the event that is due. Return the job that has finished, if one has."""
    if station.due == EDGE_FINISHES:
        index = station.pool
    elif station.due == EDGE_MEETS_WAITING:
        index = station.waiting.root // 2
        remove(nodes, station.waiting, station.waiting.root)
    else:
        index = (station.running.root if station.due == RUNNING_FINISHES else station.victims.root) // 2
        _halt(jobs, nodes, station, groups[index], index)
    group, finished = groups[index], NONE
    if station.due in (RUNNING_FINISHES, EDGE_FINISHES):
        finished = finish_member(jobs, nodes, group)
    else:
        _merge(nodes, groups[station.pool], group)
    if group.jobs == 0:
        free_row(control, jobs, index)
        if index == station.pool:
            station.pool = NONE
    elif station.due == RUNNING_FINISHES:
        _run(nodes, station, group, index)
    return finished


@cold
def settle_tied(jobs: Rows, nodes: Rows, groups: Rows, station: Row) -> float:
    """Set the rate of the edge, and return the station's clock at the next completion or meeting."""
    _find_edge(jobs, nodes, groups, station)
    clock, soonest = station.clock, inf
    if station.running.root != NONE:
        soonest, station.due = nodes[station.running.root].key, RUNNING_FINISHES
    if station.pool == NONE:
        return soonest
    edge = groups[station.pool]
    edge.rate = (station.servers - station.busy) / edge.jobs
    if edge.rate > 0:
        finish = clock + (nodes[edge.members.root].key - edge.level) / edge.rate
        if finish < soonest:
            soonest, station.due = finish, EDGE_FINISHES
    if station.victims.root != NONE:
        meeting = clock + (edge.level - level_at(groups[station.victims.root // 2], clock)) / (1 - edge.rate)
        if meeting < soonest:
            soonest, station.due = meeting, RUNNING_MEETS_EDGE
    if edge.rate > 0 and station.waiting.root != NONE:
        meeting = clock + (nodes[station.waiting.root].key - edge.level) / edge.rate
        if meeting < soonest:
            soonest, station.due = meeting, EDGE_MEETS_WAITING
    return soonest
