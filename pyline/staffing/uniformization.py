"""Moving a birth-death chain through a stretch of constant rates, by uniformization.

Distributions are held only where they exceed `Regime.tiny`, so the state space follows the load by itself.
A waiting call is described by its rank: one more than the number of calls ahead of it, in service or not.
It is answered when its rank falls to the number of agents.
"""

import math
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats
from pyline.jit import hot, jitable

# The slots of an interval's totals. All but the last three are sums over the calls that arrive in it.
ARRIVALS, ON_TIME, DELAYED, BLOCKED, PLACES_TAKEN, ANSWERED_LATER, WAIT, QUEUE_TIME, BUSY_TIME, DROPPED = (
    range(10)
)
TOTALS = 10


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


class Cohort(NamedTuple):
    """By rank from `first`: the mean number of an interval's calls still waiting, and their wait so far."""

    first: int
    count: Floats
    waited: Floats


@hot
def death_rate(regime: Regime, present: int) -> float:
    busy = min(present, regime.agents)
    return busy * regime.service_rate + (present - busy) * regime.abandon_rate


@jitable
def poisson_weights(mean: float, tiny: float) -> Floats:
    """Return P(K = k) up to the last k that matters, with zeros for those that do not."""
    mode, inverse = int(mean), 1 / mean
    weights = np.zeros(mode + 60 + int(12 * math.sqrt(mean)))
    weights[mode] = total = 1.0
    k = mode
    while k > 0 and weights[k] > tiny:
        weights[k - 1] = weights[k] * (k * inverse)
        k -= 1
        total += weights[k]
    k = mode
    while k + 1 < len(weights) and weights[k] > tiny:
        k += 1
        weights[k] = weights[k - 1] * (mean / k)
        total += weights[k]
    scale(weights, 1 / total)
    return weights[: k + 1]


@hot
def scale(values: Floats, factor: float) -> None:
    for i in range(len(values)):
        values[i] *= factor


@hot
def add_scaled(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(source)):
        target[i] += factor * source[i]


@jitable
def highest_reachable(regime: Regime, arrival_rate: float, duration: float, top: int) -> int:
    """Return a state that a chain now at or below `top` passes only with negligible probability."""
    arrivals = arrival_rate * duration
    ceiling = min(top + 60 + int(arrivals + 12 * math.sqrt(arrivals)), max(top, regime.limit))
    log_tiny = math.log(regime.tiny)
    climbs, few_arrivals, state = arrivals, 0.0, top  # two bounds: gambler's ruin, and Poisson's tail
    while state < ceiling and climbs > regime.tiny and few_arrivals > log_tiny:
        state += 1
        climbs *= arrival_rate / death_rate(regime, state)
        few_arrivals += math.log(arrivals / (state - top)) if arrivals < 30 else 0.0
    return state


@hot
def _jump(
    regime: Regime, first: int, up: float, tick: float, old: Floats, new: Floats, sums: Floats, weight: float
) -> None:
    """Make one jump in the states from `first`, over which the death rate is linear; `old` starts one below.

    The rates are worked out in place and `sums` is updated in passing, as memory is the slow part.
    """
    lowest = death_rate(regime, first) * tick
    slope = (regime.service_rate if first < regime.agents else regime.abandon_rate) * tick
    if slope == 0:
        for i in range(len(new)):
            new[i] = up * old[i] + (1 - up - lowest) * old[i + 1] + lowest * old[i + 2]
            sums[i] += weight * old[i + 1]
    else:
        for i in range(len(new)):
            down = lowest + slope * np.int32(i)
            new[i] = up * old[i] + (1 - up - down) * old[i + 1] + (down + slope) * old[i + 2]
            sums[i] += weight * old[i + 1]


@hot
def _move_up_the_queue(regime: Regime, first: int, tick: float, count: Floats, waited: Floats) -> None:
    """Make one jump in the ranks from `first`. The arrays end with one rank that is left as it is."""
    lowest, slope = death_rate(regime, first) * tick, regime.abandon_rate * tick
    for i in range(len(count) - 1):
        down = lowest + slope * np.int32(i)
        waited[i] += down * (waited[i + 1] - waited[i]) + tick * count[i]
        count[i] += down * (count[i + 1] - count[i])


@hot
def _trim(values: Floats, twin: Floats, low: int, high: int, tiny: float) -> tuple[int, int]:
    """Narrow the window [low, high) to the values that matter, clearing both arrays outside it."""
    while low < high and values[low] < tiny:
        values[low] = twin[low] = 0.0
        low += 1
    while low < high and values[high - 1] < tiny:
        high -= 1
        values[high] = twin[high] = 0.0
    return low, high


@jitable(fastmath={"contract"})
def advance(
    regime: Regime,
    arrival_rate: float,
    duration: float,
    state: Band,
    cohort: Cohort,
    follow: bool,
    totals: Floats,
) -> tuple[Band, Band, Cohort]:
    """Return the state after `duration`, its integral over time, and the cohort that is still waiting.

    With `follow`, new calls that must wait join the cohort. Its answers and waits are added to `totals`.
    """
    present, waiting = len(state.values), len(cohort.count)
    bottom = min(state.first if present else cohort.first, cohort.first if waiting else state.first)
    top = max(state.first + present if present else 1, cohort.first + waiting if waiting else 1) - 1
    top = highest_reachable(regime, arrival_rate, duration, top)
    tick = 1 / max(arrival_rate + death_rate(regime, top + 1), 1 / duration)  # the mean time between jumps
    weights, up = poisson_weights(duration / tick, regime.tiny), arrival_rate * tick

    base = max(bottom - len(weights), 0) - 1  # cell i is state base + i; both end cells stay empty
    size = top - base + 3
    states, ranks = np.zeros((4, size)), np.zeros((4, size if follow or waiting else 1))
    old, new, final, integral = states[0], states[1], states[2], states[3]
    count, waited, final_count, final_waited = ranks[0], ranks[1], ranks[2], ranks[3]
    low, high = (state.first - base, state.first - base + present) if present else (1, 1)
    front, back = (cohort.first - base, cohort.first - base + waiting) if waiting else (1, 1)
    add_scaled(old[low:], 1.0, state.values)
    add_scaled(count[front:], 1.0, cohort.count)
    add_scaled(waited[front:], 1.0, cohort.waited)
    head, full = (
        regime.agents + 1 - base,
        regime.limit - base,
    )  # the first waiting rank; the first blocking state

    later = 1.0  # the chance of more jumps than so far, which weighs this one in integrals over time
    for weight in weights:
        later = max(later - weight, 0.0)
        if front < back:
            if weight > 0:
                add_scaled(final_count[front:], weight, count[front:back])
                add_scaled(final_waited[front:], weight, waited[front:back])
            if front == head:
                totals[ANSWERED_LATER] += later * tick * death_rate(regime, regime.agents) * count[head]
                totals[WAIT] += later * tick * death_rate(regime, regime.agents) * waited[head]
            front = max(front - 1, head, 1)
            _move_up_the_queue(regime, base + front, tick, count[front : back + 1], waited[front:])
        start, stop = max(low + 1, head), min(high, full) + 1
        if follow and start < stop:
            add_scaled(count[start:], up, old[start - 1 : stop - 1])
            front, back = (min(front, start), max(back, stop)) if front < back else (start, stop)
        front, back = _trim(count, waited, front, back, regime.tiny)
        if low < high:
            if weight > 0:
                add_scaled(final[low:], weight, old[low:high])
            low, high = max(low - 1, 1), min(high + 1, size - 2)
            start = low
            while start < high:  # with idle agents, with a queue, and with no room
                stop = min(high, head - 1 if start < head - 1 else high, full if start < full else high)
                births = up if start < full else 0.0
                _jump(
                    regime,
                    base + start,
                    births,
                    tick,
                    old[start - 1 :],
                    new[start:stop],
                    integral[start:],
                    later * tick,
                )
                start = stop
            if low <= full < high:
                new[full] += up * old[full - 1]
            old, new = new, old
            low, high = _trim(old, new, low, high, regime.tiny)
        elif front >= back:
            break

    low, high = _trim(final, final, 1, size, regime.tiny)
    front, back = _trim(final_count, final_waited, 1, len(count), regime.tiny)
    still_waiting = Cohort(base + front, final_count[front:back], final_waited[front:back])
    return Band(base + low, final[low:high]), Band(base + 1, integral[1:]), still_waiting


@hot
def _look_back(new: Floats, old: Floats, down: Floats) -> None:
    """One jump of the backward equation. `old` and `down` start one rank below `new`."""
    for i in range(len(new)):
        new[i] = (1 - down[i + 1]) * old[i + 1] + down[i] * old[i]


@jitable(fastmath={"contract"})
def answered_earlier(regime: Regime, duration: float, chance: Floats, places: int) -> Floats:
    """Take the chance of an answer by some deadline, by place in the queue, `duration` back in time.

    Place 0 stands for an answered call, and places past the end of the array have no chance.
    """
    clock = death_rate(regime, regime.agents + places)
    if clock * duration <= 0:
        return chance
    weights = poisson_weights(clock * duration, regime.tiny)
    size = min(len(chance) + len(weights), places + 1)
    work = np.zeros((4, size))
    down, old, new, final = work[0], work[1], work[2], work[3]
    for place in range(size):
        down[place] = death_rate(regime, regime.agents + place) / clock
    reach = min(len(chance), size)
    add_scaled(old, 1.0, chance[:reach])
    new[0] = 1.0
    for weight in weights:
        add_scaled(final, weight, old[:reach])
        reach = min(reach + 1, size)
        _look_back(new[1:reach], old, down)
        old, new = new, old
    return final[: _trim(final, final, 0, size, regime.tiny)[1]]


@hot
def drains(regime: Regime, cohort: Cohort, duration: float, negligible: float) -> bool:
    """Whether a cohort is all but sure to be out of the queue within `duration` (Chernoff)."""
    if regime.agents == 0:
        return False
    answers = death_rate(regime, regime.agents) * duration
    left = 0.0
    for i in range(len(cohort.count)):
        share = min((cohort.first + i - regime.agents) / answers, 1.0)
        left += cohort.count[i] * math.exp(-answers * (1 - share + share * math.log(share))) if share else 0.0
    return left <= negligible


@hot
def answer_all(regime: Regime, cohort: Cohort, totals: Floats) -> None:
    """Add the answers and the waits of a cohort to `totals`, if the regime lasts until it has gone."""
    wait = 0.0  # of a call at this rank that is answered
    for rank in range(regime.agents + 1, cohort.first + len(cohort.count)):
        wait += 1 / death_rate(regime, rank)
        if rank >= cohort.first:
            i, chance = rank - cohort.first, death_rate(regime, regime.agents) / death_rate(regime, rank)
            totals[ANSWERED_LATER] += chance * cohort.count[i]
            totals[WAIT] += chance * (cohort.waited[i] + cohort.count[i] * wait)
