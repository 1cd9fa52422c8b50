"""Demand from a log with one row per call: calls per interval, handle times and patience."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np

from pyline.checks import Floats
from pyline.errors import InputError
from pyline.staffing.demand import CallLog, Demand, Flags, check_rows
from pyline.staffing.inputs import cells
from pyline.staffing.inputs.layout import option
from pyline.staffing.inputs.table import Table
from pyline.staffing.inputs.timeline import Timeline, read_times, time_until
from pyline.staffing.units import DAY, SECOND, UNIT_SECONDS


def read_call_log(table: Table, length: int) -> Demand:
    """Count the calls in intervals of `length`, and keep the hours in which the service is open."""
    table.skip(_has_outcome(table, "skip"), "its outcome is not that of a call")
    with contextlib.suppress(InputError):  # waits that cannot be read are reported with the estimates
        for column in table.columns("wait")[:1]:
            abandoned, waits = _has_outcome(table, "abandoned"), table.durations(column, default_unit="s")
            # A zero tells nothing if waits are rounded to minutes, or recorded only for answered calls.
            unit = UNIT_SECONDS.get(table.layout.unit.get(column.name), 1)
            is_rounded = unit > 1 and not (waits % unit > 0).any()
            if not is_rounded and (abandoned.sum() == 1 or (waits[abandoned] > 0).any()):
                table.skip(abandoned & (waits == 0), "hung up before joining the queue")
    timeline = read_times(table)
    instants = timeline.clock - timeline.offsets
    order = np.argsort(instants)
    origin = instants[order[0]] - timeline.clock[order[0]] % DAY
    span = instants[order[-1]] - origin + DAY - timeline.clock[order[-1]] % DAY  # whole days
    check_rows(span // length)
    calls = np.bincount((instants - origin) // length, minlength=span // length).astype(float)
    rows = np.arange(len(calls))
    starts = origin + rows * length
    next_call = order[np.searchsorted(instants[order], starts).clip(max=len(order) - 1)]
    clock = starts + timeline.offsets[next_call]
    log = _estimates(table, timeline)
    handle_times = None if log.handle_times is None else np.full(len(rows), log.handle_times.mean())
    demand = Demand(
        clock, np.full(len(rows), length), calls, rows == 0, rows >= 0, rows < 0, handle_times,
        timeline.calendar, log=log,
    ).with_closed_hours()  # fmt: skip
    # A quiet start or end of one day stays as a row without calls, so that it counts in an average.
    day, slot = (np.unique(part, return_inverse=True)[1] for part in np.divmod(clock, DAY))
    is_used = np.bincount(slot, calls)[slot] > 0
    is_inside = (np.cumsum(calls) > 0) & (np.cumsum(calls[::-1])[::-1] > 0) & ~demand.closed
    if table.layout.hours:
        opening, open_for = table.layout.opening_hours()
        is_used, is_inside = (clock - opening) % DAY < open_for, calls > 0
    return demand.take(np.flatnonzero((is_used & (np.bincount(day, calls)[day] > 0)) | is_inside))


def _has_outcome(table: Table, kind: str) -> Flags:
    def matches(cell: Any) -> bool:
        if (text := cells.lower(cell)) not in table.layout.outcome:
            options = option("outcome", f"{text}=answered") + ", =abandoned or =skip"
            raise InputError(f" has the unknown outcome {cells.shown(cell)}. Give {options}")
        return table.layout.outcome[text] == kind

    found = [cells.convert(column, matches) for column in table.columns("outcome")]
    return np.any([np.zeros(len(table.cells)), *found], axis=0)


def _estimates(table: Table, timeline: Timeline) -> CallLog:
    abandoned = _has_outcome(table, "abandoned")

    def until(role: str) -> Floats:
        return time_until(table, role, timeline) / SECOND

    def waits() -> Floats:
        if table.columns("wait") or not table.columns("answer"):
            return table.total_duration("wait")
        answered = until("answer")
        return np.where(abandoned, until("end"), answered) if table.columns("end") else answered

    def handle_times() -> Floats:
        if table.columns("handle"):
            return table.total_duration("handle")
        return until("end") - (until("answer") if table.columns("answer") else table.total_duration("wait"))

    times = table.optional("handle" if table.columns("handle") else "end", handle_times)
    times = np.zeros(0) if times is None else times[(times > 0) & ~abandoned]
    waited = table.optional("wait" if table.columns("wait") else "answer", waits)
    gave_up = 0 if waited is None else (abandoned & (waited > 0)).sum()
    log = CallLog(times if len(times) else None, float(np.nansum(waited) / gave_up) if gave_up else None)
    if len(times):
        variation = times.std() / times.mean()
        table.notes.append(f"the handle times have a coefficient of variation of {variation:.2f}")
    if log.patience:
        table.notes.append(f"the mean patience is {log.patience:.0f}s; use it with --patience log")
    return log
