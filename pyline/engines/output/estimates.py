"""From the batches of long runs to means, their intervals, and whether the runs have settled."""

from typing import NamedTuple

import numpy as np

from pyline.checks import Floats
from pyline.engines.output.outlook import Outlook
from pyline.engines.runs import COMPLETIONS, JOB_TIME, OFFERED, WORK
from pyline.numerics.statistics import SeriesSums, proportional_width, ratio_of_means

RESPONSE = 4  # the row that follows those of `Run.totals`
QUEUE_ROWS = [JOB_TIME, RESPONSE]

_LEAST_VISITS = 10
_STEADY_JOBS = 0.002  # pieces that differ by fewer jobs, and by a smaller share, count as equal
LEAST_FATES = 20  # replications, where each may reach another steady state


class Batches(NamedTuple):
    """The part of one run after its warm-up."""

    durations: Floats  # [batches]
    totals: Floats  # [batches, 4, pairs]
    sums: SeriesSums  # [5, pairs], over pieces that are shorter than the batches
    growing: np.ndarray  # [pairs], true where the queue has grown steadily throughout
    stuck: np.ndarray  # [pairs], true where jobs are present but never served
    samples: int  # of the whole run
    warmup_samples: int
    warmup_time: float
    end_time: float


class Estimate(NamedTuple):
    """Rows as in `Run.totals`, per unit of time, and then the response time."""

    means: Floats  # [5, pairs]
    half_widths: Floats
    growing: np.ndarray  # [pairs], true where the queue has no steady state
    stuck: np.ndarray  # [pairs], true where jobs are present but never served
    trouble: str | None  # why no interval can be trusted
    is_calm: bool  # whether even a strict test finds no correlation between pieces

    @property
    def settled(self) -> bool:
        return bool(self.precision(skip_stuck=True) < np.inf)

    def precision(self, skip_stuck: bool = False) -> float:
        """The widest interval, relative to its mean."""
        counts = ~(self.stuck & (self.means == np.inf)) if skip_stuck else np.ones(self.means.shape, bool)
        means, widths = self.means[counts], self.half_widths[counts]
        if self.trouble or np.isinf(widths).any():
            return np.inf
        return float(np.max(widths[means > 0] / means[means > 0], initial=0.0))


def series_sums(durations: Floats, totals: Floats) -> SeriesSums:
    """From the pieces of one run, with deviations scaled so that they add up to the error of the mean."""
    tops = np.concatenate([totals, totals[:, JOB_TIME, None]], axis=1)
    bottoms = np.empty(tops.shape)
    bottoms[:, :RESPONSE], bottoms[:, RESPONSE] = durations[:, None, None], totals[:, COMPLETIONS]
    scale = bottoms.sum(axis=0)
    scale[scale == 0] = np.inf
    return SeriesSums.of((tops - tops.sum(axis=0) / scale * bottoms) / scale)


def estimate(
    runs: list[Batches], outlook: Outlook, confidence: float, fates: bool = False, tails: bool = True
) -> Estimate:
    """Pool the replications, giving each the same weight.

    With `fates`, each may have reached another steady state. With `tails`, the intervals allow for service
    times that the runs are unlikely to have met.
    """
    durations = np.concatenate([run.durations / run.durations.sum() for run in runs])
    totals = np.concatenate([run.totals / run.durations.sum() for run in runs])
    rates, rate_widths = ratio_of_means(totals, durations[:, None, None], confidence)
    response, response_widths = ratio_of_means(totals[:, JOB_TIME], totals[:, COMPLETIONS], confidence)
    means, widths = np.vstack([rates, response]), np.vstack([rate_widths, response_widths])
    sums = SeriesSums.pooled(run.sums for run in runs)
    widths = proportional_width(means, widths * sums.widening(len(durations), confidence))

    counts = np.sum([run.totals.sum(axis=0) for run in runs], axis=0)
    if tails:
        in_rates, in_queues = outlook.tail_allowance(counts[COMPLETIONS], rates[JOB_TIME], rates[WORK])
        shares = np.array([in_queues, in_rates, in_rates, in_rates, in_queues])
        widths += np.multiply(means, shares, out=np.zeros(means.shape), where=means > 0)

    if fates:  # a steady state that no run reached may still have this chance
        widths = np.maximum(widths, means * -np.log(1 - confidence) / len(runs))

    duration = min(run.end_time - run.warmup_time for run in runs)
    is_unserved = (rates[JOB_TIME] > 0) & (counts[COMPLETIONS] == 0)
    stuck = is_unserved & np.any([run.stuck for run in runs], axis=0)
    means[RESPONSE, is_unserved] = widths[RESPONSE, is_unserved] = np.inf
    scarce = (np.maximum(counts[COMPLETIONS], counts[OFFERED]) < _LEAST_VISITS) & ~stuck
    if scarce.any():
        is_live = (counts[COMPLETIONS] > 0) | (rates[JOB_TIME] > 0) | outlook.is_source
        is_live |= fates and outlook.is_transient
        barriers = (counts[COMPLETIONS] == 0) & (stuck | ~scarce)
        scarce &= outlook.reachable(is_live, barriers) & ~outlook.is_transient
        widths[:, scarce] = np.inf

    spread = np.sqrt(sums.squares[JOB_TIME] * sums.pieces) / len(runs)  # of the pieces' mean queue lengths
    varies = spread > _STEADY_JOBS * np.minimum(rates[JOB_TIME], 1)
    tested = varies & ~outlook.infinite & ~scarce
    moving = tested & sums.is_unsettled()[JOB_TIME]
    trouble = outlook.too_short(counts[COMPLETIONS] / len(runs), duration)
    growing = outlook.unstable.copy()
    if not trouble and not (moving & ~(outlook.may_grow & (sums.rise[JOB_TIME] > 0))).any():
        growing |= np.any([run.growing for run in runs], axis=0)
    if (moving & ~growing).any():
        trouble = f"the queue length {outlook.where(moving & ~growing)} drifts or changes too slowly"
    elif (lingering := outlook.is_transient & ~stuck & (rates[JOB_TIME] > _STEADY_JOBS)).any():
        trouble = f"the jobs {outlook.where(lingering)} have yet to leave it for good"
    elif (slow := scarce & ~outlook.is_quick(duration) & ~outlook.is_source).any():
        trouble = f"too few jobs were served {outlook.where(slow)}"
    elif fates and len(runs) < LEAST_FATES:
        trouble = f"the model has several steady states, which takes {LEAST_FATES} replications or more"
    if trouble:
        widths[:] = np.inf
    widths[np.ix_(QUEUE_ROWS, outlook.is_source)] = 0.0
    infinite = np.ix_(QUEUE_ROWS, growing | outlook.infinite)
    means[infinite], widths[infinite] = np.inf, 0.0
    swamped = outlook.swamped(growing)
    means[RESPONSE, swamped], widths[RESPONSE, swamped] = np.inf, 0.0

    is_tested = np.zeros(means.shape, bool)
    is_tested[JOB_TIME] = tested & ~growing
    return Estimate(means, widths, growing, stuck, trouble, sums.is_calm(is_tested))
