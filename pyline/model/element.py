"""What nodes and classes share: a name, and a place in one network."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from pyline.errors import InputError
from pyline.spelling import Spelled, by_key, key

if TYPE_CHECKING:
    from pyline.model.network import Network


class Roster(list):
    """A network's nodes or classes, in order of creation, with unique names."""

    def __init__(self, kind: str = "") -> None:
        super().__init__()
        self.kind = kind
        self.by_name: dict[str, Any] = {}

    def enrol(self, element: Element) -> None:
        if element.name in self.by_name:
            raise InputError(f"the network already has a {self.kind} named {element.name!r}")
        self.by_name[element.name] = element
        self.append(element)

    def position(self, which: Any) -> int:
        """Return the index from 0 of an element, given itself, its name or that index."""
        if isinstance(which, Element):
            if which.index0 < len(self) and self[which.index0] is which:
                return which.index0
        elif isinstance(which, str):
            if which in self.by_name:
                return self.by_name[which].index0
        elif hasattr(which, "__index__") and 0 <= which < len(self):
            return int(which)
        raise InputError(f"{which!r} is not a {self.kind} of this network")


class Element(Spelled):
    """`index` counts from 1, as in LINE, and `index0` from 0."""

    def __init__(self, model: Network, name: str, roster: Roster) -> None:
        if not isinstance(name, str) or not name:
            raise InputError(f"name must be a non-empty string, not {name!r}")
        self.model, self.name = model, name
        self.index0 = len(roster)
        roster.enrol(self)

    def __setattr__(self, spelling: str, value: Any) -> None:
        """Assigning to `numberOfServers` must change the model, not add an attribute that nothing reads."""
        name = spelling if spelling.islower() else by_key(vars(self)).get(key(spelling), spelling)
        object.__setattr__(self, name, value)

    @property
    def index(self) -> int:
        return self.index0 + 1

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"
