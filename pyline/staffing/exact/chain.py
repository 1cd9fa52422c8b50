"""The time-varying birth-death chain of one stretch of open hours, solved interval by interval."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats, Ints
from pyline.engines.output.replications import checkpoint
from pyline.errors import LimitError, ToleranceError, UnstableError
from pyline.staffing.exact import overtime
from pyline.staffing.exact.backlog import Backlog, margin
from pyline.staffing.exact.deadlines import gauss_rules
from pyline.staffing.exact.periods import Model, solve_period
from pyline.staffing.exact.regimes import (
    ANSWERED_LATER,
    ARRIVALS,
    BLOCKED,
    BUSY_TIME,
    DELAYED,
    DROPPED,
    ON_TIME,
    QUEUE_TIME,
    TOTALS,
    WAIT,
    Band,
    Cohort,
)
from pyline.staffing.exact.steady import MOST_PRESENT, stationary
from pyline.staffing.exact.timetable import Timetable
from pyline.staffing.stretches import Stretch, earlier_cycle
from pyline.staffing.study import Study

MOST_CYCLES = 20_000
EMPTY = Band(0, np.ones(1))
_NO_STATE = Band(0, np.zeros(0))
_NO_COHORT = Cohort(0, np.zeros(0), np.zeros(0))
_NO_THRESHOLD = -1.0
_LONG_BACKLOG = 24  # periods; a shorter one is quicker to follow than to look up
_SHORTEST_LEAP = 48  # intervals
_LONGEST_LEAP = 1_000_000  # calls, which bounds its memory


class Outcome(NamedTuple):
    state: Band  # at the end of the interval
    measures: dict[str, float]
    reach: int  # the measures depend on the agents of this many later intervals
    dropped: float  # the probability that truncation lost


class Chain:
    """A stretch under a plan, which `staff` changes one interval at a time."""

    def __init__(self, stretch: Stretch, study: Study, agents: Ints) -> None:
        self.stretch, self.study, self.agents = stretch, study, agents.astype(np.int64)
        self.arrivals = stretch.integral(stretch.arrival_rates).tolist()
        self._total_arrivals = sum(self.arrivals)
        self._calls_per_agent = stretch.integral(stretch.service_rates)
        self._most_calls_per_agent = self._calls_per_agent.max()
        self._lengths = np.diff(stretch.edges).tolist()
        self._thresholds = study.thresholds
        self._deadline_reach = math.ceil(max(self._thresholds.values(), default=0) / min(self._lengths))
        changes = np.flatnonzero(np.diff(stretch.service_rates)) + 1
        first_steps = np.union1d(stretch.first_steps, changes)
        self._first_periods = np.searchsorted(first_steps, stretch.first_steps).tolist()
        periods = np.diff(self._first_periods)
        self._interval_of = np.repeat(np.arange(len(agents)), periods).tolist()
        jumps = 3 * self._total_arrivals + 200 * len(stretch.arrival_rates)
        self._timetable = Timetable(
            edges=stretch.step_edges[first_steps],
            service_rates=stretch.service_rates[first_steps[:-1]],
            agents=np.repeat(self.agents, periods),
            abandon_rate=study.abandon_rate,
            lines=study.lines,
            waiting_room=study.waiting_room,
            exhaustive=study.end_of_shift == "exhaustive",
            periodic=stretch.start == "periodic",
            tiny=study.tolerance / (3 * max(jumps, 1e5)),  # a jump may lose about twice this
        )
        steps = first_steps, stretch.step_edges, stretch.arrival_rates
        self._model = Model(self._timetable, *steps, gauss_rules(), study.tolerance)
        self._handle_times_left = overtime.handle_times_left(self._timetable)
        self._backlog: Backlog | None = None
        calls_per_period = float(self.agents @ self._calls_per_agent) / len(self._interval_of)
        self._long_queue = _LONG_BACKLOG * calls_per_period if study.patience is None else math.inf

    def staff(self, interval: int, agents: int) -> None:
        self.agents[interval], self._backlog = agents, None
        self._timetable.agents[self._first_periods[interval] : self._first_periods[interval + 1]] = agents

    def first_state(self, guess: Band = EMPTY) -> Band:
        """Return the state at the start. A good `guess` speeds up a periodic start."""
        if self.stretch.start == "empty":
            return EMPTY
        if self.stretch.start == "periodic" and self.study.earlier_volume != 1:
            return Chain(*earlier_cycle(self.stretch, self.study), self.agents).first_state(guess)
        if not self.is_stable():
            where = "its first interval" if self.stretch.start == "steady" else "the whole cycle"
            raise UnstableError(
                f"no {self.stretch.start} start exists at {self.stretch.labels[0]}: over {where} the agents "
                "cannot keep up with the calls. Add agents, give a patience or use --start empty"
            )
        if self.stretch.start == "periodic":
            return self.repeating_state(guess, self.study.tolerance / 10)
        rates = self.stretch.arrival_rates[0], self.stretch.service_rates[0]
        return stationary(*rates, int(self.agents[0]), self.study, self._timetable.tiny)

    def is_stable(self) -> bool:
        """Whether the state at the start exists, which it always does if the system starts empty."""
        stretch = self.stretch
        if stretch.start == "empty" or self.study.patience or self.study.is_bounded:
            return True
        if stretch.start == "steady":
            load = float(stretch.arrival_rates[0] / stretch.service_rates[0])
            return load == 0 or load < int(self.agents[0])
        capacity = float(self.agents @ self._calls_per_agent) * (1 - 1e-12)
        if self._timetable.exhaustive and capacity <= self._total_arrivals:  # leaving agents take calls away
            capacity += int(np.maximum(np.roll(self.agents, 1) - self.agents, 0).sum())
        return self._total_arrivals == 0 or self._total_arrivals < capacity

    def repeating_state(self, state: Band, tolerance: float) -> Band:
        change = math.inf
        for _ in range(MOST_CYCLES):
            before, previous_change = state, change
            for interval in range(len(self.agents)):
                state = self.step(interval, state)
            change = distance(before, state)
            ratio = change / previous_change if previous_change < math.inf else 0.999
            if change <= max(tolerance * (1 - ratio), 1e-14):
                return state
        raise ToleranceError(
            f"the queue has not settled after {MOST_CYCLES:,} cycles, as the agents barely keep up. "
            "Add agents or use --start empty"
        )

    def step(self, interval: int, state: Band) -> Band:
        """Return the state at the end of an interval, with no measures."""
        return self._run(interval, state, _NO_THRESHOLD, False)[0]

    def solve(self, interval: int, state: Band, waits: bool = True) -> Outcome:
        """Measure an interval. Without `waits`, skip the mean wait and abandonment, which cost the most."""
        thresholds = list(self._thresholds.values()) or [_NO_THRESHOLD]
        end, cohort, totals = self._run(interval, state, thresholds[0], waits)
        last_period = self._follow(self._first_periods[interval + 1] - 1, cohort, totals)
        others = [self._run(interval, state, other, False)[2][ON_TIME] for other in thresholds[1:]]
        measures = self._measures(interval, totals.tolist(), [totals[ON_TIME], *others])
        cycles, period = divmod(last_period, len(self._interval_of))
        reach = cycles * len(self.agents) + self._interval_of[period] - interval
        return Outcome(end, measures, max(reach, self._deadline_reach), float(totals[DROPPED]))

    def _measures(self, interval: int, totals: list[float], on_time: list[float]) -> dict[str, float]:
        arrivals, length = self.arrivals[interval], self._lengths[interval]
        abandoned = max(totals[DELAYED] - totals[ANSWERED_LATER], 0) if self.study.patience else 0.0
        answered = arrivals - totals[BLOCKED] - abandoned
        measures = {
            name: _share(calls, arrivals) for name, calls in zip(self._thresholds, on_time, strict=False)
        }
        measures["mean_wait_s"] = totals[WAIT] / answered if answered > 1e-12 * arrivals else math.nan
        measures["delay"] = _share(totals[DELAYED], arrivals)
        measures["abandonment"] = _share(abandoned, arrivals)
        measures["blocking"] = _share(totals[BLOCKED], arrivals)
        measures["queue"] = totals[QUEUE_TIME] / length
        measures["occupancy"] = _share(totals[BUSY_TIME], int(self.agents[interval]) * length)
        return measures

    def outcomes(self, waits: bool) -> Iterator[Outcome]:
        """Measure every interval in turn, leaping over those in which the queue cannot empty."""
        interval, state, last = 0, self.first_state(), len(self.agents) - 1
        while interval <= last:
            stop = interval + _SHORTEST_LEAP
            if stop <= last and self._backlog_lasts(interval, stop, state) == stop:
                outcomes = self._leap(interval, self._backlog_lasts(interval, last, state), state)
            else:
                outcomes = [self.solve(interval, state, waits)]
            yield from outcomes
            interval, state = interval + len(outcomes), outcomes[-1].state

    def _backlog_lasts(self, first: int, stop: int, state: Band) -> int:
        """Return the interval, up to `stop`, before which every call is sure to be admitted and late."""
        if state.first <= self._long_queue or not self.agents.any():
            return first
        self._backlog = self._backlog or Backlog(self._timetable)
        moved = self._backlog.moves[self._first_periods[first : stop + 1]]
        moved, came = moved - moved[0], np.cumsum([0, *self.arrivals[first:stop]])
        reach = (self._most_calls_per_agent + self._timetable.exhaustive) * (self._deadline_reach + 1)
        head = self._backlog.most_agents * (1 + reach)  # no rank past it is answered in time
        noise, limit = (
            margin(came + moved + head),
            min(self.study.lines, self.study.waiting_room, MOST_PRESENT),
        )
        is_sure = (state.first + came - moved - noise > head)[:-1] & (came[1:] < _LONGEST_LEAP)
        is_sure &= state.first + len(state.values) + (came + noise)[1:] - moved[:-1] < limit
        return first + int(np.append(is_sure, False).argmin())

    def _leap(self, first: int, stop: int, state: Band) -> list[Outcome]:
        """Only the last state is whole. The others are its lowest point, at which all agents are busy too."""
        stretch, backlog, periods = self.stretch, Backlog(self._timetable), self._first_periods
        firsts = stretch.first_steps[first : stop + 1]
        edges, steps = stretch.step_edges[firsts[0] : firsts[-1] + 1], slice(firsts[0], firsts[-1])
        agents, lengths = np.repeat(self.agents[first:stop], np.diff(firsts)), np.diff(edges)
        calls, answers = (
            stretch.arrival_rates[steps] * lengths,
            agents * stretch.service_rates[steps] * lengths,
        )
        came = np.append(0, np.cumsum(calls))
        waits = backlog.waits_in_leap(periods[first], state, edges - edges[0], came)
        before = np.append(self.agents[first - 1 if first or self._timetable.periodic else 0], agents[:-1])
        taken = np.maximum(before - agents, 0) * self._timetable.exhaustive
        present = state.present() @ state.values + np.cumsum(calls - answers - taken) - (calls - answers) / 2
        sums = np.add.reduceat([calls * waits, (present - agents) * lengths], firsts[:-1] - firsts[0], axis=1)

        def is_never_answered(position: int) -> bool:
            chance = backlog.unanswered_after(periods[first], state, came[firsts[position + 1] - firsts[0]])
            return chance > self.study.tolerance

        sums[0, bisect_left(range(stop - first), True, key=is_never_answered) :] = math.inf
        end, outcomes = backlog.leap(periods[first], periods[stop], state, came[-1]), []
        for interval, (wait, queue_time) in enumerate(sums.T.tolist(), first):
            totals = [0.0] * TOTALS
            totals[WAIT], totals[QUEUE_TIME], totals[DELAYED] = wait, queue_time, self.arrivals[interval]
            totals[BUSY_TIME] = self.agents[interval] * self._lengths[interval]
            measures = self._measures(interval, totals, [0.0] * len(self._thresholds))
            outcomes.append(Outcome(Band(state.first, EMPTY.values), measures, len(self.agents), 0.0))
        return [*outcomes[:-1], outcomes[-1]._replace(state=end, dropped=abs(1 - end.values.sum()))]

    def overtime(self, interval: int, state: Band) -> float:
        """Return the mean seconds that an interval's agents work after it, from the state at its end."""
        team, following = int(self.agents[interval]), (interval + 1) % len(self.agents)
        if following == 0 and self.stretch.closes:
            return overtime.work_left(state, team, self.stretch.service_rates[-1], self.study.abandon_rate)
        if not self._timetable.exhaustive or self.agents[following] >= team:
            return 0.0
        calls = overtime.calls_taken_along(state, team, self.agents[following])
        return calls * self._handle_times_left[self._first_periods[following]]

    def _run(self, interval: int, state: Band, threshold: float, follow: bool) -> tuple[Band, Cohort, Floats]:
        checkpoint()
        cohort, totals = _NO_COHORT, np.zeros(TOTALS)
        totals[ARRIVALS] = self.arrivals[interval]
        for period in range(self._first_periods[interval], self._first_periods[interval + 1]):
            state, cohort = solve_period(self._model, period, state, cohort, threshold, follow, totals)
        if state.first + len(state.values) > MOST_PRESENT:
            where = self.stretch.labels[interval]
            raise LimitError(f"the queue passes the limit of {MOST_PRESENT:,} calls at {where}")
        return state, cohort, totals

    def _follow(self, period: int, cohort: Cohort, totals: Floats) -> int:
        """Follow the calls still waiting after `period` to their end, and return the period of that."""
        timetable = self._timetable
        if len(cohort.calls) and self._is_long_backlog(period, cohort):
            self._backlog = self._backlog or Backlog(timetable)
            unanswered = self._backlog.unanswered(period + 1, cohort.first, cohort.calls)
            wait, period = self._backlog.wait_of(period + 1, cohort)
            totals[WAIT] += wait if unanswered <= self.study.tolerance else math.inf
            return period
        while len(cohort.calls):
            is_last = not timetable.periodic and period >= len(timetable.agents) - 1
            if timetable.agents[-1] == 0 and (is_last or not timetable.agents.any()):
                if timetable.abandon_rate == 0 and cohort.calls.sum() > self.study.tolerance:
                    totals[WAIT] = math.inf  # no agent ever comes
                break
            period += 1
            checkpoint()
            cohort = solve_period(self._model, period, _NO_STATE, cohort, _NO_THRESHOLD, False, totals)[1]
        return period

    def _is_long_backlog(self, period: int, cohort: Cohort) -> bool:
        """Whether these calls will wait for many periods."""
        agents = self._timetable.agents
        if cohort.first + len(cohort.calls) - agents[period] <= self._long_queue:
            return False
        return bool(agents.any() and (self._timetable.periodic or period + 1 < len(agents)))


def _share(part: float, whole: float) -> float:
    return min(float(part) / whole, 1.0) if whole > 0 else math.nan


def distance(one: Band, other: Band) -> float:
    """Return the total variation distance between two states."""
    first = min(one.first, other.first)
    difference = np.zeros(max(one.first + len(one.values), other.first + len(other.values)) - first)
    difference[one.first - first :][: len(one.values)] = one.values
    difference[other.first - first :][: len(other.values)] -= other.values
    return float(np.abs(difference).sum()) / 2
