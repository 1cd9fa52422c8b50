"""Features that exist only here, written with the builder alone and held to closed forms in both solvers."""

from collections.abc import Callable
from dataclasses import dataclass
from math import comb, inf

import numpy as np
import pytest

from pyline import CTMC, SSA, ClosedClass, Delay, Erlang, Exp, Network, Node, OpenClass, Queue, Sink, Source
from pyline.distributions import Distribution
from pyline.distributions.markovian import is_exponential
from pyline.engines.markov import LOWERINGS, nrm
from pyline.errors import InputError, LimitError, UnsupportedError
from pyline.model.specs import NodeSpec, StationFeature
from tests.engines.markov.models import agrees, open_queue, repair_shop


@dataclass(frozen=True)
class Outages(StationFeature):
    up: Distribution
    down: Distribution
    name = "outages"


def object_to_outages(sn, station, outages):
    return None if all(map(is_exponential, outages.laws)) else f"non-exponential outages {sn.where(station)}"


@LOWERINGS.register(Outages, object_to_outages)
def lower_outages(builder, station, outages):
    up, down = builder.counter(1), builder.counter(0)
    builder.reaction(outages.up.rate, takes={up: 1}, gives={down: 1})
    builder.reaction(outages.down.rate, takes={down: 1}, gives={up: 1})
    builder.scale_speed(station, up)


@dataclass(frozen=True)
class AtStation(StationFeature):
    build: Callable
    name = "a trial"


@dataclass(frozen=True)
class AtNode(NodeSpec):
    build: Callable
    name = "a trial node"


for kind in AtStation, AtNode:
    LOWERINGS.register(kind)(lambda builder, key, spec: spec.build(builder, key))


def with_spec(model, spec):
    model.nodes[1].set_spec(spec)
    return model


def busy_queue(build):
    """One job that is always in service, so that the throughput is the mean speed of the station."""
    model = Network("busy")
    queue = Queue(model, "Queue")
    queue.set_service(ClosedClass(model, "Job", 1, queue), Exp(1))
    model.add_link(queue, queue)
    queue.set_spec(AtStation(build))
    return model


@pytest.mark.parametrize("sched", ["FCFS", "PS", "LCFSPR"])
def test_outages(sched):
    """White and Christie (1958)."""
    arrival, service, failure, repair = 0.5, 1.25, 0.2, 0.6
    model = with_spec(open_queue([arrival], [service], sched), Outages(Exp(failure), Exp(repair)))
    spare = service * repair / (failure + repair) - arrival
    agrees(model, "qlen", 1, arrival * (1 + service * failure / (failure + repair) ** 2) / spare)
    agrees(model, "util", 1, arrival / service)


def test_a_job_resumes_after_an_outage():
    model = busy_queue(lambda builder, station: None)
    model.nodes[0].set_service(model.classes[0], Erlang(3, 3))
    model.nodes[0].set_spec(Outages(Exp(2), Exp(3)))
    agrees(model, "tput", 0, 0.6)


def test_a_lowering_can_object():
    model = with_spec(open_queue([1], [3]), Outages(Erlang(1, 2), Exp(1)))
    for solver in CTMC(model), SSA(model, "nrm"):
        with pytest.raises(UnsupportedError, match="outages at node 'Queue'"):
            solver.avg()


def test_the_speeds_of_two_features_multiply():
    model = busy_queue(lambda builder, station: lower_outages(builder, station, Outages(Exp(1), Exp(1))))
    model.nodes[0].set_spec(Outages(Exp(1), Exp(3)))
    agrees(model, "tput", 0, 0.5 * 0.75)


def test_a_server_that_turns_off_when_idle_adds_its_mean_setup_to_the_wait():
    def setup(builder, station):
        on, jobs = builder.counter(1), builder.jobs_at(station)
        builder.immediate(takes={on: 1}, when={jobs: (0, 0)})
        builder.reaction(0.5, gives={on: 1}, when={on: (0, 0), jobs: (1, inf)})
        builder.scale_speed(station, on)

    model = with_spec(open_queue([0.5], [1]), AtStation(setup))
    agrees(model, "qlen", 1, 0.5 * (2 + 2))
    times, cdf = CTMC(model).tagged_curve((1, 0))
    assert cdf == pytest.approx(1 - np.exp(-times / 2) * (1 + times / 2), abs=1e-6)


@pytest.mark.parametrize("servers", [1, 2, inf])
def test_a_reaction_goes_as_fast_as_its_enabling_degree_and_its_servers_allow(servers):
    def pairing(builder, station):
        single, paired = builder.counter(7), builder.counter()
        builder.reaction(1, takes={single: 2}, gives={paired: 1}, servers=servers)
        builder.reaction(2, takes={paired: 1}, gives={single: 2})
        builder.scale_speed(station, paired, range(4))

    weights = np.cumprod([1, *(min(degree, servers) / 2 for degree in (3, 2, 1))])
    agrees(busy_queue(pairing), "tput", 0, np.average(range(4), weights=weights))


def test_one_counter_may_touch_many_reactions():
    def crowd(builder, station):
        working, broken = builder.counter(5), builder.counter()
        for _ in range(50):
            builder.reaction(0.02, takes={working: 1}, gives={broken: 1}, servers=inf)
        builder.reaction(3, takes={broken: 1}, gives={working: 1}, servers=inf)
        builder.scale_speed(station, working, [0, 0, 0, 0, 1])

    agrees(busy_queue(crowd), "tput", 0, sum(comb(5, k) * 0.75**k * 0.25 ** (5 - k) for k in (4, 5)))


def tossing(heads, tails, again=0.0, starts_in_the_air=False):
    """A coin is tossed at rate 1 and lands at once. The station works while it shows heads."""

    def build(builder, station):
        air, head, tail = (builder.counter(n) for n in (starts_in_the_air, not starts_in_the_air, 0))
        bounce = builder.counter()
        builder.immediate(**heads, takes={air: 1}, gives={head: 1})
        builder.immediate(**tails, takes={air: 1}, gives={tail: 1})
        builder.immediate(weight=again, takes={air: 1}, gives={bounce: 1})
        builder.immediate(takes={bounce: 1}, gives={air: 1})
        for side in head, tail:
            builder.reaction(1, takes={side: 1}, gives={air: 1})
        builder.scale_speed(station, head)

    return busy_queue(build)


@pytest.mark.parametrize(
    ("heads", "tails", "again", "share"),
    [
        ({"weight": 3}, {"weight": 1}, 0, 0.75),
        ({"weight": 3}, {"weight": 1}, 12, 0.75),
        ({"priority": 2}, {"weight": 100}, 0, 1),
        ({"weight": 100}, {"priority": 2}, 0, 0),
    ],
)
def test_immediate_reactions_go_by_priority_and_then_by_weight(heads, tails, again, share):
    model = tossing(heads, tails, again, starts_in_the_air=True)
    agrees(model, "tput", 0, share)
    assert len(CTMC(model).steady_state()) == (2 if 0 < share < 1 else 1)


def test_a_loop_that_is_seldom_left_loses_no_digits():
    solver = CTMC(tossing({"weight": 3e-14}, {"weight": 1e-14}, again=1))
    assert solver.avg_tput()[0, 0] == pytest.approx(0.75, rel=1e-12)
    generator, parts = solver.generator()
    assert generator.toarray() == pytest.approx(np.array([[-0.25, 0.25], [0.75, -0.75]]), rel=1e-12)
    assert sum(parts).toarray() == pytest.approx(np.array([[1.75, 0.25], [0.75, 0.25]]), rel=1e-12)
    assert solver.state_space()[0][:, -4:].tolist() == [[0, 1, 0, 0], [0, 0, 1, 0]]


@pytest.mark.parametrize("starts_in_the_air", [False, True])
def test_immediate_reactions_that_never_end_are_an_error(starts_in_the_air):
    model = tossing({"priority": 0}, {"priority": 0}, 1, starts_in_the_air)
    for solver in CTMC(model), SSA(model, "nrm", samples=100, seed=1, workers=1):
        with pytest.raises(
            InputError, match=r"immediate reactions fire.* \[., 0, 0, .\].* without taking time"
        ):
            solver.avg()


def test_so_are_those_that_never_repeat_a_state():
    model = busy_queue(lambda builder, station: builder.immediate(gives={builder.counter(): 1}))
    with pytest.raises(InputError, match=f"over {nrm.MOST_INSTANT_STEPS:,} steps"):
        SSA(model, "nrm", samples=100, workers=1).avg()
    solver = CTMC(model)
    solver.most_states = 5000
    with pytest.raises(LimitError, match="may never end"):
        solver.avg()


def test_a_reaction_can_send_a_batch_of_jobs():
    """Each job spends its own time at a Delay, however it came."""
    model = open_queue([0.5], [4], "INF")
    with_spec(model, AtStation(lambda builder, station: builder.reaction(0.25, sends=[(0, 0)] * 40)))
    agrees(model, "qlen", 1, (0.5 + 0.25 * 40) / 4)


class Fork(Node):
    def route(self, jobclass):
        return self._route_to_all(jobclass)


def forked(model, start, rates, ends):
    fork = Fork(model, "Fork")
    fork.set_spec(AtNode(lambda builder, node: None))
    model.add_link(start, fork)
    for index, (rate, end) in enumerate(zip(rates, ends, strict=True)):
        branch = Queue(model, f"Branch{index}")
        branch.set_service(model.classes[0], Exp(rate))
        model.add_link(fork, branch), model.add_link(branch, end)
    return model


def test_a_route_to_all_gives_each_branch_the_whole_stream():
    model = Network("fork")
    source, sink = Source(model, "Source"), Sink(model, "Sink")
    source.set_arrival(OpenClass(model, "Jobs"), Exp(1))
    forked(model, source, [3, 5], [sink, sink])
    agrees(model, "qlen", 1, 1 / 2)
    agrees(model, "qlen", 2, 1 / 4)


def fork_join(jobs):
    def join(builder, node):
        first, second = builder.counter(), builder.counter()
        builder.absorb((node, 0), gives={first: 1})
        builder.absorb((node + 1, 0), gives={second: 1})
        builder.immediate(takes={first: 1, second: 1}, sends=[(node, 0)])

    model = Network("fork-join")
    delay, ends = Delay(model, "Think"), [Node(model, "First"), Node(model, "Second")]
    delay.set_service(ClosedClass(model, "Jobs", jobs, delay), Exp(1))
    for end, build in zip(ends, [join, lambda builder, node: None], strict=True):
        end.set_spec(AtNode(build))
        model.add_link(end, delay)
    return forked(model, delay, [2, 3], ends)


def test_a_join_of_counters_waits_for_the_slower_branch():
    agrees(fork_join(1), "tput", 0, 1 / (1 + 1 / 2 + 1 / 3 - 1 / 5))


def test_a_closed_job_from_no_station_is_not_lost_at_a_full_one():
    model = fork_join(3)
    model.nodes[-1].set_capacity(1)
    with pytest.raises(UnsupportedError, match="finite capacity"):
        CTMC(model).avg()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda builder, station: builder.counter(2**31), "a counter must start between"),
        (lambda builder, station: builder.reaction(1, servers=inf), "infinite servers must take"),
    ],
)
def test_what_the_tables_cannot_hold_is_an_error(build, message):
    with pytest.raises(InputError, match=message):
        CTMC(busy_queue(build)).avg()


def test_a_spec_that_asks_for_nothing_leaves_the_network_plain():
    model = with_spec(repair_shop([3], [2]), AtStation(lambda builder, station: None))
    assert CTMC(model)._steady().chain.lowered.system.counters is None
