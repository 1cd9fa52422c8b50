"""Staffing by simulation against the exact evaluator and against theory."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pyline import staffing
from pyline.api.qsys import erlang_b
from pyline.errors import InputError
from pyline.staffing import Demand

MEASURES = ["service_level", "mean_wait_s", "delay", "abandonment", "blocking", "queue", "occupancy"]
DEMAND = Demand.from_counts([30, 55, 40, 20], "15m", handle_times=["4m", "4m", "5m", "3m"])
AGENTS = [9, 16, 11, 6]


def assert_within_intervals(simulated, expected):
    """Four standard errors, which is about two half-widths."""
    for name, values in expected.items():
        assert (np.abs(simulated[name] - values) <= 2.05 * simulated[f"{name}_ci"] + 1e-9).all(), name


@pytest.mark.parametrize("rule", ["preemptive", "exhaustive"])
@pytest.mark.parametrize(
    "system",
    [
        {"start": "empty"},
        {"start": "periodic", "patience": "3m"},
        {"start": "steady", "patience": "6m", "lines": 14, "waiting_room": 3},
    ],
)
def test_simulation_agrees_with_the_exact_evaluator(system, rule):
    options = {"target": "80%/40s", "end_of_shift": rule} | system
    simulated = staffing.evaluate(DEMAND, AGENTS, method="simulation", replications=500, **options)
    assert_within_intervals(simulated, staffing.evaluate(DEMAND, AGENTS, **options)[MEASURES])
    assert simulated["service_level_ci"].max() < 0.04


@pytest.mark.parametrize("law", ["lognormal:1.5", "deterministic", [10, 10, 100, 400], stats.uniform(1, 2)])
def test_blocking_does_not_depend_on_the_law(law):
    options = {"aht": "4m", "waiting_room": 0, "start": "steady", "handle_law": law, "replications": 60}
    table = staffing.evaluate(Demand.from_counts([1200], "10h"), 10, **options)
    assert_within_intervals(table, {"blocking": erlang_b(10, 8.0)})


def test_one_agent_waits_as_pollaczek_and_khinchine_say():
    options = {"aht": "1m", "start": "steady", "handle_law": "gamma:0.5", "replications": 100}
    table = staffing.evaluate(Demand.from_counts([900], "25h"), 1, **options)
    assert_within_intervals(table, {"mean_wait_s": 60 * 0.6 / 0.4 * (1 + 0.25) / 2})
    assert table["mean_wait_s_ci"][0] < 3


def test_with_fixed_patience_every_call_is_answered_within_it_or_abandons():
    table = staffing.evaluate(
        DEMAND, AGENTS, patience="1m", patience_law="deterministic", target="80%/61s", replications=20
    )
    assert (table["service_level"] + table["abandonment"]).tolist() == pytest.approx([1] * 4)
    assert table["abandonment"].min() > 0


def test_a_seed_gives_the_same_table_on_any_executor():
    class Pickling(ThreadPoolExecutor):
        def submit(self, task, item):
            return super().submit(*pickle.loads(pickle.dumps((task, item))))

    options = {"handle_law": "lognormal:1", "replications": 8}
    table = staffing.evaluate(DEMAND, AGENTS, seed=0, **options)
    with Pickling(3) as pool:
        pd.testing.assert_frame_equal(
            staffing.evaluate(DEMAND, AGENTS, seed=0, executor=pool, **options), table
        )
    assert not staffing.evaluate(DEMAND, AGENTS, seed=1, **options).equals(table)


@pytest.mark.parametrize("rule", ["preemptive", "exhaustive"])
def test_a_simulated_plan_holds_exactly_and_is_near_the_exact_plan(rule):
    options = {"target": "80%/20s", "end_of_shift": rule}
    plan = staffing.plan(DEMAND, method="simulation", replications=300, **options)
    assert (plan["service_level"] - plan["service_level_ci"] >= 0.8).all()
    assert staffing.evaluate(DEMAND, plan, **options)["meets_target"].all()
    assert (plan["agents"] - staffing.plan(DEMAND, **options)["agents"]).abs().max() <= 1


def test_steadier_handle_times_need_fewer_agents():
    demand, options = (
        Demand.from_counts([600] * 2, "2h"),
        {"aht": "4m", "target": "wait=20s", "replications": 40},
    )
    steady, erratic = (
        staffing.plan(demand, handle_law=law, **options) for law in ("deterministic", "gamma:2")
    )
    assert steady.attrs["method"] == "simulation"
    assert steady["agents"].sum() < erratic["agents"].sum()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"handle_law": "lognormal"}, "coefficient of variation"),
        ({"handle_law": "log"}, "per-call log"),
        ({"handle_law": stats.norm(5, 2)}, "no negative values"),
        ({"patience_law": "gamma:2"}, "--patience 5m"),
    ],
)
def test_bad_laws_name_their_cause(options, message):
    with pytest.raises(InputError, match=message):
        staffing.evaluate(DEMAND, AGENTS, **options)
