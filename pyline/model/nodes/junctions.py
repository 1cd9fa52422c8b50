"""The nodes that jobs pass in no time."""

from __future__ import annotations

from math import inf
from typing import Any

import numpy as np

from pyline import checks, stubs
from pyline.checks import Floats
from pyline.errors import InputError, UnsupportedError
from pyline.model.constants import (
    NodeType,
    RoutingStrategy,
)
from pyline.model.element import Parts
from pyline.model.flows import Route
from pyline.model.nodes.node import Node


class Router(Node):
    """Sends jobs on at once."""

    node_type = NodeType.ROUTER


class Sink(Node):
    """Where open jobs leave."""

    node_type = NodeType.SINK

    def admits(self, jobclass: int) -> bool:
        return self.model.classes[jobclass].population == inf

    def route(self, jobclass: int) -> None:
        if not self.admits(jobclass):
            raise InputError(f"closed jobs would be lost {self._where(jobclass)}")


class ClassSwitch(stubs.ClassSwitch, Node):
    """Turns a job of class r into class s with probability `cs_matrix[r][s]`, and sends it on at once."""

    node_type = NodeType.CLASSSWITCH
    switches: dict[int, dict[int, float]]  # a class with no entry keeps its class

    def __init__(self, model: Parts, name: str, cs_matrix: Any = None) -> None:
        self.switches = {}
        super().__init__(model, name)
        if cs_matrix is not None:
            self.set_class_switching_matrix(cs_matrix)

    def init_class_switch_matrix(self) -> Floats:
        return np.zeros((len(self.model.classes),) * 2)

    def set_class_switching_matrix(self, cs_matrix: Any) -> None:
        matrix = checks.array(self._label("cs_matrix"), cs_matrix, ndim=2, minimum=0)
        rows = enumerate(matrix.tolist())
        self.switches = {r: {s: p for s, p in enumerate(row) if p} for r, row in rows if any(row)}

    def class_switching_matrix(self) -> Floats:
        matrix = np.eye(len(self.model.classes))
        for before, row in self.switches.items():
            matrix[before] = [row.get(after, 0.0) for after in range(len(matrix))]
        return matrix

    def route(self, jobclass: int) -> Route:
        classes, where = self.model.classes, self._where(jobclass)
        switches = self.switches.get(jobclass, {jobclass: 1.0})
        total = self._check_sum("class-switching", switches, jobclass)
        shares = {}
        for after, probability in switches.items():
            if after >= len(classes):
                raise InputError(f"cs_matrix {where} has more columns than there are classes")
            if (classes[after].population == inf) != (classes[jobclass].population == inf):
                raise InputError(f"jobs cannot switch between open and closed classes {where}")
            onward: Any = super().route(after)
            if onward.strategy is not RoutingStrategy.PROB:
                raise UnsupportedError(
                    f"pyline has no {onward.strategy.name} routing out of a ClassSwitch ({where}); "
                    "put a Router after it"
                )
            for target, share in zip(onward.targets, onward.probabilities, strict=True):
                shares[target] = share * probability / total
        targets = tuple(sorted(shares))
        return Route(RoutingStrategy.PROB, targets, tuple(shares[target] for target in targets))
