"""The jar's networks, matrices and distributions go straight into pyline's solvers and formulas."""

import pickle

import numpy as np
import pytest

import pyline
from conformance.line_models import MODELS, repair_shop
from conformance.qsys.catalogue import CATALOGUE
from conformance.qsys.comparisons import our_fields, worst_by_field
from conformance.qsys.entry import flatten
from pyline import Erlang, Exp, Gamma, HyperExp
from pyline.api import pfqn, qsys
from pyline.compare import compare
from pyline.distributions import as_distribution
from pyline.errors import UnsupportedError
from pyline.java import to_java
from pyline.java.laws import law_to_java

pytestmark = pytest.mark.usefixtures("jar")


def shop():
    return repair_shop(pyline, 2, Exp(1))


@pytest.mark.parametrize("name", ["MVA", "NC", "CTMC", "SSA", "LDES", "JMT", "FLD", "AUTO"])
def test_every_solver_takes_the_jars_network(name):
    solver, network = getattr(pyline, name), to_java(shop())
    assert solver.supports(network)
    theirs, ours = (solver(model, seed=1, samples=5000).avg() for model in (network, shop()))
    np.testing.assert_allclose(theirs, ours, rtol=1e-12)


def test_the_jars_nodes_and_classes_name_ours():
    network = to_java(shop())
    solver, queue, jobs = pyline.CTMC(network), network.getStations()[1], network.getClasses()[0]
    assert solver.prob_aggr(queue, [2]) == pytest.approx(0.4)  # weights 1, 2, 2
    assert solver.perct_respt([50], jobs)[0] == solver.perct_respt([50], 1)[0]


def test_reset_reads_the_jars_network_again(jar):
    network = to_java(shop())
    solver = pyline.MVA(network)
    network.getStations()[1].setService(network.getClasses()[0], jar.jline.lang.processes.Exp(2.0))
    assert pickle.loads(pickle.dumps(solver)).avg_qlen()[1, 0] == pytest.approx(1.2)
    assert solver.run_analyzer().avg_qlen()[1, 0] == pytest.approx(0.8)  # weights 2, 2, 1


def test_the_jars_network_is_compared_with_its_priorities():
    network = to_java(MODELS["HOL"](pyline))
    np.testing.assert_allclose(pyline.CTMC(network).avg(), pyline.CTMC(MODELS["HOL"](pyline)).avg())
    assert compare(to_java(shop())).agrees


def in_java(jar, value):
    """Replace arrays and lists of numbers by the jar's Matrix, and lists of matrices by its MatrixCell."""
    if isinstance(value, dict):
        return {key: in_java(jar, item) for key, item in value.items()}
    if not isinstance(value, (list, tuple, np.ndarray)) or not len(value):
        return value
    if isinstance(value, np.ndarray) or np.isscalar(value[0]):
        return jar.matrix(value)
    items, matrix = [in_java(jar, item) for item in value], jar.jline.util.matrix
    if not isinstance(items[0], matrix.Matrix):
        return jar.java.util.ArrayList(items)
    cell = matrix.MatrixCell(len(items))
    for index, item in enumerate(items):
        cell.set(index, item)
    return cell


def has_arrays(entry):
    return any(isinstance(value, (list, tuple, dict, np.ndarray)) for value in entry.arguments(0).values())


@pytest.mark.parametrize("name", [name for name, entry in CATALOGUE.items() if has_arrays(entry)])
def test_formulas_take_the_jars_matrices(jar, name):
    result = flatten(getattr(qsys, name)(**in_java(jar, CATALOGUE[name].arguments(0))))
    assert max(worst_by_field([(result, our_fields(CATALOGUE[name], 0))]).values()) <= 1e-12


def test_closed_forms_broadcast_over_the_jars_matrix(jar):
    assert qsys.qsys_mm1(jar.matrix([0.5, 0.75]), 1)["W"].tolist() == [[2, 4]]


DEMANDS, JOBS, THINK, SPEEDS = [[1, 0.5], [0.25, 2]], [2, 1], [2, 1], [[1, 2, 2], [1, 1, 1]]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *((name, (DEMANDS, JOBS, THINK)) for name in ("mva", "bs", "linearizer", "ca", "nc")),
        *((name, (DEMANDS, JOBS, THINK, SPEEDS)) for name in ("mvald", "ncld")),
        ("mvams", ([0, 0], DEMANDS, JOBS, THINK, [1, 2], [2, 1])),
        ("joint", ([[1, 0], [0, 1]], DEMANDS, JOBS, THINK)),
        ("xzgsbup", ([1, 2], [4], [8])),
    ],
)
def test_product_form_functions_take_the_jars_matrices(jar, name, arguments):
    function = getattr(pfqn, f"pfqn_{name}")
    np.testing.assert_equal(function(*map(jar.matrix, arguments)), function(*arguments))


@pytest.mark.parametrize(
    "call",
    [
        lambda law: qsys.qsys_mtgs0_mol(lambda t: 4 + np.sin(t), law, None, 5, [0.0, 1.0]),
        lambda law: qsys.qsys_mtginf(pyline.NHPP([0, 1, 3], [2, 1]), law, None, [2.0]),
        lambda law: qsys.qsys_mgisrgi_whitt(9.0, 1.0, 10, 20, law),
        lambda law: qsys.qsys_ggisgi_fluid(12.0, 1.0, 10, law),
        lambda law: qsys.qsys_mmapgk1([[[-0.5]], [[0.5]], [[0.5]]], [law]),
        lambda law: {"matrices": qsys.extract_bmap_matrices(law), "mean": as_distribution("law", law).mean},
    ],
)
@pytest.mark.parametrize("law", [Exp(2), Erlang(4, 2), HyperExp(0.25, 1, 4), Gamma(1.5, 0.4)], ids=repr)
def test_formulas_take_the_jars_distributions(jar, call, law):
    theirs, ours = flatten(call(law_to_java(jar, law, ""))), flatten(call(law))
    assert max(worst_by_field([(theirs, ours)]).values()) <= 1e-9


def test_a_distribution_that_pyline_cannot_read_is_named(jar):
    with pytest.raises(UnsupportedError, match=r"Zipf.*patience"):
        qsys.qsys_mgisrgi_whitt(9.0, 1.0, 10, 20, jar.jline.lang.processes.Zipf(1.5, 10))
