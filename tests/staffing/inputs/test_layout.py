"""The options that state a layout, and the account of how a file was read."""

import shlex

import numpy as np
import pandas as pd
import pytest

from pyline import staffing
from pyline.cli import main
from pyline.errors import InputError

REPORT = (
    "March report||Day,Slot,Type,Good,Bad,Secs,Note|24/01/02,0600,sales,1,1,100,|"
    "24/01/02,0700,sales,4,1,200,|24/01/02,0700,care,9,9,900,|24/01/02,0800,sales,6,2,300,late|"
    "Total,,,20,13,,|Made by the phone system"
)
OPTIONS = (
    "--map calls=Good+Bad --map handle=Secs --where type=sales --date-format %y/%m/%d --hours 07:00-24:00"
)
PARTS = {
    "map": {"calls": ["Good", "Bad"], "handle": "Secs"},
    "where": {"type": "sales"},
    "date_format": "%y/%m/%d",
    "hours": "07:00-24:00",
}


def test_a_stated_layout_is_followed_and_every_row_and_column_is_accounted_for(saved):
    reading = staffing.inspect(saved(REPORT), **PARTS)
    assert reading.demand.to_frame().astype({"start": str}).to_numpy().tolist() == [
        ["2024-01-02 07:00:00", 5, 60, 200],
        ["2024-01-02 08:00:00", 8, 60, 300],
    ]
    assert {entry.reason: entry.items for entry in reading.skipped} == {
        "above the header": [1],
        "empty": [2],
        "outside the hours 07:00-24:00": [4],
        "Type is not sales": [6],
        "a total": [8],
        "a remark": [9],
        "not needed": ["Note"],
    }
    assert staffing.read_demand(saved(REPORT), layout=staffing.Layout(**PARTS)).calls.tolist() == [5, 8]


def test_inspect_prints_options_that_read_the_file_in_the_same_way(saved, capsys):
    assert main(["inspect", str(saved(REPORT)), *OPTIONS.split()]) == 0
    shown = capsys.readouterr().out
    assert "row 6: Type is not sales" in shown
    options = shlex.split(shown[shown.index("Layout:") + 7 : shown.index("Skipped:")])
    assert main(["inspect", str(saved(REPORT)), *options]) == 0
    assert capsys.readouterr().out == shown


def test_a_command_prints_one_line_for_each_file(saved, capsys):
    plan, shifts = saved("start,agents|07:00,3|08:00,3", "plan.csv"), saved("length|2h", "shifts.csv")
    assert main(f"shifts {saved(REPORT)} {OPTIONS} --plan {plan} --shift {shifts}".split()) == 0
    lines = capsys.readouterr().err.splitlines()
    of_shifts, of_calls, of_plan = (line for line in lines if "compiling" not in line)
    assert "as 1 shift;" in of_shifts
    assert "as 13 calls in 2 intervals" in of_calls
    assert of_calls.endswith("calls from 'Good' + 'Bad', handle from 'Secs'; skipped 6 rows, 1 column")
    assert "as a plan of 2 intervals" in of_plan


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"map": "call=Good"}, "Did you mean 'calls'"),
        ({"map": "calls=Goood"}, "Did you mean 'Good'"),
        ({"map": "calls"}, "NAME=VALUE"),
        ({"where": "Type=sale"}, "it has sales, care"),
        ({"timezone": "Berlin"}, "Europe/Berlin"),
        ({"hours": "07:00"}, "07:00-24:00"),
        ({"hours": "20:00-22:00"}, "no rows to read"),
        ({"date_format": "%d%d"}, "each code once"),
        ({"unit": "Secs=furlongs"}, "furlongs"),
    ],
)
def test_a_faulty_option_is_named(read, options, message):
    with pytest.raises(InputError, match=message):
        read(REPORT, **PARTS | options)


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (("2024-07-01T07:00Z", "2024-07-01T08:00Z"), {"timezone": "Europe/Berlin"}),
        (("2024-07-01T03:00-04:00", "2024-07-01T04:00-04:00"), {"timezone": "Europe/Berlin"}),
        (("2024-07-01 09:00", "2024-07-01 10:00"), {"timezone": "Europe/Berlin"}),
        (("202407010900", "202407011000"), {"date_format": "%Y%m%d%H%M"}),
        (("240701 09:00", "240701 10:00"), {"date_format": "%y%m%d"}),
        (("2024-07-01 10:00", "2024-07-01 11:00"), {"map": "end=Time"}),
    ],
)
def test_options_for_times(read, cells, options):
    demand = read("Time,Calls|{},5|{},6".format(*cells), **options)
    assert demand.starts().astype("datetime64[m]").astype(str).tolist() == [
        "2024-07-01T09:00",
        "2024-07-01T10:00",
    ]


def test_utc_stamps_show_the_clock_changes_of_the_time_zone():
    times = pd.date_range("2024-10-26 22:00", periods=25, freq="h", tz="UTC")
    demand = staffing.read_demand(
        pd.DataFrame({"time": times, "calls": range(1, 26)}), timezone="Europe/Berlin"
    )
    assert demand.calls.tolist() == list(range(1, 26))
    assert pd.DatetimeIndex(demand.starts()).hour.tolist() == [0, 1, 2, *range(2, 24)]


def test_a_log_covers_the_stated_hours(read):
    log = "Time,Result|06:59:59,Answered|08:10:05,Sale|08:20:05,Test"
    demand = read(log, hours="07:00-10:00", interval="1h", outcome={"Sale": "answered", "Test": "skip"})
    assert (demand.starts(), demand.calls.tolist()) == (["07:00", "08:00", "09:00"], [0, 1, 0])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("name", ["Früh", "Été", "Mañana", "Søndag", "Nuit \u2013 5€", "é"])
def test_short_western_files_open_in_any_usual_encoding(saved, encoding, name):
    assert staffing.read_shifts(saved(f"name,length|{name},8h", encoding=encoding))[0].name == name


def test_a_stated_separator_is_followed(read):
    assert read("Time,Calls,A;B|09:00,5,x;y|09:30,6,x;y", separator=",").calls.tolist() == [5, 6]


def test_a_demand_shares_no_array():
    counts = np.array([1.0, 2.0])
    demand = staffing.Demand.from_counts(counts, "1h")
    frame = demand.to_frame()
    counts[0] = demand.scaled(1).lengths[0] = frame.loc[1, "arrivals"] = 99
    assert demand.to_frame().to_numpy().tolist() == [["00:00", 1, 60], ["01:00", 2, 60]]
