"""Fixed points of smooth maps, by Anderson's acceleration. Kernels and plain Python can both call it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pyline.checks import Floats
from pyline.errors import ToleranceError
from pyline.jit import inlined, jitable

_MEMORY = 6
_LONGEST_JUMP = 2.0


class NoFixedPointError(ToleranceError):
    """Its message is made late, since kernels cannot format numbers."""

    def __str__(self) -> str:
        return "{} did not converge to {:g} in {} iterations".format(*self.args)


@inlined
def fixed_point(
    step: Callable[[Floats, Any], Floats], data: Any, x: Floats, tolerance: float, max_steps: int, what: str
) -> tuple[Floats, int]:
    """From the vector x, reach one with |step(x, data) - x| <= tolerance. Returns it and the steps taken.

    The unknowns should be of order one, such as logarithms. When acceleration stops making progress,
    plain steps take over for ever longer spells, damped in each unknown that swings.
    """
    best, since_best, plain_until, known = np.inf, 0, 0, 0
    damping, previous = np.full(len(x), 0.5), np.zeros(len(x))
    images, residuals = np.empty((_MEMORY, len(x))), np.empty((_MEMORY, len(x)))
    for count in range(1, max_steps + 1):
        image = step(x, data)
        residual = image - x
        error = np.abs(residual).max() if len(x) else 0.0
        if error <= tolerance:
            return image, count
        best, since_best = (error, 0) if error < 0.9 * best else (best, since_best + 1)
        if since_best > 3 * _MEMORY and count > plain_until:
            plain_until = count + count // 2 + 20
        if count <= plain_until:
            damping = np.minimum(damping * (1.2 - 0.7 * (residual * previous < 0)), 0.7)
            x, previous, known, best = x + damping * residual, residual, 0, np.inf
            continue
        x = image
        if known:
            weights = _least_squares(residuals[:known] - residual, residual)
            move = np.dot(weights, image - images[:known])
            x = image + move / max(np.abs(move).max() / _LONGEST_JUMP, 1.0)
        np.positive(image, images[known % _MEMORY])  # a copy that compiles seconds sooner than an assignment
        np.positive(residual, residuals[known % _MEMORY])
        known += 1
    raise NoFixedPointError(what, tolerance, max_steps)


@jitable
def _least_squares(rows: Floats, target: Floats) -> Floats:
    """Return the weights of the mixture of a few rows that is nearest to the target."""
    gram, weights, size = np.dot(rows, rows.T), np.dot(rows, target), len(rows)
    for i in range(size):
        gram[i, i] = (1 + 1e-10) * gram[i, i] + 1e-40
    for pivot in range(size):  # symmetric elimination, which in a kernel costs less than a call of LAPACK
        for i in range(pivot + 1, size):
            factor = gram[pivot, i] / gram[pivot, pivot]
            weights[i] -= factor * weights[pivot]
            for j in range(i, size):
                gram[i, j] -= factor * gram[pivot, j]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            weights[i] -= gram[i, j] * weights[j]
        weights[i] /= gram[i, i]
    return weights
