"""What became of each job of a replayed trace."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from math import isclose, nan
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats
from pyline.engines.jobs.records import ABANDONED, BLOCKED, JOINED, SERVED
from pyline.engines.jobs.trace import Replay
from pyline.lazy import pd

_OUTCOMES = {SERVED: "served", ABANDONED: "abandoned", BLOCKED: "blocked", JOINED: "stranded"}


class LittlesLaw(NamedTuple):
    """Both sides of L = lambda W on one path. L is integrated event by event, and W is summed job by job."""

    mean_in_system: float
    arrival_rate: float
    mean_time_in_system: float

    @property
    def holds(self) -> bool:
        return isclose(self.mean_in_system, self.arrival_rate * self.mean_time_in_system, rel_tol=1e-9)


@dataclass(eq=False)
class JobPath:
    """Arrays have one value per job, in input order. Averages run from the first arrival to the last event.

    A job is served, abandons, is blocked by the capacity, or is stranded by a schedule that ends at zero.
    """

    arrival: Floats
    size: Floats
    _replay: Replay = field(repr=False)

    @cached_property
    def start(self) -> Floats:
        """When service first began; NaN if it never did."""
        return self._replay.visits["started"].copy()

    @cached_property
    def departure(self) -> Floats:
        """When the job left, for whatever reason; infinite if it is stranded."""
        return self._replay.visits["time"].copy()

    @cached_property
    def completion(self) -> Floats:
        """When service ended; NaN if the job was not served."""
        return np.where(self.served, self._replay.visits["time"], nan)

    @cached_property
    def overtime_start(self) -> Floats:
        """When the job's server went off duty and kept it, under the exhaustive rule; otherwise NaN."""
        return self._replay.visits["overtime"].copy()

    @cached_property
    def served(self) -> np.ndarray:
        return self._replay.visits["kind"] == SERVED

    @cached_property
    def abandoned(self) -> np.ndarray:
        return self._replay.visits["kind"] == ABANDONED

    @cached_property
    def blocked(self) -> np.ndarray:
        return self._replay.visits["kind"] == BLOCKED

    @property
    def outcome(self) -> np.ndarray:
        """One of "served", "abandoned", "blocked" and "stranded"."""
        names = np.array([_OUTCOMES.get(kind, "") for kind in range(JOINED + 1)])
        return names[self._replay.visits["kind"]]

    @property
    def wait(self) -> Floats:
        """From arrival to the first start."""
        return self.start - self.arrival

    @property
    def response_time(self) -> Floats:
        """From arrival to completion."""
        return self.completion - self.arrival

    @property
    def duration(self) -> float:
        return float(self._replay.end - self.arrival[0]) if len(self.arrival) else 0.0

    @property
    def mean_in_system(self) -> float:
        """The time-average number of jobs, waiting or in service."""
        return self._replay.area / self.duration if self.duration else 0.0

    @property
    def littles_law(self) -> LittlesLaw:
        """Every arrival counts, with the time until it left or the path ended."""
        if not self.duration:
            return LittlesLaw(0.0, 0.0, 0.0)
        stays = np.minimum(self.departure, self._replay.end) - self.arrival
        return LittlesLaw(self.mean_in_system, len(stays) / self.duration, float(stays.mean()))

    def table(self) -> pd.DataFrame:
        """One row per job."""
        columns = ("arrival", "size", "start", "completion", "departure", "wait", "response_time", "outcome")
        return pd.DataFrame({name: getattr(self, name) for name in columns})
