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
ON_TIME, DELAYED, BLOCKED, ANSWERED_LATER, WAIT, QUEUE_TIME, BUSY_TIME, DROPPED = range(8)
TOTALS = 8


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
    """By rank from `first`: the expected number of an interval's calls still waiting, and their wait so far."""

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
    mode = int(mean)
    weights = np.zeros(mode + 60 + int(12 * math.sqrt(mean)))
    weights[mode] = total = 1.0
    k = mode
    while k > 0 and weights[k] > tiny:
        weights[k - 1] = weights[k] * (k / mean)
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
def _jump(new: Floats, old: Floats, up: Floats, stay: Floats, down: Floats) -> None:
    """One jump of the uniformized chain. `old` starts one state below `new`, as `up` does."""
    for i in range(len(new)):
        new[i] = up[i] * old[i] + stay[i] * old[i + 1] + down[i] * old[i + 2]


@hot
def _move_up_the_queue(count: Floats, waited: Floats, down: Floats, tick: float) -> None:
    for i in range(len(down)):
        waited[i] += down[i] * (waited[i + 1] - waited[i]) + tick * count[i]
        count[i] += down[i] * (count[i + 1] - count[i])


@hot
def _join_the_queue(count: Floats, up: Floats, state: Floats) -> None:
    for i in range(len(count)):
        count[i] += up[i] * state[i]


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
    clock = max(arrival_rate + death_rate(regime, top + 1), 1 / duration)
    weights = poisson_weights(clock * duration, regime.tiny)

    base = max(bottom - len(weights), 0) - 1  # cell i is state base + i; both end cells stay empty
    size = top - base + 3
    work = np.zeros((11, size))
    up, stay, down, old, new, final, integral = work[0], work[1], work[2], work[3], work[4], work[5], work[6]
    count, waited, final_count, final_waited = work[7], work[8], work[9], work[10]
    for i in range(1, size):
        up[i] = arrival_rate / clock if base + i < regime.limit else 0.0
        down[i] = death_rate(regime, base + i) / clock
        stay[i] = 1 - up[i] - down[i]
    low, high = (state.first - base, state.first - base + present) if present else (1, 1)
    front, back = (cohort.first - base, cohort.first - base + waiting) if waiting else (1, 1)
    add_scaled(old[low:], 1.0, state.values)
    add_scaled(count[front:], 1.0, cohort.count)
    add_scaled(waited[front:], 1.0, cohort.waited)
    head = max(regime.agents + 1 - base, 1)  # the first waiting rank in the window
    answer_rate = regime.agents * regime.service_rate if base + head == regime.agents + 1 else 0.0

    later = weights.sum()  # the chance of more than k jumps, which weighs jump k in integrals over time
    for weight in weights:
        later -= weight
        if weight > 0:
            add_scaled(final[low:], weight, old[low:high])
            add_scaled(final_count[front:], weight, count[front:back])
            add_scaled(final_waited[front:], weight, waited[front:back])
        add_scaled(integral[low:], max(later, 0.0) / clock, old[low:high])
        if front < back:
            if front == head:
                totals[ANSWERED_LATER] += later / clock * answer_rate * count[head]
                totals[WAIT] += later / clock * answer_rate * waited[head]
            front = max(front - 1, head)
            _move_up_the_queue(count[front:], waited[front:], down[front:back], 1 / clock)
        if follow and high >= head:
            start, stop = max(low + 1, head), min(high + 1, size - 1)
            _join_the_queue(count[start:stop], up[start - 1 :], old[start - 1 :])
            front, back = (min(front, start), max(back, stop)) if front < back else (start, stop)
        front, back = _trim(count, waited, front, back, regime.tiny)
        if low < high:
            low, high = max(low - 1, 1), min(high + 1, size - 2)
            _jump(new[low:high], old[low - 1 :], up[low - 1 :], stay[low:], down[low + 1 :])
            old, new = new, old
            low, high = _trim(old, new, low, high, regime.tiny)
        elif front >= back:
            break

    low, high = _trim(final, final, 1, size, regime.tiny)
    if present:
        kept = final.sum()
        totals[DROPPED] += abs(1 - kept)
        scale(final, 1 / kept)
    front, back = _trim(final_count, final_waited, 1, size, regime.tiny)
    return (
        Band(base + low, final[low:high].copy()),
        Band(base + 1, integral[1:]),
        Cohort(base + front, final_count[front:back].copy(), final_waited[front:back].copy()),
    )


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
