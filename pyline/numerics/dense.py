"""Dense matrices of rates. Most are small, so that numpy's wrappers would cost more than the arithmetic."""

from functools import lru_cache

import numpy as np

from pyline.checks import Floats
from pyline.errors import InputError, ToleranceError
from pyline.lazy import LazyModule

lapack = LazyModule("scipy.linalg.lapack")

SEVERAL_CLASSES = "the chain has several closed classes of states, so no single steady state"
_BLOCK = 32
_RESCALE_ABOVE = 1e100


@lru_cache(maxsize=128)
def ones(size: int) -> Floats:
    """A shared vector of ones; `matrix.dot(ones(n))` is the quickest way to sum short rows."""
    vector = np.ones(size)
    vector.flags.writeable = False
    return vector


@lru_cache(maxsize=64)
def _small_identity(size: int) -> Floats:
    matrix = np.eye(size)
    matrix.flags.writeable = False
    return matrix


def identity(size: int) -> Floats:
    """An identity matrix that may be shared, so it is never to be changed or handed to a user."""
    return _small_identity(size) if size <= 64 else np.eye(size)


def row_sums(matrix: Floats) -> Floats:
    return matrix.dot(ones(matrix.shape[-1]))


def solve(matrix: Floats, right_side: Floats) -> Floats:
    _, _, solution, singular = lapack.dgesv(matrix, right_side)
    if singular:
        raise ToleranceError("a matrix of rates is singular to working precision")
    return solution


def inverse(matrix: Floats) -> Floats:
    factors, pivots, singular = lapack.dgetrf(matrix)
    if singular:
        raise ToleranceError("a matrix of rates is singular to working precision")
    return lapack.dgetri(factors, pivots, lwork=64 * len(matrix), overwrite_lu=True)[0]


def kron(left: Floats, right: Floats) -> Floats:
    return (left[:, None, :, None] * right[:, None, :]).reshape(len(left) * len(right), -1)


def outflow_matrix(rates: Floats, exits: Floats | float) -> Floats:
    """Return minus the generator with these off-diagonal rates and exits; its diagonal is a plain sum."""
    matrix = np.negative(rates, order="C")
    diagonal = matrix.ravel()[:: len(matrix) + 1]
    diagonal.fill(0.0)
    np.subtract(exits, row_sums(matrix), out=diagonal)
    return matrix


def power_rows(row: Floats, matrix: Floats, count: int) -> Floats:
    """Return row, row @ matrix, row @ matrix², ..., `count` rows in all, by doubling."""
    rows = np.empty((count, len(row)))
    rows[:1] = row
    done = 1
    while done < count:
        more = min(done, count - done)
        rows[:more].dot(matrix, out=rows[done : done + more])
        done += more
        if done < count:
            matrix = matrix.dot(matrix)
    return rows


def eliminate(rates: Floats) -> Floats:
    """Return the stationary distribution of a dense chain, without checking its rates."""
    size = len(rates)
    if size == 1:
        return np.ones(1)
    if size == 2 and (total := rates[0, 1] + rates[1, 0]) > 0:
        return np.array([rates[1, 0] / total, rates[0, 1] / total])
    work, order = rates.copy(), np.arange(size)
    if recurrent := _censor(work):  # the first state is left for good, so put this one first
        order[[0, recurrent]] = recurrent, 0
        work = rates[np.ix_(order, order)]
        if _censor(work):
            raise InputError(SEVERAL_CLASSES)
    weights = np.ones(size)
    for state in range(1, size):
        weights[state] = weight = weights[:state] @ work[:state, state]
        if weight > _RESCALE_ABOVE:
            weights[: state + 1] /= weight
    return weights[order] / weights.sum()


def _censor(work: Floats) -> int:
    """Remove states from the last one down. Return the first that reaches no earlier one, or 0."""
    for stop in range(len(work), 1, -_BLOCK):
        start = stop - _BLOCK if stop > 2 * _BLOCK else 0  # states before `start` are updated in one product
        for state in range(stop - 1, max(stop - _BLOCK, 1) - 1, -1):
            leaving = work[state, :state]
            total = leaving.sum()
            if not total > 0:
                return state
            entering = work[:state, state]
            entering /= total
            work[start:state, :state] += entering[start:, None] * leaving
            if start:
                work[:start, start:state] += entering[:start, None] * leaving[start:]
        if start:
            work[:start, :start] += work[:start, start:stop] @ work[start:stop, :start]
    return 0
