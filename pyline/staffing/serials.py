"""Dates and times that a spreadsheet left as serial numbers: days since 1899-12-30."""

from __future__ import annotations

import datetime
import re

import numpy as np

from pyline.staffing.sheets import Row, words

_ORIGIN = datetime.datetime(1899, 12, 30)
_DATE = re.compile(r"[3-6]\d{4}(?:[.,]\d+)?")  # 1982 to 2091
_TIME_OF_DAY = re.compile(r"0(?:[.,]\d+)?")
_TIME_NAMES = {"date", "time", "datetime", "timestamp", "start", "end", "interval", "day"}
_OTHER_NAMES = {"call", "arrival", "of"}


def spell_out(rows: list[Row], most_titles: int) -> None:
    """Rewrite serial numbers in place, where a header says that they are dates or times."""
    for index, header in enumerate(rows[:most_titles]):
        columns = [column for column, name in enumerate(header.cells) if _names_time(name)]
        days = [column for column, name in enumerate(header.cells) if _DATE.fullmatch(name)]
        for column in days if columns == [0] else ():  # a column a day
            _rewrite([header], column)
        has_dates = days or any("date" in words(name) for name in header.cells)
        for column in columns:
            body = [row for row in rows[index + 1 :] if row.cell(column)[:1].isdigit()]
            # A fraction with no date beside it could as well be hours.
            for form in (_DATE, _TIME_OF_DAY) if has_dates else (_DATE,):
                if all(form.fullmatch(row.cells[column]) for row in body):
                    _rewrite(body, column)


def _names_time(name: str) -> bool:
    found = set(words(name)) - _OTHER_NAMES
    return bool(found) and found <= _TIME_NAMES


def _rewrite(rows: list[Row], column: int) -> None:
    """Round to minutes if the digits allow it, else to seconds. Too few digits leave the cells alone."""
    if not rows:
        return
    texts = [row.cells[column].replace(",", ".") for row in rows]
    digits = min(max(len(text.partition(".")[2]) for text in texts), 6)
    seconds = np.array(texts, dtype=float) * 86400
    minutes = np.round(seconds / 60) * 60
    error = np.abs(seconds - minutes).max()
    if digits < 4 and error > 1e-3:
        return
    for row, value in zip(rows, minutes if error <= 86400 / 10**digits else seconds.round(), strict=True):
        time = _ORIGIN + datetime.timedelta(seconds=value)
        row.cells[column] = str(time.time() if value < 86400 else time if digits else time.date())
