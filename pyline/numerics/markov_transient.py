"""Moving a distribution forward in time, by whichever of three methods is cheapest for the chain."""

from __future__ import annotations

import functools
from collections.abc import Callable
from math import ceil, comb, inf, log2, perm
from typing import Any

import numpy as np

from pyline import checks
from pyline.checks import Floats
from pyline.errors import InputError, LimitError, ToleranceError
from pyline.lazy import linalg, sparse
from pyline.numerics.markov import off_diagonal, stationary
from pyline.numerics.markov_sparse import MAX_FRONT, factor, front_width
from pyline.numerics.poisson import poisson_weights

Stepper = Callable[[Floats, float], Floats]  # from a distribution and a duration to the later distribution

TOLERANCE = 1e-10
MAX_DENSE_STATES = 1500
MAX_RATES_VISITED = 5e11  # by uniformization: some ten minutes
_CALL_COST = 6000  # costs count nanoseconds, roughly; this is the overhead of one sparse product
_JUMPS_PER_CHECK = 2000
_PADE_DEGREE = 6
_MAX_HALVINGS = 14


def transient(generator: Any, initial: Any, times: Any, rewards: Any = None) -> Floats:
    """Return one row per time: the distribution then, or its product with `rewards` (one row per state).

    The chain starts at time 0 from the distribution `initial`. Times may come in any order.

    >>> transient([[-1, 1], [0, 0]], [1, 0], [0, 1]).round(6)
    array([[1.      , 0.      ],
           [0.367879, 0.632121]])
    """
    rates = sparse.csr_array(off_diagonal(generator))
    distribution = checks.array("initial", initial, ndim=1, minimum=0)
    times = checks.array("times", times, ndim=1, minimum=0)
    if len(distribution) != rates.shape[0] or abs(distribution.sum() - 1) > 1e-9:
        raise InputError(f"initial must hold {rates.shape[0]} probabilities that sum to 1")
    rows = np.empty((len(times), *(distribution.shape if rewards is None else np.shape(rewards)[1:])))
    order = np.argsort(times)
    # Rounding lets the equal steps of an even grid share their matrices.
    durations = [float(f"{duration:.12e}") for duration in np.diff(times[order], prepend=0)]
    advance = _cheapest_stepper(rates, durations)
    for row, duration in zip(order, durations, strict=True):
        if duration and rates.nnz:
            distribution = np.maximum(advance(distribution, duration), 0)
            distribution /= distribution.sum()
        rows[row] = distribution if rewards is None else distribution @ rewards
    return rows


def _cheapest_stepper(rates: Any, durations: list[float]) -> Stepper:
    size = rates.shape[0]
    exit_rates = rates.sum(axis=1)
    fastest = float(exit_rates.max()) or 1.0
    forward = (rates.T - sparse.diags_array(exit_rates)).tocsr() / fastest  # time counts mean jumps from here
    jumps, distinct = fastest * sum(durations), len(set(durations))
    jump_cost = forward.nnz + 2 * size + _CALL_COST
    jumping = (jumps + 20 * len(durations)) * jump_cost
    squaring = (
        distinct * (8 + log2(1 + jumps)) * (size**3 / 15 + _CALL_COST) if size <= MAX_DENSE_STATES else inf
    )
    factoring = inf
    if min(jumping, squaring) > 1e8 and (front := front_width(rates)) <= MAX_FRONT:
        fill = 30 * size + 10 * front**2
        factoring = 12 * distinct * (30 * fill + 10 * front**3) + 100 * len(durations) * fill
    if squaring <= min(jumping, factoring):
        advance = _squaring(forward)
    elif factoring < jumping:  # jump for a while first: the chain may well settle early
        advance = _uniformization(forward, factoring / jump_cost / 4, _implicit(forward))
    else:
        advance = _uniformization(forward, MAX_RATES_VISITED / jump_cost)
    return lambda distribution, duration: advance(distribution, duration * fastest)


def _too_long(distribution: Floats, duration: float) -> Floats:
    raise LimitError("the chain is too large and stiff to follow this long; simulate it instead")


def _uniformization(forward: Any, most_jumps: float = inf, afterwards: Stepper = _too_long) -> Stepper:
    """Weigh the steps of a discrete chain by Poisson probabilities, and stop once it is stationary."""
    step = (forward + sparse.eye_array(forward.shape[0])).tocsr()
    jumps_done = 0.0

    @functools.cache
    def limit() -> Floats | None:
        try:
            return stationary(forward.T)
        except InputError:  # several closed classes
            return None

    def advance(distribution: Floats, duration: float) -> Floats:
        nonlocal jumps_done
        while duration > 0:
            steady = limit() if jumps_done >= _JUMPS_PER_CHECK else None
            if steady is not None and np.abs(distribution - steady).sum() < TOLERANCE:
                break  # the distance from the limit never grows
            if jumps_done > most_jumps:
                return afterwards(distribution, duration)
            jumps = min(duration, _JUMPS_PER_CHECK)
            fewest, weights = poisson_weights(jumps, 1e-18)
            for _ in range(fewest):
                distribution = step @ distribution
            power, distribution = distribution, weights[0] * distribution
            for weight in weights[1:]:
                power = step @ power
                distribution += weight * power
            duration -= jumps
            jumps_done += jumps
        return distribution

    return advance


def _squaring(forward: Any) -> Stepper:
    """Square the transition matrix of a short step. Restoring its sums keeps any horizon accurate."""
    dense = forward.toarray()

    @functools.lru_cache(maxsize=4)
    def transitions(duration: float) -> Floats:
        squarings = max(0, ceil(log2(duration)))
        matrix = linalg.expm(dense * (duration / 2.0**squarings))
        for _ in range(squarings):
            matrix[matrix < 1e-150] = 0  # subnormal products are very slow
            matrix = matrix @ matrix
            matrix /= matrix.sum(axis=0)
        return matrix

    return lambda distribution, duration: transitions(duration) @ distribution


@functools.cache
def _pade_fractions() -> list[tuple[complex, complex]]:
    """Return the poles above the real axis, with residues, of a Pade form of exp that vanishes far out."""
    degree, order = _PADE_DEGREE, 2 * _PADE_DEGREE - 1
    top = np.polynomial.Polynomial([comb(degree - 1, k) / perm(order, k) for k in range(degree)])
    bottom = np.polynomial.Polynomial(
        [(-1) ** k * comb(degree, k) / perm(order, k) for k in range(degree + 1)]
    )
    poles = [complex(pole) for pole in bottom.roots().tolist()]
    return [(pole, complex(top(pole) / bottom.deriv()(pole))) for pole in poles if pole.imag > 0]


def _implicit(forward: Any) -> Stepper:
    """Take L-stable steps of order 11, and halve them until the result stays the same."""
    identity = sparse.eye_array(forward.shape[0])

    @functools.lru_cache(maxsize=4)
    def fractions(step: float) -> list[tuple[Any, complex]]:
        return [(factor(step * forward - pole * identity), residue) for pole, residue in _pade_fractions()]

    def march(distribution: Floats, duration: float, steps: int) -> Floats:
        for _ in range(steps):
            terms = [residue * lu.solve(distribution + 0j) for lu, residue in fractions(duration / steps)]
            distribution = np.sum(terms, axis=0).real
            distribution /= distribution.sum()
        return distribution

    def advance(distribution: Floats, duration: float) -> Floats:
        coarse = march(distribution, duration, 1)
        rounding = min(1e-16 * duration, 1e-7)  # of the diagonal, which acts on every jump
        for halvings in range(1, _MAX_HALVINGS):
            fine = march(distribution, duration, 2**halvings)
            if np.abs(fine - coarse).sum() < TOLERANCE + rounding:
                return fine
            coarse = fine
        raise ToleranceError("the chain is too stiff for its transient to be computed; simulate it instead")

    return advance
