"""LINE keeps these among its formulas, although they take a whole model and belong to the solvers."""

# ruff: noqa: F401
from pyline.solvers.impatience.retrial_analyzer import (
    BmapMatrix,
    PhDistribution,
    QbdStatespace,
    RetrialQueueAnalyzer,
)
from pyline.solvers.impatience.single_queue import (
    RenegingInfo,
    RetrialInfo,
    detect_reneging_topology,
    has_reneging_patience,
    qsys_is_retrial,
    solver_mam_retrial,
)
