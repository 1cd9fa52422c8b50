"""Results of one replication other than steady-state means. Only `path` keeps a whole trace."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

import numpy as np

from pyline.checks import Floats, Ints
from pyline.engines.output.replications import generator
from pyline.engines.runs import ARRIVAL, COMPLETIONS, DEPARTURE, WORK, Pacer, Run, StartRun, Trace
from pyline.errors import InputError

_TRACE_CHUNK = 1 << 16
# Response times are counted in bins of floats that share their exponent and first 10 bits: 0.1% wide.
_DROPPED_BITS = 42
_PAIR_SHIFT = 63 - _DROPPED_BITS
_PARTS_PER_MERGE = 64
_MOST_SILENT_SAMPLES = 100_000_000

Histogram = tuple[Ints, np.ndarray]  # the sorted keys (pair, bin), and their counts


def transient(start: StartRun, times: Floats, seed: np.random.SeedSequence) -> Floats:
    """Return [times, 3, pairs]: the jobs at each time, and the rates of work and completions around it."""
    run, pacer = start(generator(seed)), Pacer()
    edges = np.concatenate([times[:1], (times[:-1] + times[1:]) / 2, times[-1:]])
    jobs, totals = [], [run.totals()]
    for time, edge in zip(times, edges[1:], strict=True):
        pacer.advance(run.advance, inf, time)
        jobs.append(run.jobs())
        pacer.advance(run.advance, inf, edge)
        totals.append(run.totals())
    rates = np.diff(totals, axis=0) / np.diff(edges)[:, None, None]
    return np.stack([jobs, rates[:, WORK], rates[:, COMPLETIONS]], axis=1)


def path(start: StartRun, seed: np.random.SeedSequence, changes: int) -> tuple[Ints, Trace]:
    """Return the initial jobs, and the trace up to the given number of instants after time 0."""
    run = start(generator(seed))
    initial, parts = run.jobs(), [run.trace(0)[1]]
    instants, latest, silent = 0, 0.0, 0
    while instants <= changes and silent < _MOST_SILENT_SAMPLES:
        wanted = min(_TRACE_CHUNK, max(64, changes - instants + 1, silent))
        done, trace = run.trace(wanted)
        parts.append(trace)
        fresh = int(np.count_nonzero(np.diff(trace.time, prepend=latest)))
        instants, silent = instants + fresh, 0 if fresh else silent + done
        latest = trace.time[-1] if fresh else latest
        if done < wanted:
            break
    origin, clock, pair, kind = (np.concatenate([part[column] for part in parts]) for column in range(4))
    keep = np.cumsum(np.diff(origin + clock, prepend=0.0) > 0) <= changes
    return initial, Trace(origin[keep], clock[keep], pair[keep], kind[keep])


@dataclass(frozen=True)
class Observation:
    """Watching a run's trace for `samples`, after `warmup` samples."""

    start: StartRun
    warmup: int
    samples: int

    def _warm_run(self, seed: np.random.SeedSequence) -> Run:
        run = self.start(generator(seed))
        Pacer().advance(run.advance, self.warmup)
        return run

    def _watch(self, run: Run, digest: Callable[[Trace], None]) -> None:
        def step(samples: int, _until: float) -> int:
            done = 0
            for first in range(0, samples, _TRACE_CHUNK):
                more, trace = run.trace(min(_TRACE_CHUNK, samples - first))
                digest(trace)
                done += more
            return done

        Pacer().advance(step, self.samples)

    def time_share(self, wanted: dict[int, int], seed: np.random.SeedSequence) -> float:
        """The share of time in which each of the given pairs holds the given number of jobs."""
        run = self._warm_run(seed)
        excess = {pair: run.jobs()[pair] - jobs for pair, jobs in wanted.items()}
        origin, clock = run.now, 0.0  # of the latest change
        matched = elapsed = 0.0

        def digest(trace: Trace) -> None:
            nonlocal origin, clock, matched, elapsed
            changes = np.where(trace.kind == ARRIVAL, 1, -1)
            matches = np.ones(len(changes), bool)
            for pair in wanted:
                levels = np.cumsum(np.append(excess[pair], changes * (trace.pair == pair)))
                matches &= levels[:-1] == 0
                excess[pair] = levels[-1]
            origins, clocks = np.append(origin, trace.origin), np.append(clock, trace.clock)
            stays = np.diff(origins) + np.diff(clocks)
            matched, elapsed = matched + stays[matches].sum(), elapsed + stays.sum()
            origin, clock = origins[-1], clocks[-1]

        began = run.now
        self._watch(run, digest)
        if run.now == began:
            raise InputError(f"samples={self.samples} is too few: no time passed after the warm-up")
        return matched / elapsed if elapsed > 0 else float(not any(excess.values()))

    def response_histogram(self, seed: np.random.SeedSequence) -> Histogram:
        """Departures per unit of time, so that runs with different fates count as in the means."""
        parts: list[Histogram] = [(np.empty(0, np.int64), np.empty(0))]

        def digest(trace: Trace) -> None:
            assert trace.response_time is not None
            departed = trace.kind == DEPARTURE
            bins = np.abs(trace.response_time[departed]).view(np.int64) >> _DROPPED_BITS
            keys = trace.pair[departed].astype(np.int64) << _PAIR_SHIFT | bins
            parts.append(np.unique(keys, return_counts=True))
            if len(parts) > _PARTS_PER_MERGE:
                parts[:] = [_merge(parts)]

        run = self._warm_run(seed)
        began = run.now
        self._watch(run, digest)
        keys, counts = _merge(parts)
        return keys, counts / ((run.now - began) or 1)


def _merge(histograms: list[Histogram]) -> Histogram:
    keys, positions = np.unique(np.concatenate([keys for keys, _ in histograms]), return_inverse=True)
    return keys, np.bincount(positions, np.concatenate([counts for _, counts in histograms]), len(keys))


def response_curves(histograms: list[Histogram]) -> dict[int, tuple[Floats, Floats]]:
    """Return (times, cumulative probabilities) by pair. The times are bin centres, within 0.05%."""
    keys, counts = _merge(histograms)
    pairs, bins = keys >> _PAIR_SHIFT, keys & (1 << _PAIR_SHIFT) - 1
    times = np.where(bins > 0, bins << _DROPPED_BITS | 1 << _DROPPED_BITS - 1, 0).view(np.float64)
    present, firsts = np.unique(pairs, return_index=True)
    groups = zip(present.tolist(), np.split(times, firsts[1:]), np.split(counts, firsts[1:]), strict=False)
    return {pair: (centres, np.cumsum(tally) / np.cumsum(tally)[-1]) for pair, centres, tally in groups}
