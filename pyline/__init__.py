"""Queueing formulas, network solvers, simulators and staffing plans, under LINE's names.

Names load on first use, so a script pays only for the parts that it calls. __init__.pyi lists them.
"""

import lazy_loader

__version__ = "0.1.0"

_SUBMODULES = ("api", "compare", "gallery", "ggk", "java", "jline", "reactions", "reference", "staffing")

__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in _SUBMODULES]  # as in LINE, the star import gives no modules
