"""Exports whose columns or cells are easy to mistake for something else."""

import datetime

import openpyxl
import pytest

from pyline import staffing
from pyline.errors import InputError

STARTS = ["2024-01-15 09:00:00", "2024-01-15 09:30:00", "2024-01-15 10:00:00"]


@pytest.fixture
def read(tmp_path):
    def from_text(text, **options):
        (tmp_path / "calls.csv").write_text(text.replace("|", "\n"))
        return staffing.read_demand(tmp_path / "calls.csv", **options)

    return from_text


def from_workbook(path, rows, formats):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for column, number_format in formats.items():
        for cell in book.active[column]:
            cell.number_format = number_format
    book.save(path / "calls.xlsx")
    return staffing.read_demand(path / "calls.xlsx")


@pytest.mark.parametrize(
    "text",
    [
        "Time,Calls|45306.375,5|45306.39583,6|45306.41667,7",
        "Report|Date;Time;Calls|45306;0,375;5|45306;0,395833333;6|45306;0,416666667;7|Total;;18",
        "Date,Time,Calls|45306,09:00,5|45306,09:30,6|45306,10:00,7",
        "Time,45306|09:00,5|09:30,6|10:00,7",
        "Time,Calls|{},5|{},6|{},7|,18",
        "Time,Calls per hour|{},10|{},12|{},14",
        "Time,Received,% Calls in SL|{},5,81|{},6,77|{},7,90",
        "Time,Inbound,Outbound Calls|{},5,1|{},6,1|{},7,2",
        "Time,Offer,Answer,Abandon|{},5,4,1|{},6,5,1|{},7,5,2",
        "Time,Received by,Calls|{},Sales,5|{},Sales,6|{},Sales,7",
    ],
)
def test_the_calls_offered_and_their_times_are_found(read, text):
    table = read(text.format(*STARTS)).to_frame()
    assert table["start"].astype(str).tolist() == STARTS
    assert table["arrivals"].tolist() == [5, 6, 7]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Time,Calls|2024-01-15,18|{},5|{},6|{},7", "row 2.* a date but no time"),
        ("Time,Calls|{},5|{},6|{},7|,19", "row 5.* not empty"),
        ("Time,Calls|0,5|0.25,6|0.5,7", "no rows with a time"),
    ],
)
def test_rows_without_a_clear_time_are_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text.format(*STARTS))


@pytest.mark.parametrize(
    ("header", "cells", "seconds"),
    [
        ("AHT (hh:mm)", "04:30", 16200),
        ("Handling time (hours)", "4:30", 16200),
        ("AHT (mm:ss)", "00:04", 4),
        ("AHT", ":58", 58),
        ("Max Handle Time,Handle Time (min)", "14:00,4", 240),
        ("Handle Time,AHT", "20:00,4:00", 240),
    ],
)
def test_the_mean_handle_time_is_found(read, header, cells, seconds):
    demand = read(f"Time,Calls,{header}|09:00,5,{cells}|10:00,5,{cells}")
    assert demand.handle_times.tolist() == [seconds, seconds]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Call Duration,Hold Time", "4:00,0:20"),
        ("Ring Duration,Queue Duration,Duration,ACW", "0:05,0:10,3:30,0:30"),
        ("Talk Time,Hold Count,Wrap Code,Calls", "4:00,2,Sale,1"),
        ("Talk Time,Talk (s),Hold Time", "3:40,220,0:20"),
    ],
)
def test_a_log_counts_arrivals_and_only_the_time_of_agents(read, header, cells):
    rows = [f"09:{minute + 9}:10,09:{minute}:10,{cells}" for minute in (44, 10, 27, 13)]
    demand = read("|".join([f"Answer Time,Call Time,{header}", *rows]))
    assert demand.calls.tolist() == [2, 1, 1]
    assert demand.log.handle_times.tolist() == [240] * 4


def test_times_filled_down_a_workbook_do_not_drift(tmp_path):
    rows = [["Time", "Calls"], *([45306.375 + 0.0208333 * row, 5] for row in range(20))]
    assert from_workbook(tmp_path, rows, {"A": "m/d/yy h:mm"}).to_frame()["minutes"].tolist() == [30] * 20


def test_times_of_a_workbook_may_run_past_midnight(tmp_path):
    rows = [["Time", "Calls"], *([hour / 24, 5] for hour in (23, 24, 25))]
    assert from_workbook(tmp_path, rows, {"A": "h:mm"}).starts() == ["23:00", "00:00", "01:00"]


def test_four_minutes_shown_without_seconds_are_not_four_seconds(tmp_path):
    rows = [["Time", "Calls", "AHT"], *([datetime.time(hour), 5, datetime.time(0, 4)] for hour in (9, 10))]
    with pytest.raises(InputError, match="may be mm:ss or hh:mm"):
        staffing.plan(from_workbook(tmp_path, rows, {"C": "h:mm"}), target="80%/20s")
