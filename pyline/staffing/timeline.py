"""From the time columns of a table to rows in order, with gaps, repeats and clock changes explained."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from pyline.checks import Ints
from pyline.errors import InputError
from pyline.staffing import serials, stamps
from pyline.staffing.demand import Flags
from pyline.staffing.sheets import Row, Sheet, is_number, words
from pyline.staffing.stamps import Stamp, read_stamp
from pyline.staffing.units import DAY, HOUR, MINUTE, SECOND

_SAMPLE = 60
_START_WORDS = {
    "start",
    "begin",
    "from",
    "arrival",
    "arrived",
    "queued",
    "offered",
    "entry",
    "timestamp",
    "datetime",
}
_TIME_WORDS = _START_WORDS | {"time", "interval", "period", "slot", "hour", "date", "day", "weekday"}
_END_WORDS = {"end", "ending", "ended", "to", "until", "stop", "exit"}
_LATER_WORDS = {"answer", "answered", "agent", "connect", "connected", "pickup", "service"}
_DURATION_WORDS = {
    "aht",
    "asa",
    "handle",
    "handling",
    "talk",
    "hold",
    "wrap",
    "acw",
    "wait",
    "duration",
    "length",
}


@dataclass
class Timeline:
    """The time of each entry of a table. A length of 0 is one that the table does not state."""

    clock: Ints
    lengths: Ints
    offsets: Ints
    calendar: str
    where: Callable[[int], str]
    notes: list[str] = field(default_factory=list)

    def take(self, rows: Ints) -> Timeline:
        clock, lengths, offsets = self.clock[rows], self.lengths[rows], self.offsets[rows]
        return Timeline(
            clock, lengths, offsets, self.calendar, lambda index: self.where(rows[index]), self.notes
        )

    def label(self, clock: int) -> str:
        return stamps.label_text(clock, self.calendar)


def find_table(sheet: Sheet) -> Sheet:
    """Return the rows that have times, under their header, without titles, units and totals."""
    serials.spell_out(sheet.rows, _SAMPLE)
    sample = sheet.rows[:_SAMPLE]
    found = [[read_stamp(cell) for cell in row.cells[:_SAMPLE]] for row in sample]
    times = [sum(bool(stamp and stamp.time is not None) for stamp in row) for row in found]
    for index in range(len(sample) - 1):
        if times[index] >= 3 and not any(times[index + 1 :]):
            return find_table(_transposed(sheet, index))
    columns = Counter(column for row in found for column, stamp in enumerate(row) if stamp)
    if not columns:
        headers = [index for index, row in enumerate(sample) if any(map(_is_hour, row.cells))]
        if not headers:
            raise InputError(
                f"{sheet.name} has no rows with a time such as 09:00 or 2024-01-31 09:00. "
                "If it holds times as spreadsheet serial numbers, format them as times"
            )
        return _without_totals(sheet.under_header(headers[0]))
    column = columns.most_common(1)[0][0]
    stamped = [index for index, row in enumerate(found) if column < len(row) and row[column]]
    first = next((index for index in stamped if index + 1 in stamped), stamped[-1])
    above = [index for index in range(max(first - 3, 0), first) if not _has_number(sample[index])]
    if not above and first and _TIME_WORDS & set(words(sample[first - 1].cell(column))):
        above = [first - 1]
    if not above:
        blank = Row(0, [""] * max(len(row.cells) for row in sample))
        return _without_totals(
            Sheet(sheet.name, [blank, *sheet.rows], sheet.separator, sheet.decimal).under_header(0)
        )

    def likeness(index: int) -> tuple[int, bool, int]:
        cells = sample[index].cells
        return sum(map(bool, cells)), any(_TIME_WORDS & set(words(cell)) for cell in cells), index

    table = sheet.under_header(max(above, key=likeness))
    while table.rows[0].number < sample[first].number and not _has_number(table.rows[0]):
        del table.rows[0]
    return _without_totals(table)


def _is_hour(name: str) -> bool:
    return words(name) in (["hour"], ["hour", "of", "day"])


def _has_number(row: Row) -> bool:
    return any(is_number(cell) and not read_stamp(cell) for cell in row.cells)


def _transposed(sheet: Sheet, header: int) -> Sheet:
    lines = sheet.rows[header:]
    rows = [Row(column + 1, [line.cell(column) for line in lines]) for column in range(len(lines[0].cells))]
    return Sheet(
        f"{sheet.name} (rows and columns swapped)",
        rows,
        "," if sheet.separator == "," else ";",
        sheet.decimal,
    )


def _without_totals(table: Sheet) -> Sheet:
    """Drop total rows, and footnotes: lone text below the table."""

    def has_time(row: Row) -> bool:
        return any(stamp and stamp.time is not None for stamp in map(read_stamp, row.cells[:3]))

    table.rows = [row for row in table.rows if not row.is_total() or has_time(row)]
    while (
        len(table.header) > 1
        and table.rows
        and len(cells := table.rows[-1].cells) == 1
        and cells[0][0].isalpha()
    ):
        if read_stamp(cells[0]):
            break
        table.rows.pop()
    if not table.rows:
        raise InputError(f"{table.name} has a header but no rows")
    if _is_bare_sum(table.rows[-1], table.rows[:-1]):
        table.rows.pop()
    return table


def _is_bare_sum(last: Row, rows: list[Row]) -> bool:
    """Whether a row starts with empty cells and then the sum of its column."""
    column = next(column for column, cell in enumerate(last.cells) if cell)
    counts = [row.cell(column).replace(",", "") for row in (last, *rows)] if column else [""]
    if not all(count.isdecimal() and len(count) < 16 for count in counts):
        return False
    return len(rows) > 1 and int(counts[0]) == sum(map(int, counts[1:]))


def read_times(table: Sheet, date_order: str | None) -> tuple[Timeline, set[int]]:
    """Return the time of each row, and the columns that hold dates or times."""
    timed, dated = _time_columns(table)
    names = [set(words(name)) for name in table.header]
    ends = [column for column in timed if names[column] & _END_WORDS]
    starts = [column for column in timed if column not in ends and not names[column] & _DURATION_WORDS]
    if not starts:
        cause = "only the end of each interval; give the start" if ends else "no column with times of day"
        raise InputError(f"{table.name} has {cause}")
    start = min(
        starts,
        key=lambda column: (
            bool(names[column] & _LATER_WORDS),
            not names[column] & _START_WORDS,
            not names[column] & _TIME_WORDS,
        ),
    )
    found = _stamps(table, start)
    days = [stamp.day for stamp in found]
    if dated and not any(days):
        days = _days(table, dated)
    for column in [] if any(days) else table.find(["date"]):
        if column not in timed and (text := table.rows[0].cell(column)):
            raise InputError(f"{table.where(0, column)} must be a date such as 2024-01-31, not {text[:40]!r}")
    numbers, calendar = stamps.read_days(days, table.where, date_order)
    times, lengths, offsets = np.array([(stamp.time or 0, stamp.length, stamp.offset) for stamp in found]).T
    if calendar != "time" and times.max() >= 2 * DAY:
        raise InputError(f"{table.where(times.argmax(), start)} is not a time of day")
    clock = numbers * DAY + times
    return Timeline(clock, lengths, offsets, calendar, table.where), {*timed, *dated}


def with_lengths(table: Sheet, timeline: Timeline) -> Timeline:
    """Take the intervals' lengths from a column of minutes or of end times, if there is one."""
    ends = [column for column in table.find(_END_WORDS) if read_stamp(table.rows[0].cell(column))]
    for column in [column for column, name in enumerate(table.header) if words(name) == ["minutes"]][:1]:
        minutes = table.numbers([column])[0]
        if not (valid := (minutes > 1e-8) & (minutes < 1e7)).all():
            raise InputError(
                f"{table.where(valid.argmin(), column)} is not a length that an interval can have"
            )
        timeline.lengths = np.round(minutes * 60e6).astype(np.int64) * 1000
        return timeline
    if ends:
        spans = (np.array([stamp.time or 0 for stamp in _stamps(table, ends[0])]) - timeline.clock) % DAY
        is_inclusive = np.isin(spans % (5 * MINUTE), (4 * MINUTE, 5 * MINUTE - SECOND)) & (spans > MINUTE)
        timeline.lengths = spans + np.where(is_inclusive, -spans % (5 * MINUTE), 0)
    return timeline


def _time_columns(table: Sheet) -> tuple[list[int], list[int]]:
    timed: list[int] = []
    dated: list[int] = []
    for column, name in enumerate(table.header):
        cells = [cell for row in table.rows[:_SAMPLE] if (cell := row.cell(column))]
        found = [stamp for cell in cells if (stamp := read_stamp(cell))]
        if 2 * len(found) > len(cells) or (found and _TIME_WORDS & set(words(name))):
            (timed if any(stamp.time is not None for stamp in found) else dated).append(column)
        elif _is_hour(name):
            timed.append(column)
    return timed, dated


def _stamps(table: Sheet, column: int) -> list[Stamp]:
    in_hours = _is_hour(table.header[column])
    found = []
    for index, text in enumerate(table.column(column)):
        stamp = read_stamp(f"{text}:00" if in_hours and text.isdigit() else text)
        if stamp is None:
            shown = repr(text[:40]) if text else "empty"
            raise InputError(
                f"{table.where(index, column)} must be a time such as 09:00 or 2024-01-31 09:00, not {shown}"
            )
        found.append(stamp)
    bare = [index for index, stamp in enumerate(found) if stamp.time is None]
    times = sorted({stamp.time for stamp in found if stamp.time}) if bare else []
    if len(times) > 1 and min(times[0], DAY - times[-1]) > np.diff(times).max():  # too far to be midnight
        raise InputError(
            f"{table.where(bare[0], column)} has a date but no time. Remove the row if it is a day's total"
        )
    return found


def _days(table: Sheet, columns: list[int]) -> list[str]:
    """Read a column of dates, or else of weekdays. An empty or merged cell repeats the one above."""
    column = max(columns, key=lambda column: any(map(str.isdigit, table.rows[0].cell(column))))
    days, day = [], ""
    for text in table.column(column):
        day = " ".join(text.lower().split()) or day
        days.append(day)
    return days


def put_in_order(timeline: Timeline) -> tuple[Ints, Ints]:
    """Return the entries in true order, and their times on a clock that is never put back."""
    order = np.lexsort((-timeline.offsets, timeline.clock))
    clock = timeline.clock[order]
    repeats = np.append(False, np.diff(clock) == 0)
    for index in np.flatnonzero(repeats):
        if repeats[index - 1] or stamps.clock_change(clock[index], timeline.calendar) >= 0:
            raise InputError(
                f"{timeline.where(order[index])} repeats the interval at {timeline.label(clock[index])}, "
                f"which is also at {timeline.where(order[index - 1])}"
            )
    hours = np.unique(clock[repeats] // HOUR * HOUR)
    timeline.notes += [
        f"the hour from {timeline.label(hour)} comes twice: read as a clock change" for hour in hours
    ]
    steady = clock + HOUR * (np.searchsorted(hours + HOUR, clock, "right") + repeats)
    again = np.argsort(steady, kind="stable")
    return order[again], steady[again]


def find_gaps(timeline: Timeline, steady: Ints, default_length: int | None) -> tuple[Flags, Flags]:
    """Fill in the lengths of ordered rows. Flag those after closed hours, and those after a hole."""
    steps = np.diff(steady)
    if not timeline.lengths.all():
        if not len(steps) and default_length is None:
            raise InputError(
                f"{timeline.where(0)} is the only interval, so its length is unknown: give --interval"
            )
        values, counts = np.unique(steps, return_counts=True)
        usual = values[counts.argmax()] if len(steps) else default_length or 0
        if len(steps) and not (values % values[0]).any() and counts[0] * 4 >= counts.max():
            usual = values[0]
        timeline.lengths = np.where(timeline.lengths > 0, timeline.lengths, usual)
    ends, gaps = (timeline.clock + timeline.lengths)[:-1], steps - timeline.lengths[:-1]
    for index in np.flatnonzero(gaps < 0)[:1]:
        raise InputError(
            f"{timeline.where(index + 1)} starts at {timeline.label(timeline.clock[index + 1])}, before "
            f"the interval above it ends at {timeline.label(ends[index])}. "
            "Intervals of different lengths need their end times"
        )
    closed = _closed_gaps(timeline, ends, gaps)
    for index in np.flatnonzero((gaps == HOUR) & ~closed):
        if ends[index] % HOUR == 0 and stamps.clock_change(ends[index], timeline.calendar) > 0:
            timeline.notes.append(
                f"the hour from {timeline.label(ends[index])} is absent: read as a clock change"
            )
            gaps[index] = 0
    return np.append(True, closed), np.append(False, (gaps > 0) & ~closed)


def _closed_gaps(timeline: Timeline, ends: Ints, gaps: Ints) -> Flags:
    """A gap is closed hours if it is a night, or if no row covers that time of day on several days."""
    is_night = (gaps >= 3 * HOUR) & (-ends % DAY <= gaps)
    if (
        timeline.calendar == "time"
        and timeline.clock[0] == 0
        and (timeline.clock + timeline.lengths)[-1] == DAY
    ):
        return is_night | (gaps >= 3 * HOUR)
    used = np.unique(timeline.clock % DAY)
    used = np.concatenate([used, used + DAY])
    unused = np.searchsorted(used, ends % DAY) == np.searchsorted(used, ends % DAY + gaps)
    _, slot, days = np.unique(np.where(gaps > 0, ends % DAY, -1), return_inverse=True, return_counts=True)
    return is_night | ((gaps > 0) & unused & (days[slot] > 1))
