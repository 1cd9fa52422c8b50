"""Robust queueing: the worst case over a set of plausible arrival and service paths stands for the mean."""

from functools import partial
from math import exp, floor, inf, log
from typing import Any

import numpy as np

from pyline import checks
from pyline.api.qsys.closed_form.broadcasting import closed_form_with
from pyline.checks import Values
from pyline.errors import InputError, ToleranceError
from pyline.numerics.functions import UserFunction
from pyline.numerics.roots import first_fall

# Table 1 of Bandi, Bertsimas and Youssef (2015).
_ADAPTATIONS = {
    "independent": (-0.06, 1.07, 1.07),
    "normal": (-0.02, 1.03, 1.04),
    "pareto": (-0.05, 1.09, 1.11),
}
_ADAPTATIONS["default"] = _ADAPTATIONS["independent"]
_DECADES = np.logspace(-8, 8, 225)
_ZOOM = np.linspace(0, 1, 65)


def qsys_gig1_rq(rho: float, mu: float, cs2: float, IaFun: Any) -> tuple[float, float, float, float]:
    """The G/GI/1 queue at load `rho` whose arrivals have the index of dispersion `IaFun(t)`, or a constant.

    Returns the means of (workload, wait, number waiting, number present). Approximate (Whitt and You
    2018), and exact for M/G/1. `cs2` is the squared coefficient of variation of service.

    >>> qsys_gig1_rq(0.9, 1, 1, lambda t: 1.0)
    (9.000000, 9.000000, 8.100000, 9.000000)
    """
    rho, mu, cs2 = checks.nonnegative("rho", rho), checks.positive("mu", mu), checks.nonnegative("cs2", cs2)
    dispersion = UserFunction("IaFun", IaFun, low=0)
    if rho == 0 or rho >= 1:
        return (inf, inf, inf, inf) if rho else (0.0, 0.0, 0.0, 0.0)
    unit = rho / (mu * (1 - rho) ** 2)  # of the length of the worst interval
    lengths = _DECADES
    for _ in range(4):
        backlog = np.sqrt(2 * lengths * (dispersion(unit * lengths) + cs2)) - lengths
        best = int(backlog.argmax())
        if lengths is _DECADES and best == lengths.size - 1:
            raise ToleranceError("IaFun grows so fast that the workload has no worst case")
        low, high = lengths[max(best - 1, 0)], lengths[min(best + 1, lengths.size - 1)]
        lengths = low + (high - low) * _ZOOM
    workload = max(float(backlog[best]), 0.0) * unit * (1 - rho)
    wait = max(workload / rho - (cs2 + 1) / (2 * mu), 0.0)
    return workload, wait, rho * mu * wait, rho * mu * wait + rho


def _tail_index(name: str, value: Any) -> float:
    if not 1 < checks.finite(name, value) <= 2:
        raise InputError(f"{name} must be above 1 and at most 2, not {value!r}")
    return float(value)


def _worst_time(drift: float, arrival: float, service: float, power_a: float, power_s: float) -> float:
    """Maximise service (y + 1)^power_s + arrival y^power_a - drift y over the number y of earlier jobs."""

    def slope(y: float) -> float:
        return service * power_s * (y + 1) ** (power_s - 1) + arrival * power_a * y ** (power_a - 1) - drift

    peak = first_fall(slope, 1 + min(arrival / drift, 1e100) ** 2) if slope(1.0) > 0 or service < 0 else 0.0
    if peak == inf:
        return inf
    candidates = 0, floor(peak), floor(peak) + 1
    return max(service * (y + 1) ** power_s + arrival * y**power_a - drift * y for y in candidates)


def qsys_gigk_rqt(
    lambda_val: float,
    mu: float,
    Gamma_a: float,
    Gamma_s: float,
    k: int = 1,
    alpha_a: float = 2.0,
    alpha_s: float = 2.0,
) -> tuple[float, float, float]:
    """The worst time in a G/G/k queue under robust queueing theory (Bandi, Bertsimas and Youssef 2015).

    Sums of n interarrival or service times stray at most `Gamma` n^(1/`alpha`) from their means. Returns
    a closed upper bound W, the load L / (1 + L) that matches it, and the exact worst case. With `Gamma_s`
    from `qsys_gigk_rqt_gamma`, which may be negative, W approximates the mean.

    >>> qsys_gigk_rqt(0.5, 1, 2, 1)
    (4.25, 0.68, 3.560478)
    """
    arrivals, mu = checks.nonnegative("lambda_val", lambda_val), checks.positive("mu", mu)
    Gamma_a, Gamma_s = checks.nonnegative("Gamma_a", Gamma_a), checks.finite("Gamma_s", Gamma_s)
    k = checks.count("k", k, 1)
    power_a, power_s = 1 / _tail_index("alpha_a", alpha_a), 1 / _tail_index("alpha_s", alpha_s)
    slack = 1 - arrivals / (k * mu)
    if slack <= 0:
        return inf, 1.0, inf
    if arrivals == 0:
        return 1 / mu, 0.0, 1 / mu + Gamma_s
    power = max(power_a, power_s)
    spread, bound = Gamma_a + Gamma_s / k**power, k / arrivals
    if spread > 0:
        exponent = log(arrivals * spread * power / slack) * power / (1 - power)
        bound += (1 - power) * spread * exp(exponent) if exponent < 700 else inf
    worst = _worst_time(k * slack / arrivals, Gamma_a * k**power_a, Gamma_s, power_a, power_s)
    return bound, 1 / (1 + 1 / (arrivals * bound)), 1 / mu + worst


def qsys_gig1_rqt(
    lambda_val: float, mu: float, Gamma_a: float, Gamma_s: float, alpha_a: float = 2.0, alpha_s: float = 2.0
) -> tuple[float, float, float]:
    """`qsys_gigk_rqt` for one server: (upper bound W, matching load, exact worst case).

    >>> qsys_gig1_rqt(0.5, 1, 2, 1)[0]
    4.25
    """
    return qsys_gigk_rqt(lambda_val, mu, Gamma_a, Gamma_s, 1, alpha_a, alpha_s)


def _adaptation(name: str, regime: str | None) -> Any:
    return checks.choice(name, regime or "default", _ADAPTATIONS)


@closed_form_with(alpha_a=partial(checks.each, _tail_index), regime=_adaptation)
def qsys_gigk_rqt_gamma(
    rho: Values,
    mu: Values,
    Gamma_a: Values,
    sigma_s: Values,
    k: Values = 1,
    alpha_a: Values = 2.0,
    regime: str = "independent",
) -> Values:
    """The `Gamma_s` with which `qsys_gigk_rqt` approximates the mean, for a service deviation `sigma_s`.

    A regression by Bandi, Bertsimas and Youssef (2015) for the `regime` "independent", "normal" or "pareto",
    in units of the mean service time, with LINE's factor 2 that matches Kingman's bound. Arrays broadcast.

    >>> qsys_gigk_rqt_gamma(0.5, 1, 2, 1)
    0.039608
    """
    constant, service_weight, arrival_weight = _ADAPTATIONS[regime]
    arrival, service, power = Gamma_a * mu, sigma_s * mu, 1.0 - 1.0 / alpha_a
    variance = constant + service_weight / k * service * service + arrival_weight * k * (arrival * rho) ** 2
    return (np.maximum(2.0 * variance, 0.0) ** power - arrival * k**power) / mu
