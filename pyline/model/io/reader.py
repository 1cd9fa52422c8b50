"""From a document in LINE's JSON format to a network."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterator
from math import inf
from pathlib import Path
from typing import Any

from pyline import checks
from pyline.errors import InputError, UnsupportedError
from pyline.model.classes import ClosedClass, JobClass, OpenClass, SelfLoopingClass
from pyline.model.constants import DropStrategy, RoutingStrategy, SchedStrategy
from pyline.model.features import Patience, Retrial
from pyline.model.io.states import read_state
from pyline.model.io.switches import SWITCHES_AGAIN, is_applied_twice, may_be_lines
from pyline.model.json_fields import Fields
from pyline.model.json_laws import law_from_json
from pyline.model.network import Network
from pyline.model.nodes import ClassSwitch, Delay, Node, Queue, Sink, Source
from pyline.model.routing import RoutingMatrix
from pyline.model.specs import ClassFeature, RegionSpec, Spec

FORMAT, VERSION = "line-model", "1.0"

_CLOSED_CLASSES = {"Closed": ClosedClass, "SelfLooping": SelfLoopingClass}
_DROP_RULES = {
    "drop": DropStrategy.DROP,
    "waitingQueue": DropStrategy.WAITQ,
    "blockingAfterService": DropStrategy.BAS,
    "retrial": DropStrategy.RETRIAL,
    "retrialWithLimit": DropStrategy.RETRIAL_WITH_LIMIT,
}


def load_model(filename: str | os.PathLike[str]) -> Network:
    """Read a network that pyline or LINE saved. A feature that pyline lacks is refused by name."""
    path = Path(filename)
    try:
        text = path.read_bytes()
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except OSError as error:
        raise InputError(f"cannot read {filename}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{filename} is not valid JSON: {error}") from None
    return _read_document(document, path.parent, text.endswith(b"\n"))


def model_from_dict(doc: dict[str, Any]) -> Network:
    """Build the network that a document in LINE's JSON format describes."""
    return _read_document(doc, Path())


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = dict(pairs)
    if len(content) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the field {key!r} appears twice in one object")
    return content


def _read_document(content: Any, folder: Path, ends_in_newline: bool = False) -> Network:
    document = Fields(content, "the document", folder)
    found, version = document.take("format", str, FORMAT), document.take("version", str, VERSION)
    if found != FORMAT or version.partition(".")[0] != VERSION.partition(".")[0]:
        raise InputError(f"pyline reads format {FORMAT!r} version {VERSION}, not {found!r} version {version}")
    fields = document.part("model", required=True) if not document.has("nodes") else document
    fields.where = "the model"
    kind = fields.kind(["Network"])
    if kind != "Network":
        raise UnsupportedError(f"pyline has no {kind} models; it reads the type 'Network'")
    model = _Reader(fields).read(ends_in_newline)
    document.refuse_unread()
    return model


class _Reader:
    def __init__(self, fields: Fields) -> None:
        self.fields, self.spec_kinds = fields, list(Spec.kinds())
        self.node_kinds = {kind.__name__: kind for kind in _node_kinds(Node)}
        self.model = Network(fields.take("name", str, "model"))

    def read(self, ends_in_newline: bool) -> Network:
        nodes = {self._add_node(fields): fields for fields in self.fields.parts("nodes")}
        for fields in self.fields.parts("classes"):
            self._add_class(fields)
        for node, fields in nodes.items():
            if isinstance(node, Source):
                for jobclass, laws in self._by_class(fields, "service"):
                    node.set_arrival(jobclass, law_from_json(laws, jobclass.name))
            elif isinstance(node, Queue):
                self._read_service(node, fields)
            elif isinstance(node, ClassSwitch):
                self._read_switches(node, fields)
            self._read_specs(node, fields)
            if isinstance(node, Queue):
                self._read_room(node, fields)
        for kind in self.spec_kinds:
            is_given = issubclass(kind, RegionSpec) and self.fields.has(kind.json_key)
            for fields in self.fields.parts(kind.json_key) if is_given else ():
                self.model.add_spec(_spec(kind, fields))
        routing = self._routing_matrix()
        for node, fields in nodes.items():
            if isinstance(node, ClassSwitch) and not fields.take(SWITCHES_AGAIN, bool, False):
                _refuse_double_switch(node, routing, ends_in_newline)
        self.model.link(routing)
        self._read_routing_strategies()
        for node, fields in nodes.items():
            read_state(node, fields)
        return self.model

    def _node(self, name: str, fields: Fields) -> Any:
        with fields.located():
            return self.model.nodes[self.model.nodes.position(name)]

    def _class(self, name: str, fields: Fields) -> JobClass:
        with fields.located():
            return self.model.classes[self.model.classes.position(name)]

    def _by_class(self, fields: Fields, key: str) -> Iterator[tuple[JobClass, Fields]]:
        """Yield each class that the table under `key` names, with that table."""
        table = fields.part(key)
        return ((self._class(name, table), table) for name in table)

    def _by_node(self, fields: Fields, key: str) -> Iterator[tuple[Node, Fields]]:
        table = fields.part(key)
        return ((self._node(name, table), table) for name in table)

    def _add_node(self, fields: Fields) -> Node:
        name = fields.take("name", str)
        fields.where = f"node {name!r}"
        kinds = self.node_kinds
        kind = fields.kind(kinds)
        if kind not in kinds:
            raise UnsupportedError(f"pyline has no {kind} nodes, as {name!r} is; it has {', '.join(kinds)}")
        with fields.located():
            node = kinds[kind](self.model, name)
            if type(node) is Queue:
                node.set_sched_strategy(fields.take("scheduling", str, "FCFS"))
            elif type(node) is Delay:
                checks.choice("scheduling", fields.take("scheduling", str, "INF"), ["INF"])
        return node

    def _add_class(self, fields: Fields) -> None:
        name = fields.take("name", str)
        fields.where = f"class {name!r}"
        kind, priority = fields.kind(["Open", *_CLOSED_CLASSES]), fields.number("priority", 0)
        with fields.located():
            if kind == "Open":
                jobclass: JobClass = OpenClass(self.model, name, priority)
                if fields.has("refNode"):
                    self.model.own("refNode", self._node(fields.take("refNode", str), fields), Source)
            elif kind in _CLOSED_CLASSES:
                reference = self._node(fields.take("refNode", str), fields)
                jobclass = _CLOSED_CLASSES[kind](
                    self.model, name, fields.number("population"), reference, priority
                )
            else:
                raise UnsupportedError(f"pyline has no {kind} classes, as {name!r} is; use Open or Closed")
        jobclass.set_completes(fields.take("completes", bool, True))
        if fields.has("patience"):  # the default for every queue
            patience = Patience.from_json(fields, "patience")
            for station in self.model.stations:
                if type(station) is Queue:
                    station.set_spec(patience, jobclass)

    def _read_service(self, queue: Queue, fields: Fields) -> None:
        for jobclass, laws in self._by_class(fields, "service"):
            queue.set_service(jobclass, law_from_json(laws, jobclass.name))
        for jobclass, weights in self._by_class(fields, "schedParams"):
            weight = weights.number(jobclass.name)
            if weight or queue.admits(jobclass.index0):  # LINE writes zeros for the classes that never come
                queue.set_strategy_param(jobclass, weight)
        if not fields.has("servers", dict):  # which is a schedule
            servers = fields.number("servers", 1)
            queue.set_number_of_servers(inf if queue.sched_strategy is SchedStrategy.INF else servers)
        if fields.has("loadDependence"):
            dependence = fields.part("loadDependence")
            with dependence.located():
                checks.choice("type", dependence.take("type", str, "loadDependent"), ["loadDependent"])
            queue.set_load_dependence(dependence.take("scaling", list))

    def _read_room(self, queue: Queue, fields: Fields) -> None:
        queue.set_capacity(fields.number("buffer", inf))
        for jobclass, limits in self._by_class(fields, "classCap"):
            limit = limits.number(jobclass.name)
            if limit or queue.admits(jobclass.index0):
                queue.set_class_capacity(jobclass, limit)
        for jobclass, rules in self._by_class(fields, "dropRule"):
            with rules.located():
                rule = _DROP_RULES[checks.choice("the rule", rules.take(jobclass.name, str), _DROP_RULES)]
            can_fill = min(queue.capacity, queue.class_capacity(jobclass)) < inf and queue.admits(
                jobclass.index0
            )
            if can_fill and not (rule >= DropStrategy.RETRIAL and (Retrial, jobclass.index0) in queue.specs):
                queue.set_drop_rule(jobclass, rule)

    def _read_specs(self, node: Node, fields: Fields) -> None:
        for kind in self.spec_kinds:
            if not fields.has(kind.json_key) or not issubclass(kind, node.takes):
                continue
            if issubclass(kind, ClassFeature):
                for jobclass, table in self._by_class(fields, kind.json_key):
                    node.set_spec(_spec(kind, table.part(jobclass.name)), jobclass)
            else:
                node.set_spec(_spec(kind, fields.part(kind.json_key)))

    def _read_switches(self, switch: ClassSwitch, fields: Fields) -> None:
        if fields.has("csMatrix"):
            switch.set_class_switching_matrix(fields.take("csMatrix", list))
        for before, rows in self._by_class(fields, "classSwitchMatrix"):
            row = {}
            for after, table in self._by_class(rows, before.name):
                row[after.index0] = checks.probability(
                    f"{after.name!r} of {table.where}", table.number(after.name)
                )
            switch.switches[before.index0] = {after: share for after, share in row.items() if share}

    def _routing_matrix(self) -> RoutingMatrix:
        routing = self.fields.part("routing")
        with routing.located():
            checks.choice("type", routing.take("type", str, "matrix"), ["matrix"])
        matrix, blocks = self.model.init_routing_matrix(), routing.part("matrix")
        for key in blocks:
            names = str(key).split(",")
            if len(names) != 2:
                raise InputError(f"the keys of {blocks.where} must be like 'FromClass,ToClass', not {key!r}")
            before, after = (self._class(name.strip(), blocks) for name in names)
            for origin, rows in self._by_node(blocks, key):
                for target, row in self._by_node(rows, origin.name):
                    probability = row.number(target.name)
                    if not (isinstance(origin, Sink) and isinstance(target, Source)):  # LINE's closing link
                        matrix.set(before, after, origin, target, probability)
        return matrix

    def _read_routing_strategies(self) -> None:
        for node, table in self._by_node(self.fields, "routingStrategies"):
            for jobclass, strategies in self._by_class(table, node.name):
                with strategies.located():
                    node.set_routing(jobclass, strategies.take(jobclass.name, str))
        for node, table in self._by_node(self.fields, "routingWeights"):
            for jobclass, by_class in self._by_class(table, node.name):
                for target, weights in self._by_node(by_class, jobclass.name):
                    node.set_routing(jobclass, RoutingStrategy.WRROBIN, target, weights.number(target.name))


def _node_kinds(family: type[Node]) -> Iterator[type[Node]]:
    """The kinds of node that the format can hold: those that declare a `node_type`."""
    for kind in family.__subclasses__():
        if "node_type" in vars(kind):
            yield kind
        yield from _node_kinds(kind)


def _spec(kind: Any, fields: Fields) -> Any:
    with fields.located():
        return kind.from_json(fields)


def _refuse_double_switch(switch: ClassSwitch, routing: RoutingMatrix, ends_in_newline: bool) -> None:
    if may_be_lines(routing, ends_in_newline) and is_applied_twice(switch, routing):
        raise InputError(
            f"the class switch at node {switch.name!r} is applied twice, by the node and by the routing out "
            "of it, as LINE writes a model that also switches class on a link. Delete the node's "
            f"'classSwitchMatrix' to apply it once, or give the node \"{SWITCHES_AGAIN}\": true to keep both"
        )
