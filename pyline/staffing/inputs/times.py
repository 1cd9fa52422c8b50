"""Dates and times as exports spell them. A cell is split into day and time, and pandas reads the days."""

from __future__ import annotations

import contextlib
import datetime
import functools
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from pyline.checks import Floats
from pyline.lazy import pd
from pyline.staffing.units import DAY, HOUR, MINUTE, SECOND

WEEKDAY = re.compile(r"\b(mon|tues?|wed(n|nes)?|thu(rs?)?|fri|sat(ur)?|sun)(days?)?\b")
SERIAL_DATE = r"[3-6]\d{4}([.,]\d+)?"  # a spreadsheet's number for a day from 1982 to 2091
BARE_HOUR = r"([01]?\d|2[0-4])"
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = rf"(\d{{4}}|\d\d?) (\d\d?|{_MONTH}) (\d{{4}}|\d\d?)|{_MONTH} \d\d? \d+"
_TIME = r"\d{1,4}[:h]\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?: ?[ap]\.?m\.?)?|\d{1,2} ?[ap]\.?m\.?"
_DAY_AND_TIME = re.compile(
    rf"(?:(?P<day>.*?\w)(?P<joint>t|,? |_))??(?P<time>{_TIME})(?:(?P<dash> ?(?:[-\u2013\u2014]|to) ?)"
    rf"(?P<end>{_TIME})| ?(?P<offset>z|utc|gmt|[+-]\d\d:?(?:\d\d)?))?"
)
_WITHOUT_COLON = re.compile(r"(?<![\d./:])(?:(\d\d)|(\d\d?)\.)(\d\d)(?= ?([ap]m)?( ?- ?[\d.]{4,5})?$)")
_CLEAR_DATES = ("%Y %m %d", "%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y")
DATE_ORDERS = {
    "day-first": ("%d %m %Y", "%d %m %y"),
    "month-first": ("%m %d %Y", "%m %d %y"),
    "year-first": ("%y %m %d",),
}


class Timestamp(NamedTuple):
    day: str  # a date or a weekday, or empty
    time: int | None  # nanoseconds from midnight
    length: int = 0  # of a range such as 09:00-09:30
    offset: int | None = None  # from UTC


def split(cell: Any, date_format: str | None = None) -> Timestamp | None:
    """Split text or a typed cell into day and time. Return None if it holds neither."""
    if isinstance(cell, datetime.timedelta):
        return Timestamp("", cell // datetime.timedelta.resolution * 1000) if 0 <= cell.days < 1000 else None
    text = _text(f"{cell:.15g}" if isinstance(cell, float) else cell, date_format)
    if len(text) > 80:
        return None
    if not (match := _DAY_AND_TIME.fullmatch(text)):
        if _is_day(text):
            return Timestamp(text, None)
        match = _DAY_AND_TIME.fullmatch(_WITHOUT_COLON.sub(r"\1\2:\3", text))
        if not match or text.replace(".", "").isdigit():  # on its own, 0900 or 9.00 is a number
            return None
    day, joint, start, dash, end, offset = match.groups("")
    if day and dash == "-" and len(end) == len("05:00") and (joint == "t" or start.count(":") == 2):
        end, offset = "", f"-{end}"
    day, time, until = day and _text(day, date_format), _time(start), _time(end or start)
    if time is None or until is None or (day and not _is_day(day)):
        return None
    if offset:
        hours, minutes = divmod(int(re.sub(r"\D", "", offset).ljust(4, "0")), 100)
        return Timestamp(day, time, 0, (hours * HOUR + minutes * MINUTE) * (-1 if "-" in offset else 1))
    if "m" in end and "m" not in start:  # 1:00-1:30 PM
        time = (until - (until - time) % (12 * HOUR)) % DAY
    return Timestamp(day, time, (until - time) % DAY or DAY if end else 0)


def _text(cell: str | datetime.datetime, date_format: str | None) -> str:
    """Write typed dates, and those that fit a format in strptime's codes, as ISO 8601 does."""
    if isinstance(cell, str) and date_format and "%" in date_format:
        with contextlib.suppress(ValueError):
            cell = datetime.datetime.strptime(cell, date_format)
    text = cell if isinstance(cell, str) else cell.isoformat().removesuffix("T00:00:00")
    return " ".join(text.lower().split())


@functools.lru_cache(maxsize=100_000)
def _time(text: str) -> int | None:
    hour, minute, second = [*map(float, re.findall(r"\d+(?:\.\d+)?", text.replace(",", "."))), 0, 0][:3]
    if max(minute, second) >= 60 or ("m" in text and hour > 12):
        return None
    hour = hour % 12 + 12 * ("p" in text) if "m" in text else hour
    return int(hour) * HOUR + int(minute) * MINUTE + round(second * SECOND)


@functools.lru_cache(maxsize=100_000)
def _is_day(text: str) -> bool:
    return bool(WEEKDAY.fullmatch(text.rstrip(".")) or re.fullmatch(_DATE, _date_words(text)))


def _date_words(text: str) -> str:
    """Return the "1 sep 2024" of "sunday, 1st september 2024", or the "2024 09 01" of "20240901"."""
    text = re.sub(_MONTH, r"\1", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", WEEKDAY.sub("", text)))
    text = re.sub(r"[-/., ]+", " ", text).strip()
    return re.sub(r"^((?:19|20)\d\d(?=[01]\d[0-3])|\d\d)(\d\d)(\d\d)$", r"\1 \2 \3", text)


def calendar_of(day: str) -> str:
    return "time" if not day else "weekday" if WEEKDAY.fullmatch(day.rstrip(".")) else "date"


def day_numbers(days: list[str], date_format: str | None = None) -> dict[str | None, Floats]:
    """Number days of one calendar under each date format that fits the most of them. A misfit is NaN."""
    if calendar_of(days[0]) != "date":
        return {date_format: np.array(["montuewedthufrisatsun".index(day[:3]) / 3 for day in days])}
    words = [*map(_date_words, days)]

    def read(formats: Iterable[str]) -> Floats:
        dates = [pd.to_datetime(words, format=form, errors="coerce") for form in (*_CLEAR_DATES, *formats)]
        numbers = np.fmax.reduce([(found - pd.Timestamp(0)).days.to_numpy(float) for found in dates])
        return np.where((numbers > -25_000) & (numbers < 66_000), numbers, np.nan)  # 1901 to 2150

    numbers = read(DATE_ORDERS.get(date_format or "", ()))
    if date_format or not np.isnan(numbers).any():
        return {date_format: numbers}
    readings: dict[str | None, Floats] = {order: read(formats) for order, formats in DATE_ORDERS.items()}
    fitted = {order: np.append(np.isnan(found), True).argmax() for order, found in readings.items()}
    readings = {order: found for order, found in readings.items() if fitted[order] == max(fitted.values())}
    if "day-first" in readings and "." in days[0]:
        readings.pop("month-first", None)
    # 24/01/15 hardly ever has the year first, unless that brings the dates much closer together.
    spans = [np.ptp(found) for found in readings.values()]
    if len(spans) > 1 and not days[0].isdigit() and not 2 * spans[-1] < min(spans[:-1]):
        readings.pop("year-first", None)
    return readings
