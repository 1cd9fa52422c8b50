"""Very different time scales in one model, and orbits that grow."""

from math import inf

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pyline as pl
from pyline import LDES, SSA, Det, Erlang, Exp
from pyline.engines import runs
from pyline.engines.jobs.network import JobRun
from pyline.engines.markov.lowering import lower
from pyline.engines.markov.nrm import NrmRun
from tests.engines.jobs.models import assert_covers, single_station, solve
from tests.engines.jobs.test_networks import mixed_network
from tests.engines.markov.models import repair_shop


@pytest.mark.parametrize("rate", [1e6, 1e12])
@pytest.mark.parametrize(
    ("solver", "discipline"), [(SSA, "FCFS"), (SSA, "PS"), *((LDES, d) for d in ("FCFS", "PS", "SRPT", "FB"))]
)
def test_short_services_keep_their_length_beside_long_delays(solver, discipline, rate):
    model = repair_shop([3], [rate], discipline, think=1 / rate)
    run = solver(model, samples=40_000, seed=1)
    assert run.result.details["settled"]
    assert_covers(run, "RespT", 1 / rate)
    assert_covers(run, "Util", 3 / rate**2)
    assert_allclose(run.perct_respt([50, 90])[1, 0] * rate, np.log([2, 10]), rtol=0.05)
    assert_allclose(run.prob_aggr(model.stations[1], [1]), 3 / rate**2, rtol=0.05)


def busy_station(discipline):
    model, queue = single_station(
        discipline, [pl.NHPP([0, 3, 7], [2, 0.5]), Exp(0.5)], [Erlang(2, 2), Exp(1)], 2
    )
    queue.set_server_schedule([0, 5, 9], [3, 1])
    queue.set_patience(model.classes[0], Exp(0.5))
    queue.set_retrial(model.classes[1], Exp(1))
    return model


STARTS = {
    **{
        d: lambda rng, d=d: JobRun(mixed_network(d, 1).struct(), rng)
        for d in ("LCFSPR", "DPS", "GPSPRIO", "FB")
    },
    **{d: lambda rng, d=d: JobRun(busy_station(d).struct(), rng) for d in ("FCFS", "SRPT")},
    "NRM": lambda rng: NrmRun(lower(mixed_network("HOL", 1).struct()), rng),
}


@pytest.mark.parametrize("start", STARTS.values(), ids=STARTS)
def test_moving_the_origin_of_the_clock_changes_nothing(start, monkeypatch):
    plain = start(np.random.default_rng(1))
    monkeypatch.setattr(runs, "_MOST_TICKS", 5.0)
    moving = start(np.random.default_rng(1))
    for until in 20.5, 21.0, 80.0:
        (_, expected), (_, trace) = plain.trace(10_000, until), moving.trace(10_000, until)
        assert moving.now == pytest.approx(until)
        assert_allclose(trace.time, expected.time)
        assert_allclose(moving.totals(), plain.totals())
        if expected.response_time is not None:
            left = (trace.kind == runs.DEPARTURE) & (trace.pair >= 2)
            assert_allclose(trace.response_time[left], expected.response_time[left], atol=1e-9)
    assert trace.origin[-1] > 70


def orbit(arrival_rate, delay):
    model, queue = single_station("FCFS", [Exp(arrival_rate)], [Exp(1)])
    queue.set_retrial(model.classes[0], delay)
    return model


def test_an_orbit_has_its_exact_mean():
    load, rate = 0.8, 0.3
    assert_covers(solve(orbit(load, Exp(rate))), "QLen", load * (1 + load / rate) / (1 - load))


@pytest.mark.parametrize(("delay", "most_events"), [(Exp(1), 6), (Det(1), 18), (Erlang(2, 2), 18)])
def test_an_overloaded_orbit_takes_events_in_proportion_to_the_samples(delay, most_events):
    model = orbit(1.5, delay)
    run = JobRun(model.struct(), np.random.default_rng(1))
    run.advance(30_000)
    assert run._engine.steps < most_events * 30_000
    solver = solve(model, 30_000)
    assert solver.avg_qlen()[1, 0] == inf
    assert_covers(solver, "Tput", 1, widest=0.3)
