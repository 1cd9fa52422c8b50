"""Completing a layout from whole column names and from values. A tie is an error that names its option."""

from __future__ import annotations

import collections
import dataclasses
import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from pyline.errors import InputError
from pyline.lazy import pd
from pyline.staffing.inputs import cells, formats, names
from pyline.staffing.inputs.layout import ROLES, Layout, option
from pyline.staffing.inputs.sources import Source
from pyline.staffing.inputs.table import TOTAL, Table, column_name, select_rows, stack_sheets, under_header
from pyline.staffing.stamps import read_stamp
from pyline.staffing.units import MINUTE

_SAMPLE = 200  # rows
_TIMED = ("stamp", "time")
_ANY = (*_TIMED, "day", "number", "text", "empty")
_SPANS = ("time", "number", "text")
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
    found: dict[str, Columns] = {}
    headers, errors = [], []
    for index, (sheet, grid) in enumerate(source.sheets.items()):
        header = given.header[index % len(given.header)] if given.header else _header(grid, given)
        try:
            columns = Columns(source.label(sheet), under_header(source, sheet, header).head(_SAMPLE), given)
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
            first.map["calls"] = other.map["calls"] = tuple(
                dict.fromkeys(first.map["calls"] + other.map["calls"])
            )
        if (first.shape, first.map) != (other.shape, other.map):
            raise InputError(
                f"{other.label} has other columns than {first.label}. Choose sheets with --sheet"
            )
    roles, sheets = {role: first.map.get(role, ()) for role in ROLES}, [sheet for sheet in found if sheet]
    return dataclasses.replace(
        given, shape=first.shape, sheet=sheets, header=headers, map=roles, where=first.where, unit=first.unit
    )


def _kind(cell: Any, layout: Layout) -> str:
    stamp = read_stamp(cell, layout.date_format)
    if stamp and stamp.time is not None:
        return "stamp" if stamp.day else "time"
    if stamp and not re.fullmatch(r"\d{6}", stamp.day):  # 240131 is a date only under a name that says so
        return "day"
    return "number" if cells.as_numbers(cell) else "text" if cell != "" else "empty"


def _header(grid: pd.DataFrame, layout: Layout) -> int:
    """Return the number of the row that names the columns, or 0. It is close above the first times."""
    rows = grid.to_numpy()[:_SAMPLE, :_SAMPLE]
    kinds = np.array([[_kind(cell, layout) for cell in row] for row in rows])
    times = np.isin(kinds, _TIMED).sum(axis=1)
    across, last = times.argmax(), np.flatnonzero(times).max(initial=0)
    if times[across] >= 3 and last < len(rows) - 1 and (rows[last] == rows[across]).all():
        return grid.index[across]  # a column for each time of day
    roles = ("time", "date", "end")
    named = np.array([[any(names.rank(str(c), r) is not None for r in roles) for c in row] for row in rows])
    is_time = np.isin(kinds, (*_TIMED, "day"))
    if is_time.sum(axis=0).max() < 2:
        has_digit = np.array([[str(cell)[:1].isdigit() for cell in row] for row in rows])
        is_time |= np.logical_or.accumulate(named) & has_digit
    timed = np.flatnonzero(is_time[:, is_time.sum(axis=0).argmax()])
    if not len(timed):
        return grid.index[0]
    first = next((index for index in timed if index + 1 in timed), timed[-1])
    above = [index for index in range(max(first - 3, 0), first) if "number" not in kinds[index]]
    above = above or [index for index in range(first) if named[index].any()][-1:]
    best = max(above, key=lambda row: ((kinds[row] != "empty").sum(), named[row].any(), row), default=None)
    return 0 if best is None else grid.index[best]


class Columns:
    """The first rows of one sheet, and the roles of its columns so far. The times are mapped at once."""

    def __init__(self, label: str, sample: pd.DataFrame, given: Layout) -> None:
        if not len(sample):
            raise NoTableError(f"{label} has a header but no rows")
        self.label, self.sample, self.given, self.shape = label, sample, given, given.shape
        self.kinds = {name: self._usual_kind(sample[name]) for name in sample}
        self.map = {role: self._resolve(columns) for role, columns in given.map.items()}
        self.unit = {column_name(name, sample): unit for name, unit in given.unit.items()}
        self.where: dict[str, Any] = {}
        self._map_times()
        for name, values in given.where.items():
            is_queue = name.lower() == "queue" and (self.map.get("queue") or self.named("queue"))
            self.where[is_queue[0] if is_queue and name not in sample else self._resolve([name])[0]] = values

    def _usual_kind(self, column: pd.Series) -> str:
        counts = collections.Counter(_kind(cell, self.given) for cell in column if cell != "")
        usual = max(counts, key=lambda kind: (counts[kind], kind != "text"), default="empty")
        return "stamp" if usual == "day" and counts["stamp"] else usual

    def _resolve(self, texts: Iterable[str]) -> tuple[str, ...]:
        known = [name.lower() for name in self.sample]
        parts = [
            part for text in texts if text for part in ([text] if text.lower() in known else text.split("+"))
        ]
        try:
            return tuple(dict.fromkeys(column_name(part, self.sample) for part in parts))
        except InputError as error:
            raise NoTableError(f"{self.label} lacks a column: {error}") from None

    def free(self, kinds: Iterable[str] = _ANY) -> list[str]:
        """Return the columns without a role that hold these kinds of value."""
        taken = {name for columns in self.map.values() for name in columns}
        return [name for name, kind in self.kinds.items() if kind in kinds and name not in taken]

    def named(self, role: str, kinds: Iterable[str] = _ANY) -> list[str]:
        """Return the free columns whose names fit a role best."""
        ranks = {name: rank for name in self.free(kinds) if (rank := names.rank(name, role)) is not None}
        return [name for name in ranks if ranks[name] == min(ranks.values())]

    def settle(self, role: str, candidates: list[str]) -> None:
        """Give a role that the user left open to its one candidate, if it has any."""
        if role not in self.map and len(candidates) > 1:
            raise InputError(
                f"{self.label} has several columns that may hold the {role}: "
                f"{', '.join(map(repr, candidates))}. Give one: {option('map', f'{role}={candidates[0]}')}"
            )
        self.map.setdefault(role, self._resolve(candidates))

    def headings(self, of_days: bool) -> list[str]:
        """Return the free columns that are named after days, or else after times of day."""

        def fits(name: str) -> bool:
            stamp = read_stamp(re.sub(r"\(.*\)|\*", "", name), self.given.date_format)
            if of_days:
                return bool(formats.SERIAL_DATE.fullmatch(name) or (stamp and stamp.day and not stamp.time))
            return bool(stamp and stamp.time is not None and not stamp.day)

        return [*filter(fits, self.sample)]

    def _map_times(self) -> None:
        unknown = [
            name for name in self.free(_TIMED) if not names.is_other(name) and not self._has_role(name)
        ]
        times = self.named("time", _TIMED) or unknown
        if not times and not self.named("end", _TIMED):
            odd = [name for name in self.free(("number", "text")) if names.rank(name, "calls") is None]
            ranks = {name: rank for name in odd if (rank := names.rank(name, "time")) is not None}
            best = min((rank for name, rank in ranks.items() if not self._is_date(name)), default=None)
            times = [name for name in ranks if ranks[name] == best] or self.named("answer", _TIMED)
        for is_likelier in (lambda name: self.kinds[name] == "stamp", self.is_regular):
            times = [*filter(is_likelier, times)] or times
        if len(self.headings(of_days=False)) > 1 and "time" not in self.map:
            times, self.shape = [], self.shape or "wide"
        self.settle("time", times)
        if not self.map["time"] and self.shape != "wide":
            self.settle("end", self.named("end", (*_TIMED, "number")))
        clock = self.map["time"] or self.map.get("end", ())
        if not (clock and self.kinds[clock[-1]] == "stamp"):
            days = [name for name in self.free(["day"]) if names.rank(name, "end") is None]
            dates = [name for name in days if any(re.search(r"\d", str(cell)) for cell in self.sample[name])]
            named = [name for name in self.free(("day", "number", "text", "stamp")) if self._is_date(name)]
            self.settle("date", [name for name in named if name in dates] or dates or named or days)
        if not clock and not (self.shape == "wide" and self.map["date"]):
            problem = formats.DAILY if self.map["date"] else "no rows with a time such as 09:00"
            raise NoTableError(f"{self.label} has {problem}. If a column has the times, give --map time=NAME")

    def _has_role(self, name: str) -> bool:
        return any(
            names.rank(name, role) is not None for role in ("end", "answer", "duration", "handle")
        ) or (names.mentions(name, "handle"))

    def _is_date(self, name: str) -> bool:
        """Whether a column is named as dates, and does not hold serial numbers with times of day."""
        has_fractions = any(min(cells.as_numbers(c).values(), default=0) % 1 > 0 for c in self.sample[name])
        return names.rank(name, "date") == 0 and not has_fractions

    def times(self, name: str) -> Any:
        found = (read_stamp(cell, self.given.date_format) for cell in self.sample[name])
        return np.array([stamp.time for stamp in found if stamp and stamp.time is not None], dtype=np.int64)

    def is_regular(self, name: str) -> bool:
        """Whether most steps between the times are equal, as those between intervals are."""
        steps = np.diff(np.unique(self.times(name)))
        return len(steps) > 1 and 2 * np.unique(steps, return_counts=True)[1].max() > len(steps)

    def map_lengths(self) -> None:
        self.settle("minutes", [name for name in self.free() if name.lower() == "minutes"])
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
    columns.map.setdefault("queue", tuple(n for n in columns.free() if names.rank(n, "queue") is not None))
    if columns.shape == "calls":
        return _find_log(columns)
    columns.map_lengths()
    if columns.shape == "wide":
        return _find_wide(columns, headings)
    unknown = [name for name in columns.free(["number"]) if not _is_known(name)]
    columns.settle("calls", counts or unknown)
    if not columns.map["calls"]:
        known = ", ".join(map(repr, columns.sample))
        raise NoTableError(f"{columns.label} has no column of calls among {known}. Give --map calls=NAME")
    means = [name for name in columns.free(_SPANS) if not names.has(name, "total sum calls")]
    whole = sorted(
        (n for n in means if names.rank(n, "handle") is not None), key=lambda n: not names.has(n, _MEAN)
    )
    parts = _parts(columns, [name for name in means if names.has(name, _MEAN)], "talk", "hold", "wrap")
    has_both = sum(names.has(name, "talk wrap") for name in parts) == 2
    partial = [name for name in means if names.mentions(name, "handle")]
    columns.settle("handle", whole[:1] or partial or ["+".join(parts)] * has_both)


def _counts(columns: Columns) -> list[str]:
    """Return the candidates for the calls offered that their names suggest."""
    if offered := columns.named("calls", ["number"]):
        return offered
    answered, abandoned = (columns.named(role, ["number"]) for role in ("answered", "abandoned"))
    partial = [
        name for name in columns.free(["number"]) if names.mentions(name, "calls") and not _is_known(name)
    ]
    sums = ["+".join([name, *abandoned[:1]]) for name in answered]
    return [name for name in partial if name not in answered] + sums or columns.named("calls", ["text"])


def _is_known(name: str) -> bool:
    return names.is_other(name) or names.has(name, "time minutes aht handle handling date weekday")


def _is_log(columns: Columns, counts: list[str]) -> bool:
    """Arrivals are not counted in a column, and fall at odd times or have an outcome or an exit."""
    if columns.map.get("calls") or not columns.map["time"]:
        return False
    time = columns.map["time"][-1]
    # A column of 0 and 1 may be a flag.
    if any(not {*map(cells.text, columns.sample[name])} <= {"0", "1"} for name in columns._resolve(counts)):
        return False
    times, is_regular = columns.times(time), columns.is_regular(time)
    has_numbers = counts or any(not _is_known(name) for name in columns.free(["number"]))
    if (times % (5 * MINUTE)).any() and not (is_regular and has_numbers):
        return True
    has_exit = columns.named("end", _TIMED) and not is_regular
    return not has_numbers and bool(has_exit or columns.named("outcome") or columns.map.get("outcome"))


def _parts(columns: Columns, among: list[str], *roles: str) -> list[str]:
    """Return a column for each of these durations. Whole names that tie are the same duration."""
    found = [next((name for name in among if names.rank(name, role) is not None), None) for role in roles]
    return [name for name in columns.sample if name in found]


def _find_wide(columns: Columns, headings: list[str]) -> None:
    if "calls" in columns.map:
        return
    if not headings:
        raise NoTableError(f"{columns.label} has no columns named after days or times of day")
    for name in columns.free(["number"]):
        is_summary = TOTAL.match(name) or names.has(name, "total sum average avg mean min week month year")
        if name not in headings and not (is_summary or _is_known(name)):
            raise InputError(
                f"{columns.label}: column {name!r} holds numbers, but its name is not a day or a time. "
                f"Rename it, or list those to read, as in {option('map', 'calls=' + '+'.join(headings[:2]))}"
            )
    columns.map["calls"] = tuple(headings)


def _find_log(columns: Columns) -> None:
    spans = columns.free(_SPANS)
    talk, call = (_parts(columns, spans, role) for role in ("talk", "duration"))
    parts = (
        _parts(columns, spans, "talk", "hold", "wrap")
        if talk
        else call and call + _parts(columns, spans, "wrap")
    )
    columns.map.setdefault("wait", tuple(_parts(columns, spans, "wait")))
    if "end" not in columns.map:
        columns.map.setdefault("handle", tuple(_parts(columns, spans, "handle") or parts))
    if not columns.map.get("handle"):
        exits = columns.named("end", _TIMED)
        day = columns.named("end", ["day"])[:1]
        columns.settle("end", ["+".join([*day, name]) for name in exits])
    if columns.map.get("end") or not columns.map["wait"]:
        columns.settle("answer", columns.named("answer", _TIMED)[:1])
    texts = {name: {*map(cells.lower, columns.sample[name])} for name in columns.free(("number", "text"))}
    flags = [name for name in texts if texts[name] <= {*formats.YES, *formats.NO}]
    by_value = [
        name for name in texts if all(map(formats.outcome, texts[name])) and name.startswith("column ")
    ]
    abandoned, answered = (
        [n for n in columns.named(role) if n in flags] for role in ("abandoned", "answered")
    )
    columns.settle(
        "outcome", abandoned or columns.named("outcome", ("text", "number")) or answered or by_value
    )
