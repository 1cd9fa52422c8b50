"""Laying out a network, and what its features asked of the builder, as the rows of the tables."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate
from math import inf
from typing import Any, NamedTuple

import numpy as np

from pyline.checks import Ints
from pyline.distributions import Immediate, Markovian
from pyline.engines.markov import tables
from pyline.engines.markov.builder import Builder, FreeReaction
from pyline.engines.markov.lines import slot
from pyline.engines.markov.tables import NONE, System
from pyline.errors import InputError, LimitError, UnsupportedError
from pyline.model import RoutingStrategy, SchedStrategy
from pyline.model.disciplines import DISCIPLINES, Order, Preemption, Sharing
from pyline.model.flows import Pair, Route, reachable

MAX_INITIAL_JOBS = 20_000_000
_TABLES = {
    "control": tables.CONTROL, "stations": tables.STATION, "levels": tables.LEVEL, "lines": tables.LINE,
    "pairs": tables.PAIR, "reactions": tables.REACTION, "branches": tables.BRANCH, "routes": tables.ROUTE,
    "balks": tables.BALK,
}  # fmt: skip
_COUNTER_TABLES = {
    "counters": tables.COUNTER, "readers": tables.READER, "scales": tables.SCALE, "arcs": tables.ARC,
    "free_reactions": tables.FREE_REACTION,
}  # fmt: skip


class Lowered(NamedTuple):
    system: System  # with no jobs in it; runs work on copies
    rows: Ints  # the row of `system.pairs` for each pair of `NetworkStruct.laws`
    twins: Ints  # likewise, the rows of their twins
    initial_jobs: list[tuple[int, int]]  # as (row, count)
    route_nodes: list[str]  # for messages

    @property
    def initial_steps(self) -> list[tuple[int, int]]:
        """The arguments of `rules.initialise`, each with how many times to call it."""
        return self.initial_jobs + [(len(self.system.pairs), 1)] * (self.system.counters is not None)

    def endless(self, system: System, how_long: str) -> InputError:
        """The error for a system that is caught in vanishing states."""
        moves = system.lines[-1]
        if moves.length:
            cause = f"jobs circle through node {self.route_nodes[system.entries[slot(moves, 0)]]!r}"
        else:
            cause = f"immediate reactions fire, with the counters at {system.counters['value'][1:].tolist()},"
        return InputError(f"{cause} {how_long} without taking time")


def _limit(value: float) -> int:
    return int(min(value, tables.UNLIMITED))


class Layout:
    def __init__(self, builder: Builder, with_twins: bool) -> None:
        sn = builder.sn
        self.builder, self.sn, self.copies = builder, sn, 2 if with_twins else 1
        self.rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self.factors: list[float] = []
        self.row_of: dict[Pair, int] = {}
        self.route_of = {node_pair: index for index, node_pair in enumerate(sn.routes)}
        self.readers: dict[int, list[int]] = {counter: [] for counter in builder.counters}
        self.route_nodes = [sn.nodenames[node] for node, _ in sn.routes]
        self.line_space, self.has_loops = 0, False
        for station in range(sn.nstations):
            self._add_station(station)
        self.rows["routes"] = [{} for _ in sn.routes]  # these keep their numbers, and others come after them
        for reaction in [*sorted(builder.immediates, key=lambda free: -free.priority), *builder.timed]:
            self._add_free_reaction(reaction)
        self.absorbed = {pair: self._add_free_reaction(free) for pair, free in builder.arrivals.items()}
        self.passing = {pair: route.targets for pair, route in sn.routes.items() if self._is_passed(pair)}
        for node_pair, route in sn.routes.items():
            self._add_route(node_pair, route)

    def _add(self, table: str, **fields: Any) -> int:
        self.rows[table].append(fields)
        return len(self.rows[table]) - 1

    def _next(self, table: str) -> int:
        return len(self.rows[table])

    def _add_choice(self, options: Iterable[tuple[float, int, int]], total: float = 1.0) -> tuple[int, int]:
        """Add branches given as (weight, target, kind), with the weights scaled to `total`."""
        first, options = self._next("branches"), list(options)
        uppers = list(accumulate(weight for weight, _, _ in options))
        for upper, (weight, target, kind) in zip(uppers, options, strict=True):
            scale = total / uppers[-1]
            self._add("branches", upper=upper * scale, probability=weight * scale, target=target, kind=kind)
        return first, self._next("branches")

    def _add_station(self, station: int) -> None:
        sn, discipline = self.sn, DISCIPLINES[self.sn.sched[station]]
        if sn.sched[station] is SchedStrategy.EXT:
            kind = tables.SOURCE
        elif discipline.sharing is not Sharing.NONE:
            kind = tables.SHARED
        else:
            kind = tables.QUEUED if discipline.preemption is Preemption.NEVER else tables.PREEMPTIVE
        levels, classes = sn.priority_levels(station), sn.classes_at[station]
        first_reaction, first_level, first_scale = map(self._next, ("reactions", "levels", "scales"))
        for level in levels:
            self._add_level(station, kind, level)
        scales = self.builder.scales[station] if first_reaction < self._next("reactions") else []
        for counter, factors in scales:
            self._add("scales", counter=counter, **self._add_factors(factors))
            self.readers[counter].append(first_reaction)
        sharing = {Sharing.JOB_WEIGHTS: tables.BY_JOB, Sharing.CLASS_WEIGHTS: tables.BY_CLASS}
        self._add(
            "stations",
            servers=_limit(sn.nservers[station]),
            capacity=_limit(sn.cap[station]),
            kind=kind,
            sharing=sharing.get(discipline.sharing, tables.BY_JOB if len(levels) > 1 else tables.EQUAL),
            newest_first=discipline.order is Order.NEWEST,
            random_order=discipline.order is Order.RANDOM and len(classes) * self.copies > 1,
            resumes=discipline.preemption is Preemption.RESUME,
            coupled=(kind == tables.SHARED and sn.nservers[station] < inf)
            or station in sn.load_dependence
            or bool(scales)
            or any(self._orbits((station, jobclass)) for jobclass in classes),
            first_reaction=first_reaction,
            last_reaction=self._next("reactions"),
            first_level=first_level,
            last_level=self._next("levels"),
            first_scale=first_scale,
            last_scale=self._next("scales"),
            job_counter=self.builder.job_counters.get(station, NONE),
            **self._add_factors(sn.load_dependence.get(station, ())),
        )

    def _add_factors(self, factors: Iterable[float]) -> dict[str, int]:
        first = len(self.factors)
        self.factors.extend(factors)
        return {"first_factor": first, "last_factor": len(self.factors)}

    def _orbits(self, pair: Pair) -> bool:
        return pair in self.builder.waits and self.builder.waits[pair][0] == tables.RETRY

    def _add_level(self, station: int, kind: int, classes: list[int]) -> None:
        first_pair, first_reaction = self._next("pairs"), self._next("reactions")
        for jobclass in classes:
            self.row_of[station, jobclass] = self._next("pairs")
            for _ in range(self.copies):
                self._add_pair(station, jobclass, kind)
        self._add("levels", first_pair=first_pair, last_pair=self._next("pairs"))
        discipline = DISCIPLINES[self.sn.sched[station]]
        pairs_differ = self._next("pairs") - first_pair > 1
        phases_differ = kind == tables.PREEMPTIVE and self._next("reactions") - first_reaction > 1
        waits_in_order = kind in (tables.QUEUED, tables.PREEMPTIVE) and discipline.order is not Order.RANDOM
        keeps_phases = phases_differ and discipline.preemption is Preemption.RESUME
        self._add_line(waits_in_order and (pairs_differ or keeps_phases), ~first_pair)
        self._add_line(phases_differ, first_reaction)

    def _add_line(self, is_ordered: bool, usual: int, spare: int = 2) -> None:
        size = 4 << spare.bit_length() if is_ordered else 0
        self._add("lines", slots=size, offset=self.line_space, usual=usual, spare=spare)
        self.line_space += size

    def _add_pair(self, station: int, jobclass: int, kind: int) -> None:
        sn, key = self.sn, (station, jobclass)
        law, owner = sn.laws[key], {"pair": self._next("pairs"), "station": station}
        entries = (
            self._add_phases(law, owner, kind == tables.SOURCE) if isinstance(law, Markovian) else (0, 0)
        )
        wait_reaction = NONE
        if kind == tables.QUEUED and key in self.builder.waits:
            end, rate = self.builder.waits[key]
            wait_reaction = self._add("reactions", rate=rate, kind=end, **owner)
        first_balk = self._next("balks")
        for low, high, chance in self.builder.balks.get(key, ()):
            first, last = self._add_choice([(chance, NONE, tables.BALKS), (1 - chance, NONE, tables.JOINS)])
            self._add("balks", low=low, high=_limit(high), first=first, last=last)
        is_weighted = DISCIPLINES[sn.sched[station]].sharing in (Sharing.JOB_WEIGHTS, Sharing.CLASS_WEIGHTS)
        self._add(
            "pairs",
            capacity=_limit(sn.classcap[key]),
            weight=sn.schedparam[key] if is_weighted else 1.0,
            share=1.0,
            station=station,
            level=self._next("levels"),
            route=self.route_of[sn.station_to_node[station], jobclass],
            first_entry=entries[0],
            last_entry=entries[1],
            first_balk=first_balk,
            last_balk=self._next("balks"),
            memory=NONE,
            wait_reaction=wait_reaction,
            is_open=sn.njobs[jobclass] == inf,
            orbits=self._orbits(key),
        )

    def _add_phases(self, law: Markovian, owner: dict[str, int], is_source: bool) -> tuple[int, int]:
        """Add a reaction for each phase, and return the branches to the first one."""
        first = self._next("reactions")
        remembers = is_source or not law.is_renewal
        for phase, (moves, ends) in enumerate(zip(law.D0.tolist(), law.D1.tolist(), strict=True)):
            outcomes = [(rate, first + to, tables.TO_PHASE) for to, rate in enumerate(moves) if to != phase]
            if remembers:
                outcomes += [(rate, first + to, tables.COMPLETES) for to, rate in enumerate(ends)]
            else:
                outcomes.append((sum(ends), NONE, tables.COMPLETES))
            begin, end = self._add_choice(outcome for outcome in outcomes if outcome[0] > 0)
            self._add("reactions", rate=-moves[phase], first_outcome=begin, last_outcome=end, **owner)
        entries = enumerate(law.alpha.tolist())
        return self._add_choice((p, first + phase, tables.TO_PHASE) for phase, p in entries if p > 0)

    def _is_passed(self, node_pair: Pair) -> bool:
        """Whether a job that comes here takes the node's route at once."""
        law = self.sn.laws.get((self.sn.node_to_station[node_pair[0]], node_pair[1]))
        return (law is None or isinstance(law, Immediate)) and node_pair not in self.absorbed

    def _step(self, node_pair: Pair) -> tuple[int, int]:
        """The target and kind of the branch that leads to a node pair."""
        pair = self.sn.node_to_station[node_pair[0]], node_pair[1]
        if node_pair in self.absorbed:
            return self.absorbed[node_pair], tables.TO_REACTION
        if pair in self.row_of:
            return self.row_of[pair], tables.THROUGH_PAIR if node_pair in self.passing else tables.TO_PAIR
        return (
            (self.route_of[node_pair], tables.TO_ROUTE)
            if node_pair in self.passing
            else (NONE, tables.TO_SINK)
        )

    def _add_route(self, origin: Pair, route: Route) -> None:
        name = self.sn.nodenames[origin[0]]
        weighted = zip(route.turns or route.probabilities, route.targets, strict=True)
        if route.strategy is RoutingStrategy.JSQ and self.absorbed.keys() & route.targets:
            raise UnsupportedError(f"JSQ routing at node {name!r} must choose among queues")
        if not route.to_all:
            steps = [(weight, *self._step(target)) for weight, target in weighted]
        elif any(copies % 1 for copies in route.probabilities):
            raise UnsupportedError(f"node {name!r} cannot send a random number of copies")
        else:
            links = [self._add_link(name, target) for copies, target in weighted for _ in range(int(copies))]
            steps = [(1, self._add_free_reaction(FreeReaction(), links), tables.TO_REACTION)]
        first, last = self._add_choice(steps, sum(route.turns) or 1.0)
        kind = tables.TO_SHORTEST if route.strategy is RoutingStrategy.JSQ else tables.AT_RANDOM
        self.rows["routes"][self.route_of[origin]].update(
            cycle=sum(route.turns), first=first, last=last, kind=tables.IN_TURN if route.turns else kind
        )
        for branch, target in enumerate(self.passing.get(origin, ()), first):
            leads_back = target in self.passing and self.route_of[target] <= self.route_of[origin]
            if leads_back and not route.to_all and origin in reachable([target], self.passing):
                self.rows["branches"][branch]["closes_loop"] = self.has_loops = True

    def _add_link(self, name: str, target: Pair) -> int:
        """Add a route with this one target."""
        first, last = self._add_choice([(1, *self._step(target))])
        self.route_nodes.append(name)
        return self._add("routes", first=first, last=last)

    def _add_free_reaction(self, free: FreeReaction, routes: Iterable[int] = ()) -> int:
        """It sends jobs along these `routes` as well as its own."""
        sn, index, first_arc = self.sn, self._next("reactions"), self._next("arcs")
        guards = {tables.RUNNING: (1, 1), **free.when} if free.rate or free.weight else {}
        for counter in guards | {**free.takes, **free.gives}:
            low, high = guards.get(counter, (0, inf))
            taken, given = free.takes.get(counter, 0), free.gives.get(counter, 0)
            self._add("arcs", counter=counter, low=low, high=_limit(high), taken=taken, given=given)
            self.readers[counter] += [index] if taken or counter in guards else []
        self._add(
            "free_reactions",
            servers=_limit(free.servers),
            priority=free.priority,
            weight=free.weight,
            first_arc=first_arc,
            last_arc=self._next("arcs"),
        )
        routes = [*routes, *map(self.route_of.__getitem__, free.sends)]
        if routes and any(sn.njobs[pair[1]] < inf and sn.may_lose(pair) for pair in sn.laws):
            raise UnsupportedError("closed jobs that come from no station cannot meet a finite capacity")
        first, last = self._add_choice((1, route, tables.TO_ROUTE) for route in routes)
        owner = {"kind": tables.FREE, "station": sn.nstations}
        return self._add("reactions", rate=free.rate, first_outcome=first, last_outcome=last, **owner)

    def _add_counters(self) -> None:
        """Add the counters, the station that holds the free reactions, and the line of pending moves."""
        for counter, value in self.builder.counters.items():
            first = self._next("readers")
            self.rows["readers"] += [{"reaction": reaction} for reaction in self.readers[counter]]
            self._add("counters", value=value, first_reader=first, last_reader=self._next("readers"))
        first, reactions = self._next("reactions") - self._next("free_reactions"), self.rows["reactions"]
        self._add("stations", kind=tables.NO_QUEUE, first_reaction=first, last_reaction=len(reactions))
        sent = [free["last_outcome"] - free["first_outcome"] for free in reactions[first:]]
        self._add_line(True, NONE, 3 * max([1, *sent]))

    def _table(self, name: str, dtype: np.dtype) -> np.ndarray:
        fields = dtype.names or ()
        return np.array([tuple([row.get(field, 0) for field in fields]) for row in self.rows[name]], dtype)

    def finish(self) -> Lowered:
        sn, arrays = self.sn, {}
        self._add("control", traced=NONE, depth=NONE)
        if len(self.builder.counters) > 1 or self.has_loops or self.rows["free_reactions"]:
            self._add_counters()
            arrays = {name: self._table(name, dtype) for name, dtype in _COUNTER_TABLES.items()}
            arrays["candidates"] = np.zeros(len(self.builder.immediates), tables.BRANCH)
        system = System(
            entries=np.zeros(self.line_space, np.int32),
            factors=np.array(self.factors, float),
            touched=np.zeros(self._next("reactions"), np.uint32),
            trace=np.zeros(0, tables.TRACE_ENTRY),
            script=np.zeros(16, tables.CHOICE),
            **{name: self._table(name, dtype) for name, dtype in _TABLES.items()},
            **arrays,
        )
        rows = np.array([self.row_of[pair] for pair in sn.laws], np.int64)
        initial = [(row, 1) for (station, _), row in self.row_of.items() if sn.is_source[station]]
        initial += [(self.row_of[i, r], count) for i, r, count in sn.initial_jobs()]
        if sum(count for _, count in initial) > MAX_INITIAL_JOBS:
            raise LimitError(f"SSA and CTMC can start with up to {MAX_INITIAL_JOBS:,} jobs; use MVA or FLD")
        return Lowered(system, rows, rows + (self.copies - 1), initial, self.route_nodes)
