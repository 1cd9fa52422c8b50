import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from pyline import distributions as d
from pyline.errors import InputError, LimitError

CONTINUOUS = [
    (d.Exp(4), 0.25),
    (d.Erlang(4, 2), 0.5),
    (d.HyperExp(0.25, 1, 4), 0.4375),
    (d.Uniform(1, 3), 2),
    (d.Gamma(2, 3), 6),
    (d.Lognormal(1, 0.5), math.exp(1.125)),
    (d.Weibull(2, 3), 1.5 * math.sqrt(math.pi)),
    (d.Pareto(5, 2), 2.5),
    (d.Cox2(2, 4, 0.25), 0.6875),
    (d.PH([0.5, 0.5], [[-2, 1], [1, -2]]), 1),
    (d.MMPP2(1, 4, 0.1, 0.3), 4 / 7),
    (d.ScipyLaw(stats.triang(0.5, scale=2)), 1),
]
DISCRETE = [d.Geometric(0.25), d.Poisson(3), d.Binomial(5, 0.3), d.NegBinomial(2, 0.4), d.Bernoulli(0.3)]
DISCRETE += [
    d.DiscreteUniform(1, 6),
    d.Zipf(1, 9),
    d.DiscreteSampler([1, 3], [5, 2]),
    d.Replayer([1, 2, 6]),
    d.Det(2),
]
means = st.floats(-9, 9).map(lambda power: 10**power)


@pytest.mark.parametrize(("law", "mean"), CONTINUOUS, ids=lambda value: getattr(value, "name", ""))
def test_every_function_follows_from_the_density(law, mean):
    def expectation(function, end=law.support[1]):
        pieces = (law.support[0], min(mean, end)), (min(mean, end), end)
        return sum(integrate.quad(lambda x: function(x) * law.pdf(x), *piece)[0] for piece in pieces)

    assert law.getMean() == pytest.approx(mean, rel=1e-12)
    assert law.moment(3) == pytest.approx(expectation(lambda x: x**3), rel=1e-7)
    assert law.get_scv() == pytest.approx(expectation(lambda x: (x / mean - 1) ** 2), rel=1e-7)
    assert law.evalCDF(mean) == pytest.approx(expectation(lambda x: 1, mean), rel=1e-7)
    assert law.ccdf(mean) == pytest.approx(1 - law.cdf(mean))
    assert law.limited_mean(mean) == pytest.approx(expectation(lambda x: min(x, mean)), rel=1e-7)
    assert law.lst(1 / mean) == pytest.approx(expectation(lambda x: math.exp(-x / mean)), rel=1e-7)
    assert law.cdf([[-1, 0], [np.inf, 1e9]]) == pytest.approx(np.array([[0, 0], [1, 1]]))


@pytest.mark.parametrize("law", [law for law, _ in CONTINUOUS] + DISCRETE, ids=lambda law: law.name)
def test_samples_follow_the_law_after_pickling(law):
    sample = pickle.loads(pickle.dumps(law)).sample(20_000, rng=1)
    assert sample.mean() == pytest.approx(law.mean, rel=0.05)
    assert (sample <= law.mean).mean() == pytest.approx(law.cdf(law.mean), abs=0.02)
    assert np.minimum(sample, law.mean).mean() == pytest.approx(law.limited_mean(law.mean), rel=0.05)
    assert type(law)(*law.parameters.values()).mean == law.mean


@given(means, st.floats(0.02, 500))
def test_two_moment_fits_are_exact(mean, scv):
    fits = [kind.fit_mean_and_scv for kind in (d.APH, d.Coxian, d.Gamma, d.Lognormal, d.Pareto, d.Weibull)]
    fits += [d.HyperExp.fit_mean_and_scv, d.HyperExp.fitMeanAndSCVBalanced] * (scv >= 1)
    for fit in fits:
        law = fit(mean, scv)
        assert (law.mean / mean, law.scv) == pytest.approx((1, scv), rel=1e-8)


@given(means, st.floats(0.1, 20), st.floats(0.5, 10))
def test_three_moment_fits_are_exact(mean, scv, excess):
    skew = (
        math.sqrt(scv) - 1 / math.sqrt(scv) + excess * (1 + 1 / scv + scv) ** 0.5
    )  # above the least possible
    for law in (d.APH.fit_central(mean, scv, skew), d.Coxian.fit_central(mean, scv * mean**2, skew)):
        assert (law.mean / mean, law.scv, law.skewness) == pytest.approx((1, scv, skew), rel=1e-6)


def test_fitting_conventions():
    assert [d.Erlang.fit_mean_and_scv(1, scv).phases for scv in (0.45, 1 / 49, 1)] == [3, 49, 1]
    assert d.HyperExp.fit_mean_and_scv(1, 4).probs[0] == 0.99
    assert d.Exp.fit_mean(0).is_immediate()
    assert d.MAP.rand(3, seed=1).set_mean(0.5).mean == pytest.approx(0.5)


def test_correlation_of_an_mmpp():
    process = d.MMPP2(1, 4, 0.1, 0.3)
    idc = 1 + 2 * 0.1 * 0.3 * (1 - 4) ** 2 / (0.4**2 * (1 * 0.3 + 4 * 0.1))  # Fischer and Meier-Hellstern
    assert process.idc == pytest.approx(idc)
    assert process.scv * (1 + 2 * process.acf(range(1, 300)).sum()) == pytest.approx(idc)
    assert not process.is_renewal


def test_a_schedule_of_rates():
    schedule = d.NHPP([1, 2, 4], [4, 1], cyclic=False)
    assert schedule.rate_at([0, 1, 2, 4]).tolist() == [0, 4, 1, 0]
    assert d.NHPP([1, 2, 4], [4, 1]).changes(0, 6).tolist() == [1, 2, 4, 5]
    assert d.NHPP([1, 2, 4], [4, 1]).sample(20_000, 1).mean() == pytest.approx(schedule.mean, rel=0.03)


def test_trace_files(tmp_path):
    path = tmp_path / "trace.txt"
    path.write_bytes(b"\xef\xbb\xbf# seconds\r\n1\r\n\r\n 2.0 \r\n6e0\r\n")
    assert d.Replayer(path).trace.tolist() == [1, 2, 6]
    for text in "1\n2,5\n", "1\n#N/A\n":
        path.write_text(text)
        with pytest.raises(InputError, match="line 2"):
            d.Replayer(path)
    trace = d.Replayer(d.Gamma(0.7, 1).sample(500, 1))
    fit = trace.fit_aph()
    assert (fit.mean, fit.scv, fit.skewness) == pytest.approx((trace.mean, trace.scv, trace.skewness))


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: d.Exp(math.nan), "rate"),
        (lambda: d.Erlang(1, 2.5), "nphases"),
        (lambda: d.HyperExp([0.5, 0.4], [1, 2]), "sum to 1"),
        (lambda: d.HyperExp.fit_mean_and_scv(1, 0.5), "scv"),
        (lambda: d.PH([1, 0], [[-1, 1], [1, -1]]), "never ends"),
        (lambda: d.APH([1, 0], [[-2, 1], [1, -2]]), "lead back"),
        (lambda: d.MAP([[-1]], [[2]]), "sum to zero"),
        (lambda: d.MAP(-np.eye(2), np.eye(2)), "closed classes"),
        (lambda: d.Cox2.fit_mean_and_scv(1, 0.2), "5 phases"),
        (lambda: d.APH.fit(1, 1, -3), "skew"),
        (lambda: d.NHPP([0, 2, 1], [1, 1]), "rise"),
        (lambda: d.Replayer("no such file"), "cannot read"),
        (lambda: d.as_distribution("service", 2.0), "service"),
    ],
)
def test_bad_input_is_named(make, named):
    with pytest.raises(InputError, match=named):
        make()


def test_laws_are_immutable_and_bounded():
    with pytest.raises(AttributeError, match="immutable"):
        d.Exp(1).rate = 2
    with pytest.raises(LimitError):
        d.APH.fit_mean_and_scv(1, 1e-9)
