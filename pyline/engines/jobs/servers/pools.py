"""Jobs that are served at one rate. A member finishes when the pool's level has risen by its service time.

A member's first node is in `members`, and its second in `unstarted` until it has had some service.
"""

from math import isnan

from pyline.engines.jobs.heap import push, remove
from pyline.engines.jobs.records import NIL, SHARED, Row, Rows
from pyline.engines.jobs.rows import clock_at, coincide, slack
from pyline.jit import cold


@cold
def level_at(pool: Row, clock: float) -> float:
    return pool.level + pool.rate * (clock - pool.since)


@cold
def service_clock(pools: Rows, station: Row, pair: Row, now: float) -> float:
    """The clock or level by which a pair's work is booked."""
    clock = clock_at(station, now)
    return level_at(pools[pair.pool], clock) if station.family == SHARED else clock


@cold
def advance_pool(jobs: Rows, nodes: Rows, pool: Row, clock: float) -> None:
    while pool.unstarted.root != NIL and pool.rate > 0 and not coincide(pool.since, clock):
        jobs[pool.unstarted.root // 2].started = pool.since
        remove(nodes, pool.unstarted, pool.unstarted.root)
    pool.level, pool.since = level_at(pool, clock), clock


@cold
def add_member(nodes: Rows, pool: Row, job: Row, index: int) -> None:
    pool.jobs += 1
    pool.members.slack = slack(pool.since)
    push(nodes, pool.members, 2 * index, 0, pool.level + job.demand, job.sequence)
    if isnan(job.started):
        push(nodes, pool.unstarted, 2 * index + 1, 0, 0.0, job.sequence)


@cold
def finish_member(jobs: Rows, nodes: Rows, pool: Row) -> int:
    """Take out the member that is due, of a pool that is up to date."""
    node = pool.members.root
    pool.jobs -= 1
    pool.level = nodes[node].key
    remove(nodes, pool.members, node)
    if isnan(jobs[node // 2].started):
        jobs[node // 2].started = pool.since
        remove(nodes, pool.unstarted, node + 1)
    return node // 2
