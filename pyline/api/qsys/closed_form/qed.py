"""Many servers whose spare capacity is of the order of the square root of the load."""

from collections.abc import Callable, Mapping
from math import ceil, exp, floor, sqrt
from typing import Any

import numpy as np

from pyline import checks
from pyline.api.qsys.closed_form.broadcasting import closed_form, divide
from pyline.api.qsys.closed_form.erlang import erlang_c
from pyline.checks import Values
from pyline.errors import InputError
from pyline.numerics.roots import first_fall
from pyline.numerics.special import normal_cdf, normal_pdf


def _halfin_whitt(beta: Values) -> Values:
    density = normal_pdf(beta)
    return density / (density + beta * normal_cdf(beta))


@closed_form
def qsys_mmk_qed_alpha(beta: Values) -> Values:
    """The chance of waiting with `beta` square roots of the load as spare servers; 1 for beta <= 0.

    Exact in the limit of many servers (Halfin and Whitt 1981). Arrays broadcast.

    >>> qsys_mmk_qed_alpha(1.0)
    0.223361
    """
    return _halfin_whitt(np.maximum(beta, 0.0))


@closed_form
def qsys_mmk_qed(lambda_val: Values, mu: Values, s: Values) -> dict[str, Values]:
    """The M/M/s queue in the limit of Halfin and Whitt (1981). Approximate; arrays broadcast.

    Returns `offeredLoad`, `trafficIntensity`, `utilization`, the spare capacity `beta` over √s, `probDelay`,
    `meanWait`, `meanWaitDelayed` of those who wait, `meanQueueLength` and `meanNumber` present.

    >>> qsys_mmk_qed(90, 1, 100)["probDelay"]
    0.223361
    """
    load = lambda_val / mu
    rho, beta = load / s, (s - load) / s**0.5
    delayed, delayed_wait = _halfin_whitt(np.maximum(beta, 0.0)), divide(1.0, (s - load) * mu)
    wait = delayed * delayed_wait
    return {
        "offeredLoad": load,
        "trafficIntensity": rho,
        "beta": beta,
        "utilization": np.minimum(rho, 1.0),
        "probDelay": delayed,
        "meanWaitDelayed": delayed_wait,
        "meanWait": wait,
        "meanQueueLength": lambda_val * wait,
        "meanNumber": load + lambda_val * wait,
    }


def _goal(criterion: str, target: Any) -> tuple[Callable[[float, float], float], float]:
    """Return a measure, as a function of the chance of waiting and the spare rate, and its limit."""
    if criterion == "delay":
        return lambda delayed, spare: delayed, checks.open_probability("target", target)
    if criterion == "meanwait":
        return divide, checks.positive("target", target)
    if not (isinstance(target, Mapping) and {"deadline", "level"} <= target.keys()):
        raise InputError(
            f"target must be a dict with a deadline and a level for this criterion, not {target!r}"
        )
    deadline = checks.nonnegative("target['deadline']", target["deadline"])
    level = checks.open_probability("target['level']", target["level"])
    return lambda delayed, spare: delayed * exp(-spare * deadline), 1 - level


def qsys_mmk_qed_staffing(
    lambda_val: float,
    mu: float,
    target: Any,
    criterion: str = "delay",
    exact: bool = False,
    maxServers: int = 10**7,
) -> dict[str, Any]:
    """Square-root staffing of an M/M/s queue. Approximate (Borst, Mandelbaum and Reiman 2004).

    By `criterion`, `target` is the highest chance of waiting ("delay"), the longest mean wait ("meanwait"),
    or `{"deadline": t, "level": share}` ("servicelevel"). `numServers` is the `offeredLoad` plus `betaTarget`
    times its root, rounded up. With `exact` it is the fewest, up to `maxServers`, that meet the target by
    Erlang C, and `exactUsed` is true. `beta`, `probDelay`, `meanWait` and `serviceLevel` are those of
    `qsys_mmk_qed` either way.

    >>> qsys_mmk_qed_staffing(100, 1, 0.2)["numServers"]
    111
    """
    arrivals, mu = checks.nonnegative("lambda_val", lambda_val), checks.positive("mu", mu)
    criterion = checks.choice("criterion", criterion, ("delay", "meanwait", "servicelevel"))
    most, load = checks.count("maxServers", maxServers, 1), arrivals / mu
    measure, limit = _goal(criterion, target)
    root = sqrt(load) + 1e-100

    def shortfall(beta: float) -> float:
        root_of_servers = sqrt(load + beta * root) if criterion == "servicelevel" else root
        return measure(_halfin_whitt(beta), mu * beta * root_of_servers) - limit

    def suffice(servers: int) -> bool:
        return servers > load and measure(erlang_c(servers, load), (servers - load) * mu) <= limit

    beta = first_fall(shortfall, 2.0)
    servers = max(ceil(load + beta * root), floor(load) + 1)
    if exact:
        while servers <= most and not suffice(servers):
            servers += 1
        while suffice(servers - 1):
            servers -= 1
        if servers > most:
            raise InputError(f"the target needs more than maxServers={most} servers")
    queue = qsys_mmk_qed(arrivals, mu, servers)
    result = {
        "numServers": servers,
        "beta": queue["beta"],
        "betaTarget": beta,
        "offeredLoad": load,
        "probDelay": queue["probDelay"],
        "meanWait": queue["meanWait"],
        "exactUsed": bool(exact),
    }
    if criterion == "servicelevel":
        result["serviceLevel"] = 1 - measure(queue["probDelay"], (servers - load) * mu)
    return result
