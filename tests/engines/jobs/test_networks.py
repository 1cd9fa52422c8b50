"""LDES and JMT on networks: against product forms, the NRM engine and Ciw."""

import pickle
import tracemalloc

import ciw
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import pyline as pl
from pyline import Det, Erlang, Exp, HyperExp, Network, Queue, RoutingStrategy, SchedStrategy, ggk
from pyline.engines.jobs import engine, network
from pyline.engines.jobs.network import JobRun
from pyline.errors import InputError, LimitError, UnsupportedError
from tests.engines.jobs.models import assert_covers, single_station, solve

MARKOVIAN_DISCIPLINES = [
    *("FCFS", "LCFS", "SIRO", "HOL", "SEPT", "LEPT", "LCFSPRIO"),
    *("LCFSPR", "LCFSPI", "FCFSPRPRIO", "LCFSPRPRIO", "FCFSPIPRIO"),
    *("PS", "DPS", "GPS", "PSPRIO", "DPSPRIO", "GPSPRIO"),
]


def open_line(services, arrivals, capacity=np.inf):
    model = Network("line")
    source, sink, jobs = pl.Source(model, "in"), pl.Sink(model, "out"), pl.OpenClass(model, "jobs")
    queues = [Queue(model, f"queue{index}") for index in range(len(services))]
    source.set_arrival(jobs, arrivals)
    for queue, law in zip(queues, services, strict=True):
        queue.set_service(jobs, law)
        queue.set_capacity(capacity)
    model.link(Network.serial_routing(source, *queues, sink))
    return model


def mixed_network(discipline, seed):
    """Two closed classes that switch and an open one, with capacities, load dependence and phases."""
    rng, model = np.random.default_rng(seed), Network("mixed")
    source, think, sink = pl.Source(model, "in"), pl.Delay(model, "think"), pl.Sink(model, "out")
    first, second = (Queue(model, name, SchedStrategy[discipline]) for name in ("first", "second"))
    fresh, retried = (
        pl.ClosedClass(model, "fresh", 4, think, 1),
        pl.ClosedClass(model, "retried", 0, think, 0),
    )
    visitors = pl.OpenClass(model, "visitors", 1)
    source.set_arrival(visitors, pl.MMPP2(0.3, 2, 0.2, 0.4))
    laws = [Exp(2), Erlang(5, 2), HyperExp(0.7, 3, 1), pl.MMPP2(1, 4, 0.3, 0.5)]
    for queue in first, second:
        queue.set_number_of_servers(rng.integers(1, 3))
        queue.set_capacity(rng.integers(3, 6))
        for jobclass in model.classes:
            queue.set_service(
                jobclass, laws[rng.integers(4 if jobclass is visitors else 3)], rng.integers(1, 6)
            )
    first.set_load_dependence([1, 1.3, 1.5])
    second.set_class_capacity(fresh, 2)
    think.set_service(fresh, Exp(1))
    routing = model.init_routing_matrix()
    routing.set(visitors, visitors, Network.serial_routing(source, first, second, sink))
    for jobclass in fresh, retried:
        routing.set(jobclass, jobclass, first, second, 1.0)
        routing.set(jobclass, retried, second, first, 0.3)
        routing.set(jobclass, fresh, second, think, 0.7)
    routing.set(fresh, fresh, think, first, 1.0)
    model.link(routing)
    return model


def parallel_queues(strategy, service, arrivals):
    model = Network("parallel")
    source, router, sink = pl.Source(model, "in"), pl.Router(model, "router"), pl.Sink(model, "out")
    jobs = pl.OpenClass(model, "jobs")
    source.set_arrival(jobs, arrivals)
    model.add_link(source, router)
    for index in range(3):
        queue = Queue(model, f"queue{index}")
        queue.set_service(jobs, service)
        model.add_link(router, queue)
        model.add_link(queue, sink)
        weight = (queue, index + 1) if strategy is RoutingStrategy.WRROBIN else ()
        router.set_routing(jobs, strategy, *weight)
    return model


def assert_agrees_with_nrm(model):
    ours, nrm = solve(model, 200_000), pl.SSA(model, "nrm", samples=400_000, seed=1, verbose=False)
    for name, (low, high) in ours.confidence_intervals().items():
        nrm_low, nrm_high = nrm.confidence_intervals()[name]
        allowed = 2.2 * np.hypot(high - low, nrm_high - nrm_low)
        assert (abs(high + low - nrm_high - nrm_low) <= allowed).all(), name


@pytest.mark.parametrize(("seed", "discipline"), list(enumerate(MARKOVIAN_DISCIPLINES)))
def test_the_two_engines_agree(discipline, seed):
    assert_agrees_with_nrm(mixed_network(discipline, seed))


@pytest.mark.parametrize("strategy", ["RAND", "RROBIN", "WRROBIN", "JSQ"])
def test_the_two_engines_route_alike(strategy):
    assert_agrees_with_nrm(parallel_queues(RoutingStrategy[strategy], Exp(1), Exp(1.5)))


def test_the_two_engines_agree_on_retrials_balking_and_patience():
    model, queue = single_station("HOL", [Exp(1), Exp(1.5)], [Erlang(2, 2), Exp(1.5)], 2)
    queue.set_retrial(model.classes[0], Exp(1))
    queue.set_patience(model.classes[1], Exp(0.7))
    queue.set_balking(model.classes[1], pl.BalkingStrategy.QUEUE_LENGTH, [(3, 5, 0.5)])
    queue.set_capacity(8)
    assert_agrees_with_nrm(model)


def test_round_robin_takes_turns():
    path = solve(parallel_queues(RoutingStrategy.WRROBIN, Det(0.5), Det(1))).sample_sys(16)
    assert [event.node for event in path.event if event.event == "ARV"][:7] == [4, 5, 5, 6, 6, 6, 4]


@pytest.mark.parametrize("discipline", ["PS", "LCFSPR"])
def test_a_closed_product_form_is_insensitive(discipline):
    model = Network("repair")
    think, queue = pl.Delay(model, "think"), Queue(model, "queue", SchedStrategy[discipline])
    jobs = pl.ClosedClass(model, "jobs", 3, think)
    think.set_service(jobs, pl.Uniform(0, 4))
    queue.set_service(jobs, Det(1))
    model.link(Network.serial_routing(think, queue))
    weights = np.array([8 / 6, 4 / 2, 2, 1])  # 2^(3 - n) / (3 - n)!
    solver = solve(model)
    assert_covers(solver, "QLen", weights @ range(4) / weights.sum())
    assert solver.prob_aggr(queue, [0]) == pytest.approx(weights[0] / weights.sum(), rel=0.02)


@given(st.sampled_from(["FCFS", "SIROPR", "FB", "GPSPRIO"]), st.integers(0, 999), st.integers(1, 2000))
@settings(max_examples=15)
def test_jobs_are_conserved_however_a_run_is_cut(discipline, seed, cut):
    sn = mixed_network(discipline, seed).struct()
    whole, pieces = (JobRun(sn, np.random.default_rng(seed)) for _ in range(2))
    whole.advance(3000)
    done = pieces.advance(cut, until=50.0)
    assert pieces.jobs()[[sn.njobs[jobclass] < np.inf for _, jobclass in sn.laws]].sum() == 4
    pieces.totals()
    pieces.trace(3000 - done)
    assert_array_equal(pieces.totals(), whole.totals())


@pytest.mark.parametrize("discipline", ["SRPT", "LCFSPI", "DPS", "FB", "LRPT"])
def test_work_in_progress_counts_as_utilisation(discipline):
    model, queue = single_station(discipline, [Exp(3), Exp(3)], [Det(5), Erlang(0.5, 2)], 2)
    queue.set_state([2, 1])
    run = JobRun(model.struct(), np.random.default_rng(1))
    run.advance(10**9, until=40.0)
    assert run.totals()[1].sum() == pytest.approx(2 * 40)


def test_simultaneous_departures_all_leave_before_any_arrives():
    solver = solve(open_line([Det(1)] * 3, Det(1), capacity=1), 3000)
    assert_allclose(solver.avg_tput(), 1, rtol=2e-3)


def test_immediate_service_takes_no_time():
    solver = solve(open_line([pl.Immediate(), Exp(2)], Exp(1)))
    assert solver.avg_qlen()[1, 0] == 0
    assert_covers(solver, "QLen", 1, station=2)


def test_ciw_gives_the_same_times_on_the_same_jobs():
    rng = np.random.default_rng(5)
    gaps, sizes, patience = rng.exponential([[0.3], [1], [2]], (3, 1500))
    arrivals = np.cumsum(gaps)

    class Listed(ciw.dists.Distribution):
        def __init__(self, values):
            self.values = values.tolist()

        def sample(self, t=None, ind=None):
            return self.values[ind.id_number - 1]

    for discipline, order in ("FCFS", ciw.disciplines.FIFO), ("LCFS", ciw.disciplines.LIFO):
        station = ciw.create_network(
            arrival_distributions=[ciw.dists.Sequential([*gaps.tolist(), 1e9])],
            service_distributions=[Listed(sizes)],
            reneging_time_distributions=[Listed(patience)],
            number_of_servers=[3],
            queue_capacities=[4],
            service_disciplines=[order],
        )
        simulation = ciw.Simulation(station)
        simulation.simulate_until_max_time(1e6)
        records = sorted(simulation.get_all_records(), key=lambda record: record.id_number)
        path = ggk.simulate(arrivals, sizes, 3, discipline, waiting_room=4, patience=patience)
        outcomes = {"service": "served", "renege": "abandoned", "rejection": "blocked"}
        assert path.outcome.tolist() == [outcomes[record.record_type] for record in records]
        assert_allclose(path.departure, [record.exit_date for record in records], rtol=1e-12)


def test_ciw_agrees_on_a_line_of_general_queues():
    ciw.seed(1)
    line = ciw.create_network(
        arrival_distributions=[ciw.dists.Uniform(0, 4), None],
        service_distributions=[ciw.dists.Gamma(2, 0.5), ciw.dists.Deterministic(1.2)],
        routing=[[0.0, 1.0], [0.0, 0.0]],
        number_of_servers=[1, 1],
    )
    simulation = ciw.Simulation(line)
    simulation.simulate_until_max_customers(8000)
    ours = solve(open_line([pl.Gamma(2, 0.5), Det(1.2)], pl.Uniform(0, 4))).avg_respt()
    for node in 1, 2:
        stays = [r.exit_date - r.arrival_date for r in simulation.get_all_records() if r.node == node]
        batches = np.reshape(stays[:8000], (20, -1)).mean(axis=1)
        assert abs(batches.mean() - ours[node, 0]) < 4 * batches.std(ddof=1) / np.sqrt(20)


def test_samples_count_completions_over_all_stations():
    for stations, span in (1, 6000), (3, 2000):
        solver = solve(open_line([Exp(4)] * stations, Exp(1)), 6000)
        assert solver.total_simulated_time() == pytest.approx(span, rel=0.08)


def test_the_default_seed_repeats_and_others_differ():
    model = open_line([Erlang(4, 2)], Exp(1))
    default = pl.LDES(model, verbose=False)
    assert default.sample_count() == 200_000
    assert pl.LDES(model, events=500, numthreads=1, verbose=False).sample_count() == 500
    assert_array_equal(pl.SolverLDES(model, pl.LDESOptions(seed=23000, verbose=False)).avg(), default.avg())
    assert (solve(model, 200_000, seed=0).avg_qlen() != default.avg_qlen()).any()
    assert_array_equal(pickle.loads(pickle.dumps(default)).avg(), default.avg())


def test_jmt_says_what_serves_it(capsys):
    solver = pl.JMT(open_line([Det(1)], Exp(0.5)), verbose=True)
    assert_covers(solver, "RespT", 1.5, widest=0.03)
    assert "JMT analysis" in (line := capsys.readouterr().out)
    assert "served by pyline's job engine" in line


def test_memory_does_not_grow_with_the_run():
    def peak(samples):
        tracemalloc.start()
        solve(open_line([Erlang(4, 2)], Exp(1)), samples).avg()
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    short = peak(200_000)
    assert peak(2_000_000) < 1.2 * short


def test_runs_that_cannot_end_are_stopped(monkeypatch):
    monkeypatch.setattr(engine, "MAX_JOBS_PRESENT", 5000)
    monkeypatch.setattr(network, "MOST_FRUITLESS_EVENTS", 10)
    with pytest.raises(LimitError, match="5,000 jobs"):
        solve(open_line([Exp(1)], Exp(100))).avg()
    with pytest.raises(InputError, match="no job has been served"):
        solve(open_line([Exp(1)], Exp(1), capacity=0)).avg()


def test_service_of_no_length_cannot_freeze_a_closed_network(monkeypatch):
    monkeypatch.setattr(network, "MOST_FRUITLESS_EVENTS", 10)
    model = Network("loop")
    first, second = Queue(model, "first"), Queue(model, "second")
    jobs = pl.ClosedClass(model, "jobs", 3, first)
    for queue in first, second:
        queue.set_service(jobs, Det(0))
    model.link(Network.serial_routing(first, second))
    with pytest.raises(InputError, match="no time has passed"):
        solve(model, timespan=[0, 1], replications=2).tran_avg()
    second.set_capacity(1)
    with pytest.raises(UnsupportedError, match="Immediate service at node 'first'"):
        solve(model).avg()


def test_a_run_starts_from_the_state_that_was_set():
    model, queue = single_station("FCFS", [Det(5000)], [Det(1)], 2)
    queue.set_balking(model.classes[0], pl.BalkingStrategy.QUEUE_LENGTH, [(1, np.inf, 1.0)])
    queue.set_state([1000])
    drain = solve(model, timespan=[0, 500], timestep=100, replications=2).tran_avg()
    assert drain.QNt[1][0].metric.tolist() == [1000, 800, 600, 400, 200, 0]
    assert_allclose(drain.UNt[1][0].metric, 1)
