import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, sparse, stats

from pyline.errors import InputError
from pyline.numerics import markov_transient
from pyline.numerics.markov import long_run, stationary
from pyline.numerics.markov_transient import transient


def line(size, up, down):
    return sparse.diags_array([np.full(size - 1, up), np.full(size - 1, down)], offsets=[1, -1], dtype=float)


def geometric(size, ratio):
    weights = ratio ** (np.arange(size) - (size - 1.0) * (ratio > 1))
    return weights / weights.sum()


def independent(size, pairs):
    """Queues side by side, and their product-form distribution."""
    rates, exact = sparse.csr_array((1, 1)), np.ones(1)
    for up, down in pairs:
        rates, exact = sparse.kronsum(line(size, up, down), rates), np.kron(exact, geometric(size, up / down))
    return rates, exact


def generator(rates):
    dense = rates.toarray()
    return dense - np.diag(dense.sum(axis=1))


@given(st.integers(1, 150), st.integers(0, 1000), st.sampled_from([1e-12, 1, 1e12]))
def test_dense_chains_balance_in_any_time_unit(size, seed, unit):
    rates = np.random.default_rng(seed).exponential(size=(size, size))
    found = stationary(rates * unit)
    np.testing.assert_allclose(found @ rates, found * rates.sum(axis=1), rtol=1e-12)


@pytest.mark.parametrize("ratio", [1e-3, 1e3])
def test_tiny_probabilities_keep_their_digits(ratio):
    found = stationary(line(150, ratio, 1))
    np.testing.assert_allclose(found, geometric(150, ratio), rtol=1e-12, atol=1e-300)


@pytest.mark.parametrize(
    ("size", "pairs"),
    [
        (5000, [(2, 1)]),
        (30_000, [(0.9999, 1)]),
        (60, [(1, 2), (3e-8, 2e-8)]),
        (10, [(1, 2), (3, 2), (1, 1), (5, 6)]),
        (7, [(1e9, 2e9), (3, 2), (1e9, 1e9), (5, 6)]),
        (5, [(1, 1)] * 5),
    ],
)
def test_sparse_chains_match_the_product_form(size, pairs):
    rates, exact = independent(size, pairs)
    assert np.abs(stationary(rates) - exact).sum() < 1e-10


def test_states_that_are_left_for_good_get_no_probability():
    assert stationary([[-1, 1, 0], [0, -1, 1], [0, 3, -3]]).tolist() == [0, 0.75, 0.25]


@pytest.mark.parametrize("bad", [np.zeros((2, 2)), [[1, -1], [1, -1]], [[0, np.nan], [1, 0]], [[1, 2, 3]]])
def test_bad_generators_are_refused(bad):
    with pytest.raises(InputError):
        stationary(bad)


@pytest.mark.parametrize("method", ["_uniformization", "_squaring", "_implicit"])
def test_each_transient_method_matches_the_matrix_exponential(method):
    dense = generator(independent(8, [(0.1, 0.2), (0.3, 0.1)])[0])
    advance = getattr(markov_transient, method)(sparse.csr_array(dense.T))
    for duration in 0.01, 30.0, 5000.0:
        assert np.abs(advance(np.eye(64)[0], duration) - linalg.expm(dense * duration)[0]).sum() < 1e-10


def test_a_stiff_chain_is_followed_on_its_slow_scale():
    rates = sparse.kronsum(line(50, 1e6, 2e6), line(50, 1, 0))
    slow_count = np.repeat(np.arange(50), 50)
    found = transient(rates, np.eye(2500)[0], [3, 0, 1, 2], rewards=slow_count)
    np.testing.assert_allclose(found, [3, 0, 1, 2], rtol=1e-7)


def test_a_long_horizon_ends_in_the_steady_state():
    rates, exact = independent(6, [(1, 2), (3, 2), (1, 1), (5, 6), (1, 3)])
    start = np.zeros(len(exact))
    start[0] = 1
    assert np.abs(transient(rates, start, [1e12])[0] - exact).sum() < 1e-9


def test_pure_births_are_poisson():
    found = transient(line(400, 2, 0), np.eye(400)[0], [50])
    np.testing.assert_allclose(found[0], stats.poisson.pmf(np.arange(400), 100), atol=1e-13)


@pytest.mark.parametrize(("size", "unit"), [(30, 1.0), (400, 1e-7), (20_000, 1e6)])
def test_a_walk_ends_at_each_barrier_by_the_gamblers_ruin(size, unit):
    up, down = np.full(size, unit), np.full(size, unit)
    up[0] = down[-1] = 0
    start = np.eye(1, size + 1, size // 5)[0]
    ends = long_run(sparse.diags_array([down, up], offsets=[-1, 1]).tocsr(), start)
    assert ends[[0, -1]] == pytest.approx([0.8, 0.2], rel=1e-8)
