"""The mean field against closed forms."""

from math import exp, log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pyline.errors import InputError
from pyline.reactions import ExplosionError, ReactionNetwork


def network(*reactions):
    net = ReactionNetwork()
    for rate, reactants, products in reactions:
        net.add_reaction(rate, list(reactants), list(products))
    return net


@given(st.integers(-9, 9), st.integers(-12, 12))
def test_a_chain_of_decays_in_any_units(time_power, amount_power):
    unit, amount = 10.0**time_power, 10.0**amount_power
    net = network((2 / unit, "A", "B"), (f"B / {unit}", "B", ""))
    result = net.mean_field({"A": amount}, [3 * unit, 5 * unit], warmup=unit / 2)
    t = np.array([3, 5])
    assert result["B"].to_numpy() / amount == pytest.approx(2 * (np.exp(-t) - np.exp(-2 * t)), rel=1e-7)
    assert result.maximum.to_numpy() / amount == pytest.approx([exp(-1), 0.5], rel=1e-7)
    assert result.time_average["A"] / amount == pytest.approx((exp(-1) - exp(-10)) / 9, rel=1e-7)


@pytest.mark.parametrize("order", [2, 3])
def test_mass_action_is_a_plain_power(order):
    final = network((0.1, "A" * order, "")).mean_field({"A": 2.5}, 4).final["A"]
    assert final == pytest.approx(
        (2.5 ** (1 - order) + 0.4 * order * (order - 1)) ** (1 / (1 - order)), rel=1e-8
    )


def test_robertsons_stiff_system():
    net = network((0.04, "A", "B"), (3e7, "BB", "BC"), (1e4, "BC", "AC"))
    assert net.mean_field({"A": 1}, 40).final.tolist() == pytest.approx(
        [0.7158271, 9.185535e-6, 0.2841637], rel=1e-6
    )


def test_a_population_recovers_from_a_deep_trough():
    net = network((1, "A", ""), (1, "X", "XX"), (1, "AX", "A"))
    expected = exp(40 - 40 * (1 - exp(-40)))
    result = net.mean_field({"A": 40, "X": 1}, [log(40), 40])
    assert result["X"].iloc[0] < 1e-15 and result.final["X"] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("start", [0, 3, 1e6])
def test_a_constant_rate_stops_when_its_reactant_runs_out(start):
    end = 4 * start + 10
    result = network((0.5, "", "Q"), ("1", "Q", "D")).mean_field({"Q": start}, [start, end])
    assert result["Q"].tolist() == pytest.approx([start / 2, 0], abs=1e-9 * end)
    assert result.final["D"] == pytest.approx(start + end / 2)


@given(st.sampled_from([0, 0.3]), st.floats(0.4, 10), st.floats(0.1, 1e6), st.floats(1.01, 3))
def test_a_line_of_constant_rates_drains(inflow, rate, start, length):
    end = length * start / (rate - inflow)
    result = network((inflow, "", "A"), (str(rate), "A", "B"), ("20", "B", "")).mean_field({"A": start}, end)
    assert result.time_average["A"] == pytest.approx(start / 2 / length, rel=1e-6)
    assert result.final.tolist() == pytest.approx([0, 0], abs=1e-9 * end)


def test_rates_that_vanish_or_are_undefined_at_zero():
    result = network(("sqrt(A)", "A", ""), ("A * B / (A + B)", "B", "")).mean_field({"A": 4}, [2, 10])
    assert result["A"].tolist() == pytest.approx([1, 0], abs=1e-8)


def test_a_rate_may_settle_at_zero():
    net = network(("N * (1 - N / 49)", "N", "NN"))
    assert [net.mean_field({"N": start}, 1000).final["N"] for start in (1, 49)] == pytest.approx([49, 49])


@pytest.mark.parametrize("size", [300, 2100])
def test_a_long_chain_is_poisson(size):
    net = ReactionNetwork()
    for i in range(size):
        net.add_reaction(1, [f"X{i}"], [f"X{i + 1}"])
    net.add_reaction(1e4, ["P", "Q"], ["R"], reverse_rate=2e4)  # stiff
    final = net.mean_field({"X0": 1, "P": 2, "Q": 2}, 3).final.to_numpy()
    assert final[:12] == pytest.approx(stats.poisson.pmf(range(12), 3), rel=1e-6)
    assert final[-1] == pytest.approx(3 - 5**0.5)


def test_many_individuals_follow_the_mean_field():
    net, initial = network((2e-6, "SI", "II"), (1, "I", "R")), {"S": 990_000, "I": 10_000}
    runs = net.simulate(initial, 12, 2, seed=1)
    assert np.abs(runs.mean - net.mean_field(initial, runs.times).trajectory).max(axis=None) < 5000


@pytest.mark.parametrize(
    "reaction", [(1, "AA", "AAA"), (100, "A", "AA"), ("A^3", "", "A"), ("exp(A)", "", "A")]
)
def test_explosion(reaction):
    with pytest.raises(ExplosionError, match="explodes"):
        network(reaction).mean_field({"A": 1}, 10)


def test_negative_and_undefined_rates():
    with pytest.raises(InputError, match=r"\(2 - A\) has the negative rate"):
        network(("2 - A", "", "B"), (1, "", "A")).mean_field({}, 10)
    with pytest.raises(InputError, match="negative rate -1 at time 0"):
        network(("-1", "A", "")).mean_field({"A": 1}, 10)
    with pytest.raises(InputError, match="undefined"):
        network(("sqrt(2 - A)", "", "B"), (1, "", "A")).mean_field({}, 10)
