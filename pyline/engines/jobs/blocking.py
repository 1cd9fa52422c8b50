"""Blocking after service: a finished job holds its server, and stays at its station, until it has room."""

import numpy as np

from pyline.engines.jobs.heap import push, remove
from pyline.engines.jobs.moves import end_visit, expect, has_room, queue_move
from pyline.engines.jobs.records import (
    GROUPED,
    HELD,
    NIL,
    RELEASED,
    SERVED,
    UNBLOCKED,
    UNLIMITED,
    VISIT,
    Row,
    Simulation,
)
from pyline.engines.jobs.rows import count_servers
from pyline.jit import cold


@cold
def _count_held(sim: Simulation, station: Row, job: Row, change: int) -> None:
    count_servers(station, station.on_duty, station.held + change)
    if station.family == GROUPED:
        group = sim.groups[sim.skills[job.skill].group]
        count_servers(group, group.on_duty, group.held + change)


@cold
def hold(sim: Simulation, station: Row, index: int, target: int) -> None:
    job, pair = sim.jobs[index], sim.pairs[target]
    job.blocking, job.target = HELD, target
    _count_held(sim, station, job, 1)
    sim.stations[pair.station].blocked += 1
    push(sim.nodes, pair.blocked, 2 * index, 0, 0.0, sim.control[0].steps)


@cold
def release(sim: Simulation, station: Row) -> None:
    """Give the station's room to the jobs that fit, longest blocked first, and queue their moves."""
    while station.blocked > 0:
        first = NIL
        for number in range(station.first_pair, station.pair_end):
            node = sim.pairs[number].blocked.root
            is_older = first == NIL or sim.nodes[node].tiebreak < sim.nodes[first].tiebreak
            if node != NIL and is_older and has_room(station, sim.pairs[number]):
                first = node
        if first == NIL:
            return
        job = sim.jobs[first // 2]
        remove(sim.nodes, sim.pairs[job.target].blocked, first)
        expect(station, sim.pairs[job.target], 1)
        station.blocked -= 1
        job.blocking = RELEASED
        queue_move(sim.control[0], sim.jobs, first // 2)


@cold
def vacate(sim: Simulation, station: Row, job: Row) -> None:
    """A released job leaves its server. It is still first of the pending moves, so it arrives next."""
    _count_held(sim, station, job, -1)
    end_visit(sim.control[0], sim.log, station, sim.pairs[job.pair], job, SERVED)
    job.blocking, job.pair = UNBLOCKED, job.target


def deadlocked(sim: Simulation) -> list[int]:
    """The stations of the held jobs that can never move, since jobs that never will fill their targets."""
    pairs, stations, at = sim.pairs, sim.stations, sim.pairs["station"]
    stuck = sim.jobs[sim.jobs["blocking"] == HELD]
    runs_out_of_retrials = (pairs["retrial_law"] != NIL) & (pairs["most_retrials"] < UNLIMITED)
    never_gives_up = (pairs["patience_law"] == NIL) & ~runs_out_of_retrials
    has_events = sim.calendar[1] < np.inf or sim.control["first_move"][0] != NIL
    while len(stuck) and has_events:
        held = np.bincount(stuck["pair"], minlength=len(pairs))
        free = stations["most_servers"][at] - np.bincount(at, held)[at]
        if len(sim.skills) > 1:  # a class at a GROUPED station can use only the groups with its skill
            at_groups = stuck[stations["family"][at[stuck["pair"]]] == GROUPED]
            group, pair = sim.skills["group"], sim.skills["pair"]
            left = sim.groups["most_servers"] - np.bincount(group[at_groups["skill"]], None, len(sim.groups))
            free = np.where(stations["family"][at] == GROUPED, np.bincount(pair, left[group], len(at)), free)
        staying = np.where((free <= 0) & never_gives_up, pairs["jobs"], held) * (pairs["action"] == VISIT)
        full = (staying >= pairs["capacity"]) | (np.bincount(at, staying)[at] >= stations["capacity"][at])
        if full[stuck["target"]].all():
            break
        stuck = stuck[full[stuck["target"]]]
    return np.unique(at[stuck["pair"]]).tolist()
