"""Calls of `jline.api.pfqn`, made alike in LINE's jar and under the Java names in pyline."""

from math import inf

import numpy as np

from pyline.java_objects import native
from pyline.jline.api import pfqn

L, N, Z = [[1.0, 0.5], [0.25, 2.0], [0.75, 0.75]], [[3.0, 2.0]], [[2.0, 1.0]]
ONE_CLASS = [[1.0], [0.25], [0.75]]
SPEEDS = [[1.0, 2.0, 2.0, 2.0, 2.0], [1.0] * 5, [1.0, 1.5, 1.75, 2.0, 2.25]]
ONCE = [[1.0], [1.0], [1.0]]
OPTIONS, SHARING = "options", "sharing"  # stand for the jar's SolverOptions, and for PS at each station
MIXED = [[0.0, 0.2]], L, [[3.0, inf]], [[2.0, 0.0]]

# Nested lists stand for the jar's Matrix.
CALLS = {
    "pfqn_mva": (L, N, Z, None),
    "pfqn_mvamx": (*MIXED, ONCE),
    "pfqn_mvams": ([[0.0, 0.0]], L, N, Z, ONCE, [[2.0], [1.0], [1.0]]),
    "pfqn_mvald": (L, N, Z, SPEEDS, True),
    "pfqn_bs": (L, N, Z, 1e-12, 10_000, None),
    "pfqn_linearizer": (L, N, Z, SHARING, 1e-12, 10_000),
    "pfqn_ca": (L, N, Z),
    "pfqn_nc": (*MIXED, OPTIONS),
    "pfqn_ncld": (L, N, Z, SPEEDS, OPTIONS),
    "pfqn_gld": (L, N, SPEEDS, OPTIONS),
    "pfqn_gldsingle": (ONE_CLASS, [[5.0]], SPEEDS, OPTIONS),
    "pfqn_joint": ([[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]], L, N, Z, None),
    **{f"pfqn_{name}": (ONE_CLASS, 5.0, 2.0) for name in ("xzabalow", "xzabaup", "xzgsblow", "xzgsbup")},
    **{f"pfqn_{name}": (ONE_CLASS, 5.0, 2.0, 2) for name in ("qzgblow", "qzgbup")},
}
FIELDS = ("X", "Q", "U", "R", "T", "C", "G", "lG", "lGN", "pi")


def our_method(name):
    (found,) = {getattr(module, name.capitalize(), None) for module in (pfqn, pfqn.mva, pfqn.ld, pfqn.nc)} - {
        None
    }
    return getattr(found, name)


def java_arguments(jar, name):
    constants = jar.jline.lang.constant
    objects = {
        OPTIONS: jar.jline.solvers.SolverOptions(constants.SolverType.NC).method("exact"),
        SHARING: constants.SchedStrategy[:]([constants.SchedStrategy.PS] * len(L)),
    }
    return [jar.matrix(x) if isinstance(x, list) else objects.get(x, x) for x in CALLS[name]]


def fields_of(result):
    """The numbers in a Java result or in ours, without the fields that are null or empty."""
    if isinstance(result, float):
        return {"value": float(result)}
    given = {name: native(getattr(result, name, None)) for name in FIELDS}
    return {name: np.array(x, float).tolist() for name, x in given.items() if x is not None and np.size(x)}


def our_fields(name, jar=None):
    """Call our method with the jar's objects, or else with plain lists."""
    plain = [None if x in (OPTIONS, SHARING) else x for x in CALLS[name]]
    return fields_of(our_method(name)(*(java_arguments(jar, name) if jar else plain)))


def their_fields(jar, name):
    fields = fields_of(getattr(jar.generation.formula_class(name), name)(*java_arguments(jar, name)))
    if name == "pfqn_mvams":  # with several servers the jar sums U over classes and R over stations
        del fields["U"], fields["R"]
    return fields
