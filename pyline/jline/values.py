"""Python values that answer to the methods of their Java counterparts, and the way back."""

from typing import Any

import numpy as np

from pyline.java_objects import native
from pyline.spelling import Spelled


class HashMap(dict[str, Any]):
    """A dict with the reading methods of `java.util.Map`."""

    def containsKey(self, key: str) -> bool:
        return key in self

    def keySet(self) -> set[str]:
        return set(self)

    def size(self) -> int:
        return len(self)


class Record(Spelled):
    """A result object. Each field also has a getter: `meanWait` and `getMeanWait()`."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.__dict__ = fields

    def __repr__(self) -> str:
        return f"Record({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


class Matrix(np.ndarray):
    """An array with the reading methods of `jline.util.matrix.Matrix`. A vector counts as one row."""

    def __new__(cls, values: Any) -> "Matrix":
        return np.asarray(values, dtype=float).view(cls)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)

    def get(self, *index: int) -> float:
        """Return the entry at (row, column), or at one index that runs down the columns."""
        return float(self.toArray2D()[index] if len(index) == 2 else self.ravel("F")[index])

    def toArray1D(self) -> Any:
        return np.asarray(self).ravel()

    def toArray2D(self) -> Any:
        return np.atleast_2d(np.asarray(self))

    def getNumRows(self) -> int:
        return self.toArray2D().shape[0]

    def getNumCols(self) -> int:
        return self.toArray2D().shape[1]

    def getNumElements(self) -> int:
        return self.size


def java_class(name: str, members: dict[str, Any], package: str) -> type:
    """Return a class of static methods and constants, for the formulas of `pyline.api.<package>`."""
    static = {key: staticmethod(value) if callable(value) else value for key, value in members.items()}
    about = {
        "__module__": f"pyline.jline.api.{package}",
        "__doc__": f"Java's `{name}`; see `pyline.api.{package}`.",
    }
    return type(name, (), static | about)


def from_java(value: Any) -> Any:
    """Turn Java matrices, cells, lists and arrays into arrays and lists, also inside a list. Others pass."""
    return [from_java(item) for item in value] if isinstance(value, (list, tuple)) else native(value)
