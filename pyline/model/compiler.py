"""From the editable network to the frozen struct."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np

from pyline.checks import Floats
from pyline.distributions import NHPP, Disabled, Distribution, Immediate, Markovian
from pyline.distributions.markovian import is_exponential
from pyline.errors import InputError, LimitError, UnsupportedError
from pyline.model import flows
from pyline.model.constants import RoutingStrategy, SchedStrategy
from pyline.model.disciplines import DISCIPLINES, Sharing
from pyline.model.nodes import Source, Station
from pyline.model.paths import describe, trace_routes
from pyline.model.struct import Feature, NetworkStruct, Place, Route, read_only

if TYPE_CHECKING:
    from pyline.model.network import Network

MAX_NODES_TIMES_CLASSES = 10_000_000


def compile_network(model: Network) -> NetworkStruct:
    _check_parts(model)
    stations, classes = model.stations, model.classes
    routes = trace_routes(model)
    node_to_station = tuple(node.station_index0 if isinstance(node, Station) else -1 for node in model.nodes)
    served = sorted((node_to_station[node], r) for node, r in routes if node_to_station[node] >= 0)
    inchain = _chains(len(classes), routes)
    servers = [_servers(station) for station in stations]

    def by_class(setting: str) -> dict[tuple[int, int], Any]:
        values = ((i, r, getattr(stations[i], setting).get(r)) for i, r in served)
        return {(i, r): value for i, r, value in values if value is not None and type(value) is not Disabled}

    def by_station(setting: str, convert: Any = tuple) -> dict[int, Any]:
        values = ((i, getattr(station, setting)) for i, station in enumerate(stations))
        return {
            i: convert(value) for i, value in values if value is not None and type(stations[i]) is not Source
        }

    weights = np.ones((len(stations), len(classes)))
    for pair, weight in by_class("weights").items():
        weights[pair] = weight
    cap, classcap = _binding_capacities(model, served, inchain)
    sn = NetworkStruct(
        name=model.name,
        nodenames=tuple(node.name for node in model.nodes),
        nodetype=tuple(node.node_type for node in model.nodes),
        classnames=tuple(jobclass.name for jobclass in classes),
        station_to_node=tuple(station.index0 for station in stations),
        node_to_station=node_to_station,
        routes=routes,
        njobs=model.number_of_jobs(),
        classprio=np.array([jobclass.priority for jobclass in classes], dtype=float),
        completes=tuple(bool(jobclass.completes) for jobclass in classes),
        inchain=inchain,
        refstat=_reference_stations(model, inchain),
        sched=tuple(
            SchedStrategy.INF if count == inf else station.sched_strategy
            for station, count in zip(stations, servers, strict=True)
        ),
        nservers=np.array(servers, dtype=float),
        cap=cap,
        classcap=classcap,
        schedparam=weights,
        laws=by_class("laws"),
        load_dependence=by_station("load_dependence", lambda factors: read_only(np.array(factors))),
        schedules=by_station("server_schedule", lambda schedule: schedule),
        patience=by_class("patiences"),
        balking=by_class("balking_rules"),
        retrial=by_class("retrials"),
        given_state=by_station("state"),
        given_started=by_station("started"),
        features={},
    )
    _check_no_closed_loss(sn)
    for feature, station, jobclass in _station_features(sn):
        if feature not in sn.features:
            sn.features[feature] = sn.where(station, jobclass)
    for feature, place in _routing_features(sn):
        sn.features.setdefault(feature, describe(model, place))
    for array in (sn.njobs, sn.classprio, sn.nservers, sn.cap, sn.classcap, sn.schedparam):
        read_only(array)
    return sn


def _check_parts(model: Network) -> None:
    if not model.classes or not model.stations:
        raise InputError(f"network {model.name!r} needs at least one station and one job class")
    if len(model.nodes) * len(model.classes) > MAX_NODES_TIMES_CLASSES:
        raise LimitError(f"a network may have up to {MAX_NODES_TIMES_CLASSES:,} pairs of node and class")
    if model.has_open_classes() and not any(isinstance(s, Source) and s.laws for s in model.stations):
        name = next(jobclass.name for jobclass in model.classes if jobclass.population == inf)
        raise InputError(f"open class {name!r} needs a Source with an arrival process")
    for station in model.stations:
        if station.state is not None and len(station.state) != len(model.classes):
            raise InputError(f"the state at node {station.name!r} was set before the last class was added")


def _servers(station: Station) -> float:
    if station.sched_strategy is SchedStrategy.INF and station.server_schedule is not None:
        raise InputError(f"node {station.name!r} has infinite servers, so it cannot have a schedule")
    return station.number_of_servers


def _chains(nclasses: int, routes: dict[Place, Route]) -> tuple[tuple[int, ...], ...]:
    related = defaultdict(set)
    for (_, before), route in routes.items():
        for _, after in route.targets:
            if after != before:
                related[before].add(after)
                related[after].add(before)
    chains = []
    placed: set[int] = set()
    for jobclass in range(nclasses):
        if jobclass not in placed:
            chains.append(tuple(sorted(flows.reachable([jobclass], related))))
            placed.update(chains[-1])
    return tuple(chains)


def _reference_stations(model: Network, inchain: tuple[tuple[int, ...], ...]) -> tuple[int, ...]:
    refstat = [0] * len(model.classes)
    for chain in inchain:
        members = [model.classes[index] for index in chain]
        populated = [jobclass for jobclass in members if jobclass.population]
        references: set[Any] = {
            jobclass.reference_station or model.source() for jobclass in populated or members[:1]
        }
        if len(references) > 1:
            names = ", ".join(repr(jobclass.name) for jobclass in populated)
            raise InputError(f"classes {names} switch into one another, so they need the same refstat")
        reference = references.pop().station_index0
        for index in chain:
            refstat[index] = reference
    return tuple(refstat)


def _binding_capacities(
    model: Network, served: list[tuple[int, int]], inchain: tuple[tuple[int, ...], ...]
) -> tuple[Floats, Floats]:
    """Return station and class capacities, without those that closed populations cannot exceed."""
    cap = np.full(len(model.stations), inf)
    classcap = np.full((len(model.stations), len(model.classes)), inf)
    chain_of = {jobclass: chain for chain in inchain for jobclass in chain}
    population = {chain: sum(model.classes[r].population for r in chain) for chain in inchain}
    visitors = defaultdict(set)
    for i, r in served:
        station = model.stations[i]
        if station.capacity != inf:
            visitors[i].add(chain_of[r])
        if r in station.class_capacities and station.class_capacities[r] < population[chain_of[r]]:
            classcap[i, r] = station.class_capacities[r]
    for i, chains in visitors.items():
        limit = model.stations[i].capacity
        if limit < sum(population[chain] for chain in chains):
            cap[i] = limit
    return cap, classcap


def _check_no_closed_loss(sn: NetworkStruct) -> None:
    limited = [pair for pair, retrial in sn.retrial.items() if retrial.max_attempts < inf]
    for what, pairs in [
        ("patience", [*sn.patience]),
        ("balking", [*sn.balking]),
        ("limited retrials", limited),
    ]:
        for station, jobclass in pairs:
            if sn.njobs[jobclass] < inf:
                raise UnsupportedError(f"{what} would lose closed jobs {sn.where(station, jobclass)}")


def _law_feature(sn: NetworkStruct, station: int, jobclass: int, law: Distribution) -> Feature:
    is_arrival = sn.sched[station] is SchedStrategy.EXT
    if isinstance(law, Markovian):
        if law.is_renewal:
            return Feature.PHASE_TYPE_ARRIVALS if is_arrival else Feature.PHASE_TYPE_SERVICE
        return Feature.MAP_ARRIVALS if is_arrival else Feature.MAP_SERVICE
    if isinstance(law, NHPP):
        if not is_arrival:
            raise UnsupportedError(f"an NHPP describes arrivals, not service {sn.where(station, jobclass)}")
        return Feature.TIME_VARYING_ARRIVALS
    if isinstance(law, Immediate):
        discipline = DISCIPLINES[sn.sched[station]]
        may_wait = discipline.sharing is Sharing.NONE or discipline.priorities
        return Feature.QUEUED_IMMEDIATE_SERVICE if may_wait else Feature.IMMEDIATE_SERVICE
    return Feature.GENERAL_ARRIVALS if is_arrival else Feature.GENERAL_SERVICE


def _station_features(sn: NetworkStruct) -> Iterator[tuple[Feature, int, int | None]]:
    for (station, jobclass), law in sn.laws.items():
        if not is_exponential(law):
            yield _law_feature(sn, station, jobclass, law), station, jobclass
    for pair, law in sn.patience.items():
        yield Feature.PATIENCE if is_exponential(law) else Feature.GENERAL_PATIENCE, *pair
    for pair, (delay, attempts) in sn.retrial.items():
        yield Feature.RETRIAL if is_exponential(delay) and attempts == inf else Feature.GENERAL_RETRIAL, *pair
    for pair in sn.balking:
        yield Feature.BALKING, *pair
    for station in sn.load_dependence:
        yield Feature.LOAD_DEPENDENCE, station, None
    for station in sn.schedules:
        yield Feature.SERVER_SCHEDULE, station, None
    for station in np.flatnonzero(np.minimum(sn.cap, sn.classcap.min(axis=1)) < inf).tolist():
        yield Feature.FINITE_CAPACITY, station, None


def _routing_features(sn: NetworkStruct) -> Iterator[tuple[Feature, Place]]:
    closed = defaultdict(list)
    chain_of = {r: chain for chain in sn.inchain if sn.njobs[chain[0]] < inf for r in chain}
    for place, route in sn.routes.items():
        if route.strategy is not RoutingStrategy.PROB:
            yield Feature.JSQ if route.strategy is RoutingStrategy.JSQ else Feature.ROUND_ROBIN, place
        if place[1] in chain_of:
            closed[chain_of[place[1]]].append(place)
    for places in closed.values():
        groups = flows.recurrent_groups(places, sn.routes)
        if len(groups) > 1:
            yield Feature.REDUCIBLE_ROUTING, groups[-1][0]
