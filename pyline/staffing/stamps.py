"""Dates, weekdays and times of day, as exports spell them and as results show them."""

from __future__ import annotations

import contextlib
import datetime
import functools
import re
import zoneinfo
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pyline.checks import Ints
from pyline.errors import InputError
from pyline.staffing.units import DAY, HOUR, MINUTE, SECOND

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DATE_ORDERS = ("day-first", "month-first")
_EPOCH = datetime.date(1970, 1, 1).toordinal()
_TIME = r"\d{1,4}[:h]\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?: ?[ap]\.?m\.?)?|\d{1,2} ?[ap]\.?m\.?"
_STAMP = re.compile(
    rf"(?:(?P<day>.*?\w)(?P<joint>t|,? |_))?(?P<time>{_TIME})"
    rf"(?:(?P<dash> ?(?:-|\u2013|\u2014|to) ?)(?P<end>{_TIME})"
    r"| ?(?:z|utc|gmt)| ?(?P<offset>[+-]\d\d:?(?:\d\d)?))?"
)
_NUMERIC_DATE = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d\d)")
_DATE_FORMATS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
# One zone for each common rule of daylight saving.
_ZONES = [
    "Europe/London",
    "Europe/Berlin",
    "Europe/Athens",
    "America/New_York",
    "America/Mexico_City",
    "America/Santiago",
    "America/Sao_Paulo",
    "Australia/Sydney",
    "Pacific/Auckland",
    "Asia/Jerusalem",
    "Africa/Cairo",
]


class Stamp(NamedTuple):
    day: str  # a date or a weekday, or empty
    time: int | None  # nanoseconds from midnight
    length: int = 0  # of a range such as 09:00-09:30
    offset: int = 0  # from UTC


def read_stamp(text: str) -> Stamp | None:
    """Split a cell into day and time. Return None if it holds neither."""
    text = " ".join(text.lower().split())
    match = _STAMP.fullmatch(text) if len(text) < 80 else None
    if match is None:
        return Stamp(text, None) if 2 < len(text) < 40 and _readings(text) else None
    day, time, end, offset = match["day"] or "", _time(match["time"]), match["end"], match["offset"]
    if time is None or (day and not _readings(day)):
        return None
    is_iso = day and (match["joint"] == "t" or match["time"].count(":") == 2)
    if is_iso and match["dash"] == "-" and len(end) == len("05:00"):
        end, offset = None, f"-{end}"
    if offset:
        digits = offset[1:].replace(":", "").ljust(4, "0")
        return Stamp(day, time, 0, int(f"{offset[0]}1") * (int(digits[:2]) * HOUR + int(digits[2:]) * MINUTE))
    return Stamp(day, time) if end is None else _range(day, match["time"], end)


def _range(day: str, first: str, last: str) -> Stamp | None:
    start, end = _time(first), _time(last)
    if start is None or end is None:
        return None
    if "m" in last and "m" not in first:  # 1:00-1:30 PM
        start = (end - (end - start) % (12 * HOUR)) % DAY
    if end % (5 * MINUTE) in (4 * MINUTE, 5 * MINUTE - SECOND) and (end - start) > MINUTE:  # 09:00-09:29
        end += -end % (5 * MINUTE)
    return Stamp(day, start, (end - start) % DAY or DAY)


@functools.lru_cache(maxsize=100_000)
def _time(text: str) -> int | None:
    hour, minute, second = [*map(float, re.findall(r"\d+(?:\.\d+)?", text.replace(",", "."))), 0, 0][:3]
    if "m" in text:
        if hour > 12:
            return None
        hour = hour % 12 + (12 if "p" in text else 0)
    return (
        int(hour) * HOUR + int(minute) * MINUTE + round(second * SECOND) if max(minute, second) < 60 else None
    )


def _weekday(word: str) -> int | None:
    word = word.rstrip(".")
    spellings = (day for day, name in enumerate(WEEKDAYS) if len(word) >= 3 and f"{name}s".startswith(word))
    return next(spellings, None)


@functools.lru_cache(maxsize=100_000)
def _readings(text: str) -> dict[str, int]:
    """Return the day numbers that `text` may mean, under "weekday", "date" or each possible date order."""
    if (weekday := _weekday(text)) is not None:
        return {"weekday": weekday}
    text = " ".join(word for word in text.replace(",", " ").split() if _weekday(word) is None)
    formats = [("date", form) for form in _DATE_FORMATS]
    if match := _NUMERIC_DATE.fullmatch(text):
        year = "%Y" if len(match[4]) == 4 else "%y"
        formats = [("day-first", f"%d %m {year}"), ("month-first", f"%m %d {year}")]
        formats = [("date", formats[0][1])] if match[2] == "." else formats
    elif re.fullmatch(r"(19|20)\d{6}", text):
        formats = [("date", "%Y%m%d")]
    elif len(re.findall(r"\w+", text)) != 3:
        return {}
    words, readings = " ".join(re.findall(r"\w+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text))), {}
    for kind, form in formats:
        with contextlib.suppress(ValueError):
            date = datetime.datetime.strptime(words, form)
            if 1900 < date.year < 2150:
                readings[kind] = date.toordinal() - _EPOCH
    return readings


def read_days(texts: Sequence[str], where: Callable[[int], str], order: str | None) -> tuple[Ints, str]:
    """Return the day numbers of `Stamp.day` texts, and their calendar. One date order holds for all."""
    if not any(texts):
        return np.zeros(len(texts), dtype=np.int64), "time"
    readings = {text: _readings(text) for text in dict.fromkeys(texts)}
    by_weekday = "weekday" in readings[next(text for text in readings if text)]
    orders = [order] if order else list(DATE_ORDERS)
    for text, reading in readings.items():
        if not reading or ("weekday" in reading) != by_weekday:
            kind = "weekday" if by_weekday else "date"
            raise InputError(f"{where(texts.index(text))} needs a {kind} as the others have, not {text!r}")
        if not by_weekday and "date" not in reading:
            if not reading.keys() & orders:
                raise InputError(
                    f"{where(texts.index(text))}: the date {text} is not {orders[0]}, as expected"
                )
            orders = [option for option in orders if option in reading]
    days = {}
    for text, reading in readings.items():
        meanings = {number for kind, number in reading.items() if kind in orders or kind not in DATE_ORDERS}
        if len(meanings) > 1:
            raise InputError(
                f"{where(texts.index(text))}: the date {text} is ambiguous. "
                "Say which it is with --dates day-first or --dates month-first"
            )
        days[text] = meanings.pop()
    return np.array([days[text] for text in texts], dtype=np.int64), "weekday" if by_weekday else "date"


def read_instant(name: str, value: Any) -> tuple[int, str]:
    """Return the clock time and the calendar of "09:00", "Mon 09:00" or "2024-01-31 09:00"."""
    stamp = read_stamp(str(value))
    if stamp is None:
        raise InputError(f"{name} must be a time such as 09:00 or 2024-01-31 09:00, not {value!r}")
    days, calendar = read_days([stamp.day], lambda _: name, None)
    return int(days[0]) * DAY + (stamp.time or 0), calendar


def clock_change(clock: int, calendar: str) -> int:
    """Return 1 if clocks somewhere skip this time, -1 if they show it twice, and otherwise 0."""
    time = datetime.datetime(1970, 1, 1) + datetime.timedelta(microseconds=int(clock) // 1000)
    for name in _ZONES if calendar == "date" else ():
        with contextlib.suppress(zoneinfo.ZoneInfoNotFoundError):
            first, second = (
                time.replace(tzinfo=zoneinfo.ZoneInfo(name), fold=fold).timestamp() for fold in (0, 1)
            )
            if first != second:
                return 1 if first > second else -1
    return 0


def weekdays(days: Ints, calendar: str) -> Ints:
    """Return 0 for Monday up to 6 for Sunday."""
    return (days + (3 if calendar == "date" else 0)) % 7


def on_days(days: Ints, calendar: str, choice: Any) -> Any:
    """Flag the day numbers that a choice of dates, weekdays and ranges of either includes."""
    items = choice if isinstance(choice, Iterable) and not isinstance(choice, str) else str(choice).split(",")
    chosen = np.zeros(len(days), dtype=bool)
    for item in items:
        text = str(item).strip().lower()
        text = {"weekdays": "mon-fri", "weekends": "sat-sun", "weekend": "sat-sun"}.get(text, text)
        ends = [read_stamp(part) for part in re.split(r"\.\.|(?<=[a-z])-(?=[a-z])", text)]
        names = [end.day for end in ends if end and end.day]
        if len(names) != len(ends) or len(ends) > 2:
            raise InputError(
                f"days must look like mon, mon-fri, 2024-01-31 or 2024-01-01..2024-01-31, not {item!r}"
            )
        numbers, kind = read_days(names, lambda _: "days", None)
        if kind == "weekday":
            chosen |= (weekdays(days, calendar) - numbers[0]) % 7 <= (numbers[-1] - numbers[0]) % 7
        else:
            chosen |= (days >= numbers[0]) & (days <= numbers[-1]) & (calendar == "date")
    return chosen


def labels(clock: Ints, calendar: str) -> Any:
    """Return datetimes for dated times, and otherwise text such as "07:00" or "Mon 07:00"."""
    if calendar == "date":
        return clock.astype("datetime64[ns]")
    if calendar == "weekday":
        return [f"{WEEKDAYS[time // DAY % 7][:3].title()} {time_text(time % DAY)}" for time in clock.tolist()]
    return [
        time_text(time) for time in (clock % DAY if len(clock) and np.ptp(clock) < DAY else clock).tolist()
    ]


def label_text(clock: int, calendar: str) -> str:
    if calendar == "date":
        return f"{np.datetime64(int(clock // DAY), 'D')} {time_text(int(clock % DAY))}"
    return labels(np.array([clock]), calendar)[0]


def time_text(time: int) -> str:
    text = f"{time // HOUR:02}:{time % HOUR // MINUTE:02}"
    return f"{text}:{time % MINUTE / SECOND:012.9f}".rstrip("0").rstrip(".") if time % MINUTE else text
