"""Bookkeeping that every kind of station shares: rows of jobs, instants, and the integrals of a cell."""

from pyline.engines.jobs.records import Row, Rows
from pyline.jit import hot

SPARE_ROWS = 2  # one event takes at most a job's row and a group's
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
def take_row(control: Row, jobs: Rows) -> int:
    index = control.free
    control.free = jobs[index].following
    control.free_rows -= 1
    if control.free_rows < SPARE_ROWS:
        control.needs_care = True
    return index


@hot
def free_row(control: Row, jobs: Rows, index: int) -> None:
    jobs[index].following = control.free
    control.free = index
    control.free_rows += 1


@hot
def count_jobs(cell: Row, now: float, change: int) -> None:
    cell.area += cell.jobs * (now - cell.area_until)
    cell.area_until = now
    cell.jobs += change


@hot
def count_serving(cell: Row, clock: float, change: int) -> None:
    cell.work += cell.serving * (clock - cell.work_until)
    cell.work_until = clock
    cell.serving += change
