"""Normal and Poisson functions for floats and arrays. Only arrays load scipy, which is slow to import."""

import math
from collections.abc import Iterable

import numpy as np

from pyline.lazy import special
from pyline.numerics.elementwise import Values, alike, exp, log, sqrt, where

_ROOT_HALF = math.sqrt(0.5)
_ROOT_TWO_PI = math.sqrt(2 * math.pi)
_ATANH_SERIES = tuple(1 / n for n in range(41, 1, -2))
_ERFCX_SERIES = (-945 / 32, 105 / 16, -15 / 8, 3 / 4, -1 / 2, 1.0)
_STIRLING_SERIES = (-1 / 1680, 1 / 1260, -1 / 360, 1 / 12)
_STIRLING_FROM = 40


def horner(coefficients: Iterable[Values], x: Values) -> Values:
    """Evaluate a polynomial whose highest power comes first."""
    total = 0.0
    for coefficient in coefficients:
        total *= x
        total += coefficient
    return total


def normal_pdf(x: Values) -> Values:
    return exp(-0.5 * x * x) / _ROOT_TWO_PI


def normal_cdf(x: Values) -> Values:
    return 0.5 * math.erfc(-x * _ROOT_HALF) if type(x) is float else special.ndtr(x)


def erfcx(x: Values) -> Values:
    """exp(x²) erfc(x), which is infinite below about -26.6."""
    if type(x) is not float:
        return special.erfcx(x)
    if x > 25.0:
        return horner(_ERFCX_SERIES, 1 / (x * x)) / (x * math.sqrt(math.pi))
    return math.exp(x * x) * math.erfc(x) if x > -26.6 else math.inf


def _close_deviance(n: Values, mean: Values, terms: int) -> Values:
    v = (mean - n) / (mean + n)
    return v * (mean - n - 2.0 * n * v * v * horner(_ATANH_SERIES[-terms:], v * v))


def poisson_deviance(n: Values, mean: Values) -> Values:
    """mean - n - n log(mean / n) for n > 0, without cancellation where the two are close (Loader 2000)."""
    gap = abs(mean - n) / (mean + n)
    if type(gap) is float:
        if gap < 0.4:
            return _close_deviance(n, mean, 7 if gap < 0.08 else 20)
        return mean - n - n * log(mean / n)
    if gap.max(initial=0) < 0.4:
        return _close_deviance(n, mean, 7 if gap.max(initial=0) < 0.08 else 20)
    return np.where(gap < 0.4, _close_deviance(n, mean, 20), mean - n - n * log(mean / n))


def log_factorial(n: Values) -> Values:
    return math.lgamma(n + 1.0) if type(n) is float else special.gammaln(n + 1.0)


def _small_poisson_pmf(n: Values, mean: Values) -> Values:
    return exp(n * log(where(n > 0.0, mean, 1.0)) - mean - log_factorial(n))


def _large_poisson_pmf(n: Values, mean: Values) -> Values:
    stirling = horner(_STIRLING_SERIES, 1.0 / (n * n)) / n
    return exp(-poisson_deviance(n, mean) - stirling) / (_ROOT_TWO_PI * sqrt(n))


def poisson_pmf(n: Values, mean: Values) -> Values:
    """The chance of `n` events, to full relative accuracy at any size."""
    small = n < _STIRLING_FROM
    if type(small) is bool:
        return _small_poisson_pmf(n, mean) if small else _large_poisson_pmf(n, mean)
    n, mean, small = alike(n, mean, small)
    result = np.empty(small.shape)
    result[small] = _small_poisson_pmf(n[small], mean[small])
    result[~small] = _large_poisson_pmf(n[~small], mean[~small])
    return result
