"""Stations where jobs catch up with each other and then share: FB and LRPT.

A job's level is its attained service under FB, and minus its remaining service under LRPT. The lowest levels
are served, and jobs at one level form a cohort for good. Cohorts in `running` have a server for each member,
the next one (the edge) shares the servers left over, and the rest are in `waiting`.
"""

from math import inf

from pyline.engines.jobs.heap import absorb, push, remove
from pyline.engines.jobs.records import NIL, UNKNOWN_EVENT, Row, Rows
from pyline.engines.jobs.rows import fail, free_row, take_row
from pyline.engines.jobs.servers.pools import add_member, advance_pool, finish_member, level_at
from pyline.jit import cold

RUNNING_FINISHES, EDGE_FINISHES, RUNNING_MEETS_EDGE, EDGE_MEETS_WAITING = range(4)


@cold
def _run(nodes: Rows, station: Row, cohort: Row, index: int) -> None:
    cohort.rate, cohort.since = 1.0, station.clock
    station.busy += cohort.jobs
    finish = station.clock + (nodes[cohort.members.root].key - cohort.level)
    push(nodes, station.running, 2 * index, 0, finish, index)
    push(nodes, station.preemptible, 2 * index + 1, 0, station.clock - cohort.level, index)


@cold
def _halt(jobs: Rows, nodes: Rows, station: Row, cohort: Row, index: int) -> None:
    advance_pool(jobs, nodes, cohort, station.clock)
    station.busy -= cohort.jobs
    remove(nodes, station.running, 2 * index)
    remove(nodes, station.preemptible, 2 * index + 1)


@cold
def _wait(nodes: Rows, station: Row, cohort: Row, index: int) -> None:
    cohort.rate = 0.0
    push(nodes, station.waiting, 2 * index, 0, cohort.level, index)


@cold
def _find_edge(jobs: Rows, nodes: Rows, cohorts: Rows, station: Row) -> None:
    """Move cohorts between `running`, the edge and `waiting` until each is where it belongs."""
    while True:
        edge = station.pool
        if station.busy > station.servers:
            if edge != NIL:
                _wait(nodes, station, cohorts[edge], edge)
            station.pool = station.preemptible.root // 2
            _halt(jobs, nodes, station, cohorts[station.pool], station.pool)
        elif edge == NIL and station.waiting.root != NIL:
            station.pool = station.waiting.root // 2
            cohorts[station.pool].since = station.clock
            remove(nodes, station.waiting, station.waiting.root)
        elif edge != NIL and station.busy + cohorts[edge].jobs <= station.servers:
            _run(nodes, station, cohorts[edge], edge)
            station.pool = NIL
        else:
            return


@cold
def join_multilevel(control: Row, jobs: Rows, nodes: Rows, cohorts: Rows, station: Row, index: int) -> None:
    founded = take_row(control, jobs)
    cohort = cohorts[founded]
    cohort.jobs, cohort.level = 0, station.by_remaining * jobs[index].demand
    add_member(nodes, cohort, jobs[index], index)
    _find_edge(jobs, nodes, cohorts, station)  # a job that repeats its service has only just left
    if station.pool != NIL and cohort.level >= cohorts[station.pool].level:
        _wait(nodes, station, cohort, founded)
    else:
        _run(nodes, station, cohort, founded)


@cold
def _merge(nodes: Rows, edge: Row, cohort: Row) -> None:
    edge.level = max(edge.level, cohort.level)
    edge.jobs += cohort.jobs
    absorb(nodes, edge.members, cohort.members)
    absorb(nodes, edge.unstarted, cohort.unstarted)
    cohort.jobs = 0


@cold
def step_multilevel(control: Row, jobs: Rows, nodes: Rows, cohorts: Rows, station: Row) -> int:
    """Carry out the event that is due. Return the job that has finished, if one has."""
    if station.due == EDGE_FINISHES:
        index = station.pool
    elif station.due == EDGE_MEETS_WAITING:
        index = station.waiting.root // 2
        remove(nodes, station.waiting, station.waiting.root)
    elif station.due in (RUNNING_FINISHES, RUNNING_MEETS_EDGE):
        index = (station.running if station.due == RUNNING_FINISHES else station.preemptible).root // 2
        _halt(jobs, nodes, station, cohorts[index], index)
    else:
        fail(control, UNKNOWN_EVENT)
        return NIL
    cohort, finished = cohorts[index], NIL
    if station.due in (RUNNING_FINISHES, EDGE_FINISHES):
        finished = finish_member(jobs, nodes, cohort)
    else:
        _merge(nodes, cohorts[station.pool], cohort)
    if cohort.jobs == 0:
        free_row(control, jobs, index)
        if index == station.pool:
            station.pool = NIL
    elif station.due == RUNNING_FINISHES:
        _run(nodes, station, cohort, index)
    return finished


@cold
def settle_multilevel(jobs: Rows, nodes: Rows, cohorts: Rows, station: Row) -> float:
    """Set the rate of the edge, and return the station's clock at the next completion or meeting."""
    _find_edge(jobs, nodes, cohorts, station)
    clock, soonest = station.clock, inf
    if station.running.root != NIL:
        soonest, station.due = nodes[station.running.root].key, RUNNING_FINISHES
    if station.pool == NIL:
        return soonest
    edge = cohorts[station.pool]
    edge.rate = (station.servers - station.busy) / edge.jobs
    if edge.rate > 0:
        finish = clock + (nodes[edge.members.root].key - edge.level) / edge.rate
        if finish < soonest:
            soonest, station.due = finish, EDGE_FINISHES
    if station.preemptible.root != NIL:
        meeting = clock + (edge.level - level_at(cohorts[station.preemptible.root // 2], clock)) / (
            1 - edge.rate
        )
        if meeting < soonest:
            soonest, station.due = meeting, RUNNING_MEETS_EDGE
    if edge.rate > 0 and station.waiting.root != NIL:
        meeting = clock + (nodes[station.waiting.root].key - edge.level) / edge.rate
        if meeting < soonest:
            soonest, station.due = meeting, EDGE_MEETS_WAITING
    return soonest
