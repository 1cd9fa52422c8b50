"""Ordinary differential equations of mean fields, which may be stiff and may have jumps in time."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from pyline.checks import Floats
from pyline.errors import ToleranceError
from pyline.lazy import integrate, sparse

Derivative = Callable[[float, Floats], Floats]

MAX_DENSE_UNKNOWNS = 2000  # above this, a dense Jacobian costs more than stiffness does
_lsoda_lock = threading.RLock()  # LSODA keeps its state in global variables


def _stepper(
    derivative: Derivative, y: Floats, start: float, end: float, jacobian: Any, **limits: Any
) -> Any:
    if len(y) > MAX_DENSE_UNKNOWNS // 10 and jacobian is not None:
        return integrate.BDF(derivative, start, y, end, jac=jacobian, **limits)
    if len(y) > MAX_DENSE_UNKNOWNS:
        return integrate.RK45(derivative, start, y, end, **limits)

    def dense_jacobian(t: float, state: Floats) -> Floats:
        matrix = jacobian(t, state)
        return matrix.toarray() if sparse.issparse(matrix) else matrix

    return integrate.LSODA(
        derivative, start, y, end, jac=None if jacobian is None else dense_jacobian, **limits
    )


def solve_ode(
    derivative: Derivative,
    initial: Floats,
    times: Floats,
    scale: Floats | float,
    *,
    rtol: float = 1e-8,
    jumps: Iterable[float] = (),
    jacobian: Callable[[float, Floats], Any] | None = None,
    on_step: Callable[[float, float, Callable[[Any], Floats]], None] | None = None,
    max_steps: int = 200_000,
) -> Floats:
    """Return y at each of the ascending `times`, given y(times[0]) and dy/dt = derivative(t, y).

    Errors stay below about rtol * (|y| + scale). The derivative may jump at the times `jumps`, and is
    evaluated strictly between them. `on_step(start, end, y_at)` sees each step and its interpolant.
    `max_steps` applies between one jump and the next.

    >>> solve_ode(lambda t, y: -y, np.ones(1), np.array([0.0, 1.0]), 1e-3)[-1, 0].round(6).item()
    0.367879
    """
    values, state = np.empty((len(times), len(initial))), np.asarray(initial, dtype=float)
    filled = int(np.searchsorted(times, times[0], "right"))
    values[:filled] = state
    edges = sorted({times[0], times[-1], *(t for t in jumps if times[0] < t < times[-1])})
    with _lsoda_lock, warnings.catch_warnings(), np.errstate(over="ignore", invalid="ignore"):
        warnings.filterwarnings("ignore", "lsoda")  # failure is reported below
        for start, end in pairwise(edges):
            if end - start < 1e-13 * abs(end):  # two jumps that differ by rounding alone
                reached = int(np.searchsorted(times, end, "right"))
                values[filled:reached], filled = state, reached
                continue
            inner = _kept_inside(derivative, start, end)
            stepper = _stepper(inner, state, start, end, jacobian, rtol=rtol, atol=rtol * scale)
            for _ in range(max_steps):
                _advance(stepper)
                if on_step is not None:
                    on_step(stepper.t_old, stepper.t, stepper.dense_output())
                if filled < len(times) and times[filled] <= stepper.t:
                    reached = int(np.searchsorted(times, stepper.t, "right"))
                    values[filled:reached], filled = stepper.dense_output()(times[filled:reached]).T, reached
                if stepper.status == "finished":
                    break
            else:
                raise ToleranceError(f"the equations took {max_steps:,} steps to reach time {stepper.t:g}")
            state = stepper.y
    return values


def _kept_inside(derivative: Derivative, start: float, end: float) -> Derivative:
    margin = 1e-14 * max(abs(start), abs(end))
    first, last = start + (margin if start else 0), end - margin
    return lambda t, y: derivative(min(max(t, first), last), y)


def _advance(stepper: Any) -> None:
    before = stepper.t
    stepper.step()
    if stepper.status == "failed" or stepper.t == before or not np.isfinite(stepper.y).all():
        raise ToleranceError(
            f"the equations cannot be followed past time {before:g}: their solution blows up"
        )
