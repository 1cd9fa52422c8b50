"""Laws with closed forms that are not of phase type."""

from __future__ import annotations

import math
from math import inf, nan
from typing import Any, ClassVar

import numpy as np

from pyline import checks, stubs
from pyline.checks import Floats
from pyline.distributions.base import Distribution
from pyline.errors import InputError
from pyline.lazy import optimize, special


class Det(stubs.Det, Distribution):
    """A constant."""

    _fields: ClassVar[tuple[str, ...]] = ("value",)
    value: float

    def __init__(self, value: float) -> None:
        value = checks.nonnegative("value", value)
        self._set(value=value, mean=value, var=0.0)

    @classmethod
    def fit_mean(cls, mean: float) -> Det:
        return Det(checks.nonnegative("mean", mean))

    @property
    def support(self) -> tuple[float, float]:
        return self.value, self.value

    def _moment(self, k: int) -> float:
        return self.value**k

    def _cdf(self, x: Floats) -> Any:
        return x >= self.value

    def _pdf(self, x: Floats) -> Any:
        return np.where(x == self.value, inf, 0.0)

    def _limited_mean(self, x: Floats) -> Any:
        return np.minimum(x, self.value)

    def _lst(self, s: Any) -> Any:
        return np.exp(-s * self.value)

    def _tail_quantile(self, u: Any) -> Any:
        return np.full_like(u, self.value)


class Immediate(stubs.Immediate, Det):
    """Service that takes no time."""

    _fields = ()

    def __init__(self) -> None:
        super().__init__(0.0)

    @classmethod
    def get_instance(cls) -> Immediate:
        return cls()


class Disabled(stubs.Disabled, Distribution):
    """Marks a class that a station does not serve, or a source does not emit. Its moments are NaN."""

    def __init__(self) -> None:
        self._set(mean=nan, var=nan)

    @classmethod
    def get_instance(cls) -> Disabled:
        return cls()

    def is_disabled(self) -> bool:
        return True

    def _moment(self, k: int) -> float:
        return nan


class Uniform(Distribution):
    """Uniform between two bounds."""

    _fields = ("min_val", "max_val")
    min_val: float
    max_val: float

    def __init__(self, min_val: float, max_val: float) -> None:
        low, high = checks.nonnegative("min_val", min_val), checks.finite("max_val", max_val)
        if high <= low:
            raise InputError(f"max_val must be above min_val = {low:g}, not {high:g}; a constant is Det")
        self._set(min_val=low, max_val=high, mean=(low + high) / 2, var=(high - low) ** 2 / 12, skewness=0.0)

    @property
    def support(self) -> tuple[float, float]:
        return self.min_val, self.max_val

    @property
    def _width(self) -> float:
        return self.max_val - self.min_val

    def _moment(self, k: int) -> float:
        return sum(self.min_val**j * self.max_val ** (k - j) for j in range(k + 1)) / (k + 1)

    def _cdf(self, x: Floats) -> Any:
        return np.clip((x - self.min_val) / self._width, 0, 1)

    def _pdf(self, x: Floats) -> Any:
        return ((x >= self.min_val) & (x <= self.max_val)) / self._width

    def _limited_mean(self, x: Floats) -> Any:
        return np.minimum(x, self.max_val) - self._width * self._cdf(x) ** 2 / 2

    def _lst(self, s: Any) -> Any:
        span = s * self._width
        ratio = np.divide(-np.expm1(-span), span, out=np.ones_like(span), where=span != 0)
        return np.exp(-s * self.min_val) * ratio

    def _tail_quantile(self, u: Any) -> Any:
        return self.max_val - u * self._width


class GammaFunctions(Distribution):
    """The functions that Gamma and Erlang share."""

    shape: float
    scale: float

    def _moment(self, k: int) -> float:
        return math.prod((self.shape + j) * self.scale for j in range(k))

    def _cdf(self, x: Floats) -> Any:
        return special.gammainc(self.shape, x / self.scale)

    def _ccdf(self, x: Floats) -> Any:
        return special.gammaincc(self.shape, x / self.scale)

    def _pdf(self, x: Floats) -> Any:
        z = x / self.scale
        return np.exp(special.xlogy(self.shape - 1, z) - z - math.lgamma(self.shape)) / self.scale

    def _limited_mean(self, x: Floats) -> Any:
        return self.mean * special.gammainc(self.shape + 1, x / self.scale) + x * self._ccdf(x)

    def _lst(self, s: Any) -> Any:
        return (1 + s * self.scale) ** -self.shape

    def _sample(self, n: int, rng: np.random.Generator) -> Any:
        return rng.gamma(self.shape, self.scale, n)


class Gamma(stubs.Gamma, GammaFunctions):
    """The gamma law, whose mean is shape * scale."""

    _fields = ("shape", "scale")

    def __init__(self, shape: float, scale: float) -> None:
        shape, scale = checks.positive("shape", shape), checks.positive("scale", scale)
        self._set(shape=shape, scale=scale, mean=shape * scale, var=shape * scale**2, scv=1 / shape)

    @classmethod
    def fit_mean_and_scv(cls, mean: float, scv: float) -> Gamma:
        return cls(1 / checks.positive("scv", scv), checks.positive("mean", mean) * scv)


class Lognormal(stubs.Lognormal, Distribution):
    """The law whose logarithm is normal with mean `mu` and standard deviation `sigma`."""

    _fields = ("mu", "sigma")
    mu: float
    sigma: float

    def __init__(self, mu: float, sigma: float) -> None:
        self._set(mu=checks.finite("mu", mu), sigma=checks.positive("sigma", sigma))

    @classmethod
    def fit_mean_and_scv(cls, mean: float, scv: float) -> Lognormal:
        log_variance = math.log1p(checks.positive("scv", scv))
        return cls(math.log(checks.positive("mean", mean)) - log_variance / 2, math.sqrt(log_variance))

    def _score(self, x: Floats) -> Any:
        return (np.log(x) - self.mu) / self.sigma

    def _moment(self, k: int) -> float:
        return np.exp(k * self.mu + (k * self.sigma) ** 2 / 2)

    def _cdf(self, x: Floats) -> Any:
        return special.ndtr(self._score(x))

    def _ccdf(self, x: Floats) -> Any:
        return special.ndtr(-self._score(x))

    def _pdf(self, x: Floats) -> Any:
        bell = np.exp(-(self._score(x) ** 2) / 2) / (self.sigma * math.sqrt(2 * math.pi))
        return np.divide(bell, x, out=np.zeros_like(x), where=x > 0)

    def _limited_mean(self, x: Floats) -> Any:
        return self.mean * special.ndtr(self._score(x) - self.sigma) + x * self._ccdf(x)

    def _tail_quantile(self, u: Any) -> Any:
        return np.exp(self.mu - self.sigma * special.ndtri(u))


class Weibull(stubs.Weibull, Distribution):
    """The law with P(S > x) = exp(-(x / scale)^shape)."""

    _fields = ("shape", "scale")
    shape: float
    scale: float

    def __init__(self, shape: float, scale: float) -> None:
        self._set(shape=checks.positive("shape", shape), scale=checks.positive("scale", scale))

    @classmethod
    def fit_mean_and_scv(cls, mean: float, scv: float) -> Weibull:
        """Match both moments exactly."""
        target = math.log1p(checks.positive("scv", scv))
        inverse_shape = optimize.brentq(
            lambda y: math.lgamma(1 + 2 * y) - 2 * math.lgamma(1 + y) - target, 0, 10 + target, xtol=1e-16
        )
        return cls(1 / inverse_shape, checks.positive("mean", mean) / math.gamma(1 + inverse_shape))

    def _hazard(self, x: Floats) -> Any:
        return (x / self.scale) ** self.shape

    def _moment(self, k: int) -> float:
        return np.exp(k * math.log(self.scale) + math.lgamma(1 + k / self.shape))

    def _cdf(self, x: Floats) -> Any:
        return -np.expm1(-self._hazard(x))

    def _ccdf(self, x: Floats) -> Any:
        return np.exp(-self._hazard(x))

    def _pdf(self, x: Floats) -> Any:
        exponent = special.xlogy(self.shape - 1, x / self.scale) - self._hazard(x)
        return self.shape / self.scale * np.exp(exponent)

    def _limited_mean(self, x: Floats) -> Any:
        return self.mean * special.gammainc(1 + 1 / self.shape, self._hazard(x)) + x * self._ccdf(x)

    def _tail_quantile(self, u: Any) -> Any:
        return self.scale * (-np.log(u)) ** (1 / self.shape)


class Pareto(stubs.Pareto, Distribution):
    """The law with P(S > x) = (scale / x)^alpha from x = scale on."""

    _fields = ("alpha", "scale")
    alpha: float
    scale: float

    def __init__(self, alpha: float, scale: float) -> None:
        self._set(alpha=checks.positive("alpha", alpha), scale=checks.positive("scale", scale))

    @classmethod
    def fit_mean_and_scv(cls, mean: float, scv: float) -> Pareto:
        alpha = 1 + math.sqrt(1 + 1 / checks.positive("scv", scv))
        return cls(alpha, checks.positive("mean", mean) * (alpha - 1) / alpha)

    @property
    def shape(self) -> float:
        return self.alpha

    @property
    def support(self) -> tuple[float, float]:
        return self.scale, inf

    def _log_ratio(self, x: Floats) -> Any:
        return np.log(np.maximum(x / self.scale, 1))

    def _moment(self, k: int) -> float:
        return self.alpha * self.scale**k / (self.alpha - k) if k < self.alpha else inf

    def _cdf(self, x: Floats) -> Any:
        return -np.expm1(-self.alpha * self._log_ratio(x))

    def _ccdf(self, x: Floats) -> Any:
        return np.exp(-self.alpha * self._log_ratio(x))

    def _pdf(self, x: Floats) -> Any:
        return (x >= self.scale) * self.alpha * self._ccdf(x) / np.maximum(x, self.scale)

    def _limited_mean(self, x: Floats) -> Any:
        log_ratio = self._log_ratio(x)
        beyond = self.scale * log_ratio * special.exprel((1 - self.alpha) * log_ratio)
        return np.minimum(x, self.scale) + beyond

    def _tail_quantile(self, u: Any) -> Any:
        return self.scale * u ** (-1 / self.alpha)


class Normal(stubs.Normal, Distribution):
    """The normal law, negative values included."""

    _fields = ("mean", "std")
    _lowest = -inf
    std: float

    def __init__(self, mean: float, std: float) -> None:
        std = checks.positive("std", std)
        self._set(mean=checks.finite("mean", mean), std=std, var=std**2, skewness=0.0)

    @classmethod
    def fit_mean_and_std(cls, mean: float, std: float) -> Normal:
        return cls(mean, std)

    @classmethod
    def fit_mean_and_var(cls, mean: float, var: float) -> Normal:
        return cls(mean, math.sqrt(checks.positive("var", var)))

    @classmethod
    def fit_mean_and_scv(cls, mean: float, scv: float) -> Normal:
        return cls(mean, abs(checks.finite("mean", mean)) * math.sqrt(checks.positive("scv", scv)))

    def _moment(self, k: int) -> float:
        previous, current = 0.0, 1.0
        for j in range(k):
            previous, current = current, self.mean * current + j * self.var * previous
        return current

    def _cdf(self, x: Floats) -> Any:
        return special.ndtr((x - self.mean) / self.std)

    def _ccdf(self, x: Floats) -> Any:
        return special.ndtr((self.mean - x) / self.std)

    def _pdf(self, x: Floats) -> Any:
        return np.exp(-((x - self.mean) ** 2) / (2 * self.var)) / math.sqrt(2 * math.pi * self.var)

    def _limited_mean(self, x: Floats) -> Any:
        return self.mean * self._cdf(x) + x * self._ccdf(x) - self.var * self._pdf(x)

    def _lst(self, s: Any) -> Any:
        return np.exp(s * (s * self.var / 2 - self.mean))

    def _sample(self, n: int, rng: np.random.Generator) -> Any:
        return rng.normal(self.mean, self.std, n)
