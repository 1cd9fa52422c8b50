"""Job classes."""

from __future__ import annotations

from math import inf
from typing import Any

from pyline import checks, stubs
from pyline.errors import InputError
from pyline.model.element import Element, Parts


class JobClass(stubs.JobClass, Element):
    """Jobs that share their service laws and routing. A lower priority number is served first."""

    population: float = inf
    reference_station: Any = None  # a Station, if the class is closed
    priority: float
    completes: bool  # whether passing the reference station ends a cycle of the chain

    def __init__(self, model: Parts, name: str, prio: int = 0) -> None:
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


class OpenClass(stubs.OpenClass, JobClass):
    """Jobs that arrive from the Source and leave through the Sink."""

    def set_population(self, njobs: int) -> None:
        raise InputError(f"class {self.name!r} is open, so it has no population; use a ClosedClass")


class ClosedClass(stubs.ClosedClass, JobClass):
    """A fixed number of jobs, which start at the reference station `refstat`."""

    def __init__(self, model: Parts, name: str, njobs: int, refstat: Element, prio: int = 0) -> None:
        self._set(
            population=checks.count(f"njobs of class {name!r}", njobs),
            reference_station=_station(model, f"refstat of class {name!r}", refstat),
        )
        super().__init__(model, name, prio)

    def set_number_of_jobs(self, njobs: int) -> None:
        self._set(population=checks.count(f"njobs of class {self.name!r}", njobs))

    set_population = set_number_of_jobs

    def set_reference_station(self, station: Element) -> None:
        self._set(reference_station=_station(self.model, "station", station))


class SelfLoopingClass(ClosedClass):
    """Closed jobs that never leave their reference station."""


def _station(model: Parts, name: str, station: Element) -> Element:
    if not any(station is other for other in model.stations):
        raise InputError(f"{name} must be a Station of network {model.name!r}, not {station!r}")
    return station
