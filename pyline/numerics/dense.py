"""Linear algebra for small matrices, where numpy's wrappers cost several times the arithmetic."""

from functools import lru_cache

import numpy as np

from pyline.checks import Floats
from pyline.errors import ToleranceError
from pyline.lazy import LazyModule

lapack = LazyModule("scipy.linalg.lapack")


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
