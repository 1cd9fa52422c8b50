"""Erlang's loss and delay formulas, in a time that does not grow with the number of servers.

1/B is an incomplete gamma function. Near balance it comes from the uniform expansion of Temme (1979), in
the form of Gil, Segura and Temme (2012), "Efficient and accurate algorithms for the computation and
inversion of the incomplete gamma function ratios".
"""

from functools import lru_cache
from math import pi

import numpy as np

from pyline.api.qsys.closed_form.broadcasting import closed_form_with, counts, divide
from pyline.checks import Floats, Values
from pyline.numerics.poisson import poisson_deviance, poisson_pmf
from pyline.numerics.special import erfcx, horner

_FEW_SERVERS = 30.0  # up to here the recursion is as quick as the expansion
_LIGHT, _HEAVY = 0.2, 2.4  # loads per server outside which the expansion converges too slowly
_TERMS = 28
_SHORT_TERMS, _SHORT_REACH = 12, 0.3  # fewer terms are enough while |eta| is within this reach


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


def _expansion(s: Values) -> tuple[Values, list[Values]]:
    """Return the factor of erfcx in 1/B - 1, and the polynomial in eta that is added."""
    step = 1.0 / s
    terms = [_SERIES[_TERMS], _SERIES[_TERMS - 1]]
    for n in range(_TERMS - 2, 0, -1):
        terms.append(_SERIES[n] + (n + 1) * step * terms[-2])
    return (1.0 + terms[-2] * step) * (0.5 * pi * s) ** 0.5, terms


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
    return float(_near_balance(s, a))


def _near_balance(s: Values, a: Values) -> Values:
    deviance = poisson_deviance(s, a)
    z, sign = deviance**0.5, 2.0 * (a > s) - 1.0
    eta = sign * z * (2.0 / s) ** 0.5
    if isinstance(s, float):
        (factor, terms), reach = _cached_expansion(s), abs(eta)
    else:
        factor, terms = _cached_expansion(float(s[0])) if s.min() == s.max() else _expansion(s)
        reach = np.abs(eta).max()
    correction = 1.0 + horner(terms[-_SHORT_TERMS:] if reach < _SHORT_REACH else terms, eta)
    weight = np.exp(deviance * (a > s) - deviance)  # below balance, erfcx(-z) = 2 exp(z²) - erfcx(z)
    return weight / ((correction + sign * factor * erfcx(z)) * weight + (1.0 - sign) * factor)


def _with_few_servers(s: Floats, a: Floats) -> Floats:
    if s.min() == s.max():
        return _by_recursion(int(s[0]), a)
    result = np.empty(s.shape)
    for servers in np.flatnonzero(np.bincount(s.astype(int))):
        chosen = np.flatnonzero(s == servers)
        result[chosen] = _by_recursion(int(servers), a[chosen])
    return result


def blocking(s: Values, a: Values) -> Values:
    """Erlang B of checked arguments. A single value needs no scipy, which is slow to import."""
    if isinstance(s, float) and isinstance(a, float):
        return _scalar_blocking(float(s), float(a))
    s, a = np.broadcast_arrays(s, a)
    result = np.empty(s.shape)
    few = s <= _FEW_SERVERS
    light, heavy = ~few & (a < _LIGHT * s), ~few & (a > _HEAVY * s)
    regions = {_with_few_servers: few, poisson_pmf: light, _in_overload: heavy}
    for method, chosen in (regions | {_near_balance: ~(few | light | heavy)}).items():
        if chosen.any():
            part = slice(None) if chosen.all() else chosen
            result[part] = method(s[part], a[part])
    return result


def delay_from_blocking(s: Values, a: Values, blocked: Values) -> Values:
    """Erlang C, given Erlang B."""
    return divide(s * blocked, (s * blocked + (s - a) * (1.0 - blocked)) * (a < s), 1.0)


@closed_form_with(s=counts(0))
def erlang_b(s: Values, a: Values) -> Values:
    """The share of arrivals that find all `s` servers busy and are lost, at an offered load of `a` erlangs.

    Exact for Poisson arrivals and any service law (Erlang 1917), to 1e-12 relative. `s` must be whole.
    Arrays broadcast.

    >>> erlang_b(10, 8.0)
    0.121661
    >>> erlang_b([1, 2], 1.0).tolist()
    [0.5, 0.2]
    """
    return blocking(s, a)


@closed_form_with(s=counts(0))
def erlang_c(s: Values, a: Values) -> Values:
    """The share of arrivals that must wait for one of `s` servers, at an offered load of `a` erlangs.

    Exact for the M/M/s queue (Erlang 1917), to 1e-12 relative; 1 from `a >= s`. Arrays broadcast.

    >>> erlang_c(10, 8.0)
    0.409180
    """
    return delay_from_blocking(s, a, blocking(s, a))
