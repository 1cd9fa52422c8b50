"""The steady state as a fixed point of the traffic equations, with or without random fluctuations.

Plain fluid has min(mean jobs, servers) servers busy. A second-order closure averages that over a law with
the mean and variance of the jobs, and takes the variances from the network's linear noise.
"""

from __future__ import annotations

from collections.abc import Callable
from math import inf

import numpy as np

from pyline.api.pfqn.network import speed_at
from pyline.checks import Floats
from pyline.lazy import special
from pyline.model import NetworkStruct
from pyline.numerics.fixed_point import fixed_point
from pyline.solvers.analytic.product_form import most_jobs, open_flows, queue_stations, speed_table
from pyline.solvers.fluid.noise import LinearNoise
from pyline.solvers.fluid.sharing import Servers, served_by_delay

# From means, variances and levels j: E[max(j - n, 0)], and minus its regression slope on n.
Shortfall = Callable[[Floats, Floats, Floats], tuple[Floats, Floats]]

MAX_ITERATIONS = 5000
_STARVED = 1e-12  # the speed that stands for none
_TINY = 1e-300
_NEARLY_EMPTY = 1e-5  # mean jobs below which rounding outweighs any queueing


def normal_shortfall(mean: Floats, variance: Floats, levels: Floats) -> tuple[Floats, Floats]:
    """The min-normal closure of Guenther, Stefanek and Bradley (2013)."""
    deviation = np.sqrt(variance)
    score = np.clip((levels - mean) / deviation, -40, 40)
    below = special.ndtr(score)
    return (levels - mean) * below + deviation * np.exp(-(score**2) / 2) / np.sqrt(2 * np.pi), below


def count_shortfall(mean: Floats, variance: Floats, levels: Floats) -> tuple[Floats, Floats]:
    """A binomial, Poisson or negative binomial count (Katz's family), which is exact for M/M/1."""
    ratio = mean / variance
    ratio = np.where(np.abs(ratio - 1) < 1e-9, 1 + 1e-9, ratio)
    steps = np.log(np.maximum(mean * ratio + (1 - ratio) * (levels[:-1] - 1), _TINY) / levels[:-1])
    first = mean * ratio * np.log(ratio) / (1 - ratio)
    chances = np.exp(np.concatenate([first, steps], axis=1).cumsum(axis=1))
    below = np.minimum(chances.cumsum(axis=1), 1)
    slope = np.maximum((chances * (mean - levels + 1)).cumsum(axis=1), 0).cumsum(axis=1) / variance
    return np.maximum(below.cumsum(axis=1), levels - mean), slope


class Equilibrium:
    """The unknowns are the logarithms of each class's slowdown: its response time over its service time."""

    def __init__(self, sn: NetworkStruct, tolerance: float) -> None:
        self.sn, self.tolerance, self.servers = sn, tolerance, Servers(sn)
        self.means = np.where(sn.is_source[:, None], 0, sn.means)
        self.is_open, self.open_flows = sn.njobs == inf, open_flows(sn)
        self.population = np.where(self.is_open, 0, sn.chain_jobs[sn.chain_of])

    def iterate(self, step: Callable[[Floats], Floats], start: Floats) -> Floats:
        return fixed_point(step, start, self.tolerance, MAX_ITERATIONS, "the fluid steady state")[0]

    def traffic(self, log_slowdown: Floats) -> tuple[Floats, Floats]:
        """Return [M, K] jobs and throughputs."""
        sn, respt = self.sn, self.means * np.exp(log_slowdown.reshape(self.means.shape))
        cycles = np.bincount(sn.chain_of, (sn.visits * respt).sum(axis=0))[sn.chain_of]
        tput = self.open_flows + sn.visits * (self.population / np.where(cycles > 0, cycles, 1))
        return tput * respt, tput

    def plain(self) -> Floats:
        def step(unknowns: Floats) -> Floats:
            jobs = self.traffic(unknowns)[0]
            speed = self.servers.in_service(jobs, self.sn.nservers) * self.servers.load_factors(jobs)
            return -np.log(np.where(jobs > 0, np.maximum(speed, _STARVED), 1)).reshape(1, -1)

        return self.iterate(step, np.zeros((1, self.means.size)))


class Closure(Equilibrium):
    """Further unknowns are the covariances within each queue, scaled to be of order one."""

    def __init__(self, sn: NetworkStruct, shortfall: Shortfall, tolerance: float) -> None:
        super().__init__(sn, tolerance)
        stations = queue_stations(sn)
        self.shortfall, self.queues = shortfall, np.array(stations, dtype=np.int64)
        tables, servers = [speed_table(sn, station) for station in stations], sn.nservers[stations]
        top = int(max([1, *map(len, tables), *servers[servers < inf]]))
        self.levels = np.arange(1.0, top + 1)
        speeds = np.array([speed_at(table, np.arange(1, top + 2)) for table in tables]).reshape(-1, top + 1)
        self.top_speed, self.kinks = speeds[:, -1], -np.diff(speeds, 2, prepend=0)
        self.count = np.minimum(servers, top)  # an unlimited station's table is long enough to stand for it
        self.is_unlimited, self.at_count = servers == inf, self.levels == self.count[:, None]
        self.most = np.array([most_jobs(sn, station) for station in stations])
        self.has_choice = any(len(sn.classes_at[station]) > 1 for station in stations)
        is_place = (self.means > 0) & ((self.open_flows > 0) | (sn.visits * self.population > 0))
        self.noise = LinearNoise(sn, is_place, [i for i in stations if self.servers.in_turn[i]])

    def solve(self, frozen: bool) -> tuple[Floats, Floats, Floats]:
        """Return jobs, throughputs and variances. If `frozen`, covariances stay those of the plain fluid."""
        size, blocks = self.means.size, np.tile(np.eye(self.sn.nclasses), (len(self.queues), 1, 1))
        start = self.plain() if frozen else np.zeros((1, size))
        if frozen:
            blocks = self._update(start, blocks * 1e-12)[1]

        def step(unknowns: Floats) -> Floats:
            given = np.sinh(unknowns[0, size:]).reshape(blocks.shape)
            slowdown, found, self.covariances = self._update(unknowns[0, :size], given)
            return np.concatenate([np.log(slowdown), np.arcsinh(blocks if frozen else found)], axis=None)[
                None
            ]

        unknowns = self.iterate(step, np.append(start, np.arcsinh(blocks))[None])
        return *self.traffic(unknowns[0, :size]), np.maximum(self.covariances.diagonal(0, 1, 2), 0)

    def _update(self, log_slowdown: Floats, blocks: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the slowdowns, scaled covariances and all covariances that the present ones imply."""
        all_jobs, tput = self.traffic(log_slowdown)
        jobs = all_jobs[self.queues]
        units = np.sqrt(jobs[:, :, None] * jobs[:, None]) + _TINY
        mean, covariance = np.maximum(jobs.sum(axis=1), _NEARLY_EMPTY), blocks * units
        widest = np.maximum(mean * (self.most - mean), 1e-12)
        variance = np.minimum(np.maximum(covariance.sum(axis=(1, 2)), 1e-12 * mean), widest)
        busy, speed, slope = self._mean_activity(mean, variance)
        in_service = (busy / mean)[:, None]
        if self.has_choice:
            in_service = served_by_delay(jobs, self._delays(jobs, covariance), busy)
        slowdown, (response, queueing) = np.ones(all_jobs.shape), np.ones((2, len(all_jobs)))
        slowdown[self.queues] = np.where(jobs > 0, (busy / speed)[:, None] / in_service, 1)
        response[self.queues] = slope
        queueing[self.queues] = (busy / self.count) ** (np.sqrt(2 * self.count + 2) - 1)  # Sakasegawa's rule
        found = self.noise.covariances(all_jobs, tput, slowdown, response, queueing)
        within = found[self.queues]
        within *= np.minimum(widest / np.maximum(within.sum(axis=(1, 2)), 1e-100), 1)[:, None, None]
        found[self.queues] = within
        return slowdown, within / units, found

    def _mean_activity(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each queue's mean busy servers, its mean speed, and what one more job adds to that."""
        short, slopes = self.shortfall(mean[:, None], variance[:, None], self.levels)
        floor = 1e-3 * np.minimum(mean, 1)
        busy = np.where(self.is_unlimited, mean, self.count - short[self.at_count])
        speed = np.maximum(self.top_speed - np.vecdot(self.kinks, short), floor * self.top_speed / self.count)
        slope = np.maximum(np.vecdot(self.kinks, slopes), 1e-9 * speed / mean)
        return np.minimum(np.maximum(busy, floor), mean), speed, slope

    def _delays(self, jobs: Floats, covariance: Floats) -> Floats:
        """Return how much each class is held up, in proportion, by the others that are there with it."""
        queues, own = self.queues, np.eye(jobs.shape[1])
        others = (
            np.maximum(jobs[:, None] + covariance / (jobs[:, :, None] + _TINY) - own, 0)
            + 1e-3 * jobs[:, None]
        )
        means, weights = self.means[queues], self.servers.weights[queues]
        weights = np.where(self.servers.in_turn[queues, None], means + 1e-100, weights)
        rivals = others * weights[:, None] / weights[:, :, None]
        crowd = 1 + np.einsum("irr->ir", others)
        by_class = rivals * np.where(own, 1, crowd[:, :, None] / np.maximum(crowd[:, None], others))
        return np.where(self.servers.by_class[queues, None, None], by_class, rivals).sum(axis=2)
