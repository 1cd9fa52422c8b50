"""Open classes in a product-form network: they only slow the queues down for the closed ones."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pyline.api.pfqn.network import ClosedNetwork, Solution, log_factorials, speed_at
from pyline.checks import Floats
from pyline.jit import cold


class Folded(NamedTuple):
    """The closed network that is left when the open jobs are summed out (Bruell, Balbo and Afshari 1984)."""

    network: ClosedNetwork
    spare: Floats  # [M] the share of a fixed-rate queue that the open classes leave; 1 at the others
    log_constant: float  # of the open classes alone

    def stretch(self, solution: Solution) -> Floats:
        """Return each queue's mean number of open jobs per unit of their load."""
        closed_jobs = solution.qlen.sum(axis=1)
        stretch = (1 + closed_jobs) / self.spare
        for station, table in self.network.speeds.items():
            if station in solution.marginals:
                jobs = np.arange(1, len(solution.marginals[station]) + 1)
                stretch[station] = solution.marginals[station] @ (jobs / speed_at(table, jobs))
            else:
                stretch[station] = mean_stretch(table, closed_jobs[station], self.network.jobs.sum())
        return stretch


@cold
def mean_stretch(speeds: Floats, others: float, most: float) -> float:
    """Estimate response time over demand for a job that finds `others` jobs on average, and `most` at most.

    Their number is taken as binomial, and that as three points.
    """
    variance = max(others * (1 - others / max(most, 1.0)), 0.0)
    below, above = min(math.sqrt(3 * variance), others), min(math.sqrt(3 * variance), max(most - others, 0.0))
    result = middle = _stretch(speeds, others + 1)
    for gap in -below, above:
        chance = variance / max(abs(gap) * (below + above), 1e-300)
        result += chance * (_stretch(speeds, others + gap + 1) - middle)
    return result


@cold
def _stretch(speeds: Floats, jobs: float) -> float:
    """Jobs over speed, interpolated between whole jobs."""
    whole = max(int(min(jobs, len(speeds))), 1)
    low, high = whole / speeds[whole - 1], (whole + 1) / speeds[min(whole, len(speeds) - 1)]
    return low + (jobs - whole) * (high - low)


def fold_open_load(network: ClosedNetwork, load: Floats) -> Folded:
    """Sum out open classes that bring `load[i]` of work per unit time to queue i, below its last speed."""
    spare, tables, log_constant = 1 - load, {}, 0.0
    if not np.count_nonzero(load):
        return Folded(network, spare, 0.0)
    for station, speeds in network.speeds.items():
        spare[station] = 1
        tables[station], log_empty = _speeds_left(speeds, load[station], int(network.jobs.sum()) + 1)
        log_constant += log_empty
    closed = ClosedNetwork(network.demands / spare[:, None], network.jobs, network.think, tables)
    return Folded(closed, spare, log_constant - sum(map(math.log, spare.tolist())))


def _speeds_left(speeds: Floats, load: float, most: int) -> tuple[Floats, float]:
    """Return the speeds that 1 to `most` closed jobs see, and the logarithm of E(0).

    E(k), the weight of k closed jobs, sums C(j, k) load^(j - k) / (speeds[0] ... speeds[j - 1]) over all
    totals j. Its terms from j = c on, where the speed is constant, add up to a binomial sum.
    """
    if not load:
        return speeds[:most], 0.0
    c, use = len(speeds), load / speeds[-1]
    log_factorial, j = log_factorials(c), np.arange(c + 1)
    log_weight = j * math.log(load) - np.append(0, np.log(speeds).cumsum())
    log_binomial = log_factorial[c] - log_factorial - log_factorial[::-1]
    log_odds = math.log(use) - math.log1p(-use)
    log_tail = np.logaddexp.accumulate(log_binomial - j * log_odds) + j * log_odds - math.log1p(-use)
    log_e = np.empty(min(c, most) + 1)
    for k in range(len(log_e)):
        head = log_factorial[k:c] - log_factorial[k] - log_factorial[: c - k] + log_weight[k:c]
        log_e[k] = np.logaddexp.reduce(head, initial=log_weight[c] + log_tail[k])
    return load * np.exp(-np.diff(log_e)), float(log_e[0])
