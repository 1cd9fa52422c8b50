"""Exports whose columns or cells are easy to mistake for something else."""

import numpy as np
import pandas as pd
import pytest

from pyline import staffing
from pyline.errors import InputError

STARTS = ["2024-01-15 09:00:00", "2024-01-15 09:30:00", "2024-01-15 10:00:00"]


@pytest.mark.parametrize(
    "text",
    [
        "Time,Calls|45306.375,5|45306.39583,6|45306.41667,7",
        "Report|Date;Time;Calls|45306;0,375;5|45306;0,395833333;6|45306;0,416666667;7|Total;;18",
        "Date,Time,Calls|45306,09:00,5|45306,09:30,6|45306,10:00,7",
        "Time,2024-01-15T00:00:00|09:00,5|09:30,6|10:00,7",
        "Time,45306|09:00,5|09:30,6|10:00,7",
        "Time,Calls|{},5|{},6|{},7|,18",
        "Time,Calls per hour|{},10|{},12|{},14",
        "Time,Received,% Calls in SL|{},5,81|{},6,77|{},7,90",
        "Time,Inbound,Outbound Calls|{},5,1|{},6,1|{},7,2",
        "Time,Offer,Answer,Abandon|{},5,4,1|{},6,5,1|{},7,5,2",
        "Time,Calls,Offered load|{},5,0.7|{},6,0.8|{},7,0.9",
        "Time,Calls,Cumulative offered|{},5,5|{},6,11|{},7,18",
        "Time,Calls (cumulative),Sales calls|{},5,5|{},11,6|{},18,7",
        "Time,ACD Calls,Aban Calls,Flow In|{},4,1,9|{},6,0,9|{},5,2,9",
        "Time,Queue,Calls|{0},A,2|{0},B,3|{0},All queues,5|{1},A,6|{2},B,4|{2},A,3|{2},Total,7",
        "Date,Time,Calls|2024-01-15,0900,5|2024-01-15,0930,6|2024-01-15,1000,7",
        "Date;Time;Calls|15.01.2024;9.00;5|15.01.2024;9.30;6|15.01.2024;10.00;7",
        "Date,Hour,Calls|2024-01-15,9,5|2024-01-15,9.5,6|2024-01-15,10,7",
        "Time;Calls|15.01.2024 9.00;5|15.01.2024 9.30;6|15.01.2024 10.00;7",
        "Date,Interval,Calls|20240115,0900-0930,5|20240115,0930-1000,6|20240115,1000-1030,7",
        "Date,Interval ending,Calls|2024-01-15,09:30,5|2024-01-15,10:00,6|2024-01-15,10:30,7",
        'Time,Calls,Note|{},5,"two|lines, and a comma"|{},6,5" disk|{},7,',
        "Time,Calls|{},5|Time,Calls|{},6|{},7",
        "Date,0900,0930,1000|2024-01-15,5,6,7",
        "Time,Voice answered,Voice offered|{},4,5|{},5,6|{},5,7",
        "Date,Time,Calls|15 Jan 2024,9:00 to 9:30,5|15 Jan 2024,9:30 to 10:00,6|15 Jan 2024,10:00 to 10:30,7",
        "Time,Received by,Calls|{},Sales,5|{},Sales,6|{},Sales,7",
        "Year,Month,Day,Hour,Minute,Calls|2024,1,15,9,0,5|,,,9,30,6|,,,10,0,7",
        "Day,Month,Year,Time,Calls|15,January,2024,09:00,5|15,Jan,2024,09:30,6|15,Jan,2024,10:00,7",
        "Time,Calls|01.15.2024 09:00,5|01.15.2024 09:30,6|01.15.2024 10:00,7",
        "Time,Answered,Abandoned|{},5,-|{},6,|{},5,2",
        "Time,Calls per quarter hour|{},2.5|{},3|{},3.5",
        "Time,Calls in queue,Calls per agent,Contacts|{},1,1,5|{},1,2,6|{},0,2,7",
        "Time,Queue,Calls|{0},A,2|{0},All Products,3|{1},A,6|{2},All Products,7",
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
        ("Date,Calls|2024-01-15,500|2024-01-16,600", "daily totals"),
        ("Date,Calls|45306,500|45307,600", "daily totals"),
        ("Day,Calls|Mon,500|Tue,600", "daily totals"),
        ("Start,Calls|2024-01-15 00:00,500|2024-01-16 00:00,600", "daily totals"),
        ('Time,Calls,Note|{},5,"busy|{},6,|{},7,', "line 2.* quotation mark"),
        ('Time,Calls,Note|{},5,"busy|{},6,5"|{},7,', "line 2.* quotation mark"),
        ("Time,Calls|11:00,5|12:00,6|1:00,7|2:00,8", "row 4.* add PM"),
        ("Time\tCalls|09:00\t1.200|09:30\t1.300", "row 2.* --decimal"),
        ("Time;30.04.2024;1. Mai 2024|09:00;5;6|09:30;7;8", "'1. Mai 2024' holds numbers"),
        ("Time,Mon,Week 2 Mon|09:00,5,6|09:30,7,8", "'Week 2 Mon' holds numbers"),
        ("Time,Calls,Sales offered|{},5,1|{},6,1", "'Calls', 'Sales offered'.* --map calls=Calls"),
        ("Time,Answered,Abandoned,Missed|{},5,1,2|{},6,1,2", r"--map calls=Answered\+Abandoned"),
        ("Time,Agent talk,Bot talk|09:01:02,4:00,1:00", "--map 'handle=Agent talk'"),
        ("Time,Calls|{},5|Page,two|{},6|{},7", "row 3.* must be a time"),
        ("Time,Offered,Handled|{},#REF!,4|{},#REF!,5", "row 2, column 'Offered'"),
        ("Time,Mon,Holiday|09:00,5,closed|09:30,7,closed|10:00,7,3", "'Holiday' holds numbers"),
        ("Time,Kind,Calls|{0},Plan,5|{0},Actual,6", "--where Kind=Plan, or .* --map queue=Kind"),
        ("Arrival,Start,Talk time|09:01:02,09:01:09,4:00|09:07:02,09:07:30,3:00", "--map time=Arrival"),
        ("Time,Outcome|09:01:02,Answered|09:07:02,Voicemail", "row 3.* --outcome voicemail=answered"),
        ("Time,Calls|0,5|0.25,6|0.5,7", "row 2.* --time-format"),
        ("Date,1,2,3|2024-01-15,5,6,7", "--time-format hours"),
        ("Hour,Calls|" + "|".join(f"{hour},5" for hour in range(1, 25)), "--map end=Hour"),
        ("Time,Calls|24/01/15 09:00,5|24/01/16 09:00,6", "--dates day-first or --dates year-first"),
        ("Time,Queue,Calls|{0},A,1|{0},B,2|{0},Overall,3|{1},A,4|{1},Overall,4", "'Overall', which may be"),
        ("Time,Queue,Calls|{0},A,1|{0},Care Total,2|{1},A,1", "'Care Total', which may be a total"),
        ("Time,Type|09:01:02,Inbound|09:07:02,Outbound", "--where Type=inbound"),
    ],
)
def test_what_could_be_misread_is_refused_by_name(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text.format(*STARTS))


@pytest.mark.parametrize(
    ("header", "cells", "seconds"),
    [
        ("AHT (hh:mm)", "04:30", 16200),
        ("Handling time (hours)", "4:30", 16200),
        ("AHT (mm:ss)", "00:04", 4),
        ("Agent's AHT (min)", "4", 240),
        ("Half hour AHT (sec)", "240", 240),
        ("AHT (sec/call)", "240", 240),
        ("30 min AHT (minutes per call)", "4", 240),
        ("AHT sec avg", "240", 240),
        ("AHT\uff08s\uff09", "\uff12\uff14\uff10", 240),
        ("Min AHT,AHT in seconds", "1,240", 240),
        ("Avg Talk Time,Avg Wrap Time (s)", "3:30,30", 240),
        ("Avg ACD Time,Avg Hold Time,Avg ACW Time", "3:00,0:40,0:20", 240),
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
        ("Agent talk time,Hold type,Agent wrap time", "3:40,Music,0:20"),
        ("Agent Handle Time,Talk start", "4:00,09:30:00"),
        ("Talk Time,Inbound", "4:00,Yes"),
        ("Talk Time,Talk (s),Hold Time", "3:40,220,0:20"),
    ],
)
def test_a_log_counts_arrivals_and_only_the_time_of_agents(read, header, cells):
    rows = [f"09:{minute + 9}:10,09:{minute}:10,{cells}" for minute in (44, 10, 27, 13)]
    demand = read("|".join([f"Answer Time,Call Time,{header}", *rows]))
    assert demand.calls.tolist() == [2, 1, 1]
    assert demand.log.handle_times.tolist() == [240] * 4


def test_four_minutes_written_without_seconds_are_not_four_seconds(read):
    with pytest.raises(InputError, match="may be mm:ss or hh:mm"):
        staffing.plan(read("Time,Calls,AHT|09:00,5,00:04|10:00,5,00:04"), target="80%/20s")


def test_queues_are_chosen_or_added_up_with_their_handle_times(read):
    text = "Time,Skill,Calls,AHT|09:00,Sales,10,2:00|09:00,Care,30,6:00|09:30,Sales,5,3:00|09:30,Care,0,"
    both, sales = read(text), read(text, where={"queue": "sales"})
    assert (both.calls.tolist(), both.handle_times.tolist()) == ([40, 5], [300, 180])
    assert (sales.calls.tolist(), sales.handle_times.tolist()) == ([10, 5], [120, 180])


def test_a_queue_named_like_a_total_keeps_its_calls(read):
    rows = [f"{n},Ann,Total Care,2024-01-15 09:0{n}:10" for n in range(3)]
    assert read("|".join(["Id,Agent,Queue,Start", *rows, "Total,,,"])).calls.tolist() == [3]


@pytest.mark.parametrize("closed", ["closed", "0"])
def test_a_closed_day_is_left_out_of_the_mean(read, closed):
    text = f"Time,Mon,Tue,Wed|09:00,100,{closed},100|10:00,100,{closed},100"
    assert read(text, average=True).calls.tolist() == [100, 100]


def test_a_closed_hour_is_left_out_of_the_mean_but_a_quiet_one_is_not(read):
    text = "Time,Mon,Tue,Wed|09:00,3,0,3|10:00,9,9,9|11:00,100,closed,100"
    assert read(text, average=True).calls.tolist() == [2, 9, 100]


def test_a_remark_on_a_day_does_not_hide_it(read):
    assert read("Time,Thu,Fri (est.),Week total|09:00,1,2,3|10:00,3,4,7").calls.tolist() == [1, 3, 2, 4]


def hourly(days, absent):
    times = pd.date_range("2024-04-15", periods=24 * days, freq="h")
    return pd.DataFrame({"time": times[~absent(times)], "calls": 5})


def test_a_service_round_the_clock_does_not_close_for_one_evening():
    rows = hourly(21, lambda times: (times.day == 16) & (times.hour >= 18))
    with pytest.raises(InputError, match="from 2024-04-16 18:00 to 2024-04-17 00:00 are missing"):
        staffing.read_demand(rows)
    every_sunday = hourly(21, lambda times: (times.day_of_week == 6) & (times.hour >= 18))
    assert staffing.read_demand(every_sunday).opens.sum() == 3


def test_an_absent_midnight_is_zero_calls_if_the_user_says_so():
    rows = hourly(14, lambda times: times == "2024-04-26 00:00")  # when Cairo skips an hour
    demand = staffing.read_demand(rows, missing="zero")
    assert (len(demand.calls), demand.calls[11 * 24], demand.notes) == (14 * 24, 0, ())
    with pytest.raises(InputError, match="are missing"):
        staffing.read_demand(rows, timezone="Europe/Berlin")


@pytest.mark.parametrize("midnight", ["24:00", "00:00"])
@pytest.mark.parametrize("date", ["", "2024-01-15"])
def test_the_last_interval_may_end_at_midnight(read, midnight, date):
    demand = read(f"Date,Hour ending,Calls|{date},22:00,1|{date},23:00,2|{date},{midnight},3")
    assert [str(start)[:16][-5:] for start in demand.starts()] == ["21:00", "22:00", "23:00"]
    assert demand.calls.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("header", "answered", "abandoned"),
    [
        ("Outcome", "Answered", "Caller abandoned"),
        ("Status", "Handled", "Short abandon"),
        ("Exit_Reason", "AGENT", "ABANDON"),
        ("Call Outcome Type", "Completed", "Missed call"),
        ("Was Abandoned", "No", "Yes"),
        ("Abandoned", "N", "Y"),
        ("Answered", "true", "false"),
        ("Call state", "Answered", "Abandoned"),
        ("Status,Disposition", "Completed,Answered", "Completed,Abandoned"),
    ],
)
def test_outcomes_tell_who_hung_up(read, header, answered, abandoned):
    log = read(f"Time,Wait (s),Talk (s),{header}|09:01:10,20,200,{answered}|09:02:20,40,5,{abandoned}").log
    assert (log.handle_times.tolist(), log.patience) == ([200], 60)


@pytest.mark.parametrize(("unit", "wait"), [("s", 0), ("min", 2)])
def test_callers_are_kept_where_a_wait_of_zero_tells_nothing(read, unit, wait):
    log = f"Time,Wait ({unit}),Outcome|09:01:10,1,Answered|09:02:10,0,Missed|09:04:20,{wait},Missed"
    assert read(log).calls.tolist() == [3]


def test_wrap_up_without_talk_is_no_handle_time(read):
    assert read("Time,Talk (s),Wrap (s)|09:01:10,200,20|09:02:10,0,5").log.handle_times.tolist() == [220]
    assert read("Time,Calls,Avg talk,Avg wrap|09:00,5,,0:20|09:30,6,3:00,0:20").handle_times is None


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Date,1,2|2024-01-15,5,6", {"time_format": "hours"}),
        ("Year,Month,Day,01,02,Total|2024,1,15,5,6,11", {}),
        ("Date,Hour,Calls|24/01/15,2,5|24/01/15,3,6", {"map": "end=Hour", "dates": "year-first"}),
    ],
)
def test_bare_hours(read, text, options):
    table = read(text, **options).to_frame().astype({"start": str})
    assert table.to_numpy().tolist() == [["2024-01-15 01:00:00", 5, 60], ["2024-01-15 02:00:00", 6, 60]]


def test_a_series_needs_no_names_and_a_pivot_table_has_bare_hours():
    calls = pd.Series([5, 6, 7], pd.date_range("2024-01-15 09:00", periods=3, freq="h"))
    for source in (
        calls,
        calls.groupby([calls.index.date, calls.index.hour]).sum().unstack().rename_axis("date"),
    ):
        demand = staffing.read_demand(source)
        assert (demand.calls.tolist(), demand.starts()[0]) == ([5, 6, 7], calls.index[0])


def test_a_column_that_is_empty_for_hours_is_still_read():
    times = pd.date_range("2024-01-15 09:00:07", periods=1000, freq="31s")
    log = pd.DataFrame({"Time": times, "Wait (s)": 10, "Abandoned": [""] * 998 + ["Y"] * 2})
    assert staffing.read_demand(log).log.patience == 5000


def test_a_log_without_a_header_is_not_timed_by_its_durations(read):
    demand = read("1004,2024-Jan-01 09:28:48 AM,00:02:06,Answered", interval="1m")
    assert demand.starts() == [np.datetime64("2024-01-01T09:28")]


@pytest.mark.parametrize("separator", ["\t", " "])
def test_callers_who_never_queued_are_not_offered_calls(read, separator):
    text = (
        "date vru_entry q_time outcome ser_time|990103 9:00:31 0 HANG 0|990103 9:05:00 30 AGENT 100|"
        "990103 9:10:00 90 HANG 0|990103 9:20:00 0 AGENT 200"
    )
    demand = read(text.replace(" ", separator))
    assert (demand.calls.sum(), demand.handle_times[0], demand.log.patience) == (3, 150, 120)
    assert demand.starts()[0] == np.datetime64("1999-01-03T09:00")


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("Id,Entry,Exit|1,2024-01-15 09:00,2024-01-15 11:00|2,2024-01-15 09:40,2024-01-16 11:40", [2, 26]),
        ("Time in,Time out|22:10,23:10|23:25,01:25|23:50,", [1, 2]),
        ("Entry date,Entry time,Exit date,Exit time|2024-01-15,09:07,2024-01-17,09:07", [48]),
        ("Start,Answer time,End|09:00:10,09:30:10,10:30:10", [1]),
        ("Start,Wait (min),End|09:00:10,30,10:30:10", [1]),
    ],
)
def test_stays_run_from_entry_to_exit(read, text, hours):
    assert (read(text).log.handle_times / 3600).tolist() == hours


@pytest.mark.parametrize("column", ["Talk (s)", "Wait (s)"])
def test_a_duration_with_an_unclear_decimal_mark_is_refused_by_name(read, column):
    text = f"Start;{column};Outcome|2024-01-15 09:01:10;200;Answered|2024-01-15 13:04:20;1.100;Answered"
    with pytest.raises(InputError, match=rf"row 3, column '{column[:4]}.*1\.100.*--decimal ,"):
        read(text)
    assert read(text.replace("Wait", "Talk"), decimal=",").log.handle_times.tolist() == [200, 1100]
