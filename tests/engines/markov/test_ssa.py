"""The Next Reaction Method against the exact chain, and what SSA reports about a run."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from math import inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pyline import CTMC, LDES, MMPP2, SSA, Det, Erlang, Exp, HyperExp, Network, Queue, SolverOptions
from pyline.engines.markov.lowering import lower
from pyline.engines.markov.nrm import NrmRun
from pyline.engines.runs import ARRIVAL
from pyline.errors import InputError, LimitError, UnsupportedError
from pyline.numerics.statistics import warmup_length
from tests.engines.markov.models import dispatcher, open_queue, repair_shop
from tests.engines.markov.test_ctmc import QUEUE_STRATEGIES

H2 = HyperExp(0.7, 3.0, 0.6)


def assert_covers(simulator, exact):
    """Every exact mean is within 2.5 half-widths, some five standard errors."""
    widths = simulator.half_widths()
    for name, simulated, truth in zip(
        ("QLen", "Util", "RespT", "Tput", "ArvR", "ResidT"), simulator.avg(), exact.avg(), strict=True
    ):
        assert (abs(simulated - truth) <= 2.5 * widths[name] + 1e-9).all(), (name, simulated, truth)


def impatient_mix():
    model = open_queue([1.0, 0.8], [Erlang(3, 2), 1.0], servers=2, capacity=5)
    queue, (first, second) = model.stations[1], model.classes
    queue.set_patience(first, Exp(0.7))
    queue.set_balking(second, "QUEUE_LENGTH", [(2, inf, 0.3)])
    queue.set_class_capacity(second, 3)
    queue.set_load_dependence([1, 0.8, 1.4])
    return model


def retrying():
    model = open_queue([1.5], [H2], servers=2, capacity=6)
    model.stations[1].set_retrial(model.classes[0], Exp(1.5))
    return model


def blocked():
    model = repair_shop([3, 2], [H2, 2.0], "LCFSPR", think=Erlang(2, 2))
    model.stations[1].set_capacity(2)
    return model


MODELS = {
    "MAP in and out": open_queue([MMPP2(0.5, 3, 0.2, 0.6)], [MMPP2(2, 0.7, 0.3, 0.4)], servers=2, capacity=6),
    "M/PH/1/K under PS": open_queue([1.2], [Erlang(3, 3)], "PS", capacity=3),
    "patience and balking": impatient_mix(),
    "retrials": retrying(),
    "blocking": blocked(),
    "JSQ": dispatcher("JSQ", (1.0, 0.6)),
    "round robin": dispatcher("RROBIN", (1.0, 0.6)),
} | {
    f"{sched} on {servers}": repair_shop(
        [2, 2, 1], [H2, Erlang(5, 2), 2.0], sched, servers, [1, 1, 0], [3.0, 1.0, 2.0]
    )
    for sched in QUEUE_STRATEGIES
    for servers in (1, 2)
}


@pytest.mark.parametrize("name", MODELS)
def test_both_engines_agree_with_the_exact_chain(name):
    """The job engine shares no rules with the chain, so this also checks the rules."""
    model = MODELS[name]
    exact = CTMC(model)
    assert_covers(SSA(model, "nrm", samples=300_000, seed=1), exact)
    assert_covers(LDES(model, samples=150_000, seed=1), exact)


def test_a_long_multi_class_line_keeps_its_order():
    solver = SSA(open_queue([0.3, 1.2], [0.5, 4.0]), "nrm", samples=4e6, seed=2)
    wait = (0.3 * 8 + 1.2 / 8) / 2 / 0.1
    assert (abs(solver.avg_waitt()[1] - wait) < 2.5 * solver.half_widths()["RespT"][1]).all()


@given(
    sched=st.sampled_from(QUEUE_STRATEGIES),
    seed=st.integers(0, 1000),
    pieces=st.lists(st.integers(0, 300), min_size=1, max_size=4),
)
def test_a_run_keeps_its_jobs_however_it_is_cut(sched, seed, pieces):
    model = repair_shop([20, 15], [H2, Erlang(30, 2)], sched, 2, [1, 0])
    model.stations[1].set_capacity(30)
    lowered = lower(model.struct())
    whole, cut = (NrmRun(lowered, np.random.default_rng(seed)) for _ in range(2))
    jobs = cut.jobs()
    whole.advance(sum(pieces))
    for piece in pieces:
        _, trace = cut.trace(piece)
        np.add.at(jobs, trace.pair, np.where(trace.kind == ARRIVAL, 1, -1))
    assert_array_equal(cut.totals(), whole.totals())
    assert_array_equal(jobs, whole.jobs())
    assert_array_equal(jobs.reshape(2, 2).sum(axis=0), [20, 15])
    assert jobs[2:].sum() <= 30


@given(unit=st.sampled_from([2.0**-30, 2.0**12, 2.0**30]), seed=st.integers(0, 100))
def test_the_time_unit_does_not_matter(unit, seed):
    plain, scaled = (
        SSA(open_queue([0.5 * k], [Erlang(2 * k, 2)]), samples=2000, seed=seed) for k in (1.0, unit)
    )
    assert_allclose(scaled.avg_qlen(), plain.avg_qlen())
    assert_allclose(scaled.avg_respt() * unit, plain.avg_respt())


def test_a_seed_reproduces_a_run_and_no_seed_does_not():
    model = open_queue([0.5], [1.0])

    def qlen(*options, **keywords):
        return SSA(model, *options, samples=2000, **keywords).avg_qlen()[1, 0]

    assert qlen(seed=0) == qlen(seed=0) != qlen(seed=1)
    assert qlen() != qlen()
    assert qlen(SolverOptions()) == qlen(seed=23000)
    assert qlen(seed=3, replications=4, workers=1) == qlen(seed=3, replications=4, workers=2)
    with ThreadPoolExecutor(3) as threads:
        assert set(threads.map(lambda _: qlen(seed=0), range(6))) == {qlen(seed=0)}


def test_samples_count_arrivals_completions_and_phase_changes():
    solver = SSA(open_queue([1.0], [Erlang(6, 3)]), samples=400_000, seed=1)
    assert solver.sample_count() == 400_000
    assert_allclose(solver.total_simulated_time(), 100_000, rtol=0.02)


def test_intervals_cover_the_truth_about_95_times_in_100():
    solvers = [SSA(open_queue([0.6], [1.0]), samples=40_000, seed=seed, verbose=False) for seed in range(200)]
    intervals = np.array([solver.confidence_intervals()["QLen"] for solver in solvers])[:, :, 1, 0]
    assert 0.9 <= np.mean((intervals[:, 0] <= 1.5) & (intervals[:, 1] >= 1.5)) <= 0.99


def test_the_warm_up_is_removed():
    solver = SSA(open_queue([900.0], [1.0], servers=1000), samples=100_000, seed=1)
    assert solver.result.details["warmup_time"] > 2
    assert_allclose(solver.avg_qlen()[1, 0], 900, rtol=0.025)


def test_without_samples_it_runs_to_one_percent(capsys):
    solver = SSA(open_queue([0.5], [1.0]), seed=1)
    assert_allclose(solver.avg_qlen()[1, 0], 1, rtol=0.02)
    assert 0.002 < solver.result.details["precision"] <= 0.01
    assert "within 0." in capsys.readouterr().out


def test_memory_does_not_grow_with_samples():
    def peak(samples):
        tracemalloc.start()
        SSA(open_queue([0.2, 0.3], [1.0, 2.0]), samples=samples, seed=1).avg()
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(1000)
    assert peak(3_000_000) < 2 * peak(30_000)


def test_an_unstable_station_reports_infinity():
    model = open_queue([1.5], [1.0])
    source, queue, sink = model.nodes
    after = Queue(model, "After")
    after.set_service(model.classes[0], Exp(1.4))  # it only sees what the first queue lets through
    model.link(Network.serial_routing(source, queue, after, sink))
    qlen, util, respt, *_ = SSA(model, samples=1e6, seed=1).avg()
    assert qlen[1, 0] == respt[1, 0] == inf
    assert_allclose(util[1:, 0], [1, 1 / 1.4], rtol=0.01)
    assert_allclose(qlen[2, 0], 2.5, rtol=0.05)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (open_queue([0.5], [Det(1)]), "non-Markovian service at node 'Queue', class 'C0'"),
        (open_queue([0.5], [1.0], "SRPT"), "SRPT scheduling at node 'Queue'"),
    ],
)
def test_nrm_refuses_by_name_what_the_default_method_runs(model, cause):
    with pytest.raises(UnsupportedError, match=cause):
        SSA(model, "nrm").avg()
    assert SSA(model, samples=1000).result.method == "serial"


def test_bad_options_are_named():
    model = open_queue([0.5], [1.0])
    with pytest.raises(UnsupportedError, match="arith='exact'"):
        SSA(model, arith="exact").avg()
    with pytest.raises(UnsupportedError, match="no method 'nmr'"):
        SSA(model, "nmr")
    with pytest.raises(TypeError, match="sample"):
        SSA(model, sample=10)
    for option in ({"samples": 0}, {"seed": -1}, {"warmupfrac": 1}, {"confint": 95}):
        with pytest.raises(InputError, match=next(iter(option))):
            SSA(model, **option).avg()


def test_transients_probabilities_and_percentiles_agree_with_the_chain():
    model = repair_shop([4], [H2])
    model.init_from_marginal([1, 3])
    simulated, exact = (solver(model, timespan=[0, 3], timestep=0.25, seed=1) for solver in (SSA, CTMC))
    errors = abs(simulated.tran_avg().QNt[1][0].metric - exact.tran_avg().QNt[1][0].metric)
    assert (errors <= 2 * simulated.tran_half_widths()[:, 0, 1, 0] + 1e-12).all()
    assert_allclose(simulated.prob_sys_aggr(), exact.prob_sys_aggr(), rtol=0.02)
    assert_allclose(simulated.perct_respt([50, 95]), np.asarray(exact.perct_respt([50, 95])), rtol=0.02)


def test_a_sample_path_starts_from_the_initial_state_and_keeps_its_jobs():
    model = repair_shop([3, 1], [H2, 2.0])
    solver = SSA(model, seed=1)
    path = solver.sample_sys_aggr(500)
    assert len(path.t) == 500
    assert path.state[0][0].tolist() == [3, 1]
    assert (sum(path.state) == [3, 1]).all()
    assert {event.event for event in path.event} == {"ARV", "DEP"}
    assert_array_equal(solver.sample(model.stations[1], 500).state, path.state[1])


def test_a_class_that_is_never_served_has_an_infinite_response_time():
    solver = SSA(
        repair_shop([2, 2], [1.0, 1.0], "FCFSPRPRIO", priorities=[0, 1], think=1e12), samples=2000, seed=1
    )
    assert solver.avg_respt()[1, 1] == solver.result.details["precision"] == inf


@pytest.mark.parametrize("solver", [SSA, LDES, CTMC])
def test_a_network_without_jobs_gives_zeros(solver):
    assert not np.any(solver(repair_shop([0], [1.0])).avg())


def test_an_early_burst_is_not_taken_for_a_warm_up():
    calm = np.random.default_rng(1).uniform(1, 3, (60, 1))
    calm[5:20] += 50
    assert warmup_length(calm, np.zeros(1)) <= 5
    assert warmup_length(calm[5:], np.array([60.0])) == 15


def test_sizes_past_the_limits_are_refused():
    model = repair_shop([3], [1.0])
    for option in ("samples", "replications"):
        with pytest.raises(LimitError, match=option):
            SSA(model, **{option: 1e20}).avg()
    with pytest.raises(LimitError, match="20,000,000 jobs"):
        SSA(repair_shop([10**9], [1.0])).avg()
    with pytest.raises(LimitError, match="sample path"):
        SSA(model).sample_sys(10**9)
