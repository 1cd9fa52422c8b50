"""What every family of stations does at an event: catch up, finish a job, and hand out its servers."""

from math import inf

from numpy.random import Generator

from pyline.engines.jobs.draws import draw_demand
from pyline.engines.jobs.records import (
    GROUPED,
    MULTILEVEL,
    NIL,
    ORDERED,
    SHARED,
    UNDRAWN,
    UNKNOWN_FAMILY,
    Row,
    Simulation,
    Switch,
)
from pyline.engines.jobs.rows import clock_at, fail
from pyline.engines.jobs.servers.grouped import settle_grouped
from pyline.engines.jobs.servers.multilevel import join_multilevel, settle_multilevel, step_multilevel
from pyline.engines.jobs.servers.ordered import settle_ordered, stop
from pyline.engines.jobs.servers.pools import advance_pool
from pyline.engines.jobs.servers.shared import advance_shared, finish_shared, join_shared, settle_shared
from pyline.jit import hot


@hot
def catch_up(sim: Simulation, station: Row, now: float) -> None:
    """Bring the station's clock up to date, and its pools if it has any."""
    station.clock, station.updated = clock_at(station, now), now
    if station.family == SHARED:
        advance_shared(sim.jobs, sim.nodes, sim.pools, station)
    elif station.family == MULTILEVEL and station.pool != NIL:
        advance_pool(sim.jobs, sim.nodes, sim.cohorts[station.pool], station.clock)


@hot
def finish(sim: Simulation, station: Row, coupling: Switch) -> int:
    """Take the finished job out of service. At a MULTILEVEL station the event may have no job."""
    index = station.running.root // 2
    if station.family == ORDERED:
        stop(sim, station, station, index)
    elif station.family == SHARED:
        index = finish_shared(sim.jobs, sim.nodes, sim.pools, sim.pairs, station)
    elif station.family == MULTILEVEL:
        index = step_multilevel(sim.control[0], sim.jobs, sim.nodes, sim.cohorts, station)
        if index != NIL:
            sim.pairs[sim.jobs[index].pair].work += sim.jobs[index].demand
    elif coupling is not None and station.family == GROUPED:
        stop(sim, station, sim.groups[sim.skills[sim.jobs[index].skill].group], index)
    else:
        fail(sim.control[0], UNKNOWN_FAMILY)
        return NIL
    return index


@hot
def assign_servers(sim: Simulation, station: Row, newcomer: int, rng: Generator, coupling: Switch) -> float:
    """Take in the newcomer, if any, and return the station's clock at its next event."""
    if station.family == ORDERED:
        return settle_ordered(sim, station, newcomer, rng)
    if coupling is not None and station.family == GROUPED:
        return settle_grouped(sim, station, newcomer, rng)
    job = sim.jobs[newcomer]
    if newcomer != NIL and job.demand == UNDRAWN:
        draw_demand(sim, job, rng)
    if station.family == SHARED:
        if newcomer != NIL:
            join_shared(sim.nodes, sim.pools, station, sim.pairs[job.pair], job, newcomer)
        return settle_shared(sim.nodes, sim.pools, station)
    if station.family == MULTILEVEL:
        if newcomer != NIL:
            join_multilevel(sim.control[0], sim.jobs, sim.nodes, sim.cohorts, station, newcomer)
        return settle_multilevel(sim.jobs, sim.nodes, sim.cohorts, station)
    fail(sim.control[0], UNKNOWN_FAMILY)
    return inf
