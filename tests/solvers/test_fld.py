import numpy as np
import pytest

from pyline import CTMC, FLD, MVA, NHPP, Det, Erlang, Exp, HyperExp
from pyline.api import qsys
from pyline.errors import InputError, ToleranceError, UnsupportedError
from pyline.numerics.ode import solve_ode
from tests.engines.markov.models import dispatcher, open_queue, repair_shop

DAY = NHPP([0, 5, 10], [4, 12])


def with_patience(model, rate):
    model.get_stations()[1].set_patience(model.get_classes()[0], Exp(rate))
    return model


def test_the_plain_fluid_fills_the_bottleneck():
    assert FLD(repair_shop([100], [2], servers=10), "closing").avg_qlen()[:, 0] == pytest.approx([20, 80])
    assert FLD(repair_shop([12], [2], servers=10), "closing").avg_qlen()[:, 0] == pytest.approx([8, 4])


@pytest.mark.parametrize("sched", ["FCFS", "PS", "DPS", "GPS", "HOL"])
def test_the_steady_state_is_where_the_transient_ends(sched):
    model = repair_shop([20, 30], [Erlang(8, 2), 2], sched, 10, [0, 1], [1, 3])
    solver = FLD(model, "closing", timespan=[0, 60])
    assert [curve.metric[-1] for curve in solver.tran_avg()[0][1]] == pytest.approx(
        solver.avg_qlen()[1], rel=1e-5
    )


def test_the_default_is_exact_for_single_open_servers():
    for model in open_queue([0.3, 0.8], [1, 2], "PS"), open_queue([0.8], [Erlang(2, 2)]):
        assert (FLD(model).result.method, FLD(model).result.exact) == ("counts", False)
        assert FLD(model).avg_qlen() == pytest.approx(MVA(model).avg_qlen(), rel=1e-6)
    assert FLD(open_queue([0.8], [1])).getMoments()["QVar"][1, 0] == pytest.approx(0.8 / 0.2**2)


@pytest.mark.parametrize("method", ["counts", "minnormal", "refined"])
def test_closures_beat_the_plain_fluid_at_the_knee(method):
    model = repair_shop([30], [2], servers=10)
    exact = MVA(model).avg_qlen()[1, 0]
    errors = [abs(FLD(model, name).avg_qlen()[1, 0] - exact) for name in (method, "closing")]
    assert errors[0] < errors[1] / 4


def test_transients_without_queueing_are_exact():
    bursts = HyperExp.fit_mean_and_scv_balanced(1, 4)
    for model in repair_shop([3], [Erlang(2, 2)], servers=3), open_queue([bursts], [2], "INF"):
        fluid, chain = (solver(model, timespan=[0, 4]).tran_avg() for solver in (FLD, CTMC))
        for ours, exact in zip(fluid, chain, strict=True):
            assert ours[1][0].metric == pytest.approx(exact[1][0].metric, abs=1e-6)


def test_time_varying_arrivals_follow_the_clock():
    service = Erlang(3, 3)
    times, qlen = FLD(open_queue([DAY], [service], "INF"), timespan=[3, 25]).tran_avg()[0][1][0]
    assert qlen == pytest.approx(qsys.qsys_mtginf(DAY, service, None, times, 3)["meanNumber"], abs=1e-6)
    assert FLD(open_queue([DAY], [2], "INF")).avg_qlen()[1, 0] == pytest.approx(4, rel=1e-6)
    with pytest.raises(InputError, match="timespan"):
        FLD(open_queue([NHPP([0, 1], [1], cyclic=False)], [2])).avg()


def test_losses_and_overload():
    for model, qlen in [
        (with_patience(open_queue([12], [1], servers=10), 0.5), 14),
        (open_queue([12], [1], servers=10, capacity=15), 15),
        (open_queue([12], [1], servers=10), np.inf),
    ]:
        result = FLD(model).result
        assert (result.qlen[1, 0], result.tput[1, 0], result.arvr[1, 0]) == pytest.approx(
            (qlen, 10, 12), rel=1e-4
        )
    assert not FLD(open_queue([1], [2], capacity=0)).avg_tput()[1, 0]


def test_a_server_schedule():
    model = open_queue([3], [1])
    model.get_stations()[1].set_server_schedule([0, 2, 3], [0, 1000])
    times, qlen = FLD(model, timespan=[0, 4]).tran_avg()[0][1][0]
    assert qlen == pytest.approx(np.where(times < 2, 3 * times, 3 + 3 * np.exp(2 - times)), abs=1e-6)


def test_modified_offered_load():
    times, busy = FLD(
        open_queue([DAY], [Det(1)], servers=10, capacity=10), "mol", timespan=[0, 20]
    ).tran_avg()[0][1][0]
    assert busy == pytest.approx(qsys.qsys_mtgs0_mol(DAY, Det(1), 1, 10, times)["meanBusyMOL"])
    steady = with_patience(open_queue([12], [1], servers=10), 0.5)
    assert np.array(FLD(steady, "mol").avg()) == pytest.approx(np.array(CTMC(steady).avg()), rel=1e-7)


def test_refusals_name_the_cause():
    with pytest.raises(UnsupportedError, match="JSQ"):
        FLD(dispatcher("JSQ")).avg()
    with pytest.raises(UnsupportedError, match="priorities"):
        FLD(repair_shop([2, 2], [1, 1], "HOL", priorities=[0, 1]), "minnormal").avg()
    with pytest.raises(UnsupportedError, match="one queue"):
        FLD(repair_shop([2], [1]), "mol").avg()
    with pytest.raises(ToleranceError, match="blows up"):
        solve_ode(lambda t, y: y * y, np.ones(1), np.array([0.0, 2.0]), 1.0)
