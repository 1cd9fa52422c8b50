"""Phase-type laws, and their fits to moments."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from pyline import checks, stubs
from pyline.checks import Floats, Values
from pyline.distributions.base import frozen_property
from pyline.distributions.continuous import GammaFunctions, Immediate
from pyline.distributions.markovian import ROUNDING, Markovian, balance, subgenerator
from pyline.errors import InputError, LimitError
from pyline.lazy import sparse
from pyline.numerics.dense import ones, row_sums, solve

MAX_MATRIX_PHASES = 5000
MAX_THREE_MOMENT_PHASES = 200


def _phases_for(scv: float) -> int:
    """Return the fewest phases that reach an SCV, forgiving the rounding of 1/k."""
    return math.ceil((1 - 1e-12) / checks.positive("scv", scv))


def _check_phases(phases: int) -> int:
    if phases > MAX_MATRIX_PHASES:
        raise LimitError(f"{phases} phases are past the limit of {MAX_MATRIX_PHASES}; use Det or Gamma")
    return phases


def rare_branch(scv: float) -> float:
    """The chance of the slow branch in the hyperexponential law whose two branches share the mean equally."""
    return 1 / ((scv + 1) * (1 + math.sqrt((scv - 1) / (scv + 1))))


def shorter_erlang(phases: Values, scv: Values) -> Values:
    """The chance of one phase fewer in the mixture of two Erlang laws with this SCV (Tijms 2003)."""
    square = phases * (1 + scv - phases * scv)
    chance = (phases * scv - (square * (square > 0)) ** 0.5) / (1 + scv)
    return chance * (chance > 0)


def _series(rates: Floats, going_on: Any = 1.0) -> Floats:
    """Return the subgenerator of phases in a row."""
    return np.diag(rates[:-1] * going_on, 1) - np.diag(rates)


class Exp(stubs.Exp, Markovian):
    """The exponential law with the given rate.

    >>> Exp(4).get_mean(), Exp.fit_mean(0.5).rate
    (0.25, 2.0)
    """

    _fields = ("rate",)

    def __init__(self, rate: float) -> None:
        rate = checks.positive("rate", rate)
        mean = 1 / rate
        self.__dict__.update(rate=rate, mean=mean, var=mean * mean, scv=1.0, number_of_phases=1)

    @classmethod
    def fit_rate(cls, rate: float) -> Exp:
        return cls(rate)

    @classmethod
    def fit_mean(cls, mean: float) -> Exp | Immediate:
        """Return the law with this mean; that of mean zero is `Immediate`."""
        mean = checks.nonnegative("mean", mean)
        return cls(1 / mean) if mean else Immediate()

    @classmethod
    def fit_mean_and_scv(cls, mean: float, scv: float = 1.0) -> Exp | Immediate:
        if not math.isclose(checks.positive("scv", scv), 1):
            raise InputError(f"scv of Exp is 1, not {scv}; APH.fit_mean_and_scv matches any")
        return cls.fit_mean(mean)

    @frozen_property
    def D0(self) -> Floats:
        return np.array([[-self.rate]])

    def _moment(self, k: int) -> float:
        return math.prod(j * self.mean for j in range(1, k + 1))

    def _cdf(self, x: Floats) -> Any:
        return -np.expm1(-self.rate * x)

    def _ccdf(self, x: Floats) -> Any:
        return np.exp(-self.rate * x)

    def _pdf(self, x: Floats) -> Any:
        return self.rate * self._ccdf(x)

    def _limited_mean(self, x: Floats) -> Any:
        return self.mean * self._cdf(x)

    def _lst(self, s: Any) -> Any:
        return self.rate / (self.rate + s)

    def _sample(self, n: int, rng: np.random.Generator) -> Any:
        return rng.exponential(self.mean, n)


class Erlang(stubs.Erlang, GammaFunctions, Markovian):
    """The sum of `nphases` exponential phases, each of rate `phase_rate`."""

    _fields = ("phase_rate", "nphases")
    phase_rate: float
    nphases: int

    def __init__(self, phase_rate: float, nphases: int) -> None:
        rate, k = checks.positive("phase_rate", phase_rate), checks.count("nphases", nphases, 1)
        self._set(phase_rate=rate, nphases=k, phases=k, number_of_phases=k, shape=k, scale=1 / rate)
        self._set(mean=k / rate, var=k / rate / rate, scv=1 / k)

    @classmethod
    def fit_mean_and_order(cls, mean: float, phases: int) -> Erlang:
        return cls(checks.count("phases", phases, 1) / checks.positive("mean", mean), phases)

    @classmethod
    def fit_mean_and_scv(cls, mean: float, scv: float) -> Erlang:
        """Match the mean, with the fewest phases whose SCV is at most `scv`."""
        if checks.positive("scv", scv) > 1:
            raise InputError(f"scv of Erlang is at most 1, not {scv}; HyperExp goes above")
        return cls.fit_mean_and_order(mean, _phases_for(scv))

    fit = fit_mean_and_scv

    @frozen_property
    def D0(self) -> Floats:
        return _series(np.full(_check_phases(self.nphases), self.phase_rate))


class HyperExp(stubs.HyperExp, Markovian):
    """A mixture of exponentials: `HyperExp(p, rate1, rate2)` or `HyperExp(probabilities, rates)`."""

    _fields = ("probs", "rates")
    probs: Floats
    rates: Floats

    def __init__(self, p_or_probs: Any, rate1_or_rates: Any, rate2: float | None = None) -> None:
        if rate2 is not None:
            p = checks.probability("p", p_or_probs)
            p_or_probs, rate1_or_rates = [p, 1 - p], [rate1_or_rates, rate2]
        probs = checks.probabilities("probs", p_or_probs)
        rates = checks.vector("rates", rate1_or_rates, checks.positive)
        checks.same_length("probs and rates", probs, rates)
        self._set(probs=probs, rates=rates, alpha=probs, means=1 / rates)

    @classmethod
    def fit_mean(cls, mean: float) -> HyperExp:
        return cls.fit_mean_and_scv_balanced(mean, 1.0)

    @classmethod
    def fit_rate(cls, rate: float) -> HyperExp:
        return cls(0.5, rate, rate)

    @classmethod
    def fit_mean_and_scv(cls, mean: float, scv: float, p: float = 0.99) -> HyperExp:
        """Match two moments with first branch probability `p`, divided by 10 until the SCV is in reach."""
        mean, spread = checks.positive("mean", mean), (_hyper_scv(scv) - 1) / 2
        p = checks.open_probability("p", p)
        while True:
            first, second = math.sqrt(spread * (1 - p) / p), math.sqrt(spread * p / (1 - p))
            if first < 1 - 1e-9:
                return cls(p, 1 / (mean * (1 - first)), 1 / (mean * (1 + second)))
            if second < 1 - 1e-9:
                return cls(p, 1 / (mean * (1 + first)), 1 / (mean * (1 - second)))
            p /= 10

    fit = fit_mean_and_scv

    @classmethod
    def fit_mean_and_scv_balanced(cls, mean: float, scv: float) -> HyperExp:
        """Match two moments with branches that contribute equally to the mean."""
        mean, p = checks.positive("mean", mean), rare_branch(_hyper_scv(scv))
        return cls(p, 2 * p / mean, 2 * (1 - p) / mean)

    @frozen_property
    def D0(self) -> Floats:
        return np.diag(-self.rates)

    def _moment(self, k: int) -> float:
        return math.factorial(k) * float(self.probs @ self.rates**-k)

    def _propagate(self, start: Floats, x: Floats) -> Floats:
        exponents = -np.outer(x, self.rates)
        return np.column_stack([np.exp(exponents) * start, -np.expm1(exponents) @ start])


def _hyper_scv(scv: float) -> float:
    if checks.positive("scv", scv) < 1:
        raise InputError(f"scv of HyperExp is at least 1, not {scv}; Erlang and APH go below")
    return float(scv)


class PH(stubs.PH, Markovian):
    """The time to leave a chain with subgenerator `T`, started from `alpha`."""

    _fields: ClassVar[tuple[str, ...]] = ("alpha", "T")

    def __init__(self, alpha: ArrayLike, T: ArrayLike) -> None:
        self._set_matrices("alpha", alpha, "T", T)

    def _set_matrices(self, alpha_name: str, alpha: ArrayLike, name: str, T: ArrayLike) -> None:
        start, (rates, leaving) = checks.probabilities(alpha_name, alpha), subgenerator(name, T)
        checks.same_length(f"{alpha_name} and {name}", start, rates)
        exits = -row_sums(rates)
        balance(rates, leaving, np.maximum(-exits, 0), f"{name} must sum to zero or less")
        exits[exits <= ROUNDING * leaving] = 0.0
        if not _all_lead_to(set(exits.nonzero()[0].tolist()), rates):
            raise InputError(f"{name} has phases from which the interval never ends")
        self._set(alpha=start, D0=rates, exit_rates=exits)

    @property
    def T(self) -> Floats:
        return self.D0

    @classmethod
    def fit_mean_and_scv(cls, mean: float, scv: float) -> PH:
        """Match two moments with the fewest phases."""
        mean, phases = checks.positive("mean", mean), _check_phases(max(_phases_for(scv), 2))
        if scv == 1:
            return APH([1], [[-1 / mean]])
        long_way = min(1 / (scv + 1 + (scv - 1) / (phases - 1)), 1.0)
        return _bypassed_series(long_way, phases - 1, mean / (phases * long_way), 1, mean / phases)

    @classmethod
    def fit(cls, mean: float, scv: float, skew: float | None = None) -> PH:
        """Match two moments, or three if `skew` is given, with the fewest phases."""
        if skew is None:
            return APH.fit_mean_and_scv(mean, scv)
        mean, scv = checks.positive("mean", mean), checks.positive("scv", scv)
        if math.isclose(scv, 1) and math.isclose(checks.finite("skew", skew), 2):
            return APH.fit_mean_and_scv(mean, 1)
        for phases in range(max(_phases_for(scv), 2), MAX_THREE_MOMENT_PHASES + 1):
            for head, tail in (phases - 1, 1), (1, phases - 1):
                for long_way, head_mean, tail_mean in _three_moment_fits(scv, skew, head, tail):
                    return _bypassed_series(long_way, head, head_mean * mean, tail, tail_mean * mean)
        raise InputError(
            f"no law of up to {MAX_THREE_MOMENT_PHASES} phases has scv {scv:g} and skew {skew:g}; "
            "fit_mean_and_scv matches two moments"
        )

    @classmethod
    def fit_central(cls, mean: float, var: float, skew: float | None = None) -> PH:
        return cls.fit(mean, checks.positive("var", var) / checks.positive("mean", mean) ** 2, skew)

    @classmethod
    def fit_raw_moments(cls, m1: float, m2: float, m3: float) -> PH:
        var = checks.positive("m2 - m1^2", checks.positive("m2", m2) - checks.positive("m1", m1) ** 2)
        return cls.fit(m1, var / m1**2, (checks.positive("m3", m3) - 3 * m1 * var - m1**3) / var**1.5)


def _all_lead_to(ends: set[int], rates: Floats) -> bool:
    """Add to `ends` the phases that lead there. Backwards, one sweep is enough for phases in a row."""
    known, (sources, targets) = 0, (rates > 0).nonzero()
    while known < len(ends) < len(rates):
        known, moves = len(ends), zip(sources[::-1].tolist(), targets[::-1].tolist(), strict=True)
        ends.update(source for source, target in moves if target in ends)
    return len(ends) == len(rates)


def checked_ph(alpha_name: str, alpha: Any, name: str, T: Any) -> PH:
    """Return `PH(alpha, T)`, with errors that call the two arguments by these names."""
    law = PH.__new__(PH)
    law._set_matrices(alpha_name, alpha, name, T)
    time_left = solve(-law.T, ones(len(law.T)))  # quicker than the properties, but it loads scipy
    law._set(time_left=time_left, mean=float(law.alpha.dot(time_left)))
    return law


def _bypassed_series(long_way: float, head: int, head_mean: float, tail: int, tail_mean: float) -> APH:
    """Return `head` equal phases, taken with chance `long_way`, followed by `tail` equal phases."""
    alpha = np.zeros(head + tail)
    alpha[0], alpha[head] = long_way, 1 - long_way
    return APH(alpha, _series(np.repeat([1 / head_mean, 1 / tail_mean], [head, tail])))


def _three_moment_fits(scv: float, skew: float, head: int, tail: int) -> Iterator[tuple[float, float, float]]:
    """Yield the chance and the two phase means of each bypassed series with mean 1 and these moments.

    The shapes are those of Bobbio, Horvath and Telek (2005). Taking the tail's cumulants from the target's
    must leave the moments of an Erlang law with an atom at zero: a quartic in the tail's phase mean z.
    """
    z = np.polynomial.Polynomial([0, 1])
    m1, variance = 1 - tail * z, scv - tail * z**2
    m2 = variance + m1**2
    m3 = checks.finite("skew", skew) * scv**1.5 - 2 * tail * z**3 + 3 * variance * m1 + m1**3
    roots = ((head + 1) * m1 * m3 - (head + 2) * m2**2).roots()
    for root in np.sort(roots[np.abs(roots.imag) < 1e-7].real):
        if root > 0 and m1(root) > 1e-12 and m2(root) > 0:
            head_mean = m2(root) / ((head + 1) * m1(root))
            long_way = m1(root) / (head * head_mean)
            if long_way < 1 + 1e-7:
                yield min(long_way, 1.0), head_mean, root


class APH(PH):
    """A phase-type law that never returns to a phase. Its `fit_central` takes the SCV, as LINE's does."""

    def __init__(self, alpha: ArrayLike, T: ArrayLike) -> None:
        super().__init__(alpha, T)
        if np.tril(self.T, -1).any():
            groups, _ = sparse.csgraph.connected_components(self.T > 0, connection="strong")
            if groups < len(self.T):
                raise InputError("T of an APH must not lead back to a phase; PH allows that")

    @classmethod
    def fit_central(cls, mean: float, scv: float, skew: float | None = None) -> PH:
        return cls.fit(mean, scv, skew)


class Coxian(stubs.Coxian, PH):
    """Phases in a row with the given rates; `probs` holds the chance to finish after each."""

    _fields: ClassVar[tuple[str, ...]] = ("rates", "probs")
    rates: Floats
    probs: Floats

    def __init__(self, means_or_rates: ArrayLike, probs: ArrayLike | None = None) -> None:
        rates = checks.vector("rates", means_or_rates, checks.positive)
        if probs is None and rates.size > 1:
            raise InputError("probs must give the chance to finish after each phase of the Coxian")
        finishing = checks.array("probs", [] if probs is None else probs, minimum=0).ravel()
        if finishing.size == rates.size - 1:
            finishing = np.append(finishing, 1.0)
        if finishing.size != rates.size or finishing.max() > 1 or not math.isclose(finishing[-1], 1):
            raise InputError(f"probs must be {rates.size} probabilities that end with 1, not {probs!r}")
        finishing[-1] = 1.0
        self._set(rates=rates, probs=finishing, means=1 / rates, D0=_series(rates, 1 - finishing[:-1]))

    @classmethod
    def fit_mean_and_scv(cls, mean: float, scv: float) -> Coxian:
        """Match both moments exactly, with two phases if the SCV is at least 1/2."""
        mean, scv = checks.positive("mean", mean), checks.positive("scv", scv)
        if scv == 1:
            return Coxian([1 / mean])
        if scv > 1:
            return Coxian([2 / mean, 1 / (mean * scv)], [1 - 1 / (2 * scv)])
        if scv >= 0.5:
            gap = math.sqrt(2 * scv - 1)
            return Coxian([2 / (mean * (1 + gap)), 2 / (mean * (1 - gap))], [0])
        k = _check_phases(_phases_for(scv))
        shorter = shorter_erlang(k, scv)
        return Coxian(np.full(k, (k - shorter) / mean), [0] * (k - 2) + [shorter])

    @classmethod
    def fit(cls, mean: float, scv: float, skew: float | None = None) -> Coxian:
        """Match two moments, or three if `skew` is given."""
        if skew is None:
            return cls.fit_mean_and_scv(mean, scv)
        series = APH.fit(mean, scv, skew)  # read backwards, its entries become exits
        entries = series.alpha[::-1]
        return Coxian(series.mu[::-1], entries / np.maximum(series.alpha.cumsum()[::-1], 1e-300))


class Cox2(stubs.Cox2, Coxian):
    """A phase of rate `mu1`, which finishes with chance `phi1`, and then a phase of rate `mu2`."""

    _fields = ("mu1", "mu2", "phi1")

    def __init__(self, mu1: float, mu2: float, phi1: float) -> None:
        mu1, mu2 = checks.positive("mu1", mu1), checks.positive("mu2", mu2)
        phi1 = checks.probability("phi1", phi1)
        super().__init__([mu1, mu2], [phi1])
        self._set(mu1=mu1, mu2=mu2, phi1=phi1)

    @classmethod
    def fit_mean(cls, mean: float) -> Cox2:
        return cls.fit(mean, 1.0)

    @classmethod
    def fit_mean_and_scv(cls, mean: float, scv: float) -> Cox2:
        return cls.fit(mean, scv)

    @classmethod
    def fit(cls, mean: float, scv: float, skew: float | None = None) -> Cox2:
        law = Coxian.fit(mean, scv, skew)
        if law.number_of_phases > 2:
            raise InputError(f"these moments need {law.number_of_phases} phases: fit a Coxian, not a Cox2")
        return cls(law.rates[0], law.rates[-1], law.probs[0])
