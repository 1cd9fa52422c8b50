"""Functions that users pass in: array-aware or scalar callables, Java operators, or constants."""

from functools import partial
from math import isfinite
from typing import Any

import numpy as np

from pyline import checks
from pyline.checks import Floats
from pyline.errors import InputError

# What code that expects one number raises when it is given an array.
_NOT_ARRAY_AWARE = (TypeError, ValueError, LookupError, AttributeError)


class UserFunction:
    """Evaluates a user's function on arrays of any shape, and refuses values outside `low` to `high`."""

    def __init__(self, name: str, function: Any, low: float = -np.inf, high: float = np.inf) -> None:
        self.name, self._low, self._high = name, low, high
        self.takes_arrays = not hasattr(function, "applyAsDouble")
        if not self.takes_arrays:
            function = function.applyAsDouble
        elif not callable(function):
            function = partial(np.full_like, fill_value=checks.finite(name, function), dtype=float)
        self._function = function

    def at(self, x: float) -> float:
        try:
            value = float(self._function(x))
        except TypeError:
            if not self.takes_arrays:
                raise
            return float(self(np.array([x, x]))[0])  # a function that takes arrays only
        if not (self._low <= value <= self._high and isfinite(value)):
            raise self._refusal(x, value)
        return value

    def __call__(self, x: Floats) -> Floats:
        points = x.ravel()
        with np.errstate(all="ignore"):
            values = self._on_array(points) if self.takes_arrays else None
            if values is None:
                values = self._point_by_point(points)
        if values.size and not self._accepts(values.min(), values.max()):
            index = next(i for i, value in enumerate(values) if not self._accepts(value, value))
            raise self._refusal(points[index], values[index])
        return values.reshape(x.shape)

    def _on_array(self, points: Floats) -> Floats | None:
        padded = np.concatenate([points, points[:1]])  # a copy; one entry alone would pass for a number
        try:
            values = np.asarray(self._function(padded), dtype=float)
            if values.shape == padded.shape:
                return values[: points.size]
        except _NOT_ARRAY_AWARE:
            pass
        self.takes_arrays = False
        return None

    def _point_by_point(self, points: Floats) -> Floats:
        values = list(map(self._function, points.tolist()))
        try:
            return np.array(values, dtype=float).reshape(points.shape)
        except (TypeError, ValueError):
            raise InputError(f"{self.name} must return one number for each argument") from None

    def _accepts(self, least: float, most: float) -> bool:
        return self._low <= least and most <= self._high and isfinite(most - least)

    def _refusal(self, x: float, value: float) -> InputError:
        limits = [("at least", self._low), ("at most", self._high)]
        wanted = "".join(f" and {word} {round(limit, 6) + 0:g}" for word, limit in limits if isfinite(limit))
        return InputError(f"{self.name}({x:g}) must be finite{wanted}, not {value}")
