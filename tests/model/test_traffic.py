"""The traffic equations when a station passes on less than it is offered."""

import pytest

from pyline import Exp, Network, OpenClass, Pareto, Queue, SchedStrategy, Sink, Source
from pyline.model.stability import unstable_queues
from pyline.model.traffic import offered_flows


def loop(first_service):
    """Two queues in a row. Half of the jobs that leave the second return to the first."""
    model = Network("loop")
    source, sink, jobs = Source(model, "in"), Sink(model, "out"), OpenClass(model, "jobs")
    first, second = (Queue(model, name, SchedStrategy.FCFS) for name in "AB")
    source.set_arrival(jobs, Exp(3))
    first.set_service(jobs, first_service)
    second.set_service(jobs, Exp(2))
    routing = model.init_routing_matrix()
    for step in (source, first, 1), (first, second, 1), (second, first, 0.5), (second, sink, 0.5):
        routing.set(jobs, *step)
    model.link(routing)
    return model.get_struct()


def test_an_overloaded_queue_passes_on_what_it_can_serve():
    offered = offered_flows(loop(Exp(1)), lambda flows: flows.clip(max=[[3], [1], [2]]))
    assert offered[:, 0] == pytest.approx([3, 3.5, 1], rel=1e-12)


@pytest.mark.parametrize("service", [Exp(1), Pareto(0.8, 1)], ids=repr)
def test_an_overloaded_queue_shields_the_next(service):
    assert unstable_queues(loop(service))[:, 0].tolist() == [False, True, False]
