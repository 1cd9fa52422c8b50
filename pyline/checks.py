"""Argument checks. Each returns the value in its working type, or raises an error that names it."""

import difflib
from collections.abc import Callable, Collection
from math import fsum, inf, nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyline.errors import InputError
from pyline.java_objects import native

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Values = Any  # a float, or an array of floats
Check = Callable[[str, Any], Any]

TOLERANCE = 1e-6  # of a sum that must be 0 or 1, relative to its terms, which are often typed with 7 digits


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


def open_probability(name: str, value: Any) -> float:
    number = _as_float(value)
    if 0 < number < 1:
        return number
    raise InputError(f"{name} must lie strictly between 0 and 1, not {value!r}")


def count(name: str, value: Any, minimum: int = 0) -> int:
    """Accept a whole number of any numeric type, such as 3 or 1e6."""
    number = _as_float(value)
    if number >= minimum and number.is_integer():
        return int(value)
    raise InputError(f"{name} must be a whole number that is {minimum} or more, not {value!r}")


def count_or_inf(name: str, value: Any, minimum: int = 0) -> float:
    return inf if _as_float(value) == inf else count(name, value, minimum)


def _as_floats(name: str, values: Any) -> Floats:
    try:
        given = np.asarray(native(values))
        if given.dtype.kind in "USc":
            raise TypeError("it has text or complex numbers")
        return given.astype(float, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold numbers only: {error}") from None


def _check_entries(check: Check, name: str, values: Floats, *suspects: Any) -> Floats:
    """A check of a range holds for all entries if it holds for the least and the greatest."""
    for index in (values.argmin(), values.argmax(), *suspects) if values.size else ():
        try:
            check(name, values.item(index))
        except InputError as error:
            position = [int(i) for i in np.unravel_index(index, values.shape)]
            raise InputError(f"{name}{position or ''}{str(error).removeprefix(name)}") from None
    return values


def each(check: Check, name: str, value: Any, whole: bool = False) -> Values:
    """Apply one of the checks above to a number, or to the entries of an array, which is not copied."""
    value = native(value)
    if not (isinstance(value, (list, tuple, range)) or getattr(value, "ndim", None)):
        return float(check(name, value))
    values = _as_floats(name, value)
    return _check_entries(check, name, values, *([(values % 1).argmax()] if whole and values.size else []))


def array(name: str, values: Any, *, ndim: int | None = None, minimum: float = -inf) -> Floats:
    """Return a copy as finite floats of at least `minimum`. Leading axes are added to reach `ndim`."""

    def check(label: str, value: float) -> None:
        if finite(label, value) < minimum:
            raise InputError(f"{label} must be at least {minimum:g}, not {value}")

    result = np.array(_as_floats(name, values), ndmin=ndim or 0)
    if ndim is not None and result.ndim != ndim:
        raise InputError(f"{name} must have {ndim} dimension(s), but its shape is {result.shape}")
    return _check_entries(check, name, result)


def vector(name: str, values: Any, check: Check = nonnegative) -> Floats:
    """Return a flat copy of a number, a row or a column, whose entries pass the check."""
    result = _as_floats(name, values)
    if not result.size or (result.ndim > 1 and result.size != max(result.shape)):
        raise InputError(f"{name} must be a list of one number or more, but its shape is {result.shape}")
    return _check_entries(check, name, result.flatten())


def probabilities(name: str, values: Any) -> Floats:
    """Return a vector that sums to 1 but for rounding."""
    result = vector(name, values)
    total = fsum(result.tolist())
    if abs(total - 1) > TOLERANCE:
        raise InputError(f"{name} must sum to 1, not {total:.10g}")
    return result if abs(total - 1) < 1e-15 else result / total


def square(name: str, values: Any, check: Check = nonnegative) -> Floats:
    """Return a copy of a square matrix, or of one number as such, whose entries pass the check."""
    result = np.array(_as_floats(name, values), ndmin=2)
    if not result.size or result.shape != (len(result), len(result)):
        raise InputError(f"{name} must be a square matrix, but its shape is {result.shape}")
    return _check_entries(check, name, result)


def same_length(names: str, first: Floats, *others: Floats) -> None:
    for other in others:
        if len(other) != len(first):
            raise InputError(f"{names} must have the same length, not {len(first)} and {len(other)}")


def choice(name: str, value: Any, options: Collection[str]) -> str:
    """Return the option that `value` spells, in any letter case."""
    text = str(value).lower()
    for option in options:
        if option.lower() == text:
            return option
    close = difflib.get_close_matches(str(value), list(options), n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise InputError(f"{name} must be one of {', '.join(options)}, not {value!r}.{hint}")
