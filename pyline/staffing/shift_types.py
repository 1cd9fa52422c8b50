"""Kinds of shift, from text or from a file."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pyline import checks
from pyline.errors import InputError
from pyline.lazy import pd
from pyline.staffing import sheets, stamps, units

_FIELDS = {
    word: field
    for field, words in {
        "length": "length duration hours",
        "breaks": "breaks break",
        "cost": "cost price",
        "earliest": "earliest",
        "latest": "latest",
        "most": "most max maximum",
        "name": "name shift type",
    }.items()
    for word in words.split()
}


@dataclass(frozen=True)
class Shift:
    """A kind of shift.

    Args:
        length: from start to end, breaks included, such as "8h30m".
        breaks: each as "4h+30m", for 30 minutes that begin 4 hours into the shift.
        cost: of one such shift; by default its length in hours.
        earliest, latest: the times of day between which it may start.
        most: the most such shifts in a day.
    """

    length: Any
    breaks: str | Iterable[str] = ()
    cost: float | None = None
    earliest: Any = None
    latest: Any = None
    most: int | None = None
    name: str = ""

    def __post_init__(self) -> None:
        length = units.seconds("the length of a shift", self.length)
        breaks = self.breaks
        if isinstance(breaks, str):
            breaks = re.split(r"[;&]|(?<=[a-z\d])\s+(?=[^\s+]+\+)", breaks) if breaks.strip() else ()
        cost = length / 3600 if self.cost is None else checks.positive("the cost of a shift", self.cost)
        most = None if self.most is None else checks.count("the most shifts in a day", self.most)
        name = self.name or units.duration_text(length)
        for field, value in {"breaks": tuple(breaks), "cost": cost, "most": most, "name": name}.items():
            object.__setattr__(self, field, value)
        self.working_spans()
        self.start_window()

    def working_spans(self) -> list[tuple[int, int]]:
        """Return the times on duty, in nanoseconds from the start."""
        pauses = []
        for text in self.breaks:
            after, plus, lasting = str(text).partition("+")
            if not plus:
                raise InputError(
                    f"write the break {text!r} as 4h+30m, for 30 minutes that begin after 4 hours"
                )
            begin = units.nanoseconds("the start of a break", after)
            pauses.append((begin, begin + units.nanoseconds("the length of a break", lasting)))
        times = [
            0,
            *(time for pause in sorted(pauses) for time in pause),
            units.nanoseconds("length", self.length),
        ]
        if times != sorted(times):
            raise InputError(f"the breaks of shift {self.name!r} overlap, or run past its end")
        return list(zip(times[::2], times[1::2], strict=True))

    def start_window(self) -> tuple[int, int]:
        """Return the earliest and the latest start, in nanoseconds from midnight."""
        earliest = 0 if self.earliest is None else stamps.read_instant("earliest", self.earliest)[0]
        latest = units.DAY if self.latest is None else stamps.read_instant("latest", self.latest)[0]
        if not (0 <= earliest <= units.DAY and 0 <= latest <= units.DAY):
            raise InputError(
                f"earliest and latest of shift {self.name!r} must be times of day, such as 09:00"
            )
        return earliest, latest


def parse_shift(text: str) -> Shift:
    """Read a length and optional fields.

    >>> parse_shift("8h30m, break=4h+30m, cost=200, latest=12:00, name=full").cost
    200.0
    """
    fields: dict[str, Any] = {"breaks": ""}
    for part in text.split(","):
        word, _, value = part.partition("=") if "=" in part else ("length", "", part)
        field = _FIELDS[checks.choice(f"a field of shift {text!r}", word.strip(), _FIELDS)]
        if field in fields and field != "breaks":
            raise InputError(f"shift {text!r} gives its {field} twice")
        fields[field] = f"{fields[field]};{value}".strip(";") if field == "breaks" else value.strip()
    if "length" not in fields:
        raise InputError(f"shift {text!r} needs a length, such as 8h")
    for field in fields.keys() & {"cost", "most"}:
        try:
            fields[field] = float(fields[field])
        except ValueError:
            raise InputError(f"the {field} of shift {text!r} must be a number") from None
    return Shift(**fields)


def read_shifts(source: Any, **options: Any) -> list[Shift]:
    """Read a table with the column length, and any of name, breaks, cost, earliest, latest and most."""
    sheet = sheets.load(source, **options)
    headers = [index for index, row in enumerate(sheet.rows[:30]) if "length" in map(_field_of, row.cells)]
    if not headers:
        raise InputError(f"{sheet.name} has no column named length")
    table = sheet.under_header(headers[0])
    columns = {_field_of(name): column for column, name in reversed(list(enumerate(table.header)))}
    columns.pop("", None)
    table.rows = [row for row in table.rows if row.cell(columns["length"]) or not row.is_total()]
    if not table.rows:
        raise InputError(f"{table.name} has a header but no shifts")
    values: dict[str, list[Any]] = {field: table.column(column) for field, column in columns.items()}
    values["length"] = [
        f"{seconds}s" if seconds > 0 else "" for seconds in _lengths(table, columns["length"])
    ]
    for field in columns.keys() & {"cost", "most"}:
        numbers = table.numbers([columns[field]], blank=[""])[0]
        values[field] = ["" if pd.isna(number) else float(number) for number in numbers]
    shifts = []
    for index in range(len(table.rows)):
        try:
            fields = {field: cells[index] for field, cells in values.items() if cells[index] != ""}
            if "cost" not in fields and any(cost != "" for cost in values.get("cost", ())):
                raise InputError("this shift has no cost, though others have")
            shifts.append(Shift(fields.pop("length", ""), **fields))
        except InputError as error:
            raise InputError(f"{table.where(index)}: {error}") from None
    return shifts


def _lengths(table: sheets.Sheet, column: int) -> Any:
    """A shift lasts hours, so here 8:30 is hours and minutes."""
    for row in table.rows:
        if row.cell(column).count(":") == 1:
            row.cells[column] += ":00"
    return table.durations(column)


def _field_of(name: str) -> str:
    fields = {_FIELDS.get(word) for word in sheets.words(name)}
    return next(
        (
            field
            for field in ("breaks", "cost", "earliest", "latest", "most", "length", "name")
            if field in fields
        ),
        "",
    )


def as_shifts(value: Any, **options: Any) -> list[Shift]:
    """Accept a shift, its text, a file or table of shifts, or a list of any of these."""
    if isinstance(value, Shift):
        return [value]
    is_file = isinstance(value, str) and re.search(r"\.(csv|tsv|txt|xls[xm]?)$", value.lower())
    if is_file or isinstance(value, (os.PathLike, pd.DataFrame)):
        return read_shifts(value, **options)
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [shift for item in value for shift in as_shifts(item, **options)]
    return [parse_shift(str(value))]
