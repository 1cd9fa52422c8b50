"""Checks of the times that networks and buffers take."""

from typing import Any

import numpy as np

from pyline import checks
from pyline.checks import Floats
from pyline.errors import InputError


def observed_span(warmup: Any, end: float) -> tuple[float, float]:
    if checks.nonnegative("warmup", warmup) >= end:
        raise InputError(f"warmup must be shorter than the run, which ends at {end:g}, but is {warmup!r}")
    return float(warmup), float(end)


def rising_times(name: str, values: Any) -> Floats:
    times = checks.array(name, values, ndim=1, minimum=0)
    if (falls := np.diff(times) < 0).any():
        raise InputError(f"{name} must be in rising order, but entry {falls.argmax() + 1} is not")
    return times
