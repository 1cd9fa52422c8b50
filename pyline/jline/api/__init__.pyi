from . import pfqn as pfqn, qsys as qsys
