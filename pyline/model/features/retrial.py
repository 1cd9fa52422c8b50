"""Jobs that orbit instead of waiting."""

from dataclasses import dataclass
from math import inf
from typing import Any, Self

from pyline import checks
from pyline.distributions import Distribution
from pyline.model.json_fields import Fields
from pyline.model.json_laws import law_from_json, law_to_json
from pyline.model.specs import ClassFeature


@dataclass(frozen=True)
class Retrial(ClassFeature):
    """A job that finds every server busy tries again after each delay, up to `max_attempts` times."""

    delay: Distribution
    max_attempts: float = inf  # LINE's -1 means the same

    name = "retrials"
    json_key = "retrial"
    keeps_speed = True

    def __post_init__(self) -> None:
        super().__post_init__()
        attempts = inf if self.max_attempts == -1 else checks.count_or_inf("max_attempts", self.max_attempts)
        self._store(max_attempts=attempts)

    @property
    def loses_jobs(self) -> bool:
        return self.max_attempts < inf

    def threshold(self, may_wait: bool) -> float:
        return inf if self.loses_jobs else 0

    def to_json(self) -> dict[str, Any]:
        return {"delay": law_to_json(self.delay), "maxAttempts": self.max_attempts if self.loses_jobs else -1}

    @classmethod
    def from_json(cls, fields: Fields) -> Self:
        return cls(law_from_json(fields, "delay"), fields.number("maxAttempts", -1))
