"""Distributions to and from the jar's `jline.lang.processes`."""

from __future__ import annotations

from typing import Any

import numpy as np

from pyline import distributions
from pyline.distributions import APH, MAP, PH, Coxian, Distribution, HyperExp, Replayer
from pyline.errors import UnsupportedError
from pyline.java.jvm import Java

# Laws whose constructors agree on both sides, with the jar's number for each argument as a parameter.
_SAME_ARGUMENTS = {
    "Det": (1,),
    "Disabled": (),
    "Erlang": (1, 2),
    "Exp": (1,),
    "Gamma": (1, 2),
    "Immediate": (),
    "Lognormal": (1, 2),
    "MMPP2": (1, 2, 3, 4),
    "Pareto": (1, 2),
    "Uniform": (1, 2),
    "Weibull": (2, 1),
}


def law_to_java(java: Java, law: Distribution, where: str) -> Any:
    processes, kind = java.jline.lang.processes, type(law).__name__
    if kind in _SAME_ARGUMENTS:
        return getattr(processes, kind)(*law.parameters.values())
    if isinstance(law, HyperExp) and law.number_of_phases == 2:
        return processes.HyperExp(float(law.probs[0]), *law.rates.tolist())
    if isinstance(law, Coxian):
        return processes.Coxian(java.matrix(law.rates[:, None]), java.matrix(law.probs[:, None]))
    if isinstance(law, (PH, HyperExp)):
        is_acyclic = not np.tril(law.D0, -1).any()
        return (processes.APH if is_acyclic else processes.PH)(java.matrix(law.alpha), java.matrix(law.D0))
    if isinstance(law, MAP):
        return processes.MAP(java.matrix(law.D0), java.matrix(law.D1))
    raise UnsupportedError(
        f"pyline cannot give LINE's jar the {kind} distribution {where}; solve it in Python"
    )


def law_from_java(java: Java, law: Any, where: str) -> Distribution:
    kind = str(law.getClass().getSimpleName())
    if kind in _SAME_ARGUMENTS:
        return getattr(distributions, kind)(
            *(float(law.getParam(i).getValue()) for i in _SAME_ARGUMENTS[kind])
        )
    if kind in ("Replayer", "Trace"):
        return Replayer(str(law.getFileName()))
    if kind not in ("APH", "Cox2", "Coxian", "HyperExp", "MAP", "PH"):
        raise UnsupportedError(f"pyline cannot read the jar's {kind} distribution {where}")
    D0, D1 = java.array(law.D(0)), java.array(law.D(1))
    if kind == "MAP":
        return MAP(D0, D1)
    alpha, rates = D1.sum(axis=0) / D1.sum(), -np.diag(D0)
    if kind == "HyperExp":
        return HyperExp(alpha, rates)
    if kind in ("Cox2", "Coxian"):
        return Coxian(rates, np.minimum(D1.sum(axis=1) / rates, 1))
    return APH(alpha, D0) if kind == "APH" else PH(alpha, D0)
