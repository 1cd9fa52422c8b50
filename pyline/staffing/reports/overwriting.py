"""Telling the files that pyline wrote, which it may replace, from those that hold someone else's work."""

from __future__ import annotations

import csv
import os
import re
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from pyline.errors import InputError
from pyline.lazy import LazyModule
from pyline.staffing.plans import JSON_FORMAT
from pyline.staffing.reports.html_report import TITLE
from pyline.staffing.search.sweeps import PARAMETERS
from pyline.staffing.study import MEASURES

openpyxl = LazyModule("openpyxl")

PICTURE_MARK = "Drawn by pyline"
_MARKS = {".json": f'"format": "{JSON_FORMAT}"', ".html": TITLE}
_MARKS |= dict.fromkeys((".png", ".svg", ".pdf"), PICTURE_MARK)
_SHEETS = {"results", "overall", "settings", "shifts", "spread", "days", "history"}
# Every table of pyline's has one of these sets of columns, and no columns but these and the optional ones.
_TABLES = [
    {"start", "arrivals", "agents", "scheduled", "minutes"},
    {"start", "agents", "scheduled", "required", "minutes"},
    {"time", "hours", "agents"},
    {"agent_hours", "scheduled_hours"},
    {"problem"},
    {"shift", "start", "end", "count", "cost"},
    {"over_days", "volume"},
    {"days", "days_missed", "safe_margin", "safe_agent_hours"},
    {"setting", "value"},
]
_OPTIONAL = "aht_s busy day intervals intervals_missed meets_target overtime_hours present"
_COLUMNS = set().union(*_TABLES, _OPTIONAL.split(), MEASURES, PARAMETERS)


def check_replaceable(path: str | os.PathLike[str], headers: Mapping[str, list[str]] | None = None) -> None:
    """Refuse a file unless pyline wrote all of it. `headers` are those to be written now, by sheet."""
    file, suffix, headers = Path(path), Path(path).suffix.lower(), headers or {}
    if not file.is_file() or file.stat().st_size == 0:
        return
    if suffix == ".xlsx":
        cause = _foreign_sheets(file, headers)
    elif suffix in _MARKS:
        cause = "" if _MARKS[suffix].encode() in file.read_bytes() else "it"
    else:
        with file.open(encoding="utf-8", errors="replace") as text:
            header = next(csv.reader([text.readline(100_000)], delimiter="," if suffix == ".csv" else "\t"))
        cause = "" if _is_own(header, headers.get("results")) else "it"
    if cause:
        raise InputError(
            f"{path} exists, and pyline did not write {cause}. Choose another name, or replace the whole "
            "file with --force"
        )


def _foreign_sheets(file: Path, headers: Mapping[str, list[str]]) -> str:
    try:
        book = openpyxl.load_workbook(file, read_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError):
        return "it"
    own = [
        sheet.title
        for sheet in book.worksheets
        if sheet.title in _SHEETS | headers.keys()
        and _is_own(next(sheet.iter_rows(max_row=1, values_only=True), ()), headers.get(sheet.title))
    ]
    book.close()
    foreign = [repr(name) for name in book.sheetnames if name not in own]
    return f"all of its sheet{'s' * (len(foreign) > 1)} {', '.join(foreign)}" if foreign else ""


def _is_own(header: Iterable[object], expected: list[str] | None) -> bool:
    names = [str(name).removeprefix("'") for name in header]
    columns = {name.replace("-", "_").removesuffix("_ci") for name in names}
    unknown = [name for name in columns - _COLUMNS if not re.match("(worst_|worst_day_)?service_level", name)]
    return names == expected or (not unknown and any(table <= columns for table in _TABLES))
