"""Overtime: how it is counted, and that no plan lives on it. Also long backlogs, and a lone interval."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from pyline import staffing
from pyline.api.qsys import erlang_c
from pyline.staffing import Demand
from pyline.staffing.exact import chain

RULES = ["preemptive", "exhaustive"]
HOSPITAL = Demand.from_counts(15 - 9 * np.cos(np.pi * (np.arange(24) - 3) / 12), "1h")
EMAIL = Demand.from_counts([60, 90, 100, 80, 70, 80, 70, 50], "1h", first="09:00")


@given(
    calls=st.lists(st.floats(1, 30), min_size=4, max_size=4),
    agents=st.lists(st.integers(1, 9), min_size=4, max_size=4),
    patience=st.sampled_from([None, "50m"]),
    start=st.sampled_from(["empty", "periodic"]),
    rule=st.sampled_from(RULES),
)
def test_all_work_is_done_on_duty_or_in_overtime(calls, agents, patience, start, rule):
    if patience and rule == "preemptive":  # a call that is handed back could hang up half served
        agents = sorted(agents) if start == "empty" else agents[:1] * 4
    settings = {"aht": "20m", "patience": patience, "lines": 40, "start": start, "end_of_shift": rule}
    total = staffing.overall(staffing.evaluate(Demand.from_counts(calls, "1h"), agents, **settings))
    work = total["arrivals"] * (1 - total["abandonment"] - total["blocking"]) / 3
    assert total["occupancy"] * total["agent_hours"] + total["overtime_hours"] == pytest.approx(
        work, rel=1e-7
    )


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(
    "system", [{"start": "empty"}, {"start": "steady", "patience": "40m"}, {"start": "periodic", "lines": 20}]
)
def test_simulated_overtime_is_the_exact_overtime(system, rule):
    demand = Demand.from_counts([14, 20, 8, 15], "1h", handle_times=["30m", "20m", "50m", "30m"])
    exact, simulated = (
        staffing.evaluate(demand, [9, 8, 2, 6], method=method, end_of_shift=rule, replications=600, **system)
        for method in ("exact", "simulation")
    )
    errors = np.abs(simulated["overtime_hours"] - exact["overtime_hours"])
    assert (errors <= 2 * simulated["overtime_hours_ci"] + 1e-9).all()


@pytest.mark.parametrize("method", [{}, {"handle_law": "lognormal:0.8", "replications": 20}])
def test_a_hospital_plan_does_not_send_teams_home_to_finish_in_overtime(method):
    plan = staffing.plan(HOSPITAL, aht="2h", target="80%/1h", end_of_shift="exhaustive", **method)
    total, work = staffing.overall(plan), 2 * HOSPITAL.calls.sum()
    assert total["intervals_missed"] == 0
    assert total["agent_hours"] > 0.97 * work
    assert total["overtime_hours"] < 0.1 * work
    assert np.abs(np.diff(plan["agents"])).max() <= 9


@pytest.mark.parametrize("rule", RULES)
def test_email_is_not_left_until_after_closing(rule):
    plan = staffing.plan(EMAIL, aht="10m", target="90%/4h", end_of_shift=rule)
    total = staffing.overall(plan)
    assert total["intervals_missed"] == 0
    assert plan["overtime_hours"].iloc[-1] < 0.5 * plan["agents"].iloc[-1]
    assert total["agent_hours"] + total["overtime_hours"] < 1.02 * EMAIL.calls.sum() / 6


def test_dearer_overtime_gives_less_of_it():
    plans = [staffing.plan(EMAIL, aht="10m", target="90%/4h", overtime_rate=rate) for rate in (1.1, 1.5, 5)]
    assert (np.diff([plan["overtime_hours"].sum() for plan in plans]) < 0).all()


def test_no_move_between_neighbours_gives_an_equal_plan_that_is_smoother():
    settings = {"aht": "2h", "target": "80%/1h"}
    agents = staffing.plan(HOSPITAL, **settings)["agents"].to_numpy()

    def roughness(team):
        return ((team - np.roll(team, 1)) ** 2).sum()

    moves = np.eye(24, dtype=int) - np.roll(np.eye(24, dtype=int), 1, axis=1)
    smoother = [team for team in agents + np.vstack([moves, -moves]) if roughness(team) < roughness(agents)]
    assert not any(staffing.evaluate(HOSPITAL, team, **settings)["meets_target"].all() for team in smoother)


def test_a_lone_interval_is_what_an_erlang_calculator_gives():
    demand, settings = Demand.from_counts([100], "30m"), {"aht": "3m", "target": "80%/20s"}
    plan = staffing.plan(demand, **settings)
    assert plan["agents"].tolist() == [14]
    assert plan["delay"][0] == pytest.approx(erlang_c(14, 10))
    assert plan["overtime_hours"][0] == 0
    assert_allclose(staffing.trajectory(demand, 14, every="10m", aht="3m")["delay"], erlang_c(14, 10))
    assert staffing.plan(demand, start="empty", **settings)["agents"].tolist() == [13]


def understaffed(days):
    return Demand.from_counts(np.tile(HOSPITAL.calls, days), "1h"), np.tile([0, 12, 20, 16], 6 * days)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("system", [{"start": "empty"}, {"start": "periodic", "lines": 400}])
def test_a_long_backlog_waits_as_long_as_when_each_call_is_followed(monkeypatch, system, rule):
    settings = {"aht": "2h", "target": "80%/30h", "end_of_shift": rule} | system
    quick = staffing.evaluate(*understaffed(4), **settings)
    monkeypatch.setattr(chain, "_LONG_BACKLOG", np.inf)
    assert_allclose(
        quick["mean_wait_s"], staffing.evaluate(*understaffed(4), **settings)["mean_wait_s"], 1e-8
    )


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("start", ["empty", "periodic"])
def test_leaping_over_a_backlog_changes_no_measure(monkeypatch, start, rule):
    """The calls come in five days, and the queue takes ten more to drain."""
    calls = np.append(np.tile([0, 150, 90, 200, 1e-9, 160], 20), np.full(240, 2))
    demand = Demand.from_counts(calls, "1h", handle_times=["20m", "30m", "25m"] * 120).by_interval("2h")
    plan = np.tile([0, 20, 35, 30], 45)
    settings = {"target": "80%/3h, 90%/9h", "start": start, "end_of_shift": rule}
    leaps, leap = [], chain.Chain._leap
    monkeypatch.setattr(chain.Chain, "_leap", lambda *given: leaps.append(1) or leap(*given))
    quick = staffing.evaluate(demand, plan, **settings).select_dtypes(float)
    assert leaps
    monkeypatch.setattr(chain, "_SHORTEST_LEAP", 1000)
    slow = staffing.evaluate(demand, plan, **settings).select_dtypes(float)
    for name in slow:  # the tolerance is a probability, so it scales with a measure's range
        assert_allclose(quick[name], slow[name], 0, 1e-10 * slow[name].max(), err_msg=name)


def test_the_periods_solved_stop_growing_once_the_queue_cannot_empty(monkeypatch):
    solved, solve_period = [], chain.solve_period
    monkeypatch.setattr(chain, "solve_period", lambda *given: solved.append(1) or solve_period(*given))
    counts = []
    for days in (30, 120):
        staffing.evaluate(*understaffed(days), aht="2h", target="80%/1h", start="empty")
        counts.append(len(solved) - sum(counts))
    assert counts[1] < counts[0] + 24


def test_the_periods_solved_grow_with_the_days_and_not_with_their_square(monkeypatch):
    solved, solve_period = [], chain.solve_period
    monkeypatch.setattr(chain, "solve_period", lambda *given: solved.append(1) or solve_period(*given))
    staffing.evaluate(*understaffed(30), aht="2h", target="80%/1h", start="empty")
    assert len(solved) < 3 * 30 * 24


@pytest.mark.parametrize("rule", ["preemptive", "exhaustive"])
def test_a_backlog_that_outlasts_the_last_agent_is_leapt_too(monkeypatch, rule):
    demand, plan = staffing.Demand.from_counts([45] * 240, "1h"), np.tile([0, 2, 3, 0], 60)
    settings = {"aht": "6m", "target": "80%/20s", "start": "empty", "end_of_shift": rule}
    leaps, leap = [], chain.Chain._leap
    monkeypatch.setattr(chain.Chain, "_leap", lambda *given: leaps.append(1) or leap(*given))
    quick = staffing.evaluate(demand, plan, **settings)["mean_wait_s"].to_numpy()
    assert leaps
    monkeypatch.setattr(chain, "_LONG_BACKLOG", 1e9)
    slow = staffing.evaluate(demand, plan, **settings)["mean_wait_s"].to_numpy()
    is_finite = np.isfinite(slow)
    assert 40 < is_finite.sum() < 200
    assert (np.isfinite(quick) != is_finite).sum() <= 1  # the one whose chance is about the tolerance
    both = is_finite & np.isfinite(quick)
    assert_allclose(quick[both], slow[both], rtol=1e-8)
