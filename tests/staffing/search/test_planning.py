"""Plans: the exact search, the formulas, sweeps, uncertain volume and rosters."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from pyline import staffing
from pyline.api.qsys import erlang_b, erlang_c
from pyline.errors import InputError, UnstableError, UnsupportedError
from pyline.staffing import Demand, Shift

CENTRE = {"aht": "4m", "target": "80%/20s"}
MORNING = Demand.from_counts([20, 45, 0, 80, 60, 25], "15m", first="08:00")
WARD = Demand.from_counts([3, 2, 9, 14, 12, 7], "4h")


def assert_holds_and_is_minimal(demand, **options):
    plan = staffing.plan(demand, **options)
    agents = plan["agents"].to_numpy()
    assert staffing.evaluate(demand, agents, **options)["meets_target"].all()
    for interval in np.flatnonzero(agents > options.get("min_agents", 0)):
        try:
            fewer = staffing.evaluate(demand, agents - (np.arange(len(agents)) == interval), **options)
        except UnstableError:
            continue
        # Overtime must take up much of the saving, as a smoother plan is worth only a part of it.
        overtime = 1.5 * (fewer["overtime_hours"].sum() - plan["overtime_hours"].sum())
        is_cheaper = overtime < 0.35 * plan["minutes"][interval] / 60
        assert not (fewer["meets_target"].all() and is_cheaper), f"interval {interval} has an agent to spare"
    return plan


@pytest.mark.parametrize("rule", ["preemptive", "exhaustive"])
@pytest.mark.parametrize(
    ("demand", "options"),
    [
        (MORNING, CENTRE),
        (MORNING, CENTRE | {"start": "steady", "min_agents": 4}),
        (MORNING, {"aht": "4m", "patience": "1m", "target": "abandon=4%, wait=10s"}),
        (MORNING, {"aht": "4m", "target": ["70%/10s", "99%/2m", "occupancy=75%"]}),
        (MORNING, {"aht": "4m", "target": "90%/20m"}),
        (MORNING, {"aht": "4m", "waiting_room": 0, "target": "blocking=2%"}),
        (MORNING, {"aht": "4m", "lines": 30, "target": "blocking=3%, delay=60%"}),
        (WARD, {"aht": "4h", "target": "80%/30m"}),
        (WARD, {"aht": "4h", "patience": "2h", "target": "wait=20m"}),
    ],
)
def test_the_plan_holds_and_no_agent_can_be_removed(demand, options, rule):
    assert_holds_and_is_minimal(demand, end_of_shift=rule, **options)


@settings(max_examples=15)
@given(
    calls=st.lists(st.integers(0, 40), min_size=1, max_size=5),
    level=st.integers(30, 97),
    patience=st.sampled_from([None, "1m", "9m"]),
    rule=st.sampled_from(["preemptive", "exhaustive"]),
    start=st.sampled_from(["empty", "steady", "periodic"]),
)
def test_any_small_plan_holds_and_is_minimal(calls, level, patience, rule, start):
    options = {
        "aht": "4m",
        "target": f"{level}%/40s",
        "patience": patience,
        "end_of_shift": rule,
        "start": start,
    }
    assert_holds_and_is_minimal(Demand.from_counts(calls, "10m"), **options)


def test_a_rate_function_can_be_planned_for():
    demand = Demand.from_rate(lambda t: 9 + 4 * np.sin(t), "4h", "1h")
    assert_holds_and_is_minimal(demand, aht="1h", patience="1h", target="delay=30%", tolerance=1e-7)


def test_the_exact_plan_holds_where_erlang_c_fails_and_costs_less_than_mol():
    table = staffing.compare(staffing.sample_demand().by_interval("15m"), **CENTRE).set_index("method")
    assert list(table.index) == ["erlang-c", "mol", "sqrt", "exact"]
    assert table["intervals_missed"]["erlang-c"] > 20
    assert table["intervals_missed"]["exact"] == 0
    assert table["agent_hours"]["exact"] < table["agent_hours"]["mol"]


def test_erlang_plans_are_the_fewest_agents_by_the_formulas():
    servers = np.arange(1, 60)
    by_c = staffing.plan(MORNING, method="erlang-c", evaluate=False, **CENTRE)
    by_b = staffing.plan(MORNING, method="erlang-b", aht="4m", target="blocking=1%")
    for load, c_agents, b_agents in zip(MORNING.calls * 4 / 15, by_c["agents"], by_b["agents"], strict=True):
        level = 1 - erlang_c(servers, load) * np.exp(-np.maximum(servers - load, 0) * 20 / 240)
        assert c_agents == (servers[level >= 0.8][0] if load else 0)
        assert b_agents == (servers[erlang_b(servers, load) <= 0.01][0] if load else 0)


@pytest.mark.parametrize(
    "target", ["50%/20s", "wait=15s", "abandon=8%", "delay=40%", "occupancy=90%", "blocking=0.1%"]
)
@pytest.mark.parametrize("system", [{"patience": "9m", "lines": 130}, {"patience": "1m", "waiting_room": 20}])
def test_erlang_a_and_mol_equal_the_exact_plan_in_steady_state(target, system):
    demand, options = (
        Demand.from_counts([1500], "1h"),
        {"aht": "4m", "target": target, "start": "steady"} | system,
    )
    plans = [
        staffing.plan(demand, method=method, **options)["agents"][0]
        for method in ("exact", "erlang-a", "mol")
    ]
    assert len(set(plans)) == 1


@pytest.mark.parametrize("start", ["empty", "steady", "periodic"])
def test_mol_gives_one_plan_for_two_spellings_of_the_exponential_law(start):
    options = {"method": "mol", "aht": "4h", "target": "80%/30m", "start": start, "replications": 2}
    plans = [staffing.plan(WARD, handle_law=law, **options)["agents"].tolist() for law in (None, "gamma:1")]
    assert plans[0] == plans[1]


def test_square_root_staffing_uses_the_halfin_whitt_grade():
    grade = 1.0
    delay = 1 / (1 + grade * stats.norm.cdf(grade) / stats.norm.pdf(grade))
    plan = staffing.plan(
        Demand.from_counts([410], "1h"), method="sqrt", aht="1h", target=f"delay={delay}", start="steady"
    )
    assert plan["agents"][0] == np.ceil(410 + grade * 410**0.5)


def test_shrinkage_divides_and_rounds_once():
    plan = staffing.plan(MORNING, shrinkage="30%", **CENTRE)
    assert plan["agents"].equals(staffing.plan(MORNING, **CENTRE)["agents"])
    assert plan["scheduled"].tolist() == [-(-10 * agents // 7) for agents in plan["agents"]]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, InputError, "needs a target"),
        ({"target": "100%/20s"}, InputError, "unreachable"),
        ({"target": "abandon=0%", "patience": "5m"}, InputError, "unreachable"),
        ({"target": "abandon=5%"}, InputError, "give a patience"),
        ({"target": "blocking=5%"}, InputError, "--lines"),
        ({"target": "blocking=1%", "lines": 15}, InputError, "at 09:00: 15 lines block too many"),
        ({"target": "blocking=1%", "lines": 15, "method": "erlang-a"}, InputError, "15 lines block too many"),
        ({"target": "abandon=5%", "patience": "5m", "method": "erlang-c"}, UnsupportedError, "erlang-a"),
        ({"target": "80%/20s", "method": "erlang-a"}, UnsupportedError, "needs a patience"),
        ({"target": "80%/20s", "method": "exact", "handle_law": "gamma:2"}, UnsupportedError, "simulation"),
        ({"target": "80%/20s", "overtime_rate": 0.5}, InputError, "at least 1"),
        ({"target": "80%/20s", "risk": "10%"}, InputError, "several days"),
        ({"target": "80%/20s", "forecast_error": "10%"}, InputError, "--risk"),
    ],
)
def test_impossible_requests_name_their_cause(options, error, message):
    with pytest.raises(error, match=message):
        staffing.plan(MORNING, aht="4m", **options)


def test_a_sweep_has_a_row_for_each_combination_on_any_executor():
    vary = {"aht": ["3m", "5m"], "volume": [1, 2], "interval": ["30m"]}
    table = staffing.sweep(MORNING, vary, target="80%/20s")
    alone = staffing.overall(staffing.plan(MORNING.scaled(2).by_interval("30m"), aht="5m", target="80%/20s"))
    assert table[["aht", "volume"]].to_numpy().tolist() == [["3m", 1], ["3m", 2], ["5m", 1], ["5m", 2]]
    assert_allclose(table.iloc[3][alone.index].astype(float), alone)
    with ThreadPoolExecutor(1) as pool:
        pd.testing.assert_frame_equal(staffing.sweep(MORNING, vary, target="80%/20s", executor=pool), table)


def test_a_sweep_of_a_given_plan_reports_where_it_has_no_steady_state():
    table = staffing.sweep(WARD, {"extra_agents": [-3, 0, 3]}, plan=10, aht="4h", target="80%/30m")
    assert "cannot keep up" in table["problem"][0]
    assert table["service_level"][1] < table["service_level"][2]


def test_history_is_the_mean_day_at_each_days_volume():
    history = staffing.sample_demand(days=10).scaled(0.05).by_interval("2h")
    mean_day = history.averaged()
    plan = staffing.plan(mean_day, **CENTRE)
    days = staffing.spread(history, plan, **CENTRE)
    assert_allclose(days["arrivals"], history.calls.reshape(10, -1).sum(axis=1))
    third = staffing.overall(staffing.evaluate(mean_day.scaled(days["volume"][2]), plan, **CENTRE))
    assert days["service_level"][2] == pytest.approx(third["service_level"])
    summary = staffing.spread_summary(days).set_index("over_days")["service_level"]
    assert summary["busiest"] < summary["mean"] < summary["quietest"]
    for risk, bad_days in (("0%", 0), ("20%", 2), ("25%", 2)):
        safe = staffing.plan(history, risk=risk, **CENTRE)
        assert (staffing.spread(history, safe, **CENTRE)["intervals_missed"] > 0).sum() == bad_days


def test_a_forecast_error_is_lognormal_with_that_variation():
    plan = staffing.plan(MORNING, risk="10%", forecast_error="20%", **CENTRE)
    days = staffing.spread(MORNING, plan, forecast_error="20%", scenarios=100, **CENTRE)
    assert days["volume"].mean() == pytest.approx(1, abs=0.001)
    assert days["volume"].std() == pytest.approx(0.2, abs=0.003)
    assert (days["intervals_missed"] > 0).sum() == 10


def hourly(agents, first="08:00"):
    return Demand.from_counts(agents, "1h", first).to_frame().rename(columns={"arrivals": "agents"})


@settings(max_examples=10)
@given(st.lists(st.integers(0, 3), min_size=5, max_size=5))
def test_the_roster_is_the_cheapest_of_all(required):
    patterns = np.array([[1, 0, 1, 1, 0], [0, 1, 0, 1, 1], *(np.roll([1, 1, 0, 0, 0], k) for k in range(4))])
    costs = np.array([2.5, 2.5, 2, 2, 2, 2])
    counts = np.array(list(itertools.product(range(4), repeat=6)))
    roster = staffing.cover(hourly(required), [Shift("4h", breaks="1h+1h", cost=2.5), "2h"])
    assert roster.cost == (counts @ costs)[(counts @ patterns >= required).all(axis=1)].min()
    assert roster.cost == roster.shifts["cost"].sum()
    assert (roster.plan["agents"] >= required).all()


def test_shifts_cross_midnight_and_keep_to_their_limits():
    kinds = [
        "8h,name=night,earliest=22:00,latest=22:00,cost=1",
        "8h,name=cheap,cost=2,most=3,earliest=06:00,latest=14:00",
    ]
    roster = staffing.cover(hourly([2] * 24, "00:00"), [*kinds, "8h,name=dear,cost=9"])
    assert roster.shifts.groupby("shift")["count"].sum().to_dict() == {"night": 2, "cheap": 3, "dear": 1}
    assert roster.shifts.iloc[-1][["start", "end"]].tolist() == ["22:00", "06:00"]
    with pytest.raises(InputError, match="daily limits"):
        staffing.cover(hourly([2] * 24, "00:00"), kinds)


def test_a_roster_covers_shrinkage_and_is_evaluated_again():
    plan = staffing.plan(MORNING, shrinkage="25%", **CENTRE)
    roster = staffing.cover(plan, ["1h,break=30m+15m", "30m"])
    table = staffing.evaluate(MORNING, roster, **CENTRE)
    assert table["required"].equals(plan["scheduled"])
    assert (table["scheduled"] >= plan["scheduled"]).all()
    assert (table["agents"] >= plan["agents"]).all()
    assert table["meets_target"].all()


@pytest.mark.parametrize(
    ("shift", "message"),
    [
        ("9h", "no shift is on duty at 08:00"),
        ("90m", "multiples of the plan's interval, 1h"),
        ("2h,break=1h+2h", "run past its end"),
        ("2h,break=1h", r"4h\+30m"),
        ("8", "needs a unit"),
        ("2h,cots=3", "Did you mean 'cost'"),
    ],
)
def test_bad_shifts_name_their_cause(shift, message):
    with pytest.raises(InputError, match=message):
        staffing.cover(hourly([1, 2, 1]), shift)


def test_a_busy_day_round_the_clock_follows_mean_days():
    days = staffing.Demand.from_counts([10, 10, 11, 11, 27, 27], "12h", first="2024-01-15 00:00")
    settings = {"aht": "1h", "target": "80%/1h"}
    busy = staffing.spread(days, 2, **settings).iloc[2]  # 54 calls a day would overload two agents
    month = staffing.evaluate(
        staffing.Demand.from_counts([16] * 60 + [27, 27], "12h"), 2, start="empty", **settings
    )
    expected = staffing.overall(month.tail(2))["service_level"]
    assert busy["service_level"] == pytest.approx(expected, abs=1e-8)
    simulated = staffing.spread(days, 2, method="simulation", replications=400, **settings).iloc[2]
    assert simulated["service_level"] == pytest.approx(expected, abs=0.05)
