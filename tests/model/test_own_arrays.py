"""No array that is passed in or handed out is shared, unless nobody can write to it."""

import copy
import inspect
import pickle

import numpy as np
import pytest

import pyline
from pyline import AUTO, CTMC, FLD, JMT, LDES, MVA, NC, SSA, Network, model_to_dict
from pyline.api import pfqn
from pyline.errors import UnsupportedError
from tests.arrays import arrays_in, shared_arrays

HIDDEN, EVENTS = [[-3, 1], [1, -2]], [[1, 1], [0, 1]]
LAWS = {
    "Exp": [2],
    "Erlang": [2, 3],
    "HyperExp": [[0.25, 0.75], [1, 2]],
    "Coxian": [[1, 2], [0.5, 1]],
    "Cox2": [1, 2, 0.5],
    "PH": [[0.5, 0.5], HIDDEN],
    "APH": [[1, 0], [[-3, 1], [0, -2]]],
    "MAP": [HIDDEN, EVENTS],
    "MMPP2": [1, 4, 0.1, 0.3],
    "NHPP": [[0, 1, 2], [1, 3]],
    "Replayer": [[1, 2, 6]],
    "DiscreteSampler": [[0.5, 0.5], [1, 2]],
    "Zipf": [1.5, 4],
}
DEMANDS, JOBS, THINK, RATES = [[1, 0.5], [0.3, 0.9]], [2, 1], [1, 2], [[1, 2, 2], [1, 1, 1]]
FORMULAS = {
    **dict.fromkeys(["mva", "bs", "linearizer", "ca", "nc"], (DEMANDS, JOBS, THINK)),
    **dict.fromkeys(["mvald", "ncld"], (DEMANDS, JOBS, THINK, RATES)),
    **dict.fromkeys(["mvams", "mvamx"], ([0, 0], DEMANDS, JOBS, THINK)),
}
ACTIONS = {"reset", "run_analyzer", "default_options"}


def as_arrays(arguments):
    return [np.array(value, float) if isinstance(value, list) else value for value in arguments]


def everything(thing):
    """Each public value, and the result of each public method that needs no argument."""
    found = []
    for name in dir(type(thing)):
        try:
            value = None if name.startswith("_") or name in ACTIONS else getattr(thing, name)
            if inspect.ismethod(value):
                needs = [p for p in inspect.signature(value).parameters.values() if p.default is p.empty]
                is_ready = all(p.kind is p.VAR_POSITIONAL for p in needs)
                value = value() if is_ready else None
        except UnsupportedError:
            continue
        found.append(value)
    return found


@pytest.mark.parametrize("name", LAWS)
def test_a_law_keeps_its_arrays_to_itself(name):
    arguments = as_arrays(LAWS[name])
    law = getattr(pyline, name)(*arguments)
    values = everything(law)
    assert list(arrays_in(values))
    assert not shared_arrays(values, arguments)
    for twin in (law, copy.deepcopy(law), pickle.loads(pickle.dumps(law))):
        assert not shared_arrays(everything(twin), twin)


@pytest.mark.parametrize("name", FORMULAS)
def test_a_product_form_result_is_the_callers_own(name):
    arguments = as_arrays(FORMULAS[name])
    first, second = (getattr(pfqn, f"pfqn_{name}")(*arguments) for _ in range(2))
    assert not shared_arrays(first, [arguments, second])
    arrays = list(arrays_in(first))
    assert not any(shared_arrays(array, arrays[:i]) for i, array in enumerate(arrays))


@pytest.mark.parametrize("kind", [MVA, NC, CTMC, FLD, SSA, LDES, JMT, AUTO])
def test_no_getter_hands_out_what_the_solver_keeps(kind):
    options = {"timespan": [0, 1], "samples": 20_000, "replications": 2, "seed": 1, "verbose": False}
    solver = kind(Network.cyclic_ps_inf([2], [[0.5]], [[1.0]]), options)
    first, second = everything(solver), everything(solver)
    assert len(list(arrays_in(first))) > 30
    assert not shared_arrays(first, second)


def test_later_writes_do_not_reach_a_model_or_its_options():
    jobs, demands, factors, state, span = as_arrays([[3], [[1], [2]], [1, 2], [[2], [1]], [0, 1]])
    model = Network.cyclic_ps(jobs, demands)
    model.stations[0].set_load_dependence(factors)
    model.init_from_marginal(state)
    solver = CTMC(model, timespan=span, init_sol=state, verbose=False)
    document, expected = model_to_dict(model), copy.deepcopy(solver).tran_avg().QNt[0][0]
    for array in (jobs, demands, factors, state, span, *model.state(), model.number_of_jobs()):
        array += 1
    for handed_out in (model.getNodes(), model.getStations(), model.getClasses(), model.nodes[0].getState()):
        handed_out.clear()
    assert model_to_dict(model) == document
    np.testing.assert_array_equal(solver.tran_avg().QNt[0][0], expected)
    assert not shared_arrays(everything(model.struct()), model.struct())
