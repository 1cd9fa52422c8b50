"""Models written once for both libraries: each function takes `pyline` or `line_solver` as `lib`."""

import math

import numpy as np


def single_queue(lib, arrival, service, strategy="FCFS", servers=1, capacity=None):
    model = lib.Network("single queue")
    source = lib.Source(model, "Source")
    queue = lib.Queue(model, "Queue", getattr(lib.SchedStrategy, strategy))
    sink = lib.Sink(model, "Sink")
    jobs = lib.OpenClass(model, "Jobs")
    source.setArrival(jobs, arrival)
    queue.setService(jobs, service)
    queue.setNumberOfServers(servers)
    if capacity is not None:
        queue.setCapacity(capacity)
    model.link(lib.Network.serialRouting(source, queue, sink))
    return model


def repair_shop(lib, jobs, service, strategy="PS", servers=1, capacity=None):
    """Closed jobs alternate between a Delay of mean 1 and a queue."""
    model = lib.Network("repair shop")
    delay = lib.Delay(model, "Delay")
    queue = lib.Queue(model, "Queue", getattr(lib.SchedStrategy, strategy))
    machines = lib.ClosedClass(model, "Jobs", jobs, delay)
    delay.setService(machines, lib.Exp(1.0))
    queue.setService(machines, service)
    queue.setNumberOfServers(servers)
    if capacity is not None:
        queue.setCapacity(capacity)
    model.link(lib.Network.serialRouting(delay, queue))
    return model


def queue_and_class(model):
    return model.getNodeByName("Queue"), model.getClassByName("Jobs")


def two_classes(lib, strategy):
    """Two closed classes with priorities and weights, of which the second is served first."""
    model = lib.Network("two classes")
    delay = lib.Delay(model, "Delay")
    queue = lib.Queue(model, "Queue", getattr(lib.SchedStrategy, strategy))
    routing_classes = [
        lib.ClosedClass(model, "Low", 2, delay, 1),
        lib.ClosedClass(model, "High", 2, delay, 0),
    ]
    routing = model.initRoutingMatrix()
    for jobclass, rate, weight in zip(routing_classes, (2.0, 3.0), (1.0, 4.0), strict=True):
        delay.setService(jobclass, lib.Exp(1.0))
        queue.setService(jobclass, lib.Exp(rate), weight)
        routing.set(jobclass, jobclass, lib.Network.serialRouting(delay, queue))
    model.link(routing)
    return model


def switching_on_links(lib):
    model = lib.Network("switching on links")
    delay, queue = lib.Delay(model, "Delay"), lib.Queue(model, "Queue", lib.SchedStrategy.PS)
    first, second = lib.ClosedClass(model, "First", 3, delay), lib.ClosedClass(model, "Second", 0, delay)
    for jobclass, rate in [(first, 2.0), (second, 5.0)]:
        delay.setService(jobclass, lib.Exp(1.0))
        queue.setService(jobclass, lib.Exp(rate))
    routing = model.initRoutingMatrix()
    routing.set(first, first, delay, queue, 0.3)
    routing.set(first, second, delay, queue, 0.7)
    routing.set(second, second, delay, queue, 1.0)
    routing.set(first, second, queue, delay, 1.0)
    routing.set(second, first, queue, delay, 1.0)
    model.link(routing)
    return model


def switching_node(lib):
    model = lib.Network("switching node")
    source, switch = lib.Source(model, "Source"), lib.ClassSwitch(model, "Switch")
    queue, sink = lib.Queue(model, "Queue", lib.SchedStrategy.PS), lib.Sink(model, "Sink")
    classes = [lib.OpenClass(model, "First"), lib.OpenClass(model, "Second")]
    switch.setClassSwitchingMatrix(np.array([[0.3, 0.7], [1.0, 0.0]]))
    routing = model.initRoutingMatrix()
    for jobclass, rate in zip(classes, (2.0, 5.0), strict=True):
        source.setArrival(jobclass, lib.Exp(0.5))
        queue.setService(jobclass, lib.Exp(rate))
        routing.set(jobclass, jobclass, lib.Network.serialRouting(source, switch, queue, sink))
    model.link(routing)
    return model


def dispatcher(lib, strategy):
    """Three closed jobs, which a Delay sends to one of two queues."""
    model = lib.Network("dispatcher")
    delay = lib.Delay(model, "Delay")
    queues = [lib.Queue(model, name, lib.SchedStrategy.PS) for name in ("Slow", "Fast")]
    jobs = lib.ClosedClass(model, "Jobs", 3, delay)
    delay.setService(jobs, lib.Exp(1.0))
    for weight, queue in enumerate(queues, 1):
        queue.setService(jobs, lib.Exp(float(weight)))
        model.addLink(delay, queue)
        model.addLink(queue, delay)
    for weight, queue in enumerate(queues, 1):
        parameters = (queue, weight) if strategy == "WRROBIN" else ()
        delay.setRouting(jobs, getattr(lib.RoutingStrategy, strategy), *parameters)
    return model


def edited(model, edit):
    edit(*queue_and_class(model))
    return model


def impatient(lib):
    model = single_queue(lib, lib.Exp(2.0), lib.Exp(1.0), servers=2, capacity=6)
    queue, jobs = queue_and_class(model)
    queue.setPatience(jobs, lib.Exp(0.5))
    queue.setBalking(jobs, lib.BalkingStrategy.QUEUE_LENGTH, [(3, 4, 0.25), (5, math.inf, 0.5)])
    return model


def placed(lib):
    model = two_classes(lib, "FCFS")
    model.initFromMarginal([[0, 1], [2, 1]])
    return model


LAWS = {
    "APH": ([0.5, 0.5], [[-2.0, 1.0], [0.0, -3.0]]),
    "Cox2": (2.0, 4.0, 0.25),
    "Coxian": ([2.0, 4.0, 3.0], [0.25, 0.5, 1.0]),
    "Det": (0.5,),
    "Erlang": (4.0, 2),
    "Gamma": (2.0, 0.3),
    "HyperExp": (0.25, 1.0, 4.0),
    "Lognormal": (-1.0, 0.5),
    "MAP": ([[-2.0, 0.0], [0.0, -1.0]], [[1.5, 0.5], [0.8, 0.2]]),
    "MMPP2": (1.0, 4.0, 0.1, 0.3),
    "PH": ([1.0, 0.0], [[-2.0, 1.0], [1.0, -3.0]]),
    "Pareto": (3.0, 0.5),
    "Uniform": (0.25, 0.5),
    "Weibull": (2.0, 0.5),
}


def with_law(kind):
    return lambda lib: single_queue(lib, lib.Exp(0.5), getattr(lib, kind)(*LAWS[kind]))


MODELS = {
    **{kind: with_law(kind) for kind in LAWS},
    **{
        name: lambda lib, name=name: two_classes(lib, name)
        for name in ("HOL", "DPS", "GPS", "SIRO", "LCFSPR")
    },
    **{name: lambda lib, name=name: dispatcher(lib, name) for name in ("RAND", "RROBIN", "WRROBIN", "JSQ")},
    "M/E2/2/5": lambda lib: single_queue(lib, lib.Exp(3.0), lib.Erlang(4.0, 2), servers=2, capacity=5),
    "class capacity": lambda lib: edited(
        single_queue(lib, lib.Exp(2.0), lib.Exp(1.0)), lambda queue, jobs: queue.setClassCapacity(jobs, 2)
    ),
    "load dependence": lambda lib: edited(
        repair_shop(lib, 3, lib.Exp(1.0)),
        lambda queue, _: queue.setLoadDependence(np.array([1.0, 1.5, 1.75])),
    ),
    "switching on links": switching_on_links,
    "switching node": switching_node,
    "initial state": placed,
}
# What the jar lacks.
PYTHON_MODELS = {
    "impatience": impatient,
    "retrial": lambda lib: edited(
        single_queue(lib, lib.Exp(0.5), lib.Exp(1.0), capacity=4),
        lambda queue, jobs: queue.setRetrial(jobs, lib.Exp(2.0), 3),
    ),
    "NHPP": lambda lib: single_queue(lib, lib.NHPP([0.0, 1.0, 3.0], [0.5, 1.0], False), lib.Exp(2.0)),
    "Geometric": lambda lib: single_queue(lib, lib.Geometric(0.25), lib.Exp(2.0)),
}


def switching_node_and_link(lib, switches, switches_again=0.0):
    """LINE's writer leaves this model's ClassSwitch in the file, and folds it into the routing too."""
    model = lib.Network("switching node and link")
    delay, switch = lib.Delay(model, "Delay"), lib.ClassSwitch(model, "Switch")
    queue = lib.Queue(model, "Queue", lib.SchedStrategy.PS)
    first, second = lib.ClosedClass(model, "First", 3, delay), lib.ClosedClass(model, "Second", 0, delay)
    switch.setClassSwitchingMatrix(np.array(switches))
    routing = model.initRoutingMatrix()
    for jobclass, other, rate in [(first, second, 2.0), (second, first, 5.0)]:
        delay.setService(jobclass, lib.Exp(1.0))
        queue.setService(jobclass, lib.Exp(rate))
        routing.set(jobclass, jobclass, delay, switch, 1.0)
        routing.set(jobclass, jobclass, switch, queue, 1 - switches_again)
        routing.set(jobclass, other, switch, queue, switches_again)
        routing.set(jobclass, jobclass, queue, delay, 0.75)
        routing.set(jobclass, other, queue, delay, 0.25)
    model.link(routing)
    return model
