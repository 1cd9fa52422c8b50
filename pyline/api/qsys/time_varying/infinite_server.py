"""Queues with a time-varying Poisson arrival rate: infinite servers, and the modified offered load."""

from math import inf
from typing import Any

import numpy as np

from pyline import checks
from pyline.api.qsys.arguments import survival
from pyline.api.qsys.closed_form.erlang import erlang_b, erlang_c
from pyline.api.qsys.time_varying.offered_load import (
    Measure,
    content_and_outflow,
    content_only,
    from_functions,
    from_steps,
)
from pyline.distributions import NHPP, Distribution
from pyline.distributions.java_laws import native_law
from pyline.errors import InputError
from pyline.numerics.functions import UserFunction


def _service_mean(law: Any, stated: Any) -> float:
    if not isinstance(law, Distribution):
        return checks.positive("ES", stated)
    mean = checks.positive("the mean of serviceCcdf", law.mean)
    if stated is not None and abs(checks.positive("ES", stated) - mean) > 0.01 * mean:
        raise InputError(f"ES is {stated:g}, but the mean of serviceCcdf is {mean:g}")
    return mean


def _check_grid(servicePdf: Any = None, tol: float = 1e-12, panels: int = 4000, maxAge: float = 1e12) -> None:
    checks.positive("tol", tol)
    checks.count("panels", panels, 1)
    checks.positive("maxAge", maxAge, allow_inf=True)


def _infinite_server(
    measure: Measure,
    lambdaFun: Any,
    serviceCcdf: Any,
    ES: float | None,
    tvals: Any,
    startTime: float,
    ES2: float | None,
) -> dict[str, Any]:
    serviceCcdf = native_law("serviceCcdf", serviceCcdf)
    mean = _service_mean(serviceCcdf, ES)
    times = checks.array("tvals", tvals).flatten()
    start = -inf if np.isscalar(startTime) and startTime == -inf else checks.finite("startTime", startTime)
    schedule = lambdaFun if isinstance(lambdaFun, NHPP) else None
    # A linear or quadratic rate may be negative in the remote past, as in the source.
    rate = UserFunction("lambdaFun", lambdaFun if schedule is None else schedule.rate_at)
    arrivals = rate(times)

    solved = None
    if schedule is not None and isinstance(serviceCcdf, Distribution) and times.size:
        solved = from_steps(schedule, serviceCcdf, times, start)
    if solved is None:
        solved = from_functions(
            rate, survival("serviceCcdf", serviceCcdf), mean, times, start, schedule, measure
        )
    for values in (np.where(times < start, 0, arrivals), solved[0]):
        if values.min(initial=0) < -1e-12 * values.max(initial=0):
            raise InputError(
                f"lambdaFun must not be negative, as it is at or before {times[values.argmin()]:g}"
            )
    load, leaving = np.maximum(solved, 0)

    result = {
        "times": times,
        "meanNumber": load,
        "varNumber": load.copy(),
        "arrivalRate": arrivals,
        "offeredLoadPSA": mean * arrivals,
        "departureRate": leaving,
    }
    if ES2 is not None:
        if checks.positive("ES2", ES2) < mean * mean * (1 - 1e-9):
            raise InputError(
                f"ES2 is the second moment, so it must be at least ES² = {mean * mean:g}, not {ES2:g}"
            )
        lag = ES2 / (2 * mean)
        return result | {"meanLag": lag, "lagApproximation": mean * rate(times - lag)}
    return result


def qsys_mtginf(
    lambdaFun: Any,
    serviceCcdf: Any,
    ES: float | None,
    tvals: Any,
    startTime: float = -inf,
    ES2: float | None = None,
    servicePdf: Any = None,
    tol: float = 1e-12,
    panels: int = 4000,
    maxAge: float = 1e12,
) -> dict[str, Any]:
    """The Mt/G/∞ queue at the times `tvals`, empty at `startTime`. Exact (Eick, Massey and Whitt 1993).

    `lambdaFun` is the arrival rate: a function of time, a constant or an `NHPP`. `serviceCcdf` is
    x -> P(S > x) or a distribution, and `ES` its mean, which a distribution need not be given. Functions
    may take arrays or single numbers, or be Java `DoubleUnaryOperator`s.

    The number in system is Poisson, so `meanNumber` equals `varNumber`. The other results are `times`,
    `arrivalRate`, `departureRate` and `offeredLoadPSA` (rate times ES). With the second moment `ES2` come
    `meanLag`, by which the load trails the rate, and `lagApproximation`, the PSA load delayed by as much.

    The load is within 1e-8 of itself, or the call raises. A function can only be sampled, so give pulses
    narrower than ES/1000 + age/4000 as an `NHPP`; docs/formulas.md has the details. LINE's grid settings
    `tol`, `panels` and `maxAge`, and `servicePdf`, are accepted but not needed.

    >>> qsys_mtginf(lambda t: 90.0, lambda x: np.exp(-x), 1.0, [1.0], startTime=0)["meanNumber"]
    array([56.89085029])
    """
    _check_grid(servicePdf, tol, panels, maxAge)
    return _infinite_server(content_and_outflow, lambdaFun, serviceCcdf, ES, tvals, startTime, ES2)


def qsys_mtgs0_mol(
    lambdaFun: Any,
    serviceCcdf: Any,
    ES: float | None,
    s: int,
    tvals: Any,
    startTime: float = -inf,
    delay: bool = False,
    ES2: float | None = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """Blocking in the Mt/G/s/0 queue by the modified offered load. Approximate (Massey and Whitt 1994).

    `offeredLoad` is the exact mean of `qsys_mtginf`, which describes the other arguments, and
    `probBlockMOL` is Erlang B at that load. `instantLoad` and `probBlockPSA` use the current rate instead.
    `meanBusyMOL` is the carried load. With `delay`, both probabilities are Erlang C, the chance of waiting.
    `times`, `arrivalRate` and, with `ES2`, `meanLag` are passed on.

    >>> mol = qsys_mtgs0_mol(lambda t: 100 + 20 * np.sin(t), lambda x: np.exp(-x), 1.0, 100, [0.0])
    >>> mol["offeredLoad"], mol["probBlockMOL"]
    (array([90.]), array([0.02695738]))
    """
    servers = checks.count("s", s, 1)
    _check_grid(**kwargs)
    unlimited = _infinite_server(content_only, lambdaFun, serviceCcdf, ES, tvals, startTime, ES2)
    load, instant = unlimited["meanNumber"], unlimited["offeredLoadPSA"]
    modified, pointwise = (erlang_c if delay else erlang_b)(servers, np.array([load, np.maximum(instant, 0)]))
    result = {
        "times": unlimited["times"],
        "offeredLoad": load,
        "instantLoad": instant,
        "probBlockMOL": modified,
        "probBlockPSA": pointwise,
        "meanBusyMOL": np.minimum(load, servers) if delay else load * (1 - modified),
        "arrivalRate": unlimited["arrivalRate"],
    }
    return result if ES2 is None else result | {"meanLag": unlimited["meanLag"]}
