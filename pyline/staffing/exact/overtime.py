"""Work done outside a plan's hours: calls finished after a shift, and the calls left at closing time."""

import numpy as np

from pyline.checks import Floats
from pyline.staffing.exact.regimes import Band
from pyline.staffing.exact.timetable import Timetable


def handle_times_left(timetable: Timetable) -> Floats:
    """Return the mean time that a call in progress still takes, from the start of each period."""
    rates = timetable.service_rates
    if (rates == rates[0]).all():
        return 1 / rates
    decays = rates * np.diff(timetable.edges)
    ended, left = -np.expm1(-decays), np.zeros(len(rates) + 1)
    for period in reversed(range(len(rates))):
        left[period] = left[period + 1] + (1 / rates[period] - left[period + 1]) * ended[period]
    past_the_end = left[0] / -np.expm1(-decays.sum()) if timetable.periodic else 1 / rates[-1]
    return left[:-1] + past_the_end * np.exp(-np.cumsum(decays[::-1])[::-1])


def calls_taken_along(state: Band, before: int, after: int) -> float:
    """Return the mean number of agents who are busy as their shift ends. Idle agents leave first."""
    return float(np.maximum(np.minimum(state.present(), before) - after, 0) @ state.values)


def work_left(state: Band, agents: int, service_rate: float, abandon_rate: float) -> float:
    """Return the mean time that a team works to clear a state. Callers who abandon first need none."""
    present = state.present()
    if abandon_rate == 0:
        return float(present @ state.values) / service_rate
    places = np.arange(1, max(present[-1] - agents, 0) + 1)
    answered = np.append(0, np.cumsum(agents / (agents + places * abandon_rate / service_rate)))
    calls = np.minimum(present, agents) + answered[np.maximum(present - agents, 0)]
    return float(calls @ state.values) / service_rate
