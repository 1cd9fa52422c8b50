"""A reservoir with piecewise-constant flows, whose level is a straight line from each event to the next."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyline import checks
from pyline.checks import Floats
from pyline.errors import InputError
from pyline.lazy import figure, pd
from pyline.reactions.arguments import observed_span, rising_times
from pyline.reactions.plots import plot_curves

Flow = float | tuple[ArrayLike, ArrayLike]


@dataclass(frozen=True, repr=False, eq=False)
class BufferPath:
    """The state at each event: a change of flow, the buffer filling up, or running dry.

    `spills` and `shortfalls` are running totals. They and the level are linear between events.
    """

    times: Floats
    levels: Floats
    spills: Floats
    shortfalls: Floats

    @property
    def final(self) -> float:
        return float(self.levels[-1])

    @property
    def maximum(self) -> float:
        return float(self.levels.max())

    @property
    def time_average(self) -> float:
        """Of the level."""
        return float(np.trapezoid(self.levels, self.times) / (self.times[-1] - self.times[0]))

    @property
    def spilled(self) -> float:
        """The inflow that found the buffer full."""
        return float(self.spills[-1])

    @property
    def unmet(self) -> float:
        """The demand that found the buffer empty. It is lost, not served later."""
        return float(self.shortfalls[-1])

    def level_at(self, times: ArrayLike) -> Any:
        moments = checks.array("times", times, minimum=self.times[0])
        if (moments > self.times[-1]).any():
            raise InputError(
                f"times must not pass t_end = {self.times[-1]:g}, but they reach {moments.max():g}"
            )
        return np.interp(moments, self.times, self.levels)

    @property
    def trajectory(self) -> pd.DataFrame:
        """One row for each event."""
        columns = {"level": self.levels, "spilled": self.spills, "unmet": self.shortfalls}
        return pd.DataFrame(columns, pd.Index(self.times, name="time"))

    def summary(self) -> pd.Series:
        return pd.Series(
            {name: getattr(self, name) for name in ("final", "time_average", "maximum", "spilled", "unmet")}
        )

    def plot(self, *, ax: Any = None) -> figure.Figure:
        return plot_curves(self.trajectory, None, ax, "amount")

    def __repr__(self) -> str:
        return f"Fluid buffer from time {self.times[0]:g} to {self.times[-1]:g}\n{self.summary().to_string()}"


class FluidBuffer:
    """A reservoir that spills when full, and when empty passes on only what comes in.

    `inflow` and `outflow` (the demand) are each a rate or a schedule `(times, rates)`: `rates[i]` holds from
    `times[i]`, nothing flows before the first time, and the last rate stays. `capacity` may be infinite.

    >>> path = FluidBuffer(10, inflow=([0, 6], [3, 0]), outflow=1).solve(20)
    >>> path.times.tolist(), path.time_average, path.spilled, path.unmet
    ([0.0, 5.0, 6.0, 16.0, 20.0], 4.25, 2.0, 4.0)
    """

    def __init__(self, capacity: float, inflow: Flow, outflow: Flow, initial: float = 0.0) -> None:
        self.capacity = checks.nonnegative("capacity", capacity, allow_inf=True)
        self.initial = checks.nonnegative("initial", initial)
        if self.initial > self.capacity:
            raise InputError(f"initial must not exceed the capacity of {self.capacity:g}, but is {initial!r}")
        self._flows = _schedule("inflow", inflow), _schedule("outflow", outflow)

    def solve(self, t_end: float, *, warmup: float = 0.0) -> BufferPath:
        """Follow the buffer from time 0 to `t_end`. The result covers the part from `warmup` on."""
        start, end = observed_span(warmup, checks.positive("t_end", t_end))
        edges = np.unique(
            np.concatenate([[0, start, end], *(times[times < end] for times, _ in self._flows)])
        )
        inflow, outflow = (rates[np.searchsorted(times, edges[:-1], "right")] for times, rates in self._flows)
        net, capacity = inflow - outflow, self.capacity
        gains = net * np.diff(edges)
        steps = accumulate(
            gains.tolist(), lambda level, gain: min(max(level + gain, 0.0), capacity), initial=self.initial
        )
        first = np.searchsorted(edges, start)
        return _with_limits_reached(edges[first:], np.array(list(steps))[first:], net[first:], gains[first:])


def _with_limits_reached(edges: Floats, levels: Floats, net: Floats, gains: Floats) -> BufferPath:
    """Given the levels where flows change, add the moments between them at which the level stops moving."""
    excess = levels[:-1] + gains - levels[1:]
    spills, shortfalls = (np.append(0, np.maximum(sign * excess, 0).cumsum()) for sign in (1, -1))
    pieces = np.flatnonzero(excess)
    reached = edges[pieces] + np.diff(levels)[pieces] / net[pieces]
    inside = (edges[pieces] < reached) & (reached < edges[pieces + 1])
    pieces, after = pieces[inside], pieces[inside] + 1
    return BufferPath(
        np.insert(edges, after, reached[inside]),
        np.insert(levels, after, levels[after]),
        np.insert(spills, after, spills[pieces]),
        np.insert(shortfalls, after, shortfalls[pieces]),
    )


def _schedule(name: str, flow: Any) -> tuple[Floats, Floats]:
    """Return the times of change, and the rates before the first and after each."""
    if not isinstance(flow, (tuple, list)):
        flow = [0], [checks.nonnegative(name, flow)]
    if len(flow) != 2 or not all(np.iterable(part) for part in flow):
        raise InputError(f"{name} must be a rate or a pair of lists (times, rates)")
    times, rates = (
        rising_times(f"the times of {name}", flow[0]),
        checks.array(f"the rates of {name}", flow[1], ndim=1, minimum=0),
    )
    if len(times) != len(rates):
        raise InputError(
            f"{name} needs one rate for each time, but has {len(times)} times and {len(rates)} rates"
        )
    return times, np.append(0.0, rates)
