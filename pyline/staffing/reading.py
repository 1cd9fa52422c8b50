"""Demand from an export in long, wide or per-call layout."""

from __future__ import annotations

import dataclasses
import re
from typing import Any

import numpy as np

from pyline import checks
from pyline.checks import Floats
from pyline.errors import InputError
from pyline.staffing import sheets, stamps, units
from pyline.staffing.call_log import looks_like_calls, read_call_log
from pyline.staffing.demand import Demand, Flags, check_rows
from pyline.staffing.sheets import Sheet
from pyline.staffing.timeline import Timeline, find_gaps, find_table, put_in_order, read_times, with_lengths
from pyline.staffing.units import DAY, SECOND

LAYOUTS = ("auto", "long", "wide", "calls")
MISSING = ("error", "zero", "closed")
_COUNT_WORDS = (  # the most telling first
    ("offered", "offer"),
    ("arrivals", "received", "presented"),
    ("calls", "volume", "contacts", "attendance", "attendances", "demand", "forecast"),
    ("count", "inbound", "incoming"),
)
_NOT_OFFERED = ("abandoned", "abandons", "abandon", "answered", "handled", "lost", "missed")
_NOT_A_COUNT = ("id", "time", "aht", "duration", "agents", "staff", "minutes", "rate", "wait", "asa")
_NOT_ARRIVALS = ("percent", "pct", "sl", "sla", "outbound", "outgoing", "hold", "transfer", "transferred")
_NOT_A_MEAN = ("total", "sum", "calls", "max", "maximum", "longest", "minimum", "shortest", "percent")
_RATE = re.compile(r"(?:per[ _]?|/ ?)(h|hr|hour|min|minute)\b")


def read_demand(
    source: Any,
    *,
    interval: Any = None,
    days: Any = None,
    average: str | bool | None = None,
    column: str | None = None,
    layout: str = "auto",
    missing: str = "error",
    dates: str | None = None,
    time_unit: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8-sig",
) -> Demand:
    """Read calls over time from a CSV, TSV or xlsx file, or from a DataFrame.

    Args:
        interval: the length of a staffing interval; by default that of a row, or 15m for a call log.
        days: the days to keep, such as "mon", "mon-fri" or "2024-01-01..2024-01-31".
        average: "day" (or True) for one mean day, "weekday" for one for each weekday.
        column: the column of calls, where its name does not tell.
        layout: "long", "wide" or "calls", where the contents do not tell.
        missing: whether a hole in the intervals is an "error", "zero" calls or "closed" hours.
        dates: "day-first" or "month-first", for dates such as 03/04/2024.
        time_unit: the unit of durations that the file gives as bare numbers, such as "s". With "h", 4:30
            is in hours and minutes.
        decimal: the decimal mark, for numbers such as 1.523.
        sheet: the sheet of a workbook; by default the first that holds a table.
    """
    layout, missing = checks.choice("layout", layout, LAYOUTS), checks.choice("missing", missing, MISSING)
    dates = dates and checks.choice("dates", dates, stamps.DATE_ORDERS)
    time_unit = time_unit and checks.choice("time_unit", time_unit, units.UNIT_SECONDS)
    length = None if interval is None else units.nanoseconds("interval", interval)
    table = find_table(sheets.load(source, sheet=sheet, encoding=encoding, decimal=decimal))
    timeline, time_columns = read_times(table, dates)
    others = [index for index in range(len(table.header)) if index not in time_columns]
    day_columns = [index for index in others if timeline.calendar == "time" and _day_of(table.header[index])]
    if layout == "auto" and column is None:
        has_counts = any(set(table.column(index)) != {"1"} for index in _count_columns(table, others))
        is_log = not has_counts and looks_like_calls(timeline)
        layout = "wide" if day_columns else "calls" if is_log else "long"
    if layout == "calls":
        demand = read_call_log(table, timeline, length or 15 * units.MINUTE, time_unit)
    elif layout == "wide":
        demand = _wide(table, with_lengths(table, timeline), day_columns, dates, missing, length)
    else:
        counts = table.named(column) if column else _count_column(table, others, timeline.notes)
        demand = _long(table, with_lengths(table, timeline), counts, time_unit, missing, length)
    if days is not None:
        demand = demand.on_days(days)
    if average:
        demand = demand.averaged("day" if average is True else average)
    return demand if interval is None else demand.by_interval(interval)


def _day_of(name: str) -> str:
    stamp = stamps.read_stamp(name)
    return stamp.day if stamp and not stamp.time else ""


def _count_columns(table: Sheet, others: list[int]) -> list[int]:
    unless = _NOT_OFFERED + _NOT_A_COUNT + _NOT_ARRIVALS
    for candidates in (_numeric(table, others), others):
        for wanted in _COUNT_WORDS:
            if columns := [index for index in table.find(wanted, unless) if index in candidates]:
                return columns
    return []


def _numeric(table: Sheet, columns: list[int]) -> list[int]:
    return [index for index in columns if any(sheets.is_number(row.cell(index)) for row in table.rows[:200])]


def _count_column(table: Sheet, others: list[int], notes: list[str]) -> int:
    columns = _count_columns(table, others)
    if not columns:
        unfit = table.find(_NOT_A_COUNT + _NOT_ARRIVALS)
        columns = [index for index in _numeric(table, others) if index not in unfit]
    if len(columns) != 1:
        names = ", ".join(repr(table.header[index]) for index in columns or range(len(table.header)))
        problem = "several columns that may hold the calls" if columns else "no column of calls among"
        raise InputError(f"{table.name} has {problem}: {names}. Name one with --column, or give --layout")
    if columns[0] in table.find(_NOT_OFFERED):
        notes.append(
            f"column {table.header[columns[0]]!r} is used as the calls offered, which it may understate"
        )
    return columns[0]


def _long(
    table: Sheet, timeline: Timeline, column: int, time_unit: str | None, missing: str, length: int | None
) -> Demand:
    calls, handle_times = table.numbers([column], blank=["closed"])[0], None
    columns = table.find(("aht", "handle", "handling"), unless=_NOT_A_MEAN)
    columns.sort(key=lambda index: index not in table.find(("aht", "avg", "average", "mean")))
    try:
        handle_times = _handle_times(table, columns[0], calls > 0, time_unit) if columns else None
    except InputError as error:  # an error only if no other handle time is given
        timeline.notes.append(f"the handle times are not used: {error}")
    demand = _in_order(timeline, calls, handle_times, missing, length)
    if rate := _RATE.search(table.header[column].lower()):
        spans = demand.lengths / (units.UNIT_SECONDS[rate[1]] * SECOND)
        note = [f"column {table.header[column]!r} is read as a rate"] if (spans != 1).any() else []
        demand = dataclasses.replace(demand, calls=demand.calls * spans, notes=(*demand.notes, *note))
    return demand


def _handle_times(table: Sheet, column: int, has_calls: Flags, time_unit: str | None) -> Floats | None:
    times = table.durations(column, time_unit)
    for index in np.flatnonzero(has_calls & ~(times > 0))[:1]:
        raise InputError(f"{table.where(index, column)} has calls but no handle time")
    texts = [text for text in table.column(column) if ":" in text]
    is_short = texts and all(re.fullmatch(r"0?0:[0-2]\d", text) for text in texts)
    if is_short and not (time_unit or table.unit(column)):
        raise InputError(
            f"{table.name}, column {table.header[column]!r}: {max(texts)} may be mm:ss or hh:mm. "
            "Give --time-unit m or --time-unit h"
        )
    return times if (times > 0).any() else None


def _wide(
    table: Sheet, timeline: Timeline, columns: list[int], dates: str | None, missing: str, length: int | None
) -> Demand:
    if not columns:
        raise InputError(f"{table.name} has no columns named after dates or weekdays beside its times of day")
    totals = table.find(("total", "sum", "average", "avg", "mean", "minutes", "min", "max"))
    for column in range(min(columns), max(columns)):
        if column not in columns + totals and sheets.is_number(table.rows[0].cell(column)):
            raise InputError(
                f"{table.name}: the name of column {column + 1}, {table.header[column]!r}, is not a day"
            )
    names = [_day_of(table.header[column]) for column in columns]
    days, calendar = stamps.read_days(
        names, lambda index: f"{table.name}, column {columns[index] + 1}", dates
    )
    calls = table.numbers(columns, blank=("", "-", "closed")).ravel()
    is_given = np.array([text not in ("", "-") for column in columns for text in table.column(column)])
    rows = len(table.rows)
    cells = Timeline(
        (days[:, None] * DAY + timeline.clock).ravel(),
        np.tile(timeline.lengths, len(days)),
        np.zeros(len(calls), dtype=np.int64),
        calendar,
        lambda index: table.where(index % rows, columns[index // rows]),
    )
    if not is_given.any():
        raise InputError(f"{table.name} holds no counts of calls")
    demand = _in_order(cells.take(np.flatnonzero(is_given)), calls[is_given], None, missing, length)
    blank = np.flatnonzero(~is_given & np.repeat(is_given.reshape(-1, rows).any(axis=1), rows))
    if len(blank):
        note = f"{len(blank)} empty cell(s) hold no calls, the first at {cells.where(blank[0])}"
        demand = dataclasses.replace(demand, notes=(*demand.notes, note))
    return demand


def _in_order(
    timeline: Timeline, calls: Floats, handle_times: Floats | None, missing: str, length: int | None
) -> Demand:
    """Sort the entries into demand. NaN calls stand for closed intervals."""
    order, steady = put_in_order(timeline)
    timeline, calls = timeline.take(order), calls[order]
    opens, holes = find_gaps(timeline, steady, length)
    clock, lengths = timeline.clock, timeline.lengths
    if missing == "error" and holes.any():
        row = int(holes.argmax())
        raise InputError(
            f"{timeline.where(row)}: the intervals from {timeline.label((clock + lengths)[row - 1])} to "
            f"{timeline.label(clock[row])} are missing. Add them, or give --missing zero or --missing closed"
        )
    if handle_times is not None:  # where there are no calls, the latest handle time carries on
        known = np.flatnonzero(handle_times[order] > 0)
        handle_times = handle_times[order][
            known[np.maximum(np.searchsorted(known, range(len(order)), "right") - 1, 0)]
        ]
    demand = Demand(
        clock, lengths, np.nan_to_num(calls), opens | holes, lengths > 0, np.isnan(calls), handle_times,
        timeline.calendar, notes=tuple(timeline.notes),
    )  # fmt: skip
    if missing == "zero":
        demand = _filled(demand, np.where(holes[1:], np.diff(steady) - lengths[:-1], 0), opens)
    return demand.with_closed_hours().across_midnight()


def _filled(demand: Demand, holes: Any, opens: Flags) -> Demand:
    """Fill each hole, given by its length, with rows that have no calls and are as long as the row before."""
    copies = 1 + np.append(-(-holes // demand.lengths[:-1]), 0)
    check_rows(copies.sum())
    rows = np.repeat(np.arange(len(copies)), copies)
    copy = np.arange(len(rows)) - np.searchsorted(rows, rows)
    filled, elapsed = demand.take(rows), copy * demand.lengths[rows]
    return dataclasses.replace(
        filled,
        clock=filled.clock + elapsed,
        lengths=np.minimum(filled.lengths, (demand.lengths + np.append(holes, 0))[rows] - elapsed),
        calls=filled.calls * (copy == 0),
        opens=opens[rows] & (copy == 0),
    )
