"""What the simulating solvers share. A subclass only says which engine starts a run."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Callable
from functools import partial
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from pyline import checks, stubs
from pyline.checks import Floats
from pyline.engines.output import observe
from pyline.engines.output.estimates import LEAST_FATES, Batches, Estimate
from pyline.engines.output.outlook import Outlook, serves_some_promptly
from pyline.engines.output.replications import run_all, seeds
from pyline.engines.output.start import extreme_starts, near_steady_state
from pyline.engines.output.steady import LEAST_WARMUP, SteadyRun
from pyline.engines.runs import COMPLETIONS, JOB_TIME, OFFERED, WORK, StartRun
from pyline.errors import InputError, LimitError, ToleranceError
from pyline.model import NetworkStruct
from pyline.model.features import ServerSchedule
from pyline.model.stability import thrashing_stations
from pyline.model.struct import Feature
from pyline.numerics.statistics import SETTLED_PRECISION, half_width
from pyline.solvers.results import Averages, Curves, nested_curves
from pyline.solvers.samples import PathSolver
from pyline.solvers.tables import IndexedTable

MAX_SAMPLES = 10**12  # beyond this the clock, a double, would blur the gaps between events
SAMPLE_BUDGET = 50_000_000  # the most that a run of no set length takes
OBSERVED_SAMPLES = 1_000_000  # the least for state probabilities and response-time distributions
OBSERVED_PRECISION = 0.05  # of the means, in a run that is long enough for those
REPLICATIONS = 200  # for transients, and for models whose fate is decided early in a run
_TAIL_MARGIN = 5  # a curve ends where this many times the jobs that the run misses remain
_WIDEST_TAIL = 1e-3  # that is left out of a curve, if a longer run can help it
_MOST_FATES = 2000  # replications, unless the user sets more
_LEAST_SAMPLES_PER_PAIR = 1 << 15
_LEAST_SAMPLES_PER_FATE = 1 << 12


class AtLeast(int):
    """As `samples`: the least length of a run that goes on until it has settled."""


class Engine(NamedTuple):
    method: str
    starter: Callable[[NetworkStruct], StartRun]  # for the model, in this or another initial state
    note: str = ""


class _Study(NamedTuple):
    """Replications towards the steady state, and what they show."""

    plan: SteadyRun
    streams: list[np.random.SeedSequence]
    runs: list[Batches]
    estimate: Estimate

    def fates_needed(self) -> int:
        """The replications that the precision takes, within the budget, if their steady states differ."""
        if not self.plan.fates or self.plan.precision is None or self.estimate.trouble:
            return 0
        shortfall = self.estimate.precision(skip_stuck=True) / self.plan.precision
        affordable = min(_MOST_FATES, SAMPLE_BUDGET // max(run.samples for run in self.runs))
        return int(min(1.5 * len(self.runs) * shortfall**2, affordable)) if shortfall > 1 else 0

    def reaching_tails(self, samples: int) -> tuple[int, Floats]:
        """Lengthen an observation of no set length until rare, long services hardly affect p99.9.

        Return its samples, and by pair the share of jobs whose response times it still cannot tell.
        """
        means, runs = self.estimate.means, len(self.runs)
        if self.plan.precision is None:
            return samples, np.zeros(means.shape[1])
        served = np.concatenate([run.totals[:, COMPLETIONS] for run in self.runs]).sum(axis=0)
        per_sample = served / sum(run.samples - run.warmup_samples for run in self.runs)
        while True:
            unknown = _TAIL_MARGIN * self.plan.outlook.missed_jobs(per_sample * samples * runs, means[WORK])
            unknown[self.estimate.growing] = 0
            if unknown.max() <= _WIDEST_TAIL or 2 * samples * runs > SAMPLE_BUDGET:
                return samples, unknown
            samples *= 2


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


class Simulator(stubs.Simulator, PathSolver):
    """A solver whose means come with confidence intervals."""

    time_points = 51
    default_percentiles = (50, 90, 95, 99)

    def _engine(self, follows_jobs: bool = False) -> Engine:
        """Choose the engine; with `follows_jobs`, one whose traces have response times."""
        raise self._lacks("runs of its own", "SSA or LDES")

    def _samples(self) -> int | None:
        """The length of each run, if the user has set one."""
        samples = self.options.samples
        if samples is None or isinstance(samples, AtLeast):
            return None
        if (count := checks.count("samples", samples, 1)) > MAX_SAMPLES:
            raise LimitError(f"samples may be up to {MAX_SAMPLES:.0e}, not {samples!r}")
        return count

    def _streams(self, default_count: int) -> list[np.random.SeedSequence]:
        count = self.options.replications
        return seeds(self.options.seed, default_count if count is None else count)

    def _run_all(self, task: Any, streams: list[np.random.SeedSequence]) -> list[Any]:
        return run_all(task, streams, executor=self.options.executor, workers=self.options.workers)

    def _precision(self, default: float | None) -> float:
        """The precision that the user has set, or else this one, or else the options' own."""
        if default is None or "precision" in vars(self.options):
            return _fraction("precision", self.options.precision)
        return default

    def _warmup_fraction(self) -> float | None:
        rule = checks.choice("tranfilter", self.options.tranfilter, ("mser5", "fixed", "none"))
        if self.options.warmupfrac is None or rule == "none":
            return {"mser5": None, "fixed": 0.2, "none": 0.0}[rule]
        return _fraction("warmupfrac", self.options.warmupfrac, allow_zero=True)

    def _study(self, engine: Engine, precision: float | None, tails: bool = True) -> _Study:
        """Run until settled and within the precision, or for `samples`."""
        outlook, warmup, samples = Outlook(self.sn), self._warmup_fraction(), self._samples()
        start = engine.starter(self.sn if warmup == 0 else near_steady_state(self.sn))
        target = None if samples else self._precision(precision)
        confidence = _fraction("confint", self.options.confint)
        length = samples or int(self.options.samples or _LEAST_SAMPLES_PER_PAIR * len(self.sn.laws))

        def study(fates: bool, least: int, count: int, budget: int = SAMPLE_BUDGET) -> _Study:
            streams = self._streams(count)
            most = samples or max(1000, budget // len(streams))
            shares_length = self.options.replications is None or (fates and not samples)
            least = min(max(length // len(streams), least) if shares_length else length, most)
            plan = SteadyRun(
                start, outlook, least, most, target, warmup, confidence, len(streams), fates, tails
            )
            runs = self._run_all(plan, streams)
            return _Study(plan, streams, runs, plan.pool(runs))

        least, fates = _LEAST_SAMPLES_PER_FATE, outlook.has_random_fate
        latest = study(fates, least, REPLICATIONS if fates else 1)
        # Closed jobs that are stuck for good might have stuck elsewhere in another run.
        warmups = [run.warmup_samples for run in latest.runs if (run.stuck & outlook.is_closed).any()]
        if warmups and not fates:
            if latest.estimate.growing.any():  # they starve behind a queue, which makes long runs costly
                return study(True, least, REPLICATIONS, least * REPLICATIONS)
            least = max(4 * max(warmups), least)
            latest = study(True, least, REPLICATIONS)
        if self.options.replications is None and (count := latest.fates_needed()) > len(latest.runs):
            return study(True, least, count)
        return latest if latest.plan.fates or not latest.estimate.settled else self._retried(engine, latest)

    def _retried(self, engine: Engine, study: _Study) -> _Study:
        """A run is unsettled if one as long stays elsewhere, from a station that thrashes full or empty."""
        found, length = study.estimate, study.runs[0].samples
        plan = dataclasses.replace(
            study.plan, least=length, most=length, precision=None, warmup_fraction=0.5, replications=1
        )
        for station in thrashing_stations(self.sn):
            here = (plan.outlook.stations == station) & np.isfinite(found.means[JOB_TIME])
            for start in extreme_starts(self.sn, station):
                other = plan.pool([dataclasses.replace(plan, start=engine.starter(start))(study.streams[0])])
                gaps = abs(other.means[JOB_TIME, here] - found.means[JOB_TIME, here])
                if (gaps > 1 + 2 * (other.half_widths + found.half_widths)[JOB_TIME, here]).any():
                    trouble = f"the queue length {self.sn.where(station)} depends on where a run starts"
                    widths = np.full(found.half_widths.shape, inf)
                    return study._replace(estimate=found._replace(half_widths=widths, trouble=trouble))
        return study

    def _solve(self) -> Averages:
        sn, engine = self.sn, self._engine()
        only_settles = isinstance(self.options.samples, AtLeast)
        plan, _, runs, estimate = study = self._study(engine, SETTLED_PRECISION if only_settles else None)
        details = {
            "samples": sum(run.samples for run in runs),
            "settled": estimate.settled,
            "precision": estimate.precision(),
            "warmup_time": np.mean([run.warmup_time for run in runs]),
            "simulated_time": sum(run.end_time for run in runs),
        }
        notes = [engine.note, f"{details['samples']:,} samples", *_verdict(study)]
        if estimate.growing.any():
            notes.append(f"unstable {plan.outlook.where(estimate.growing)}")
        elif plan.outlook.infinite.any():
            notes.append(f"service of infinite variance {plan.outlook.where(plan.outlook.infinite)}")
        qlen, util, tput, arvr, respt = station_measures(sn, estimate.means)
        widths = station_measures(sn, estimate.half_widths)
        half_widths = dict(zip(("QLen", "Util", "Tput", "ArvR", "RespT"), widths, strict=True))
        note = "; ".join(filter(None, notes))
        return Averages(qlen, util, tput, arvr, engine.method, False, note, respt, half_widths, details)

    def half_widths(self) -> dict[str, Floats]:
        """Half the width of each mean's confidence interval, as stations by classes, by column name."""
        self._python_only("confidence intervals")
        widths = {name: values.copy() for name, values in (self.result.half_widths or {}).items()}
        widths["ResidT"] = self._per_cycle(widths["RespT"])
        return widths

    def confidence_intervals(self) -> dict[str, tuple[Floats, Floats]]:
        """The lower and upper ends of each mean's interval, by column name."""
        widths = self.half_widths()
        return {
            name: ((np.where(widths[name] == inf, 0, mean) - widths[name]).clip(0), mean + widths[name])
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
        for feature in (Feature.TIME_VARYING_ARRIVALS, ServerSchedule):
            if feature in self.sn.features and self._timespan()[0] > 0:
                raise InputError(f"with {self.sn.features[feature]}, a simulation's timespan must start at 0")
        task = partial(observe.transient, self._start_run(), times)
        paths = np.array(self._run_all(task, self._streams(REPLICATIONS)))
        self._cache["transient half-widths"] = station_measures(
            self.sn, half_width(paths, self.options.confint)
        )
        return station_measures(self.sn, paths.mean(axis=0))

    def tran_half_widths(self) -> Floats:
        """[times, 3, M, K] half-widths for the latest `tran_avg`."""
        if "transient half-widths" not in self._cache:
            self.tran_avg()
        return self._cache["transient half-widths"].copy()

    def _observation(self, engine: Engine) -> tuple[observe.Observation, _Study]:
        """A first run finds the warm-up and the length. The observation repeats it, or a longer one."""
        key = f"study by {engine.method}"
        if key not in self._cache:
            self._cache[key] = self._study(engine, OBSERVED_PRECISION, tails=False)
        plan, _, runs, estimate = study = self._cache[key]
        samples = sum(run.samples for run in runs) // len(runs)
        if estimate.trouble:
            problem = f"the run has not settled after {samples * len(runs):,} samples, as {estimate.trouble}"
            if plan.precision is not None:
                raise ToleranceError(f"{problem}; set samples to choose its length")
            warnings.warn(f"{problem}; set more samples, or none", RuntimeWarning, stacklevel=2)
        elif plan.precision is not None and not estimate.growing.any():
            samples = max(samples, int(self.options.samples or OBSERVED_SAMPLES) // len(runs))
        if plan.warmup_fraction is None:
            warmup = min(
                max(int(LEAST_WARMUP * samples), *(run.warmup_samples for run in runs)), samples // 2
            )
        else:
            warmup = int(plan.warmup_fraction * samples)
        return observe.Observation(plan.start, warmup, samples - warmup), study

    def _probability(self, state: dict[int, tuple[int, ...]]) -> float:
        sn = self.sn
        if any(n and (i, r) not in sn.laws for i, jobs in state.items() for r, n in enumerate(jobs)):
            return 0.0
        wanted = {
            pair: state[i][r] for pair, (i, r) in enumerate(sn.laws) if i in state and not sn.is_source[i]
        }
        observation, study = self._observation(self._engine())
        if study.estimate.growing[list(wanted)].any():
            return 0.0
        return float(np.mean(self._run_all(partial(observation.time_share, wanted), study.streams)))

    def _response_curves(self) -> Curves:
        observation, study = self._observation(self._engine(follows_jobs=True))
        samples, unknown = study.reaching_tails(observation.samples)
        curves = self._served_curves(dataclasses.replace(observation, samples=samples), study.streams)
        estimate = study.estimate
        is_endless = estimate.growing | estimate.stuck | study.plan.outlook.swamped(estimate.growing)
        is_unknown = (estimate.half_widths[COMPLETIONS] == inf) | (estimate.means[JOB_TIME] > 0)
        for index, pair in enumerate(self.sn.laws):
            if pair in curves and unknown[index]:
                end = np.searchsorted(curves[pair][1], 1 - unknown[index]) + 1
                curves[pair] = curves[pair][0][:end], curves[pair][1][:end]
            if pair in curves and estimate.growing[index] and serves_some_promptly(self.sn, pair):
                served = min(estimate.means[COMPLETIONS, index] / estimate.means[OFFERED, index], 1)
                curves[pair] = np.append(curves[pair][0], inf), np.append(served * curves[pair][1], 1)
            elif is_endless[index] or (
                is_unknown[index] and pair not in curves and not self.sn.is_source[pair[0]]
            ):
                curves[pair] = np.array([inf if is_endless[index] else nan]), np.ones(1)
        return curves

    def _served_curves(self, observation: observe.Observation, streams: list[Any]) -> Curves:
        pairs = list(self.sn.laws)
        curves = observe.response_curves(self._run_all(observation.response_histogram, streams))
        return {pairs[pair]: curve for pair, curve in curves.items() if not self.sn.is_source[pairs[pair][0]]}

    def perct_respt(self, percentiles: Any = None) -> Floats:  # type: ignore[override]
        """Return [M, K, percentiles] response times per visit; percentiles are between 0 and 100."""
        return self._percentiles(percentiles)[1]

    def tran_cdf_respt(self, *_handles: Any) -> list[Any]:
        """As `cdf_respt`, over all jobs from the initial state on, with no warm-up removed."""
        self._python_only("tran_cdf_respt")
        streams = self._streams(REPLICATIONS if Outlook(self.sn).has_random_fate else 1)
        samples = self._samples() or int(self.options.samples or max(1000, OBSERVED_SAMPLES // len(streams)))
        observation = observe.Observation(self._engine(follows_jobs=True).starter(self.sn), 0, samples)
        return nested_curves(self._served_curves(observation, streams), self.sn.classcap.shape)

    def _start_run(self) -> StartRun:
        return self._engine().starter(self.sn)


def _verdict(study: _Study) -> list[str]:
    """What the status line says of the intervals."""
    plan, estimate = study.plan, study.estimate
    advice = "set samples to run longer" if plan.precision else "set more samples, or none"
    if plan.fates and (len(study.runs) < LEAST_FATES or not estimate.trouble):
        advice = "set more replications"
    if estimate.trouble:
        return [f"not settled, so the intervals are unbounded: {estimate.trouble}", advice]
    notes = []
    if plan.fates:
        notes.append(f"averaged over the steady states that {len(study.runs):,} replications reached")
    if estimate.precision() == inf:
        unbounded = f"unbounded intervals {plan.outlook.where((estimate.half_widths == inf).any(axis=0))}"
        return [*notes, unbounded] if estimate.settled else [*notes, f"not settled: {unbounded}", advice]
    notes.append(f"within {estimate.precision():.2%} at {100 * plan.confidence:g}% confidence")
    if plan.precision is not None and estimate.precision() > plan.precision:
        notes += [f"short of the {100 * plan.precision:g}% aimed at", advice]
    return notes


def _fraction(name: str, value: Any, allow_zero: bool = False) -> float:
    number = checks.probability(name, value)
    if number == 1 or (number == 0 and not allow_zero):
        raise InputError(f"{name} must lie between 0 and 1, not {value!r}")
    return number
