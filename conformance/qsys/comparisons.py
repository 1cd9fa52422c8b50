"""How far pyline's formulas are from each reference, on the catalogue's seeded inputs."""

import functools
import math
import re

import numpy as np
import sympy

from conformance.differences import known_differences
from conformance.qsys.catalogue import CATALOGUE
from conformance.qsys.entry import flatten
from pyline.api import qsys

SEEDS = range(4)
EXACT_SEEDS = range(2)
EXACT_RTOL = 1e-9


def distance(ours, theirs):
    """The largest difference, relative to the largest finite entry. Infinite if words or shapes differ."""
    if isinstance(ours, str) or isinstance(theirs, str):
        return 0.0 if isinstance(ours, str) and isinstance(theirs, str) and ours == theirs else math.inf
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    if ours.shape != theirs.shape:
        return math.inf
    finite = np.isfinite(theirs)
    if not (
        np.array_equal(ours[~finite], theirs[~finite], equal_nan=True) and np.isfinite(ours[finite]).all()
    ):
        return math.inf
    gap = np.abs(ours[finite] - theirs[finite]).max(initial=0)
    return float(gap and gap / (np.abs(theirs[finite]).max() or 1))


def worst_by_field(pairs):
    """Reduce pairs of (our fields, their fields) to the worst distance in each of theirs."""
    worst = {}
    for ours, theirs in pairs:
        for field, value in theirs.items():
            worst[field] = max(
                worst.get(field, 0.0), distance(ours[field], value) if field in ours else math.inf
            )
    return worst


def our_fields(entry, seed):
    return flatten(getattr(qsys, entry.name)(**entry.arguments(seed)))


def _call_line(name, calls):
    from line_solver.api import qsys as theirs

    return [flatten(getattr(theirs, name)(**arguments)) for arguments in calls]


@functools.cache
def against_line(line, name):
    """Return the worst distance in each field that is meant to agree. The names of all fields must."""
    entry = CATALOGUE[name]
    ours = [our_fields(entry, seed) for seed in SEEDS]
    theirs = line.call(_call_line, name, [entry.arguments(seed) for seed in SEEDS])
    for mine, other in zip(ours, theirs, strict=True):
        assert set(mine) ^ set(other) <= set(entry.incidental), f"{name} has other fields"
    worst = {} if "*" in entry.differs else worst_by_field(zip(ours, theirs, strict=True))
    return {
        field: error for field, error in worst.items() if field not in (*entry.differs, *entry.incidental)
    }


@functools.cache
def against_sympy(name):
    entry, evaluate = (
        CATALOGUE[name],
        np.vectorize(lambda value: complex(sympy.N(value, 30)).real, otypes=[float]),
    )
    exact = [entry.exact(**entry.arguments(seed)) for seed in EXACT_SEEDS]
    values = [
        {field: evaluate(np.array(value, dtype=object)) for field, value in row.items()} for row in exact
    ]
    return worst_by_field(
        (our_fields(entry, seed), row) for seed, row in zip(EXACT_SEEDS, values, strict=True)
    )


def differences_of(name):
    """The known differences whose call mentions the function."""
    return [entry for entry in known_differences().values() if re.search(rf"\b{name}\(", entry.call)]
