"""What the simulating solvers share. A subclass only says which engine starts a run."""

from __future__ import annotations

from functools import partial
from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from pyline import checks
from pyline.checks import Floats
from pyline.errors import InputError, LimitError
from pyline.model import NetworkStruct, Station
from pyline.model.stability import unstable_queues
from pyline.model.struct import Feature
from pyline.numerics.statistics import half_width
from pyline.sim import observe, steady
from pyline.sim.replications import run_all, seeds
from pyline.sim.runs import StartRun
from pyline.solvers.base import Solver
from pyline.solvers.results import Averages, Curves, nested_curves
from pyline.solvers.samples import SamplePath, sample_path
from pyline.solvers.tables import IndexedTable

MAX_SAMPLES = 10**12  # beyond this the clock, a double, would blur the gaps between events
SAMPLE_BUDGET = 50_000_000  # the most that a run to a precision takes
OVERLOAD_BUDGET = 5_000_000  # the same with an unstable station, whose queue fills memory
OBSERVED_SAMPLES = 1_000_000  # for state probabilities and response-time distributions, without `samples`
REPLICATIONS = 200  # for transients, and for models whose fate is decided early in a run


class Engine(NamedTuple):
    method: str
    start: StartRun
    note: str = ""


def by_station(sn: NetworkStruct, by_pair: np.ndarray) -> np.ndarray:
    """Spread the last axis, which runs over the pairs that jobs come to, into stations by classes."""
    table = np.zeros((*by_pair.shape[:-1], sn.nstations, sn.nclasses), by_pair.dtype)
    stations, classes = np.array(list(sn.laws), int).reshape(-1, 2).T
    table[..., stations, classes] = by_pair
    return table


def station_measures(sn: NetworkStruct, by_pair: Floats) -> Floats:
    """Turn [..., rows, pairs] rates of `Run.totals` into [..., rows, M, K] of QLen, Util and so on."""
    table = by_station(sn, by_pair)
    table[..., 1, :, :] /= np.array([sn.peak_speed(station) for station in range(sn.nstations)])[:, None]
    table[..., :2, sn.is_source, :] = 0
    return table


class Simulator(Solver):
    """A solver whose means come with confidence intervals."""

    time_points = 51

    def _engine(self, follows_jobs: bool = False) -> Engine:
        """Choose the engine; with `follows_jobs`, one whose traces have response times."""
        raise self._lacks("runs of its own", "SSA or LDES")

    def _samples(self, default: int) -> int:
        samples = self.options.samples
        count = default if samples is None else checks.count("samples", samples, 1)
        if count > MAX_SAMPLES:
            raise LimitError(f"samples may be up to {MAX_SAMPLES:.0e}, not {samples!r}")
        return count

    def _replicate(self, task: Any, default_count: int | None = None) -> list[Any]:
        streams = seeds(self.options.seed, self._replications(default_count))
        return run_all(task, streams, executor=self.options.executor, workers=self.options.workers)

    def _replications(self, default: int | None = None) -> int:
        if self.options.replications is not None:
            return checks.count("replications", self.options.replications, 1)
        return default or (REPLICATIONS if Feature.REDUCIBLE_ROUTING in self.sn.features else 1)

    def _warmup_fraction(self) -> float | None:
        rule = checks.choice("tranfilter", self.options.tranfilter, ("mser5", "fixed", "none"))
        if self.options.warmupfrac is None or rule == "none":
            return {"mser5": None, "fixed": 0.2, "none": 0.0}[rule]
        return _fraction("warmupfrac", self.options.warmupfrac, allow_zero=True)

    def _solve(self) -> Averages:
        sn, engine = self.sn, self._engine()
        unstable = unstable_queues(sn)
        watched = np.array([not unstable[pair] for pair in sn.laws], bool)
        replications, confidence = self._replications(), _fraction("confint", self.options.confint)
        target = _fraction("precision", self.options.precision) if self.options.samples is None else None
        plan = steady.SteadyRun(
            engine.start,
            self._samples(max(1000, (OVERLOAD_BUDGET if unstable.any() else SAMPLE_BUDGET) // replications)),
            None if target is None else target * sqrt(replications),
            self._warmup_fraction(),
            confidence,
            replications,
            watched,
        )
        runs = self._replicate(plan)
        estimate = steady.estimate(runs, confidence)
        means, widths = station_measures(sn, estimate.means), station_measures(sn, estimate.half_widths)
        for row in (0, 4):
            means[row, unstable], widths[row, unstable] = np.inf, 0.0
        details = {
            "samples": sum(run.samples for run in runs),
            "precision": estimate.precision(watched),
            "warmup_time": np.mean([run.warmup_time for run in runs]),
            "simulated_time": sum(run.end_time for run in runs),
        }
        notes = [
            engine.note,
            f"{details['samples']:,} samples",
            f"within {details['precision']:.2%} at {confidence:.0%} confidence",
        ]
        if target is not None and details["precision"] > target:
            notes.append(f"short of the {100 * target:g}% aimed at; set samples to run longer")
        if unstable.any():
            notes.append(f"unstable {sn.where(*np.argwhere(unstable)[0])}")
        qlen, util, tput, arvr, respt = means
        half_widths = dict(zip(("QLen", "Util", "Tput", "ArvR", "RespT"), widths, strict=True))
        note = "; ".join(filter(None, notes))
        return Averages(qlen, util, tput, arvr, engine.method, False, note, respt, half_widths, details)

    def half_widths(self) -> dict[str, Floats]:
        """Half the width of each mean's confidence interval, as stations by classes, by column name."""
        self._python_only("confidence intervals")
        widths = dict(self.result.half_widths or {})
        widths["ResidT"] = self._per_cycle(widths["RespT"])
        return widths

    def confidence_intervals(self) -> dict[str, tuple[Floats, Floats]]:
        """The lower and upper ends of each mean's interval, by column name."""
        widths = self.half_widths()
        return {
            name: (np.where(widths[name] == np.inf, 0, mean) - widths[name], mean + widths[name])
            for name, mean in self._by_station().items()
        }

    def avg_interval_table(self) -> IndexedTable:
        """`avg_table`, with each mean followed by the half-width of its interval."""
        widths = self.half_widths()
        measures: dict[str, Floats] = {}
        for name, means in self._by_station().items():
            measures |= {name: means, f"{name}_hw": widths[name]}
        return IndexedTable(self._rows("Station", self.sn.stationnames, measures))

    def sample_count(self) -> int:
        return self.result.details["samples"]

    def total_simulated_time(self) -> float:
        return self.result.details["simulated_time"]

    def _transient(self, times: Floats) -> Floats:
        for feature in (Feature.TIME_VARYING_ARRIVALS, Feature.SERVER_SCHEDULE):
            if feature in self.sn.features and self._timespan()[0] > 0:
                raise InputError(f"with {feature}, a simulation's timespan must start at 0")
        paths = np.array(
            self._replicate(partial(observe.transient, self._engine().start, times), REPLICATIONS)
        )
        self._cache["transient half-widths"] = station_measures(
            self.sn, half_width(paths, self.options.confint)
        )
        return station_measures(self.sn, paths.mean(axis=0))

    def tran_half_widths(self) -> Floats:
        """[times, 3, M, K] half-widths for the latest `tran_avg`."""
        if "transient half-widths" not in self._cache:
            self.tran_avg()
        return self._cache["transient half-widths"]

    def _observation(self, engine: Engine, warmup_fraction: float | None = None) -> observe.Observation:
        fraction = self._warmup_fraction() if warmup_fraction is None else warmup_fraction
        samples = self._samples(max(1000, OBSERVED_SAMPLES // self._replications()))
        warmup = int(samples * (0.1 if fraction is None else fraction))
        return observe.Observation(engine.start, warmup, samples - warmup)

    def _probability(self, state: dict[int, tuple[int, ...]]) -> float:
        sn = self.sn
        if any(n and (i, r) not in sn.laws for i, jobs in state.items() for r, n in enumerate(jobs)):
            return 0.0
        wanted = {
            pair: state[i][r] for pair, (i, r) in enumerate(sn.laws) if i in state and not sn.is_source[i]
        }
        return float(np.mean(self._replicate(partial(self._observation(self._engine()).time_share, wanted))))

    def _response_curves(self, warmup_fraction: float | None = None) -> Curves:
        observation = self._observation(self._engine(follows_jobs=True), warmup_fraction)
        histograms = self._replicate(observation.response_histogram)
        pairs = list(self.sn.laws)
        curves = observe.response_curves(histograms)
        return {pairs[pair]: curve for pair, curve in curves.items() if not self.sn.is_source[pairs[pair][0]]}

    def tran_cdf_respt(self, *_handles: Any) -> list[Any]:
        """As `cdf_respt`, over all jobs from the initial state on, with no warm-up removed."""
        self._python_only("tran_cdf_respt")
        return nested_curves(self._response_curves(0.0), self.sn.classcap.shape)

    def sample_sys_aggr(self, num_events: int | None = None) -> SamplePath:
        """One path from the initial state, with the jobs per class at every station."""
        self._python_only("sample paths")
        return sample_path(self.sn, self._engine().start, self.options, num_events)

    def sample_aggr(self, node: Station, num_events: int | None = None) -> SamplePath:
        """The same path, with the state of one station."""
        return self.sample_sys_aggr(num_events).at(self._station(node))

    sample_sys, sample = sample_sys_aggr, sample_aggr


def _fraction(name: str, value: Any, allow_zero: bool = False) -> float:
    number = checks.probability(name, value)
    if number == 1 or (number == 0 and not allow_zero):
        raise InputError(f"{name} must lie between 0 and 1, not {value!r}")
    return number
