"""Bookkeeping that every kind of station shares: instants, rows of jobs, and counts of jobs and servers."""

from pyline.engines.jobs.records import GROUPED, NIL, Row, Rows
from pyline.jit import hot

ROUNDING = 2.0**-46  # about a hundred units in the last place


@hot
def slack(time: float) -> float:
    """How far rounding may have moved a sum of times of this size."""
    return ROUNDING * abs(time)


@hot
def coincide(earlier: float, later: float) -> bool:
    """Whether two times differ only by rounding, as 0.3 and 0.1 + 0.2 do."""
    return later <= earlier + slack(earlier)


@hot
def clock_at(station: Row, now: float) -> float:
    """At constant speed a station's clock is the time itself, so that sums of times stay exact."""
    return now if station.speed_count == 0 else station.clock + station.speed * (now - station.updated)


@hot
def fail(control: Row, error: int) -> None:
    """Make the loop return this error at the end of the step."""
    control.error, control.paused = error, True


@hot
def take_row(control: Row, jobs: Rows) -> int:
    index = control.free
    control.free = jobs[index].next
    control.free_rows -= 1
    if control.free_rows < control.rows_per_step:
        control.paused = True
    return index


@hot
def free_row(control: Row, jobs: Rows, index: int) -> None:
    jobs[index].next, jobs[index].parent = control.free, NIL
    control.free = index
    control.free_rows += 1


@hot
def count_jobs(pair: Row, now: float, change: int) -> None:
    pair.area += pair.jobs * (now - pair.area_until)
    pair.area_until = now
    pair.jobs += change


@hot
def count_serving(pair: Row, clock: float, change: int) -> None:
    pair.work += pair.serving * (clock - pair.work_until)
    pair.work_until = clock
    pair.serving += change


@hot
def count_servers(group: Row, on_duty: int, held: int) -> None:
    group.on_duty, group.held, group.servers = on_duty, held, max(on_duty - held, 0)


@hot
def contenders(station: Row) -> int:
    """The jobs that are in service or wait for it."""
    return station.jobs - station.orbiting - station.held


@hot
def waiting_line(station: Row, pair: Row) -> Row:
    return pair.waiting if station.family == GROUPED else station.waiting
