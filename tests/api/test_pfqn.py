import itertools
import math

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from pyline.api import pfqn, qsys
from pyline.api.pfqn import bounds
from pyline.errors import InputError, LimitError, UnstableError

L, N, Z = np.array([[4, 2], [1, 3], [2, 0]]), [2, 3], [3, 1]
MU = np.array([[1, 2, 2, 2, 2], [1, 1, 1, 1, 1], [2, 1, 3, 4, 4]])
demand_vectors = st.lists(st.floats(0.01, 10), min_size=1, max_size=5)


def enumerated(mu):
    """Sum the product form over all states, in rational numbers. Returns G and the queue lengths."""
    constant, totals = 0, np.zeros(L.shape, dtype=object)
    splits = [[n for n in itertools.product(range(jobs + 1), repeat=len(L)) if sum(n) <= jobs] for jobs in N]
    for columns in itertools.product(*splits):
        state, weight = np.array(columns).T, sympy.Integer(1)
        for times, jobs in [*zip(L, state, strict=True), (Z, N - state.sum(axis=0))]:
            weight *= math.prod(
                int(t) ** int(n) / sympy.factorial(n) for t, n in zip(times, jobs, strict=True)
            )
        for rates, jobs in zip(mu, state.sum(axis=1), strict=True):
            weight *= sympy.factorial(jobs) / int(rates[:jobs].prod())
        constant, totals = constant + weight, totals + state * weight
    return float(constant), (totals / constant).astype(float)


@pytest.mark.parametrize("is_plain", [True, False], ids=["plain", "compiled"])
def test_exact_algorithms_match_the_sum_over_states(monkeypatch, is_plain):
    monkeypatch.setattr("pyline.jit.Kernel.for_work", lambda loop, _: loop.python if is_plain else loop)
    monkeypatch.setattr("pyline.api.pfqn.exact._STEPS_PER_CALL", 100)
    constant, qlen = enumerated(np.ones(MU.shape))
    assert pfqn.pfqn_mva(L, N, Z)[2] == pytest.approx(qlen, rel=1e-12)
    assert pfqn.pfqn_nc(L, N, Z)[0] == pytest.approx(constant, rel=1e-12)
    constant, qlen = enumerated(MU)
    _, Q, _, _, log_constants, _, chances = pfqn.pfqn_mvald(L, N, Z, MU)
    assert pytest.approx(qlen, rel=1e-12) == Q
    assert chances @ np.arange(6) == pytest.approx(qlen.sum(axis=1))
    assert log_constants[-1] == pytest.approx(math.log(constant)) == pfqn.pfqn_ncld(L, N, Z, MU).lG


def test_a_thousand_servers_lose_no_accuracy():
    jobs, servers = 3000, 1000
    logs = np.append(
        0, np.log((jobs - np.arange(jobs)) / 2 / np.minimum(np.arange(jobs) + 1, servers)).cumsum()
    )
    chances = np.exp(logs - logs.max())
    Q = pfqn.pfqn_mvams([0], [1], [jobs], [2], S=[servers])[1]
    assert Q.item() == pytest.approx(chances @ np.arange(jobs + 1) / chances.sum(), rel=1e-9)


def test_constants_do_not_overflow():
    assert pfqn.pfqn_ca([1e-9] * 2, 5000)[1] == pytest.approx(
        5000 * math.log(1e-9) + math.log(5001), rel=1e-12
    )


@pytest.mark.parametrize(("servers", "load"), [(1, 0.9), (3, 2.0), (10_000, 9900.0)])
def test_an_open_class_alone_is_erlang_c(servers, load):
    waiting = qsys.erlang_c(servers, load) * load / (servers - load)
    assert pfqn.pfqn_mvams([load], [1], [np.inf], None, S=servers)[1].item() == pytest.approx(load + waiting)


def test_open_classes_are_the_limit_of_large_closed_ones():
    mixed = pfqn.pfqn_mvams([0, 0.2], L, [2, np.inf], [3, 0], S=[2, 1, 1])[1]
    assert pfqn.pfqn_mvams([0, 0], L, [2, 20_000], [3, 1e5], S=[2, 1, 1])[1] == pytest.approx(mixed, rel=2e-3)


@given(demand_vectors, st.integers(1, 40), st.floats(0, 50))
def test_bounds_hold(demands, jobs, think):
    exact = pfqn.pfqn_mva_single_class(jobs, demands, think)
    for low, high in [
        (bounds.pfqn_xzabalow, bounds.pfqn_xzabaup),
        (bounds.pfqn_xzgsblow, bounds.pfqn_xzgsbup),
    ]:
        assert low(demands, jobs, think) * (1 - 1e-7) <= exact["X"] <= high(demands, jobs, think) * (1 + 1e-7)
    low, high = (bound(demands, jobs, think, 0) for bound in (bounds.pfqn_qzgblow, bounds.pfqn_qzgbup))
    assert low * (1 - 1e-9) <= exact["Q"][0] <= high * (1 + 1e-9)


@given(st.integers(0, 10**6), st.sampled_from([1e-9, 1, 1e9]))
def test_approximations_are_near_in_any_unit(seed, unit):
    rng = np.random.default_rng(seed)
    demands, jobs, think = rng.random((4, 2)) * unit, rng.integers(1, 12, 2), rng.random(2) * 5 * unit
    exact = pfqn.pfqn_mva(demands, jobs, think)[0] * unit
    X, Q, _, _, _ = pfqn.pfqn_bs(demands, jobs, think)
    assert X * unit == pytest.approx(exact, rel=0.2)
    assert Q.sum(axis=0) + X[0] * think == pytest.approx(jobs)
    assert pfqn.pfqn_linearizer(demands, jobs, think)[5] * unit == pytest.approx(exact, rel=0.02)


def test_copies_and_joint_probabilities():
    assert pfqn.pfqn_mva([1, 2], 4, mi=[2, 1])[0] == pytest.approx(pfqn.pfqn_mva([1, 1, 2], 4)[0])
    assert pfqn.pfqn_joint([1, 2], [1, 1], 3) == pytest.approx(1 / 4)


def test_refusals():
    with pytest.raises(LimitError, match="lin"):
        pfqn.pfqn_mva(np.ones((5, 50)), [10] * 50)
    with pytest.raises(InputError, match="column"):
        pfqn.pfqn_mva(L, [1, 2, 3])
    with pytest.raises(InputError, match="N"):
        pfqn.pfqn_mva([1], 2.5)
    with pytest.raises(UnstableError, match="station 1"):
        pfqn.pfqn_mvamx([0.6], [1, 2], [np.inf], None)
