"""The probes that tell the jars apart, and the values recorded from LINE 3.0.4 and 3.1."""

import ast

import pytest

import pyline
from conformance import jar_records, pfqn_calls
from conformance.differences import agree, known_differences
from conformance.line_models import MODELS
from conformance.qsys import java_calls
from pyline.errors import UnsupportedError
from pyline.java import Java, JavaUnavailableError, from_java, to_java
from pyline.java.generations import Generation

RECORDS = {"3.0.4": jar_records.load("line-3.0.4.json"), "3.1": jar_records.load("line-3.1-formulas.json")}
FAULTS = {d.id: d for d in known_differences().values() if d.reference == "jar-3.0.4"}
WRONG_FORMULAS = {fault.call.split("(")[0] for fault in FAULTS.values()}
# The jar's Util is the offered load there, as networks.toml lists for 2.0.40.
OTHER_UTIL = ("CTMC M/E2/2/5", "CTMC load dependence", "MVA load dependence")


@pytest.mark.parametrize(
    ("version", "name"), [(version, name) for version, record in RECORDS.items() for name in record["qsys"]]
)
def test_formulas_match_the_record_unless_it_is_listed_as_wrong(version, name):
    matches = all(
        agree(java_calls.fields_of(java_calls.our_method(name)(*arguments)), theirs, 1e-9)
        for arguments, theirs in RECORDS[version]["qsys"][name]
    )
    assert matches == (version == "3.1" or name not in WRONG_FORMULAS)


@pytest.mark.parametrize("id", FAULTS)
def test_where_the_formulas_of_3_0_4_are_wrong_ours_give_the_true_value(id):
    name, arguments = FAULTS[id].call.removesuffix(".W").split("(")
    ours = java_calls.our_method(name)(*ast.literal_eval(f"({arguments}"))
    assert java_calls.fields_of(ours)["W"] == pytest.approx(FAULTS[id].true_value, rel=1e-9)


@pytest.mark.parametrize("name", pfqn_calls.CALLS)
def test_product_form_functions_match_the_record(name):
    assert agree(pfqn_calls.our_fields(name), RECORDS["3.0.4"]["pfqn"][name], 1e-8, 1e-12)


@pytest.mark.parametrize("name", [name for name in pfqn_calls.CALLS if name != "pfqn_joint"])  # since 3.0
def test_product_form_functions_match_the_live_jar_on_its_own_objects(jar, name):
    assert agree(pfqn_calls.our_fields(name, jar), pfqn_calls.their_fields(jar, name), 1e-8, 1e-12)


def test_every_product_form_function_that_java_has_is_mirrored():
    functions = {name for name in pyline.api.pfqn.__all__ if name.startswith("pfqn_")}
    assert functions - set(pfqn_calls.CALLS) == {"pfqn_mva_single_class"}


@pytest.mark.parametrize(("solver", "method", "name"), jar_records.SOLVES)
def test_solvers_match_the_record(solver, method, name):
    theirs = dict(RECORDS["3.0.4"]["networks"][f"{solver} {name}"])
    if f"{solver} {name}" in OTHER_UTIL:
        del theirs["Util"]
    assert agree(jar_records.means(solver, method, name), theirs, 1e-8, 1e-12)


def test_the_probe_finds_each_jars_order_of_priorities(jar):
    seen = {"2.0.40": True, "3.0.4": RECORDS["3.0.4"]["highest_goes_first"]}
    if jar.generation.version not in seen:
        pytest.skip("the order of this jar is not on record")
    assert jar.generation.highest_goes_first == seen[jar.generation.version]


@pytest.mark.parametrize(("highest_goes_first", "numbers"), [(True, [0, 1]), (False, [1, 0])])
def test_priorities_are_numbered_as_the_probe_found(jar, monkeypatch, highest_goes_first, numbers):
    monkeypatch.setattr(jar.generation, "highest_goes_first", highest_goes_first)
    network = to_java(MODELS["HOL"](pyline))  # whose second class goes first
    assert [jobclass.getPriority() for jobclass in network.getClasses()] == numbers
    assert [jobclass.priority for jobclass in from_java(network).classes] == [1, 0]


@pytest.mark.parametrize(
    ("answers", "reason"),
    [({"MVA": [1.0, 1.0]}, "two priorities"), ({"MVA": [0.5, 1.0], "CTMC": [1.0]}, "cutoff of 2")],
)
def test_a_jar_that_fails_a_probe_is_refused(jar, monkeypatch, answers, reason):
    monkeypatch.setattr(Generation, "_queue_lengths", lambda _, network, path, solver, **__: answers[solver])
    with pytest.raises(JavaUnavailableError, match=f"cannot work with the jar .*{reason}"):
        Java(jar.jpype, jar.path)


def test_a_jar_without_a_class_that_pyline_needs_is_refused(jar, monkeypatch):
    find = Java.find_class
    monkeypatch.setattr(
        Java, "find_class", lambda java, name: None if "Verbose" in name else find(java, name)
    )
    with pytest.raises(JavaUnavailableError, match="no class VerboseLevel"):
        Java(jar.jpype, jar.path)


def test_what_only_newer_jars_can_describe_is_read_or_refused(jar):
    model, lang = pyline.Network.tandem([1], [[1], [0.5]], ["INF", "FCFS"]), jar.jline.lang
    network = to_java(model)
    queue, jobs = network.getStations()[2], network.getClasses()[0]
    if not hasattr(queue, "setPatience"):
        pytest.skip("this jar predates impatience; set LINE_JLINE_JAR to a newer one")
    jobs.setPatience(lang.processes.Exp(2.0))
    queue.setBalking(jobs, lang.constant.BalkingStrategy.QUEUE_LENGTH, 2, 0.5)
    model.stations[2].set_patience(model.classes[0], pyline.Exp(2))
    model.stations[2].set_balking(model.classes[0], "QUEUE_LENGTH", [(2, float("inf"), 0.5)])
    assert repr(from_java(network).stations[2].specs) == repr(model.stations[2].specs)
    queue.setDelayOff(jobs, lang.processes.Exp(1.0), lang.processes.Exp(1.0))
    with pytest.raises(UnsupportedError, match="setup times"):
        from_java(network)
