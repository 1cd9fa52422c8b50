"""Specs for the tests alone, which reach the engine's mechanisms through its builder."""

from dataclasses import dataclass
from math import inf

from pyline import Node
from pyline.distributions import Distribution
from pyline.engines.jobs import LOWERINGS
from pyline.model.specs import ClassFeature, NodeSpec, StationFeature


@dataclass(frozen=True)
class Outages(StationFeature):
    up: Distribution
    down: Distribution
    name = "outages"


@LOWERINGS.register(Outages)
def lower_outages(build, station, spec):
    build.add_modes(station, [spec.up, spec.down], speeds=[1, 0])


@dataclass(frozen=True)
class Holding(ClassFeature):
    name = "blocking after service"


@LOWERINGS.register(Holding)
def lower_holding(build, pair, spec):
    build.block_after_service(pair)


@dataclass(frozen=True)
class Teams(StationFeature):
    """Each team is (servers, speeds by class). The first may have `shifts`, or random `modes`."""

    teams: tuple
    shifts: dict | None = None
    modes: dict | None = None
    name = "teams"


@LOWERINGS.register(Teams)
def lower_teams(build, station, spec):
    first, *_ = [build.add_group(station, servers, speeds) for servers, speeds in spec.teams]
    if spec.shifts:
        build.add_shifts(station, group=first, **spec.shifts)
    if spec.modes:
        build.add_modes(station, group=first, **spec.modes)


@dataclass(frozen=True)
class Splitting(NodeSpec):
    name = "a fork"


@dataclass(frozen=True)
class Gathering(NodeSpec):
    quorum: float
    name = "a join"


LOWERINGS.register(Splitting)(lambda build, node, spec: None)  # its route says it all
LOWERINGS.register(Gathering)(lambda build, node, spec: build.add_join(node, spec.quorum))


class Fork(Node):
    def __init__(self, model, name, copies=1.0):
        super().__init__(model, name)
        self._set(copies=copies)
        self.set_spec(Splitting())

    def route(self, jobclass):
        route = self._route_to_all(jobclass)
        return route._replace(probabilities=(self.copies,) * len(route.targets))


class Join(Node):
    def __init__(self, model, name, quorum=inf):
        super().__init__(model, name)
        self.set_spec(Gathering(quorum))
