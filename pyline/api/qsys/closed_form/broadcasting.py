"""The decorator that gives a closed form its argument checks, and lets it broadcast over arrays."""

import functools
import inspect
from collections.abc import Callable
from math import inf
from typing import Any, TypeVar, cast

import numpy as np

from pyline import checks
from pyline.checks import Check, Values
from pyline.errors import InputError

F = TypeVar("F", bound=Callable[..., Any])

_BLOCK = 16384  # entries that are worked on at once, to stay in the cache


def counts(minimum: int) -> Check:
    return functools.partial(checks.each, functools.partial(checks.count, minimum=minimum), whole=True)


_NONNEGATIVE = functools.partial(checks.each, checks.nonnegative)
_CHECKS: dict[str, Check] = {
    **dict.fromkeys(("mu", "q0", "qa"), functools.partial(checks.each, checks.positive)),
    **dict.fromkeys(("k", "K", "s"), counts(1)),
    "beta": functools.partial(checks.each, checks.finite),
}


def divide(top: Values, bottom: Values, otherwise: float = inf) -> Values:
    """Return `top / bottom` where `bottom` is positive, and `otherwise` elsewhere."""
    if isinstance(top, float) and isinstance(bottom, float):
        return top / bottom if bottom > 0 else otherwise
    return top / bottom if bottom.min(initial=1) > 0 else np.where(bottom > 0, top / bottom, otherwise)


def require(holds: Any, message: str) -> None:
    if not holds.all():
        raise InputError(message)


def _fields(result: Any) -> Any:
    """A formula returns a value, or a tuple or dict of values."""
    return result.values() if isinstance(result, dict) else result if isinstance(result, tuple) else [result]


def _with_fields(result: Any, fields: Any) -> Any:
    if isinstance(result, dict):
        return dict(zip(result, fields, strict=True))
    return tuple(fields) if isinstance(result, tuple) else fields[0]


@np.errstate(all="ignore")
def _evaluate(formula: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    """Numbers give floats, and arrays give arrays, which are filled block by block."""
    arguments |= {name: np.float64(value) for name, value in arguments.items() if type(value) is float}
    arrays = {name: value for name, value in arguments.items() if type(value) is np.ndarray}
    if not arrays:
        result = formula(**arguments)
        return _with_fields(result, [float(field) for field in _fields(result)])
    try:
        shaped = np.broadcast_arrays(*arrays.values())
    except ValueError:
        shapes = ", ".join(str(array.shape) for array in arrays.values())
        raise InputError(
            f"{' and '.join(arrays)} must broadcast together, but have shapes {shapes}"
        ) from None
    flat, size = dict(zip(arrays, (array.reshape(-1) for array in shaped), strict=True)), shaped[0].size
    for start in range(0, max(size, 1), _BLOCK):
        block = slice(start, start + _BLOCK)
        part = formula(**arguments | {name: array[block] for name, array in flat.items()})
        if start == 0:
            table = np.empty((len(_fields(part)), size))
        for row, field in zip(table, _fields(part), strict=True):
            row[block] = field
    return _with_fields(part, table.reshape(len(table), *shaped[0].shape))


def closed_form_with(**special: Check) -> Callable[[F], F]:
    """Check each argument by its name: rates of service are positive, counts whole, the rest not negative."""

    def decorate(formula: F) -> F:
        signature, check = inspect.signature(formula), _CHECKS | special

        @functools.wraps(formula)
        def checked(*args: Any, **kwargs: Any) -> Any:
            given = signature.bind(*args, **kwargs).arguments.items()
            return _evaluate(formula, {name: check.get(name, _NONNEGATIVE)(name, x) for name, x in given})

        return cast(F, checked)

    return decorate


closed_form = closed_form_with()
