"""The integral of rate(t - x) P(S > x) over ages x, and the rate of departures that goes with it.

The rate and the service law are each resolved once, into piecewise polynomials, whatever the number of times.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import inf
from typing import Any

import numpy as np

from pyline.checks import Floats
from pyline.distributions import NHPP, Distribution
from pyline.errors import InputError, ToleranceError
from pyline.lazy import special
from pyline.numerics.functions import UserFunction
from pyline.numerics.piecewise import PROBES, Piecewise, convolve, expand_ranges, fit
from pyline.numerics.quadrature import DEGREE, Function, Panels, sample

Measure = Callable[[Piecewise, Piecewise, Floats], Floats]

TOLERANCE = 1e-11
_NEAR = 32  # times that are closer than this many mean service times share their panels
_NEGLIGIBLE = 1e-15  # of the load, for the arrivals that are older than the horizon
_SMALL = 1e-4  # of the peak: a smaller load is worked out again, with more care
_DEEP = 1024  # mean service times over which any arrival may make up a small load
_FINENESS = 1024  # probes for pulses in the latest mean service time
_EVEN_REACH = 1 << 17  # mean service times that are searched evenly once a pulse is found
_MAX_PROBES = {True: 1 << 24, False: 1 << 21}  # by whether the rate takes arrays
_FAR, _SPARSE = np.log(2500), 64  # beyond 10,000 ES, probes are so much sparser
_SCATTERED = np.array([0.55, 0.66, 0.83, 0.97]) ** 1.01  # shares of an age, in step with no period
_OCTAVE_BLOCKS = (0, 6, 9, 12, 18, 30, *range(60, 960, 60))  # small at first: a function may overflow far out
_MAX_STEPS = 5_000_000


def _even_where_steep(panels: Panels, allowed: Floats) -> Floats:
    """Tighten the error of panels that span orders of magnitude, so that their small values are right too."""
    sizes = np.abs(panels.values)
    least = sizes.min(axis=1, where=sizes > 0, initial=inf)
    steep = sizes.max(axis=1) > 1e3 * least
    return np.where(steep, np.minimum(allowed, 10 * TOLERANCE * least + 1e-305), allowed)


def fit_survival(ccdf: Function, edges: Floats, what: str, deep: bool = False) -> Piecewise:
    """Approximate P(S > x) down to the rounding error of 1 - P(S <= x) or, if `deep`, to underflow."""

    def allowed(panels: Panels) -> Floats:
        error = TOLERANCE * np.abs(panels.values).max(axis=1) + 4e-16
        return _even_where_steep(panels, error) if deep else error

    return fit(ccdf, edges, allowed, what)


def content_and_outflow(rate: Piecewise, law: Piecewise, times: Floats, oldest: Any = inf) -> Floats:
    """Return, as two rows, the content of all ages up to `oldest` and the rate at which it leaves."""
    content, slope = convolve(rate, [law, law.derivative()], times, oldest)
    drops = -law.jumps(1.0)
    atoms = np.abs(drops) > 1e-11
    for age, drop in zip(law.edges[:-1][atoms], drops[atoms], strict=True):
        present = (times - age >= rate.edges[0]) & (age <= oldest)
        slope[present] -= drop * rate(times[present] - age)
    return np.array([content, 0.0 - slope])


def content_only(rate: Piecewise, law: Piecewise, times: Floats) -> Floats:
    return convolve(rate, [law], times)


def _octaves(unit: float, horizon: float) -> Floats:
    """Return zero, twice the unit, ages that double from there, and the horizon."""
    ages = unit * 2.0 ** np.arange(1, np.log2(horizon / unit) - 0.5)
    return np.concatenate([[0.0], ages, [horizon]])


def _horizon(rate: UserFunction, ccdf: UserFunction, mean: float, earliest: float, longest: float) -> float:
    """Return an age beyond which arrivals no longer matter, even if the rate was higher in the past."""
    usual = 0.0
    for first, last in pairwise(_OCTAVE_BLOCKS):
        ages = mean * 2.0 ** np.arange(first + 0.4, last, 0.5)
        reaches_start, ages = ages[-1] >= longest, ages[ages < longest]
        tail = ages / mean * ccdf(ages)
        if longest == inf and tail.any():
            past = np.abs(rate(earliest - np.outer(ages[tail != 0], _SCATTERED))).max(axis=1)
            usual = usual or past.max()
            tail[tail != 0] *= np.maximum(past / usual, 1) if usual else 1
        if (tail <= _NEGLIGIBLE).any():
            return min(1.001 * ages[np.argmax(tail <= _NEGLIGIBLE)], longest)  # past any atom there
        if reaches_start:
            return longest
        if ages[-1] > 1e280:
            break
    raise ToleranceError(
        "the load does not converge: the tail of serviceCcdf is too heavy for an infinite past"
    )


def _with_lost_tail(ccdf: UserFunction, law: Piecewise, mean: float) -> Piecewise:
    """Check the mean. Put back the far tail that a function computed as 1 - cdf has rounded to zero."""
    masses = law.integrals()
    missing = mean - masses.sum()
    if abs(missing) > TOLERANCE * mean:
        heights = masses / np.diff(law.edges)
        last = np.flatnonzero(heights > 0).max(initial=0)
        if 0 < heights[last] < 1e-14 and abs(missing) < 1e-14 * law.edges[last + 1]:
            law.coefficients[0, last] += missing / (law.edges[last + 1] - law.edges[last])
        elif abs(missing) > 0.01 * mean:
            raise InputError(f"ES is {mean:g}, but the mean of {ccdf.name} is {masses.sum():g}")
    return law


@dataclass
class _Load:
    """One problem: sorted, distinct times after the start, a rate and a service law.

    Errors are held small beside the peak load or, if `deep`, beside the load of an almost empty system.
    """

    rate: UserFunction
    ccdf: UserFunction
    mean: float
    times: Floats
    start: float
    breaks: Floats
    measure: Measure
    deep: bool = False
    peak: float = 0.0  # the load that the highest recent rate would bring

    def __post_init__(self) -> None:
        rate, ccdf, mean, times, start = self.rate, self.ccdf, self.mean, self.times, self.start
        self.horizon = _horizon(rate, ccdf, mean, times[0], times[-1] - start)
        if self.deep:
            ages = mean * np.geomspace(1, _DEEP, 11)
            ended = (age for age in ages if ccdf.at(age) < 1e-300)
            self.horizon = max(self.horizon, min(1.001 * next(ended, ages[-1]), times[-1] - start))
        self.law = fit_survival(ccdf, _octaves(mean, self.horizon), ccdf.name, self.deep)
        if (self.law.jumps(1.0) > 1e-9).any() or (np.diff(self.law(self.law.edges)) > 1e-9).any():
            raise InputError(f"{ccdf.name} must be P(S > x), which never rises with x")
        if self.horizon < times[-1] - start:
            self.law = _with_lost_tail(ccdf, self.law, mean)
        self._share_beyond = np.append(np.abs(self.law.integrals())[::-1].cumsum()[::-1], 0) / mean
        if self.deep:
            self._share_beyond[(self.law.edges < _DEEP * mean) & (self._share_beyond > 0)] = 1
        self._oldest_that_matters = self.law.edges[np.argmax(self._share_beyond <= TOLERANCE)]

    def share_beyond(self, ages: Floats) -> Floats:
        """Return a bound on the share of the load that is older than each age."""
        return self._share_beyond[np.searchsorted(self.law.edges[1:], ages, "right")]

    def solve(self) -> Floats:
        if self._oldest_that_matters > _DEEP * self.mean and self.start == -inf and self._never_settles():
            averaged = self._with_averaged_past()
            if averaged is not None:
                return averaged
        return self._at_times(self._fit_rate(self.times, self.horizon), self.law)

    def _fit_rate(self, times: Floats, horizon: float, evenly: bool = False) -> Piecewise:
        """Resolve the rate over the `horizon` before each time, as finely as its share of the load asks."""
        near = min(horizon, _NEAR * self.mean)
        firsts = np.flatnonzero(np.diff(times, prepend=-inf) > near)  # of runs of times that lie close
        highs = times[np.append(firsts[1:], 0) - 1]
        ages = _octaves(max(4 * self.mean, (highs - times[firsts]).min() / 2), horizon)[1:]
        earlier = times[firsts, None] - ages
        earlier = earlier[earlier > np.append(-inf, highs[:-1])[:, None]]
        edges = np.unique(np.concatenate([earlier, highs, self.breaks]).clip(self.start, times[-1]))
        if edges.size < 2:
            raise ToleranceError(
                "tvals are too large beside ES for floating point; count time from a nearer origin"
            )

        def allowed(panels: Panels) -> Floats:
            age = np.maximum(times[np.searchsorted(times, panels.low, "right")] - panels.high, 0)
            share = np.where(age >= horizon * (1 - 1e-9), 0.0, 1.0 if evenly else self.share_beyond(age))
            size = np.abs(panels.values).max(axis=1)
            floor = (1e-5 if self.deep else 1e-2) * (size * share).max() + 1e-290
            with np.errstate(over="ignore", divide="ignore"):
                error = TOLERANCE * (size * np.minimum(1e4 * share, 1) ** 0.5 + floor) / share
            return np.where(share == 1, _even_where_steep(panels, error), error) if self.deep else error

        oldest, most = min(horizon, self._oldest_that_matters), _MAX_PROBES[self.rate.takes_arrays]
        reach = min(oldest, times[-1] - self.start, _EVEN_REACH * self.mean)
        cells = None if self.breaks.size else self._cells(times, oldest, 4 * self.mean, most)
        finer_cells = partial(self._cells, times, reach, reach, most // 8)
        rate = fit(self.rate, edges, allowed, self.rate.name, cells, finer_cells)
        recent = rate.coefficients[0, rate.edges[1:] > self.times[0] - _DEEP * self.mean]
        self.peak = self.mean * np.abs(recent).max(initial=0)
        return rate

    def _cells(self, times: Floats, oldest: float, scale: float, most: int) -> Floats:
        """Cut the past of each time into cells to search for pulses, with widths that grow as scale + age."""
        gaps = np.minimum(times - np.append(self.start, times[:-1]), oldest)
        logs = np.log1p(gaps / scale)
        efforts = np.minimum(logs, _FAR + (logs - _FAR) / _SPARSE)
        ends = efforts.cumsum()
        step = PROBES / min(_FINENESS * scale / self.mean, max(most / ends[-1], PROBES))
        along = np.arange(step, ends[-1], step)
        owner = np.searchsorted(ends[:-1], along)
        left = ends[owner] - along
        ages = scale * np.expm1(np.maximum(left, _FAR + (left - _FAR) * _SPARSE))
        wide = np.flatnonzero(efforts > step)
        return np.concatenate([times[owner] - ages, (times - gaps)[wide], times[wide - 1]])

    def _at_times(self, rate: Piecewise, law: Piecewise) -> Floats:
        """Convolve at every time or, where the result is smooth and the times are many, interpolate it."""
        times, first, last = self.times, self.times[0], self.times[-1]
        rate_edges = rate.edges[max(np.searchsorted(rate.edges, first - law.edges[-1], "right") - 1, 0) :]
        count = np.ceil((last - first) / np.diff(rate_edges).min())
        budget = times.size / (2 * DEGREE)
        if rate.coefficients.size == 1 and first - self.start >= law.edges[-1] and times.size > 1:
            return self.measure(rate, law, times[:1]).repeat(times.size, axis=1)  # nothing ever changes
        if count < budget:
            edges = np.concatenate(
                [np.linspace(first, last, int(count) + 1), rate.edges, self.start + law.edges]
            )
            edges = np.unique(edges.clip(first, last))
            if 1 < edges.size < budget:
                return self._interpolated(lambda t: self.measure(rate, law, t), edges)
        return self.measure(rate, law, times)

    def _interpolated(self, exact: Function, edges: Floats) -> Floats:
        panels = sample(exact, edges[:-1], edges[1:])
        rows = [
            Panels(panels.low, panels.high, *row) for row in zip(panels.values, panels.error, strict=True)
        ]
        result = np.array([Piecewise.from_panels(row)(self.times) for row in rows])
        error = np.maximum(panels.error, 1e-15 * np.abs(panels.values).max(axis=-1))
        doubtful = (error[:, np.searchsorted(edges[1:-1], self.times)] > 10 * TOLERANCE * result).any(axis=0)
        if doubtful.any():
            result[:, doubtful] = exact(self.times[doubtful])
        return result

    def _never_settles(self) -> bool:
        """Whether the rate still swings or pulses in the remote past, as a periodic one does."""
        oldest = min(self._oldest_that_matters, 1e7 * self.mean)
        for count in (1 << 8, 1 << 15):  # a few samples tell most waves
            rates = self.rate(self.times[0] - oldest * (0.125 + np.linspace(0.1, 0.6, count) ** 2))
            if np.count_nonzero(np.abs(np.diff(rates, 2)) > 1e-3 * np.abs(rates).max() / count**0.5) > 8:
                return True
        return False

    def _with_averaged_past(self) -> Floats | None:
        """Fade the law out smoothly, and let the rest of its mass meet the long-run mean of the rate.

        That is exact in the limit of a slow fade. It is accepted once a window as long as the fade finds the
        same mean rate at every age that matters, and a slower fade gives the same load.
        """
        window = 4 * _NEAR * self.mean
        while window < self.horizon:
            level = self._steady_level(window)
            if level is not None:
                rate = self._fit_rate(self.times, 1.5 * window)
                quick, slow = (self._faded(rate, length, level) for length in (window, 1.5 * window))
                if (np.abs(slow - quick)[0] <= 100 * TOLERANCE * (slow[0] + 1e-5 * self.peak)).all():
                    return slow
            window *= 3
        return None

    def _steady_level(self, window: float) -> float | None:
        """Return the mean rate over windows of the past, if they agree as closely as their shares ask."""
        ages = window * 8.0 ** np.arange(9)
        ages = np.append(0, ages[self.share_beyond(ages) > 100 * TOLERANCE])
        shares = self.share_beyond(np.maximum(ages, window / 4))
        bell = fit_survival(
            lambda x: np.exp(-(_fade_argument(x, window) ** 2)), np.linspace(0, window, 7), ""
        )
        for count in (2, ages.size):  # the nearest two are a quick way to fail
            ends = self.times[0] - ages[:count]
            rate = self._fit_rate(ends[::-1], window, evenly=True)
            means = convolve(rate, [bell], ends)[0] / bell.integrals().sum()
            if count == ages.size and rate.coefficients.size == 1:  # the windows fell between the pulses
                return None
            rounding = abs(means[0]) * np.spacing(np.abs(ends)) * rate.edges.size / window
            if np.maximum(np.abs(means - means[0]) - rounding, 0) @ shares[:count] > 100 * TOLERANCE * abs(
                means[0]
            ):
                return None
        return means[0]

    def _faded(self, rate: Piecewise, window: float, level: float) -> Floats:
        def faded(x: Floats) -> Floats:
            return self.law(np.minimum(x, self.horizon)) * special.erfc(_fade_argument(x, window)) / 2

        edges = np.union1d(self.law.edges[self.law.edges < window], np.linspace(0, window, 5))
        law = fit_survival(faded, edges, self.ccdf.name)
        result = self._at_times(rate, law)
        result[0] += level * (self.law.integrals().sum() - law.integrals().sum())
        return result


def _fade_argument(age: Floats, window: float) -> Floats:
    return 10.4 * (age / window - 0.5)


def from_functions(
    rate: UserFunction,
    ccdf: UserFunction,
    mean: float,
    times: Floats,
    start: float,
    schedule: NHPP | None,
    measure: Measure,
) -> Floats:
    """Return the load and the departure rate as two rows, if `measure` gives both.

    A schedule tells where the rate jumps.
    """
    result = np.zeros((2, times.size))
    begun = times > start
    if begun.any():
        distinct, position = np.unique(times[begun], return_inverse=True)
        breaks = np.empty(0) if schedule is None or schedule.cyclic else schedule.breakpoints
        problem = _Load(rate, ccdf, mean, distinct, start, breaks, measure)
        solved = problem.solve()
        small = np.abs(solved[0]) <= _SMALL * problem.peak
        if small.any():
            solved[:, small] = _Load(rate, ccdf, mean, distinct[small], start, breaks, measure, True).solve()
        result[:, begun] = solved[:, position]
    return result


def from_steps(schedule: NHPP, law: Distribution, times: Floats, start: float) -> Floats | None:
    """Sum the same two rows in closed form, step by step, unless too many steps matter."""
    if not schedule.cyclic:
        start = max(start, schedule.breakpoints[0])
    ages = law.mean * 2.0 ** np.arange(1, 20, 0.5)
    horizon = ages[ages / law.mean * law.ccdf(ages) <= _NEGLIGIBLE].min(initial=inf)
    first, last = max(start, times.min() - horizon), times.max()
    if schedule.cyclic and (last - first) / schedule.period * schedule.rates.size > _MAX_STEPS:
        return None
    edges = np.concatenate([[first], schedule.changes(first, max(first, last)), [max(first, last)]])
    levels = schedule.rate_at((edges[:-1] + edges[1:]) / 2)
    oldest = np.searchsorted(edges[1:-1], times - horizon)
    counts = np.searchsorted(edges[1:-1], times) + 2 - oldest
    if counts.sum() > _MAX_STEPS:
        return None
    which, edge = expand_ranges(oldest, counts)
    age = times[which] - edges[edge]
    level = np.where(which[1:] == which[:-1], np.append(levels, 0)[edge[:-1]], 0)
    stayed, present = law.limited_mean(np.maximum(age, 0)), np.where(age > 0, law.ccdf(age), 1.0)
    parts = level * -np.diff(stayed), level * np.diff(present)
    return np.array([np.bincount(which[:-1], part, times.size) for part in parts])
