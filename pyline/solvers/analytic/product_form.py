"""Recognising a product-form network (Baskett, Chandy, Muntz and Palacios 1975), and solving it."""

from __future__ import annotations

import math
from collections import Counter
from math import inf

import numpy as np

from pyline.api.pfqn.mixed import Folded, fold_open_load
from pyline.api.pfqn.nc import log_constant, log_weight
from pyline.api.pfqn.network import ClosedNetwork, Solution, speed_at, trimmed
from pyline.checks import Floats
from pyline.distributions import MAP, Distribution, Replayer
from pyline.distributions.markovian import is_exponential
from pyline.errors import LimitError
from pyline.model import NetworkStruct, SchedStrategy
from pyline.model.disciplines import BLIND_TO_SIZE, DISCIPLINES, Order, Preemption, Sharing
from pyline.model.struct import Feature
from pyline.model.traffic import open_flows

MAX_SERVERS = 10_000_000
_PRODUCT_FORM_FEATURES = (
    Feature.LOAD_DEPENDENCE,
    Feature.PHASE_TYPE_SERVICE,
    Feature.GENERAL_SERVICE,
    Feature.IMMEDIATE_SERVICE,
    Feature.QUEUED_IMMEDIATE_SERVICE,
)
_LAW_FEATURES = (
    Feature.MAP_SERVICE,
    Feature.PHASE_TYPE_ARRIVALS,
    Feature.MAP_ARRIVALS,
    Feature.GENERAL_ARRIVALS,
)


def most_jobs(sn: NetworkStruct, station: int) -> float:
    """The most jobs that can be at a station."""
    return sum(map(sn.chain_jobs.item, set(map(sn.chain_of.item, sn.classes_at[station]))), 0.0)


def queue_stations(sn: NetworkStruct) -> list[int]:
    """The stations at which jobs can hold one another up."""
    return [
        i
        for i, (strategy, servers) in enumerate(zip(sn.sched, sn.nservers.tolist(), strict=True))
        if strategy is not SchedStrategy.EXT
        and sn.classes_at[i]
        and (i in sn.load_dependence or servers == 1 or servers < most_jobs(sn, i))
    ]


def is_open(sn: NetworkStruct) -> bool:
    """Whether there are no closed jobs."""
    return not any(0 < jobs < inf for jobs in sn.njobs.tolist())


def at_servers(sn: NetworkStruct, values: Floats) -> Floats:
    """Return [M, K] values with 0 at a Source; without one, the same array."""
    return values * ~sn.is_source[:, None] if SchedStrategy.EXT in sn.sched else values


def speed_table(sn: NetworkStruct, station: int) -> Floats:
    """A station's total speed with 1, 2, ... jobs; the last holds beyond."""
    factors, servers = sn.load_dependence.get(station, np.ones(1)), sn.nservers[station]
    if servers == inf:  # as many as are ever busy, to double precision
        load = open_flows(sn)[station] @ sn.means[station] / factors[-1]
        closed = sn.chain_jobs[sn.chain_jobs < inf].sum()
        servers = len(factors) + closed + math.ceil(load + 10 * math.sqrt(load)) + 40
    if servers > MAX_SERVERS:
        raise LimitError(f"{servers:,.0f} servers {sn.where(station)} are past the limit of {MAX_SERVERS:,}")
    if station not in sn.load_dependence:
        return np.arange(1.0, servers + 1)
    jobs = np.arange(1, max(int(servers), len(factors)) + 1)
    return trimmed(np.minimum(jobs, servers) * speed_at(factors, jobs))


def is_symmetric(sn: NetworkStruct, station: int) -> bool:
    """Whether a station treats all jobs alike, so that only the means of their service times matter."""
    discipline, classes = DISCIPLINES[sn.sched[station]], sn.classes_at[station]
    if most_jobs(sn, station) <= sn.nservers[station]:
        return True
    if discipline.priorities and len(sn.priority_levels(station)) > 1:
        return False
    if discipline.sharing is Sharing.JOB_WEIGHTS:
        return len(set(sn.schedparam[station, classes])) == 1
    if discipline.sharing is Sharing.CLASS_WEIGHTS:
        return len(classes) == 1
    is_stack = discipline.order is Order.NEWEST and discipline.preemption is Preemption.RESUME
    return discipline.sharing is Sharing.EQUAL or (is_stack and sn.nservers[station] == 1)


def is_correlated(law: Distribution) -> bool:
    """Whether one time tells something of the next, as in a MAP or a trace that is replayed in order."""
    return (isinstance(law, MAP) and not law.is_renewal) or (isinstance(law, Replayer) and law.var > 0)


def takes_mean_service(sn: NetworkStruct) -> np.ndarray:
    """[M] where a visit lasts its law's mean, as no job waits. Jobs that overlap share a MAP's phase."""
    is_plain = np.ones(sn.nstations, bool)
    is_plain[queue_stations(sn)] = False
    for (station, _), law in sn.laws.items():
        is_plain[station] &= sn.is_source[station] or not (isinstance(law, MAP) and is_correlated(law))
    return is_plain


def station_objection(sn: NetworkStruct, station: int) -> str | None:
    """Name what keeps a station from turning Poisson arrivals into Poisson departures."""
    discipline, name = DISCIPLINES[sn.sched[station]], sn.sched[station].name
    laws = [sn.laws[station, r] for r in sn.classes_at[station]]
    if sn.is_source[station]:
        return None if all(map(is_exponential, laws)) else "arrivals that are not Poisson"
    if any(map(is_correlated, laws)):
        return "correlated service times"
    if buries_jobs(sn, station):
        return f"closed jobs that come straight back, ahead of all others, under {name}"
    if (discipline.sharing is Sharing.EQUAL and not discipline.priorities) or is_symmetric(sn, station):
        return None
    if not any(law.mean for law in laws):
        return None
    if discipline.sharing is not Sharing.NONE or len(sn.priority_levels(station)) > 1:
        return f"unequal classes under {name}"
    if discipline.order not in BLIND_TO_SIZE:
        return f"{name} scheduling"
    if not all(map(is_exponential, laws)):
        return f"non-exponential service under {name}"
    if not all(math.isclose(law.mean, laws[0].mean, rel_tol=1e-12) for law in laws):
        return f"service rates that differ by class under {name}"
    return None


def buries_jobs(sn: NetworkStruct, station: int) -> bool:
    """Whether a closed chain that spends no time elsewhere keeps other classes at the bottom of a stack."""
    if DISCIPLINES[sn.sched[station]].order is not Order.NEWEST or len(sn.classes_at[station]) < 2:
        return False
    elsewhere = np.delete(sn.visits * (sn.means > 0), station, axis=0).sum(axis=0)
    stays = (np.bincount(sn.chain_of, elsewhere) == 0) & (sn.chain_jobs > 0) & (sn.chain_jobs < inf)
    return most_jobs(sn, station) > sn.nservers[station] and stays[sn.chain_of[sn.classes_at[station]]].any()


def product_form_objection(sn: NetworkStruct) -> str | None:
    """Name what breaks product form."""
    for feature, case in sn.features.items():
        if feature not in _PRODUCT_FORM_FEATURES:
            return case
    for station in range(sn.nstations):
        if sn.classes_at[station] and (problem := station_objection(sn, station)):
            return f"{problem} {sn.where(station)}"
    return None


def poisson_fed(sn: NetworkStruct) -> set[int]:
    """The stations whose arrivals from elsewhere are Poisson, by Burke's theorem.

    They lie on no loop, and only open jobs and stable product-form stations come before them.
    """
    if any(feature not in (*_PRODUCT_FORM_FEATURES, *_LAW_FEATURES) for feature in sn.features):
        return set()
    onward: dict[int, set[int]] = {station: set() for station in range(sn.nstations)}
    for (station, _), targets in sn.station_routes.items():
        onward[station].update(target for target, _ in targets if target != station)
    feeders = Counter(target for targets in onward.values() for target in targets)
    form, fed = ProductForm(sn), set()
    ready = [station for station in onward if not feeders[station]]
    for station in ready:
        if all(sn.njobs[r] == inf for r in sn.classes_at[station]):
            fed.add(station)
            if station_objection(sn, station) is None and form.keeps_up(station):
                feeders.subtract(onward[station])
                ready += [target for target in onward[station] if not feeders[target]]
    return fed


class ProductForm:
    """A model as a closed network of chains, with its open classes summed out."""

    def __init__(self, sn: NetworkStruct) -> None:
        self.sn, self.queues = sn, queue_stations(sn)
        self.demands = self.class_demands = sn.visits * at_servers(sn, sn.means)
        if sn.nchains < sn.nclasses:
            self.demands = self.class_demands @ np.eye(sn.nchains)[sn.chain_of]
        self.load = self.demands.dot(sn.arrival_rates)
        self.is_open = sn.chain_jobs == inf
        self.jobs = np.array([int(jobs) if jobs < inf else 0 for jobs in sn.chain_jobs.tolist()])
        self.speeds = {
            i: speed_table(sn, i) for i in self.queues if sn.nservers[i] > 1 or i in sn.load_dependence
        }
        self.rows, self.is_delay = np.array(self.queues, dtype=np.intp), np.ones(sn.nstations)
        self.is_delay[self.rows] = 0

    def keeps_up(self, station: int) -> bool:
        """Whether a station can do the work that open jobs bring to it."""
        speed = self.speeds[station][-1] if station in self.speeds else 1
        return bool(self.is_delay[station] or self.load[station] < speed * (1 - 1e-12))

    def is_stable(self) -> bool:
        return all(map(self.keeps_up, self.queues))

    def fold(self, jobs: np.ndarray | None = None, without: tuple[int, ...] = ()) -> Folded:
        """Return the network with another population, or without some stations."""
        rows, is_delay = self.rows, self.is_delay
        if without:
            rows, is_delay = np.setdiff1d(rows, without), is_delay * ~np.isin(range(len(is_delay)), without)
        speeds = {position: self.speeds[i] for position, i in enumerate(rows.tolist()) if i in self.speeds}
        jobs = self.jobs if jobs is None else jobs
        network = ClosedNetwork(self.demands.take(rows, 0), jobs, is_delay.dot(self.demands), speeds)
        return fold_open_load(network, self.load[rows])

    def by_class(self, folded: Folded, closed: Solution) -> tuple[Floats, Floats]:
        """Return [M, K] queue lengths and throughputs, given the solution for the closed chains."""
        sn, rates = self.sn, closed.throughput + self.sn.arrival_rates
        queued = closed.qlen / (self.demands.take(self.rows, 0) + 1e-300)
        if inf in sn.chain_jobs.tolist():
            queued += folded.stretch(closed)[:, None] * sn.arrival_rates
        per_demand = rates[None].repeat(sn.nstations, 0)
        per_demand[self.rows] = queued
        return self.class_demands * per_demand.take(sn.chain_of, 1), sn.visits * rates[sn.chain_of]

    def log_probability(self, state: dict[int, tuple[int, ...]]) -> float:
        """The logarithm of the chance that each of these stations holds these jobs per class."""
        sn = self.sn
        placed = np.bincount(sn.chain_of, np.sum([*state.values()], axis=0)).astype(np.int64)
        left = np.where(self.is_open, 0, self.jobs - placed)
        if (left < 0).any():
            return -inf
        demands = self.class_demands * np.where(self.is_open, sn.arrival_rates, 1)[sn.chain_of]
        weight = sum(
            log_weight(demands[i], jobs, None if self.is_delay[i] else self.speeds.get(i, np.ones(1)))
            for i, jobs in state.items()
        )
        return weight + self.log_constant(left, tuple(state)) - self.log_constant()

    def log_constant(self, jobs: np.ndarray | None = None, without: tuple[int, ...] = ()) -> float:
        folded = self.fold(jobs, without)
        at_delays = sum(self.load[i] for i in np.flatnonzero(self.is_delay) if i not in without)
        return float(log_constant(folded.network) + folded.log_constant + at_delays)
