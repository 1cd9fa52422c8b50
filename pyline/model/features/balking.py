"""Arrivals that leave at once when they see a long queue."""

from dataclasses import dataclass
from math import inf
from typing import Any, Self

import numpy as np

from pyline import checks
from pyline.errors import InputError, UnsupportedError
from pyline.model.constants import BalkingStrategy, member
from pyline.model.json_fields import Fields
from pyline.model.specs import ClassFeature


@dataclass(frozen=True)
class Balking(ClassFeature):
    """An arrival that sees low to high jobs is lost with chance p, by the first such (low, high, p)."""

    thresholds: tuple[tuple[int, float, float], ...]
    strategy: BalkingStrategy = BalkingStrategy.QUEUE_LENGTH

    name = json_key = "balking"
    loses_jobs = keeps_speed = True

    def __post_init__(self) -> None:
        strategy = member("strategy", self.strategy, BalkingStrategy)
        if strategy is not BalkingStrategy.QUEUE_LENGTH:
            raise UnsupportedError(f"pyline has no {strategy.name} balking; use QUEUE_LENGTH")
        self._store(thresholds=tuple(map(_checked, self.thresholds)), strategy=strategy)

    @property
    def is_void(self) -> bool:
        return not self.thresholds

    def threshold(self, may_wait: bool) -> float:
        return max(bound for rule in self.thresholds for bound in rule[:2] if bound < inf)

    def to_json(self) -> dict[str, Any]:
        thresholds = [
            {"minJobs": low, "maxJobs": -1 if high == inf else high, "probability": probability}
            for low, high, probability in self.thresholds
        ]
        return {"strategy": self.strategy.name, "thresholds": thresholds}

    @classmethod
    def from_json(cls, fields: Fields) -> Self:
        thresholds = []
        for rule in fields.parts("thresholds"):
            high = rule.number("maxJobs")
            thresholds.append((rule.number("minJobs"), inf if high < 0 else high, rule.number("probability")))
        return cls(tuple(thresholds), fields.take("strategy", str))


def _checked(rule: Any) -> tuple[int, float, float]:
    if np.shape(rule) != (3,):
        raise InputError(f"balking needs thresholds (low, high, probability), not {rule!r}")
    low = checks.count("low of balking", rule[0])
    high = checks.count_or_inf("high of balking", rule[1], low)
    return low, high, checks.probability("the probability of balking", rule[2])
