"""Joining the nodes of a network by links."""

from collections import defaultdict
from typing import Any

from pyline.model.element import Parts
from pyline.model.nodes import ClassSwitch, Node
from pyline.model.routing import RoutingMatrix, as_routing_matrix, serial_routing


class Linked(Parts):
    """The routing methods of `Network`."""

    serial_routing = staticmethod(serial_routing)
    self_routing = staticmethod(serial_routing)

    def __init__(self, name: str = "model") -> None:
        super().__init__(name)
        self._link_switches: dict[tuple[int, int], ClassSwitch] = {}

    def init_routing_matrix(self) -> RoutingMatrix:
        return RoutingMatrix(self)

    def add_link(self, source: Node, dest: Node) -> None:
        """Let all classes go from one node to another; by default a job picks among its links at random."""
        self.nodes[self.nodes.position(source)].links.add(self.nodes.position(dest))

    def link(self, routing_matrix: Any) -> None:
        """Replace the routing, and the strategy of each class that the matrix routes from a node.

        A link that switches class gets a ClassSwitch node.
        """
        flows: dict[tuple[int, int], dict[tuple[int, int], float]] = defaultdict(dict)
        for classes, links in as_routing_matrix(self, routing_matrix).blocks.items():
            for pair, probability in links.entries.items():
                if probability:
                    flows[pair][classes] = probability
        for node in self.nodes:
            node.probabilities = {}
        for (origin, target), by_classes in sorted(flows.items()):
            if any(before != after for before, after in by_classes):
                target = self._switch_on_link(origin, target, by_classes).index0
            for (before, _), probability in by_classes.items():
                self.nodes[origin]._forget_strategy(before)
                row = self.nodes[origin].probabilities.setdefault(before, {})
                row[target] = row.get(target, 0.0) + probability
        for node in self.nodes:
            if len(node.probabilities) == len(self.classes):  # no class is left to use the older links
                node.links.clear()

    relink = link

    def _switch_on_link(self, origin: int, target: int, flows: dict[tuple[int, int], float]) -> ClassSwitch:
        if (origin, target) not in self._link_switches:
            name = f"CS_{self.nodes[origin].name}_to_{self.nodes[target].name}"
            while name in self.nodes.by_name:
                name += "_"
            self._link_switches[origin, target] = ClassSwitch(self, name)
        switch = self._link_switches[origin, target]
        totals: dict[int, float] = defaultdict(float)
        for (before, _), probability in flows.items():
            totals[before] += probability
        switch.switches = {before: {} for before in totals}
        for (before, after), probability in flows.items():
            switch.switches[before][after] = probability / totals[before]
            switch.probabilities[after] = {target: 1.0}
        return switch
