"""The matrix-analytic formulas against chains solved by brute force, and against their special cases."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, stats

from conformance.qsys.matrix_inputs import ERLANG, bursty, random_map, random_ph
from pyline import ggk
from pyline.api import qsys
from pyline.distributions import MAP, PH, Det, Erlang, Exp, Gamma, Lognormal, Pareto, Uniform
from pyline.errors import InputError, LimitError, UnstableError, UnsupportedError
from pyline.numerics.markov import stationary

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
seeds = st.integers(0, 10_000).map(np.random.default_rng)
LOADS = [1e-9, 0.3, 0.9999]


def poisson(rate):
    return [[-rate]], [[rate]]


def one_class(process, law, **options):
    return qsys.qsys_mmapgk1([*process, process[1]], [law], **options)


@given(seeds)
def test_correlated_service_matches_the_truncated_chain(rng):
    (D0, D1), (S0, S1), size = random_map(rng, 0.3), random_map(rng, 1, 3), 150
    up, busy = sparse.eye_array(size, k=1), sparse.diags_array([0.0] + [1.0] * (size - 1))
    moves = [
        (sparse.eye_array(size), D0, np.eye(3)),
        (up, D1, np.eye(3)),
        (busy, np.eye(2), S0),
        (up.T, np.eye(2), S1),
    ]
    chances = (
        stationary(sum(sparse.kron(a, np.kron(b, c)) for a, b, c in moves)).reshape(size, -1).sum(axis=1)
    )
    result = qsys.qsys_mapmap1(D0, D1, S0, S1)
    assert_allclose(result.queueLengthDist, chances[:100], atol=1e-10)
    assert_allclose(result.queueLengthMoments, [chances @ np.arange(size) ** k for k in (1, 2, 3)], rtol=1e-7)
    assert result.meanQueueLength == pytest.approx(0.3 * result.meanSojournTime, rel=1e-11)


@pytest.mark.parametrize("load", LOADS)
@pytest.mark.parametrize("process", [bursty, lambda rate: qsys.ph_to_map(ERLANG[0], ERLANG[1] * rate)])
def test_four_methods_agree_on_one_server(process, load):
    arrivals = process(load)
    wait = qsys.qsys_mapph1(*arrivals, *ERLANG).meanWaitingTime
    moments = qsys.qsys_mapphc(*arrivals, *ERLANG, 1).waitingTimeMoments
    assert_allclose(moments[0], wait, rtol=1e-9)
    for law, floor in (Erlang(2, 2), 0), (Gamma(2, 0.5), 1e-15 * load):  # eigenvectors round at this level
        assert_allclose(one_class(arrivals, law).waitMoments[0], moments, rtol=1e-9, atol=floor)
    constant = qsys.qsys_mapd1(*arrivals, 1)["mean_waiting_time"]
    assert_allclose(one_class(arrivals, Det(1)).meanWaitingTime, constant, rtol=1e-8)


@pytest.mark.parametrize("load", LOADS)
@pytest.mark.parametrize("servers", [1, 3, 1000])
def test_poisson_arrivals_give_erlang_c(servers, load):
    rate = load * servers
    wait = qsys.erlang_c(servers, rate) / (servers - rate)
    found = [
        qsys.qsys_mapmc(*poisson(rate), 1, servers).meanWaitingTime,
        qsys.qsys_phmc([1], [[-rate]], 1, servers)["mean_waiting_time"],
    ]
    assert_allclose(found, wait, rtol=1e-9, atol=1e-290)
    times = np.array([0, 0.1, 1, 20]) / (servers - rate)
    tail = qsys.qsys_mapphc(*poisson(rate), [1], [[-1]], servers, w_points=times).waitingTimeCCDF
    assert_allclose(
        tail, qsys.erlang_c(servers, rate) * np.exp((rate - servers) * times), rtol=1e-8, atol=1e-280
    )


@pytest.mark.parametrize("load", [0.98, 0.9999])
def test_a_hundred_thousand_servers(load):
    rate, servers = load * 100_000, 100_000
    found = qsys.qsys_phmc([1], [[-rate]], 1, servers)["mean_waiting_time"]
    assert_allclose(found, qsys.erlang_c(servers, rate) / (servers - rate), rtol=1e-8)


@pytest.mark.parametrize(
    ("rate", "servers"), [(1e-9, 1), (0.9999, 1), (0.5, 4), (3.99, 4), (180, 200), (195, 200)]
)
def test_constant_service_by_walk_series_and_roots(rate, servers):
    walk = qsys.qsys_mapdc(*poisson(rate), 1, servers)["mean_waiting_time"]
    assert_allclose(qsys.qsys_mdc_crommelin(rate, 1, servers)["mean_waiting_time"], walk, rtol=1e-9)


def test_the_series_and_the_roots_meet_at_a_hundred_thousand_servers():
    rates = 99_553.45 + np.array([-1.5, -0.5, 0.5, 1.5])
    logs = [math.log(qsys.qsys_mdc_crommelin(rate, 1, 100_000)["mean_waiting_queue"]) for rate in rates]
    assert abs(np.diff(logs, 3)[0]) < 1e-7


@pytest.mark.parametrize(("load", "servers"), [(0.95, 101), (0.5, 100_000), (0.998, 100_000)])
def test_the_distributions_of_many_constant_servers_give_the_mean(load, servers):
    result = qsys.qsys_mapdc(*poisson(load * servers), 1, servers, max_num_comp=100_000)
    chances = result["queue_length_dist"]
    assert chances @ np.arange(len(chances)) == pytest.approx(result["mean_queue_length"], rel=1e-9)
    assert result["waiting_time_dist"][[0, -1]] == pytest.approx([chances[:servers].sum(), 1])


def test_even_arrivals_are_the_limit_of_erlang_arrivals():
    waits = [
        qsys.qsys_phmc(np.eye(k)[0], Erlang(2.4 * k, k).D0, 1, 3)["mean_waiting_time"] for k in (100, 200)
    ]
    assert qsys.qsys_dmc(2.4, 1, 3)["mean_waiting_time"] == pytest.approx(2 * waits[1] - waits[0], rel=1e-4)


def test_waits_before_a_constant_service_by_two_methods():
    walk = qsys.qsys_mapd1(*bursty(0.7), 1, num_steps=4)["waiting_time_dist"][:12]
    assert_allclose(one_class(bursty(0.7), Det(1), w_points=np.arange(12) / 4).waitCDF[0], walk, atol=2e-8)


@pytest.mark.parametrize("law", [Uniform(0, 2), Lognormal(-0.5, 1), Pareto(2.5, 0.6)], ids=repr)
def test_general_service_gives_takacs_moments(law):
    first = 0.5 * law.moment(2) / (2 * (1 - 0.5 * law.mean))
    second = 2 * first**2 + 0.5 * law.moment(3) / (3 * (1 - 0.5 * law.mean))
    disguised = np.array([[-1.5, 1], [1, -1.5]]), 0.5 * np.eye(2)  # Poisson, in two phases
    assert_allclose(one_class(disguised, law, num_w_moms=2).waitMoments[0], [first, second], rtol=1e-9)


@pytest.mark.parametrize("scv", [0, 1e-5, 0.0099, 0.05, 0.7, 1 - 1e-12, 1 + 1e-7, 40])
def test_a_fit_to_two_moments_gives_pollaczek_khinchine(scv):
    result = qsys.qsys_mapg1(*poisson(0.8), [1, 1 + scv])
    assert_allclose([result.meanQueueLength, result.queueLengthMoments[0]], 0.8 + 1.6 * (1 + scv), rtol=1e-9)
    assert result.queueLengthDist[0] == pytest.approx(0.2)


def test_a_fit_to_three_moments_gives_the_second_moment():
    assert qsys.qsys_mapg1(*poisson(0.5), [1, 3, 20]).sojournTimeMoments[1] == pytest.approx(4.5 + 20 / 3 + 6)


@given(seeds, st.integers(1, 12), st.sampled_from([0.2, 1, 30]))
def test_a_finite_buffer_conserves_jobs_however_service_is_described(rng, room, load):
    arrivals = random_map(rng, load)
    result = qsys.qsys_mapg1k(*arrivals, {"type": "ph", "alpha": ERLANG[0], "T": ERLANG[1]}, room)
    assert result["throughput"] == pytest.approx(load * (1 - result["lossProbability"]), rel=1e-10)
    for service in {"type": "gamma", "alpha": 2, "theta": 0.5}, {"type": "density", "pdf": Gamma(2, 0.5).pdf}:
        assert_allclose(
            qsys.qsys_mapg1k(*arrivals, service, room)["plevel"], result["plevel"], rtol=1e-8, atol=1e-12
        )


def test_a_large_buffer_is_an_unlimited_one():
    limited = qsys.qsys_mapg1k(*bursty(0.7), {"type": "det", "d": 1}, 3000)["plevel"]
    assert_allclose(limited[:40], qsys.qsys_mapd1(*bursty(0.7), 1)["queue_length_dist"][:40], rtol=1e-9)


def test_a_heavy_tail_in_a_buffer_with_modulated_arrivals():
    pdf, disguised = stats.pareto(1.5, scale=1 / 3).pdf, (np.array([[-1.8, 1], [1, -1.8]]), 0.8 * np.eye(2))
    found = qsys.qsys_mapg1k(*disguised, {"type": "density", "pdf": pdf}, 2)["lossProbability"]
    assert found == pytest.approx(0.277732, abs=1e-6)


@pytest.mark.parametrize(("pdf", "end", "mean"), [(lambda t: 0.5, 2, 1), (lambda t: math.exp(-t), 5, 1)])
def test_the_end_of_a_density_cuts_off_no_mass(pdf, end, mean):
    assert qsys.qsys_mg1k_loss(0.5, pdf, 1, end)[1:] == pytest.approx((0.5 * mean, 1 / 3))


@given(seeds, st.integers(1, 30))
def test_poisson_batches_give_the_closed_form(rng, largest):
    rates, sizes = rng.uniform(0.1, 1, largest), np.arange(1, largest + 1)
    mu = rates @ sizes / 0.9
    result = qsys.qsys_bmapm1([[[-rates.sum()]], *rates[:, None, None]], mu)
    assert result["meanQueueLength"] == pytest.approx(rates @ (sizes**2 + sizes) / (0.2 * mu), rel=1e-10)
    assert result["levelProb"][0, 0] == pytest.approx(0.1)
    assert 0 <= result["truncError"] <= 1.01e-10


@given(seeds)
def test_the_wait_of_several_servers_integrates_to_its_mean(rng):
    arrivals, service = random_map(rng, 2.0), random_ph(rng, 1.0)
    times, weights = np.polynomial.laguerre.laggauss(60)
    result = qsys.qsys_mapphc(*arrivals, *service, 3, w_points=times / 4)
    assert (weights * np.exp(times)) @ result.waitingTimeCCDF / 4 == pytest.approx(
        result.meanWaitingTime, rel=1e-4
    )
    assert result.queueLengthDist @ np.arange(len(result.queueLengthDist)) == pytest.approx(
        result.meanQueueLength
    )


def test_overload_gives_infinity_where_the_result_has_room_for_it():
    assert qsys.qsys_mapm1(*poisson(1), 1).meanQueueLength == math.inf
    assert qsys.qsys_mapmc(*poisson(2), 1, 2).meanWaitingTime == math.inf
    for result in qsys.qsys_dmc(2, 1, 2), qsys.qsys_mdc_crommelin(2, 1, 2), qsys.qsys_phm1([1], [[-2]], 1):
        assert result["mean_queue_length"] == math.inf
    with pytest.raises(UnstableError, match="load"):
        qsys.qsys_mapd1(*poisson(1), 1)


@pytest.mark.parametrize("rate", [0.1, 0.7, 3.3, 49])
def test_a_load_of_one_is_overload_however_it_rounds(rate):
    gaps = [0.3, 0.7], np.diag([-0.3 * rate, -0.7 * rate])
    assert qsys.qsys_phph1(*gaps, [1], [[-rate / 2]]).meanWaitingTime == math.inf
    assert qsys.qsys_phmc(*gaps, rate / 6, 3)["mean_waiting_time"] == math.inf
    assert qsys.qsys_mdc_crommelin(3 * rate, 1 / rate, 3)["mean_waiting_time"] == math.inf
    with pytest.raises(UnstableError):
        qsys.qsys_mapd1(*poisson(rate), 1 / rate)


def test_a_renewal_pair_may_be_typed_with_seven_digits():
    pair = [np.diag([-1, -3]), [[0.3333333, 0.6666667], [1, 2]]]
    assert one_class(poisson(0.9), pair).meanWaitingTime == pytest.approx(0.9 * 11 / 27 / 0.5, rel=1e-6)


def test_no_arrivals_give_the_limit():
    result = qsys.qsys_mapph1(*poisson(0), *ERLANG)
    assert (result.meanQueueLength, result.meanWaitingTime) == (0, 0)
    assert result.sojournTimeMoments == pytest.approx([1, 1.5, 3])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: qsys.qsys_mapm1([[-1]], [[2]], 3), InputError, "D0 \\+ D1 must sum to zero"),
        (lambda: qsys.qsys_mapm1(-np.eye(2), np.eye(2), 3), InputError, "closed classes"),
        (lambda: qsys.qsys_mapm1([[-1, 1]], [[1]], 3), InputError, "D0 must be a square"),
        (lambda: qsys.qsys_phm1([1, 0], [[-1, 1], [1, -1]], 3), InputError, "never ends"),
        (lambda: qsys.qsys_phm1([0.5, 0.4], -np.eye(2), 3), InputError, "alpha must sum to 1"),
        (lambda: qsys.qsys_mapg1(*poisson(0.1), [1, 0.5]), InputError, "service_moments"),
        (lambda: qsys.qsys_mapg1k(*poisson(1), {"type": "gama"}, 3), InputError, "Did you mean 'gamma'"),
        (lambda: qsys.qsys_mg1k_loss(1, lambda t: 2 * np.exp(-t), 3), InputError, "service_pdf"),
        (lambda: one_class(poisson(0.1), list(bursty(1))), UnsupportedError, "correlated"),
        (lambda: qsys.qsys_mapphc(*poisson(1), *ERLANG, 2, num_w_moms=200), LimitError, "num_w_moms"),
        (lambda: qsys.qsys_mapphc(*poisson(1), *ERLANG, 2, w_points=[[1, 2], [3]]), InputError, "w_points"),
        (lambda: qsys.convert_patience_to_regimes({"rate": 1}, 5), InputError, "options"),
        (lambda: qsys.ph_to_map([1, 0], [[-1, 1], [1, -1]]), InputError, "never ends"),
        (lambda: qsys.ph_to_map([1, 0], [[1, -2], [0, -1]]), InputError, "diagonal"),
        (lambda: qsys.qsys_mapphc(*poisson(1), *ERLANG, 100_000), LimitError, "phases"),
        (lambda: qsys.qsys_mapg1k(*poisson(1), {"type": "det", "d": 1}, 10**9), LimitError, "smaller K"),
        (lambda: qsys.qsys_mapdc(*poisson(9e6), 1, 10**7), LimitError, "simulate"),
    ],
)
def test_refusals_say_why(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_results_with_functions_can_be_pickled():
    waits = pickle.loads(pickle.dumps(one_class(poisson(0.5), Exp(1))))
    assert_allclose(waits.waitLST(1), 0.5 + 0.5 / 3)
    shared = pickle.loads(pickle.dumps(qsys.qsys_mg1_ps(0.5, *ERLANG)))
    assert shared["lstCond"](0, 2.0) == pytest.approx(1)


def test_long_overloaded_spells_lose_no_accuracy():
    D1 = np.diag([1.5, 0.1])
    arrivals = np.array([[-1e-6, 1e-6], [1e-6, -1e-6]]) - D1, D1
    exact = qsys.qsys_mapm1(*arrivals, 1).meanWaitingTime
    assert_allclose(one_class(arrivals, Exp(1)).meanWaitingTime, exact, rtol=2e-9)


def test_waits_at_two_constant_servers_agree_with_simulation():
    arrivals = MAP(*bursty(1.2)).sample(200_000, 1).cumsum()
    waits = ggk.simulate(arrivals, np.ones(len(arrivals)), 2).completion - arrivals - 1
    exact = qsys.qsys_mapdc(*bursty(1.2), 1, 2, num_steps=2)
    assert_allclose(
        (waits[:, None] <= np.arange(6) / 2 + 1e-7).mean(axis=0), exact["waiting_time_dist"][:6], atol=0.01
    )
    assert waits.mean() == pytest.approx(exact["mean_waiting_time"], rel=0.04)


def test_laws_and_formulas_forgive_the_same_typing():
    D0, D1, alpha = [[-2.3, 0.3], [0.2, -0.7333333]], [[2, 0], [0, 8 / 15]], [0.3333333, 0.6666666]
    law = MAP(D0, D1)
    assert np.abs((law.D0 + law.D1).sum(axis=1)).max() < 1e-15
    assert qsys.qsys_mapm1(D0, D1, 2).utilization == pytest.approx(law.rate / 2, rel=1e-13)
    assert qsys.qsys_phm1(alpha, D0, 2)["utilization"] == pytest.approx(PH(alpha, D0).rate / 2, rel=1e-13)
    for build in MAP, lambda *matrices: qsys.qsys_mapm1(*matrices, 2):
        with pytest.raises(InputError, match=r"row 1 of D0 \+ D1"):
            build([[-2.3, 0.3], [0.2, -0.73333]], D1)
