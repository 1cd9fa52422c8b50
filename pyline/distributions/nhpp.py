"""Poisson arrivals whose rate follows a schedule."""

from __future__ import annotations

from math import nan
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyline import checks, stubs
from pyline.checks import Floats
from pyline.distributions.base import Distribution
from pyline.errors import InputError


class NHPP(stubs.NHPP, Distribution):
    """Poisson arrivals at `rates[i]` from `breakpoints[i]` to `breakpoints[i + 1]`.

    A cyclic schedule repeats; any other has rate zero outside its breakpoints. `rate` is the average
    over the schedule, and `mean` is one over it.

    >>> NHPP([0, 1, 3], [4, 1]).rate_at([0.5, 2, 3.5]).tolist()
    [4.0, 1.0, 4.0]
    """

    _fields = ("breakpoints", "rates", "cyclic")
    breakpoints: Floats
    rates: Floats
    cyclic: bool
    period: float

    def __init__(self, breakpoints: ArrayLike, rates: ArrayLike, cyclic: bool = True) -> None:
        edges, levels = (
            checks.vector("breakpoints", breakpoints, checks.finite),
            checks.vector("rates", rates),
        )
        if edges.size != levels.size + 1:
            raise InputError(f"{levels.size} rates need {levels.size + 1} breakpoints, not {edges.size}")
        if (np.diff(edges) <= 0).any():
            raise InputError(f"breakpoints must rise, but number {np.diff(edges).argmin() + 1} does not")
        period = float(edges[-1] - edges[0])
        rate = checks.positive("the average of rates", float(levels @ np.diff(edges)) / period)
        self._set(breakpoints=edges, rates=levels, cyclic=bool(cyclic), period=period)
        self._set(num_segments=levels.size, rate=rate, time_average_rate=rate, mean=1 / rate, var=nan)

    def is_cyclic(self) -> bool:
        return self.cyclic

    def rate_at(self, t: ArrayLike) -> Any:
        """Return the arrival rate at the given times."""
        times, start = checks.array("t", t), self.breakpoints[0]
        if self.cyclic:
            times = start + (times - start) % self.period
        after = self.rates[0] if self.cyclic else 0.0
        return np.concatenate([[0], self.rates, [after]])[np.searchsorted(self.breakpoints, times, "right")]

    def changes(self, start: float, end: float) -> Floats:
        """Return the breakpoints, repeats included, that lie strictly between two times."""
        times = self.breakpoints
        if self.cyclic:
            first, last = (np.array([start, end]) - times[0]) // self.period
            times = (times[:-1] + self.period * np.arange(first, last + 1)[:, None]).ravel()
        return times[(times > start) & (times < end)]

    def _sample(self, n: int, rng: np.random.Generator) -> Any:
        """Return the gaps between the first arrivals after the first breakpoint."""
        expected = np.append(0, (self.rates * np.diff(self.breakpoints)).cumsum())
        cycles, within = np.divmod(rng.standard_exponential(n).cumsum(), expected[-1])
        times = cycles * self.period + np.interp(within, expected, self.breakpoints)
        gaps = np.diff(times, prepend=self.breakpoints[0])
        return gaps if self.cyclic else np.where(cycles > 0, np.inf, gaps)
