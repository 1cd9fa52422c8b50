"""Java's factories of patience and service laws. Each returns the form that the Python function takes."""

from math import inf
from typing import Any

from pyline import checks
from pyline.jline.values import from_java


class Patience:
    """The patience of `Qsys_mgisrgi_whitt`."""

    @staticmethod
    def exponential(theta: float) -> float:
        return checks.nonnegative("theta", theta)

    @staticmethod
    def hazard(hazard: Any) -> dict[str, Any]:
        return {"hazard": hazard}

    @staticmethod
    def ccdf(ccdf: Any) -> dict[str, Any]:
        return {"ccdf": ccdf}


class QsysServiceLaw:
    """The service law of `Qsys_mapg1k` and its kin."""

    @staticmethod
    def gamma(shape: float, scale: float) -> dict[str, Any]:
        return {"type": "gamma", "alpha": shape, "theta": scale}

    @staticmethod
    def exponential(rate: float) -> dict[str, Any]:
        return QsysServiceLaw.gamma(1.0, 1 / checks.positive("rate", rate))

    @staticmethod
    def deterministic(d: float) -> dict[str, Any]:
        return {"type": "det", "d": d}

    @staticmethod
    def phaseType(alpha: Any, T: Any) -> dict[str, Any]:
        return {"type": "ph", "alpha": from_java(alpha), "T": from_java(T)}

    @staticmethod
    def density(f: Any, tmax: float = inf) -> dict[str, Any]:
        return {"type": "density", "pdf": f if callable(f) else getattr(f, "value", f), "tmax": tmax}
