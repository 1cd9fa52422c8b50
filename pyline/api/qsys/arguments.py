"""Arguments and limits that several families of formulas share."""

from typing import Any

import numpy as np

from pyline import checks
from pyline.checks import Floats
from pyline.distributions.java_laws import native_law
from pyline.distributions.markovian import MarkedMAP
from pyline.errors import InputError, LimitError, UnstableError
from pyline.java_objects import native
from pyline.numerics.functions import UserFunction

FULL_LOAD = 1 - 1e-13  # a load of 1 may round to this
MAX_ORDER = 100


def plain_arrivals(D0: Any, D1: Any) -> MarkedMAP:
    return MarkedMAP("D0", D0, {"D1": D1})


def optional_numbers(name: str, values: Any) -> Floats:
    return checks.array(name, [] if values is None else values, minimum=0).ravel()


def moment_order(name: str, value: Any, minimum: int = 0) -> int:
    order = checks.count(name, value, minimum)
    if order > MAX_ORDER:
        raise LimitError(f"{name} is past the limit of {MAX_ORDER}")
    return order


def listed(name: str, items: Any, least: int, what: str) -> list[Any]:
    """Return a list, tuple or stacked array of matrices as a list."""
    items = native(items)
    if not (isinstance(items, (list, tuple)) or np.ndim(items) > 2) or len(items) < least:
        raise InputError(f"{name} must be a list of {what}")
    return list(items)


def require_stable(load: float) -> float:
    if load >= FULL_LOAD:
        raise UnstableError(f"the load is {load:.6g}, so the queue has no steady state; it must be below 1")
    return load


def survival(name: str, law: Any) -> UserFunction:
    """Wrap x -> P(X > x), given as a callable, or as a distribution of ours, of scipy or of the jar."""
    law = native_law(name, law)
    function = getattr(law, "ccdf", None) or getattr(law, "sf", law)
    if not (callable(function) or hasattr(function, "applyAsDouble")):
        raise InputError(f"{name} must be a function that gives P(X > x), or a distribution, not {law!r}")
    return UserFunction(name, function, -1e-12, 1 + 1e-12)
