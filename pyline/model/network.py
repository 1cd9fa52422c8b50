"""The editable model."""

from __future__ import annotations

import copy
from math import inf
from typing import Any

import numpy as np

from pyline import checks, stubs
from pyline.checks import Floats
from pyline.errors import InputError
from pyline.model.builders import Builders
from pyline.model.classes import JobClass
from pyline.model.compile.compiler import compile_network
from pyline.model.nodes import Node, Sink, Source, Station
from pyline.model.specs import RegionSpec
from pyline.model.struct import NetworkStruct


def _copied(settings: dict[Any, Any]) -> dict[Any, Any]:
    """Copy the containers; all else that an element holds is immutable, or is another element."""
    twin = settings.copy()
    for name, value in settings.items():
        if type(value) in (dict, set, list):
            twin[name] = _copied(value) if value and type(value) is dict else value.copy()
    return twin


class Network(stubs.Network, Builders):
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

    stations: list[Station]

    def __init__(self, name: str = "model") -> None:
        super().__init__(name)
        self._compiled: tuple[list[Any], NetworkStruct] | None = None  # with the settings it was made from

    def __repr__(self) -> str:
        return f"Network({self.name!r}: {len(self.nodes)} nodes, {len(self.classes)} classes)"

    def struct(self) -> NetworkStruct:
        """Check the model, and return the frozen form that solvers read."""
        settings: list[Any] = [
            {"name": self.name, "regions": self.regions},
            *map(vars, self.nodes),
            *map(vars, self.classes),
        ]
        compiled = self._compiled
        if compiled is None or compiled[0] != settings:
            compiled = self._compiled = [*map(_copied, settings)], compile_network(self)
        return compiled[1]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_compiled": None}

    def copy(self) -> Network:
        return copy.deepcopy(self)

    def reset(self, hard: bool = False) -> None:
        """LINE scripts call this after an edit. pyline notices edits, so there is nothing to do."""

    reset_struct = refresh_struct = refresh_rates = reset_network = reset

    def add_spec(self, region: RegionSpec) -> None:
        """Add a rule for several nodes together."""
        if not isinstance(region, RegionSpec) or not [*map(self.nodes.position, region.nodes)]:
            raise InputError(f"region must be a RegionSpec with one or more nodes, not {region!r}")
        self.regions.append(region)

    def print_routing_matrix(self) -> None:
        """Print every step that a job can take, with its probability."""
        sn = self.struct()

        def named(node: int, jobclass: int) -> str:
            return f"{sn.nodenames[node]} [{sn.classnames[jobclass]}]"

        for origin, route in sorted(sn.routes.items()):
            for target, probability in zip(route.targets, route.probabilities, strict=True):
                print(f"{named(*origin)} => {named(*target)} : Pr={probability:f}")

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
