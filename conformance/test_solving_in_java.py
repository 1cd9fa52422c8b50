"""`lang="java"` and `pyline compare`."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

import pyline
from conformance.line_models import MODELS, repair_shop, single_queue
from pyline.cli import main
from pyline.compare import compare
from pyline.errors import InputError, UnsupportedError
from pyline.java import JavaError

pytestmark = pytest.mark.usefixtures("jar")


@pytest.mark.parametrize(("name", "tolerance"), [("MVA", 1e-9), ("NC", 1e-9), ("CTMC", 1e-9), ("SSA", 0.1)])
def test_the_jar_gives_our_usual_table(name, tolerance):
    solver = getattr(pyline, name)(repair_shop(pyline, 2, pyline.Exp(1)), lang="java", seed=1, samples=3000)
    table = pickle.loads(pickle.dumps(solver)).avg_table()
    assert table["Station"].tolist() == ["Delay", "Queue"]
    assert table["QLen"].tolist() == pytest.approx([0.8, 1.2], rel=tolerance)  # weights 1, 2, 2


def test_the_jars_fluid_solver_finds_the_mean_field():
    solver = pyline.FLD(repair_shop(pyline, 10, pyline.Exp(2)), lang="java")
    assert solver.avg_qlen().ravel() == pytest.approx([2, 8], rel=1e-3)


def test_the_class_that_goes_first_here_goes_first_there():
    model = pyline.Network.cyclic([2, 2], [[1, 1], [1, 1]], ["INF", "HOL"])
    model.classes[0].set_priority(1)
    for lang in ("python", "java"):
        second, first = pyline.MVA(model, lang=lang).avg_respt()[1]
        assert first < second


def test_threads_may_share_the_jar():
    def busy_share(jobs):
        return pyline.MVA(pyline.Network.cyclic_ps([jobs], [[1], [1]]), lang="java").avg_util()[0, 0]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(busy_share, range(1, 7))) == pytest.approx([n / (n + 1) for n in range(1, 7)])


@pytest.mark.parametrize(
    ("name", "method", "model", "error", "named"),
    [
        ("MVA", "default", "M/E2/2/5", UnsupportedError, "finite capacity"),
        ("CTMC", "default", "JSQ", UnsupportedError, "JSQ"),
        ("CTMC", "default", "Det", UnsupportedError, "non-Markovian service"),
        ("CTMC", "default", "Erlang", InputError, "cutoff"),
        ("SSA", "nrm", "DPS", UnsupportedError, "DPS"),
        ("FLD", "default", "load dependence", UnsupportedError, "load dependence"),
        ("NC", "default", "GPS", JavaError, "GPS"),
        ("LDES", "default", "Erlang", UnsupportedError, "LDES"),
    ],
)
def test_what_the_jar_cannot_solve_is_named(name, method, model, error, named):
    with pytest.raises(error, match=named):
        getattr(pyline, name)(MODELS[model](pyline), method, lang="java").avg_table()


@pytest.mark.parametrize(("name", "solver"), [("switching on links", "MVA"), ("GPS", "CTMC")])
def test_compare_picks_an_exact_solver(name, solver):
    comparison = compare(MODELS[name](pyline))
    assert (comparison.solver, comparison.agrees) == (solver, True)


def test_compare_fails_on_a_fault_of_the_jar(tmp_path, capsys):
    path = str(tmp_path / "model.json")
    pyline.save_model(single_queue(pyline, pyline.Exp(0.8), pyline.Exp(1), capacity=3), path)
    assert main(["compare", path, "--out", str(tmp_path / "values.csv")]) == 1
    (difference,) = [row.split() for row in capsys.readouterr().out.splitlines() if "DIFFERS" in row]
    assert difference[2:5] == ["Util", "0.66125", "0.8"]
    assert "DIFFERS" in (tmp_path / "values.csv").read_text()
    assert main(["compare", path, "--rtol", "0.3"]) == 0
