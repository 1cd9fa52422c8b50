"""A number of servers that changes with the time."""

from dataclasses import dataclass
from math import inf
from typing import Any, Self

import numpy as np

from pyline import checks
from pyline.errors import InputError
from pyline.model.json_fields import Fields
from pyline.model.specs import StationFeature


@dataclass(frozen=True)
class ServerSchedule(StationFeature):
    """`servers[i]` are on duty from `breakpoints[i]` to `breakpoints[i + 1]`."""

    breakpoints: tuple[float, ...]
    servers: tuple[int, ...]
    cyclic: bool = False  # otherwise the last level stays
    end_of_shift: str = "preemptive"

    name = "a server schedule"
    json_key = "servers"  # LINE has no schedules: it would skip a new field, but it fails on this one

    def __post_init__(self) -> None:
        times = checks.array("breakpoints", self.breakpoints, ndim=1)
        levels = tuple(checks.count("servers", level) for level in np.ravel(self.servers).tolist())
        if not levels or len(times) != len(levels) + 1 or times[0] != 0 or (np.diff(times) <= 0).any():
            raise InputError(f"{self.name} needs breakpoints that rise from 0, one more than it has levels")
        rule = checks.choice("end_of_shift", self.end_of_shift, ("preemptive", "exhaustive"))
        self._store(
            breakpoints=tuple(times.tolist()), servers=levels, cyclic=bool(self.cyclic), end_of_shift=rule
        )

    @property
    def most_servers(self) -> int:
        """What the station counts as its number of servers."""
        return max(*self.servers, 1)

    def long_run_speed(self, speed: float) -> float:
        if self.cyclic and self.end_of_shift == "exhaustive":
            return inf
        on_duty = (
            np.average(self.servers, weights=np.diff(self.breakpoints)) if self.cyclic else self.servers[-1]
        )
        return speed * float(on_duty) / self.most_servers

    @property
    def time_scale(self) -> float:
        return self.breakpoints[-1 if self.cyclic else -2]

    def to_json(self) -> dict[str, Any]:
        return {
            "breakpoints": list(self.breakpoints),
            "levels": list(self.servers),
            "cyclic": self.cyclic,
            "endOfShift": self.end_of_shift,
        }

    @classmethod
    def from_json(cls, fields: Fields) -> Self:
        breakpoints = fields.take("breakpoints", list)
        levels: Any = checks.array(f"'levels' of {fields.where}", fields.take("levels", list))
        return cls(
            breakpoints,
            levels,
            fields.take("cyclic", bool, False),
            fields.take("endOfShift", str, "preemptive"),
        )
