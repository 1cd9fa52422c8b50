"""Modes, forks, held jobs and groups of servers, against closed forms and small Markov chains."""

from itertools import pairwise
from math import inf

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import pyline as pl
from pyline import Det, Erlang, Exp, Network, Queue
from pyline.engines import runs
from pyline.engines.jobs import layout
from pyline.engines.jobs.network import JobRun
from pyline.errors import InputError, UnsupportedError
from pyline.model.disciplines import DISCIPLINES
from tests.engines.jobs.models import assert_covers, single_station, solve
from tests.engines.jobs.specs import Fork, Holding, Join, Outages, Teams
from tests.engines.jobs.test_networks import mixed_network, open_line


def started(model, seed=1):
    return JobRun(model.struct(), np.random.default_rng(seed))


def departures(model, until, pair):
    trace = started(model).trace(10**6, until)[1]
    return trace.time[(trace.kind == runs.DEPARTURE) & (trace.pair == pair)].tolist()


def link(model, *paths):
    for path in paths:
        for origin, target in pairwise(path):
            model.add_link(origin, target)
    return model


def station(model, name, law, kind=Queue, capacity=inf):
    node = kind(model, name)
    node.set_service(model.classes[0], law)
    if capacity < inf:
        node.set_capacity(capacity)
    return node


def open_model(arrivals):
    model = Network("open")
    source, sink = pl.Source(model, "in"), pl.Sink(model, "out")
    source.set_arrival(pl.OpenClass(model, "jobs"), arrivals)
    return model, source, sink


def closed_model(jobs, law, kind=pl.Delay):
    model = Network("closed")
    first = kind(model, "first")
    first.set_service(pl.ClosedClass(model, "jobs", jobs, first), law)
    return model, first


def stationary(start, moves):
    """The states of a chain and their probabilities, given the (state, rate) moves from each."""
    states, rates = [start], np.zeros((200, 200))
    for origin, state in enumerate(states):
        for target, rate in moves(*state):
            if rate and target not in states:
                states.append(target)
            if rate:
                rates[origin, states.index(target)] += rate
    rates = rates[: len(states), : len(states)]
    balance = (rates - np.diag(rates.sum(axis=1))).T
    balance[0] = 1
    return np.array(states), np.linalg.solve(balance, np.eye(len(states))[0])


@pytest.mark.parametrize("discipline", ["FCFS", "LCFSPI", "PS", "FB"])
def test_outages_give_the_mean_of_a_queue_with_breakdowns(discipline):
    arrival, service, failure, repair = 1.0, 2.0, 0.1, 0.4
    model, queue = single_station(discipline, [Exp(arrival)], [Exp(service)])
    queue.set_spec(Outages(Exp(failure), Exp(repair)))
    available = repair / (failure + repair)
    mean = arrival * (1 + service * failure / (failure + repair) ** 2) / (service * available - arrival)
    solver = solve(model)
    assert_covers(solver, "QLen", mean)  # Avi-Itzhak and Naor, 1963
    assert_covers(solver, "Util", arrival / service)


def test_outages_and_a_schedule_act_together_and_jobs_resume():
    model, queue = single_station("FCFS", [Det(100)], [Det(4)])
    queue.set_state([2])
    queue.set_spec(Outages(Det(3), Det(1)))
    assert departures(model, 50, 1) == [5, 10]
    queue.set_server_schedule([0, 2, 6, 50], [1, 0, 1])
    assert departures(model, 50, 1) == [9, 14]


def test_modes_of_no_length_are_refused():
    model, queue = single_station("FCFS", [Exp(1)], [Exp(2)])
    queue.set_spec(Outages(Det(0), Det(0)))
    with pytest.raises(InputError, match="no time would pass"):
        started(model)


def test_a_fork_of_two_queues_has_the_known_response_time():
    model, source, sink = open_model(Exp(0.5))
    fork, join = Fork(model, "fork"), Join(model, "join")
    link(model, *([source, fork, station(model, name, Exp(1)), join, sink] for name in "ab"))
    run = started(model)
    run.advance(1_000_000)
    area, _, completions, arrivals = run._engine.totals(5) / run.now
    assert_allclose(area, [0, 1, 1, 0, 0.875], rtol=0.02)
    assert_allclose([completions[4], arrivals[4]], [0.5, 1], rtol=0.01)
    response_time = area.sum() / arrivals[4]  # each child lives as long as its parent
    assert response_time == pytest.approx((12 - 0.5) / 8 * 2, rel=0.02)  # Nelson and Tantawi, 1988


@pytest.mark.parametrize(("quorum", "wait"), [(1, 1 / 3), (2, 1 / 3 + 1 / 2), (inf, 1 / 3 + 1 / 2 + 1)])
def test_a_join_waits_for_an_order_statistic(quorum, wait):
    model, think = closed_model(1, Exp(1))
    fork, join = Fork(model, "fork"), Join(model, "join", quorum)
    link(model, *([think, fork, station(model, name, Exp(1), pl.Delay), join, think] for name in "abc"))
    assert_covers(solve(model), "Tput", 1 / (1 + wait), station=0)


def test_forks_nest():
    model, think = closed_model(1, Det(1))
    outer, inner, first, last = Fork(model, "f"), Fork(model, "g"), Join(model, "j", 1), Join(model, "k")
    a, b, c, d = (station(model, f"q{time}", Det(time), pl.Delay) for time in (1, 20, 2, 2.5))
    router = pl.Router(model, "router")
    link(model, [think, outer, router, inner, a, first, c, last, think], [inner, b, first], [outer, d, last])
    assert departures(model, 14, 0) == [1, 5, 9, 13]


@pytest.mark.parametrize("copies", [0.5, 2.25, 700])
def test_a_fork_sends_any_number_of_children_and_needs_no_join(copies):
    model, source, sink = open_model(Det(1))
    link(model, [source, Fork(model, "fork", copies), station(model, "a", Det(0.5), pl.Delay), sink])
    run = started(model)
    run.advance(50_000, until=inf if copies < 10 else 20.75)
    sent, served = run.totals()[runs.COMPLETIONS]
    assert served / sent == pytest.approx(copies, rel=0.02)
    assert len(run._engine.sim.jobs) < 4 * (256 + copies)


def test_a_parent_is_lost_with_a_child():
    model, source, sink = open_model(Exp(1))
    fork, join, after = Fork(model, "fork"), Join(model, "join"), station(model, "after", Exp(9))
    branches = station(model, "lossy", Exp(1), capacity=1), station(model, "sure", Exp(2), pl.Delay)
    link(model, *([source, fork, branch, join, after, sink] for branch in branches))
    assert_covers(solve(model), "Tput", 0.5)
    run = started(model)
    run.advance(20_000)
    assert len(run._engine.sim.jobs) < 300 and run._engine.sim.pairs["jobs"].sum() < 20


@pytest.mark.parametrize("room", [1, 3])
def test_a_saturated_line_with_blocking_has_the_birth_death_throughput(room):
    model, first = closed_model(room + 2, Exp(1), Queue)
    link(model, [first, station(model, "second", Exp(0.8), capacity=room), first])
    first.set_spec(Holding(), model.classes[0])
    weights = 1.25 ** np.arange(room + 2)  # of the jobs at the second station, with the held one
    solver = solve(model)
    assert_covers(solver, "Tput", 0.8 * (1 - 1 / weights.sum()))
    assert_covers(solver, "QLen", weights @ np.minimum(np.arange(room + 2), room) / weights.sum())
    assert_covers(solver, "Util", 1 - weights[-1] / weights.sum(), station=0)


def test_an_open_line_with_blocking_agrees_with_its_chain():
    model = open_line([Exp(1), Exp(1)], Exp(0.5), capacity=3)
    model.stations[2].set_capacity(1)
    model.stations[1].set_spec(Holding(), model.classes[0])

    def moves(first, second, held):
        yield (first + 1, second, held), 0.5 * (first < 3)
        yield (first, 1, 1) if second else (first - 1, 1, 0), first and not held
        yield (first - held, held, 0), second

    states, chances = stationary((0, 0, 0), moves)
    solver = solve(model)
    assert_covers(solver, "QLen", chances @ states[:, 0])
    assert_covers(solver, "Tput", chances @ states[:, 1], station=2)


def test_held_jobs_are_released_in_order_and_up_the_line():
    model, source, sink = open_model(Det(1000))
    last = station(model, "last", Det(10), capacity=1)
    slow, quick, before = (station(model, f"q{time}", Det(time), capacity=1) for time in (3, 2, 1))
    link(model, [source, before, slow, last, sink], [quick, last])
    model.add_link(source, quick)
    for queue in last, slow, quick, before:
        queue.set_state([1])
        queue.set_spec(Holding(), model.classes[0])
    assert [departures(model, 100, pair) for pair in (1, 2, 3, 4)] == [[10, 20, 30, 40], [20, 30], [10], [20]]


@pytest.mark.parametrize("teams", [None, ((1, {0: 1}), (5, {}))])
def test_a_deadlock_names_its_stations(teams):
    model, source, sink = open_model(Exp(1))
    a, b, apart = (station(model, name, Exp(1), capacity=2) for name in ("a", "b", "apart"))
    link(model, [source, a, b, a], [b, sink], [source, apart, sink])
    for queue in a, b:
        queue.set_spec(Holding(), model.classes[0])
    if teams:
        a.set_spec(Teams(teams))
    with pytest.raises(InputError, match=r"deadlock .* at 'a', 'b' will never"):
        solve(model, 20_000).avg()
    b.set_patience(model.classes[0], Exp(0.1))  # which always makes room in the end
    assert solve(model, 20_000).avg_tput()[1, 0] > 0


def test_jobs_that_retry_for_ever_or_lack_a_server_do_not_hide_a_deadlock():
    model, source, sink = open_model(Exp(1))
    a, b = (station(model, name, Exp(1), capacity=2) for name in "ab")
    link(model, [source, a, b, a], [b, sink])
    for queue in a, b:
        queue.set_spec(Holding(), model.classes[0])
    a.set_retrial(model.classes[0], Exp(1))
    with pytest.raises(InputError, match="deadlock"):
        started(model).advance(20_000)
    model, first = closed_model(3, Exp(1), Queue)
    link(model, [first, station(model, "second", Exp(1), capacity=1), first])
    first.set_spec(Holding(), model.classes[0])
    model.stations[1].set_server_schedule([0, 5, 6], [1, 0])
    with pytest.raises(InputError, match="at 'first' will never have room"):
        started(model).advance(20_000)


@pytest.mark.parametrize("speeds", [(1, 3), (3, 1)])
def test_two_unequal_servers_agree_with_their_chain(speeds):
    model, queue = single_station("FCFS", [Exp(2)], [Exp(1)], 2)
    queue.set_capacity(6)
    queue.set_spec(Teams(tuple((1, {0: speed}) for speed in speeds)))

    def moves(one, other, waiting):
        yield (1, other, 0) if not one else (1, 1, waiting + other), 2 * (waiting < 4)
        yield (1, 1, waiting - 1) if waiting else (0, other, 0), one * speeds[0]
        yield (1, 1, waiting - 1) if waiting else (one, 0, 0), other * speeds[1]

    states, chances = stationary((0, 0, 0), moves)
    solver = solve(model)
    assert_covers(solver, "QLen", chances @ states.sum(axis=1), widest=0.02)
    assert_covers(solver, "Util", chances @ states[:, :2].sum(axis=1) / 2)


def test_groups_with_separate_skills_are_separate_queues():
    model, queue = single_station("FCFS", [Exp(1), Exp(1)], [Exp(1), Exp(1)], 3)
    queue.set_spec(Teams(((1, {0: 2}), (2, {1: 1}))))
    queue.set_patience(model.classes[1], Exp(1))
    assert_covers(solve(model), "QLen", [1, 1])  # M/M/1, and M/M/2+M that is M/M/infinity


@pytest.mark.parametrize("discipline", ["FCFS", "HOL", "LCFS", "SJF"])
@pytest.mark.parametrize("rule", ["preemptive", "exhaustive"])
def test_one_group_with_all_skills_and_shifts_is_a_plain_station(discipline, rule):
    plain, grouped = (single_station(discipline, [Exp(1), Exp(0.5)], [Erlang(2, 2), Exp(1)], 3) for _ in "ab")
    plain[1].set_server_schedule([0, 5, 9], [3, 1], True, rule)
    shifts = {"ends": [5, 9], "servers": [3, 1], "exhaustive": rule == "exhaustive"}
    grouped[1].set_spec(Teams(((3, {0: 1, 1: 1}),), shifts))
    assert departures(plain[0], 500, 3) == departures(grouped[0], 500, 3) != []


def test_a_groups_mode_changes_its_speed_and_hands_jobs_to_others():
    model, queue = single_station("FCFS", [Det(100)], [Det(12)], 3)
    queue.set_state([2])
    modes = {"durations": [Det(1), Det(1), Det(50)], "servers": [2, 2, 1], "speeds": [1, 2, 0.5]}
    queue.set_spec(Teams(((2, {0: 2}), (1, {0: 3})), modes=modes))
    assert departures(model, 50, 1) == [2 + 6 / 3, 2 + 6 / 1]


def workshop():
    """All the mechanisms at once."""
    model, source, sink = open_model(Exp(0.6))
    fork, join = Fork(model, "fork", 1.5), Join(model, "join", 2)
    a, b = station(model, "a", Erlang(4, 2)), station(model, "b", Exp(2), capacity=3)
    c = station(model, "c", pl.Uniform(0, 1), capacity=1)
    link(model, [source, fork, a, c, join, sink], [fork, b, c])
    modes = {"durations": [Exp(1), Erlang(1, 2)], "servers": [2, 1], "speeds": [1, 0.3]}
    a.set_spec(Teams(((2, {0: 1}), (1, {0: 0.5})), modes=modes))
    a.set_patience(model.classes[0], Exp(0.5))
    b.set_retrial(model.classes[0], Exp(1), 2)
    b.set_server_schedule([0, 3, 4], [2, 0], True)
    c.set_spec(Outages(Exp(0.2), Det(1)))
    for queue in a, b:
        queue.set_spec(Holding(), model.classes[0])
    return model


@given(st.integers(0, 999), st.integers(1, 2000))
@settings(max_examples=15)
def test_all_mechanisms_together_conserve_jobs_however_a_run_is_cut(seed, cut):
    whole, pieces = started(workshop(), seed), started(workshop(), seed)
    whole.advance(3000)
    pieces.trace(3000 - pieces.advance(cut, until=50.0))
    assert_array_equal(pieces.totals(), whole.totals())
    _, _, completions, offered = whole.totals()
    assert completions[1] + completions[2] == offered[3] == completions[3] + whole.jobs()[3]
    sim = whole._engine.sim
    parents = np.count_nonzero(sim.jobs["under_way"])
    assert len(sim.jobs) - 1 - sim.control["free_rows"] == sim.pairs["jobs"].sum() + parents


def test_moving_the_origin_changes_nothing_in_the_mechanisms(monkeypatch):
    plain = started(workshop())
    monkeypatch.setattr(runs, "_MOST_TICKS", 5.0)
    moving = started(workshop())
    assert plain.advance(10**6, 300.0) == moving.advance(10**6, 300.0)
    assert_allclose(moving._engine.totals(6), plain._engine.totals(6))


@pytest.mark.parametrize(
    ("discipline", "change", "message"),
    [
        ("PS", lambda queue, jobs: queue.set_spec(Holding(), jobs), "blocking at shared servers"),
        ("SIRO", lambda queue, jobs: queue.set_spec(Teams(((1, {0: 1}),))), "groups of servers under SIRO"),
        (
            "FCFS",
            lambda queue, jobs: (queue.set_spec(Teams(((1, {0: 1}),))), queue.set_retrial(jobs, Exp(1))),
            "retrials at groups",
        ),
    ],
)
def test_mechanisms_that_do_not_combine_are_refused(discipline, change, message):
    model, queue = single_station(discipline, [Exp(1)], [Exp(2)])
    change(queue, model.classes[0])
    with pytest.raises(UnsupportedError, match=message):
        started(model)


def test_closed_jobs_cannot_be_forked_into_a_station_that_may_be_full():
    model, think = closed_model(3, Exp(1))
    link(
        model, [think, Fork(model, "fork"), station(model, "a", Exp(1), capacity=1), Join(model, "j"), think]
    )
    with pytest.raises(UnsupportedError, match="blocking through a fork"):
        started(model)


@pytest.mark.parametrize(
    ("table", "field", "name"),
    [
        ("timers", "kind", "event"),
        ("stations", "family", "station"),
        ("pairs", "routing", "routing"),
        ("pairs", "action", "action"),
        ("pairs", "when_blocked", "action"),
        ("laws", "kind", "law"),
    ],
)
def test_an_unknown_code_stops_the_run(table, field, name):
    run = started(mixed_network("FCFS", 1))
    run.advance(10)
    getattr(run._engine.sim, table)[field] = 99
    with pytest.raises(RuntimeError, match=f"unknown kind of {name}"):
        run.advance(10_000)


def test_a_model_switches_on_only_the_code_that_it_needs():
    model, queue = single_station("FCFS", [Exp(1)], [Exp(2)])
    assert started(model)._engine._switches == (None, None)
    queue.set_spec(Outages(Exp(1), Exp(9)))
    assert started(model)._engine._switches == (True, None)
    assert started(workshop())._engine._switches == (True, True)


def test_every_discipline_is_listed():
    assert set(DISCIPLINES) == layout.STRATEGIES
