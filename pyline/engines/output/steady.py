"""One long run towards a steady state: its pieces, its warm-up, and when it stops."""

from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np

from pyline.checks import Floats
from pyline.engines.output.estimates import Batches, Estimate, estimate, series_sums
from pyline.engines.output.outlook import Outlook
from pyline.engines.output.replications import generator, in_worker
from pyline.engines.runs import COMPLETIONS, JOB_TIME, Pacer, Run, StartRun
from pyline.errors import InputError
from pyline.numerics.statistics import warmup_length
from pyline.progress import Progress

_PIECES = 64  # of a run; between one and two times this many while it is extended
_SAMPLES_PER_PIECE = 512  # a short run has fewer pieces, down to half
_BATCHES = 20  # for the interval, over all replications
LEAST_WARMUP = 2 / _PIECES
_FIRST_SAMPLES_IF_OVERLOADED = 4096
_MOST_GROWTH = 2_000_000  # jobs that may pile up before a run of no set length ends
_LEAST_GROWTH = 5.0  # in standard errors, in each half of a run


class _History:
    """Snapshots of a run, at the ends of its pieces."""

    def __init__(self, run: Run, pacer: Pacer) -> None:
        self._run, self._pacer = run, pacer
        self.samples, self.times, self.totals, self.jobs = [0], [run.now], [run.totals()], [run.jobs()]

    def extend(self, samples: int) -> None:
        run = self._run
        if self._pacer.advance(run.advance, samples) < samples:
            raise InputError(
                f"nothing more can happen after time {run.now:g}, so there is no steady state to measure; "
                "check the arrivals and populations, or use tran_avg with a timespan"
            )
        self.samples.append(self.samples[-1] + samples)
        self.times.append(run.now)
        self.totals.append(run.totals())
        self.jobs.append(run.jobs())

    def join_neighbours(self) -> None:
        for column in self.samples, self.times, self.totals, self.jobs:
            del column[1::2]


@dataclass(frozen=True)
class SteadyRun:
    """The plan for each replication; call it with a seed."""

    start: StartRun
    outlook: Outlook
    least: int  # samples; the length of the run if there is no precision
    most: int
    precision: float | None  # at which to stop, once the run has settled
    warmup_fraction: float | None  # None to detect the warm-up
    confidence: float
    replications: int
    fates: bool = False  # whether replications may reach different steady states
    tails: bool = True  # whether intervals allow for service times that a run is unlikely to meet

    def __call__(self, seed: np.random.SeedSequence) -> Batches:
        with Progress("samples", self.most) as progress:
            history = _History(self.start(generator(seed)), Pacer(None if in_worker() else progress))
            length = self.least
            if self.precision is not None and self.outlook.may_be_overloaded:
                length = min(length, _FIRST_SAMPLES_IF_OVERLOADED)
            pieces = min(max(length // _SAMPLES_PER_PIECE, _PIECES // 2), _PIECES)
            steps = np.diff(np.unique(np.linspace(0, length, pieces + 1).astype(int))).tolist()
            for samples in steps:
                history.extend(samples)
            if self.precision is not None:
                self._go_on(history, steps[-1], self.precision)
        return self._batches(history, 1 if self.fates else ceil(_BATCHES / self.replications))

    def pool(self, runs: list[Batches]) -> Estimate:
        return estimate(runs, self.outlook, self.confidence, self.fates, self.tails)

    def _go_on(self, history: _History, step: int, precision: float) -> None:
        unchecked = _PIECES
        while history.samples[-1] + step <= self.most:
            if (history.jobs[-1] - history.jobs[0])[self.outlook.may_grow].sum() > _MOST_GROWTH:
                return
            if unchecked >= _PIECES // 4 and history.samples[-1] >= self.least:
                unchecked = 0
                if self._has_reached(history, precision * sqrt(self.replications)):
                    return
            if len(history.samples) > 2 * _PIECES:
                history.join_neighbours()
                step *= 2
            else:
                history.extend(step)
                unchecked += 1

    def _has_reached(self, history: _History, precision: float) -> bool:
        reached = estimate(
            [self._batches(history, _BATCHES)], self.outlook, self.confidence, tails=self.tails
        )
        if not self.fates and (reached.stuck & self.outlook.is_closed).any():
            return True  # a longer run would not show where else the jobs might have stuck
        # Aim a little lower, as a run tends to stop when its interval is narrow by chance.
        return reached.is_calm and reached.precision(skip_stuck=True) <= 0.9 * precision

    def _batches(self, history: _History, count: int) -> Batches:
        clock, totals, jobs = np.array(history.times), np.array(history.totals), np.array(history.jobs)
        durations, pieces, last = np.diff(clock), np.diff(totals, axis=0), len(clock) - 1
        growing = self._growing(clock, jobs, pieces[:, COMPLETIONS])
        if self.warmup_fraction is not None:
            first = ceil(self.warmup_fraction * last)
        else:
            watched = ~(growing | self.outlook.infinite)
            levels = pieces[:, JOB_TIME, watched] / np.where(durations > 0, durations, np.inf)[:, None]
            first = max(warmup_length(levels, 1.0 * jobs[0, watched]), ceil(LEAST_WARMUP * last))
            first = max(first, min(int(np.searchsorted(clock, self.outlook.last_change)), last // 2))
        first = min(first, last - 1)
        if clock[last] == clock[first]:
            raise InputError(f"samples={history.samples[-1]} is too few: no time passed after the warm-up")
        edges = np.unique(np.linspace(first, last, count + 1).round().astype(int))
        kept = totals[last] - totals[first]
        is_unserved = (kept[JOB_TIME] > 0) & (kept[COMPLETIONS] == 0)
        return Batches(
            np.diff(clock[edges]),
            np.diff(totals[edges], axis=0),
            series_sums(durations[first:], pieces[first:]),
            growing,
            is_unserved & self.outlook.is_quick(clock[last] - clock[first]),
            history.samples[-1],
            history.samples[first],
            clock[first],
            clock[last],
        )

    def _growing(self, clock: Floats, jobs: np.ndarray, completions: Floats) -> np.ndarray:
        """The queues that rise through both halves of a run, far faster than a random walk would.

        Their station must still be serving, or the cause may be one long job.
        """
        outlook, middle = self.outlook, len(clock) // 2
        growing = jobs[middle] > outlook.growth_floor + _PIECES
        if len(clock) <= _PIECES // 2 or not growing.any() or not 0 < clock[middle] < clock[-1]:
            return np.zeros(len(growing), bool)
        slopes = []
        for half in slice(middle + 1), slice(middle, None):
            durations, rises = np.diff(clock[half])[:, None], np.diff(jobs[half], axis=0)
            slopes.append(rises.sum(axis=0) / durations.sum())
            noise = np.linalg.norm(rises - slopes[-1] * durations, axis=0)
            growing &= rises.sum(axis=0) > _LEAST_GROWTH * noise
        served = np.bincount(outlook.stations, completions[-middle // 2 :].sum(axis=0))[outlook.stations]
        return growing & (served > 0) & (slopes[1] > slopes[0] / 2)
