"""A solver answers for one version of its model, until it is reset or run again."""

import pytest
from numpy.testing import assert_allclose

from pyline import AUTO, CTMC, FLD, JMT, LDES, MVA, NC, SSA, Erlang, Exp, Network, Queue
from pyline.errors import InputError

SOLVERS = [MVA, NC, CTMC, FLD, SSA, LDES, JMT, AUTO]
OPTIONS = {
    "verbose": False,
    "seed": 1,
    "samples": 20_000,
    "workers": 1,
    "timespan": [0, 2],
    "replications": 2,
}


def one_job(rate=1.0):
    """The job is at the queue for 1 / (1 + rate) of the time."""
    return Network.cyclic_fcfs_inf([1], [[1 / rate]], [[1.0]])


def serve(model, law):
    model.stations[1].set_service(model.classes[0], law)


@pytest.mark.parametrize("kind", SOLVERS)
def test_solvers_made_in_a_loop_read_the_model_when_lines_do(kind):
    model, solvers = one_job(), []
    for rate in (1, 3):
        serve(model, Exp(rate))
        solvers.append(kind(model, **OPTIONS))
    first_rate = 1 if kind in (MVA, NC, SSA) else 3
    expected = [kind(one_job(rate), **OPTIONS).avg_qlen() for rate in (first_rate, 3)]
    assert_allclose([solver.avg_qlen() for solver in solvers], expected)


@pytest.mark.parametrize("kind", SOLVERS)
def test_an_edit_after_the_first_result_reaches_no_getter(kind):
    model = one_job()
    solver, untouched = kind(model, **OPTIONS), kind(one_job(), **OPTIONS)
    solver.avg_qlen()
    serve(model, Exp(3))
    model.classes[0].set_number_of_jobs(5)
    Queue(model, "Not linked")
    model.stations[1].set_prob_routing(model.classes[0], model.stations[2], 0.5)  # no longer a valid model
    questions = [lambda s: s.avg_table().data["RespT"], lambda s: s.cdf_respt()]
    if kind is not FLD:
        questions += [lambda s: s.prob_sys_aggr(), lambda s: s.prob_aggr("Queue1")]
    if not issubclass(kind, MVA):
        questions.append(lambda s: s.tran_avg().QNt[1][0].metric)
    for ask in questions:
        assert repr(ask(solver)) == repr(ask(untouched))


def test_a_fall_back_solves_the_same_version():
    model = Network.cyclic_fcfs_inf([3], [[1.0]], [[1.0]])
    serve(model, Erlang(2, 2))
    solver, expected = MVA(model, "exact", verbose=False), CTMC(model, verbose=False).avg_qlen()
    serve(model, Erlang(20, 2))
    assert_allclose(solver.avg_qlen(), expected)


@pytest.mark.parametrize("kind", [MVA, NC, CTMC, AUTO])
@pytest.mark.parametrize("again", ["reset", "run_analyzer"])
def test_reset_and_run_analyzer_read_the_model_again(kind, again):
    model = one_job()
    solver = kind(model, verbose=False).run_analyzer()
    serve(model, Exp(3))
    assert_allclose(solver.avg_qlen()[1], 0.5)
    getattr(solver, again)()
    assert_allclose(solver.avg_qlen()[1], 0.25)


def test_run_analyzer_reads_changed_options():
    solver = MVA(one_job(), verbose=False).run_analyzer()
    solver.options.method = "bs"
    assert solver.result.method == "exact"
    assert solver.run_analyzer().result.method == "bs"


def test_the_state_that_a_probability_is_asked_of_may_be_set_later():
    model = one_job(3)
    solver = NC(model, verbose=False)
    assert_allclose(solver.prob_sys_aggr(), 0.75)
    model.init_from_marginal([[0], [1]])
    assert_allclose(solver.prob_sys_aggr(), 0.25)
    with pytest.raises(InputError, match="model has 2 stations"):
        solver.prob_aggr(Queue(model, "Added later"))
