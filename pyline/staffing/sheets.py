"""CSV, TSV, xlsx and DataFrames as rows of text, with the header found and columns read by name."""

from __future__ import annotations

import csv
import datetime
import io
import itertools
import math
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pyline import checks
from pyline.checks import Floats
from pyline.errors import InputError, LimitError, LineError
from pyline.lazy import LazyModule, pd
from pyline.staffing import units

openpyxl = LazyModule("openpyxl")

MOST_BYTES = 500_000_000
_TOTAL = re.compile(
    r"(grand |sub-?|daily |day )?(totals?|sum|summe|gesamt|average|avg|mean)\b.{0,20}|.{0,20} totals?:?"
)
_POINT = re.compile(r"[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?")
# What zipfile, the XML parser and openpyxl raise for a damaged workbook.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    OSError,
)
_DAY_ZERO = datetime.datetime(1899, 12, 31)  # of a workbook, as openpyxl counts
_SWAP_MARKS = str.maketrans(",.", ".,")


class Row(NamedTuple):
    number: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def is_total(self) -> bool:
        return any(
            _TOTAL.fullmatch(cell.lower()) for cell in self.cells if cell[-1:].isalpha() or cell[:1].isalpha()
        )


@dataclass
class Sheet:
    """The rows of a file that are not empty. `under_header` gives the table within them."""

    name: str
    rows: list[Row]
    separator: str
    decimal: str | None
    header: Sequence[str] = ()

    def under_header(self, index: int) -> Sheet:
        """Take row `index` as the header, and drop what is above it, its repeats and lines of markup."""
        header = self.rows[index].cells
        rows = [
            row
            for row in self.rows[index + 1 :]
            if row.cells != header and row.cell(0)[:3] not in ("```", "---")
        ]
        for row in rows:
            if len(row.cells) > len(header) and self.separator == "," and row.cells[len(header)].isdigit():
                raise InputError(
                    f"{self.name}, row {row.number} has more cells than the header. "
                    "A number that holds a comma needs quotes"
                )
        return Sheet(self.name, rows, self.separator, self.decimal, header)

    def where(self, index: int, column: int | None = None) -> str:
        place = f"{self.name}, row {self.rows[index].number}"
        return place if column is None else f"{place}, column {self.header[column] or column + 1!r}"

    def column(self, column: int) -> list[str]:
        return [row.cell(column) for row in self.rows]

    def find(self, wanted: Collection[str], unless: Collection[str] = ()) -> list[int]:
        """Return the columns whose names have a wanted word, and none of `unless`."""
        names = [set(words(name)) for name in self.header]
        return [column for column, name in enumerate(names) if name & set(wanted) and not name & set(unless)]

    def named(self, name: str) -> int:
        titles = [title for title in self.header if title]
        return list(self.header).index(checks.choice(f"the column of {self.name}", name.strip(), titles))

    def numbers(self, columns: Sequence[int], blank: Collection[str] = ()) -> Floats:
        """Return one row of numbers of zero or more per column. Cells that `blank` lists become NaN."""
        texts = [text for column in columns for text in self.column(column)]

        def where(text: str) -> str:
            column, index = divmod(texts.index(text), len(self.rows))
            return self.where(index, columns[column])

        plain = {
            text: re.sub(r"(?<=\d)[\s'\u2019](?=\d{3}\b)", "", text.lower()) for text in dict.fromkeys(texts)
        }
        decimal = self.decimal or self._decimal_mark(plain, where)
        values = {}
        for text, number in plain.items():
            number = number if decimal == "." else number.translate(_SWAP_MARKS)
            if text.lower() in blank:
                values[text] = math.nan
            elif not _POINT.fullmatch(number):
                raise InputError(
                    f"{where(text)} must be a number, not {repr(text[:40]) if text else 'empty'}"
                )
            elif not 0 <= (value := float(number.replace(",", ""))) < 1e15:
                raise InputError(
                    f"{where(text)} is {text[:40]}, which is {'negative' if value < 0 else 'too large'}"
                )
            else:
                values[text] = value
        return np.array([values[text] for text in texts]).reshape(len(columns), -1)

    def _decimal_mark(self, plain: dict[str, str], where: Callable[[str], str]) -> str:
        """Tell a decimal point from a decimal comma by the numbers that can be read in only one way."""
        unclear = []
        for text, number in plain.items():
            with_point, with_comma = _POINT.fullmatch(number), _POINT.fullmatch(number.translate(_SWAP_MARKS))
            if bool(with_point) != bool(with_comma):
                return "." if with_point else ","
            if with_point and re.search("[.,]", number):
                unclear.append(text)
        some_whole = any(number.isdigit() for number in plain.values())
        if unclear and self.separator != "," and (self.separator == ";" or some_whole == ("." in unclear[0])):
            raise InputError(
                f"{where(unclear[0])}: {unclear[0]} may have a decimal mark or a thousands separator. "
                "Give the decimal mark with --decimal . or --decimal ,"
            )
        return "."

    def unit(self, column: int) -> str | None:
        """Return the unit of time in a column's name. That of "hh:mm" is hours, and of "mm:ss" minutes."""
        name = self.header[column].lower()
        if shown := re.search(r"\b([hm])\1?\]?:(mm|ss)\b", name):
            return shown[1]
        return next((word for word in words(self.header[column]) if word in units.UNIT_SECONDS), None)

    def durations(self, column: int, unit: str | None = None) -> Floats:
        """Return seconds, or NaN for empty cells. Bare numbers take their unit from the header or `unit`."""
        texts, blank = self.column(column), ("", "-", "n/a", "na")
        unit = self.unit(column) or unit
        if unit and not any(re.search(r":|\d ?[dhms]", text.lower()) for text in set(texts)):
            return self.numbers([column], blank)[0] * units.UNIT_SECONDS[unit]
        values = dict.fromkeys(texts, math.nan)
        for text in values:
            try:
                if text.lower() not in blank:
                    values[text] = units.seconds("it", _in_full(text, unit), allow_zero=True)
            except InputError as error:
                hint = (
                    ", or add the unit to the column's name, or give --time-unit" if is_number(text) else ""
                )
                raise InputError(f"{self.where(texts.index(text), column)}: {error}{hint}") from None
        return np.array([values[text] for text in texts])


def _in_full(duration: str, unit: str | None) -> str:
    """Complete "0", ":58" and, in a column of hours, "4:30"."""
    if duration.count(":") == 1 and units.UNIT_SECONDS.get(unit or "") == 3600:
        duration += ":00"
    return "0s" if duration == "0" else f"0{duration}" if duration.startswith(":") else duration


def words(name: str) -> list[str]:
    """Split "CallsOffered" or "calls_offered (n)" into lower-case words."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.replace("%", " percent ")).lower())


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[+-]?\.?\d[\d.,'\s]*(e[+-]?\d+)?", text.lower()))


def load(
    source: Any, *, sheet: str | None = None, encoding: str = "utf-8-sig", decimal: str | None = None
) -> Sheet:
    """Read a file, or a DataFrame with the same layout."""
    decimal = decimal and checks.choice("decimal", decimal, (".", ","))
    separator = ","
    if isinstance(source, (str, os.PathLike)):
        name, path = str(source), Path(source)
        if path.stat().st_size > MOST_BYTES:
            raise LimitError(f"{name} is larger than the limit of {MOST_BYTES // 10**6} MB")
        if path.suffix.lower() in (".xls", ".ods", ".xlsb", ".numbers"):
            raise InputError(f"{name}: save it as .xlsx or .csv, as {path.suffix} cannot be read")
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            rows = _workbook_rows(path, sheet)
        else:
            rows, separator = _text_rows(path, encoding)
    elif isinstance(source, (pd.DataFrame, pd.Series)):
        name, is_numbered = "the table", source.index.name is None and source.index.dtype.kind == "i"
        frame = pd.DataFrame(source).reset_index(drop=is_numbered)
        lines = itertools.chain([frame.columns], frame.itertuples(index=False))
        rows = _numbered([_text(value) for value in line] for line in lines)
    else:
        raise InputError(f"expected a file name or a DataFrame, not a {type(source).__name__}")
    if not rows:
        raise InputError(f"{name} is empty")
    return Sheet(name, rows, separator, decimal)


def _numbered(lines: Iterable[list[str]]) -> list[Row]:
    rows = []
    for number, line in enumerate(lines, 1):
        cells = [cell.strip() for cell in line]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(Row(number, cells))
    return rows


def _text_rows(path: Path, encoding: str) -> tuple[list[Row], str]:
    try:
        text = path.read_text(encoding=encoding)
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"cannot read {path} as {encoding} text ({error}). Name its encoding with --encoding"
        ) from None

    def reader(content: str, separator: str) -> Iterable[list[str]]:
        return csv.reader(io.StringIO(content), delimiter=separator, skipinitialspace=True)

    try:
        split = {mark: sum(len(line) > 1 for line in reader(text[:100_000], mark)) for mark in "\t;|,"}
        separator = next(mark for mark in split if 2 * split[mark] > max(split.values()) or mark == ",")
        return _numbered(reader(text, separator)), separator
    except csv.Error as error:
        raise InputError(f"cannot read {path} as CSV: {error}. Is a quotation mark left open?") from None


def _workbook_rows(path: Path, sheet: str | None) -> list[Row]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise LimitError(f"{path} unpacks to more than the limit of {MOST_BYTES // 10**6} MB")
        with path.open("rb") as stream:
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            pages = [page for page in book.worksheets if page.sheet_state == "visible"]
            for page in [book[checks.choice("sheet", sheet, book.sheetnames)]] if sheet else pages:
                page.reset_dimensions()  # some programs record a wrong size
                rows = _numbered(
                    [_text(_as_shown(cell.value), cell.number_format) for cell in line] for line in page.rows
                )
                if sheet or any(len(row.cells) > 1 for row in rows) or page is pages[-1]:
                    return rows
        return []
    except LineError:
        raise
    except _DAMAGE as error:
        raise InputError(f"cannot read {path} as an xlsx workbook: {error}") from None


def _as_shown(value: Any) -> Any:
    """Undo the drift of times that were filled down, and the date that a time past 24:00 is given."""
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(_DAY_ZERO, value)
    if not isinstance(value, datetime.datetime):
        return value
    elapsed = value - _DAY_ZERO
    minute = datetime.timedelta(minutes=round(elapsed.total_seconds() / 60))
    if minute and abs((elapsed - minute).total_seconds()) < 0.5:
        elapsed = minute
    return elapsed if 0 <= elapsed.days < 7 else _DAY_ZERO + elapsed


def _text(value: Any, number_format: str | None = "s") -> str:
    """Write a typed cell as text that can be read in only one way."""
    if isinstance(value, str):
        return value
    if value is None or pd.isna(value) is True:
        return ""
    if isinstance(value, float):
        return re.sub(r"\.\d{3}$", r"\g<0>0", str(int(value)) if value.is_integer() else str(value))
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        minutes, rest = divmod(round(value.total_seconds(), 3), 60)
        shown = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}"
        return f"{shown}:{rest:06.3f}" if rest or "s" in (number_format or "s").lower() else shown
    return str(value)
