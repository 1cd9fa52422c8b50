"""A log with one row per call: calls per interval, handle times and patience."""

from __future__ import annotations

import dataclasses

import numpy as np

from pyline.checks import Floats
from pyline.errors import InputError
from pyline.staffing.demand import CallLog, Demand, Flags, check_rows
from pyline.staffing.sheets import Sheet
from pyline.staffing.timeline import Timeline
from pyline.staffing.units import DAY, MINUTE

_YES = ("1", "y", "yes", "true")
_GAVE_UP = ("aband", "hang", "hung", "missed", "unanswered", "no answer", "lost")
_NOT_A_DURATION = ("start", "end", "id", "name", "exit", "type", "by", "code", "count", "reason")
_NOT_THE_CALL = ("wait", "waiting", "queue", "q", "ring", "ringing", "alert", "ivr", "hold")
_WRAP = ("wrap", "wrapup", "acw")


def looks_like_calls(timeline: Timeline) -> bool:
    """Whether the times are irregular, as arrivals are and the starts of intervals are not."""
    steps = np.diff(np.sort(timeline.clock))
    if timeline.lengths.any() or not len(steps):
        return False
    values, counts = np.unique(steps, return_counts=True)
    is_regular = values[counts.argmax()] > 0 and 2 * counts.max() > len(steps)
    return bool((timeline.clock % MINUTE).any() or ((timeline.clock % (5 * MINUTE)).any() and not is_regular))


def read_call_log(table: Sheet, timeline: Timeline, length: int, time_unit: str | None) -> Demand:
    """Count the calls in intervals of `length`, and keep the hours in which the service is open."""
    instants = timeline.clock - timeline.offsets
    order = np.argsort(instants)
    origin = instants[order[0]] - timeline.clock[order[0]] % DAY
    span = instants[order[-1]] - origin + DAY - timeline.clock[order[-1]] % DAY  # whole days
    check_rows(span // length)
    calls = np.bincount((instants - origin) // length, minlength=span // length).astype(float)
    rows = np.arange(len(calls))
    starts = origin + rows * length
    offsets = timeline.offsets[order][np.minimum(np.searchsorted(instants[order], starts), len(order) - 1)]
    log = CallLog(None, None)
    try:
        log = _estimates(table, time_unit)
    except InputError as error:  # an error only if no other handle time is given
        timeline.notes.append(f"the durations are not used: {error}")
    handle_times = None if log.handle_times is None else np.full(len(rows), log.handle_times.mean())
    demand = Demand(
        starts + offsets, np.full(len(rows), length), calls, rows == 0, rows >= 0, rows < 0, handle_times,
        timeline.calendar, log=log,
    ).with_closed_hours()  # fmt: skip
    notes = (*timeline.notes, _summary(table, log))
    # A quiet start or end of one day stays as a row without calls, so that it counts in an average.
    day, slot = (np.unique(part, return_inverse=True)[1] for part in np.divmod(demand.clock, DAY))
    is_used = (np.bincount(day, calls)[day] > 0) & (np.bincount(slot, calls)[slot] > 0)
    is_inside = (np.cumsum(calls) > 0) & (np.cumsum(calls[::-1])[::-1] > 0)
    return dataclasses.replace(
        demand.take(np.flatnonzero(is_used | (is_inside & ~demand.closed))), notes=notes
    )


def _duration_columns(table: Sheet) -> tuple[list[int], list[int]]:
    """Return the column of waits, and the columns that add up to the handle time."""

    def first(*names: str, unless: tuple[str, ...] = ()) -> list[int]:
        return table.find(names, _NOT_A_DURATION + unless)[:1]

    def time_in(*names: str) -> list[int]:
        timed = table.find(("time", "duration", "s", "sec", "seconds"))
        return [column for column in table.find(names, _NOT_A_DURATION) if column in timed][:1]

    waits = first("wait", "waiting", "waited") or time_in("queue", "q")
    if whole := first("aht", "handle", "handling") or time_in("service", "ser"):
        return waits, whole
    if talk := first("talk"):
        return waits, sorted({*talk, *first("hold"), *first(*_WRAP)})
    call = first("duration", "length", unless=_NOT_THE_CALL + _WRAP)
    return waits, call and call + first(*_WRAP)


def _estimates(table: Sheet, time_unit: str | None) -> CallLog:
    def total(columns: list[int]) -> Floats:
        return np.nansum([table.durations(column, time_unit) for column in columns], axis=0)

    waits, columns = _duration_columns(table)
    abandoned, handle_times, patience = _abandoned(table), None, None
    if columns:
        times = total(columns)
        handle_times = times[(times > 0) & ~abandoned]
    if waits:
        waited = total(waits)
        gave_up = (abandoned & (waited > 0)).sum()  # those who never waited hung up in the menu
        patience = float(waited.sum() / gave_up) if gave_up else None
    return CallLog(handle_times if handle_times is not None and len(handle_times) else None, patience)


def _abandoned(table: Sheet) -> Flags:
    for column in table.find(("abandoned", "abandon"), unless=("time",)):
        return np.array([text.lower() in _YES for text in table.column(column)])
    for column in table.find(("outcome", "status", "result", "disposition")):
        return np.array([text.lower().startswith(_GAVE_UP) for text in table.column(column)])
    return np.zeros(len(table.rows), dtype=bool)


def _summary(table: Sheet, log: CallLog) -> str:
    text = f"read as a log of {len(table.rows):,} calls"
    if log.handle_times is not None:
        mean = log.handle_times.mean()
        text += (
            f"; mean handle time {mean:.1f}s, coefficient of variation {log.handle_times.std() / mean:.2f}"
        )
        text += ", from " + " + ".join(repr(table.header[column]) for column in _duration_columns(table)[1])
    return (
        text
        if log.patience is None
        else f"{text}; mean patience {log.patience:.0f}s (use it with --patience log)"
    )
