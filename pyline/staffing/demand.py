"""Expected calls over time, and the ways to choose days, average them and regroup them into intervals."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyline import checks
from pyline.checks import Floats, Ints
from pyline.errors import InputError, LimitError
from pyline.lazy import pd
from pyline.numerics.piecewise import expand_ranges
from pyline.staffing import units
from pyline.staffing.inputs import calendars
from pyline.staffing.rates import RateFunction
from pyline.staffing.units import DAY, HOUR, SECOND

Flags = NDArray[np.bool_]

MOST_ROWS = 5_000_000


@dataclass(frozen=True, eq=False)
class CallLog:
    """What a per-call log says beyond volume, in seconds.

    `patience` is all waiting over the number of abandonments: the mean that fits exponential patience best.
    """

    handle_times: Floats | None
    patience: float | None

    def __post_init__(self) -> None:
        if self.handle_times is not None:  # every demand made from the log holds this one array
            object.__setattr__(self, "handle_times", self.handle_times.copy())
            self.handle_times.flags.writeable = False


@dataclass(frozen=True, eq=False, repr=False)
class Demand:
    """Expected calls in consecutive rows of time. A staffing interval is one or more rows.

    Make one with `read_demand`, `Demand.from_counts` or `Demand.from_rate`.
    """

    clock: Ints  # each row's start on the wall clock, in nanoseconds from the calendar's origin
    lengths: Ints
    calls: Floats
    opens: Flags  # the row follows hours that are absent
    begins: Flags  # the row begins a staffing interval
    closed: Flags  # the row has no calls because the service is closed
    handle_times: Floats | None = None
    calendar: str = "time"  # its origin: "time" midnight, "weekday" a Monday, "date" 1970-01-01
    rate: RateFunction | None = None  # the shape within rows, which are otherwise flat
    log: CallLog | None = None
    notes: tuple[str, ...] = ()
    stated_closed: Flags | None = None  # the file says that the row is closed, so it is in no average
    history: Demand | None = None  # the days of which this is the average

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):  # shared with no caller, and with no other demand
                object.__setattr__(self, name, value.copy())

    @classmethod
    def from_counts(cls, calls: Any, interval: Any, first: Any = "00:00", handle_times: Any = None) -> Demand:
        """Make demand from the calls in consecutive intervals, the first of which starts at `first`.

        >>> Demand.from_counts([40, 55, 0, 30], "30m", first="09:00")
        <Demand: 125 calls in 4 intervals, 09:00 to 11:00>
        """
        counts = checks.array("calls", calls, ndim=1, minimum=0)
        length = units.nanoseconds("interval", interval)
        if not 0 < len(counts) * length / SECOND <= units.LONGEST_SECONDS:
            raise InputError("calls must cover at least one interval and at most 100 years")
        origin, calendar = calendars.read_instant("first", first)
        if handle_times is not None:
            handle_times = np.array([units.seconds("handle_times", value) for value in handle_times])
            checks.same_length("calls and handle_times", counts, handle_times)
        rows = np.arange(len(counts))
        clock, lengths = origin + rows * length, np.full(len(rows), length)
        return cls(clock, lengths, counts, rows == 0, rows >= 0, rows < 0, handle_times, calendar)

    @classmethod
    def from_rate(cls, rate: Callable[..., Any], span: Any, interval: Any, unit: Any = "1h") -> Demand:
        """Make demand from `rate(t)`, in calls per `unit`, with `t` in that unit from 0 to `span`.

        >>> Demand.from_rate(lambda t: 10 * t, span="2h", interval="1h").calls.round(9)
        array([ 5., 15.])
        """
        function = RateFunction(rate, units.seconds("unit", unit))
        whole = cls.from_counts([0], units.nanoseconds("span", span) * np.timedelta64(1, "ns"))
        return replace(whole, rate=function).by_interval(interval)

    def __repr__(self) -> str:
        return f"<Demand: {self.description()}>"

    def description(self) -> str:
        """Say how many calls there are, and when."""
        ends = self.clock[0], self.clock[-1] + self.lengths[-1]
        span = " to ".join(calendars.label_text(time, self.calendar) for time in ends)
        return f"{self.calls.sum():,.0f} calls in {units.counted(self.begins.sum(), 'interval')}, {span}"

    def days_averaged(self) -> int:
        """Return the number of open days behind a mean, or 0 unless some time stands for several of them."""
        if self.history is None:
            return 0
        clock = np.unique(self.history.clock[~self.history.closed])
        times = np.unique(clock % (units.WEEK if self.calendar == "weekday" else DAY))
        return len(np.unique(clock // DAY)) if len(times) < len(clock) else 0

    def by_row(self, values: Any) -> Any:
        """Spread one value per staffing interval over its rows."""
        return np.asarray(values)[np.cumsum(self.begins) - 1]

    def by_sum(self, values: Any) -> Any:
        """Add one value per row up to one per staffing interval."""
        return np.add.reduceat(values, np.flatnonzero(self.begins))

    def starts(self) -> Any:
        """Return the label of each staffing interval."""
        return calendars.labels(self.clock[self.begins], self.calendar)

    def to_frame(self) -> pd.DataFrame:
        """Return one row per staffing interval, in a layout that `read_demand` reads."""
        calls = self.by_sum(self.calls)
        minutes = self.by_sum(self.lengths) / units.MINUTE
        table = {"start": self.starts(), "arrivals": calls, "minutes": minutes}
        if self.handle_times is not None:
            table["aht_s"] = self.by_sum(self.calls * self.handle_times) / np.where(calls > 0, calls, np.nan)
        return pd.DataFrame(table)

    def scaled(self, factor: float) -> Demand:
        """Return the same shape at `factor` times the volume."""
        factor = checks.nonnegative("volume", factor)
        rate, history = self.rate and self.rate.scaled(factor), self.history and self.history.scaled(factor)
        return replace(self, calls=self.calls * factor, rate=rate, history=history)

    def by_interval(self, interval: Any) -> Demand:
        """Staff in intervals of this length, counted from each opening. Finer rows keep their own rates."""
        length = units.nanoseconds("interval", interval)
        firsts = np.flatnonzero(self.opens)
        opening, closing = self.clock[firsts], np.maximum.reduceat(self.clock + self.lengths, firsts)
        check_rows(((closing - opening) // length).sum())
        closing = np.maximum(closing - length // 10**6, opening + 1)  # rounding leaves no sliver at the end
        starts = [np.arange(start, end, length) for start, end in zip(opening, closing, strict=True)]
        return self.cut(np.concatenate(starts))

    def cut(self, times: Ints) -> Demand:
        """Begin staffing intervals at these clock times, at openings and at clock changes only."""
        put_back = np.flatnonzero(np.diff(self.clock) <= 0)  # a repeated hour is cut out both times
        times = np.union1d(times, np.append(self.clock[put_back + 1], (self.clock + self.lengths)[put_back]))
        inside = np.searchsorted(times, self.clock, "right")
        pieces = np.searchsorted(times, self.clock + self.lengths, "left") - inside + 1
        rows, piece = expand_ranges(np.zeros_like(pieces), pieces)
        whole = self.take(rows)
        padded = np.append(times, 0)
        clock = np.where(piece == 0, whole.clock, padded[inside[rows] + piece - 1])
        ends = np.where(piece == pieces[rows] - 1, whole.clock + whole.lengths, padded[inside[rows] + piece])
        calls = whole.calls * ((ends - clock) / whole.lengths)
        if self.rate is not None:
            calls = self.rate.integrals(np.append(clock, ends[-1]) / SECOND)
        opens = self.opens[rows] & (piece == 0)
        begins = opens | np.isin(clock, times) | (clock != np.roll(ends, 1))
        return replace(whole, clock=clock, lengths=ends - clock, calls=calls, opens=opens, begins=begins)

    def take(self, rows: Ints) -> Demand:
        """Keep these rows, in order."""
        kept: Any = {name: part[rows] for name, part in vars(self).items() if isinstance(part, np.ndarray)}
        opens = self.opens[rows] | (np.diff(rows, prepend=-2) > 1)
        return replace(self, **kept | {"opens": opens, "begins": self.begins[rows] | opens})

    def on_days(self, days: Any) -> Demand:
        """Keep some days: "mon", "mon-fri", "2003-03-03", "2003-03-03..2003-03-14", or a list of such."""
        if self.calendar == "time":
            raise InputError("days cannot be chosen, as the data have no dates or weekdays")
        rows = np.flatnonzero(calendars.on_days(self.clock // DAY, self.calendar, days))
        if not len(rows):
            raise InputError(f"no day of {self!r} matches days={days!r}")
        return replace(self.take(rows), history=self.history and self.history.on_days(days))

    def averaged(self, by: str = "day") -> Demand:
        """Average into one "day", or one for each "weekday". A time counts the days on which it is open."""
        by = checks.choice("average", by, ("day", "weekday"))
        if self.rate is not None or (by == "weekday" and self.calendar == "time"):
            raise InputError(f"these data cannot be averaged by {by}, as they have no dates or weekdays")
        slots, calendar = self.clock % DAY, "time"
        if by == "weekday":
            slots, calendar = slots + calendars.weekdays(self.clock // DAY, self.calendar) * DAY, "weekday"
        clock, first, slot = np.unique(slots, return_index=True, return_inverse=True)
        lengths = self.lengths[first]
        gaps = clock[1:] - (clock + lengths)[:-1]
        if (gaps < 0).any() or (lengths[slot] != self.lengths).any():
            raise InputError(
                "the days cannot be averaged, as their rows start at different times or differ in length"
            )
        calls, handle_times = np.bincount(slot, self.calls), self.handle_times
        if handle_times is not None:
            weights = np.where(calls[slot] > 0, self.calls, 1.0)
            handle_times = np.bincount(slot, weights * handle_times) / np.bincount(slot, weights)
        opens, closed = np.append(True, gaps > 0), np.bincount(slot, ~self.closed) == 0
        begins = opens | (np.bincount(slot, self.begins) > 0)
        mean_calls = calls / np.maximum(np.bincount(slot, self._in_service()), 1)
        mean = Demand(clock, lengths, mean_calls, opens, begins, closed, handle_times, calendar)
        history = self.history or self
        return replace(mean, log=self.log, notes=self.notes, history=history).across_midnight()

    def _in_service(self) -> Flags:
        """Flag all rows but those stated to be closed, and closed days. A quiet start of a day counts."""
        day = np.unique(self.clock // DAY, return_inverse=True)[1]
        is_open_day = np.bincount(day, ~self.closed)[day] > 0
        return is_open_day if self.stated_closed is None else is_open_day & ~self.stated_closed

    def across_midnight(self) -> Demand:
        """Put an undated night service in its natural order, the evening before the morning."""
        openings = np.flatnonzero(self.opens)
        fills_day = self.clock[0] == 0 and self.clock[-1] + self.lengths[-1] == DAY
        if self.calendar != "time" or len(openings) < 2 or not fills_day:
            return self
        rows = np.roll(np.arange(len(self.clock)), -openings[-1])
        clock = self.clock[rows] + np.where(rows < openings[-1], DAY, 0)
        return replace(self.take(rows), clock=clock, opens=self.opens[rows] & (rows > 0))

    def with_closed_hours(self) -> Demand:
        """Mark as closed each run of rows without calls that is not just a quiet spell.

        Such a run lasts a day, has two hours in which no day has a call, or starts or ends a short day.
        """
        idle = self.calls == 0
        run = np.cumsum(self.opens | (idle != np.roll(idle, 1))) - 1
        slot = np.unique(self.clock % DAY, return_inverse=True)[1]
        never_used = np.bincount(slot, self.calls)[slot] == 0
        stretch = np.cumsum(self.opens) - 1
        is_short = np.bincount(stretch, self.lengths)[stretch] < 23 * HOUR
        at_edge = (self.opens | np.roll(self.opens, -1)) & is_short
        is_closure = (
            (np.bincount(run, self.lengths) >= DAY)
            | (np.bincount(run, self.lengths * never_used) >= 2 * HOUR)
            | (np.bincount(run, at_edge) > 0)
        )
        return replace(self, closed=self.closed | (idle & is_closure[run]))


def check_rows(rows: float) -> None:
    if rows > MOST_ROWS:
        raise LimitError(
            f"{rows:,.0f} intervals are more than the limit of {MOST_ROWS:,}: use longer ones or fewer days"
        )
