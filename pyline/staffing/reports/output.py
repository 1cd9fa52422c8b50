"""Writing results as CSV, TSV, xlsx, JSON, HTML or a picture."""

from __future__ import annotations

import json
import math
import os
import re
from pathlib import Path
from typing import Any

from pyline.errors import InputError, LimitError
from pyline.files import atomic_path
from pyline.lazy import LazyModule, pd
from pyline.staffing.evaluation import overall
from pyline.staffing.plans import JSON_FORMAT, JSON_VERSION
from pyline.staffing.reports import display
from pyline.staffing.reports.html_report import html_report
from pyline.staffing.reports.overwriting import PICTURE_MARK, check_replaceable
from pyline.staffing.reports.plots import plot

openpyxl = LazyModule("openpyxl")

SUFFIXES = (".csv", ".tsv", ".xlsx", ".json", ".html", ".png", ".svg", ".pdf")
_MOST_SHEET_ROWS = 1_048_575
_TAKEN_NAMES = {
    ".xlsx": ("results", "overall", "settings"),
    ".json": ("format", "version", "settings", "overall", "rows"),
}
_FORMULA = re.compile(r"\s*[=+@]|\s*-(?![\d.]+$)|[\t\r]")


def write(
    table: pd.DataFrame, path: str | os.PathLike[str], *, force: bool = False, **more: pd.DataFrame
) -> None:
    """Write a table in the format that the file's suffix names.

    Further tables, given by name, become sheets of a workbook, keys of JSON or sections of the HTML report.
    A file that holds anything that pyline did not write is replaced only with `force`.
    """
    suffix = check_suffix(path)
    if more and suffix not in (".xlsx", ".json", ".html"):
        raise InputError(f"{path} can hold only one table; use .xlsx, .json or .html")
    for name in more:
        if name.lower() in _TAKEN_NAMES.get(suffix, ()):
            raise InputError(f"{path} has a part named {name!r} already: give the table another name")
    table, more = table.rename(columns=str), {name: extra.rename(columns=str) for name, extra in more.items()}
    if not force:
        check_replaceable(path, {name: list(part) for name, part in ({"results": table} | more).items()})
    with atomic_path(path) as scratch:
        if suffix in (".csv", ".tsv"):
            safe = table.apply(lambda column: column if column.dtype.kind in "bif" else column.map(_csv_cell))
            separator = "," if suffix == ".csv" else "\t"
            safe.rename(columns=_csv_cell).to_csv(scratch, sep=separator, index=False, float_format="%.12g")
        elif suffix == ".xlsx":
            _write_workbook(table, more, scratch)
        elif suffix == ".json":
            text = json.dumps(_document(table, more), indent=1, allow_nan=False)
            scratch.write_text(f"{text}\n", encoding="utf-8")
        elif suffix == ".html":
            scratch.write_text(html_report(table, more), encoding="utf-8")
        else:
            plot(table).savefig(scratch, format=suffix[1:], dpi=110, metadata={"Creator": PICTURE_MARK})


def check_suffix(path: str | os.PathLike[str]) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"cannot write {path}: its name must end in one of {', '.join(SUFFIXES)}")
    return suffix


def _plain(value: Any) -> Any:
    """Return what JSON can hold: null for a measure that does not exist, and "inf" for an endless wait."""
    if isinstance(value, float):
        return None if math.isnan(value) else value if math.isfinite(value) else str(value)
    return value if value is None or isinstance(value, (int, str)) else display.value_text("", value)


def _csv_cell(value: Any) -> Any:
    """Keep a spreadsheet from running text as a formula."""
    plain = _plain(value)
    return f"'{plain}" if isinstance(plain, str) and _FORMULA.match(plain) else plain


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return [{name: _plain(value) for name, value in row.items()} for row in table.to_dict("records")]


def _document(table: pd.DataFrame, more: dict[str, pd.DataFrame]) -> dict[str, Any]:
    document = {"format": JSON_FORMAT, "version": JSON_VERSION, "settings": table.attrs}
    if display.is_evaluation(table):
        document["overall"] = _records(overall(table).to_frame().T)[0]
    return {**document, "rows": _records(table)} | {name: _records(extra) for name, extra in more.items()}


def _write_workbook(table: pd.DataFrame, more: dict[str, pd.DataFrame], path: Path) -> None:
    if len(table) > _MOST_SHEET_ROWS:
        raise LimitError(f"a sheet holds {_MOST_SHEET_ROWS:,} rows, not {len(table):,}: write CSV instead")
    tables = {"results": table} | more
    if display.is_evaluation(table):
        tables["overall"] = overall(table).to_frame().T
    if table.attrs:
        tables["settings"] = pd.DataFrame(table.attrs.items(), columns=["setting", "value"])
    book = openpyxl.Workbook(write_only=True)
    for name, content in tables.items():
        sheet = book.create_sheet(name)
        sheet.freeze_panes = "A2"
        for index, column in enumerate(content, 1):
            width = max(len(column) + 3, 18 * (index == 1))
            sheet.column_dimensions[openpyxl.utils.get_column_letter(index)].width = width
        sheet.append([_sheet_cell(sheet, column, False) for column in content])
        shares = [*map(display.is_share, content)]
        for row in content.itertuples(index=False):
            sheet.append([_sheet_cell(sheet, *cell) for cell in zip(row, shares, strict=True)])
    book.save(path)


def _sheet_cell(sheet: Any, value: Any, is_share: bool) -> Any:
    plain = value if isinstance(value, pd.Timestamp) else _plain(value)
    if isinstance(plain, str):
        cell = openpyxl.cell.WriteOnlyCell(sheet, openpyxl.cell.cell.ILLEGAL_CHARACTERS_RE.sub(" ", plain))
        cell.data_type = "s"  # text stays text, even if it starts with "="
        return cell
    cell = openpyxl.cell.WriteOnlyCell(sheet, plain)
    if is_share:
        cell.number_format = "0.0%"
    return cell
