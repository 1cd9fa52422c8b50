"""The stages of a move: a job completes, is routed and is admitted, and the room that it left is released.

`route` is in `routing`, and `release` in `blocking`. The two here return the job that needs a server, if any.
"""

from math import inf, nan

from numpy.random import Generator

from pyline.engines.jobs.blocking import hold
from pyline.engines.jobs.draws import draw, draw_demand
from pyline.engines.jobs.features.balking import balks
from pyline.engines.jobs.features.retrial import try_for_server
from pyline.engines.jobs.moves import discard, end_visit, expect, has_room, note, send
from pyline.engines.jobs.records import (
    BALKED,
    BLOCKED,
    HOLD,
    JOINED,
    MODULATED,
    MOVE_ON,
    NIL,
    REPEAT,
    SERVED,
    UNDRAWN,
    UNKNOWN_ACTION,
    VISIT,
    Row,
    Simulation,
    Switch,
)
from pyline.engines.jobs.routing import route
from pyline.engines.jobs.rows import count_jobs, fail
from pyline.jit import hot


@hot
def complete(sim: Simulation, station: Row, index: int, rng: Generator, coupling: Switch) -> int:
    """Route a finished job, and send it on unless it is blocked."""
    control, job = sim.control[0], sim.jobs[index]
    pair = sim.pairs[job.pair]
    sim.laws[pair.law].phase = job.phase
    control.services += 1
    station.jobs -= 1  # a job does not stand in its own way
    pair.jobs -= 1
    target = route(sim, job.pair, rng)
    to = sim.pairs[target]
    moves = pair.when_blocked == MOVE_ON or to.action != VISIT or has_room(sim.stations[to.station], to)
    station.jobs += 1
    pair.jobs += 1
    if moves:
        end_visit(control, sim.log, station, pair, job, SERVED)
        send(control, sim.jobs, sim.stations, sim.pairs, index, target)
    elif pair.when_blocked == REPEAT:
        job.overtime = nan
        draw_demand(sim, job, rng)
        return index
    elif coupling is not None and pair.when_blocked == HOLD:
        hold(sim, station, index, target)
    else:
        fail(control, UNKNOWN_ACTION)
    return NIL


@hot
def admit(sim: Simulation, station: Row, index: int, rng: Generator, features: Switch) -> int:
    """Let an arriving job in, or lose it."""
    control, job = sim.control[0], sim.jobs[index]
    pair = sim.pairs[job.pair]
    expect(station, pair, -1)
    pair.arrivals += 1
    job.sequence, job.entered, job.patience, job.overtime = control.arrivals, control.now, inf, nan
    job.started = nan if control.log_by_arrival else 0.0  # only a trace reports it
    control.arrivals += 1
    # Lost jobs draw too, so that the nth arrival always gets the nth value of a trace.
    if sim.laws[pair.law].kind == MODULATED:
        job.demand = job.remaining = UNDRAWN
    else:
        draw_demand(sim, job, rng)
    if features is not None and pair.patience_law != NIL:
        job.patience = draw(control, sim.numbers, sim.laws[pair.patience_law], rng)
    outcome = JOINED
    is_full = station.jobs >= station.capacity or station.jobs - station.servers >= station.waiting_room
    if (is_full or pair.jobs >= pair.capacity) and not pair.closed:
        outcome = BLOCKED
    elif features is not None and balks(control, sim.numbers, station, pair, rng):
        outcome = BALKED
    note(control, sim.log, job, outcome)
    if outcome != JOINED:
        discard(control, sim.jobs, sim.pairs, index)
        return NIL
    station.jobs += 1
    count_jobs(pair, control.now, 1)
    if features is not None and pair.retrial_law != NIL:
        job.retrials = 0
        return try_for_server(sim, station, index, rng)
    return index
