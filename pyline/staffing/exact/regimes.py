"""What the kernels of the exact evaluator work on, and the closed forms of a queue whose rates stay constant.

A waiting call is described by its rank: one more than the number of calls ahead of it, in service or not.
It is answered when its rank falls to the number of agents.
"""

import math
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats, Ints
from pyline.jit import cold, hot, jitable

# The slots of an interval's totals: sums over the calls that arrive in it, integrals, and lost probability.
ARRIVALS, ON_TIME, DELAYED, BLOCKED, ANSWERED_LATER, WAIT, QUEUE_TIME, BUSY_TIME, DROPPED = range(9)
TOTALS = 9


class Regime(NamedTuple):
    """What stays constant while agents and handle time do."""

    agents: int
    service_rate: float
    abandon_rate: float
    limit: int  # a call that finds this many present is blocked
    tiny: float  # probabilities below this are dropped


class Band(NamedTuple):
    """Values at `first`, `first + 1` and so on; zero elsewhere."""

    first: int
    values: Floats

    def present(self) -> Ints:
        return self.first + np.arange(len(self.values))


class Cohort(NamedTuple):
    """By rank from `first`: the mean number of an interval's calls still waiting, and their wait so far."""

    first: int
    calls: Floats
    waited: Floats


@hot
def death_rate(regime: Regime, present: int) -> float:
    busy = min(present, regime.agents)
    return busy * regime.service_rate + (present - busy) * regime.abandon_rate


@cold
def add_scaled(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(source)):
        target[i] += factor * source[i]


@cold
def significant(values: Floats, negligible: float) -> tuple[int, int]:
    """Return the start and the stop of the slice on either side of which the sum is negligible."""
    low, high, below, above = 0, len(values), 0.0, 0.0
    while low < high and below + abs(values[low]) < negligible:
        low, below = low + 1, below + abs(values[low])
    while low < high and above + abs(values[high - 1]) < negligible:
        high, above = high - 1, above + abs(values[high - 1])
    return low, high


@cold
def tally(regime: Regime, arrival_rate: float, time_in: Band, totals: Floats) -> None:
    """Add to `totals` what follows from the time spent in each state."""
    busy = queue = delayed = blocked = 0.0
    for i in range(len(time_in.values)):
        present, time = time_in.first + i, time_in.values[i]
        busy += min(present, regime.agents) * time
        queue += max(present - regime.agents, 0) * time
        if present >= regime.limit:
            blocked += time
        elif present >= regime.agents:
            delayed += time
    totals[BUSY_TIME] += busy
    totals[QUEUE_TIME] += queue
    totals[DELAYED] += arrival_rate * delayed
    totals[BLOCKED] += arrival_rate * blocked


@jitable
def joiners(regime: Regime, arrival_rate: float, time_in: Band) -> Cohort:
    """Return the calls that had to wait, at the ranks at which they joined the queue."""
    first = max(regime.agents, time_in.first)
    count = np.zeros(max(min(time_in.first + len(time_in.values), regime.limit) - first, 0))
    add_scaled(count, arrival_rate, time_in.values[first - time_in.first :][: len(count)])
    return Cohort(first + 1, count, np.zeros(len(count)))


@jitable
def whole_queue(regime: Regime, state: Band) -> Cohort:
    """Return everyone waiting as a cohort: a rank is taken if at least so many calls are present."""
    count = np.zeros(max(state.first + len(state.values) - regime.agents - 1, 0))
    above = 0.0
    for i in range(len(count) - 1, -1, -1):
        if regime.agents + 1 + i >= state.first:
            above += state.values[regime.agents + 1 + i - state.first]
        count[i] = above
    return Cohort(regime.agents + 1, count, np.zeros(len(count)))


@cold
def drains(regime: Regime, cohort: Cohort, duration: float, negligible: float) -> bool:
    """Whether a cohort is all but sure to be out of the queue within `duration`, by Chernoff's bound."""
    answers = death_rate(regime, regime.agents) * duration
    if not answers > 0:
        return False
    left = chance = 0.0
    for back in range(len(cohort.calls)):
        i = len(cohort.calls) - 1 - back
        if back % 8 == 0:  # a rank's bound also holds for those ahead of it
            share = min((cohort.first + i - regime.agents) / answers, 1.0)
            chance = math.exp(-answers * (1 - share + share * math.log(share))) if share else 0.0
        left += cohort.calls[i] * chance
    return left <= negligible


@cold
def answer_all(regime: Regime, cohort: Cohort, sign: float, totals: Floats) -> None:
    """Add the answers and the waits of a cohort to `totals`, as they are if the regime outlasts it."""
    wait = answered = waited = 0.0  # `wait` is what is left for a call at this rank, if it is answered
    for rank in range(regime.agents + 1, cohort.first + len(cohort.calls)):
        stay = 1 / death_rate(regime, rank)
        wait += stay
        if rank >= cohort.first:
            i, chance = rank - cohort.first, death_rate(regime, regime.agents) * stay
            answered += chance * cohort.calls[i]
            waited += chance * (cohort.waited[i] + cohort.calls[i] * wait)
    totals[ANSWERED_LATER] += sign * answered
    totals[WAIT] += sign * waited
