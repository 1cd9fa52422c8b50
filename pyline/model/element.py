"""What nodes and classes share: a name, and one network that they belong to."""

from __future__ import annotations

from typing import Any, TypeVar

from pyline.errors import InputError
from pyline.java_objects import is_java
from pyline.model.specs import RegionSpec
from pyline.spelling import Spelled, assignable_name

Kind = TypeVar("Kind", bound="Element")


class Roster(list):
    """A network's nodes or classes, in order of creation, with unique names."""

    def __init__(self, kind: str = "") -> None:
        super().__init__()
        self.kind = kind
        self.by_name: dict[str, Any] = {}

    def register(self, name: str, element: Element) -> None:
        if not isinstance(name, str) or not name:
            raise InputError(f"name must be a non-empty string, not {name!r}")
        if name in self.by_name:
            raise InputError(f"the network already has a {self.kind} named {name!r}")
        self.by_name[name] = element

    def position(self, which: Any) -> int:
        """Return the index from 0 of an element, given itself, its name or that index."""
        if isinstance(which, Element):
            if which.index0 < len(self) and self[which.index0] is which:
                return which.index0
        elif isinstance(which, str):
            if which in self.by_name:
                return self.by_name[which].index0
        elif is_java(which, "jline.lang.nodes.Node", "jline.lang.JobClass"):
            return self.position(str(which.getName()))
        elif hasattr(which, "__index__") and 0 <= which < len(self):
            return int(which)
        raise InputError(f"{which!r} is not a {self.kind} of this network")


class Parts(Spelled):
    """A network as its nodes and classes see it."""

    name: str
    nodes: Roster
    classes: Roster
    stations: list[Any]
    regions: list[RegionSpec]

    def __init__(self, name: str = "model") -> None:
        self.name, self.nodes, self.classes = str(name), Roster("node"), Roster("class")
        self.stations, self.regions = [], []

    def own(self, name: str, element: Any, kind: type[Kind]) -> Kind:
        """Return the argument called `name` if it is an element of this kind in this network."""
        if isinstance(element, kind) and element.model is self:
            return element
        raise InputError(f"{name} must be a {kind.__name__} of network {self.name!r}, not {element!r}")

    def where(self, node: int, jobclass: int | None = None) -> str:
        """Name a node, and a class, for a message."""
        of_class = "" if jobclass is None else f", class {self.classes[jobclass].name!r}"
        return f"at node {self.nodes[node].name!r}{of_class}"


class Element(Spelled):
    """`index` counts from 1, as in LINE, and `index0` from 0."""

    model: Parts
    name: str
    index0: int

    def __init__(self, model: Parts, name: str, roster: Roster) -> None:
        roster.register(name, self)
        self._set(model=model, name=name, index0=len(roster))
        roster.append(self)

    def _set(self, **values: Any) -> None:
        self.__dict__.update(values)

    def __setattr__(self, spelling: str, value: Any) -> None:
        """`queue.capacity = 3` is `queue.set_capacity(3)`, with the same checks and effects."""
        name = assignable_name(type(self), spelling)
        if setter := getattr(type(self), f"set_{name}", None):
            setter(self, value)
        else:
            object.__setattr__(self, name, value)

    def set_name(self, name: str) -> None:
        nodes = self.model.nodes
        roster = nodes if nodes.by_name.get(self.name) is self else self.model.classes
        if name != self.name:
            roster.register(name, self)
            del roster.by_name[self.name]
            if roster is nodes:
                self.model.regions = [region.renamed(self.name, name) for region in self.model.regions]
            self._set(name=name)

    @property
    def index(self) -> int:
        return self.index0 + 1

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"
