"""Service targets: how they are written, and whether an interval meets them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pyline import checks
from pyline.errors import InputError
from pyline.staffing import units

_MEASURES = {
    name: measure
    for measure, names in {
        "mean_wait_s": "wait asa mean-wait",
        "abandonment": "abandon abandonment",
        "delay": "delay",
        "blocking": "blocking block",
        "occupancy": "occupancy",
    }.items()
    for name in names.split()
}
_SERVICE_LEVEL = re.compile(r"([\d.][^/]*?)(?:/| in | within )(.+)")
_UPPER_BOUND = re.compile(r"([a-z][a-z_ -]*)(?:<=|<|≤|=|:)(.+)")
_SLACK = 1e-12  # rounding must not turn a tie into a miss


@dataclass(frozen=True)
class Target:
    """A bound on one column of an evaluation. A service level has a `threshold` in seconds."""

    column: str
    bound: float
    threshold: float | None = None

    def is_met(self, value: Any) -> Any:
        if self.threshold is not None:
            return value >= self.bound * (1 - _SLACK)
        return value <= self.bound * (1 + _SLACK)

    def __str__(self) -> str:
        if self.threshold is not None:
            return f"{100 * self.bound:.10g}%/{units.duration_text(self.threshold)}"
        if self.column == "mean_wait_s":
            return f"wait<={units.duration_text(self.bound)}"
        return f"{self.column}<={100 * self.bound:.10g}%"


def parse_targets(value: str | Target | Iterable[str | Target] | None) -> tuple[Target, ...]:
    """Read one or more targets, listed or separated by commas.

    >>> [str(target) for target in parse_targets("80%/20s, asa<=0:30, abandon=5%")]
    ['80%/20s', 'wait<=30s', 'abandonment<=5%']
    """
    if value is None:
        return ()
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    targets: list[Target] = []
    for item in items:
        for text in re.split("[,;]", str(item)):
            targets.append(_parse_target(text.strip().lower(), targets))
    return tuple(targets)


def _parse_target(text: str, earlier: list[Target]) -> Target:
    if match := _SERVICE_LEVEL.fullmatch(text):
        threshold = units.seconds(f"the answer time of target {text!r}", match[2], allow_zero=True)
        levels = [target for target in earlier if target.threshold is not None]
        column = f"service_level_{units.duration_text(threshold)}" if levels else "service_level"
        level = units.share(f"the service level of target {text!r}", match[1].strip())
        return Target(column, level, threshold)
    if match := _UPPER_BOUND.fullmatch(text):
        name = re.sub("[_ ]", "-", match[1].strip()).removeprefix("max-")
        column = _MEASURES[checks.choice(f"the measure of target {text!r}", name, _MEASURES)]
        read = units.seconds if column == "mean_wait_s" else units.share
        return Target(column, read(f"the bound of target {text!r}", match[2].strip()))
    raise InputError(
        f"cannot read the target {text!r}: write a service level such as 80%/20s, or a bound such as "
        "wait=30s, abandon=5%, delay=20%, blocking=1% or occupancy=85%"
    )


def meets(targets: Iterable[Target], measures: Mapping[str, Any], arrivals: Any) -> Any:
    """Whether every target holds, for numbers or arrays. An interval with no calls has nothing to miss."""
    met = True
    for target in targets:
        met = met & target.is_met(measures[target.column])
    return met | (arrivals == 0)
