"""Models on which a short run, or an approximation, looks right and is not."""

import warnings
from math import inf

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import pyline
from pyline import (
    CTMC,
    LDES,
    MVA,
    SSA,
    ClosedClass,
    Delay,
    Det,
    Exp,
    Gamma,
    Network,
    OpenClass,
    Pareto,
    Queue,
    SchedStrategy,
    Sink,
    Source,
)
from pyline.errors import ToleranceError, UnstableError
from pyline.solvers import simulation
from pyline.solvers.analytic import mva


def station(rates, laws, strategy=SchedStrategy.FCFS, servers=1):
    """Poisson classes, in order of priority, at one queue."""
    model = Network("station")
    source, queue, sink = Source(model, "in"), Queue(model, "queue", strategy), Sink(model, "out")
    queue.set_number_of_servers(servers)
    classes = [OpenClass(model, f"class {rank}", rank) for rank in range(len(rates))]
    routing = model.init_routing_matrix()
    for jobclass, rate, law in zip(classes, rates, laws, strict=True):
        source.set_arrival(jobclass, Exp(rate))
        queue.set_service(jobclass, law)
        routing[jobclass] = Network.serial_routing(source, queue, sink)
    model.link(routing)
    return model


def cycle(population, think_time, *rates):
    model = Network("cycle")
    stations = [Delay(model, "think"), *(Queue(model, f"queue {i}") for i in range(len(rates)))]
    jobs = ClosedClass(model, "jobs", population, stations[0])
    for each, rate in zip(stations, (1 / think_time, *rates), strict=True):
        each.set_service(jobs, Exp(rate))
    model.link(Network.serial_routing(*stations))
    return model


def thrashing(factors):
    model = cycle(200, 100, 1)
    model.stations[1].set_load_dependence(factors)
    return model


@pytest.mark.parametrize("solver", [LDES, SSA])
def test_a_run_too_short_to_roam_the_room_of_a_balanced_queue_has_not_settled(solver):
    finite = station([1], [Exp(1)])
    finite.stations[1].set_capacity(100)
    for model in finite, cycle(100, 1, 1, 0.98):
        runs = [solver(model, samples=10_000, seed=seed) for seed in range(8)]
        assert not any(run.result.details["settled"] for run in runs)
        run = solver(model, samples=1_000_000, seed=1)
        assert abs(run.avg_qlen() - CTMC(model).avg_qlen())[1, 0] < 2 * run.half_widths()["QLen"][1, 0] < 20


@pytest.mark.parametrize("solver", [LDES, SSA])
def test_a_run_that_stays_where_it_started_has_not_settled(solver):
    finite = station([1], [Exp(1)])
    finite.stations[1].set_load_dependence([2] * 40 + [0.5])
    finite.stations[1].set_capacity(200)
    for model in finite, thrashing([4] * 60 + [0.5]):
        result = solver(model, samples=100_000, seed=1).result
        assert "depends on where a run starts" in result.note and np.isinf(result.half_widths["QLen"][1, 0])
    assert solver(thrashing([4, 4, 3.5]), samples=100_000, seed=1).result.details["settled"]


def test_a_station_that_thrashes_is_not_approximated_by_default(monkeypatch):
    model = thrashing([1, 2, 3, 3, 2.5, 2, 1.5])
    exact = MVA(model).avg_qlen()
    monkeypatch.setattr(mva, "EXACT_SECONDS", 0.0)
    assert MVA(model).result.method == "sim"
    assert_allclose(MVA(model).avg_qlen(), exact, rtol=0.04)


@pytest.mark.parametrize(
    "model",
    [
        station([0.1], [Pareto(1.5, 1)], SchedStrategy.FCFSPR),
        station([0.5], [Pareto(1.5, 1)], servers=2),
        station([0.5], [Pareto(0.9, 1)], SchedStrategy.INF, inf),
    ],
)
def test_infinite_means_beyond_a_lone_server(model):
    assert LDES(model, samples=20_000).avg_qlen()[1, 0] == inf


def test_long_jobs_leave_their_own_mean_unbounded_but_not_that_of_a_class_that_preempts_them():
    solver = LDES(station([0.2, 0.05], [Exp(1), Pareto(1.9, 1)], SchedStrategy.FCFSPRPRIO), samples=100_000)
    high, low = solver.half_widths()["QLen"][1]
    assert abs(solver.avg_qlen()[1, 0] - 0.25) < high < 0.02 and low == inf


def test_a_percentile_that_unmet_service_times_decide_is_refused(monkeypatch):
    monkeypatch.setattr(simulation, "SAMPLE_BUDGET", 1_000_000)
    solver = LDES(station([0.2], [Pareto(1.5, 1)]))  # p99 is near 10,000, and such a run shows 2,000
    assert 3.5 < solver.perct_respt([50])[1, 0, 0] < 4.5
    with pytest.raises(ToleranceError, match="known up to 9"):
        solver.perct_respt([99])


def test_low_percentiles_of_a_very_skewed_law():
    found = MVA(station([1], [Gamma(0.05, 20)], SchedStrategy.INF, inf)).perct_respt([1, 10])[1, 0]
    assert_allclose(found, stats.gamma(0.05, scale=20).ppf([0.01, 0.1]), rtol=1e-3)


def test_a_few_samples_do_not_cost_mva_its_percentiles():
    model = station([1.2], [Det(1)], servers=2)
    found = MVA(model, samples=200).perct_respt([99])[1, 0]
    assert_allclose(found, LDES(model, seed=1).perct_respt([99])[1, 0], rtol=0.04)


def test_all_getters_of_ctmc_answer_for_one_cutoff():
    solver = CTMC(station([0.5], [Exp(1)]))
    solver.avg()
    solver.options.cutoff = 1
    assert_allclose(solver.perct_respt([50])[1, 0], 2 * np.log(2), rtol=1e-3)
    assert_allclose(solver.run_analyzer().perct_respt([50])[1, 0], np.log(2), rtol=1e-3)
    overloaded = CTMC(station([2], [Exp(1)]))
    with pytest.raises(UnstableError, match="set a cutoff"):
        overloaded.avg()
    overloaded.options.cutoff = 1
    assert_allclose(overloaded.avg_qlen()[1, 0], 2 / 3)


def test_an_overloaded_stack_serves_some_jobs_in_a_finite_time():
    median, high = LDES(station([1.25], [Exp(1)], SchedStrategy.LCFSPR)).perct_respt([50, 85])[1, 0]
    # A stay is a busy period, which ends with chance 0.8, and is then as with the two rates swapped.
    swapped = MVA(station([1], [Exp(1.25)], SchedStrategy.LCFSPR)).perct_respt([50 / 0.8])[1, 0]
    assert_allclose(median, swapped, rtol=0.04)
    assert high == inf


@pytest.mark.parametrize("name", ["SSA", "LDES"])
def test_closed_jobs_wait_for_ever_with_a_growing_queue_and_the_run_is_short(name):
    model = pyline.Network.cluster_mixed([6], [3], [1], [[0.6, 0.6]], ["PS"])
    solver, server = getattr(pyline, name)(model, seed=1), model.stations[-1]
    assert solver.avg_respt()[server].tolist() == [np.inf, np.inf]
    assert solver.sample_count() < 1e7  # of a budget of 5e7
    with warnings.catch_warnings(action="ignore"):  # of the closed jobs' drift
        curves = getattr(pyline, name)(model, seed=1, samples=2e4).perct_respt([50])
    assert np.isinf(curves[server.station_index0]).all()
