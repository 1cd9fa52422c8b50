"""Building a network in LINE's jar."""

from __future__ import annotations

from math import inf
from typing import Any

import numpy as np

from pyline.errors import InputError, UnsupportedError
from pyline.java.jvm import Java, start
from pyline.java.laws import law_to_java
from pyline.model import Network, NetworkStruct, NodeType, RoutingStrategy, SchedStrategy
from pyline.model.struct import Feature

_IN_THE_JAR = (
    Feature.FINITE_CAPACITY, Feature.LOAD_DEPENDENCE, Feature.ROUND_ROBIN, Feature.JSQ,
    Feature.REDUCIBLE_ROUTING, Feature.PHASE_TYPE_ARRIVALS, Feature.MAP_ARRIVALS, Feature.GENERAL_ARRIVALS,
    Feature.PHASE_TYPE_SERVICE, Feature.MAP_SERVICE, Feature.GENERAL_SERVICE, Feature.IMMEDIATE_SERVICE,
    Feature.QUEUED_IMMEDIATE_SERVICE,
)  # fmt: skip
_JAR_NAMES = {"FCFSPRIO": "HOL", "FCFSPR": "FCFS", "RAND": "SIRO"}  # of the same disciplines


def to_java(model: Network | NetworkStruct) -> Any:
    """Return the model as a `jline.lang.Network`, or raise an error naming what the jar lacks."""
    if not isinstance(model, (Network, NetworkStruct)):
        raise InputError(f"model must be a Network, not {model!r}")
    sn = model.struct() if isinstance(model, Network) else model
    if problem := sn.unmet(_IN_THE_JAR, sn.sched):  # the jar itself is asked for the disciplines
        raise UnsupportedError(f"LINE's jar cannot take {problem}; solve it in Python")
    if sn.is_source.sum() > 1 or sn.nodetype.count(NodeType.SINK) > 1:
        raise UnsupportedError("LINE's jar cannot take more than one Source or Sink; solve it in Python")
    java = start()
    with java.errors(f"build the network {sn.name!r}"):
        return _Builder(java, sn).build()


class _Builder:
    def __init__(self, java: Java, sn: NetworkStruct) -> None:
        self.java, self.lang, self.sn = java, java.jline.lang, sn
        self.network = self.lang.Network(sn.name)
        self.nodes = [self._add_node(node) for node in range(sn.nnodes)]
        self.stations = [self.nodes[node] for node in sn.station_to_node]
        levels = java.generation.renumber(np.unique(sn.classprio, return_inverse=True)[1].tolist())
        self.classes = [self._add_class(index, level) for index, level in enumerate(levels)]

    def build(self) -> Any:
        for station in range(self.sn.nstations):
            self._set_laws(station)
            if not self.sn.is_source[station]:
                self._set_limits(station)
        self._link()
        if self.sn.given_state:
            self.network.initFromMarginal(self.java.matrix(self.sn.initial_state()))
        return self.network

    def _add_node(self, node: int) -> Any:
        sn, nodes = self.sn, self.lang.nodes
        kind: Any = sn.nodetype[node]
        name, station = sn.nodenames[node], sn.node_to_station[node]
        if kind not in (NodeType.QUEUE, NodeType.DELAY):
            class_name = "ClassSwitch" if kind is NodeType.CLASSSWITCH else kind.name.capitalize()
            return getattr(nodes, class_name)(self.network, name)
        if sn.sched[station] is SchedStrategy.INF:
            return nodes.Delay(self.network, name)
        wanted = _JAR_NAMES.get(sn.sched[station].name, sn.sched[station].name)
        strategy = getattr(self.lang.constant.SchedStrategy, wanted, None)
        if strategy is None:
            raise UnsupportedError(f"LINE's jar cannot take {wanted} scheduling {sn.where(station)}")
        queue = nodes.Queue(self.network, name, strategy)
        queue.setNumberOfServers(int(sn.nservers[station]))
        return queue

    def _add_class(self, index: int, priority: int) -> Any:
        sn, name = self.sn, self.sn.classnames[index]
        if sn.njobs[index] == inf:
            jobclass = self.lang.OpenClass(self.network, name, priority)
        else:
            reference = self.stations[sn.refstat[index]]
            jobclass = self.lang.ClosedClass(self.network, name, float(sn.njobs[index]), reference, priority)
        jobclass.setCompletes(sn.completes[index])
        return jobclass

    def _set_laws(self, station: int) -> None:
        sn, node = self.sn, self.stations[station]
        for index, jobclass in enumerate(self.classes):
            law = self.lang.processes.Disabled()
            if (station, index) in sn.laws:
                law = law_to_java(self.java, sn.laws[station, index], sn.where(station, index))
            if sn.is_source[station]:
                node.setArrival(jobclass, law)
            else:
                node.setService(jobclass, law, float(sn.schedparam[station, index]))

    def _set_limits(self, station: int) -> None:
        sn, node = self.sn, self.stations[station]
        if sn.cap[station] < inf:
            node.setCap(int(sn.cap[station]))
        for jobclass, limit in zip(self.classes, sn.classcap[station].tolist(), strict=True):
            if limit < inf:
                node.setClassCap(jobclass, int(limit))
            if min(limit, sn.cap[station]) < inf and jobclass.getNumberOfJobs() == inf:
                node.setDropRule(jobclass, self.lang.constant.DropStrategy.Drop)
        if station in sn.load_dependence:  # the jar reads one factor for each closed job
            factors, closed_jobs = sn.load_dependence[station], int(sn.njobs[sn.njobs < inf].sum())
            padded = np.pad(factors, (0, max(0, closed_jobs - len(factors))), mode="edge")
            node.setLoadDependence(self.java.matrix(padded))

    def _link(self) -> None:
        sn = self.sn
        leaves_as = {
            pair: np.bincount([after for _, after in route.targets], route.probabilities, sn.nclasses)
            for pair, route in sn.routes.items()
        }
        for node, kind in enumerate(sn.nodetype):
            if kind is NodeType.CLASSSWITCH:
                rows = [
                    leaves_as.get((node, r), unchanged) for r, unchanged in enumerate(np.eye(sn.nclasses))
                ]
                self.nodes[node].setClassSwitchingMatrix(self.lang.ClassSwitchMatrix(self.java.matrix(rows)))
        routing = self.network.initRoutingMatrix()
        for pair, route in sn.routes.items():
            for (target, after), share in zip(route.targets, route.probabilities, strict=True):
                jobclass, probability = self.classes[after], share / leaves_as[pair][after]
                routing.set(jobclass, jobclass, self.nodes[pair[0]], self.nodes[target], probability)
        self.network.link(routing)
        self._set_strategies()

    def _set_strategies(self) -> None:
        for (node, index), route in self.sn.routes.items():
            if route.strategy is RoutingStrategy.PROB:
                continue
            origin, jobclass = self.nodes[node], self.classes[index]
            strategy = getattr(self.lang.constant.RoutingStrategy, route.strategy.name)
            weights = route.turns if route.strategy is RoutingStrategy.WRROBIN else route.probabilities
            for (target, _), weight in zip(route.targets, weights, strict=True):
                origin.setRouting(jobclass, strategy, self.nodes[target], float(weight))
