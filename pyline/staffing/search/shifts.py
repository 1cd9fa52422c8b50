"""Kinds of shift, from text or from a file."""

from __future__ import annotations

import dataclasses
import itertools
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

from pyline import checks, stubs
from pyline.errors import InputError
from pyline.lazy import pd
from pyline.staffing import units
from pyline.staffing.inputs import calendars, cells, names
from pyline.staffing.inputs.layout import Layout, as_layout
from pyline.staffing.inputs.sources import Source, open_source
from pyline.staffing.inputs.table import Table, stack_sheets

_FIELDS = {  # a column whose name fits several fields has the first
    word: field
    for field, words in {
        "breaks": "breaks break",
        "cost": "cost price",
        "earliest": "earliest",
        "latest": "latest",
        "most": "most max maximum",
        "length": "length duration hours",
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
        times = [0, *itertools.chain(*sorted(pauses)), units.nanoseconds("length", self.length)]
        if times != sorted(times):
            raise InputError(f"the breaks of shift {self.name!r} overlap, or run past its end")
        return list(zip(times[::2], times[1::2], strict=True))

    def start_window(self) -> tuple[int, int]:
        """Return the earliest and the latest start, in nanoseconds from midnight."""
        earliest = 0 if self.earliest is None else calendars.read_instant("earliest", self.earliest)[0]
        latest = units.DAY if self.latest is None else calendars.read_instant("latest", self.latest)[0]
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
            fields[field] = float(_without_currency(fields[field]))
        except ValueError:
            raise InputError(f"the {field} of shift {text!r} must be a number") from None
    return Shift(**fields)


def _without_currency(cell: Any) -> Any:
    currency = r"[A-Z]{0,2}[$\u00a3\u00a5\u20a0-\u20bf]|[A-Z]{3}"
    beside_number = rf"^({currency})\s*(?=\d)|(?<=\d)\s*({currency})$"
    return re.sub(beside_number, "", cell) if isinstance(cell, str) else cell


def read_shifts(source: Any, **options: Unpack[stubs.LayoutOptions]) -> list[Shift]:
    """Read a table with the column length, and any of name, breaks, cost, earliest, latest and most."""
    layout = as_layout(**options)
    table = _shift_table(opened := open_source(source, layout), layout)
    columns = {field: name for name in reversed(table.cells.columns) if (field := _field_of(name))}
    table.skip(table.cells.iloc[:, 0].astype(str).str.startswith(("```", "---")).to_numpy(), "markup")
    has_total = [any(names.TOTAL.match(str(cell)) for cell in row) for row in table.cells.to_numpy()]
    table.skip((table.cells[columns["length"]] == "").to_numpy() & has_total, "a total")
    if name := columns.get("cost"):
        table.cells = table.cells.assign(**{name: table.cells[name].map(_without_currency)})
    numbers = table.cells[[columns[field] for field in ("cost", "length") if field in columns]].to_numpy()
    mark = cells.decimal_mark(numbers.T.ravel()) or ("." if opened.separator == "," else None)
    decimal = table.layout.decimal or mark
    unit = names.unit(columns["length"]) or table.layout.time_unit

    def read(field: str, cell: Any) -> Any:
        if field == "length" and cell != "":  # a shift lasts hours, so 8:30 is hours and minutes
            return f"{cells.seconds(cell, 'h' if ':' in str(cell) else unit, decimal)}s"
        return cells.number(cell, decimal) if field in ("cost", "most") and cell != "" else cells.text(cell)

    values = {f: cells.convert(table.cells[n], partial(read, f), object) for f, n in columns.items()}
    shifts = []
    for index, (sheet, row) in enumerate(table.cells.index):
        try:
            fields = {field: column[index] for field, column in values.items() if column[index] != ""}
            if "cost" not in fields and any(cost != "" for cost in values.get("cost", ())):
                raise InputError("this shift has no cost, though others have")
            shifts.append(Shift(fields.pop("length", ""), **fields))
        except InputError as error:
            raise InputError(f"{sheet}, row {row}: {error}") from None
    table.finish(units.counted(len(shifts), "shift"), {role: [columns[role]] for role in reversed(columns)})
    return shifts


def _shift_table(source: Source, given: Layout) -> Table:
    for sheet, grid in source.sheets.items():
        for header, *titles in grid.head(30).itertuples():
            if any(_field_of(str(title)) == "length" for title in titles):
                others = [name for name in source.sheets if name != sheet]
                source.unread |= dict.fromkeys(others, "not the first with shifts")
                layout = dataclasses.replace(given, sheet=[sheet] if sheet else [], header=header)
                return stack_sheets(source, layout)
    raise InputError(f"{source.name} has no column named length")


def _field_of(name: str) -> str:
    return next((field for word, field in _FIELDS.items() if word in names.words(name)), "")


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
