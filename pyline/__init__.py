"""Queueing formulas, network solvers, simulators and staffing plans, under LINE's names."""

__version__ = "0.1.0"
