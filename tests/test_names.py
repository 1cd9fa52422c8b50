"""What type checkers, editors and subclasses see of pyline's names."""

import ast
import importlib
import pickle

import cloudpickle
import jedi
import pytest

import pyline
from docs import generate_stubs
from pyline import MVA, Det, Exp, GlobalConstants, Network, OpenClass, Queue, gallery_mm1
from pyline.errors import InputError

STUBS = sorted(generate_stubs.PACKAGE.rglob("__init__.pyi"))


def test_the_stubs_are_current():
    stale = [path.name for path, text in generate_stubs.stubs().items() if path.read_text("utf-8") != text]
    assert not stale, "run `python docs/generate_api.py`"


@pytest.mark.parametrize("stub", STUBS, ids=lambda stub: stub.parent.name)
def test_every_lazy_name_loads(stub):
    package = importlib.import_module(".".join(stub.parent.relative_to(generate_stubs.PACKAGE.parent).parts))
    assert [name for name in dir(package) if not hasattr(package, name)] == []


def test_the_star_import_gives_the_names_that_type_checkers_see():
    literal = ast.parse((generate_stubs.PACKAGE / "__init__.pyi").read_text("utf-8")).body[-1].value
    assert ast.literal_eval(literal) == pyline.__all__


def test_every_declared_spelling_is_an_attribute_of_its_class():
    for block in ast.parse((generate_stubs.PACKAGE / "stubs.pyi").read_text("utf-8")).body:
        if isinstance(block, ast.ClassDef) and block.name in pyline.__all__:
            names = [line.name for line in block.body if isinstance(line, ast.FunctionDef)]
            names += [target.id for line in block.body for target in getattr(line, "targets", ())]
            assert set(names) <= set(dir(getattr(pyline, block.name)))


def test_the_typed_script_runs_and_its_mistakes_are_real(monkeypatch):
    monkeypatch.setattr(GlobalConstants, "verbose", GlobalConstants.getVerbose())
    script = importlib.import_module("tests.typed_script")
    for mistake in script.MISTAKES:
        with pytest.raises((NameError, AttributeError, TypeError, InputError)):
            mistake()


@pytest.mark.parametrize(
    ("holder", "spelling", "parameters"),
    [
        ("Network()", "getNumberOfStations", []),
        ("Delay(model, 'Think')", "setService", ["jobclass", "distribution", "weight"]),
        ("Erlang", "fitMeanAndOrder", ["mean", "phases"]),
        ("SolverMVA(model)", "getAvgTable", []),
    ],
)
def test_an_editor_completes_lines_spellings(holder, spelling, parameters, tmp_path, monkeypatch):
    monkeypatch.setattr(jedi.settings, "cache_directory", str(tmp_path))
    project = jedi.Project(generate_stubs.PACKAGE.parent)

    def typed(text):
        code = f"from pyline import *\n{holder}.{text}"
        return jedi.Script(code, project=project, environment=jedi.InterpreterEnvironment())

    assert spelling in [found.name for found in typed(spelling[:5]).complete()]
    (signature,) = typed(f"{spelling}(").get_signatures()
    assert [parameter.name for parameter in signature.params] == parameters


SPELLINGS = ("set_number_of_servers", "setNumberOfServers", "setNumServers")


def doubling(defined, calls, on_self=False):
    def method(self, value):
        getattr(self if on_self else super(Doubling, self), calls)(2 * value)

    method.__name__ = defined
    Doubling = type("Doubling", (Queue,), {defined: method})
    return Doubling


@pytest.mark.parametrize("defined", SPELLINGS)
@pytest.mark.parametrize("calls", SPELLINGS)
def test_an_override_runs_once_under_every_spelling(defined, calls):
    queue = doubling(defined, calls)(Network(), "Queue")
    for servers, spelling in enumerate([*SPELLINGS, "SetNumberOfServers"], 1):
        getattr(queue, spelling)(servers)
        assert queue.getNumberOfServers() == 2 * servers
    queue.numberOfServers = 7
    assert queue.number_of_servers == 14


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_an_override_may_call_the_snake_case_method_on_self(spelling):
    kind = doubling("setNumberOfServers", "set_number_of_servers", on_self=True)
    queue = kind(Network(), "Queue")
    getattr(queue, spelling)(3)
    assert queue.number_of_servers == 6


def test_overrides_stack_through_subclasses_and_mixins_and_survive_pickling():
    class OneMore:
        def setNumServers(self, value):
            super().setNumServers(value + 1)

    class Both(OneMore, doubling("setNumberOfServers", "setNumberOfServers")):
        pass

    queue = pickle.loads(cloudpickle.dumps(Both(Network(), "Queue")))
    queue.set_number_of_servers(3)
    assert queue.number_of_servers == 8


def test_pylines_own_calls_reach_an_override():
    class Weighted(Queue):
        def setStrategyParam(self, jobclass, param):
            super().setStrategyParam(jobclass, 10 * param)

    model = Network()
    queue, jobs = Weighted(model, "Queue"), OpenClass(model, "Jobs")
    queue.setService(jobs, Exp(1), weight=2)
    assert queue.getStrategyParam(jobs) == 20


def test_getters_and_class_methods_can_be_overridden():
    class Loud(Queue):
        def getName(self):
            return super().getName().upper()

    class Minutes(Det):
        @classmethod
        def fitMean(cls, mean):
            return super().fitMean(60 * mean)

    class Twice(MVA):
        def getAvgQLen(self):
            return 2 * super().getAvgQLen()

    queue = Loud(Network(), "desk")
    assert (queue.getName(), queue.get_name(), Queue.getName(queue), queue.name) == (
        "DESK",
        "DESK",
        "desk",
        "desk",
    )
    assert Minutes.fit_mean(2).getMean() == 120
    assert Twice(gallery_mm1(), verbose=False).avg()[0][1, 0] == pytest.approx(2)
