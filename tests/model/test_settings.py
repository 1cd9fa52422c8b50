"""No setting is accepted and then ignored, and the last setter has the last word."""

from math import inf

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from pyline import (
    CTMC,
    MVA,
    Delay,
    Disabled,
    Exp,
    Network,
    Queue,
    RoutingStrategy,
    gallery_repairmen,
    model_to_dict,
)
from pyline.errors import InputError, UnsupportedError


def mm1():
    model = Network.tandem([0.5], [[1.0]], ["FCFS"])
    return model, model.stations[1], model.classes[0]


@pytest.mark.parametrize("spelling", ["num_servers", "numServers", "numberOfServers", "number_of_servers"])
def test_assignment_runs_the_setter(spelling):
    model, queue, _ = mm1()
    setattr(queue, spelling, 3)
    assert model.struct().nservers[1] == 3
    with pytest.raises(InputError, match="number of servers"):
        setattr(queue, spelling, 2.5)


def test_an_unknown_attribute_is_refused():
    model, queue, jobs = mm1()
    for target in (model, queue, jobs, model.init_routing_matrix(), MVA(model), MVA(model).result):
        with pytest.raises(AttributeError, match="no setting 'servers'"):
            target.servers = 3
    with pytest.raises(AttributeError, match=r"call set_service\(\)"):
        queue.service = Exp(2)
    with pytest.raises(AttributeError, match="no setting 'capacity'"):
        model.source().capacity = 3
    with pytest.raises(InputError, match="is open"):
        jobs.population = 3


def test_a_subclass_may_have_attributes_of_its_own():
    class Desk(Queue):
        pass

    desk = Desk(Network(), "Desk")
    desk.floor, desk.numServers = 2, 3
    assert (desk.floor, desk.number_of_servers) == (2, 3)


def test_a_delay_stays_a_delay():
    delay = Delay(Network(), "Think")
    with pytest.raises(InputError, match="use a Queue"):
        delay.set_number_of_servers(3)
    with pytest.raises(InputError, match="use a Queue"):
        delay.set_sched_strategy("PS")


def test_a_renamed_element_is_found_by_its_new_name():
    model = gallery_repairmen()
    first, second = model.stations
    old, first.name = first.name, "Renamed"
    assert (model.node_by_name("Renamed"), model.node_by_name(old)) == (first, None)
    with pytest.raises(InputError, match="already has"):
        second.name = "Renamed"


def test_fcfs_after_inf_has_the_servers_that_were_set():
    queue = Queue(Network(), "Q", "INF")
    assert queue.number_of_servers == inf
    queue.set_sched_strategy("FCFS")
    assert queue.number_of_servers == 1
    queue.set_number_of_servers(3)
    for strategy, servers in ("INF", inf), ("PS", 3):
        queue.set_sched_strategy(strategy)
        assert queue.number_of_servers == servers


def test_set_orbit_replaces_the_capacity():
    model, queue, jobs = mm1()
    queue.set_capacity(1)
    queue.set_orbit(jobs, Exp(1))
    assert_allclose(CTMC(model, verbose=False).avg_qlen()[1], 1.5, rtol=1e-7)
    queue.set_orbit(jobs, Exp(1), max_orbit=2)
    assert queue.capacity == 3
    with pytest.raises(UnsupportedError, match="CONSTANT"):
        queue.set_orbit(jobs, Exp(1), "CONSTANT")


def route(model, share):
    (jobs,), (_, router, first, second, _) = model.classes, model.nodes
    matrix = model.init_routing_matrix()
    matrix.add_route(jobs, model.source(), router)
    for queue, probability in (first, share), (second, 1 - share):
        matrix.set(router, queue, probability)
        matrix.set(queue, model.sink(), 1)
    model.link(matrix)


EDITS = [
    lambda model, router, queue, jobs: queue.set_sched_strategy("INF"),
    lambda model, router, queue, jobs: queue.set_number_of_servers(4),
    lambda model, router, queue, jobs: queue.set_server_schedule([0, 1, 2], [1, 5]),
    lambda model, router, queue, jobs: queue.set_capacity(2),
    lambda model, router, queue, jobs: queue.set_class_capacity(jobs, 2),
    lambda model, router, queue, jobs: queue.set_orbit(jobs, Exp(1), max_orbit=3),
    lambda model, router, queue, jobs: queue.set_balking(jobs, "QUEUE_LENGTH", [(1, 2, 0.5)]),
    lambda model, router, queue, jobs: queue.set_state([1]),
    lambda model, router, queue, jobs: router.set_routing(jobs, RoutingStrategy.RROBIN),
    lambda model, router, queue, jobs: router.set_routing(jobs, RoutingStrategy.JSQ),
    lambda model, router, queue, jobs: router.set_routing(jobs, RoutingStrategy.WRROBIN, queue, 3),
    lambda model, router, queue, jobs: model.add_link(router, model.sink()),
    lambda model, router, queue, jobs: route(model, 1),
]


@settings(max_examples=100)
@given(st.lists(st.sampled_from(EDITS), max_size=5), st.sampled_from(["PROB", "RROBIN", "WRROBIN"]))
def test_earlier_settings_leave_no_trace(edits, strategy):
    def settled(edits):
        model = Network.cluster_fcfs([1.0], [[1.0], [1.0]])
        router, queue, jobs = model.nodes[1], model.nodes[2], model.classes[0]
        for edit in edits:
            edit(model, router, queue, jobs)
        queue.set_sched_strategy("FCFS")
        queue.set_number_of_servers(2)
        queue.set_capacity(inf)
        queue.set_class_capacity(jobs, inf)
        queue.set_retrial(jobs, Disabled())
        queue.set_balking(jobs, "QUEUE_LENGTH", [])
        model.init_default()
        route(model, 0.3)
        if strategy != "PROB":
            router.set_routing(jobs, strategy)
        return model_to_dict(model), model.struct().routes, model.struct().features

    assert settled(edits) == settled([])


def test_link_replaces_round_robin():
    model = Network.cluster_fcfs([1.0], [[1.0], [1.0]], dispatching="RROBIN")
    route(model, 0.25)
    assert_allclose(MVA(model, verbose=False).avg_tput().ravel(), [1, 0.25, 0.75])
