"""Steps of Lindley's recursion, against quadrature, special functions and sampling."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special

from pyline.api import qsys

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
JOBS = 400_000


@pytest.mark.parametrize("order", [1, 2, 5, 25])
@pytest.mark.parametrize("rate", [1e-9, 0.03, 1, 6, 200])
def test_lindley_moments_match_quadrature(rate, order):
    up = integrate.quad(lambda u: (2 + u) ** order * math.exp(-50 * u), 0, 5, epsabs=0, epsrel=1e-13)[0]
    down = integrate.quad(lambda u: (2 - u) ** order * math.exp(-rate * u), 0, 2, epsabs=0, epsrel=1e-13)[0]
    assert_allclose(
        qsys.qsys_lindley_moment(rate, 50, [2], order), 50 * rate / (50 + rate) * (up + down), rtol=1e-10
    )


@pytest.mark.parametrize("order", [1, 2, 5, 12, 40, 100])
def test_many_waits_give_kummers_function_as_few_do(order):
    waits = np.geomspace(0.1 ** (12 / order), 300, 700)
    exact = waits ** (order + 1) / (order + 1) * special.hyp1f1(1, order + 2, -waits)
    for part in slice(None), slice(None, None, 50):
        assert_allclose(qsys.qsys_lindley_moment(1, 1e30, waits[part], order), exact[part], rtol=2e-11)


@pytest.mark.parametrize("rate", [0, 1e-9, 0.7, 1, 30])
def test_many_tandem_steps_give_what_few_do(rate):
    waits = np.geomspace(1e-9, 20, 200)
    many, few = (qsys.qsys_mm1_tandem_lindley(rate, 1, 2, w, w) for w in (waits, waits[::9]))
    assert_allclose(many["mean"][::9], few["mean"], rtol=1e-12)
    assert_allclose(many["idleProb"], np.exp(-rate * waits) / (1 + rate), rtol=1e-12)


def test_the_variance_after_a_long_wait_is_that_of_one_step():
    assert_allclose(qsys.qsys_mm1_lindley(2, 1, [1e3, 1e12])["var"], 1.25, rtol=1e-12)


@pytest.mark.parametrize("rate", [0.4, 1 - 1e-10, 1, 3])
def test_a_tandem_step_matches_sampling(rate):
    gap, first, second, downstream = np.random.default_rng(0).exponential(size=(4, JOBS))
    between = np.maximum(gap / rate - 0.3 - first, 0) + second
    step = qsys.qsys_mm1_tandem_lindley(rate, 1, 2, 0.3, [1.5] * 20)
    assert_allclose(step["mean"], np.maximum(1.5 + downstream / 2 - between, 0).mean(), rtol=0.005)
    assert_allclose(step["mean"], qsys.qsys_mm1_tandem_lindley(rate, 1, 2, 0.3, 1.5)["mean"][0], rtol=1e-14)
