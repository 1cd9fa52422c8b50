"""Numerical inversion of Laplace transforms, by the Euler method of Abate and Whitt (1995)."""

from collections.abc import Callable
from math import comb, exp
from typing import Any

import numpy as np

from pyline.checks import Floats
from pyline.errors import ToleranceError

MAX_TERMS = 1 << 15
_DAMPING = 25.0  # aliasing adds exp(-25) of the function; rounding is amplified by exp(12.5)
_AVERAGED = 16
_EULER_WEIGHTS = np.array([comb(_AVERAGED, k) for k in range(_AVERAGED + 1)]) / 2.0**_AVERAGED


def invert(transform: Callable[[Any], Any], times: Any, tolerance: Any = 1e-9, terms: int = 48) -> Floats:
    """Return f at each of the positive `times`, given the Laplace transform of a real, bounded f.

    `transform` maps an array of complex arguments to an array of that shape, with leading axes if there
    are several functions; the result has those axes and then one for the times. The number of `terms`
    doubles until the absolute `tolerance` is met, which takes long near a kink and fails near a jump.

    >>> invert(lambda s: 1 / (s * (s + 1)), [1.0, 2.0]).round(8)
    array([0.63212056, 0.86466472])
    """
    times = np.asarray(times, dtype=float).reshape(-1, 1)

    def series(start: int, stop: int) -> Floats:
        order = np.arange(start, stop)
        signs = np.where(order, (-1.0) ** order, 0.5)
        return transform((_DAMPING / 2 + 1j * np.pi * order) / times).real * (
            exp(_DAMPING / 2) * signs / times
        )

    terms = max(terms, 2 * _AVERAGED)
    sums = series(0, terms).cumsum(axis=-1)
    while True:
        rough, value = (
            sums[..., stop - _AVERAGED - 1 : stop] @ _EULER_WEIGHTS for stop in (terms * 2 // 3, terms)
        )
        if (np.abs(value - rough) <= tolerance).all():
            return value
        if terms >= MAX_TERMS or not np.isfinite(value).all():
            raise ToleranceError(
                f"the Laplace inversion is still uncertain by {np.abs(value - rough).max():.1g} after "
                f"{terms} terms; the function may jump at one of the times asked for"
            )
        sums = np.concatenate([sums, sums[..., -1:] + series(terms, 2 * terms).cumsum(axis=-1)], axis=-1)
        terms *= 2
