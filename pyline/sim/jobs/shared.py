"""Stations whose servers are shared by weight: PS, DPS, GPS and their priority forms.

The jobs of one priority and weight form a pool, and a member finishes when the pool's level has risen by its
service time. An event visits each pool that has jobs, and no job but the one that comes or goes.
"""

from math import inf

from pyline.jit import cold
from pyline.sim.jobs.heap import push, remove
from pyline.sim.jobs.records import NONE, Row, Rows
from pyline.sim.jobs.rows import count_serving, note_starts


@cold
def advance_shared(pools: Rows, station: Row) -> None:
    index = station.pool
    while index != NONE:
        pool = pools[index]
        pool.level += pool.rate * (station.clock - pool.since)
        pool.since = station.clock
        index = pool.following


@cold
def _toggle(pools: Rows, station: Row, index: int) -> None:
    """Add a pool to the station's list or drop it. The list is in the order of the rows, and so of rank."""
    before, after = NONE, station.pool
    while after != NONE and after < index:
        before, after = after, pools[after].following
    if after == index:
        index = pools[index].following
    else:
        pools[index].following = after
    if before == NONE:
        station.pool = index
    else:
        pools[before].following = index


@cold
def join_shared(nodes: Rows, pools: Rows, station: Row, cell: Row, job: Row, index: int) -> None:
    pool = pools[cell.pool]
    if pool.jobs == 0:
        pool.level, pool.since = 0.0, station.clock
        _toggle(pools, station, cell.pool)
    pool.jobs += 1
    count_serving(cell, pool.level, 1)
    push(nodes, pool.members, 2 * index, 0, pool.level + job.demand, job.serial)
    push(nodes, pool.unstarted, 2 * index + 1, 0, 0.0, job.serial)


@cold
def finish_shared(jobs: Rows, nodes: Rows, pools: Rows, cells: Rows, station: Row) -> int:
    pool = pools[station.due]
    node = pool.members.root
    pool.level = nodes[node].key
    remove(nodes, pool.members, node)
    count_serving(cells[jobs[node >> 1].cell], pool.level, -1)
    pool.jobs -= 1
    if pool.jobs == 0:
        _toggle(pools, station, station.due)
    return node >> 1


@cold
def _share(pools: Rows, first: int, end: int, servers: int, weighs_classes: bool) -> None:
    """Share too few servers among pools by weight, with at most one server for each job."""
    per_weight, capped = 0.0, -1
    while True:
        was_capped, capped, claims = capped, 0, 0.0
        index = first
        while index != end:
            pool = pools[index]
            weight = pool.weight / pool.jobs if weighs_classes else pool.weight
            pool.rate = min(weight * per_weight, 1.0)
            if pool.rate == 1:
                capped += pool.jobs
            else:
                claims += weight * pool.jobs
            index = pool.following
        if capped <= was_capped or claims == 0:
            return
        per_weight = (servers - capped) / claims


@cold
def settle_shared(jobs: Rows, nodes: Rows, pools: Rows, station: Row, now: float) -> float:
    """Set the rate of each pool, and return the station's clock at the next completion."""
    servers, soonest = station.servers, inf
    index = station.pool
    while index != NONE:
        end, present = index, 0
        while end != NONE and pools[end].rank == pools[index].rank:
            present += pools[end].jobs
            end = pools[end].following
        uneven = 0 < servers < present and pools[index].following != end
        if uneven:
            _share(pools, index, end, servers, station.weighs_classes)
        while index != end:
            pool = pools[index]
            if not uneven:
                pool.rate = min(servers / present, 1.0)
            if pool.rate > 0:
                note_starts(jobs, nodes, pool, now)
                left = (nodes[pool.members.root].key - pool.level) / pool.rate
                if left < soonest:
                    soonest, station.due = left, index
            index = pool.following
        servers = max(servers - present, 0)
    return station.clock + soonest
