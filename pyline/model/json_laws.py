"""Distributions in LINE's JSON format."""

from __future__ import annotations

from typing import Any

import numpy as np

from pyline import checks, distributions
from pyline.distributions import Distribution, Replayer
from pyline.errors import InputError, UnsupportedError
from pyline.model.json_fields import Fields

# The format's names for each constructor's arguments, in the constructor's order.
_PARAMETERS = {
    "APH": ("alpha", "T"),
    "Bernoulli": ("p",),
    "Binomial": ("n", "p"),
    "Coxian": ("mu", "phi"),
    "Det": ("value",),
    "Disabled": (),
    "DiscreteSampler": ("p", "x"),
    "DiscreteUniform": ("min", "max"),
    "Erlang": ("lambda", "k"),
    "Exp": ("lambda",),
    "Gamma": ("alpha", "beta"),
    "Geometric": ("p",),
    "HyperExp": ("p", "lambda"),
    "Immediate": (),
    "Lognormal": ("mu", "sigma"),
    "MAP": ("D0", "D1"),
    "MMPP2": ("lambda0", "lambda1", "sigma0", "sigma1"),
    "NHPP": ("breakpoints", "rates", "cyclic"),
    "Normal": ("mu", "sigma"),
    "PH": ("alpha", "T"),
    "Pareto": ("alpha", "scale"),
    "Poisson": ("lambda",),
    "Uniform": ("a", "b"),
    "Weibull": ("beta", "alpha"),
    "Zipf": ("s", "n"),
}
_SECTIONS = {"APH": "ph", "PH": "ph", "MAP": "map"}  # the others are under "params"
_FITS = {"fitMean": ("mean",), "fitMeanAndSCV": ("mean", "scv"), "fitMeanAndOrder": ("mean", "order")}


def law_to_json(law: Distribution) -> dict[str, Any]:
    if isinstance(law, Replayer):
        # LINE's reader replaces a trace that it cannot open by an exponential of this mean; null stops it.
        return {"type": "Replayer", "params": {"mean": None, "loop": law.loop, "trace": law.trace.tolist()}}
    if isinstance(law, distributions.Cox2):
        law = distributions.Coxian(law.rates, law.probs)
    kind = type(law).__name__
    if kind not in _PARAMETERS:
        raise UnsupportedError(f"LINE's JSON format has no {kind} distribution; fit an APH or use a Replayer")
    values = (np.asarray(value).tolist() for value in law.parameters.values())
    parameters = dict(zip(_PARAMETERS[kind], values, strict=True))
    return {"type": kind, _SECTIONS.get(kind, "params"): parameters} if parameters else {"type": kind}


def law_from_json(parent: Fields, key: str) -> Distribution:
    """Read the law under `key`."""
    fields = parent.part(key, required=True)
    kind = fields.kind([*_PARAMETERS, "Replayer"])
    if kind == "Replayer":
        return _replayer(fields)
    if kind not in _PARAMETERS:
        raise UnsupportedError(f"pyline has no {kind!r} distribution, which is {fields.where}")
    make = getattr(distributions, kind)
    if fields.has("fit"):
        fit = fields.part("fit")
        with fields.located():
            method = checks.choice("method", fit.take("method", str), _FITS)
        if not hasattr(make, method):
            raise UnsupportedError(f"{kind} has no {method}, which {fields.where} asks for")
        make, arguments = getattr(make, method), [fit.number(name) for name in _FITS[method]]
    else:
        section = fields.part(_SECTIONS.get(kind, "params"))
        names = ("rate",) if kind == "Exp" and section.has("rate") else _PARAMETERS[kind]
        arguments = [
            section.take(name, bool, True) if name == "cyclic" else section.take(name) for name in names
        ]
    with fields.located():
        return make(*arguments)


def _replayer(fields: Fields) -> Replayer:
    parameters = fields.part("params")
    fields.take("ph", dict, None)  # LINE's stand-ins for the trace, which we read itself
    parameters.number("mean", None)
    name, trace = parameters.take("fileName", str, ""), parameters.take("trace", list, None)
    loop = parameters.take("loop", bool, True)
    with fields.located():
        if trace is None:
            trace = fields.folder / name
            if not trace.is_file():
                raise InputError(f"the trace file {name!r} does not exist")
        return Replayer(trace, loop)
