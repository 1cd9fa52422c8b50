"""Specs: the frozen values that say what a node, a station or a region does beyond the plain model.

A spec holds its data, its checks and its JSON form. Each engine has a table of the specs that it can lower,
and each other solver a list of those that it handles, so a new spec is refused until it is added there.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from pyline.distributions import Disabled, Distribution, as_distribution
from pyline.model.json_fields import Fields
from pyline.model.json_laws import law_from_json, law_to_json


@dataclass(frozen=True)
class Spec:
    """A subclass checks its fields in `__post_init__`. By default JSON has them under their own names."""

    name: ClassVar[str]  # for messages, as in "MVA cannot handle balking"
    json_key: ClassVar[str]

    def __post_init__(self) -> None:
        for field in filter(_holds_law, dataclasses.fields(self)):
            self._store(**{field.name: as_distribution(self.name, getattr(self, field.name))})

    def _store(self, **checked: Any) -> None:
        self.__dict__.update(checked)

    @property
    def laws(self) -> list[Distribution]:
        return [value for value in vars(self).values() if isinstance(value, Distribution)]

    @property
    def is_void(self) -> bool:
        """Whether setting it only takes away an earlier spec of its kind."""
        return any(isinstance(law, Disabled) for law in self.laws)

    def to_json(self) -> dict[str, Any]:
        values = vars(self).items()
        return {
            key: law_to_json(value) if isinstance(value, Distribution) else value for key, value in values
        }

    @classmethod
    def from_json(cls, fields: Fields) -> Self:
        def read(field: dataclasses.Field) -> Any:
            return law_from_json(fields, field.name) if _holds_law(field) else fields.take(field.name)

        return cls(*map(read, dataclasses.fields(cls)))

    @classmethod
    def kinds(cls) -> Iterator[Any]:
        """The subclasses that can be set on a model."""
        for kind in cls.__subclasses__():
            if "json_key" in vars(kind):
                yield kind
            yield from kind.kinds()


def _holds_law(field: dataclasses.Field) -> bool:
    return field.type in (Distribution, "Distribution")


class NodeSpec(Spec):
    """What a new kind of node does. The struct keys it by the node."""


class UnknownNode(NodeSpec):
    """Stands in for the spec of a node that has none."""

    name = "a node of an unknown kind"


@dataclass(frozen=True)
class RegionSpec(Spec):
    """A rule for several nodes together, given by their names. The struct keys it by its order."""

    nodes: tuple[str, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store(nodes=tuple(getattr(node, "name", node) for node in self.nodes))

    def renamed(self, old: str, new: str) -> Self:
        return dataclasses.replace(self, nodes=tuple(new if node == old else node for node in self.nodes))


class QueueSpec(Spec):
    """Something that a queue does. Its answers here tell the solvers whether and when a queue settles."""

    @property
    def loses_jobs(self) -> bool:
        """Whether jobs may leave the network without service."""
        return False

    def threshold(self, may_wait: bool) -> float:
        """The queue length beyond which it acts alike; infinite if it keeps the queue from growing."""
        return 0

    @property
    def time_scale(self) -> float:
        """How long a run must be to see all that it does."""
        return 0.0


class StationFeature(QueueSpec):
    """For a whole station, by which the struct keys it."""

    def long_run_speed(self, speed: float) -> float:
        """The work done in a unit of time under a long queue, given that without it; infinite if unknown."""
        return speed


class ClassFeature(QueueSpec):
    """For one class at a station. The struct keys it by the pair."""
