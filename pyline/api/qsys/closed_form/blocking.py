"""Closed forms and fixed points for queues that turn arrivals away."""

from math import inf

import numpy as np

from pyline import checks
from pyline.api.qsys.closed_form.broadcasting import closed_form, closed_form_with, counts
from pyline.api.qsys.closed_form.erlang import blocking
from pyline.checks import Values
from pyline.errors import ToleranceError


def _last_geometric_share(rho: Values, places: Values) -> Values:
    """Return rho^K / (1 + rho + ... + rho^K), also for a K that is not whole."""
    rho = np.where(rho == 1.0, 1.0 - 2e-16, rho + 5e-324)  # which gives the limits at loads 0 and 1
    slack = 1.0 - rho
    return slack / (slack + np.expm1(-places * np.log(rho)))


def _geometric_sum(ratio: Values, terms: int) -> Values:
    """Return 1 + ratio + ..., by doubling the number of terms. On arrays this beats log and exp."""
    total, power = 1.0, ratio
    for digit in f"{terms:b}"[1:]:
        total, power = total * (1.0 + power), power * power
        if digit == "1":
            total, power = total + power, power * ratio
    return total


@closed_form_with(K=counts(0))
def qsys_mm1k_loss(lambda_val: Values, mu: Values, K: Values) -> tuple[Values, Values]:
    """The M/M/1 queue with room for `K` jobs in all: (share of arrivals lost, offered load).

    Exact at any load (Gross et al. 2008, section 2.5); arrays broadcast.

    >>> qsys_mm1k_loss(1, 1, 3)
    (0.2500000000, 1.0)
    """
    rho = lambda_val / mu
    if np.ndim(rho) > np.ndim(K):
        return 1.0 / _geometric_sum(mu / lambda_val, int(K) + 1), rho
    return _last_geometric_share(rho, K), rho


@closed_form
def qsys_mg1k_loss_mgs(lambda_val: Values, mu: Values, mu_scv: Values, K: Values) -> tuple[Values, Values]:
    """The M/G/1/K queue from the squared variation `mu_scv` of service: (share lost, offered load).

    Approximate (MacGregor Smith 2004), but exact for exponential service and for K = 1. Arrays broadcast.

    >>> qsys_mg1k_loss_mgs(1, 1, 1, 5)
    (0.1666666667, 1.0)
    """
    rho = lambda_val / mu
    # In deep overload the stretch would turn negative; its limit gives the fluid loss 1 - 1/rho.
    stretch = np.maximum(1.0 + 0.5 * np.sqrt(rho) * (mu_scv - 1.0), 1e-100)
    return _last_geometric_share(rho, 1.0 + (K - 1.0) / stretch), rho


def qsys_mmcc_retrial_fp(
    lambda_val: float, mu: float, c: int, tol: float = 1e-10, maxiter: int = 10000
) -> dict[str, float]:
    """The M/M/c/c queue whose blocked jobs retry until served, with retries taken as Poisson.

    Returns the chance `blocProb` that an attempt is blocked, the rate `r` of retries, the load per server
    `rho`, the mean number `L` in service and the number `niter` of Newton steps to the relative `tol`.
    Approximate, and exact in the limit of slow retries (Cohen 1957). `r` is infinite from `rho = 1`.

    >>> qsys_mmcc_retrial_fp(0.5, 1, 1)["r"]
    0.5000000000
    """
    arrivals, mu = checks.nonnegative("lambda_val", lambda_val), checks.positive("mu", mu)
    servers, tol = float(checks.count("c", c, 1)), checks.positive("tol", tol)
    steps = checks.count("maxiter", maxiter, 1)
    load = offered = arrivals / mu
    if load >= servers:
        return {"blocProb": 1.0, "r": inf, "niter": 0, "rho": load / servers, "L": servers}
    change = inf
    for step in range(1, steps + 1):  # the carried load is concave, so the steps never overshoot
        overflow = offered * blocking(servers - 1, offered)
        blocked, admitted = overflow / (servers + overflow), servers / (servers + overflow)
        slope = admitted - blocked * (servers - offered * admitted)
        if change <= tol * offered or slope <= 0:
            return {
                "blocProb": blocked,
                "r": mu * offered * blocked,
                "niter": step,
                "rho": load / servers,
                "L": load,
            }
        change = (load - offered * admitted) / slope
        offered += change
    raise ToleranceError(f"the retrial rate did not settle within maxiter={maxiter} steps")
