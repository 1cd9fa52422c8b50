"""The solvers. Each declares what it supports and returns the same results."""

from pyline.solvers.analytic.mva import MVA, NC
from pyline.solvers.auto import AUTO
from pyline.solvers.base import Solver
from pyline.solvers.ctmc import CTMC
from pyline.solvers.fluid.fld import FLD
from pyline.solvers.jmt import JMT
from pyline.solvers.ldes import LDES, LDESOptions
from pyline.solvers.options import SolverOptions
from pyline.solvers.ssa import SSA
from pyline.solvers.tables import IndexedTable, tget

SolverJMT, SolverLDES = JMT, LDES
SolverJMTOptions, SolverLDESOptions = SolverOptions, LDESOptions
SolverSSA = SSA
SolverMVA, SolverNC = MVA, NC
LINE = SolverAUTO = SolverAuto = AUTO
Fluid = SolverFLD = SolverFluid = FLD
SolverFLDOptions = SolverMVAOptions = SolverNCOptions = SolverOptions
SolverCTMC = CTMC
SolverCTMCOptions = SolverSSAOptions = SolverOptions

__all__ = [
    "CTMC",
    "SSA",
    "IndexedTable",
    "Solver",
    "SolverCTMC",
    "SolverCTMCOptions",
    "SolverOptions",
    "SolverSSA",
    "SolverSSAOptions",
    "tget",
]
__all__ += ["JMT", "LDES", "LDESOptions", "SolverJMT", "SolverJMTOptions", "SolverLDES", "SolverLDESOptions"]
__all__ += ["MVA", "NC", "SolverMVA", "SolverMVAOptions", "SolverNC", "SolverNCOptions"]
__all__ += ["FLD", "Fluid", "SolverFLD", "SolverFLDOptions", "SolverFluid"]
__all__ += ["AUTO", "LINE", "SolverAUTO", "SolverAuto"]
