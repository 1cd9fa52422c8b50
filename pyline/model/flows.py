"""The traffic equations: how often jobs visit each place."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import inf
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from pyline.checks import Floats
from pyline.lazy import sparse

if TYPE_CHECKING:
    from pyline.model.struct import NetworkStruct, Place, Route

Vertex = TypeVar("Vertex")

_DENSE_UP_TO = 300  # places; a dense solve of this size is quicker than importing scipy


def reachable(starts: Iterable[Vertex], successors: Mapping[Vertex, Iterable[Vertex]]) -> list[Vertex]:
    """Return the starts and all that they lead to, breadth first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for vertex in found:
        for following in successors.get(vertex, ()):
            if following not in seen:
                seen.add(following)
                found.append(following)
    return found


def predecessors(routes: Mapping[Place, Route]) -> dict[Place, list[Place]]:
    before = defaultdict(list)
    for place, route in routes.items():
        for target in route.targets:
            before[target].append(place)
    return before


def recurrent_groups(places: Iterable[Place], routes: Mapping[Place, Route]) -> list[list[Place]]:
    """Return the sets of places, among closed ones, that a job never leaves once it is in them."""
    after = {place: routes[place].targets for place in places}
    before = predecessors({place: routes[place] for place in after})
    groups, undecided = [], dict.fromkeys(after)
    while undecided:
        place = next(iter(undecided))
        while True:
            ahead, behind = reachable([place], after), set(reachable([place], before))
            beyond = [other for other in ahead if other not in behind]
            if not beyond:
                break
            place = beyond[-1]
        groups.append(ahead)
        for other in behind:
            undecided.pop(other, None)
    return groups


def expected_visits(
    routes: Mapping[Place, Route], inflow: Mapping[Place, float], places: list[Place]
) -> dict[Place, float]:
    """Solve x = inflow + x P over `places`, which jobs must sooner or later leave."""
    index = {place: position for position, place in enumerate(places)}
    size = len(places)
    rows, columns, values = list(range(size)), list(range(size)), [1.0] * size
    for place, column in index.items():
        if place in routes:
            for target, probability in zip(routes[place].targets, routes[place].probabilities, strict=True):
                if target in index:
                    rows.append(index[target])
                    columns.append(column)
                    values.append(-probability)
    entering = np.array([inflow.get(place, 0.0) for place in places])
    if size <= _DENSE_UP_TO:
        matrix = np.zeros((size, size))
        np.add.at(matrix, (rows, columns), values)
        solution = np.linalg.solve(matrix, entering)
    else:
        solution = sparse.linalg.spsolve(sparse.csc_array((values, (rows, columns))), entering)
    return dict(zip(places, solution.tolist(), strict=True))


def _outflow(routes: Mapping[Place, Route], counts: Mapping[Place, float]) -> dict[Place, float]:
    flow: dict[Place, float] = defaultdict(float)
    for place, count in counts.items():
        for target, probability in zip(routes[place].targets, routes[place].probabilities, strict=True):
            flow[target] += count * probability
    return flow


def _closed_visits(sn: NetworkStruct, places: list[Place], classes: tuple[int, ...]) -> dict[Place, float]:
    """Long-run visits, with separate recurrent groups weighted by the share of jobs that end in each."""
    reference = sn.station_to_node[sn.refstat[classes[0]]]
    groups = recurrent_groups(places, sn.routes)
    shares = [1.0]
    if len(groups) > 1:
        start = {(sn.station_to_node[i], r): n for i, r, n in sn.initial_jobs() if r in classes}
        recurrent = {place for group in groups for place in group}
        passing = expected_visits(sn.routes, start, [place for place in places if place not in recurrent])
        settled = _outflow(sn.routes, passing)
        shares = [sum(settled[place] + start.get(place, 0) for place in group) for group in groups]
    counts = {}
    for (first, *others), share in zip(groups, shares, strict=True):
        cycle = {first: 1.0} | expected_visits(sn.routes, _outflow(sn.routes, {first: 1.0}), others)
        at_reference = sum(count for place, count in cycle.items() if place[0] == reference)
        scale = share / sum(shares) / (at_reference or max(cycle.values()))
        counts.update({place: count * scale for place, count in cycle.items()})
    return counts


def visits(sn: NetworkStruct) -> Floats:
    table = np.zeros((sn.nnodes, sn.nclasses))
    by_chain: list[list[Place]] = [[] for _ in sn.inchain]
    chain_of = sn.chain_of.tolist()
    for place in dict.fromkeys([*sn.routes, *predecessors(sn.routes)]):
        by_chain[chain_of[place[1]]].append(place)
    for chain, (places, classes) in enumerate(zip(by_chain, sn.inchain, strict=True)):
        if not places:
            continue
        if sn.njobs[classes[0]] < inf:
            counts = _closed_visits(sn, places, classes)
        else:
            sources = np.flatnonzero(sn.is_source).tolist()
            total = sn.arrival_rates[chain] or 1.0
            inflow = {(sn.station_to_node[i], r): sn.rates[i, r] / total for i in sources for r in classes}
            counts = expected_visits(sn.routes, inflow, places)
        for place, count in counts.items():
            table[place] = count
    return table


def pass_through(sn: NetworkStruct, leaving: Mapping[Place, float]) -> dict[Place, float]:
    """Return the flow into each place, given the flow that leaves the stations."""
    flow = _outflow(sn.routes, leaving)

    def is_instant(place: Place) -> bool:
        return sn.node_to_station[place[0]] < 0 and place in sn.routes

    instant = [place for place in flow if is_instant(place)]
    if not instant:
        return flow
    seen = set(instant)
    for place in instant:
        fresh = [target for target in sn.routes[place].targets if is_instant(target) and target not in seen]
        seen.update(fresh)
        instant += fresh
    for place, amount in _outflow(sn.routes, expected_visits(sn.routes, flow, instant)).items():
        flow[place] += amount
    return flow


def station_routes(sn: NetworkStruct) -> dict[tuple[int, int], dict[tuple[int, int], float]]:
    return {
        (station, jobclass): {
            (sn.node_to_station[node], target_class): probability
            for (node, target_class), probability in pass_through(
                sn, {(sn.station_to_node[station], jobclass): 1.0}
            ).items()
            if sn.node_to_station[node] >= 0
        }
        for station, jobclass in sn.laws
    }
