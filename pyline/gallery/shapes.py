"""The few layouts that the gallery's models share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypedDict, Unpack

from pyline.distributions import Distribution
from pyline.model import ClosedClass, Network, OpenClass, Queue, SchedStrategy, Sink, Source

FCFS = SchedStrategy.FCFS


class Service(TypedDict, total=False):
    strategy: SchedStrategy
    servers: int


def open_line(
    name: str,
    classes: dict[str, Sequence[Distribution]],
    queues: Sequence[str] = ("myQueue",),
    strategy: SchedStrategy = FCFS,
    servers: int = 1,
    ends: tuple[str, str] = ("mySource", "mySink"),
) -> Network:
    """Queues in a line. Each class has its arrival law, and then its service law at each queue."""
    model = Network(name)
    source = Source(model, ends[0])
    stations = [Queue(model, queue, strategy) for queue in queues]
    Sink(model, ends[1])
    for class_name, (arrival, *services) in classes.items():
        jobclass = OpenClass(model, class_name)
        source.set_arrival(jobclass, arrival)
        for station, service in zip(stations, services, strict=True):
            station.set_service(jobclass, service)
            station.set_number_of_servers(servers)
    model.link(Network.serial_routing(model.nodes))
    return model


def single(name: str, arrival: Distribution, service: Distribution, **settings: Unpack[Service]) -> Network:
    return open_line(name, {"myClass": (arrival, service)}, **settings)


def plainly_named(name: str, *laws: Sequence[Distribution], **settings: Unpack[Service]) -> Network:
    """One queue, under the gallery's other set of names: Source, Queue, Sink, Class1, Class2."""
    classes = {f"Class{number}": pair for number, pair in enumerate(laws, 1)}
    return open_line(name, classes, ["Queue"], ends=("Source", "Sink"), **settings)


def with_return(model: Network, probability: float) -> Network:
    """Send jobs of the first class back to the one queue with this probability, as the last class."""
    source, queue, sink = model.nodes
    first, last = model.classes[0], model.classes[-1]
    routing = model.init_routing_matrix()
    routing.set(first, source, queue, 1)
    routing.set(last, queue, sink, 1)
    routing.set(first, queue, sink, 1 - probability)
    routing.set(first, last, queue, queue, probability)
    model.link(routing)
    return model


def cycle(
    model: Network, populations: dict[str, int], reference: Queue, laws: Sequence[Distribution]
) -> Network:
    """Add closed classes that go round all the stations. `laws` lists the services class by class."""
    remaining = iter(laws)
    for name, jobs in populations.items():
        jobclass = ClosedClass(model, name, jobs, reference)
        for station in model.nodes:
            station.set_service(jobclass, next(remaining))
    model.link(Network.serial_routing(model.nodes))
    return model
