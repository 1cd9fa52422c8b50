"""The Java classes pass their arguments on in Java's order, and answer in Java's shapes."""

import inspect
import math
import pickle

import numpy as np
import pytest

from conformance.qsys.catalogue import CATALOGUE
from conformance.qsys.comparisons import distance
from conformance.qsys.entry import flatten
from pyline.api import qsys
from pyline.jline.api import qsys as java
from pyline.jline.values import Matrix, Record
from pyline.spelling import key

POISSON = Matrix([[-0.5]]), Matrix([[0.5]])
ELSEWHERE = {"qsys_mmk_qed_alpha", "qsys_mmk_qed_staffing", "qsys_lindley_moment"}
OTHER_ARGUMENTS = {
    *("qsys_mginf", "qsys_bmapphnn_retrial", "qsys_gigk_approx_cosmetatos", "qsys_mg1_ps"),
    *("qsys_gig1_approx_myskja", "qsys_gig1_approx_myskja2"),
}
SAME_ARGUMENTS = sorted(
    {name for name in CATALOGUE if name.startswith("qsys_")} - ELSEWHERE - OTHER_ARGUMENTS
)


def test_every_formula_has_its_class():
    for name in {name for name in qsys.__all__ if name.startswith("qsys_")} - ELSEWHERE:
        assert callable(getattr(getattr(java, name.capitalize()), name))


@pytest.mark.parametrize("name", SAME_ARGUMENTS)
def test_a_method_gives_the_python_result(name):
    function, arguments = getattr(qsys, name), CATALOGUE[name].arguments(0)
    parameters = list(inspect.signature(function).parameters.values())
    last = max(i for i, parameter in enumerate(parameters) if parameter.name in arguments)
    in_order = [arguments.get(parameter.name, parameter.default) for parameter in parameters[: last + 1]]
    in_order += [arguments["wPoints"]] if name == "qsys_erlanga" else []
    result = getattr(getattr(java, name.capitalize()), name)(*in_order)
    result = result._asdict() if hasattr(result, "_asdict") else result
    ours = {
        key(field): value
        for field, value in flatten(vars(result) if isinstance(result, Record) else result).items()
    }
    python = {
        key(field): value
        for field, value in flatten(function(**arguments)).items()
        if field not in ("rho", "regime")
    }
    if shared := ours.keys() & python.keys() - {"value"}:
        assert all(distance(ours[field], python[field]) < 1e-12 for field in shared)
    else:  # a tuple's entries get names, or make up an array
        leading = ours.get("w", next(iter(ours.values()))).flat[0]
        assert any(np.isclose(value.flat[0], leading, rtol=1e-12) for value in python.values())


def test_results_belong_to_their_call():
    first, second = java.Qsys_mg1.qsys_mg1(0.5, 1.0, 0.0), java.Qsys_mg1.qsys_mg1(0.5, 1.0, 1.0)
    assert (first.W, first.rho, second.W) == pytest.approx((1.5, 0.75 / 1.75, 2.0))
    assert pickle.loads(pickle.dumps(first)).W == first.W


def test_some_methods_take_squared_variations():
    cosmetatos = java.Qsys_gigk_approx_cosmetatos.qsys_gigk_approx_cosmetatos(1.6, 1.0, 0.25, 0.25, 2)
    response = qsys.qsys_gigk_approx_cosmetatos(1.6, 1, 0.5, 0.5, 2)[0]
    assert cosmetatos == pytest.approx(
        {"L": 1.6 * response, "W": response, "Q": 1.6 * (response - 1), "U": 0.8}
    )
    myskja = java.Qsys_gig1_approx_myskja2.qsys_gig1_approx_myskja2(0.5, 1.0, 4.0, 4.0, 7.0, 9.0)
    assert myskja.get("W") == qsys.qsys_gig1_approx_myskja2(0.5, 1, 2, 2, 7, 9)[0]


def test_state_probabilities():
    assert java.Qsys_gg1.qsys_gg1(0.5, 1.0, 1.0, 1.0, 2) == {
        "L": 1,
        "Lq": 0.5,
        "W": 2,
        "Wq": 1,
        "p0": 0.5,
        "pk": 0.125,
    }
    infinite = java.Qsys_mginf.qsys_mginf(2.0, 1.0, 3.0, 1)
    assert infinite.containsKey("p0") and infinite.get("pk") == pytest.approx(2 * math.exp(-2))


def test_helpers_take_their_arguments_in_javas_order():
    assert (
        java.Qsys_mmk.ErlangC(0.8, 10)
        == java.Qsys_mmk_qed.qsys_mmk_qed_erlangc(10, 16.0, 2.0)
        == qsys.erlang_c(10, 8)
    )
    assert java.Qsys_mmcc_retrial_fp.erlangB(8.0, 10) == qsys.erlang_b(10, 8)
    assert java.Qsys_mxm1.qsys_mxm1_var(0.25, 1.0, 2.0, 1.0).W == 3.5
    assert java.QsysLindleyMoment.moment(1.0, 1.0, 0.0, 1) == pytest.approx(0.5)
    staffed = java.Qsys_mmk_qed.qsys_mmk_qed_staffing(100.0, 1.0, math.nan, "servicelevel", 0.1, 0.8, True)
    assert (staffed["numServers"], staffed["exactUsed"]) == (107.0, 1.0)


def test_fields_that_were_not_asked_for_are_null():
    queue = java.Qsys_mgisrgi_whitt.qsys_mgisrgi_whitt(
        10.0, 1.0, 10, math.inf, java.Patience.exponential(1.0)
    )
    assert queue.cdfWait is None and queue.exponentialPatience and queue.meanNumber == pytest.approx(10)
    load = java.Qsys_mtginf.qsys_mtginf(
        3.0, lambda x: math.exp(-x), 1.0, [0.0], -math.inf, math.nan, None, 1e-12, 4000, 1e12
    )
    assert load.lagApproximation is None and math.isnan(load.meanLag)


def test_matrices_in_and_out():
    priority = java.Qsys_mg1_prio.qsys_mg1_prio(Matrix([[0.25, 0.25]]), Matrix([[1, 1]]), Matrix([[1, 1]]))
    assert (priority.W.getNumCols(), priority.W.get(0), priority.W.get(0, 1)) == pytest.approx(
        (2, 5 / 3, 7 / 3)
    )
    assert java.Qsys_mapd1.qsys_mapd1(list(POISSON), 1.0).getMeanQueueLength() == pytest.approx(0.75)
    assert java.Qsys_mapmc.qsys_mapmc(*POISSON, 1.0, 1, "SylvesCR", 50).getQueueLengthDist().get(
        0, 1
    ) == pytest.approx(0.25)
    buffer = java.Qsys_mapg1k.qsys_mapg1k(*POISSON, java.QsysServiceLaw.exponential(1.0), 2)
    assert (buffer.lossProbability, buffer.lambda_) == pytest.approx((1 / 7, 0.5))
    assert java.Qsys_mg1_ps.qsys_mg1_ps(
        0.5, [1.0], [[-1.0]], [1.0], None, None, 41
    ).meanCond == pytest.approx([2])


def test_the_short_and_long_forms_of_mapmap1():
    service = [Matrix([[-1]]), Matrix([[1]])]
    assert java.Qsys_mapmap1.qsys_mapmap1(POISSON, service).meanQueueLength == pytest.approx(1)
    result = java.Qsys_mapmap1.qsys_mapmap1(*POISSON, *service, 2, 3, 4)
    assert result.queueLengthMoments == pytest.approx([1, 3])
    assert result.queueLengthDist.tolist() == pytest.approx([0.5, 0.25, 0.125])
    assert result.sojournTimeMoments == pytest.approx([2, 8, 48, 384])


def test_the_longest_forms_of_the_retrial_queue():
    retrial = java.Qsys_bmapphnn_retrial.qsys_bmapphnn_retrial
    model = POISSON, Matrix([[1]]), Matrix([[-1]]), 1, 1.0, 0.0, 0.0, [1], -1, 1e-10, False, 1e-12, 2e5, 5000
    assert [retrial(*model, *policy).L_orbit for policy in ([], [1], [2])] == pytest.approx([1, 1, 2.5])


def test_the_retrial_queue():
    result = java.Qsys_bmapphnn_retrial.qsys_bmapphnn_retrial(
        POISSON, Matrix([[1]]), Matrix([[-1]]), 1, 1.0, 0.0, 0.0, 1
    )
    assert (result.getL_system(), result.Utilization, result.P_empty_system) == pytest.approx(
        (1.5, 0.5, 0.5**1.5)
    )
