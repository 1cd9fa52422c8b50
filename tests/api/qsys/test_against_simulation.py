"""The matrix-analytic and scheduling formulas against both network simulators."""

import numpy as np
import pytest

from conformance.qsys.matrix_inputs import ERLANG, bursty
from pyline import LDES, MAP, SSA, Det, Erlang, Exp, Gamma, HyperExp, Uniform
from pyline.api import qsys
from tests.engines.jobs.models import assert_covers
from tests.engines.markov.models import open_queue

SPREAD = HyperExp(0.2, 0.4, 1.6)
RATES, SPEEDS = [0.3, 0.7], [1.0, 2.0]


@pytest.fixture(params=[(LDES, 300_000), (SSA, 1_000_000)], ids=["LDES", "SSA"])
def agrees(request):
    """Check measures of the queue, which the simulation must pin down to within 5%."""
    simulator, samples = request.param

    def check(model, **measures):
        solver = simulator(model, samples=samples, seed=1, verbose=False)
        for measure, value in measures.items():
            assert_covers(solver, measure, value, widest=0.05)

    return check


def test_modulated_arrivals_and_phase_type_servers(agrees):
    single = qsys.qsys_mapph1(*bursty(0.5), *ERLANG)
    agrees(open_queue([MAP(*bursty(0.5))], [Erlang(2, 2)]), QLen=single.meanQueueLength)
    several = qsys.qsys_mapphc(*bursty(1.8), SPREAD.alpha, SPREAD.D0, 3)
    agrees(open_queue([MAP(*bursty(1.8))], [SPREAD], servers=3), RespT=several.meanSojournTime)


def test_correlated_service(agrees):
    length = qsys.qsys_mapmap1(*bursty(0.4), *bursty(1)).meanQueueLength
    agrees(open_queue([MAP(*bursty(0.4))], [MAP(*bursty(1))]), QLen=length)


def test_phase_type_arrivals_at_exponential_servers(agrees):
    length = qsys.qsys_phmc(SPREAD.alpha, SPREAD.D0, 0.5, 3)["mean_queue_length"]
    agrees(open_queue([SPREAD], [0.5], servers=3), QLen=length)


def test_constant_service(agrees):
    result = qsys.qsys_mapdc(*bursty(2.2), 1, 3)
    agrees(open_queue([MAP(*bursty(2.2))], [Det(1)], servers=3), RespT=result["mean_sojourn_time"])


def test_a_finite_buffer(agrees):
    result = qsys.qsys_mapg1k(*bursty(1.1), {"type": "gamma", "alpha": 0.6, "theta": 1.5}, 5)
    model = open_queue([MAP(*bursty(1.1))], [Gamma(0.6, 1.5)], capacity=5)
    agrees(model, QLen=result["meanQueueLength"], Tput=result["throughput"])


def test_a_service_law_for_each_class(agrees):
    (D0, D1), laws = bursty(0.4), [Uniform(0, 2), Det(0.5)]
    steady = 0.3 * np.eye(2)
    times = qsys.qsys_mmapgk1([D0 - steady, D1 + steady, D1, steady], laws).meanSojournTime
    agrees(open_queue([MAP(D0, D1), 0.3], laws), RespT=times)


def test_retrials(agrees):
    (D0, D1), service = bursty(2), {"beta": ERLANG[0], "S": ERLANG[1]}
    result = qsys.qsys_bmapphnn_retrial({"D0": D0, "D1": D1}, service, 3, {"alpha": 0.7})
    model = open_queue([MAP(D0, D1)], [Erlang(2, 2)], servers=3)
    model.node_by_name("Queue").set_retrial(model.classes[0], Exp(0.7))
    agrees(model, QLen=result.L_orbit + result.N_server, Util=result.utilization)


def test_discriminatory_sharing(agrees):
    times, _ = qsys.qsys_mm1_dps(RATES, SPEEDS, [1, 4])
    agrees(open_queue(RATES, SPEEDS, "DPS", weights=[1, 4]), RespT=times)


@pytest.mark.parametrize(("order", "name"), [("HOL", "prio"), ("SRPT", "srpt"), ("FB", "fb")])
def test_priorities_and_sizes(agrees, order, name):
    times, _ = getattr(qsys, f"qsys_mg1_{name}")(RATES, SPEEDS, [0.5, 1])
    priorities = [0, 1] if order == "HOL" else None
    agrees(open_queue(RATES, [Erlang(4, 4), Exp(2)], order, priorities=priorities), RespT=times)
