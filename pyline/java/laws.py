"""Building distributions in the jar's `jline.lang.processes`."""

from __future__ import annotations

from typing import Any

import numpy as np

from pyline.distributions import MAP, PH, Coxian, Distribution, HyperExp
from pyline.distributions.java_laws import SAME_ARGUMENTS
from pyline.errors import UnsupportedError
from pyline.java.jvm import Java


def law_to_java(java: Java, law: Distribution, where: str) -> Any:
    processes, kind = java.jline.lang.processes, type(law).__name__
    if type(law) in SAME_ARGUMENTS:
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
