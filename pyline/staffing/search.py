"""The search for a plan that meets every target in every interval, and has no agent to spare."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pyline.checks import Ints
from pyline.errors import InputError
from pyline.progress import Progress
from pyline.staffing.chain import EMPTY, Chain, distance
from pyline.staffing.formulas import first_guess, most_useful_agents, smallest
from pyline.staffing.regimes import Band
from pyline.staffing.stretches import Stretch
from pyline.staffing.study import Study
from pyline.staffing.targets import meets

_SHAPING_SWEEPS = 5
_FIRST_COUPLING = 1e-3


def find_plan(stretch: Stretch, study: Study, bar: Progress) -> Ints:
    """Shape a first guess, then add agents until no interval misses and remove them while none would."""
    search = _Search(Chain(stretch, study, first_guess(stretch, study)), bar)
    for _ in range(_SHAPING_SWEEPS if _waits_are_short(stretch, study) else 0):
        if not search.shape():
            break
    return search.finish()


def _waits_are_short(stretch: Stretch, study: Study) -> bool:
    """Whether an interval's service depends mostly on its own agents, and not on those who come later."""
    waits = [2 * target.bound for target in study.targets if target.column == "mean_wait_s"]
    return max([*waits, *study.thresholds.values()], default=0) <= np.diff(stretch.edges).max() / 2


class _Search:
    def __init__(self, chain: Chain, bar: Progress) -> None:
        self.chain, self.agents, self.bar = chain, chain.agents, bar
        study, stretch = chain.study, chain.stretch
        self.size, self.floor = len(self.agents), study.min_agents
        self.periodic = stretch.start == "periodic"
        self.states = [EMPTY] * (self.size + 1)  # before each interval, and after the last
        self.reaches = [0] * self.size
        self.longest_reach = 0
        self.needs_waits = any(target.column in ("mean_wait_s", "abandonment") for target in study.targets)
        # In a cycle, a change comes round again. A miss before then is final if the change can only
        # deepen it, or if the cycle is too long to remember anything.
        is_monotone = study.end_of_shift == "preemptive" and not (
            study.patience and (self.needs_waits or study.abandon_rate > stretch.service_rates.min())
        )
        self.must_settle = (
            self.periodic and not is_monotone and stretch.integral(stretch.service_rates).sum() < 100
        )

    def finish(self) -> Ints:
        """Repair and prune in turn. A removal is accepted once its effect fades; repair is the proof."""
        self.repair()
        coupling, seen = _FIRST_COUPLING, set()
        while self.prune(coupling) or self.prune_settled():
            if self.repair():
                if (
                    self.agents.tobytes() in seen and coupling < 1e-12
                ):  # a tie with the target, within rounding
                    break
                seen.add(self.agents.tobytes())
                coupling /= 1000
        return self.agents

    def shape(self) -> bool:
        """Give each interval in turn what it needs itself. Falls are slow, to keep the plan smooth."""
        before = self.agents.copy()
        self.states[0] = self.states[-1] if self.periodic else EMPTY
        for interval in range(self.size):
            present = int(self.agents[interval])
            lowest = max(present - math.ceil(math.sqrt(present) / 2 + present / 25), self.floor)
            self._staff_for(interval, lowest)
        return not np.array_equal(before, self.agents)

    def repair(self) -> bool:
        """Add agents until a whole pass from the true first state finds no miss. Return whether any were."""
        before = self.agents.sum()
        while True:
            while self.periodic and not self.chain.is_stable():
                for interval in range(self.size):
                    self.chain.staff(interval, self.agents[interval] + 1)
            total = self.agents.sum()
            if self.periodic:
                self.states[0] = self.chain.first_state(self.states[0])
            for interval in range(self.size):
                if not self._staff_for(interval, int(self.agents[interval])):
                    self._staff_neighbours(interval)
            if self.agents.sum() == total:
                return bool(total > before)

    def prune(self, coupling: float) -> bool:
        """Take single agents in turn from the intervals that can spare them. Return whether any could."""
        total, candidates = self.agents.sum(), list(range(self.size))
        holds = functools.partial(self._still_holds, coupling=coupling)
        while candidates:
            candidates = [k for k in candidates if self._remove(k, holds)]
        return bool(self.agents.sum() < total)

    def prune_settled(self) -> bool:
        """Take one agent that `prune` kept for a miss that is gone when the cycle has settled again."""
        return self.must_settle and any(self._remove(k, self._holds_when_settled) for k in range(self.size))

    def _remove(self, interval: int, holds: Callable[[int], bool]) -> bool:
        self.bar.advance()
        if self.agents[interval] <= self.floor:
            return False
        self.chain.staff(interval, self.agents[interval] - 1)
        if (not self.periodic or self.chain.is_stable()) and holds(interval):
            return True
        self.chain.staff(interval, self.agents[interval] + 1)
        return False

    def _staff_for(self, interval: int, lowest: int) -> bool:
        """Set the fewest agents from `lowest` up with which the interval meets its targets, if any do."""
        self.bar.advance()

        @functools.cache
        def attempt(agents: int) -> Band | None:
            self.chain.staff(interval, agents)
            return self._passes(interval, self._state_before(interval))

        present = int(self.agents[interval])
        best = smallest(lambda agents: attempt(agents) is not None, present, lowest, self._ceiling(interval))
        self.chain.staff(interval, max(self._ceiling(interval), present) if best is None else best)
        state = self._state_before(interval) or EMPTY
        self.states[interval] = state
        self.states[interval + 1] = (best is not None and attempt(best)) or self.chain.step(interval, state)
        return best is not None

    def _ceiling(self, interval: int) -> int:
        stretch, state = self.chain.stretch, self.states[interval]
        steps = slice(*np.searchsorted(stretch.step_edges, stretch.edges[interval : interval + 2]))
        load = (stretch.arrival_rates[steps] / stretch.service_rates[steps]).max()
        most = most_useful_agents(load + state.first + len(state.values), self.chain.study)
        return max(most, int(self.agents[interval]))

    def _staff_neighbours(self, interval: int) -> None:
        """With all lines in use, only a shorter queue at its start can help an interval."""
        lines = self.chain.study.lines
        earlier = range(interval - 1, interval - self.size if self.periodic else -1, -1)
        short = next((other for other in earlier if self.agents[other] < lines < 10**9), None)
        if short is None:
            cause = f": {lines} lines block too many calls" if lines < 10**9 else ""
            raise InputError(
                f"no number of agents meets the target at {self.chain.stretch.labels[interval]}{cause}"
            )
        for other in range(short, max(2 * short - interval, earlier.stop), -1):
            self.chain.staff(other % self.size, max(self.agents[other], lines))

    def _state_before(self, interval: int) -> Band | None:
        if interval > 0 or self.chain.stretch.start != "steady":
            return self.states[interval]
        return self.chain.first_state() if self.chain.is_stable() else None

    def _passes(self, interval: int, state: Band | None) -> Band | None:
        """Return the state after an interval if it meets its targets."""
        if state is None:
            return None
        outcome = self.chain.solve(interval, state, self.needs_waits)
        self.reaches[interval] = max(self.reaches[interval], outcome.reach)
        self.longest_reach = max(self.longest_reach, outcome.reach)
        return (
            outcome.state
            if meets(self.chain.study.targets, outcome.measures, self.chain.arrivals[interval])
            else None
        )

    def _still_holds(self, interval: int, coupling: float) -> bool:
        """Whether all intervals meet their targets after a change to one. If so, keep the new states."""
        changed = {interval: self._state_before(interval)}
        state = self._passes(interval, changed[interval])
        if state is None or not all(
            self._passes(other, self.states[other]) for other in self._waiting_into(interval)
        ):
            return False
        later = interval + 1
        while later < self.size or self.periodic:
            later %= self.size
            if distance(state, changed.get(later) or self.states[later]) <= coupling:
                break
            changed[later] = state
            if (state := self._passes(later, state)) is None:
                return False
            later += 1
        for other, new in changed.items():
            self.states[other] = new or EMPTY
        return True

    def _waiting_into(self, interval: int) -> list[int]:
        """The earlier intervals whose calls may still be waiting in this one."""
        backs = range(1, min(self.longest_reach, self.size - 1 if self.periodic else interval) + 1)
        return [(interval - back) % self.size for back in backs if self.reaches[interval - back] >= back]

    def _holds_when_settled(self, changed: int) -> bool:
        state: Any = self.chain.first_state(self.states[0])
        for interval in range(changed + self.size):
            state = (
                self.chain.step(interval, state)
                if interval < changed
                else self._passes(interval % self.size, state)
            )
            if state is None:
                return False
        return True
