"""Runs that have not settled: growth, drift, correlation, long tails and several steady states."""

import warnings
from math import inf, log

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pyline as pl
from pyline import CTMC, JMT, LDES, SSA, ClosedClass, Delay, Exp, HyperExp, Network, Pareto, Queue, ggk
from pyline.errors import ToleranceError
from pyline.model.stability import unstable_queues
from pyline.solvers import simulation
from tests.engines.jobs.models import assert_covers
from tests.engines.markov.models import open_queue

H2 = HyperExp.fit_mean_and_scv(1, 10)
H2_QUEUE = 0.95 + 0.95**2 * 11 / (2 * 0.05)  # at load 0.95, by Pollaczek and Khinchine


def tandem(first, last_rate=1.0):
    """Poisson arrivals at rate 5, a quick station of the given kind, and then a queue."""
    model = Network("tandem")
    source, quick = pl.Source(model, "in"), (Delay if first == "immediate" else Queue)(model, "quick")
    last, sink, jobs = Queue(model, "last"), pl.Sink(model, "out"), pl.OpenClass(model, "jobs")
    source.set_arrival(jobs, Exp(5))
    quick.set_service(jobs, pl.Immediate() if first == "immediate" else Exp(10))
    last.set_service(jobs, Exp(last_rate))
    if first == "capacity":
        quick.set_capacity(7)
    elif first == "patience":
        quick.set_patience(jobs, Exp(1))
    elif first == "balking":
        quick.set_balking(jobs, pl.BalkingStrategy.QUEUE_LENGTH, [(3, inf, 0.5)])
    model.link(Network.serial_routing(source, quick, last, sink))
    return model


def closed(routes, population=3):
    """A delay and queues, all of rate 1, with a row of routing probabilities each."""
    model = Network("closed")
    stations = [Delay(model, "start"), *(Queue(model, f"q{i}") for i in range(1, len(routes)))]
    jobs = ClosedClass(model, "jobs", population, stations[0])
    routing = model.init_routing_matrix()
    for station, row in zip(stations, routes, strict=True):
        station.set_service(jobs, Exp(1))
        for target, chance in zip(stations, row, strict=True):
            routing.set(jobs, jobs, station, target, chance)
    model.link(routing)
    return model


def parting(chance, population=3):
    return closed([[0, chance, 1 - chance], [0, 1, 0], [0, 0, 1]], population)


def long_cycle():
    return Network.cyclicPs([10_000], [[1], [1.1], [1]])


def assert_unsettled(solver):
    assert not solver.result.details["settled"]
    assert solver.result.details["precision"] == inf
    assert "not settled" in solver.result.note
    assert solver.half_widths()["QLen"][1, 0] == inf
    low, high = solver.confidence_intervals()["QLen"]
    assert (low[1, 0], high[1, 0]) == (0, inf)


@pytest.mark.parametrize("first", ["capacity", "balking", "patience", "immediate"])
@pytest.mark.parametrize(("solver", "samples"), [(LDES, None), (LDES, 20_000), (SSA, None), (JMT, None)])
def test_a_queue_that_keeps_growing_is_infinite(solver, samples, first):
    run = solver(tandem(first), seed=1, **({"samples": samples} if samples else {}))
    assert run.avg_qlen()[2, 0] == run.avg_respt()[2, 0] == inf
    assert run.avg_qlen()[1, 0] < 2
    assert "unstable at node 'last'" in run.result.note
    assert_covers(run, "Tput", 1, station=2)


def test_the_traffic_equations_see_through_an_immediate_delay():
    with warnings.catch_warnings(action="error"):
        assert unstable_queues(tandem("immediate").struct()).ravel().tolist() == [False, False, True]


@pytest.mark.parametrize("solver", [LDES, SSA])
def test_slow_growth_is_found_and_heavy_traffic_is_not_taken_for_it(solver):
    assert solver(tandem("capacity", 4.9), seed=1).avg_qlen()[2, 0] == inf  # 4.98 get through
    assert_covers(solver(tandem("immediate", 5.1), seed=1, precision=0.2), "QLen", 50, station=2, widest=0.2)


@pytest.mark.parametrize("solver", [LDES, SSA])
def test_percentiles_and_probabilities_of_a_growing_queue(solver):
    model = tandem("capacity")
    run = solver(model, seed=1)
    assert run.perct_respt([50])[2, 0] == inf
    assert run.prob_aggr(model.stations[2], [0]) == 0
    assert run.prob_aggr(model.stations[1], [0]) == pytest.approx(0.5 / (1 - 0.5**8), rel=0.02)


@pytest.mark.parametrize(
    ("solver", "options"), [(LDES, {}), (SSA, {"precision": 0.2}), (JMT, {"precision": 0.2})]
)
def test_a_large_closed_network_starts_near_its_steady_state(solver, options):
    run = solver(long_cycle(), seed=1, **options)
    assert run.result.details["settled"]
    assert_covers(run, "QLen", 10, station=0, widest=0.2)


def test_percentiles_and_probabilities_of_a_large_closed_network():
    model = long_cycle()
    run = LDES(model)
    assert run.prob_aggr(model.stations[0], [0]) == pytest.approx(1 / 11, rel=0.05)
    model = Network.cyclicFcfs([10_000], [[1], [2], [1]])  # the first is an M/M/1 queue at load 0.5
    assert_allclose(LDES(model).perct_respt([50, 90])[0, 0], [2 * log(2), 2 * log(10)], rtol=0.02)


@pytest.mark.parametrize("solver", [LDES, SSA, JMT])
def test_a_run_of_set_length_that_drifts_has_unbounded_intervals(solver):
    assert_unsettled(solver(open_queue([1.5], [1], capacity=10**6), samples=50_000, seed=1))


@pytest.mark.parametrize("seed", range(10))
def test_a_run_too_short_for_its_load_has_not_settled_however_calm_it_looks(seed):
    assert_unsettled(SSA(open_queue([0.99], [1]), samples=200_000, seed=seed))


def test_regular_traffic_settles_at_once_whatever_its_load():
    assert_covers(LDES(open_queue([pl.Det(1)], [pl.Det(0.999)]), samples=20_000), "QLen", 0.999)


def test_percentiles_of_a_run_that_has_not_settled(monkeypatch):
    model = open_queue([1.5], [1], capacity=10**6)
    with pytest.warns(RuntimeWarning, match="has not settled"):
        LDES(model, samples=50_000).perct_respt([50])
    monkeypatch.setattr(simulation, "SAMPLE_BUDGET", 300_000)
    assert_unsettled(LDES(model))
    with pytest.raises(ToleranceError, match="has not settled"):
        LDES(model).perct_respt([50])


def test_without_samples_a_run_goes_on_until_it_has_settled():
    run = LDES(open_queue([0.95], [H2]))
    assert run.result.details["settled"]
    assert run.sample_count() > 1_000_000
    assert_covers(run, "QLen", H2_QUEUE, widest=0.2)


@pytest.mark.parametrize(
    ("solver", "load", "service", "truth"),
    [(LDES, 0.95, H2, H2_QUEUE), (SSA, 0.95, H2, H2_QUEUE), (LDES, 0.7, Pareto(2.5, 0.6), 2.17)],
)
def test_intervals_cover_heavy_traffic_and_heavy_tails(solver, load, service, truth):
    model = open_queue([load], [service])
    runs = [solver(model, samples=200_000, seed=seed) for seed in range(100)]
    means, widths = np.array([(run.avg_qlen()[1, 0], run.half_widths()["QLen"][1, 0]) for run in runs]).T
    assert (widths < inf).sum() >= 50
    assert (abs(means - truth) <= widths)[widths < inf].mean() >= 0.9


def test_service_of_infinite_variance_gives_an_infinite_mean_and_finite_percentiles():
    run = LDES(open_queue([0.3], [Pareto(1.9, 0.5)]), samples=200_000)
    assert run.avg_qlen()[1, 0] == inf
    assert 0.5 < run.perct_respt([50])[1, 0] < 2


@pytest.mark.parametrize("seed", [1, 2])
def test_several_steady_states_are_weighed_by_their_chances(seed):
    model = parting(0.3)
    run = LDES(model, seed=seed)
    assert "averaged over the steady states" in run.result.note
    assert_covers(run, "QLen", 0.9, widest=0.2)


def test_more_replications_make_several_steady_states_as_precise_as_asked():
    run = SSA(parting(0.5), seed=1, precision=0.07)
    assert run.result.details["precision"] <= 0.07
    assert_covers(run, "QLen", 1.5)


def test_the_order_in_which_jobs_enter_a_cycle_decides_its_steady_state():
    model = Network("cycle")
    start, queues = Delay(model, "start"), [Queue(model, f"q{i}") for i in range(3)]
    classes = [ClosedClass(model, f"c{r}", 1, start) for r in range(3)]
    routing = model.init_routing_matrix()
    for r, jobs in enumerate(classes):
        start.set_service(jobs, Exp(1 + r))
        routing.set(jobs, jobs, start, queues[0], 1)
        for i, queue in enumerate(queues):
            queue.set_service(jobs, Exp(10 if (i + r) % 3 else 0.5))
            routing.set(jobs, jobs, queue, queues[(i + 1) % 3], 1)
    model.link(routing)
    assert_covers(LDES(model), "QLen", CTMC(model).avg_qlen()[1])


def test_a_steady_state_that_no_run_reached_is_not_ruled_out():
    run = LDES(parting(1e-4, population=1), samples=4000, replications=40)
    assert run.avg_qlen()[1, 0] == 0
    assert_unsettled(run)
    assert_covers(run, "QLen", 1 - 1e-4, station=2)


def test_too_few_replications_for_several_steady_states():
    run = LDES(parting(0.3), samples=5000, replications=5)
    assert_unsettled(run)
    assert "set more replications" in run.result.note


def test_a_run_waits_for_jobs_to_leave_the_stations_to_which_they_never_return():
    model = closed([[1 - 1e-5, 1e-5], [0, 1]])
    assert_unsettled(LDES(model, samples=10_000))
    assert_allclose(LDES(model).avg_qlen().ravel(), [0, 3], atol=0.002)


def test_half_widths_are_not_shared():
    run = LDES(open_queue([0.5], [1]), samples=10_000, timespan=[0, 1], replications=2)
    for getter in run.tran_half_widths, lambda: run.half_widths()["QLen"]:
        before = getter().copy()
        getter()[:] = -1
        assert_allclose(getter(), before)


def test_a_sweep_runs_until_it_has_settled_or_says_that_it_has_not():
    short = ggk.sweep("FCFS", 0.99, sizes=H2, jobs=5000).table.iloc[0]
    assert not short["settled"]
    assert short["mean_response_hw"] == short["p99_response_hw"] == inf
    full = ggk.sweep("FCFS", 0.95, sizes=H2, replications=4).table.iloc[0]
    assert full["settled"]
    assert full["jobs"] > 100_000
    assert abs(full["mean_response"] - H2_QUEUE / 0.95) <= 2 * full["mean_response_hw"] < 50
