"""The transition rules, solved exactly and checked against results derived without them."""

import pickle
from math import factorial, inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import linalg, stats

from pyline import (
    CTMC,
    MAP,
    MMPP2,
    BalkingStrategy,
    ClosedClass,
    Delay,
    Det,
    Erlang,
    Exp,
    HyperExp,
    Immediate,
    Network,
    Router,
)
from pyline.engines.markov import LOWERINGS
from pyline.errors import InputError, LimitError, UnstableError, UnsupportedError
from tests.engines.markov.models import dispatcher, open_queue, repair_shop

H2 = HyperExp(0.9, 1.8, 0.2)
QUEUE_STRATEGIES = sorted(strategy.name for strategy in LOWERINGS.disciplines if strategy.name != "EXT")


def birth_death(births, deaths):
    weights = np.cumprod([1.0, *(np.array(births, float) / deaths)])
    return weights / weights.sum()


def mean(distribution):
    return distribution @ np.arange(len(distribution))


@pytest.mark.parametrize("load", [1e-6, 0.5, 0.9, 0.995])
def test_truncation_adapts_to_the_load(load):
    solver = CTMC(open_queue([load], [1.0]))
    assert_allclose(solver.avg_qlen()[1, 0], load / (1 - load), rtol=1e-8)
    assert solver.result.exact


def test_truncation_adapts_to_many_servers():
    assert_allclose(CTMC(open_queue([900.0], [1.0], "INF")).avg_qlen()[1, 0], 900, rtol=1e-9)


def test_a_cutoff_is_a_loss_system_and_says_so():
    solver = CTMC(open_queue([0.9], [1.0]), cutoff=10)
    assert_allclose(solver.avg_qlen()[1, 0], mean(birth_death([0.9] * 10, 1)))
    assert not solver.result.exact
    assert "cutoff loses" in solver.result.note


@pytest.mark.parametrize("law", [Erlang(3, 3), H2])
@pytest.mark.parametrize("sched", ["FCFS", "LCFS", "SIRO"])
def test_pollaczek_khinchine(law, sched):
    expected = 0.6 + 0.6**2 * (1 + law.scv) / (2 * 0.4)
    assert_allclose(CTMC(open_queue([0.6], [law], sched)).avg_qlen()[1, 0], expected, rtol=1e-8)


@pytest.mark.parametrize(("sched", "servers"), [("PS", 1), ("PS", 2), ("LCFSPR", 1)])
@pytest.mark.parametrize("law", [Erlang(3, 3), H2])
def test_a_phase_change_at_a_full_station_loses_nothing(sched, servers, law):
    """These queues are insensitive, so M/PH/c/K has the law of M/M/c/K."""
    solver = CTMC(open_queue([1.5], [law], sched, servers, capacity=4))
    truth = birth_death([1.5] * 4, np.minimum([1, 2, 3, 4], servers))
    assert_allclose(solver.avg_qlen()[1, 0], mean(truth))
    assert_allclose(solver.avg_tput()[1, 0], 1.5 * (1 - truth[-1]))
    assert_allclose(solver.avg_arvr()[1, 0], 1.5)


def test_cobham_priorities():
    solver = CTMC(open_queue([0.2, 0.2], [Erlang(4, 2), 1.0], "HOL", priorities=[0, 1]))
    residual = (0.2 * 0.375 + 0.2 * 2) / 2
    assert_allclose(solver.avg_waitt()[1], [residual / 0.9, residual / (0.9 * 0.7)], rtol=1e-8)


def test_preemptive_priorities():
    solver = CTMC(open_queue([0.2, 0.2], [1.0, Erlang(4, 2)], "FCFSPRPRIO", priorities=[0, 1]))
    residual = (0.2 * 2 + 0.2 * 0.375) / 2
    assert_allclose(solver.avg_respt()[1], [1 / 0.8, 0.5 / 0.8 + residual / (0.8 * 0.7)], rtol=1e-8)


def test_dps_matches_fayolle_mitrani_and_iasnogorodski():
    rates, mus, weights = np.array([0.3, 0.4]), np.array([1.0, 2.0]), np.array([3.0, 1.0])
    coupling = rates * weights / np.add.outer(mus * weights, mus * weights)
    truth = np.linalg.solve(np.diag(1 - coupling.sum(axis=1)) - coupling, 1 / mus)
    model = open_queue(rates.tolist(), mus.tolist(), "DPS", weights=weights.tolist())
    assert_allclose(CTMC(model).avg_respt()[1], truth, rtol=1e-8)


def test_no_job_gets_more_than_one_server():
    model = repair_shop([1, 3], [2.0, 1.0], "DPS", servers=2, weights=[100.0, 1.0])
    assert_allclose(CTMC(model).avg_respt()[1, 0], 0.5)


def test_fcfs_keeps_the_order_of_classes():
    """With class-dependent service, FCFS gives every class the same wait; random order does not."""
    waits = CTMC(open_queue([0.03, 0.05], [0.5, 4.0]), tol=1e-7).avg_waitt()[1]
    assert_allclose(waits, (0.03 * 8 + 0.05 / 8) / 2 / (1 - 0.0725), rtol=1e-6)


def test_map_arrivals_and_map_service():
    arrivals = MAP([[-2.3, 0.3], [0.2, -11 / 15]], np.diag([2, 8 / 15]))
    for arrival, service in [(arrivals, Exp(2)), (Exp(0.5), arrivals)]:
        a0, a1, s0, s1 = arrival.D0, arrival.D1, service.D0, service.D1
        up, busy = np.eye(151, k=1), np.diag([0.0] + [1.0] * 150)
        generator = (
            np.kron(up, np.kron(a1, np.eye(len(s0))))
            + np.kron(np.eye(151), np.kron(a0, np.eye(len(s0))))
            + np.kron(busy, np.kron(np.eye(len(a0)), s0))
            + np.kron(up.T, np.kron(np.eye(len(a0)), s1))
        )
        generator -= np.diag(generator.sum(axis=1))
        weights = linalg.null_space(generator.T)[:, 0].reshape(151, -1).sum(axis=1)
        assert_allclose(
            CTMC(open_queue([arrival], [service])).avg_qlen()[1, 0], mean(weights / weights.sum())
        )


def test_patience_balking_and_load_dependence():
    model = open_queue([3.0], [1.0], servers=2)
    queue, jobs = model.stations[1], model.classes[0]
    queue.set_patience(jobs, Exp(0.5))
    queue.set_balking(jobs, BalkingStrategy.QUEUE_LENGTH, [(3, 5, 0.25), (6, inf, 0.5)])
    queue.set_load_dependence([1, 1.2, 1.5])
    n = np.arange(1, 60)
    speeds = np.minimum(n, 2) * np.array([1, 1.2, 1.5])[np.minimum(n, 3) - 1]
    truth = birth_death(3 * np.select([n > 6, n > 3], [0.5, 0.75], 1), speeds + 0.5 * np.maximum(n - 2, 0))
    qlen, util, _, tput, _, _ = (measure[1, 0] for measure in CTMC(model).avg())
    assert_allclose([qlen, tput, util], [mean(truth), truth[1:] @ speeds, truth[1:] @ speeds / 3])


def test_retrial_queue():
    model = open_queue([0.5], [1.0])
    model.stations[1].set_retrial(model.classes[0], Exp(2))
    assert_allclose(CTMC(model).avg_qlen()[1, 0], 0.5 + 0.25 / 0.5 + 0.5 * 0.5 / (2 * 0.5), rtol=1e-8)


def test_a_closed_job_stays_upstream_of_a_full_station():
    model = repair_shop([4], [1.0], "PS")
    model.stations[1].set_capacity(2)
    assert_allclose(CTMC(model).avg_qlen()[:, 0], [4 - 28 / 17, 28 / 17])


def test_class_capacity():
    model = open_queue([2.0, 0.5], [1.0, 1.0], "INF")
    model.stations[1].set_class_capacity(model.classes[0], 2)
    assert_allclose(CTMC(model).avg_qlen()[1], [mean(birth_death([2, 2], [1, 2])), 0.5])


def test_round_robin_gives_each_queue_erlang_arrivals():
    expected = CTMC(open_queue([Erlang(1.2, 2)], [1.0], capacity=6)).avg_qlen()[1, 0]
    assert_allclose(CTMC(dispatcher("RROBIN")).avg_qlen()[1:, 0], expected)


def test_jsq_without_waiting_room_is_erlangs_loss_system():
    solver = CTMC(dispatcher("JSQ", (1.0, 1.0, 1.0), capacity=1))
    assert_allclose(solver.avg_qlen()[1:, 0], mean(birth_death([1.2] * 3, [1, 2, 3])) / 3)


def test_immediate_stations_and_routers_take_no_time():
    model = repair_shop([3], [2.0])
    (delay, queue), jobs = model.stations, model.classes[0]
    expected = CTMC(model).avg_qlen()[:, 0]
    gate, router = Delay(model, "Gate"), Router(model, "Router")
    gate.set_service(jobs, Immediate())
    jobs.set_reference_station(gate)
    model.link(Network.serial_routing(gate, delay, router, queue))
    solver = CTMC(model)
    assert_allclose(solver.avg_qlen()[:, 0], [*expected, 0])
    assert_allclose(solver.avg_tput()[:, 0], expected[0])
    assert_allclose(solver.avg_sys_respt(), 3 / expected[0])


def test_separate_recurrent_parts_are_weighed_by_absorption():
    model = Network("fork in the road")
    start, *_ = (Delay(model, name) for name in ("Start", "Left", "Right"))
    jobs = ClosedClass(model, "Jobs", 2, start)
    for rate, station in enumerate(model.stations, 1):
        station.set_service(jobs, Exp(rate))
    model.link([[0, 0.25, 0.75], [0, 1, 0], [0, 0, 1]])
    assert_allclose(CTMC(model).avg_qlen()[:, 0], [0, 0.5, 1.5])


@given(
    sched=st.sampled_from(QUEUE_STRATEGIES),
    servers=st.integers(1, 3),
    law=st.sampled_from([Exp(1.5), Erlang(3, 2), H2]),
    unit=st.sampled_from([1e-9, 3600.0, 1e9]),
)
def test_laws_that_hold_under_every_discipline(sched, servers, law, unit):
    def solve(scale):
        services = [MAP(law.D0 * scale, law.D1 * scale), 2.0 * scale]
        return CTMC(repair_shop([2, 2], services, sched, servers, [1, 0], [2.0, 1.0], scale))

    solver = solve(1.0)
    qlen, util, respt, tput, arvr, _ = solver.avg()
    assert_allclose(qlen.sum(axis=0), 2)
    assert_allclose([tput[0], arvr[0], arvr[1]], [tput[1]] * 3)
    assert_allclose(respt[0], 1)
    if "PI" not in sched:  # work is conserved, unless preemption discards it
        assert_allclose(util[1] * (1 if sched == "INF" else servers), tput[1] * [law.mean, 0.5])
    assert_allclose(solve(unit).avg_qlen(), qlen, rtol=1e-9)


def test_transient_of_an_infinite_server_queue():
    qlen, _, tput = CTMC(open_queue([40.0], [0.5], "INF"), timespan=[0, 6]).tran_avg()
    times, jobs = qlen[1][0]
    assert_allclose(jobs, 80 * (1 - np.exp(-0.5 * times)), atol=1e-7)
    assert_allclose(tput[1][0].metric, 0.5 * jobs, atol=1e-9)


def test_transient_of_an_overloaded_queue_grows_at_the_drift():
    jobs = CTMC(open_queue([3.0], [1.0]), timespan=[0, 200]).tran_avg().QNt[1][0].metric
    assert_allclose(jobs[-1], 400 + 0.5, rtol=1e-8)


def test_transient_starts_from_the_set_state_with_random_phases():
    model = open_queue([1e-12], [H2], "INF")
    model.init_from_marginal([[0], [5]])
    times, jobs = CTMC(model, timespan=[0, 4]).tran_avg().QNt[1][0]
    assert_allclose(jobs, 5 * H2.ccdf(times), atol=1e-8)


def test_response_time_distributions():
    (curve,) = CTMC(open_queue([0.5], [1.0])).cdf_respt()
    assert (curve["station"], curve["class"]) == (2, 1)
    assert_allclose(curve["p"], 1 - np.exp(-0.5 * curve["t"]), atol=1e-8)
    # An arrival finds the other two machines as they are in a shop without it.
    found = birth_death([2, 1], 2.0)
    think, repair = CTMC(repair_shop([3], [2.0])).cdf_respt()
    assert_allclose(think["p"], 1 - np.exp(-think["t"]), atol=1e-9)
    assert_allclose(repair["p"], stats.gamma.cdf(2 * repair["t"][:, None], [1, 2, 3]) @ found, atol=1e-9)


def test_state_space_generator_and_probabilities_agree():
    model = repair_shop([2, 1], [Erlang(4, 2), MMPP2(1, 4, 0.1, 0.3)])
    solver = CTMC(model)
    (space, blocks), (generator, by_reaction), weights = (
        solver.state_space(),
        solver.generator(),
        solver.steady_state(),
    )
    assert len(space) == len(blocks[1]) == generator.shape[0] == solver.result.details["states"]
    assert_allclose(weights @ generator, 0, atol=1e-12)
    off_diagonal = 1 - np.eye(len(space))
    assert_allclose(sum(by_reaction).toarray() * off_diagonal, generator.toarray() * off_diagonal)
    assert_allclose(weights @ solver.state_space_aggr(), solver.avg_qlen().ravel())
    total = sum(solver.prob_aggr(model.stations[1], [a, b]) for a in range(3) for b in range(2))
    assert_allclose(total, 1)


def test_probability_of_the_set_state():
    model = repair_shop([3], [2.0])
    model.init_from_marginal([1, 2])
    weights = np.array([1 / factorial(3 - n) / 2**n for n in range(4)])
    solver = CTMC(model)
    assert_allclose([solver.prob_sys_aggr(), solver.getProb(model.stations[0])], weights[2] / weights.sum())


def test_refusals_name_their_cause():
    with pytest.raises(UnstableError, match="'Queue', class 'C0'"):
        CTMC(open_queue([1.0], [1.0])).avg()
    with pytest.raises(UnsupportedError, match="non-Markovian service at node 'Queue'"):
        CTMC(open_queue([0.5], [Det(1)])).avg()
    with pytest.raises(LimitError, match="at least 104,060,401 states"):
        CTMC(repair_shop([100] * 4, [1.0] * 4, "PS")).avg()
    with pytest.raises(InputError, match="cutoff"):
        CTMC(open_queue([0.5], [1.0]), cutoff=-1).avg()


def test_a_solved_solver_pickles():
    solver = CTMC(repair_shop([3], [H2])).run_analyzer()
    assert repr(pickle.loads(pickle.dumps(solver)).avg_table()) == repr(solver.avg_table())
