"""A spec that tells the solvers nothing but its lowerings still gets true results, or a refusal."""

from dataclasses import dataclass
from math import inf

import numpy as np
import pytest

from pyline import CTMC, LDES, SSA, Det, Exp, Immediate, Network, OpenClass, Queue, Sink, Source
from pyline.distributions import Distribution
from pyline.engines import jobs, markov
from pyline.errors import InputError, UnsupportedError
from pyline.model.specs import ClassFeature, StationFeature
from pyline.model.stability import unstable_queues
from tests.engines.jobs.specs import Fork, Join
from tests.engines.markov.models import open_queue, repair_shop, tandem
from tests.engines.markov.test_builder import fork_join


@dataclass(frozen=True)
class Gears(StationFeature):
    usual: Distribution
    other: Distribution
    speed: float
    name = "gears"


@jobs.LOWERINGS.register(Gears)
def gears_as_modes(builder, station, spec):
    builder.add_modes(station, spec.laws, servers=5, speeds=[1, spec.speed])


@markov.LOWERINGS.register(Gears)
def gears_as_reactions(builder, station, spec):
    other = builder.counter()
    builder.reaction(spec.usual.rate, gives={other: 1}, when={other: (0, 0)})
    builder.reaction(spec.other.rate, takes={other: 1})
    builder.scale_speed(station, other, [1, spec.speed])


@dataclass(frozen=True)
class Hurry(ClassFeature):
    rate: float
    name = "hurry"


@markov.LOWERINGS.register(Hurry)
def hurry_as_reactions(builder, pair, spec):
    builder.abandon(pair, spec.rate)


@jobs.LOWERINGS.register(Hurry)
def hurry_as_timeouts(builder, pair, spec):
    builder.set_pair(pair, patience_law=builder.law(Exp(spec.rate), "hurry", *pair))


def having(model, spec):
    model.stations[1].set_spec(spec, model.classes[0] if isinstance(spec, ClassFeature) else None)
    return model


def assert_simulators_agree(model):
    exact = CTMC(model, tol=1e-6).avg_qlen()
    for kind in SSA, LDES:
        assert kind(model, samples=400_000, seed=1).avg_qlen() == pytest.approx(exact, rel=0.05)


@pytest.mark.parametrize("spec", [Gears(Exp(1), Exp(1), 3), Hurry(0.5)])
def test_a_queue_that_a_spec_relieves_is_not_called_overloaded(spec):
    assert_simulators_agree(having(open_queue([1.2], [1]), spec))


def test_nor_is_one_behind_a_station_of_unknown_speed():
    slowed = having(tandem(0.9, [1, 0.8]), Gears(Exp(1), Exp(1), 0))
    restarted = tandem(0.9, [Det(1), 0.8], ["LCFSPI", "FCFS"])  # which serves 0.62 in a unit of time
    for model in slowed, restarted:
        assert not unstable_queues(model.struct())[2, 0]
        assert LDES(model, samples=400_000, seed=1).avg_qlen()[2, 0] < 10


@pytest.mark.parametrize("kind", [SSA, LDES])
def test_a_run_that_is_too_short_to_meet_a_mode_has_not_settled(kind):
    model = having(open_queue([0.5], [1]), Gears(Exp(1e-8), Exp(1e-5), 0))
    assert "gears at node 'Queue' changes too slowly" in kind(model, samples=50_000, seed=1).result.note


def test_abandonment_under_another_name_gives_the_same_percentiles():
    known = open_queue([1.2], [1])
    known.stations[1].set_patience(known.classes[0], Exp(0.5))
    ours, expected = (
        np.asarray(CTMC(model).perct_respt([50, 90]))
        for model in (having(open_queue([1.2], [1]), Hurry(0.5)), known)
    )
    assert ours == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("kind", [CTMC, LDES])
def test_what_the_builders_cannot_do_is_refused(kind):
    with pytest.raises(UnsupportedError, match="lose closed jobs"):
        kind(having(repair_shop([3], [1]), Hurry(1))).avg()
    with pytest.raises(InputError, match=r"speeds|factors"):
        kind(having(repair_shop([3], [1]), Gears(Exp(1), Exp(1), -1))).avg()


def test_timed_waits_are_not_dropped_in_silence():
    twice = having(open_queue([1], [2]), Hurry(1))
    twice.stations[1].set_patience(twice.classes[0], Exp(1))
    for model in twice, having(open_queue([1], [2], "LCFSPR"), Hurry(1)):
        with pytest.raises(UnsupportedError, match="cannot time the waits"):
            CTMC(model).avg()


def test_immediate_service_waits_for_a_station_that_stands_still():
    model = having(open_queue([1], [Immediate()], "PS"), Gears(Exp(1), Exp(1), 0))
    assert LDES(model, seed=1).avg_respt()[1, 0] == pytest.approx(0.5, rel=0.03)
    with pytest.raises(UnsupportedError, match="hold up Immediate service"):
        CTMC(model).avg()


def test_a_join_passes_on_one_job_for_all_its_children():
    model = Network("fork-join")
    source, fork, join, sink = (kind(model, kind.__name__) for kind in (Source, Fork, Join, Sink))
    source.set_arrival(OpenClass(model, "Jobs"), Exp(0.6))
    a, b, after = queues = [Queue(model, name) for name in ("A", "B", "After")]
    for queue in queues:
        queue.set_service(model.classes[0], Exp(1))
    for link in (source, fork), (fork, a), (fork, b), (a, join), (b, join), (join, after), (after, sink):
        model.add_link(*link)
    solver = LDES(model, samples=200_000, seed=1)
    assert solver.avg_respt()[after, 0] < inf
    assert solver.avg_residt()[after, 0] == pytest.approx(solver.avg_respt()[after, 0], rel=0.01)
    for getter in solver.avg_node, solver.avg_sys:
        with pytest.raises(UnsupportedError, match="flows between stations are unknown with a fork"):
            getter()


def test_a_large_population_does_not_start_inside_a_fork():
    """Jobs that start in one branch would wait at the join for ever."""
    model = fork_join(40)
    found = SSA(model, samples=200_000, seed=1).avg_qlen()
    model.init_from_marginal([40, 0, 0])
    assert found == pytest.approx(SSA(model, samples=200_000, seed=1).avg_qlen())
