"""From a network to a document in LINE's JSON format."""

from __future__ import annotations

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from math import inf
from pathlib import Path
from typing import Any

from pyline.errors import InputError, UnsupportedError
from pyline.files import atomic_path
from pyline.model.classes import ClosedClass, JobClass, SelfLoopingClass
from pyline.model.constants import RoutingStrategy
from pyline.model.io.reader import FORMAT, VERSION
from pyline.model.io.switches import SWITCHES_AGAIN
from pyline.model.json_laws import law_to_json
from pyline.model.network import Network
from pyline.model.nodes import ClassSwitch, Delay, Node, Queue, Station
from pyline.model.specs import Spec

Json = dict[str, Any]


def save_model(model: Network, filename: str | os.PathLike[str]) -> None:
    """Write a network in LINE's JSON format.

    A Replayer's trace is stored in the document and, because LINE reads traces only from files, beside it.
    """
    document = model_to_dict(model)
    with atomic_path(filename) as scratch:
        for parameters in _traces(document["model"]["nodes"]):
            parameters["fileName"] = str(_write_trace(parameters["trace"], Path(filename).resolve()))
        scratch.write_text(json.dumps(document, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def model_to_dict(model: Network) -> Json:
    """Return a network as a document in LINE's JSON format.

    >>> from pyline import *
    >>> model_to_dict(gallery_mm1())["model"]["nodes"][1]["service"]
    {'myClass': {'type': 'Exp', 'params': {'lambda': 2.0}}}
    """
    if not isinstance(model, Network):
        raise InputError(f"model must be a Network, not {model!r}")
    on_links = {switch.index0: switch for switch in model._link_switches.values()}
    nodes = [node for node in model.nodes if node.index0 not in on_links]
    content: Json = {
        "type": "Network",
        "name": model.name,
        "nodes": [_node(model, node) for node in nodes],
        "classes": [_class(jobclass) for jobclass in model.classes],
        "routing": {"type": "matrix", "matrix": _routing_matrix(model, nodes, on_links)},
    }
    for region in model.regions:
        content.setdefault(_key(type(region)), []).append(region.to_json())
    rules = {
        "routingStrategies": _filled({node.name: _strategies(node) for node in nodes}),
        "routingWeights": _filled({node.name: _routing_weights(node) for node in nodes}),
    }
    return {"format": FORMAT, "version": VERSION, "model": content | _filled(rules)}


def _traces(content: Any) -> Iterator[Json]:
    if isinstance(content, dict) and content.get("type") == "Replayer":
        yield content["params"]
    elif isinstance(content, (dict, list)):
        for item in content.values() if isinstance(content, dict) else content:
            yield from _traces(item)


def _write_trace(trace: list[float], beside: Path) -> Path:
    text = "".join(f"{value!r}\n" for value in trace).encode()
    path = beside.with_name(f"{beside.stem}.trace-{hashlib.sha256(text).hexdigest()[:12]}.txt")
    with atomic_path(path) as scratch:
        scratch.write_bytes(text)
    return path


def _filled(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value is not None and value != {}}


def _count(value: float) -> int | str:
    return "Infinity" if value == inf else int(value)


def _by_class(node: Node, values: Mapping[int, Any], convert: Callable[[Any], Any]) -> Json:
    return {node.model.classes[index].name: convert(value) for index, value in sorted(values.items())}


def _node(model: Network, node: Node) -> Json:
    fields: Json = {"name": node.name, "type": _kind(node)}
    if isinstance(node, Queue):
        fields |= _queue(node)
    if isinstance(node, Station):
        fields["service"] = _by_class(node, node.laws, law_to_json)
    if isinstance(node, ClassSwitch):
        if any(max(before, *row) >= len(node.model.classes) for before, row in node.switches.items() if row):
            raise InputError(f"cs_matrix at node {node.name!r} is larger than the number of classes")
        unchanged = {index: {index: 1.0} for index in range(len(node.model.classes))}
        rows = unchanged | node.switches
        fields["classSwitchMatrix"] = _by_class(node, rows, lambda row: _by_class(node, row, float))
        if any(origin == node.index0 for origin, _ in model._link_switches):
            fields[SWITCHES_AGAIN] = True
    specs: Json = {}
    for (kind, jobclass), spec in sorted(node.specs.items(), key=lambda item: item[0][1] or 0):
        if jobclass is None:
            specs[_key(kind)] = spec.to_json()
        else:
            specs.setdefault(_key(kind), {})[node.model.classes[jobclass].name] = spec.to_json()
    return _filled(fields) | specs


def _key(kind: type[Spec]) -> str:
    if "json_key" not in vars(kind):  # under an inherited key it would be read back as its base
        raise UnsupportedError(f"{kind.__name__} has no json_key of its own, so it cannot be saved")
    return kind.json_key


def _kind(node: Node) -> str:
    kind = next(kind for kind in type(node).__mro__ if "node_type" in vars(kind))
    if kind is Node:
        raise UnsupportedError(f"LINE's JSON format cannot hold a {type(node).__name__}, as {node.name!r} is")
    return kind.__name__


def _queue(queue: Queue) -> Json:
    factors, servers = queue.load_dependence, queue.number_of_servers
    limits = {index: limit for index, limit in queue.class_capacities.items() if limit < inf}
    return {
        "scheduling": queue.sched_strategy.name,
        "servers": None if isinstance(queue, Delay) or servers == 1 else _count(servers),
        "buffer": None if queue.capacity == inf else int(queue.capacity),
        "classCap": _by_class(queue, limits, int),
        "schedParams": _by_class(queue, queue.weights, float),
        "loadDependence": None if factors is None else {"type": "loadDependent", "scaling": list(factors)},
        "initialState": queue.state and list(queue.state),
        "startedJobs": queue.started and list(queue.started),
    }


def _class(jobclass: JobClass) -> Json:
    if "," in jobclass.name or jobclass.name != jobclass.name.strip():
        raise UnsupportedError(
            f"LINE's JSON format cannot hold the class name {jobclass.name!r}: remove commas and outer spaces"
        )
    fields: Json = {"name": jobclass.name, "type": "Open"}
    if isinstance(jobclass, ClosedClass) and jobclass.reference_station is not None:
        fields["type"] = "SelfLooping" if isinstance(jobclass, SelfLoopingClass) else "Closed"
        fields |= {"population": int(jobclass.population), "refNode": jobclass.reference_station.name}
    if jobclass.priority:
        is_whole = float(jobclass.priority).is_integer()
        fields["priority"] = int(jobclass.priority) if is_whole else jobclass.priority
    if not jobclass.completes:
        fields["completes"] = False
    return fields


def _shares(node: Node, jobclass: JobClass) -> dict[int, float]:
    """The share of a class's jobs that goes to each next node; equal shares under JSQ."""
    if isinstance(jobclass, SelfLoopingClass):
        return {node.index0: 1.0} if node is jobclass.reference_station else {}
    weights = node.successors(jobclass.index0)
    if node._strategy(jobclass.index0) is RoutingStrategy.PROB:
        return weights
    total = sum(weights.values())
    return {target: weight / total for target, weight in weights.items() if node.admits(jobclass.index0)}


def _routing_matrix(model: Network, nodes: list[Node], on_links: Mapping[int, ClassSwitch]) -> Json:
    """The format has no ClassSwitch nodes on links: their switches go back into the matrix."""
    matrix: Json = defaultdict(dict)
    for jobclass in model.classes:
        for node in nodes:
            for target, share in sorted(_shares(node, jobclass).items()):
                steps = [(jobclass.index0, target, share)]
                if target in on_links:
                    switch = on_links[target]
                    steps = [
                        (after, end, share * switched * onward)
                        for after, switched in switch.switches.get(jobclass.index0, {}).items()
                        for end, onward in switch.probabilities[after].items()
                    ]
                for after, end, probability in steps:
                    row = matrix[f"{jobclass.name},{model.classes[after].name}"].setdefault(node.name, {})
                    row[model.nodes[end].name] = row.get(model.nodes[end].name, 0.0) + probability
    return dict(matrix)


def _strategies(node: Node) -> Json:
    """RAND is left to the matrix, since LINE would spread a class over the links of other classes too."""
    rules = {index: rule for index, rule in node.strategies.items() if rule > RoutingStrategy.PROB}
    return _by_class(node, rules, lambda rule: rule.name)


def _routing_weights(node: Node) -> Json:
    in_use = {
        index: weights
        for index, weights in node.routing_weights.items()
        if node.strategies.get(index) is RoutingStrategy.WRROBIN
    }
    nodes = node.model.nodes
    return _by_class(node, in_use, lambda weights: {nodes[i].name: weight for i, weight in weights.items()})
