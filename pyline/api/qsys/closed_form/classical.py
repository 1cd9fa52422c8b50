"""The classical queues with exact solutions.

Arrivals come at rate `lambda_val` and one server works at rate `mu`. `L` is the mean number of jobs
present and `W` their mean time in the system; `Lq` and `Wq` leave out service. Results are infinite
for an unstable queue. See Gross et al. (2008), "Fundamentals of Queueing Theory".
"""

from typing import Any

import numpy as np

from pyline import checks
from pyline.api.qsys.closed_form.broadcasting import closed_form, closed_form_with, counts, divide, require
from pyline.api.qsys.closed_form.erlang import blocking, delay_from_blocking
from pyline.checks import Values
from pyline.java_objects import native
from pyline.numerics import birth_death
from pyline.numerics.poisson import log_factorial, poisson_pmf


@closed_form
def qsys_mm1(lambda_val: Values, mu: Values) -> dict[str, Values]:
    """The M/M/1 queue: `L`, `Lq`, `W`, `Wq` and the load `rho`. Exact (Erlang 1909); arrays broadcast.

    >>> qsys_mm1(1, 2)
    {'L': 1.0, 'Lq': 0.5, 'W': 1.0, 'Wq': 0.5, 'rho': 0.5}
    """
    rho, response = lambda_val / mu, divide(1.0, mu - lambda_val)
    number = lambda_val * response
    return {"L": number, "Lq": rho * number, "W": response, "Wq": rho * response, "rho": rho}


@closed_form
def qsys_mmk(lambda_val: Values, mu: Values, k: Values) -> dict[str, Values]:
    """The M/M/k queue. Exact (Erlang 1917); arrays broadcast.

    Returns `L`, `Lq`, `W`, `Wq`, the load per server `rho` and the chance `P0` of an empty system.

    >>> qsys_mmk(720, 1, 750)["Lq"]
    4.448616
    """
    load = lambda_val / mu
    blocked = blocking(k, load)
    delayed = delay_from_blocking(k, load, blocked)
    wait = divide(delayed, (k - load) * mu)
    queue = lambda_val * wait
    # Count down from the state with k jobs, unless that is so rare that the content is Poisson.
    log_empty = np.log(delayed * abs(1.0 - load / k)) + log_factorial(k) - k * np.log(load)
    empty = np.exp(np.where(blocked > 1e-18, log_empty, -load)) * (load < k)
    return {"L": queue + load, "Lq": queue, "W": wait + 1.0 / mu, "Wq": wait, "rho": load / k, "P0": empty}


def qsys_mmck(lambda_val: float, mu: float, c: int, K: int) -> dict[str, Any]:
    """The M/M/c/K queue, with room for `K` jobs in all. Exact (Gross et al. 2008, section 2.5).

    Returns `L`, `Lq`, `W` and `Wq` of admitted jobs, also named `meanQueueLength`, `meanQueueLengthQ`,
    `meanSojournTime` and `meanWaitingTime`; `rho` or `utilization`; `throughput`; `lossProbability`;
    the distribution `queueLengthDist` of the number present, and its first entry `P0`.

    >>> qsys_mmck(140, 1, 150, 200)["L"]
    143.607121
    """
    arrivals, mu = checks.nonnegative("lambda_val", lambda_val), checks.positive("mu", mu)
    c = checks.count("c", c, 1)
    K = checks.count("K", K, c)
    birth_death.check_states(K, "K")
    levels = np.arange(1.0, K + 1)
    in_service = np.minimum(levels, c)
    chances = birth_death.stationary(arrivals / mu, in_service)
    busy, queue = float(in_service.dot(chances[1:])), float(levels[: K - c].dot(chances[c + 1 :]))
    wait = divide(queue, busy * mu, 0.0)
    return {
        "L": busy + queue,
        "Lq": queue,
        "W": wait + 1 / mu,
        "Wq": wait,
        "rho": busy / c,
        "P0": chances.item(0),
        "meanQueueLength": busy + queue,
        "meanQueueLengthQ": queue,
        "meanWaitingTime": wait,
        "meanSojournTime": wait + 1 / mu,
        "utilization": busy / c,
        "throughput": busy * mu,
        "lossProbability": chances.item(K),
        "queueLengthDist": chances,
    }


@closed_form
def qsys_mg1(lambda_val: Values, mu: Values, cs: Values) -> dict[str, Values]:
    """The M/G/1 queue whose service time has the coefficient of variation `cs`.

    Returns `L`, `Lq`, `W`, `Wq` and the load `rho`. Exact (Pollaczek 1930); arrays broadcast.

    >>> qsys_mg1(0.5, 1, 0)["L"]
    0.75
    """
    rho = lambda_val / mu
    wait = divide(rho * (0.5 + 0.5 * cs * cs), mu - lambda_val)
    queue = lambda_val * wait
    return {"L": queue + rho, "Lq": queue, "W": wait + 1.0 / mu, "Wq": wait, "rho": rho}


@closed_form
def qsys_gm1(sigma: Values, mu: Values) -> dict[str, Values]:
    """The time `W` in a G/M/1 queue in which an arrival finds the server busy with chance `sigma`.

    Exact (Kendall 1953); arrays broadcast.

    >>> qsys_gm1(0.5, 2)
    {'W': 1.0}
    """
    return {"W": divide(1.0, (1.0 - sigma) * mu)}


def qsys_mminf(lambda_val: Values, mu: Values) -> dict[str, Values]:
    """The M/M/∞ queue: `L`, `Lq`, `W`, `Wq` and the chance `P0` that it is empty.

    Exact (Palm 1943); arrays broadcast.

    >>> qsys_mminf(6, 2)["L"]
    3.0
    """
    return qsys_mginf(lambda_val, mu)


@closed_form_with(k=lambda name, value: None if value is None else counts(0)(name, value))
def qsys_mginf(lambda_val: Values, mu: Values, k: Values = None) -> dict[str, Values]:
    """The M/G/∞ queue: the results of `qsys_mminf` and, given `k`, the chance `Pk` of that many jobs.

    Exact for any service law of mean 1/mu (Palm 1943); arrays broadcast.

    >>> qsys_mginf(200, 1, 200)["Pk"]
    0.0281977
    """
    load = lambda_val / mu
    result = {"L": load, "Lq": 0.0, "W": 1.0 / mu, "Wq": 0.0, "P0": np.exp(-load)}
    if k is not None:
        result["Pk"] = poisson_pmf(k, load)
    return result


def _batch_moments(sizes: Any, pmf: Any) -> tuple[float, float]:
    sizes, pmf = checks.vector("E_X_or_batch_sizes", sizes), checks.vector("E_X2_or_pmf", pmf)
    checks.same_length("E_X_or_batch_sizes and E_X2_or_pmf", sizes, pmf)
    weights = pmf / checks.positive("the sum of E_X2_or_pmf", float(pmf.sum()))
    return weights @ sizes, weights @ sizes**2


@closed_form
def _batch_queue(
    lambda_batch: Values, mu: Values, E_X_or_batch_sizes: Values, E_X2_or_pmf: Values, is_variance: float
) -> tuple[Values, Values, Values, Values]:
    mean = E_X_or_batch_sizes
    second = E_X2_or_pmf + is_variance * mean * mean
    require(mean > 0.0, "E_X_or_batch_sizes must give batches a positive mean")
    possible = second * (1 + 1e-9) >= np.where(mean > 1.0, mean * mean, mean)
    require(possible, "E_X2_or_pmf gives a second moment that no batches of that mean have")
    arrivals = lambda_batch * mean
    rho = arrivals / mu
    wait = divide(rho + 0.5 * (second - mean) / mean, mu - arrivals)
    response = wait + 1.0 / mu
    return response, wait, np.minimum(rho, 1.0), arrivals * response


def qsys_mxm1(
    lambda_batch: Values, mu: Values, E_X_or_batch_sizes: Any, E_X2_or_pmf: Any, mode: str | None = None
) -> tuple[Values, Values, Values, Values]:
    """The M/M/1 queue with batches: (time in system, wait, utilization, number present).

    The batch size is given by its mean and second moment; by its mean and variance, with
    `mode="variance"`; or by a list of sizes and a list of weights. Exact (Gross et al. 2008, section 3.1).
    The two rates may be arrays.

    >>> qsys_mxm1(0.25, 1, [1, 3], [0.5, 0.5])
    (3.5, 2.5, 0.5, 1.75)
    """
    is_variance = (
        mode is not None and checks.choice("mode", mode, ("moments", "variance", "pmf")) == "variance"
    )
    moments = native(E_X_or_batch_sizes), E_X2_or_pmf
    if hasattr(moments[0], "__len__") and not is_variance:
        moments = _batch_moments(*moments)
    return _batch_queue(lambda_batch, mu, *moments, float(is_variance))
