"""Completing a layout: the sheets, their headers, and the formats and units that fit whole columns."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from pyline.errors import InputError
from pyline.lazy import pd
from pyline.staffing.inputs import cells, names, times
from pyline.staffing.inputs.columns import NO, SAMPLE, TIMED, YES, Columns, NoTableError, kind_of
from pyline.staffing.inputs.layout import NUMBER_ROLES, ROLES, Layout
from pyline.staffing.inputs.sources import Source
from pyline.staffing.inputs.table import Table, select_rows, stack_sheets

_TIME_FORMATS = {  # the first that fits a whole column of numbers; None where they could mean several
    rf"{times.SERIAL_DATE}|0|0\.\d+": "days",
    r"\d\d?|[01]\.\d+": None,
    rf"{times.BARE_HOUR}?[0-5]?\d": "hhmm",
    rf"{times.BARE_HOUR}(\.(0+|25|50?|75))?": "hours",
    rf"{times.BARE_HOUR}(\.[0-5][05]?)?": "h.mm",
}
_IN_SECONDS = ("q_time", "ser_time")  # in the Technion bank's log, the field's usual example


def read_table(source: Source, given: Layout, find_values: Callable[[Columns], None]) -> Table:
    """Return the rows of data and their layout. `find_values` maps the columns beside the times."""
    table = stack_sheets(source, _with_columns(source, given, find_values))
    select_rows(table)
    clock = (table.columns("time") or table.columns("end"))[-1]
    firsts = [cells.text(column.iloc[0]) for column in (*table.columns("date"), clock)]
    table.settle(
        encoding=source.encoding,
        separator=source.separator,
        decimal=_decimal_mark(table, source),
        time_format=_time_format(clock, bool(table.columns("date"))),
        date_format=source.date_system if any(re.fullmatch(times.SERIAL_DATE, t) for t in firsts) else None,
    )
    layout = table.layout
    units = {name: names.rate_unit(name) for name in layout.map["calls"]}
    for name in layout.map["handle"] + layout.map["wait"]:
        units[name] = "s" if name.lower() in _IN_SECONDS and not layout.time_unit else names.unit(name)
    for stated, found in ((layout.unit, units), (layout.outcome, _outcomes(table))):
        stated.update({key: value for key, value in found.items() if value} | stated)
    return table


def _with_columns(source: Source, given: Layout, find_values: Callable[[Columns], None]) -> Layout:
    if len(given.header) not in (0, 1, len(source.sheets)):
        raise InputError(f"give one header row, or one for each of the {len(source.sheets)} sheets")
    found, headers, errors = {}, [], []
    for index, (sheet, grid) in enumerate(source.sheets.items()):
        header = given.header[index % len(given.header)] if given.header else _header(grid, given)
        try:
            find_values(columns := Columns(source.label(sheet), source.below(sheet, header), given))
            found[sheet] = columns
            headers.append(header)
        except NoTableError as error:
            source.unread[sheet] = str(error).removeprefix(f"{source.label(sheet)} ").split(". ")[0]
            errors.append(error)
    if errors and (given.sheet or not found):
        raise errors[0]
    first, *others = found.values()
    for other in others:
        if first.shape == other.shape == "wide":
            days = dict.fromkeys(first.map["calls"] + other.map["calls"])
            first.map["calls"] = other.map["calls"] = tuple(days)
        if (first.shape, first.map) != (other.shape, other.map):
            raise InputError(f"{other.label} has other columns than {first.label}. Choose with --sheet")
    roles, sheets = {role: first.map.get(role, ()) for role in ROLES}, [sheet for sheet in found if sheet]
    return dataclasses.replace(
        given, shape=first.shape, sheet=sheets, header=headers, map=roles, where=first.where, unit=first.unit
    )


def _header(grid: pd.DataFrame, layout: Layout) -> int:
    """Return the number of the row that names the columns, or 0. It is close above the first times."""
    rows = grid.to_numpy()[:SAMPLE, :SAMPLE]
    kinds = np.array([[kind_of(cell, layout.date_format) for cell in row] for row in rows])
    counts = np.isin(kinds, TIMED).sum(axis=1)
    across, last = counts.argmax(), np.flatnonzero(counts).max(initial=0)
    if counts[across] >= 3 and last < len(rows) - 1 and (rows[last] == rows[across]).all():
        return grid.index[across]  # a column for each time of day
    roles = ("time", "date", "end")
    named = kinds == "text"
    named[named] = [any(names.fit(str(cell), role) for role in roles) for cell in rows[named]]
    is_time = np.isin(kinds, (*TIMED, "day"))
    if is_time.sum(axis=0).max() < 2:
        has_digit = np.array([[str(cell)[:1].isdigit() for cell in row] for row in rows])
        is_time |= np.logical_or.accumulate(named) & has_digit
    timed = np.flatnonzero(is_time[:, is_time.sum(axis=0).argmax()])
    if not len(timed):
        return grid.index[0]
    first = next((index for index in timed if index + 1 in timed), timed[-1])
    if "number" in kinds[first]:  # a row of the same kinds, further up, is data and no title
        first = (kinds == kinds[first]).all(axis=1).argmax()
    above = [index for index in range(max(first - 3, 0), first) if "number" not in kinds[index]]
    above = above or [index for index in range(first) if named[index].any()][-1:]
    best = max(above, key=lambda row: ((kinds[row] != "empty").sum(), named[row].any(), row), default=None)
    return 0 if best is None else grid.index[(rows == rows[best]).all(axis=1).argmax()]


def _decimal_mark(table: Table, source: Source) -> str | None:
    numbers = [cell for role in NUMBER_ROLES for column in table.columns(role) for cell in column.unique()]
    mark = cells.decimal_mark(numbers) or ("." if source.separator == "," else None)
    if mark or source.separator == ";":
        return mark
    # The text 1,523 is a whole number if the other counts are whole, and some come near it.
    counts = [cells.as_numbers(cell) for column in table.columns("calls") for cell in column.unique()]
    clear = [found["."] for found in counts if found and found["."] == found[","]]
    most = {mark: max(found.get(mark, 0) for found in [{}, *counts]) for mark in ".,"}
    is_grouped = clear and not np.any(np.mod(clear, 1)) and most[","] < most["."] < 10 * max(clear)
    return "." if is_grouped else None


def _time_format(column: pd.Series, has_dates: bool) -> str | None:
    """Return the one meaning of times that are bare numbers."""
    if not cells.as_numbers(column.iloc[0]):
        return None
    texts = [cells.text(cell).replace(",", ".") for cell in column.unique() if cells.as_numbers(cell)]

    def all_like(pattern: str) -> bool:
        return all(re.fullmatch(pattern, text) for text in texts)

    is_heading = column.name == " "
    if all_like(times.BARE_HOUR) and (is_heading or names.has(str(column.name), "hour")):
        return "hours"
    form = next((form for pattern, form in _TIME_FORMATS.items() if all_like(pattern)), None)
    if form == "days":  # a serial number must be a whole minute, unless it has too many digits to be exact
        minutes = np.array(texts, dtype=float) * 1440
        is_clear = re.search(r"\.\d{4}", " ".join(texts)) or np.allclose(minutes, minutes.round(), 0)
        return form if is_clear and (has_dates or minutes.min() > 1440) else None
    return form


def _outcomes(table: Table) -> dict[str, Any]:
    kinds: dict[str, Any] = {}
    for column in table.columns("outcome"):
        flags = {}
        for yes, no in (("abandoned", "answered"), ("answered", "abandoned")):
            if names.fit(str(column.name), yes):
                flags = dict.fromkeys(YES, yes) | dict.fromkeys(NO, no)
        kinds |= {text: flags.get(text) or names.outcome(text) for text in map(cells.lower, column.unique())}
    return kinds
