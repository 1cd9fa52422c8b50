"""Calling every getter of a solver, on either library, and turning the answers into plain data.

This module also runs in LINE's process, so it does not import pyline.
"""

import re

import numpy as np

SOLVERS = ("MVA", "NC", "CTMC", "FLD", "SSA", "LDES")  # LINE's JMT downloads files, and its AUTO may call it
# These would download a jar under LINE's LDES, and never end under its CTMC.
_AVOIDED_IN_LINE = re.compile("LDES .*(cdf|prob|perct|sample)|CTMC sample", re.IGNORECASE)
_FIELDS = ("t", "metric", "state", "QNt", "UNt", "TNt")


def closed(lib):
    """Two chains, one of two classes. The Router comes first, so that nodes and stations count apart."""
    model = lib.Network("closed")
    router, think = lib.Router(model, "Router"), lib.Delay(model, "Think")
    queue = lib.Queue(model, "Queue", lib.SchedStrategy.PS)
    first, second, third = (lib.ClosedClass(model, *made, think) for made in [("A", 2), ("B", 0), ("C", 1)])
    routing = model.initRoutingMatrix()
    for jobs, after, rates in [(first, second, (1, 2)), (second, first, (3, 5)), (third, third, (0.5, 4))]:
        think.setService(jobs, lib.Exp(rates[0]))
        queue.setService(jobs, lib.Exp(rates[1]))
        routing.set(jobs, jobs, think, queue, 1.0)
        routing.set(jobs, jobs, queue, router, 1.0)
        routing.set(jobs, jobs, router, queue, 0.25)
        routing.set(jobs, after, router, think, 0.75)
    model.link(routing)
    return model, [[1, 0, 1], [1, 0, 0]]


def repair(lib):
    """One class, and two servers."""
    model = lib.Network("repair")
    think, queue = lib.Delay(model, "Think"), lib.Queue(model, "Queue", lib.SchedStrategy.FCFS)
    jobs = lib.ClosedClass(model, "A", 3, think)
    think.setService(jobs, lib.Exp(1.0))
    queue.setService(jobs, lib.Exp(1.5))
    queue.setNumberOfServers(2)
    model.link(lib.Network.serialRouting(think, queue))
    return model, [[1], [2]]


def feedback(lib):
    """An open queue, to which a fifth of the jobs return."""
    model = lib.Network("feedback")
    source, queue = lib.Source(model, "Source"), lib.Queue(model, "Queue", lib.SchedStrategy.FCFS)
    sink, jobs = lib.Sink(model, "Sink"), lib.OpenClass(model, "A")
    source.setArrival(jobs, lib.Exp(0.4))
    queue.setService(jobs, lib.Exp(2.0))
    routing = model.initRoutingMatrix()
    for origin, target, share in [(source, queue, 1.0), (queue, queue, 0.2), (queue, sink, 0.8)]:
        routing.set(jobs, jobs, origin, target, share)
    model.link(routing)
    return model, [[0], [1]]


MODELS = {build.__name__: build for build in (closed, repair, feedback)}


def plain(value):
    """Keep the kinds of container, and the fields of result objects; drop the libraries' own classes."""
    if hasattr(value, "columns"):
        columns = {str(name): np.array(value[name].tolist()) for name in value.columns}
        has_data = {"data": True} if hasattr(value, "data") else {}  # an IndexedTable, which acts as its data
        return {"columns": tuple(columns), **columns, **has_data}
    if hasattr(value, "toarray"):
        return {"type": "sparse", "values": value.toarray()}
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, (list, tuple)) and not hasattr(value, "metric"):
        return (list if isinstance(value, list) else tuple)(plain(item) for item in value)
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, (np.ndarray, float, int, str)):
        return value
    return {name: plain(getattr(value, name)) for name in _FIELDS if hasattr(value, name)}


def answers(solver_name, model_name, calls, lib=None):
    """Return what each call gives, or the exception that it raises. A call may name `queue`."""
    if lib is None:
        import line_solver as lib
    is_line, results, solvers = lib.__name__ == "line_solver", {}, {}
    for call in calls:
        if is_line and _AVOIDED_IN_LINE.match(f"{solver_name} {call}"):
            continue
        is_transient = call.startswith("getTranAvg")
        if is_transient not in solvers:
            model, state = MODELS[model_name](lib)
            model.initFromMarginal(np.array(state))
            options = {"verbose": False} | ({"timespan": [0, 2]} if is_transient else {})
            options |= {"CTMC": {"cutoff": 16}, "SSA": {"seed": 1, "samples": 20_000}}.get(solver_name, {})
            solvers[is_transient] = model, options
        model, options = solvers[is_transient]
        try:
            if isinstance(options, dict):
                solvers[is_transient] = model, getattr(lib, solver_name)(model, **options)
            solver = solvers[is_transient][1]
            results[call] = plain(eval(f"solver.{call}", {"solver": solver, "queue": model.getStations()[1]}))
        except Exception as error:  # noqa: BLE001 - a refusal is an answer to compare
            results[call] = RuntimeError(f"{type(error).__name__}: {error}")
    return results
