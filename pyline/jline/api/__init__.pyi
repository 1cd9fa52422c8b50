from . import qsys as qsys
