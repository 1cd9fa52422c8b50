"""Models pass unchanged between pyline, LINE's JSON files and the jar; builders and gallery match LINE's."""

import json

import numpy as np
import pytest

import pyline
from conformance.line_models import MODELS, PYTHON_MODELS, single_queue, switching_node_and_link
from conformance.structs import assert_same_model
from pyline import gallery
from pyline.errors import InputError, UnsupportedError
from pyline.java import from_java, to_java

ALL_MODELS = MODELS | PYTHON_MODELS


def save_in_line(build, path):
    import line_solver

    line_solver.save_model(build(line_solver), path)


def load_and_save_in_line(path, copy):
    import line_solver

    line_solver.save_model(line_solver.load_model(path), copy)


def built_in_line(line, build, folder):
    line.call(save_in_line, build, str(folder / "line.json"))
    return pyline.load_model(folder / "line.json")


@pytest.mark.parametrize("name", ALL_MODELS)
def test_pyline_reads_what_line_saves(line, tmp_path, name):
    assert_same_model(built_in_line(line, ALL_MODELS[name], tmp_path), ALL_MODELS[name](pyline))


@pytest.mark.parametrize("name", ALL_MODELS)
def test_line_reads_what_pyline_saves(line, tmp_path, name):
    model = ALL_MODELS[name](pyline)
    pyline.save_model(model, tmp_path / "ours.json")
    line.call(load_and_save_in_line, str(tmp_path / "ours.json"), str(tmp_path / "theirs.json"))
    assert_same_model(pyline.load_model(tmp_path / "theirs.json"), model)


@pytest.mark.parametrize("switches", [[[0.3, 0.7], [1, 0]], [[0, 1], [1, 0]], [[0.9, 0.1], [0.2, 0.8]]])
@pytest.mark.parametrize("again", [0.0, 0.125])
def test_a_switch_that_line_saves_twice_is_refused_with_a_remedy(line, tmp_path, switches, again):
    with pytest.raises(InputError, match=r"'Switch' is applied twice.*Delete the node's 'classSwitchMatrix'"):
        built_in_line(line, lambda lib: switching_node_and_link(lib, switches, again), tmp_path)
    document = json.loads((tmp_path / "line.json").read_text())
    (tmp_path / "edited.json").write_text(json.dumps(document) + "\n")
    with pytest.raises(InputError, match="applied twice"):
        pyline.load_model(tmp_path / "edited.json")
    del document["model"]["nodes"][1]["classSwitchMatrix"]
    mended, meant = pyline.model_from_dict(document), switching_node_and_link(pyline, switches, again)
    np.testing.assert_allclose(pyline.MVA(mended).avg(), pyline.MVA(meant).avg())


def test_a_switch_that_does_no_harm_twice_is_read(line, tmp_path):
    def build(lib):
        return switching_node_and_link(lib, [[0.3, 0.7], [0.3, 0.7]])

    saved = built_in_line(line, build, tmp_path)
    np.testing.assert_allclose(pyline.MVA(saved).avg(), pyline.MVA(build(pyline)).avg())


def test_line_reads_a_trace_that_pyline_saves(line, tmp_path):
    model = single_queue(pyline, pyline.Replayer([1.0, 2.5, 6.0]), pyline.Exp(2))
    pyline.save_model(model, tmp_path / "ours.json")
    line.call(load_and_save_in_line, str(tmp_path / "ours.json"), str(tmp_path / "theirs.json"))
    assert_same_model(pyline.load_model(tmp_path / "theirs.json"), model)


@pytest.mark.parametrize("name", ["HOL", "SIRO", "LCFSPR", "DPS", "RROBIN", "MAP", "M/E2/2/5"])
def test_pyline_reads_the_detailed_states_that_line_saves(line, tmp_path, name):
    def build(lib):
        model = MODELS[name](lib)
        jobs = {"RROBIN": [[1], [2], [0]], "MAP": [[0], [2]], "M/E2/2/5": [[0], [4]]}.get(
            name, [[0, 1], [2, 1]]
        )
        model.initFromMarginal(jobs)
        return model

    assert_same_model(built_in_line(line, build, tmp_path), build(pyline))


RATES, JOBS = np.array([0.1, 0.2]), np.array([2, 3])
DEMANDS, THINK = np.array([[1.0, 0.5], [0.3, 0.9]]), np.array([[4.0, 5.0]])
BUILDERS = {
    "tandem_ps": lambda lib: (RATES, DEMANDS),
    "tandem_fcfs": lambda lib: (RATES, DEMANDS),
    "tandem_ps_inf": lambda lib: (RATES, DEMANDS, THINK),
    "tandem_fcfs_inf": lambda lib: (RATES, DEMANDS, THINK),
    "cyclic": lambda lib: (JOBS, DEMANDS, [lib.SchedStrategy.INF, lib.SchedStrategy.SIRO]),
    "cyclic_ps": lambda lib: (JOBS, DEMANDS, [1, 2]),
    "cyclic_fcfs": lambda lib: (JOBS, DEMANDS),
    "cyclic_ps_inf": lambda lib: (JOBS, DEMANDS, THINK, [2, 1]),
    "cyclic_fcfs_inf": lambda lib: (JOBS, DEMANDS, THINK),
    "cluster_ps": lambda lib: (RATES, DEMANDS, [1, 2], lib.RoutingStrategy.RROBIN),
    "cluster_fcfs": lambda lib: (RATES, DEMANDS),
    "cluster_closed": lambda lib: (JOBS, THINK, DEMANDS, [lib.SchedStrategy.PS] * 2),
    "cluster_mixed": lambda lib: ([0.1], [3], [2.0], DEMANDS, [lib.SchedStrategy.PS] * 2),
}


@pytest.mark.parametrize("name", BUILDERS)
def test_builders_give_lines_models(line, tmp_path, name):
    def build(lib):
        return getattr(lib.Network, name)(*BUILDERS[name](lib))

    assert_same_model(build(pyline), built_in_line(line, build, tmp_path))


# LINE's versions have routing that does not sum to 1, a second Source or no feedback, or need its trace file.
MENDED = {"erlerl1", "erlerl1_reentrant", "mm1_multiclass", "mm1_feedback", "replayerm1"}


@pytest.mark.parametrize("name", [name for name in gallery.__all__ if name[8:] not in MENDED])
def test_the_gallery_has_lines_models(line, tmp_path, name):
    def build(lib):
        model = getattr(lib, name)(*([5] if name.endswith("_linear") else []))
        return model[0] if isinstance(model, tuple) else model

    theirs, ours = built_in_line(line, build, tmp_path), build(pyline)
    assert ours.name == theirs.name
    assert_same_model(ours, theirs)


@pytest.mark.parametrize("name", MODELS)
def test_models_survive_the_jar(jar, name):
    model = MODELS[name](pyline)
    assert_same_model(from_java(to_java(model)), model)


@pytest.mark.parametrize("name", ["MAP", "RROBIN"])
def test_the_jars_own_initial_state_is_read(jar, name):
    model = MODELS[name](pyline)
    network = to_java(model)
    network.initDefault()
    assert_same_model(from_java(network), model)


def test_a_model_built_in_the_jar_is_read(jar):
    lang, nodes = jar.jline.lang, jar.jline.lang.nodes
    network = lang.Network("switching on links")
    delay, queue = (
        nodes.Delay(network, "Delay"),
        nodes.Queue(network, "Queue", lang.constant.SchedStrategy.PS),
    )
    first, second = (
        lang.ClosedClass(network, "First", 3.0, delay),
        lang.ClosedClass(network, "Second", 0.0, delay),
    )
    for jobclass, rate in [(first, 2.0), (second, 5.0)]:
        delay.setService(jobclass, lang.processes.Exp(1.0))
        queue.setService(jobclass, lang.processes.Exp(rate))
    routing = network.initRoutingMatrix()
    routing.set(first, first, delay, queue, 0.3)
    routing.set(first, second, delay, queue, 0.7)
    routing.set(second, second, delay, queue, 1.0)
    routing.set(first, second, queue, delay, 1.0)
    routing.set(second, first, queue, delay, 1.0)
    network.link(routing)
    assert_same_model(from_java(network), MODELS["switching on links"](pyline))
    nodes.Fork(network, "Split")
    with pytest.raises(UnsupportedError, match="Fork"):
        from_java(network)


@pytest.mark.parametrize(
    ("name", "feature"),
    [
        ("impatience", "patience"),
        ("retrial", "retrials"),
        ("NHPP", "time-varying"),
        ("Geometric", "Geometric"),
    ],
)
def test_what_the_jar_lacks_is_refused_by_name(jar, name, feature):
    with pytest.raises(UnsupportedError, match=feature):
        to_java(PYTHON_MODELS[name](pyline))
