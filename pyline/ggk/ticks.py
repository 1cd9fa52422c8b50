"""Counting a trace in whole ticks, such as the seconds of a log that was converted to hours.

Sums of whole numbers are exact, so that ties stay ties however long the trace is.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats
from pyline.engines.jobs.trace import Replay

_ROUNDING = 2.0**-49  # about ten units in the last place
_MAX_TICKS = 0.1 / _ROUNDING  # beyond this, any time would pass for a whole number
_MAX_DIVISIONS = 10**6


def _common_tick(*times: Floats) -> float | None:
    """A time of which all the finite ones are whole multiples, up to rounding, if there is one."""
    tick = None
    for part in (times[0][:8], *times):  # a few values are enough to rule out most traces
        values = np.abs(part[np.isfinite(part) & (part != 0)])
        while len(values):
            tick = tick or float(values.min())
            if values.max() > _MAX_TICKS * tick:
                return None
            counts = values / tick
            values = values[np.abs(counts - counts.round()) > _ROUNDING * counts]
            if len(values):
                divisions = Fraction(values.min() / tick).limit_denominator(_MAX_DIVISIONS).denominator
                if divisions == 1:
                    return None
                tick /= divisions
    return tick


class Clock(NamedTuple):
    """How the engine counts the times of a trace."""

    tick: float | None
    origin: float

    @classmethod
    def of(cls, arrivals: Floats, *other_times: Floats) -> "Clock":
        if not len(arrivals):
            return cls(None, 0.0)
        is_late = arrivals[-1] - arrivals[0] < abs(arrivals[0])  # as Unix times are; then no digit is lost
        return cls(_common_tick(*other_times, arrivals), float(arrivals[0]) if is_late else 0.0)

    def durations(self, times: Floats) -> Floats:
        return times if self.tick is None else np.round(times / self.tick)

    def instants(self, times: Floats) -> Floats:
        return self.durations(times) - self.durations(np.array(self.origin))

    def in_real_time(self, replay: Replay, arrivals: Floats) -> Replay:
        """Convert results back. Each counts from the latest arrival, so a job that does not wait waits 0."""
        if self == (None, 0):
            return replay
        counted, unit = self.instants(arrivals), self.tick or 1.0

        def convert(instants: Floats) -> Floats:
            latest = np.maximum(np.searchsorted(counted, instants, "right") - 1, 0)
            return arrivals[latest] + (instants - counted[latest]) * unit

        for column in ("time", "started", "overtime"):
            replay.visits[column] = convert(replay.visits[column])
        return Replay(replay.visits, replay.area * unit, float(convert(np.array(replay.end))))
