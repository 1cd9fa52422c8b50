"""The functions that take a model's struct, on the same script in pyline and in LINE 3.0.8.0."""

import importlib

import numpy as np

from conformance.differences import assert_agrees


def solve(package, impatience):
    names, qsys = importlib.import_module(package), importlib.import_module(f"{package}.api.qsys")
    model = names.Network("queue")
    source, queue = names.Source(model, "in"), names.Queue(model, "queue", names.SchedStrategy.FCFS)
    sink, jobs = names.Sink(model, "out"), names.OpenClass(model, "jobs")
    source.setArrival(jobs, names.Exp(1.5))
    queue.setNumberOfServers(2)
    if impatience == "retrial":
        queue.setService(jobs, names.Erlang(2, 2))
        queue.setRetrial(jobs, names.Exp(0.7))
    else:
        queue.setService(jobs, names.Exp(1))
        queue.setPatience(jobs, names.Exp(1))
    model.link(names.Network.serialRouting(source, queue, sink))
    sn = model.getStruct()
    kinds = [
        qsys.qsys_is_retrial(sn)[0],
        qsys.detect_reneging_topology(sn)[0],
        qsys.has_reneging_patience(sn),
    ]
    return kinds, [np.asarray(table).tolist() for table in qsys.solver_mam_retrial(sn)[:6]] if any(
        kinds
    ) else []


def test_a_retrial_queue_has_the_same_tables(line):
    (kinds, ours), (their_kinds, theirs) = (
        solve("pyline", "retrial"),
        line.call(solve, "line_solver", "retrial"),
    )
    assert kinds == their_kinds
    for our_table, their_table in zip(ours, theirs, strict=True):
        assert_agrees("retrial-tables", "line-3.0.8.0", our_table, their_table, rtol=1e-9)


def test_patience_is_recognised(line):
    ours, theirs = solve("pyline", "reneging"), line.call(solve, "line_solver", "reneging")
    assert theirs[0] == [False, False, False]
    assert_agrees("patience-not-recognised", "line-3.0.8.0", ours[0], theirs[0], rtol=0)
