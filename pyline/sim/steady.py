"""Steady-state means from long runs: batches, warm-up removal, intervals, and stopping at a precision."""

from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats, Ints
from pyline.errors import InputError
from pyline.numerics.statistics import ratio_of_means, warmup_length
from pyline.progress import Progress
from pyline.sim.replications import generator, in_worker
from pyline.sim.runs import COMPLETIONS, JOB_TIME, Pacer, Run, StartRun

_SNAPSHOTS = 64  # of the totals, over a run; between one and two times this many while a run is extended
_SAMPLES_PER_SNAPSHOT = 512  # a short run takes fewer
_BATCHES = 20  # for the interval, over all replications
_LEAST_WARMUP = 2 / _SNAPSHOTS
_LEAST_SAMPLES_PER_PAIR = 1 << 15


class Batches(NamedTuple):
    """The part of a run after its warm-up, cut into nearly independent batches."""

    durations: Floats  # [batches]
    totals: Floats  # [batches, 4, pairs]
    samples: int  # of the whole run
    warmup_time: float
    end_time: float


class Estimate(NamedTuple):
    """Rows as in `Run.totals`, per unit of time, and then the response time."""

    means: Floats  # [5, pairs]
    half_widths: Floats

    def precision(self, watched: np.ndarray) -> float:
        """The widest interval among the watched pairs, relative to its mean."""
        means, widths = self.means[:, watched], self.half_widths[:, watched]
        if np.isinf(widths).any():
            return np.inf
        return float(np.max(widths[means > 0] / means[means > 0], initial=0.0))


def estimate(runs: list[Batches], confidence: float) -> Estimate:
    """Pool the batches of the replications, giving each replication the same weight."""
    durations = np.concatenate([run.durations / run.durations.sum() for run in runs])
    totals = np.concatenate([run.totals / run.durations.sum() for run in runs])
    rates, rate_widths = ratio_of_means(totals, durations[:, None, None], confidence)
    response, response_widths = ratio_of_means(totals[:, JOB_TIME], totals[:, COMPLETIONS], confidence)
    is_starved = (rates[JOB_TIME] > 0) & (rates[COMPLETIONS] == 0)
    response[is_starved] = response_widths[is_starved] = np.inf
    return Estimate(np.vstack([rates, response]), np.vstack([rate_widths, response_widths]))


@dataclass(frozen=True)
class SteadyRun:
    """The plan for each replication; call it with a seed."""

    start: StartRun
    samples: int  # the length of the run or, with a precision, its budget
    precision: float | None
    warmup_fraction: float | None  # None to detect the warm-up
    confidence: float
    replications: int
    watched: np.ndarray  # [pairs], false where the mean is infinite

    def __call__(self, seed: np.random.SeedSequence) -> Batches:
        run = self.start(generator(seed))
        with Progress("samples", self.samples) as progress:
            pacer = Pacer(None if in_worker() else progress)
            least = _LEAST_SAMPLES_PER_PAIR * len(self.watched)
            length = self.samples if self.precision is None else min(least, self.samples)
            snapshots = min(max(length // _SAMPLES_PER_SNAPSHOT, _BATCHES + 1), _SNAPSHOTS)
            marks = np.unique(np.linspace(0, length, snapshots + 1).astype(int))
            times, totals, initial = [run.now], [run.totals()], run.jobs()

            def extend(samples: int) -> None:
                if pacer.advance(run.advance, samples) < samples:
                    raise _stalled(run)
                times.append(run.now)
                totals.append(run.totals())

            for samples in np.diff(marks).tolist():
                extend(samples)
            step = int(marks[1])
            while self.precision is not None and length + step <= self.samples:
                if len(times) % (_SNAPSHOTS // 4) == 1:
                    reached = estimate(
                        [self._batches(times, totals, initial, length, _BATCHES)], self.confidence
                    )
                    # Aim a little lower, as a run tends to stop when its interval is narrow by chance.
                    if reached.precision(self.watched) <= 0.9 * self.precision:
                        break
                if len(times) > 2 * _SNAPSHOTS:
                    times[:], totals[:], step = times[::2], totals[::2], 2 * step
                    continue
                extend(step)
                length += step
        return self._batches(times, totals, initial, length, ceil(_BATCHES / self.replications))

    def _batches(
        self, times: list[float], totals: list[Floats], initial: Ints, samples: int, count: int
    ) -> Batches:
        clock, sums = np.array(times), np.array(totals)
        last = len(clock) - 1
        if self.warmup_fraction is not None:
            first = ceil(self.warmup_fraction * last)
        else:
            gaps = np.diff(clock)[:, None]
            jobs = np.diff(sums[:, JOB_TIME, self.watched], axis=0) / np.where(gaps > 0, gaps, np.inf)
            first = max(warmup_length(jobs, 1.0 * initial[self.watched]), ceil(_LEAST_WARMUP * last))
        first = min(first, last - 1)
        if clock[last] == clock[first]:
            raise InputError(f"samples={samples} is too few: no time passed after the warm-up")
        edges = np.unique(np.linspace(first, last, count + 1).round().astype(int))
        return Batches(
            np.diff(clock[edges]), np.diff(sums[edges], axis=0), samples, clock[first], clock[last]
        )


def _stalled(run: Run) -> InputError:
    return InputError(
        f"nothing more can happen after time {run.now:g}, so there is no steady state to measure; "
        "check the arrivals and populations, or use tran_avg with a timespan"
    )
