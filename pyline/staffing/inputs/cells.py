"""Cells as text, numbers and durations. An error names the row and the column."""

from __future__ import annotations

import datetime
import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from pyline.errors import InputError
from pyline.lazy import pd
from pyline.staffing import units
from pyline.staffing.inputs import calendars

BLANKS = ("", "-", "n/a", "na")
_WITH_POINT = re.compile(r"[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?")
_SWAP_MARKS = str.maketrans(",.", ".,")


class DecimalMarkError(InputError):
    """A number can be read in two ways. One option settles it, so its column is never just left out."""


def place(column: pd.Series, position: Any) -> str:
    sheet, row, *heading = column.index[position]  # a cell of a wide table also has its heading
    name = str(column.name).strip() or "".join(heading)
    return f"{sheet}, row {row}" + (f", column {name!r}" if name else "")


def refuse(column: pd.Series, faulty: Any, problem: str) -> None:
    """Raise an error for the first faulty cell, if there is one. It stands for {} in `problem`."""
    for position in np.flatnonzero(faulty)[:1]:
        raise InputError(f"{place(column, position)} {problem.replace('{}', shown(column.iloc[position]))}")


def convert(column: pd.Series, read: Callable[[Any], Any], dtype: Any = None) -> Any:
    """Apply `read` once to each distinct cell. The message of its error follows the place of the cell."""
    codes, distinct = pd.factorize(column.to_numpy())
    values = []
    try:
        for cell in distinct:
            values.append(read(cell))
    except InputError as error:
        raise type(error)(f"{place(column, (codes == len(values)).argmax())}{error}") from None
    return np.array(values, dtype=dtype)[codes]


def text(cell: Any) -> str:
    if isinstance(cell, datetime.timedelta):
        return calendars.time_text(round(cell.total_seconds() * 1000) * 10**6)
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell).removesuffix(" 00:00:00")


def lower(cell: Any) -> str:
    return " ".join(unicodedata.normalize("NFKC", text(cell)).lower().split())


def shown(cell: Any) -> str:
    return repr(text(cell)[:40]) if cell != "" else "empty"


def as_numbers(cell: Any) -> dict[str, float]:
    """Return the number in a cell under each decimal mark that it fits."""
    if not isinstance(cell, str):
        return dict.fromkeys(".,", cell) if isinstance(cell, float) else {}
    plain = re.sub(r"(?<=\d)[\s'\u2019](?=\d{3}\b)", "", lower(cell))
    forms = {".": plain, ",": plain.translate(_SWAP_MARKS)}
    return {mark: float(form.replace(",", "")) for mark, form in forms.items() if _WITH_POINT.fullmatch(form)}


def decimal_mark(numbers: Iterable[Any]) -> str | None:
    """Return the mark of the first number that can be read in only one way."""
    return next((mark for found in map(as_numbers, numbers) if len(found) == 1 for mark in found), None)


def number(cell: Any, decimal: str | None, blanks: tuple[str, ...] = ()) -> float:
    """Return a number of zero or more, or NaN for one of the `blanks`."""
    if lower(cell) in blanks:
        return math.nan
    values = {value for mark, value in as_numbers(cell).items() if decimal in (mark, None)}
    if not values:
        raise InputError(f" must be a number, not {shown(cell)}")
    if len(values) > 1:
        raise DecimalMarkError(
            f": {cell} may have a decimal mark or a thousands separator. "
            "Give the decimal mark with --decimal . or --decimal ,"
        )
    if not 0 <= (value := values.pop()) < 1e15:
        raise InputError(f" is {text(cell)[:40]}, which is {'negative' if value < 0 else 'too large'}")
    return value


def seconds(cell: Any, unit: str | None, decimal: str | None) -> float:
    """Return a duration, or NaN for a blank. `unit` is that of a bare number, and of the 4 in 4:30."""
    if isinstance(cell, datetime.timedelta):
        return units.seconds("", cell, allow_zero=True)
    written = lower(cell)
    if written in BLANKS or as_numbers(cell):
        value = number(cell, decimal, BLANKS)
        if value > 0 and unit not in units.UNIT_SECONDS:
            raise InputError(f" needs a unit for {written}: add it to the column's name, or give --time-unit")
        return value * units.UNIT_SECONDS.get(unit or "", 1)
    if written.count(":") == 1 and (unit == "h:mm" or units.UNIT_SECONDS.get(unit or "") == 3600):
        written += ":00"
    return units.seconds("", re.sub("^:", "0:", written), allow_zero=True)
