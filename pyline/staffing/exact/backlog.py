"""The waits of calls in a backlog that lasts many periods, when nobody abandons.

Following each interval's calls to their answers would cross the same periods again and again. But a waiting
call moves up by a Poisson number of places, whatever arrives behind it. So calls jump in one step to just
before their first possible answer, and there look up the rest of their wait in a table that they share.

While the queue is too long to empty, no agent is ever idle, so answers do not depend on arrivals. Such a
spell is crossed in one leap: a call that arrives in it is answered as if it had queued from its beginning.
"""

import functools
import math

import numpy as np

from pyline.checks import Floats, Values
from pyline.engines.output.replications import checkpoint
from pyline.lazy import interpolate
from pyline.numerics.gauss import WEIGHTS, panel_rule
from pyline.numerics.poisson import poisson_pmf, poisson_weights
from pyline.staffing.exact.regimes import Band, Cohort, significant
from pyline.staffing.exact.timetable import Timetable

_MOST_ENTRIES = 4_000_000  # in the table
_poisson_weights = functools.lru_cache(maxsize=256)(poisson_weights)


class Backlog:
    """A timetable's capacity, added up over time. Its waits leave out the calls that are `unanswered`."""

    def __init__(self, timetable: Timetable) -> None:
        self._timetable, self.most_agents = timetable, int(timetable.agents.max())
        self._table: dict[int, Floats] = {}  # by period: the wait left as it begins, by rank from 0
        self._unroll(1)

    def _unroll(self, cycles: int) -> None:
        timetable = self._timetable
        self._agents = np.tile(timetable.agents, cycles)
        self._rates = self._agents * np.tile(timetable.service_rates, cycles)
        self._lengths = np.tile(np.diff(timetable.edges), cycles)
        before = np.append(self._agents[-1 if timetable.periodic else 0], self._agents[:-1])
        self._taken_along = np.maximum(before - self._agents, 0) * timetable.exhaustive
        # Totals by the start of each period. Calls that leave with their agents also let the queue move up.
        self._times, self._answers, self._taken = (
            np.append(0, np.cumsum(values))
            for values in (self._lengths, self._rates * self._lengths, self._taken_along)
        )
        self.moves = self._answers + self._taken

    def wait_of(self, period: int, cohort: Cohort) -> tuple[float, int]:
        """Return the whole wait of the calls that are waiting as a period begins, and its last period."""
        top = cohort.first + len(cohort.calls)
        last = self._drained(period, top)
        sure_places = cohort.first - self.most_agents - margin(cohort.first)
        landing = int(np.searchsorted(self.moves, self.moves[period] + sure_places, "right")) - 1
        landing = min(max(landing, period), last)
        most, weights = self._moves_between(period, landing)
        calls = _convolved(cohort.calls, weights)
        top = cohort.first - most + len(calls)
        if len(self._table.get(landing, ())) < top:
            self._fill_table(landing, top + top // 8)
        waits = self._table[landing][max(top - len(calls), 0) : top]
        so_far = cohort.waited.sum() + cohort.calls.sum() * (self._times[landing] - self._times[period])
        return float(so_far + calls[-len(waits) :] @ waits), last

    def unanswered(self, period: int, first: int, calls: Floats) -> float:
        """Return how many of the calls of ranks from `first`, as a period begins, no agent ever comes for."""
        if self._timetable.periodic or self._agents[-1]:
            return 0.0
        last = int(np.flatnonzero(self._agents)[-1])
        if period > last:
            return float(calls.sum())
        most, weights = self._moves_between(period, last + 1)
        return float(_convolved(calls, weights)[max(self._agents[last] + 1 - first + most, 0) :].sum())

    def unanswered_after(self, period: int, state: Band, arrivals: float) -> float:
        """Return the chance of that for a call that comes in a leap, after so many are expected."""
        fewest, joined = _poisson_weights(arrivals, self._timetable.tiny)
        return self.unanswered(period, state.first + fewest + 1, _convolved(state.values, joined))

    def leap(self, first: int, stop: int, state: Band, arrivals: float) -> Band:
        """Return the state after the periods from `first` up to `stop`, in which the queue cannot empty."""
        fewest, joined = _poisson_weights(arrivals, self._timetable.tiny)
        most, left = self._moves_between(first, stop)
        values = np.convolve(np.convolve(state.values, joined), left)
        low, high = significant(values, self._timetable.tiny)
        return Band(int(state.first + fewest - most + low), values[low:high])

    def waits_in_leap(self, first: int, state: Band, edges: Floats, calls: Floats) -> Floats:
        """Return the mean wait in each step of a leap. `calls` are expected by `edges`; both start at 0."""
        # The time of an answer is smooth in the root of the calls expected before, so few points give it.
        knots = (np.arange(6 * math.sqrt(calls[-1]) + 10) / 6) ** 2
        ranks = state.first + len(state.values) + int(knots[-1] + margin(knots[-1])) + 2
        last = self._drained(first, ranks)
        by_rank = self._waits_across(first, last, self._waits_before(last, np.zeros(ranks)))
        by_arrival = _convolved(by_rank, state.values[::-1])[state.first + len(state.values) :]
        answers = []
        for mean in knots:
            ahead = np.arange(max(int(mean - margin(mean)), 0), int(mean + margin(mean)))
            answers.append(np.average(by_arrival[ahead], weights=poisson_pmf(ahead * 1.0, mean)))
        answer_time = interpolate.make_interp_spline(knots, answers, 7)
        panels = np.union1d(edges, np.interp(knots, calls, edges))
        times, widths = panel_rule(panels)
        waits = (answer_time(np.interp(times, edges, calls)) - times) * widths @ WEIGHTS
        return np.add.reduceat(waits, np.searchsorted(panels, edges[:-1])) / np.diff(edges)

    def _moves_between(self, first: int, stop: int) -> tuple[int, Floats]:
        """Return the most places that a long queue moves up, and the chances of so many, one fewer, etc."""
        fewest, weights = _poisson_weights(self._answers[stop] - self._answers[first], self._timetable.tiny)
        return fewest + len(weights) - 1 + self._taken[stop] - self._taken[first], weights[::-1]

    def _waits_across(self, first: int, stop: int, after: Floats) -> Floats:
        """As `_waits_before`, over many periods. Ranks that no answer reaches cross them all at once."""
        checkpoint()
        if stop - first <= 16:
            for period in range(stop - 1, first - 1, -1):
                after = self._waits_before(period, after)
            return after
        most, weights = self._moves_between(first, stop)
        near, middle = self.most_agents + most + 1, (first + stop) // 2
        waits = self._waits_across(first, middle, self._waits_across(middle, stop, after[:near]))
        far = _convolved(after, weights[::-1])[len(weights) + self.most_agents :][: len(after) - len(waits)]
        return np.append(waits, far + (self._times[stop] - self._times[first]))

    def _drained(self, period: int, ranks: int) -> int:
        """Return a period that no call of these ranks outlasts, unless it is the last, which never ends."""
        while True:
            start = min(period, len(self._agents))
            last = int(np.searchsorted(self.moves, self.moves[start] + ranks + margin(ranks))) - 1
            if last < len(self._agents) or not self._timetable.periodic:
                return min(last, len(self._agents) - 1)
            self._unroll(2 * len(self._agents) // len(self._timetable.agents))

    def _fill_table(self, first: int, ranks: int) -> None:
        """Work backwards to `first`, and keep as many periods from there on as are exact and fit."""
        kept = min(self._drained(first, ranks) - first, _MOST_ENTRIES // ranks)
        waits, self._table = np.zeros(ranks), {}
        for period in range(self._drained(first + kept, ranks), first - 1, -1):
            checkpoint()
            waits = self._waits_before(period, waits)
            if period <= first + kept:
                self._table[period] = waits

    def _waits_before(self, period: int, after: Floats) -> Floats:
        """Return the wait left by rank as a period begins, from that at its end."""
        agents, rate, length = self._agents[period], self._rates[period], self._lengths[period]
        head = agents + 1 + self._taken_along[period]  # the first rank that still waits once it has begun
        waits, places = np.zeros(len(after)), len(after) - head
        if places <= 0:
            return waits
        later = after[agents + 1 :][:places]
        if not self._timetable.periodic and period == len(self._agents) - 1:
            waits[head:] = np.arange(1, places + 1) / rate if rate else 0
        elif rate == 0:
            waits[head:] = length + later
        else:
            fewest, weights = _poisson_weights(rate * length, self._timetable.tiny)
            # The mean time with exactly k answers so far is the chance of more than k, over the rate.
            times = np.append(np.ones(fewest), np.cumsum(weights[::-1])[::-1] - weights)[:places] / rate
            waits[head:] = length
            waits[head : head + len(times)] = np.cumsum(times)
            if fewest < places:
                waits[head + fewest :] += _convolved(later, weights)[: places - fewest]
        return waits


def margin(count: Values) -> Values:
    """Return how far a Poisson number near `count` strays from its mean with a chance below 1e-14."""
    return 8 * count**0.5 + 64


def _convolved(one: Floats, other: Floats) -> Floats:
    if min(len(one), len(other)) < 300:
        return np.convolve(one, other)
    size = len(one) + len(other) - 1
    padded = 1 << size.bit_length()
    return np.fft.irfft(np.fft.rfft(one, padded) * np.fft.rfft(other, padded), padded)[:size]
