"""CSV, TSV, xlsx and DataFrames as grids of cells. A cell is text, a float, a datetime or a timedelta."""

from __future__ import annotations

import csv
import datetime
import functools
import io
import itertools
import os
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from pyline import checks
from pyline.errors import InputError, LimitError, LineError
from pyline.lazy import LazyModule, pd
from pyline.staffing.inputs import cells, times
from pyline.staffing.inputs.layout import SEPARATORS, Layout

chardet, openpyxl = LazyModule("chardet"), LazyModule("openpyxl")

MOST_BYTES = 500_000_000
MOST_CELLS = 200_000_000
UNCALCULATED = "a formula that was never calculated"
# Among all encodings, a short Western file is often taken for Thai or Cyrillic.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
# What zipfile, the XML parser and openpyxl raise for a damaged workbook.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, OSError)
_BAD_CONTENT = (RuntimeError, SyntaxError, TypeError, ValueError)


@dataclass
class Source:
    """The rows that are not empty, by sheet and row number. The one sheet of a text file is named ""."""

    name: str
    sheets: dict[str, pd.DataFrame] = field(default_factory=dict)
    unread: dict[str, str] = field(default_factory=dict)  # other sheets, each with the reason
    hidden_rows: dict[str, list[int]] = field(default_factory=dict)
    separator: str | None = None
    encoding: str | None = None
    date_system: str = "1900"

    def add(self, sheet: str, lines: Iterable[Iterable[Any]]) -> None:
        rows = {number: row for number, row in enumerate(map(tuple, lines), 1) if row.count("") < len(row)}
        width = max(map(len, rows.values()), default=0)
        if len(rows) * width > MOST_CELLS:
            raise LimitError(f"{self.name} has more than the limit of {MOST_CELLS:,} cells")
        if rows:
            grid = np.array([row + ("",) * (width - len(row)) for row in rows.values()], dtype=object)
            self.sheets[sheet] = pd.DataFrame(grid, index=list(rows), dtype=object)
        else:
            self.unread[sheet] = "empty"

    def below(self, sheet: str, header: int) -> pd.DataFrame:
        """Return the rows below the header, under names that are distinct."""
        grid, columns = self.sheets[sheet], []
        for position, title in enumerate(grid.reindex([header], fill_value="").iloc[0], 1):
            name = " ".join(cells.text(title).split()) or f"column {position}"
            columns.append(f"{name} ({position})" if name in columns else name)
        return grid.loc[header + 1 :].set_axis(columns, axis=1)

    def label(self, sheet: str) -> str:
        return f"{self.name}, sheet {sheet!r}" if len(self.sheets) > 1 else self.name


def open_source(origin: Any, layout: Layout) -> Source:
    if isinstance(origin, (pd.DataFrame, pd.Series)):
        source = Source("the table")
        frame = pd.DataFrame(origin).rename(columns={0: ""} if np.size(origin) == len(origin) else {})
        is_numbered = frame.index.name is None and frame.index.dtype.kind == "i"
        frame = frame.reset_index(drop=is_numbered, allow_duplicates=True)
        lines = itertools.chain([frame.columns], frame.itertuples(index=False, name=None))
        source.add("", (map(_cell, line) for line in lines))
    elif isinstance(origin, (str, os.PathLike)):
        source, path = Source(str(origin)), Path(origin)
        if path.stat().st_size > MOST_BYTES:
            raise LimitError(f"{path} is larger than the limit of {MOST_BYTES // 10**6} MB")
        if path.suffix.lower() in (".xls", ".ods", ".xlsb", ".numbers"):
            raise InputError(f"{path}: save it as .xlsx or .csv, as {path.suffix} cannot be read")
        (_read_workbook if path.suffix.lower() in (".xlsx", ".xlsm") else _read_text)(source, path, layout)
    else:
        raise InputError(f"expected a file name or a DataFrame, not a {type(origin).__name__}")
    if not source.sheets:
        raise InputError(f"{source.name} is empty")
    return source


def _cell(value: Any) -> Any:
    if value is None or pd.isna(value) is True:
        return ""
    if isinstance(value, datetime.time):
        return datetime.datetime.combine(datetime.date.min, value, None) - datetime.datetime.min
    if isinstance(value, (datetime.datetime, datetime.timedelta)):
        return value
    is_number = isinstance(value, (int, float, np.integer, np.floating)) and not isinstance(value, bool)
    return float(value) if is_number and abs(value) < 10**300 else str(value).strip()


def _read_text(source: Source, path: Path, layout: Layout) -> None:
    data = path.read_bytes()
    detect = functools.partial(chardet.detect, max_bytes=MOST_BYTES, include_encodings=_ENCODINGS)
    source.encoding = layout.encoding or detect(data)["encoding"]
    try:
        text = data.decode(source.encoding or "utf-8").removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(f"cannot read {path} as text ({error}). Name its encoding with --encoding") from None
    source.separator = layout.separator or _separator(path, text[:100_000])
    source.add("", _lines(path, text, SEPARATORS[source.separator], check_quotes=True))


def _separator(path: Path, start: str) -> str:
    """Return the first separator that splits many lines, or a space if all lines have as many words."""
    marks = ("tab", ";", "|", ",")
    split = {mark: sum(len(line) > 1 for line in _lines(path, start, SEPARATORS[mark])) for mark in marks}
    widths = {len(line.split()) for line in start.splitlines()[:100] if line.strip()}
    has_words = len(widths) == 1 and not re.search(r"(?i)\A.*\d:\d|\d [ap]\.?m", start)
    return next((m for m in marks if 2 * split[m] > max(split.values())), "space" if has_words else ",")


def _lines(path: Path, text: str, separator: str, check_quotes: bool = False) -> Iterator[list[str]]:
    reader, last = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True), 0
    try:
        for line in reader:
            if check_quotes and reader.line_num > last + 1:  # a note of several lines, or rows run together
                later = (part for cell in line for part in cell.splitlines()[1:] if separator in part)
                if any(times.split(c) or c.isdigit() for part in later for c in part.split(separator)):
                    raise csv.Error("a cell takes in the rows below it")
            last = reader.line_num
            yield [*map(str.strip, line)]
    except csv.Error as error:
        raise InputError(f"{path}, line {last + 1}: {error}. Is a quotation mark left open?") from None


def _read_workbook(source: Source, path: Path, layout: Layout) -> None:
    try:
        with path.open("rb") as stream, zipfile.ZipFile(path) as archive, warnings.catch_warnings():
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise LimitError(f"{path} unpacks to more than the limit of {MOST_BYTES // 10**6} MB")
            warnings.simplefilter("ignore", UserWarning)  # about styles and extensions
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            source.date_system = "1904" if book.epoch.year == 1904 else "1900"
            is_stale = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
            chosen = [checks.choice("sheet", name, book.sheetnames) for name in layout.sheet]
            if not chosen and book.sheetnames[:1] == ["results"]:  # pyline's own; other tables follow
                chosen = ["results"]
            for page in book.worksheets:
                if page.title in chosen if chosen else page.sheet_state == "visible":
                    source.add(page.title, _page_lines(source, page, is_stale))
                else:
                    source.unread[page.title] = "not chosen" if chosen else "hidden"
    except LineError:
        raise
    except (*_DAMAGE, *_BAD_CONTENT) as error:
        raise InputError(f"cannot read {path} as an xlsx workbook: {error}") from None


def _page_lines(source: Source, page: Any, is_stale: bool) -> list[list[Any]]:
    page.reset_dimensions()  # some programs record a wrong size
    zero = datetime.datetime(*((1904, 1, 1) if source.date_system == "1904" else (1899, 12, 31)))

    def typed(value: Any) -> Any:  # openpyxl gives a date to a time of 24:00 or more
        is_time = isinstance(value, datetime.datetime) and 0 <= (value - zero).days < 59
        return value - zero if is_time else _cell(value)

    lines = [[*map(typed, line)] for line in page.values]
    with page._get_source() as xml:  # what openpyxl leaves out when it streams a sheet
        for _, node in ElementTree.iterparse(xml):
            if not node.tag.endswith("}row"):
                continue
            if node.get("hidden") in ("1", "true") and node.get("outlineLevel", "0") == "0":
                source.hidden_rows.setdefault(page.title, []).append(int(node.attrib["r"]))
            for cell in node.iterfind("{*}c[@r]/{*}f/.."):
                result = cell.findtext("{*}v")  # some writers put 0 until a spreadsheet calculates it
                if (not result and cell.get("t") != "str") or (is_stale and result == "0"):
                    row, column = openpyxl.utils.coordinate_to_tuple(cell.get("r"))
                    lines[row - 1][column - 1] = UNCALCULATED
            node.clear()
    return lines
