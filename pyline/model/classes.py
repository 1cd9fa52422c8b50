"""Job classes."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

from pyline import checks
from pyline.errors import InputError
from pyline.model.element import Element
from pyline.model.nodes import Station

if TYPE_CHECKING:
    from pyline.model.network import Network


class JobClass(Element):
    """Jobs that share their service laws and routing. A lower priority number is served first."""

    population: float = inf
    reference_station: Station | None = None
    priority: float
    completes: bool  # whether passing the reference station ends a cycle of the chain

    def __init__(self, model: Network, name: str, prio: int = 0) -> None:
        self.set_priority(prio)
        self.set_completes(True)
        super().__init__(model, name, model.classes)

    def set_priority(self, value: int) -> None:
        self._set(priority=checks.finite("priority", value))

    def set_completes(self, value: bool) -> None:
        self._set(completes=bool(value))

    def number_of_jobs(self) -> float:
        return self.population

    def __index__(self) -> int:
        return self.index0


class OpenClass(JobClass):
    """Jobs that arrive from the Source and leave through the Sink."""

    def set_population(self, njobs: int) -> None:
        raise InputError(f"class {self.name!r} is open, so it has no population; use a ClosedClass")


class ClosedClass(JobClass):
    """A fixed number of jobs, which start at the reference station `refstat`."""

    def __init__(self, model: Network, name: str, njobs: int, refstat: Station, prio: int = 0) -> None:
        self._set(
            population=checks.count(f"njobs of class {name!r}", njobs),
            reference_station=model.own(f"refstat of class {name!r}", refstat, Station),
        )
        super().__init__(model, name, prio)

    def set_number_of_jobs(self, njobs: int) -> None:
        self._set(population=checks.count(f"njobs of class {self.name!r}", njobs))

    set_population = set_number_of_jobs

    def set_reference_station(self, station: Station) -> None:
        self._set(reference_station=self.model.own("station", station, Station))


class SelfLoopingClass(ClosedClass):
    """Closed jobs that never leave their reference station."""
