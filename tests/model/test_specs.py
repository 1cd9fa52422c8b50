"""Specs that no solver knows: they are stored and checked, and refused by name."""

import dataclasses
import pickle
from dataclasses import dataclass
from math import inf

import numpy as np
import pytest

import pyline
from pyline import Exp, Network, Node, OpenClass, Queue, Sink, Source, model_from_dict, model_to_dict
from pyline.distributions import Distribution
from pyline.errors import InputError, UnsupportedError
from pyline.java import to_java
from pyline.model.features import Balking, Patience
from pyline.model.specs import ClassFeature, NodeSpec, RegionSpec, StationFeature

SOLVERS = ["MVA", "NC", "FLD", "CTMC", "SSA", "LDES", "JMT", "AUTO"]


@dataclass(frozen=True)
class Siesta(StationFeature):
    length: Distribution
    name, json_key = "a siesta", "siesta"


@dataclass(frozen=True)
class Toll(ClassFeature):
    price: float
    name, json_key = "a toll", "toll"


@dataclass(frozen=True)
class Curfew(RegionSpec):
    hour: int
    name, json_key = "a curfew", "curfews"


@dataclass(frozen=True)
class Copying(NodeSpec):
    colour: bool
    name, json_key = "copying", "copying"


@dataclass(frozen=True)
class Grumbling(Balking):
    name, json_key = "grumbling", "grumbling"


class Copier(Node):
    node_type = None

    def route(self, jobclass):
        return self._route_to_all(jobclass)


class Mystery(Node):
    pass


def line(kind=pyline.Router):
    model = Network("line")
    nodes = Source(model, "In"), kind(model, "Gate"), Queue(model, "Desk"), Sink(model, "Out")
    jobs = OpenClass(model, "Jobs")
    nodes[0].set_arrival(jobs, Exp(1))
    nodes[2].set_service(jobs, Exp(3))
    model.link(Network.serial_routing(nodes))
    return model


def changed(change, kind=pyline.Router):
    model = line(kind)
    change(model, *model.nodes[1:3], model.classes[0])
    return model


NOVELTIES = {
    "a siesta at node 'Desk'": lambda: changed(lambda m, gate, desk, jobs: desk.set_spec(Siesta(Exp(1)))),
    "a toll at node 'Desk', class 'Jobs'": lambda: changed(
        lambda m, g, desk, jobs: desk.set_spec(Toll(2), jobs)
    ),
    "a curfew at node 'Desk'": lambda: changed(lambda model, g, desk, j: model.add_spec(Curfew([desk], 22))),
    "copying at node 'Gate'": lambda: changed(lambda m, gate, d, j: gate.set_spec(Copying(True)), Copier),
    "grumbling at node 'Desk'": lambda: changed(
        lambda m, g, desk, jobs: desk.set_spec(Grumbling([(1, 2, 1)]), jobs)
    ),
    "a node of an unknown kind at node 'Gate'": lambda: line(Mystery),
}


@pytest.mark.parametrize("name", SOLVERS)
@pytest.mark.parametrize("novelty", NOVELTIES)
def test_every_solver_refuses_what_it_does_not_list(name, novelty):
    kind, model = getattr(pyline, name), NOVELTIES[novelty]()
    assert kind.supports(line()) and not kind.supports(model)
    for getter in "avg", "cdf_respt", "prob_sys_aggr":
        with pytest.raises(UnsupportedError, match=novelty):
            getattr(kind(model), getter)()


@pytest.mark.parametrize("novelty", NOVELTIES)
def test_the_java_bridge_refuses_it_too(novelty):
    for convert in to_java, lambda model: pyline.MVA(model, lang="java").avg():
        with pytest.raises(UnsupportedError, match=novelty):
            convert(NOVELTIES[novelty]())


@pytest.mark.parametrize("novelty", [*NOVELTIES][:-1])
def test_a_spec_is_saved_and_copied_with_its_model(novelty):
    model = NOVELTIES[novelty]()
    for twin in model_from_dict(model_to_dict(model)), model.copy():
        assert repr(twin.struct().specs_by_kind) == repr(model.struct().specs_by_kind) != "{}"


def test_a_node_of_an_unknown_kind_is_not_saved_as_another():
    with pytest.raises(UnsupportedError, match="Mystery"):
        model_to_dict(line(Mystery))


def test_a_subclass_of_a_known_node_is_that_node():
    model = line(type("Gate", (pyline.Router,), {}))
    assert pyline.MVA(model).result.exact
    assert type(model_from_dict(model_to_dict(model)).nodes[1]) is pyline.Router


def test_a_route_to_all_successors_multiplies_the_visits():
    model = NOVELTIES["copying at node 'Gate'"]()
    model.add_link("Gate", "Desk"), model.add_link("Gate", "Out")
    model.nodes[1].set_routing(model.classes[0], "RAND")
    assert model.struct().nodevisits[:, 0].tolist() == [1, 1, 1, 2]


def test_the_structs_specs_cannot_be_changed():
    model = changed(lambda model, gate, desk, jobs: desk.set_patience(jobs, Exp(2)))
    specs = pickle.loads(pickle.dumps(model.struct())).specs(Patience)
    assert specs[1, 0].law.rate == 2
    with pytest.raises(TypeError):
        specs[1, 0] = None
    with pytest.raises(dataclasses.FrozenInstanceError):
        specs[1, 0].law = Exp(1)


def test_an_edit_to_the_specs_is_noticed():
    model = line()
    assert not model.struct().features
    model.add_spec(Curfew(["Desk"], 22))
    assert Curfew in model.struct().features
    model.nodes[2].set_name("Bar")
    assert model.struct().specs(Curfew)[0].nodes == ("Bar",)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda model, gate, desk, jobs: gate.set_spec(Siesta(Exp(1))), "a Router cannot take"),
        (lambda model, gate, desk, jobs: desk.set_spec(Siesta(Exp(1)), jobs), "all classes"),
        (lambda model, gate, desk, jobs: desk.set_spec(Toll(1)), "one class"),
        (lambda model, gate, desk, jobs: desk.set_spec(Siesta("long")), "a siesta"),
        (lambda model, gate, desk, jobs: model.add_spec(Curfew(["Bar"], 22)), "'Bar' is not a node"),
    ],
)
def test_a_misplaced_spec_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        changed(change)


def test_a_known_node_that_sends_to_all_is_no_longer_known():
    model = line(type("Gate", (pyline.Router,), {"route": Copier.route}))
    assert not any(getattr(pyline, name).supports(model) for name in SOLVERS)


@dataclass(frozen=True)
class Rota(StationFeature):
    turns: tuple
    rest: Distribution | None = None
    limit: float | None = 3
    name = json_key = "rota"


@pytest.mark.parametrize(
    "spec",
    [
        Rota([Exp(1), [Exp(2), "late"]], Exp(3), inf),
        Rota(np.eye(2), None, None),
        Rota((), limit=np.int64(4)),
    ],
)
def test_the_usual_fields_are_frozen_and_saved(spec, tmp_path):
    pyline.save_model(changed(lambda model, gate, desk, jobs: desk.set_spec(spec)), tmp_path / "model.json")
    assert type(spec.turns) is tuple
    assert repr(pyline.load_model(tmp_path / "model.json").struct().specs(Rota)[1]) == repr(spec)


def test_a_field_with_a_default_may_be_left_out_of_a_file():
    document = model_to_dict(line())
    document["model"]["nodes"][2]["rota"] = {"turns": [1]}
    assert model_from_dict(document).struct().specs(Rota)[1] == Rota((1,))
    document["model"]["nodes"][2]["rota"] = {"limit": 1}
    with pytest.raises(InputError, match="lacks the field 'turns'"):
        model_from_dict(document)


@pytest.mark.parametrize(
    ("spec", "message"), [(type("Nap", (Siesta,), {})(Exp(1)), "no json_key"), (Rota({1: 2}), "own to_json")]
)
def test_a_spec_that_would_come_back_as_another_is_not_saved(spec, message):
    with pytest.raises(UnsupportedError, match=message):
        model_to_dict(changed(lambda model, gate, desk, jobs: desk.set_spec(spec)))
