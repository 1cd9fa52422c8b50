"""The covariances of the queue lengths, by the linear noise approximation."""

from __future__ import annotations

from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats, Ints
from pyline.jit import jitable
from pyline.model import NetworkStruct
from pyline.solvers.analytic.streams import LARGEST_PASSED_SCV, long_run_scv

_MAX_DOUBLINGS = 60


class Noise(NamedTuple):
    """Jobs leave the origins, which are all pairs with a law, and stay at `pairs`, which omit Sources."""

    origins: Ints  # [origins, 2] station and class
    pairs: Ints  # [pairs, 2]
    neighbours: Ints  # [n, 2] indices of two pairs at one station
    routing: Floats  # [pairs, origins]
    steps: Floats  # [pairs, origins] the mean change that one departure makes
    drift_by_work: Floats  # [pairs, pairs]
    same_closed_chain: Floats  # [pairs, pairs] one over the population that both share
    excess: Floats  # [origins, pairs] a law's SCV less 1, which counts as far as jobs queue at the pair


def noise_of(sn: NetworkStruct, holds_jobs: np.ndarray, in_turn: list[int]) -> Noise:
    """The variability of service matters only at the stations `in_turn`, where jobs wait for one another."""
    station, jobclass = holds_jobs.nonzero()
    pairs = list(zip(station.tolist(), jobclass.tolist(), strict=True))
    routing = np.array([[sn.station_routes[origin].get(pair, 0.0) for pair in pairs] for origin in sn.laws])
    leaving = np.array([[float(origin == pair) for pair in pairs] for origin in sn.laws])
    steps, chain, excess = routing - leaving, sn.chain_of[jobclass], np.zeros(routing.shape)
    for row, ((i, _), law) in enumerate(sn.laws.items()):
        if sn.is_source[i] or i in in_turn:  # felt at the queues after a Source, or at the station itself
            felt = (routing if sn.is_source[i] else leaving)[row] * (sn.nservers[station] < inf)
            excess[row] = felt * (min(long_run_scv(law), LARGEST_PASSED_SCV) - 1)
    neighbours = np.array((station[:, None] == station).nonzero()).T.copy()
    shared = (chain[:, None] == chain) / np.maximum(sn.chain_jobs[chain], 1)
    drift_by_work = steps.T.dot(leaving) / sn.means[holds_jobs]
    indices = np.array(list(sn.laws)), np.array(pairs), neighbours
    return Noise(*indices, routing.T.copy(), steps.T.copy(), drift_by_work, shared, excess)


@jitable
def drift_and_spread(
    noise: Noise, jobs: Floats, tput: Floats, slowdown: Floats, response: Floats, queueing: Floats
) -> tuple[Floats, Floats]:
    """Return the linear drift among the pairs, and the covariance per unit time of their random changes.

    `response` is what one more job adds to a station's speed, and `queueing` the chance to wait there.
    """
    size, work, flow = len(noise.pairs), np.zeros(len(jobs)), np.zeros(len(noise.origins))
    waits, rates, slopes = np.zeros(size), np.zeros((size, 1)), np.zeros((size, size))
    for origin, (i, r) in enumerate(noise.origins):
        flow[origin] = tput[i, r]
    for a, (i, r) in enumerate(noise.pairs):
        work[i] += jobs[i, r] / slowdown[i, r]
        waits[a], rates[a, 0], slopes[a, a] = queueing[i], tput[i, r], 1 / slowdown[i, r]
    for a, b in noise.neighbours:
        (i, r), s = noise.pairs[a], noise.pairs[b, 1]
        slopes[a, b] += jobs[i, r] / slowdown[i, r] / work[i] * (response[i] - 1 / slowdown[i, s])
    timing = np.dot(noise.steps * (flow * (1 + np.dot(noise.excess, waits))), noise.steps.T)
    spread = timing - np.dot(noise.routing * flow, noise.routing.T)
    for a, arriving in enumerate(np.dot(noise.routing, flow)):
        spread[a, a] += arriving
    # A closed chain's total neither drifts nor varies, so pulling it back changes nothing else.
    return np.dot(noise.drift_by_work, slopes) - noise.same_closed_chain * rates, spread


@jitable
def solve_lyapunov(drift: Floats, spread: Floats) -> Floats:
    """Solve drift X + X drift' + spread = 0 by Smith's doubling (1968), cut short if X is unbounded."""
    same, slowest, fastest = np.zeros(drift.shape), inf, 0.0
    for a in range(len(drift)):
        same[a, a], slowest, fastest = 1, min(slowest, abs(drift[a, a])), max(fastest, abs(drift[a, a]))
    shift = fastest * sqrt(max(slowest / fastest, 1e-12))
    inverse = np.linalg.inv(same - drift / shift).copy()
    power, total = 2 * inverse - same, np.dot(np.dot(inverse, spread), inverse.T)
    for _ in range(_MAX_DOUBLINGS):
        if not 1e-16 < (power * power).sum() < 1e16:
            break
        power, total = np.dot(power, power), total + np.dot(np.dot(power, total), power.T)
    return 2 / shift * total
