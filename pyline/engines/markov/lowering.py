"""Rewriting a network as reactions over job counts per (station, class, phase)."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate
from math import inf
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pyline.checks import Ints
from pyline.distributions import Immediate, Markovian
from pyline.distributions.markovian import is_exponential
from pyline.engines.markov import tables
from pyline.engines.markov.tables import NONE, System
from pyline.errors import LimitError
from pyline.model import NetworkStruct, RoutingStrategy, SchedStrategy
from pyline.model.disciplines import DISCIPLINES, Order, Preemption, Sharing
from pyline.model.features import Balking, Patience, Retrial
from pyline.model.flows import Pair, Route
from pyline.model.struct import Feature, Need

FEATURES: frozenset[Need] = frozenset({
    Feature.FINITE_CAPACITY, Feature.LOAD_DEPENDENCE, Feature.ROUND_ROBIN, Feature.JSQ,
    Feature.REDUCIBLE_ROUTING, Feature.PHASE_TYPE_ARRIVALS, Feature.MAP_ARRIVALS, Feature.PHASE_TYPE_SERVICE,
    Feature.MAP_SERVICE, Feature.IMMEDIATE_SERVICE, Balking, Patience, Retrial,
})  # fmt: skip
STRATEGIES = frozenset(
    strategy
    for strategy, (order, preemption, _, _) in DISCIPLINES.items()
    if order in (Order.OLDEST, Order.NEWEST)
    or (order in (Order.RANDOM, Order.SHORTEST_MEAN, Order.LONGEST_MEAN) and preemption is Preemption.NEVER)
)
MAX_INITIAL_JOBS = 20_000_000
_FIRST_LINE_SIZE = 16


def objection(sn: NetworkStruct) -> str | None:
    """Name what keeps a network from being written exactly as reactions."""
    if problem := sn.unmet(FEATURES, STRATEGIES):
        return problem
    for pair, patience in sn.specs(Patience).items():
        if not is_exponential(patience.law):
            return f"non-exponential patience {sn.where(*pair)}"
    for pair, retrial in sn.specs(Retrial).items():
        if retrial.loses_jobs or not is_exponential(retrial.delay):
            return f"non-exponential or limited retrials {sn.where(*pair)}"
    for pair in [*sn.specs(Patience), *sn.specs(Retrial)]:
        discipline = DISCIPLINES[sn.sched[pair[0]]]
        is_shared = discipline.sharing is not Sharing.NONE
        if pair in sn.specs(Patience) and pair in sn.specs(Retrial):
            return f"patience together with retrials {sn.where(*pair)}"
        if discipline.preemption is not Preemption.NEVER or (
            is_shared and (discipline.priorities or pair in sn.specs(Retrial))
        ):
            return f"patience or retrials under {sn.sched[pair[0]].name} {sn.where(*pair)}"
    if Feature.IMMEDIATE_SERVICE in sn.features:
        for other in (Feature.FINITE_CAPACITY, Balking):
            if other in sn.features:
                return f"{sn.features[Feature.IMMEDIATE_SERVICE]} together with {sn.features[other]}"
    return None


class Lowered(NamedTuple):
    system: System  # with no jobs in it; runs work on copies
    rows: Ints  # the row of `system.pairs` for each pair of `NetworkStruct.laws`
    twins: Ints  # likewise, the rows of their twins
    placements: list[tuple[int, int]]  # the initial state, as (row, how many times to `place` it)


_lowered: WeakKeyDictionary[NetworkStruct, dict[bool, Lowered]] = WeakKeyDictionary()


def _limit(value: float) -> int:
    return int(min(value, tables.UNLIMITED))


def lower(sn: NetworkStruct, with_twins: bool = False) -> Lowered:
    """With twins, each pair has a copy that no route leads to, in which one job can be told from the rest."""
    known = _lowered.setdefault(sn, {})
    if with_twins not in known:
        known[with_twins] = _Builder(sn, with_twins).finish()
    return known[with_twins]


class _Builder:
    def __init__(self, sn: NetworkStruct, with_twins: bool) -> None:
        self.sn, self.copies = sn, 2 if with_twins else 1
        self.rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self.factors: list[float] = []
        self.row_of: dict[tuple[int, int], int] = {}
        self.route_of = {place: index for index, place in enumerate(sn.routes)}
        self.line_space = 0
        for station in range(sn.nstations):
            self._add_station(station)
        for route in sn.routes.values():
            self._add_route(route)

    def _add(self, table: str, **fields: Any) -> None:
        self.rows[table].append(fields)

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
        first_reaction, first_level, first_factor = (
            self._next("reactions"),
            self._next("levels"),
            len(self.factors),
        )
        for level in levels:
            self._add_level(station, kind, level)
        self.factors += list(sn.load_dependence.get(station, ()))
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
            or any((station, jobclass) in sn.specs(Retrial) for jobclass in classes),
            first_reaction=first_reaction,
            last_reaction=self._next("reactions"),
            first_level=first_level,
            last_level=self._next("levels"),
            first_factor=first_factor,
            last_factor=len(self.factors),
        )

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

    def _add_line(self, is_ordered: bool, usual: int) -> None:
        size = _FIRST_LINE_SIZE if is_ordered else 0
        self._add("lines", size=size, offset=self.line_space, usual=usual)
        self.line_space += size

    def _add_pair(self, station: int, jobclass: int, kind: int) -> None:
        sn, key = self.sn, (station, jobclass)
        law, owner = sn.laws[key], {"pair": self._next("pairs"), "station": station}
        entries = (
            self._add_phases(law, owner, kind == tables.SOURCE) if isinstance(law, Markovian) else (0, 0)
        )
        wait_reaction = NONE
        if kind == tables.QUEUED and (key in sn.specs(Patience) or key in sn.specs(Retrial)):
            wait_reaction = self._next("reactions")
            wait, end = (
                (sn.specs(Retrial)[key].delay, tables.RETRY)
                if key in sn.specs(Retrial)
                else (sn.specs(Patience)[key].law, tables.ABANDON)
            )
            self._add("reactions", rate=wait.rate, kind=end, **owner)
        first_balk = self._next("balks")
        for low, high, chance in sn.specs(Balking)[key].thresholds if key in sn.specs(Balking) else ():
            first, _ = self._add_choice([(chance, NONE, tables.BALKS), (1 - chance, NONE, tables.JOINS)])
            self._add("balks", low=low, high=_limit(high), first=first)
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
            orbits=key in sn.specs(Retrial),
        )

    def _add_phases(self, law: Markovian, owner: dict[str, int], is_source: bool) -> tuple[int, int]:
        """Add a reaction for each phase, and return the branches to the first one."""
        first = self._next("reactions")
        remembers = is_source or not law.is_renewal
        for phase, (moves, ends) in enumerate(zip(law.D0.tolist(), law.D1.tolist(), strict=True)):
            outcomes = [(rate, first + to, tables.MOVES) for to, rate in enumerate(moves) if to != phase]
            if remembers:
                outcomes += [(rate, first + to, tables.COMPLETES) for to, rate in enumerate(ends)]
            else:
                outcomes.append((sum(ends), NONE, tables.COMPLETES))
            begin, end = self._add_choice(outcome for outcome in outcomes if outcome[0] > 0)
            self._add("reactions", rate=-moves[phase], first_outcome=begin, last_outcome=end, **owner)
        return self._add_choice((p, first + phase, 0) for phase, p in enumerate(law.alpha.tolist()) if p > 0)

    def _step(self, place: Pair) -> tuple[int, int]:
        pair = self.sn.node_to_station[place[0]], place[1]
        if pair in self.row_of:
            is_instant = isinstance(self.sn.laws[pair], Immediate)
            return self.row_of[pair], tables.THROUGH_PAIR if is_instant else tables.TO_PAIR
        return (self.route_of[place], tables.TO_ROUTE) if place in self.route_of else (NONE, tables.TO_SINK)

    def _add_route(self, route: Route) -> None:
        weights = route.turns or route.probabilities
        steps = [(weight, *self._step(target)) for weight, target in zip(weights, route.targets, strict=True)]
        first, last = self._add_choice(steps, sum(route.turns) or 1.0)
        kind = tables.TO_SHORTEST if route.strategy is RoutingStrategy.JSQ else tables.AT_RANDOM
        self._add(
            "routes",
            cycle=sum(route.turns),
            first=first,
            last=last,
            kind=tables.IN_TURN if route.turns else kind,
        )

    def _table(self, name: str, dtype: np.dtype) -> np.ndarray:
        fields = dtype.names or ()
        return np.array([tuple([row.get(field, 0) for field in fields]) for row in self.rows[name]], dtype)

    def finish(self) -> Lowered:
        sn = self.sn
        self._add("control", traced=NONE, depth=NONE)
        system = System(
            control=self._table("control", tables.CONTROL),
            stations=self._table("stations", tables.STATION),
            levels=self._table("levels", tables.LEVEL),
            lines=self._table("lines", tables.LINE),
            entries=np.zeros(self.line_space, np.int32),
            pairs=self._table("pairs", tables.PAIR),
            reactions=self._table("reactions", tables.REACTION),
            branches=self._table("branches", tables.BRANCH),
            routes=self._table("routes", tables.ROUTE),
            balks=self._table("balks", tables.BALK),
            factors=np.array(self.factors, float),
            touched=np.zeros(16, np.uint32),
            trace=np.zeros(0, tables.TRACE_ENTRY),
            script=np.zeros(tables.MAX_CHOICES, tables.CHOICE),
        )
        rows = np.array([self.row_of[pair] for pair in sn.laws], np.int64)
        placements = [(row, 1) for (station, _), row in self.row_of.items() if sn.is_source[station]]
        placements += [(self.row_of[i, r], count) for i, r, count in sn.initial_jobs()]
        if sum(count for _, count in placements) > MAX_INITIAL_JOBS:
            raise LimitError(f"SSA and CTMC can start with up to {MAX_INITIAL_JOBS:,} jobs; use MVA or FLD")
        return Lowered(system, rows, rows + (self.copies - 1), placements)
