"""Stationary and transient distributions of continuous-time Markov chains.

A generator is a square array or a scipy sparse matrix. Only its off-diagonal rates are read, so a
transition matrix may be passed to `stationary` as well.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from pyline import checks
from pyline.checks import Floats
from pyline.errors import InputError
from pyline.lazy import sparse
from pyline.numerics.markov_sparse import closed_class, sparse_stationary
from pyline.numerics.markov_transient import distributions_at

MAX_ELIMINATED_STATES = 200  # a sparse chain up to this size is solved as a dense one
_BLOCK = 32
_RESCALE_ABOVE = 1e100
_SEVERAL_CLASSES = "the chain has several closed classes of states, so no single steady state"


def stationary(generator: Any) -> Floats:
    """Return the stationary distribution of a chain with one closed class of states.

    Small and dense chains use the subtraction-free elimination of Grassmann, Taksar and Heyman (1985),
    which gives even the smallest probability to full precision. Large ones are refined until the error
    is below 1e-10 in total, and raise ToleranceError if it is not.

    >>> stationary([[-1, 1], [3, -3]])
    array([0.75, 0.25])
    """
    is_small = hasattr(generator, "toarray") and max(generator.shape) <= MAX_ELIMINATED_STATES
    rates = _off_diagonal(generator.toarray() if is_small else generator)
    if isinstance(rates, np.ndarray):
        return eliminate(rates)
    states = closed_class(rates)
    if states is None:
        raise InputError(_SEVERAL_CLASSES)
    if len(states) == rates.shape[0]:
        return sparse_stationary(rates)
    distribution = np.zeros(rates.shape[0])
    distribution[states] = stationary(rates[states][:, states])
    return distribution


def long_run(generator: Any, initial: Floats) -> Floats:
    """Return the distribution that a sparse chain tends to; `initial` decides among several closed classes.

    >>> from scipy.sparse import csr_array
    >>> long_run(csr_array([[0, 1, 3], [0, 0, 0], [0, 0, 0]]), np.array([1, 0, 0]))
    array([0.  , 0.25, 0.75])
    """
    try:
        return stationary(generator)
    except InputError:
        rates = _off_diagonal(generator).tocoo()
    _, component = sparse.csgraph.connected_components(rates, connection="strong")
    is_left = component[rates.row] != component[rates.col]
    is_passing = np.isin(component, component[rates.row[is_left]])
    rates, passing = rates.tocsr(), np.flatnonzero(is_passing)
    settled = initial.astype(float)
    if passing.size:
        leaving = sparse.diags_array(rates.sum(axis=1)[passing]) - rates[passing][:, passing]
        settled += sparse.linalg.spsolve(leaving.T.tocsc(), settled[passing]) @ rates[passing]
    distribution = np.zeros(len(initial))
    for label in np.unique(component[~is_passing]):
        states = np.flatnonzero(component == label)
        distribution[states] = settled[states].sum() * stationary(rates[states][:, states])
    return distribution


def transient(generator: Any, initial: Any, times: Any, rewards: Any = None) -> Floats:
    """Return one row per time: the distribution then, or its product with `rewards` (one row per state).

    The chain starts at time 0 from the distribution `initial`. Times may come in any order.

    >>> transient([[-1, 1], [0, 0]], [1, 0], [0, 1]).round(6)
    array([[1.      , 0.      ],
           [0.367879, 0.632121]])
    """
    rates = sparse.csr_array(_off_diagonal(generator))
    initial = checks.array("initial", initial, ndim=1, minimum=0)
    times = checks.array("times", times, ndim=1, minimum=0)
    if len(initial) != rates.shape[0] or abs(initial.sum() - 1) > 1e-9:
        raise InputError(f"initial must hold {rates.shape[0]} probabilities that sum to 1")
    rows = np.empty((len(times), *(initial.shape if rewards is None else np.shape(rewards)[1:])))
    order = np.argsort(times)
    for row, distribution in zip(order, distributions_at(rates, initial, times[order]), strict=True):
        rows[row] = distribution if rewards is None else distribution @ rewards
    return rows


def eliminate(rates: Floats) -> Floats:
    """Return the stationary distribution of a dense chain, without checking its rates."""
    size = len(rates)
    if size == 1:
        return np.ones(1)
    if size == 2 and (total := rates[0, 1] + rates[1, 0]) > 0:
        return np.array([rates[1, 0] / total, rates[0, 1] / total])
    work, order = rates.copy(), np.arange(size)
    if recurrent := _censor(work):  # the first state is left for good, so put this one first
        order[[0, recurrent]] = recurrent, 0
        work = rates[np.ix_(order, order)]
        if _censor(work):
            raise InputError(_SEVERAL_CLASSES)
    weights = np.ones(size)
    for state in range(1, size):
        weights[state] = weight = weights[:state] @ work[:state, state]
        if weight > _RESCALE_ABOVE:
            weights[: state + 1] /= weight
    return weights[order] / weights.sum()


def _censor(work: Floats) -> int:
    """Remove states from the last one down. Return the first that reaches no earlier one, or 0."""
    for stop in range(len(work), 1, -_BLOCK):
        start = stop - _BLOCK if stop > 2 * _BLOCK else 0  # states before `start` are updated in one product
        for state in range(stop - 1, max(stop - _BLOCK, 1) - 1, -1):
            leaving = work[state, :state]
            total = leaving.sum()
            if not total > 0:
                return state
            entering = work[:state, state]
            entering /= total
            work[start:state, :state] += entering[start:, None] * leaving
            if start:
                work[:start, start:state] += entering[:start, None] * leaving[start:]
        if start:
            work[:start, :start] += work[:start, start:stop] @ work[start:stop, :start]
    return 0


def _off_diagonal(generator: Any) -> Any:
    """Return a checked copy without the diagonal: an array, or a CSR matrix without stored zeros."""
    is_sparse = hasattr(generator, "tocsr")
    rates: Any = (
        sparse.csr_array(generator, dtype=float) if is_sparse else checks.array("generator", generator)
    )
    if rates.ndim != 2 or rates.shape[0] != rates.shape[1] or not rates.shape[0]:
        raise InputError(f"generator must be a square matrix, but its shape is {rates.shape}")
    rates = rates.copy()
    if is_sparse:
        rates.sum_duplicates()
        rates.data[rates.indices == np.repeat(np.arange(rates.shape[0]), np.diff(rates.indptr))] = 0
        rates.eliminate_zeros()
    else:
        np.fill_diagonal(rates, 0)
    checks.array("generator's off-diagonal rate", rates.data if is_sparse else rates, minimum=0)
    return rates
