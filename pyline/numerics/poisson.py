"""Poisson probabilities. Only arrays load scipy, which is slow to import."""

import math

import numpy as np

from pyline.checks import Floats, Values
from pyline.jit import jitable
from pyline.lazy import special
from pyline.numerics.special import horner

_ATANH_SERIES = tuple(1 / n for n in range(41, 1, -2))
_STIRLING_SERIES = (-1 / 1680, 1 / 1260, -1 / 360, 1 / 12)
_STIRLING_FROM = 40


def poisson_deviance(n: Values, mean: Values) -> Values:
    """mean - n - n log(mean / n) for n > 0, without cancellation where the two are close (Loader 2000)."""
    v = (mean - n) / (mean + n)
    gap = abs(v) if isinstance(v, float) else np.abs(v).max(initial=0)
    close = v * (mean - n - 2.0 * n * v * v * horner(_ATANH_SERIES[-7 if gap < 0.08 else 0 :], v * v))
    return close if gap < 0.4 else np.where(abs(v) < 0.4, close, mean - n - n * np.log(mean / n + 5e-324))[()]


def log_factorial(n: Values) -> Values:
    return math.lgamma(n + 1.0) if isinstance(n, float) else special.gammaln(n + 1.0)


def poisson_log_pmf(n: Values, mean: Values) -> Values:
    """The logarithm of the chance of `n` events. Its rounding error grows with n."""
    return n * np.log(mean + 5e-324) - mean - log_factorial(n)


def _large_poisson_pmf(n: Values, mean: Values) -> Values:
    stirling = horner(_STIRLING_SERIES, 1.0 / (n * n)) / n
    return np.exp(-poisson_deviance(n, mean) - stirling) / (2 * math.pi * n) ** 0.5


def poisson_pmf(n: Values, mean: Values) -> Values:
    """The chance of `n` events, to full relative accuracy at any size."""
    small = n < _STIRLING_FROM
    if isinstance(n, float):
        return np.exp(poisson_log_pmf(n, mean)) if small else _large_poisson_pmf(n, mean)
    n, mean, small = np.broadcast_arrays(n, mean, small)
    result = np.empty(small.shape)
    result[small] = np.exp(poisson_log_pmf(n[small], mean[small]))
    result[~small] = _large_poisson_pmf(n[~small], mean[~small])
    return result


@jitable
def poisson_weights(mean: float, tiny: float) -> tuple[int, Floats]:
    """Return the least count that matters, and the chances from there on, down to `tiny` times the greatest.

    They follow from their ratios, outward from the mode (Fox and Glynn 1988). Kernels can call this.
    """
    mode, reach = int(mean), 60 + int(12 * math.sqrt(mean))
    weights = np.empty(2 * reach)
    weights[reach] = weight = total = 1.0  # at the mode
    below = above = 0
    while below < min(mode, reach) and weight > tiny:
        weight *= (mode - below) / mean
        below += 1
        weights[reach - below], total = weight, total + weight
    weight = 1.0
    while above + 1 < reach and weight > tiny:
        above += 1
        weight *= mean / (mode + above)
        weights[reach + above], total = weight, total + weight
    return mode - below, weights[reach - below : reach + above + 1] * (1 / total)
