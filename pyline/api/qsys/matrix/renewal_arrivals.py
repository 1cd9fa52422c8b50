"""Exponential servers with phase-type or evenly spaced arrivals, by the GI/M/c formula of Takács (1962).

With f the transform of the interarrival time, the formula needs f(s), the tail's transform
g(s) = (1 - f(s)) / s, and the slope of g between two points. In these terms it has positive terms only.
"""

from math import exp, expm1, inf
from typing import Any

import numpy as np

from pyline import checks
from pyline.api.qsys.arguments import FULL_LOAD
from pyline.api.qsys.closed_form.littles_law import mean_measures
from pyline.checks import Floats
from pyline.distributions import PH
from pyline.distributions.phase_type import checked_ph
from pyline.errors import LimitError
from pyline.lazy import optimize, special
from pyline.numerics.dense import identity, ones, solve

MAX_SERVERS = 10_000_000
_BATCH_ENTRIES = 2**20


class _EvenGaps:
    def __init__(self, mean: float) -> None:
        self.mean = mean

    def tail_transform(self, s: float) -> float:
        return -expm1(-s * self.mean) / s if s else self.mean

    def transforms(self, s: Floats, root: float) -> tuple[Floats, Floats, Floats]:
        """Return f(s), g(s), and minus the slope of g from each s to `root`."""
        low, high = np.minimum(s, root) * self.mean, np.maximum(s, root) * self.mean
        slope = (special.exprel(-low) - np.exp(-low) * special.exprel(low - high)) / high * self.mean**2
        return np.exp(-s * self.mean), self.mean * special.exprel(-s * self.mean), slope


class _PhaseGaps:
    def __init__(self, law: PH) -> None:
        self.mean, self._law, self._identity = law.mean, law, identity(len(law.T))
        self._ones = ones(len(law.T))

    def _discounted(self, s: float) -> Floats:
        return solve(s * self._identity - self._law.D0, self._ones)

    def tail_transform(self, s: float) -> float:
        return float(self._law.alpha.dot(self._discounted(s))) if s else self.mean

    def transform(self, s: float) -> float:
        return float(self._law.alpha.dot(solve(s * self._identity - self._law.D0, self._law.exit_rates)))

    def transforms(self, s: Floats, root: float) -> tuple[Floats, Floats, Floats]:
        law, batch = self._law, _BATCH_ENTRIES // self._identity.size + 1
        shifted = (
            s[at : at + batch, None, None] * self._identity - law.T.T for at in range(0, len(s), batch)
        )
        rows = np.concatenate([np.linalg.solve(matrices, law.alpha) for matrices in shifted])
        return rows.dot(law.exit_rates), rows.dot(self._ones), rows.dot(self._discounted(root))


def _decay_rate(gaps: _EvenGaps | _PhaseGaps, capacity: float) -> float:
    """Return the rate of the exponential wait of a delayed job, at which capacity * g equals 1."""

    def excess(share: float) -> float:
        return 1 / (capacity * gaps.tail_transform(share * capacity)) - 1

    return capacity * optimize.brentq(excess, 0.0, 1.001, xtol=1e-16, rtol=1e-14)


def _mean_wait(gaps: _EvenGaps | _PhaseGaps, mu: float, servers: int) -> float:
    if servers > MAX_SERVERS:
        raise LimitError(f"c is past the limit of {MAX_SERVERS:,} servers")
    capacity = servers * mu
    if FULL_LOAD * capacity * gaps.mean <= 1:
        return inf
    root = _decay_rate(gaps, capacity)
    busy = np.arange(1.0, servers + 1)
    transform, tail, slope = gaps.transforms(busy * mu, root)
    if not transform[-1] > 1e-300:
        return 0.0
    logs = np.log((servers + 1 - busy) * mu * tail / transform).cumsum() + np.log(capacity * slope / tail)
    largest = max(logs[logs.argmax()], 0.0)
    scale = exp(-largest)
    return scale * capacity / root**2 / (scale * capacity / root + float(np.exp(logs - largest).sum()))


def qsys_phm1(alpha: Any, T: Any, mu: float) -> dict[str, float]:
    """The PH/M/1 first-come queue with interarrival times (alpha, T). Exact (Takács 1962).

    Returns the keys of `qsys_phmc`, and `sigma`, the share of arrivals that wait.

    >>> qsys_phm1([1, 0], [[-2, 2], [0, -2]], 2)["sigma"]
    0.381966
    """
    gaps, mu = _PhaseGaps(checked_ph("alpha", alpha, "T", T)), checks.positive("mu", mu)
    sigma, wait = 1.0, inf
    if FULL_LOAD * mu * gaps.mean > 1:
        root = _decay_rate(gaps, mu)
        sigma = gaps.transform(root)
        wait = sigma / root
    return mean_measures(1 / gaps.mean, 1 / mu, 1, wait) | {"sigma": sigma}


def qsys_phmc(
    alpha: Any, T: Any, mu: float, c: int, max_iter: int = 50000, tol: float = 1e-14
) -> dict[str, float]:
    """The PH/M/c first-come queue with interarrival times (alpha, T). Exact (Takács 1962).

    Returns `mean_queue_length` (jobs in the system), `mean_waiting_queue`, `mean_waiting_time`,
    `mean_sojourn_time` and `utilization`; the means are infinite if the queue is unstable.
    The formula is closed, so `max_iter` and `tol` have no effect.

    >>> qsys_phmc([1], [[-1.5]], 1, 2)["mean_queue_length"]
    3.428571
    """
    gaps, mu, c = checked_ph("alpha", alpha, "T", T), checks.positive("mu", mu), checks.count("c", c, 1)
    checks.count("max_iter", max_iter)
    checks.nonnegative("tol", tol)
    return mean_measures(1 / gaps.mean, 1 / mu, c, _mean_wait(_PhaseGaps(gaps), mu, c))


def qsys_dmc(
    lambda_arr: float, mu: float, c: int, truncation: int = -1, quad_steps: int = 200
) -> dict[str, float]:
    """The D/M/c first-come queue, with the keys of `qsys_phmc`. Exact (Takács 1962).

    The formula is closed, so `truncation` and `quad_steps` have no effect.

    >>> qsys_dmc(0.5, 1, 1)["mean_queue_length"]
    0.627500
    """
    rate, mu = checks.nonnegative("lambda_arr", lambda_arr), checks.positive("mu", mu)
    c = checks.count("c", c, 1)
    checks.finite("truncation", truncation)
    checks.count("quad_steps", quad_steps)
    wait = _mean_wait(_EvenGaps(1 / rate), mu, c) if rate > 1e-100 * mu else 0.0
    return mean_measures(rate, 1 / mu, c, wait)
