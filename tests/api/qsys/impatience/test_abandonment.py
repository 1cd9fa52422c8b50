"""Erlang A and general patience, against conservation laws and the fluid limit."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pyline.api import qsys
from pyline.distributions import Erlang, Exp


@given(st.floats(0.1, 3), st.integers(1, 200), st.floats(0.05, 20))
def test_erlang_a_conserves_jobs(rho, s, theta):
    queue = qsys.qsys_erlanga(rho * s, 1, theta, s)
    assert queue["meanQueueLength"] == pytest.approx(rho * s * queue["meanWait"], rel=1e-9, abs=0)
    assert queue["abandonRate"] == pytest.approx(theta * queue["meanQueueLength"], rel=1e-9, abs=0)
    assert queue["throughput"] == pytest.approx(queue["meanNumber"] - queue["meanQueueLength"], rel=1e-9)


@pytest.mark.parametrize(
    "patience",
    [lambda t: 0.5, {"hazard": lambda t: 0.5}, {"ccdf": Exp(0.5).ccdf}, stats.expon(0, 2), Exp(0.5)],
)
def test_every_form_of_exponential_patience_gives_erlang_a(patience):
    points = [0, 0.1, 1, 1e9]
    general = qsys.qsys_mgisrgi_whitt(22, 1, 20, math.inf, patience, points)
    for key, value in qsys.qsys_erlanga(22, 1, 0.5, 20, wPoints=points).items():
        if "atience" not in key:
            assert general[key] == pytest.approx(value, rel=1e-8, abs=1e-9), key


def test_large_overloaded_queues_approach_the_fluid_model():
    patience = Erlang(2, 2)
    chain, fluid = (
        qsys.qsys_mgisrgi_whitt(2400, 1, 2000, math.inf, patience),
        qsys.qsys_ggisgi_fluid(2400, 1, 2000, patience),
    )
    for key in ("probAbandon", "meanQueueLength"):
        assert chain[key] == pytest.approx(fluid[key], rel=0.08)


def test_waits_behind_a_million_impatient_jobs_follow_the_fluid_limit():
    head = np.log(2) / 1e-4  # half of the arrivals stay so long
    result = qsys.qsys_erlanga(200, 1, 1e-4, 100, wPoints=[head / 2, head, 1.02 * head])
    assert result["cdfWaitServed"] == pytest.approx([0, 0.5, 1], abs=1e-3)
    assert result["cdfWaitAbandon"][0] == pytest.approx(2 - 2**0.5, rel=1e-9)
