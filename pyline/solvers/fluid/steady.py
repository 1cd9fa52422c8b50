"""The steady state as a fixed point of the traffic equations, with or without random fluctuations.

Plain fluid has min(mean jobs, servers) servers busy. A second-order closure averages that over a law with
the mean and variance of the jobs, and takes the variances from the network's linear noise.
"""

from __future__ import annotations

import math
from math import inf
from typing import NamedTuple

import numpy as np

from pyline.api.pfqn.network import speed_at
from pyline.checks import Floats, Ints
from pyline.jit import cold, inlined, jitable, kernel
from pyline.model import NetworkStruct
from pyline.model.traffic import open_flows
from pyline.numerics.fixed_point import fixed_point
from pyline.solvers.analytic.product_form import most_jobs, queue_stations, speed_table
from pyline.solvers.fluid.noise import Noise, drift_and_spread, noise_of, solve_lyapunov
from pyline.solvers.fluid.sharing import Servers, served_by_delay

MAX_ITERATIONS = 5000
_STARVED = 1e-12  # the speed that stands for none
_TINY = 1e-300
_NEARLY_EMPTY = 1e-5  # mean jobs below which rounding outweighs any queueing
_WHAT = "the fluid steady state"


class _Cycles(NamedTuple):
    """The unknowns are the logarithms of each class's slowdown: its response time over its service time."""

    means: Floats  # [M, K] of service
    visits: Floats  # [M, K]
    open_flows: Floats  # [M, K]
    same_chain: Floats  # [K, K]
    population: Floats  # [K] of the class's chain; 0 if it is open


class _Closure(NamedTuple):
    """Further unknowns are the covariances within each of the Q queues, scaled to be of order one."""

    cycles: _Cycles
    noise: Noise
    is_normal: bool  # whether the number of jobs counts as normal, or as one of Katz's family
    queues: Ints  # [Q] stations
    servers: Floats  # [Q]
    most: Floats  # [Q] jobs
    speeds: Floats  # [Q, levels + 2] with 0, 1, ... jobs; long enough to stand for unlimited servers
    weights: Floats  # [M, K] by which a job holds up others; no rows if no queue has several classes
    by_class: np.ndarray  # [M] whether a class's jobs share its weight


def _cycles_of(sn: NetworkStruct) -> _Cycles:
    population = np.where(sn.njobs == inf, 0, sn.chain_jobs[sn.chain_of])
    same_chain = (sn.chain_of[:, None] == sn.chain_of).astype(float)
    return _Cycles(sn.means * ~sn.is_source[:, None], sn.visits, open_flows(sn), same_chain, population)


@jitable
def _traffic(cycles: _Cycles, log_slowdown: Floats) -> tuple[Floats, Floats]:
    """Return [M, K] jobs and throughputs."""
    respt = cycles.means * np.exp(log_slowdown.reshape(cycles.means.shape))
    times = np.dot(cycles.same_chain, np.dot(np.ones(len(respt)), cycles.visits * respt))
    tput = cycles.open_flows + cycles.visits * cycles.population / (times + _TINY)
    return tput * respt, tput


def _plain_slowdowns(sn: NetworkStruct, cycles: _Cycles, servers: Servers, tolerance: float) -> Floats:
    def step(unknowns: Floats, _: None) -> Floats:
        jobs = _traffic(cycles, unknowns)[0]
        speed = servers.in_service(jobs, sn.nservers) * servers.load_factors(jobs)
        return -np.log(np.where(jobs > 0, np.maximum(speed, _STARVED), 1)).ravel()

    return fixed_point(step, None, np.zeros(sn.means.size), tolerance, MAX_ITERATIONS, _WHAT)[0]


def solve_plain(sn: NetworkStruct, tolerance: float) -> tuple[Floats, Floats]:
    """Return [M, K] jobs and throughputs."""
    cycles = _cycles_of(sn)
    return _traffic(cycles, _plain_slowdowns(sn, cycles, Servers(sn), tolerance))


def solve_closure(sn: NetworkStruct, method: str, tolerance: float) -> Floats:
    """Return jobs, throughputs and variances. Under "refined", covariances stay those of the plain fluid."""
    cycles, servers, stations = _cycles_of(sn), Servers(sn), queue_stations(sn)
    tables, counts = [speed_table(sn, station) for station in stations], sn.nservers[stations]
    top = int(max([1, *map(len, tables), *counts[counts < inf]]))
    speeds = np.zeros((len(stations), top + 2))
    for row, table in zip(speeds, tables, strict=True):
        row[1:] = speed_at(table, np.arange(1, top + 2))
    weights = np.zeros((0, 0))
    if any(len(sn.classes_at[station]) > 1 for station in stations):
        weights = np.where(servers.in_turn[:, None], cycles.means + 1e-100, servers.weights)
    is_place = (cycles.means > 0) & (cycles.open_flows + sn.visits * cycles.population > 0)
    result = np.zeros((3, *is_place.shape))
    if not is_place.any():
        return result
    noise = noise_of(sn, is_place, [i for i in stations if servers.in_turn[i]])
    queues, most = np.array(stations, dtype=np.int64), np.array([most_jobs(sn, i) for i in stations])
    closure = _Closure(
        cycles, noise, method != "counts", queues, counts, most, speeds, weights, servers.by_class
    )
    frozen = method == "refined"
    start = _plain_slowdowns(sn, cycles, servers, tolerance) if frozen else np.zeros(sn.means.size)
    blocks = [math.asinh(1e-12 if frozen else 1) * np.eye(sn.nclasses)] * len(stations)
    unknowns = np.concatenate([start, *blocks], axis=None)
    settle = _settle.for_work(5e-3 + 1e-4 * len(stations) * (10 + 2 * sn.nclasses**2 + top))
    if frozen:  # one step finds the covariances
        settle(closure, unknowns, False, inf, result)
        unknowns[: start.size] = start
    settle(closure, unknowns, frozen, tolerance, result)
    return result


@kernel
def _settle(closure: _Closure, unknowns: Floats, frozen: bool, tolerance: float, result: Floats) -> None:
    found, _ = fixed_point(_step, (closure, frozen, result), unknowns, tolerance, MAX_ITERATIONS, _WHAT)
    for index in range(len(found)):
        unknowns[index] = found[index]


@inlined
def _step(unknowns: Floats, data: tuple[_Closure, bool, Floats]) -> Floats:
    """Return the next unknowns, and leave jobs, throughputs and variances in `result`."""
    closure, frozen, result = data
    size, image = closure.cycles.means.size, unknowns.copy()
    jobs, tput = _traffic(closure.cycles, unknowns[:size])
    stations, classes = jobs.shape
    blocks = image[size:].reshape((len(closure.queues), classes, classes))
    slowdown, response, queueing = np.ones(jobs.shape), np.ones(stations), np.ones(stations)
    covariance = np.zeros((classes, classes))
    for q, i in enumerate(closure.queues):
        for r, s in np.ndindex(covariance.shape):
            covariance[r, s] = np.sinh(blocks[q, r, s]) * _unit(jobs, i, r, s)
        mean, variance = _moments(jobs[i], covariance, closure.most[q])
        busy, speed, response[i], queueing[i] = _mean_activity(closure, q, mean, variance)
        in_service = np.full((1, classes), busy / mean)
        if len(closure.weights):
            delays = _delays(jobs[i], covariance, closure.weights[i], closure.by_class[i])
            in_service = served_by_delay(jobs[i : i + 1], delays, np.full((1, 1), busy))
        for r in range(classes):
            slowdown[i, r] = busy / speed / in_service[0, r] if jobs[i, r] > 0 else 1.0
    drift, spread = drift_and_spread(closure.noise, jobs, tput, slowdown, response, queueing)
    found = _by_station(closure, jobs, solve_lyapunov(drift, spread))
    for index, (i, r) in enumerate(np.ndindex(jobs.shape)):
        image[index] = math.log(slowdown[i, r])
        result[0, i, r], result[1, i, r], result[2, i, r] = jobs[i, r], tput[i, r], max(found[i, r, r], 0.0)
    for q, i in enumerate(closure.queues[: 0 if frozen else stations]):
        for r, s in np.ndindex(covariance.shape):
            blocks[q, r, s] = math.asinh(found[i, r, s] / _unit(jobs, i, r, s))
    return image


@cold
def _unit(jobs: Floats, i: int, r: int, s: int) -> float:
    return math.sqrt(jobs[i, r] * jobs[i, s]) + _TINY


@jitable
def _moments(jobs: Floats, covariance: Floats, most: float) -> tuple[float, float]:
    """Return the mean and variance of a queue's total, within what a count up to `most` can have."""
    mean = max(jobs.sum(), _NEARLY_EMPTY)
    return mean, min(max(covariance.sum(), 1e-12 * mean), max(mean * (most - mean), 1e-12))


@jitable
def _by_station(closure: _Closure, jobs: Floats, covariance: Floats) -> Floats:
    """Return the [M, K, K] covariances within each station, narrowed to what its population allows."""
    found, pairs = np.zeros((len(jobs), jobs.shape[1], jobs.shape[1])), closure.noise.pairs
    for a, b in closure.noise.neighbours:
        found[pairs[a, 0], pairs[a, 1], pairs[b, 1]] = covariance[a, b]
    for q, i in enumerate(closure.queues):
        narrowing = min(_moments(jobs[i], found[i], closure.most[q])[1] / max(found[i].sum(), 1e-100), 1.0)
        for r, s in np.ndindex(found[i].shape):
            found[i, r, s] *= narrowing
    return found


@jitable
def _mean_activity(closure: _Closure, q: int, mean: float, variance: float) -> tuple[float, ...]:
    """Return the mean busy servers and speed, what one more job adds to that, and the chance to wait."""
    speeds, top = closure.speeds[q], closure.speeds.shape[1] - 2
    shortfalls = (
        _normal_shortfalls(mean, variance, top) if closure.is_normal else _shortfalls(mean, variance, top)
    )
    servers, busy, speed, slope = min(closure.servers[q], top), mean, speeds[-1], 0.0
    for level, (short, short_slope) in enumerate(shortfalls, 1):
        kink = 2 * speeds[level] - speeds[level - 1] - speeds[level + 1]
        speed, slope = speed - kink * short, slope + kink * short_slope
        busy = level - short if level == closure.servers[q] else busy
    floor = 1e-3 * min(mean, 1.0)
    busy, speed = min(max(busy, floor), mean), max(speed, floor * speeds[-1] / servers)
    queueing = (busy / servers) ** (math.sqrt(2 * servers + 2) - 1)  # Sakasegawa's rule
    return busy, speed, max(slope, 1e-9 * speed / mean), queueing


@jitable
def _shortfalls(mean: float, variance: float, top: int) -> Floats:
    """Return E[max(j - n, 0)], and minus its regression slope on n, for the levels j from 1 to `top`.

    The count n is binomial, Poisson or negative binomial (Katz's family), which is exact for M/M/1.
    """
    ratio = mean / variance if abs(mean / variance - 1) >= 1e-9 else 1 + 1e-9
    log_chance, result = mean * ratio * math.log(ratio) / (1 - ratio), np.empty((top, 2))
    below = short = moment = slope = 0.0
    for n in range(top):
        chance = math.exp(log_chance)
        below, moment = min(below + chance, 1.0), moment + chance * (mean - n)
        short, slope = short + below, slope + max(moment, 0.0) / variance
        result[n, 0], result[n, 1] = max(short, n + 1 - mean), slope
        log_chance += math.log(max(mean * ratio + (1 - ratio) * n, _TINY) / (n + 1))
    return result


@jitable
def _normal_shortfalls(mean: float, variance: float, top: int) -> Floats:
    """The same for a normal n: the min-normal closure of Guenther, Stefanek and Bradley (2013)."""
    width, result = math.sqrt(2 * variance), np.empty((top, 2))
    for n in range(top):
        score = (n + 1 - mean) / width
        result[n, 1] = below = math.erfc(-score) / 2
        result[n, 0] = width * (score * below + math.exp(-score * score) / math.sqrt(4 * math.pi))
    return result


@jitable
def _delays(jobs: Floats, covariance: Floats, weights: Floats, by_class: bool) -> Floats:
    """Return a row of how much each class is held up, in proportion, by the others that are there with it."""
    others, delays = np.zeros(covariance.shape), np.zeros((1, len(jobs)))
    for r in range(len(jobs)):
        for s in range(len(jobs)):
            seen = jobs[s] + covariance[r, s] / (jobs[r] + _TINY) - (1 if r == s else 0)
            others[r, s] = max(seen, 0.0) + 1e-3 * jobs[s]
    for r in range(len(jobs)):
        for s in range(len(jobs)):
            sharing = (1 + others[r, r]) / max(1 + others[s, s], others[r, s]) if by_class and r != s else 1.0
            delays[0, r] += others[r, s] * weights[s] / weights[r] * sharing
    return delays
