"""The shape of handle time or patience, where it is not exponential. The mean is a separate setting."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyline import checks
from pyline.checks import Floats
from pyline.distributions import Det, Distribution, Gamma, Lognormal, Replayer, Weibull, as_distribution
from pyline.errors import InputError

_FITTED: dict[str, Any] = {"lognormal": Lognormal, "gamma": Gamma, "weibull": Weibull}


@dataclass(frozen=True)
class Law:
    name: str
    distribution: Distribution

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        """Return independent values with mean 1."""
        law = self.distribution
        values = rng.choice(law.trace, size) if isinstance(law, Replayer) else law.sample(size, rng)
        return values / law.mean


def read_law(name: str, value: Any, logged: Floats | None) -> Law | None:
    """Read "lognormal:1.2" (with its coefficient of variation), "log", a distribution or observed times."""
    if value is None:
        return None
    if isinstance(value, str):
        return _named_law(name, value, logged)
    if np.ndim(value) == 1:
        value = Replayer(checks.array(name, value, minimum=0))
    law = as_distribution(name, value)
    if not 0 < law.mean < math.inf or law.cdf(-math.ulp(0)) > 0:
        raise InputError(f"{name} must have no negative values, and a mean that is positive and finite")
    return None if law.name == "Exp" else Law("observed times" if law.name == "Replayer" else repr(law), law)


def _named_law(name: str, text: str, logged: Floats | None) -> Law | None:
    kind, _, variation = text.partition(":")
    kind = checks.choice(name, kind.strip(), ["exponential", "deterministic", "log", *_FITTED])
    if kind in _FITTED:
        try:
            scv = float(variation) ** 2
        except (ValueError, OverflowError):
            scv = math.nan
        if not 1e-4 <= scv <= 400 or "-" in variation:
            raise InputError(f"{name} needs a coefficient of variation from 0.01 to 20, as in {kind}:1.2")
        return Law(f"{kind}:{variation.strip()}", _FITTED[kind].fit_mean_and_scv(1, scv))
    if variation:
        raise InputError(f"{name} {kind} takes no parameter, but has {variation!r}")
    if kind != "log":
        return Law(kind, Det(1)) if kind == "deterministic" else None
    if logged is None:
        raise InputError(f"{name} 'log' is for handle times, and needs a per-call log that has them")
    return Law("the log's", Replayer(logged))
