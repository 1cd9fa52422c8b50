"""The decorator that gives a closed form its argument checks, and lets it broadcast over arrays."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from pyline.numerics.elementwise import broadcast, count, finite, nonnegative, positive

F = TypeVar("F", bound=Callable[..., Any])
Check = Callable[[str, Any], Any]

_BLOCK = 16384  # entries that are worked on at once, to stay in the cache
_CHECKS: dict[str, Check] = {"mu": positive, "q0": positive, "qa": positive, "beta": finite}
_CHECKS |= dict.fromkeys(("k", "K", "s"), count)
_ORDINARY = {
    "float": "type({0}) is float and 0.0 < {0} < 1e308",
    "int": "type({0}) is int and 0 < {0} < 10**9",
}
# Written out for each signature, as dataclasses do it: a loop over the arguments would double a call's time.
_WRAPPER = """
def checked({names}):
    if {all_ordinary}:
        return formula({as_floats})
    {checks}
    return over_arrays({names}) if {any_array} else formula({names})
"""


def _over_arrays(formula: Callable[..., Any], names: tuple[str, ...], *values: Any) -> Any:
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
        names = formula.__code__.co_varnames[: formula.__code__.co_argcount]
        checks = {name: (_CHECKS | special).get(name, nonnegative) for name in names}
        kinds = {name: "int" if _CHECKS.get(name) is count else "float" for name in names}
        ordinary = " and ".join(_ORDINARY[kinds[name]].format(name) for name in names)
        source = _WRAPPER.format(
            all_ordinary=ordinary if special.keys() <= _CHECKS.keys() else False,
            as_floats=", ".join(f"{name} + 0.0" if kinds[name] == "int" else name for name in names),
            names=", ".join(names),
            checks="; ".join(f"{name} = check_{name}({name!r}, {name})" for name in names),
            any_array=" or ".join(f"type({name}) is ndarray" for name in names),
        )
        scope: dict[str, Any] = {f"check_{name}": check for name, check in checks.items()}
        scope |= {
            "formula": formula,
            "over_arrays": functools.partial(_over_arrays, formula, names),
            "ndarray": np.ndarray,
        }
        exec(source, scope)
        checked = scope["checked"]
        checked.__defaults__ = formula.__defaults__
        return cast(F, functools.update_wrapper(checked, formula))

    return decorate


closed_form = closed_form_with()
