"""Queueing formulas, network solvers, simulators and staffing plans, under LINE's names.

Names load on first use, so a script pays only for the parts that it calls.
"""

import importlib.util
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from pyline.names import *  # noqa: F403

_SUBMODULES = ("api", "compare", "gallery", "ggk", "java", "jline", "reactions", "reference", "staffing")


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f"pyline.{name}")
    if name == "__all__" or not (name.startswith("_") or importlib.util.find_spec(f"pyline.{name}")):
        names = importlib.import_module("pyline.names")
        if name == "__all__" or name in names.__all__:
            globals()[name] = getattr(names, name)
            return globals()[name]
    raise AttributeError(f"module 'pyline' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__getattr__("__all__"), *_SUBMODULES])
