"""Formulas for single queues, under the names of `line_solver.api.qsys`.

A family's module is imported when one of its names is first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)  # reads __init__.pyi
