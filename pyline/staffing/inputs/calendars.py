"""Clock times, counted from midnight ("time"), a Monday ("weekday") or 1970-01-01 ("date")."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from pyline.checks import Ints
from pyline.errors import InputError
from pyline.lazy import pd
from pyline.staffing.inputs import times
from pyline.staffing.units import DAY, HOUR, MINUTE, SECOND

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_ZONES = (  # one for each common rule of daylight saving
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "Asia/Jerusalem", "Africa/Cairo"),
    *("America/New_York", "America/Mexico_City", "America/Santiago", "America/Sao_Paulo"),
    *("Australia/Sydney", "Pacific/Auckland"),
)


def read_instant(name: str, value: Any) -> tuple[int, str]:
    """Return the clock time and the calendar of "09:00", "Mon 09:00" or "2024-01-31 09:00"."""
    found = times.split(str(value))
    days = np.unique([*times.day_numbers([found.day]).values()] if found else np.nan)
    if not found or len(days) > 1 or np.isnan(days[0]):
        raise InputError(f"{name} must be like 09:00, Mon 09:00 or 2024-01-31 09:00, not {value!r}")
    return int(days[0]) * DAY + (found.time or 0), times.calendar_of(found.day)


def clock_change(clock: int, calendar: str, timezone: str | None = None) -> int:
    """Return 1 if the zone, or else any common one, skips this time, -1 if it shows it twice, or else 0."""
    time = pd.Timestamp(int(clock))
    for zone in () if calendar != "date" else [timezone] if timezone else _ZONES:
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
        ends = re.split(r"\.\.|(?<=[a-z])-(?=[a-z])", text)
        found = [read_instant("days", end) for end in ends if times.split(end)]
        if len(found) != len(ends) or len(ends) > 2 or not found[0][1] == found[-1][1] != "time":
            raise InputError(
                f"days must look like mon, mon-fri, 2024-01-31 or 2024-01-01..2024-01-31, not {item!r}"
            )
        first, last, kind = found[0][0] // DAY, found[-1][0] // DAY, found[0][1]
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
        return [f"{_WEEKDAYS[time // DAY % 7]} {time_text(time % DAY)}" for time in clock.tolist()]
    within_a_day = len(clock) and np.ptp(clock) < DAY
    return [*map(time_text, (clock % DAY if within_a_day else clock).tolist())]


def label_text(clock: int, calendar: str) -> str:
    if calendar == "date":
        return f"{np.datetime64(int(clock // DAY), 'D')} {time_text(int(clock % DAY))}"
    return labels(np.array([clock]), calendar)[0]


def time_text(time: int) -> str:
    text = f"{time // HOUR:02}:{time % HOUR // MINUTE:02}"
    return f"{text}:{time % MINUTE / SECOND:012.9f}".rstrip("0").rstrip(".") if time % MINUTE else text
