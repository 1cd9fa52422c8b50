"""A service law's transform at a generator U, and its remainders after the first Taylor terms.

Remainder j is the sum over i of U^i E[S^(i+j)] / (i+j)!, so remainder 0 is E[exp(U S)].
"""

from math import factorial, isfinite
from typing import Any

import numpy as np

from pyline import checks
from pyline.checks import Floats
from pyline.distributions import Det, Distribution, Markovian
from pyline.errors import InputError, ToleranceError
from pyline.lazy import linalg
from pyline.numerics.dense import identity, kron, solve

_MAX_KRONECKER = 600
_EXTRA_TAYLOR_TERMS = 8
_MAX_CONDITION = 1e8


class TransformLaw(Distribution):
    """A law known by its transform and its first moments."""

    _fields = ("transform", "moments")
    transform: Any
    moments: Floats

    def __init__(self, name: str, transform: Any, moments: Any) -> None:
        if not callable(transform):
            raise InputError(f"the transform of {name} must be a function of s, not {transform!r}")
        self._set(transform=transform, moments=checks.vector(f"the moments of {name}", moments))

    def _moment(self, k: int) -> float:
        return self.moments[k - 1] if k else 1.0

    def _lst(self, s: Any) -> Any:
        return np.array([complex(self.transform(point)) for point in s.tolist()])


def _of_constant(length: float, U: Floats, count: int) -> Floats:
    size = len(U)
    chain = np.eye(size * count, k=size)
    chain[:size, :size] = U * length
    blocks = linalg.expm(chain)[:size].reshape(size, count, size).transpose(1, 0, 2)
    return blocks * length ** np.arange(count)[:, None, None]


def _of_phase_type(law: Markovian, U: Floats, count: int) -> Floats:
    size, same = len(U), identity(len(U))
    joint = kron(U, identity(law.number_of_phases)) + kron(same, law.D0)
    by_phase = solve(-joint, kron(same, law.exit_rates[:, None])).reshape(size, -1, size)
    starts = [law.alpha]
    for _ in range(1, count):
        starts.append(solve(-law.D0.T, starts[-1]))
    return np.dot(starts, by_phase)


def _scalar_remainders(law: Distribution, points: Any, count: int) -> Any:
    """At each point, subtract terms from the transform, or sum the later ones if that loses fewer digits."""
    found = [law.lst(-points)]
    if count == 1:
        return np.array(found)
    known = len(law.moments) if isinstance(law, TransformLaw) else count + _EXTRA_TAYLOR_TERMS
    series = [term for k in range(known + 1) if isfinite(term := law.moment(k) / factorial(k))]
    series.append(series[-1] ** 2 / series[-2] if series[-2] else 0.0)  # a guess, to gauge the error only
    error = np.full(len(points), 1e-15)
    for order in range(1, count):
        with np.errstate(all="ignore"):
            subtracted, error = (found[-1] - series[order - 1]) / points, error / np.abs(points)
        terms = np.vander(points, len(series) - order, increasing=True) * series[order:]
        kept = 1 + np.abs(terms[:, 1:]).argmin(axis=1)
        rows = np.arange(len(points))
        summed, left_out = terms.cumsum(axis=1)[rows, kept - 1], np.abs(terms[rows, kept])
        found.append(np.where(error < left_out, subtracted, summed))
        error = np.fmin(error, left_out + 1e-15 * series[order])
    return np.array(found)


def _by_spectrum(law: Distribution, U: Floats, count: int) -> Floats:
    values, vectors = np.linalg.eig(U)
    values[np.abs(values).argmin()] = 0
    back = np.linalg.inv(vectors)
    if not np.abs(back).max() < _MAX_CONDITION:
        raise ToleranceError(
            f"the arrivals are too regular for {law.name} service to be solved; fit a phase-type law to it"
        )
    return (vectors * _scalar_remainders(law, values, count)[:, None, :] @ back).real


def remainders(law: Distribution, U: Floats, count: int) -> Floats:
    """Return the first `count` remainders, for which the law must have `count - 1` finite moments."""
    if isinstance(law, Det):
        return _of_constant(law.value, U, count)
    if isinstance(law, Markovian) and len(U) * law.number_of_phases <= _MAX_KRONECKER:
        return _of_phase_type(law, U, count)
    return _by_spectrum(law, U, count)
