"""The general form of a Java method: the Python function, with its result in another container."""

from collections.abc import Callable
from math import isnan
from typing import Any

from pyline.api import qsys
from pyline.jline.values import HashMap, Record

Method = Callable[..., Any]


def forward(name: str, shape: Callable[[Any], Any], convert: Callable[[Any], Any] | None = None) -> Method:
    """Call `qsys_<name>` with the same arguments, each through `convert`, and pass its result to `shape`."""
    full_name = f"qsys_{name}"

    def method(*args: Any) -> Any:
        return shape(getattr(qsys, full_name)(*(args if convert is None else map(convert, args))))

    method.__name__, method.__doc__ = full_name, f"See `pyline.api.qsys.{full_name}`."
    return method


def forward_all(shape: Method, names: str, convert: Method | None = None) -> dict[str, Method]:
    return {name: forward(name, shape, convert) for name in names.split()}


def optional(value: Any) -> Any:
    """Java passes NaN for a number that is left out."""
    return None if isinstance(value, float) and isnan(value) else value


def record_of(*fields: str) -> Callable[[Any], Record]:
    """Name the entries of a tuple."""
    return lambda values: Record(dict(zip(fields, values, strict=False)))


def map_of(*keys: str) -> Callable[[Any], HashMap]:
    return lambda values: HashMap(zip(keys, values, strict=True))


def with_nulls(*fields: str) -> Callable[[dict[str, Any]], Record]:
    """Fields that Python leaves out are null in Java."""
    return lambda result: Record(dict.fromkeys(fields) | result)
