"""LINE's JSON format: nothing is lost on the way, and bad documents get clear errors."""

import copy
import json
from math import inf
from pathlib import Path

import pytest
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st

import pyline
from conformance.line_models import switching_node_and_link
from conformance.structs import assert_same_model
from pyline import LineError, gallery_mm1, load_model, model_from_dict, model_to_dict, save_model
from pyline.errors import InputError, UnsupportedError
from pyline.model.features import Balking, Patience, ServerSchedule

# Saved by pyline 0.1.0. Every later release must open it, so never regenerate it.
STORED = Path(__file__).with_name("fixtures") / "support_desk_1.0.json"
DOCUMENT = json.loads(STORED.read_text())


def test_the_stored_document_opens():
    model = load_model(STORED)
    sn = model.struct()
    assert sn.stationnames == ("Calls", "Front desk", "Back office", "Break")
    assert [strategy.name for strategy in sn.sched] == ["EXT", "HOL", "DPS", "INF"]
    assert (sn.njobs.tolist(), sn.classprio.tolist()) == ([inf, inf, 2], [1, 0, 2])
    assert (sn.nservers[1], sn.cap[1], sn.classcap[1, 1], sn.schedparam[2, 0]) == (2, 8, 3, 2)
    assert [law.mean for law in sn.laws.values()] == pytest.approx(
        [4 / 7, 1 / 3, 0.6875, 0.21875, 0.153355, 3], rel=1e-6
    )
    assert (sn.specs(Patience)[1, 0].law.mean, sn.specs(Balking)[1, 0].thresholds) == (2, ((5, inf, 0.5),))
    assert sn.load_dependence[2].tolist() == [1, 1.5]
    assert sn.routes[1, 0].turns == (2, 1)
    assert sn.station_routes[1, 0] == pytest.approx({(1, 1): 0.2})
    assert sn.initial_state().tolist() == [[0, 0, 0], [1, 0, 0], [0, 0, 1], [0, 0, 1]]


def test_a_document_survives_loading_and_saving():
    assert model_to_dict(model_from_dict(DOCUMENT)) == DOCUMENT


def test_what_line_lacks_is_kept(tmp_path):
    model = pyline.Network.cyclic_fcfs([2, 1], [[1, 1], [2, 2]])
    model.nodes[0].set_server_schedule([0, 5, 9], [1, 3], cyclic=True, end_of_shift="exhaustive")
    model.nodes[1].set_service(model.classes[0], pyline.Replayer([0.1, 0.7], loop=False))
    model.nodes[1].set_number_of_servers(inf)
    model.classes[1].completes = False
    model.init_from_marginal_and_started([[2, 1], [0, 0]], [[0, 1], [0, 0]])
    save_model(model, tmp_path / "model.json")
    for trace in tmp_path.glob("*.txt"):
        trace.unlink()
    before, after = model.struct(), load_model(tmp_path / "model.json").struct()
    assert after.specs(ServerSchedule) == before.specs(ServerSchedule) != {}
    assert (after.laws[1, 0].trace.tolist(), after.laws[1, 0].loop) == ([0.1, 0.7], False)
    assert (after.nservers[1], after.completes) == (inf, (True, False))
    assert after.initial_jobs() == before.initial_jobs()


def test_a_failed_save_leaves_the_old_file(tmp_path):
    model, path = gallery_mm1(), tmp_path / "model.json"
    save_model(model, path)
    model.nodes[1].set_service(model.classes[0], scipy.stats.chi(3))
    with pytest.raises(UnsupportedError, match="ScipyLaw"):
        save_model(model, path)
    assert load_model(path).nodes[1].service("myClass").mean == 0.5


def test_a_class_name_that_the_format_cannot_hold_is_refused():
    model = gallery_mm1()
    pyline.OpenClass(model, "small, urgent")
    with pytest.raises(UnsupportedError, match="small, urgent"):
        model_to_dict(model)


def changed(path, value):
    document = parent = copy.deepcopy(DOCUMENT)
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    return document


DESK = ("model", "nodes", 2)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("version",), "2.0", "version 2.0"),
        (("model", "type"), "LayeredNetwork", "LayeredNetwork"),
        (("model", "finiteCapacityRegions"), [{"name": "R"}], "finiteCapacityRegions"),
        (("model", "classes", 0, "type"), "Signal", "Signal"),
        (("model", "classes", 0, "deadline"), 3, "'deadline' of class 'New'"),
        (("model", "classes", 2, "population"), 2.5, "Admin"),
        (("model", "routing", "matrix", "New,Old"), {}, "'Old' is not a class"),
        (("model", "routing", "matrix", "New,New", "Calls", "Moon"), 1, "'Moon' is not a node"),
        (("model", "routingStrategies", "Switchboard", "New"), "SQ", "SQ routing"),
        ((*DESK, "type"), "Cache", "Cache"),
        ((*DESK, "scheduling"), "POLLING", "POLLING"),
        ((*DESK, "setupTime"), {"New": {}}, "'setupTime' of node 'Front desk'"),
        ((*DESK, "server"), 2, "did you mean 'servers'"),
        ((*DESK, "servers"), "two", "'servers' of node 'Front desk' must be a number"),
        ((*DESK, "dropRule"), {"New": "blockingAfterService"}, "BAS"),
        ((*DESK, "statePrior"), [0.5, 0.5], "prior"),
        ((*DESK, "service", "New", "type"), "BMAP", "BMAP"),
        ((*DESK, "service", "New", "params", "lambda"), -1, "'New' of 'service' of node 'Front desk'"),
        (
            (*DESK, "service", "New"),
            {"type": "Replayer", "params": {"fileName": "no.txt", "mean": 1}},
            "no.txt",
        ),
        (
            (*DESK, "service", "New"),
            {"type": "Exp", "fit": {"method": "fitMeanAndSCV", "mean": 1, "scv": 4}},
            "scv",
        ),
    ],
)
def test_errors_name_the_field(path, value, message):
    with pytest.raises(LineError, match=message):
        model_from_dict(changed(path, value))


def test_words_may_be_in_any_letter_case():
    text = STORED.read_text()
    for word in ("Network", "Queue", "Closed", "Erlang", "HOL", "WRROBIN"):
        text = text.replace(f'"{word}"', f'"{word.lower()}"')
    assert model_to_dict(model_from_dict(json.loads(text))) == DOCUMENT


def test_a_law_may_be_given_by_its_moments():
    law = {"type": "HyperExp", "fit": {"method": "fitMeanAndSCV", "mean": 2, "scv": 4}}
    service = model_from_dict(changed((*DESK, "service", "New"), law)).nodes[2].service("New")
    assert (service.mean, service.scv) == pytest.approx((2, 4))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_editors_save_them(tmp_path, encoding):
    (tmp_path / "model.json").write_text(STORED.read_text(), encoding=encoding, newline="\r\n")
    assert model_to_dict(load_model(tmp_path / "model.json")) == DOCUMENT


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "line 1"),
        (b'{"a": 1, "a": 2}', "'a' appears twice"),
        (b"[" * 10**5, "JSON"),
        (b"\xe9{}", "JSON"),
    ],
    ids=["empty", "repeated field", "deep", "not UTF"],
)
def test_broken_files(tmp_path, content, message):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "model.json")


def paths(content, prefix=()):
    keys = content if isinstance(content, dict) else range(len(content)) if isinstance(content, list) else ()
    for key in keys:
        yield (*prefix, key)
        yield from paths(content[key], (*prefix, key))


WORDS = "New Admin Calls Break Done Infinity Queue Source ClassSwitch Exp MAP PH Zipf NHPP Closed JSQ type"
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from([*WORDS.split(), "", 10**400]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS.split()), inner, max_size=2)
    ),
    max_leaves=4,
)
OPTIONAL = ["retrial", "dropRule", "csMatrix", "stateSpace", "statePrior", "startedJobs", "classSwitchMatrix"]


@settings(max_examples=300)
@given(st.sampled_from([*paths(DOCUMENT), *((*DESK, key) for key in OPTIONAL)]), ANY_JSON)
def test_any_change_gives_a_model_that_can_be_saved_or_a_clear_error(path, value):
    try:
        model = model_from_dict(changed(path, value))
        model.struct()
    except LineError as error:
        assert str(error)
    else:
        saved = json.dumps(model_to_dict(model), allow_nan=False)
        assert model_from_dict(json.loads(saved)).struct().features == model.struct().features


@pytest.mark.parametrize("switches", [[[0.3, 0.7], [1, 0]], [[0, 1], [1, 0]], [[0.75, 0.25], [0.25, 0.75]]])
def test_links_that_are_meant_to_switch_class_again_are_kept(switches):
    model = switching_node_and_link(pyline, switches, switches_again=0.25)
    document = model_to_dict(model)
    assert_same_model(model_from_dict(json.loads(json.dumps(document, sort_keys=True))), model)
    del document["model"]["nodes"][1]["switchesAgain"]  # which 0.1.0 did not write
    assert_same_model(model_from_dict(document), model)


@pytest.mark.parametrize("switches", [[[0.9, 0.1], [0, 1]], [[1, 0], [0.5, 0.5]], [[0.6, 0.4], [0.1, 0.9]]])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_of_0_1_0_opens_although_its_links_repeat_the_switch(tmp_path, switches, newline):
    model = pyline.Network("twice on purpose")
    switch, delay = pyline.ClassSwitch(model, "Switch"), pyline.Delay(model, "Delay")
    classes = pyline.ClosedClass(model, "First", 3, delay), pyline.ClosedClass(model, "Second", 0, delay)
    switch.set_class_switching_matrix(switches)
    routing = model.init_routing_matrix()
    for before, row in zip(classes, switches, strict=True):
        delay.set_service(before, pyline.Exp(1))
        routing.set(before, before, delay, switch, 1)
        for after, chance in zip(classes, row, strict=True):
            routing.set(before, after, switch, delay, chance)
    model.link(routing)
    document, path = model_to_dict(model), tmp_path / "model.json"
    del document["model"]["nodes"][0]["switchesAgain"]
    path.write_text(json.dumps(document, indent=2) + "\n", newline=newline)
    assert_same_model(load_model(path), model)
