"""Comparing disciplines over loads, on common random numbers."""

from __future__ import annotations

import os
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import cycle, product
from typing import Any

import numpy as np

from pyline import checks
from pyline.checks import Floats
from pyline.distributions import NHPP, Distribution, Exp, as_distribution
from pyline.errors import InputError, LimitError, UnstableError
from pyline.files import atomic_path
from pyline.ggk.replay import simulate, trace_discipline
from pyline.lazy import figure, pd
from pyline.model.constants import SchedStrategy
from pyline.model.disciplines import DISCIPLINES
from pyline.numerics.statistics import half_width
from pyline.sim.jobs import layout
from pyline.sim.replications import generator, run_all, seeds

MAX_JOBS = 20_000_000  # in one replication, which takes about 100 bytes a job
MARGIN = 0.1  # this many more jobs come before those measured, and again after them
MEASURES = ("mean_response", "mean_wait", "p95_response", "p99_response")


@dataclass(frozen=True, eq=False)
class Sweep:
    """`table` has a row for each number of servers, load and discipline; `_hw` marks 95% half-widths.

    `difference` is the mean response time less that of the first discipline, on the same jobs.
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
                axes.errorbar(rows["load"], rows[measure], rows[f"{measure}_hw"], **style)
            axes.set(title=f"{servers} server{'s' * (servers != 1)}", xlabel="load per server")
            axes.grid(alpha=0.3)
        all_axes[0].set_ylabel(f"{measure.replace('_', ' ')} time, with 95% intervals")
        all_axes[0].set_ylim(bottom=0)
        all_axes[0].legend()
        if path is not None:
            with atomic_path(path) as scratch:
                canvas.savefig(scratch)
        return canvas


@dataclass(frozen=True)
class _Study:
    """Called with (servers, load, seed), it returns [disciplines, measures] of one replication."""

    strategies: list[SchedStrategy]
    gaps: Distribution
    sizes: list[Distribution]
    mix: Floats
    weights: Floats
    jobs: int

    def __call__(self, point: tuple[int, float, np.random.SeedSequence]) -> Floats:
        servers, load, seed = point
        rng, margin = generator(seed), int(MARGIN * self.jobs)
        count, measured = self.jobs + 2 * margin, slice(margin, margin + self.jobs)
        mean_size = self.mix @ [law.mean for law in self.sizes]
        arrivals = np.cumsum(self.gaps.sample(count, rng)) * (mean_size / (load * servers * self.gaps.mean))
        classes = rng.choice(len(self.mix), count, p=self.mix) if len(self.mix) > 1 else np.zeros(count, int)
        sizes = np.empty(count)
        for index, law in enumerate(self.sizes):
            members = classes == index
            sizes[members] = law.sample(int(members.sum()), rng)
        picks, results = int(rng.integers(2**62)), []
        for strategy in self.strategies:
            path = simulate(
                arrivals, sizes, servers, strategy, seed=picks, **self._per_job(strategy, classes)
            )
            response = path.response_time[measured]
            results.append([response.mean(), path.wait[measured].mean(), *np.percentile(response, [95, 99])])
        return np.array(results)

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
    jobs: int = 100_000,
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
    if checks.count("jobs", jobs, 1) > MAX_JOBS:
        raise LimitError(f"jobs may be up to {MAX_JOBS:,}; use more replications, or LDES for one long run")
    laws = [_law("sizes", law) for law in _several("sizes", sizes)]
    shares, weights = _per_class("mix", mix, len(laws)), _per_class("weights", weights, len(laws))
    study = _Study(
        strategies, _law("interarrivals", interarrivals), laws, shares / shares.sum(), weights, int(jobs)
    )
    streams = seeds(seed, checks.count("replications", replications, 2))
    points = [(count, load, stream) for stream, count, load in product(streams, counts, levels)]
    results = np.array(run_all(study, points, executor=executor, workers=workers, label="sweep"))
    results = results.reshape(len(streams), -1, len(strategies), len(MEASURES))
    differences = results[..., :1] - results[:, :, :1, :1]
    results = np.concatenate([results, differences], axis=-1).reshape(len(streams), -1, len(MEASURES) + 1)
    names = [strategy.name for strategy in strategies]
    table = pd.DataFrame(product(counts, levels, names), columns=["servers", "load", "discipline"])
    for name, means, widths in zip(
        (*MEASURES, "difference"), results.mean(axis=0).T, half_width(results).T, strict=True
    ):
        table[name], table[f"{name}_hw"] = means, widths
    return Sweep(table)
