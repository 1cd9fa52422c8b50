"""Routes between (node, class) pairs, and the traffic equations: how often jobs visit each pair."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from pyline.lazy import sparse
from pyline.model.constants import RoutingStrategy

Pair = tuple[int, int]  # (station, class), or (node, class) in routes
Vertex = TypeVar("Vertex")

_DENSE_UP_TO = 300  # pairs; a dense solve of this size is quicker than importing scipy


class Route(NamedTuple):
    """Where a job goes from one node and class: to one of the targets, or a copy to each."""

    strategy: RoutingStrategy  # PROB, RROBIN, WRROBIN or JSQ (whose targets are all stations)
    targets: tuple[Pair, ...]  # in node order
    probabilities: tuple[float, ...]  # long-run shares; equal under JSQ, where the true ones are unknown
    turns: tuple[int, ...] = ()  # under round robin, how many jobs in a row go to each target
    to_all: bool = False  # then `probabilities` are the copies that each target gets on average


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


def predecessors(routes: Mapping[Pair, Route]) -> dict[Pair, list[Pair]]:
    before = defaultdict(list)
    for pair, route in routes.items():
        for target in route.targets:
            before[target].append(pair)
    return before


def recurrent_groups(pairs: Iterable[Pair], routes: Mapping[Pair, Route]) -> list[list[Pair]]:
    """Return the sets of pairs, among closed ones, that a job never leaves once it is in them."""
    after = {pair: routes[pair].targets for pair in pairs}
    before = predecessors({pair: routes[pair] for pair in after})
    groups, undecided = [], dict.fromkeys(after)
    while undecided:
        pair = next(iter(undecided))
        while True:
            ahead, behind = reachable([pair], after), set(reachable([pair], before))
            beyond = [other for other in ahead if other not in behind]
            if not beyond:
                break
            pair = beyond[-1]
        groups.append(ahead)
        for other in behind:
            undecided.pop(other, None)
    return groups


def expected_visits(
    routes: Mapping[Pair, Route], inflow: Mapping[Pair, float], pairs: list[Pair]
) -> dict[Pair, float]:
    """Solve x = inflow + x P over `pairs`, which jobs must sooner or later leave."""
    index = {pair: position for position, pair in enumerate(pairs)}
    size = len(pairs)
    rows, columns, values = list(range(size)), list(range(size)), [1.0] * size
    for pair, column in index.items():
        if pair in routes:
            for target, probability in zip(routes[pair].targets, routes[pair].probabilities, strict=True):
                if target in index:
                    rows.append(index[target])
                    columns.append(column)
                    values.append(-probability)
    entering = np.array([inflow.get(pair, 0.0) for pair in pairs])
    if size <= _DENSE_UP_TO:
        matrix = np.zeros((size, size))
        np.add.at(matrix, (rows, columns), values)
        solution = np.linalg.solve(matrix, entering)
    else:
        solution = sparse.linalg.spsolve(sparse.csc_array((values, (rows, columns))), entering)
    return dict(zip(pairs, solution.tolist(), strict=True))


def _outflow(routes: Mapping[Pair, Route], counts: Mapping[Pair, float]) -> dict[Pair, float]:
    flow: dict[Pair, float] = defaultdict(float)
    for pair, count in counts.items():
        for target, probability in zip(routes[pair].targets, routes[pair].probabilities, strict=True):
            flow[target] += count * probability
    return flow


def closed_visits(
    routes: Mapping[Pair, Route], pairs: list[Pair], reference: int, start: Callable[[], dict[Pair, int]]
) -> dict[Pair, float]:
    """Visits for each one to the reference node. Recurrent groups weigh as the jobs that end in each."""
    groups = recurrent_groups(pairs, routes)
    shares = [1.0]
    if len(groups) > 1:
        jobs, recurrent = start(), {pair for group in groups for pair in group}
        settled = _outflow(
            routes, expected_visits(routes, jobs, [pair for pair in pairs if pair not in recurrent])
        )
        shares = [sum(settled[pair] + jobs.get(pair, 0) for pair in group) for group in groups]
    counts = {}
    for (first, *others), share in zip(groups, shares, strict=True):
        cycle = {first: 1.0} | expected_visits(routes, _outflow(routes, {first: 1.0}), others)
        at_reference = sum(count for pair, count in cycle.items() if pair[0] == reference)
        scale = share / sum(shares) / (at_reference or max(cycle.values()))
        counts.update({pair: count * scale for pair, count in cycle.items()})
    return counts


def pass_through(
    routes: Mapping[Pair, Route], leaving: Mapping[Pair, float], is_instant: Callable[[Pair], bool]
) -> dict[Pair, float]:
    """Return the flow into each pair, given the flow that leaves those that take time."""
    flow = _outflow(routes, leaving)
    instant = list(filter(is_instant, flow))
    if not instant:
        return flow
    seen = set(instant)
    for pair in instant:
        fresh = [target for target in routes[pair].targets if is_instant(target) and target not in seen]
        seen.update(fresh)
        instant += fresh
    for pair, amount in _outflow(routes, expected_visits(routes, flow, instant)).items():
        flow[pair] += amount
    return flow
