"""The values recorded from LINE 3.1's Java class Qsys_mtgs0_mol, and its cases as plain callables."""

import json
import math
from pathlib import Path

import numpy as np
from scipy import special

import java_ref

RECORDED = json.loads((Path(java_ref.__file__).parent / "line-3.1-mol.json").read_text(encoding="utf-8"))


def rate_function(kind, a=0.0, b=0.0, c=0.0, breaks=(), values=()):
    return {
        "constant": lambda t: a + 0 * t,
        "sinusoid": lambda t: a + b * np.sin(c * t),
        "ramp": lambda t: a + b * t,
        "steps": lambda t: np.array(values)[np.searchsorted(breaks, t, "right")],
    }[kind]


def service_ccdf(kind, **law):
    return {
        "exponential": lambda x: np.exp(-x / law["mean"]),
        "erlang": lambda x: special.gammaincc(law["k"], law["k"] * x / law["mean"]),
        "hyperexponential": lambda x: np.exp(-np.divide.outer(x, law["means"])) @ law["probs"],
        "deterministic": lambda x: 1.0 * (x < law["value"]),
        "uniform": lambda x: np.clip((law["high"] - x) / (law["high"] - law["low"]), 0, 1),
        "lognormal": lambda x: special.ndtr((law["mu"] - np.log(np.maximum(x, math.ulp(0)))) / law["sigma"]),
        "pareto": lambda x: (law["xm"] / np.maximum(x, law["xm"])) ** law["alpha"],
    }[kind]


def mol_arguments(case):
    """Return the positional arguments of qsys_mtgs0_mol, which are the same in Python and Java."""
    functions = rate_function(**case["rate"]), service_ccdf(**case["service"])
    return *functions, case["ES"], case["s"], case["times"], float(case["startTime"]), case["delay"]
