"""Polynomials and normal functions for floats and arrays. Only arrays load scipy, which is slow to import."""

import math
from collections.abc import Iterable

import numpy as np

from pyline.checks import Values
from pyline.lazy import special

_ROOT_HALF = math.sqrt(0.5)
_ROOT_TWO_PI = math.sqrt(2 * math.pi)
_ERFCX_SERIES = (-945 / 32, 105 / 16, -15 / 8, 3 / 4, -1 / 2, 1.0)


def horner(coefficients: Iterable[Values], x: Values) -> Values:
    """Evaluate a polynomial whose highest power comes first."""
    total = 0.0
    for coefficient in coefficients:
        total *= x
        total += coefficient
    return total


def normal_pdf(x: Values) -> Values:
    return (math if isinstance(x, float) else np).exp(-0.5 * x * x) / _ROOT_TWO_PI


def normal_cdf(x: Values) -> Values:
    return 0.5 * math.erfc(-x * _ROOT_HALF) if isinstance(x, float) else special.ndtr(x)


def erfcx(x: Values) -> Values:
    """exp(x²) erfc(x), which is infinite below about -26.6."""
    if not isinstance(x, float):
        return special.erfcx(x)
    if x > 25.0:
        return horner(_ERFCX_SERIES, 1 / (x * x)) / (x * math.sqrt(math.pi))
    return math.exp(x * x) * math.erfc(x) if x > -26.6 else math.inf
