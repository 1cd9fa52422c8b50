"""Lowering a network to the engine's arrays, and the table of the specs that can be lowered.

The first pairs are those of `NetworkStruct.laws`, in order; the junctions and one sink follow.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from math import inf

import numpy as np
from numpy.typing import ArrayLike

from pyline import checks
from pyline.distributions import NHPP, Distribution
from pyline.engines.jobs import records
from pyline.engines.jobs.layout import STRATEGIES, Layout, joined, set_servers, whole
from pyline.engines.jobs.records import GROUPED, HOLD, NIL, ORDERED, UNLIMITED
from pyline.engines.lowerings import Lowerings, check_open
from pyline.errors import InputError, UnsupportedError
from pyline.model import NetworkStruct
from pyline.model.constants import RoutingStrategy
from pyline.model.disciplines import BY_MEAN, DISCIPLINES
from pyline.model.flows import Pair, Route, reachable
from pyline.model.struct import Feature

FEATURES = frozenset({
    Feature.FINITE_CAPACITY, Feature.LOAD_DEPENDENCE, Feature.ROUND_ROBIN, Feature.JSQ,
    Feature.REDUCIBLE_ROUTING, Feature.PHASE_TYPE_ARRIVALS, Feature.MAP_ARRIVALS, Feature.GENERAL_ARRIVALS,
    Feature.TIME_VARYING_ARRIVALS, Feature.PHASE_TYPE_SERVICE, Feature.MAP_SERVICE, Feature.GENERAL_SERVICE,
    Feature.IMMEDIATE_SERVICE, Feature.QUEUED_IMMEDIATE_SERVICE,
})  # fmt: skip
LOWERINGS = Lowerings(FEATURES, STRATEGIES)

_ROUTING = {
    RoutingStrategy.PROB: records.BY_CHANCE,
    RoutingStrategy.RROBIN: records.IN_TURN,
    RoutingStrategy.WRROBIN: records.IN_TURN,
    RoutingStrategy.JSQ: records.SHORTEST_QUEUE,
}


def _shares(route: Route) -> Sequence[float]:
    return route.probabilities if route.to_all else route.turns or [*accumulate(route.probabilities)]


class Builder(Layout):
    """Lays out the plain network, and then hands itself to the lowering of each spec."""

    def __init__(self, sn: NetworkStruct, rng: np.random.Generator) -> None:
        node_pairs = [(sn.station_to_node[station], jobclass) for station, jobclass in sn.laws]
        node_pairs += [pair for pair in sn.routes if sn.node_to_station[pair[0]] < 0]
        super().__init__(sn.nstations, len(node_pairs), rng)
        self.sn = sn
        self.mean_times: list[float] = []  # of all laws
        self._rows = {pair: row for row, pair in enumerate(node_pairs)}
        self._add_stations()
        self._add_routes([sn.routes[pair] for pair in node_pairs])
        LOWERINGS.lower(self, sn)
        if self.has_coupling or len(self.modes):
            self._refuse_combinations()

    def row(self, pair: Pair) -> int:
        """The row of a (station, class) in `pairs`."""
        return self._rows[self.sn.station_to_node[pair[0]], pair[1]]

    def law(self, law: Distribution, what: str, station: int, jobclass: int | None = None) -> int:
        """Add a law that kernels can draw from. The other arguments name it in messages."""
        self.mean_times.append(law.mean)
        return self.streams.law(law, f"{what} {self.sn.where(station, jobclass)}", self.sn.is_source[station])

    def set_pair(self, pair: Pair, **fields: float) -> None:
        """Set fields of `records.PAIR` that the kernel code of a feature reads."""
        if fields.keys() & {"balking", "patience_law"}:
            check_open(self.sn, pair)
        self.has_features = True
        for field, value in fields.items():
            self.pairs[field][self.row(pair)] = value

    def add_modes(
        self,
        station: int,
        durations: Sequence[Distribution],
        *,
        servers: ArrayLike = inf,
        speeds: ArrayLike = 1,
        group: int = NIL,
    ) -> None:
        """Take a station, or a group there, round a cycle of modes that last for times of these laws.

        In mode i at most `servers[i]` are on duty, and they work at `speeds[i]` times their speed.
        """
        if all(law.mean == 0 for law in durations):
            raise InputError(f"the modes {self.sn.where(station)} have no length, so no time would pass")
        most = (self.stations[station] if group == NIL else self.groups[group])["most_servers"]
        speeds = checks.array("speeds", speeds, minimum=0)
        modes = self._new_modes(len(durations), np.minimum(servers, most), speeds)
        modes["duration"] = [self.law(law, "the length of a mode", station) for law in durations]
        self._add_cycle(station, group, modes, inf, False)

    def add_group(self, station: int, servers: int, speeds: Mapping[int, float]) -> int:
        """Add servers that serve these classes at these speeds. Groups replace the station's own servers."""
        row, number = self.stations[station], len(self.groups)
        if row["family"] not in (ORDERED, GROUPED) or row["preempts"] or row["at_random"]:
            self._refuse(f"groups of servers under {self.sn.sched[station].name} scheduling", station)
        skills = [(number, self.row((station, r)), speeds[r]) for r in speeds if (station, r) in self.sn.laws]
        group = np.zeros(1, records.GROUP)
        set_servers(group, servers)
        group["first_skill"], group["skill_end"] = len(self.skills), len(self.skills) + len(skills)
        group["interrupts"], row["family"], self.has_coupling = True, GROUPED, True
        last, link = row, "first_group"
        while last[link] != NIL:
            last, link = self.groups[last[link]], "next"
        last[link] = number
        self.groups = joined(self.groups, group)
        self.skills = joined(self.skills, np.array(skills, records.SKILL))
        return number

    def block_after_service(self, pair: Pair) -> None:
        """Let a job that finishes here hold its server until its next station has room."""
        self.pairs["when_blocked"][self.row(pair)], self.has_coupling = HOLD, True

    def add_join(self, node: int, quorum: float = inf) -> None:
        """Let a junction wait for all the children of a fork, or for so many. A route `to_all` is a fork."""
        rows = [row for pair, row in self._rows.items() if pair[0] == node]
        self.pairs["action"][rows], self.pairs["quorum"][rows] = records.JOIN, whole(quorum)
        self.has_coupling = True

    def _add_stations(self) -> None:
        sn, pairs, first = self.sn, self.pairs[: len(self.sn.laws)], 0
        for station, classes in enumerate(sn.classes_at):
            discipline = DISCIPLINES[sn.sched[station]]
            self.set_discipline(station, discipline, sn.nservers[station], sn.cap[station])
            if classes:
                means = sn.means[station, classes] if discipline.order in BY_MEAN else np.empty(0)
                weights = sn.schedparam[station, classes]
                self.set_classes(station, first, discipline, sn.classprio[classes], weights, means)
                first += len(classes)
        for station, factors in sn.load_dependence.items():
            row = self.stations[station]
            row["speeds"], row["speed_count"] = self.streams.table(factors), len(factors)
        at, of_class = np.array(list(sn.laws), int).reshape(-1, 2).T
        pairs["closed"] = sn.njobs[of_class] < inf
        pairs["when_blocked"] = np.where(pairs["closed"], records.REPEAT, records.MOVE_ON)
        pairs["capacity"] = np.minimum(sn.classcap[at, of_class], UNLIMITED)
        pairs["law"] = [self.law(law, f"the {law.name} law", *pair) for pair, law in sn.laws.items()]
        for pair, law in sn.laws.items():
            if sn.is_source[pair[0]]:
                self.add_source(self.row(pair), isinstance(law, NHPP))

    def _add_routes(self, routes: list[Route]) -> None:
        pairs, sink = self.pairs[:-1], len(routes)
        pairs["action"][len(self.sn.laws) :] = records.PASS
        pairs["routing"] = [_ROUTING[route.strategy] for route in routes]
        pairs["links"] = [len(route.targets) for route in routes]
        pairs["first_link"] = np.cumsum(pairs["links"]) - pairs["links"]
        self.links = np.zeros(pairs["links"].sum(), records.LINK)
        self.links["target"] = [self._rows.get(target, sink) for route in routes for target in route.targets]
        self.links["share"] = [share for route in routes for share in _shares(route)]
        for row, route in enumerate(routes):
            if route.to_all:
                pairs["action"][row], self.has_coupling = records.FORK, True
                self.rows_per_step = max(self.rows_per_step, int(np.ceil(route.probabilities).sum()))

    def _refuse(self, what: str, station: int) -> None:
        raise UnsupportedError(f"pyline cannot simulate {what} {self.sn.where(station)}")

    def _refuse_combinations(self) -> None:
        """Catch what lowerings must not combine, should their objections have let it through."""
        for timer in self.timers:
            if timer.get("group") and not self.modes["speed"][timer["first_mode"] :][: timer["modes"]].all():
                self._refuse("a group of servers with a speed of 0", timer["owner"])
        for station, jobclass in self.sn.laws:
            row, pair = self.stations[station], self.pairs[self.row((station, jobclass))]
            is_grouped, holds = row["family"] == GROUPED, pair["when_blocked"] == HOLD
            is_shared = row["family"] != ORDERED and not is_grouped
            has_overtime = row["exhaustive"] or (is_grouped and self.groups["exhaustive"].any())
            for what, is_used in {
                "patience at shared servers that go off duty": (
                    is_shared and row["interrupts"] and pair["patience_law"]
                ),
                "blocking at shared servers": holds and is_shared,
                "blocking with the exhaustive end of shift": holds and has_overtime,
                "blocking through a fork or a join": (
                    pair["when_blocked"] and self.has_coupling and self._blocks_past_action(station, jobclass)
                ),
                "retrials at groups of servers": is_grouped and pair["retrial_law"],
                "one schedule for several groups of servers": is_grouped and row["interrupts"],
            }.items():
                if is_used:
                    self._refuse(what, station)

    def _blocks_past_action(self, station: int, jobclass: int) -> bool:
        """Whether a job from here can come, by way of a fork or a join, to a station that may be full."""
        sn, at = self.sn, self.sn.node_to_station
        onward = {pair: route.targets for pair, route in sn.routes.items() if at[pair[0]] < 0}
        ahead = reachable(sn.routes[sn.station_to_node[station], jobclass].targets, onward)
        acting = [
            pair
            for pair in ahead
            if pair in onward and self.pairs["action"][self._rows[pair]] != records.PASS
        ]
        beyond = [(at[node], r) for node, r in reachable(acting, onward) if at[node] >= 0]
        return any(min(sn.cap[pair[0]], sn.classcap[pair]) < inf for pair in beyond)
