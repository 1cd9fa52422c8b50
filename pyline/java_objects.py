"""Recognising the objects of LINE's jar among arguments. JPype is never imported here, nor a JVM started."""

import gc
import importlib
import os
import sys
from typing import Any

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
