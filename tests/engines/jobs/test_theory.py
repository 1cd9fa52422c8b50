"""LDES on one station against closed forms."""

from math import exp

import numpy as np
import pytest
from scipy import integrate, stats

import pyline as pl
from pyline import NHPP, BalkingStrategy, Det, Erlang, Exp, HyperExp, Lognormal, Pareto, Replayer
from pyline.api.qsys import erlang_b, erlang_c
from pyline.errors import InputError, UnsupportedError
from tests.engines.jobs.models import assert_covers, single_station, solve

LAWS = [
    Det(1),
    Erlang(3, 3),
    HyperExp(0.8, 2, 1 / 3),
    pl.Cox2(2, 1, 0.5),
    pl.Gamma(0.5, 2),
    Lognormal(-0.32, 0.8),
    pl.Uniform(0, 2),
    pl.Weibull(2, 1),
    Pareto(5, 0.8),
    pl.Normal(1, 0.1),
    pl.Geometric(0.8),
    pl.ScipyLaw(stats.triang(0.5, 0, 2)),
]


@pytest.mark.parametrize("law", LAWS, ids=lambda law: law.name)
def test_pollaczek_khinchine(law):
    rate = 0.6 / law.mean
    solver = solve(single_station("FCFS", [Exp(rate)], [getattr(law, "law", law)])[0])
    assert_covers(solver, "RespT", law.mean + rate * law.moment(2) / (2 * 0.4))
    assert_covers(solver, "Util", 0.6)


@pytest.mark.parametrize("discipline", ["FCFS", "LCFS", "SIRO", "LCFSPR", "LCFSPI", "SIROPR", "FB", "PS"])
def test_erlang_c_holds_for_every_order_that_is_blind_to_size(discipline):
    solver = solve(single_station(discipline, [Exp(2.4)], [Exp(1)], 3)[0])
    assert_covers(solver, "RespT", 1 + erlang_c(3, 2.4) / 0.6)
    assert_covers(solver, "Util", 0.8)


@pytest.mark.parametrize("law", [Exp(1), Det(1), Lognormal(-0.5, 1)], ids=lambda law: law.name)
def test_insensitivity(law):
    model, queue = single_station("FCFS", [Exp(4)], [law], 5)
    queue.set_capacity(5)
    loss = solve(model)
    assert_covers(loss, "Tput", 4 * (1 - erlang_b(5, 4)))
    assert_covers(loss, "ArvR", 4)
    for discipline in "PS", "LCFSPR":
        assert_covers(solve(single_station(discipline, [Exp(0.6)], [law])[0]), "QLen", 1.5)
    assert_covers(solve(single_station("PS", [Exp(2)], [law], 3)[0]), "RespT", 1 + erlang_c(3, 2))
    assert_covers(solve(single_station("INF", [Exp(50)], [law])[0]), "Util", 50)


def birth_death_mean(births, deaths):
    weights = np.cumprod([1.0] + [births(n) / deaths(n + 1) for n in range(300)])
    return weights @ np.arange(301) / weights.sum()


@pytest.mark.parametrize("discipline", ["FCFS", "LCFSPR", "SIRO"])
def test_erlang_a(discipline):
    model, queue = single_station(discipline, [Exp(6)], [Exp(1)], 5)
    queue.set_patience(model.classes[0], Exp(0.5))
    assert_covers(
        solve(model), "QLen", birth_death_mean(lambda n: 6, lambda n: min(n, 5) + 0.5 * max(n - 5, 0))
    )


def test_constant_patience():
    model, queue = single_station("FCFS", [Exp(0.8)], [Exp(1)])
    queue.set_patience(model.classes[0], Det(2))
    tail = exp(-0.2 * 2)  # Barrer (1957)
    assert_covers(solve(model), "Tput", 0.8 * (1 - 0.2 * 0.8 * tail / (1 - 0.64 * tail)))


@pytest.mark.parametrize("discipline", ["FCFS", "PS", "FB"])
def test_balking_and_load_dependence(discipline):
    model, queue = single_station(discipline, [Exp(2)], [Exp(1)])
    queue.set_balking(model.classes[0], BalkingStrategy.QUEUE_LENGTH, [(2, 4, 0.3), (5, np.inf, 0.6)])
    queue.set_load_dependence([1, 1.5, 1.8])
    truth = birth_death_mean(
        lambda n: 2 if n < 2 else 1.4 if n < 5 else 0.8, lambda n: [1, 1.5, 1.8][min(n, 3) - 1]
    )
    solver = solve(model)
    assert_covers(solver, "QLen", truth)
    assert_covers(solver, "Util", solver.avg_tput()[1] / 1.8)


@pytest.mark.parametrize("discipline", ["FCFS", "SRPT", "PS", "FB"])
def test_retrials(discipline):
    model, queue = single_station(discipline, [Exp(0.6)], [Det(1)])
    queue.set_retrial(model.classes[0], Exp(2))
    assert_covers(solve(model), "RespT", 1 + 0.6 / 0.8 + 0.6 / (2 * 0.4))  # Falin and Templeton (1997)
    queue.set_retrial(model.classes[0], Exp(2), max_attempts=0)
    assert_covers(solve(model), "Tput", 0.6 * (1 - erlang_b(1, 0.6)))


@pytest.mark.parametrize(("attempts", "throughput"), [(1, 0.25), (2, 1 / 3)])
def test_a_job_retries_only_so_often(attempts, throughput):
    model, queue = single_station("FCFS", [Det(2)], [Det(3)])
    queue.set_retrial(model.classes[0], Det(0.5), max_attempts=attempts)
    # With two attempts, jobs arriving at 2 and 4 are served from 2 and 5; the one at 6 is lost; and so on.
    assert solve(model, 20_000).avg_tput()[1, 0] == pytest.approx(throughput, rel=1e-3)


def test_priorities():
    rates, laws = np.array([0.3, 0.2]), [Det(1), Erlang(1, 2)]
    means, residuals = np.array([1, 2]), np.cumsum(rates * [law.moment(2) for law in laws]) / 2
    through = 1 - np.cumsum(rates * means)
    before = np.append(1, through[:-1])
    for discipline, truth in {
        "HOL": means + residuals[-1] / (before * through),
        "SEPT": means + residuals[-1] / (before * through),
        "FCFSPRPRIO": means / before + residuals / (before * through),
    }.items():
        assert_covers(
            solve(single_station(discipline, [Exp(rate) for rate in rates], laws)[0]), "RespT", truth
        )


def test_preemptive_repeat():
    solver = solve(single_station("LCFSPI", [Exp(0.4)], [Det(1)])[0])
    effective = (exp(0.4) - 1) / 0.4
    assert_covers(solver, "RespT", effective / (1 - 0.4 * effective))
    assert_covers(solver, "Util", 0.4 * effective)


@pytest.mark.parametrize("discipline", ["SJF", "LJF", "SRPT", "PSJF", "FB", "LRPT"])
@pytest.mark.parametrize("law", [stats.expon(), stats.uniform(0, 2)], ids=["exponential", "uniform"])
def test_size_based_orders(discipline, law):
    """The M/G/1 integrals of Harchol-Balter (2013), chapters 30 to 33."""
    rate, x = 0.7, np.linspace(0, law.isf(1e-13), 20_001)

    def up_to(values):
        return integrate.cumulative_trapezoid(values, x, initial=0)

    free, second = 1 - rate * up_to(x * law.pdf(x)), up_to(x**2 * law.pdf(x))
    truncated, free_of_truncated = second + x**2 * law.sf(x), 1 - rate * up_to(law.sf(x))
    by_size = {
        "SJF": x + rate * second[-1] / (2 * free**2),
        "LJF": x + rate * second[-1] / (2 * (2 - rate - free) ** 2),
        "SRPT": up_to(1 / free) + rate * truncated / (2 * free**2),
        "PSJF": x / free + rate * second / (2 * free**2),
        "FB": x / free_of_truncated + rate * truncated / (2 * free_of_truncated**2),
        "LRPT": x / (1 - rate) + rate * second[-1] / (2 * (1 - rate) ** 2),
    }
    solver = solve(single_station(discipline, [Exp(rate)], [law])[0])
    assert_covers(solver, "RespT", up_to(by_size[discipline] * law.pdf(x))[-1])
    assert_covers(solver, "Util", rate)


def test_ssa_follows_jobs_under_srpt():
    solver = pl.SSA(single_station("SRPT", [Exp(0.8)], [Exp(1)])[0], seed=1, verbose=False)
    assert_covers(solver, "RespT", 2.35277, widest=0.011)


def test_random_order_has_the_right_variance():
    """Its second moment of waiting is that of FCFS over 1 - load / 2 (Takacs, 1963)."""
    probabilities, times = solve(single_station("SIRO", [Exp(0.7)], [Det(1)])[0], 10**6).cdf_respt()[1][0].T
    wait = 0.7 / 0.6
    expected = (2 * wait**2 + 0.7 / 0.9) / (1 - 0.35)
    assert np.diff(probabilities, prepend=0) @ (times - 1) ** 2 == pytest.approx(expected, rel=0.04)


def test_percentiles_of_response_time():
    solver = solve(single_station("FCFS", [Exp(0.5)], [Exp(1)])[0])
    assert solver.perct_respt([50, 95])[1, 0] == pytest.approx(-2 * np.log([0.5, 0.05]), rel=0.02)


@pytest.mark.parametrize(
    ("discipline", "law", "truth"), [("FCFS", Det(1), 1 + 0.7 / 0.6), ("PS", Lognormal(-0.32, 0.8), 1 / 0.3)]
)
def test_intervals_cover_the_truth_95_times_in_100(discipline, law, truth):
    model, runs = single_station(discipline, [Exp(0.7)], [law])[0], 200
    bounds = (solve(model, 40_000, seed=seed).confidence_intervals()["RespT"] for seed in range(runs))
    covered = sum(low[1, 0] <= truth <= high[1, 0] for low, high in bounds)
    assert stats.binom.ppf(0.002, runs, 0.95) <= covered <= stats.binom.isf(0.002, runs, 0.95)


def test_constant_times_are_exact():
    model, queue = single_station("FCFS", [Det(0.1)], [Det(0.1)])
    queue.set_capacity(1)
    solver = solve(model, 10_000)
    assert [solver.avg_respt()[1, 0], solver.avg_tput()[1, 0]] == pytest.approx([0.1, 10], rel=1e-10)


def test_a_replayer_keeps_its_order_across_refills():
    solver = solve(single_station("FCFS", [Replayer([9, 1, 1])], [Replayer([4, 1, 2])])[0], 64 * 3000)
    assert solver.avg_respt()[1, 0] == pytest.approx((4 + 4 + 5) / 3, rel=1e-3)


@pytest.mark.parametrize("start", [0, 4])
def test_time_varying_arrivals(start):
    arrivals = NHPP(start + np.array([0, 2, 4]), [30, 10])
    solver = solve(
        single_station("INF", [arrivals], [Det(1)])[0], timespan=[0, 6], timestep=0.5, replications=100
    )
    queue = solver.tran_avg().QNt[1][0]
    truth = np.interp(queue.t, range(7), [0, 30, 30, 10, 10, 30, 30])
    assert (abs(queue.metric - truth) <= 4 * np.sqrt(truth / 100)).all()


def test_a_cyclic_server_schedule():
    model, queue = single_station("FCFS", [Det(4)], [Det(1.5)])
    queue.set_server_schedule([0, 1, 3, 4], [1, 0, 1], cyclic=True)
    assert solve(model, 1000).avg_respt()[1, 0] == pytest.approx(3.5)
    queue.set_server_schedule([0, 1, 3, 4], [1, 0, 1], cyclic=True, end_of_shift="exhaustive")
    assert solve(model, 1000).avg_respt()[1, 0] == pytest.approx(1.5)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_no_time_scale_is_hidden(unit):
    def queue_length(scale):
        return solve(single_station("PS", [Exp(0.5 / scale)], [Erlang(2 / scale, 2)])[0], 20_000).avg_qlen()

    assert queue_length(unit) == pytest.approx(queue_length(1), rel=1e-6)


def test_times_that_cannot_be_used_are_named():
    with pytest.raises(InputError, match=r"Normal law at node 'queue'.*negative"):
        solve(single_station("FCFS", [Exp(0.5)], [pl.Normal(1, 1)])[0]).avg()
    with pytest.raises(InputError, match="all 3 values"):
        solve(single_station("FCFS", [Exp(0.5)], [Replayer([1, 1, 1], loop=False)])[0]).avg()
    model, queue = single_station("FCFS", [Exp(0.5)], [Exp(1)])
    queue.set_patience(model.classes[0], NHPP([0, 1], [1]))
    with pytest.raises(InputError, match=r"patience at node 'queue'.*NHPP"):
        solve(model).avg()
    with pytest.raises(UnsupportedError, match=r"MAP service.*SRPT"):
        solve(single_station("SRPT", [Exp(0.5)], [pl.MMPP2(1, 4, 0.1, 0.3)])[0]).avg()
