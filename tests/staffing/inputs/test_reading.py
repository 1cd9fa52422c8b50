"""Demand, plan and shift files in the forms that people save and type."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pyline import staffing
from pyline.errors import InputError, LimitError

CALLS = [987, 1523, 0, 640]
TIMES = ["09:00", "09:30", "10:00", "10:30"]


@pytest.mark.parametrize(
    "text",
    [
        "Time,Calls|09:00,987|09:30,1523|10:00,0|10:30,640",
        "09:00,987|09:30,1523|10:00,0|10:30,640",
        "Time\tCalls|09:00\t987|09:30\t1,523|10:00\t0|10:30\t640",
        "\ufeffCALLS , TIME\r|640, 10:30\r|\r|987, 09:00\r|0, 10:00\r|1523, 09:30\r|",
        'Report, March|Run,2024-04-01 08:15||Interval,Handled,Offered|,n,n|9:00 AM,1,987|9:30 AM,1,"1,523"|'
        "10:00 AM,1,0|10:30 AM,1,640|Total,4,3150|Made by the phone system",
        "Zeit;Anrufe|09:00-09:30;987,0|09:30-10:00;1.523,0|10:00-10:30;0|10:30-11:00;640|Summe;3150",
        "from\tto\tvolume|09:00:00\t09:29:59\t987|09:30:00\t09:59:59\t1 523|10:00:00\t10:29:59\t0|"
        "10:30:00\t10:59:59\t640",
        "Day,Date,Time,Calls|Wed,31/01/2024,09:00,987|,,09:30,1523|,,10:00,0|,,10:30,640",
        'when,n|"Jan 31, 2024 9:00 AM",987|"Jan 31, 2024 9:30 AM",1523|"Jan 31, 2024 10:00 AM",0|'
        '"Jan 31, 2024 10:30 AM",640',
        "t,calls|2024-01-31T09:00:00-05:00,987|2024-01-31T09:30:00-05:00,1523|2024-01-31T10:00:00-05:00,0|"
        "2024-01-31T10:30:00-05:00,640",
        "Time,31.01.2024,Total|09:00,987,987|09:30,1523,1523|10:00,0,0|10:30,640,640|Total,3150,3150",
        "Date,09:00,09:30,10:00,10:30,Total|2024-01-31,987,1523,0,640,3150",
    ],
)
def test_every_form_gives_the_clean_result(saved, text):
    table = staffing.read_demand(saved(text), average=True).to_frame()
    assert table.to_dict("list") == {"start": TIMES, "arrivals": CALLS, "minutes": [30] * 4}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Time,Calls|09:00,5|09:30,-2|10:00,4", "row 3, column 'Calls' is -2, which is negative"),
        ("Time,Calls|09:00,|09:30,2|10:00,4", "row 2, column 'Calls' must be a number, not empty"),
        ("Time,Calls|09:00,5|09:30,#REF!|10:00,4", "row 3.*'#REF!'"),
        ("Time,Calls|9:7,5|09:30,2|10:00,4", "row 2.*must be a time"),
        ("Time,Calls|09:00,5|09:30,2|09:30,4", "row 4 repeats the interval at 09:30.*row 3"),
        (
            "Time,Calls|09:00,5|09:30,2|10:30,4|11:00,1",
            "row 4: the intervals from 10:00 to 10:30 are missing",
        ),
        ("Time,Calls|09:00-10:00,5|09:30-10:30,2", "row 3 starts at 09:30, before"),
        ("Time,Calls|03/04/2024 09:00,5|03/04/2024 09:30,2", "row 2.* ambiguous date '03/04/2024'.* --dates"),
        ("Time,Calls|13/04/2024 09:00,5|04/13/2024 09:30,2", "row 3.* day-first, not '04/13/2024'"),
        ("Time;Calls|09:00;1.523|09:30;987", "--decimal"),
        ("Time,Calls|09:00,1,523|09:30,987", "row 2 has more cells"),
        ("Time,Sales,Support|09:00,1,2|09:30,3,4", "'Sales', 'Support'.* --map calls=Sales"),
        ("Time|09:00|09:30|10:00", "no column of calls"),
        ("Time,Calls|45322.375,5|45322.396,2", "serial numbers"),
        ("Date,Time,Calls|453,09:00,5|453,09:30,2", "column 'Date' must be a date"),
        ("Time,Calls|09:00,5", "give --interval"),
        ("Time,Calls", "no rows"),
        ("", "is empty"),
    ],
)
def test_a_faulty_file_names_the_row_or_the_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        staffing.read_demand(saved(text))


def test_options_settle_what_is_ambiguous(saved):
    path = saved("Time;Sales;Support|03/04/2024 09:00;1.523;1|03/04/2024 09:30;987;2|03/04/2024 10:30;5;3")
    options = {"column": "sales", "decimal": ",", "dates": "day-first"}
    demand = staffing.read_demand(path, missing="zero", **options)
    assert demand.calls.tolist() == [1523, 987, 0, 5]
    assert demand.starts()[0] == np.datetime64("2024-04-03T09:00")
    assert staffing.read_demand(path, missing="closed", **options).opens.tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("header", "cells", "unit"),
    [
        ("AHT", ["4:12", "", "00:03:00"], None),
        ("AHT (sec)", ["252", "0", "180"], None),
        ("handle_time_min", ["4.2", "-", "3"], None),
        ("AvgHandleTime", ["4m 12s", "0", "3m"], None),
        ("AHT", ["252", "0", "180"], "s"),
    ],
)
def test_handle_times_per_interval(saved, header, cells, unit):
    path = saved(f"Time,{header},Calls|09:00,{cells[0]},5|09:30,{cells[1]},0|10:00,{cells[2]},7")
    assert_allclose(staffing.read_demand(path, time_unit=unit).handle_times, [252, 252, 180])


def test_a_bare_handle_time_is_refused_with_a_hint_unless_another_is_given(saved):
    demand = staffing.read_demand(saved("Time,Calls,AHT|09:00,5,252|09:30,7,180"))
    with pytest.raises(InputError, match=r"row 2.*needs a unit.*--time-unit"):
        staffing.evaluate(demand, 3)
    assert len(staffing.evaluate(demand, 3, aht="4m")) == 2


def test_long_wide_and_workbook_layouts_agree(tmp_path):
    history = staffing.sample_demand(days=6)
    long = history.to_frame()[["start", "arrivals"]]
    wide = long.pivot_table("arrivals", long["start"].dt.time, long["start"].dt.normalize())
    wide.to_excel(tmp_path / "wide.xlsx")
    long.sample(frac=1, random_state=1).to_excel(tmp_path / "long.xlsx", index=False)
    for source in (
        long,
        wide,
        long.set_index("start")["arrivals"],
        tmp_path / "wide.xlsx",
        tmp_path / "long.xlsx",
    ):
        demand = staffing.read_demand(source)
        assert (demand.clock == history.clock).all()
        assert (demand.calls == history.calls).all()
        assert demand.opens.sum() == 6


def test_typed_cells_of_a_workbook_are_never_ambiguous(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this export"])
    sheet = book.create_sheet("Calls")
    sheet.append(["Time", "Calls", "AHT"])
    sheet.append([datetime.time(9), 1.523, datetime.timedelta(seconds=252)])
    sheet.append([datetime.time(9, 30), 987, datetime.time(0, 3)])
    book.save(tmp_path / "calls.xlsx")
    demand = staffing.read_demand(tmp_path / "calls.xlsx")
    assert (demand.calls.tolist(), demand.handle_times.tolist()) == ([1.523, 987], [252, 180])


def test_choosing_and_averaging_days():
    history = staffing.sample_demand(days=10)
    rows, by_day = history.to_frame(), history.calls.reshape(10, -1)
    assert_allclose(staffing.read_demand(rows, days="Mon", average=True).calls, by_day[[0, 5]].mean(axis=0))
    assert (
        staffing.read_demand(rows, days="2024-01-02..2024-01-03, fri").calls.sum()
        == by_day[[1, 2, 4, 9]].sum()
    )
    week = staffing.read_demand(rows, days="thu-mon", average="weekday", interval="7h").to_frame()
    assert week["start"].tolist() == [
        "Mon 07:00",
        "Mon 14:00",
        "Thu 07:00",
        "Thu 14:00",
        "Fri 07:00",
        "Fri 14:00",
    ]
    with pytest.raises(InputError, match="no day"):
        staffing.read_demand(rows, days="sun")


def test_intervals_keep_every_call_and_end_with_a_partial_one(saved):
    path = saved("Time,Calls|09:00,30|09:30,60|10:00,90")
    assert staffing.read_demand(path, interval="40m").to_frame().to_dict("list") == {
        "start": ["09:00", "09:40", "10:20"],
        "arrivals": [50, 100, 30],
        "minutes": [40, 40, 10],
    }
    with pytest.raises(LimitError, match="use longer ones"):
        staffing.read_demand(path, interval="0.01ms")


def test_closed_hours_need_no_agents_and_a_night_service_is_one_stretch(saved):
    night = staffing.read_demand(saved("Time,Calls|00:00,9|01:00,8|22:00,5|23:00,7"))
    assert (night.starts(), night.opens.sum()) == (["22:00", "23:00", "00:00", "01:00"], 1)
    whole_day = "|".join(
        f"{hour},{dict(zip((0, 1, 22, 23), (9, 8, 5, 7), strict=True)).get(hour, 0)}" for hour in range(24)
    )
    settings = {"aht": "30m", "target": "80%/1m", "min_agents": 1}
    plan = staffing.plan(staffing.read_demand(saved(f"Hour,Calls|{whole_day}")), **settings)
    assert plan["agents"][[22, 23, 0, 1]].tolist() == staffing.plan(night, **settings)["agents"].tolist()
    assert not plan["agents"][2:22].any()
    lunch = staffing.read_demand(saved("Time,Mon,Tue|11:00,5,6|12:00,closed,Closed|13:00,7,"))
    assert lunch.closed.tolist() == [False, True, False, False, True]


@pytest.mark.parametrize("day", ["2024-03-31", "2024-10-27"])
@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S%z"])
@pytest.mark.parametrize("interval", ["30m", "2h", "4h"])
def test_clock_changes_make_short_and_long_days(tmp_path, day, form, interval):
    times = pd.date_range(day, f"{day} 23:30", freq="30min", tz="Europe/Berlin")
    calls = 10.0 + np.arange(len(times)) % 7
    demand = staffing.read_demand(
        pd.DataFrame({"time": times.strftime(form), "calls": calls}), interval=interval
    )
    assert (demand.calls.tolist(), demand.opens.sum()) == (calls.tolist(), 1)
    assert "clock change" in demand.notes[0]
    plan = staffing.plan(demand, aht="20m", target="80%/1m")
    staffing.write(plan, tmp_path / "plan.csv")
    again = staffing.evaluate(demand.by_interval("30m"), tmp_path / "plan.csv", aht="20m", target="80%/1m")
    pd.testing.assert_frame_equal(again, plan)
    assert plan["minutes"].sum() == 30 * len(times)


def test_a_missing_hour_on_an_ordinary_night_is_not_a_clock_change():
    times = pd.date_range("2024-06-01", periods=72, freq="h").delete(26)
    with pytest.raises(InputError, match="from 2024-06-02 02:00 to 2024-06-02 03:00 are missing"):
        staffing.read_demand(pd.DataFrame({"time": times, "calls": 5}))


LOG = (
    "Call ID,Start,End,Wait (s),Talk time,Wrap time,Outcome|"
    "3,2024-01-31 09:20:41,2024-01-31 09:25:00,0,3:00,1:00,Answered|"
    "1,2024-01-31 09:01:12,2024-01-31 09:09:00,30,5:30,0:30,Answered|"
    "2,2024-01-31 09:14:59,2024-01-31 09:16:00,60,,,Abandoned|"
    "4,2024-02-01 09:16:05,2024-02-01 09:19:00,10,2:00,0:00,Answered"
)


def test_a_call_log_gives_counts_handle_times_and_patience(saved):
    demand = staffing.read_demand(saved(LOG))
    assert (demand.calls.tolist(), demand.opens.tolist()) == ([2, 1, 0, 1], [True, False, True, False])
    assert demand.averaged().calls.tolist() == [1, 1]
    assert (sorted(demand.log.handle_times), demand.log.patience) == ([120, 240, 360], 100)
    table = staffing.evaluate(demand, 2, patience="log", handle_law="log", replications=5)
    assert (table.attrs["patience"], table.attrs["handle_law"]) == ("100s", "the log's")


@pytest.mark.parametrize(
    "text",
    [
        "start,agents|09:00,3|10:00,5",
        "Plan for March||Agents;Notes;Time|5;busy;10:00-11:00|3;;09:00-10:00|8;;Total",
        "Day,Time,Staff|Wed,9:00 AM,3|Wed,10:00 AM,5|Thu,9:00 AM,9|Thu,10:00 AM,9",
        "start,arrivals,agents,minutes|2024-01-31 09:00,0,3,60|2024-01-31 10:00,0,5,600",
    ],
)
def test_a_plan_applies_by_time_weekday_or_date(saved, text):
    demand = staffing.Demand.from_counts(CALLS, "30m", first="2024-01-31 09:00")
    table = staffing.evaluate(demand, saved(text), aht="5s")
    assert (table["agents"].tolist(), table["arrivals"].tolist()) == ([3, 5], [2510, 640])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("plan.csv", "start,agents|09:00,3|09:30,3|10:00,3", "no row for 10:30"),
        ("plan.csv", "start,agents|09:00,3|10:00,2.5", "row 3, column 'agents' must be a whole number"),
        ("plan.csv", "start,agents|09:00,3|09:00,2", "row 3 repeats"),
        ("plan.csv", "start,calls|09:00,3|10:00,2", "one column named agents"),
        ("plan.json", '{"format": "pyline-staffing", "version": 2}', "format version 2"),
        ("plan.csv", "Date,09:00,10:00,agents|2024-01-31,5,7,9", "a row for each interval"),
        ("plan.json", "[1, 2", "as JSON"),
        ("plan.xlsx", "start,agents", "as an xlsx workbook"),
    ],
)
def test_a_faulty_plan_names_its_cause(saved, name, text, message):
    with pytest.raises(InputError, match=message):
        staffing.evaluate(
            staffing.Demand.from_counts(CALLS, "30m", first="09:00"), saved(text, name), aht="5s"
        )


def test_the_first_stored_format_still_opens(saved, workbook):
    header = "start,arrivals,agents,scheduled,minutes,service_level,mean_wait_s,delay,abandonment,occupancy"
    row = ["Mon 09:00", 9.5, 7, 10, 15.0, 0.9, "inf", 0.2, 0.0, 0.4]
    shifts = [["shift", "start", "end", "count", "cost"], ["8h", "07:00", "15:00", 5, 40]]
    table = saved(f"{header}|{','.join(map(str, row))}")
    book = workbook({"results": [header.split(","), row], "shifts": shifts})
    rows = '[{"start": "Mon 09:00", "arrivals": 9.5, "agents": 7, "scheduled": 10, "minutes": 15.0}]'
    stored = saved(f'{{"format": "pyline-staffing", "version": 1, "rows": {rows}}}', "plan.json")
    for plan in map(staffing.read_plan, (stored, table, book)):
        assert plan.to_dict("records") == [
            {"start": "Mon 09:00", "agents": 7, "scheduled": 10, "minutes": 15}
        ]


@pytest.mark.parametrize("cost", ["$1,200.50", "US$ 1200.5", "1.200,50 \u20ac", "CHF 1'200.50"])
def test_a_cost_may_name_its_currency(saved, cost):
    assert staffing.read_shifts(saved(f"length;cost|8h;{cost}"))[0].cost == 1200.5


def test_a_file_of_shifts(saved):
    text = "Title|Name;Length;Breaks;Cost;Latest;Max|Full;8:30;2h+15m 4h+30m;200,5;12:00;|Part;4h;;90;;6"
    assert staffing.read_shifts(saved(text)) == [
        staffing.Shift("30600.0s", ("2h+15m", "4h+30m"), 200.5, latest="12:00", name="Full"),
        staffing.Shift("14400.0s", cost=90, most=6, name="Part"),
    ]
    with pytest.raises(InputError, match=r"row 3.*needs a unit"):
        staffing.read_shifts(saved("name,length|Full,8h|Part,4"))
