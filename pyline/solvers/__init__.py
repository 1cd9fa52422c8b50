"""The solvers. Each declares what it supports and returns the same results."""

from pyline.solvers.base import Solver
from pyline.solvers.options import SolverOptions
from pyline.solvers.tables import IndexedTable, tget

__all__ = ["IndexedTable", "Solver", "SolverOptions", "tget"]
