"""An engine's table of the specs that it handles. A spec with no entry is refused by name."""

from collections.abc import Callable, Collection
from math import inf
from typing import Any, TypeVar

from pyline.errors import UnsupportedError
from pyline.model import NetworkStruct, SchedStrategy
from pyline.model.flows import Pair
from pyline.model.specs import Spec
from pyline.model.struct import Feature

# Both functions take the key of a spec in the struct, and then the spec.
Lower = TypeVar("Lower", bound=Callable[[Any, Any, Any], None])  # first the engine's builder
Objection = Callable[[NetworkStruct, Any, Any], str | None]


def check_open(sn: NetworkStruct, pair: Pair) -> None:
    """Only open jobs may leave the network unserved."""
    if sn.njobs[pair[1]] < inf:
        raise UnsupportedError(f"a feature would lose closed jobs {sn.where(*pair)}")


class Lowerings:
    def __init__(self, features: Collection[Feature], disciplines: Collection[SchedStrategy]) -> None:
        self.features, self.disciplines = features, disciplines
        self._entries: dict[type[Spec], tuple[Callable[..., None], Objection | None]] = {}

    def register(self, kind: type[Spec], objection: Objection | None = None) -> Callable[[Lower], Lower]:
        """Decorate the function that lowers a kind of spec. `objection` names the cases that it cannot."""

        def enter(lower: Lower) -> Lower:
            self._entries[kind] = lower, objection
            return lower

        return enter

    def objection(self, sn: NetworkStruct) -> str | None:
        """Name the first thing in the model that the engine cannot handle."""
        if problem := sn.unmet({*self.features, *self._entries}, self.disciplines):
            return problem
        for kind, (_, objection) in self._entries.items():
            for key, spec in sn.specs(kind).items():
                if objection and (problem := objection(sn, key, spec)):
                    return problem
        return None

    def lower(self, builder: Any, sn: NetworkStruct) -> None:
        for kind, (lower, _) in self._entries.items():
            for key, spec in sn.specs(kind).items():
                lower(builder, key, spec)
