"""The search for a plan that meets every target in every interval, and that no small change makes cheaper."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable

import numpy as np

from pyline.checks import Ints
from pyline.errors import InputError
from pyline.progress import Progress
from pyline.staffing.demand import Flags
from pyline.staffing.exact.chain import EMPTY, Chain, distance
from pyline.staffing.exact.regimes import Band
from pyline.staffing.search.drafts import Draft
from pyline.staffing.search.formulas import first_guess, most_useful_agents, smallest
from pyline.staffing.stretches import Stretch
from pyline.staffing.study import UNLIMITED, Study

_SHAPING_SWEEPS = 5
_WIDEST_DIP = 12  # intervals


def find_plan(study: Study, stretch: Stretch) -> Ints:
    """Shape a first guess, add agents until no interval misses, and then make every change that pays."""
    # Shaping looks at no cost, so it must not see that a dip in the plan gets calls finished in overtime.
    dips_pay = stretch.integral(stretch.service_rates).min() < 1
    rules = dataclasses.replace(study, end_of_shift="preemptive") if dips_pay else study
    with Progress("intervals tried") as bar:
        search = _Search(Chain(stretch, rules, first_guess(stretch, study)), bar)
        if search.waits_are_short:
            search.shape()
        if rules != study:
            search = _Search(Chain(stretch, study, search.agents), bar)
        return search.finish()


def pays_to_lower(stretch: Stretch, study: Study, agents: Ints, cuts: Ints) -> Flags:
    """Which of these cuts, made in turn, save more in planned hours than they add in overtime."""
    chain = Chain(stretch, dataclasses.replace(study, targets=()), agents)
    search = _Search(chain, Progress("intervals tried"))
    search.repair()
    return np.array([cut > 0 and search.change(interval, [-cut]) for interval, cut in enumerate(cuts)])


class _Search(Draft):
    def __init__(self, chain: Chain, bar: Progress) -> None:
        super().__init__(chain)
        study, stretch, self.bar = chain.study, chain.stretch, bar
        self._shortest = np.diff(stretch.edges).min()
        self._dearest_call = study.overtime_rate / stretch.service_rates.min()  # what filling a dip can save
        # In a cycle, a change comes round again. A miss before then is final if the change can only
        # deepen it, or if the cycle is too long to remember anything.
        is_monotone = study.end_of_shift == "preemptive" and not (
            study.patience and (self.needs_waits or study.abandon_rate > stretch.service_rates.min())
        )
        is_short = stretch.integral(stretch.service_rates).sum() < 100
        self.must_settle = self.periodic and not is_monotone and is_short

    def finish(self) -> Ints:
        """Level only after improving, as levelling uses up slack that might have saved an agent."""
        self.repair()
        if self.improve() | self.level():
            self.repair()
        elif not self.must_settle:
            return self.agents
        self.descend()
        return self.agents

    def descend(self) -> None:
        """Improve and repair in turn. A change is accepted once its effect fades; repair is the proof."""
        seen = set()
        while self.improve() or self.prune_settled():
            repaired, is_repeat = self.repair(), self.agents.tobytes() in seen
            if is_repeat and self.coupling < 1e-12:  # a tie, within rounding
                break
            if repaired or is_repeat:
                self.coupling /= 30
            seen.add(self.agents.tobytes())

    def shape(self) -> None:
        """Give each interval in turn what it needs itself. Falls are slow, to keep the plan smooth."""
        changed = np.ones(self.size, dtype=bool)
        for _ in range(_SHAPING_SWEEPS):
            agents, states = self.agents.copy(), self.states.copy()
            self.states[0] = self.states[-1] if self.periodic else EMPTY
            for interval, present in enumerate(agents.tolist()):
                is_stale = changed[interval] or changed[(interval + 1) % self.size]
                if is_stale or distance(self.states[interval], states[interval]) > self.coupling:
                    fall = math.ceil(math.sqrt(present) / 2 + present / 25)
                    self._staff_for(interval, max(present - fall, self.floor))
            if not (changed := agents != self.agents).any():
                break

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
                self.update_costs()
                return bool(total > before)

    def improve(self) -> bool:
        """Take single agents in turn wherever that pays, and then add them. Return whether any moved."""
        removed = self._repeat(lambda interval: self.change(interval, [-1]))
        return self._repeat(self._add) or removed

    def level(self) -> bool:
        """Move agents between neighbours while that makes the plan smoother. Return whether any moved."""
        return self.size > 1 and self._repeat(self._move, neighbours=True)

    def _repeat(self, change: Callable[[int], bool], neighbours: bool = False) -> bool:
        """Try a change on each interval in turn, and again where it was made. Return whether it was."""
        intervals, rounds, offsets = list(range(self.size)), 0, (-1, 0, 1) if neighbours else (0,)
        while intervals:
            self.bar.advance(len(intervals))
            changed, rounds = list(filter(change, intervals)), rounds + 1
            intervals = sorted({(made + offset) % self.size for made in changed for offset in offsets})
        return rounds > 1

    def _add(self, interval: int) -> bool:
        """Add an agent to fill a dip that begins here, or where one more would mostly have work to do."""
        study, team = self.chain.study, self.agents[interval]
        exhaustive = study.end_of_shift == "exhaustive"
        if exhaustive and (interval or self.periodic) and self.agents[interval - 1] > team:
            ahead = interval + np.arange(min(self.size - (0 if self.periodic else interval), _WIDEST_DIP))
            rises = np.flatnonzero(self.agents[ahead % self.size] > team)
            is_short = len(rises) and rises[0] * self._shortest < self._dearest_call
            if is_short and self.change(interval, [1] * rises[0]):
                return True
        ends = self.states[interval : interval + 2]
        has_work = max(state.values[max(team + 1 - state.first, 0) :].sum() for state in ends)
        may_pay = (exhaustive or self.chain.stretch.closes) and has_work * study.overtime_rate > 1
        return may_pay and self.change(interval, [1])

    def _move(self, interval: int) -> bool:
        return (self.periodic or interval + 1 < self.size) and any(
            self.roughening(interval, move) < 0 and self.change(interval, move) for move in ([-1, 1], [1, -1])
        )

    def prune_settled(self) -> bool:
        """Take one agent that was kept for a miss that is gone when the cycle has settled again."""
        kept = sorted(self.kept_for_a_miss) if self.must_settle else []
        return any(self.change(interval, [-1], settle=True) for interval in kept)

    def _staff_for(self, interval: int, lowest: int) -> bool:
        """Set the fewest agents from `lowest` up with which the interval meets its targets, if any do."""
        self.bar.advance()

        @functools.cache
        def attempt(agents: int) -> Band | None:
            self.chain.staff(interval, agents)
            return self.passes(interval, self.state_before(interval))

        present = int(self.agents[interval])
        best = smallest(lambda agents: attempt(agents) is not None, present, lowest, self._ceiling(interval))
        self.chain.staff(interval, max(self._ceiling(interval), present) if best is None else best)
        state = self.state_before(interval) or EMPTY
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
        short = next((other for other in earlier if self.agents[other] < lines < UNLIMITED), None)
        if short is None:
            cause = f": {lines} lines block too many calls" if lines < UNLIMITED else ""
            where = self.chain.stretch.labels[interval]
            raise InputError(f"no number of agents meets the target at {where}{cause}")
        for other in range(short, max(2 * short - interval, earlier.stop), -1):
            self.chain.staff(other % self.size, max(self.agents[other], lines))
