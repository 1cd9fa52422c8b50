"""The offered load and the fluid queue on hard inputs whose answers are known."""

import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyline.api.qsys import qsys_gtmtst_fluid, qsys_mtginf, qsys_mtgs0_mol
from pyline.distributions import NHPP, Det, Exp, Lognormal, Replayer
from pyline.errors import InputError, ToleranceError

TIMES = np.array([0.0, 1.3, 24.0])


def decay(x):
    return np.exp(-x)


def load(*args, **kwargs):
    return qsys_mtginf(*args, **kwargs)["meanNumber"]


@pytest.mark.parametrize(("shape", "frequency"), [(1.1, 1), (1.5, 0.01), (2.5, 20)])
def test_a_sinusoid_with_an_infinite_past_under_a_heavy_tail(shape, frequency):
    least, s = (shape - 1) / shape, 1j * frequency
    transform = complex((1 - mpmath.exp(-s * least)) / s + least * mpmath.expint(shape, s * least))
    found = load(
        lambda t: 100 + 20 * np.sin(frequency * t),
        lambda x: (least / np.maximum(x, least)) ** shape,
        1,
        TIMES,
    )
    assert found == pytest.approx(100 + 20 * (np.exp(s * TIMES) * transform).imag, rel=1e-9)


def test_a_change_in_the_far_past_counts_under_a_heavy_tail():
    found = load(lambda t: 10.0 + 10 * (t < -1e7), lambda x: (1 + 2 * x) ** -1.5, 1, [0])
    assert found == pytest.approx([10 + 10 * (1 + 2e7) ** -0.5], rel=1e-10)


def test_a_busy_day_long_ago_counts_under_a_heavy_tail():
    found = load(lambda t: 1.0 * ((t > 0) & (t < 24)), lambda x: (1 + 2 * x) ** -1.5, 1, [1000, 1777])
    assert found == pytest.approx(
        [(2 * t - 47) ** -0.5 - (2 * t + 1) ** -0.5 for t in (1000, 1777)], rel=1e-9
    )


def test_a_tail_that_rounds_to_zero_is_not_lost():
    assert load(90, lambda x: 1 - (1 - (1 + 2 * x) ** -1.5), 1, [0]) == pytest.approx([90], rel=1e-10)


def test_a_rate_that_grows_into_the_past():
    assert load(lambda t: 100 - t, lambda x: (1 + x / 1.5) ** -2.5, 1, TIMES) == pytest.approx(
        103 - TIMES, rel=1e-10
    )


@given(st.floats(0, 4.9), st.integers(-9, 9))
def test_a_narrow_pulse_is_found_in_any_unit(begins, power):
    u = 10.0**power
    found = load(
        lambda t: u * (10 + 1000 * (begins < t * u < begins + 0.05)),
        lambda x: math.exp(-u * x),
        1 / u,
        [5 / u],
    )
    assert found == pytest.approx([10 + 1000 * math.exp(begins - 5) * math.expm1(0.05)], rel=1e-9)


@pytest.mark.parametrize("mean", [4, 240])
@pytest.mark.parametrize("origin", [0, 2.9e7])
@pytest.mark.parametrize("number", [float, np.asarray], ids=["scalar", "array"])
def test_a_lone_minute_in_a_day_is_found(mean, origin, number):
    def rate(t):
        return 2 + 48 * ((origin + 613 <= number(t)) & (t < origin + 614))

    found = load(rate, lambda x: (1 + 2 * x / mean) ** -1.5, mean, [origin + 1440])
    stayed = (1 + 2 * 826 / mean) ** -0.5 - (1 + 2 * 827 / mean) ** -0.5
    assert found == pytest.approx([mean * (2 + 48 * stayed)], rel=1e-10)


@pytest.mark.parametrize(("days", "start"), [(math.inf, -math.inf), (100, -144_000)])
def test_a_daily_minute_counts_however_old_under_a_heavy_tail(days, start):
    def stayed(age):  # the sum of (1 + (age + 1440 k) / 360)^-1.5 over the days k
        first = (360 + age) / 1440
        return float(mpmath.zeta(1.5, first) - (mpmath.zeta(1.5, first + days) if days < math.inf else 0)) / 8

    found = load(lambda t: 1.0 * (t % 1440 // 1 == 613), lambda x: (1 + x / 360) ** -2.5, 240, [0], start)
    assert found == pytest.approx([240 * (stayed(826) - stayed(827))], rel=1e-8)


def test_the_load_long_after_closing_is_right_in_its_own_digits():
    times = np.array([0, 480, 1020, 1100, 1440, 3000])
    found = load(lambda t: 50.0 * ((t >= 480) & (t < 1020)), lambda x: math.exp(-x / 4), 4, times)
    assert found == pytest.approx(200 * np.exp((1020 - times) / 4) * (times > 480), rel=1e-9, abs=0)


def test_the_load_long_before_a_smooth_peak_is_right_in_its_own_digits():
    times = np.array([-12.0, -5, 0, 60])
    expected = [math.sqrt(math.pi) / 2 * math.exp(0.25 - t) * math.erfc(0.5 - t) for t in times]
    assert load(lambda t: np.exp(-t * t), decay, 1, times) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("law", [Exp(5), Det(0.3), Lognormal(-2, 0.5), Replayer([0.1, 0.25, 0.7])], ids=repr)
@pytest.mark.parametrize(("start", "cyclic"), [(-math.inf, True), (-math.inf, False), (2.1, True)])
def test_structure_gives_what_plain_functions_give(law, start, cyclic):
    schedule, times = NHPP(np.arange(13), np.arange(12) * 7 % 11, cyclic), np.linspace(11.97, 0.013, 37)
    quick = qsys_mtginf(schedule, law, None, times, start)
    for rate in (schedule, schedule.rate_at):
        plain = qsys_mtginf(rate, law.ccdf, law.mean, times, start)
        for field in ("meanNumber", "departureRate"):
            assert plain[field] == pytest.approx(quick[field], rel=1e-9, abs=1e-10)


@pytest.mark.parametrize("times", [np.linspace(0, 24, 1000), np.array([5e5, 1e-9, 7, 7]), np.empty(0)])
def test_many_few_and_scattered_times(times):
    expected = -100 * np.expm1(-times) + 10 * (np.sin(times) - np.cos(times) + np.exp(-times))
    assert load(lambda t: 100 + 20 * np.sin(t), decay, 1, times, 0) == pytest.approx(
        expected, rel=1e-8, abs=1e-15
    )


@pytest.mark.parametrize(
    ("rate", "ccdf", "error", "message"),
    [
        (lambda t: -1.0, decay, InputError, "lambdaFun must not be negative"),
        (lambda t: math.nan, decay, InputError, "lambdaFun"),
        (1, lambda x: decay(2 * x), InputError, "ES is 1, but the mean of serviceCcdf is 0.5"),
        (1, Exp(2), InputError, "ES is 1"),
        (1, lambda x: 2 * decay(2 * x), InputError, "serviceCcdf.* at most 1"),
        (1, lambda x: x * decay(x), InputError, "never rises"),
        (1, lambda x: 1 / (1 + x), ToleranceError, "too heavy"),
    ],
)
def test_impossible_input_is_refused(rate, ccdf, error, message):
    with pytest.raises(error, match=message):
        qsys_mtgs0_mol(rate, ccdf, 1, 10, TIMES)


def test_fluid_content_is_that_of_infinite_servers_when_patience_equals_service():
    def staffing(t):
        return 80 + 30 * (t >= 4) - 60 * (t >= 7) + np.sin(t)

    for dt in (0.05, 3):
        fluid = qsys_gtmtst_fluid(lambda t: 120.0 * (t < 9), staffing, 1, decay, 12, dt)
        assert fluid["X"] == pytest.approx(
            load(lambda t: 120.0 * (t < 9), decay, 1, fluid["times"], 0), rel=2e-6
        )
        assert fluid["alpha"] == pytest.approx(fluid["Q"])


@pytest.mark.parametrize(
    ("patience", "queue"), [(lambda x: 1.0 * (x < 0.5), 1), (lambda x: max(1 - x, 0), 0.75)]
)
def test_the_fluid_settles_where_patience_thins_the_overload(patience, queue):
    fluid = qsys_gtmtst_fluid(2, 1, 1, patience, 10, 0.1)
    assert [fluid[key][-1] for key in ("w", "v", "Q", "alpha")] == pytest.approx(
        [0.5, 0.5, queue, 1], rel=1e-6
    )


def test_a_fluid_queue_that_starts_full():
    fluid = qsys_gtmtst_fluid(2, 1, 1, lambda x: 1, 10, 1, w0=1, lambdaPast=3)
    assert fluid["Q"] == pytest.approx(3 + fluid["times"]) and fluid["v"] == pytest.approx(fluid["Q"])
