"""Typed cells, formulas, several sheets, hidden rows and date systems."""

import datetime

import numpy as np
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from pyline import staffing
from pyline.errors import InputError

HOURS = [datetime.time(hour) for hour in (9, 10, 11, 12)]


@pytest.mark.parametrize("number_format", ["h:mm", "[m]", "mm:ss", "[h]:mm:ss"])
def test_durations_are_read_as_stored(workbook, number_format):
    stored = [252, 240, 230, 300]
    rows = [["Time", "Calls", "AHT"], *([t, 5, s / 86400] for t, s in zip(HOURS, stored, strict=True))]
    assert staffing.read_demand(workbook(rows, {"C": number_format})).handle_times.tolist() == stored


def test_hours_under_a_header_of_minutes_and_seconds_are_not_used(workbook):
    rows = [["Time", "Calls", "AHT (mm:ss)"], *([time, 5, datetime.time(4, 12)] for time in HOURS)]
    with pytest.raises(InputError, match="stored as the hours and minutes '04:12'"):
        staffing.plan(staffing.read_demand(workbook(rows)), target="80%/20s")


def test_a_number_typed_as_text_is_judged_by_the_others(workbook):
    def read(*calls):
        return staffing.read_demand(workbook([["Time", "Calls"], *zip(HOURS, calls, strict=False)]))

    assert read("1,523", 987, 2).calls.tolist() == [1523, 987, 2]
    for calls in (("152,333", 140), ("1,523", "1,611"), ("1.523", 987)):
        with pytest.raises(InputError, match="--decimal"):
            read(*calls)


def test_dates_of_which_a_spreadsheet_converted_only_some_are_refused(workbook):
    days = [datetime.date(2024, 11, 1), datetime.date(2024, 12, 1), "13/01/2024"]  # 11 to 13 January
    rows = [["Date", "Time", "Calls"], *([day, time, 5] for day in days for time in HOURS)]
    with pytest.raises(InputError, match="swapped day and month"):
        staffing.read_demand(workbook(rows))


def test_times_filled_down_do_not_drift(workbook):
    rows = [["Time", "Calls"], *([45306.375 + 0.0208333 * row, 5] for row in range(20))]
    assert (
        staffing.read_demand(workbook(rows, {"A": "m/d/yy h:mm"})).to_frame()["minutes"].tolist() == [30] * 20
    )


def in_1904(book):
    book.epoch = CALENDAR_MAC_1904


@pytest.mark.parametrize("edit", [in_1904, lambda book: None])
def test_times_may_run_past_midnight(workbook, edit):
    rows = [["Time", "Calls"], *([hour / 24, 5] for hour in (23, 24, 25))]
    assert staffing.read_demand(workbook(rows, {"A": "h:mm"}, edit)).starts() == ["23:00", "00:00", "01:00"]


@pytest.mark.parametrize("number_format", ["General", "m/d/yy h:mm"])
def test_the_1904_date_system(workbook, read, number_format):
    path = workbook([["Time", "Calls"], [43844.375, 5], [43844.5, 6]], {"A": number_format}, in_1904)
    for demand in (staffing.read_demand(path), read("Time,Calls|43844.375,5|43844.5,6", date_format="1904")):
        assert demand.starts()[0] == np.datetime64("2024-01-15T09:00")


def test_a_formula_without_a_result_is_refused(workbook):
    rows = [["Time", "Thu", "Fri"], *([time, 5, "=B2*2"] for time in HOURS)]
    with pytest.raises(InputError, match=r"row 2, column 'Fri'.* never calculated"):
        staffing.read_demand(workbook(rows))


def week(*days):
    return [["Time", *(datetime.date(2024, 1, day) for day in days)], *([time, *days] for time in HOURS)]


def test_sheets_of_the_same_kind_are_one_table(workbook):
    agents = [["Time", "Agents"], *([time, 3] for time in HOURS)]
    sheets = {
        "About": [["Made by", "us"]],
        "Week 1": week(1, 2),
        "Week 2": [["Title"], *week(8)],
        "Team": agents,
    }
    reading = staffing.inspect(workbook(sheets))
    assert reading.demand.calls.tolist() == [1] * 4 + [2] * 4 + [8] * 4
    assert [entry.items for entry in reading.skipped if entry.kind == "sheet"] == [["About"], ["Team"]]
    assert not [entry for entry in reading.skipped if entry.kind == "cell"]
    assert staffing.read_demand(workbook(sheets), sheet="week 2").calls.tolist() == [8] * 4


@pytest.mark.parametrize("second", [week(1), [["Time", "Calls"], *([time, 3] for time in HOURS)]])
def test_sheets_that_clash_need_a_choice(workbook, second):
    with pytest.raises(InputError, match=r"'Forecast'.* --sheet"):
        staffing.read_demand(workbook({"Actual": week(1), "Forecast": second}))


def test_rows_hidden_by_a_filter_need_a_choice(workbook):
    def hide(book):
        book.active.row_dimensions[5].hidden = True

    path = workbook([["Time", "Calls"], *([time, 5] for time in HOURS)], edit=hide)
    with pytest.raises(InputError, match=r"hides 1 row.* row 5.* --hidden"):
        staffing.read_demand(path)
    assert [staffing.read_demand(path, hidden=choice).calls.sum() for choice in ("keep", "skip")] == [20, 15]


def test_a_plan_is_the_first_table_of_its_workbook(tmp_path):
    plan = staffing.plan(staffing.Demand.from_counts([20, 30], "1h"), aht="4m", target="80%/20s")
    staffing.write(plan, tmp_path / "plan.xlsx", other=plan.assign(agents=99))
    assert staffing.read_plan(tmp_path / "plan.xlsx")["agents"].tolist() == plan["agents"].tolist()
    assert staffing.read_demand(tmp_path / "plan.xlsx").calls.tolist() == [20, 30]
