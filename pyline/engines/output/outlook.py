"""What a model tells about its long run before any simulation. Arrays run over the pairs."""

from collections.abc import Iterable
from functools import cached_property
from itertools import takewhile
from math import inf

import numpy as np

from pyline.checks import Floats
from pyline.distributions import NHPP, Distribution, Markovian, Replayer
from pyline.engines.output.tails import Tails, deciding_moment, waits_for_long_jobs
from pyline.model import NetworkStruct, flows, stability
from pyline.model.disciplines import DISCIPLINES, Order, Preemption, Sharing
from pyline.model.features import Retrial, ServerSchedule
from pyline.model.struct import Feature

_LEAST_CYCLES = 4  # of a schedule or of time-varying arrivals
_LEAST_MEMORIES = 30  # of a MAP
_LEAST_RELAXATIONS = 8  # of a queue in heavy traffic
_MANY_SERVICES = 1000
_SELECTIVE_ORDERS = (
    Order.NEWEST,
    Order.SHORTEST,
    Order.LONGEST,
    Order.SHORTEST_REMAINING,
    Order.LEAST_SERVED,
)


class Outlook:
    def __init__(self, sn: NetworkStruct) -> None:
        self.sn, self.pairs = sn, list(sn.laws)
        self.stations, classes = at = tuple(np.array(self.pairs, int).reshape(-1, 2).T)
        self.is_source, self.is_closed = sn.is_source[self.stations], sn.njobs[classes] < inf
        self.is_transient = self.is_closed & (sn.visits[at] == 0)  # closed jobs leave these for good
        self._means = sn.means[at]
        self.unstable = stability.unstable_queues(sn)[at]
        self.infinite = self.unstable | stability.infinite_means(sn)[at]
        # Beyond this many jobs a station behaves alike; infinite where something holds the queue down.
        self.growth_floor = np.array([_growth_floor(sn, pair) for pair in self.pairs])
        self.may_grow = self.growth_floor < inf
        schedules = sn.specs(ServerSchedule).values()
        self.last_change = max((each.time_scale for each in schedules if not each.cyclic), default=0.0)
        self._least_draws = np.array([_least_draws(law) for law in sn.laws.values()])
        self._least_services = _LEAST_RELAXATIONS * stability.relaxation_services(sn)[self.stations]
        self.tails = Tails.of(list(sn.laws.values()))

    @property
    def may_be_overloaded(self) -> bool:
        is_over = stability.open_loads(self.sn) >= self.sn.nservers
        return bool(self.unstable.any() or (is_over[self.stations] & self.may_grow).any())

    @property
    def has_random_fate(self) -> bool:
        """Whether chance at the start may decide which of several steady states a run reaches."""
        may_split = Feature.REDUCIBLE_ROUTING in self.sn.features
        return may_split or bool(self.is_transient.any() and keeps_order(self.sn))

    def where(self, flags: np.ndarray) -> str:
        """Name the first pair that is flagged."""
        return self.sn.where(*self.pairs[int(np.argmax(flags))])

    def too_short(self, draws: Floats, duration: float) -> str | None:
        """Name a slow rhythm of the model that a run with so many draws, over this time, has not covered."""
        if (lacking := (draws > 0) & (draws < self._least_draws)).any():
            return f"the law {self.where(lacking)} changes too slowly for a run of this length"
        if (lacking := np.bincount(self.stations, draws)[self.stations] < self._least_services).any():
            return f"the load {self.where(lacking)} is too near 1 for a run of this length"
        for pair in self.pairs:
            for spec in self.sn.specs_at(*pair):
                if duration < _LEAST_CYCLES * spec.time_scale:
                    return f"{spec.name} {self.sn.where(pair[0])} changes too slowly for a run of this length"
        return None

    def swamped(self, growing: np.ndarray) -> np.ndarray:
        """The closed pairs whose jobs must wait with those of a growing queue, and so ever longer."""
        swamped = set()
        for station, jobclass in self._listed(growing):
            discipline = DISCIPLINES[self.sn.sched[station]]
            if discipline.order not in _SELECTIVE_ORDERS and discipline.sharing is not Sharing.CLASS_WEIGHTS:
                level = next(level for level in self.sn.priority_levels(station) if jobclass in level)
                swamped |= {(station, other) for other in level}
        return np.array([pair in swamped for pair in self.pairs]) & self.is_closed & ~self.is_transient

    def is_quick(self, duration: float) -> np.ndarray:
        """The pairs whose service is short beside this time."""
        return duration > _MANY_SERVICES * self._means

    def reachable(self, starts: np.ndarray, barriers: np.ndarray) -> np.ndarray:
        """The pairs that jobs can come to from `starts`, without passing through `barriers`."""
        routes = {pair: self.sn.station_routes[pair] for pair in self._listed(~barriers)}
        found = set(flows.reachable(self._listed(starts), routes))
        return np.array([pair in found for pair in self.pairs])

    def _listed(self, flags: np.ndarray) -> Iterable[tuple[int, int]]:
        return (self.pairs[index] for index in np.flatnonzero(flags).tolist())

    def tail_allowance(self, draws: Floats, jobs: Floats, busy: Floats) -> tuple[Floats, Floats]:
        """The relative error that missed service times may cause in the rates, and in the queue lengths."""
        if not self.tails.long.size:
            return np.zeros(len(draws)), np.zeros(len(draws))
        servers = self.sn.nservers[self.stations]
        jobs, busy = (np.bincount(self.stations, values)[self.stations] for values in (jobs, busy))
        in_work = self.tails.missed(draws, np.ones(len(draws)), self.stations)
        in_work = np.maximum(in_work, in_work[self.is_source].max(initial=0))
        orders = np.where(self._holds_up & self.may_grow, deciding_moment(servers, busy), 1.0)
        in_waits = np.where(self._preempts_long_jobs, 0.0, self.tails.missed(draws, orders, self.stations))
        sensitivity = np.where(self.may_grow, 1 + jobs / np.maximum(servers, 1), 1.0)  # to the load
        return in_work, np.maximum(in_waits, in_work * sensitivity)

    def missed_jobs(self, draws: Floats, busy: Floats) -> Floats:
        """The share of jobs that queue behind service times too rare for so many draws to meet."""
        servers, busy = self.sn.nservers[self.stations], np.bincount(self.stations, busy)[self.stations]
        piles_up = self._holds_up & self.may_grow & ~self._preempts_long_jobs & (servers - busy <= 1)
        backlog = np.divide(busy, servers - busy, out=np.zeros(len(busy)), where=piles_up & (busy < servers))
        in_work = self.tails.missed(draws, np.ones(len(draws)), self.stations)
        return np.minimum(in_work, 1) * backlog

    @cached_property
    def _holds_up(self) -> np.ndarray:
        return np.array([waits_for_long_jobs(DISCIPLINES[self.sn.sched[i]]) for i in self.stations])

    @cached_property
    def _preempts_long_jobs(self) -> np.ndarray:
        """The pairs that take the server from every class whose service has a long tail."""
        long = {self.pairs[index] for index in self.tails.long}
        above: set[tuple[int, int]] = set()
        for station in {station for station, _ in long}:
            if DISCIPLINES[self.sn.sched[station]].preemption is not Preemption.NEVER:
                levels = [{(station, r) for r in level} for level in self.sn.priority_levels(station)]
                above.update(*takewhile(long.isdisjoint, levels))
        return np.array([pair in above for pair in self.pairs])


def keeps_order(sn: NetworkStruct) -> bool:
    """Whether closed jobs of several classes may end up circling in an order that never changes."""
    circling = 0
    for chain in sn.inchain:
        if sn.njobs[chain[0]] < inf:
            recurrent = [(i, r) for r in chain for i in np.flatnonzero(sn.visits[:, r]).tolist()]
            circling += len(chain) * all(_is_single_file(sn, pair) for pair in recurrent)
    return circling > 1


def serves_some_promptly(sn: NetworkStruct, pair: tuple[int, int]) -> bool:
    """Whether an overloaded queue leaves some jobs for good and serves the others in a finite time."""
    discipline = DISCIPLINES[sn.sched[pair[0]]]
    return discipline.order in _SELECTIVE_ORDERS and not sn.may_lose(pair) and not any(sn.specs_at(*pair))


def _is_single_file(sn: NetworkStruct, pair: tuple[int, int]) -> bool:
    """Whether these jobs are served one at a time, and all go on to the same station."""
    is_shared = DISCIPLINES[sn.sched[pair[0]]].sharing is not Sharing.NONE
    onward = {station for station, _ in sn.station_routes[pair]}
    return sn.nservers[pair[0]] == 1 and not is_shared and len(onward) == 1


def _growth_floor(sn: NetworkStruct, pair: tuple[int, int]) -> float:
    station, jobclass = pair
    discipline = DISCIPLINES[sn.sched[station]]
    may_wait = discipline.sharing is Sharing.NONE or discipline.priorities or pair in sn.specs(Retrial)
    if (
        sn.is_source[station]
        or min(sn.njobs[jobclass], sn.cap[station], sn.classcap[pair]) < inf
        or sn.nservers[station] == inf
    ):
        return inf
    bounds = [spec.threshold(may_wait) for spec in sn.specs_at(*pair)]
    return max(sn.nservers[station], len(sn.load_dependence.get(station, ())), *bounds)


def _least_draws(law: Distribution) -> float:
    """How many successive values it takes to see all that a law does."""
    if isinstance(law, Replayer):
        return len(law.trace) * law.loop
    if isinstance(law, NHPP):
        return _LEAST_CYCLES * law.period * law.rate
    if isinstance(law, Markovian) and not law.is_renewal:
        gaps = np.sort(abs(1 - np.linalg.eigvals(np.linalg.solve(-law.D0, law.D1))))
        return _LEAST_MEMORIES / max(gaps[1], 1e-16)
    return 0.0
