"""The range of mean waits that two moments allow, and the largest of many samples."""

from math import ceil, exp, expm1, inf, log, sqrt
from typing import Any

import numpy as np

from pyline import checks
from pyline.api.qsys.closed_form.broadcasting import divide
from pyline.api.qsys.closed_form.two_moment import gm1_idle_chance
from pyline.checks import Floats
from pyline.distributions.phase_type import rare_branch
from pyline.errors import InputError, LimitError
from pyline.lazy import special
from pyline.numerics.poisson import poisson_pmf
from pyline.numerics.quadrature import integrate
from pyline.numerics.roots import first_fall

_MAX_TERMS = 5_000_000


def _overshoot(n: Floats, level: Floats, cut: Floats, ca2: float) -> Floats:
    """E[K - level; K > cut] for K negative binomial with mean n ca², continued to real n and cut."""
    trials, failure = n + cut, ca2 / (1 + ca2)
    binomial = (
        poisson_pmf(n, trials / (1 + ca2)) * poisson_pmf(cut, trials * failure) / poisson_pmf(trials, trials)
    )
    return (n * ca2 - level) * special.betainc(cut + 1, n, failure) + n * ca2 * binomial


def _extremal_walk(rho: float, ca2: float, terms: int) -> float:
    """Spitzer's series for the wait in the extremal queue, in service times.

    Its terms die out slowly near load 1. The tail is then an integral, in which the lattice is averaged out.
    """
    drift = (1 + ca2) / rho - 1
    total, done, last = 0.0, 0, ceil(terms * (1 + 1 / ca2))
    while done < last:
        if done > _MAX_TERMS:
            raise LimitError(f"the tight bound needs over {_MAX_TERMS:,} terms here; pass skipTight=True")
        n = np.arange(done + 1.0, min(2 * done + 256, last) + 1)
        part = _overshoot(n, n * drift, np.floor(n * drift), ca2) / n
        total, done = total + part.sum(), int(n[-1])
        if part[n.size // 2 :].sum() <= 1e-13 * (total + ca2):
            return float(total)

    def smoothed(n: Floats) -> Floats:
        levels = n * drift - 6**-0.5, n * drift + 6**-0.5
        return sum(_overshoot(n, level, level, ca2) for level in levels) / (2 * n)

    return float(total) + integrate(smoothed, done + 0.5, scale=done, rtol=1e-8)


def qsys_gig1_bnds_extremal(
    lambda_val: float, mu: float, ca: float, cs: float, K: int = 4000, N: int = 2000, skipTight: bool = False
) -> dict[str, Any]:
    """Bounds on the mean wait in queue of all GI/GI/1 queues with the coefficients of variation `ca`, `cs`.

    `lowerBound` and `upperBound` are the tightest known (Chen and Whitt 2020), and `relativeWidth` is their
    gap over the upper. Looser are `upperBoundClosed`, which uses the D/M/1 root `delta`, `upperBoundDaley`
    and `upperBoundKingman`. `heavyTraffic` is Allen's estimate and `trafficIntensity` the load.
    With `skipTight`, `upperBound` is the closed one and `tightComputed` is false. The tight bound sums at
    least `N` terms, unless they vanish sooner, and integrates the rest, to about 1e-7; `K` is not needed.

    >>> qsys_gig1_bnds_extremal(0.99, 1, 1, 1)["upperBound"]
    99.5295
    """
    mu = checks.positive("mu", mu)
    rho = checks.nonnegative("lambda_val", lambda_val) / mu
    ca2, cs2 = checks.nonnegative("ca", ca) ** 2, checks.nonnegative("cs", cs) ** 2
    checks.count("K", K, 1)
    terms = max(checks.count("N", N, 1), 2000)
    slack = 2 * mu * (1 - rho)
    idle = float(gm1_idle_chance(rho, 0.0)) if rho < 1 else 0.0
    lower = divide(max((1 + cs2) * rho - 1, 0.0), slack)
    upper = closed = divide(ca2, mu * idle) + divide(rho * cs2, slack)
    if rho < 1 and not skipTight:
        walk = _extremal_walk(rho, ca2, terms) if rho > 1e-100 and ca2 > 1e-100 else 0.0
        upper = (ca2 + walk) / mu + rho * cs2 / slack
    return {
        "trafficIntensity": rho,
        "lowerBound": lower,
        "upperBoundKingman": divide(divide(ca2, rho, inf if ca2 else 0.0) + rho * cs2, slack),
        "upperBoundDaley": divide((2 - rho) * ca2 + rho * cs2, slack),
        "heavyTraffic": divide(rho * (ca2 + cs2), slack),
        "delta": exp(-idle / rho) if rho else 0.0,
        "upperBoundClosed": closed,
        "upperBound": upper,
        "tightComputed": not skipTight,
        "relativeWidth": 1 - lower / upper if 0 < upper < inf else 0.0,
    }


def _fitted_maximum(n: float, cs2: float, q: float | None) -> float:
    """The mean, or the quantile q, of the largest of n samples of the fitted law with mean 1."""
    tail = None if q is None else -expm1(log(q) / n)
    if cs2 <= 1:
        standard = float(special.digamma(n + 1)) + np.euler_gamma if tail is None else -log(tail)
        return 1 + sqrt(cs2) * (standard - 1)
    rare = rare_branch(cs2)

    def ccdf(x: Any) -> Any:
        return rare * np.exp(-2 * rare * x) + (1 - rare) * np.exp(-2 * (1 - rare) * x)

    if tail is not None:
        return first_fall(lambda x: ccdf(x) - tail, cs2)
    return integrate(lambda x: -np.expm1(n * np.log1p(-np.minimum(ccdf(x), 1))), 0, scale=cs2)


def qsys_maxima_twomoment(
    n: float, mean: float, cs2: float, q: float | None = None, exactFitted: bool = True
) -> dict[str, Any]:
    """The largest of `n` independent samples with a given `mean` and squared variation `cs2`.

    `value` approximates its mean, or its quantile `q`, as `slope` times log(n `eta`) plus a Gumbel term
    (Crow, Goldberg and Whitt 2007). It is `reliable` once n reaches `threshold`. `exactFittedValue` is exact
    for the fitted `family`: a balanced hyperexponential, or for cs2 < 1 a shifted exponential.

    >>> qsys_maxima_twomoment(3, 6, 1)["exactFittedValue"]
    11.00000000
    """
    n, mean, cs2 = checks.positive("n", n), checks.positive("mean", mean), checks.nonnegative("cs2", cs2)
    if n < 1:
        raise InputError(f"n must be at least 1, not {n:g}")
    q = None if q is None else checks.open_probability("q", q)
    gumbel = log(n) + (np.euler_gamma if q is None else -log(-log(q)))
    if cs2 >= 1:
        slope, eta = cs2, (cs2 + 1) / (2 * cs2 * cs2)
        value = slope * (gumbel + log(eta))
    else:
        slope = sqrt(cs2)
        value, eta = 1 + slope * (gumbel - 1), exp(1 / slope - 1) if slope > 1 / 700 else inf
    threshold = cs2 / (q or 0.5)
    result = {
        "value": mean * value,
        "slope": mean * slope,
        "eta": eta,
        "threshold": threshold,
        "reliable": n >= threshold,
        "family": "H2" if cs2 >= 1 else "shifted exponential",
    }
    if exactFitted:
        result["exactFittedValue"] = mean * _fitted_maximum(n, cs2, q)
    return result
