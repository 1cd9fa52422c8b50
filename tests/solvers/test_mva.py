import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyline
from pyline import AUTO, CTMC, FLD, MMPP2, MVA, NC, SSA, Det, Erlang, Exp, HyperExp, Network, Pareto, Uniform
from pyline.api import qsys
from pyline.engines.jobs.layout import class_ranks
from pyline.errors import UnstableError, UnsupportedError
from pyline.jit import Kernel
from pyline.model.disciplines import DISCIPLINES
from tests.engines.markov.models import dispatcher, open_queue, repair_shop, tandem

H2, E2 = HyperExp.fit_mean_and_scv_balanced(1, 3), Erlang(2, 2)
BURSTS = MMPP2(0.1, 0.7, 0.1, 0.1)


def switching_mixed_network():
    """A closed chain of two classes, and an open class, at a delay and two queues."""
    model = Network("mixed")
    delay, shared, pool = pyline.Delay(model, "D"), pyline.Queue(model, "PS", "PS"), pyline.Queue(model, "F")
    source, sink = pyline.Source(model, "In"), pyline.Sink(model, "Out")
    a, b = (pyline.ClosedClass(model, name, jobs, delay) for name, jobs in (("A", 2), ("B", 0)))
    visitor = pyline.OpenClass(model, "V")
    pool.set_number_of_servers(2)
    shared.set_load_dependence([1, 1.5, 1.8])
    source.set_arrival(visitor, Exp(0.1))
    for jobclass, law in (a, E2), (b, Exp(3)), (visitor, Exp(2)):
        delay.set_service(jobclass, Exp(1))
        shared.set_service(jobclass, law)
        pool.set_service(jobclass, Exp(2))
    routing = model.init_routing_matrix()
    for step in (a, a, delay, shared), (a, b, shared, pool), (b, b, pool, shared), (b, a, shared, delay):
        routing.set(*step, 1)
    routing.set(visitor, visitor, Network.serial_routing(source, shared, sink))
    model.link(routing)
    return model


def reentrant_queue(arrival, first, second):
    model = Network("reentrant")
    source, queue, sink = pyline.Source(model, "In"), pyline.Queue(model, "Q"), pyline.Sink(model, "Out")
    a, b = pyline.OpenClass(model, "A"), pyline.OpenClass(model, "B")
    source.set_arrival(a, arrival)
    queue.set_service(a, first)
    queue.set_service(b, second)
    routing = model.init_routing_matrix()
    for step in (a, a, source, queue), (a, b, queue, queue), (b, b, queue, sink):
        routing.set(*step, 1)
    model.link(routing)
    return model


EXACT = {
    "mixed": switching_mixed_network(),
    "multi-server PS": repair_shop([2, 3], [H2, 2], "PS", 2),
    "LCFS with one rate": repair_shop([2, 2], [2, 2], "LCFS"),
    "M/G/1": open_queue([0.5], [H2]),
    "E2/H2/2": open_queue([E2], [H2], servers=2),
    "MMPP/M/1-PS": open_queue([BURSTS], [1], "PS"),
    "M/MMPP/1": open_queue([0.1], [BURSTS]),
    "HOL": open_queue([0.2, 0.3], [E2, 2], "HOL", priorities=[1, 0]),
    "HOL, two servers": open_queue([0.4, 0.3], [1, 1], "HOL", 2, priorities=[1, 0]),
    "preemptive": open_queue([0.1, 0.3], [2, E2], "FCFSPRPRIO", priorities=[1, 0]),
    "DPS": open_queue([0.3, 0.3], [1, 2], "DPS", weights=[1, 4]),
}


@pytest.mark.parametrize("name", EXACT)
def test_exact_results_match_the_markov_chain(name):
    solver, chain = MVA(EXACT[name]), CTMC(EXACT[name])
    assert (solver.result.method, solver.result.exact) == ("exact", True)
    assert np.array(solver.avg()) == pytest.approx(np.array(chain.avg()), rel=1e-7)


def test_feedback_with_unlike_visits_is_exact():
    model = reentrant_queue(Exp(0.05), Exp(0.5), Exp(4))
    assert MVA(model).result.exact
    assert MVA(model).avg_qlen() == pytest.approx(CTMC(model, cutoff=7).avg_qlen(), rel=1e-4)


@pytest.mark.parametrize(
    "model",
    [
        repair_shop([2, 3], [3, 1]),
        repair_shop([5], [H2], think=0.1),
        repair_shop([6], [Erlang(4, 4)], servers=2, think=0.3),
        repair_shop([2, 2], [3, 2], "HOL", priorities=[0, 1], think=0.5),
        repair_shop([2, 2], [3, 2], "PSPRIO", priorities=[1, 0], think=0.5),
        repair_shop([2, 3], [3, 2], "DPS", weights=[1, 4]),
        repair_shop([2, 3], [3, 2], "GPS", weights=[1, 4]),
        open_queue([0.3, 0.3], [1, 2], "GPS", weights=[1, 4]),
    ],
)
def test_approximations_say_so_and_are_near(model):
    solver, exact = MVA(model, "lin"), MVA(model, "exact")
    assert not solver.result.exact and solver.result.note
    assert (exact.result.method, exact.result.exact) == ("ctmc", True)
    assert np.abs(solver.avg_qlen() - exact.avg_qlen()).sum() < 0.08 * exact.avg_qlen().sum()


def test_decomposition_is_near_simulation():
    for model in tandem(0.8, [Erlang(4, 4), 1]), reentrant_queue(Erlang(0.9, 3), H2, Exp(1)):
        solver = MVA(model, "qna")
        assert (solver.result.method, solver.result.exact) == ("qna", False)
        assert solver.avg_qlen() == pytest.approx(SSA(model, samples=2e6, seed=1).avg_qlen(), rel=0.1)


def test_laws_without_phases():
    sigma = 0.2031878699799800  # the root of x = exp(-2 (1 - x))
    assert MVA(open_queue([Det(2)], [1])).avg_respt()[1, 0] == pytest.approx(1 / (1 - sigma))
    assert MVA(open_queue([0.5], [Uniform(0, 2)])).avg_respt()[1, 0] == pytest.approx(1 + 2 / 3)
    crommelin = qsys.qsys_mdc_crommelin(1.5, 1, 2)["mean_queue_length"]
    assert MVA(open_queue([1.5], [Det(1)], servers=2)).avg_qlen()[1, 0] == pytest.approx(crommelin)
    assert MVA(open_queue([0.1], [Pareto(1.5, 1)])).avg_qlen()[1, 0] == np.inf
    assert MVA(open_queue([0.8], [1], "SRPT")).avg_respt()[1, 0] == pytest.approx(2.352773)


def test_overload_starves_only_the_lower_priority():
    solver = MVA(open_queue([0.5, 0.8], [1, 1], "FCFSPRPRIO", priorities=[0, 1]))
    assert solver.avg_qlen()[1] == pytest.approx([1, np.inf])
    assert solver.avg_tput()[1] == pytest.approx([0.5, 0.5])
    assert solver.avg_arvr()[1] == pytest.approx([0.5, 0.8])


def test_the_default_is_exact_while_that_is_quick():
    assert MVA(repair_shop([30] * 3, [20, 30, 40], "PS")).result.exact
    large = MVA(repair_shop([30] * 12, range(200, 212), "PS"))
    assert (large.result.method, large.result.exact) == ("lin", False)
    assert large.avg_qlen().sum(axis=0) == pytest.approx([30] * 12)
    assert "in place of 'nrl'" in NC(repair_shop([3], [2]), "nrl").result.note


@pytest.mark.parametrize("method", ["lin", "bs"])
def test_approximate_methods_on_a_mixed_network(method):
    solver, exact = MVA(switching_mixed_network(), method), MVA(switching_mixed_network())
    assert (solver.result.method, solver.result.exact) == (method, False)
    assert solver.avg_qlen() == pytest.approx(exact.avg_qlen(), rel=0.1)


def test_state_probabilities_match_the_markov_chain():
    model = switching_mixed_network()
    chain = CTMC(model)
    for station, jobs in [(0, [1, 0, 0]), (1, [1, 1, 2]), (2, [0, 2, 0]), (2, [1, 0, 0]), (0, [3, 0, 0])]:
        assert NC(model).prob_aggr(station, jobs) == pytest.approx(chain.prob_aggr(station, jobs), rel=1e-7)
    logarithm, probability = MVA(model).prob_sys_aggr()
    assert np.exp(logarithm) == pytest.approx(probability) == chain.prob_sys_aggr()
    assert NC(repair_shop([2], [2])).getProbNormConstAggr() == pytest.approx(np.log(1 / 2 + 1 / 2 + 1 / 4))


@pytest.mark.parametrize("model", [repair_shop([5], [2], servers=2), open_queue([1.5], [1], servers=2)])
def test_response_times_match_the_markov_chain(model):
    ours, chain = (np.asarray(kind(model).perct_respt()) for kind in (MVA, CTMC))
    assert ours == pytest.approx(chain, rel=1e-3)


@given(
    st.sampled_from([partial(MVA, method="lin"), FLD]),
    st.sampled_from(["FCFS", "PS", "HOL", "DPS", "GPS", "FCFSPRPRIO"]),
    st.lists(st.integers(1, 30), min_size=2, max_size=2),
    st.integers(1, 3),
    st.sampled_from([1e-9, 1e9]),
)
def test_jobs_are_conserved_in_any_time_unit(solver, sched, jobs, servers, unit):
    def solve(unit):
        services = [Erlang(40 / unit, 2), Exp(7 / unit)]
        return solver(repair_shop(jobs, services, sched, servers, [0, 1], [1, 3], 1 / unit)).result

    plain, scaled = solve(1), solve(unit)
    assert plain.qlen.sum(axis=0) == pytest.approx(jobs)
    assert plain.util[1].sum() <= 1 + 1e-6
    assert scaled.qlen == pytest.approx(plain.qlen, rel=1e-5, abs=1e-6)


def test_refusals_name_the_cause():
    with pytest.raises(UnsupportedError, match="finite capacity"):
        MVA(open_queue([1], [2], capacity=3)).avg()
    with pytest.raises(UnsupportedError, match="'egflin'"):
        MVA(open_queue([1], [2]), "egflin")
    with pytest.raises(UnsupportedError, match="SRPT"):
        MVA(repair_shop([3], [2], "SRPT"), "lin").avg()
    with pytest.raises(UnsupportedError, match="differ by class"):
        NC(repair_shop([1, 1], [1, 2])).prob_sys_aggr()
    with pytest.raises(UnsupportedError, match="no exact method"):
        MVA(repair_shop([3], [Det(1)]), "exact").avg()
    with pytest.raises(UnsupportedError, match="finite mean"):
        MVA(open_queue([1], [Pareto(0.9, 1)])).avg()
    with pytest.raises(UnsupportedError, match="full load"):
        MVA(open_queue([Det(1)], [Det(1)]), "qna").avg()
    with pytest.raises(UnstableError):
        NC(open_queue([2], [1])).prob_sys_aggr()


def test_auto_prefers_exact_solvers():
    for model, name in [
        (open_queue([0.5], [H2]), "MVA"),
        (repair_shop([2, 2], [1, 2]), "CTMC"),
        (dispatcher("JSQ"), "CTMC"),
        (repair_shop([3], [Det(1)]), "SSA"),
    ]:
        auto = AUTO(model, samples=2000)
        assert (auto.solver.name, auto.result.exact) == (name, name != "SSA")
    assert pickle.loads(pickle.dumps(auto.result)).note.startswith("by SSA")
    assert AUTO(open_queue([0.5], [1])).prob_aggr(1, [2]) == pytest.approx(1 / 8)


def test_a_small_solve_loads_neither_numba_nor_scipy():
    script = (
        "import sys, pyline; from tests.engines.markov.models import repair_shop\n"
        "for solver in pyline.MVA, pyline.NC:\n"
        "    solver(repair_shop([4, 4], [2, 2], servers=2)).avg()\n"
        "pyline.MVA(repair_shop([4, 4], [2, 1], servers=2), 'lin').avg()\n"
        "assert not {'numba', 'scipy'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False, capture_output=True).returncode == 0


@pytest.mark.parametrize("sched", ["SEPT", "LEPT"])
def test_means_that_differ_by_rounding_share_a_level(sched):
    sn = open_queue([0.5] * 3, [Det(0.1 + 0.2), Det(0.3), Det(0.3001)], sched).struct()
    levels, ranks = ([[0, 1], [2]], [0, 0, 1]) if sched == "SEPT" else ([[2], [0, 1]], [1, 1, 0])
    assert sn.priority_levels(1) == levels
    assert class_ranks(DISCIPLINES[sn.sched[1]], sn.classprio, sn.means[1]).tolist() == ranks


@pytest.mark.parametrize(("solver", "method"), [(MVA, "lin"), (FLD, "counts"), (FLD, "refined")])
def test_compiled_and_plain_iterations_agree(solver, method, monkeypatch):
    model = repair_shop([4, 3], [H2, E2], servers=2)
    monkeypatch.setattr(Kernel, "for_work", lambda kernel, _: kernel.python)
    plain = solver(model, method).avg()
    monkeypatch.setattr(Kernel, "for_work", lambda kernel, _: kernel)
    np.testing.assert_allclose(solver(model, method).avg(), plain, rtol=1e-6)
