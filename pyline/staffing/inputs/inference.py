"""Completing a layout from whole column names and from values. A tie is an error that names its option."""

from __future__ import annotations

import collections
import dataclasses
import functools
import itertools
import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from pyline.errors import InputError
from pyline.lazy import pd
from pyline.staffing.inputs import cells, formats, names
from pyline.staffing.inputs.layout import ROLES, Layout, option
from pyline.staffing.inputs.sources import UNCALCULATED, Source
from pyline.staffing.inputs.table import TOTAL, Table, column_name, select_rows, stack_sheets, under_header
from pyline.staffing.stamps import WEEKDAYS, read_stamp
from pyline.staffing.units import MINUTE

_SAMPLE = 200  # cells of a column
_TIMED = ("stamp", "time")
_ANY = (*_TIMED, "day", "number", "text", "empty")
_SPANS = ("time", "number", "text")
_WEEKDAYS = " ".join(f"{day} {day[:3]}" for day in WEEKDAYS)
_MEAN = "aht avg average mean"


class NoTableError(InputError):
    """A sheet holds something other than the table that is looked for."""


def read_table(source: Source, given: Layout, find_values: Callable[[Columns], None]) -> Table:
    """Return the rows of data and their layout. `find_values` maps the columns beside the times."""
    table = stack_sheets(source, _with_columns(source, given, find_values))
    select_rows(table)
    table.layout = formats.with_formats(table, source)
    return table


def _with_columns(source: Source, given: Layout, find_values: Callable[[Columns], None]) -> Layout:
    if len(given.header) not in (0, 1, len(source.sheets)):
        raise InputError(f"give one header row, or one for each of the {len(source.sheets)} sheets")
    found, headers, errors = {}, [], []
    for index, (sheet, grid) in enumerate(source.sheets.items()):
        header = given.header[index % len(given.header)] if given.header else _header(grid, given)
        try:
            columns = Columns(source.label(sheet), under_header(source, sheet, header), given)
            find_values(columns)
            found[sheet] = columns
            headers.append(header)
        except NoTableError as error:
            source.unread[sheet] = str(error).removeprefix(f"{source.label(sheet)} ").split(". ")[0]
            errors.append(error)
    if errors and (given.sheet or not found):
        raise errors[0]
    first, *others = found.values()
    for other in others:
        if first.shape == other.shape == "wide":
            days = dict.fromkeys(first.map["calls"] + other.map["calls"])
            first.map["calls"] = other.map["calls"] = tuple(days)
        if (first.shape, first.map) != (other.shape, other.map):
            raise InputError(f"{other.label} has other columns than {first.label}. Choose with --sheet")
    roles, sheets = {role: first.map.get(role, ()) for role in ROLES}, [sheet for sheet in found if sheet]
    return dataclasses.replace(
        given, shape=first.shape, sheet=sheets, header=headers, map=roles, where=first.where, unit=first.unit
    )


@functools.lru_cache(maxsize=10_000)
def _kind(cell: Any, date_format: str | None) -> str:
    stamp = read_stamp(cell, date_format)
    if stamp and stamp.time is not None:
        return "stamp" if stamp.day else "time"
    if stamp and not re.fullmatch(r"\d{6}", stamp.day):  # 240131 is a date only under a name that says so
        return "day"
    return "number" if cells.as_numbers(cell) else "text" if cell != "" else "empty"


def _header(grid: pd.DataFrame, layout: Layout) -> int:
    """Return the number of the row that names the columns, or 0. It is close above the first times."""
    rows = grid.to_numpy()[:_SAMPLE, :_SAMPLE]
    kinds = np.array([[_kind(cell, layout.date_format) for cell in row] for row in rows])
    times = np.isin(kinds, _TIMED).sum(axis=1)
    across, last = times.argmax(), np.flatnonzero(times).max(initial=0)
    if times[across] >= 3 and last < len(rows) - 1 and (rows[last] == rows[across]).all():
        return grid.index[across]  # a column for each time of day
    roles = ("time", "date", "end")
    named = np.array([[any(names.fit(str(c), r) for r in roles) for c in row] for row in rows])
    is_time = np.isin(kinds, (*_TIMED, "day"))
    if is_time.sum(axis=0).max() < 2:
        has_digit = np.array([[str(cell)[:1].isdigit() for cell in row] for row in rows])
        is_time |= np.logical_or.accumulate(named) & has_digit
    timed = np.flatnonzero(is_time[:, is_time.sum(axis=0).argmax()])
    if not len(timed):
        return grid.index[0]
    first = next((index for index in timed if index + 1 in timed), timed[-1])
    if "number" in kinds[first]:  # a row of the same kinds, further up, is data and no title
        first = (kinds == kinds[first]).all(axis=1).argmax()
    above = [index for index in range(max(first - 3, 0), first) if "number" not in kinds[index]]
    above = above or [index for index in range(first) if named[index].any()][-1:]
    best = max(above, key=lambda row: ((kinds[row] != "empty").sum(), named[row].any(), row), default=None)
    return 0 if best is None else grid.index[(rows == rows[best]).all(axis=1).argmax()]


class Columns:
    """The first cells of each column of a sheet, and the roles so far. The times are mapped at once."""

    def __init__(self, label: str, body: pd.DataFrame, given: Layout) -> None:
        if not len(body):
            raise NoTableError(f"{label} has a header but no rows")
        self.label, self.given, self.shape = label, given, given.shape
        columns = zip(body.columns, body.to_numpy().T, strict=True)
        self.sample = {name: column[column != ""][:_SAMPLE] for name, column in columns}
        self.kinds = {name: self._usual_kind(column) for name, column in self.sample.items()}
        self.map = {role: self.resolve(columns) for role, columns in given.map.items()}
        self.unit = {column_name(name, body): unit for name, unit in given.unit.items()}
        self.where: dict[str, Any] = {}
        self._map_times()
        for name, values in given.where.items():
            queues = name == "queue" and name not in body and (self.map.get("queue") or self.named("queue"))
            self.where[(queues or self.resolve([name]))[0]] = values

    def _usual_kind(self, column: Iterable[Any]) -> str:
        counts = collections.Counter(_kind(cell, self.given.date_format) for cell in column)
        usual = max(counts, key=lambda kind: (counts[kind], kind != "text"), default="empty")
        return "stamp" if usual == "day" and counts["stamp"] else usual

    def resolve(self, texts: Iterable[str]) -> tuple[str, ...]:
        """Return the columns that texts such as "calls", "3" or "ACD Calls+Aban Calls" name."""
        known = {name.lower() for name in self.sample}
        parts = ([text] if text.lower() in known else text.split("+") for text in texts if text)
        try:
            return tuple(dict.fromkeys(column_name(name, self.sample) for part in parts for name in part))
        except InputError as error:
            raise NoTableError(f"{self.label} lacks a column: {error}") from None

    def free(self, kinds: Iterable[str] = _ANY) -> list[str]:
        """Return the columns without a role that hold these kinds of value."""
        taken = {name for columns in self.map.values() for name in columns}
        return [name for name, kind in self.kinds.items() if kind in kinds and name not in taken]

    def named(self, role: str, kinds: Iterable[str] = _ANY) -> list[str]:
        return names.best(self.free(kinds), role)

    def unnamed_numbers(self) -> list[str]:
        return [name for name in self.free(["number"]) if not names.has(name, names.TELLING)]

    def settle(self, role: str, candidates: list[str]) -> None:
        """Give a role that the user left open to its one candidate, if it has any."""
        if role not in self.map and len(candidates) > 1:
            raise InputError(
                f"{self.label} has several columns that may hold the {role}: "
                f"{', '.join(map(repr, candidates))}. Give one: {option('map', f'{role}={candidates[0]}')}"
            )
        self.map.setdefault(role, self.resolve(candidates))

    def headings(self, of_days: bool) -> list[str]:
        """Return the free columns that are named after days, or else after times of day."""

        def fits(name: str) -> bool:
            stamp = read_stamp(names.without_remark(name), self.given.date_format)
            if of_days:
                return bool(formats.SERIAL_DATE.fullmatch(name) or (stamp and stamp.day and not stamp.time))
            is_bare = re.fullmatch(r"([01]?\d|2[0-3])\.?[0-5][05]", name)  # 0900 or 9.00
            return bool(is_bare or (stamp and stamp.time is not None and not stamp.day))

        return [*filter(fits, self.sample)]

    def _map_times(self) -> None:
        roles = ("end", "answer", "duration", "handle")
        unknown = [name for name in self.free(_TIMED) if not any(names.fit(name, role) for role in roles)]
        times = self.named("time", _TIMED) or [name for name in unknown if not names.is_other(name)]
        if not times and not self.named("end", _TIMED):
            undated = [name for name in self.free(("number", "text")) if not self._is_date(name)]
            odd = [name for name in undated if not names.fit(name, "calls")]
            times = names.best(odd, "time") or self.named("answer", _TIMED)
        for is_likelier in (lambda name: self.kinds[name] == "stamp", self.is_regular):
            times = [*filter(is_likelier, times)] or times
        if len(self.headings(of_days=False)) > 1 and "time" not in self.map:
            times, self.shape = [], self.shape or "wide"
        self.settle("time", times)
        if not self.map["time"] and self.shape != "wide":
            self.settle("end", self.named("end", (*_TIMED, "number")))
        clock = self.map["time"] or self.map.get("end", ())
        if not (clock and self.kinds[clock[-1]] == "stamp"):
            days = [name for name in self.free(["day"]) if not names.fit(name, "end")]
            dates = [name for name in days if any(re.search(r"\d", str(cell)) for cell in self.sample[name])]
            named = [name for name in self.free(("day", "number", "text", "stamp")) if self._is_date(name)]
            self.settle("date", [name for name in named if name in dates] or dates or named or days)
        if not clock and not (self.shape == "wide" and self.map["date"]):
            problem = formats.DAILY if self.map["date"] else "no rows with a time such as 09:00"
            raise NoTableError(f"{self.label} has {problem}. If a column has the times, give --map time=NAME")

    def _is_date(self, name: str) -> bool:
        """Whether a column is named as dates, and does not hold serial numbers with times of day."""
        has_fractions = any(min(cells.as_numbers(c).values(), default=0) % 1 > 0 for c in self.sample[name])
        return names.fit(name, "date") == (False, 0) and not has_fractions

    def times(self, name: str) -> Any:
        found = (read_stamp(cell, self.given.date_format) for cell in self.sample[name])
        return np.array([stamp.time for stamp in found if stamp and stamp.time is not None], dtype=np.int64)

    def is_regular(self, name: str) -> bool:
        """Whether most steps between the times are equal, as those between intervals are."""
        steps = np.diff(np.unique(self.times(name)))
        return len(steps) > 1 and 2 * np.unique(steps, return_counts=True)[1].max() > len(steps)

    def map_lengths(self) -> None:
        self.settle("minutes", [n for n in self.free(_SPANS) if n.lower() == "minutes"])
        self.settle("end", [] if self.map["minutes"] else self.named("end", _TIMED))


def find_demand(columns: Columns) -> None:
    """Find the shape of a file of calls, and map its columns."""
    clock = columns.map["time"] or columns.map.get("end", ())
    headings = columns.headings(of_days=bool(clock))
    is_undated = not clock or not (columns.map.get("date") or columns.kinds[clock[-1]] == "stamp")
    if headings and is_undated and set(columns.map.get("calls", ())) <= set(headings):
        columns.shape = columns.shape or "wide"
    counts = _counts(columns)
    columns.shape = columns.shape or ("calls" if _is_log(columns, counts) else "long")
    columns.map.setdefault("queue", tuple(n for n in columns.free() if names.fit(n, "queue")))
    if columns.shape == "calls":
        return _find_log(columns)
    columns.map_lengths()
    if columns.shape == "wide":
        return _find_wide(columns, headings)
    columns.settle("calls", counts or columns.unnamed_numbers())
    if not columns.map["calls"]:
        known = ", ".join(map(repr, columns.sample))
        raise NoTableError(f"{columns.label} has no column of calls among {known}. Give --map calls=NAME")
    means = [name for name in columns.free(_SPANS) if not names.has(name, "total sum calls")]
    averages = [name for name in means if names.has(name, _MEAN)]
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
    if columns.map.get("calls") or not columns.map["time"]:
        return False
    time = columns.map["time"][-1]
    numbers = [name for name in columns.resolve(counts) if columns.kinds[name] == "number"]
    # A column of 0 and 1 may be a flag.
    if any(not {*map(cells.text, columns.sample[name])} <= {"0", "1"} for name in numbers):
        return False
    times, is_regular = columns.times(time), columns.is_regular(time)
    has_numbers = counts or columns.unnamed_numbers()
    if (times % (5 * MINUTE)).any() and not (is_regular and has_numbers):
        return True
    has_exit = columns.named("end", _TIMED) and not is_regular
    return not has_numbers and bool(has_exit or columns.named("outcome") or columns.map.get("outcome"))


def _find_wide(columns: Columns, headings: list[str]) -> None:
    if "calls" in columns.map:
        return
    if not headings:
        raise NoTableError(f"{columns.label} has no columns named after days or times of day")
    for name in columns.free():
        if name in headings or not any(
            cells.as_numbers(c) or c == UNCALCULATED for c in columns.sample[name]
        ):
            continue
        is_summary = TOTAL.match(name) or names.has(name, "total sum average avg mean")
        is_other = names.has(name, names.TELLING) or name.lower() in ("min", "week", "month", "year")
        if names.has(name, _WEEKDAYS) or not (is_summary or is_other):
            raise InputError(
                f"{columns.label}: column {name!r} holds numbers, but its name is not a day or a time. "
                f"Rename it, or list those to read, as in {option('map', 'calls=' + '+'.join(headings[:2]))}"
            )
    columns.map["calls"] = tuple(headings)


def _find_log(columns: Columns) -> None:
    roles = ("wait", "handle", "talk", "hold", "wrap", "duration")
    wait, whole, talk, hold, wrap, call = (_durations(columns.free(_SPANS), role) for role in roles)
    columns.settle("wait", wait)
    if "end" not in columns.map:
        columns.settle("handle", whole or (talk and _sums(talk, hold, wrap)) or (call and _sums(call, wrap)))
    if not columns.map.get("handle"):
        exits = columns.named("end", _TIMED)
        columns.settle("end", exits and _sums(columns.named("end", ["day"]), exits))
    if columns.map.get("end") or not columns.map["wait"]:
        columns.settle("answer", columns.named("answer", _TIMED)[:1])
    texts = {name: {*map(cells.lower, columns.sample[name])} for name in columns.free(("number", "text"))}
    flags = [name for name in texts if texts[name] <= {*formats.YES, *formats.NO}]
    by_value = [n for n in texts if n.startswith("column ") and all(map(formats.outcome, texts[n]))]
    abandoned, answered = (names.best(flags, role) for role in ("abandoned", "answered"))
    columns.settle("outcome", abandoned or names.best(texts, "outcome") or answered or by_value)
