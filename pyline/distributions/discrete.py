"""Laws on a finite set of values, among them observed traces."""

from __future__ import annotations

import math
import os
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyline import checks, stubs
from pyline.checks import Floats
from pyline.distributions.base import Distribution, frozen_property
from pyline.distributions.phase_type import APH, PH, Coxian, Exp
from pyline.errors import InputError


class FiniteLaw(stubs.FiniteLaw, Distribution):
    """A law with the probabilities `probs` on the ascending `values`."""

    _lowest = -math.inf

    @frozen_property
    def _table(self) -> tuple[Floats, Floats]:
        raise self._lacks("table of values")

    @property
    def values(self) -> Floats:
        return self._table[0]

    @property
    def probs(self) -> Floats:
        return self._table[1]

    @property
    def support(self) -> tuple[float, float]:
        return float(self.values[0]), float(self.values[-1])

    @cached_property
    def var(self) -> float:
        return float(self.probs @ (self.values - self.mean) ** 2) if self.values.size > 1 else 0.0

    def is_discrete(self) -> bool:
        return True

    def _sum_up_to(self, terms: Floats, x: Floats) -> Any:
        return np.append(0, terms.cumsum())[np.searchsorted(self.values, x, side="right")]

    def _moment(self, k: int) -> float:
        return float(self.probs @ self.values**k)

    def _cdf(self, x: Floats) -> Any:
        return self._sum_up_to(self.probs, x).clip(max=1)

    def _ccdf(self, x: Floats) -> Any:
        tails = np.append(self.probs[::-1].cumsum()[::-1], 0).clip(max=1)
        return tails[np.searchsorted(self.values, x, side="right")]

    def _pdf(self, x: Floats) -> Any:
        nearest = np.searchsorted(self.values, x).clip(max=self.values.size - 1)
        return self.probs[nearest] * (self.values[nearest] == x)

    def _limited_mean(self, x: Floats) -> Any:
        return self._sum_up_to(self.probs * self.values, x) + x * self._ccdf(x)

    def _lst(self, s: Any) -> Any:
        return np.array([self.probs @ np.exp(-point * self.values) for point in s])

    def _sample(self, n: int, rng: np.random.Generator) -> Any:
        return rng.choice(self.values, n, p=self.probs)


def _tabulate(values: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    distinct, position = np.unique(values, return_inverse=True)
    totals = np.bincount(position, weights)
    return distinct, totals / totals.sum()


class DiscreteSampler(FiniteLaw):
    """The values `x` (1, 2, ... by default), with chances in proportion to `p`."""

    _fields = ("p", "x")

    def __init__(self, p: ArrayLike, x: ArrayLike | None = None) -> None:
        weights = checks.vector("p", p)
        checks.positive("the sum of p", float(weights.sum()))
        values = checks.vector("x", np.arange(1, weights.size + 1) if x is None else x, checks.finite)
        checks.same_length("p and x", weights, values)
        self._set(p=weights, x=values, _table=_tabulate(values, weights))


class Zipf(FiniteLaw):
    """The ranks 1 to `n`, with chances in proportion to rank^-s."""

    _fields = ("s", "n")

    def __init__(self, s: float, n: int = 10_000) -> None:
        s, n = checks.nonnegative("s", s), checks.count("n", n, 1)
        ranks = np.arange(1.0, n + 1)
        self._set(s=s, n=n, _table=_tabulate(ranks, ranks**-s))


def _read_trace(path: str | os.PathLike[str]) -> list[float]:
    """Read one number a line, skipping empty lines and comments. A spreadsheet's #N/A is not a comment."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            lines = [line.partition("# ")[0].strip(' \t\n",;') for line in file]
    except OSError as error:
        raise InputError(f"cannot read the trace {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"the trace {path} is not UTF-8 text: save it as UTF-8") from None
    durations = []
    for number, line in enumerate(lines, 1):
        try:
            durations += [float(line)] if line else []
        except ValueError:
            raise InputError(
                f"line {number} of {path} must be one number with a decimal point, not {line[:40]!r}; "
                "start a heading with '# '"
            ) from None
    return durations


class Replayer(stubs.Replayer, FiniteLaw):
    """Observed durations, from an array or a file of one number a line, replayed in order.

    >>> Replayer([1, 2, 6]).sample(4).tolist()
    [1.0, 2.0, 6.0, 1.0]
    """

    _fields = ("trace", "loop")
    trace: Floats
    loop: bool

    def __init__(self, trace: ArrayLike | str | os.PathLike[str], loop: bool = True) -> None:
        durations = _read_trace(trace) if isinstance(trace, (str, os.PathLike)) else trace
        self._set(trace=checks.vector("trace", durations), loop=bool(loop))

    @frozen_property
    def _table(self) -> tuple[Floats, Floats]:
        return _tabulate(self.trace)

    @cached_property
    def skewness(self) -> float:
        """The sample skewness, corrected for bias."""
        size = self.trace.size
        if size < 3 or self.var == 0:
            return 0.0
        plain = float(np.mean((self.trace - self.mean) ** 3)) / self.var**1.5
        return plain * math.sqrt(size * (size - 1)) / (size - 2)

    def fit_exp(self) -> Distribution:
        return Exp.fit_mean(self.mean)

    def fit_aph(self) -> PH:
        """Return an acyclic phase-type law with the trace's first three moments."""
        return APH.fit(self.mean, self.scv, self.skewness)

    def fit_coxian(self) -> Coxian:
        """Return a Coxian law with the trace's first three moments."""
        return Coxian.fit(self.mean, self.scv, self.skewness)

    def _sample(self, n: int, rng: np.random.Generator) -> Any:
        if n > self.trace.size and not self.loop:
            raise InputError(f"the trace has {self.trace.size} values, not {n}, and loop is off")
        return np.resize(self.trace, n)


Trace = Replayer
