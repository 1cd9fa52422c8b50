"""The stationary distribution of a large sparse chain, by refinement with a direct or an iterative solver.

The unknowns are the flows out of the states. They are stationary for the jump chain, which has no time unit.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from pyline.checks import Floats, Ints
from pyline.errors import ToleranceError
from pyline.jit import kernel
from pyline.lazy import sparse
from pyline.progress import interruptibly

Corrector = Callable[[Floats], Floats]  # from the net inflows to a change of the flows that cancels them

TOLERANCE = 1e-11
MAX_FRONT = 4000  # the factors hold a dense block about as wide as the chain's widest cross-section
MAX_FILL = 6e8  # entries of the factors, by a generous estimate: about 4 GB
_QUICK_FRONT = 150
_PLANAR = 6  # a front whose square is within this many times the states belongs to a flat chain
_SHIFT = 2.0**-48  # makes the singular balance equations solvable
_KRYLOV_REDUCTION = 1e-7
_MAX_REFINEMENTS = 40
_QUICK_STATES = 20_000


def closed_class(rates: Any) -> Ints | None:
    """Return the states that the chain ends up among, or None if there are several such classes."""
    classes, label = sparse.csgraph.connected_components(rates, connection="strong")
    if classes == 1:
        return np.arange(len(label))
    source, target = np.repeat(label, np.diff(rates.indptr)), label[rates.indices]
    closed = np.setdiff1d(np.arange(classes), source[source != target])
    return np.flatnonzero(label == closed[0]) if len(closed) == 1 else None


def front_width(rates: Any) -> int:
    """Return the most states at one distance from an outlying state, which predicts the cost of factoring."""
    links = sparse.csr_array((np.ones(rates.nnz), rates.indices, rates.indptr), shape=rates.shape)
    outlying = sparse.csgraph.breadth_first_order(links, 0, return_predecessors=False)[-1]
    distance = sparse.csgraph.dijkstra(links, directed=False, indices=outlying, unweighted=True)
    return int(np.bincount(distance[np.isfinite(distance)].astype(np.int64)).max())


def factor(matrix: Any) -> Any:
    """Factor a matrix whose diagonal dominates, so that pivoting need not spoil the ordering.

    Relaxed supernodes are off: on chains with phases they make the factors five times as large.
    """
    return sparse.linalg.splu(
        matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, relax=1, options={"SymmetricMode": True}
    )


def sparse_stationary(rates: Any) -> Floats:
    """Solve an irreducible chain, given as the CSR matrix of its off-diagonal rates."""
    size = rates.shape[0]
    exit_rates = rates.sum(axis=1)
    jumps = rates.copy()
    jumps.data /= np.repeat(exit_rates, np.diff(rates.indptr))
    front = front_width(rates)
    if front > MAX_FRONT or 8 * size * front**0.5 > MAX_FILL:
        return _refine(jumps, exit_rates, _krylov_corrector(jumps, max_steps=5000))
    if front > _QUICK_FRONT and front**2 > _PLANAR * size:
        with contextlib.suppress(ToleranceError):  # factoring is slower here, but it copes with stiffness
            return _refine(jumps, exit_rates, _krylov_corrector(jumps, max_steps=500))

    def solve() -> Floats:
        return _refine(jumps, exit_rates, factor((1 + _SHIFT) * sparse.eye_array(size) - jumps.T).solve)

    return solve() if size <= _QUICK_STATES else interruptibly(solve)


def _net_inflow(jumps: Any, flows: Floats) -> Floats:
    """Return inflow minus outflow per state, summed so exactly that weak links are not lost in rounding."""
    moved = np.repeat(flows, np.diff(jumps.indptr)) * jumps.data
    coarse = (moved + 2.0) - 2.0  # multiples of one power of two add up without error
    net = np.zeros(len(flows))
    for part in coarse, moved - coarse:
        net += np.bincount(jumps.indices, part, len(flows)) - np.add.reduceat(part, jumps.indptr[:-1])
    return net


def _refine(jumps: Any, exit_rates: Floats, correct: Corrector) -> Floats:
    """Correct the flows until both they and the probabilities have settled, and the flows balance."""
    flows = probabilities = np.full(len(exit_rates), 1 / len(exit_rates))
    imbalance = _net_inflow(jumps, flows)
    last_change = 0.0
    for _ in range(_MAX_REFINEMENTS):
        previous = flows, probabilities
        flows = np.abs(flows + correct(imbalance))
        flows /= flows.sum()
        probabilities = flows / exit_rates
        probabilities /= probabilities.sum()
        imbalance = _net_inflow(jumps, flows)
        change = np.abs(flows - previous[0]).sum() + np.abs(probabilities - previous[1]).sum()
        still_to_come = change * min(1, change / last_change) if last_change else change
        if still_to_come < TOLERANCE and np.abs(imbalance).sum() < TOLERANCE / 100:
            return probabilities
        last_change = change
    raise ToleranceError(
        f"the steady state of {len(flows):,} states did not settle to {TOLERANCE:g}, because parts of the "
        "chain are too weakly linked; simulate the model instead"
    )


def _krylov_corrector(jumps: Any, max_steps: int) -> Corrector:
    """Accelerate symmetric Gauss-Seidel by BiCGSTAB, or by GCROT where that fails.

    With I - L - U for the balance equations, Eisenstat's (1981) form of the preconditioned product
    visits each rate once.
    """
    size = jumps.shape[0]
    lower, upper = (
        (part.indptr.astype(np.uint32), part.indices.astype(np.uint32), part.data)
        for part in (sparse.tril(jumps.T, format="csr"), sparse.triu(jumps.T, format="csr"))
    )

    def product(vector: Floats) -> Floats:
        swept = _sweep(*upper, vector, True)
        return swept + _sweep(*lower, vector - swept, False)

    operator = sparse.linalg.LinearOperator((size, size), product, dtype=float)

    def correct(imbalance: Floats) -> Floats:
        target = _sweep(*lower, imbalance, False)
        scale = np.linalg.norm(target) or 1.0
        target /= scale
        with np.errstate(all="ignore"):  # a breakdown shows in the residual
            step, _ = sparse.linalg.bicgstab(operator, target, rtol=_KRYLOV_REDUCTION, maxiter=max_steps)
            failed = not np.linalg.norm(product(step) - target) < 100 * _KRYLOV_REDUCTION
        if failed:
            step, failed = sparse.linalg.gcrotmk(
                operator, target, rtol=_KRYLOV_REDUCTION, maxiter=max_steps // 20, m=20, k=10
            )
        if failed:
            raise ToleranceError(
                f"the iteration for the steady state of {size:,} states does not converge; "
                "simulate the model instead"
            )
        return scale * _sweep(*upper, step, True)

    return correct


@kernel
def _sweep(starts: Any, columns: Any, values: Floats, right_side: Floats, backward: bool) -> Floats:
    """Solve x = T x + right_side for a strictly triangular CSR matrix T."""
    size = len(right_side)
    solution = np.empty(size)
    for step in range(size):
        row = np.uint64(size - 1 - step if backward else step)
        total = right_side[row]
        for entry in range(starts[row], starts[row + np.uint64(1)]):
            total += values[entry] * solution[columns[entry]]
        solution[row] = total
    return solution
