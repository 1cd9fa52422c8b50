"""`pyline run` and `pyline solve`."""

import csv
import subprocess
import sys

import pytest

from pyline import Network, gallery_mm1k, save_model
from pyline.cli import main

SCRIPT = """
import sys
import line_solver
import line_solver.api.qsys as qsys
from line_solver import *
from line_solver.api.qsys.mol import erlang_b
from line_solver.lang.nodes import Queue as SameQueue
from sibling import model

assert __name__ == "__main__" and SameQueue is Queue is line_solver.lang.Queue
print(type(model).__module__, erlang_b(1, 1.0), qsys.erlang_c(1, 0.25), sys.argv[1:])
sys.exit(3)
"""


def run_script(folder, text, *arguments):
    (folder / "script.py").write_text(text)
    command = [sys.executable, "-m", "pyline", "run", folder / "script.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_run_serves_line_solver_and_its_submodules(tmp_path):
    (tmp_path / "sibling.py").write_text("from line_solver import gallery_mm1\nmodel = gallery_mm1()")
    finished = run_script(tmp_path, SCRIPT, "--fast", "2")
    assert (finished.stderr, finished.returncode) == ("", 3)
    assert finished.stdout == "pyline.model.network 0.5 0.25 ['--fast', '2']\n"


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("import line_solver.inference", "line_solver.inference"),
        ("from line_solver.api.qsys import qsys_unheard_of", "qsys_unheard_of"),
        ("from line_solver import Fork; Fork(None, 'F')", "fork-join"),
    ],
)
def test_run_names_what_is_missing_and_where(tmp_path, line, named):
    finished = run_script(tmp_path, f"\n{line}")
    assert finished.returncode == 2
    assert "script.py, line 2" in finished.stderr
    assert named in finished.stderr
    assert "Traceback" not in finished.stderr


@pytest.fixture
def saved(tmp_path):
    save_model(gallery_mm1k(), tmp_path / "model.json")
    return str(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("table", "expected"),
    [("station", "1.2249"), ("node", "Sink"), ("chain", "Chain1"), ("system", "SysRespT")],
)
def test_solve_prints_the_table(saved, capsys, table, expected):
    assert main(["solve", saved, "--table", table]) == 0
    assert expected in capsys.readouterr().out


def test_solve_saves_names_as_text(tmp_path):
    model = Network.cyclic_ps([2], [[1], [1]])
    model.nodes[0].name = "=1+1"
    save_model(model, tmp_path / "model.json")
    assert (
        main(["solve", str(tmp_path / "model.json"), "--solver", "CTMC", "--out", str(tmp_path / "out.csv")])
        == 0
    )
    first, _ = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert (first["Station"], float(first["QLen"])) == ("'=1+1", 1)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--solver", "mva"], "finite capacity"),
        (["--solver", "ctmc", "--table", "intervals"], "simulator"),
        (["--solver", "ssa", "--samples", "-5"], "samples"),
        (["--out", "table.doc"], "--out"),
    ],
)
def test_solve_reports_errors_in_one_line(saved, capsys, words, message):
    assert main(["solve", saved, *words]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("command", ["run", "solve", "compare"])
def test_a_missing_file(tmp_path, capsys, command):
    assert main([command, str(tmp_path / "absent")]) == 2
    assert "absent" in capsys.readouterr().err


def test_solve_replaces_another_table_only_by_force(tmp_path):
    save_model(gallery_mm1k(), tmp_path / "model.json")
    words = ["solve", str(tmp_path / "model.json"), "--out", str(tmp_path / "means.csv")]
    assert [main([*words, *more]) for more in ([], [], ["--table=node"], ["--table=node", "--force"])] == [
        0,
        0,
        2,
        0,
    ]
    assert (tmp_path / "means.csv").read_text().startswith("Node")
