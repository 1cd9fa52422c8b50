"""The solvers. Each declares what it supports and returns the same results."""

from pyline.solvers.base import Solver
from pyline.solvers.options import SolverOptions
from pyline.solvers.ssa import SSA
from pyline.solvers.tables import IndexedTable, tget

SolverSSA = SSA
SolverSSAOptions = SolverOptions

__all__ = ["SSA", "IndexedTable", "Solver", "SolverOptions", "SolverSSA", "SolverSSAOptions", "tget"]
