"""Durations and shares as people write them. A number whose unit would be a guess is refused."""

import datetime
import math
import re
from typing import Any

import numpy as np

from pyline.errors import InputError

# Clock times are whole nanoseconds, so that equal times compare equal.
SECOND = 10**9
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
LONGEST_SECONDS = 100 * 365 * 86400.0

UNIT_SECONDS = {
    name: seconds
    for names, seconds in [
        ("ms msec millisecond milliseconds", 0.001),
        ("s sec secs second seconds", 1.0),
        ("m min mins minute minutes", 60.0),
        ("h hr hrs hour hours", 3600.0),
        ("d day days", 86400.0),
        ("w week weeks", 604800.0),
    ]
    for name in names.split()
}
_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?"
_TERM = re.compile(rf"({_NUMBER})\s*([a-z]+)\s*")
_COLONS = re.compile(r"(?:(\d{1,9}):(?=[0-5]?\d:))?(\d{1,9}):([0-5]\d(?:\.\d+)?)")


def seconds(name: str, value: Any, *, allow_zero: bool = False) -> float:
    """Return a duration in seconds.

    >>> [seconds("aht", text) for text in ("4m", "4m 12s", "4:12", "1:00:00", "1.5 hours")]
    [240.0, 252.0, 252.0, 3600.0, 5400.0]
    """
    if isinstance(value, datetime.timedelta):
        result = value.total_seconds()
    elif isinstance(value, np.timedelta64):
        result = float(value / np.timedelta64(1, "s"))
    else:
        result = _parse_duration(name, str(value).strip().lower())
    if not (1e-6 <= result <= LONGEST_SECONDS or (allow_zero and result == 0)):
        raise InputError(f"{name} must be from a microsecond to 100 years long, not {value!r}")
    return result


def nanoseconds(name: str, value: Any, *, allow_zero: bool = False) -> int:
    return round(seconds(name, value, allow_zero=allow_zero) * SECOND)


def _parse_duration(name: str, text: str) -> float:
    if match := _COLONS.fullmatch(text):
        hours, minutes, rest = (float(part or 0) for part in match.groups())
        return hours * 3600 + minutes * 60 + rest
    if re.fullmatch(_NUMBER, text):
        raise InputError(
            f"{name} needs a unit: write {text}s for seconds, {text}m for minutes or {text}h for hours"
        )
    total, position = 0.0, 0
    while (match := _TERM.match(text, position)) and match[2] in UNIT_SECONDS:
        total, position = total + float(match[1]) * UNIT_SECONDS[match[2]], match.end()
    if not text or position < len(text):
        raise InputError(f"{name} must be a duration such as 20s, 4m, 1h30m or 4:12, not {text!r}")
    return total


def duration_text(value: float) -> str:
    """Write seconds as people do: 240 is "4m", 30600 is "8h30m" and 252 is "252s"."""
    if value == 0 or value % 60:
        return f"{value:.10g}s"
    hours, minutes = divmod(int(value) // 60, 60)
    return f"{hours}h" * bool(hours) + f"{minutes}m" * bool(minutes)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * int(count != 1)}"


def share(name: str, value: Any) -> float:
    """Return "80%" or 0.8 as 0.8. A bare 1 or more is refused, as it may be meant in percent."""
    text = str(value).strip().lower()
    number = text.removesuffix("%").strip()
    if not re.fullmatch(_NUMBER, number) or not math.isfinite(float(number)):
        raise InputError(f"{name} must be a share such as 80% or 0.8, not {value!r}")
    if text.endswith("%"):
        if float(number) > 100:
            raise InputError(f"{name} must be at most 100%, not {text}")
        return float(number) / 100
    if float(number) >= 1:
        raise InputError(f"{name} needs a percent sign, as in {number}%, or must be a fraction below 1")
    return float(number)
