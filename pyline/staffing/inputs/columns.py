"""Proposing the role of each column, from whole names and from values. A tie is an error with its option."""

from __future__ import annotations

import collections
import functools
import itertools
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from pyline import checks
from pyline.errors import InputError
from pyline.lazy import pd
from pyline.staffing.inputs import cells, names, times
from pyline.staffing.inputs.layout import Layout, option
from pyline.staffing.inputs.sources import UNCALCULATED
from pyline.staffing.units import MINUTE

SAMPLE = 200  # cells of a column
TIMED = ("timestamp", "time")
DAILY = "daily totals, without times of day, and staffing needs the calls by hour or shorter interval"
YES, NO = ("1", "y", "yes", "true"), ("0", "n", "no", "false", "")
_ANY = (*TIMED, "day", "number", "text", "empty")
_MINUTES = r"\.?[0-5][05]"  # of a heading such as 0930 or 9.30
_SPANS = ("time", "number", "text")


class NoTableError(InputError):
    """A sheet holds something other than the table that is looked for."""


@functools.lru_cache(maxsize=10_000)
def kind_of(cell: Any, date_format: str | None) -> str:
    found = times.split(cell, date_format)
    if found and found.time is not None:
        return "timestamp" if found.day else "time"
    if found and not re.fullmatch(r"\d{6}", found.day):  # 240131 is a date only under a name that says so
        return "day"
    return "number" if cells.as_numbers(cell) else "empty" if cells.lower(cell) in cells.BLANKS else "text"


class Columns:
    """The columns of a sheet, and their roles so far. Times and dates are mapped at once."""

    def __init__(self, label: str, body: pd.DataFrame, given: Layout) -> None:
        if not len(body):
            raise NoTableError(f"{label} has a header but no rows")
        self.label, self.body, self.given, self.shape = label, body, given, given.shape
        columns = zip(body.columns, body.to_numpy().T, strict=True)
        self.sample = {name: column[column != ""][:SAMPLE] for name, column in columns}
        self.kinds = {name: self._usual_kind(column) for name, column in self.sample.items()}
        self.map = {role: self.resolve(columns) for role, columns in given.map.items()}
        self.unit = {self.resolve([name])[0]: unit for name, unit in given.unit.items()}
        self.where: dict[str, Any] = {}
        self._map_times()
        self._map_dates()
        for name, values in given.where.items():
            queues = name == "queue" and name not in body and (self.map.get("queue") or self.named("queue"))
            self.where[(queues or self.resolve([name]))[0]] = values

    def _usual_kind(self, column: Iterable[Any]) -> str:
        counts = collections.Counter(kind_of(cell, self.given.date_format) for cell in column)
        usual = max(counts, key=lambda kind: (kind != "empty", counts[kind], kind != "text"), default="empty")
        return "timestamp" if usual == "day" and counts["timestamp"] else usual

    def resolve(self, texts: Iterable[str]) -> tuple[str, ...]:
        """Return the columns that texts such as "calls", "3" or "ACD Calls+Aban Calls" name."""
        known = {str(number): name for number, name in enumerate(self.sample, 1)}
        known |= {name.lower(): name for name in self.sample} | {name: name for name in self.sample}
        sums = ([text] if text.lower() in known else text.split("+") for text in texts if text)
        try:
            parts = map(str.strip, itertools.chain(*sums))
            found = [known.get(part) or checks.choice("a column", part, self.sample) for part in parts]
        except InputError as error:
            raise NoTableError(f"{self.label} lacks a column: {error}") from None
        return tuple(dict.fromkeys(found))

    def free(self, kinds: Iterable[str] = _ANY) -> list[str]:
        """Return the columns without a role that hold these kinds of value."""
        taken = {name for columns in self.map.values() for name in columns}
        return [name for name, kind in self.kinds.items() if kind in kinds and name not in taken]

    def named(self, role: str, kinds: Iterable[str] = _ANY) -> list[str]:
        return names.best(self.free(kinds), role)

    def called(self, word: str) -> list[str]:
        return [name for name in self.free() if name.lower() == word]

    def unnamed_numbers(self) -> list[str]:
        return [name for name in self.free(["number"]) if not names.has(name, names.TELLING)]

    def texts(self, name: str) -> set[str]:
        return {*map(cells.lower, self.body[name].unique()[: 2 * SAMPLE])} - {"", name.lower()}

    def times(self, name: str) -> Any:
        found = (times.split(cell, self.given.date_format) for cell in self.sample[name])
        return np.unique([cell.time for cell in found if cell and cell.time is not None]).astype(np.int64)

    def is_regular(self, name: str) -> bool:
        """Whether most steps between the times are equal, as those between intervals are."""
        steps = np.diff(self.times(name))
        return len(steps) > 1 and 2 * np.unique(steps, return_counts=True)[1].max() > len(steps)

    def settle(self, role: str, candidates: list[str]) -> None:
        """Give a role that the user left open to its one candidate, if it has any."""
        if role not in self.map and len(candidates) > 1:
            raise InputError(
                f"{self.label} has several columns that may hold the {role}: "
                f"{', '.join(map(repr, candidates))}. Give one: {option('map', f'{role}={candidates[0]}')}"
            )
        self.map.setdefault(role, self.resolve(candidates))

    def headings(self, kind: str, bare: str) -> list[str]:
        """Return the columns whose name is of this kind, or is a number that fits the pattern `bare`."""
        plain, form = {name: names.without_remark(name) for name in self.sample}, self.given.date_format
        return [n for n, text in plain.items() if kind_of(text, form) == kind or re.fullmatch(bare, text)]

    @property
    def clock(self) -> str | None:
        """The column that gives the time of day, if one does."""
        return (None, *(self.map["time"] or self.map.get("end", ())))[-1]

    def _map_times(self) -> None:
        roles = ("end", "answer", "duration", "handle")
        unknown = [name for name in self.free(TIMED) if not any(names.fit(name, role) for role in roles)]
        starts = self.named("time", TIMED) or [name for name in unknown if not names.has(name, names.OTHER)]
        if not starts and not self.named("end", TIMED):
            odd = [name for name in self.free(("number", "text")) if not names.fit(name, "calls")]
            odd = [name for name in odd if not self._is_date(name)]
            starts = names.best(odd, "time") or self.named("answer", TIMED)
        for is_likelier in (lambda name: self.kinds[name] == "timestamp", self.is_regular):
            starts = [*filter(is_likelier, starts)] or starts
        if starts and names.has(starts[0], "hour") and self.kinds[starts[0]] == "number":
            starts = _sums(starts, self.called("minute"))
        across = self.headings("time", times.BARE_HOUR + (_MINUTES if starts else f"({_MINUTES})?"))
        if len(across) > 1 and "time" not in self.map:
            starts, self.shape = [], self.shape or "wide"
        if across[:2] == ["1", "2"] and not (self.given.time_format or "time" in self.map):
            raise NoTableError(f"{self.label} has columns 1, 2. If they are hours, give --time-format hours")
        self.settle("time", starts)
        if not self.map["time"] and self.shape != "wide":
            self.settle("end", self.named("end", (*TIMED, "number")))

    def _map_dates(self) -> None:
        if not (self.clock and self.kinds[self.clock] == "timestamp"):
            days = [name for name in self.free(["day"]) if not names.fit(name, "end")]
            dates = [name for name in days if any(re.search(r"\d", str(cell)) for cell in self.sample[name])]
            parts = [self.called(word) for word in ("year", "month", "day")]
            dates = dates or (_sums(*parts) if all(parts) and self.kinds[parts[2][0]] == "number" else [])
            named = [*filter(self._is_date, self.free(("day", "number", "text", "timestamp")))]
            self.settle("date", [name for name in named if name in dates] or dates or named or days)
        if not self.clock and not (self.shape == "wide" and self.map["date"]):
            problem = DAILY if self.map["date"] else "no rows with a time such as 09:00"
            hint = "If a column has the times, give --map time=NAME; as headings, write them like 09:00"
            raise NoTableError(f"{self.label} has {problem}. {hint}")

    def _is_date(self, name: str) -> bool:
        """Whether a column is named as dates, and does not hold serial numbers with times of day."""
        fractions = (min(cells.as_numbers(cell).values(), default=0) % 1 for cell in self.sample[name])
        return names.fit(name, "date") == (False, 0) and not any(fractions)

    def map_lengths(self) -> None:
        self.settle("minutes", self.called("minutes"))
        self.settle("end", [] if self.map["minutes"] else self.named("end", TIMED))


def find_demand(columns: Columns) -> None:
    """Find the shape of a file of calls, and map its columns."""
    clock, in_bare_hours = columns.clock, f"{times.BARE_HOUR}({_MINUTES})?"
    headings = columns.headings(*(("day", times.SERIAL_DATE) if clock else ("time", in_bare_hours)))
    is_undated = not clock or not (columns.map.get("date") or columns.kinds[clock] == "timestamp")
    if headings and is_undated and set(columns.map.get("calls", ())) <= set(headings):
        columns.shape = columns.shape or "wide"
    counts = _counts(columns)
    columns.shape = columns.shape or ("calls" if _is_log(columns, counts) else "long")
    for name in (name for name in columns.free(["text"]) if name not in columns.where):
        for inward, outward in (("inbound", "outbound"), ("incoming", "outgoing")):
            if {inward, outward} <= columns.texts(name):
                choice = option("where", f"{name}={inward}")
                raise InputError(f"{columns.label} has {outward} calls too. Give {choice}, or list both")
    columns.map.setdefault("queue", tuple(n for n in columns.free() if names.fit(n, "queue")))
    if columns.shape == "calls":
        return _find_log(columns)
    columns.map_lengths()
    if clock and not (columns.map["end"] or "time" in columns.given.map):
        hours = {re.sub(r"^0(?=\d)|(:00)+$", "", text) for text in columns.texts(clock)}
        if {"1", "24"} <= hours and "0" not in hours:
            options = f"{option('map', f'end={clock}')} if they end their intervals, or else --map time="
            raise InputError(f"{columns.label} has times that run to 24:00. Give {options}{clock}")
    return _find_wide(columns, headings) if columns.shape == "wide" else _find_long(columns, counts)


def _find_long(columns: Columns, counts: list[str]) -> None:
    columns.settle("calls", counts or columns.unnamed_numbers())
    if not columns.map["calls"]:
        known, hint = ", ".join(map(repr, columns.sample)), "--map calls=NAME, or --layout calls for a log"
        raise NoTableError(f"{columns.label} has no column of calls among {known}. Give {hint}")
    means = [name for name in columns.free(_SPANS) if not names.has(name, "total sum calls")]
    averages = [name for name in means if names.has(name, "aht avg average mean")]
    parts = [_durations(averages, role) for role in ("talk", "hold", "wrap")]
    whole = _durations(averages, "handle") or _durations(means, "handle")
    columns.settle("handle", whole or (_sums(*parts) if parts[0] and parts[2] else []))


def _sums(*choices: list[str]) -> list[str]:
    """Return each way to add up one column of each kind that there is."""
    return ["+".join(parts) for parts in itertools.product(*filter(None, choices))]


def _durations(among: list[str], role: str) -> list[str]:
    """Return the candidates for a duration. Names that tie without an unknown word hold the same one."""
    found = names.best(among, role)
    return found[:1] if all(names.is_whole(name, role) for name in found) else found


def _counts(columns: Columns) -> list[str]:
    """Return the candidates for the calls offered: under that name, or as answered plus abandoned."""
    answered, abandoned = (columns.named(role, ["number"]) for role in ("answered", "abandoned"))
    offered = names.best((name for name in columns.free(["number"]) if name not in answered), "calls")
    is_clear = any(names.is_whole(name, "calls") or names.has(name, "offered received") for name in offered)
    unreadable = [name for name in columns.free(["text"]) if names.is_whole(name, "calls")]
    return offered if is_clear else unreadable or offered + (answered and _sums(answered, abandoned))


def _is_log(columns: Columns, counts: list[str]) -> bool:
    """Arrivals are not counted in a column, and fall at odd times or have an outcome or an exit."""
    numbers = [name for name in columns.resolve(counts) if columns.kinds[name] == "number"]
    # A column of 0 and 1 may be a flag.
    is_counted = any({*map(cells.text, columns.sample[name])} - {"0", "1"} for name in numbers)
    if is_counted or columns.map.get("calls") or not columns.map["time"]:
        return False
    time, has_numbers = columns.map["time"][-1], counts or columns.unnamed_numbers()
    if (columns.times(time) % (5 * MINUTE)).any() and not (columns.is_regular(time) and has_numbers):
        return True
    has_exit = columns.named("end", TIMED) and not columns.is_regular(time)
    return not has_numbers and bool(has_exit or columns.named("outcome") or columns.map.get("outcome"))


def _find_wide(columns: Columns, headings: list[str]) -> None:
    if not headings and "calls" not in columns.map:
        raise NoTableError(f"{columns.label} has no columns named after days or times of day")
    for name in (name for name in columns.free() if name not in headings and "calls" not in columns.map):
        has_numbers = any(cells.as_numbers(cell) or cell == UNCALCULATED for cell in columns.sample[name])
        is_other = names.TOTAL.match(name) or names.has(name, f"total sum average avg mean {names.TELLING}")
        is_other = is_other or name.lower() in ("min", "week", "month", "year")
        if has_numbers and (times.WEEKDAY.search(name.lower()) or not is_other):
            raise InputError(
                f"{columns.label}: column {name!r} holds numbers, but its name is not a day or a time. "
                f"Rename it, or list those to read, as in {option('map', 'calls=' + '+'.join(headings[:2]))}"
            )
    columns.map.setdefault("calls", tuple(headings))


def _find_log(columns: Columns) -> None:
    roles = ("wait", "handle", "talk", "hold", "wrap", "duration")
    wait, whole, talk, hold, wrap, call = (_durations(columns.free(_SPANS), role) for role in roles)
    columns.settle("wait", wait)
    if "end" not in columns.map:
        columns.settle("handle", whole or (talk and _sums(talk, hold, wrap)) or (call and _sums(call, wrap)))
    if not columns.map.get("handle"):
        exits = columns.named("end", TIMED)
        columns.settle("end", exits and _sums(columns.named("end", ["day"]), exits))
    if columns.map.get("end") or not columns.map["wait"]:
        columns.settle("answer", columns.named("answer", TIMED)[:1])
    texts = {name: columns.texts(name) for name in columns.free(("number", "text"))}
    flags = [name for name in texts if texts[name] <= {*YES, *NO}]
    outcomes = {name: {*map(names.outcome, texts[name])} for name in texts}
    hangups = [name for name in texts if "abandoned" in outcomes[name]]
    full = [name for name in hangups if (columns.body[name] != "").mean() > 0.5]  # unlike a column of notes
    by_value = [name for name in full if None not in outcomes[name]]
    abandoned, answered = (names.best(flags, role) for role in ("abandoned", "answered"))
    named = names.best(hangups, "outcome") or by_value or names.best(texts, "outcome")
    columns.settle("outcome", abandoned or named or answered)
