"""The many-server fluid queue with time-varying arrivals, staffing and service."""

from math import inf, nan
from typing import Any

import numpy as np

from pyline import checks
from pyline.api.qsys.arguments import survival
from pyline.api.qsys.time_varying.fluid_steps import FluidModel, march
from pyline.api.qsys.time_varying.offered_load import TOLERANCE, content_and_outflow, fit_survival
from pyline.checks import Floats
from pyline.errors import InputError, LimitError
from pyline.numerics.functions import UserFunction
from pyline.numerics.piecewise import Piecewise, fit
from pyline.numerics.quadrature import Function, Panels

MAX_TIMES = 10_000_000
_CHUNK = 512  # stretches between two chances to interrupt


def _resolved(function: Function, name: str, edges: list[float]) -> Piecewise:
    def allowed(panels: Panels) -> Floats:
        size = np.abs(panels.values).max(axis=1)
        return TOLERANCE * (size + 1e-3 * size.max()) + 1e-300

    return fit(function, np.unique(edges), allowed, name, np.linspace(edges[0], edges[-1], 65))


def _continued(rate: Piecewise, level: float) -> Piecewise:
    """Let arrivals go on after the horizon, so that the head of the queue passes it smoothly."""
    constant = np.eye(len(rate.coefficients), 1) * level
    return Piecewise(np.append(rate.edges, 2 * rate.edges[-1]), np.hstack([rate.coefficients, constant]))


def _stretches(model: FluidModel, times: Floats) -> Floats:
    """Cut time at the grid and wherever a function may jump; return rows of (start, duration, rise)."""
    knots = np.unique(np.concatenate([times, *(function.edges for function in model[:3])]).clip(0, times[-1]))
    rises = model.staffing.jumps(inf)
    jumps = np.flatnonzero(rises > 1e-9 * np.abs(model.staffing.coefficients[0]))
    instants = np.column_stack([model.staffing.edges[jumps], np.zeros(jumps.size), rises[jumps]])
    rows = np.vstack([instants, np.column_stack([knots[:-1], np.diff(knots), np.zeros(knots.size - 1)])])
    return rows[np.argsort(rows[:, 0], kind="stable")]


def _solve(model: FluidModel, times: Floats, busy: float, wait: float) -> tuple[Floats, Floats, Floats]:
    """Return, at each time, the fluid in service, the wait of the head, and the wait of a new arrival."""
    model = FluidModel(*(Piecewise(*map(np.ascontiguousarray, function)) for function in model))
    stretches = _stretches(model, times)
    state, entries = np.array([busy, -wait, 0.0]), np.full(times.size, nan)
    path = [state[None, :2].copy()]
    for first in range(0, len(stretches), _CHUNK):
        path.append(march(model, stretches[first : first + _CHUNK], state, times, entries))
    end, length = times[-1], times[1]
    while np.isnan(entries[-1]):  # carry on until the last arrival is served
        march(model, np.array([[end, length, 0.0]]), state, times, entries)
        end, length = end + length, 1.5 * length
    reached = np.append(stretches[:, 0], times[-1])
    in_service, head = np.vstack(path)[np.searchsorted(reached, times, "right") - 1].T
    waits = np.array([times - head, entries - times])
    return np.maximum(in_service, 0), *np.where(waits > 1e-13 * times[-1], waits, 0.0)


def _queue_and_abandonment(
    rate: Piecewise, patience: Piecewise, times: Floats, wait: Floats, intake: Floats
) -> Floats:
    """Where patience ends abruptly at the age of the head, all that cannot enter service abandons there."""
    drops = -patience.jumps(1.0)
    nearest = patience.panel_of(wait * (1 + 1e-6))
    age = patience.edges[nearest]
    abrupt = (wait < age * (1 + 1e-6)) & (drops[nearest] > 1e-9)
    result = content_and_outflow(rate, patience, times, np.where(abrupt, age * (1 - 1e-12), wait))
    arriving = rate(times[abrupt] - wait[abrupt])
    surplus = arriving * patience(age[abrupt] * (1 - 1e-12)) - intake[abrupt]
    result[1, abrupt] += surplus.clip(0, arriving * drops[nearest][abrupt])
    return np.maximum(result, 0)


def qsys_gtmtst_fluid(
    lambdaFun: Any,
    sFun: Any,
    muFun: Any,
    patienceCcdf: Any,
    T: float,
    dt: float | None = None,
    B0: float = 0.0,
    w0: float = 0.0,
    sPrimeFun: Any = None,
    patiencePdf: Any = None,
    lambdaPast: Any = None,
) -> dict[str, Any]:
    """The Gt/Mt/st+GI fluid queue from time 0 to `T`, exact for many servers (Liu and Whitt 2012).

    The arrival rate, the staffing and the service rate are functions of time, or constants. At first `B0`
    is in service. If the head of a queue has waited `w0`, all servers are busy, and that queue arrived at the
    rate `lambdaPast`, by default `lambdaFun`. When staffing falls faster than jobs finish, they finish, and
    nobody starts meanwhile. `patiencePdf` is not needed.

    Results are on the grid `times`, whose step `dt` does not affect their accuracy of about 1e-6: `B` in
    service, `Q` waiting, their sum `X`, the wait `w` of the head, the rates `sigma` of completion and `alpha`
    of abandonment, `regime` (1 in overload), `utilization`, `arrivalRate`, `staffing` and `capacityRate`
    (s' + s mu). `v` is the wait of a patient arrival, with staffing and service after `T` held as at `T`.

    >>> qsys_gtmtst_fluid(lambda t: 2.0 * (t < 5), 1, 1, lambda x: np.exp(-x), 10)["X"][-1].item()
    0.013385
    """
    T = checks.positive("T", T)
    steps = 2000 if dt is None else max(round(min(T / checks.positive("dt", dt), 1e18)), 1)
    if steps > MAX_TIMES:
        raise LimitError(f"dt gives {steps:,} times, over the limit of {MAX_TIMES:,}")
    busy, wait = checks.nonnegative("B0", B0), checks.nonnegative("w0", w0)
    times = np.linspace(0, T, steps + 1)
    present = UserFunction("lambdaFun", getattr(lambdaFun, "rate_at", lambdaFun), low=0)
    past = present if lambdaPast is None else UserFunction("lambdaPast", lambdaPast, low=0)
    staffing, service_rate = UserFunction("sFun", sFun, low=0), UserFunction("muFun", muFun, low=0)
    servers, speeds = staffing(times), service_rate(times)
    if not (servers.all() and speeds.all()):
        raise InputError(f"{'muFun' if servers.all() else 'sFun'} must be positive at all times")

    def arrivals(t: Floats) -> Floats:
        return np.piecewise(t, [t < 0], [past, present]) if wait else present(t)

    rate = _resolved(arrivals, "lambdaFun", [-wait, 0.0, T])
    ages = np.append(0, 2 * (T + wait) * 4.0 ** np.arange(-6, 1))
    patience = fit_survival(survival("patienceCcdf", patienceCcdf), ages, "patienceCcdf")
    model = FluidModel(
        _continued(rate, present.at(T) or servers[-1] * speeds[-1]).antiderivative(),
        _resolved(staffing, "sFun", [0.0, T]),
        _resolved(service_rate, "muFun", [0.0, T]),
        patience,
    )
    in_service, head_wait, new_wait = _solve(model, times, max(busy, servers[0]) if wait else busy, wait)

    growth = model.staffing.derivative() if sPrimeFun is None else UserFunction("sPrimeFun", sPrimeFun)
    capacity, offered = growth(times) + servers * speeds, present(times)
    in_service = np.where(np.abs(in_service - servers) < 1e-7 * servers, servers, in_service)
    overloaded = (head_wait > 0) | ((in_service >= servers) & (offered > capacity))
    queue, abandonment = np.zeros((2, times.size))
    intake = np.where(in_service > servers, 0, np.maximum(capacity, 0))
    queue[overloaded], abandonment[overloaded] = _queue_and_abandonment(
        rate, patience, times[overloaded], head_wait[overloaded], intake[overloaded]
    )
    return {
        "times": times,
        "regime": overloaded.astype(int),
        "B": in_service,
        "Q": queue,
        "X": in_service + queue,
        "w": head_wait,
        "v": new_wait,
        "sigma": speeds * in_service,
        "alpha": abandonment,
        "utilization": np.minimum(in_service / servers, 1),
        "arrivalRate": offered,
        "staffing": servers,
        "capacityRate": capacity,
    }
