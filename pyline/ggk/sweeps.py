"""Comparing disciplines over loads, on common random numbers."""

from __future__ import annotations

import os
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import cycle, product
from math import inf
from typing import Any, NamedTuple

import numpy as np

from pyline import checks
from pyline.checks import Floats
from pyline.distributions import NHPP, Distribution, Exp, as_distribution
from pyline.engines.jobs import layout
from pyline.engines.output.replications import generator, run_all, seeds
from pyline.engines.output.tails import Tails, deciding_moment, waits_for_long_jobs
from pyline.errors import InputError, LimitError, UnstableError
from pyline.files import atomic_path
from pyline.ggk.replay import simulate, trace_discipline
from pyline.lazy import figure, pd
from pyline.model.constants import SchedStrategy
from pyline.model.disciplines import DISCIPLINES
from pyline.numerics.statistics import SETTLED_PRECISION, SeriesSums, half_width, proportional_width

MAX_JOBS = 20_000_000  # in one replication, which takes about 100 bytes a job
MARGIN = 0.1  # this many more jobs come before those measured, and again after them
MEASURES = ("mean_response", "mean_wait", "p95_response", "p99_response")
_COLUMNS = (*MEASURES, "difference")
_RESPONSE, _WAIT, _P95, _P99, _DIFFERENCE = range(5)
_LENGTHS = (100_000, 400_000, 1_600_000)  # tried in turn, without `jobs`
_PIECES = 32  # of a replication, to test it for drift and correlation
_CONFIDENCE = 0.95


@dataclass(frozen=True, eq=False)
class Sweep:
    """`table` has a row for each number of servers, load and discipline; `_hw` marks 95% half-widths.

    `difference` is the mean response time less that of the first discipline, on the same jobs. `jobs` is
    the length of each replication. A row that has not `settled` has unbounded intervals.
    """

    table: pd.DataFrame

    def __repr__(self) -> str:
        return self.table.to_string(index=False, float_format="{:.4g}".format)

    def _repr_html_(self) -> str:
        return self.table.to_html(index=False)

    def plot(self, path: str | os.PathLike[str] | None = None, measure: str = "mean_response") -> Any:
        """Return a matplotlib figure of a measure against load, and save it if a path is given."""
        measure = checks.choice("measure", measure, MEASURES)
        panels = self.table.groupby("servers", sort=False)
        canvas = figure.Figure(figsize=(1.5 + 4.5 * len(panels), 4.2), layout="constrained")
        all_axes = canvas.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, (servers, panel) in zip(all_axes, panels, strict=True):
            for marker, (name, rows) in zip(cycle("osD^vP"), panel.groupby("discipline", sort=False)):
                rows = rows.sort_values("load")
                style = {"label": name, "marker": marker, "markerfacecolor": "none", "capsize": 2}
                widths = rows[f"{measure}_hw"].where(rows[f"{measure}_hw"] < inf)
                bars = axes.errorbar(rows["load"], rows[measure], widths, **style)
                for load in rows["load"][widths.isna()]:  # an unbounded interval spans the axes
                    axes.axvline(load, color=bars[0].get_color(), linestyle=":")
            axes.set(title=f"{servers} server{'s' * (servers != 1)}", xlabel="load per server")
            axes.grid(alpha=0.3)
        all_axes[0].set_ylabel(f"{measure.replace('_', ' ')} time, with 95% intervals")
        all_axes[0].set_ylim(bottom=0)
        all_axes[0].legend()
        if path is not None:
            with atomic_path(path) as scratch:
                canvas.savefig(scratch)
        return canvas


class _Point(NamedTuple):
    servers: int
    load: float
    jobs: int


Replication = tuple[Floats, SeriesSums]  # both by [disciplines, columns]


@dataclass(frozen=True)
class _Study:
    """Called with a point and a seed, it runs one replication."""

    strategies: list[SchedStrategy]
    gaps: Distribution
    sizes: list[Distribution]
    mix: Floats
    weights: Floats

    def __call__(self, task: tuple[_Point, np.random.SeedSequence]) -> Replication:
        (servers, load, jobs), seed = task
        rng, margin = generator(seed), int(MARGIN * jobs)
        count, measured = jobs + 2 * margin, slice(margin, margin + jobs)
        mean_size = self.mix @ [law.mean for law in self.sizes]
        arrivals = np.cumsum(self.gaps.sample(count, rng)) * (mean_size / (load * servers * self.gaps.mean))
        classes = rng.choice(len(self.mix), count, p=self.mix) if len(self.mix) > 1 else np.zeros(count, int)
        sizes = np.empty(count)
        for index, law in enumerate(self.sizes):
            members = classes == index
            sizes[members] = law.sample(int(members.sum()), rng)
        picks, edges = int(rng.integers(2**62)), np.linspace(0, jobs, min(_PIECES, jobs) + 1).astype(int)
        values = np.empty((len(self.strategies), len(_COLUMNS)))
        pieces = np.empty((len(edges) - 1, *values.shape))  # each piece's part in the means
        for row, strategy in enumerate(self.strategies):
            path = simulate(
                arrivals, sizes, servers, strategy, seed=picks, **self._per_job(strategy, classes)
            )
            response = path.response_time[measured]
            values[row, [_P95, _P99]] = np.percentile(response, [95, 99])
            # The mean response stands in for the percentiles in the tests of the pieces.
            pieces[:, row] = np.add.reduceat(response, edges[:-1])[:, None] / jobs
            pieces[:, row, _WAIT] = np.add.reduceat(path.wait[measured], edges[:-1]) / jobs
        pieces[..., _DIFFERENCE] -= pieces[:, :1, _RESPONSE]
        means = pieces.sum(axis=0)
        values[:, [_RESPONSE, _WAIT, _DIFFERENCE]] = means[:, [_RESPONSE, _WAIT, _DIFFERENCE]]
        deviations = pieces - means * (np.diff(edges) / jobs)[:, None, None]
        is_rounding = abs(deviations) < 1e-9 * pieces[..., :1]
        return values, SeriesSums.of(np.where(is_rounding, 0.0, deviations))

    def rows(self, point: _Point, runs: list[Replication]) -> tuple[list[list[Any]], bool]:
        """Pool the replications into rows of the table. Also say whether they were long enough."""
        values, sums = np.array([run[0] for run in runs]), SeriesSums.pooled(run[1] for run in runs)
        means = values.mean(axis=0)
        widths = half_width(values, _CONFIDENCE) * sums.widening(len(runs), _CONFIDENCE)
        widths[:, :_DIFFERENCE] = proportional_width(means, widths)[:, :_DIFFERENCE]
        waits = np.array([waits_for_long_jobs(DISCIPLINES[strategy]) for strategy in self.strategies])
        is_infinite = waits & (point.servers == 1 and any(law.var == inf for law in self.sizes))
        is_tested = ~is_infinite[:, None] & (np.arange(len(_COLUMNS)) == _RESPONSE)
        is_unsettled = (sums.is_unsettled() & is_tested).any(axis=1)
        is_precise = (widths <= SETTLED_PRECISION * means)[is_tested].all()
        widths += self._tail_allowance(point, len(runs), means, waits)
        widths[is_unsettled] = inf
        if is_unsettled[0]:
            widths[1:, _DIFFERENCE] = inf
        for row in np.flatnonzero(is_infinite).tolist():
            means[row, :_P95], widths[row, :_P95] = inf, 0.0
        for row in np.flatnonzero(is_infinite | is_infinite[0]).tolist():
            if row > 0:
                means[row, _DIFFERENCE] = float(means[row, _RESPONSE]) - float(means[0, _RESPONSE])
                widths[row, _DIFFERENCE] = 0.0
        cells = np.stack([means, widths], axis=-1).reshape(len(means), -1).tolist()
        rows = [
            [point.servers, point.load, strategy.name, *numbers, point.jobs, bool(width < inf)]
            for strategy, numbers, width in zip(self.strategies, cells, widths[:, _RESPONSE], strict=True)
        ]
        return rows, bool(is_precise and sums.is_calm(is_tested) and not is_unsettled.any())

    def _tail_allowance(self, point: _Point, replications: int, means: Floats, waits: np.ndarray) -> Floats:
        """What sizes and gaps too rare to have been met may add to each of the means."""
        tails, draws = Tails.of([self.gaps, *self.sizes]), np.append(1, self.mix) * point.jobs * replications
        groups, ones = np.minimum(np.arange(len(draws)), 1), np.ones(len(draws))
        by_load = tails.missed(draws, ones, groups).max() / (1 - point.load)
        order = deciding_moment(ones * point.servers, ones * point.servers * point.load)
        by_waits = max(tails.missed(draws, order, groups)[-1], by_load)
        allowance = abs(means) * by_load
        allowance[:, :_P95] = means[:, :1] * np.where(waits, by_waits, by_load)[:, None]
        allowance[1:, _DIFFERENCE] = np.maximum(allowance[1:, _RESPONSE], allowance[0, _RESPONSE])
        return allowance

    def _per_job(self, strategy: SchedStrategy, classes: np.ndarray) -> dict[str, Any]:
        rule = DISCIPLINES[strategy]
        return {
            "priorities": classes if rule.priorities else None,
            "weights": self.weights[classes] if layout.uses_weights(rule) else None,
            "classes": classes if layout.uses_labels(rule) else None,
        }


def _several(name: str, values: Any) -> list[Any]:
    several = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    if not several:
        raise InputError(f"{name} must not be empty")
    return several


def _law(name: str, value: Any) -> Distribution:
    law = Exp(1) if value is None else as_distribution(name, value)
    if isinstance(law, NHPP):
        raise InputError(f"{name} cannot be an NHPP, as a sweep holds the load steady; LDES can follow one")
    checks.positive(f"the mean of {name}", law.mean)
    return law


def _per_class(name: str, values: Any, count: int) -> Floats:
    if values is None:
        return np.ones(count)
    numbers = [checks.positive(name, value) for value in _several(name, values)]
    if len(numbers) != count:
        raise InputError(f"{name} needs one number for each of the {count} laws in sizes")
    return np.array(numbers)


def sweep(
    disciplines: Any,
    loads: Any,
    servers: Any = 1,
    *,
    sizes: Any = None,
    interarrivals: Any = None,
    mix: Any = None,
    weights: Any = None,
    jobs: int | None = None,
    replications: int = 10,
    seed: int | None = 0,
    executor: Executor | None = None,
    workers: int | None = None,
) -> Sweep:
    """Simulate each discipline at each load and number of servers. In a replication all see the same jobs.

    Parameters
    ----------
    disciplines, loads, servers
        One value or several. A load is the share of time that a server is busy, below 1.
    sizes, interarrivals
        Distributions, exponential by default. The times between arrivals are scaled to give each load.
    mix, weights
        If `sizes` is a list of laws, each is a class, in order of priority. These are then the classes'
        shares of the arrivals, and their weights under DPS and GPS; both are equal by default.
    jobs
        The jobs measured in each replication. A tenth as many come before them, and again after them.
        By default there are 100,000, or up to 16 times as many where the runs need them to settle.
    executor, workers
        Where replications run: by default on a thread per core. Results depend on neither.

    Examples
    --------
    >>> study = sweep(["FCFS", "SRPT"], loads=[0.5], jobs=20_000)
    >>> study.table["mean_response"].round(1).tolist()
    [2.0, 1.4]
    """
    strategies = [trace_discipline(name)[0] for name in _several("disciplines", disciplines)]
    counts = [checks.count("servers", count, 1) for count in _several("servers", servers)]
    levels = [checks.positive("loads", load) for load in _several("loads", loads)]
    if max(levels) >= 1:
        raise UnstableError(f"loads must be below 1, or the queue grows without end, not {max(levels):g}")
    lengths = _LENGTHS if jobs is None else (checks.count("jobs", jobs, 1),)
    if lengths[0] > MAX_JOBS:
        raise LimitError(f"jobs may be up to {MAX_JOBS:,}; use more replications, or LDES for one long run")
    laws = [_law("sizes", law) for law in _several("sizes", sizes)]
    shares, weights = _per_class("mix", mix, len(laws)), _per_class("weights", weights, len(laws))
    study = _Study(strategies, _law("interarrivals", interarrivals), laws, shares / shares.sum(), weights)
    streams = seeds(seed, checks.count("replications", replications, 2))
    settings = list(product(counts, levels))
    rows, pending = {}, list(dict.fromkeys(settings))
    for length in lengths:
        points = [_Point(count, load, length) for count, load in pending]
        tasks = [(point, stream) for stream in streams for point in points]
        runs, pending = run_all(study, tasks, executor=executor, workers=workers, label="sweep"), []
        for index, point in enumerate(points):
            rows[point[:2]], is_long_enough = study.rows(point, runs[index :: len(points)])
            if not is_long_enough:
                pending.append(point[:2])
    numbers = [name + suffix for name in _COLUMNS for suffix in ("", "_hw")]
    columns = ["servers", "load", "discipline", *numbers, "jobs", "settled"]
    return Sweep(pd.DataFrame([row for setting in settings for row in rows[setting]], columns=columns))
