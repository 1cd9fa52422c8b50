"""The shapes in which LINE's solvers answer, and what a number means to each."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pyline
from conformance.getter_calls import closed, feedback
from pyline import AUTO, CTMC, FLD, JMT, LDES, MVA, NC, SSA
from pyline.errors import InputError

LEVELS = [50, 99, 99.9]
EXPONENTIAL = -np.log1p(-np.array(LEVELS) / 100)


def solver_of(kind, build):
    model, state = build(pyline)
    model.init_from_marginal(state)
    return kind(model, seed=1, samples=50_000, verbose=False)


@pytest.mark.parametrize("kind", [MVA, NC, CTMC, AUTO, JMT])
def test_percentiles_come_as_a_list_and_a_table(kind):
    (entry,), table = result = solver_of(kind, feedback).getPerctRespT(LEVELS)
    assert entry == {"station": 2, "class": 1, "percentiles": LEVELS, "values": result[1, 0].tolist()}
    assert list(table) == ["Station", "Class", "P50", "P99", "P99.9"]
    assert table.to_numpy().tolist() == [["Queue", "A", *entry["values"]]]
    assert_allclose(np.asarray(result)[1, 0], EXPONENTIAL / 1.5, rtol=0.15 if kind is JMT else 1e-3)


def test_percentiles_of_one_class():
    solver = solver_of(MVA, closed)
    for jobclass in (2, "B", solver.model.classes[1]):
        entries, _ = solver.perct_respt(LEVELS, jobclass)
        assert [(entry["station"], entry["class"]) for entry in entries] == [(1, 2), (2, 2)]
        assert_allclose(entries[0]["values"], EXPONENTIAL / 3, rtol=1e-3)
    for jobclass in (0, 4):
        with pytest.raises(InputError, match="class"):
            solver.perct_respt(LEVELS, jobclass)


def test_the_fluid_solver_answers_for_one_station_and_class():
    solver = solver_of(FLD, closed)
    values, table = solver.getPerctRespT(LEVELS, station=0, job_class=1)
    assert_allclose(values, EXPONENTIAL / 3, rtol=1e-3)
    assert table.to_dict("list") == {"Percentile": LEVELS, "ResponseTime": values.tolist()}
    curve = solver.getCdfRespT(0, 1)
    assert_allclose(curve["cdf"], -np.expm1(-3 * curve["t"]), atol=1e-6)


@pytest.mark.parametrize(("kind", "think"), [(MVA, 1), (NC, 0), (CTMC, 0), (SSA, 0), (JMT, 0), (LDES, 1)])
def test_each_solver_numbers_stations_as_lines_does(kind, think):
    solver = solver_of(kind, closed)
    state = [2, 0, 1]
    assert (
        solver.prob_aggr(think, state) == solver.prob_aggr("Think", state) != solver.prob_aggr("Queue", state)
    )
    for outside in (think - 1, think + 2):
        with pytest.raises(InputError, match="node"):
            solver.prob_aggr(outside)


def test_arrays_by_node_and_chain_come_in_the_order_of_the_tables():
    solver = solver_of(MVA, feedback)
    at_queue = {"QLen": 1 / 3, "Util": 0.25, "RespT": 2 / 3, "ResidT": 5 / 6, "ArvR": 0.5, "Tput": 0.5}
    for arrays in (solver.avg_node(), solver.avg_chain()):
        assert_allclose([values[1, 0] for values in arrays], list(at_queue.values()))
    assert list(solver.avg_chain_table().data)[2:] == list(at_queue)
