"""Arithmetic and checks that serve floats and arrays alike, so that a closed form is written once.

A float never touches numpy, which would cost a microsecond for each operation.
"""

import math
from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np

from pyline import checks
from pyline.errors import InputError

Values = Any  # a float, or an array of floats

_SEQUENCES = (np.ndarray, list, tuple, range)


def _checked(name: str, value: Any, check: Callable[[str, Any], float], whole: bool = False) -> Values:
    """Apply a scalar range check to a number, or to the entries of an array that could fail it."""
    if not (isinstance(value, _SEQUENCES) or getattr(value, "ndim", None)):
        return float(check(name, value))
    try:
        values = np.asarray(value)
        if values.dtype.kind in "USc":
            raise TypeError
        whole = whole and values.dtype.kind not in "iu"
        values = values.astype(float, copy=False)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must hold numbers only") from None
    if values.ndim == 0:
        return float(check(name, values.item()))
    if values.size:
        suspects = [values.argmin(), values.argmax(), *([(values % 1).argmax()] if whole else [])]
        for index in suspects:
            position = [int(i) for i in np.unravel_index(index, values.shape)]
            check(f"{name}{position}", float(values.flat[index]))
    return values


def finite(name: str, value: Any) -> Values:
    return value if type(value) is float and -inf < value < inf else _checked(name, value, checks.finite)


def nonnegative(name: str, value: Any) -> Values:
    if (type(value) is float or type(value) is int) and 0.0 <= value < 1e308:
        return value + 0.0
    return _checked(name, value, checks.nonnegative)


def positive(name: str, value: Any) -> Values:
    if (type(value) is float or type(value) is int) and 0.0 < value < 1e308:
        return value + 0.0
    return _checked(name, value, checks.positive)


def probability(name: str, value: Any) -> Values:
    if type(value) is float and 0.0 <= value <= 1.0:
        return value
    return _checked(name, value, checks.probability)


def count(name: str, value: Any, minimum: int = 1) -> Values:
    """Return whole numbers, as floats."""
    if type(value) is int and minimum <= value < 1e308:
        return value + 0.0
    return _checked(name, value, lambda label, entry: checks.count(label, entry, minimum), whole=True)


def broadcast(names: str, *values: Values) -> tuple[Values, ...]:
    """Give checked arguments one shape, unless all are floats."""
    try:
        return alike(*values)
    except ValueError:
        shapes = ", ".join(str(np.shape(entry)) for entry in values)
        raise InputError(f"{names} must broadcast together, but have shapes {shapes}") from None


def alike(*values: Values) -> tuple[Values, ...]:
    """Give values that are known to broadcast one shape, unless all are floats."""
    return tuple(np.broadcast_arrays(*values)) if np.ndarray in map(type, values) else values


def everywhere(holds: Any) -> bool:
    return holds if type(holds) is bool else bool(holds.all())


def require(holds: Any, message: str) -> None:
    if holds is not True and not everywhere(holds):
        raise InputError(message)


def where(condition: Any, chosen: Values, other: Values) -> Values:
    if type(condition) is bool:
        return chosen if condition else other
    return np.where(condition, chosen, other)


def minimum(first: Values, second: Values) -> Values:
    if type(first) is float and type(second) is float:
        return first if first < second else second
    return np.minimum(first, second)


def maximum(first: Values, second: Values) -> Values:
    if type(first) is float and type(second) is float:
        return first if first > second else second
    return np.maximum(first, second)


def divide(top: Values, bottom: Values, otherwise: float = inf) -> Values:
    """Return `top / bottom` where `bottom` is positive, and `otherwise` elsewhere."""
    if type(bottom) is float:
        if bottom > 0.0:
            return top / bottom
        return otherwise if type(top) is float else np.full(np.shape(top), otherwise)
    with np.errstate(all="ignore"):
        quotient = top / bottom
    return quotient if bottom.size and bottom.min() > 0 else np.where(bottom > 0, quotient, otherwise)


def exp(x: Values) -> Values:
    return math.exp(x) if type(x) is float else np.exp(x)


def expm1(x: Values) -> Values:
    if type(x) is float:
        return math.expm1(x) if x < 709.78 else inf
    return np.expm1(x)


def whole_power(x: Values, n: Values) -> Values:
    """x to the whole power n, for x up to 1. Squaring an array is ten times as quick as numpy's power."""
    if type(x) is float or type(n) is not float or n < 3:
        return x**n
    root = whole_power(x, n // 2)
    return root * root * x if n % 2 else root * root


def log1p(x: Values) -> Values:
    return math.log1p(x) if type(x) is float else np.log1p(x)


def sqrt(x: Values) -> Values:
    return math.sqrt(x) if type(x) is float else np.sqrt(x)


def log(x: Values) -> Values:
    """The logarithm, which is minus infinity at 0."""
    if type(x) is float:
        return math.log(x) if x else -inf
    with np.errstate(divide="ignore"):
        return np.log(x)
