"""Quadrature, piecewise polynomials, root finding and the birth-death solver, against closed forms."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pyline.errors import InputError, ToleranceError
from pyline.numerics import birth_death
from pyline.numerics.functions import UserFunction
from pyline.numerics.piecewise import convolve, fit
from pyline.numerics.poisson import poisson_pmf
from pyline.numerics.quadrature import density_rule, integrate
from pyline.numerics.roots import first_fall

units = st.integers(-12, 12).map(lambda power: 10.0**power)


@given(st.floats(1e-6, 1 - 1e-6), units)
def test_jumps_and_kinks_anywhere_in_any_unit(place, unit):
    def parts(x):
        return np.array([x < place * unit, np.abs(x / unit - place)])

    expected = [place, (place**2 + (1 - place) ** 2) / 2]
    assert integrate(parts, 0, unit) / unit == pytest.approx(expected, rel=1e-10, abs=0)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: (1 + x) ** -1.1, 10),
        (lambda x: np.exp(-x) / np.sqrt(x), math.sqrt(math.pi)),
        (lambda x: np.exp(-1e6 * x), 1e-6),
        (lambda x: np.exp(-1e-6 * x), 1e6),
        (lambda x: 0 * x, 0),
    ],
)
def test_heavy_tails_poles_and_wrong_scales(function, expected):
    assert integrate(function, 0, scale=1) == pytest.approx(expected, rel=1e-10, abs=0)


@pytest.mark.parametrize(
    "function", [lambda x: 1 / (1 + x), lambda x: (x < 2) / np.abs(x - 1.1), lambda x: x * np.nan]
)
def test_an_integral_that_does_not_exist_raises(function):
    with pytest.raises(ToleranceError):
        integrate(function, 0, scale=1)


@pytest.mark.parametrize(
    "law", [stats.uniform(0.99, 0.02), stats.gamma(0.3), stats.pareto(1.5), stats.norm(37, 0.01)]
)
def test_density_rules_find_all_the_mass(law):
    nodes, weights = density_rule("pdf", law.pdf, 1.25)
    assert weights @ nodes == pytest.approx(law.mean(), rel=1e-10)


def test_a_function_that_is_no_density_is_refused():
    with pytest.raises(InputError, match=r"pdf .* mass found is 2"):
        density_rule("pdf", lambda x: 2 * np.exp(-x), 1.0)


def test_piecewise_calculus():
    wave = fit(lambda x: np.sin(x) + (x > 2), np.array([0.0, 30]), lambda panels: 1e-12, "wave")
    x = np.linspace(0.1, 29, 50)
    assert wave.derivative()(x) == pytest.approx(np.cos(x), abs=1e-9)
    assert wave.antiderivative()(x) == pytest.approx(1 - np.cos(x) + np.maximum(x - 2, 0), abs=1e-11)
    assert wave.jumps(0.0).sum() == pytest.approx(1)
    window = fit(np.ones_like, np.array([0.0, 40]), lambda panels: 1e-12, "window")
    assert convolve(wave, [window], x)[0] == pytest.approx(wave.antiderivative()(x), abs=1e-11)


@pytest.mark.parametrize(
    "function", [np.abs, math.fabs, lambda x: x if x > 0 else -x, lambda x: np.max(np.abs(x))]
)
def test_scalar_and_array_functions_give_the_same(function):
    assert UserFunction("f", function)(np.array([[-1.0, 2.0]])).tolist() == [[1, 2]]


def test_bad_values_of_a_function_are_named():
    with pytest.raises(InputError, match=r"rate\(-1\) must be finite and at least 0, not -1"):
        UserFunction("rate", lambda t: t, low=0)(np.array([1.0, -1.0]))


def test_the_first_fall_of_a_function_that_rests_at_zero():
    assert first_fall(lambda x: max(3 - x, 0), 1e5) == pytest.approx(3, rel=1e-14)
    assert first_fall(lambda x: 1.0, 1) == math.inf


@given(st.lists(st.tuples(st.floats(0, 100), st.floats(0.01, 100)), max_size=40))
def test_birth_death_chains_balance(rates):
    births, deaths = np.reshape(rates, (-1, 2)).T
    chances = birth_death.stationary(births, deaths)
    assert chances.sum() == pytest.approx(1)
    assert chances[:-1] * births == pytest.approx(chances[1:] * deaths, rel=1e-12, abs=1e-290)


def test_a_long_chain_does_not_overflow():
    levels = np.arange(1.0, 200_001)
    np.testing.assert_allclose(
        birth_death.stationary(1e5, levels)[1:], poisson_pmf(levels, 1e5), 1e-11, 1e-290
    )
