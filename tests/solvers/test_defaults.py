"""What MVA, NC and AUTO do by default with a network that has no product form."""

import numpy as np
import pytest

from pyline import AUTO, CTMC, LDES, MMPP2, MVA, NC, Det, Erlang, Exp, HyperExp, Replayer
from pyline.solvers.analytic.trust import STATED_ERROR
from tests.engines.markov.models import cycle, open_queue, repair_shop, tandem

H2 = HyperExp.fit_mean_and_scv_balanced(1, 4)


def assert_like_the_job_engine(solver, model, rel):
    truth = LDES(model, samples=2e6, seed=5)
    assert np.array(solver.avg()) == pytest.approx(np.array(truth.avg()), rel=rel)


@pytest.mark.parametrize("kind", [MVA, AUTO])
def test_lcfspr_with_several_servers_has_no_product_form(kind):
    solver = kind(open_queue([4], [Det(1)], "LCFSPR", 5))
    assert not solver.result.exact
    assert solver.avg_qlen()[1, 0] == pytest.approx(7.57, rel=0.025)


def test_lcfspr_with_several_servers_and_unlike_classes_takes_the_chain():
    model = repair_shop([2, 2], [0.2, 3], "LCFSPR", 2)
    assert MVA(model).result.method == "ctmc"
    assert MVA(repair_shop([2, 2], [3, 3], "LCFSPR", 2)).result.method == "exact"


@pytest.mark.parametrize("kind", [MVA, AUTO])
def test_the_order_of_a_trace_counts(kind):
    solver = kind(open_queue([0.8], [Replayer([0.1] * 100 + [1.9] * 100)], "PS"))
    assert not solver.result.exact
    assert solver.avg_qlen()[1, 0] == pytest.approx(29.3, rel=0.025)


def test_a_trace_at_a_delay_makes_later_arrivals_bursty():
    model = tandem(0.8, [Replayer([0.1] * 200 + [150.0] * 200), 1], ["INF", "FCFS"])
    assert not MVA(model).result.exact
    assert_like_the_job_engine(MVA(model), model, 0.04)


def test_overlapping_jobs_change_the_mean_of_map_service():
    model = open_queue([2], [MMPP2(0.2, 5, 0.3, 0.3)], "INF")
    assert MVA(model).avg_respt() == pytest.approx(CTMC(model).avg_respt())
    assert MVA(model).avg_respt()[1, 0] != pytest.approx(model.struct().means[1, 0], rel=0.05)


def test_an_overloaded_server_that_shares_completes_the_short_jobs():
    solver = MVA(open_queue([2], [H2], "PS"))
    assert not solver.result.exact and solver.avg_qlen()[1, 0] == np.inf
    assert solver.avg_tput()[1, 0] > 1.3


def test_a_queue_behind_product_form_stations_has_poisson_arrivals():
    solver = MVA(tandem(0.5, [H2, 1, Det(1)], ["PS", "FCFS", "FCFS"]))
    assert (solver.result.method, solver.result.exact) == ("exact", True)
    assert solver.avg_respt()[1:, 0] == pytest.approx([2, 2, 1.5])


@pytest.mark.parametrize("kind", [MVA, NC])
def test_a_small_chain_is_solved(kind):
    model = cycle([3, 3], [[1, 1 / 0.3], [5, 1]], "HOL")
    result = kind(model).result
    assert (result.method, result.exact) == ("ctmc", True)
    assert result.tput == pytest.approx(CTMC(model).result.tput)
    assert result.tput[0, 1] > 0.05
    assert MVA(model, "lin").result.method == "lin"


def test_constant_times_in_a_cycle_keep_every_server_busy():
    solver = MVA(cycle([4], [[Det(1)]] * 3))
    assert solver.result.method == "sim"
    assert solver.avg_tput() == pytest.approx(np.ones((3, 1)))


def test_a_simulated_default_repeats_and_obeys_the_laws_exactly():
    model = cycle([12, 9], [[H2, Erlang(4, 4)], [2, 0.7], [Det(0.4), H2], [1.5, 1]], "HOL")
    result = MVA(model).result
    assert result.method == "sim" and result.half_widths
    assert np.array_equal(result.qlen, MVA(model).result.qlen)
    assert result.qlen.sum(axis=0) == pytest.approx([12, 9], rel=1e-12)
    assert result.tput == pytest.approx(np.tile(result.tput[0], (4, 1)), rel=1e-12)
    assert result.util.sum(axis=1).max() <= 1 + 1e-12


def test_simulation_leaves_what_is_known_exactly():
    model = tandem(0.8, [Det(1), H2])
    solver = MVA(model)
    assert solver.result.method == "sim"
    assert solver.avg_respt()[1, 0] == pytest.approx(3, rel=1e-12)
    assert solver.avg_tput() == pytest.approx(np.full((3, 1), 0.8), rel=1e-12)
    assert_like_the_job_engine(solver, model, 0.05)


def test_a_network_near_product_form_is_approximated():
    model = tandem(0.2, [Erlang(2, 2), 1, Erlang(4, 2), 1, 2, 1])
    assert MVA(model).result.method == "qna"
    assert_like_the_job_engine(MVA(model), model, STATED_ERROR)


def test_a_network_that_no_simulation_settles_is_approximated_and_says_so():
    result = MVA(tandem(0.99999, [Det(1), Exp(1)])).result
    assert result.method == "qna" and "error is unknown" in result.note


@pytest.mark.parametrize(("discipline", "shares"), [("LCFS", [0.5, 0.5]), ("LCFSPR", [0, 1])])
def test_jobs_that_come_straight_back_to_a_stack_bury_the_others(discipline, shares):
    model = cycle([2, 3], [[1, 1]], discipline)
    assert MVA(model).avg_tput() == pytest.approx(CTMC(model).avg_tput())
    assert sorted(MVA(model).avg_tput()[0]) == pytest.approx(shares)


def test_a_load_dependent_delay_has_no_top_speed():
    model = repair_shop([6], [Det(0.1)], "FCFS", 1)
    model.stations[0].set_load_dependence([1.3, 1])
    truth = LDES(model, samples=1e6, seed=1).avg_tput()
    assert MVA(model).avg_tput() == pytest.approx(truth, rel=STATED_ERROR)
    assert MVA(model, "lin").avg_tput() == pytest.approx(truth, rel=STATED_ERROR)


def test_a_few_samples_do_not_spoil_the_default():
    model = tandem(0.8, [Det(1), H2])
    assert MVA(model, samples=1000).result.details["precision"] <= 0.02


def test_an_unsettled_simulation_that_refutes_the_approximation_stands(monkeypatch):
    monkeypatch.setattr("pyline.solvers.simulation.SAMPLE_BUDGET", 200_000)
    result = MVA(cycle([400, 3], [[Det(1), 0.3], [1, Det(0.2)]], "FCFSPRPRIO")).result
    assert result.method == "sim" and "not settled" in result.note


def test_auto_simulates_where_the_chain_would_take_far_longer():
    assert AUTO(tandem(0.85, [Erlang(4, 4)] * 2)).solver.name == "SSA"
    assert AUTO(tandem(0.3, [Erlang(4, 4)] * 2)).solver.name == "CTMC"
    assert AUTO(tandem(0.6, [Erlang(4, 4)] * 2), "exact").result.exact
