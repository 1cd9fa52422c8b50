"""The routing matrix that scripts fill in. It is sparse, so its size follows the number of links."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from pyline import checks, stubs
from pyline.checks import Floats
from pyline.errors import InputError
from pyline.model.element import Element, Parts
from pyline.model.nodes import Node, Sink
from pyline.spelling import Spelled


class Links:
    """A node-by-node matrix of probabilities, indexed `[from, to]` by nodes or by their indices from 0."""

    def __init__(self, model: Parts, matrix: Any = None) -> None:
        self.model = model
        self.entries: dict[tuple[int, int], float] = {}
        if isinstance(matrix, Links):
            self.entries.update(matrix.entries)
        elif matrix is not None:
            dense = checks.array("the routing matrix", matrix, ndim=2, minimum=0)
            if max(dense.shape) > len(model.nodes):
                raise InputError(
                    f"the routing matrix is {dense.shape}, but there are {len(model.nodes)} nodes"
                )
            for origin, target in np.argwhere(dense).tolist():
                self.entries[origin, target] = float(dense[origin, target])

    def _key(self, pair: tuple[Any, Any]) -> tuple[int, int]:
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise InputError(f"index the links of a routing matrix as [from, to], not [{pair!r}]")
        return self.model.nodes.position(pair[0]), self.model.nodes.position(pair[1])

    def __getitem__(self, pair: tuple[Any, Any]) -> float:
        return self.entries.get(self._key(pair), 0.0)

    def __setitem__(self, pair: tuple[Any, Any], probability: float) -> None:
        origin, target = self._key(pair)
        label = f"the probability from {self.model.nodes[origin].name!r} to {self.model.nodes[target].name!r}"
        self.entries[origin, target] = checks.nonnegative(label, probability)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Floats:
        dense = np.zeros((len(self.model.nodes),) * 2, dtype)
        for pair, probability in self.entries.items():
            dense[pair] = probability
        return dense

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def _path(nodes: tuple[Any, ...]) -> list[Node]:
    path = list(nodes[0]) if len(nodes) == 1 and not isinstance(nodes[0], Element) else list(nodes)
    if not path or not all(isinstance(node, Node) for node in path):
        raise InputError(f"a route needs one or more nodes, not {path!r}")
    return path


def serial_routing(*nodes: Any) -> Links:
    """Link the nodes in a line, given one by one or as a list. Without a Sink, the line closes to a loop."""
    path = _path(nodes)
    if not isinstance(path[-1], Sink) and (len(path) == 1 or path[-1] is not path[0]):
        path.append(path[0])
    links = Links(path[0].model)
    position = links.model.nodes.position
    links.entries = {(position(origin), position(target)): 1.0 for origin, target in pairwise(path)}
    return links


class RoutingMatrix(stubs.RoutingMatrix, Spelled):
    """The chance of going from one node and class to another. Classes and nodes may be indices from 0.

    `P[r, s]` and `P[r][s]` are the links on which class r becomes class s. Assign them a node-by-node
    matrix or a `serial_routing`; `P[r] = ...` is short for `P[r, r] = ...`.
    """

    model: Parts
    blocks: dict[tuple[int, int], Links]

    def __init__(self, network: Parts) -> None:
        self.model, self.blocks = network, {}

    def _key(self, classes: Any) -> tuple[int, int]:
        before, after = classes if isinstance(classes, tuple) else (classes, classes)
        return self.model.classes.position(before), self.model.classes.position(after)

    def __getitem__(self, classes: Any) -> Any:
        if not isinstance(classes, tuple):
            return _Row(self, classes)
        key = self._key(classes)
        if key not in self.blocks:
            self.blocks[key] = Links(self.model)
        return self.blocks[key]

    def __setitem__(self, classes: Any, matrix: Any) -> None:
        self.blocks[self._key(classes)] = Links(self.model, matrix)

    def set(self, *args: Any) -> None:
        """Set one link as `(r, s, from, to, p)`, `(r, from, to, p)` or, for all classes, `(from, to, p)`.

        Set many as `(r, s, matrix)` or `(r, matrix)`.
        """
        if len(args) == 3 and isinstance(args[0], Node):
            for jobclass in self.model.classes:
                self.set(jobclass, *args)
        elif len(args) in (2, 3):
            self[args[0], args[-2]] = args[-1]
        elif len(args) in (4, 5):
            self[args[0], args[-4]][args[-3], args[-2]] = args[-1]
        else:
            raise InputError(
                "RoutingMatrix.set takes (from_class, to_class, from_node, to_node, probability)"
            )

    def add_route(self, jobclass: Any, *nodes: Any) -> None:
        """Link the nodes in a line for one class. A last argument that is a number is each link's chance."""
        probability = 1.0
        if nodes and isinstance(nodes[-1], (int, float)):
            nodes, probability = nodes[:-1], nodes[-1]
        for origin, target in pairwise(_path(nodes)):
            self.set(jobclass, origin, target, probability)

    def add_class_switch(
        self, source_class: Any, dest_class: Any, source_node: Node, dest_node: Node, probability: float = 1.0
    ) -> None:
        self.set(source_class, dest_class, source_node, dest_node, probability)


class _Row:
    """`P[r]`, on the way to `P[r][s]` or to one link `P[r][from, to]`."""

    def __init__(self, matrix: RoutingMatrix, jobclass: Any) -> None:
        self._matrix, self._class = matrix, jobclass

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple):
            return self._matrix[self._class, self._class][key]
        return self._matrix[self._class, key]

    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(key, tuple):
            self._matrix[self._class, self._class][key] = value
        else:
            self._matrix[self._class, key] = value


def as_routing_matrix(model: Parts, routing: Any) -> RoutingMatrix:
    """Accept a RoutingMatrix, or matrices: one for all classes, one per class, or one per pair of classes."""
    if isinstance(routing, RoutingMatrix):
        return routing
    matrix = RoutingMatrix(model)
    depth = _depth(routing)
    if isinstance(routing, dict):
        blocks = list(routing.items())
    elif depth == 4:
        blocks = [((r, s), block) for r, row in enumerate(routing) for s, block in enumerate(row)]
    elif depth == 3:
        blocks = list(enumerate(routing))
    else:
        links = Links(model, routing)
        blocks = [(jobclass, links) for jobclass in model.classes]
    for classes, block in blocks:
        matrix[classes] = block
    return matrix


def _depth(nested: Any) -> int:
    if isinstance(nested, Links):
        return 2
    if isinstance(nested, np.ndarray) and nested.dtype != object:
        return nested.ndim
    if isinstance(nested, (list, tuple, np.ndarray)):
        return 1 + max(map(_depth, nested), default=0)
    return 0
