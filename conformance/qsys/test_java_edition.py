"""The formulas against LINE's jar, live, and against the values recorded from LINE 3.1."""

import ast
import math

import numpy as np
import pytest

from conformance.differences import assert_agrees, known_differences
from conformance.qsys import java_calls
from conformance.qsys.java_calls import IN_NEWER_JARS, IN_OLD_JAR, OLD_JAR, our_method, their_method
from conformance.qsys.recorded import RECORDED, mol_arguments
from pyline.jline.api.qsys import Qsys_mm1_ps, Qsys_mtgs0_mol

CASES = {case["name"]: case for case in RECORDED["mol"]}
JAR_FAULTS = {
    d.id: d for d in known_differences().values() if d.reference == OLD_JAR and d.call.startswith("qsys_")
}


@pytest.mark.parametrize("name", IN_OLD_JAR)
def test_agrees_with_the_jar(jar, name):
    assert {field: error for field, error in java_calls.against_jar(jar, name).items() if error > 1e-9} == {}


def test_each_field_left_out_of_that_comparison_is_a_known_difference():
    assert set(java_calls.WRONG_IN_OLD_JAR) <= {fault.call.split("(")[0] for fault in JAR_FAULTS.values()}


@pytest.mark.parametrize("id", JAR_FAULTS)
def test_known_differences_from_the_old_jar(jar, id):
    name, arguments = JAR_FAULTS[id].call.removesuffix(".W").split("(")
    arguments = ast.literal_eval(f"({arguments}")
    theirs = their_method(jar, name)(*arguments).W
    assert_agrees(id, OLD_JAR, our_method(name)(*arguments).W, theirs, 1e-9)
    if jar.generation.version == "2.0.40":
        assert np.allclose(theirs, JAR_FAULTS[id].line_value, rtol=1e-3, equal_nan=True)


@pytest.fixture(scope="module")
def live(jar):
    """The class Qsys_mtgs0_mol of a newer jar."""
    found = jar.generation.formula_class("qsys_mtgs0_mol")
    if found is None:
        pytest.skip("this jar predates Qsys_mtgs0_mol; set LINE_JLINE_JAR to a newer one to call it live")
    return found


def test_agrees_with_the_further_formulas_of_a_newer_jar(jar, live):
    worst = {name: java_calls.against_jar(jar, name) for name in IN_NEWER_JARS if their_method(jar, name)}
    assert "qsys_mmk_qed" in worst
    assert {name: errors for name, errors in worst.items() if max(errors.values()) > 1e-9} == {}


def test_agrees_with_the_modified_offered_load_of_a_newer_jar(jar, live):
    for s, a, *_ in RECORDED["erlang"]["rows"]:
        assert Qsys_mtgs0_mol.erlangB(s, a) == pytest.approx(live.erlangB(s, a), rel=1e-12, abs=1e-300)
        assert Qsys_mtgs0_mol.erlangC(s, a) == pytest.approx(live.erlangC(s, a), rel=1e-12, abs=1e-300)
    for case in CASES.values():
        rate, ccdf, mean, s, times, start, delay = mol_arguments(case)
        if case["maxRelErrOfferedLoad"] <= 1e-8:
            laws = (java_calls.operator(jar, function) for function in (rate, ccdf))
            theirs = live.qsys_mtgs0_mol(*laws, mean, s, jar.jpype.JDouble[:](times[-2:]), start, delay)
            ours = Qsys_mtgs0_mol.qsys_mtgs0_mol(rate, ccdf, mean, s, times[-2:], start, delay)
            assert_agrees(
                "live-mol", "recorded-3.1", ours, {key: list(theirs[key]) for key in ours}, 1e-6, 1e-12
            )


@pytest.mark.parametrize("name", IN_NEWER_JARS)
def test_the_calls_for_a_newer_jar_suit_our_classes(name):
    fields = java_calls.fields_of(our_method(name)(*java_calls.java_arguments(name, 0)))
    assert len(fields) >= 2 and np.isfinite(list(fields.values())).all()


def test_the_cases_for_a_newer_jar_can_be_called_from_java(jar):
    for rate, ccdf, *_ in map(mol_arguments, CASES.values()):
        chained = java_calls.operator(jar, ccdf).andThen(java_calls.operator(jar, rate))
        assert chained.applyAsDouble(0.5) == pytest.approx(rate(ccdf(0.5)))


def test_java_operators_and_arrays_are_accepted(jar):
    operator, doubles = jar.java.util.function.DoubleUnaryOperator, jar.jpype.JArray(jar.jpype.JDouble)
    ramp, ccdf = operator.identity(), operator @ (lambda x: math.exp(-x))
    result = Qsys_mtgs0_mol.qsys_mtgs0_mol(ramp, ccdf, 1.0, 5, doubles([3.0]), 0.0, False)
    assert result.get("offeredLoad") == pytest.approx([2 + math.exp(-3)], rel=1e-12)
    row = jar.jline.util.matrix.Matrix(1, 1)
    row.set(0, 0, 0.5)
    assert Qsys_mm1_ps.qsys_mm1_ps(row, doubles([1.0])).W.tolist() == [2.0]


def test_erlang_formulas_match_the_recorded_and_the_true_values():
    s, a, *expected = np.array(RECORDED["erlang"]["rows"]).T
    for method, columns in (
        (Qsys_mtgs0_mol.erlangB, expected[::2]),
        (Qsys_mtgs0_mol.erlangC, expected[1::2]),
    ):
        for ours in (method(s, a), [method(int(n), float(load)) for n, load in zip(s, a, strict=True)]):
            for column in columns:
                assert_agrees("erlang", "recorded-3.1", ours, column, 1e-12, 1e-300)


@pytest.mark.parametrize("name", CASES)
def test_the_offered_load_is_true_and_matches_the_record_where_that_is(name):
    case = CASES[name]
    ours = Qsys_mtgs0_mol.qsys_mtgs0_mol(*mol_arguments(case))
    true, recorded = np.array(case["trueOfferedLoad"]), np.array(case["java"]["offeredLoad"])
    np.testing.assert_allclose(ours["offeredLoad"], true, rtol=1e-10)
    np.testing.assert_allclose(ours["probBlockMOL"], case["probAtTrueLoad"], rtol=1e-8, atol=1e-300)
    worst = (np.abs(recorded - true) / (true + 1e-300)).argmax()
    assert_agrees(name, "recorded-3.1", ours["offeredLoad"][worst], recorded[worst], 1e-8)
    pointwise = {key: case["java"][key] for key in ("arrivalRate", "instantLoad", "probBlockPSA")}
    assert_agrees(f"{name}-pointwise", "recorded-3.1", ours, pointwise, 1e-12, 1e-300)
    assert set(ours) == {"times", *case["java"]}
