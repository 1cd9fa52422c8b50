"""`ggk.simulate` on small traces, where every time is known exactly."""

import pickle
from math import inf, nan

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pyline import Det, Network, OpenClass, Queue, Sink, Source, ggk
from pyline.engines.jobs.loop import run_events
from pyline.errors import InputError, UnsupportedError
from tests.engines.jobs import by_definition
from tests.engines.jobs.by_definition import KEYS, LEVELS, PREEMPTIVE_KEYS, SHARING, Job
from tests.engines.jobs.models import solve

WHOLE_SERVER = [*KEYS, *PREEMPTIVE_KEYS]
PLAIN = ["FCFS", "LCFS", "SIRO", "SJF", "LJF", "LCFSPR", "SIROPR", "SRPT", "PSJF", "FB", "LRPT", "PS"]


def random_trace(jobs, rate, seed=1):
    rng = np.random.default_rng(seed)
    return np.cumsum(rng.exponential(1 / rate, jobs)), rng.exponential(1, jobs)


@pytest.fixture(autouse=True)
def compiled(monkeypatch):
    monkeypatch.setattr("pyline.jit._plain_seconds_left", [0.0])


@pytest.mark.parametrize("discipline", PLAIN)
def test_a_job_waits_for_the_first_server(discipline):
    for schedule in ([0, 5], [0, 1]), ([5], [1]), ([0, 5, 6], [0, 1]):
        path = ggk.simulate([1], [2], schedule, discipline)
        assert (path.start[0], path.completion[0]) == (5, 7)


@pytest.mark.parametrize("discipline", ["LCFSPR", "SRPT", "PSJF", "FCFSPRPRIO", "PSPRIO"])
def test_preemption_while_there_is_no_server(discipline):
    priorities = [1, 0] if discipline.endswith("PRIO") else None
    path = ggk.simulate([1, 2], [2, 1], ([0, 5], [0, 1]), discipline, priorities=priorities)
    assert path.completion.tolist() == [8, 6]


@pytest.mark.parametrize("discipline", ["FCFS", "LCFS", "SIRO", "SJF", "SRPT", "PSJF"])
def test_all_new_servers_start_at_once(discipline):
    path = ggk.simulate([0, 0, 0], [10, 10, 10], ([0, 1], [1, 3]), discipline)
    assert path.completion.tolist() == [10, 11, 11]


@pytest.mark.parametrize("discipline", PLAIN)
def test_a_preempting_job_does_not_overfill_the_station(discipline):
    for limit in {"capacity": 1}, {"waiting_room": 0}:
        path = ggk.simulate([0, 1], [5, 1], 1, discipline, **limit)
        assert path.outcome.tolist() == ["served", "blocked"]
        assert path.completion[0] == 5
        assert path.mean_in_system == 1


@pytest.mark.parametrize("discipline", PLAIN)
def test_repeating_a_level_changes_nothing(discipline):
    arrivals, sizes = random_trace(300, 1.8)
    constant = ggk.simulate(arrivals, sizes, 2, discipline)
    repeated = ggk.simulate(arrivals, sizes, (np.arange(100), [2] * 100), discipline)
    assert_array_equal(repeated.completion, constant.completion)


def test_end_of_shift():
    arguments = [0, 0, 0], [4, 6, 1], ([0, 2], [2, 1])
    assert ggk.simulate(*arguments).completion.tolist() == [4, 8, 9]
    exhaustive = ggk.simulate(*arguments, end_of_shift="exhaustive")
    assert exhaustive.completion.tolist() == [4, 6, 5]
    assert_array_equal(exhaustive.overtime_start, [nan, 2, nan])
    interrupted = ggk.simulate(*arguments, patience=[inf, 1, inf])
    assert interrupted.outcome.tolist() == ["served", "abandoned", "served"]
    assert (interrupted.start[1], interrupted.departure[1]) == (0, 3)


def test_speeds_follow_the_schedule_while_patience_does_not():
    path = ggk.simulate([1, 1, 1], [3, 1, 1], ([0, 2, 4], [1, 1, 1], [2, 0.5, 4]), patience=[9, 9, 3.1])
    assert_array_equal(path.start, [1, 4, nan])
    assert path.departure.tolist() == [4, 4.25, 4.1]
    assert ggk.simulate([1], [3], ([0], [1], [2])).completion[0] == 2.5


def test_waiting_room_follows_the_servers():
    path = ggk.simulate([0, 0, 0, 2, 2], [9] * 5, ([0, 1], [1, 2]), waiting_room=1)
    assert path.blocked.tolist() == [False, False, True, False, True]


def test_classes_are_ranked_by_mean_size():
    arguments = {"arrival_times": [0] * 4, "sizes": [1, 9, 2, 1], "classes": ["a", "b", "a", "b"]}
    assert ggk.simulate(**arguments, discipline="SEPT").completion.tolist() == [1, 12, 3, 13]
    assert ggk.simulate(**arguments, discipline="LEPT").completion.tolist() == [1, 10, 13, 11]


@st.composite
def scenarios(draw, patient):
    patience = st.just(inf) if patient else st.sampled_from([inf, inf, 0, 1, 3, 6])
    small = st.integers(0, 2)
    rows = draw(
        st.lists(st.tuples(small, st.integers(1, 7), small, small, patience), min_size=3, max_size=12)
    )
    arrivals = np.cumsum([row[0] for row in rows]).tolist()
    jobs = [Job(index, arrivals[index], *row[1:]) for index, row in enumerate(rows)]
    schedule = {0: draw(st.integers(1, 3))} | draw(
        st.dictionaries(st.integers(0, 15), st.integers(0, 4), max_size=4)
    )
    return jobs, schedule, draw(st.sampled_from([inf, inf, 2, 5])), not patient and draw(st.booleans())


@pytest.mark.parametrize("discipline", [*WHOLE_SERVER, *LEVELS, *SHARING])
@settings(max_examples=25)
@given(data=st.data())
def test_every_time_matches_the_definition(discipline, data):
    jobs, schedule, capacity, exhaustive = data.draw(scenarios(patient=discipline not in WHOLE_SERVER))

    def column(name, wanted=True):
        return [getattr(job, name) for job in jobs] if wanted else None

    path = ggk.simulate(
        column("arrival"),
        column("size"),
        tuple(zip(*sorted(schedule.items()), strict=True)),
        discipline,
        capacity=capacity,
        patience=column("patience", discipline in WHOLE_SERVER),
        priorities=column("priority", discipline == "HOL" or discipline.endswith("PRIO")),
        weights=column("weight", discipline[:3] in ("DPS", "GPS")),
        classes=column("label", discipline.startswith("GPS")),
        end_of_shift="exhaustive" if exhaustive else "preemptive",
    )
    by_definition.simulate(jobs, discipline, schedule, capacity, exhaustive)
    assert path.outcome.tolist() == column("outcome")
    assert_allclose(path.departure, np.array(column("departure"), float), rtol=1e-12)
    assert_allclose(path.start, np.array(column("start"), float), rtol=1e-12)
    assert path.littles_law.holds


@given(st.sampled_from(PLAIN), st.integers(1, 4), st.integers(0, 999), st.sampled_from([2.0**-60, 2.0**70]))
def test_the_time_unit_does_not_matter(discipline, servers, seed, unit):
    arrivals, sizes = random_trace(400, servers, seed)
    path = ggk.simulate(arrivals, sizes, servers, discipline)
    assert_array_equal(
        ggk.simulate(arrivals * unit, sizes * unit, servers, discipline).completion, path.completion * unit
    )
    assert path.littles_law.holds
    assert (path.response_time >= sizes - 1e-9).all()


@given(st.integers(0, 999))
def test_one_server_empties_at_the_same_time_and_srpt_is_best(seed):
    arrivals, sizes = random_trace(600, 1.0, seed)
    paths = {name: ggk.simulate(arrivals, sizes, 1, name) for name in PLAIN}
    assert_allclose([path.completion.max() for path in paths.values()], paths["FCFS"].completion[-1])
    assert min(paths, key=lambda name: paths[name].mean_in_system) == "SRPT"


def test_times_that_differ_by_rounding_are_one_instant():
    assert 0.1 + 0.2 > 0.3
    assert ggk.simulate([0.1, 0.3], [0.2, 5], 1, "LCFSPR").completion[0] == 0.3
    assert ggk.simulate([0.1, 0.3], [0.2, 5], capacity=1).served.all()


def test_equal_work_left_is_a_tie_in_any_unit():
    assert_allclose(ggk.simulate([0.2, 0.3], [0.4, 0.3], 1, "SRPT").completion, [0.6, 0.9])


@pytest.mark.parametrize("discipline", PLAIN)
@pytest.mark.parametrize(("jobs", "start", "has_tick"), [(20_000, -5, True), (40, 0, False)])
def test_ties_do_not_depend_on_the_unit(discipline, jobs, start, has_tick):
    rng = np.random.default_rng(3)
    arrivals, sizes = start + np.cumsum(rng.poisson(1.9, jobs)), rng.integers(1, 8, jobs).astype(float)
    sizes[-1] = 1 if has_tick else np.sqrt(2)
    patience = None if discipline in ("FB", "LRPT", "PS") else rng.choice([inf, 0, 1, 3, 30], jobs)

    def path_in(unit):
        limits = None if patience is None else patience * unit
        servers = (np.array([0, 30, 50]) * unit, [2, 1, 2])
        return ggk.simulate(arrivals * unit, sizes * unit, servers, discipline, capacity=9, patience=limits)

    whole = path_in(1)
    for unit in (0.1, 1 / 3600, np.pi):
        path = path_in(unit)
        assert_array_equal(path.outcome, whole.outcome)
        assert_allclose(path.departure / unit, whole.departure, rtol=0, atol=1e-6)
        assert_allclose(path.wait / unit, whole.wait, rtol=0, atol=1e-6)
        assert not has_tick or np.array_equal(path.wait > 0, whole.wait > 0)
        assert path.littles_law.holds


@pytest.mark.parametrize("discipline", ["FCFS", "LCFSPR", "SRPT", "HOL", "PS"])
def test_ties_in_a_network_do_not_depend_on_the_unit(discipline):
    def means_in(unit):
        model = Network("clockwork")
        source, sink = Source(model, "in"), Sink(model, "out")
        first, second = (Queue(model, name, discipline) for name in ("first", "second"))
        first.set_capacity(3)
        second.set_capacity(1)
        for rank, times in enumerate([(3, 1, 2), (7, 4, 1)]):
            jobs = OpenClass(model, f"class{rank}", rank)
            source.set_arrival(jobs, Det(times[0] * unit))
            first.set_service(jobs, Det(times[1] * unit))
            second.set_service(jobs, Det(times[2] * unit))
        model.link(Network.serial_routing(source, first, second, sink))
        solver = solve(model, 50_000, tranfilter="none")
        return solver.avg_qlen(), solver.avg_tput() * unit

    for unit in (0.1, 1 / 3600, np.pi):
        assert_allclose(means_in(unit), means_in(1), rtol=1e-7)


def test_unix_times_keep_their_microseconds():
    arrivals, sizes = random_trace(2000, 0.8)
    arrivals, sizes = 1.7e9 + arrivals * 1e-5, sizes * 1e-5
    early = ggk.simulate(arrivals - 1.7e9, sizes, 1, "SRPT")
    assert_allclose(ggk.simulate(arrivals, sizes, 1, "SRPT").response_time, early.response_time, atol=3e-7)


def test_jobs_of_no_size_and_no_jobs():
    assert ggk.simulate([0, 1, 1], [3, 0, 0]).completion.tolist() == [3, 3, 3]
    assert ggk.simulate([0, 1, 1], [3, 0, 0], 1, "PS").completion.tolist() == [3, 1, 1]
    empty = ggk.simulate([], [])
    assert len(empty.table()) == 0
    assert empty.littles_law.holds


@pytest.mark.parametrize("discipline", ["SIROPR", "FB", "PS"])
def test_the_uncompiled_loop_gives_the_same_path(discipline, monkeypatch):
    arrivals, sizes = random_trace(40, 2)
    expected = ggk.simulate(arrivals, sizes, ([0, 5], [1, 3]), discipline).completion
    monkeypatch.setattr("pyline.jit._plain_seconds_left", [1.0])
    monkeypatch.setattr(run_events, "_compiled", None)
    assert_array_equal(ggk.simulate(arrivals, sizes, ([0, 5], [1, 3]), discipline).completion, expected)
    assert run_events._compiled is None


def test_a_path_pickles_and_tabulates():
    path = pickle.loads(pickle.dumps(ggk.simulate([0, 1], [2, 2], patience=0.5)))
    assert_array_equal(path.table()["response_time"], [2, nan])
    assert path.littles_law == (1.25, 1, 1.25)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"arrival_times": [2, 1]}, r"sorted, but arrival_times\[1\]"),
        ({"arrival_times": [0, nan]}, r"arrival_times\[1\]"),
        ({"arrival_times": np.array(["2020-01-01", "2020-01-02"], "M8[s]")}, "plain numbers"),
        ({"sizes": [1, -1]}, r"sizes\[1\]"),
        ({"sizes": [1]}, "sizes must have the same length"),
        ({"servers": 0}, "servers"),
        ({"servers": [1, 2]}, "schedule"),
        ({"servers": ([1, 0], [1, 1])}, "times that rise"),
        ({"servers": ([0], [1.5])}, "whole numbers"),
        ({"discipline": "SRTP"}, "Did you mean 'SRPT'"),
        ({"patience": [1, -1]}, r"patience\[1\]"),
        ({"priorities": [0, 1]}, "FCFS would ignore priorities"),
        ({"discipline": "SEPT"}, "needs classes"),
        ({"discipline": "DPS", "weights": [1, 0]}, "positive"),
        ({"discipline": "GPS", "weights": [1, 2], "classes": [0, 0]}, "one weight"),
        ({"discipline": "FB", "patience": 1}, "shares servers"),
        ({"discipline": "LCFSPI"}, "LDES can"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises((InputError, UnsupportedError), match=message):
        ggk.simulate(**{"arrival_times": [0, 1], "sizes": [1, 1]} | change)
