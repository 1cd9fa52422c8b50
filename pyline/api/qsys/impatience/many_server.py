"""Fluid, Gaussian and diffusion limits of stationary queues with many servers and general laws.

A law is x -> P(X > x), for arrays or single numbers, or a distribution. `ca` and `cs` are the coefficients
of variation of the times between arrivals and of service.
"""

from math import exp, expm1, inf, pi, sqrt
from typing import Any

import numpy as np

from pyline import checks
from pyline.api.qsys.arguments import survival
from pyline.api.qsys.closed_form.broadcasting import divide
from pyline.errors import InputError, UnstableError, UnsupportedError
from pyline.numerics.functions import UserFunction
from pyline.numerics.quadrature import integrate
from pyline.numerics.roots import first_fall
from pyline.numerics.special import erfcx, normal_cdf, normal_pdf

_NO_VARIATION = 1e-100  # stands for a variance of zero, whose limit the formulas then take


def _fluid_wait(patience: UserFunction, rho: float, mu: float) -> float:
    """The wait that thins an overload down to the capacity."""
    wait = first_fall(lambda x: patience.at(x) - 1 / rho, 1 / mu)
    if wait == inf:
        raise UnstableError(f"patienceCcdf never falls to {1 / rho:g}, so too few abandon for a steady state")
    return wait


def _peakedness_weight(serviceCcdf: Any, mu: float) -> float:
    """The integral of P(S > x)² over E[S]: 1 for constant service, 1/2 for exponential."""
    if serviceCcdf is None:
        return 0.5
    service = survival("serviceCcdf", serviceCcdf)
    weight = mu * integrate(lambda x: service(x) ** 2, 0, scale=1 / mu, what="serviceCcdf")
    if weight > 1 + 1e-9:
        raise InputError(f"serviceCcdf must have the mean 1/mu = {1 / mu:g}, but its mean is larger")
    return min(weight, 1.0)


def qsys_ggisgi_fluid(
    lambda_val: float,
    mu: float,
    s: float,
    patienceCcdf: Any,
    servingCcdf: Any = None,
    agePoints: Any = None,
    tol: float = 1e-12,
    maxTime: float | None = None,
) -> dict[str, Any]:
    """The fluid G/GI/s+GI queue, exact in the limit of many servers (Whitt 2006).

    In the `regime` "overloaded", served jobs wait `offeredWait` (also `meanWaitServed`), which thins the
    `trafficIntensity` to 1. Also returned: `meanWait`, `meanWaitAbandon`, `probAbandon`, `meanQueueLength`,
    `meanNumberInService`, `meanNumber`, `utilization`, `throughput` and `abandonRate`. At the `agePoints`,
    `serviceAgeDensity` and `queueAgeDensity` give the content by age, per unit of capacity; the service law
    `servingCcdf` is exponential by default. A wait over `maxTime` is an error; `tol` is not needed.

    >>> qsys_ggisgi_fluid(120, 1, 100, lambda x: np.exp(-x))["meanQueueLength"]
    20.00000000
    """
    arrivals, mu = checks.nonnegative("lambda_val", lambda_val), checks.positive("mu", mu)
    s, patience = checks.positive("s", s), survival("patienceCcdf", patienceCcdf)
    checks.positive("tol", tol)
    longest = inf if maxTime is None else checks.positive("maxTime", maxTime, allow_inf=True)
    rho, served = arrivals / (s * mu), min(arrivals, s * mu)
    regime = "balanced" if abs(rho - 1) < 3e-16 else "overloaded" if rho > 1 else "underloaded"
    offered = wait = abandoning = abandon_wait = 0.0
    if regime == "overloaded":
        offered, abandoning = _fluid_wait(patience, rho, mu), 1 - 1 / rho
        if offered > longest:
            raise InputError(f"the offered wait {offered:g} is over maxTime={longest:g}")
        wait = integrate(patience, 0, offered, what="patienceCcdf")
        abandon_wait = min(max((wait - offered / rho) / abandoning, 0.0), offered)
    result = {
        "trafficIntensity": rho,
        "regime": regime,
        "offeredWait": offered,
        "meanWait": wait,
        "meanWaitServed": offered,
        "meanWaitAbandon": abandon_wait,
        "probAbandon": abandoning,
        "meanQueueLength": arrivals * wait,
        "meanNumberInService": served / mu,
        "meanNumber": served / mu + arrivals * wait,
        "utilization": min(rho, 1.0),
        "throughput": served,
        "abandonRate": arrivals - served,
    }
    if agePoints is not None and np.size(agePoints):
        ages = result["agePoints"] = checks.vector("agePoints", agePoints)
        in_service = np.exp(-mu * ages) if servingCcdf is None else survival("servingCcdf", servingCcdf)(ages)
        result["serviceAgeDensity"] = min(rho, 1.0) * in_service
        result["queueAgeDensity"] = rho * patience(ages) * ((ages <= offered) & (regime == "overloaded"))
    return result


def _positive_part(mean: float, deviation: float) -> tuple[float, float, float]:
    """For a normal X: the mean and variance of max(X, 0), and the mean of max(-X, 0)."""
    z = mean / deviation
    below, density = normal_cdf(-z), normal_pdf(z)
    deficit = density - z * below
    variance = 1 - below - z * deficit - deficit * deficit
    return mean + deviation * deficit, deviation * deviation * variance, deviation * deficit


def _density_at(patience: UserFunction, patiencePdf: Any, x: float) -> float:
    if x == 0:
        raise UnsupportedError("so many leave at once that no queue forms; use qsys_ggisgi_fluid")
    if patiencePdf is None:
        density = (patience.at(x * (1 - 2e-5)) - patience.at(x * (1 + 2e-5))) / (4e-5 * x)
    else:
        density = UserFunction("patiencePdf", patiencePdf, low=0).at(x)
    if density <= 0:
        raise InputError(f"patiencePdf must be positive at the fluid wait {x:g}")
    return density


def qsys_ggingi_tga(
    lambda_val: float,
    mu: float,
    n: int,
    ca: float,
    cs: float,
    patienceCcdf: Any,
    patiencePdf: Any = None,
    serviceCcdf: Any = None,
) -> dict[str, Any]:
    """The G/GI/n+GI queue as a fluid with Gaussian noise, cut off at zero (Liu, Whitt and Yu 2016).

    Approximate, for a `trafficIntensity` above about 1.02; in the `regime` "underloaded" nobody waits.
    `fluidWait` and `fluidQueueLength` are the centres, and `sigmaW` and `sigmaX` the scaled deviations, of
    the offered wait and the content. From them follow `meanWait`, `varWait`, `meanQueueLength`,
    `varQueueLength`, `meanNumberInService`, `meanNumber`, `probDelay` and `probAbandon`.

    >>> qsys_ggingi_tga(115, 1, 100, 1, 1, lambda x: np.exp(-0.6 * x))["probAbandon"]
    0.13
    """
    arrivals, mu = checks.nonnegative("lambda_val", lambda_val), checks.positive("mu", mu)
    n, patience = checks.count("n", n, 1), survival("patienceCcdf", patienceCcdf)
    burstiness, cs = checks.nonnegative("ca", ca) ** 2 - 1, checks.nonnegative("cs", cs)
    rho, busy = arrivals / (n * mu), arrivals / mu
    offered = fluid = wait = wait_variance = queue = queue_variance = delayed = abandoning = sigma_w = 0.0
    if rho <= 1:
        sigma_x = sqrt(busy * (1 + burstiness * _peakedness_weight(serviceCcdf, mu)))
    else:
        offered = _fluid_wait(patience, rho, mu)
        sigma_w = sqrt(
            (burstiness + (cs + 1) * rho) / (2 * mu * rho * rho * _density_at(patience, patiencePdf, offered))
        )
        spread = sigma_w / sqrt(n)
        first, second = integrate(
            lambda x: patience(x) ** [[1], [2]], 0, offered, what="patienceCcdf"
        ).tolist()
        fluid, sigma_x = (
            arrivals * first,
            sqrt((mu * sigma_w) ** 2 + mu * rho * (first + burstiness * second)),
        )
        wait, wait_variance, _ = _positive_part(offered, spread)
        queue, queue_variance, idle = _positive_part(fluid, sigma_x * sqrt(n))
        busy, delayed = max(n - idle, 0.0), normal_cdf(offered / spread)
        abandoning = integrate(
            lambda z: (1 - patience(np.maximum(offered + spread * z, 0))) * normal_pdf(z),
            max(-offered / spread, -9),
            9,
            points=(-6, -3, 0, 3, 6),
            rtol=1e-10,
            what="patienceCcdf",
        )
    return {
        "trafficIntensity": rho,
        "regime": "underloaded" if rho <= 1 else "overloaded",
        "fluidWait": offered,
        "fluidQueueLength": fluid,
        "meanWait": wait,
        "varWait": wait_variance,
        "meanQueueLength": queue,
        "varQueueLength": queue_variance,
        "meanNumberInService": busy,
        "meanNumber": busy + queue,
        "probDelay": delayed,
        "probAbandon": abandoning,
        "sigmaW": sigma_w,
        "sigmaX": sigma_x,
    }


def _exponential_piece(rate: float, length: float) -> tuple[float, float, float, float]:
    """For exp(-rate x) on [0, length], scaled to a peak of 1: its mass, mean, and heights at both ends."""
    if length == inf:
        return 1 / rate, 1 / rate, 1.0, 0.0
    fall = abs(rate) * length + 1e-200
    lowest, lost = exp(-fall), -expm1(-fall)
    centre = 0.5 - fall / 12 + fall**3 / 720 if fall < 0.01 else 1 / fall - lowest / lost
    if rate > 0:
        return length * lost / fall, length * centre, 1.0, lowest
    return length * lost / fall, length * (1 - centre), lowest, 1.0


def qsys_ggnm_diffusion(
    lambda_val: float,
    mu: float,
    n: int,
    m: float,
    ca: float,
    cs: float,
    serviceCcdf: Any = None,
    tol: float = 1e-12,
    panels: int = 4000,
) -> dict[str, Any]:
    """The G/GI/n queue with `m` waiting places, which may be infinite, as a diffusion (Whitt 2004).

    Approximate, for many servers near a `trafficIntensity` of 1. `beta` and `gamma` are the spare servers and
    the waiting room over √n. The content is normal below n, with a variance set by the `peakedness` and its
    `peakednessWeight` from `serviceCcdf` (exponential by default), and exponential above, with the
    `variability`. Also returned: `probDelay`, `probBlock`, `meanQueueLength`, `meanNumber`, `meanWait`,
    `utilization` and `throughput`. `tol` and `panels` are not needed.

    >>> qsys_ggnm_diffusion(90, 1, 100, inf, 1, 1)["probDelay"]
    0.223361
    """
    arrivals, mu = checks.nonnegative("lambda_val", lambda_val), checks.positive("mu", mu)
    n, m = checks.count("n", n, 1), checks.nonnegative("m", m, allow_inf=True)
    ca2, cs2 = checks.nonnegative("ca", ca) ** 2, checks.nonnegative("cs", cs) ** 2
    checks.positive("tol", tol)
    checks.count("panels", panels, 1)
    rho, root = arrivals / (n * mu), sqrt(n)
    beta, weight = root * (1 - rho), _peakedness_weight(serviceCcdf, mu)
    peakedness, variability = 1 + (ca2 - 1) * weight, (ca2 + cs2) / 2
    if rho >= 1 and m == inf:
        delayed, blocked, queue, number = 1.0, 0.0, inf, inf
    elif rho == 0:
        delayed = blocked = queue = number = 0.0
    else:
        deviation, noise = sqrt(peakedness + _NO_VARIATION), variability + _NO_VARIATION
        mills = sqrt(pi / 2) * erfcx(-beta / deviation / sqrt(2))
        mass, depth, at_bottom, at_top = _exponential_piece(beta / noise, m / root)
        total = mass / noise + at_bottom * mills / deviation
        delayed = mass / noise / total
        blocked = min(at_top / total / root / max(rho, 1.0), 1.0)
        queue = root * delayed * depth
        number = max(n - root * (1 - delayed) * (beta + deviation / mills), 0.0) + queue
    throughput = min(arrivals * (1 - blocked), n * mu)
    return {
        "beta": beta,
        "gamma": m / root,
        "peakedness": peakedness,
        "peakednessWeight": weight,
        "variability": variability,
        "probDelay": delayed,
        "probBlock": blocked,
        "meanQueueLength": queue,
        "meanNumber": number,
        "meanWait": divide(queue, throughput, 0.0),
        "utilization": min(rho, 1.0),
        "throughput": throughput,
        "trafficIntensity": rho,
    }
