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
from pyline.lazy import linalg, special
from pyline.model import NetworkStruct
from pyline.numerics.fixed_point import fixed_point
from pyline.solvers.analytic.product_form import most_jobs, open_flows, queue_stations, speed_table
from pyline.solvers.analytic.streams import LARGEST_PASSED_SCV, long_run_scv
from pyline.solvers.analytic.traffic import Moves
from pyline.solvers.fluid.sharing import Servers, served_by_delay

# From means, variances and levels j: E[max(j - n, 0)], and minus its regression slope on n.
Shortfall = Callable[[Floats, Floats, Floats], tuple[Floats, Floats]]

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
    chances = np.exp(np.hstack([first, steps]).cumsum(axis=1))
    below = np.minimum(chances.cumsum(axis=1), 1)
    slope = np.maximum((chances * (mean - levels + 1)).cumsum(axis=1), 0).cumsum(axis=1) / variance
    return np.maximum(below.cumsum(axis=1), levels - mean), slope


class Equilibrium:
    """The unknowns are the logarithms of each class's slowdown: its response time over its service time."""

    def __init__(self, sn: NetworkStruct, tolerance: float, max_steps: int) -> None:
        self.sn, self.limits, self.servers = sn, (tolerance, max_steps, "the fluid steady state"), Servers(sn)
        self.means = np.where(sn.is_source[:, None], 0, sn.means)
        self.is_open, self.open_flows = sn.njobs == inf, open_flows(sn)
        self.population = np.where(self.is_open, 0, sn.chain_jobs[sn.chain_of])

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
            return -np.log(np.where(jobs > 0, speed, 1)).reshape(1, -1)

        return fixed_point(step, np.zeros((1, self.means.size)), *self.limits)[0]


class Closure(Equilibrium):
    """Further unknowns are the covariances within each queue, scaled to be of order one."""

    def __init__(self, sn: NetworkStruct, shortfall: Shortfall, tolerance: float, max_steps: int) -> None:
        super().__init__(sn, tolerance, max_steps)
        self.shortfall, self.queues = shortfall, np.array(queue_stations(sn), dtype=np.int64)
        tables = [speed_table(sn, station) for station in self.queues.tolist()]
        servers = sn.nservers[self.queues]
        top = int(max([1, *map(len, tables), *servers[servers < inf]]))
        self.levels = np.arange(1.0, top + 1)
        speeds = np.array([speed_at(table, np.arange(1, top + 2)) for table in tables]).reshape(-1, top + 1)
        self.top_speed, self.kinks = speeds[:, -1], -np.diff(speeds, 2, prepend=0)
        self.most = np.array([most_jobs(sn, station) for station in self.queues.tolist()])
        self.is_place = (self.means > 0) & ((self.open_flows > 0) | (sn.visits * self.population > 0))
        self.station, self.jobclass = np.nonzero(self.is_place)
        self.routing, self.scv = self._routing(), np.ones(self.means.shape)
        for (i, r), law in sn.laws.items():
            if sn.is_source[i] or (i in self.queues and self.servers.in_turn[i]):
                self.scv[i, r] = min(long_run_scv(law), LARGEST_PASSED_SCV)

    def _routing(self) -> Floats:
        """Chances of going from each pair with a law (rows) to each place that holds jobs (columns)."""
        moves, origins = Moves(self.sn), [i * self.sn.nclasses + r for i, r in self.sn.laws]
        self.origins, places = np.sort(origins), np.flatnonzero(self.is_place)
        routing, known = np.zeros((len(origins), len(places))), np.isin(moves.target, places)
        rows, columns = np.searchsorted(self.origins, moves.origin), np.searchsorted(places, moves.target)
        routing[rows[known], columns[known]] = moves.chance[known]
        self.leaving = self.origins[:, None] == places
        return routing

    def solve(self, frozen: bool) -> tuple[Floats, Floats, Floats]:
        """Return jobs, throughputs and variances. If `frozen`, covariances stay those of the plain fluid."""
        classes, size = self.sn.nclasses, self.means.size
        blocks = np.tile(np.eye(classes), (len(self.queues), 1, 1))
        start = np.zeros((1, size))
        if frozen:
            start = self.plain()
            blocks = self._update(start, blocks * 1e-12, normal_shortfall)[1]

        def step(unknowns: Floats) -> Floats:
            given = np.sinh(unknowns[0, size:]).reshape(blocks.shape)
            slowdown, found, self.variances = self._update(unknowns[0, :size], given, self.shortfall)
            return np.append(np.log(slowdown), np.arcsinh(blocks if frozen else found))[None]

        unknowns = fixed_point(step, np.append(start, np.arcsinh(blocks))[None], *self.limits)[0]
        return *self.traffic(unknowns[0, :size]), self.variances

    def _update(
        self, log_slowdown: Floats, blocks: Floats, shortfall: Shortfall
    ) -> tuple[Floats, Floats, Floats]:
        """Return the slowdowns, scaled covariances and variances that the present ones imply."""
        all_jobs, tput = self.traffic(log_slowdown)
        jobs, servers = all_jobs[self.queues], self.sn.nservers[self.queues]
        units = np.sqrt(jobs[:, :, None] * jobs[:, None]) + _TINY
        mean, covariance = np.maximum(jobs.sum(axis=1), _NEARLY_EMPTY), blocks * units
        variance = np.clip(
            covariance.sum(axis=(1, 2)), 1e-12 * mean, np.maximum(mean * (self.most - mean), 1e-12)
        )
        short, slopes = shortfall(mean[:, None], variance[:, None], self.levels)
        idle = (short * (self.levels == servers[:, None])).sum(axis=1)
        floor = 1e-3 * np.minimum(mean, 1)
        busy = np.clip(np.where(servers < inf, servers - idle, mean), floor, mean)
        speed = np.maximum(
            self.top_speed - (self.kinks * short).sum(axis=1), floor * self.top_speed / len(self.levels)
        )
        in_service = served_by_delay(jobs, self._delays(jobs, covariance), busy)
        slowdown = np.ones(all_jobs.shape)
        slowdown[self.queues] = np.where(jobs > 0, (busy / speed)[:, None] / in_service, 1)
        response = np.ones(self.sn.nstations)  # of a station's total speed to one more job
        response[self.queues] = np.maximum((self.kinks * slopes).sum(axis=1), 1e-9 * speed / mean)
        whole = self._covariance(all_jobs, tput, slowdown, response)
        found = np.zeros((*all_jobs.shape, all_jobs.shape[1]))
        first, second = np.nonzero(self.station[:, None] == self.station)
        found[self.station[first], self.jobclass[first], self.jobclass[second]] = whole[first, second]
        widest = np.maximum(mean * (self.most - mean), 1e-12) / np.maximum(
            found[self.queues].sum(axis=(1, 2)), 1e-100
        )
        found[self.queues] *= np.minimum(widest, 1)[:, None, None]
        return slowdown, found[self.queues] / units, np.maximum(np.einsum("irr->ir", found), 0)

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

    def _covariance(self, jobs: Floats, tput: Floats, slowdown: Floats, response: Floats) -> Floats:
        """Solve Lyapunov's equation for the covariances among all places."""
        sn, station = self.sn, self.station
        work = (jobs / slowdown).sum(axis=1)
        share, per_job = (jobs / slowdown)[self.is_place] / work[station], 1 / slowdown[self.is_place]
        work_slopes = np.diag(per_job) + share[:, None] * (response[station] - per_job) * (
            station[:, None] == station
        )
        steps = self.routing - self.leaving
        drift = steps.T @ self.leaving @ (work_slopes / self.means[self.is_place][:, None])
        # A law's variability counts as far as jobs queue: at the station itself, or after a Source.
        queueing = np.zeros(sn.nstations)
        servers = np.minimum(sn.nservers[self.queues], len(self.levels))
        queueing[self.queues] = np.minimum(work[self.queues] / self.top_speed, 1) ** (
            np.sqrt(2 * servers + 2) - 1
        )
        home = self.origins // sn.nclasses
        felt = np.where(sn.is_source[home], self.routing @ queueing[station], queueing[home])
        flow, scv = tput.ravel()[self.origins], 1 + felt * (self.scv.ravel()[self.origins] - 1)
        noise = (
            steps.T * (flow * scv) @ steps
            + np.diag(flow @ self.routing)
            - self.routing.T * flow @ self.routing
        )
        # A closed chain's total neither drifts nor varies, so pulling it back changes nothing else.
        chain = sn.chain_of[self.jobclass]
        together = (chain[:, None] == chain) & ~self.is_open[self.jobclass]
        drift -= together * tput[self.is_place][:, None] / np.maximum(self.population[self.jobclass], 1)
        return linalg.solve_continuous_lyapunov(drift, -noise)
