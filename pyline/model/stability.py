"""Which queues provably grow without bound, by the traffic equations with overloaded stations throttled."""

from collections.abc import Iterator
from math import inf

import numpy as np

from pyline.checks import Floats
from pyline.distributions import NHPP, Markovian
from pyline.distributions.markovian import is_exponential
from pyline.model.constants import RoutingStrategy
from pyline.model.disciplines import BLIND_TO_SIZE, DISCIPLINES, Discipline, Preemption, Sharing
from pyline.model.flows import Pair
from pyline.model.struct import NetworkStruct

_ROUNDING = 1e-10
_MAX_STEPS = 100_000
_HEAVY_LOAD = 0.9


def unstable_queues(sn: NetworkStruct) -> np.ndarray:
    """Return [M, K], true where the mean number of jobs is certainly infinite."""
    unstable = np.zeros((sn.nstations, sn.nclasses), bool)
    if not sn.arrival_rates.any():
        return unstable
    speeds = _long_run_speeds(sn)
    if (open_loads(sn) < speeds * (1 - _ROUNDING)).all():
        return unstable
    arrivals, departures = _certain_flows(sn, speeds)
    loads = _work(arrivals, sn.means)
    # At a load of exactly 1 it takes randomness to make a queue grow.
    is_random = all(law.scv != 0 for (station, _), law in sn.laws.items() if sn.is_source[station])
    margin = 1 - _ROUNDING if is_random else 1 + _ROUNDING
    for station in np.flatnonzero((loads.sum(axis=1) >= speeds * margin) & (speeds < inf)).tolist():
        unstable[station, _starved_classes(sn, station, loads[station], speeds[station] * margin)] = True
    for pair in _swamped_by_jsq(sn, departures, speeds * margin):
        unstable[pair] = True
    return unstable


def open_loads(sn: NetworkStruct) -> Floats:
    """Return [M], the work that open jobs would bring per unit of time if none were lost or held up."""
    return _work(sn.visits * sn.arrival_rates[sn.chain_of], sn.means).sum(axis=1) * ~sn.is_source


def infinite_means(sn: NetworkStruct) -> np.ndarray:
    """Return [M, K], true where jobs pile up behind services of infinite variance at a lone server.

    Such a queue may be stable, and then has finite percentiles.
    """
    infinite = np.zeros((sn.nstations, sn.nclasses), bool)
    heavy = [pair for pair, law in sn.laws.items() if not sn.is_source[pair[0]] and law.var == inf]
    if heavy and sn.arrival_rates.any():
        arrives = _certain_flows(sn, _long_run_speeds(sn))[0] > 0
        for station, jobclass in heavy:
            discipline = DISCIPLINES[sn.sched[station]]
            is_plain = discipline.preemption is Preemption.NEVER and discipline.sharing is Sharing.NONE
            if is_plain and sn.nservers[station] == 1 and arrives[station, jobclass]:
                infinite[station] = arrives[station]
    return infinite


def relaxation_services(sn: NetworkStruct) -> Floats:
    """Return [M], about the fewest services in which a queue in heavy traffic forgets its length; else 0.

    This is the relaxation time of reflected Brownian motion, 2 (ca² + cs²) / (1 - load)², with each SCV the
    least of its laws and at most 1.
    """
    services, speeds = np.zeros(sn.nstations), _long_run_speeds(sn)
    if not (open_loads(sn) > _HEAVY_LOAD * speeds).any():
        return services
    work = _work(_certain_flows(sn, speeds)[0], sn.means).sum(axis=1)
    scv = np.ones(sn.nstations)
    for (station, _), law in sn.laws.items():
        scv[station] = np.fmin(scv[station], law.scv)
    heavy = (work > _HEAVY_LOAD * speeds) & (work < speeds * (1 - _ROUNDING))
    services[heavy] = 2 * (scv[sn.is_source].min() + scv[heavy]) / (1 - work[heavy] / speeds[heavy]) ** 2
    return services


def _work(flow: Floats, means: Floats) -> Floats:
    """No flow brings no work, even if the mean is infinite."""
    return np.multiply(flow, means, out=np.zeros(flow.shape), where=flow > 0)


def _long_run_speeds(sn: NetworkStruct) -> Floats:
    return np.array([_long_run_speed(sn, station) for station in range(sn.nstations)])


def _long_run_speed(sn: NetworkStruct, station: int) -> float:
    """The work done per unit of time under a long queue; infinite where that is not known."""
    discipline = DISCIPLINES[sn.sched[station]]
    laws = [sn.laws[station, jobclass] for jobclass in sn.classes_at[station]]
    servers = sn.nservers[station]
    is_plain = discipline.preemption is Preemption.NEVER and discipline.sharing is Sharing.NONE
    one_at_a_time = servers == 1 and is_plain
    if (
        sn.is_source[station]
        or (not one_at_a_time and any(isinstance(law, Markovian) and not law.is_renewal for law in laws))
        or (discipline.preemption is Preemption.RESAMPLE and not all(map(is_exponential, laws)))
    ):
        return inf
    speed = servers * sn.load_dependence.get(station, [1.0])[-1]
    for spec in sn.specs_at(station):
        speed = spec.long_run_speed(speed)
    return speed


def _certain_flows(sn: NetworkStruct, speeds: Floats) -> Floats:
    """Return [2, M, K] least rates at which open jobs come and go; flows that may be lost count as 0."""
    pairs = [pair for pair in sn.laws if sn.njobs[pair[1]] == inf]
    index = {pair: position for position, pair in enumerate(pairs)}
    stations, classes = np.array(pairs).T
    steps = [(index[a], index[b], p) for a in pairs for b, p in sn.station_routes[a].items()]
    origins, targets = np.array([step[:2] for step in steps], int).reshape(-1, 2).T
    chances = np.array([step[2] for step in steps])
    work = sn.means[stations, classes]
    external = np.where(sn.is_source[stations], sn.rates[stations, classes], 0.0)

    def settle(passing: Floats | None, kept: Floats) -> tuple[Floats, Floats]:
        """Raise the flows to their fixed point. With no `passing` given, a station passes what it can."""
        flow = np.zeros(len(pairs))
        for _ in range(_MAX_STEPS):
            load = np.bincount(stations, _work(flow, work), sn.nstations)
            share = np.divide(speeds, load, out=np.ones(len(load)), where=load > speeds)[stations]
            leaving = flow * (share if passing is None else passing)
            previous, flow = (
                flow,
                kept * (external + np.bincount(targets, leaving[origins] * chances, len(pairs))),
            )
            if np.allclose(flow, previous, rtol=1e-14, atol=0):
                break
        return flow, share

    _, passing = settle(None, np.ones(len(pairs)))
    # Only first come, first served is known to throttle all classes alike.
    alike = [len(sn.classes_at[i]) == 1 or DISCIPLINES[sn.sched[i]] == Discipline() for i in stations]
    passing = np.where((passing == 1) | alike, passing, 0.0)
    uncertain = {pair for pairs in _jsq_choices(sn).values() for pair in pairs}
    kept = [not (sn.may_lose(pair) or pair in uncertain or _ends(sn.laws[pair])) for pair in pairs]
    arriving, _ = settle(passing, np.array(kept, float))
    rates = np.zeros((2, sn.nstations, sn.nclasses))
    rates[:, stations, classes] = arriving, arriving * passing
    return rates


def _ends(law: object) -> bool:
    return isinstance(law, NHPP) and not law.cyclic


def _jsq_choices(sn: NetworkStruct) -> dict[Pair, list[tuple[int, int]]]:
    return {
        router: [(sn.node_to_station[node], jobclass) for node, jobclass in route.targets]
        for router, route in sn.routes.items()
        if route.strategy is RoutingStrategy.JSQ
    }


def _swamped_by_jsq(sn: NetworkStruct, departures: Floats, speeds: Floats) -> Iterator[tuple[int, int]]:
    """JSQ keeps its queues level, so all grow if it sends more than they can serve together."""
    leaving = {pair: departures[pair] for pair in sn.laws}
    for router, pairs in _jsq_choices(sn).items():
        origin = sn.node_to_station[router[0]], router[1]
        sent = leaving[origin] if origin in leaving else sn.inflows(leaving).get(router, 0.0)
        is_simple = all(len(sn.classes_at[i]) == 1 and not sn.may_lose((i, r)) for i, r in pairs)
        if is_simple and sent > 0 and sent >= sum(speeds[i] and speeds[i] * sn.rates[i, r] for i, r in pairs):
            yield from pairs


def _starved_classes(sn: NetworkStruct, station: int, loads: Floats, speed: float) -> list[int]:
    discipline, weights = DISCIPLINES[sn.sched[station]], sn.schedparam[station]
    starved = []
    for level in sn.priority_levels(station):
        waiting = sorted((r for r in level if loads[r] > 0), key=lambda r: loads[r] / weights[r])
        if discipline.sharing is Sharing.CLASS_WEIGHTS:  # a class that needs less than its share is safe
            while waiting and loads[waiting[0]] < speed * weights[waiting[0]] / weights[waiting].sum():
                speed -= loads[waiting.pop(0)]
        speed -= loads[waiting].sum()
        if speed <= 0:
            by_size = discipline.order not in BLIND_TO_SIZE and len(level) > 1
            starved += [r for r in waiting if not by_size or isinstance(sn.laws[station, r], Markovian)]
    return starved
