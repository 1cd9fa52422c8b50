"""The example scripts run, and show what they say they show."""

import runpy
from pathlib import Path

import pytest


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run_example(name):
        monkeypatch.chdir(tmp_path)
        names = runpy.run_path(str(Path(__file__).parents[3] / "examples" / f"{name}.py"))
        assert (tmp_path / f"{name}.png").exists()
        return names

    return run_example


def test_disciplines(run):
    for _, rows in run("ggk_disciplines")["study"].table.query("load == 0.8").groupby("servers"):
        by_name = rows.set_index("discipline")
        assert by_name["mean_response"].idxmin() == "SRPT"
        assert by_name["p99_response"].idxmax() == "LCFSPR"


def test_erlang_c(run):
    table = run("ggk_erlang_c")["table"]
    assert (abs(table["mean_response"] - table["erlang_c"]) < 2 * table["mean_response_hw"]).all()


def test_slow_servers_catch_up_in_heavy_traffic(run):
    ratios = run("ggk_slow_or_fast")["ratios"]
    assert (ratios.diff().dropna() < 0).all(axis=None)
    assert 1 < ratios["FCFS"].iloc[-1] < 1.03
