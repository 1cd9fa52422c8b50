"""Libraries that are slow to import, loaded on first use: `from pyline.lazy import pd, special`."""

import importlib
from typing import TYPE_CHECKING, Any


class LazyModule:
    """Stands for a module, and imports it when an attribute is first read."""

    def __init__(self, name: str) -> None:
        self._module_name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):  # inspect, doctest and pickle probe for these
            raise AttributeError(attribute)
        value = getattr(importlib.import_module(self._module_name), attribute)
        setattr(self, attribute, value)
        return value


if TYPE_CHECKING:
    import pandas as pd
    from matplotlib import figure
    from scipy import integrate, interpolate, linalg, optimize, sparse, special, stats
else:
    pd = LazyModule("pandas")
    figure = LazyModule("matplotlib.figure")
    integrate = LazyModule("scipy.integrate")
    interpolate = LazyModule("scipy.interpolate")
    linalg = LazyModule("scipy.linalg")
    optimize = LazyModule("scipy.optimize")
    sparse = LazyModule("scipy.sparse")  # sparse.linalg and sparse.csgraph load through it
    special = LazyModule("scipy.special")
    stats = LazyModule("scipy.stats")

__all__ = [
    "LazyModule",
    "figure",
    "integrate",
    "interpolate",
    "linalg",
    "optimize",
    "pd",
    "sparse",
    "special",
    "stats",
]
