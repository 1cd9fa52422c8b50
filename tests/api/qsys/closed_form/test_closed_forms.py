"""Reductions to special cases, continuity and accuracy of the closed forms."""

import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyline import ggk
from pyline.api import qsys
from pyline.errors import InputError, LimitError, UnstableError

loads, variations = st.floats(1e-9, 0.9999), st.floats(0, 4)
EXACT_FOR_MG1 = ["allencunneen", "heyman", "marchal", "klb", "whitt", "kimura"]
ONE_SERVER = [f"qsys_gig1_approx_{name}" for name in (*EXACT_FOR_MG1, "kobayashi", "gelenbe", "kingman")]
MANY_SERVERS = [f"qsys_gigk_approx_{name}" for name in ("kingman", "cosmetatos", "whitt")]


def true_blocking(s, a):
    """Sum the Poisson terms on the short side of s, in 30 digits."""
    with mpmath.workdps(30):
        a = mpmath.mpf(a)
        term, total, step = mpmath.mpf(1), 0, 0
        while term > 1e-20:
            total, step = total + term, step + 1
            term *= (s - step + 1) / a if a > s else a / (s + step)
        mass = mpmath.exp(s * mpmath.log(a) - a - mpmath.loggamma(s + 1))
        return float(1 / total if a > s else mass / (1 - mass * (total - 1)))


@pytest.mark.parametrize("s", [1, 30, 31, 100, 1500, 10**4, 10**6])
def test_erlang_b_has_twelve_digits(s):
    offered = [s * f for f in (0.1, 0.21, 0.4, 0.75, 1, 2.39, 2.41, 1e3)]
    offered += [abs(s + z * s**0.5) + 1e-3 for z in (-36, -3, -1e-3, 0.5, 24, 50)]
    expected = pytest.approx([true_blocking(s, a) for a in offered], rel=1e-12, abs=1e-305)
    assert [qsys.erlang_b(s, a) for a in offered] == expected
    assert qsys.erlang_b(s, offered) == expected


def test_array_errors_name_the_entry():
    with pytest.raises(InputError, match=r"s\[1\] must be a whole number"):
        qsys.erlang_c([1, 2.5, 3], 1)
    with pytest.raises(InputError, match="lambda_val and mu must broadcast"):
        qsys.qsys_mm1([1, 2], [3, 4, 5])


@given(loads, variations)
def test_approximations_reduce_to_mg1(rho, cs):
    expected = pytest.approx(qsys.qsys_mg1(rho, 1, cs)["W"], rel=1e-9)
    for name in EXACT_FOR_MG1:
        assert getattr(qsys, f"qsys_gig1_approx_{name}")(rho, 1, 1, cs)[0] == expected
    assert qsys.qsys_gig1_approx_myskja(rho, 1, 1, cs, 1, 2)[0] == expected
    assert qsys.qsys_gig1_approx_myskja2(rho, 1, 1, cs, 1, 2)[0] == expected
    assert qsys.qsys_gg1(rho, 1, 1, cs**2)[0] == expected
    assert qsys.qsys_gig1_rq(rho, 1, cs**2, 1)[1] + 1 == expected


@given(loads, st.integers(1, 300))
def test_many_server_formulas_reduce_to_mmk(rho, k):
    exact = qsys.qsys_mmk(rho * k, 1, k)
    for name in MANY_SERVERS:
        assert getattr(qsys, name)(rho * k, 1, 1, 1, k)[0] == pytest.approx(exact["W"], rel=1e-9)
    patient = qsys.qsys_erlanga(rho * k, 1, 0, k)
    assert patient["meanWait"] == pytest.approx(exact["Wq"], rel=1e-8, abs=1e-300)
    assert patient["queueLengthDist"][0] == pytest.approx(exact["P0"], rel=1e-9, abs=0)
    assert qsys.qsys_mmck(rho * k, 1, k, k)["lossProbability"] == pytest.approx(
        qsys.erlang_b(k, rho * k), rel=1e-11, abs=1e-300
    )


@given(loads, st.floats(1.01, 5))
def test_myskja2_and_gg1_are_exact_for_hyperexponential_arrivals(rho, ca):
    p = (1 + math.sqrt((ca**2 - 1) / (ca**2 + 1))) / 2
    chances, third = np.array([p, 1 - p]), (p**-2 + (1 - p) ** -2) / 8
    expected = pytest.approx(
        qsys.qsys_phm1(chances, np.diag(-2 * rho * chances), 1)["mean_sojourn_time"], rel=1e-7
    )
    assert qsys.qsys_gig1_approx_myskja2(rho, 1, ca, 1, (1 + ca**2) ** 2 / 4, third)[0] == expected
    assert qsys.qsys_gg1(rho, 1, ca**2, 1)[0] == expected


@given(st.floats(0.05, 0.99), variations)
def test_nothing_jumps_where_a_variation_passes_one(rho, other):
    calls = [(name, rho, ()) for name in (*ONE_SERVER, "qsys_gg1")] + [
        (name, 5 * rho, (5,)) for name in MANY_SERVERS
    ]
    near_one = 1 + np.array([-1e-9, 0, 1e-9])
    for name, rate, rest in calls:
        for pair in ((near_one, other), (other, near_one)):
            response = getattr(qsys, name)(rate, 1, *pair, *rest)[0]
            assert np.ptp(response) < 1e-6 * response[1] and response.min() >= 1, name


def test_unstable_and_idle_queues():
    for name in (*ONE_SERVER, "qsys_gg1", "qsys_gig1_lbnd"):
        assert getattr(qsys, name)(2, 2, 0, 0) == getattr(qsys, name)(3, 2, 2, 1) == (math.inf, 1), name
    for name in EXACT_FOR_MG1:
        assert getattr(qsys, f"qsys_gig1_approx_{name}")(0, 2, 0.5, 2) == (0.5, 0)
    assert qsys.qsys_mmk(0, 2, 3) == {"L": 0, "Lq": 0, "W": 0.5, "Wq": 0, "rho": 0, "P0": 1}
    assert qsys.qsys_mm1k_loss([0, 1 - 1e-12, 1, 1 + 1e-12], 1, 4)[0] == pytest.approx(
        [0, 0.2, 0.2, 0.2], rel=1e-10, abs=0
    )
    with pytest.raises(UnstableError):
        qsys.qsys_erlanga(2, 1, 0, 2)
    with pytest.raises(LimitError, match="maxQueue"):
        qsys.qsys_mgisrgi_whitt(2, 1, 1, math.inf, lambda t: 0.0, maxQueue=1000)


def test_formulas_agree_with_the_simulator():
    rng, jobs = np.random.default_rng(1), 200_000
    arrivals = rng.exponential(size=jobs).cumsum()
    for sizes, servers, expected in (
        (rng.exponential(2, jobs), 3, qsys.qsys_mmk(1, 0.5, 3)),
        (rng.gamma(4, 0.15, jobs), 1, qsys.qsys_mg1(1, 1 / 0.6, 0.5)),
    ):
        simulated = ggk.simulate(arrivals, sizes, servers=servers).completion - arrivals
        assert simulated.mean() == pytest.approx(expected["W"], rel=0.03)


@pytest.mark.parametrize(
    "servers", [10.0, np.float64(10), np.float32(10), np.int32(10), np.array(10.0), [10.0]]
)
def test_a_whole_number_of_servers_may_have_any_type(servers):
    for formula in (qsys.erlang_b, qsys.erlang_c):
        assert formula(servers, np.float32(8)) == pytest.approx(formula(10, 8.0), rel=1e-14)


@pytest.mark.parametrize("places", [0, 1, 24, 1000])
def test_a_sweep_of_finite_buffers_gives_what_single_calls_give(places):
    loads = [0, 1e-9, 0.7, 1 - 1e-12, 1, 1.5, 1e9]
    single = [qsys.qsys_mm1k_loss(load, 1, places)[0] for load in loads]
    assert qsys.qsys_mm1k_loss(loads, 1, places)[0] == pytest.approx(single, rel=1e-12, abs=1e-300)


@pytest.mark.parametrize("cs", [0, 0.5, 1, 2])
def test_kobayashi_approaches_pollaczek_khinchine_in_heavy_traffic(cs):
    """Both grow as (1 + cs²) / (2 idle), and by their series the gap tends to (cs² - 1) / 2."""
    for idle in (1e-2, 1e-3, 1e-4):
        exact = 1 + (1 - idle) * (1 + cs**2) / (2 * idle)
        gap = qsys.qsys_gig1_approx_kobayashi(1 - idle, 1, 1, cs)[0] - exact
        assert gap == pytest.approx((cs**2 - 1) / 2, abs=idle)
