"""Serving `import line_solver` and its submodules from pyline."""

import importlib
import importlib.abc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from pyline.errors import UnsupportedError

_PACKAGE = "line_solver"
# LINE spreads its top-level names over these packages and their modules.
_TOP_LEVEL = ("constants", "distributions", "gallery", "indexed_table", "io", "lang", "solvers", "utils")
_FORMULAS = ("pfqn", "qsys")


class UnsupportedImportError(UnsupportedError, ImportError):
    """The script imports a part of LINE that pyline lacks."""


def _counterpart(name: str) -> str:
    """Return the pyline module that holds the names of one of LINE's modules."""
    match name.split(".")[1:]:
        case []:
            return "pyline"
        case [package, *_] if package in _TOP_LEVEL:
            return "pyline"
        case ["api"]:
            return "pyline.api"
        case ["api", family, *_] if family in _FORMULAS:
            return f"pyline.api.{family}"
    raise UnsupportedImportError(f"pyline has nothing that stands for {name}")


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> Any:
        counterpart = importlib.import_module(_counterpart(self.__name__))
        try:
            value = getattr(counterpart, name)
        except AttributeError:
            raise AttributeError(f"pyline has nothing that stands for {self.__name__}.{name}") from None
        return importlib.import_module(f"{self.__name__}.{name}") if isinstance(value, ModuleType) else value

    def __dir__(self) -> list[str]:
        return dir(importlib.import_module(_counterpart(self.__name__)))


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] != _PACKAGE:
            return None
        _counterpart(name)
        # `from package import missing` falls back on importing a submodule, which must not succeed.
        if not _may_be_module(name):
            raise UnsupportedImportError(f"pyline has nothing that stands for {name}")
        return ModuleSpec(name, self, is_package=True)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _StandIn(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """A stand-in has no code of its own."""


def _may_be_module(name: str) -> bool:
    """LINE's modules are in lower case, and its formulas start with the name of their family."""
    last = name.rpartition(".")[2]
    return last.islower() and not last.startswith(tuple(f"{family}_" for family in _FORMULAS))


@contextmanager
def line_solver_served() -> Iterator[None]:
    """Within the block `line_solver` is pyline, even where LINE is installed."""
    finder = _Finder()
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        for name in [name for name, module in list(sys.modules.items()) if type(module) is _StandIn]:
            del sys.modules[name]
