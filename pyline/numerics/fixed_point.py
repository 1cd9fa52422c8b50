"""Fixed points of smooth maps, by Anderson's acceleration."""

from collections.abc import Callable

import numpy as np

from pyline.checks import Floats
from pyline.errors import ToleranceError

_MEMORY = 6
_LONGEST_JUMP = 2.0


def fixed_point(
    step: Callable[[Floats], Floats], start: Floats, tolerance: float, max_steps: int, what: str
) -> tuple[Floats, int]:
    """Return x with |step(x) - x| <= tolerance, and the steps taken. Each row of x is a problem of its own.

    The unknowns should be of order one, such as logarithms. When acceleration stops making progress,
    plain steps take over for ever longer spells, damped in each unknown that swings.
    """
    x, best, since_best, plain_until = start, np.inf, 0, 0
    damping, previous = np.full(x.shape, 0.5), np.zeros(x.shape)
    images: list[Floats] = []
    residuals: list[Floats] = []
    for count in range(1, max_steps + 1):
        image = step(x)
        residual = image - x
        error = np.abs(residual).max(initial=0)
        if error <= tolerance:
            return image, count
        best, since_best = (error, 0) if error < 0.9 * best else (best, since_best + 1)
        if since_best > 3 * _MEMORY and count > plain_until:
            plain_until = count + count // 2 + 20
        if count <= plain_until:
            damping = np.where(residual * previous < 0, damping / 2, np.minimum(1.2 * damping, 0.7))
            x, previous, images, residuals, best = x + damping * residual, residual, [], [], np.inf
            continue
        images, residuals = [*images[-_MEMORY:], image], [*residuals[-_MEMORY:], residual]
        x = image + _extrapolation(images, residuals) if len(images) > 1 else image
    raise ToleranceError(f"{what} did not converge to {tolerance:g} in {max_steps} iterations")


def _extrapolation(images: list[Floats], residuals: list[Floats]) -> Floats:
    """Return the move from the last image to the mixture of images whose residual is least."""
    changes = (np.array(residuals[:-1]) - residuals[-1]).swapaxes(0, 1)
    gram = changes @ changes.swapaxes(1, 2)
    diagonal = gram.reshape(len(gram), -1)[:, :: len(residuals)]
    diagonal += 1e-10 * diagonal + 1e-40
    weights = np.linalg.solve(gram, changes @ residuals[-1][..., None]).swapaxes(1, 2)
    move = (weights @ (images[-1] - np.array(images[:-1])).swapaxes(0, 1))[:, 0]
    return move / np.maximum(np.abs(move).max(axis=1, keepdims=True) / _LONGEST_JUMP, 1)
