"""Approximate mean value analysis: Bard-Schweitzer, and the Linearizer of Chandy and Neuse (1982).

Both estimate what an arriving job finds, which is the network with one job less. `Rules` turn that into a
delay, so the same iteration serves product-form networks and those with priorities or weights.
Arrays are [stations, populations, classes].
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from pyline.api.pfqn.mixed import mean_stretch
from pyline.api.pfqn.network import ClosedNetwork, Solution
from pyline.checks import Floats, Ints
from pyline.numerics.fixed_point import fixed_point

TOLERANCE = 1e-8
MAX_ITERATIONS = 20_000
_LINEARIZER_PASSES = 3
_LONGEST = 1e18  # service times; the iteration rests there for a class that is never served


class Rules(NamedTuple):
    """How the jobs of class s at station i hold up an arrival of class r, as arrays [i, r, s]."""

    waiting: Floats  # the time lost to each job that waits
    serving: Floats  # the time lost to each job in service, were service exponential
    variability: Floats  # what the service law adds to that
    overtaking: Floats  # the share of a server that later arrivals take first, per busy server
    preemptive: Any  # [i] whether they also overtake during service


class Queues(NamedTuple):
    """M queues and K classes, which belong to C chains."""

    visits: Floats  # [M, K] per cycle of a closed chain, or per unit time of an open one
    service: Floats  # [M, K] mean times
    chain: Ints  # [K]
    jobs: Floats  # [C], infinite if open
    think: Floats  # [C] time per cycle spent away from the queues
    servers: Floats  # [M]
    speeds: dict[int, Floats]  # of load-dependent queues, which have one server and share it equally
    rules: Rules | None = None  # None shares every queue equally


class Estimate(NamedTuple):
    throughput: Floats  # [C] cycles per unit time; 1 for an open chain
    respt: Floats  # [M, K]
    iterations: int


def chance_to_wait(servers: Floats, busy: Floats, population: Floats | float = math.inf) -> Floats:
    """Erlang's delay probability with this many servers busy on average, for a finite population too."""
    busy = np.clip(busy, 1e-300, servers)
    idle_sources = np.maximum(1 - busy / np.maximum(population, 1), 1e-300)
    levels = servers[..., None] - np.arange(min(servers.max(), 30 + 8 * math.sqrt(servers.max())))
    room = 1 - (levels - 1) / np.maximum(population, servers)[..., None]
    with np.errstate(over="ignore", under="ignore"):
        ratios = np.maximum(levels, 0) / room * (idle_sources / busy)[..., None]
        blocking = 1 / (1 + np.nansum(np.minimum(ratios, 1e6).cumprod(axis=-1), axis=-1))
    use = np.minimum(
        busy / servers * np.maximum(1 - servers / np.maximum(population, 1), 0) / idle_sources, 1
    )
    return np.where(population < servers, 0, blocking / np.maximum(1 - use * (1 - blocking), 1e-300))


class _Sight:
    """Weighted sums, over the classes, of a quantity in the network that an arriving job leaves behind."""

    def __init__(self, weights: Floats, own_chain: Floats) -> None:
        self.all, self.own = weights.swapaxes(1, 2), (weights * own_chain).swapaxes(1, 2)
        self.correction: Floats | float = 0.0

    def __call__(self, per_job: Floats, scale: Floats) -> Floats:
        return (per_job * scale) @ self.all - per_job @ self.own + self.correction

    def correct(self, shifts: Floats, scale: Floats) -> None:
        """Allow for shifts[i, s, r]: the change in class s's share at i when r's chain loses a job."""
        self.correction = scale @ (self.all * shifts) - (self.own * shifts).sum(axis=1, keepdims=True)


class _Iteration:
    def __init__(self, queues: Queues, max_iterations: int) -> None:
        self.queues, self.max_iterations, self.iterations = queues, max_iterations, 0
        self.visits, self.service = queues.visits[:, None], queues.service[:, None]
        self.is_closed = queues.jobs < math.inf
        self.member = np.eye(len(queues.jobs))[queues.chain]
        self.own_chain = (self.member * self.is_closed) @ self.member.T
        self.offset = queues.service.max(axis=1)[:, None, None] + 1e-300
        self.visitors = queues.visits @ self.member > 0
        self.pooled = np.flatnonzero(queues.servers > 1)
        everyone, rules = np.ones((1, *self.own_chain.shape)), queues.rules
        self.sights = {"jobs": _Sight(everyone, self.own_chain), "busy": _Sight(everyone, self.own_chain)}
        if rules is not None:
            self.sights["busy"] = _Sight(np.sign(rules.serving), self.own_chain)
            for name in "waiting", "serving", "variability", "overtaking":
                self.sights[name] = _Sight(getattr(rules, name), self.own_chain)

    def cycle_times(self, respt: Floats) -> Floats:
        cycles = self.queues.think + (self.visits * respt).sum(axis=0) @ self.member
        return np.where(self.is_closed & (cycles > 0), cycles, 1)

    def shares(self, respt: Floats) -> tuple[Floats, Floats]:
        """Return the jobs present and the jobs in service, per job of a closed chain."""
        flow = self.visits / self.cycle_times(respt)[:, self.queues.chain]
        return flow * respt, flow * self.service

    def scale(self, populations: Floats) -> Floats:
        return np.where(self.is_closed, populations, 1)[:, self.queues.chain]

    def solve(self, populations: Floats, respt: Floats, tolerance: float) -> Floats:
        """Return the response times per visit for each of the populations, starting from `respt`."""
        scale, (stations, count, classes) = self.scale(populations), respt.shape
        others = np.where(self.visitors[:, None], populations, 0).sum(axis=2, keepdims=True) - 1
        matters = (self.visits > 0) & (scale > 0)

        def unpack(logs: Floats) -> Floats:
            return np.maximum(np.exp(logs.reshape(count, stations, classes).swapaxes(0, 1)) - self.offset, 0)

        def pack(times: Floats) -> Floats:
            bounded = np.minimum(times * matters, _LONGEST * self.offset)
            return np.log(bounded + self.offset).swapaxes(0, 1).reshape(count, -1)

        def step(logs: Floats) -> Floats:
            return pack(self.response(unpack(logs), scale, others))

        logs, steps = fixed_point(step, pack(respt), tolerance, self.max_iterations, "approximate MVA")
        self.iterations += steps
        return self.response(unpack(logs), scale, others)

    def response(self, respt: Floats, scale: Floats, others: Floats) -> Floats:
        """Return the response times that follow from what arrivals find."""
        present, serving = self.shares(respt)
        servers, sights, rules = self.queues.servers[:, None, None], self.sights, self.queues.rules
        found = np.maximum(sights["jobs"](present, scale), 0)
        if rules is None and not self.pooled.size:
            result = self.service * (1 + found)
        else:
            busy = np.maximum(sights["busy"](serving, scale), 1e-300)
            blocked = np.ones_like(busy)  # the chance to wait, per busy server
            if (pooled := self.pooled).size:
                blocked[pooled] = chance_to_wait(servers[pooled], busy[pooled], others[pooled]) / busy[pooled]
            if rules is None:
                result = self.service * (1 + np.maximum(found - busy + blocked * busy, 0) / servers)
            else:
                result = self.service + self.delay(rules, respt, present, serving, scale, blocked)
        for station, speeds in self.queues.speeds.items():
            result[station] = self.service[station] * mean_stretch(speeds, found[station], others[station])
        return result

    def delay(
        self, rules: Rules, respt: Floats, present: Floats, serving: Floats, scale: Floats, blocked: Floats
    ) -> Floats:
        servers, sights = self.queues.servers[:, None, None], self.sights
        variability = sights["variability"](serving, scale)
        long_residual = np.maximum(variability, 0) / np.maximum(sights["busy"](serving, scale), 1e-9)
        variability *= self.randomness(respt, present, long_residual)
        in_service = sights["serving"](serving, scale) + variability
        work = np.maximum(sights["waiting"](present - serving, scale) + blocked * in_service, 0)
        overtaken = np.clip(sights["overtaking"](serving, scale) / servers, 0, 1 - 1e-9)
        exposed = (
            np.maximum(respt - self.service, 0) + rules.preemptive[:, None, None] * self.service * blocked
        )
        return work / servers + overtaken * exposed

    def randomness(self, respt: Floats, present: Floats, long_residual: Floats) -> Floats:
        """Return how far arrivals find service at a random moment, as open ones do, from 0 to 1.

        A closed job may be back before a long service ends (Eager, Sorin and Vernon 2000). And unless it
        spends its time at delays, its arrivals are paced by the queues; that factor is fitted to simulations.
        """
        chain = self.queues.chain
        cycle, elsewhere = (
            self.cycle_times(respt)[:, chain],
            np.maximum(1 - present @ self.member, 0)[..., chain],
        )
        away = cycle * elsewhere / np.maximum((self.visits @ self.member)[..., chain], 1e-100)
        unpaced = np.sqrt(elsewhere * self.queues.think[chain] / cycle)
        return np.where(self.is_closed[chain], unpaced * away / (away + long_residual + 1e-300), 1)

    def correct(self, respt: Floats, populations: Floats, rows: Ints) -> None:
        """Learn how shares shift from the first population to the others; class r's is in `rows[r]`."""
        present, serving = ((share[:, rows] - share[:, :1]).swapaxes(1, 2) for share in self.shares(respt))
        # The throughput of overtakers is that of the jobs found, at their present response times.
        in_service = (self.service / np.maximum(respt[:, :1], 1e-300)).swapaxes(1, 2)
        shifts = {"jobs": present, "waiting": present - serving, "overtaking": present * in_service}
        for name, sight in self.sights.items():
            sight.correct(shifts.get(name, serving), self.scale(populations))


def solve_approximately(
    queues: Queues, linearize: bool, tolerance: float = TOLERANCE, max_iterations: int = MAX_ITERATIONS
) -> Estimate:
    iteration = _Iteration(queues, max_iterations)
    whole, respt = queues.jobs[None], iteration.service
    if linearize:
        reduced = np.flatnonzero(iteration.is_closed & (queues.jobs >= 1))
        populations = np.vstack([whole, whole - np.eye(whole.size)[reduced]])
        rows = np.zeros(whole.size, dtype=np.int64)
        rows[reduced] = 1 + np.arange(len(reduced))
        respt = np.repeat(respt, len(populations), axis=1)
        for passes_left in reversed(range(_LINEARIZER_PASSES)):
            respt = iteration.solve(populations, respt, tolerance * 30**passes_left)
            iteration.correct(respt, populations if passes_left else whole, rows[queues.chain])
    respt = iteration.solve(whole, respt[:, :1], tolerance)
    throughput = np.where(iteration.is_closed, queues.jobs, 1) / iteration.cycle_times(respt)[0]
    return Estimate(throughput, respt[:, 0], iteration.iterations)


def as_queues(network: ClosedNetwork) -> Queues:
    """Describe a product-form network, with the speeds 1, 2, ..., c as c servers."""
    servers, speeds = np.ones(len(network.demands)), {}
    for station, table in network.speeds.items():
        if (table == np.arange(1, len(table) + 1)).all():
            servers[station] = len(table)
        else:
            speeds[station] = table
    visits, chain = np.sign(network.demands), np.arange(len(network.jobs))
    return Queues(visits, network.demands, chain, network.jobs.astype(float), network.think, servers, speeds)


def as_solution(estimate: Estimate) -> Solution:
    return Solution(estimate.throughput, estimate.throughput * estimate.respt, math.nan, {})
