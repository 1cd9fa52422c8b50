"""Numerical inversion of Laplace transforms, by the Euler method of Abate and Whitt (1995)."""

from collections.abc import Callable
from functools import lru_cache
from math import comb, exp
from typing import Any

import numpy as np

from pyline.checks import Floats
from pyline.errors import ToleranceError

MAX_TERMS = 1 << 15
_EULER_ORDER = 16


@lru_cache(maxsize=64)
def _taper(terms: int) -> Floats:
    """Weights that fade out the last half of a series.

    Euler's binomial average sums the alternating tail; the wide window keeps distant jumps from ringing.
    """
    binomial = [comb(_EULER_ORDER, k) for k in range(_EULER_ORDER + 1)]
    window = np.convolve(binomial, np.kaiser(max(terms // 2 - _EULER_ORDER, 1), 25))
    fading = window.cumsum()[::-1] / window.sum()
    return np.concatenate([np.ones(terms - len(fading)), fading])


def invert(
    transform: Callable[[Any], Any], times: Any, tolerance: Any = 1e-9, terms: int = 48, damping: float = 25.0
) -> Floats:
    """Return f at each of the positive `times`, given the Laplace transform of a real, bounded f.

    `transform` maps an array of complex arguments to an array of that shape, with leading axes if there
    are several functions; the result has those axes and then one for the times. The number of `terms`
    doubles until the absolute `tolerance` is met, which takes long near a kink and fails near a jump.
    Aliasing adds exp(-damping) times f(3t), and rounding errors grow by exp(damping / 2).

    >>> invert(lambda s: 1 / (s * (s + 1)), [1.0, 2.0]).round(8)
    array([0.63212056, 0.86466472])
    """
    times = np.asarray(times, dtype=float).reshape(-1, 1)

    def series(start: int, stop: int) -> Floats:
        order = np.arange(start, stop)
        signs = np.where(order, (-1.0) ** order, 0.5)
        return transform((damping / 2 + 1j * np.pi * order) / times).real * (exp(damping / 2) * signs / times)

    terms = max(terms, 2 * _EULER_ORDER)
    values = series(0, terms)
    while True:
        fewer = terms * 3 // 4
        value = values @ _taper(terms)
        error = np.abs(value - values[..., :fewer] @ _taper(fewer))
        if (error <= tolerance).all():
            return value
        if terms >= MAX_TERMS or not np.isfinite(value).all():
            raise ToleranceError(
                f"the Laplace inversion is still uncertain by {error.max():.1g} after {terms} terms; "
                "the function may jump at one of the times asked for"
            )
        values = np.concatenate([values, series(terms, 2 * terms)], axis=-1)
        terms *= 2
