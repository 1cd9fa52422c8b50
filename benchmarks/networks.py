"""Models that are written once and built with either library's names, and the jar as a peer."""

from collections.abc import Callable
from typing import Any

import java_ref
import pyline
from pyline.java.solving import run_solver


def tandem(lib: Any, stations: int, sched: str = "PS", classes: int = 1, load: float = 0.7) -> Any:
    """Open classes that pass a line of single servers, each at the given load."""
    model = lib.Network("tandem")
    source = lib.Source(model, "Source")
    queues = [lib.Queue(model, f"Q{i}", getattr(lib.SchedStrategy, sched)) for i in range(stations)]
    sink = lib.Sink(model, "Sink")
    jobs = [lib.OpenClass(model, f"C{r}") for r in range(classes)]
    routing = model.init_routing_matrix()
    for jobclass in jobs:
        source.set_arrival(jobclass, lib.Exp(load / classes))
        for queue in queues:
            queue.set_service(jobclass, lib.Exp(1.0))
        routing.set(jobclass, jobclass, lib.Network.serial_routing([source, *queues, sink]))
    model.link(routing)
    return model


def cycle(lib: Any, stations: int, population: int, classes: int = 1, sched: str = "PS") -> Any:
    """Closed classes that go round a delay and `stations - 1` queues."""
    model = lib.Network("cycle")
    strategy = getattr(lib.SchedStrategy, sched)
    nodes = [lib.Delay(model, "Think"), *(lib.Queue(model, f"Q{i}", strategy) for i in range(1, stations))]
    jobs = [lib.ClosedClass(model, f"C{r}", population, nodes[0]) for r in range(classes)]
    routing = model.init_routing_matrix()
    for r, jobclass in enumerate(jobs):
        for i, node in enumerate(nodes):
            node.set_service(jobclass, lib.Exp(1 + (3 * i + 5 * r) % 7 / 4 if i else 0.5))
        routing.set(jobclass, jobclass, lib.Network.serial_routing(nodes))
    model.link(routing)
    return model


def warmed_jar(model: Any, solver: str, warm_calls: int, **settings: Any) -> Callable[[], Any]:
    """Return a call that solves the model in LINE's jar, after the JVM has had time to compile it."""
    java_ref.use_jar()
    network = pyline.java.to_java(model.struct())

    def solve() -> Any:
        return run_solver(network, solver, **settings)

    solve.warm_calls = warm_calls
    return solve
