"""The staffing commands, and the files that they write."""

import json
import re
import shlex
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from pyline import staffing
from pyline.cli import main
from pyline.errors import InputError

CENTRE = "--aht 4m --target 80%/20s"


@pytest.fixture
def pyline(tmp_path, monkeypatch, capsys):
    """Run a command in a folder that holds three quiet days as calls.csv, and return what it prints."""
    monkeypatch.chdir(tmp_path)
    staffing.write(staffing.sample_demand(days=3).scaled(0.05).by_interval("1h").to_frame(), "calls.csv")

    def run(command, status=0):
        assert main(shlex.split(command)) == status
        return "".join(capsys.readouterr())

    return run


def test_the_first_command_of_the_readme(pyline):
    assert "meets its target in all 56 intervals" in pyline(
        f"staff --sample {CENTRE} --interval 15m --out plan.csv"
    )
    assert list(pd.read_csv("plan.csv").columns[:3]) == ["start", "arrivals", "agents"]
    assert "meets its target in all 56 intervals" in pyline(f"evaluate --sample --plan plan.csv {CENTRE}")


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "json"])
@pytest.mark.parametrize("days", ["", "--average", "--average weekday"])
def test_a_written_plan_evaluates_to_itself(pyline, suffix, days):
    system = f"calls.csv {days} {CENTRE} --patience 5m --start empty --end-of-shift preemptive"
    pyline(f"staff {system} --interval 4h --shrinkage 30% --out plan.{suffix} --out first.csv")
    pyline(f"evaluate {system} --plan plan.{suffix} --out again.csv")
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), pd.read_csv("first.csv"), rtol=1e-9)


def test_methods_sweeps_and_uncertain_volume(pyline):
    pyline(f"staff calls.csv --average {CENTRE} --patience 5m --compare --out methods.csv --out methods.png")
    assert pd.read_csv("methods.csv")["method"].tolist() == ["erlang-c", "erlang-a", "mol", "sqrt", "exact"]
    pyline(
        f"sweep calls.csv --average {CENTRE} --vary aht=3m,5m --vary volume=1,1.5 --out s.csv --out s.html"
    )
    hours = pd.read_csv("s.csv")["agent_hours"]
    assert hours[0] < hours[1] < hours[3] > hours[2]
    assert "busiest" in pyline(f"staff calls.csv {CENTRE} --risk 0% --out safe.csv")
    pyline(f"evaluate calls.csv {CENTRE} --plan safe.csv --spread --out days.csv")
    assert pd.read_csv("days.csv")["intervals_missed"].tolist() == [0, 0, 0]
    assert "98% quantile" in pyline(
        f"evaluate calls.csv --average {CENTRE} --plan safe.csv --forecast-error 10%"
    )
    assert "+-" in pyline(f"evaluate calls.csv {CENTRE} --agents 9 --handle-law lognormal:1 --replications 3")


def test_shifts_from_demand_or_from_a_plan_alone(pyline):
    shifts = "--shift 8h,break=4h+1h --shift 4h,cost=5"
    text = pyline(f"shifts calls.csv --average {CENTRE} {shifts} --out shifts.csv --plan-out roster.csv")
    assert "the least possible" in text
    assert "meets its target in all 14" in pyline(f"evaluate calls.csv --average {CENTRE} --plan roster.csv")
    pyline(f"staff calls.csv --average {CENTRE} --out plan.csv")
    pyline(f"shifts plan.csv {shifts} --out again.csv")
    assert Path("again.csv").read_text() == Path("shifts.csv").read_text()


def test_names_stay_text_in_every_format(pyline):
    name = "=1+1<script>"
    outputs = " ".join(f"--out roster.{suffix}" for suffix in ("csv", "xlsx", "json", "html"))
    pyline(f"shifts calls.csv --average {CENTRE} --shift '2h,name={name}' {outputs}")
    assert pd.read_csv("roster.csv")["shift"][0] == f"'{name}"
    cell = openpyxl.load_workbook("roster.xlsx")["shifts"]["A2"]
    assert (cell.value, cell.data_type) == (name, "s")
    assert json.loads(Path("roster.json").read_text())["shifts"][0]["shift"] == name
    report = Path("roster.html").read_text()
    assert "=1+1&lt;script&gt;" in report
    assert re.findall(r'(?:src|href)="(\w+)', report) == ["data"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("staff calls.csv --aht 240 --target 80%/20s", "write 240s for seconds"),
        ("staff calls.csv --aht 4m --target 80/20", "needs a unit"),
        (f"staff {CENTRE}", "a file of calls or --sample"),
        (f"staff nothing.csv {CENTRE}", "No such file"),
        (f"staff calls.csv {CENTRE} --out calls.csv", "one of the inputs"),
        (f"staff calls.csv {CENTRE} --out plan.doc", "must end in"),
        (f"sweep calls.csv {CENTRE} --vary volum=1", "Did you mean 'volume'"),
        (f"sweep calls.csv {CENTRE} --vary aht=3m,4", "with aht=4"),
    ],
)
def test_mistakes_get_a_message_and_write_nothing(pyline, command, message):
    assert message in pyline(command, status=2)
    assert [path.name for path in Path().iterdir()] == ["calls.csv"]


def test_risk_uses_the_days_and_never_their_weekday_means(pyline):
    command = f"staff calls.csv {CENTRE} --risk 10%"
    assert pyline(f"{command} --average") == pyline(command)
    assert "not averaged" in pyline(f"{command} --average weekday", status=2)


def test_no_shift_spans_the_closed_night(pyline):
    command = f"shifts calls.csv --average {CENTRE} --shift 20h"
    assert "no shift is on duty at 07:00" in pyline(command, status=2)


def test_hopeless_work_is_refused_before_it_starts(pyline):
    Path("folder.csv").mkdir()
    assert pyline(f"staff calls.csv {CENTRE} --out folder.csv", status=2).startswith("pyline: error")
    assert "patience times" in pyline(f"staff calls.csv {CENTRE} --patience 1ms", status=2)


def test_a_roster_keeps_its_scheduled_agents_when_read_back(pyline):
    pyline(f"shifts calls.csv {CENTRE} --shift 8h --shift 5h --shrinkage 45% --plan-out roster.csv")
    pyline(f"evaluate calls.csv {CENTRE} --plan roster.csv --out again.csv")
    assert pd.read_csv("again.csv")["scheduled"].equals(pd.read_csv("roster.csv")["scheduled"])
    assert "not to a plan" in pyline("shifts roster.csv --shift 8h --days mon", status=2)


@pytest.mark.parametrize(
    "command",
    [
        f"staff calls.csv {CENTRE} --target 95%/1m --risk 10%",
        f"staff calls.csv --average {CENTRE} --compare",
        f"evaluate calls.csv {CENTRE} --agents 9 --spread",
        f"evaluate calls.csv {CENTRE} --agents 9 --method simulation --replications 3",
        f"sweep calls.csv --average {CENTRE} --vary min-agents=1,2",
        f"shifts calls.csv --average {CENTRE} --shift 2h",
    ],
)
def test_a_command_replaces_what_it_wrote(pyline, command):
    for _ in range(2):
        pyline(f"{command} --out a.csv --out a.tsv --out a.xlsx --out a.json")


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "json", "html", "png", "svg", "pdf"])
def test_another_file_is_replaced_only_by_force(pyline, suffix):
    path, command = Path(f"mine.{suffix}"), f"evaluate calls.csv --aht 4m --agents 9 --out mine.{suffix}"
    path.write_text("start,agents\n09:00,4\n")
    assert "--force" in pyline(command, status=2)
    assert path.read_text() == "start,agents\n09:00,4\n"
    pyline(f"{command} --force")
    pyline(command)


@pytest.mark.parametrize(("sheet", "cell"), [("Budget", "A1"), ("days", "A1"), ("results", "Z1")])
def test_a_workbook_to_which_someone_added_is_kept(pyline, sheet, cell):
    command = f"staff calls.csv {CENTRE} --out book.xlsx"
    pyline(command)
    book = openpyxl.load_workbook("book.xlsx")
    (book[sheet] if sheet in book else book.create_sheet(sheet))[cell] = "my notes"
    book.save("book.xlsx")
    assert f"sheet {sheet!r}" in pyline(command, status=2)
    with pytest.raises(InputError, match=sheet):
        staffing.write(pd.DataFrame({"a": [1]}), "book.xlsx")
    assert openpyxl.load_workbook("book.xlsx")[sheet][cell].value == "my notes"


def test_two_outputs_cannot_share_a_name(pyline):
    command = f"shifts calls.csv --average {CENTRE} --shift 2h --out a.csv --plan-out ./a.csv --force"
    assert "both name" in pyline(command, status=2)
    table = pd.DataFrame({"a": [1]})
    for path, name in (("a.xlsx", "results"), ("a.json", "rows")):
        with pytest.raises(InputError, match="another name"):
            staffing.write(table, path, **{name: table})
    assert [path.name for path in Path().iterdir()] == ["calls.csv"]


def test_headers_stay_text(tmp_path):
    table = pd.DataFrame({"=2+2": [1], 7: [2]})
    for name in ("a.csv", "a.xlsx") * 2:
        staffing.write(table, tmp_path / name)
    assert (tmp_path / "a.csv").read_text().splitlines()[0] == "'=2+2,7"
    cell = openpyxl.load_workbook(tmp_path / "a.xlsx")["results"]["A1"]
    assert (cell.value, cell.data_type) == ("=2+2", "s")
