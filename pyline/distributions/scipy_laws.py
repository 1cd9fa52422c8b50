"""Frozen scipy.stats laws as distributions, and LINE's counting laws on top of them."""

from __future__ import annotations

from math import inf, isnan
from typing import Any, ClassVar

import numpy as np

from pyline import checks
from pyline.checks import Floats
from pyline.distributions.base import Distribution
from pyline.distributions.java_laws import native_law
from pyline.errors import InputError
from pyline.lazy import integrate, stats

_NEGLIGIBLE_TAIL = 1e-16


def _is_frozen(value: Any) -> bool:
    return all(hasattr(value, attribute) for attribute in ("dist", "args", "sf", "rvs"))


class ScipyLaw(Distribution):
    """A frozen scipy.stats law, such as `scipy.stats.gamma(2, scale=3)`."""

    _fields: ClassVar[tuple[str, ...]] = ("law",)
    _lowest = -inf
    law: Any

    def __init__(self, law: Any) -> None:
        if not _is_frozen(law) or np.ndim(law.support()[0]) or isnan(law.support()[0]):
            raise InputError(f"law must be one frozen scipy.stats law with valid parameters, not {law!r}")
        self._set(law=law)

    @property
    def support(self) -> tuple[float, float]:
        low, high = self.law.support()
        return float(low), float(high)

    def is_discrete(self) -> bool:
        return hasattr(self.law.dist, "pmf")

    def _moment(self, k: int) -> float:
        value = self.law.moment(k)
        return inf if isnan(value) and self.support[0] >= 0 else value  # scipy's NaN means divergent

    def _cdf(self, x: Floats) -> Any:
        return self.law.cdf(x)

    def _ccdf(self, x: Floats) -> Any:
        return self.law.sf(x)

    def _pdf(self, x: Floats) -> Any:
        return self.law.pmf(x) if self.is_discrete() else self.law.pdf(x)

    def _atoms(self) -> Floats:
        lowest = self.law.ppf(_NEGLIGIBLE_TAIL)
        return np.arange(lowest, self.law.isf(_NEGLIGIBLE_TAIL) + 1)

    def _limited_mean(self, x: Floats) -> Any:
        if self.is_discrete():
            atoms = self._atoms()
            masses = self.law.pmf(atoms)
            return np.array([masses @ np.minimum(atoms, limit) for limit in x])
        # Integrate the tail between the points asked for, split at quantiles so that every piece is smooth.
        levels = np.geomspace(_NEGLIGIBLE_TAIL, 0.5, 60)
        marks = np.concatenate([self.law.ppf(levels), self.law.isf(levels), self.support, x])
        edges = np.unique(marks[np.isfinite(marks) & (marks <= x.max(initial=-inf))])
        pieces = integrate.tanhsinh(self.law.sf, edges[:-1], edges[1:], rtol=1e-12).integral
        return np.append(edges[:1], np.nan_to_num(pieces)).cumsum()[np.searchsorted(edges, x)]

    def _tail_quantile(self, u: Any) -> Any:
        return self.law.isf(u)

    def _lst(self, s: Any) -> Any:
        if not self.is_discrete():
            return super()._lst(s)
        atoms = self._atoms()
        return np.exp(-np.outer(s, atoms)) @ self.law.pmf(atoms)

    def _sample(self, n: int, rng: np.random.Generator) -> Any:
        return self.law.rvs(n, random_state=rng)


def as_distribution(name: str, value: Any) -> Distribution:
    """Return the argument called `name` as a distribution, which may be scipy's or the jar's."""
    value = native_law(name, value)
    if isinstance(value, Distribution):
        return value
    if _is_frozen(value):
        return ScipyLaw(value)
    raise InputError(
        f"{name} must be a distribution such as Exp(2), or a frozen scipy.stats law, not {value!r}"
    )


def _success_chance(p: float) -> float:
    return checks.positive("p", checks.probability("p", p))


class Geometric(ScipyLaw):
    """The number of trials, from 1, up to the first success."""

    _fields = ("p",)

    def __init__(self, p: float) -> None:
        p = _success_chance(p)
        self._set(p=p, law=stats.geom(p))


class Poisson(ScipyLaw):
    """The Poisson count with mean `lambda_`. Poisson arrivals are `Exp`."""

    _fields = ("lambda_",)

    def __init__(self, lambda_: float) -> None:
        lambda_ = checks.positive("lambda_", lambda_)
        self._set(lambda_=lambda_, law=stats.poisson(lambda_))


class Bernoulli(ScipyLaw):
    """One with chance `p`, else zero."""

    _fields = ("p",)

    def __init__(self, p: float) -> None:
        p = checks.probability("p", p)
        self._set(p=p, law=stats.bernoulli(p))


class Binomial(ScipyLaw):
    """The number of successes in `n` trials."""

    _fields = ("n", "p")

    def __init__(self, n: int, p: float) -> None:
        n, p = checks.count("n", n, 1), checks.probability("p", p)
        self._set(n=n, p=p, law=stats.binom(n, p))


class NegBinomial(ScipyLaw):
    """The number of failures before success number `r`."""

    _fields = ("r", "p")

    def __init__(self, r: float, p: float) -> None:
        r, p = checks.positive("r", r), _success_chance(p)
        self._set(r=r, p=p, law=stats.nbinom(r, p))


class DiscreteUniform(ScipyLaw):
    """The whole numbers from `a` to `b`, both included."""

    _fields = ("a", "b")

    def __init__(self, a: int, b: int) -> None:
        a = checks.count("a", a)
        b = checks.count("b", b, a)
        self._set(a=a, b=b, law=stats.randint(a, b + 1))
