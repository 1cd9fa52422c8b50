"""The exact evaluator against recorded values, dense matrices, steady-state formulas and invariants."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import linalg, stats

from pyline import staffing
from pyline.api.qsys import erlang_b, erlang_c
from pyline.errors import InputError, LimitError, UnstableError, UnsupportedError
from pyline.staffing import Demand

CASES = json.loads((Path(__file__).parent / "data" / "staffing-exact.json").read_text())["cases"]
MEASURES = ["service_level", "mean_wait_s", "delay", "abandonment", "blocking", "queue", "occupancy"]


def settings_of(case):
    patience = f"{1 / case['abandonment_rate']}h" if case.get("abandonment_rate") else None
    room = 0 if case["model"].endswith("/0") else None
    return {"aht": "1h", "start": "empty", "patience": patience, "waiting_room": room}


@pytest.mark.parametrize("case", [case for case in CASES if "times" in case], ids=lambda case: case["id"])
def test_recorded_values_for_a_sinusoid(case):
    rate = case["arrival_rate"]
    demand = Demand.from_rate(lambda t: rate["mean"] + rate["amplitude"] * np.sin(t), "12h", "4h")
    path = staffing.trajectory(demand, case["servers"], every="30m", **settings_of(case)).set_index("hours")
    columns = {"mean_in_system": "present"}
    for name, expected in case["expected"].items():
        column = columns.get(name, name.removeprefix("mean_").removesuffix("_probability"))
        assert_allclose(path.loc[case["times"], column], expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("case", [case for case in CASES if "times" not in case], ids=lambda case: case["id"])
def test_recorded_values_for_steps(case):
    demand = Demand.from_counts(2 * np.array(case["interval_arrival_rates"]), "2h")
    settings = settings_of(case) | {"end_of_shift": case["end_of_shift"]}
    table = staffing.evaluate(demand, case["interval_servers"], target="80%/15m", **settings)
    ends = staffing.trajectory(demand, case["interval_servers"], **settings)
    for name, expected in case["expected"].items():
        source, _, measure = name.partition("_")
        column = measure.removeprefix("mean_").removesuffix("_probability")
        assert_allclose((table if source == "interval" else ends)[column], expected, rtol=0, atol=1e-9)


class DenseModel:
    """The same queue from its definition, by matrix exponentials and quadrature. Intervals last an hour."""

    def __init__(self, calls, agents, mu, theta=0.0, lines=None, room=None, exhaustive=False, size=36):
        self.calls, self.agents, self.mu, self.theta, self.exhaustive = calls, agents, mu, theta, exhaustive
        self.n, self.lines, self.room = np.arange(size), lines or size - 1, size if room is None else room

    def deaths(self, k):
        busy = np.minimum(self.n, self.agents[k])
        return busy * self.mu[k] + (self.n - busy) * self.theta

    def admits(self, k):
        return self.n < min(self.lines, self.agents[k] + self.room)

    def generator(self, k):
        moves = np.diag(self.calls[k] * self.admits(k)[:-1], 1) + np.diag(self.deaths(k)[1:], -1)
        return moves - np.diag(moves.sum(axis=1))

    def shift(self, k):
        """The jump of the number present, or ahead, as interval k ends."""
        before, after = self.agents[k], self.agents[k + 1]
        gone = np.maximum(np.minimum(self.n, before) - after, 0) if self.exhaustive else 0
        return np.eye(len(self.n))[self.n - gone]

    def tagged(self, k, ahead, time, deadline):
        """From the number ahead: the chance of an answer by the deadline, and E[wait; answered]."""
        size, answered, wait, waited = len(self.n), 0.0, 0.0, np.zeros(len(self.n))
        while True:
            end = deadline if k == len(self.agents) - 1 else min(k + 1, deadline)
            waits = self.n >= self.agents[k]
            moves = np.diag((self.deaths(k) * waits)[1:], -1) - np.diag((self.deaths(k) + self.theta) * waits)
            flow = np.block([[moves, np.diag(1.0 * waits)], [np.zeros((size, size)), moves]])
            ahead, waited = np.split(np.append(ahead, waited) @ linalg.expm(flow * (end - time)), 2)
            answered, wait = answered + ahead[~waits].sum(), wait + waited[~waits].sum()
            if end == deadline:
                return answered, wait
            ahead, waited = (ahead * waits) @ self.shift(k), (waited * waits) @ self.shift(k)
            k, time = k + 1, end

    def measures(self, threshold):
        nodes, weights = np.polynomial.legendre.leggauss(12)
        state, rows = 1.0 * (self.n == 0), []
        for k, agents in enumerate(self.agents):
            sums = np.zeros(7)
            for low, high in pairwise(sorted({0, 1 - threshold % 1, 1})):
                for time, weight in zip(
                    low + (high - low) * (nodes + 1) / 2, weights * (high - low) / 2, strict=True
                ):
                    found = state @ linalg.expm(self.generator(k) * time)
                    admitted = found * self.admits(k)
                    on_time, _ = self.tagged(k, admitted, k + time, k + time + threshold)
                    answered, wait = self.tagged(k, admitted, k + time, 200)
                    busy = np.minimum(self.n, agents)
                    values = on_time, answered, wait, admitted[agents:].sum(), 1 - admitted.sum()
                    sums += weight * np.array([*values, found @ (self.n - busy), found @ busy])
            on_time, answered, wait, delay, blocking, queue, busy = sums
            occupancy = busy / agents if agents else np.nan
            rows.append(
                [on_time, 3600 * wait / answered, delay, 1 - answered - blocking, blocking, queue, occupancy]
            )
            state = state @ linalg.expm(self.generator(k))
            state = state @ self.shift(k) if k + 1 < len(self.agents) else state
        return np.array(rows)


@pytest.mark.parametrize("exhaustive", [False, True])
@pytest.mark.parametrize(
    ("theta", "lines", "room", "threshold"),
    [(0, None, None, 0.3), (0.7, None, None, 1.6), (2.5, 5, None, 0.3), (0, None, 0, 0), (0, 3, 1, 2.2)],
)
def test_every_measure_matches_dense_matrices(theta, lines, room, threshold, exhaustive):
    calls, agents, mu = [2.0, 3.0, 1.0, 2.0], [2, 4, 0, 2], [1.0, 1.5, 1.5, 2.0]
    demand = Demand.from_counts(calls, "1h", handle_times=[f"{1 / rate}h" for rate in mu])
    table = staffing.evaluate(
        demand,
        agents,
        target=f"80%/{threshold}h",
        patience=f"{1 / theta}h" if theta else None,
        lines=lines,
        waiting_room=room,
        end_of_shift="exhaustive" if exhaustive else "preemptive",
    )
    with np.errstate(invalid="ignore"):
        expected = DenseModel(calls, agents, mu, theta, lines, room, exhaustive, 8 if lines else 34).measures(
            threshold
        )
    assert_allclose(table[MEASURES], expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("patience", [None, "5m"])
@pytest.mark.parametrize("rule", ["preemptive", "exhaustive"])
def test_long_intervals_agree_with_the_same_plan_in_short_ones(patience, rule):
    """Long intervals take every shortcut that short ones cannot."""
    demand, agents = Demand.from_counts([900, 1500, 1400, 700], "30m"), np.array([122, 198, 196, 105])
    settings = {"aht": "4m", "target": "80%/20s", "patience": patience, "end_of_shift": rule}
    long = staffing.evaluate(demand, agents, **settings)
    short = staffing.evaluate(demand.by_interval("15s"), np.repeat(agents, 120), **settings)
    merged = pd.DataFrame([staffing.overall(short[120 * k : 120 * (k + 1)]) for k in range(4)])
    assert_allclose(long[MEASURES], merged[MEASURES], rtol=1e-9, atol=1e-10)


@pytest.mark.parametrize("start", ["steady", "periodic"])
def test_constant_load_gives_erlang_c_and_b(start):
    demand, load = Demand.from_counts([600, 600], "30m"), 80.0
    settings = {"aht": "4m", "target": "80%/20s", "start": start}
    table, delay = staffing.evaluate(demand, 86, **settings), erlang_c(86, load)
    assert_allclose(table["service_level"], 1 - delay * np.exp(-6 * 20 / 240), atol=1e-9)
    assert_allclose(table["mean_wait_s"], delay * 240 / 6, rtol=1e-8)
    assert_allclose(table["occupancy"], load / 86, atol=1e-9)
    assert_allclose(
        staffing.evaluate(demand, 86, waiting_room=0, **settings)["blocking"], erlang_b(86, load), atol=1e-9
    )


@pytest.mark.parametrize("scale", [1, 40])
def test_patience_equal_to_handle_time_gives_poisson_even_in_overload(scale):
    calls = scale * np.array([300.0, 900, 100, 500])
    path = staffing.trajectory(Demand.from_counts(calls, "15m"), scale * 90, aht="4m", patience="4m")
    mean = 0.0
    for row, count in enumerate(calls):
        mean += (count * 4 / 15 - mean) * -np.expm1(-15 / 4)
        assert path["present"][row] == pytest.approx(mean, rel=1e-10)
        assert path["delay"][row] == pytest.approx(stats.poisson.sf(scale * 90 - 1, mean), abs=1e-10)


def test_heavy_overload_stays_within_the_error_bound_and_waits_add_up():
    table = staffing.evaluate(Demand.from_counts([2000, 2000, 0, 0, 0, 0], "1h"), 60, aht="4m")
    assert table.attrs["error_bound"] < 1e-10
    assert table["queue"].max() > 1500
    total_wait = (table["mean_wait_s"] * table["arrivals"]).sum()
    assert total_wait == pytest.approx(3600 * table["queue"].sum(), rel=1e-9)


def test_a_looser_tolerance_stays_within_itself():
    demand, settings = staffing.sample_demand().by_interval("1h"), {"aht": "4m", "target": "80%/20s"}
    agents = np.ceil(demand.to_frame()["arrivals"] / 15 * 1.05)
    fine, rough = (staffing.evaluate(demand, agents, tolerance=bound, **settings) for bound in (1e-11, 1e-5))
    assert fine.attrs["error_bound"] < rough.attrs["error_bound"] < 1e-5
    assert_allclose(rough["service_level"], fine["service_level"], atol=1e-5)


def test_a_periodic_day_is_the_last_of_many_days():
    calls, agents = 6 + 4 * np.sin(np.arange(8)), [5, 6, 7, 6, 4, 3, 3, 4]
    settings = {"aht": "90m", "target": "80%/4h", "patience": "9h"}
    cycle = staffing.evaluate(Demand.from_counts(calls, "3h"), agents, **settings)
    many = staffing.evaluate(
        Demand.from_counts(np.tile(calls, 9), "3h"), agents * 9, start="empty", **settings
    )
    assert cycle.attrs["start"] == "periodic"
    assert_allclose(cycle[MEASURES], many[MEASURES][32:40], rtol=1e-8, atol=1e-10)


def test_a_rate_with_a_jump_equals_its_steps_and_may_be_scalar():
    settings = {"aht": "20m", "target": "80%/5m", "patience": "30m"}
    function = Demand.from_rate(lambda t: 12.0 if t < 0.7 else 30.0, "2h", "1h")
    steps = Demand.from_counts([1.2] * 7 + [3.0] * 13, "6m").by_interval("1h")
    tables = [
        staffing.evaluate(demand, [6, 9], **settings)[["arrivals", *MEASURES]] for demand in (function, steps)
    ]
    assert_allclose(*tables, rtol=1e-9, atol=1e-10)


def test_each_day_starts_empty_and_the_last_team_finishes_the_queue():
    settings = {"aht": "4m", "target": "80%/20s"}
    alone = staffing.evaluate(Demand.from_counts([200, 300], "1h"), [15, 18], **settings)
    rows = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=48, freq="h"), "calls": 0})
    rows.loc[[9, 10, 33, 34], "calls"] = [200, 300] * 2
    plan = pd.DataFrame({"start": ["09:00", "10:00"], "agents": [15, 18]})
    table = staffing.evaluate(staffing.read_demand(rows), plan, **settings)
    assert_allclose(table[table["arrivals"] > 0][MEASURES], pd.concat([alone[MEASURES]] * 2), rtol=1e-10)
    assert table["meets_target"][table["arrivals"] == 0].all()


def test_calls_that_no_agent_ever_answers_wait_for_ever():
    table = staffing.evaluate(Demand.from_counts([10, 10], "1h"), [3, 0], aht="4m", target="wait=1m")
    assert np.isinf(table["mean_wait_s"]).all()
    assert not table["meets_target"].any()


@given(
    calls=st.lists(st.floats(0.5, 60), min_size=3, max_size=3),
    agents=st.lists(st.integers(1, 12), min_size=3, max_size=3),
    patience=st.sampled_from([None, 2, 30]),
    rule=st.sampled_from(["preemptive", "exhaustive"]),
    factor=st.sampled_from([0.001, 60, 3600]),
)
def test_the_unit_of_time_does_not_matter(calls, agents, patience, rule, factor):
    def evaluated(unit):
        table = staffing.evaluate(
            Demand.from_counts(calls, f"{30 * unit}s"),
            agents,
            aht=f"{5 * unit}s",
            target=f"80%/{2 * unit}s",
            patience=patience and f"{patience * unit}s",
            end_of_shift=rule,
            start="empty",
        )
        return table.assign(mean_wait_s=table["mean_wait_s"] / unit)[MEASURES]

    assert_allclose(evaluated(factor), evaluated(1), rtol=1e-8, atol=1e-10)


@given(
    calls=st.lists(st.floats(1, 50), min_size=4, max_size=4), agents=st.integers(1, 9), room=st.integers(0, 9)
)
def test_a_cycle_conserves_calls(calls, agents, room):
    demand = Demand.from_counts(calls, "6h")
    total = staffing.overall(staffing.evaluate(demand, agents, aht="1h", patience="2h", waiting_room=room))
    answered = total["arrivals"] * (1 - total["abandonment"] - total["blocking"])
    assert total["occupancy"] * total["agent_hours"] == pytest.approx(answered, rel=1e-8)
    assert total["queue"] * 24 / 2 == pytest.approx(
        total["arrivals"] * total["abandonment"], rel=1e-7, abs=1e-8
    )


def test_threads_and_pickles_give_the_same_table():
    demand = staffing.sample_demand().by_interval("2h")
    expected = staffing.evaluate(demand, 190, aht="4m")
    with ThreadPoolExecutor(3) as pool:
        for table in pool.map(
            lambda _: staffing.evaluate(pickle.loads(pickle.dumps(demand)), 190, aht="4m"), range(3)
        ):
            pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(table)), expected)


@pytest.mark.parametrize(
    ("plan", "settings", "error", "message"),
    [
        (5, {"aht": 4}, InputError, "needs a unit: write 4s"),
        (5, {}, InputError, "no handle time"),
        (5, {"aht": "4m", "patince": "5m"}, InputError, "Did you mean 'patience'"),
        ([5, 5, 5], {"aht": "4m"}, InputError, "3 numbers of agents, but the demand has 2"),
        ([5, 2.5], {"aht": "4m"}, InputError, r"plan\[1\] must be a whole number"),
        (5, {"aht": "4m", "start": "periodic"}, UnstableError, "cannot keep up"),
        (5, {"aht": "4m", "start": "steady"}, UnstableError, "first interval"),
        (5, {"aht": "4m", "handle_law": "lognormal:1", "method": "exact"}, UnsupportedError, "simulation"),
        (5, {"aht": "0.01ms"}, LimitError, "the limit is"),
    ],
)
def test_bad_requests_name_their_cause(plan, settings, error, message):
    with pytest.raises(error, match=message):
        staffing.evaluate(Demand.from_counts([100, 100], "1h"), plan, **settings)
