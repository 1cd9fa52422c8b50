"""From the time columns of a table to intervals in order, with gaps, repeats and clock changes explained."""

from __future__ import annotations

import datetime
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyline.checks import Floats, Ints
from pyline.errors import InputError
from pyline.lazy import pd
from pyline.staffing import stamps
from pyline.staffing.demand import Flags
from pyline.staffing.inputs import cells
from pyline.staffing.inputs.formats import SERIAL_DATE
from pyline.staffing.inputs.layout import Layout, option
from pyline.staffing.inputs.table import Table
from pyline.staffing.units import DAY, HOUR, MINUTE, SECOND, WEEK

_SECONDS = {
    "days": lambda value: value * 86400,
    "hours": lambda value: value * 3600,
    "h.mm": lambda value: value // 1 * 3600 + round(value % 1 * 100) * 60,
    "hhmm": lambda value: value // 100 * 3600 + value % 100 * 60,
    "hhmmss": lambda value: value // 10000 * 3600 + value // 100 % 100 * 60 + value % 100,
}


@dataclass
class Timeline:
    """The time of some rows of a table. A length of 0 is one that the table does not state."""

    clock: Ints
    lengths: Ints
    offsets: Ints  # from UTC
    calendar: str
    column: pd.Series  # the cells of these rows

    def take(self, rows: Any) -> Timeline:
        parts = self.clock[rows], self.lengths[rows], self.offsets[rows]
        return Timeline(*parts, self.calendar, self.column.iloc[rows])

    def where(self, index: Any) -> str:
        return cells.place(self.column.rename(""), index)

    def label(self, clock: int) -> str:
        return stamps.label_text(clock, self.calendar)


def _stamp(cell: Any, layout: Layout, is_date: bool) -> stamps.Stamp:
    form, value = layout.date_format or "", cell
    may_be_serial = form in ("1900", "1904") and (is_date or layout.time_format == "days")
    if may_be_serial and SERIAL_DATE.fullmatch(cells.text(cell)):
        zero = datetime.datetime(1899, 12, 30) if form == "1900" else datetime.datetime(1904, 1, 1)
        value = zero + datetime.timedelta(seconds=round(float(cells.text(cell).replace(",", ".")) * 86400))
    elif not is_date and layout.time_format and cells.as_numbers(cell):
        seconds = _SECONDS[layout.time_format](min(cells.as_numbers(cell).values()))
        value = datetime.timedelta(seconds=round(seconds)) if 0 <= seconds < 2 * 86400 else ""
    if (stamp := stamps.read_stamp(value, form)) and (stamp.day or not is_date):
        return stamp
    if is_date:
        raise InputError(f" must be a date such as 2024-01-31, not {cells.shown(cell)}. Give --date-format")
    hint = f". Give --time-format {' or '.join(_SECONDS)} (for serial numbers)" * bool(cells.as_numbers(cell))
    raise InputError(f" must be a time such as 09:00 or 2024-01-31 09:00, not {cells.shown(cell)}{hint}")


def _read_clock(columns: list[pd.Series], layout: Layout) -> Timeline:
    """Read a column of times. Their days are in the column before it, if there is one."""
    column = dated = columns[-1]
    days, times, lengths, offsets = cells.convert(column, lambda cell: _stamp(cell, layout, False), object).T
    if len(columns) > 1:
        days = cells.convert(dated := columns[0], lambda cell: _stamp(cell, layout, True).day, object)
    texts = pd.Series(days, dated.index, object, dated.name)
    numbers, calendars = cells.convert(texts, lambda d: stamps.read_day("", d, layout.date_format), object).T
    calendar = calendars[(calendars != "time").argmax()]
    cells.refuse(dated, calendars != calendar, f"needs a {calendar} as the others have, not {{}}")

    is_bare, has_offset = pd.isna(times), pd.notna(offsets)
    times, offsets = (np.where(pd.isna(part), 0, part).astype(np.int64) for part in (times, offsets))
    used = np.unique(times[times > 0]) if is_bare.any() else times[:0]
    if len(used) > 1 and min(used[0], DAY - used[-1]) > np.diff(used).max():  # too far to be midnight
        cells.refuse(column, is_bare, "has a date but no time. Remove the row if it is a day's total")
    cells.refuse(column, (times >= 2 * DAY) & (calendar != "time"), "is not a time of day")
    clock = numbers.astype(np.int64) * DAY + times
    minutes = (clock + MINUTE // 2) // MINUTE * MINUTE  # times that were filled down or rounded drift
    most_drift = 5 * SECOND if layout.time_format == "days" else SECOND // 2
    if np.ptp(minutes) and np.abs(clock - minutes).max() < most_drift:
        clock = minutes
    if layout.timezone and has_offset.any():
        instants = clock - offsets
        local = pd.to_datetime(instants, utc=True).tz_convert(layout.timezone).tz_localize(None).asi8
        clock, offsets = np.where(has_offset, local, clock), local - instants
    return Timeline(clock, lengths.astype(np.int64), offsets, calendar, column)


def time_until(table: Table, role: str, start: Timeline) -> Floats:
    """Return the nanoseconds from each start to the time in another role, or NaN where that is blank."""
    columns = table.columns(role)
    rows = np.flatnonzero(~columns[-1].isin(cells.BLANKS))
    spans = np.full(len(start.clock), np.nan)
    if len(rows):
        end = _read_clock([column.iloc[rows] for column in columns], table.layout)
        elapsed = (end.clock - end.offsets) - (start.clock - start.offsets)[rows]
        is_dated = end.calendar == start.calendar == "date"
        spans[rows] = elapsed if is_dated else (end.clock - start.clock[rows]) % DAY
    cells.refuse(columns[-1], spans < 0, "is before its start")
    return spans


def read_times(table: Table) -> Timeline:
    """Return the start of each row and the length that it states. Rows outside the hours are skipped."""
    layout, starts = table.layout, table.columns("time")
    timeline = _read_clock(table.columns("date") + (starts or table.columns("end")), layout)
    order = np.argsort(timeline.clock // DAY, kind="stable")
    days, times = np.divmod(timeline.clock[order], DAY)
    before = np.where(np.diff(days, prepend=-1) == 0, np.roll(times, 1), 0) * (order != order[0])
    has_am_or_pm = "m" in cells.lower(timeline.column.iloc[0])[-2:]
    if times.min() >= HOUR and times.max() < 13 * HOUR and not has_am_or_pm:
        problem = "has {} after the late morning. If it is the afternoon, add PM or use the 24-hour clock"
        cells.refuse(timeline.column.iloc[order], (before >= 10 * HOUR) & (times < 4 * HOUR), problem)
    if layout.shape != "calls" and starts:
        timeline.lengths = _stated_lengths(table, timeline)
    elif layout.shape != "calls":  # the times are ends
        if table.columns("date") or not days.any():  # 00:00 ends the last interval of its day
            timeline.clock[order[(times == 0) & (before > 0)]] += DAY
        stated = _stated_lengths(table, timeline)
        timeline.lengths = np.where(stated > 0, stated, usual_step(np.unique(timeline.clock)))
        cells.refuse(timeline.column, timeline.lengths == 0, "ends the only interval: give its start")
        timeline.clock -= timeline.lengths
        timeline.clock += DAY * ((timeline.clock < 0) & (timeline.calendar == "time"))
    opening, length = layout.opening_hours()
    is_outside = (timeline.clock - opening) % DAY >= length
    table.skip(is_outside, f"outside the hours {layout.hours}")
    return timeline.take(~is_outside)


def _stated_lengths(table: Table, timeline: Timeline) -> Ints:
    for column in table.columns("minutes"):
        minutes = cells.convert(column, lambda cell: cells.number(cell, table.layout.decimal or "."))
        cells.refuse(column, (minutes < 1e-8) | (minutes > 1e7), "is not a length that an interval can have")
        return np.round(minutes * 60e6).astype(np.int64) * 1000
    lengths = timeline.lengths
    if table.columns("time") and table.columns("end"):
        lengths = np.nan_to_num(time_until(table, "end", timeline)).astype(np.int64)
    is_inclusive = np.isin((timeline.clock + lengths) % (5 * MINUTE), (4 * MINUTE, 5 * MINUTE - SECOND))
    return lengths + np.where(is_inclusive & (lengths > MINUTE), -lengths % (5 * MINUTE), 0)  # 09:00-09:29


def usual_step(clock: Ints) -> int:
    """Return the commonest step between ordered times, or a common shorter one that divides them all."""
    steps, counts = np.unique(np.diff(clock), return_counts=True)
    if not len(steps):
        return 0
    divides_all = not (steps % steps[0]).any() and counts[0] * 4 >= counts.max()
    return steps[0] if divides_all else steps[counts.argmax()]


def _clock_change(table: Table, timeline: Timeline, clock: int) -> int:
    zones = [table.layout.timezone] if table.layout.timezone else stamps.ZONES
    return stamps.clock_change(clock, timeline.calendar, zones)


def put_in_order(table: Table, timeline: Timeline) -> tuple[Timeline, Ints, Ints]:
    """Return the intervals in order, their starts on a clock never put back, and the interval of each row."""
    queues = [pd.factorize(cells.convert(column, cells.lower))[0] for column in table.columns("queue")]
    order = np.lexsort((-timeline.offsets, timeline.clock, *queues))
    clock = timeline.clock[order]
    repeats = np.append(False, ~np.diff([clock, *(queue[order] for queue in queues)]).any(axis=0))
    for index in np.flatnonzero(repeats):
        if repeats[index - 1] or _clock_change(table, timeline, clock[index]) >= 0:
            pair = order[index - 1 : index + 1]
            raise InputError(
                f"{timeline.where(pair[1])} repeats the interval at {timeline.label(clock[index])}, "
                f"which is also at {timeline.where(pair[0])}{_repeat_hint(table, pair)}"
            )
    hours = np.unique(clock[repeats] // HOUR * HOUR)
    table.notes += [f"the hour from {timeline.label(h)} comes twice: read as a clock change" for h in hours]
    steady = (clock + HOUR * (np.searchsorted(hours + HOUR, clock, "right") + repeats))[np.argsort(order)]
    steady, first, interval = np.unique(steady, return_index=True, return_inverse=True)
    lengths = timeline.lengths
    cells.refuse(timeline.column, lengths != lengths[first][interval], "differs in length by queue")
    return timeline.take(first), steady, interval


def _repeat_hint(table: Table, rows: Ints) -> str:
    pair = table.cells.iloc[rows]
    if pair.index[0][0] != pair.index[1][0]:
        return ". Choose sheets with --sheet"
    for name, (one, other) in pair.items():
        if one != other and isinstance(one, str) and one[:1].isalpha() and not stamps.read_stamp(one):
            keep, add = option("where", f"{name}={one}"), option("map", f"queue={name}")
            return f". Keep one with {keep}, or add them up with {add}"
    return ""


def find_gaps(table: Table, timeline: Timeline, steady: Ints) -> tuple[Flags, Flags]:
    """Flag the ordered intervals that follow closed hours, and those that follow a hole."""
    ends, gaps = (timeline.clock + timeline.lengths)[:-1], np.diff(steady) - timeline.lengths[:-1]
    for index in np.flatnonzero(gaps < 0)[:1]:
        raise InputError(
            f"{timeline.where(index + 1)} starts at {timeline.label(timeline.clock[index + 1])}, before "
            f"the interval above it ends at {timeline.label(ends[index])}. "
            "Intervals of different lengths need their end times"
        )
    closed = (gaps > 0) & _is_closure(table.layout, timeline, ends, gaps)
    if table.layout.timezone or table.layout.missing in (None, "error"):
        for index in np.flatnonzero((gaps == HOUR) & ~closed & (ends % HOUR == 0)):
            if _clock_change(table, timeline, ends[index]) > 0:
                hour = timeline.label(ends[index])
                table.notes.append(f"the hour from {hour} is absent: read as a clock change")
                gaps[index] = 0
    return np.append(True, closed), np.append(False, (gaps > 0) & ~closed)


def _is_closure(layout: Layout, timeline: Timeline, ends: Ints, gaps: Ints) -> Flags:
    def recurrences(period: int) -> Ints:
        slot = np.unique(np.where(gaps > 0, ends % period, -1), return_inverse=True)[1]
        return np.bincount(slot)[slot]

    whole_days = (ends % DAY == 0) & (gaps % DAY == 0)
    if layout.hours:
        opening, length = layout.opening_hours()
        return whole_days | (((ends - opening) % DAY + gaps > length) & (length < DAY))
    used, first = np.unique(timeline.clock % DAY, return_index=True)
    is_night = (gaps >= 3 * HOUR) & (-ends % DAY <= gaps)
    span = timeline.clock[0], timeline.clock[-1] + timeline.lengths[-1]
    if timeline.calendar == "time" and span == (0, DAY):
        return gaps >= 3 * HOUR
    if timeline.calendar == "date" and (np.diff(used, append=used[0] + DAY) <= timeline.lengths[first]).all():
        # A service that runs round the clock closes only for whole days, or at the same time in most weeks.
        return whole_days | (is_night & (recurrences(WEEK) > max(np.ptp(timeline.clock) / WEEK / 2, 1)))
    used = np.concatenate([used, used + DAY])
    is_never_used = np.searchsorted(used, ends % DAY) == np.searchsorted(used, ends % DAY + gaps)
    return is_night | (is_never_used & (recurrences(DAY) > 1))
