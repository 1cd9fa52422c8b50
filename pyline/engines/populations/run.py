"""One replication of a population model: choosing the selector, pacing it, and reading off the results."""

from math import inf, nan
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats
from pyline.engines.output.replications import generator
from pyline.engines.populations.direct import Direct
from pyline.engines.populations.effects import EXTINCT, RUNNING, WASTEFUL, mass_action
from pyline.engines.populations.linear import LinearDirect
from pyline.engines.populations.nrm import NextReaction
from pyline.engines.populations.tables import UNIT, Population
from pyline.engines.populations.thinning import Thinning
from pyline.engines.runs import Pacer
from pyline.errors import LimitError

METHODS = ("auto", "nrm", "direct")
MAX_DIRECT_REACTIONS = 1000
_LINEAR_UP_TO, _DIRECT_UP_TO = 200, 50  # reactions; one with a program counts as ten
# Events before thinning is tried. The spell grows whenever thinning gives up.
_FIRST_SPELL, _SPELL_PER_REACTION, _LONGEST_SPELL = 1 << 12, 8, 1 << 20

# Each has `start(model, rng)`, which returns its state and its source of random numbers, the kernel
# `advance`, and `event_cost` in rough nanoseconds.
Selector = Direct | LinearDirect | NextReaction


class Halted(Exception):
    """A count passed the limit, or a rate became negative, infinite or undefined. Args: time and counts."""


class Outcome(NamedTuple):
    path: Floats  # [times, species]
    final: Floats
    time_average: Floats
    maximum: Floats
    events: int
    extinction_time: float  # NaN if some reaction can still fire


def _main_selector(model: Population, method: str) -> Selector:
    """The selector that runs whenever thinning does not."""
    reactions = model.reactions
    if method == "direct" and len(reactions) > MAX_DIRECT_REACTIONS:
        raise LimitError(f"method='direct' takes up to {MAX_DIRECT_REACTIONS:,} reactions; 'auto' takes more")
    programmed = np.count_nonzero(reactions["program_stop"] - reactions["program_start"])
    is_linear = not programmed and (reactions["second"] == len(model.species) + UNIT).all()
    is_small = len(reactions) + 9 * programmed <= (_LINEAR_UP_TO if is_linear else _DIRECT_UP_TO)
    if method == "nrm" or (method == "auto" and not is_small):
        return NextReaction(model)
    return LinearDirect(model) if is_linear else Direct(model)


class Experiment:
    """What the replications of a model share. Call it with a seed."""

    def __init__(
        self,
        model: Population,
        method: str,
        initial: Floats,
        grid: Floats,
        span: tuple[float, float],
        limits: tuple[float, float],
    ) -> None:
        """`span` runs from the warm-up to the end, and `limits` are on counts and on events."""
        self.model, self.initial, self.grid = model, initial, grid
        self.warmup, self.end = span
        self.max_count, self.max_events = limits
        self.selector = _main_selector(model, method)
        may_thin = method == "auto" and not len(model.program)
        self.thinning = Thinning(model, self.max_count, self.selector.event_cost) if may_thin else None

    def __call__(self, seed: np.random.SeedSequence, pacer: Pacer) -> Outcome:
        run = PopulationRun(self, generator(seed))
        species = run.model.species[:UNIT]
        if self.warmup:
            pacer.advance(run.advance, inf, self.warmup)
            # From here on, it is as if the counts had always stood at their present values.
            species["moment"], species["peak"], species["alarm"] = 0, species["count"], 0
        at_warmup = species["count"].copy()
        pacer.advance(run.advance, inf, self.end)
        final = species["count"].copy()
        area = final * self.end - at_warmup * self.warmup - species["moment"]
        run.path[run.model.control["recorded"][0] :] = final
        extinction_time = float(run.model.control["latest"][0]) if run.is_extinct() else nan
        average = area / (self.end - self.warmup)
        return Outcome(run.path, final, average, species["peak"].copy(), run.events, extinction_time)


class PopulationRun:
    """A replication in progress. Selectors hand over after set numbers of events, never by the wall clock."""

    def __init__(self, experiment: Experiment, rng: np.random.Generator) -> None:
        self._experiment, self._rng = experiment, rng
        self.model = experiment.model.starting_from(experiment.initial)
        self.path = np.empty((len(experiment.grid), len(experiment.initial)))
        self.events, self._status = 0, RUNNING
        self._spell = (
            _FIRST_SPELL + _SPELL_PER_REACTION * len(self.model.reactions) if experiment.thinning else inf
        )
        self._hand_over(experiment.selector, self._spell)

    def _hand_over(self, selector: Selector | Thinning, events: float) -> None:
        """Waiting times have no memory, so the new selector starts afresh from the counts."""
        species = self.model.species[:UNIT]
        species["ceiling"], species["alarm"], self.model.control["due"] = self._experiment.max_count, 0, nan
        self._selector, self._hand_over_at = selector, self.events + events
        self._state = selector.start(self.model, self._rng)

    def advance(self, events: int, until: float) -> int:
        """As `engines.runs.Run.advance`."""
        experiment, before = self._experiment, self.events
        while self.events < before + events and self._status != EXTINCT:
            wanted = int(min(before + events, self._hand_over_at) - self.events)
            fired, self._status = self._selector.advance(
                self.model, *self._state, wanted, until, experiment.grid, self.path
            )
            self.events += fired
            self._check()
            if self._status == WASTEFUL:
                self._spell = max(self._spell, min(4 * self._spell, _LONGEST_SPELL))
                self._hand_over(experiment.selector, self._spell)
            elif fired < wanted:
                break
            elif experiment.thinning and self.events == self._hand_over_at:
                self._hand_over(experiment.thinning, inf)
        return self.events - before

    def _check(self) -> None:
        if self._status not in (RUNNING, EXTINCT, WASTEFUL):
            raise Halted(float(self.model.control["latest"][0]), self.model.species["count"][:UNIT].copy())
        if self.events > self._experiment.max_events:
            raise LimitError(
                f"a replication passed max_events = {self._experiment.max_events:.3g} at time "
                f"{self.model.control['latest'][0]:.6g} of {self._experiment.end:g}; "
                "raise max_events, shorten t_end, or use mean_field"
            )

    def is_extinct(self) -> bool:
        if not isinstance(self._selector, Thinning):
            return self._status == EXTINCT
        reactions, counts = self.model.reactions.view(np.recarray), self.model.species["count"]
        return not mass_action(reactions, counts[reactions.first], counts[reactions.second]).any()
