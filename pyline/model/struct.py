"""The frozen form of a network, which is all that solvers read. Field names follow LINE's where it has them.

Indices count from 0. A *place* is a pair (node, class). Only the places that a job can reach have
routes, laws and features, so a solver need not guard against the others. `laws` is sorted by its keys.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from math import inf
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats, Ints
from pyline.distributions import Distribution
from pyline.errors import InputError
from pyline.model import flows
from pyline.model.constants import NodeType, RoutingStrategy, SchedStrategy
from pyline.model.disciplines import DISCIPLINES, class_levels
from pyline.model.nodes import Retrial, ServerSchedule

Place = tuple[int, int]


class Feature(StrEnum):
    """What a solver may be unable to handle, apart from a discipline."""

    FINITE_CAPACITY = "finite capacity"
    LOAD_DEPENDENCE = "load dependence"
    SERVER_SCHEDULE = "a server schedule"
    PATIENCE = "exponential patience"
    GENERAL_PATIENCE = "non-exponential patience"
    BALKING = "balking"
    RETRIAL = "exponential retrials"
    GENERAL_RETRIAL = "non-exponential or limited retrials"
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


class Route(NamedTuple):
    """Where a job goes from one place. RAND is compiled to PROB."""

    strategy: RoutingStrategy  # PROB, RROBIN, WRROBIN or JSQ (whose targets are all stations)
    targets: tuple[Place, ...]  # in node order
    probabilities: tuple[float, ...]  # long-run shares; equal under JSQ, where the true ones are unknown
    turns: tuple[int, ...] = ()  # under round robin, how many jobs in a row go to each target


def read_only(array: np.ndarray) -> np.ndarray:
    """All solvers of an unchanged model share one struct, so none may write to it."""
    array.setflags(write=False)
    return array


@dataclass(frozen=True, eq=False)
class NetworkStruct:
    """With M stations (a Source is one) and K classes. Dictionaries are keyed by (station, class)."""

    name: str
    nodenames: tuple[str, ...]
    nodetype: tuple[NodeType, ...]
    classnames: tuple[str, ...]
    station_to_node: tuple[int, ...]
    node_to_station: tuple[int, ...]  # -1 for other nodes
    routes: dict[Place, Route]  # by (node, class); a Sink has none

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
    schedules: dict[int, ServerSchedule]  # by station
    patience: dict[tuple[int, int], Distribution]
    balking: dict[tuple[int, int], tuple[tuple[int, float, float], ...]]  # (low, high, probability)
    retrial: dict[tuple[int, int], Retrial]

    given_state: dict[int, tuple[int, ...]]  # by station: the jobs per class that the user set
    given_started: dict[int, tuple[int, ...]]
    features: dict[Feature, str]  # each with one place that has it, as "at node 'Q', class 'A'"

    def struct(self) -> NetworkStruct:
        """Itself, so that a struct can stand for its network."""
        return self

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
        return read_only(flows.visits(self))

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
        return flows.station_routes(self)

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
