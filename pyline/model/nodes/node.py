"""What every node has: its specs, and its routes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

from pyline import checks, stubs
from pyline.errors import InputError, UnsupportedError
from pyline.model.classes import JobClass, SelfLoopingClass
from pyline.model.constants import (
    NodeType,
    RoutingStrategy,
    member,
)
from pyline.model.element import Element, Parts
from pyline.model.flows import Route
from pyline.model.specs import ClassFeature, NodeSpec, Spec

PROB, RAND = RoutingStrategy.PROB, RoutingStrategy.RAND
_SUM_TOLERANCE = 1e-5  # lets probabilities typed to six decimals pass; they are then scaled to sum to 1


class Node(stubs.Node, Element):
    """A point that jobs pass, and its rule for sending them on. A new kind of node sets a `NodeSpec`."""

    node_type: ClassVar[NodeType | None] = None
    takes: ClassVar[tuple[type[Spec], ...]] = (NodeSpec,)
    specs: dict[tuple[type[Spec], int | None], Any]  # by kind and class
    links: set[int]  # nodes that every class may go to
    strategies: dict[int, RoutingStrategy]
    probabilities: dict[int, dict[int, float]]  # by class, then by next node
    routing_weights: dict[int, dict[int, int]]

    def __init__(self, model: Parts, name: str) -> None:
        self._set(specs={}, links=set(), strategies={}, probabilities={}, routing_weights={})
        super().__init__(model, name, model.nodes)

    def _class(self, jobclass: JobClass) -> int:
        return self.model.classes.position(jobclass)

    def _label(self, what: str, jobclass: JobClass | None = None) -> str:
        of_class = "" if jobclass is None else f" of class {self.model.classes[self._class(jobclass)].name!r}"
        return f"{what}{of_class} at node {self.name!r}"

    def _where(self, jobclass: int | None = None) -> str:
        return self.model.where(self.index0, jobclass)

    def set_spec(self, spec: Spec, jobclass: JobClass | None = None) -> None:
        """Give the node a spec, in place of any of its kind. A `ClassFeature` needs a class."""
        if not isinstance(spec, self.takes):
            raise InputError(f"a {type(self).__name__} cannot take {spec!r} as a spec")
        if isinstance(spec, ClassFeature) == (jobclass is None):
            raise InputError(f"{spec.name} is set for {'one class' if jobclass is None else 'all classes'}")
        key = type(spec), None if jobclass is None else self._class(jobclass)
        self.specs[key] = spec
        if spec.is_void:
            del self.specs[key]

    def _make_spec(self, jobclass: JobClass | None, kind: type[Spec], *values: Any) -> None:
        try:
            spec = kind(*values)
        except InputError as error:
            raise InputError(f"{self._label(kind.name, jobclass)}: {error}") from None
        self.set_spec(spec, jobclass)

    def set_routing(self, jobclass: JobClass, strategy: RoutingStrategy, *params: Any) -> None:
        """Choose how jobs pick among the linked nodes. WRROBIN and PROB take a node and its weight."""
        strategy = member("strategy", strategy, RoutingStrategy)
        if strategy > RoutingStrategy.JSQ:
            raise UnsupportedError(f"pyline has no {strategy.name} routing; JSQ is the nearest")
        if params:
            if len(params) != 2 or strategy not in (RoutingStrategy.WRROBIN, RoutingStrategy.PROB):
                raise InputError("only WRROBIN and PROB routing take parameters: a node and its weight")
            is_weight = strategy is RoutingStrategy.WRROBIN
            (self.set_routing_weight if is_weight else self.set_prob_routing)(jobclass, *params)
        if strategy is not RoutingStrategy.WRROBIN:
            self._forget_strategy(self._class(jobclass))
        self.strategies[self._class(jobclass)] = strategy

    def _forget_strategy(self, jobclass: int) -> None:
        self.strategies.pop(jobclass, None)
        self.routing_weights.pop(jobclass, None)

    def routing(self, jobclass: JobClass) -> RoutingStrategy:
        return self._strategy(self._class(jobclass))

    def _strategy(self, jobclass: int) -> RoutingStrategy:
        return self.strategies.get(jobclass, PROB if jobclass in self.probabilities else RAND)

    def set_routing_weight(self, jobclass: JobClass, destination: Node, weight: int) -> None:
        weights = self.routing_weights.setdefault(self._class(jobclass), {})
        weight = checks.count(self._label("the routing weight", jobclass), weight)
        weights[self.model.nodes.position(destination)] = weight

    def set_prob_routing(self, jobclass: JobClass, destination: Node, prob: float) -> None:
        prob = checks.probability(self._label("the routing probability", jobclass), prob)
        index = self._class(jobclass)
        self.probabilities.setdefault(index, {})[self.model.nodes.position(destination)] = prob
        self._forget_strategy(index)

    def admits(self, jobclass: int) -> bool:
        """Links are shared by all classes; each class uses those that make sense for it."""
        return True

    def successors(self, jobclass: int) -> dict[int, float]:
        """The next nodes of a class, each with its probability or its weight in the routing."""
        given, strategy = self.probabilities.get(jobclass, {}), self._strategy(jobclass)
        weights: Mapping[int, float]
        if strategy is PROB:
            weights = given
        elif strategy is RoutingStrategy.DISABLED:
            weights = {}
        elif strategy is RoutingStrategy.WRROBIN and jobclass in self.routing_weights:
            weights = self.routing_weights[jobclass]
        else:
            linked = [target for target in self.links if self.model.nodes[target].admits(jobclass)]
            weights = dict.fromkeys([*linked, *(target for target in given if given[target])], 1)
        return {target: weights[target] for target in sorted(weights) if weights[target]}

    def route(self, jobclass: int) -> Route | None:
        """Where a job goes from here; None if it leaves the network."""
        if isinstance(self.model.classes[jobclass], SelfLoopingClass):
            return Route(PROB, ((self.index0, jobclass),), (1.0,))
        strategy, weights = self._strategy(jobclass), self.successors(jobclass)
        total = self._check_sum("routing", weights, jobclass) if strategy is PROB else sum(weights.values())
        if not weights and (not self.links or strategy is RoutingStrategy.DISABLED):
            raise InputError(f"jobs have no route onward {self._where(jobclass)}; link the node to another")
        if len(weights) <= 1:  # with none, a linked node will say why it does not admit the class
            return Route(PROB, ((min(weights or self.links), jobclass),), (1.0,))
        takes_turns = strategy in (RoutingStrategy.RROBIN, RoutingStrategy.WRROBIN)
        return Route(
            PROB if strategy is RAND else strategy,
            tuple((target, jobclass) for target in weights),
            tuple(weight / total for weight in weights.values()),
            tuple(map(int, weights.values())) if takes_turns else (),
        )

    def _route_to_all(self, jobclass: int) -> Route:
        """The route of a node that sends a copy of each job to every successor."""
        targets = tuple((target, jobclass) for target in self.successors(jobclass))
        return Route(RoutingStrategy.PROB, targets, (1.0,) * len(targets), to_all=True)

    def _check_sum(self, what: str, probabilities: dict[int, float], jobclass: int) -> float:
        total = sum(probabilities.values())
        if abs(total - 1) > _SUM_TOLERANCE:
            raise InputError(f"the {what} probabilities {self._where(jobclass)} sum to {total:.9g}, not 1")
        return total

    def __index__(self) -> int:
        return self.index0
