"""Stations whose servers are shared by weight: PS, DPS, GPS and their priority forms.

The jobs of one priority and weight form a pool. An event visits each pool that has jobs, and no job but the
one that comes or goes.
"""

from math import inf

from pyline.engines.jobs.records import NIL, Row, Rows
from pyline.engines.jobs.rows import count_serving
from pyline.engines.jobs.servers.pools import add_member, advance_pool, finish_member
from pyline.jit import cold


@cold
def advance_shared(jobs: Rows, nodes: Rows, pools: Rows, station: Row) -> None:
    index = station.pool
    while index != NIL:
        advance_pool(jobs, nodes, pools[index], station.clock)
        index = pools[index].next


@cold
def _toggle(pools: Rows, station: Row, index: int) -> None:
    """Add a pool to the station's list or drop it. The list is in the order of the rows, and so of rank."""
    before, after = NIL, station.pool
    while after != NIL and after < index:
        before, after = after, pools[after].next
    if after == index:
        index = pools[index].next
    else:
        pools[index].next = after
    if before == NIL:
        station.pool = index
    else:
        pools[before].next = index


@cold
def join_shared(nodes: Rows, pools: Rows, station: Row, pair: Row, job: Row, index: int) -> None:
    pool = pools[pair.pool]
    if pool.jobs == 0:
        pool.level, pool.since = 0.0, station.clock
        _toggle(pools, station, pair.pool)
    add_member(nodes, pool, job, index)
    count_serving(pair, pool.level, 1)


@cold
def finish_shared(jobs: Rows, nodes: Rows, pools: Rows, pairs: Rows, station: Row) -> int:
    pool = pools[station.due]
    index = finish_member(jobs, nodes, pool)
    count_serving(pairs[jobs[index].pair], pool.level, -1)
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
            index = pool.next
        if capped <= was_capped or claims == 0:
            return
        per_weight = (servers - capped) / claims


@cold
def settle_shared(nodes: Rows, pools: Rows, station: Row) -> float:
    """Set the rate of each pool, and return the station's clock at the next completion."""
    servers, soonest = station.servers, inf
    index = station.pool
    while index != NIL:
        end, present = index, 0
        while end != NIL and pools[end].rank == pools[index].rank:
            present += pools[end].jobs
            end = pools[end].next
        uneven = 0 < servers < present and pools[index].next != end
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
            index = pool.next
        servers = max(servers - present, 0)
    return station.clock + soonest
