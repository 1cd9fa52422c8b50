"""LDES beside LINE's own LDES, on one station with two classes and general service."""

import numpy as np
import pytest

import pyline
from conformance.differences import assert_agrees

ONE_SERVER = ["LJF", "SEPT", "LEPT", "PSJF", "FB", "SETF", "LCFSPI", "FCFSPIPRIO", "DPS", "GPS", "PSPRIO"]
TWO_SERVERS = ["FCFS", "LCFS", "SIRO", "SJF", "HOL", "LCFSPR", "FCFSPRPRIO", "SRPT", "SRPTPRIO", "PS"]


def response_times(library_name, strategy, servers):
    lib = __import__(library_name)
    model = lib.Network("two classes")
    source, queue = lib.Source(model, "In"), lib.Queue(model, "Queue", lib.SchedStrategy[strategy])
    sink = lib.Sink(model, "Out")
    queue.setNumberOfServers(servers)
    classes = [lib.OpenClass(model, "Long", 0), lib.OpenClass(model, "Short", 1)]
    routing = model.initRoutingMatrix()
    for jobclass, law, weight in zip(
        classes, (lib.Uniform(1, 2), lib.Gamma(2, 0.25)), (3.0, 1.0), strict=True
    ):
        source.setArrival(jobclass, lib.Exp(0.22 * servers))
        queue.setService(jobclass, law, weight)
        routing.set(jobclass, jobclass, lib.Network.serialRouting(source, queue, sink))
    model.link(routing)
    return np.asarray(lib.LDES(model, samples=200_000, verbose=False).getAvgRespT())[1].tolist()


@pytest.mark.parametrize(
    ("strategy", "servers"), [(name, 1) for name in ONE_SERVER] + [(name, 2) for name in TWO_SERVERS]
)
def test_response_times_agree(line, strategy, servers):
    ours = response_times(pyline.__name__, strategy, servers)
    theirs = line.call(response_times, "line_solver", strategy, servers)
    assert_agrees(f"LDES {strategy}, two classes", "line-3.0.8.0", ours, theirs, rtol=0.04)
