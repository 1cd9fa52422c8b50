"""Formulas for single queues, under the names of `line_solver.api.qsys`.

A family's module is imported when one of its names is first used.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyline.api.qsys.erlang import erlang_b as erlang_b
    from pyline.api.qsys.erlang import erlang_c as erlang_c

_FAMILIES = {
    "erlang": "erlang_b erlang_c",
    "time_varying": "qsys_mtginf qsys_mtgs0_mol",
}
_FAMILY_OF = {name: family for family, names in _FAMILIES.items() for name in names.split()}
__all__ = sorted(_FAMILY_OF)


def __getattr__(name: str) -> Any:
    if name not in _FAMILY_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"{__name__}.{_FAMILY_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
