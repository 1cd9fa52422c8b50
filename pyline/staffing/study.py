"""The settings that every staffing function shares, checked once."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from pyline import checks
from pyline.errors import InputError
from pyline.staffing import units
from pyline.staffing.demand import Demand
from pyline.staffing.laws import Law, read_law
from pyline.staffing.targets import Target, parse_targets

UNLIMITED = 2**40
MEASURES = ("mean_wait_s", "delay", "abandonment", "blocking", "queue", "occupancy")
END_OF_SHIFT_RULES = ("preemptive", "exhaustive")
STARTS = ("auto", "empty", "steady", "periodic")
OVERTIME_RATE = 1.5  # time and a half


class Settings(TypedDict, total=False):
    """The type of `**settings`. A duration is a text such as "4m", a timedelta or a number of seconds."""

    aht: Any
    patience: Any
    lines: float | None
    waiting_room: float | None
    target: Any
    end_of_shift: str
    overtime_rate: float
    start: str
    shrinkage: float | str
    min_agents: int
    tolerance: float
    handle_law: Any
    patience_law: Any
    replications: int
    seed: int


SETTINGS = list(Settings.__annotations__)


@dataclass(frozen=True)
class Study:
    """A service system and its targets. Times are in seconds."""

    aht: float | None
    patience: float | None
    lines: int
    waiting_room: int
    targets: tuple[Target, ...]
    end_of_shift: str
    overtime_rate: float
    start: str
    shrinkage: float
    min_agents: int
    tolerance: float
    handle_law: Law | None  # None is exponential
    patience_law: Law | None
    replications: int
    seed: int
    earlier_volume: float = 1.0  # of the cycles before a periodic start, relative to the one measured

    @property
    def abandon_rate(self) -> float:
        return 0.0 if self.patience is None else 1 / self.patience

    @property
    def is_markovian(self) -> bool:
        return self.handle_law is None and self.patience_law is None

    @property
    def is_bounded(self) -> bool:
        return min(self.lines, self.waiting_room) < UNLIMITED

    @property
    def needs_waits(self) -> bool:
        """Whether a target bounds one of the measures that cost the most to find."""
        return any(target.column in ("mean_wait_s", "abandonment") for target in self.targets)

    @property
    def thresholds(self) -> dict[str, float]:
        """The answer time of each service-level column."""
        return {target.column: target.threshold for target in self.targets if target.threshold is not None}

    def limit(self, agents: int) -> int:
        """Return the most calls that can be present."""
        return min(self.lines, agents + self.waiting_room)

    def describe(self) -> dict[str, str]:
        """Return the settings that are in use, as text for reports."""
        text = {
            "target": ", ".join(map(str, self.targets)),
            "aht": "from the data" if self.aht is None else units.duration_text(self.aht),
            "handle_law": self.handle_law and self.handle_law.name,
            "patience": self.patience and units.duration_text(round(self.patience, 3)),
            "patience_law": self.patience_law and self.patience_law.name,
            "lines": self.lines < UNLIMITED and str(self.lines),
            "waiting_room": self.waiting_room < UNLIMITED and str(self.waiting_room),
            "end_of_shift": self.end_of_shift,
            "overtime_rate": self.overtime_rate != OVERTIME_RATE and f"{self.overtime_rate:g}",
            "shrinkage": self.shrinkage and f"{100 * self.shrinkage:.10g}%",
            "min_agents": self.min_agents and str(self.min_agents),
        }
        return {name: str(value) for name, value in text.items() if value}


def scheduled(agents: Any, shrinkage: float) -> Any:
    """Return the agents to schedule so that `agents` remain on duty after shrinkage."""
    return np.ceil(np.round(agents / (1 - shrinkage), 9)).astype(np.int64)


def read_shrinkage(value: Any) -> float:
    shrinkage = units.share("shrinkage", value)
    if shrinkage > 0.99:
        raise InputError(f"shrinkage must be at most 99%, not {value}")
    return shrinkage


def read_study(demand: Demand, settings: Mapping[str, Any]) -> Study:
    """Check the keyword arguments of a public function."""
    if not isinstance(demand, Demand):
        raise InputError(f"demand must come from read_demand or Demand, not be a {type(demand).__name__}")
    for name in settings.keys() - set(SETTINGS):
        close = difflib.get_close_matches(name, SETTINGS, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The settings are {', '.join(SETTINGS)}."
        raise InputError(f"there is no setting {name!r}. {hint}")
    get = settings.get
    aht, end_of_shift = get("aht"), str(get("end_of_shift", "preemptive")).replace("-", "")
    if aht is None and demand.handle_times is None:
        causes = "".join(f" ({note})" for note in demand.notes if "not used" in note)
        raise InputError(f"the data give no handle time{causes}: give one, as in --aht 4m")
    study = Study(
        aht=None if aht is None else units.seconds("aht", aht),
        patience=_patience(demand, get("patience")),
        lines=_size("lines", get("lines"), 1),
        waiting_room=_size("waiting_room", get("waiting_room"), 0),
        targets=parse_targets(get("target")),
        end_of_shift=checks.choice("end_of_shift", end_of_shift, END_OF_SHIFT_RULES),
        overtime_rate=checks.finite("overtime_rate", get("overtime_rate", OVERTIME_RATE)),
        start=checks.choice("start", get("start", "auto"), STARTS),
        shrinkage=read_shrinkage(get("shrinkage", 0)),
        min_agents=checks.count("min_agents", get("min_agents", 0)),
        tolerance=checks.positive("tolerance", get("tolerance", 1e-10)),
        handle_law=read_law("handle_law", get("handle_law"), demand.log.handle_times if demand.log else None),
        patience_law=read_law("patience_law", get("patience_law"), None),
        replications=checks.count("replications", get("replications", 200), 2),
        seed=checks.count("seed", get("seed", 1)),
    )
    if not 1e-12 <= study.tolerance <= 1e-3:
        raise InputError(f"tolerance must be from 1e-12 to 1e-3, not {study.tolerance:g}")
    if (rate := study.overtime_rate) < 1:
        raise InputError(f"overtime_rate must be at least 1, the cost of a planned hour, not {rate:g}")
    if study.patience_law and study.patience is None:
        raise InputError("patience_law gives only the shape of patience: add its mean, as in --patience 5m")
    return study


def _size(name: str, value: Any, minimum: int) -> int:
    return UNLIMITED if value is None else int(min(checks.count_or_inf(name, value, minimum), UNLIMITED))


def _patience(demand: Demand, patience: Any) -> float | None:
    text = str(patience).strip().lower()
    if text in ("none", "inf"):
        return None
    if text != "log":
        return units.seconds("patience", patience)
    if demand.log is None or demand.log.patience is None:
        raise InputError("patience 'log' needs a per-call log with waits and at least one abandoned call")
    return demand.log.patience
