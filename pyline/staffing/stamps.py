"""Dates, weekdays and times of day, as exports spell them and as results show them."""

from __future__ import annotations

import contextlib
import datetime
import functools
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from pyline.checks import Ints
from pyline.errors import InputError
from pyline.lazy import pd
from pyline.staffing.units import DAY, HOUR, MINUTE, SECOND

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_TIME = r"\d{1,4}[:h]\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?: ?[ap]\.?m\.?)?|\d{1,2} ?[ap]\.?m\.?"
_STAMP = re.compile(
    rf"(?:(?P<day>.*?\w)(?P<joint>t|,? |_))??(?P<time>{_TIME})"
    rf"(?:(?P<dash> ?(?:-|\u2013|\u2014|to) ?)(?P<end>{_TIME})"
    r"| ?(?P<utc>z|utc|gmt)| ?(?P<offset>[+-]\d\d:?(?:\d\d)?))?"
)
_WITHOUT_COLON = re.compile(r"(?<![\d./:])(?:(\d\d)|(\d\d?)\.)(\d\d)(?= ?([ap]m)?( ?- ?[\d.]{4,5})?$)")
_DATE_FORMATS = {  # by the shape of the date; "date" can be read in only one way
    r"\d\d?\.\d\d?\.\d+": {"date": "%d %m %Y"},
    r"\d\d?[-/]\d\d?[-/]\d+": {"day-first": "%d %m %Y", "month-first": "%m %d %Y"},
    r"\d{6}": {"day-first": "%d%m%y", "month-first": "%m%d%y", "%y%m%d": "%y%m%d"},
    r"(19|20)\d{6}": {"date": "%Y%m%d"},
    r"\d{4}\W+\w+\W+\d+": {"date": "%Y %m %d|%Y %b %d|%Y %B %d"},
    r"\w+\W+\w+\W+\d+": {"date": "%d %b %Y|%d %B %Y|%b %d %Y|%B %d %Y"},
}
ZONES = (  # one for each common rule of daylight saving
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "Asia/Jerusalem", "Africa/Cairo"),
    *("America/New_York", "America/Mexico_City", "America/Santiago", "America/Sao_Paulo"),
    *("Australia/Sydney", "Pacific/Auckland"),
)


class Stamp(NamedTuple):
    day: str  # a date or a weekday, or empty
    time: int | None  # nanoseconds from midnight
    length: int = 0  # of a range such as 09:00-09:30
    offset: int | None = None  # from UTC


def read_stamp(cell: Any, date_format: str | None = None) -> Stamp | None:
    """Split text or a typed cell into day and time. Return None if it holds neither."""
    if isinstance(cell, datetime.timedelta):
        return Stamp("", _nanoseconds(cell)) if 0 <= cell.days < 1000 else None
    cell = f"{cell:.15g}" if isinstance(cell, float) else cell
    if date_format and re.search("%[HI]", date_format):  # the format of the whole cell
        with contextlib.suppress(ValueError, TypeError):
            cell = datetime.datetime.strptime(cell, date_format).isoformat()
    if isinstance(cell, datetime.datetime):
        cell = cell.isoformat().removesuffix("T00:00:00")
    text = " ".join(cell.lower().split())
    if len(text) > 80:
        return None
    if not (match := _STAMP.fullmatch(text)):
        if day_numbers(text, date_format):
            return Stamp(text, None)
        match = _STAMP.fullmatch(_WITHOUT_COLON.sub(r"\1\2:\3", text))
        if not match or text.replace(".", "").isdigit():  # on its own, 0900 or 9.00 is a number
            return None
    day, joint, start, dash, end, utc, offset = match.groups("")
    if (time := _time(start)) is None or (day and not day_numbers(day, date_format)):
        return None
    if day and dash == "-" and len(end) == len("05:00") and (joint == "t" or start.count(":") == 2):
        end, offset = "", f"-{end}"
    if offset:
        hours, minutes = divmod(int(offset[1:].replace(":", "").ljust(4, "0")), 100)
        return Stamp(day, time, 0, int(f"{offset[0]}1") * (hours * HOUR + minutes * MINUTE))
    if not end:
        return Stamp(day, time, 0, 0 if utc else None)
    if (until := _time(end)) is None:
        return None
    if "m" in end and "m" not in start:  # 1:00-1:30 PM
        time = (until - (until - time) % (12 * HOUR)) % DAY
    return Stamp(day, time, (until - time) % DAY or DAY)


def _nanoseconds(span: datetime.timedelta) -> int:
    return span // datetime.timedelta(microseconds=1) * 1000


@functools.lru_cache(maxsize=100_000)
def _time(text: str) -> int | None:
    hour, minute, second = [*map(float, re.findall(r"\d+(?:\.\d+)?", text.replace(",", "."))), 0, 0][:3]
    if max(minute, second) >= 60 or ("m" in text and hour > 12):
        return None
    hour = hour % 12 + 12 * ("p" in text) if "m" in text else hour
    return int(hour) * HOUR + int(minute) * MINUTE + round(second * SECOND)


def _weekday(word: str) -> int | None:
    word = word.rstrip(".")
    spellings = (day for day, name in enumerate(WEEKDAYS) if len(word) >= 3 and f"{name}s".startswith(word))
    return next(spellings, None)


@functools.lru_cache(maxsize=100_000)
def day_numbers(text: str, date_format: str | None = None) -> dict[str, int]:
    """Return the days that `text` may mean: under "weekday", "date", or each format that it fits."""
    if (weekday := _weekday(text)) is not None:
        return {"weekday": weekday}
    with contextlib.suppress(ValueError):
        if date_format and "%" in date_format:
            return {"date": _day_number(text, date_format)}
    words = re.sub(r"(?<=\d)(st|nd|rd|th)\b|(?<=sep)t\b|,", " ", text).split()
    text, numbers = " ".join(word for word in words if _weekday(word) is None), {}
    formats = next((found for shape, found in _DATE_FORMATS.items() if re.fullmatch(shape, text)), {})
    for name, forms in formats.items():
        for form in f"{forms}|{forms.replace(' %Y', ' %y')}".split("|"):
            with contextlib.suppress(ValueError):
                numbers[name] = _day_number(re.sub(r"\W+", " ", text), form)
    return numbers


def _day_number(text: str, form: str) -> int:
    date = datetime.datetime.strptime(text, form)
    if not 1900 < date.year < 2150:
        raise ValueError(date)
    return (date - datetime.datetime(1970, 1, 1)).days


def read_day(name: str, text: str, date_format: str | None = None) -> tuple[int, str]:
    """Return the number and the calendar of a `Stamp.day`."""
    found = day_numbers(text, date_format) if text else {"time": 0}
    for calendar in found.keys() & {"time", "weekday", "date"}:
        return found[calendar], calendar
    if not found or (date_format and date_format not in found):
        expected = f"a date that is {date_format}" if found else "a date such as 2024-01-31"
        raise InputError(f"{name} must be {expected}, not {text[:40]!r}. Correct it, or give --date-format")
    if not date_format and len(set(found.values())) > 1:
        options = " or ".join(f"--date-format {form}" if "%" in form else f"--dates {form}" for form in found)
        raise InputError(f"{name}: the date {text} is ambiguous. Say which it is with {options}")
    return found[date_format or min(found)], "date"


def read_instant(name: str, value: Any) -> tuple[int, str]:
    """Return the clock time and the calendar of "09:00", "Mon 09:00" or "2024-01-31 09:00"."""
    if (stamp := read_stamp(str(value))) is None:
        raise InputError(f"{name} must be a time such as 09:00 or 2024-01-31 09:00, not {value!r}")
    day, calendar = read_day(name, stamp.day)
    return day * DAY + (stamp.time or 0), calendar


def clock_change(clock: int, calendar: str, zones: Iterable[str] = ZONES) -> int:
    """Return 1 if the clocks of one of the zones skip this time, -1 if they show it twice, or else 0."""
    time = pd.Timestamp(int(clock))
    for zone in zones if calendar == "date" else ():
        if time.tz_localize(zone, ambiguous=True, nonexistent="NaT") is pd.NaT:
            return 1
        if time.tz_localize(zone, ambiguous="NaT") is pd.NaT:
            return -1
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
        found = [read_day("days", end.day) for end in ends if end and end.day]
        if len(found) != len(ends) or len(ends) > 2 or found[0][1] != found[-1][1]:
            raise InputError(
                f"days must look like mon, mon-fri, 2024-01-31 or 2024-01-01..2024-01-31, not {item!r}"
            )
        (first, kind), (last, _) = found[0], found[-1]
        if kind == "weekday":
            chosen |= (weekdays(days, calendar) - first) % 7 <= (last - first) % 7
        else:
            chosen |= (days >= first) & (days <= last) & (calendar == "date")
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
