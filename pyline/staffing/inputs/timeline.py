"""From the time columns of a table to intervals in order, with gaps, repeats and clock changes explained."""

from __future__ import annotations

import datetime
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyline.checks import Floats, Ints
from pyline.errors import InputError
from pyline.lazy import pd
from pyline.staffing.demand import Flags
from pyline.staffing.inputs import calendars, cells, times
from pyline.staffing.inputs.layout import Layout, option
from pyline.staffing.inputs.table import Table
from pyline.staffing.units import DAY, HOUR, MINUTE, SECOND, WEEK

_DAY_ZERO = {"1900": datetime.datetime(1899, 12, 30), "1904": datetime.datetime(1904, 1, 1)}
_SECONDS = {
    "hours": lambda value: value * 3600,
    "h.mm": lambda value: value // 1 * 3600 + round(value % 1 * 100) * 60,
    "hhmm": lambda value: value // 100 * 3600 + value % 100 * 60,
    "hhmmss": lambda value: value // 10000 * 3600 + value // 100 % 100 * 60 + value % 100,
    "days": lambda value: value * 86400,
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
        return calendars.label_text(clock, self.calendar)


def _split(cell: Any, layout: Layout, is_date: bool) -> times.Timestamp:
    zero, value = _DAY_ZERO.get(layout.date_format or ""), cell
    may_be_serial = is_date or layout.time_format == "days"
    if zero and may_be_serial and re.fullmatch(times.SERIAL_DATE, cells.text(cell)):
        value = zero + datetime.timedelta(seconds=round(float(cells.text(cell).replace(",", ".")) * 86400))
    elif not is_date and layout.time_format and cells.as_numbers(cell):
        seconds = _SECONDS[layout.time_format](min(cells.as_numbers(cell).values()))
        value = datetime.timedelta(seconds=round(seconds)) if 0 <= seconds < 2 * 86400 else ""
    if (found := times.split(value, layout.date_format)) and (found.day or not is_date):
        return found
    if is_date:
        raise InputError(f" must be a date such as 2024-01-31, not {cells.shown(cell)}. Give --date-format")
    hint = f". Give --time-format {' or '.join(_SECONDS)} (for serial numbers)" * bool(cells.as_numbers(cell))
    raise InputError(f" must be a time such as 09:00 or 2024-01-31 09:00, not {cells.shown(cell)}{hint}")


def _read_days(table: Table, column: pd.Series, days: Any) -> tuple[Ints, str]:
    """Return the numbers and the calendar of a column's days, and settle the date format that fits all."""
    codes, distinct = pd.factorize(days)
    kinds = np.array([*map(times.calendar_of, distinct)])
    calendar = str(kinds[(kinds != "time").argmax()])
    cells.refuse(column, (kinds != calendar)[codes], f"needs a {calendar} as the others have, not {{}}")
    readings = times.day_numbers(distinct.tolist(), table.layout.date_format)
    form, numbers = next(iter(readings.items()))
    column = pd.Series(days, column.index, object, column.name)
    problem = f"must be a date that is {form}, not {{}}. Correct it, or give --date-format"
    cells.refuse(column, np.isnan(numbers)[codes], problem)
    is_ambiguous = np.ptp([*readings.values()], axis=0) > 0
    options = " or ".join(f"--dates {order}" for order in readings)
    cells.refuse(column, is_ambiguous[codes], f"has the ambiguous date {{}}. Say which it is with {options}")
    is_iso = np.array([bool(re.match(r"\d{4}-", day)) for day in distinct])
    typed = pd.to_datetime(numbers[is_iso], unit="D")
    if form in times.DATE_ORDERS and not is_iso.all() and typed.month.nunique() > 1 and typed.day.max() <= 12:
        problem = "has {} among dates in another form. A spreadsheet may have swapped day and month"
        cells.refuse(column, is_iso[codes], problem)
    table.settle(date_format=form)
    return numbers.astype(np.int64)[codes], calendar


def _read_clock(table: Table, columns: list[pd.Series]) -> Timeline:
    """Read a column of times. Their days are in the column before it, if there is one."""
    layout, column = table.layout, columns[-1]
    days, clock, lengths, offsets = cells.convert(column, lambda cell: _split(cell, layout, False), object).T
    if len(columns) > 1:
        days = cells.convert(columns[0], lambda cell: _split(cell, layout, True).day, object)
    numbers, calendar = _read_days(table, columns[0], days)
    is_bare, has_offset = pd.isna(clock), pd.notna(offsets)
    clock, offsets = (np.where(pd.isna(part), 0, part).astype(np.int64) for part in (clock, offsets))
    used = np.unique(clock[clock > 0]) if is_bare.any() else clock[:0]
    if len(used) > 1 and min(used[0], DAY - used[-1]) > np.diff(used).max():  # too far to be midnight
        cells.refuse(column, is_bare, "has a date but no time. Remove the row if it is a day's total")
    cells.refuse(column, (clock >= 2 * DAY) & (calendar != "time"), "is not a time of day")
    clock += numbers * DAY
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
        end = _read_clock(table, [column.iloc[rows] for column in columns])
        elapsed = (end.clock - end.offsets) - (start.clock - start.offsets)[rows]
        is_dated = end.calendar == start.calendar == "date"
        spans[rows] = elapsed if is_dated else (end.clock - start.clock[rows]) % DAY
    cells.refuse(columns[-1], spans < 0, "is before its start")
    return spans


def read_times(table: Table) -> Timeline:
    """Return the start of each row and the length that it states. Rows outside the hours are skipped."""
    layout, starts = table.layout, table.columns("time")
    timeline = _read_clock(table, table.columns("date") + (starts or table.columns("end")))
    order = np.argsort(timeline.clock // DAY, kind="stable")
    days, hours = np.divmod(timeline.clock[order], DAY)
    before = np.where(np.diff(days, prepend=-1) == 0, np.roll(hours, 1), 0) * (order != order[0])
    has_am_or_pm = "m" in cells.lower(timeline.column.iloc[0])[-2:]
    if hours.min() >= HOUR and hours.max() < 13 * HOUR and not has_am_or_pm:
        problem = "has {} after the late morning. If it is the afternoon, add PM or use the 24-hour clock"
        cells.refuse(timeline.column.iloc[order], (before >= 10 * HOUR) & (hours < 4 * HOUR), problem)
    if layout.shape != "calls" and starts:
        timeline.lengths = _stated_lengths(table, timeline)
    elif layout.shape != "calls":  # the times are ends
        if table.columns("date") or not days.any():  # 00:00 ends the last interval of its day
            timeline.clock[order[(hours == 0) & (before > 0)]] += DAY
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


def put_in_order(table: Table, timeline: Timeline) -> tuple[Timeline, Ints, Ints]:
    """Return the intervals in order, their starts on a clock never put back, and the interval of each row."""
    queues = [pd.factorize(cells.convert(column, cells.lower))[0] for column in table.columns("queue")]
    order = np.lexsort((-timeline.offsets, timeline.clock, *queues))
    clock = timeline.clock[order]
    repeats = np.append(False, ~np.diff([clock, *(queue[order] for queue in queues)]).any(axis=0))
    for index in np.flatnonzero(repeats):
        change = calendars.clock_change(clock[index], timeline.calendar, table.layout.timezone)
        if repeats[index - 1] or change >= 0:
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
        if one != other and isinstance(one, str) and one[:1].isalpha() and not times.split(one):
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
            if calendars.clock_change(ends[index], timeline.calendar, table.layout.timezone) > 0:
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
