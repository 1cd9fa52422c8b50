"""Approximate mean value analysis: Bard-Schweitzer, and the Linearizer of Chandy and Neuse (1982).

Both estimate what an arriving job finds, which is the network with one job less. `Rules` turn that into a
delay, so the same iteration serves product-form networks and those with priorities or weights.
"""

from __future__ import annotations

import math
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from pyline.api.pfqn.mixed import mean_stretch
from pyline.api.pfqn.network import ClosedNetwork, Solution, speed_at
from pyline.checks import Floats, Ints
from pyline.jit import cold, hot, jitable, kernel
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


_NOWHERE = np.zeros((0, 0, 0))
_EQUAL_SHARES = Rules(_NOWHERE, _NOWHERE, _NOWHERE, _NOWHERE, np.zeros(0, dtype=bool))


class Queues(NamedTuple):
    """M queues and K classes, which belong to C chains."""

    visits: Floats  # [M, K] per cycle of a closed chain, or per unit time of an open one
    service: Floats  # [M, K] mean times
    chain: Ints  # [K]
    jobs: Floats  # [C], infinite if open
    think: Floats  # [C] time per cycle spent away from the queues
    servers: Floats  # [M]
    speeds: Floats  # [M, jobs] by `speed_rows`; load-dependent queues have one server and share it equally
    rules: Rules = _EQUAL_SHARES


class Estimate(NamedTuple):
    throughput: Floats  # [C] cycles per unit time; 1 for an open chain
    respt: Floats  # [M, K]
    iterations: int


class _Population(NamedTuple):
    """One network to solve, with the Linearizer's view of how shares shift when a chain loses a job."""

    jobs: Floats  # [K] of each class's chain; 1 if it is open
    others: Floats  # [M] the most jobs that an arrival can find
    shifts: Floats  # [P, M, 3, K] in the jobs present, in service and overtaking, per job of the chain
    rows: Ints  # [C] the row of `shifts` for each chain


@cold
def chance_to_wait(servers: float, busy: float, population: float) -> float:
    """Erlang's delay probability with this many servers busy on average; the population may be infinite."""
    if population < servers:
        return 0.0
    busy = min(max(busy, 1e-300), servers)
    idle_sources, term, total = max(1 - busy / population, 1e-300), 1.0, 1.0
    for idle in range(math.ceil(min(servers, 30 + 8 * math.sqrt(servers)))):
        room = 1 - (servers - idle - 1) / population
        term = min(term * (min((servers - idle) / room * idle_sources, 1e6 * busy) / busy), 1e290)
        total += term
    use = min(busy / servers * (1 - servers / population) / idle_sources, 1.0)
    return 1 / total / max(1 - use * (1 - 1 / total), 1e-300)


@jitable
def _shares(queues: Queues, respt: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each chain's cycle time, and the [M, K] jobs present and in service per job of a closed one."""
    cycles, present, serving = queues.think.copy(), np.empty(respt.shape), np.empty(respt.shape)
    for i, r in np.ndindex(respt.shape):
        cycles[queues.chain[r]] += queues.visits[i, r] * respt[i, r]
    for chain in range(len(cycles)):
        if queues.jobs[chain] == math.inf or cycles[chain] == 0:
            cycles[chain] = 1
    for i, r in np.ndindex(respt.shape):
        flow = queues.visits[i, r] / cycles[queues.chain[r]]
        present[i, r], serving[i, r] = flow * respt[i, r], flow * queues.service[i, r]
    return cycles, present, serving


@hot
def _randomness(queues: Queues, i: int, chain: int, cycle: float, present: Floats, residual: float) -> float:
    """Return how far a closed chain's arrivals find service at a random moment, as open ones do, up to 1.

    A closed job may be back before a long service ends (Eager, Sorin and Vernon 2000). And unless it
    spends its time at delays, its arrivals are paced by the queues; that factor is fitted to simulations.
    """
    elsewhere, visits = 1.0, 1e-100
    for s in range(len(queues.chain)):
        if queues.chain[s] == chain:
            elsewhere, visits = max(elsewhere - present[i, s], 0.0), visits + queues.visits[i, s]
    away = cycle * elsewhere / visits
    return math.sqrt(elsewhere * queues.think[chain] / cycle) * away / (away + residual + 1e-300)


@jitable(_nrt=False, fastmath={"reassoc"})
def _response(queues: Queues, network: _Population, shares: Any, i: int, r: int, before: float) -> float:
    """Return the response time that follows from what an arrival of class r finds at station i."""
    (cycles, present, serving), rules, chain = shares, queues.rules, queues.chain[r]
    service, servers, shifts = queues.service[i, r], queues.servers[i], network.shifts[network.rows[chain], i]
    is_closed, has_rules = queues.jobs[chain] < math.inf, len(rules.preemptive) > 0
    found = busy = waiting = in_service = variability = overtaking = 0.0
    for s in range(len(queues.chain)):
        jobs = network.jobs[s] - (1 if is_closed and queues.chain[s] == chain else 0)
        there, served = jobs * (present[i, s] + shifts[0, s]), jobs * (serving[i, s] + shifts[1, s])
        found += there
        busy += served if not has_rules or rules.serving[i, r, s] > 0 else 0.0
        if has_rules:
            waiting += rules.waiting[i, r, s] * (there - served)
            in_service += rules.serving[i, r, s] * served
            variability += rules.variability[i, r, s] * served
            overtaking += rules.overtaking[i, r, s] * jobs * (serving[i, s] + shifts[2, s])
    found, busy = max(found, 0.0), max(busy, 1e-300)
    if queues.speeds[i, 0]:
        return service * mean_stretch(queues.speeds[i], found, network.others[i])
    blocked = chance_to_wait(servers, busy, network.others[i]) / busy if servers > 1 else 1.0
    if not has_rules:
        return service * (1 + max(found + (blocked - 1) * busy, 0.0) / servers)
    if is_closed and variability:
        residual = max(variability, 0.0) / max(busy, 1e-9)
        variability *= _randomness(queues, i, chain, cycles[chain], present, residual)
    work = max(waiting + blocked * (in_service + variability), 0.0)
    exposed = max(before - service, 0.0) + (service * blocked if rules.preemptive[i] else 0.0)
    return service + work / servers + min(max(overtaking / servers, 0.0), 1 - 1e-9) * exposed


@jitable
def _step(logs: Floats, data: tuple[Queues, _Population, Floats]) -> Floats:
    """Update the unknowns, which are log(1 + response time / the station's unit), flattened."""
    queues, network, units = data
    respt, image = _times(logs, queues, units), np.zeros(len(logs))
    shares = _shares(queues, respt)
    for index, (i, r) in enumerate(np.ndindex(respt.shape)):
        if queues.visits[i, r] and network.jobs[r]:
            time = _response(queues, network, shares, i, r, float(respt[i, r]))
            image[index] = math.log1p(min(time / float(units[i]), _LONGEST))
    return image


@jitable
def _times(logs: Floats, queues: Queues, units: Floats) -> Floats:
    respt = np.empty(queues.service.shape)
    for index, (i, r) in enumerate(np.ndindex(respt.shape)):
        respt[i, r] = max(math.expm1(logs[index]), 0.0) * units[i]
    return respt


@jitable
def _population(queues: Queues, row: int, shifts: Floats, rows: Ints) -> _Population:
    """Row 0 is the whole network, and each other row lacks one job of its chain."""
    jobs, others = np.empty(len(queues.chain)), np.full(len(queues.servers), -1.0)
    for i in range(len(others)):
        counted = np.zeros(len(rows))
        for r, chain in enumerate(queues.chain):
            count = queues.jobs[chain] - (1 if 0 < row == rows[chain] else 0)
            jobs[r] = count if count < math.inf else 1.0
            if queues.visits[i, r] and not counted[chain]:
                others[i], counted[chain] = others[i] + count, 1
    return _Population(jobs, others, shifts, rows)


@kernel
def _iterate(queues: Queues, rows: Ints, result: Estimate, tolerance: float, most: int) -> int:
    """Fill the arrays of the result, and return the steps taken on the whole network."""
    units = np.array([means.max() + 1e-300 for means in queues.service])
    (stations, classes), count, steps = queues.service.shape, rows.max() + 1, 0
    shifts = np.zeros((count, stations, 3, classes))
    logs = [np.zeros(stations * classes) for _ in range(count)]
    for passes_left in range(_LINEARIZER_PASSES if count > 1 else 0, -1, -1):
        limit = tolerance * 10.0 ** max(passes_left - 1, 0)
        before = logs[0]
        for row in range(count if passes_left else 1):
            data = queues, _population(queues, row, shifts, rows), units
            guess = logs[row] + (logs[0] - before)  # it moves much as the whole network just did
            logs[row], taken = fixed_point(_step, data, guess, limit, most, "approximate MVA")
            steps += taken if row == 0 else 0
        respt = _times(logs[0], queues, units)
        cycles, present, serving = _shares(queues, respt)
        for row in range(1, count if passes_left else 1):
            _, less_present, less_serving = _shares(queues, _times(logs[row], queues, units))
            for i, s in np.ndindex(respt.shape):
                shifts[row, i, 0, s] = shift = less_present[i, s] - present[i, s]
                shifts[row, i, 1, s] = less_serving[i, s] - serving[i, s]
                # The throughput of overtakers is that of the jobs found, at their present response times.
                shifts[row, i, 2, s] = shift * queues.service[i, s] / (respt[i, s] + 1e-300)
    for chain, jobs in enumerate(queues.jobs):
        result.throughput[chain] = jobs / cycles[chain] if jobs < math.inf else 1.0
    for i, r in np.ndindex(respt.shape):
        result.respt[i, r] = respt[i, r]
    return steps


def solve_approximately(
    queues: Queues, linearize: bool, tolerance: float = TOLERANCE, max_iterations: int = MAX_ITERATIONS
) -> Estimate:
    is_reduced = [linearize and 1 <= jobs < math.inf for jobs in queues.jobs.tolist()]
    rows = np.array(
        [row * reduced for row, reduced in zip(accumulate(is_reduced), is_reduced, strict=True)], np.int64
    )
    result = Estimate(np.empty(len(rows)), np.empty(queues.service.shape), 0)
    plain_seconds = (1 + 3 * sum(is_reduced)) * (queues.service.size * (len(queues.chain) + 4) + 30) * 4e-5
    steps = _iterate.for_work(plain_seconds)(queues, rows, result, tolerance, max_iterations)
    return Estimate(result.throughput, result.respt, steps)


def speed_rows(tables: dict[int, Floats], stations: int) -> Floats:
    """Stack tables of speeds by station, with rows of zeros for the stations that have none."""
    rows = np.zeros((stations, max([1, *map(len, tables.values())])))
    for station, table in tables.items():
        rows[station] = speed_at(table, np.arange(1, rows.shape[1] + 1))
    return rows


def as_queues(network: ClosedNetwork) -> Queues:
    """Describe a product-form network, with the speeds 1, 2, ..., c as c servers."""
    servers, speeds = np.ones(len(network.demands)), {}
    for station, table in network.speeds.items():
        if (table == np.arange(1, len(table) + 1)).all():
            servers[station] = len(table)
        else:
            speeds[station] = table
    demands, chain = np.array(network.demands, order="C"), np.arange(len(network.jobs))
    jobs, rows = network.jobs.astype(float), speed_rows(speeds, len(servers))
    return Queues(np.sign(demands), demands, chain, jobs, network.think, servers, rows)


def as_solution(estimate: Estimate) -> Solution:
    return Solution(estimate.throughput, estimate.throughput * estimate.respt, math.nan, {})
