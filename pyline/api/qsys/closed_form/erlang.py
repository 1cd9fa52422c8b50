"""Erlang's loss and delay formulas, in a time that does not grow with the number of servers.

1/B is an incomplete gamma function. Near balance it comes from the uniform expansion of Temme (1979), in
the form of Gil, Segura and Temme (2012), "Efficient and accurate algorithms for the computation and
inversion of the incomplete gamma function ratios".
"""

from functools import lru_cache
from math import erfc, exp, log1p, pi, sqrt

import numpy as np

from pyline.checks import Floats
from pyline.numerics.elementwise import Values, alike, broadcast, count, divide, nonnegative, where
from pyline.numerics.special import erfcx, horner, poisson_deviance, poisson_pmf

_FEW_SERVERS = 30.0  # up to here the recursion is as quick as the expansion
_LIGHT, _HEAVY = 0.2, 2.4  # loads per server outside which the expansion converges too slowly
_TERMS = 28
_SHORT_TERMS, _SHORT_REACH = 12, 0.3  # fewer terms are enough while |eta| is within this reach
_BLOCK = 8192  # entries of an array that are worked on at once, to stay in the cache


def _temme_series() -> list[float]:
    """Taylor coefficients of eta / (x - 1), where eta²/2 = x - 1 - log x."""
    x = [1.0, 1.0]
    for n in range(2, _TERMS + 2):
        x.append((x[n - 1] - sum(k * x[k] * x[n + 1 - k] for k in range(2, n))) / (n + 1))
    series = [1.0]
    for n in range(1, _TERMS + 1):
        series.append(-sum(x[k + 1] * series[n - k] for k in range(1, n + 1)))
    return series


_SERIES = _temme_series()


def _expansion(s: Values) -> tuple[Values, list[Values], list[Values]]:
    """Return the factor of erfcx in 1/B - 1, and the polynomial in eta that is added, in full and short."""
    step = 1.0 / s
    terms = [_SERIES[_TERMS], _SERIES[_TERMS - 1]]
    for n in range(_TERMS - 2, 0, -1):
        terms.append(_SERIES[n] + (n + 1) * step * terms[-2])
    return (1.0 + terms[-2] * step) * (0.5 * pi * s) ** 0.5, terms, terms[-_SHORT_TERMS:]


_cached_expansion = lru_cache(maxsize=2048)(_expansion)


def _by_recursion(s: int, a: Values) -> Values:
    blocking, servers = 1.0, 0.0
    for _ in range(s):
        servers += 1.0
        lost = a * blocking
        blocking = lost / (servers + lost)
    return blocking


def _in_overload(s: Values, a: Values) -> Values:
    """Sum 1/B = 1 + s/a + s(s-1)/a² + ..., whose terms fall by at least `_HEAVY` each."""
    total, remaining = 1.0, s - 37.0
    for _ in range(37):
        remaining = remaining + 1.0
        total = 1.0 + total * remaining / a
    return 1.0 / total


def _scalar_blocking(s: float, a: float) -> float:
    if s <= _FEW_SERVERS:
        return _by_recursion(int(s), a)
    if a < _LIGHT * s:
        return poisson_pmf(s, a)  # the Poisson mass above s is below rounding error
    if a > _HEAVY * s:
        return _in_overload(s, a)
    excess = a - s
    deviance = excess - s * log1p(excess / s) if 1e-4 * s < excess * excess < 1e6 else poisson_deviance(s, a)
    z = sqrt(deviance) if excess > 0.0 else -sqrt(deviance)
    eta = z * sqrt(2.0 / s)
    factor, full, short = _cached_expansion(s)
    correction = 0.0
    for term in short if -_SHORT_REACH < eta < _SHORT_REACH else full:
        correction = correction * eta + term
    if excess > 0.0:
        return 1.0 / (1.0 + correction + factor * erfcx(z))
    weight = exp(-deviance)
    return weight / ((1.0 + correction) * weight + factor * erfc(z))


def _near_balance(s: Floats, a: Floats) -> Floats:
    deviance = poisson_deviance(s, a)
    z = np.copysign(np.sqrt(deviance), a - s)
    eta = z * np.sqrt(2.0 / s)
    factor, full, short = _cached_expansion(float(s[0])) if s.min() == s.max() else _expansion(s)
    correction = 1.0 + horner(short if np.abs(eta).max() < _SHORT_REACH else full, eta)
    tail = erfcx(np.abs(z))
    weight = np.exp(-deviance)
    below = weight / ((correction - factor * tail) * weight + 2.0 * factor)
    return np.where(z > 0, 1.0 / (correction + factor * tail), below)


def _with_few_servers(s: Floats, a: Floats) -> Floats:
    if s.min() == s.max():
        return _by_recursion(int(s[0]), a)
    result = np.empty(s.shape)
    for servers in np.flatnonzero(np.bincount(s.astype(int))):
        chosen = np.flatnonzero(s == servers)
        result[chosen] = _by_recursion(int(servers), a[chosen])
    return result


def _array_blocking(s: Floats, a: Floats) -> Floats:
    result = np.empty(s.shape)
    few = s <= _FEW_SERVERS
    light, heavy = ~few & (a < _LIGHT * s), ~few & (a > _HEAVY * s)
    regions = {_with_few_servers: few, poisson_pmf: light, _in_overload: heavy}
    for method, chosen in (regions | {_near_balance: ~(few | light | heavy)}).items():
        if chosen.all():
            result[:] = method(s, a)
        elif chosen.any():
            result[chosen] = method(s[chosen], a[chosen])
    return result


def blocking(s: Values, a: Values) -> Values:
    """Erlang B of checked arguments."""
    if type(a) is float and type(s) is float:
        return _scalar_blocking(s, a)
    s, a = alike(s, a)
    servers, loads, result = s.reshape(-1), a.reshape(-1), np.empty(a.size)
    for start in range(0, a.size, _BLOCK):
        block = slice(start, start + _BLOCK)
        result[block] = _array_blocking(servers[block], loads[block])
    return result.reshape(a.shape)


def delay_from_blocking(s: Values, a: Values, blocked: Values) -> Values:
    """Erlang C, given Erlang B."""
    return where(a < s, divide(s * blocked, s * blocked + (s - a) * (1.0 - blocked)), 1.0)


def erlang_b(s: Values, a: Values) -> Values:
    """The share of arrivals that find all `s` servers busy and are lost, at an offered load of `a` erlangs.

    Exact for Poisson arrivals and any service law (Erlang 1917), to 1e-12 relative. `s` must be whole.
    Arrays broadcast.

    >>> erlang_b(10, 8.0)
    0.121661
    >>> erlang_b([1, 2], 1.0).tolist()
    [0.5, 0.2]
    """
    if type(s) is int and type(a) is float and 0 <= s < 1 << 53 and 0.0 <= a < 1e308:
        return _scalar_blocking(s + 0.0, a)
    return blocking(*broadcast("s and a", count("s", s, 0), nonnegative("a", a)))


def erlang_c(s: Values, a: Values) -> Values:
    """The share of arrivals that must wait for one of `s` servers, at an offered load of `a` erlangs.

    Exact for the M/M/s queue (Erlang 1917), to 1e-12 relative; 1 from `a >= s`. Arrays broadcast.

    >>> erlang_c(10, 8.0)
    0.409180
    """
    if type(s) is int and type(a) is float and 0.0 <= a < s < 1 << 53:
        blocked = _scalar_blocking(s + 0.0, a)
        return delay_from_blocking(s, a, blocked)
    s, a = broadcast("s and a", count("s", s, 0), nonnegative("a", a))
    return delay_from_blocking(s, a, blocking(s, a))
