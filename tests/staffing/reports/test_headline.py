"""What the headline says of the real days, and the remarks below it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pyline import staffing
from pyline.cli import main
from pyline.errors import InputError
from pyline.staffing import Demand
from pyline.staffing.reports import display

CENTRE = {"aht": "4m", "target": "80%/20s"}
WEEKS = staffing.sample_demand(days=20).scaled(0.1).by_interval("2h")
WARD = Demand.from_counts(np.random.default_rng(1).poisson([8, 30, 40, 22] * 20), "6h", first="2025-01-01")


def by_day(days, plan, **settings):
    table = staffing.evaluate(days, plan, **settings)
    return np.array(
        [staffing.overall(rows)["service_level"] for _, rows in table.groupby(table["start"].dt.date)]
    )


@pytest.mark.parametrize(
    ("days", "by", "settings"),
    [(WEEKS, "day", CENTRE), (WEEKS, "weekday", CENTRE), (WARD, "day", {"aht": "1h", "target": "80%/10m"})],
)
def test_the_result_is_that_of_each_real_day_and_the_margin_is_the_least_that_holds(days, by, settings):
    mean = days.averaged(by)
    plan = staffing.plan(mean, **settings)
    result, levels = staffing.over_history(mean, plan, **settings).iloc[0], by_day(days, plan, **settings)
    assert (result["days"], result["days_missed"]) == (20, (levels < 0.8).sum())
    assert result["worst_day_service_level"] == pytest.approx(levels.min(), abs=1e-3)
    whole = staffing.overall(staffing.evaluate(days, plan, **settings))
    assert result["service_level"] == pytest.approx(whole["service_level"], abs=1e-3)
    safe, less = (staffing.plan(mean, margin=result["safe_margin"] - cut, **settings) for cut in (0, 0.01))
    assert staffing.overall(safe)["agent_hours"] == pytest.approx(result["safe_agent_hours"])
    assert (by_day(days, safe, **settings) < 0.8).sum() <= 2 < (by_day(days, less, **settings) < 0.8).sum()


def test_a_report_on_a_mean_day_says_so_even_without_its_history(tmp_path):
    staffing.write(staffing.plan(WEEKS.averaged(), **CENTRE), tmp_path / "plan.html")
    assert "for the mean of 20 days, but was not tried" in (tmp_path / "plan.html").read_text()


@pytest.mark.parametrize("command", ["staff --compare", "sweep --vary method=erlang-c,exact"])
def test_plans_side_by_side_are_tried_on_the_real_days(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    staffing.write(WEEKS.to_frame(), "calls.csv")
    words = f"{command} calls.csv --average --aht 4m --target 80%/20s --out plans.csv".split()
    assert main([*words, "--no-history"]) == main(words) == 0
    days = staffing.read_demand("calls.csv")
    for row in pd.read_csv("plans.csv").itertuples():
        levels = by_day(days, staffing.plan(days.averaged(), method=row.method, **CENTRE), **CENTRE)
        assert (row.days, row.days_missed) == (20, (levels < 0.8).sum())


@pytest.mark.parametrize("header", ["start,arrivals,minutes", "start,agents,scheduled,minutes"])
def test_a_table_typed_in_a_documented_layout_is_not_taken_for_a_result(header, tmp_path):
    (tmp_path / "mine.csv").write_text(header)
    with pytest.raises(InputError, match="did not write it"):
        staffing.write(staffing.evaluate(WEEKS.averaged(), 9, **CENTRE), tmp_path / "mine.csv")


def test_choosing_days_of_a_mean_week_chooses_their_history():
    assert staffing.over_history(WEEKS.averaged("weekday").on_days("mon"), 20, **CENTRE)["days"][0] == 4
    with pytest.raises(InputError, match="average of several days"):
        staffing.over_history(staffing.sample_demand(days=5).averaged("weekday"), 20, **CENTRE)


def test_days_that_no_plan_can_serve_are_said_to_be_so():
    mean, settings = WEEKS.averaged(), {"aht": "4m", "lines": 5, "target": "blocking=1%"}
    lines = display.headline(
        staffing.evaluate(mean, 5, **settings), staffing.over_history(mean, 5, **settings)
    )
    assert "misses on 20 of the 20 real days." in lines[1]
    assert lines[2].startswith("No plan")


@pytest.mark.parametrize(
    "command",
    [
        "staff --average",
        "staff --risk 20%",
        "staff --average --method erlang-c",
        "staff --average --handle-law lognormal:1 --replications 5",
        "evaluate --average --agents 14",
        "shifts --average --shift 2h",
    ],
)
def test_every_plan_for_a_mean_is_tried_on_the_real_days(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    staffing.write(WEEKS.on_days("mon").to_frame(), "calls.csv")
    name, *options = command.split()
    words = [name, "calls.csv", *options, "--aht=4m", "--target=80%/20s"]
    assert main([*words, "--out=plan.html", "--out=plan.xlsx"]) == 0
    printed = capsys.readouterr()
    for text in (printed.out, Path("plan.html").read_text()):
        assert "4 real days" in text
        assert "Holding on 9 days in 10 takes" in text
    assert printed.err.count("pyline: read") == 1
    assert pd.read_excel("plan.xlsx", "history")["days"].tolist() == [4]
    assert main([*words, "--no-history", "--out=plan.xlsx"]) == 0
    assert "real days" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("agents", "target", "remarks"),
    [
        (80, "80%/20s", ["Occupancy", "Abandonment"]),
        (80, "occupancy=99%", ["Abandonment"]),
        (80, "80%/20s, abandon=30%", ["Occupancy"]),
        (120, "80%/20s", []),
    ],
)
def test_high_occupancy_and_abandonment_are_pointed_out_unless_limited(agents, target, remarks):
    table = staffing.evaluate(
        Demand.from_counts([1500], "1h"), agents, aht="4m", patience="2m", target=target
    )
    assert [remark.split()[0] for remark in display.remarks(table)] == remarks
