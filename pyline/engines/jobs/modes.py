"""Timers that take servers through a cycle of modes, such as shifts or outages.

A mode limits the number of servers on duty and scales their speed. Several cycles may act at once.
"""

from math import inf

from numpy.random import Generator

from pyline.engines.calendar import due_at, set_due
from pyline.engines.jobs.draws import draw
from pyline.engines.jobs.features.schedule import begin_overtime
from pyline.engines.jobs.records import NIL, Row, Simulation, Switch
from pyline.engines.jobs.rows import count_servers
from pyline.engines.jobs.servers.grouped import stretch_services
from pyline.jit import cold, hot


@hot
def _mode(sim: Simulation, timer: Row) -> Row:
    return sim.modes[timer.first_mode + timer.changes % timer.modes]


@hot
def _apply_modes(sim: Simulation, station: Row, group: Row, number: int) -> None:
    on_duty, group.mode_speed, station.next_mode_change = group.most_servers, 1.0, inf
    for timer in range(station.first_mode_timer, station.mode_timer_end):
        station.next_mode_change = min(station.next_mode_change, due_at(sim.calendar, timer))
        if sim.timers[timer].group == number:
            mode = _mode(sim, sim.timers[timer])
            on_duty = min(on_duty, mode.servers)
            group.mode_speed *= mode.speed
    count_servers(group, on_duty, group.held)
    if group.exhaustive:
        begin_overtime(sim, station, group)


@cold
def begin_mode(sim: Simulation, number: int, rng: Generator, coupling: Switch) -> None:
    """Put a timer's present mode into effect, and set the timer for its end."""
    control, timer = sim.control[0], sim.timers[number]
    station, mode, cycles = sim.stations[timer.owner], _mode(sim, timer), timer.changes // timer.modes
    if mode.duration != NIL:
        end = control.now + draw(control, sim.numbers, sim.laws[mode.duration], rng)
    else:
        end = (mode.end + cycles * timer.period if cycles > 0 else mode.end) - control.origin
    set_due(sim.calendar, number, end)
    if coupling is not None and timer.group != NIL:
        group = sim.groups[timer.group]
        old_speed = group.mode_speed
        _apply_modes(sim, station, group, timer.group)
        stretch_services(sim.nodes, station, group, old_speed / group.mode_speed)
    else:
        _apply_modes(sim, station, station, NIL)
