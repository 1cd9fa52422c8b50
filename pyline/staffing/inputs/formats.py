"""Completing a layout's formats and units from every cell. What stays open is refused where it matters."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from pyline.lazy import pd
from pyline.staffing import stamps
from pyline.staffing.inputs import cells, names
from pyline.staffing.inputs.layout import TIME_ROLES, Layout
from pyline.staffing.inputs.sources import Source
from pyline.staffing.inputs.table import Table

DAILY = "daily totals, without times of day, and staffing needs the calls by hour or shorter interval"
SERIAL_DATE = re.compile(r"[3-6]\d{4}([.,]\d+)?")  # 1982 to 2091
YES, NO = ("1", "y", "yes", "true"), ("0", "n", "no", "false", "")
_OUTCOMES = {
    "abandoned": r"((caller|customer|short|long|queue) )*(abandon(ed)?|aban|abn|hang ?(up)?|hung( up)?|missed"
    r"|lost|unanswered|(no|not) answer(ed)?)( call| (in|while) \w+| by (caller|customer))?",
    "answered": r"(answer(ed)?|handled|connected|completed?|served|resolved|transferred)( by \w+)?|agent|ok",
    "skip": r"phantom",
}
_IN_SECONDS = ("q_time", "ser_time")  # in the Technion bank's log, the field's usual example


def with_formats(table: Table, source: Source) -> Layout:
    given = table.layout

    def distinct(*roles: str) -> Iterator[Any]:
        return (cell for role in roles for column in table.columns(role) for cell in pd.unique(column))

    numbers = distinct("calls", "agents", "scheduled", "minutes", "handle", "wait")
    clock = (table.columns("time") or table.columns("end"))[-1]
    time_format = given.time_format or _time_format(clock, bool(table.columns("date")))
    has_serials = any(SERIAL_DATE.fullmatch(cells.text(c.iloc[0])) for c in (*table.columns("date"), clock))
    return dataclasses.replace(
        given,
        encoding=source.encoding,
        separator=source.separator,
        decimal=given.decimal or decimal_mark(numbers, source),
        time_format=time_format,
        date_format=given.date_format or (source.date_system if has_serials else _date_format(table)),
        unit=_units(given) | given.unit,
        outcome=_outcomes(table) | given.outcome,
    )


def decimal_mark(numbers: Iterable[Any], source: Source) -> str | None:
    """Return the mark of the first number that can be read in only one way. Commas that separate tell too."""
    marks = (mark for found in map(cells.as_numbers, numbers) if len(found) == 1 for mark in found)
    return next(marks, "." if source.separator == "," else None)


def _date_format(table: Table) -> str | None:
    """Return the one format that fits all the dates."""
    possible: set[str] = set()
    for column in (column for role in TIME_ROLES for column in table.columns(role)):
        for cell in pd.unique(column):
            stamp = stamps.read_stamp(cell)
            fits = set(stamps.day_numbers(stamp.day)) if stamp else set()
            if stamp and fits <= {"date", "weekday"} and (not isinstance(cell, str) or ":" in cell):
                break  # a column of times that need no format
            possible = (possible & fits or possible or fits) - {"date", "weekday"}
            if len(possible) == 1:
                return possible.pop()
    return None


def _time_format(column: pd.Series, has_dates: bool) -> str | None:
    """Return the one meaning of times that are bare numbers."""
    if not cells.as_numbers(column.iloc[0]):
        return None
    texts = [cells.text(cell).replace(",", ".") for cell in pd.unique(column) if cells.as_numbers(cell)]

    def all_like(pattern: Any) -> bool:
        return all(re.fullmatch(pattern, text) for text in texts)

    if all_like(SERIAL_DATE) or (has_dates and all_like(r"0(\.\d+)?")):
        minutes = np.array(texts, dtype=float) * 1440
        has_digits = any(re.search(r"\.\d{4}", text) for text in texts)
        return "days" if has_digits or np.allclose(minutes, minutes.round(), 0) else None
    hour = r"([01]?\d|2[0-4])"
    if all_like(hour) and names.has(str(column.name), "hour"):
        return "hours"
    if all_like(rf"{hour}?[0-5]?\d") and not all_like(r"\d\d?"):
        return "hhmm"
    if all_like(hour) or all_like(r"[01](\.\d+)?"):
        return None
    if all_like(rf"{hour}(\.(0+|25|50?|75))?"):
        return "hours"
    return "h.mm" if all_like(rf"{hour}(\.[0-5][05]?)?") else None


def _units(layout: Layout) -> dict[str, str]:
    found = {name: names.rate_unit(name) for name in layout.map["calls"]}
    for name in layout.map["handle"] + layout.map["wait"]:
        is_in_seconds = name.lower() in _IN_SECONDS and not layout.time_unit
        found[name] = "s" if is_in_seconds else names.unit(name)
    return {name: unit for name, unit in found.items() if unit}


def outcome(text: str) -> str | None:
    text = re.sub(r"[\W_]+", " ", text).strip()
    return next((kind for kind, pattern in _OUTCOMES.items() if re.fullmatch(pattern, text)), None)


def _outcomes(table: Table) -> dict[str, str]:
    kinds: dict[str, Any] = {}
    for column in table.columns("outcome"):
        flags = {}
        for yes, no in (("abandoned", "answered"), ("answered", "abandoned")):
            if names.fit(str(column.name), yes):
                flags = dict.fromkeys(YES, yes) | dict.fromkeys(NO, no)
        kinds |= {text: flags.get(text) or outcome(text) for text in map(cells.lower, pd.unique(column))}
    return {text: kind for text, kind in kinds.items() if kind}
