"""The waits of calls in a backlog that lasts many periods, when nobody abandons.

Following each interval's calls to their answers would cross the same periods again and again. But a waiting
call moves up by a Poisson number of places, whatever arrives behind it. So calls jump in one step to just
before their first possible answer, and there look up the rest of their wait in a table that they share.
"""

import functools
import math

import numpy as np

from pyline.checks import Floats
from pyline.engines.output.replications import checkpoint
from pyline.numerics.poisson import poisson_weights
from pyline.staffing.exact.regimes import Cohort
from pyline.staffing.exact.timetable import Timetable

_MOST_ENTRIES = 4_000_000  # in the table
_poisson_weights = functools.lru_cache(maxsize=256)(poisson_weights)


class Backlog:
    """A timetable's capacity, added up over time. Some agents must be on duty in the end."""

    def __init__(self, timetable: Timetable) -> None:
        self._timetable, self._most_agents = timetable, int(timetable.agents.max())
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
        self._moves = self._answers + self._taken

    def wait_of(self, period: int, cohort: Cohort) -> tuple[float, int]:
        """Return the whole wait of the calls that are waiting as a period begins, and its last period."""
        top = cohort.first + len(cohort.calls)
        last = self._drained(period, top)
        sure_places = cohort.first - self._most_agents - _margin(cohort.first)
        landing = int(np.searchsorted(self._moves, self._moves[period] + sure_places, "right")) - 1
        landing = min(max(landing, period), last)
        fewest, weights = _poisson_weights(
            self._answers[landing] - self._answers[period], self._timetable.tiny
        )
        calls = _convolved(cohort.calls, weights[::-1])
        top -= fewest + self._taken[landing] - self._taken[period]
        if len(self._table.get(landing, ())) < top:
            self._fill_table(landing, top + top // 8)
        waits = self._table[landing][max(top - len(calls), 0) : top]
        so_far = cohort.waited.sum() + cohort.calls.sum() * (self._times[landing] - self._times[period])
        return float(so_far + calls[-len(waits) :] @ waits), last

    def _drained(self, period: int, ranks: int) -> int:
        """Return a period that no call of these ranks outlasts, unless it is the last, which never ends."""
        while True:
            start = min(period, len(self._agents))
            last = int(np.searchsorted(self._moves, self._moves[start] + ranks + _margin(ranks))) - 1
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
            waits[head:] = np.arange(1, places + 1) / rate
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


def _margin(count: float) -> float:
    """Return how far a Poisson number near `count` strays from its mean with a chance below 1e-14."""
    return 8 * math.sqrt(count) + 64


def _convolved(one: Floats, other: Floats) -> Floats:
    if min(len(one), len(other)) < 300:
        return np.convolve(one, other)
    size = len(one) + len(other) - 1
    padded = 1 << size.bit_length()
    return np.fft.irfft(np.fft.rfft(one, padded) * np.fft.rfft(other, padded), padded)[:size]
