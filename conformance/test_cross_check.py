"""A slice of the random networks, and a check that they have everything that a model can have."""

import pytest

import pyline
from conformance import cross_check
from conformance.extent import RUNS_ALL
from conformance.feature_networks import COMBINATIONS, RECIPES, STRATEGIES, feature_network, network_with
from pyline.model.specs import Spec
from pyline.model.struct import Feature

SPECS = [kind for kind in Spec.kinds() if kind.__module__.startswith("pyline.")]


@pytest.mark.parametrize("feature", [*Feature, *SPECS])
def test_every_feature_has_a_recipe_that_brings_it_about(feature):
    assert feature in RECIPES
    assert any(feature in network_with([feature], seed)[0].struct().features for seed in range(5))


def test_the_networks_have_every_discipline():
    models = (feature_network(seed)[0] for seed in range(len(COMBINATIONS)))
    assert {station.sched_strategy for model in models for station in model.stations} >= set(STRATEGIES)


@pytest.mark.parametrize("seed", range(2000 if RUNS_ALL else 30))
def test_solvers_are_right_or_refuse(seed):
    assert cross_check.findings(seed) == []


def test_a_small_error_in_an_exact_answer_is_found(monkeypatch):
    solve = pyline.CTMC._solve

    def slightly_wrong(solver):
        result = solve(solver)
        result.util = 0.95 * result.util
        return result

    monkeypatch.setattr(pyline.CTMC, "_solve", slightly_wrong)
    seed = next(seed for seed in range(200) if not feature_network(seed)[0].struct().features)
    assert any("Util" in finding for finding in cross_check.Case(seed).findings())
