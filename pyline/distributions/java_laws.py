"""Reading the distributions of LINE's jar, `jline.lang.processes`."""

from typing import Any

import numpy as np

from pyline.distributions.base import Distribution
from pyline.distributions.continuous import (
    Det,
    Disabled,
    Gamma,
    Immediate,
    Lognormal,
    Pareto,
    Uniform,
    Weibull,
)
from pyline.distributions.discrete import Replayer
from pyline.distributions.markovian import MAP, MMPP2
from pyline.distributions.phase_type import APH, PH, Coxian, Erlang, Exp, HyperExp
from pyline.errors import UnsupportedError
from pyline.java_objects import is_java, native

# Laws whose constructors agree on both sides, with the jar's number for each argument as a parameter.
SAME_ARGUMENTS: dict[type[Distribution], tuple[int, ...]] = {
    Det: (1,),
    Disabled: (),
    Erlang: (1, 2),
    Exp: (1,),
    Gamma: (1, 2),
    Immediate: (),
    Lognormal: (1, 2),
    MMPP2: (1, 2, 3, 4),
    Pareto: (1, 2),
    Uniform: (1, 2),
    Weibull: (2, 1),
}


def native_law(name: str, value: Any) -> Any:
    """Return a distribution of the jar as ours. Other values pass."""
    if not is_java(value, "jline.lang.processes.Distribution"):
        return value
    kind = str(value.getClass().getSimpleName())
    for ours, numbers in SAME_ARGUMENTS.items():
        if ours.__name__ == kind:
            return ours(*(float(value.getParam(number).getValue()) for number in numbers))
    if kind in ("Replayer", "Trace"):
        return Replayer(np.array(value.getData()) if hasattr(value, "getData") else str(value.getFileName()))
    if kind not in ("APH", "Cox2", "Coxian", "HyperExp", "MAP", "PH"):
        raise UnsupportedError(f"pyline cannot read the jar's {kind} distribution, given as {name}")
    D0, D1 = native(value.D(0)), native(value.D(1))
    if kind == "MAP":
        return MAP(D0, D1)
    alpha, rates = D1.sum(axis=0) / D1.sum(), -np.diag(D0)
    if kind == "HyperExp":
        return HyperExp(alpha, rates)
    if kind in ("Cox2", "Coxian"):
        return Coxian(rates, np.minimum(D1.sum(axis=1) / rates, 1))
    return APH(alpha, D0) if kind == "APH" else PH(alpha, D0)
