"""Argument checks. Each returns the value in its working type, or raises an error that names it."""

import difflib
from collections.abc import Collection
from math import inf, nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyline.errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


def _as_float(value: Any) -> float:
    """Return the number, or NaN, which fails every range check, for anything else."""
    if isinstance(value, (str, bytes)):
        return nan
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return nan


def finite(name: str, value: Any) -> float:
    number = _as_float(value)
    if -inf < number < inf:
        return number
    raise InputError(f"{name} must be a finite number, not {value!r}")


def positive(name: str, value: Any, *, allow_inf: bool = False) -> float:
    number = _as_float(value)
    if 0 < number < inf or (allow_inf and number == inf):
        return number
    raise InputError(f"{name} must be a positive number, not {value!r}")


def nonnegative(name: str, value: Any, *, allow_inf: bool = False) -> float:
    number = _as_float(value)
    if 0 <= number < inf or (allow_inf and number == inf):
        return number
    raise InputError(f"{name} must be a number that is zero or more, not {value!r}")


def probability(name: str, value: Any) -> float:
    number = _as_float(value)
    if 0 <= number <= 1:
        return number
    raise InputError(f"{name} must be a probability from 0 to 1, not {value!r}")


def count(name: str, value: Any, minimum: int = 0) -> int:
    """Accept a whole number of any numeric type, such as 3 or 1e6."""
    number = _as_float(value)
    if number >= minimum and number.is_integer():
        return int(value)
    raise InputError(f"{name} must be a whole number that is {minimum} or more, not {value!r}")


def count_or_inf(name: str, value: Any, minimum: int = 0) -> float:
    return inf if _as_float(value) == inf else count(name, value, minimum)


def array(name: str, values: Any, *, ndim: int | None = None, minimum: float = -inf) -> Floats:
    """Return a copy as finite floats of at least `minimum`. Leading axes are added to reach `ndim`."""
    try:
        result = np.array(values, dtype=float, ndmin=ndim or 0)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold numbers only: {error}") from None
    if ndim is not None and result.ndim != ndim:
        raise InputError(f"{name} must have {ndim} dimension(s), but its shape is {result.shape}")
    valid = np.isfinite(result) & (result >= minimum)
    if not valid.all():
        where = np.argwhere(~valid)[0]
        bound = "" if minimum == -inf else f" and at least {minimum:g}"
        position = where.tolist() if result.ndim else ""
        raise InputError(f"{name}{position} must be finite{bound}, not {result[tuple(where)]}")
    return result


def choice(name: str, value: Any, options: Collection[str]) -> str:
    """Return the option that `value` spells, in any letter case."""
    text = str(value).lower()
    for option in options:
        if option.lower() == text:
            return option
    close = difflib.get_close_matches(str(value), list(options), n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise InputError(f"{name} must be one of {', '.join(options)}, not {value!r}.{hint}")
