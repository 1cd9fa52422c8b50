"""The decorator that gives a closed form its argument checks, and lets it broadcast over arrays."""

import functools
from collections.abc import Callable
from operator import call
from typing import Any, TypeVar, cast

import numpy as np

from pyline.numerics.elementwise import broadcast, count, finite, nonnegative, positive

F = TypeVar("F", bound=Callable[..., Any])
Check = Callable[[str, Any], Any]

_BLOCK = 16384  # entries that are worked on at once, to stay in the cache
_CHECKS: dict[str, Check] = {"mu": positive, "q0": positive, "qa": positive, "beta": finite}
_CHECKS |= dict.fromkeys(("k", "K", "s"), count)


def _over_arrays(formula: Callable[..., Any], names: tuple[str, ...], values: list[Any]) -> Any:
    """Apply a formula block by block. It returns a value, or a tuple or dict of values."""
    arrays = {name: value for name, value in zip(names, values, strict=True) if type(value) is np.ndarray}
    shaped = broadcast(" and ".join(arrays), *arrays.values())
    flat = {name: array.reshape(-1) for name, array in zip(arrays, shaped, strict=True)}
    arguments, size = dict(zip(names, values, strict=True)), shaped[0].size
    for start in range(0, max(size, 1), _BLOCK):
        block = slice(start, start + _BLOCK)
        with np.errstate(all="ignore"):
            part = formula(**arguments | {name: array[block] for name, array in flat.items()})
        fields = part.values() if isinstance(part, dict) else part if isinstance(part, tuple) else [part]
        if start == 0:
            table = np.empty((len(fields), size))
        for row, field in zip(table, fields, strict=True):
            row[block] = field
    rows = tuple(table.reshape(len(table), *shaped[0].shape))
    if isinstance(part, dict):
        return dict(zip(part, rows, strict=True))
    return rows if isinstance(part, tuple) else rows[0]


def closed_form_with(**special: Check) -> Callable[[F], F]:
    """Check each argument by its name: rates of service are positive, counts whole, the rest not negative."""

    def decorate(formula: F) -> F:
        arity = formula.__code__.co_argcount
        names = formula.__code__.co_varnames[:arity]
        checks = [(_CHECKS | special).get(name, nonnegative) for name in names]
        defaults = dict(zip(names[::-1], (formula.__defaults__ or ())[::-1], strict=False))
        omitted = [(frozenset(names[given:]), names[given:]) for given in range(arity + 1)]

        @functools.wraps(formula)
        def checked(*args: Any, **kwargs: Any) -> Any:
            if kwargs or len(args) != arity:
                allowed, rest = omitted[min(len(args), arity)]
                known = defaults | kwargs
                if len(args) > arity or not kwargs.keys() <= allowed <= known.keys():
                    return formula(*args, **kwargs)  # raises Python's own TypeError
                args = (*args, *map(known.get, rest))
            values = [*map(call, checks, names, args)]
            if np.ndarray in map(type, values):
                return _over_arrays(formula, names, values)
            return formula(*values)

        return cast(F, checked)

    return decorate


closed_form = closed_form_with()
