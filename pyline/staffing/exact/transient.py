"""Moving the number of calls present, and a cohort of waiting calls, through time at constant rates.

The chain is solved on a window of states, and probability that leaves it is lost. The loss is measured,
and the window is widened until it is negligible, so the state space follows the load by itself.
"""

import math

import numpy as np

from pyline.checks import Floats
from pyline.jit import cold, jitable
from pyline.staffing.exact.regimes import (
    ANSWERED_LATER,
    WAIT,
    Band,
    Cohort,
    Regime,
    add_scaled,
    answer_all,
    death_rate,
    significant,
)
from pyline.staffing.exact.series import chebyshev_series, power_series

_FEW_JUMPS = 15.0  # below this, Chebyshev polynomials save nothing
_MOST_GROWTH = 1.0  # of a term of their series; beyond it they would lose digits
_MOST_SKEW = 1e60  # beyond it they need as many terms as powers do
OLD, NEW, FINAL, INTEGRAL = range(4)  # rows of the work arrays, whose first and last entries stay empty
COUNT, WAITED, FINAL_COUNT, FINAL_WAITED = range(4)


@jitable(_nrt=False, fastmath={"contract"})
def jump(regime: Regime, base: int, up: float, tick: float, old: Floats, new: Floats, doubled: bool) -> None:
    """Set `new` to P `old` or, if `doubled`, to 2 P `old` - `new`. Entry i is state `base + i`.

    `tick` is the mean time between jumps. Rates are worked out in place, as memory is the slow part.
    """
    factor, kept = (2.0, -1.0) if doubled else (1.0, 0.0)
    queue, full, start, end = regime.agents - base, regime.limit - base, 1, len(old) - 1
    while start < end:  # with idle agents, with a queue, and with no room
        stop = min(end, queue if start < queue else end, full if start < full else end)
        births = factor * up if start < full else 0.0
        lowest = factor * tick * death_rate(regime, base + start)
        slope = factor * tick * (regime.service_rate if start < queue else regime.abandon_rate)
        source, target, stay = old[start - 1 :], new[start:stop], factor - births
        for i in range(len(target)):
            down, next_down = lowest, lowest
            if slope:  # the compiler makes a shorter loop for a queue that nobody leaves
                down = lowest + slope * np.int32(i)
                next_down = down + slope
            inflow = kept * target[i] + births * source[i] + next_down * source[i + 2]
            target[i] = inflow + (stay - down) * source[i + 1]
        start = stop
    if 0 < full < end:
        new[full] += factor * up * old[full - 1]


@jitable(_nrt=False, fastmath={"contract"})
def _accumulate(work: Floats, series: Floats, k: int) -> None:
    """Add terms k and k + 1, which are in the rows OLD and NEW."""
    old, new, final, integral = work[OLD], work[NEW], work[FINAL], work[INTEGRAL]
    weight, tail = series[0, k], series[1, k]
    next_weight, next_tail = (series[0, k + 1], series[1, k + 1]) if k + 1 < series.shape[1] else (0.0, 0.0)
    for i in range(len(old)):
        final[i] += weight * old[i] + next_weight * new[i]
        integral[i] += tail * old[i] + next_tail * new[i]


@jitable(_nrt=False, fastmath={"contract"})
def _move_cohort(
    regime: Regime, first: int, tick: float, series: Floats, k: int, ranks: Floats, totals: Floats
) -> None:
    """Add term k of the series for a cohort whose entry 0 is rank `first`, and make its next jump."""
    count, waited = ranks[COUNT], ranks[WAITED]
    if first == regime.agents + 1:
        answers = series[1, k] * tick * death_rate(regime, regime.agents)
        totals[ANSWERED_LATER] += answers * count[0]
        totals[WAIT] += answers * waited[0]
    if series[0, k] > 0:
        add_scaled(ranks[FINAL_COUNT], series[0, k], count)
        add_scaled(ranks[FINAL_WAITED], series[0, k], waited)
    lowest, slope = death_rate(regime, first) * tick, regime.abandon_rate * tick
    for i in range(len(count) - 1):
        down = lowest + slope * np.int32(i)
        waited[i] += down * (waited[i + 1] - waited[i]) + tick * count[i]
    for i in range(len(count) - 1):
        count[i] += (lowest + slope * np.int32(i)) * (count[i + 1] - count[i])


@cold
def edge_of(regime: Regime, arrival_rate: float, state: Band, direction: int, most: int) -> int:
    """Return the last state in a direction that the chain is likely to reach, at most `most` past its band.

    Outside the band, probabilities stay below the stationary ones scaled to cover it.
    """
    last = state.first + len(state.values) - 1
    present, end = (state.first, last) if direction > 0 else (last, state.first)
    barrier = min(end + most, max(end, regime.limit)) if direction > 0 else max(end - most, 0)
    level = 0.0
    while present != barrier:
        if state.first <= present <= last:
            level = max(level, state.values[present - state.first])
        if level > 0 and direction > 0:
            level *= arrival_rate / death_rate(regime, present + 1)
        elif level > 0:
            level *= death_rate(regime, present) / (arrival_rate if present <= regime.limit else 0.0)
        level = level if level < 1 else 1.0  # also where a rate of 0 gave no bound
        present += direction
        if (present - end) * direction > 0 and level < regime.tiny / most:
            break
    return present


@cold
def _skew(regime: Regime, arrival_rate: float, base: int, values: Floats) -> float:
    """Return the norm of a state relative to the stationary law, which bounds its Chebyshev terms."""
    stationary = total = 1.0
    squares = values[1] ** 2
    for i in range(2, len(values) - 1):
        stationary *= (arrival_rate if base + i <= regime.limit else 0.0) / death_rate(regime, base + i)
        total += stationary
        squares += values[i] ** 2 / stationary
    return math.sqrt(squares * total)


@cold
def sum_series(
    regime: Regime, base: int, up: float, tick: float, series: Floats, chebyshev: bool, work: Floats
) -> bool:
    """Fill the rows FINAL and INTEGRAL from the row OLD. Return False if the terms grew too large."""
    old, new = work[OLD], work[NEW]
    for k in range(0, series.shape[1], 2):
        jump(regime, base, up, tick, old, new, chebyshev and k > 0)
        _accumulate(work, series, k)
        if chebyshev and k % 32 == 16:
            size = 0.0
            for value in old:
                size += abs(value)
            if not size * series[0, k] <= _MOST_GROWTH:
                return False
        jump(regime, base, up, tick, new, old, chebyshev)
    return True


@cold
def _sum_series_with_cohort(
    regime: Regime,
    base: int,
    up: float,
    tick: float,
    series: Floats,
    work: Floats,
    first: int,
    ranks: Floats,
    totals: Floats,
) -> None:
    """As `sum_series` in powers, while calls that must wait join a cohort whose entry 0 is rank `first`."""
    start, stop = max(first - 1 - base, 1), min(regime.limit - base, work.shape[1] - 1)
    joining = ranks[COUNT][start + base + 1 - first :]
    for k in range(series.shape[1]):
        old, new = work[k % 2], work[1 - k % 2]
        _move_cohort(regime, first, tick, series, k, ranks, totals)
        add_scaled(joining, up, old[start : max(start, stop)])
        jump(regime, base, up, tick, old, new, False)
        if k % 2 == 0:
            _accumulate(work, series, k)


@cold
def safe_duration(regime: Regime, arrival_rate: float, state: Band) -> float:
    """Return how long one call of `advance` should be, so that the state does not drift too far in it."""
    mean = 0.0
    for i in range(len(state.values)):
        mean += i * state.values[i]
    centre = state.first + int(mean)
    deaths = death_rate(regime, centre)
    births = arrival_rate if centre < regime.limit else min(arrival_rate, deaths)
    drift = (births - deaths) / (births + deaths) if births + deaths else 0.0
    jumps = 5 / max(drift**2, 1e-4) if drift**2 < 0.03 else max(400.0, len(state.values))
    return jumps / max(arrival_rate + death_rate(regime, state.first + len(state.values)), 1e-300)


@jitable
def _ranks_of(cohort: Cohort, first: int, last: int) -> Floats:
    ranks = np.zeros((4, max(last - first, 0) + 2))
    add_scaled(ranks[COUNT][cohort.first - first :], 1.0, cohort.calls)
    add_scaled(ranks[WAITED][cohort.first - first :], 1.0, cohort.waited)
    return ranks


@jitable
def _still_waiting(first: int, ranks: Floats, tiny: float) -> Cohort:
    low, high = significant(ranks[FINAL_COUNT], tiny)
    return Cohort(first + low, ranks[FINAL_COUNT][low:high], ranks[FINAL_WAITED][low:high])


@cold
def _window(
    regime: Regime, arrival_rate: float, duration: float, state: Band, spread: float
) -> tuple[int, int]:
    """Return the lowest and the highest state to solve on, at most `spread` deviations past the drift."""
    fastest, slowest = death_rate(regime, state.first + len(state.values)), death_rate(regime, state.first)
    noise = spread * (math.sqrt((arrival_rate + fastest) * duration) + 2)
    fall = max(slowest - (arrival_rate if state.first < regime.limit else 0), 0.0) * duration + noise
    rise = max(arrival_rate - fastest, 0.0) * duration + noise
    bottom = edge_of(regime, arrival_rate, state, -1, int(fall))
    return bottom, edge_of(regime, arrival_rate, state, 1, int(rise))


@jitable
def advance(
    regime: Regime, arrival_rate: float, duration: float, state: Band, cohort: Cohort, follow: bool
) -> tuple[Band, Band, Cohort, Floats]:
    """Return the state after `duration`, its integral over time, a cohort, and the totals of that cohort.

    With `follow`, new calls that must wait join `cohort`, which moves along. Otherwise it must be empty.
    """
    spread, may_use_chebyshev, has_cohort = 2.0, not follow, len(cohort.calls) > 0
    while True:
        bottom, top = _window(regime, arrival_rate, duration, state, spread)
        last_rank = max(top + 1, cohort.first + len(cohort.calls) if has_cohort else 0)
        tick = 1 / max(arrival_rate + death_rate(regime, last_rank), 1 / duration)
        base, jumps, up, skew = bottom - 1, duration / tick, arrival_rate * tick, np.inf
        work, totals = np.zeros((4, top - base + 2)), np.zeros(WAIT + 1)
        add_scaled(work[OLD][state.first - base :], 1.0, state.values)
        if may_use_chebyshev and jumps > _FEW_JUMPS:
            skew = _skew(regime, arrival_rate, base, work[OLD])
        chebyshev = skew < _MOST_SKEW
        if chebyshev:
            series = chebyshev_series(jumps, regime.tiny * jumps / skew)
        else:
            series = power_series(jumps, regime.tiny)
        first = max(regime.agents + 1, min(cohort.first if has_cohort else top, bottom) - series.shape[1])
        ranks = _ranks_of(cohort, first, last_rank if follow else first)
        if follow:
            _sum_series_with_cohort(regime, base, up, tick, series, work, first, ranks, totals)
        elif not sum_series(regime, base, up, tick, series, chebyshev, work):
            may_use_chebyshev = False
            continue
        lost = tick * death_rate(regime, bottom) * work[INTEGRAL, 1]
        lost += up * work[INTEGRAL, -2] if top < regime.limit else 0.0
        if lost <= regime.tiny * (jumps / 2 + 30) or spread > jumps + 100:  # no path goes further
            break
        spread *= 2
    low, high = significant(work[FINAL], regime.tiny * (jumps / 4 + 10))
    after, time_in = Band(base + low, work[FINAL][low:high]), Band(bottom, np.zeros(top - base))
    add_scaled(time_in.values, tick, work[INTEGRAL][1:-1])
    return after, time_in, _still_waiting(first, ranks, regime.tiny), totals


@jitable
def _after_poisson_answers(regime: Regime, duration: float, cohort: Cohort) -> Cohort:
    """If nobody abandons, every call moves up the queue by the same Poisson number of places."""
    weights = power_series(death_rate(regime, regime.agents) * duration, regime.tiny)[0]
    first = max(regime.agents + 1, cohort.first - len(weights))
    ranks = np.zeros((4, max(cohort.first + len(cohort.calls) - first, 0)))
    for moved in range(len(weights)):
        gone, place = max(first + moved - cohort.first, 0), max(cohort.first - moved - first, 0)
        if weights[moved] > 0:
            add_scaled(ranks[FINAL_COUNT][place:], weights[moved], cohort.calls[gone:])
            add_scaled(ranks[FINAL_WAITED][place:], weights[moved], cohort.waited[gone:])
    add_scaled(ranks[FINAL_WAITED], duration, ranks[FINAL_COUNT])
    return _still_waiting(first, ranks, regime.tiny)


@jitable
def advance_cohort(regime: Regime, duration: float, cohort: Cohort, totals: Floats) -> Cohort:
    """Return what is left of a cohort that nobody joins, and add its answers and waits to `totals`."""
    if regime.abandon_rate == 0 and regime.agents > 0 and len(cohort.calls):
        left = _after_poisson_answers(regime, duration, cohort)
        answer_all(regime, cohort, 1.0, totals)
        answer_all(regime, left, -1.0, totals)
        return left
    while duration > 0 and len(cohort.calls):
        last = cohort.first + len(cohort.calls) - 1
        tick = 1 / max(death_rate(regime, last), 1 / duration)
        step = min(duration, tick * max(200, len(cohort.calls)))
        series = power_series(step / tick, regime.tiny)
        first = max(regime.agents + 1, cohort.first - series.shape[1])
        ranks = _ranks_of(cohort, first, last)
        for k in range(series.shape[1]):
            _move_cohort(regime, first, tick, series, k, ranks, totals)
        cohort, duration = _still_waiting(first, ranks, regime.tiny), duration - step
    return cohort
