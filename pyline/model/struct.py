"""The frozen form of a network, which is all that solvers read. Field names follow LINE's where it has them.

Indices count from 0. A *pair* is a station, or in routes any node, with a class. Only the pairs that a job
can reach have routes, laws and specs, so a solver need not guard against the others. `laws` is sorted.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from math import inf
from types import MappingProxyType
from typing import Any

import numpy as np

from pyline.checks import Floats, Ints
from pyline.distributions import Distribution
from pyline.errors import InputError
from pyline.model import flows
from pyline.model.constants import NodeType, SchedStrategy
from pyline.model.disciplines import DISCIPLINES, class_levels
from pyline.model.flows import Pair, Route
from pyline.model.specs import ClassFeature, Spec, StationFeature


class Feature(StrEnum):
    """What a solver may be unable to handle in a plain model, apart from a discipline. Specs are the rest."""

    FINITE_CAPACITY = "finite capacity"
    LOAD_DEPENDENCE = "load dependence"
    ROUND_ROBIN = "round-robin routing"
    JSQ = "JSQ routing"
    REDUCIBLE_ROUTING = "closed jobs that can settle in separate parts of the network"
    PHASE_TYPE_ARRIVALS = "phase-type arrivals"
    MAP_ARRIVALS = "MAP arrivals"
    GENERAL_ARRIVALS = "non-Markovian arrivals"
    TIME_VARYING_ARRIVALS = "time-varying arrivals"
    PHASE_TYPE_SERVICE = "phase-type service"
    MAP_SERVICE = "MAP service"
    GENERAL_SERVICE = "non-Markovian service"
    IMMEDIATE_SERVICE = "Immediate service under processor sharing or at a Delay"
    QUEUED_IMMEDIATE_SERVICE = "Immediate service that jobs may wait for"


Need = Feature | type[Spec]  # what a model may need of a solver


def read_only(array: np.ndarray) -> np.ndarray:
    """All solvers of an unchanged model share one struct, so none may write to it."""
    array.setflags(write=False)
    return array


@dataclass(frozen=True, eq=False)
class NetworkStruct:
    """With M stations (a Source is one) and K classes. Dictionaries are keyed by (station, class)."""

    name: str
    nodenames: tuple[str, ...]
    nodetype: tuple[NodeType | None, ...]  # None for a kind that LINE does not have
    classnames: tuple[str, ...]
    station_to_node: tuple[int, ...]
    node_to_station: tuple[int, ...]  # -1 for other nodes
    routes: dict[Pair, Route]  # by (node, class); a Sink has none

    njobs: Floats  # [K], infinite for an open class
    classprio: Floats  # [K]
    completes: tuple[bool, ...]  # [K]
    inchain: tuple[tuple[int, ...], ...]  # the classes of each chain: those that turn into one another
    refstat: tuple[int, ...]  # [K] the reference station of the class's chain; the Source if open

    sched: tuple[SchedStrategy, ...]  # [M]; INF wherever the servers are infinite
    nservers: Floats  # [M]
    cap: Floats  # [M]; infinite where the limit can never bind
    classcap: Floats  # [M, K]; likewise
    schedparam: Floats  # [M, K] weights under DPS and GPS
    laws: dict[tuple[int, int], Distribution]  # of service, or of the time between a Source's arrivals
    load_dependence: dict[int, Floats]  # by station: factors for 1, 2, ... jobs; the last holds beyond
    specs_by_kind: dict[type[Spec], dict[Any, Any]]

    given_state: dict[int, tuple[int, ...]]  # by station: the jobs per class that the user set
    given_started: dict[int, tuple[int, ...]]
    features: dict[Need, str]  # each with one case of it, as "balking at node 'Q', class 'A'"

    def struct(self) -> NetworkStruct:
        """Itself, so that a struct can stand for its network."""
        return self

    def specs(self, kind: type[Spec]) -> Mapping[Any, Any]:
        """The specs of exactly this kind, by the node, station or pair that each is set on."""
        return MappingProxyType(self.specs_by_kind.get(kind, {}))

    def specs_at(self, station: int, jobclass: int | None = None) -> Iterator[Any]:
        """The specs of a whole station, and those of one class there."""
        for kind, specs in self.specs_by_kind.items():
            key = (station, jobclass) if issubclass(kind, ClassFeature) else station
            if issubclass(kind, (ClassFeature, StationFeature)) and key in specs:
                yield specs[key]

    @property
    def follows_routes(self) -> bool:
        """Whether the traffic equations hold, as they do without joins, regions and their like."""
        return all(kind.follows_routes for kind in self.specs_by_kind)

    def unmet(self, features: Collection[Need], disciplines: Collection[SchedStrategy]) -> str | None:
        """Name the first thing in the model that is not among these features and disciplines."""
        for station, strategy in enumerate(self.sched):
            if strategy not in disciplines and strategy is not SchedStrategy.EXT and self.classes_at[station]:
                return f"{strategy.name} scheduling {self.where(station)}"
        return next((case for feature, case in self.features.items() if feature not in features), None)

    def may_lose(self, pair: Pair) -> bool:
        """Whether a job that comes here may find no room, or leave unserved."""
        has_limit = min(self.cap[pair[0]], self.classcap[pair]) < inf
        return has_limit or any(spec.loses_jobs for spec in self.specs_at(*pair))

    @property
    def nstations(self) -> int:
        return len(self.station_to_node)

    @property
    def nnodes(self) -> int:
        return len(self.nodenames)

    @property
    def nclasses(self) -> int:
        return len(self.classnames)

    @property
    def nchains(self) -> int:
        return len(self.inchain)

    @cached_property
    def stationnames(self) -> tuple[str, ...]:
        return tuple(self.nodenames[node] for node in self.station_to_node)

    @cached_property
    def is_source(self) -> np.ndarray:
        """[M]"""
        return read_only(np.array([strategy is SchedStrategy.EXT for strategy in self.sched]))

    @cached_property
    def chain_of(self) -> Ints:
        """[K] the chain of each class."""
        chain_of = np.empty(self.nclasses, np.int64)
        for chain, classes in enumerate(self.inchain):
            chain_of[list(classes)] = chain
        return read_only(chain_of)

    @cached_property
    def chain_jobs(self) -> Floats:
        """The population of each chain, infinite if open."""
        return read_only(np.bincount(self.chain_of, self.njobs))

    def _tabulate(self, quantity: str) -> Floats:
        table = np.zeros((self.nstations, self.nclasses))
        for pair, law in self.laws.items():
            table[pair] = getattr(law, quantity)
        return read_only(table)

    @cached_property
    def means(self) -> Floats:
        """[M, K] mean service time (or time between arrivals); 0 where a class never comes."""
        return self._tabulate("mean")

    @cached_property
    def rates(self) -> Floats:
        """[M, K] one over `means`; 0 where a class never comes."""
        return self._tabulate("rate")

    @cached_property
    def scv(self) -> Floats:
        """[M, K] squared coefficients of variation; 0 where a class never comes."""
        return self._tabulate("scv")

    @cached_property
    def nodevisits(self) -> Floats:
        """[nodes, K] visits per cycle of the class's chain, if no job is lost.

        A cycle is one arrival, or one visit of any of the chain's classes to its reference station.
        """
        table = np.zeros((self.nnodes, self.nclasses))
        by_chain: dict[int, list[Pair]] = defaultdict(list)
        chain_of = self.chain_of.tolist()
        for pair in dict.fromkeys([*self.routes, *flows.predecessors(self.routes)]):
            by_chain[chain_of[pair[1]]].append(pair)
        for chain, pairs in by_chain.items():
            for pair, count in self._chain_visits(chain, pairs).items():
                table[pair] = count
        return read_only(table)

    def _chain_visits(self, chain: int, pairs: list[Pair]) -> dict[Pair, float]:
        classes, node = self.inchain[chain], self.station_to_node

        def start() -> dict[Pair, int]:
            return {(node[i], r): jobs for i, r, jobs in self.initial_jobs() if r in classes}

        if self.njobs[classes[0]] < inf:
            return flows.closed_visits(self.routes, pairs, node[self.refstat[classes[0]]], start)
        sources, total = np.flatnonzero(self.is_source).tolist(), self.arrival_rates[chain] or 1.0
        inflow = {(node[i], r): self.rates[i, r] / total for i in sources for r in classes}
        return flows.expected_visits(self.routes, inflow, pairs)

    def inflows(self, leaving: Mapping[Pair, float]) -> dict[Pair, float]:
        """The flow into each (node, class), given the flow out of each (station, class)."""
        by_node = {(self.station_to_node[i], r): flow for (i, r), flow in leaving.items()}
        return flows.pass_through(
            self.routes, by_node, lambda pair: self.node_to_station[pair[0]] < 0 and pair in self.routes
        )

    @cached_property
    def visits(self) -> Floats:
        """[M, K] the stations' rows of `nodevisits`."""
        return read_only(self.nodevisits[list(self.station_to_node)])

    @cached_property
    def arrival_rates(self) -> Floats:
        """The rate at which jobs of each chain enter the network; 0 for a closed chain."""
        return read_only(np.bincount(self.chain_of, self.rates[self.is_source].sum(axis=0)))

    @cached_property
    def station_routes(self) -> dict[tuple[int, int], dict[tuple[int, int], float]]:
        """The chance of each next (station, class), past any Routers and ClassSwitches. The rest leaves."""
        station = self.node_to_station
        return {
            pair: {(station[n], r): p for (n, r), p in self.inflows({pair: 1.0}).items() if station[n] >= 0}
            for pair in self.laws
        }

    @cached_property
    def classes_at(self) -> tuple[list[int], ...]:
        """[M] the classes that come to each station."""
        classes: tuple[list[int], ...] = tuple([] for _ in self.station_to_node)
        for station, jobclass in self.laws:
            classes[station].append(jobclass)
        return classes

    def priority_levels(self, station: int) -> list[list[int]]:
        """Group a station's classes by the rank that its discipline gives them, the most urgent first."""
        discipline = DISCIPLINES[self.sched[station]]
        return class_levels(discipline, self.classes_at[station], self.classprio, self.means[station])

    def peak_speed(self, station: int) -> float:
        """What Util divides by: servers times the largest load factor, counting a Delay as one server."""
        servers = self.nservers[station]
        factors = self.load_dependence.get(station)
        return (1.0 if servers == inf else servers) * (1.0 if factors is None else factors.max())

    def where(self, station: int, jobclass: int | None = None) -> str:
        """Name a station, and a class, for a message."""
        of_class = "" if jobclass is None else f", class {self.classnames[jobclass]!r}"
        return f"at node {self.stationnames[station]!r}{of_class}"

    def initial_state(self) -> Ints:
        """[M, K] jobs at time 0: those that the user placed, and the other closed jobs.

        These wait at their reference station or, once that is full, at other stations that they visit.
        """
        state = np.zeros((self.nstations, self.nclasses), np.int64)
        for station, jobs in self.given_state.items():
            state[station] = jobs
            if state[station].sum() > self.cap[station] or (state[station] > self.classcap[station]).any():
                raise InputError(f"the initial state exceeds the capacity {self.where(station)}")
        for classes, population in zip(self.inchain, self.chain_jobs, strict=True):
            if population < inf:
                self._place_remaining(state, classes, int(population))
        return state

    def _place_remaining(self, state: Ints, classes: tuple[int, ...], population: int) -> None:
        missing = population - state[:, classes].sum()
        for jobclass in classes:
            left = min(missing, int(self.njobs[jobclass]) - state[:, jobclass].sum())
            reference = self.refstat[jobclass]
            for station in (reference, *range(self.nstations)) if left > 0 else ():
                if station not in self.given_state and (station, jobclass) in self.laws:
                    room = self.cap[station] - state[station].sum()
                    jobs = int(min(left, room, self.classcap[station, jobclass] - state[station, jobclass]))
                    state[station, jobclass] += jobs
                    left, missing = left - jobs, missing - jobs
                    if not left:
                        break
        if missing:
            raise InputError(
                f"the initial state and the capacities place {population - missing} jobs in the chain "
                f"of class {self.classnames[classes[0]]!r}, whose population is {population}"
            )

    def initial_jobs(self) -> list[tuple[int, int, int]]:
        """The initial state as (station, class, count), in the order in which the jobs are admitted."""
        state = self.initial_state()
        first = np.zeros_like(state)
        for station, jobs in self.given_started.items():
            first[station] = jobs
        groups = (first, state - first)
        return [(i, r, int(jobs[i, r])) for jobs in groups for i, r in np.argwhere(jobs).tolist()]
