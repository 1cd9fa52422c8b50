"""Small networks for the tests of the Markovian engines."""

import pytest

from pyline import CTMC, SSA, ClosedClass, Delay, Exp, Network, OpenClass, Queue, Sink, Source


def open_queue(arrivals, services, sched="FCFS", servers=1, priorities=None, weights=None, capacity=None):
    """Source, one queue, sink. `arrivals` and `services` hold a law or a rate for each class."""
    model = Network("open")
    source, queue, sink = Source(model, "Source"), Queue(model, "Queue", sched), Sink(model, "Sink")
    queue.set_number_of_servers(servers)
    for index, (arrival, service) in enumerate(zip(arrivals, services, strict=True)):
        jobs = OpenClass(model, f"C{index}", priorities[index] if priorities else 0)
        source.set_arrival(jobs, _law(arrival))
        queue.set_service(jobs, _law(service), weights[index] if weights else None)
    if capacity is not None:
        queue.set_capacity(capacity)
    model.link(Network.serial_routing(source, queue, sink))
    return model


def repair_shop(populations, services, sched="FCFS", servers=1, priorities=None, weights=None, think=1.0):
    """A delay and one queue in a loop."""
    model = Network("closed")
    delay, queue = Delay(model, "Delay"), Queue(model, "Queue", sched)
    queue.set_number_of_servers(servers)
    for index, (population, service) in enumerate(zip(populations, services, strict=True)):
        jobs = ClosedClass(model, f"C{index}", population, delay, priorities[index] if priorities else 0)
        delay.set_service(jobs, _law(think))
        queue.set_service(jobs, _law(service), weights[index] if weights else None)
    model.link(Network.serial_routing(delay, queue))
    return model


def tandem(arrival, services, scheds=None):
    """A source, and one class of jobs that passes a queue for each service law."""
    model = Network("tandem")
    source, jobs = Source(model, "Source"), OpenClass(model, "C0")
    queues = [Queue(model, f"Q{i}", sched) for i, sched in enumerate(scheds or ["FCFS"] * len(services))]
    source.set_arrival(jobs, _law(arrival))
    for queue, service in zip(queues, services, strict=True):
        queue.set_service(jobs, _law(service))
    model.link(Network.serial_routing(source, *queues, Sink(model, "Sink")))
    return model


def cycle(populations, services, sched="FCFS"):
    """Queues in a loop. `services` is stations by classes, and a class's priority is its index."""
    model = Network("cycle")
    queues = [Queue(model, f"Q{i}", sched) for i in range(len(services))]
    for index, population in enumerate(populations):
        jobs = ClosedClass(model, f"C{index}", population, queues[0], index)
        for queue, laws in zip(queues, services, strict=True):
            queue.set_service(jobs, _law(laws[index]))
    model.link(Network.serial_routing(*queues))
    return model


def dispatcher(strategy, rates=(1.0, 1.0), arrival=1.2, capacity=6):
    """A source that sends jobs to parallel queues by a routing strategy."""
    model = Network("dispatch")
    source, sink = Source(model, "Source"), Sink(model, "Sink")
    jobs = OpenClass(model, "Jobs")
    source.set_arrival(jobs, Exp(arrival))
    for index, rate in enumerate(rates):
        queue = Queue(model, f"Queue{index}")
        queue.set_service(jobs, Exp(rate))
        queue.set_capacity(capacity)
        model.add_link(source, queue)
        model.add_link(queue, sink)
    source.set_routing(jobs, strategy)
    return model


def agrees(model, measure, station, value):
    """Check a mean of the first class: to 7 digits in CTMC, and to 2% in a seeded run of NRM."""
    simulated = SSA(model, "nrm", samples=2_000_000, seed=1, workers=1)
    for solver, tolerance in (CTMC(model), 1e-7), (simulated, 0.02):
        assert getattr(solver, f"avg_{measure}")()[station, 0] == pytest.approx(value, rel=tolerance)


def _law(law_or_rate):
    return Exp(law_or_rate) if isinstance(law_or_rate, (int, float)) else law_or_rate
