"""Jobs that abandon the queue."""

from dataclasses import dataclass
from math import inf
from typing import Any, Self

from pyline.distributions import Distribution
from pyline.errors import UnsupportedError
from pyline.model.json_fields import Fields
from pyline.model.json_laws import law_from_json, law_to_json
from pyline.model.specs import ClassFeature


@dataclass(frozen=True)
class Patience(ClassFeature):
    """A job leaves the network once it has waited for a time of this law."""

    law: Distribution

    name = json_key = "patience"
    loses_jobs = keeps_speed = True

    def threshold(self, may_wait: bool) -> float:
        return inf if may_wait else 0

    def to_json(self) -> dict[str, Any]:
        return {"distribution": law_to_json(self.law), "impatienceType": "reneging"}

    @classmethod
    def from_json(cls, fields: Fields, key: str = "distribution") -> Self:
        kind = fields.take("impatienceType", str, "reneging")
        if kind.lower() != "reneging":
            raise UnsupportedError(
                f"pyline has no impatience of type {kind!r} ({fields.where}); use 'reneging'"
            )
        return cls(law_from_json(fields, key))
