"""Which queues provably grow without bound, by the traffic equations with overloaded stations throttled."""

from collections.abc import Iterator
from math import inf

import numpy as np

from pyline.checks import Floats
from pyline.distributions import NHPP, Markovian
from pyline.distributions.markovian import is_exponential
from pyline.model.constants import RoutingStrategy
from pyline.model.disciplines import BLIND_TO_SIZE, DISCIPLINES, Discipline, Order, Preemption, Sharing
from pyline.model.flows import Pair
from pyline.model.specs import ClassFeature, QueueSpec
from pyline.model.struct import Feature, NetworkStruct
from pyline.model.traffic import offered_flows, open_flows

_ROUNDING = 1e-10
_HEAVY_LOAD = 0.9
_ROOM_MARGIN = 3  # a queue that roams all its room looks calm in the very runs that stay near one end
_BALANCING = (Feature.FINITE_CAPACITY, Feature.JSQ, Feature.ROUND_ROBIN, Feature.REDUCIBLE_ROUTING)


def unstable_queues(sn: NetworkStruct) -> np.ndarray:
    """Return [M, K], true where the mean number of jobs is certainly infinite."""
    unstable = np.zeros((sn.nstations, sn.nclasses), bool)
    if not (sn.arrival_rates.any() and sn.follows_routes):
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
    return _work(open_flows(sn), sn.means).sum(axis=1) * ~sn.is_source


def infinite_means(sn: NetworkStruct) -> np.ndarray:
    """Return [M, K], true where service has no mean, or jobs pile up behind services of infinite variance.

    They do where one server fewer could not keep up (Scheller-Wolf and Vesilo 2006). Such a queue may be
    stable, and then has finite percentiles.
    """
    infinite = np.zeros((sn.nstations, sn.nclasses), bool)
    heavy = [pair for pair, law in sn.laws.items() if not sn.is_source[pair[0]] and law.var == inf]
    if heavy and sn.arrival_rates.any():
        speeds = _long_run_speeds(sn)
        arrivals = _certain_flows(sn, speeds)[0]
        for station, jobclass in (pair for pair in heavy if arrivals[pair]):
            order, preemption, sharing, _ = DISCIPLINES[sn.sched[station]]
            is_in_order = order is Order.OLDEST and len(sn.priority_levels(station)) == 1
            servers, load = sn.nservers[station], _work(arrivals[station], sn.means[station]).sum()
            is_alone = servers == 1 and preemption is Preemption.NEVER
            speed_without_one = speeds[station] * (1 - 1 / servers) if servers > 1 else 0.0
            if servers == inf:
                infinite[station, jobclass] = sn.means[station, jobclass] == inf
            elif sharing is Sharing.NONE and (is_alone or (is_in_order and load > speed_without_one)):
                infinite[station] = arrivals[station] > 0
    return infinite


def thrashing_stations(sn: NetworkStruct) -> list[int]:
    """The stations that slow down as they fill, and so may stay nearly empty or nearly full for ages."""
    speeds = {
        station: np.minimum(np.arange(len(factors)) + 1, sn.nservers[station]) * factors
        for station, factors in sn.load_dependence.items()
    }
    return [i for i, table in speeds.items() if (table[1:] < table[:-1] * (1 - _ROUNDING)).any()]


def relaxation_services(sn: NetworkStruct) -> Floats:
    """Return [M], about the fewest services in which a queue in heavy traffic forgets its length; else 0.

    This is the relaxation time of Brownian motion that is reflected at 0, and at the most jobs that can wait.
    Its inverse is (1 - load)² / 2v + π² v / 2 room², where v = ca² + cs². Each SCV is taken on the side of 1
    that shortens the time.
    """
    services, speeds = np.zeros(sn.nstations), _long_run_speeds(sn)
    loads, rooms = _open_traffic(sn, speeds)
    for stations, relative_loads, room in _closed_bottlenecks(sn, speeds):
        loads[stations], rooms[stations] = relative_loads, room
    least, most = np.ones(sn.nstations), 1.0
    for (station, _), law in sn.laws.items():
        least[station], most = np.fmin(least[station], law.scv), np.fmax(most, law.scv)
    feeding = least[sn.is_source].min() if sn.is_source.any() else least.min()
    is_heavy = (abs(1 - loads) < 1 - _HEAVY_LOAD) & (rooms > 0) & ((rooms < inf) | (loads < 1 - _ROUNDING))
    for station in np.flatnonzero(is_heavy & (feeding + least > 0)).tolist():
        drifting = (1 - loads[station]) ** 2 / (2 * (feeding + least[station]))
        bouncing = np.pi**2 * most / rooms[station] ** 2 / _ROOM_MARGIN if rooms[station] < inf else 0.0
        services[station] = 1 / (drifting + bouncing)
    return services


def _open_traffic(sn: NetworkStruct, speeds: Floats) -> tuple[Floats, Floats]:
    """Return [M] loads that open jobs certainly offer, where they all join while they fit, and [M] rooms."""
    loads, rooms = np.zeros(sn.nstations), np.full(sn.nstations, inf)
    if not (open_loads(sn) > _HEAVY_LOAD * speeds).any():
        return loads, rooms
    offered, departures = _certain_flows(sn, speeds)
    if not (sn.specs_by_kind or _jsq_choices(sn)):
        is_limited = (sn.cap < inf) & (sn.classcap >= sn.cap[:, None]).all(axis=1)
        rooms[is_limited] = sn.cap[is_limited] - sn.nservers[is_limited]
        for origin in sn.laws:
            for target, chance in sn.station_routes[origin].items():
                offered[target] += departures[origin] * chance * is_limited[target[0]]
    work = _work(offered, sn.means).sum(axis=1)
    return np.divide(work, speeds, out=loads, where=(speeds > 0) & (speeds < inf)), rooms


def _closed_bottlenecks(sn: NetworkStruct, speeds: Floats) -> Iterator[tuple[np.ndarray, Floats, float]]:
    """The stations of a closed chain that are nearly as slow as its slowest, and so trade jobs with it.

    Yield them, their loads, and the waiting jobs that there are for each.
    """
    if sn.specs_by_kind or sn.load_dependence or any(feature in sn.features for feature in _BALANCING):
        return
    for chain, classes in enumerate(sn.inchain):
        demands = _work(sn.visits[:, classes], sn.means[:, classes]).sum(axis=1)
        is_own = np.array([all(sn.chain_of[r] == chain for r in some) for some in sn.classes_at])
        if (
            sn.chain_jobs[chain] == inf
            or demands.max() == inf
            or (~is_own & (speeds < inf))[demands > 0].any()
        ):
            continue
        if (slowest := (demands / speeds).max()) > 0:
            loads = demands / speeds / slowest
            rivals = np.argsort(-loads)[1 : np.count_nonzero(loads > _HEAVY_LOAD)]
            yield (
                rivals,
                loads[rivals],
                (sn.chain_jobs[chain] - demands.sum() / slowest) / max(len(rivals), 1),
            )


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
    for spec in _specs(sn, station):
        speed = spec.long_run_speed(speed) if speed < inf else inf
    return speed


def _specs(sn: NetworkStruct, station: int) -> list[QueueSpec]:
    by_class = (spec for jobclass in sn.classes_at[station] for spec in sn.specs_at(station, jobclass))
    return [*sn.specs_at(station), *(spec for spec in by_class if isinstance(spec, ClassFeature))]


def _certain_flows(sn: NetworkStruct, speeds: Floats) -> Floats:
    """Return [2, M, K] least rates at which open jobs come and go; flows that may be lost count as 0."""
    if not sn.follows_routes:
        return np.zeros((2, sn.nstations, sn.nclasses))
    is_unknown = (speeds == inf) & (sn.nservers < inf) & ~sn.is_source
    speeds = np.where((open_loads(sn) == inf) & (speeds < inf), 0, speeds)  # stalled by an infinite mean

    def passing(offered: Floats) -> Floats:
        load = _work(offered, sn.means).sum(axis=1)
        return np.divide(speeds, load, out=np.ones(len(load)), where=load > speeds)[:, None]

    shares = passing(offered_flows(sn, lambda offered: offered * passing(offered)))
    for station, classes in enumerate(sn.classes_at):
        # Only first come, first served is known to throttle all classes alike.
        is_uneven = len(classes) > 1 and DISCIPLINES[sn.sched[station]] != Discipline()
        if is_unknown[station] or (shares[station] < 1 and is_uneven):
            shares[station] = 0
    uncertain = {pair for pairs in _jsq_choices(sn).values() for pair in pairs}
    kept = np.zeros((sn.nstations, sn.nclasses))
    for pair, law in sn.laws.items():
        kept[pair] = not (sn.may_lose(pair) or pair in uncertain or _ends(law))
    arriving = offered_flows(sn, lambda offered: offered * shares, kept)
    return np.array([arriving, arriving * shares])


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
