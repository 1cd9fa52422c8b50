"""The distribution of the sojourn time in the M/G/1 processor-sharing queue."""

from math import exp, floor, log1p, nan
from typing import Any

import numpy as np

from pyline import checks
from pyline.api.qsys.arguments import optional_numbers
from pyline.api.qsys.scheduling.sharing_transforms import PhaseSizes, SharedServer, TransformSizes
from pyline.checks import Floats
from pyline.distributions.phase_type import checked_ph
from pyline.errors import UnsupportedError
from pyline.numerics.laplace import invert

_TOLERANCE = 1e-8
_FEW_JUMPS = 20
_BATCH = 256


def _by_delays(server: PhaseSizes, x: float, ages: Floats, first: int, atoms: Floats) -> Floats:
    """Invert the terms of 1 / D that start at (k + 1) x, from k = `first` on. Each of them is smooth."""
    powers = first + np.arange(len(ages))[:, None]

    def transform(s: Any) -> Any:
        exponents, coefficients, lead = server.modes(s)
        gain = np.exp(-lead * x) / coefficients[..., -1]
        rest = (coefficients[..., :-1] * np.exp(exponents[..., :-1] * x)).sum(axis=-1)
        term = server.idle * gain * (-rest * gain) ** powers - atoms[:, None]
        return np.array([term / s, term * ages[:, None]])

    cdf, scaled_pdf = invert(transform, ages, _TOLERANCE)
    return np.array([cdf.sum(), (scaled_pdf / ages).sum()])


def _directly(server: PhaseSizes, x: float, t: float) -> Floats:
    def transform(s: Any) -> Any:
        exponents, coefficients, lead = server.modes(s)
        scaled = (coefficients * np.exp((exponents - exponents[..., -1:]) * x)).sum(axis=-1)
        excess = server.idle * np.exp(-lead * x) / scaled
        return np.array([excess / s, excess * t])

    return invert(transform, t - x, _TOLERANCE)[:, 0] / [1, t]


def _given_size(server: PhaseSizes, x: float, t: float) -> tuple[float, float]:
    """Return the cdf and the density of V(x) at t.

    V(x) has an atom at (k + 1) x: the job finds k others, all of them outlast it, and nobody arrives.
    """
    if not x:
        return 1.0, 0.0
    on_lattice = abs(t / x - round(t / x)) < 1e-9
    jumps = round(t / x) if on_lattice else floor(t / x)
    if not jumps:
        return 0.0, 0.0
    alone = exp(-server.rate * x)
    ratio = alone * server.rate * max(server.size.mean - server.size.limited_mean(x), 0.0)
    if jumps > _FEW_JUMPS and ratio ** (jumps / 2) < 1e-18:
        cdf, pdf = _directly(server, x, t)
    else:
        atoms = server.idle * alone * ratio ** np.arange(jumps)
        ages = t - x * np.arange(1, jumps + 1 - on_lattice)
        starts = range(0, len(ages), _BATCH)
        parts = [
            _by_delays(server, x, ages[k : k + _BATCH], k, atoms[: len(ages)][k : k + _BATCH]) for k in starts
        ]
        cdf, pdf = sum(parts, np.array([atoms.sum(), 0.0]))
    return min(max(cdf, 0.0), 1.0), nan if on_lattice and jumps > 1 else max(pdf, 0.0)


def _over_sizes(server: PhaseSizes, t: float) -> tuple[float, float]:
    """Return the cdf and the density of the sojourn time of any job at t."""
    if not t:
        share = -server.idle * log1p(-server.load) / server.load if server.load else 1.0
        return 0.0, share * server.law.alpha.dot(server.law.exit_rates)

    def transform(s: Any) -> Any:
        mixed = server.mixed(s[0])
        return np.array([mixed / s, [mixed * t]])

    cdf, scaled_pdf = invert(transform, t, _TOLERANCE)[:, 0]
    return min(max(cdf, 0.0), 1.0), max(scaled_pdf / t, 0.0)


def _distributions(server: SharedServer, x: Floats, t: Floats) -> dict[str, Floats]:
    given, mixed = np.empty((2, len(x), len(t))), np.empty((2, len(t)))
    for column, time in enumerate(t.tolist()):
        if not isinstance(server, PhaseSizes):
            raise UnsupportedError("the distribution at t needs phase-type sizes; give svc as their vector")
        mixed[:, column] = _over_sizes(server, time)
        for row, size in enumerate(x.tolist()):
            given[:, row, column] = _given_size(server, size, time)
    return {"cdfCond": given[0], "pdfCond": given[1], "cdfUncond": mixed[0], "pdfUncond": mixed[1]}


def qsys_mg1_ps(
    lam: float,
    svc: Any,
    svcparam: Any,
    x: Any = None,
    s: Any = None,
    t: Any = None,
    nterms: int = 41,
    pdf: Any = None,
) -> dict[str, Any]:
    """The sojourn time V in the M/G/1 processor-sharing queue. Exact to 1e-8 (Yashkov 1983; Ott 1984).

    Sizes are phase-type (`svc` the vector, `svcparam` the matrix), or `svc` is their transform, `svcparam`
    their mean and `pdf`, if given, their density. Inversions choose their own length, whatever `nterms` is.

    Keys that end in `Cond` are for a job of each size in `x`, and those in `Uncond` for any job: the `mean`,
    `m2` and `var` of V; `atom`, the chance of being served alone; `cdf` and `pdf` at the times `t`
    (phase-type only; the density is NaN at multiples of the size, where the cdf jumps); and the functions
    `lstCond(s, x)` and `lstUncond(s)`, tabulated at `s` as `lstCondVal` and `lstUncondVal`. There are also
    `lstExcess(s, x)` for V - x, `dominantRoot(s)`, the load `rho`, and the size's moments `m1` and `m2`.
    What needs a density that was not given is NaN.

    >>> result = qsys_mg1_ps(0.5, [1], [[-1]], x=[1])
    >>> result["meanCond"].item(), result["m2Uncond"]
    (2.000000, 10.666667)
    """
    rate = checks.nonnegative("lam", lam)
    checks.count("nterms", nterms, 1)
    x, s, t = optional_numbers("x", x), optional_numbers("s", s), optional_numbers("t", t)
    server: SharedServer
    if callable(svc):
        server = TransformSizes(rate, svc, checks.positive("svcparam", svcparam), pdf)
    else:
        server = PhaseSizes(rate, checked_ph("svc", svc, "svcparam", svcparam))
    mean, second, variances = server.size.mean / server.idle, server.second_moment_mixed(), server.variance(x)
    tabulated = [server.lst(point, x).real for point in s.tolist()] if x.size else []
    return _distributions(server, x, t) | {
        "rho": server.load,
        "m1": server.size.mean,
        "m2": server.second_moment,
        "x": x,
        "s": s,
        "t": t,
        "lstCond": server.lst,
        "lstExcess": server.lst_excess,
        "lstUncond": server.lst_mixed,
        "dominantRoot": server.root,
        "lstCondVal": np.reshape(tabulated, (len(s), len(x))).T,
        "lstUncondVal": np.array(
            [server.lst_mixed(p).real if server.has_density else nan for p in s.tolist()]
        ),
        "atomCond": server.idle * np.exp(-rate * x),
        "atomUncond": server.idle * float(server.size.lst(rate).real) if rate else 1.0,
        "meanCond": x / server.idle,
        "m2Cond": variances + (x / server.idle) ** 2,
        "varCond": variances,
        "meanUncond": mean,
        "m2Uncond": second,
        "varUncond": second - mean**2,
    }
