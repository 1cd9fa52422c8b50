"""Jobs between stations: the log of their comings and goings, and the queue of pending moves."""

from pyline.engines.jobs.records import LEAVE, NIL, SERVED, VISIT, Row, Rows
from pyline.engines.jobs.rows import count_jobs, free_row
from pyline.jit import cold, hot


@cold
def _write_entry(control: Row, log: Rows, job: Row, kind: int) -> None:
    entry = log[job.sequence if control.log_by_arrival else control.logged]
    entry.time, entry.entered, entry.started = control.now, job.entered, job.started
    entry.pair, entry.kind, entry.overtime = job.pair, kind, job.overtime
    control.logged += 1
    if control.logged >= len(log):
        control.paused = True


@hot
def note(control: Row, log: Rows, job: Row, kind: int) -> None:
    """Log what a job does. There is room for one entry in each step."""
    if control.logs >> kind & 1:
        _write_entry(control, log, job, kind)


@hot
def end_visit(control: Row, log: Rows, station: Row, pair: Row, job: Row, outcome: int) -> None:
    station.jobs -= 1
    pair.completions += outcome == SERVED
    count_jobs(pair, control.now, -1)
    note(control, log, job, outcome)


@hot
def has_room(station: Row, pair: Row) -> bool:
    """Whether one more job fits, beside those present and those on their way."""
    return station.jobs + station.expected < station.capacity and pair.jobs + pair.expected < pair.capacity


@hot
def expect(station: Row, pair: Row, change: int) -> None:
    station.expected += change
    pair.expected += change


@hot
def queue_move(control: Row, jobs: Rows, index: int) -> None:
    jobs[index].next = NIL
    if control.first_move == NIL:
        control.first_move = index
    else:
        jobs[control.last_move].next = index
    control.last_move = index


@hot
def discard(control: Row, jobs: Rows, pairs: Rows, index: int) -> None:
    """A job leaves the network. A child moves to the sink first, which tells its parent."""
    if jobs[index].parent == NIL:
        free_row(control, jobs, index)
    else:
        jobs[index].pair = len(pairs) - 1
        queue_move(control, jobs, index)


@hot
def send(control: Row, jobs: Rows, stations: Rows, pairs: Rows, index: int, target: int) -> None:
    pair = pairs[target]
    if pair.action == LEAVE:
        discard(control, jobs, pairs, index)
        return
    if pair.action == VISIT:
        expect(stations[pair.station], pair, 1)
    jobs[index].pair = target
    queue_move(control, jobs, index)
