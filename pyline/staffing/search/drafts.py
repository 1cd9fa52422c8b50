"""A plan under revision, which judges a change by following it only until its effect fades.

A plan costs its hours, its overtime at the overtime rate, and a trifle for each step between neighbouring
intervals, so that the smoother of two otherwise equal plans is the cheaper.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pyline.staffing.exact.chain import EMPTY, Chain, distance
from pyline.staffing.exact.regimes import Band
from pyline.staffing.targets import meets

_FIRST_COUPLING = 1e-3
_SETTLED = 1e-5  # how close a trial comes to the state that repeats
_NEAR_CLOSING = 8  # intervals, in which even a faded change still shows in the last team's overtime
# Of a squared step, in agent intervals over the size of the largest team: too little to keep a spare agent.
_STEP_COST = 0.1


class _Effect(NamedTuple):
    """The values that a change replaces, by interval."""

    states: dict[int, Band]
    overtime: dict[int, float]


class Draft:
    def __init__(self, chain: Chain) -> None:
        self.chain, self.agents = chain, chain.agents
        study, stretch = chain.study, chain.stretch
        self.size, self.floor = len(self.agents), study.min_agents
        self.periodic = stretch.start == "periodic"
        self.states = [EMPTY] * (self.size + 1)  # before each interval, and after the last
        self.coupling = _FIRST_COUPLING  # states this close count as the same
        self.needs_waits = study.needs_waits
        self._lengths = np.diff(stretch.edges).tolist()
        waits = [2 * target.bound for target in study.targets if target.column == "mean_wait_s"]
        # If so, an interval's service depends mostly on its own agents, and not on those who come later.
        self.waits_are_short = max([*waits, *study.thresholds.values()], default=0) <= max(self._lengths) / 2
        self._step_cost, self._overtime = 0.0, [0.0] * self.size  # in seconds
        self._fades_before = self.size - _NEAR_CLOSING if stretch.closes else math.inf
        self.kept_for_a_miss: set[int] = set()  # intervals, as opposed to those kept for the cost
        self._reaches, self._longest_reach = [0] * self.size, 0

    def update_costs(self) -> None:
        """Call this when `states` are those of the whole plan, and before any `change`."""
        self._step_cost = _STEP_COST * min(self._lengths) / max(self.agents.max(), 1)
        self._overtime = [self.chain.overtime(k, state) for k, state in enumerate(self.states[1:])]

    def state_before(self, interval: int) -> Band | None:
        if interval > 0 or self.chain.stretch.start != "steady":
            return self.states[interval]
        return self.chain.first_state() if self.chain.is_stable() else None

    def passes(self, interval: int, state: Band | None) -> Band | None:
        """Return the state after an interval if it meets its targets."""
        if state is None:
            return None
        outcome = self.chain.solve(interval, state, self.needs_waits)
        self._reaches[interval] = max(self._reaches[interval], outcome.reach)
        self._longest_reach = max(self._longest_reach, outcome.reach)
        is_met = meets(self.chain.study.targets, outcome.measures, self.chain.arrivals[interval])
        return outcome.state if is_met else None

    def roughening(self, first: int, extra: list[int]) -> int:
        """Return what these extra agents, from interval `first` on, add to the sum of squared steps."""
        added = {(first + offset) % self.size: agents for offset, agents in enumerate(extra)}
        around = range(first - 1, first + min(len(extra) + 1, self.size))
        if not self.periodic:
            around = range(max(first - 1, 0), min(first + len(extra) + 1, self.size))
        total = 0
        for one, other in pairwise(interval % self.size for interval in around):
            step = int(self.agents[other] - self.agents[one])
            total += (step + added.get(other, 0) - added.get(one, 0)) ** 2 - step**2
        return total

    def change(self, first: int, extra: list[int], settle: bool = False) -> bool:
        """Add agents to the intervals from `first` on, if that costs less and all targets still hold.

        With `settle`, a cycle is judged only once it repeats again.
        """
        added = {(first + offset) % self.size: agents for offset, agents in enumerate(extra)}
        if any(self.agents[interval] + agents < self.floor for interval, agents in added.items()):
            return False
        cost = sum(agents * self._lengths[interval] for interval, agents in added.items())
        cost += self._step_cost * self.roughening(first, extra)
        for interval, agents in added.items():
            self.chain.staff(interval, self.agents[interval] + agents)
        if (not self.periodic or self.chain.is_stable()) and self._accept(first, extra, cost, settle):
            return True
        for interval, agents in added.items():
            self.chain.staff(interval, self.agents[interval] - agents)
        return False

    def _accept(self, first: int, extra: list[int], cost: float, settle: bool) -> bool:
        def pays(effect: _Effect | None) -> bool:
            if effect is None:
                return False
            more = sum(seconds - self._overtime[interval] for interval, seconds in effect.overtime.items())
            return cost + self.chain.study.overtime_rate * more < -self._step_cost / 2

        if settle:
            return pays(self._settled(first))
        # The cost is the quicker test, and the likelier to fail where work can be left for closing time.
        defers = self.chain.stretch.closes and not self.waits_are_short
        if (defers or min(extra) > 0) and not pays(self._follow(first, len(extra), self.chain.step)):
            return False
        effect = self._follow(first, len(extra), self.passes)
        if extra == [-1]:
            (self.kept_for_a_miss.discard if effect and not pays(effect) else self.kept_for_a_miss.add)(first)
        if not (effect and pays(effect)):
            return False
        if not all(self.passes(other, self.states[other]) for other in self._waiting_into(first)):
            return False
        for interval, state in effect.states.items():
            self.states[interval] = state
        for interval, seconds in effect.overtime.items():
            self._overtime[interval] = seconds
        return True

    def _follow(self, first: int, count: int, step: Callable[[int, Band], Band | None]) -> _Effect | None:
        """Step on from a change to `count` intervals until the state is as it was, or a step fails."""
        state, effect, later = self.state_before(first), _Effect({}, {}), first
        if state is None:
            return None
        if first > 0 or self.periodic:
            effect.overtime[(first - 1) % self.size] = self.chain.overtime((first - 1) % self.size, state)
        while later < self.size or self.periodic:
            interval = later % self.size
            known = effect.states.get(interval) or self.states[interval]
            if first + count <= later < self._fades_before and distance(state, known) <= self.coupling:
                break
            effect.states[interval] = state
            if (state := step(interval, state)) is None:
                return None
            effect.overtime[interval] = self.chain.overtime(interval, state)
            later += 1
        return effect

    def _settled(self, changed: int) -> _Effect | None:
        state: Band | None = self.chain.repeating_state(self.states[0], min(self.coupling, _SETTLED))
        effect = _Effect({}, {})
        for later in range(changed + self.size):  # the changed interval is the first to be checked
            step, interval = self.chain.step if later < changed else self.passes, later % self.size
            if state is None or (state := step(interval, state)) is None:
                return None
            effect.overtime[interval] = self.chain.overtime(interval, state)
        return effect

    def _waiting_into(self, interval: int) -> list[int]:
        """The earlier intervals whose calls may still be waiting in this one."""
        backs = range(1, min(self._longest_reach, self.size - 1 if self.periodic else interval) + 1)
        return [(interval - back) % self.size for back in backs if self._reaches[interval - back] >= back]
