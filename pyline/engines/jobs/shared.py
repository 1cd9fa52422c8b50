"""Stations whose servers are shared by weight: PS, DPS, GPS and their priority forms.

The jobs of one priority and weight form a pool. An event visits each pool that has jobs, and no job but the
one that comes or goes.
"""

from math import inf

from pyline.engines.jobs.pools import add_member, advance_pool, finish_member
from pyline.engines.jobs.records import NONE, Row, Rows
from pyline.engines.jobs.rows import count_serving
from pyline.jit import cold


@cold
def advance_shared(jobs: Rows, nodes: Rows, pools: Rows, station: Row) -> None:
    index = station.pool
    while index != NONE:
        advance_pool(jobs, nodes, pools[index], station.clock)
        index = pools[index].following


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
    add_member(nodes, pool, job, index)
    count_serving(cell, pool.level, 1)


@cold
def finish_shared(jobs: Rows, nodes: Rows, pools: Rows, cells: Rows, station: Row) -> int:
    pool = pools[station.due]
    index = finish_member(jobs, nodes, pool)
    count_serving(cells[jobs[index].cell], pool.level, -1)
    if pool.jobs == 0:
        _toggle(pools, station, station.due)
    return index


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
def settle_shared(nodes: Rows, pools: Rows, station: Row) -> float:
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
                left = (nodes[pool.members.root].key - pool.level) / pool.rate
                if left < soonest:
                    soonest, station.due = left, index
            index = pool.following
        servers = max(servers - present, 0)
    return station.clock + soonest
