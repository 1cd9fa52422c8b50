"""Periods in which agents and handle time are constant, and what happens where one gives way to the next."""

import math
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats, Ints
from pyline.jit import cold, jitable
from pyline.staffing.exact.regimes import ANSWERED_LATER, WAIT, Band, Cohort, Regime


class Timetable(NamedTuple):
    """Periods are numbered on past the last: either they repeat, or the last never ends."""

    edges: Floats
    service_rates: Floats
    agents: Ints
    abandon_rate: float
    lines: int
    waiting_room: int
    exhaustive: bool
    periodic: bool
    tiny: float


@cold
def regime_of(timetable: Timetable, period: int) -> Regime:
    periods = len(timetable.agents)
    index = period % periods if timetable.periodic else min(max(period, 0), periods - 1)
    agents = timetable.agents[index]
    limit = min(timetable.lines, agents + timetable.waiting_room)
    return Regime(agents, timetable.service_rates[index], timetable.abandon_rate, limit, timetable.tiny)


@cold
def end_of(timetable: Timetable, period: int) -> float:
    periods = len(timetable.agents)
    if not timetable.periodic and period >= periods - 1:
        return math.inf
    return timetable.edges[period % periods + 1] + period // periods * timetable.edges[periods]


@cold
def places_gained(timetable: Timetable, period: int) -> int:
    """How far the queue moves up as a period begins. Interrupted calls push it back."""
    change = regime_of(timetable, period).agents - regime_of(timetable, period - 1).agents
    return max(change, 0) if timetable.exhaustive else change


@jitable
def change_shift(
    timetable: Timetable, period: int, state: Band, cohort: Cohort, totals: Floats
) -> tuple[Band, Cohort]:
    """Let new agents answer the head of the queue, or leaving agents take their calls with them."""
    agents, before = regime_of(timetable, period).agents, regime_of(timetable, period - 1).agents
    first = cohort.first
    if timetable.exhaustive and agents < before:
        first -= before - agents
        lowest = state.first - max(min(state.first, before) - agents, 0)
        values, size = np.zeros(len(state.values)), 0
        for i in range(len(values)):
            present = state.first + i
            size = present - max(min(present, before) - agents, 0) - lowest + 1
            values[size - 1] += state.values[i]
        state = Band(lowest, values[:size])
    answered = min(max(agents + 1 - first, 0), len(cohort.calls))
    for i in range(answered):
        totals[ANSWERED_LATER] += cohort.calls[i]
        totals[WAIT] += cohort.waited[i]
    return state, Cohort(first + answered, cohort.calls[answered:], cohort.waited[answered:])
