"""Following jobs from where they start, to find and check every step that they can take."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

from pyline.distributions import Disabled, Immediate
from pyline.errors import InputError, UnsupportedError
from pyline.model import flows
from pyline.model.classes import SelfLoopingClass
from pyline.model.constants import RoutingStrategy
from pyline.model.nodes import ClassSwitch, Node, Sink, Source, Station
from pyline.model.struct import Place, Route

if TYPE_CHECKING:
    from pyline.model.network import Network

_SUM_TOLERANCE = 1e-5  # lets probabilities typed to six decimals pass; they are then scaled to sum to 1


def describe(model: Network, place: Place) -> str:
    return f"at node {model.nodes[place[0]].name!r}, class {model.classes[place[1]].name!r}"


def trace_routes(model: Network) -> dict[Place, Route]:
    """Return the route from every place that a job can reach."""
    places = _starting_places(model)
    seen = set(places)
    routes = {}
    for place in places:
        node, jobclass = model.nodes[place[0]], place[1]
        if isinstance(node, Sink):
            if model.classes[jobclass].population < inf:
                raise InputError(f"closed jobs would be lost {describe(model, place)}")
            continue
        if isinstance(node, Station) and not _serves(node, jobclass):
            raise InputError(f"jobs arrive {describe(model, place)}, but no service is set for them")
        route = _switching_route(node, jobclass) if isinstance(node, ClassSwitch) else _route(node, jobclass)
        routes[place] = route
        for target in route.targets:
            if isinstance(model.nodes[target[0]], Source):
                raise InputError(f"the routing {describe(model, place)} leads into a Source")
            if target not in seen:
                seen.add(target)
                places.append(target)
    _check_no_trap(model, routes, places)
    return routes


def _serves(station: Station, jobclass: int) -> bool:
    return jobclass in station.laws and not isinstance(station.laws[jobclass], Disabled)


def _starting_places(model: Network) -> list[Place]:
    places = []
    for index, jobclass in enumerate(model.classes):
        if 0 < jobclass.population < inf:
            if isinstance(jobclass.reference_station, Source):
                raise InputError(f"closed class {jobclass.name!r} cannot have a Source as its refstat")
            places.append((jobclass.reference_station.index0, index))
    for station in model.stations:
        if isinstance(station, Source):
            arriving = [(station.index0, index) for index in sorted(station.laws) if _serves(station, index)]
            for place in arriving:
                if model.classes[place[1]].population < inf:
                    raise InputError(f"a closed class cannot have arrivals {describe(model, place)}")
                if isinstance(station.laws[place[1]], Immediate):
                    raise InputError(f"arrivals cannot be Immediate {describe(model, place)}")
            places += arriving
        elif station.state is not None:
            places += [(station.index0, index) for index, jobs in enumerate(station.state) if jobs]
    return list(dict.fromkeys(places))


def _route(node: Node, jobclass: int) -> Route:
    model, place = node.model, (node.index0, jobclass)
    if isinstance(model.classes[jobclass], SelfLoopingClass):
        return Route(RoutingStrategy.PROB, (place,), (1.0,))
    given = node.probabilities.get(jobclass, {})
    strategy = node.strategies.get(jobclass, RoutingStrategy.PROB if given else RoutingStrategy.RAND)
    weights: dict[int, float]
    if strategy is RoutingStrategy.PROB:
        weights = given
        _check_sum("routing", weights, model, place)
    elif strategy is RoutingStrategy.WRROBIN and jobclass in node.routing_weights:
        weights = dict(node.routing_weights[jobclass])
    else:
        linked = [target for target in node.links if admits(model.nodes[target], jobclass)]
        weights = dict.fromkeys([*(linked or node.links), *(target for target in given if given[target])], 1)
    targets = sorted(target for target in weights if weights[target])
    if not targets or strategy is RoutingStrategy.DISABLED:
        raise InputError(f"jobs have no route onward {describe(model, place)}; link the node to another")
    if len(targets) == 1:
        return Route(RoutingStrategy.PROB, ((targets[0], jobclass),), (1.0,))
    if strategy is RoutingStrategy.JSQ and not all(isinstance(model.nodes[t], Station) for t in targets):
        raise InputError(f"JSQ routing {describe(model, place)} must choose among stations only")
    total = sum(weights.values())
    takes_turns = strategy in (RoutingStrategy.RROBIN, RoutingStrategy.WRROBIN)
    return Route(
        RoutingStrategy.PROB if strategy is RoutingStrategy.RAND else strategy,
        tuple((target, jobclass) for target in targets),
        tuple(weights[target] / total for target in targets),
        tuple(int(weights[target]) for target in targets) if takes_turns else (),
    )


def admits(node: Node, jobclass: int) -> bool:
    """Links are shared by all classes; each class uses those that make sense for it."""
    if isinstance(node, Sink):
        return node.model.classes[jobclass].population == inf
    return not isinstance(node, Station) or _serves(node, jobclass)


def _switching_route(node: ClassSwitch, jobclass: int) -> Route:
    model, place = node.model, (node.index0, jobclass)
    switches = node.switches.get(jobclass, {jobclass: 1.0})
    total = _check_sum("class-switching", switches, model, place)
    shares = {}
    for after, probability in switches.items():
        if after >= len(model.classes):
            raise InputError(f"cs_matrix {describe(model, place)} has more columns than there are classes")
        if (model.classes[after].population == inf) != (model.classes[jobclass].population == inf):
            raise InputError(f"jobs cannot switch between open and closed classes {describe(model, place)}")
        onward = _route(node, after)
        if onward.strategy is not RoutingStrategy.PROB:
            raise UnsupportedError(
                f"pyline has no {onward.strategy.name} routing out of a ClassSwitch "
                f"({describe(model, place)}); put a Router after it"
            )
        for target, share in zip(onward.targets, onward.probabilities, strict=True):
            shares[target] = share * probability / total
    targets = tuple(sorted(shares))
    return Route(RoutingStrategy.PROB, targets, tuple(shares[target] for target in targets))


def _check_sum(what: str, probabilities: dict[int, float], model: Network, place: Place) -> float:
    total = sum(probabilities.values())
    if abs(total - 1) > _SUM_TOLERANCE:
        raise InputError(f"the {what} probabilities {describe(model, place)} sum to {total:.9g}, not 1")
    return total


def _check_no_trap(model: Network, routes: dict[Place, Route], places: list[Place]) -> None:
    """An open job must be able to leave, and a closed job to reach a station that takes time."""

    def is_goal(place: Place) -> bool:
        node = model.nodes[place[0]]
        if model.classes[place[1]].population == inf:
            return isinstance(node, Sink)
        return isinstance(node, Station) and not isinstance(node.laws[place[1]], Immediate)

    free = set(flows.reachable(filter(is_goal, places), flows.predecessors(routes)))
    for place in reversed(places):
        if place not in free:
            is_open = model.classes[place[1]].population == inf
            fate = "can never reach a Sink" if is_open else "circle for ever without taking time"
            raise InputError(f"jobs {describe(model, place)} {fate}")
