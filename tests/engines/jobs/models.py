"""Small networks for the tests of the job engine."""

from pyline import LDES, Network, OpenClass, Queue, SchedStrategy, Sink, Source


def single_station(discipline, arrivals, services, servers=1):
    """Return a model and its queue. The lists have one law per class, in order of priority."""
    model = Network("station")
    source, queue, sink = (
        Source(model, "in"),
        Queue(model, "queue", SchedStrategy[discipline]),
        Sink(model, "out"),
    )
    queue.set_number_of_servers(servers)
    classes = [OpenClass(model, f"class{priority}", priority) for priority in range(len(arrivals))]
    routing = model.init_routing_matrix()
    for jobclass, arrival, service in zip(classes, arrivals, services, strict=True):
        source.set_arrival(jobclass, arrival)
        queue.set_service(jobclass, service)
        routing.set(jobclass, jobclass, Network.serial_routing(source, queue, sink))
    model.link(routing)
    return model, queue


def solve(model, samples=400_000, **options):
    return LDES(model, samples=samples, verbose=False, **options)


def assert_covers(solver, measure, truth, station=1, widest=0.1):
    """The truth is within two half-widths, about four standard errors, and the interval is informative."""
    means = getattr(solver, f"avg_{measure.lower()}")()[station]
    widths = solver.half_widths()[measure][station]
    assert (abs(means - truth) <= 2 * widths + 1e-9 * means).all(), (means, widths, truth)
    assert (widths <= widest * means).all()
