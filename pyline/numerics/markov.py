"""Stationary distributions of continuous-time Markov chains.

A generator is a square array or a scipy sparse matrix. Only its off-diagonal rates are read, so a
transition matrix may be passed to `stationary` as well.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from pyline import checks
from pyline.checks import Floats, Ints
from pyline.errors import InputError
from pyline.lazy import sparse
from pyline.numerics.dense import SEVERAL_CLASSES, eliminate
from pyline.numerics.markov_sparse import closed_class, sparse_stationary

MAX_ELIMINATED_STATES = 200  # a sparse chain up to this size is solved as a dense one


def stationary(generator: Any) -> Floats:
    """Return the stationary distribution of a chain with one closed class of states.

    Small and dense chains use the subtraction-free elimination of Grassmann, Taksar and Heyman (1985),
    which gives even the smallest probability to full precision. Large ones are refined until the error
    is below 1e-10 in total, and raise ToleranceError if it is not.

    >>> stationary([[-1, 1], [3, -3]])
    array([0.75, 0.25])
    """
    is_small = hasattr(generator, "toarray") and max(generator.shape) <= MAX_ELIMINATED_STATES
    rates = off_diagonal(generator.toarray() if is_small else generator)
    if isinstance(rates, np.ndarray):
        return eliminate(rates)
    states = closed_class(rates)
    if states is None:
        raise InputError(SEVERAL_CLASSES)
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
        rates = off_diagonal(generator).tocoo()
    _, component = sparse.csgraph.connected_components(rates, connection="strong")
    is_left = component[rates.row] != component[rates.col]
    is_passing = np.isin(component, component[rates.row[is_left]])
    rates, ends = rates.tocsr(), np.unique(component[~is_passing])
    lumps = np.where(is_passing, len(ends) + np.cumsum(is_passing) - 1, np.searchsorted(ends, component))
    distribution = np.zeros(len(initial))
    for label, share in zip(ends, _shares_absorbed(rates, lumps, len(ends), initial), strict=True):
        states = np.flatnonzero(component == label)
        distribution[states] = share * stationary(rates[states][:, states])
    return distribution


def _shares_absorbed(rates: Any, lumps: Ints, ends: int, initial: Floats) -> Floats:
    """Return the chance to end in each of the first lumps of states, which are never left.

    If the chain restarts from each of them at one rate, its stationary distribution is in that proportion.
    """
    lump = sparse.csr_array((np.ones(len(lumps)), (np.arange(len(lumps)), lumps)))
    slowest = rates.data.min() if rates.nnz else 1.0
    ending = sparse.csr_array(slowest * (np.arange(lump.shape[1]) < ends)[:, None])
    starting = sparse.csr_array(slowest * (initial @ lump)[None])
    restarting = sparse.block_array([[lump.T @ rates @ lump, ending], [starting, None]], format="csr")
    shares = stationary(restarting)[:ends]
    return shares / shares.sum()


def off_diagonal(generator: Any) -> Any:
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
