"""All that there is to say about a file."""

from __future__ import annotations

import dataclasses
import re
import shlex
import zoneinfo
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pyline import checks
from pyline.errors import InputError
from pyline.staffing import units
from pyline.staffing.inputs import times

NUMBER_ROLES = ("calls", "agents", "scheduled", "minutes", "handle", "wait")
ROLES = ("date", "time", "end", "answer", *NUMBER_ROLES, "outcome", "queue")
SEPARATORS = {",": ",", ";": ";", "|": "|", "tab": "\t", "space": " "}
_CHOICES = {
    "separator": tuple(SEPARATORS),
    "shape": ("long", "wide", "calls"),
    "time_unit": tuple(units.UNIT_SECONDS),
    "time_format": ("hours", "hhmm", "hhmmss", "h.mm", "days"),
    "decimal": (".", ","),
    "missing": ("error", "zero", "closed"),
    "hidden": ("keep", "skip"),
}


@dataclass(frozen=True)
class Layout:
    """How to read a file. Inference proposes the parts that are not given.

    Args:
        shape: "long" (a row per interval), "wide" (times of day by days) or "calls" (a row per call).
        sheet: the sheets of a workbook to read as one table.
        header: the number of the header's row, or 0 if there is none; one for all sheets, or one for each.
        map: the columns for each role, such as {"time": "Start", "calls": "ACD Calls+Aban Calls"}.
        where: the values to keep in some columns, such as {"type": ["sales", "support"]}.
        outcome: whether each outcome in a log means "answered", "abandoned" or "skip".
        unit: the unit of some columns, such as {"AHT": "s"}. Calls with a unit are a rate.
        time_unit: the unit of all other durations that are bare numbers. With "h", 4:30 is h:mm.
        date_format: "day-first", "month-first", "year-first", one such as "%y%j", or "1900" or "1904".
        time_format: for times that are numbers: "hours", "hhmm", "hhmmss", "h.mm" or "days".
        decimal: the decimal mark.
        encoding: that of a text file.
        separator: that of a text file: ",", ";", "|", "tab" or "space".
        timezone: the service's, such as "Europe/Berlin". Times with an offset or a Z are converted to it.
        hours: the opening hours, such as "07:00-24:00".
        missing: whether a hole in the intervals is an "error", "zero" calls or "closed" hours.
        hidden: whether to "keep" or "skip" the rows that a workbook hides.
    """

    shape: str | None = None
    sheet: Any = ()
    header: Any = ()
    map: Any = field(default_factory=dict)
    where: Any = field(default_factory=dict)
    outcome: Any = field(default_factory=dict)
    unit: Any = field(default_factory=dict)
    time_unit: str | None = None
    date_format: str | None = None
    time_format: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    separator: str | None = None
    timezone: str | None = None
    hours: str | None = None
    missing: str | None = None
    hidden: str | None = None

    def __post_init__(self) -> None:
        parts = vars(self)
        for name, options in _CHOICES.items():
            parts[name] = parts[name] and checks.choice(name, parts[name], options)
        parts["sheet"] = _several(self.sheet)
        parts["header"] = tuple(checks.count("header", row) for row in _several(self.header))
        parts["map"] = {checks.choice("a role", k, ROLES): v for k, v in _pairs("map", self.map).items()}
        parts["where"] = _pairs("where", self.where)
        parts["unit"] = {name: unit for name, (*_, unit) in _pairs("unit", self.unit).items()}
        parts["outcome"] = {
            name.lower(): checks.choice(f"outcome {name!r}", kind, ("answered", "abandoned", "skip"))
            for name, (*_, kind) in _pairs("outcome", self.outcome).items()
        }
        for name, unit in self.unit.items():
            known = (*units.UNIT_SECONDS, "h:mm", "m:ss")
            checks.choice(f"the unit of {name!r}", unit.lstrip("0123456789 "), known)
        codes = re.findall("%(.?)", self.date_format or "")
        if len(set(codes) & set("aAbBdfHIjmMpSyYz")) < len(codes):
            raise InputError(f"date_format must be like %d.%m.%Y, each code once, not {self.date_format!r}")
        if self.date_format and not codes:
            options = (*times.DATE_ORDERS, "1900", "1904")
            parts["date_format"] = checks.choice("a date format without %", self.date_format, options)
        if self.timezone:
            try:
                zoneinfo.ZoneInfo(self.timezone)
            except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
                raise InputError(f"timezone must be like Europe/Berlin, not {self.timezone!r}") from None
        self.opening_hours()

    def opening_hours(self) -> tuple[int, int]:
        """Return the time of opening and the time until closing, in nanoseconds."""
        span = times.split(str(self.hours or "00:00-24:00"))
        if span is None or span.day or not span.length:
            raise InputError(f"hours must look like 07:00-24:00, not {self.hours!r}")
        return span.time or 0, span.length

    def options(self) -> Iterator[str]:
        """Yield the command-line options that give this layout."""
        for name, part in vars(self).items():
            if name == "map":
                part = {role: "+".join(columns) for role, columns in part.items() if columns}
            if isinstance(part, dict):
                part = [f"{key}={value}" for key, values in part.items() for value in _several(values)]
            for value in _several(part):
                yield option("layout" if name == "shape" else name.replace("_", "-"), value)


def as_layout(layout: Any = None, column: Any = None, dates: Any = None, **parts: Any) -> Layout:
    """Join the options of a reader into one layout."""
    if not isinstance(layout, Layout):
        layout = Layout(None if layout == "auto" else layout)
    short = {"date_format": dates and checks.choice("dates", dates, times.DATE_ORDERS)}
    given = {name: part for name, part in (short | parts).items() if part is not None}
    columns = layout.map | Layout(map=given.get("map")).map | ({"calls": column} if column else {})
    return dataclasses.replace(layout, **given | {"map": columns})


def option(name: str, value: Any) -> str:
    return f"--{name} {shlex.quote(str(value))}"


def _several(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, (list, tuple, set)) else () if value is None else (value,)


def _pairs(name: str, given: Any) -> dict[str, tuple[str, ...]]:
    """Read a mapping, or texts such as "type=sales"."""
    if isinstance(given, Mapping):
        return {str(key): tuple(map(str, _several(values))) for key, values in given.items()}
    pairs: dict[str, tuple[str, ...]] = {}
    for text in _several(given):
        key, equals, value = map(str.strip, str(text).partition("="))
        if not equals:
            raise InputError(f"{name} must look like NAME=VALUE, not {text!r}")
        pairs[key] = (*pairs.get(key, ()), value)
    return pairs
