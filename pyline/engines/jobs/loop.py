"""The event loop. A step carries out one pending move or one timer's event, and then settles that station.

Events of one instant happen in this order: completions, changes of mode, pending moves, abandonments and
retrials, arrivals from outside. Events of one kind go by station, and then by the order in which the jobs
came. Times that differ only by rounding are one instant, and the clock stands until no move is pending.
"""

from math import inf

from numpy.random import Generator

from pyline.engines.calendar import due_at, first_due_by, set_due
from pyline.engines.jobs.blocking import release, vacate
from pyline.engines.jobs.draws import draw
from pyline.engines.jobs.features.patience import ABANDON, KIND_BIT, RETRY, abandon
from pyline.engines.jobs.features.retrial import leave_orbit, next_retrial, try_for_server
from pyline.engines.jobs.heap import remove
from pyline.engines.jobs.junctions import act
from pyline.engines.jobs.modes import begin_mode
from pyline.engines.jobs.moves import note, send
from pyline.engines.jobs.origin import move_origin
from pyline.engines.jobs.records import (
    ARRIVAL,
    COMPLETION,
    EMITTED,
    FINISHED,
    MODE_CHANGE,
    NIL,
    PAUSED,
    RELEASED,
    TIMEOUT,
    UNKNOWN_ACTION,
    UNKNOWN_EVENT,
    VISIT,
    Row,
    Simulation,
    Switch,
)
from pyline.engines.jobs.routing import route
from pyline.engines.jobs.rows import coincide, fail, slack, take_row
from pyline.engines.jobs.servers.families import assign_servers, catch_up, finish
from pyline.engines.jobs.stages import admit, complete
from pyline.jit import hot, kernel


@hot
def _emit(sim: Simulation, number: int, rng: Generator) -> None:
    """A source sends out a job, and sets its timer for the next."""
    control, timer = sim.control[0], sim.timers[number]
    pair = sim.pairs[timer.owner]
    pair.completions += 1
    index = take_row(control, sim.jobs)
    sim.jobs[index].pair = timer.owner
    note(control, sim.log, sim.jobs[index], EMITTED)
    send(control, sim.jobs, sim.stations, sim.pairs, index, route(sim, timer.owner, rng))
    value = draw(control, sim.numbers, sim.laws[pair.law], rng)
    due = max(value - control.origin, control.now) if timer.absolute else control.now + value
    set_due(sim.calendar, number, due)


@hot
def _time_out(sim: Simulation, station: Row, rng: Generator) -> int:
    """A job retries or abandons. Return it if it has found a server."""
    node = station.timeouts.root
    if node == NIL or station.retry_time < sim.nodes[node].key:
        return leave_orbit(sim.jobs, sim.nodes, station)
    remove(sim.nodes, station.timeouts, node)
    kind = sim.nodes[node].tiebreak >> KIND_BIT
    if kind == RETRY:
        return try_for_server(sim, station, node // 2, rng)
    if kind == ABANDON:
        abandon(sim, station, node // 2)
    else:
        fail(sim.control[0], UNKNOWN_EVENT)
    return NIL


@hot
def _settle(
    sim: Simulation, number: int, newcomer: int, rng: Generator, features: Switch, coupling: Switch
) -> None:
    """Do all that takes no time after an event at a station: hand out servers and room, and set timers."""
    now, station = sim.control[0].now, sim.stations[number]
    due = assign_servers(sim, station, newcomer, rng, coupling)
    if station.speed_count > 0:
        factor = sim.numbers[station.speeds + min(max(station.jobs, 1), station.speed_count) - 1]
        station.speed = station.mode_speed * factor
        due = now + (due - station.clock) / station.speed if station.speed > 0 else inf
    if max(due, now) != due_at(sim.calendar, number):
        set_due(sim.calendar, number, max(due, now))
    if features is not None and station.timeout_timer != NIL:
        due = sim.nodes[station.timeouts.root].key if station.timeouts.root != NIL else inf
        if station.orbit.root != NIL:
            due = min(due, next_retrial(sim.nodes, station, now))
        set_due(sim.calendar, station.timeout_timer, due)
    if coupling is not None and station.blocked > 0:
        release(sim, station)


@kernel(_nrt=False)
def run_events(
    sim: Simulation,
    rng: Generator,
    until: float,
    services: int,
    steps: int,
    features: Switch,
    coupling: Switch,
) -> int:
    """Run through time `until`, or until `services` have ended in all. Pause at `steps` steps in all.

    Only the code that is switched on is compiled. `features` is for balking, timeouts and modes, and
    `coupling` for what ties jobs or servers to each other: forks, held jobs and groups.
    """
    control = sim.control[0]
    while not control.paused and control.steps < steps:
        control.steps += 1
        time, index = sim.calendar[1], control.first_move
        number = first_due_by(sim.calendar, time + slack(time))
        timer, is_now, is_pending = sim.timers[number], coincide(control.now, time), index != NIL
        # A call for no services only admits the initial jobs, so they go first.
        if is_pending and (not is_now or services == 0 or timer.kind > MODE_CHANGE):
            job = sim.jobs[index]
            if sim.pairs[job.pair].action != VISIT:
                control.first_move = job.next
                if coupling is not None:
                    act(sim, index, rng)
                else:
                    fail(control, UNKNOWN_ACTION)
                continue
            number = sim.pairs[job.pair].station
            catch_up(sim, sim.stations[number], control.now)
            if coupling is not None and job.blocking == RELEASED:
                vacate(sim, sim.stations[number], job)
                index = NIL
            else:
                control.first_move = job.next
                index = admit(sim, sim.stations[number], index, rng, features)
        else:
            end = until - control.origin
            reached = not coincide(end, time) or time == inf or control.services >= services
            if reached and not is_pending:
                return FINISHED
            if time > control.horizon and not is_pending:
                move_origin(sim, min(time, end))
                continue
            kind = timer.kind
            if timer.absolute:
                control.now = max(control.now, min(due_at(sim.calendar, number), end))
            elif not (is_pending or (is_now and kind == ARRIVAL)):  # or streams that tie would drift apart
                control.now = max(control.now, min(time, end))
            if kind == ARRIVAL:
                _emit(sim, number, rng)
                continue
            station, index = sim.stations[timer.owner], NIL
            catch_up(sim, station, control.now)
            if kind == COMPLETION:
                index = finish(sim, station, coupling)
                if index != NIL:
                    index = complete(sim, station, index, rng, coupling)
            elif features is not None and kind == MODE_CHANGE:
                timer.changes += 1
                begin_mode(sim, number, rng, coupling)
            elif features is not None and kind == TIMEOUT:
                index = _time_out(sim, station, rng)
            else:
                return UNKNOWN_EVENT
            number = timer.owner
        _settle(sim, number, index, rng, features, coupling)
    return control.error or PAUSED
