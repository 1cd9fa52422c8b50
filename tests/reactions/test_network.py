"""Building a network, and the shape of its results."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pyline.errors import InputError, LimitError
from pyline.reactions import ReactionNetwork

START = {"S": 90, "I": 10}


@pytest.fixture
def sir():
    net = ReactionNetwork(parameters={"gamma": 0.5})
    net.add_reaction(0.02, ["S", "I"], {"I": 2})
    net.add_reaction("gamma * I", "I", "R")
    return net


def test_tables(sir):
    runs = sir.simulate(pd.Series(START), 4, 6, seed=0, times=[0, 1, 4])
    assert runs.final.shape == (6, 3) and list(runs.final) == ["S", "I", "R"]
    assert runs.trajectories.xs(4.0, level="time").equals(runs.final)
    assert runs.mean.loc[0.0].tolist() == [90, 10, 0]
    interval = stats.t.interval(0.9, 5, runs.maximum["I"].mean(), stats.sem(runs.maximum["I"]))
    assert runs.summary(0.9).loc[("maximum", "I"), ["low", "high"]].tolist() == pytest.approx(interval)
    assert runs.half_width().loc[4.0, "R"] == pytest.approx(runs.summary().loc[("final", "R"), "half_width"])
    assert "time_average" in repr(runs) and "S + I -> 2 I (mass action 0.02)" in repr(sir)
    assert sir.simulate(START, 4, times=[]).trajectories.empty


def test_seeds(sir):
    few, many = (sir.simulate(START, 4, count, seed=0).paths for count in (3, 300))
    assert (few == many[:3]).all() and (few[0] != few[1]).any()
    assert (sir.simulate(START, 4).paths != sir.simulate(START, 4).paths).any()


def test_parameters_and_later_reactions_take_effect(sir):
    assert sir.simulate(START, 4, parameters={"gamma": 0}).final["R"][0] == 0
    assert sir.simulate(START, 400).final["I"][0] == 0
    sir.parameters["gamma"] = 0
    assert sir.simulate(START, 400).final["I"][0] == 100
    sir.add_reaction("k * I", ["I"], ["D"])
    assert sir.simulate(START, 400, parameters={"k": 1}).final["I"][0] == 0


def test_plots_and_html_keep_names_as_text(sir):
    sir.add_reaction(1, ["R"], ["<b>$_$"])
    runs, field = sir.simulate(START, 4, 5, seed=1), sir.mean_field(START, 4)
    picture = runs.plot()
    assert field.plot("I", ax=picture.axes[0]) is picture
    picture.savefig(io.BytesIO())
    assert np.array_equal(picture.axes[0].lines[-1].get_ydata(), field["I"])
    assert picture.axes[0].lines[-1].get_color() == picture.axes[0].lines[1].get_color()
    assert len(picture.axes[0].collections) == 4
    assert "<b>" not in runs._repr_html_() + field._repr_html_()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: net.add_reaction(-1, ["S"], []), "rate must not be negative"),
        (lambda net: net.add_reaction(1, ["S"], [], np.nan), "reverse_rate"),
        (lambda net: net.add_reaction(1, [3], []), "reactants"),
        (lambda net: net.add_reaction(1, [], None), "products"),
        (lambda net: net.add_reaction(1, {"S": 1.5}, []), r"reactants\['S'\]"),
        (lambda net: net.simulate({"s": 1}, 1), "unknown species 's' in initial; did you mean 'S'"),
        (lambda net: net.simulate({"S": 1.5}, 1), r"initial\['S'\]"),
        (lambda net: net.simulate([1, 2], 1), "initial must map"),
        (lambda net: net.simulate(START, np.inf), "t_end"),
        (lambda net: net.simulate(START, 1, 0), "replications"),
        (lambda net: net.simulate(START, 1, warmup=1), "warmup"),
        (lambda net: net.simulate(START, 1, times=[0, 2]), "times must not pass"),
        (lambda net: net.simulate(START, 1, times=[1, 0]), "rising"),
        (lambda net: net.simulate(START, 1, method="tau"), "method"),
        (lambda net: net.simulate(START, 1, max_count=5), "max_count"),
        (lambda net: net.simulate(START, 1, parameters={"gama": 1}), "did you mean 'gamma'"),
        (lambda net: net.simulate(START, 1, parameters={"I": 1}), "both a species and a parameter"),
        (lambda net: net.simulate(START, 1).summary(95), "confidence"),
        (lambda net: net.simulate(START, 1).plot("X"), "unknown species 'X'"),
        (lambda net: net.mean_field({"S": -1}, 1), "initial"),
        (lambda net: net.mean_field(START, [0]), "after 0"),
        (lambda net: net.mean_field(START, 1)["X"], "unknown species 'X'"),
        (lambda _: ReactionNetwork().simulate({}, 1), "no reactions"),
        (lambda _: ReactionNetwork(["S"]).add_reaction(1, ["S"], ["X"]), "unknown species 'X'"),
    ],
)
def test_bad_input_is_named(sir, call, message):
    with pytest.raises(InputError, match=message):
        call(sir)


def test_limits(sir):
    for options in ({"replications": 10**9}, {"replications": 10**6}, {"initial": {"S": 1e17}}):
        with pytest.raises(LimitError):
            sir.simulate(**{"initial": START, "t_end": 1} | options)
    with pytest.raises(LimitError, match="mass action"):
        sir.add_reaction(1, {"S": 10**9}, [])
