"""Exact solution of closed product-form networks.

Fixed-rate queues take mean value analysis. Its load-dependent form subtracts, and loses all accuracy at
high load, so networks with such queues take a convolution of logarithms, in which nothing cancels.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator

import numpy as np

from pyline.api.pfqn.kernels import convolution_pass, mean_value_steps, run, strides_of
from pyline.api.pfqn.network import ClosedNetwork, Solution, log_factorials, speed_at
from pyline.checks import Floats
from pyline.errors import LimitError

MAX_SECONDS = 120
MAX_ENTRIES = 250_000_000  # numbers held at once: 2 GB
_STEPS_PER_CALL = 100_000_000  # between chances to see Ctrl-C
_SURELY_QUICK = 10**6  # populations x stations x classes
_FIXED_RATE = np.ones(1)


def estimated_cost(network: ClosedNetwork) -> tuple[float, float]:
    """Return roughly the seconds that `solve_exact` takes and the numbers it holds, from the sizes alone."""
    size = float(min(network.lattice_size, 10**30))
    jobs = network.jobs.tolist()
    stations, classes = len(network.demands), len(jobs) - jobs.count(0)
    if not network.speeds:
        return size * (classes * (stations + 8) + 8) * 6e-10, size / (max(jobs, default=0) + 1) * stations
    total, levels = sum(jobs), len(network.speeds).bit_length() + 1
    passes = 2 * stations + levels * sum(min(len(table), total) for table in network.speeds.values())
    return size * passes * (classes + 2) * 8e-9, size * (levels + 6)


def _check_size(network: ClosedNetwork) -> None:
    seconds, entries = estimated_cost(network)
    if seconds > MAX_SECONDS or entries > MAX_ENTRIES:
        raise LimitError(
            f"an exact solution for the population {network.jobs.tolist()} at {len(network.demands)} queues "
            f"is past the limit of about {MAX_SECONDS} s and 2 GB; the Linearizer (method 'lin') has none"
        )


def solve_exact(network: ClosedNetwork) -> Solution:
    demands, jobs, think, speeds = network
    counts = jobs.tolist()
    if not any(counts):
        return Solution(np.zeros(len(jobs)), np.zeros(demands.shape), 0.0, {i: np.ones(1) for i in speeds})
    if speeds or network.lattice_size * (demands.size + 1) > _SURELY_QUICK:
        _check_size(network)
    # The largest class comes first, which keeps the memory small.
    if all(counts) and counts[0] == max(counts):
        return _Convolution(network).solve() if speeds else _mean_value_analysis(network)
    throughput, qlen = np.zeros(len(jobs)), np.zeros(demands.shape)
    active = sorted((r for r, count in enumerate(counts) if count), key=lambda r: -counts[r])
    found = solve_exact(ClosedNetwork(demands[:, active], jobs[active], think[active], speeds))
    throughput[active], qlen[:, active] = found.throughput, found.qlen
    return found._replace(throughput=throughput, qlen=qlen)


def log_constants_on_path(network: ClosedNetwork) -> Floats:
    """Return log G from the empty network on, as the classes are filled job by job from the first.

    Unlike `solve_exact`, this allows classes that have nowhere to go, whose constant is 0.
    """
    _check_size(network._replace(speeds=network.speeds or {0: _FIXED_RATE}))
    demands, jobs, think, speeds = network
    active = np.flatnonzero(jobs)
    if not active.size:
        return np.zeros(1)
    lattice = _Convolution(ClosedNetwork(demands[:, active], jobs[active], think[active], speeds))
    table = lattice.with_queues(lattice.log_delay(lattice.log_think), list(range(len(demands))))
    added = np.repeat(np.arange(len(active)), lattice.jobs)
    return np.append(0, table[lattice.strides[added].cumsum()] + np.log(lattice.scale)[added].cumsum())


def _mean_value_analysis(network: ClosedNetwork) -> Solution:
    demands, jobs, think, _ = network
    demands, size, log_constant = np.array(demands, order="C"), network.lattice_size, 0.0
    queues = np.zeros((size // (jobs.item(0) + 1) + 1, len(demands)))
    rates, qlen, steps_each = np.zeros(len(jobs)), np.empty(demands.shape), 2 * demands.size + 10
    chunk = _STEPS_PER_CALL // steps_each + 1
    for start in range(1, size, chunk):
        stop = min(start + chunk, size)
        arguments = demands, think, jobs, queues, rates, qlen, start, stop
        log_constant += run(mean_value_steps, (stop - start) * steps_each, *arguments)
    return Solution(rates, qlen, log_constant, {})


class _Convolution:
    """Tables of log G over all populations, flattened, with each class's demands scaled to at most 1."""

    def __init__(self, network: ClosedNetwork) -> None:
        self.jobs, self.strides = network.jobs, strides_of(network.jobs)
        self.total = int(self.jobs.sum())
        self.speeds = {station: table[: self.total] for station, table in network.speeds.items()}
        effective = network.demands.copy()
        for station, table in self.speeds.items():
            effective[station] /= table[-1]
        self.scale = np.maximum(effective.max(axis=0, initial=1e-300), network.think / self.jobs)
        with np.errstate(divide="ignore"):
            self.log_demands = np.log(network.demands / self.scale)
            self.log_think = np.log(network.think / self.scale)
        self.counts = [np.arange(count + 1) for count in self.jobs.tolist()]
        self.log_factorials = log_factorials(self.total)

    def log_delay(self, log_times: Floats) -> Floats:
        """The logarithm of the product of time^n / n! over the classes."""
        terms = [
            np.multiply(n, log_time, out=np.zeros(len(n)), where=n > 0) - self.log_factorials[: len(n)]
            for n, log_time in zip(self.counts, log_times.tolist(), strict=True)
        ]
        return functools.reduce(np.add.outer, terms).ravel()

    def with_queues(self, table: Floats, stations: list[int]) -> Floats:
        """Add queues to a subnetwork by Horner's rule, starting from the geometric tail of each."""
        steps = len(table) * (3 * len(self.jobs) + 4)
        for station in stations:
            base, table = table, np.empty_like(table)
            for depth, speed in enumerate(self.speeds.get(station, _FIXED_RATE)[::-1].tolist()):
                log_demands = self.log_demands[station] - math.log(speed)
                run(convolution_pass, steps, base, table, log_demands, self.jobs, self.strides, depth == 0)
        return table

    def _complements(self, table: Floats, stations: list[int]) -> Iterator[tuple[int, Floats]]:
        """Yield, for each of the stations, the table of the network that has all the others."""
        if len(stations) == 1:
            yield stations[0], table
            return
        first, second = stations[: len(stations) // 2], stations[len(stations) // 2 :]
        yield from self._complements(self.with_queues(table, second), first)
        yield from self._complements(self.with_queues(table, first), second)

    def _marginal(self, station: int, complement: Floats) -> tuple[Floats, Floats]:
        """Return a station's mean jobs by class, and the distribution of their total."""
        totals = functools.reduce(np.add.outer, self.counts).ravel()
        log_speeds = np.log(speed_at(self.speeds[station], np.arange(1, self.total + 1)))
        log_weights = self.log_factorials.copy()
        log_weights[1:] -= log_speeds.cumsum()
        chances = self.log_delay(self.log_demands[station]) + log_weights[totals] + complement[::-1]
        chances = np.exp(chances - chances.max())
        chances /= chances.sum()
        means = [
            chances.reshape(-1, len(n), stride).sum(axis=(0, 2)) @ n
            for n, stride in zip(self.counts, self.strides, strict=True)
        ]
        return np.array(means), np.bincount(totals, chances).astype(float)

    def solve(self) -> Solution:
        fixed = [station for station in range(len(self.log_demands)) if station not in self.speeds]
        qlen, marginals = np.zeros(self.log_demands.shape), {}
        core = self.with_queues(self.log_delay(self.log_think), fixed)
        for station, complement in self._complements(core, list(self.speeds)):
            qlen[station], marginals[station] = self._marginal(station, complement)
        whole, one_less = self.with_queues(complement, [station]), -1 - self.strides
        for station in fixed:
            doubled = self.with_queues(whole, [station])
            qlen[station] = np.exp(self.log_demands[station] + doubled[one_less] - whole[-1])
        throughput = np.exp(whole[one_less] - whole[-1]) / self.scale
        return Solution(throughput, qlen, float(whole[-1] + self.jobs @ np.log(self.scale)), marginals)
