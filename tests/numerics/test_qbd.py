import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyline.numerics.markov import stationary
from pyline.numerics.qbd import first_passage, mean_position, solve_levels, solve_reflected_walk


@given(st.integers(0, 1000), st.integers(1, 4), st.integers(1, 3), st.integers(1, 3))
def test_a_reflected_walk_matches_its_truncated_chain(seed, phases, falls, rises):
    steps = np.random.default_rng(seed).uniform(0.5, 1, (falls + rises + 1, phases, phases))
    steps[falls + 1 :] /= 20
    size = 60
    rates = np.zeros((size, phases, size, phases))
    for position in range(size):
        for step, block in enumerate(steps, -falls):
            rates[position, :, np.clip(position + step, 0, size - 1)] += block
    exact = stationary(rates.reshape(size * phases, -1))
    walk = solve_reflected_walk(steps, -falls)
    np.testing.assert_allclose(walk.tail(5, 1e-300).ravel()[: 5 * phases], exact[: 5 * phases], rtol=1e-9)
    assert mean_position(walk, phases) == pytest.approx(exact @ (np.arange(exact.size) // phases), rel=1e-9)


@pytest.mark.parametrize("load", [1e-9, 0.5, 1 - 1e-9])
def test_first_passage_solves_its_equation_at_any_load(load):
    down, local, up = np.diag([1.0, 3]), np.array([[0, 1.0], [1, 0]]), load * np.diag([3.0, 1])
    G = first_passage(down, local, up)
    local -= np.diag((down + local + up).sum(axis=1))
    np.testing.assert_allclose(down + local @ G + up @ G @ G, 0, atol=1e-14)
    np.testing.assert_allclose(G.sum(axis=1), 1, rtol=1e-14)


def test_levels_whose_weights_would_overflow():
    found = solve_levels(lambda n: (np.array([[10.0], [0]])[n == 0 :], np.ones((1, 1))), 2000)
    np.testing.assert_allclose(found[-3:], [0.009, 0.09, 0.9], rtol=1e-12)
