"""Queues with retrials or reneging, given as matrices or as models."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate

from conformance.qsys.matrix_inputs import bursty
from pyline import (
    CTMC,
    MAP,
    Det,
    Erlang,
    Exp,
    Gamma,
    Network,
    OpenClass,
    Pareto,
    Queue,
    SchedStrategy,
    Sink,
    Source,
    Uniform,
)
from pyline.api import qsys
from pyline.errors import InputError, LimitError, UnstableError, UnsupportedError
from pyline.numerics.markov import stationary


def one_queue(arrivals, service, servers, patience=None, retrial=None, capacity=None):
    model = Network("queue")
    source, queue, sink = Source(model, "in"), Queue(model, "queue", SchedStrategy.FCFS), Sink(model, "out")
    jobs = OpenClass(model, "jobs")
    source.set_arrival(jobs, arrivals)
    queue.set_service(jobs, service)
    queue.set_number_of_servers(servers)
    if patience:
        queue.set_patience(jobs, patience)
    if retrial:
        queue.set_retrial(jobs, retrial)
    if capacity:
        queue.set_capacity(capacity)
    model.link(Network.serial_routing(source, queue, sink))
    return model


def length_and_throughput(model):
    result = qsys.solver_mam_retrial(model.get_struct())
    return result[0][1, 0], result[3][1, 0]


def retrial(rate, params, **options):
    service = {"beta": [1, 0], "S": Erlang(2, 2).D0}
    return qsys.qsys_bmapphnn_retrial({"D0": -rate, "D1": rate}, service, 1, params, options)


@pytest.mark.parametrize("load", [1e-9, 0.5, 0.995])
def test_one_server_gives_the_retrial_form_of_pollaczek_khinchine(load):
    exact = load**2 * (0.75 + 1 / 0.3) / (1 - load)  # Falin and Templeton (1997)
    assert retrial(load, {"alpha": 0.3}).L_orbit == pytest.approx(exact, rel=1e-9)


def test_slow_retrials_fill_a_large_orbit_and_slower_ones_are_refused():
    assert retrial(0.5, {"alpha": 1e-5}).L_orbit == pytest.approx(0.5 * (0.75 + 1e5), rel=1e-9)
    with pytest.raises(LimitError, match="MaxDim"):
        retrial(0.5, {"alpha": 1e-9})


@pytest.mark.parametrize(("servers", "load", "phases"), [(1000, 0.99, 1), (100_000, 0.5, 1), (20, 0.8, 2)])
def test_many_servers_with_quick_retrials_are_a_queue(servers, load, phases):
    rate, law = servers * load, Erlang(phases, phases)
    arrivals, service = {"D0": -rate, "D1": rate}, {"beta": law.alpha, "S": law.D0}
    result = qsys.qsys_bmapphnn_retrial(arrivals, service, servers, {"alpha": 1e12})
    wait = qsys.qsys_mapphc(-rate, rate, law.alpha, law.D0, servers).meanWaitingTime if load > 0.5 else 0
    assert (result.L_orbit, result.N_server) == pytest.approx((rate * wait, rate), rel=1e-8)


def test_batches_join_a_finite_orbit_as_in_the_chain():
    sizes, servers, top = [1, 2, 4], 2, 5
    rates = np.zeros((top + 1, servers + 1) * 2)
    for orbit, busy in np.ndindex(top + 1, servers + 1):
        moves = rates[orbit, busy]
        for size in sizes:
            moves[min(orbit + max(busy + size - servers, 0), top), min(busy + size, servers)] += 0.2
        moves[orbit, busy - 1] += busy
        moves[orbit - 1, busy] += 0.1 * orbit
        if busy < servers:
            moves[orbit - 1, busy + 1] += 0.7 * orbit
    arrivals = {"D0": -0.6, "D1": 0.2, "D2": 0.2, "D3": 0, "D4": 0.2}
    result = qsys.qsys_bmapphnn_retrial(
        arrivals, {}, servers, {"alpha": 0.7, "gamma": 0.1}, {"MaxLevel": top}
    )
    assert_allclose(result.stationary_dist.ravel(), stationary(rates.reshape(18, 18)), rtol=1e-12)


def test_rejecting_every_blocked_job_gives_erlang_b():
    assert retrial(3, {"p": 1}).utilization == pytest.approx(0.75)


def test_an_orbit_that_retries_as_a_whole_has_less_capacity():
    assert retrial(0.45, {"alpha": 0.5}, RetrialPolicy="CONSTANT").throughput == pytest.approx(0.45)
    with pytest.raises(UnstableError):
        retrial(0.5, {"alpha": 0.5}, RetrialPolicy=2)
    with pytest.raises(UnstableError):
        retrial(1, {})


def test_options_are_checked():
    with pytest.raises(LimitError, match="MaxDim"):
        retrial(0.99, {}, MaxDim=1000)
    with pytest.raises(InputError, match="Did you mean 'alpha'"):
        retrial(0.5, {"alfa": 1})


@pytest.mark.parametrize(
    "options", [{"patience": Exp(0.7)}, {"retrial": Exp(0.7)}], ids=["reneging", "retrial"]
)
def test_a_finite_queue_agrees_with_the_chain_solver(options):
    model = one_queue(MAP(*bursty(2)), Exp(1), 2, capacity=7, **options)
    solver = CTMC(model, cutoff=7)
    assert_allclose(
        length_and_throughput(model), [solver.avg_qlen()[1, 0], solver.avg_tput()[1, 0]], rtol=1e-9
    )


@pytest.mark.parametrize(("rate", "servers"), [(1e-6, 1), (2.5, 3), (150, 20)])
def test_the_fluid_method_agrees_with_the_chain(rate, servers):
    found, exact = (one_queue(MAP(*bursty(rate)), Exp(1), servers, law) for law in (Gamma(1, 2), Exp(0.5)))
    assert_allclose(length_and_throughput(found), length_and_throughput(exact), rtol=1e-8)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
@pytest.mark.parametrize("law", [Det, lambda mean: Uniform(0, 2 * mean), lambda mean: Pareto(1.5, mean / 3)])
def test_general_patience_gives_the_formula_of_baccelli_and_hebuterne(law, unit):
    def mean_of(reward):
        def weighted(x):
            return reward(x) * 1.2 * np.exp(1.2 * law(1).limited_mean(x) - x)

        return integrate.quad(weighted, 0, 60, points=[1 / 3, 1, 2], epsrel=1e-11)[0]

    total = 1 + mean_of(lambda x: 1)
    jobs, throughput = length_and_throughput(one_queue(Exp(1.2 * unit), Exp(unit), 1, law(1 / unit)))
    assert throughput / unit == pytest.approx(1 - 1 / total, rel=1e-8)
    assert jobs == pytest.approx(1 - 1 / total + 1.2 * mean_of(law(1).limited_mean) / total, rel=1e-8)


def test_models_that_do_not_qualify_say_why():
    sn = one_queue(Exp(1), Erlang(4, 2), 1, Exp(1)).get_struct()
    assert "exponential" in qsys.detect_reneging_topology(sn)[1].error_msg
    assert "no retrials" in qsys.qsys_is_retrial(sn)[1].error_msg
    with pytest.raises(UnsupportedError, match="LDES"):
        qsys.solver_mam_retrial(sn)
    with pytest.raises(InputError, match="get_struct"):
        qsys.has_reneging_patience(Network("model"))


def test_the_analyzer_shows_each_step():
    analyzer = qsys.RetrialQueueAnalyzer(one_queue(Exp(0.5), Erlang(2, 2), 1, retrial=Exp(0.3)).get_struct())
    arrivals, service = analyzer.extract_bmap(), analyzer.extract_ph_service()
    assert analyzer.detect_queue_type() is qsys.QueueType.RETRIAL
    assert (arrivals.arrival_rate, service.mean, service.scv) == pytest.approx((0.5, 1, 0.5))
    blocks = analyzer.build_qbd_statespace(arrivals, service, analyzer.extract_retrial_parameters())
    assert_allclose((blocks.A0 + blocks.A1 + blocks.A2).sum(axis=1), 0, atol=1e-15)
    assert blocks.get_level_phase(blocks.get_state_index(4, 2)) == (4, 2)
    assert analyzer.analyze().L_orbit == pytest.approx(retrial(0.5, {"alpha": 0.3}).L_orbit)


def test_regimes_follow_the_whole_law():
    law = Erlang(4, 2)
    boundaries, chances, _ = qsys.convert_patience_to_regimes(list(law.representation))
    assert_allclose(boundaries, np.arange(11) / 2)
    assert chances[2] == pytest.approx(law.cdf(0.75))
