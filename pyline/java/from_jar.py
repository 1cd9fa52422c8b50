"""Reading a network out of LINE's jar."""

from __future__ import annotations

from math import inf
from typing import Any

from pyline.distributions import Disabled
from pyline.distributions.java_laws import native_law
from pyline.errors import InputError, UnsupportedError
from pyline.java.generations import Generation
from pyline.java.jvm import start
from pyline.java_objects import native
from pyline.model import (
    ClassSwitch,
    ClosedClass,
    Delay,
    JobClass,
    Network,
    Node,
    OpenClass,
    Queue,
    Router,
    SelfLoopingClass,
    Sink,
    Source,
)
from pyline.model.io.states import set_line_state

_PLAIN_NODES = {kind.__name__: kind for kind in (Source, Sink, Delay, Router, ClassSwitch)}
_CLOSED_CLASSES = {kind.__name__: kind for kind in (ClosedClass, SelfLoopingClass)}
_BLOCKING = {"BlockingAfterService": "BAS", "BlockingBeforeService": "BBS", "ReServiceOnRejection": "RSRD"}
_UNLIMITED = 2**31 - 1


def from_java(network: Any) -> Network:
    """Return a `jline.lang.Network` as a pyline Network, or raise an error naming what pyline lacks."""
    java = start()
    if not isinstance(network, java.jline.lang.Network):
        raise InputError(f"network must be a jline.lang.Network, not {network!r}")
    with java.errors("describe the network"):
        if network.getRegions():
            raise UnsupportedError("pyline has no finite capacity regions")
        model = Network(str(network.getName()))
        nodes = {_add_node(model, theirs): theirs for theirs in network.getNodes()}
        priorities = java.generation.renumber([int(theirs.getPriority()) for theirs in network.getClasses()])
        classes = {
            _add_class(model, theirs, priority): theirs
            for theirs, priority in zip(network.getClasses(), priorities, strict=True)
        }
        for node, theirs in nodes.items():
            _read_node(node, theirs, classes)
        for origin, row in enumerate(native(network.getConnectionMatrix())):
            for target in row.nonzero()[0]:
                model.add_link(model.nodes[origin], model.nodes[target])
        for node, theirs in nodes.items():
            _read_routing(node, theirs)
            if isinstance(node, Queue) and not theirs.getState().isEmpty():
                row = native(theirs.getState())[0]
                # The jar appends variables for MAP phases and round-robin pointers.
                variables = int(native(network.getStruct(False).nvars)[node.index0].sum())
                set_line_state(node, row[: len(row) - variables])
    return model


def _kind(java_object: Any) -> str:
    return str(java_object.getClass().getSimpleName())


def _limit(value: float) -> float:
    return inf if value >= _UNLIMITED else value


def _refuse_unread(theirs: Any) -> None:
    if feature := Generation.unread_feature(theirs):
        raise UnsupportedError(f"pyline cannot read the {feature} of {str(theirs.getName())!r} from the jar")


def _add_node(model: Network, theirs: Any) -> Node:
    kind, name = _kind(theirs), str(theirs.getName())
    if kind == "Queue":
        return Queue(model, name, str(theirs.getSchedStrategy().name()))  # type: ignore[arg-type]
    if kind not in _PLAIN_NODES:
        raise UnsupportedError(f"pyline has no {kind} nodes, as {name!r} is")
    return _PLAIN_NODES[kind](model, name)


def _add_class(model: Network, theirs: Any, priority: int) -> JobClass:
    kind, name = _kind(theirs), str(theirs.getName())
    _refuse_unread(theirs)
    if kind == "OpenClass":
        jobclass: JobClass = OpenClass(model, name, priority)
    elif kind in _CLOSED_CLASSES:
        reference = model.nodes.by_name[str(theirs.getReferenceStation().getName())]
        jobclass = _CLOSED_CLASSES[kind](model, name, theirs.getPopulation(), reference, priority)
    else:
        raise UnsupportedError(f"pyline has no {kind}, as {name!r} is")
    jobclass.set_completes(theirs.getCompletes())
    return jobclass


def _read_node(node: Node, theirs: Any, classes: dict[JobClass, Any]) -> None:
    if isinstance(node, Source):
        for jobclass, key in classes.items():
            node.set_arrival(jobclass, theirs.getArrivalDistribution(key))
    elif isinstance(node, Queue):
        _read_queue(node, theirs, classes)
    elif isinstance(node, ClassSwitch):
        indices = range(len(classes))
        node.set_class_switching_matrix(
            [[theirs.getServer().applyCsFun(r, s) for s in indices] for r in indices]
        )


def _read_queue(queue: Queue, theirs: Any, classes: dict[JobClass, Any]) -> None:
    _refuse_unread(theirs)
    if not isinstance(queue, Delay):
        queue.set_number_of_servers(_limit(theirs.getNumberOfServers()))
    queue.set_capacity(_limit(theirs.getCap()))
    factors = theirs.getLimitedLoadDependence()
    if factors is not None and not factors.isEmpty():
        queue.set_load_dependence(native(factors))
    for jobclass, key in classes.items():
        law = native_law(f"the service at {queue}", theirs.getServiceProcess(key))
        if not isinstance(law, Disabled):
            queue.set_service(jobclass, law, theirs.getSchedStrategyPar(key) or None)
            if _limit(theirs.getClassCap(key)) < queue.capacity:
                queue.set_class_capacity(jobclass, theirs.getClassCap(key))
            if rule := _BLOCKING.get(str(theirs.getDropRule(key))):
                queue.set_drop_rule(jobclass, rule)  # type: ignore[arg-type]
            _read_impatience(queue, jobclass, theirs, key)


def _read_impatience(queue: Queue, jobclass: JobClass, theirs: Any, key: Any) -> None:
    if Generation.has(theirs, "Patience", key) and not isinstance(queue, Delay):  # where nobody waits
        queue.set_patience(jobclass, theirs.getPatience(key))
    if Generation.has(theirs, "Balking", key):
        thresholds = [
            (step.getMinJobs(), _limit(step.getMaxJobs()), step.getProbability())
            for step in theirs.getBalkingThresholds(key)
        ]
        queue.set_balking(jobclass, str(theirs.getBalkingStrategy(key).name()), thresholds)  # type: ignore[arg-type]
    if Generation.has(theirs, "Retrial", key):
        queue.set_retrial(
            jobclass, theirs.getRetrialDelayDistribution(key), theirs.getMaxRetrialAttempts(key)
        )


def _read_routing(node: Node, theirs: Any) -> None:
    """The jar keeps a rule for each link, and marks only the first when a class gets a new strategy."""
    strategies: dict[JobClass, Any] = {}
    for rule in theirs.getOutputStrategies():
        jobclass = node.model.classes.by_name[str(rule.getJobClass().getName())]
        strategy = str(rule.getRoutingStrategy().name())
        if rule.getDestination() is None:
            strategies.setdefault(jobclass, strategy)
            continue
        if strategies.get(jobclass) in (None, "DISABLED"):
            strategies[jobclass] = strategy
        target = node.model.nodes.by_name[str(rule.getDestination().getName())]
        set_share = node.set_routing_weight if strategy == "WRROBIN" else node.set_prob_routing
        set_share(jobclass, target, rule.getProbability())
    for jobclass, strategy in strategies.items():
        node.set_routing(jobclass, strategy)  # type: ignore[arg-type]
