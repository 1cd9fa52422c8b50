"""The event loop: it picks the next event, has it carried out, and sets the station's timers again.

Events of one instant happen in this order: completions, changes of shift, arrivals of the jobs that
have just left a station, abandonments and retrials, arrivals from outside. Events of one kind go by
station, and then by the order in which the jobs came. Times that differ only by rounding are one instant.
"""

from math import inf, nan

from numpy.random import Generator

from pyline.engines.calendar import due_at, first_due_by, set_due
from pyline.engines.jobs.draws import draw, draw_demand
from pyline.engines.jobs.ordered import end_shifts_after_service, settle_ordered, stop
from pyline.engines.jobs.origin import move_origin
from pyline.engines.jobs.pools import advance_pool
from pyline.engines.jobs.records import (
    ARRIVAL,
    AT_SINK,
    COMPLETION,
    EMITTED,
    NONE,
    ORDERED,
    SERVED,
    SHARED,
    SHIFT,
    UNDRAWN,
    Row,
    Simulation,
)
from pyline.engines.jobs.routing import has_no_room, next_cell, receive, send
from pyline.engines.jobs.rows import clock_at, coincide, free_row, slack, take_row
from pyline.engines.jobs.shared import advance_shared, finish_shared, join_shared, settle_shared
from pyline.engines.jobs.tied import join_tied, settle_tied, step_tied
from pyline.engines.jobs.visits import admit, leave, next_alarm, note, ring_alarm
from pyline.jit import hot, kernel


@hot
def _catch_up(sim: Simulation, station: Row, now: float) -> None:
    station.clock, station.updated = clock_at(station, now), now
    if station.family == SHARED:
        advance_shared(sim.jobs, sim.nodes, sim.pools, station)
    elif station.pool != NONE:
        advance_pool(sim.jobs, sim.nodes, sim.groups[station.pool], station.clock)


@hot
def _finish(sim: Simulation, station: Row) -> int:
    """Take the finished job out of service. At a TIED station the event may be a meeting, with no job."""
    if station.family == ORDERED:
        index = station.running.root // 2
        stop(sim, station, index)
        return index
    if station.family == SHARED:
        return finish_shared(sim.jobs, sim.nodes, sim.pools, sim.cells, station)
    index = step_tied(sim.control[0], sim.jobs, sim.nodes, sim.groups, station)
    if index != NONE:
        sim.cells[sim.jobs[index].cell].work += sim.jobs[index].demand
    return index


@hot
def _complete(sim: Simulation, station: Row, index: int, rng: Generator) -> int:
    """Send a finished job on. Return it if it has to stay and repeat its service."""
    control, job = sim.control[0], sim.jobs[index]
    cell = sim.cells[job.cell]
    sim.laws[cell.law].phase = job.phase
    control.services += 1
    station.jobs -= 1
    cell.jobs -= 1  # routing must not count it
    target = next_cell(sim, job.cell, rng)
    stays = cell.closed and has_no_room(sim.stations[sim.cells[target].station], sim.cells[target])
    cell.jobs += 1
    if stays:
        station.jobs += 1
        job.overtime = nan
        draw_demand(sim, job, rng)
        return index
    cell.completions += 1
    leave(control, sim.log, cell, job, SERVED)
    _dispatch(sim, index, target)
    return NONE


@hot
def _dispatch(sim: Simulation, index: int, target: int) -> None:
    if sim.cells[target].place == AT_SINK:
        free_row(sim.control[0], sim.jobs, index)
    else:
        send(sim, index, target)


@hot
def _emit(sim: Simulation, number: int, rng: Generator) -> None:
    """A source sends out a job, and sets its timer for the next."""
    control, timer = sim.control[0], sim.timers[number]
    cell = sim.cells[timer.owner]
    cell.completions += 1
    index = take_row(control, sim.jobs)
    sim.jobs[index].cell = timer.owner
    note(control, sim.log, sim.jobs[index], EMITTED)
    _dispatch(sim, index, next_cell(sim, timer.owner, rng))
    value = draw(control, sim.numbers, sim.laws[cell.law], rng)
    set_due(
        sim.calendar,
        number,
        max(value - control.origin, control.now) if timer.absolute else control.now + value,
    )


@hot
def _change_shift(sim: Simulation, station: Row) -> None:
    shift = station.shifts + 3 * (station.shifts_done % station.shift_count)
    station.servers, station.pace = int(sim.numbers[shift + 1]), sim.numbers[shift + 2]
    station.shifts_done += 1
    cycles = station.shifts_done // station.shift_count
    station.shift_time = sim.numbers[station.shifts + 3 * (station.shifts_done % station.shift_count)]
    if cycles > 0:
        station.shift_time += cycles * station.period
    station.shift_time -= sim.control[0].origin
    set_due(sim.calendar, station.shift_timer, station.shift_time)
    if station.exhaustive:
        end_shifts_after_service(sim, station)


@hot
def _settle(sim: Simulation, number: int, newcomer: int, rng: Generator) -> None:
    """After any event at a station: place the newcomer, hand out the servers and set the timers."""
    control, station = sim.control[0], sim.stations[number]
    now = control.now
    if station.family != ORDERED and newcomer != NONE and sim.jobs[newcomer].demand == UNDRAWN:
        draw_demand(sim, sim.jobs[newcomer], rng)
    if station.family == ORDERED:
        due = settle_ordered(sim, station, newcomer, rng)
    elif station.family == SHARED:
        if newcomer != NONE:
            job = sim.jobs[newcomer]
            join_shared(sim.nodes, sim.pools, station, sim.cells[job.cell], job, newcomer)
        due = settle_shared(sim.nodes, sim.pools, station)
    else:
        if newcomer != NONE:
            join_tied(control, sim.jobs, sim.nodes, sim.groups, station, newcomer)
        due = settle_tied(sim.jobs, sim.nodes, sim.groups, station)
    if station.speed_count > 0:
        factor = sim.numbers[station.speeds + min(max(station.jobs, 1), station.speed_count) - 1]
        station.speed = station.pace * factor
        due = now + (due - station.clock) / station.speed
    if max(due, now) != due_at(sim.calendar, number):
        set_due(sim.calendar, number, max(due, now))
    if station.alarm_timer != NONE:
        set_due(sim.calendar, station.alarm_timer, next_alarm(sim.nodes, station, now))


@kernel(_nrt=False)
def run_events(sim: Simulation, rng: Generator, until: float, services: int, steps: int) -> bool:
    """Run through time `until`, or until `services` have ended in all.

    Return True if it only pauses: at `steps` events in all, or because the arrays need care.
    """
    control = sim.control[0]
    while not control.needs_care and control.steps < steps:
        control.steps += 1
        time, in_transit = sim.calendar[1], control.first_in_transit != NONE
        number = first_due_by(sim.calendar, time + slack(time))
        timer, is_now = sim.timers[number], coincide(control.now, time)
        # A call for no services only admits the initial jobs, so they go first.
        if in_transit and (not is_now or services == 0 or timer.kind > SHIFT):
            number = sim.cells[sim.jobs[control.first_in_transit].cell].station
            index = receive(sim)
            _catch_up(sim, sim.stations[number], control.now)
            index = admit(sim, sim.stations[number], index, rng)
        else:
            end = until - control.origin
            reached = not coincide(end, time) or time == inf or control.services >= services
            if reached and not in_transit:
                return False
            if time > control.horizon and not in_transit:
                move_origin(sim, min(time, end))
                continue
            kind = timer.kind
            if timer.absolute:
                control.now = max(control.now, min(due_at(sim.calendar, number), end))
            elif not (in_transit or (is_now and kind == ARRIVAL)):  # or streams that tie would drift apart
                control.now = max(control.now, min(time, end))
            if kind == ARRIVAL:
                _emit(sim, number, rng)
                continue
            number, index = timer.owner, NONE
            station = sim.stations[number]
            _catch_up(sim, station, control.now)
            if kind == COMPLETION:
                index = _finish(sim, station)
                if index != NONE:
                    index = _complete(sim, station, index, rng)
            elif kind == SHIFT:
                _change_shift(sim, station)
            else:
                index = ring_alarm(sim, station, rng)
        _settle(sim, number, index, rng)
    return True
