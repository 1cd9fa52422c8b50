"""What every law offers: moments, distribution functions, a transform and samples."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, wraps
from math import inf, isfinite, nan
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from pyline import checks, stubs
from pyline.checks import Floats
from pyline.errors import UnsupportedError
from pyline.lazy import integrate
from pyline.spelling import Spelled

Value = TypeVar("Value")


def _frozen(value: Value) -> Value:
    """Make an array, or the arrays in a tuple, read-only."""
    for part in value if isinstance(value, tuple) else (value,):
        if isinstance(part, np.ndarray):
            part.setflags(write=False)
        elif isinstance(part, tuple):
            _frozen(part)
    return value


def frozen_property(compute: Callable[[Any], Value]) -> cached_property[Value]:
    """A cached property whose arrays are read-only, since every user of the law sees the same ones."""
    return cached_property(wraps(compute)(lambda law: _frozen(compute(law))))


class Distribution(stubs.Distribution, Spelled):
    """An immutable law. Functions of time take a number or an array, and return the same shape.

    A subclass names its constructor's arguments in `_fields`, and defines the private hooks, which see
    only times inside the support.
    """

    _fields: ClassVar[tuple[str, ...]] = ()
    _lowest: ClassVar[float] = 0.0

    def _set(self, **values: Any) -> None:
        self.__dict__.update(values)
        _frozen(tuple(values.values()))

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set(**state)  # copying and pickling make arrays writeable

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"{self.name} is immutable: make a new one rather than set {name!r}")

    def __repr__(self) -> str:
        with np.printoptions(threshold=20):
            arguments = ", ".join(f"{field}={value}" for field, value in self.parameters.items())
        return f"{self.name}({' '.join(arguments.split())})"

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def parameters(self) -> dict[str, Any]:
        """The constructor's arguments, in order."""
        return {field: getattr(self, field) for field in self._fields}

    @cached_property
    def mean(self) -> float:
        return self.moment(1)

    @cached_property
    def var(self) -> float:
        second = self.moment(2)
        return second if second == inf else max(second - self.mean**2, 0.0)

    @cached_property
    def scv(self) -> float:
        """The squared coefficient of variation, var / mean²."""
        if self.var == 0:
            return 0.0
        return inf if self.var == inf or self.mean == 0 else self.var / self.mean**2

    @cached_property
    def rate(self) -> float:
        """One over the mean."""
        return 1 / self.mean if self.mean else inf

    @cached_property
    def skewness(self) -> float:
        if self.var == 0:
            return 0.0
        if not isfinite(self.var):
            return nan
        return (self.moment(3) - 3 * self.mean * self.var - self.mean**3) / self.var**1.5

    @property
    def skew(self) -> float:
        return self.skewness

    @property
    def support(self) -> tuple[float, float]:
        return self._lowest, inf

    def moment(self, k: int) -> float:
        """Return E[S^k], which may be infinite."""
        return float(self._moment(checks.count("k", k)))

    def cdf(self, x: ArrayLike) -> Any:
        """Return P(S <= x)."""
        return self._evaluate(self._cdf, x, below=0.0, at_infinity=1.0)

    def ccdf(self, x: ArrayLike) -> Any:
        """Return P(S > x), accurate far into the tail."""
        return self._evaluate(self._ccdf, x, below=1.0, at_infinity=0.0)

    def pdf(self, x: ArrayLike) -> Any:
        """Return the density, or the probability mass if the law is discrete."""
        return self._evaluate(self._pdf, x, below=0.0, at_infinity=0.0)

    def limited_mean(self, x: ArrayLike) -> Any:
        """Return E[min(S, x)]."""
        return self._evaluate(self._limited_mean, x, below=x, at_infinity=self.mean)

    def lst(self, s: ArrayLike) -> Any:
        """Return the Laplace-Stieltjes transform E[exp(-sS)]; `s` may be complex."""
        points = np.asarray(s) + 0.0
        return self._lst(np.ravel(points)).reshape(np.shape(points))[()]

    def sample(self, n: int = 1, rng: np.random.Generator | int | None = None) -> Floats:
        """Return `n` values, drawn with a generator or a seed."""
        return np.asarray(self._sample(checks.count("n", n), np.random.default_rng(rng)), dtype=float)

    eval_cdf = cdf
    eval_pdf = eval_pmf = pdf
    eval_lst = lst

    def is_disabled(self) -> bool:
        return False

    def is_immediate(self) -> bool:
        return self.mean == 0 and self.var == 0

    def is_discrete(self) -> bool:
        return False

    def is_continuous(self) -> bool:
        return not self.is_discrete()

    def _evaluate(self, hook: Callable[[Floats], Any], x: ArrayLike, below: Any, at_infinity: float) -> Any:
        times = np.asarray(x, dtype=float)
        inside = (times >= self._lowest) & np.isfinite(times)
        with np.errstate(divide="ignore", over="ignore"):
            if inside.all():
                return np.asarray(hook(times.ravel()), dtype=float).reshape(times.shape)[()]
            result = np.where(times == inf, at_infinity, np.where(np.isnan(times), nan, below))
            result[inside] = hook(times[inside])
        return result[()]

    def _lacks(self, what: str) -> UnsupportedError:
        return UnsupportedError(f"{self.name} has no {what}")

    def _moment(self, k: int) -> float:
        raise self._lacks("moments")

    def _cdf(self, x: Floats) -> Any:
        raise self._lacks("distribution function")

    def _ccdf(self, x: Floats) -> Any:
        return 1 - self._cdf(x)

    def _pdf(self, x: Floats) -> Any:
        raise self._lacks("density")

    def _limited_mean(self, x: Floats) -> Any:
        raise self._lacks("limited mean")

    def _tail_quantile(self, u: Any) -> Any:
        """Return the x with P(S > x) = u."""
        raise self._lacks("single law for its intervals")

    def _lst(self, s: Any) -> Any:
        # Over u = exp(-v) the integrand has no time scale, and a long tail takes little room.
        def integrand(v: float) -> Any:
            return np.exp(-v - s * self._tail_quantile(np.exp(-v)))

        splits = np.geomspace(1e-12, 10, 14)
        return integrate.quad_vec(integrand, 0, 40, epsabs=1e-15, epsrel=1e-12, points=splits)[0]

    def _sample(self, n: int, rng: np.random.Generator) -> Any:
        return self._tail_quantile(1 - rng.random(n))
