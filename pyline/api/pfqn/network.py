"""A closed product-form network as the algorithms see it, and its solution."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from pyline import checks
from pyline.checks import Floats, Ints
from pyline.errors import InputError
from pyline.java_objects import native


class ClosedNetwork(NamedTuple):
    """M queues and R classes.

    A queue works at speed 1, unless `speeds` gives its speed with 1, 2, ... jobs; the last holds beyond.
    """

    demands: Floats  # [M, R]
    jobs: Ints  # [R]
    think: Floats  # [R]
    speeds: dict[int, Floats]

    @property
    def lattice_size(self) -> int:
        """The number of populations up to `jobs`."""
        return math.prod([count + 1 for count in self.jobs.tolist()])


class Solution(NamedTuple):
    throughput: Floats  # [R]
    qlen: Floats  # [M, R]
    log_constant: float  # NaN from an approximation
    marginals: dict[int, Floats]  # chances of 0, 1, ... jobs at the queues with `speeds`, if exact


def speed_at(speeds: Floats, jobs: Any) -> Any:
    """Return a queue's total speed with one job or more."""
    return speeds[np.minimum(jobs, len(speeds)) - 1]


def trimmed(speeds: Floats) -> Floats:
    """Drop the repeats at the end of a table of speeds."""
    (changes,) = (speeds != speeds[-1]).nonzero()
    return speeds[: changes[-1] + 2 if changes.size else 1]


def log_factorials(highest: int) -> Floats:
    return np.array([math.lgamma(n + 1) for n in range(highest + 1)])


def demand_matrix(L: Any, classes: int) -> Floats:
    """Check stations-by-classes demands; a vector is one class, or else one station."""
    demands = checks.array("L", L, minimum=0)
    if demands.ndim < 2:
        demands = demands.reshape((-1, 1) if classes == 1 else (1, -1))
    if demands.ndim != 2 or demands.shape[1] != classes:
        raise InputError(
            f"L must have a column for each of the {classes} classes of N, not shape {demands.shape}"
        )
    return demands


def think_times(Z: Any, classes: int) -> Floats:
    """Check think times, adding up the rows of several delays."""
    think = checks.array("Z", 0 if Z is None else Z, minimum=0)
    if think.shape == (classes,):
        return think.copy()  # contiguous and writable, as the kernels expect
    if not think.any():
        return np.zeros(classes)
    if think.size != classes and (think.ndim != 2 or think.shape[1] != classes):
        raise InputError(f"Z must have one value for each of the {classes} classes, not shape {think.shape}")
    return think.reshape(-1, classes).sum(axis=0)


def speed_tables(mu: Any, stations: int) -> dict[int, Floats]:
    rates = checks.array("mu", mu, ndim=2, minimum=0)
    if len(rates) != stations or not rates.size or not rates.all():
        raise InputError(f"mu must have a row of positive rates for each of the {stations} stations")
    return {station: trimmed(row) for station, row in enumerate(rates)}


def closed_network(L: Any, N: Any, Z: Any = None, mu: Any = None) -> ClosedNetwork:
    """Check the arguments that LINE's functions share."""
    counts = np.asarray(native(N)).ravel().tolist()
    jobs = np.array([checks.count("N", count) for count in counts], dtype=np.int64)
    demands, think = demand_matrix(L, len(jobs)), think_times(Z, len(jobs))
    for r, time in enumerate(think.tolist()):
        if not time and jobs[r] and not any(demands[:, r].tolist()):
            raise InputError(f"class {r} has jobs, but no demand in L and no think time in Z")
    return ClosedNetwork(demands, jobs, think, {} if mu is None else speed_tables(mu, len(demands)))
