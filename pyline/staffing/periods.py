"""The exact solution of one period, in which agents and handle time are constant but arrivals need not be."""

import math
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats, Ints
from pyline.jit import cold, jitable, kernel
from pyline.staffing.deadlines import Calls, answered_in_time
from pyline.staffing.regimes import (
    ARRIVALS,
    DROPPED,
    ON_TIME,
    Band,
    Cohort,
    Regime,
    add_scaled,
    answer_all,
    death_rate,
    drains,
    joiners,
    tally,
    whole_queue,
)
from pyline.staffing.timetable import Timetable, change_shift, end_of, regime_of
from pyline.staffing.transient import advance, advance_cohort, safe_duration


class Model(NamedTuple):
    """A stretch of open hours. Arrivals come in steps of constant rate."""

    timetable: Timetable
    first_steps: Ints  # of each period
    step_edges: Floats
    arrival_rates: Floats
    rules: Floats  # from gauss_rules
    tolerance: float


@jitable
def _renormalised(state: Band, totals: Floats) -> Band:
    kept, values = 0.0, np.zeros(len(state.values))
    for value in state.values:
        kept += value
    totals[DROPPED] += abs(1 - kept)
    add_scaled(values, 1 / kept, state.values)
    return Band(state.first, values)


@cold
def _time_to_drain(regime: Regime, state: Band) -> float:
    """Guess how long the calls that arrive now may have to wait."""
    places = max(state.first + len(state.values) - regime.agents, 0) + 20
    return (places + 2 * math.sqrt(places)) / death_rate(regime, regime.agents)


@kernel
def solve_period(
    model: Model, period: int, state: Band, cohort: Cohort, threshold: float, waits: bool, totals: Floats
) -> tuple[Band, Cohort]:
    """Take the state and the waiting cohort from just before a period to its end, adding to `totals`.

    A negative `threshold` skips the service level. With an empty state, only the cohort moves.
    Following a cohort is slow, so waits that surely end within the period come from closed forms.
    """
    timetable, negligible = model.timetable, model.tolerance * totals[ARRIVALS]
    regime, index = regime_of(timetable, period), period % len(timetable.agents)
    state, cohort = change_shift(timetable, period, state, cohort, totals)
    time, end = timetable.edges[index], timetable.edges[index + 1]
    is_endless = len(state.values) == 0 and end_of(timetable, period) == math.inf
    if drains(regime, cohort, math.inf if is_endless else end - time, negligible):
        answer_all(regime, cohort, 1.0, totals)
        cohort = Cohort(cohort.first, cohort.calls[:0], cohort.waited[:0])
    if len(state.values) == 0:
        return state, advance_cohort(regime, end - time, cohort, totals)
    follow = len(cohort.calls) > 0
    # If nobody abandons and the queue turns over, the cohort at the end is simply the whole queue.
    turns_over = waits and not follow and regime.abandon_rate == 0 and totals[ARRIVALS] > 1
    turns_over = turns_over and drains(regime, whole_queue(regime, state), end - time, negligible)

    step, last = model.first_steps[index], period
    while time < end:
        while model.step_edges[step + 1] <= time:
            step += 1
        arrival_rate = model.arrival_rates[step]
        stop, longest = model.step_edges[step + 1], safe_duration(regime, arrival_rate, state)
        if stop - time > longest:
            stop = time + (stop - time) / math.ceil((stop - time) / longest)
        if waits and not turns_over and not follow:
            early = end - _time_to_drain(regime, state)
            follow = early < time + (stop - time) / 4
            stop = stop if follow else min(stop, early)
        is_timed = threshold >= 0 and arrival_rate > 0
        if is_timed:  # stop where the deadlines pass from period `last` to the next
            while end_of(timetable, last) - threshold <= time:
                last += 1
            stop = min(stop, end_of(timetable, last) - threshold)
        after, time_in, waiting, cohort_totals = advance(
            regime, arrival_rate, stop - time, state, cohort, follow
        )
        if follow:
            cohort = waiting
            add_scaled(totals, 1.0, cohort_totals)
        elif waits:
            joined = joiners(regime, arrival_rate, time_in)
            follow = not turns_over and not drains(regime, joined, end - stop, negligible)
            if follow:
                continue
            answer_all(regime, joined, 1.0, totals)
        tally(regime, arrival_rate, time_in, totals)
        if is_timed:
            calls = Calls(arrival_rate, time, stop - time, threshold, period, last)
            totals[ON_TIME] += answered_in_time(timetable, calls, state, time_in, model.rules, negligible / 4)
        state, time = _renormalised(after, totals), stop

    if turns_over:  # take back what lies in later periods
        cohort = whole_queue(regime, state)
        answer_all(regime, cohort, -1.0, totals)
    return state, cohort
