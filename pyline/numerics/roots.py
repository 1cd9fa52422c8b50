"""Root finding on the positive numbers, free of any unit."""

from collections.abc import Callable
from math import inf

from pyline.lazy import optimize


def first_fall(function: Callable[[float], float], guess: float) -> float:
    """Return the least x >= 0 at which a function that changes sign once is no longer positive.

    The result is infinite if it stays positive up to 1e60 times the guess.

    >>> first_fall(lambda x: 2 - x * x, 1e-6)
    1.41421356237
    """
    low, high = guess / 4, guess
    while function(high) > 0:
        low, high = high, 4 * high
        if high > 1e60 * guess:
            return inf
    while function(low) <= 0:
        low, high = low / 4, low
        if low < 1e-60 * guess:
            return 0.0
    # A function may rest at zero, so an exact zero counts as negative.
    return optimize.brentq(lambda x: function(x) or -1e-300, low, high, xtol=1e-300, maxiter=500)
