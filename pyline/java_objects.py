"""Recognising the objects of LINE's jar among arguments. JPype is never imported here, nor a JVM started."""

import gc
import importlib
import os
import sys
from typing import Any

import numpy as np

from pyline.errors import LineError

_inherited_jvm = False


class JavaUnavailableError(LineError):
    """JPype, a JVM or LINE's jar is missing or unusable. The message says what to do."""


def _leave_jvm_alone() -> None:
    """A forked child has the JVM's memory but none of its threads, so whatever waits for them hangs."""
    global _inherited_jvm
    jpype: Any = sys.modules.get("jpype")
    if jpype is not None and jpype.isJVMStarted():
        _inherited_jvm = True
        importlib.import_module("jpype.config").onexit = False  # type: ignore[attr-defined]
        # JPype lets Python's garbage collector set off Java's.
        gc.callbacks[:] = [hook for hook in gc.callbacks if getattr(hook, "__module__", "") != "_jpype"]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_jvm_alone)


def require_own_jvm() -> None:
    if _inherited_jvm:
        raise JavaUnavailableError(
            "Java cannot be used in a process that was forked after the JVM started. "
            'Start the workers with multiprocessing.get_context("spawn"), or use threads.'
        )


def is_java(value: Any, *class_names: str) -> bool:
    """Tell whether the value is an object of one of these Java classes, without calling into the JVM."""
    kind = type(value)
    if type(kind) is type or not any(base.__name__ in class_names for base in kind.__mro__):
        return False
    require_own_jvm()
    return True


def native(value: Any) -> Any:
    """Return the jar's Matrix as a two-dimensional array, and a cell or Java list as a list. Others pass."""
    if is_java(value, "jline.util.matrix.Matrix"):
        return np.array(value.toArray2D(), dtype=float).reshape(value.getNumRows(), value.getNumCols())
    if is_java(value, "jline.util.matrix.MatrixCell"):
        return [native(value.get(index)) for index in range(value.size())]
    if is_java(value, "java.util.List", "JArray"):
        return [native(item) for item in value]
    return value
