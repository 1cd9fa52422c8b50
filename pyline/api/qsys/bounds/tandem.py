"""Tail bounds for two first-come servers in series (Ciucu and Mehri 2025).

Times count in means of the slowest service branch here. The root is sought as its distance from that
branch's rate, which keeps its digits at light load.
"""

from collections.abc import Callable
from math import exp, log
from typing import Any

import numpy as np

from pyline import checks
from pyline.checks import Floats
from pyline.errors import InputError, UnstableError
from pyline.lazy import optimize, special
from pyline.numerics.functions import UserFunction

_SLOWEST_DECAY = 1e-7  # closer to 0, the root is lost in the rounding of the transform
_LEAST_GAP = 1e-100
_DERIVATIVE_WEIGHTS = (3 / 4, -3 / 20, 1 / 60)  # of central differences, to sixth order

Branches = list[tuple[float, float]]  # each probability, and how far the rate lies above 1


def _gap(transform: Callable[[float], float], branches: Branches) -> float:
    """Return 1 - theta, where theta > 0 solves E[exp(theta (service - interarrival time))] = 1."""

    def growth(log_gap: float) -> float:
        gap = exp(log_gap)
        service = sum([chance * (1 + above) / (above + gap) for chance, above in branches])
        return log(service * transform(1 - gap) + 1e-300) / (1 - gap)

    lowest, highest = log(_LEAST_GAP), log(1 - _SLOWEST_DECAY)
    if growth(highest) >= 0:
        raise UnstableError("the tandem has no steady state: by lst, jobs arrive as fast as mu serves them")
    near = -4.0 if growth(-4.0) > 0 else lowest
    return exp(optimize.brentq(growth, near, highest, xtol=1e-15)) if growth(near) > 0 else _LEAST_GAP


def _minus_derivative(transform: Callable[[float], float], s: float) -> float:
    """Differentiate the logarithm, which stays smooth where the transform falls steeply."""
    step = s / 100
    pairs = [(transform(s - k * step), transform(s + k * step)) for k in (1, 2, 3)]
    if not pairs[-1][1]:
        return 0.0
    slope = sum(
        w * log(before / after) for w, (before, after) in zip(_DERIVATIVE_WEIGHTS, pairs, strict=True)
    )
    return transform(s) * slope / step


def _coefficients(branches: Branches, gap: float, alpha: float) -> tuple[float, float, float]:
    """Return B, C and D of the paper's test function, whose A is 1."""
    theta = 1 - gap
    growth = sum(chance * (1 + above) / (above + gap) for chance, above in branches)
    tilted_mean = sum(chance * (1 + above) / (above + gap) ** 2 for chance, above in branches)
    mean = sum(chance / (1 + above) for chance, above in branches)
    C = theta * sum(chance / (above + gap) for chance, above in branches) / tilted_mean
    D = C * (alpha * growth - mean) / (tilted_mean / growth - alpha * growth)
    return ((C + D) / gap - theta, C, D) if D > 0 else (C * (1 - alpha * growth), C, 0.0)


def _sojourn_bound(x: Floats, branches: Branches, gap: float, constant: float, linear: float) -> Floats:
    bound = np.zeros(len(x))
    for chance, above in branches:
        distance = (above + gap) * x
        second_order = linear * x / 2 * special.hyp1f1(1, 3, -distance.clip(max=1e100))
        bound += chance * (
            np.exp(-distance) + (1 + above) * x * (constant * special.exprel(-distance) + second_order)
        )
    return bound * np.exp((gap - 1) * x)


def _wait_bound(x: Floats, gap: float, alpha: float, D: float, at_service_rate: float) -> Floats:
    theta = 1 - gap
    if D > 0:
        constant = 1 - 2 * theta + 2 * theta**2 * (2 - alpha) / ((1 + theta) ** 2 * (1 - alpha))
        return (constant + theta**2 * gap / ((1 + theta) * (1 - alpha)) * x) * np.exp(-theta * x)
    slow = (gap * (1 + 2 * theta) + theta * gap * x) / (1 + theta) * np.exp(-theta * x)
    return slow + at_service_rate * theta / 2 * (alpha / gap - 1) * np.exp(-x)


def qsys_tandem_ub_ciucu(x: Any, lst: Any, p: Any, mu: Any, dlst: Any = None) -> dict[str, Any]:
    """Upper bounds on the tails of the total sojourn and wait in two first-come servers in series.

    Renewal arrivals have the transform `lst(s)` = E[exp(-s X)]; `dlst(s)` = E[X exp(-s X)] is found by
    differences if it is not given. Both servers have branches of chance `p` and rate `mu`.

    Returns the bounds `S` and `W` at each `x` (`W` is NaN unless service is exponential), their decay rate
    `theta`, `alpha` = dlst(theta), and the coefficients `A` to `D` of Ciucu and Mehri (2025). The bounds are
    exact for Poisson arrivals and exponential service.

    >>> qsys_tandem_ub_ciucu([2], lambda s: 0.5 / (0.5 + s), 1, 1)["S"].item()
    0.735759
    """
    x, chances = checks.array("x", x, minimum=0).ravel(), checks.probabilities("p", p)
    rates = checks.vector("mu", mu, checks.positive)
    checks.same_length("p and mu", chances, rates)
    if not callable(lst):
        raise InputError(f"lst must be a function of s, not {lst!r}")
    used = [(chance, rate) for chance, rate in zip(chances.tolist(), rates.tolist(), strict=True) if chance]
    unit = min(rate for _, rate in used)
    branches = [(chance, rate / unit - 1) for chance, rate in used]
    given = UserFunction("lst", lst, 0, 1 + 1e-12)

    def transform(s: float) -> float:
        return given.at(s * unit)

    gap = _gap(transform, branches)
    theta = 1 - gap
    alpha = (
        _minus_derivative(transform, theta)
        if dlst is None
        else unit * UserFunction("dlst", dlst, 0).at(theta * unit)
    )
    B, C, D = _coefficients(branches, gap, alpha)
    waits = _wait_bound(unit * x, gap, alpha, D, transform(1)) if len(used) == 1 else np.full(len(x), np.nan)
    return {
        "S": np.minimum(_sojourn_bound(unit * x, branches, gap, 1 + B, C + D), 1),
        "W": np.minimum(np.maximum(waits, 0), 1),
        "theta": theta * unit,
        "alpha": alpha / unit,
        "A": 1.0,
        "B": B,
        "C": C * unit,
        "D": D * unit,
        "analyzer": "qsys_tandem_ub_ciucu",
    }
