"""The general form of a class of `jline.api.pfqn`: one static method, for which an empty Matrix is null."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pyline.java_objects import native
from pyline.jline.values import Matrix, Record, java_class


def _given(value: Any) -> Any:
    value = native(value)
    return None if isinstance(value, np.ndarray) and not value.size else value


def holder(name: str, function: Callable[..., Any]) -> Any:
    """Return the class whose static method of this name calls the function."""

    def method(*args: Any) -> Any:
        return function(*map(_given, args))

    method.__name__, method.__doc__ = name, f"See `pyline.api.pfqn.{name}`."
    return java_class(name.capitalize(), {name: method}, "pfqn")


def record(**fields: Any) -> Record:
    return Record({name: Matrix(x) if isinstance(x, np.ndarray) else x for name, x in fields.items()})
