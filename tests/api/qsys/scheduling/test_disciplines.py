"""Priorities, sharing and size-based disciplines, against special cases and sample paths."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from conformance.qsys.matrix_inputs import ERLANG
from pyline import ggk
from pyline.api import qsys
from pyline.distributions import Coxian, Det, Erlang, Exp, Gamma, HyperExp, Lognormal, Uniform

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
JOBS = 400_000
SIZE_BASED = [qsys.qsys_mg1_srpt, qsys.qsys_mg1_psjf, qsys.qsys_mg1_fb, qsys.qsys_mg1_lrpt]


def replay(rate, laws, discipline, **by_class):
    """Return the class, size and response time of jobs of equally frequent classes."""
    rng = np.random.default_rng(5)
    arrivals, classes = rng.exponential(1 / rate, JOBS).cumsum(), rng.integers(len(laws), size=JOBS)
    sizes = np.choose(classes, [law.sample(JOBS, rng) for law in laws])
    options = {name: np.array(values)[classes] for name, values in by_class.items()}
    return classes, sizes, ggk.simulate(arrivals, sizes, 1, discipline, **options).completion - arrivals


@pytest.mark.parametrize("discipline", ["SRPT", "PSJF", "FB", "LRPT", "SETF", "HOL"])
def test_class_means_agree_with_simulation(discipline):
    laws = [Det(1), Erlang(8, 4), HyperExp.fit_mean_and_scv_balanced(1.5, 2.25)]
    options = {"priorities": [0, 1, 2]} if discipline == "HOL" else {}
    classes, _, times = replay(0.6, laws, discipline.replace("SETF", "FCFS"), **options)
    formula = getattr(qsys, f"qsys_mg1_{discipline.lower().replace('hol', 'prio')}")
    exact = formula([0.2] * 3, [1, 2, 1 / 1.5], [0, 0.5, 1.5])[0]
    assert_allclose(np.bincount(classes, times) / np.bincount(classes), exact, rtol=0.04)


def test_weighted_sharing_agrees_with_simulation():
    classes, _, times = replay(0.8, [Exp(1), Exp(2)], "DPS", weights=[4, 1])
    exact = qsys.qsys_mm1_dps([0.4, 0.4], [1, 2], [4, 1])[0]
    assert_allclose(np.bincount(classes, times) / np.bincount(classes), exact, rtol=0.02)


def test_the_law_of_the_shared_sojourn_agrees_with_simulation():
    _, sizes, times = replay(0.6, [Erlang(2, 2)], "PS")
    points = np.array([0.5, 1.3, 2.4, 3.6, 8])
    result = qsys.qsys_mg1_ps(0.6, *ERLANG, x=[1], t=points)
    assert_allclose((times[:, None] <= points).mean(axis=0), result["cdfUncond"], atol=0.004)
    near = abs(sizes - 1) < 0.03
    assert_allclose(((times / sizes)[near, None] <= points).mean(axis=0), result["cdfCond"][0], atol=0.015)


@pytest.mark.parametrize("load", [1e-9, 0.5, 0.9999])
@pytest.mark.parametrize("speeds", [[1], [1, 1, 1]])
def test_least_attained_service_is_neutral_for_exponential_sizes(speeds, load):
    times = qsys.qsys_mg1_fb(np.full(len(speeds), load / len(speeds)), speeds, speeds)[0]
    assert_allclose(times, 1 / (1 - load), rtol=1e-10)


@given(st.floats(1e-3, 30), st.floats(1e-3, 30), st.floats(1e-4, 1e4), st.floats(0.01, 0.999))
def test_shortest_remaining_time_is_best_and_longest_worst(first, second, speed, load):
    classes = [load * speed / 2, load / 2], [speed, 1], [first, second]
    best, *others, worst = (formula(*classes)[0] @ classes[0] for formula in SIZE_BASED)
    assert load <= best <= min(*others, qsys.qsys_mg1_setf(*classes)[0] @ classes[0]) * (1 + 1e-9)
    assert max(others) <= worst * (1 + 1e-9)


@pytest.mark.parametrize("formula", SIZE_BASED)
@pytest.mark.parametrize("spread", [1, math.sqrt(0.5), 0.1])
def test_results_are_continuous_where_the_fit_changes(formula, spread):
    below, above = (formula([0.8], [1], [spread + step])[0] for step in (-1e-11, 1e-11))
    assert_allclose(below, above, rtol=1e-8)


@pytest.mark.parametrize("formula", [qsys.qsys_mg1_srpt, qsys.qsys_mg1_fb])
def test_nearly_constant_sizes_tend_to_constant_ones(formula):
    assert_allclose(formula([0.8], [1], [1e-6])[0], formula([0.8], [1], [0])[0], rtol=1e-4)


def test_the_first_class_survives_overload():
    assert qsys.qsys_mg1_prio([0.5, 9], [1, 1], [1, 1])[0].tolist() == [3, math.inf]


def test_equal_weights_are_plain_sharing():
    classes = [0.1, 0.3, 0.2], [1, 2, 0.5]
    assert_allclose(qsys.qsys_mm1_dps(*classes, [2, 2, 2])[0], qsys.qsys_mm1_ps(*classes)[0])


@pytest.mark.parametrize("load", [1e-9, 0.6, 0.9999])
def test_shared_second_moments_by_two_methods(load):
    mixed = qsys.qsys_mg1_ps(load / 0.75, [0.5, 0.5], np.diag([-1.0, -2]))["m2Uncond"]
    assert mixed == pytest.approx(qsys.qsys_mm1_ps([load / 1.5] * 2, [1, 2])[1].mean(), rel=1e-10)


def test_shared_exponential_sizes_give_the_known_variance_and_atoms():
    x = np.array([1, 0.01, 50])
    result = qsys.qsys_mg1_ps(0.5, [1], [[-1]], x=x, t=[1, 2 - 1e-6, 2])
    assert_allclose(result["varCond"], 8 * x + 16 * np.expm1(-x / 2), rtol=1e-8)  # Coffman, Muntz and Trotter
    at_size, before, after = result["cdfCond"][0]
    assert (at_size, after - before) == pytest.approx((0.5 * math.exp(-0.5), 0.25 * math.exp(-2)), rel=1e-4)


def test_the_shared_density_is_the_slope_of_the_cdf():
    result = qsys.qsys_mg1_ps(0.8, *ERLANG, x=[1], t=[2.499, 2.5, 2.501])
    for kind in "Cond", "Uncond":
        cdf, pdf = np.ravel(result[f"cdf{kind}"]), np.ravel(result[f"pdf{kind}"])
        assert (cdf[2] - cdf[0]) / 0.002 == pytest.approx(pdf[1], rel=1e-5)


def test_a_transform_gives_what_its_phases_give():
    options = {"x": [0, 0.3, 6], "s": [0, 0.7]}
    phases = qsys.qsys_mg1_ps(0.7, *ERLANG, **options)
    transform = qsys.qsys_mg1_ps(0.7, lambda s: (2 / (2 + s)) ** 2, 1, pdf=Gamma(2, 0.5).pdf, **options)
    for key in "lstCondVal", "lstUncondVal", "m2Cond", "m2Uncond", "atomUncond":
        assert_allclose(transform[key], phases[key], rtol=1e-8)
    for key, arguments in ("lstExcess", (1 + 2j, 1.5)), ("dominantRoot", (1 + 2j,)):
        assert_allclose(transform[key](*arguments), phases[key](*arguments), rtol=1e-8)


def test_shared_constant_sizes_give_otts_variance():
    result = qsys.qsys_mg1_ps(0.5, lambda s: np.exp(-s), 1, x=[1], s=[1])
    assert result["varCond"][0] == pytest.approx(4 - 16 * (math.exp(0.5) - 1.5), rel=1e-8)


@pytest.mark.parametrize(
    "law", [Det(1), Uniform(0, 2), Gamma(0.5, 2), Lognormal(0, 1), Coxian([2, 1], [0.4])], ids=repr
)
def test_the_shared_workload_is_that_of_a_first_come_queue(law):
    rate, times = 0.5 / law.mean, [0, 1e-5, 0.5, 1, 2, 7]
    found = qsys.qsys_ldps_workload(rate, law, np.ones(60), 60, t=times)[0]
    waits = qsys.qsys_mmapgk1([[[-rate]], [[rate]], [[rate]]], [law], w_points=times).waitCDF[0]
    assert_allclose(found, waits, atol=1e-7)


def test_the_workload_of_many_exponential_jobs():
    cdf, times, chances = qsys.qsys_ldps_workload(30, Exp(1), np.arange(1, 81), 80)
    assert_allclose(
        cdf, chances[0] + stats.gamma.cdf(times[:, None], np.arange(1, 81)) @ chances[1:], atol=1e-7
    )
