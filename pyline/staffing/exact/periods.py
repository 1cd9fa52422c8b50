"""The exact solution of one period, in which agents and handle time are constant but arrivals need not be."""

import math
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats, Ints
from pyline.jit import cold, jitable, kernel
from pyline.staffing.exact.deadlines import Calls, answered_in_time
from pyline.staffing.exact.regimes import (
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
    significant,
    tally,
    whole_queue,
)
from pyline.staffing.exact.timetable import Timetable, change_shift, end_of, regime_of
from pyline.staffing.exact.transient import advance, advance_cohort, safe_duration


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


@cold
def _add(cohort: Cohort, factor: float, part: Cohort) -> None:
    """Add in a part of the same queue, whose ranks past those of `cohort` hold only rounding."""
    offset = max(part.first - cohort.first, 0)
    size = max(min(len(part.calls), len(cohort.calls) - offset), 0)
    add_scaled(cohort.calls[offset:], factor, part.calls[:size])
    add_scaled(cohort.waited[offset:], max(factor, 0.0), part.waited[:size])


@cold
def _hand_over(state: Band, cohort: Cohort, tiny: float, out: Floats) -> tuple[int, int, int, int]:
    low, high = significant(cohort.calls, tiny)
    if max(len(state.values), high - low) <= out.shape[1]:
        add_scaled(out[0], 1.0, state.values)
        add_scaled(out[1], 1.0, cohort.calls[low:high])
        add_scaled(out[2], 1.0, cohort.waited[low:high])
    return state.first, len(state.values), cohort.first + low, high - low


def solve_period(
    model: Model, period: int, state: Band, cohort: Cohort, threshold: float, waits: bool, totals: Floats
) -> tuple[Band, Cohort]:
    """Take the state and the waiting cohort from just before a period to its end, adding to `totals`.

    A negative `threshold` skips the service level. With an empty state, only the cohort moves.
    """
    # The kernel returns only numbers, as numba can crash on Ctrl-C while it builds an array to return.
    room, before = 2 * max(len(state.values), len(cohort.calls)) + 400, totals.copy()
    while True:
        out = np.zeros((3, room))
        first, states, rank, ranks = _solve_period(
            model, period, state, cohort, threshold, waits, totals, out
        )
        if max(states, ranks) <= room:
            return Band(first, out[0, :states].copy()), Cohort(rank, out[1, :ranks], out[2, :ranks])
        room, totals[:] = max(states, ranks), before


@kernel
def _solve_period(
    model: Model,
    period: int,
    state: Band,
    cohort: Cohort,
    threshold: float,
    waits: bool,
    totals: Floats,
    out: Floats,
) -> tuple[int, int, int, int]:
    """Following new calls through the queue is slow, so closed forms take over wherever they can."""
    timetable, negligible = model.timetable, model.tolerance * totals[ARRIVALS]
    regime, index = regime_of(timetable, period), period % len(timetable.agents)
    state, cohort = change_shift(timetable, period, state, cohort, totals)
    time, end = timetable.edges[index], timetable.edges[index + 1]
    length, nobody = end - time, Cohort(cohort.first, cohort.calls[:0], cohort.waited[:0])
    is_endless = len(state.values) == 0 and end_of(timetable, period) == math.inf
    if drains(regime, cohort, math.inf if is_endless else length, negligible):
        answer_all(regime, cohort, 1.0, totals)
        cohort = nobody
    if len(state.values) == 0:
        return _hand_over(state, advance_cohort(regime, length, cohort, totals), regime.tiny, out)
    # If nobody abandons, the new calls still waiting at the end are the whole queue less the older ones.
    longest_queue = state.first + len(state.values) - regime.agents
    is_short = longest_queue < 4 * death_rate(regime, regime.agents) * length + 500
    is_patient = regime.abandon_rate == 0 and regime.agents > 0
    by_difference = waits and is_patient and is_short and totals[ARRIVALS] > 1
    older, own_older = nobody, nobody
    if by_difference:
        older = advance_cohort(regime, length, whole_queue(regime, state), np.zeros(len(totals)))
        own_older, cohort = advance_cohort(regime, length, cohort, totals), nobody
    follow = len(cohort.calls) > 0

    step, last = model.first_steps[index], period
    while time < end:
        while model.step_edges[step + 1] <= time:
            step += 1
        arrival_rate = model.arrival_rates[step]
        stop, longest = model.step_edges[step + 1], safe_duration(regime, arrival_rate, state)
        if stop - time > longest:
            stop = time + (stop - time) / math.ceil((stop - time) / longest)
        if waits and not by_difference and not follow:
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
            follow = not by_difference and not drains(regime, joined, end - stop, negligible)
            if follow:
                continue
            answer_all(regime, joined, 1.0, totals)
        tally(regime, arrival_rate, time_in, totals)
        if is_timed:
            calls = Calls(arrival_rate, time, stop - time, threshold, period, last)
            totals[ON_TIME] += answered_in_time(timetable, calls, state, time_in, model.rules, negligible / 4)
        state, time = _renormalised(after, totals), stop

    if by_difference:
        cohort = whole_queue(regime, state)
        _add(cohort, -1.0, older)
        answer_all(regime, cohort, -1.0, totals)  # take back what lies in later periods
        _add(cohort, 1.0, own_older)
    return _hand_over(state, cohort, regime.tiny, out)
