"""Following jobs from where they start, to find and check every step that they can take."""

from __future__ import annotations

from math import inf

from pyline.distributions import Immediate
from pyline.errors import InputError
from pyline.model import flows
from pyline.model.constants import RoutingStrategy
from pyline.model.element import Parts
from pyline.model.flows import Pair, Route
from pyline.model.nodes import Source, Station


def trace_routes(model: Parts) -> dict[Pair, Route]:
    """Return the route from every (node, class) that a job can reach."""
    pairs = _starting_pairs(model)
    seen = set(pairs)
    routes = {}
    for pair in pairs:
        if (route := model.nodes[pair[0]].route(pair[1])) is None:
            continue
        routes[pair] = route
        for target in route.targets:
            node = model.nodes[target[0]]
            if isinstance(node, Source):
                raise InputError(f"the routing {model.where(*pair)} leads into a Source")
            if route.strategy is RoutingStrategy.JSQ and not isinstance(node, Station):
                raise InputError(f"JSQ routing {model.where(*pair)} must choose among stations only")
            if target not in seen:
                seen.add(target)
                pairs.append(target)
    _check_no_trap(model, routes, pairs)
    return routes


def _starting_pairs(model: Parts) -> list[Pair]:
    pairs = []
    for index, jobclass in enumerate(model.classes):
        if 0 < jobclass.population < inf:
            if isinstance(jobclass.reference_station, Source):
                raise InputError(f"closed class {jobclass.name!r} cannot have a Source as its refstat")
            pairs.append((jobclass.reference_station.index0, index))
    for station in model.stations:
        if isinstance(station, Source):
            arriving = [(station.index0, index) for index in sorted(station.laws) if station.admits(index)]
            for pair in arriving:
                if model.classes[pair[1]].population < inf:
                    raise InputError(f"a closed class cannot have arrivals {model.where(*pair)}")
                if isinstance(station.laws[pair[1]], Immediate):
                    raise InputError(f"arrivals cannot be Immediate {model.where(*pair)}")
            pairs += arriving
        elif station.state is not None:
            pairs += [(station.index0, index) for index, jobs in enumerate(station.state) if jobs]
    return list(dict.fromkeys(pairs))


def _check_no_trap(model: Parts, routes: dict[Pair, Route], pairs: list[Pair]) -> None:
    """An open job must be able to leave, and a closed job to reach a station that takes time."""

    def is_goal(pair: Pair) -> bool:
        node = model.nodes[pair[0]]
        if model.classes[pair[1]].population == inf:
            return pair not in routes
        return isinstance(node, Station) and not isinstance(node.laws[pair[1]], Immediate)

    free = set(flows.reachable(filter(is_goal, pairs), flows.predecessors(routes)))
    for pair in reversed(pairs):
        if pair not in free:
            is_open = model.classes[pair[1]].population == inf
            fate = "can never reach a Sink" if is_open else "circle for ever without taking time"
            raise InputError(f"jobs {model.where(*pair)} {fate}")
