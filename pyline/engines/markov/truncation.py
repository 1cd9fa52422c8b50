"""Cutting the chain of an open network down to a finite one."""

from collections.abc import Callable
from math import exp, inf, lgamma, log, prod
from typing import Any, NamedTuple

import numpy as np

from pyline import checks
from pyline.checks import Floats, Ints
from pyline.engines.markov.chain import Chain, TooManyStates
from pyline.engines.markov.layout import Lowered
from pyline.engines.markov.tables import NONE
from pyline.engines.markov.transitions import CUT, Truncation
from pyline.engines.runs import OFFERED
from pyline.errors import InputError, LimitError
from pyline.model import NetworkStruct
from pyline.model.struct import Feature

_RESTRICTIONS = {Feature.FINITE_CAPACITY, Feature.JSQ, Feature.ROUND_ROBIN, Feature.REDUCIBLE_ROUTING}

Weigh = Callable[[Chain], Floats]  # gives the distribution over a chain's states that is of interest


class Solved(NamedTuple):
    chain: Chain
    weights: Floats  # the distribution over its states
    rewards: Floats  # their mean under it
    cut_share: float  # the largest share of one pair's arrivals that the truncation loses


def _unbounded_pairs(sn: NetworkStruct) -> list[bool]:
    return [sn.njobs[r] == inf and not sn.is_source[i] for i, r in sn.laws]


def _by_row(lowered: Lowered, groups: Any) -> Ints:
    by_row = np.empty(len(lowered.system.pairs), np.int64)
    by_row[lowered.rows] = by_row[lowered.twins] = groups
    return by_row


def _group_jobs(chain: Chain, truncation: Truncation) -> Floats:
    return chain.jobs @ (truncation.group[:, None] == np.arange(len(truncation.free))).astype(float)


def _solve(lowered: Lowered, truncation: Truncation, distribution: Weigh, most_states: int) -> Solved:
    chain = Chain(lowered, truncation, most_states)
    weights = distribution(chain)
    rates = (weights @ chain.rewards).reshape(4, -1)
    reached = rates[OFFERED] > 0
    cut_share = np.max(rates[CUT, reached] / rates[OFFERED, reached], initial=0.0)
    return Solved(chain, weights, rates.ravel(), float(cut_share))


def at_cutoff(
    sn: NetworkStruct, lowered: Lowered, cutoff: Any, distribution: Weigh, most_states: int
) -> Solved:
    """Allow `cutoff` jobs of each open class in the network; a matrix gives a limit per station and class."""
    limits = checks.array("cutoff", cutoff, minimum=0)
    if limits.ndim < 2 and limits.size in (1, sn.nclasses):
        limits, groups = np.broadcast_to(limits, sn.nclasses).copy(), [r for _, r in sn.laws]
    elif limits.shape == (sn.nstations, sn.nclasses):
        limits, groups = limits.flatten(), [i * sn.nclasses + r for i, r in sn.laws]
    else:
        raise InputError(
            f"cutoff must be a number, one per class, or stations by classes, not {limits.shape}"
        )
    group = _by_row(lowered, np.where(_unbounded_pairs(sn), groups, NONE))
    truncation = Truncation(group, np.floor(limits), np.full(len(limits), 2.0))
    if (_initial_jobs(lowered, truncation) > limits).any():
        raise InputError("the initial state has more open jobs than cutoff allows")
    return _solve(lowered, truncation, distribution, most_states)


def _initial_jobs(lowered: Lowered, truncation: Truncation) -> Floats:
    jobs = np.zeros(len(truncation.free))
    for row, count in lowered.initial_jobs:
        if truncation.group[row] != NONE:
            jobs[truncation.group[row]] += count
    return jobs


def _spans(means: Floats, variances: Floats, depth: float) -> Floats:
    """How far past its mean a count goes with probability exp(-depth), for a Poisson or geometric tail."""
    decay = -np.log(np.clip(1 - means / np.maximum(variances, 1e-300), 1e-3, 1 - 1e-9))
    return np.maximum(np.sqrt(2 * depth * variances) + depth / 4, depth / decay)


def adaptively(
    sn: NetworkStruct, lowered: Lowered, tolerance: float, distribution: Weigh, most_states: int
) -> Solved:
    """Widen the truncation until the share of jobs that it loses, times its width, is within tolerance.

    That product estimates the relative error of a mean queue length. The states kept are those whose
    probability, judged from each station's mean and variance in the last solution, is not negligible.
    """
    counted = [
        is_open and min(sn.cap[i], sn.classcap[i, r]) == inf and sn.means[i, r] > 0
        for is_open, (i, r) in zip(_unbounded_pairs(sn), sn.laws, strict=True)
    ]
    stations = sorted({i for is_counted, (i, _) in zip(counted, sn.laws, strict=True) if is_counted})
    groups = [
        stations.index(i) if is_counted else NONE for is_counted, (i, _) in zip(counted, sn.laws, strict=True)
    ]
    truncation = Truncation(_by_row(lowered, groups), np.zeros(len(stations)), np.zeros(len(stations)))
    if not stations:
        return _solve(lowered, truncation, distribution, most_states)
    initial = _initial_jobs(lowered, truncation)
    full_depth = 4 - log(tolerance)
    means = (sn.visits * sn.arrival_rates[sn.chain_of] * sn.means).sum(axis=1)[stations]
    load = means / sn.nservers[stations]
    means = np.minimum(means, sn.nservers[stations])
    variances = means / (1 - np.where(load < 0.95, load, 0.5))
    is_narrow = len(stations) <= 2 and not lowered.system.entries.size
    depth, spans, error = full_depth if is_narrow else 4.0, np.zeros(len(stations)), inf
    while True:
        spans = np.maximum(spans, _spans(means, variances, depth))
        truncation = truncation._replace(free=np.maximum(np.floor(means), initial), price=1 / spans)
        try:
            solved = _solve(lowered, truncation, distribution, most_states)
        except TooManyStates as refusal:
            reached = f"; the last truncation that fitted is good to about {error:.1g}, which tol= can accept"
            raise LimitError(f"{refusal}{reached if error < 0.5 else ''}") from None
        error = solved.cut_share * spans.max()
        if error <= tolerance:
            return solved
        jobs = _group_jobs(solved.chain, truncation)
        means = solved.weights @ jobs
        variances = solved.weights @ (jobs - means) ** 2
        is_pressed = means > truncation.free + spans / 3
        spans = np.where(
            is_pressed, 2 * (truncation.free + spans), spans * (1.25 if depth == full_depth else 1)
        )
        depth = min(2 * depth, full_depth)


def fewest_states(sn: NetworkStruct) -> float:
    """The ways to spread the closed jobs over the stations that they visit, where all are possible."""
    if _RESTRICTIONS & sn.features.keys() or not sn.follows_routes:
        return 1
    log_ways = 0.0
    for classes, jobs in zip(sn.inchain, sn.chain_jobs, strict=True):
        if 0 < jobs < inf:
            stations = np.count_nonzero((sn.visits * sn.means)[:, classes].any(axis=1))
            log_ways += lgamma(jobs + stations) - lgamma(jobs + 1) - lgamma(stations)
    return round(exp(min(log_ways, 700)))


def likely_states(sn: NetworkStruct, tolerance: float) -> float:
    """A low estimate of the states that `adaptively` needs, were each open queue M/M/1 and alone."""
    if _RESTRICTIONS & sn.features.keys() or sn.specs_by_kind or sn.load_dependence:
        return fewest_states(sn)
    loads = (sn.visits * sn.arrival_rates[sn.chain_of] * sn.means).sum(axis=1) / sn.nservers
    lengths = sorted(
        (log(tolerance) / log(load) for load in loads[~sn.is_source] if 0 < load < 1), reverse=True
    )
    return fewest_states(sn) * prod(max(length / rank, 1) for rank, length in enumerate(lengths, 1))
