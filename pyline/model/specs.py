"""Specs: the frozen values that say what a node, a station or a region does beyond the plain model.

A spec holds its data, its checks and its JSON form. Each engine has a table of the specs that it can lower,
and each other solver a list of those that it handles, so a new spec is refused until it is added there.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import inf
from typing import Any, ClassVar, Self

import numpy as np

from pyline.distributions import Disabled, Distribution, as_distribution
from pyline.errors import UnsupportedError
from pyline.model.json_fields import Fields
from pyline.model.json_laws import law_from_json, law_to_json

_RANDOM_CYCLES = 8  # count for as much as one cycle of a schedule


@dataclass(frozen=True)
class Spec:
    """A subclass checks its fields in `__post_init__`. By default JSON has them under their own names."""

    name: ClassVar[str]  # for messages, as in "MVA cannot handle balking"
    json_key: ClassVar[str]
    # Whether jobs go where the routes say, none being made, merged or held between stations. Solvers then
    # draw on the traffic equations.
    follows_routes: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, is_law = getattr(self, field.name), field.type in (Distribution, "Distribution")
            self._store(**{field.name: as_distribution(self.name, value) if is_law else _frozen(value)})

    def _store(self, **checked: Any) -> None:
        self.__dict__.update(checked)

    @property
    def laws(self) -> list[Distribution]:
        return list(_laws(tuple(vars(self).values())))

    @property
    def is_void(self) -> bool:
        """Whether setting it only takes away an earlier spec of its kind."""
        return any(isinstance(value, Disabled) for value in vars(self).values())

    def to_json(self) -> dict[str, Any]:
        return {field.name: self._written(getattr(self, field.name)) for field in dataclasses.fields(self)}

    def _written(self, value: Any) -> Any:
        if isinstance(value, Distribution):
            return law_to_json(value)
        if isinstance(value, tuple):
            return list(map(self._written, value))
        if value is None or isinstance(value, (str, int, float)):
            return "Infinity" if value == inf else value
        raise UnsupportedError(f"{type(self).__name__} needs its own to_json and from_json for {value!r}")

    @classmethod
    def from_json(cls, fields: Fields) -> Self:
        given = [field for field in dataclasses.fields(cls) if field.name in fields or _is_required(field)]
        return cls(**{field.name: _read(fields, field.name) for field in given})

    @classmethod
    def kinds(cls) -> Iterable[Any]:
        """The subclasses that JSON can hold. Of those with the same key, the latest counts."""
        found = {}
        for kind in cls.__subclasses__():
            own = [kind] if "json_key" in vars(kind) else []
            found.update({each.json_key: each for each in [*own, *kind.kinds()]})
        return found.values()


def _frozen(value: Any) -> Any:
    value = value.tolist() if isinstance(value, (np.ndarray, np.generic)) else value
    return tuple(map(_frozen, value)) if type(value) in (list, tuple) else value


def _laws(value: Any) -> Iterator[Distribution]:
    if isinstance(value, Distribution):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from _laws(item)


def _is_required(field: dataclasses.Field) -> bool:
    return field.default is field.default_factory is dataclasses.MISSING


def _read(fields: Fields, key: str) -> Any:
    if fields.has(key, dict):
        return law_from_json(fields, key)
    if fields.has(key, list):
        items = fields.listed(key)
        return tuple(_read(items, position) for position in items)
    value = fields.take(key, default=None) if key in fields else fields.take(key)
    return inf if value == "Infinity" else value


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

    follows_routes = True
    keeps_speed: ClassVar[bool] = False  # whether the servers work as they would without it

    def long_run_speed(self, speed: float) -> float:
        """The work done in a unit of time under a long queue, given that without it; infinite if unknown."""
        return speed if self.keeps_speed else inf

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

    @property
    def time_scale(self) -> float:
        return _RANDOM_CYCLES * sum(law.mean for law in self.laws)


class ClassFeature(QueueSpec):
    """For one class at a station. The struct keys it by the pair."""
