"""Replications of a reaction network, and their results."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import cached_property, partial
from math import ceil, inf
from typing import Any

import numpy as np

from pyline import checks
from pyline.checks import Floats
from pyline.engines.output.replications import in_worker, run_all
from pyline.engines.populations.effects import programmed_rate, propensity, simple_propensity
from pyline.engines.populations.run import Experiment, Halted, Outcome
from pyline.engines.runs import Pacer
from pyline.errors import InputError
from pyline.lazy import figure, pd
from pyline.numerics.statistics import half_width
from pyline.progress import Progress
from pyline.reactions.compiled import Compiled, ExplosionError
from pyline.reactions.plots import plot_curves

_BATCHES = 128  # replications go to the workers in at most this many


class Replications:
    """What `ReactionNetwork.simulate` returns. Tables have one column for each species.

    `paths` is the array [replication, time, species] behind `trajectories`.
    """

    def __init__(self, species: tuple[str, ...], times: Floats, outcomes: Outcome) -> None:
        self.species, self.times, self.paths = species, times, outcomes.path
        self._outcomes = outcomes

    def __len__(self) -> int:
        return len(self.paths)

    def _by_replication(self, values: Any) -> pd.DataFrame:
        return pd.DataFrame(values, self._index(), list(self.species))

    def _by_time(self, values: Floats) -> pd.DataFrame:
        return pd.DataFrame(values, pd.Index(self.times, name="time"), list(self.species))

    def _index(self) -> pd.Index:
        return pd.RangeIndex(len(self), name="replication")

    @cached_property
    def final(self) -> pd.DataFrame:
        """The counts at `t_end`, one row for each replication."""
        return self._by_replication(self._outcomes.final.astype(np.int64))

    @cached_property
    def time_average(self) -> pd.DataFrame:
        """The exact average of each count from the warm-up to `t_end`, one row for each replication."""
        return self._by_replication(self._outcomes.time_average)

    @cached_property
    def maximum(self) -> pd.DataFrame:
        """The highest counts at any moment from the warm-up on, one row for each replication."""
        return self._by_replication(self._outcomes.maximum.astype(np.int64))

    @cached_property
    def events(self) -> pd.Series:
        """How many reactions fired in each replication."""
        return pd.Series(self._outcomes.events, self._index(), name="events")

    @cached_property
    def extinction_time(self) -> pd.Series:
        """The time after which no reaction could fire; NaN where one still could at `t_end`."""
        return pd.Series(self._outcomes.extinction_time, self._index(), name="extinction_time")

    @cached_property
    def trajectories(self) -> pd.DataFrame:
        """The counts on the time grid, one row for each replication and time."""
        index = pd.MultiIndex.from_product([self._index(), pd.Index(self.times, name="time")])
        counts = self.paths.reshape(len(index), len(self.species)).astype(np.int64)
        return pd.DataFrame(counts, index, list(self.species))

    @cached_property
    def mean(self) -> pd.DataFrame:
        """The mean count over the replications, one row for each time."""
        return self._by_time(self.paths.mean(axis=0))

    def half_width(self, confidence: float = 0.95) -> pd.DataFrame:
        """Half the Student-t interval around each value of `mean`; infinite with one replication."""
        return self._by_time(half_width(self.paths, _confidence(confidence)))

    def summary(self, confidence: float = 0.95) -> pd.DataFrame:
        """The mean and Student-t interval of `final`, `time_average` and `maximum`, for each species."""
        measures = ["final", "time_average", "maximum"]
        values = np.hstack([getattr(self._outcomes, measure) for measure in measures])
        mean, width = values.mean(axis=0), half_width(values, _confidence(confidence))
        index = pd.MultiIndex.from_product([measures, self.species], names=["measure", "species"])
        return pd.DataFrame(
            {"mean": mean, "half_width": width, "low": mean - width, "high": mean + width}, index
        )

    def plot(
        self, species: str | Sequence[str] | None = None, *, confidence: float = 0.95, ax: Any = None
    ) -> figure.Figure:
        """Draw the mean trajectories with their intervals, on `ax` or in a new figure."""
        if len(self) == 1:
            return plot_curves(self.mean, species, ax, "count")
        label = f"mean of {len(self):,} replications, with its {100 * confidence:g}% interval"
        return plot_curves(self.mean, species, ax, label, self.half_width(confidence))

    def __repr__(self) -> str:
        return f"{len(self):,} replication(s), with 95% intervals\n{self.summary()}"

    def _repr_html_(self) -> str:
        return self.summary().to_html(max_rows=60)


def _confidence(value: float) -> float:
    if checks.probability("confidence", value) in (0, 1):
        raise InputError(f"confidence must lie between 0 and 1, not {value!r}")
    return float(value)


def replicate(
    network: Compiled,
    experiment: Experiment,
    seeds: list[np.random.SeedSequence],
    workers: int | None,
    executor: Executor | None,
) -> Replications:
    size = ceil(len(seeds) / _BATCHES)
    batches = [seeds[first : first + size] for first in range(0, len(seeds), size)]
    try:
        parts = run_all(partial(_run_batch, experiment), batches, workers=workers, executor=executor)
    except Halted as halt:
        raise _explain(network, experiment.max_count, *halt.args) from None
    columns: Any = map(np.concatenate, zip(*parts, strict=True))
    return Replications(network.species, experiment.grid, Outcome(*columns))


def _run_batch(experiment: Experiment, seeds: list[np.random.SeedSequence]) -> list[np.ndarray]:
    """Return the fields of the outcomes, each stacked over the replications."""
    with Progress("events") as progress:
        pacer = Pacer(None if in_worker() else progress)
        return list(map(np.array, zip(*(experiment(seed, pacer) for seed in seeds), strict=True)))


def _explain(network: Compiled, max_count: float, time: float, counts: Floats) -> Exception:
    if counts.max() > max_count:
        return ExplosionError(
            f"the population explodes: {network.species[counts.argmax()]} passed {max_count:,.0f} at time "
            f"{time:.6g}; if it is meant to grow so large, raise max_count or use mean_field"
        )
    model = network.model.starting_from(counts)
    with np.errstate(all="ignore"):
        rates = np.array([propensity(model, reaction) for reaction in model.reactions])
        index = int(rates.argmax())  # the first NaN, if there is one
        reaction = model.reactions[index]
        rate = (programmed_rate if reaction.program_start < reaction.program_stop else simple_propensity)(
            model, reaction
        )
    return network.rate_error(index, inf if 0 < rate < inf else rate, time, counts.tolist())
