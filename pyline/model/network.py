"""The editable model."""

from __future__ import annotations

import copy
from collections import defaultdict
from math import inf
from typing import Any, TypeVar

import numpy as np

from pyline import checks
from pyline.checks import Floats
from pyline.errors import InputError
from pyline.model.builders import Builders
from pyline.model.classes import JobClass
from pyline.model.compiler import compile_network
from pyline.model.element import Element, Roster
from pyline.model.nodes import ClassSwitch, Node, Sink, Source, Station
from pyline.model.routing import RoutingMatrix, as_routing_matrix, serial_routing
from pyline.model.struct import NetworkStruct

Kind = TypeVar("Kind", bound=Element)


def _copied(settings: dict[Any, Any]) -> dict[Any, Any]:
    """Copy the containers; all else that an element holds is immutable, or is another element."""
    twin = settings.copy()
    for name, value in settings.items():
        if type(value) in (dict, set, list):
            twin[name] = _copied(value) if value and type(value) is dict else value.copy()
    return twin


class Network(Builders):
    """A queueing network. Nodes and classes join it when they are created.

    >>> from pyline import *
    >>> model = Network("M/M/1")
    >>> source, queue, sink = Source(model, "In"), Queue(model, "Server"), Sink(model, "Out")
    >>> jobs = OpenClass(model, "Jobs")
    >>> source.set_arrival(jobs, Exp(1))
    >>> queue.set_service(jobs, Exp(2))
    >>> model.link(Network.serial_routing(source, queue, sink))
    >>> model.getNumberOfStations()
    2
    """

    name: str
    nodes: Roster
    classes: Roster
    stations: list[Station]

    serial_routing = staticmethod(serial_routing)
    self_routing = staticmethod(serial_routing)

    def __init__(self, name: str = "model") -> None:
        self.name = str(name)
        self.nodes = Roster("node")
        self.classes = Roster("class")
        self.stations = []
        self._link_switches: dict[tuple[int, int], ClassSwitch] = {}
        self._compiled: tuple[list[Any], NetworkStruct] | None = None  # with the settings it was made from

    def __repr__(self) -> str:
        return f"Network({self.name!r}: {len(self.nodes)} nodes, {len(self.classes)} classes)"

    def own(self, name: str, element: Any, kind: type[Kind]) -> Kind:
        """Return the argument called `name` if it is an element of this kind in this network."""
        if isinstance(element, kind) and element.model is self:
            return element
        raise InputError(f"{name} must be a {kind.__name__} of network {self.name!r}, not {element!r}")

    def struct(self) -> NetworkStruct:
        """Check the model, and return the frozen form that solvers read."""
        settings: list[Any] = [self.name, *map(vars, self.nodes), *map(vars, self.classes)]
        compiled = self._compiled
        if compiled is None or compiled[0] != settings:
            compiled = self._compiled = [self.name, *map(_copied, settings[1:])], compile_network(self)
        return compiled[1]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_compiled": None}

    def copy(self) -> Network:
        return copy.deepcopy(self)

    def reset(self, hard: bool = False) -> None:
        """LINE scripts call this after an edit. pyline notices edits, so there is nothing to do."""

    reset_struct = refresh_struct = refresh_rates = reset_network = reset

    # Routing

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
        for classes, links in as_routing_matrix(self, routing_matrix).cells.items():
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

    def print_routing_matrix(self) -> None:
        """Print every step that a job can take, with its probability."""
        sn = self.struct()

        def place(node: int, jobclass: int) -> str:
            return f"{sn.nodenames[node]} [{sn.classnames[jobclass]}]"

        for origin, route in sorted(sn.routes.items()):
            for target, probability in zip(route.targets, route.probabilities, strict=True):
                print(f"{place(*origin)} => {place(*target)} : Pr={probability:f}")

    # Initial state

    def init_default(self) -> None:
        """Start closed jobs at their reference stations, and with no open job."""
        for station in self.stations:
            station.set_state(None)

    def init_from_marginal(self, n: Any) -> None:
        """Start with `n[i][r]` jobs of class r at station i."""
        for station, jobs in zip(self.stations, self._by_station("n", n), strict=True):
            station.set_state(jobs)

    def init_from_marginal_and_started(self, n: Any, s: Any) -> None:
        """As `init_from_marginal`, with `s[i][r]` of those jobs first in line for the servers."""
        started = self._by_station("s", s)
        if (started > self._by_station("n", n)).any():
            raise InputError("s must not exceed n: more jobs are started than are present")
        self.init_from_marginal(n)
        for station, jobs in zip(self.stations, started.tolist(), strict=True):
            station.started = [checks.count("s", count) for count in jobs]

    init_from_marginal_and_running = init_from_marginal_and_started

    def _by_station(self, name: str, counts: Any) -> Floats:
        shape = (len(self.stations), len(self.classes))
        values = np.array(counts, dtype=object, ndmin=1)
        if values.shape != shape and not (shape[1] == 1 and values.shape == shape[:1]):
            raise InputError(f"{name} must be stations by classes, {shape}, not {values.shape}")
        values = values.reshape(shape)
        values[[isinstance(station, Source) for station in self.stations]] = 0  # LINE writes inf there
        return checks.array(name, values, minimum=0)

    def state(self) -> list[np.ndarray]:
        """Return the initial jobs per class, as a one-row matrix for each station."""
        return list(self.struct().initial_state()[:, np.newaxis])

    def tran_handles(self) -> tuple[str, str, str]:
        """Name the three results of a solver's `tran_avg`."""
        return "QLen", "Util", "Tput"

    # Inspection. Indices count from 1, as in LINE.

    def number_of_nodes(self) -> int:
        return len(self.nodes)

    def number_of_stations(self) -> int:
        return len(self.stations)

    def number_of_classes(self) -> int:
        return len(self.classes)

    def number_of_chains(self) -> int:
        return self.struct().nchains

    def number_of_jobs(self) -> Floats:
        return np.array([jobclass.population for jobclass in self.classes], dtype=float)

    def node_names(self) -> list[str]:
        return [node.name for node in self.nodes]

    def station_names(self) -> list[str]:
        return [station.name for station in self.stations]

    def class_names(self) -> list[str]:
        return [jobclass.name for jobclass in self.classes]

    def node_by_name(self, name: str) -> Node | None:
        return self.nodes.by_name.get(name)

    def station_by_name(self, name: str) -> Station | None:
        node = self.node_by_name(name)
        return node if isinstance(node, Station) else None

    def class_by_name(self, name: str) -> JobClass | None:
        return self.classes.by_name.get(name)

    def node_index(self, node: Node | str) -> int:
        return self.nodes.position(node) + 1

    def station_index(self, station: Station | str) -> int:
        return self.own("station", self.nodes[self.nodes.position(station)], Station).station_index

    def class_index(self, jobclass: JobClass | str) -> int:
        return self.classes.position(jobclass) + 1

    def source(self) -> Source | None:
        return next((node for node in self.nodes if isinstance(node, Source)), None)

    def sink(self) -> Sink | None:
        return next((node for node in self.nodes if isinstance(node, Sink)), None)

    def has_open_classes(self) -> bool:
        return any(jobclass.population == inf for jobclass in self.classes)

    def has_closed_classes(self) -> bool:
        return any(jobclass.population < inf for jobclass in self.classes)
