"""A network on the job engine, as a `Run`.

The first cells are the pairs of `NetworkStruct.laws`, in order; the junctions and one sink follow.
"""

from collections import defaultdict
from functools import partial
from itertools import accumulate
from math import inf

import numpy as np

from pyline.checks import Floats, Ints
from pyline.distributions import NHPP
from pyline.engines import runs
from pyline.engines.jobs import layout, records
from pyline.engines.jobs.engine import Engine
from pyline.engines.jobs.records import Rows
from pyline.engines.jobs.supply import Supply, is_modulated
from pyline.engines.jobs.totals import read_totals
from pyline.errors import InputError, UnsupportedError
from pyline.model import NetworkStruct
from pyline.model.constants import RoutingStrategy
from pyline.model.disciplines import DISCIPLINES, Preemption
from pyline.model.features import Balking, Patience, Retrial, ServerSchedule
from pyline.model.struct import Feature, Need

MOST_FRUITLESS_EVENTS = 100_000_000
FEATURES: frozenset[Need] = frozenset({
    Feature.FINITE_CAPACITY, Feature.LOAD_DEPENDENCE, Feature.ROUND_ROBIN, Feature.JSQ,
    Feature.REDUCIBLE_ROUTING, Feature.PHASE_TYPE_ARRIVALS, Feature.MAP_ARRIVALS, Feature.GENERAL_ARRIVALS,
    Feature.TIME_VARYING_ARRIVALS, Feature.PHASE_TYPE_SERVICE, Feature.MAP_SERVICE, Feature.GENERAL_SERVICE,
    Feature.IMMEDIATE_SERVICE, Feature.QUEUED_IMMEDIATE_SERVICE, Balking, Patience, Retrial, ServerSchedule,
})  # fmt: skip

_ROUTING = {
    RoutingStrategy.PROB: records.BY_CHANCE,
    RoutingStrategy.RROBIN: records.IN_TURN,
    RoutingStrategy.WRROBIN: records.IN_TURN,
    RoutingStrategy.JSQ: records.SHORTEST_QUEUE,
}
_TRACED = {
    records.JOINED: runs.ARRIVAL,
    records.SERVED: runs.DEPARTURE,
    records.EMITTED: runs.DEPARTURE,
    records.ABANDONED: runs.ABANDONMENT,
    records.MOVED: runs.MOVE,
}
_TRACE_KINDS = np.array([_TRACED.get(kind, -1) for kind in range(max(_TRACED) + 1)])


def objection(sn: NetworkStruct) -> str | None:
    """Name the first combination in the model that the engine cannot follow."""
    if problem := sn.unmet(FEATURES, DISCIPLINES):
        return problem
    for (station, jobclass), law in sn.laws.items():
        discipline = DISCIPLINES[sn.sched[station]]
        problem = None
        if layout.family(discipline, sn.nservers[station]) != records.ORDERED and not sn.is_source[station]:
            schedule = sn.specs(ServerSchedule).get(station)
            if (station, jobclass) in sn.specs(Patience) and layout.may_stall(
                discipline, schedule is not None
            ):
                problem = "patience"
            elif schedule is not None and schedule.end_of_shift == "exhaustive":
                problem = "the exhaustive end of shift"
        if layout.needs_sizes(discipline) and is_modulated(law):
            problem = "MAP service, whose length is unknown until it starts,"
        if problem:
            return f"{problem} under {sn.sched[station].name} scheduling {sn.where(station, jobclass)}"
        if law.mean == 0 and sn.njobs[jobclass] < inf and _may_be_held_back(sn, (station, jobclass)):
            return f"Immediate service {sn.where(station, jobclass)}, before a station that can be full"
    return None


def _may_be_held_back(sn: NetworkStruct, pair: tuple[int, int]) -> bool:
    return any(min(sn.cap[i], sn.classcap[i, r]) < inf for i, r in sn.station_routes[pair])


def _stations(sn: NetworkStruct, supply: Supply) -> Rows:
    stations = layout.new_stations(sn.nstations)
    for index, station in enumerate(stations):
        layout.set_discipline(station, DISCIPLINES[sn.sched[index]], sn.nservers[index], sn.cap[index])
    for index, factors in sn.load_dependence.items():
        stations["speeds"][index], stations["speed_count"][index] = supply.table(factors), len(factors)
    for index, schedule in sn.specs(ServerSchedule).items():
        breakpoints, servers, cyclic, end_of_shift = vars(schedule).values()
        shifts = layout.Shifts(
            np.array(breakpoints[:-1]), np.array(servers), np.ones(len(servers)), end_of_shift
        )
        layout.set_schedule(stations[index], supply, shifts, breakpoints[-1] if cyclic else inf)
    return stations


def _fill_pairs(sn: NetworkStruct, supply: Supply, cells: Rows) -> None:
    """Give the cells at stations their laws and limits."""
    at, classes = np.array(list(sn.laws), int).reshape(-1, 2).T
    cells["station"], cells["closed"] = at, sn.njobs[classes] < inf
    cells["capacity"] = np.minimum(sn.classcap[at, classes], records.UNLIMITED)
    cells["law"] = [
        supply.law(law, f"the {law.name} law {sn.where(*pair)}", of_arrivals=sn.is_source[pair[0]])
        for pair, law in sn.laws.items()
    ]
    cell_of = {pair: index for index, pair in enumerate(sn.laws)}
    for pair, patience in sn.specs(Patience).items():
        cells["patience_law"][cell_of[pair]] = supply.law(patience.law, f"the patience {sn.where(*pair)}")
    for pair, retrial in sn.specs(Retrial).items():
        delay, attempts = retrial.delay, retrial.max_attempts
        if delay.mean == 0 and attempts == inf:
            raise InputError(f"the retrial delay {sn.where(*pair)} is zero, so no time would pass")
        cell = cells[cell_of[pair]]
        cell["retrial_law"] = supply.law(delay, f"the retrial delay {sn.where(*pair)}")
        cell["most_retrials"] = layout.whole(attempts)
    for pair, balking in sn.specs(Balking).items():
        rules = balking.thresholds
        cell = cells[cell_of[pair]]
        cell["balking"] = supply.table(rules)
        cell["balking_end"] = cell["balking"] + 3 * len(rules)


def _rank_and_pool(sn: NetworkStruct, stations: Rows, cells: Rows) -> Rows:
    """Rank the classes at each station, and return the pools of those that share their servers."""
    members = defaultdict(list)
    for cell, (station, jobclass) in enumerate(sn.laws):
        members[station].append((cell, jobclass))
    pools, count = [np.zeros(1, records.POOL)], 1
    for station, pairs in members.items():
        (here, classes), discipline = np.array(pairs).T, DISCIPLINES[sn.sched[station]]
        means = sn.means[station, classes] if layout.uses_means(discipline) else np.empty(0)
        ranks = cells["rank"][here] = layout.class_ranks(discipline, sn.classprio[classes], means)
        if stations["family"][station] == records.SHARED:
            shared, pool_of = layout.class_pools(discipline, ranks, sn.schedparam[station, classes])
            cells["pool"][here] = count + pool_of
            pools.append(shared)
            count += len(shared)
    return layout.joined(*pools)


def _cells_and_links(sn: NetworkStruct) -> tuple[Rows, Rows]:
    places = [(sn.station_to_node[station], jobclass) for station, jobclass in sn.laws]
    places += [place for place in sn.routes if sn.node_to_station[place[0]] < 0]
    cell_of, sink = {place: index for index, place in enumerate(places)}, len(places)
    routes = [sn.routes[place] for place in places]
    cells = layout.new_cells(sink + 1)
    cells["place"][len(sn.laws) :], cells["place"][sink] = records.AT_JUNCTION, records.AT_SINK
    cells["routing"][:sink] = [_ROUTING[route.strategy] for route in routes]
    cells["links"][:sink] = [len(route.targets) for route in routes]
    cells["first_link"] = np.cumsum(cells["links"]) - cells["links"]
    links = np.zeros(cells["links"].sum(), records.LINK)
    links["target"] = [cell_of.get(target, sink) for route in routes for target in route.targets]
    links["share"] = [share for route in routes for share in route.turns or accumulate(route.probabilities)]
    return cells, links


def _draws_per_event(sn: NetworkStruct) -> int:
    """A rise in servers can start many interrupted jobs at once, each with a fresh service time."""
    resampling = (
        i for i in sn.specs(ServerSchedule) if DISCIPLINES[sn.sched[i]].preemption is Preemption.RESAMPLE
    )
    return 4 + max((max(sn.specs(ServerSchedule)[station].servers) for station in resampling), default=0)


class JobRun:
    """One replication of a network. A sample is one service completion, at any station."""

    def __init__(self, sn: NetworkStruct, rng: np.random.Generator) -> None:
        if problem := objection(sn):
            raise UnsupportedError(f"pyline cannot simulate {problem}")
        supply = Supply(rng)
        stations, (cells, links) = _stations(sn, supply), _cells_and_links(sn)
        self._cells = cells[: len(sn.laws)]
        _fill_pairs(sn, supply, self._cells)
        pools = _rank_and_pool(sn, stations, self._cells)
        pairs = list(sn.laws.items())
        sources = [
            (cell, isinstance(law, NHPP)) for cell, ((i, _), law) in enumerate(pairs) if sn.is_source[i]
        ]
        self._engine = Engine(stations, cells, links, pools, sources, supply, rng, 0.0, _draws_per_event(sn))
        laws = [
            *sn.laws.values(),
            *(law for pair in sn.laws for spec in sn.specs_at(*pair) for law in spec.laws),
        ]
        self._engine.control["horizon"] = runs.horizon(law.mean for law in laws)
        cell_of = {pair: cell for cell, pair in enumerate(sn.laws)}
        initial = [(cell_of[station, jobclass], count) for station, jobclass, count in sn.initial_jobs()]
        self._engine.start_with(*np.array(initial, int).reshape(-1, 2).T)
        self._samples = 0
        self._readings: dict[str, tuple[float, int]] = {}  # each with the step at which it was first seen

    @property
    def now(self) -> float:
        return (self._engine.control["origin"] + self._engine.control["now"]).item()

    def advance(self, samples: int, until: float = inf) -> int:
        engine, before = self._engine, self._samples
        engine.run(float(until), before + samples, partial(self._check_progress, until))
        self._check_progress(until)
        # Simultaneous completions are never split, so the engine may be ahead of what was asked.
        self._samples = min(engine.services, before + samples)
        if self._samples < before + samples and until < inf:
            engine.control["now"] = max(until - engine.control["origin"], engine.control["now"])
        return self._samples - before

    def _check_progress(self, until: float) -> None:
        """Give up if the time stands still, or the completions do in a run that only they can end."""
        steps = self._engine.steps
        served = self._engine.services if until == inf else steps
        for problem, reading in (("no time has passed", self.now), ("no job has been served", served)):
            if problem not in self._readings or reading != self._readings[problem][0]:
                self._readings[problem] = reading, steps
            elif steps - self._readings[problem][1] > MOST_FRUITLESS_EVENTS:
                raise InputError(
                    f"{problem} in {MOST_FRUITLESS_EVENTS:,} events, at time {self.now:g}; "
                    "check that jobs can reach a server, and that not all their times are zero"
                )

    def trace(self, samples: int, until: float = inf) -> tuple[int, runs.Trace]:
        blocks, origin = [np.zeros(0, records.ENTRY)], self._engine.control["origin"].item()
        self._engine.log_to(lambda block: blocks.append(block.copy()), list(_TRACED))
        done = self.advance(samples, until)
        self._engine.stop_logging()
        log = layout.joined(*blocks)
        return done, runs.Trace.of(
            origin,
            log["time"],
            log["cell"].astype(int),
            _TRACE_KINDS[log["kind"]],
            log["time"] - log["entered"],
        )

    def jobs(self) -> Ints:
        return self._cells["jobs"].copy()

    def totals(self) -> Floats:
        totals = np.empty((4, len(self._cells)))
        read_totals(self._engine.sim, totals)
        return totals
