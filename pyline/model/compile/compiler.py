"""Gathering the settings of a network into its struct."""

from __future__ import annotations

from collections import defaultdict
from math import inf
from typing import Any

import numpy as np

from pyline.checks import Floats
from pyline.errors import InputError, LimitError, UnsupportedError
from pyline.model import flows
from pyline.model.compile.needs import needs
from pyline.model.compile.paths import trace_routes
from pyline.model.constants import NodeType, SchedStrategy
from pyline.model.element import Parts
from pyline.model.features import ServerSchedule
from pyline.model.flows import Pair, Route
from pyline.model.nodes import Source, Station
from pyline.model.specs import ClassFeature, NodeSpec, Spec, StationFeature, UnknownNode
from pyline.model.struct import NetworkStruct, read_only

MAX_NODES_TIMES_CLASSES = 10_000_000
_PLAIN_NODES = (
    NodeType.SOURCE, NodeType.SINK, NodeType.QUEUE, NodeType.DELAY, NodeType.ROUTER, NodeType.CLASSSWITCH
)  # fmt: skip


def compile_network(model: Parts) -> NetworkStruct:
    _check_parts(model)
    stations, classes = model.stations, model.classes
    routes = trace_routes(model)
    node_to_station = tuple(node.station_index0 if isinstance(node, Station) else -1 for node in model.nodes)
    served = sorted((node_to_station[node], r) for node, r in routes if node_to_station[node] >= 0)
    inchain = _chains(len(classes), routes)
    servers = [_servers(station) for station in stations]

    def by_class(setting: str) -> dict[tuple[int, int], Any]:
        values = ((i, r, getattr(stations[i], setting).get(r)) for i, r in served)
        return {(i, r): value for i, r, value in values if value is not None}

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
        njobs=np.array([jobclass.population for jobclass in classes], dtype=float),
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
        specs_by_kind=_specs(model, routes),
        given_state=by_station("state"),
        given_started=by_station("started"),
        features={},
    )
    sn.features.update(needs(sn))
    for array in (sn.njobs, sn.classprio, sn.nservers, sn.cap, sn.classcap, sn.schedparam):
        read_only(array)
    return sn


def _check_parts(model: Parts) -> None:
    if not model.classes or not model.stations:
        raise InputError(f"network {model.name!r} needs at least one station and one job class")
    if len(model.nodes) * len(model.classes) > MAX_NODES_TIMES_CLASSES:
        raise LimitError(f"a network may have up to {MAX_NODES_TIMES_CLASSES:,} pairs of node and class")
    name = next((jobclass.name for jobclass in model.classes if jobclass.population == inf), None)
    if name and not any(isinstance(station, Source) and station.laws for station in model.stations):
        raise InputError(f"open class {name!r} needs a Source with an arrival process")
    for station in model.stations:
        if station.state is not None and len(station.state) != len(model.classes):
            raise InputError(f"the state at node {station.name!r} was set before the last class was added")


def _servers(station: Station) -> float:
    if station.sched_strategy is SchedStrategy.INF and (ServerSchedule, None) in station.specs:
        raise InputError(f"node {station.name!r} has infinite servers, so it cannot have a schedule")
    return station.number_of_servers


def _chains(nclasses: int, routes: dict[Pair, Route]) -> tuple[tuple[int, ...], ...]:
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


def _reference_stations(model: Parts, inchain: tuple[tuple[int, ...], ...]) -> tuple[int, ...]:
    refstat = [0] * len(model.classes)
    source = next((station for station in model.stations if isinstance(station, Source)), None)
    for chain in inchain:
        members = [model.classes[index] for index in chain]
        populated = [jobclass for jobclass in members if jobclass.population]
        references: set[Any] = {jobclass.reference_station or source for jobclass in populated or members[:1]}
        if len(references) > 1:
            names = ", ".join(repr(jobclass.name) for jobclass in populated)
            raise InputError(f"classes {names} switch into one another, so they need the same refstat")
        reference = references.pop().station_index0
        for index in chain:
            refstat[index] = reference
    return tuple(refstat)


def _binding_capacities(
    model: Parts, served: list[tuple[int, int]], inchain: tuple[tuple[int, ...], ...]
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


def _specs(model: Parts, routes: dict[Pair, Route]) -> dict[type[Spec], dict[Any, Any]]:
    """Key the specs as their kinds say, and leave out those of classes that never come."""
    specs: dict[type[Spec], dict[Any, Any]] = defaultdict(dict)
    forks = {node for (node, _), route in routes.items() if route.to_all}
    for node in model.nodes:
        is_plain = node.node_type in _PLAIN_NODES and node.index0 not in forks
        if not is_plain and not any(isinstance(spec, NodeSpec) for spec in node.specs.values()):
            specs[UnknownNode][node.index0] = UnknownNode()
        for (kind, jobclass), spec in sorted(node.specs.items(), key=lambda item: item[0][1] or 0):
            if not isinstance(spec, ClassFeature):
                specs[kind][node.station_index0 if isinstance(spec, StationFeature) else node.index0] = spec
            elif (node.index0, jobclass) in routes:
                if spec.loses_jobs and model.classes[jobclass].population < inf:
                    raise UnsupportedError(f"{spec.name} would lose closed jobs {node._where(jobclass)}")
                specs[kind][node.station_index0, jobclass] = spec
    for number, region in enumerate(model.regions):
        specs[type(region)][number] = region
    return dict(specs)
