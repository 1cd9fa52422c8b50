"""Questions that are put to both qsys modules, pyline's and LINE's. Nothing here imports pyline."""

import inspect
import math

import numpy as np


def evaluate(call, module):
    """Return the value of a Python expression over a qsys module's names, as plain data."""
    names = {name: getattr(module, name) for name in module.__all__} | {
        "np": np,
        "math": math,
        "M": lambda rate: (np.array([[-rate]], float), np.array([[rate]], float)),
        "MMPP": (np.array([[-2.3, 0.3], [0.2, -11 / 15]]), np.diag([2, 8 / 15])),
        "E2": (np.array([[-2.0, 2], [0, -2]]), np.array([[0.0, 0], [2, 0]])),
        "H2": (np.diag([-1.8, -0.2]), np.outer([1.8, 0.2], [0.9, 0.1])),
    }
    return np.asarray(eval(call, names)).tolist()


def evaluate_in_line(call):
    from line_solver.api import qsys

    return evaluate(call, qsys)


def signatures(module):
    """Describe the parameters of a module's public functions, as plain data."""
    functions = {name: getattr(module, name) for name in module.__all__}
    return {
        name: [
            (p.name, str(p.kind), repr(p.default)) for p in inspect.signature(function).parameters.values()
        ]
        for name, function in functions.items()
        if inspect.isfunction(function)
    }
