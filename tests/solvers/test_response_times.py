"""Percentiles come from a formula, the chain or a simulation, and the solver says which."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats

from pyline import (
    AUTO,
    CTMC,
    FLD,
    LDES,
    MVA,
    NC,
    Det,
    DiscreteSampler,
    Erlang,
    Exp,
    HyperExp,
    Lognormal,
    Pareto,
)
from pyline.errors import ToleranceError, UnsupportedError
from pyline.numerics.cdf_table import percentiles
from tests.engines.markov.models import cycle, open_queue, repair_shop, tandem

LEVELS = np.array([1, 10, 25, 50, 75, 90, 99, 99.9])
H2, E2 = HyperExp.fit_mean_and_scv_balanced(1, 10), Erlang(2, 2)


def times_of(solver, levels=LEVELS):
    return np.asarray(solver.perct_respt(levels))


def by_chain(model, pair):
    return percentiles(CTMC(model).tagged_curve(pair), LEVELS / 100)


def assert_has_percentiles(cdf, times):
    """Each time is within 0.1% of the one at which the cdf reaches its level."""
    for level, time in zip(LEVELS / 100, times, strict=True):
        assert cdf(time * 0.999) <= level <= cdf(time * 1.001)


@pytest.mark.parametrize("kind", [MVA, NC, FLD, CTMC, AUTO])
def test_lcfspr_is_a_busy_period(kind):
    def density(t):
        return special.ive(1, 2 * t * 0.8**0.5) * np.exp(-((1 - 0.8**0.5) ** 2) * t) / (t * 0.8**0.5)

    solver = kind(open_queue([0.8], [1], "LCFSPR"))
    assert_has_percentiles(lambda t: integrate.quad(density, 0, t, limit=200)[0], times_of(solver)[1, 0])
    assert solver.respt_methods() == {("Queue", "C0"): "transform"}


def test_constant_service_in_order_follows_erlangs_formula():
    from mpmath import exp, factorial, mp

    def cdf(t):
        with mp.workdps(50):
            ages = [mp.mpf(0.8) * (k + 1 - mp.mpf(t)) for k in range(int(t))]
            return 0.2 * sum(age**k / factorial(k) * exp(-age) for k, age in enumerate(ages))

    assert_has_percentiles(cdf, times_of(MVA(open_queue([0.8], [Det(1)])))[1, 0])


@pytest.mark.parametrize("kind", [MVA, FLD])
def test_constant_service_under_sharing(kind):
    solver = kind(open_queue([0.8], [Det(1)], "PS"))
    assert times_of(solver, [5, 50, 99])[1, 0] == pytest.approx([1, 3.67, 20.4], rel=0.004)


@pytest.mark.parametrize(
    "model",
    [
        open_queue([0.5], [H2]),
        open_queue([0.6], [E2], "LCFS"),
        open_queue([0.2, 0.3], [E2, 2], "HOL", priorities=[1, 0]),
        open_queue([0.1, 0.3], [2, E2], "FCFSPRPRIO", priorities=[1, 0]),
        open_queue([0.2, 0.2], [1, 2], "SEPT"),
        open_queue([2.5], [1], servers=3),
        repair_shop([3, 2], [2, 2], servers=2),
        cycle([40], [[1], [1.2]]),
    ],
)
def test_transforms_agree_with_the_chain(model):
    solver = MVA(model)
    assert solver.respt_methods()[model.station_names()[1], "C0"] == "transform"
    for jobclass, times in enumerate(times_of(solver)[1]):
        assert times == pytest.approx(by_chain(model, (1, jobclass)), rel=1e-3)


@pytest.mark.parametrize("load", [0.01, 0.999])
def test_light_and_heavy_traffic(load):
    times = times_of(MVA(open_queue([load], [1])))[1, 0]
    assert_has_percentiles(stats.expon(scale=1 / (1 - load)).cdf, times)


@pytest.mark.parametrize("law", [Erlang(900, 900), Pareto(1.2, 1), Lognormal(0, 3), H2, Det(0.3)])
def test_a_delay_gives_its_own_law(law):
    solver = MVA(repair_shop([2], [1], think=law))
    assert_has_percentiles(law.cdf, times_of(solver)[0, 0])
    assert solver.respt_methods()["Delay", "C0"] == "service law"


@pytest.mark.parametrize("kind", [MVA, LDES])
def test_no_percentile_falls_between_the_values_of_a_discrete_law(kind):
    solver = kind(open_queue([1], [DiscreteSampler([0.5, 0.5], [1, 10])], "INF"))
    assert times_of(solver, [25, 55, 75])[1, 0] == pytest.approx([1, 10, 10], rel=1e-3)


def test_a_stiff_chain():
    """One job has the server but for blips, which take a millionth of the time."""
    model = repair_shop([1, 1], [1e-6, 1e6], "PS")
    assert_has_percentiles(stats.expon(scale=1e6).cdf, by_chain(model, (1, 0)))


@given(st.sampled_from(["FCFS", "PS", "LCFSPR"]), st.floats(0.1, 0.7), st.sampled_from([1e-9, 1e9]))
def test_curves_have_the_mean_in_any_time_unit(sched, load, unit):
    solver = MVA(open_queue([load / unit], [Erlang(2 / unit, 2)], sched))
    (curve,) = solver.cdf_respt()
    mean = curve["t"][0] + np.trapezoid(1 - curve["p"], curve["t"])
    assert mean == pytest.approx(solver.avg_respt()[1, 0], rel=1e-3)


def test_each_station_takes_its_own_method_and_the_solver_says_so(capsys):
    solver = FLD(tandem(0.5, [Exp(1), Det(3), Lognormal(-1, 1)], ["FCFS", "INF", "PS"]), verbose=True)
    assert list(solver.respt_methods().values()) == ["transform", "service law", "simulation"]
    assert "by transform at Q0; by service law at Q1; by simulation at Q2" in capsys.readouterr().out
    with pytest.raises(UnsupportedError, match="'Q2'"):
        AUTO(solver.model, "exact").cdf_respt()


def test_a_percentile_beyond_the_curve_is_refused():
    with pytest.raises(ToleranceError, match="known up to"):
        MVA(open_queue([0.5], [1])).perct_respt([100 - 1e-9])


def test_an_overloaded_queue_has_infinite_percentiles():
    assert np.isinf(times_of(MVA(open_queue([2], [1])))[1, 0]).all()
