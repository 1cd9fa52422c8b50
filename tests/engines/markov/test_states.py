"""What tells the states of a chain apart, and loops of nodes that take no time."""

import numpy as np
import pytest

from conformance.feature_networks import feature_network
from pyline import CTMC, SSA, ClosedClass, Delay, Exp, HyperExp, Immediate, Network, Queue, Router
from pyline.engines.markov import tables
from pyline.engines.markov.lowering import lower, objection
from pyline.engines.markov.nrm import NrmRun
from pyline.engines.markov.states import in_one_block
from pyline.errors import InputError, LineError
from pyline.jit import record
from tests.engines.markov.models import agrees, repair_shop
from tests.engines.markov.test_builder import fork_join, tossing


def saved_words(system):
    _, memory, _ = in_one_block(system)
    return memory.block[memory.positions].tolist()


@pytest.mark.parametrize(
    "dtype",
    [tables.table(mode="i8", fixed={"low": "u4"}), record(mode="i8")],
    ids=["a field that nobody classified", "a table that nobody classified"],
)
def test_what_is_not_declared_otherwise_is_state(dtype):
    plain = lower(repair_shop([2], [1]).struct()).system
    before, after = np.zeros((2, 3), dtype)
    after["mode"][1] = 7
    assert saved_words(plain._replace(balks=before)) != saved_words(plain._replace(balks=after))


@pytest.mark.parametrize("dtype", [record(mode="f8"), record(mode="u1"), np.int32])
def test_state_that_cannot_be_saved_is_an_error(dtype):
    with pytest.raises(TypeError, match="must be i8"):
        in_one_block(lower(repair_shop([2], [1]).struct()).system._replace(balks=np.zeros(3, dtype)))


def markovian_networks():
    yield from (fork_join(3).struct(), tossing({}, {}, 1).struct())
    for seed in range(120):
        try:
            sn = feature_network(seed)[0].struct()
            sn.initial_state()
        except LineError:
            continue
        if not objection(sn):
            yield sn


def test_the_state_alone_decides_the_future():
    """A run is copied into a fresh system, but for the fields declared fixed or scratch. Both go on alike."""
    for sn in markovian_networks():
        lowered = lower(sn)
        run, twin = (NrmRun(lowered, np.random.default_rng(1)) for _ in range(2))
        run.advance(300)
        fresh = {}
        for name, table in run._system._asdict().items():
            if table is not None and name not in tables.BUFFERS:
                fresh[name] = getattr(lowered.system, name).copy()
                for field in table.dtype.names:
                    if field in tables.FIXED[table.dtype]:
                        assert np.array_equal(table[field], fresh[name][field]), (name, field)
                    elif field not in tables.SCRATCH[table.dtype] or name == "lines":
                        fresh[name][field] = table[field]
        twin._system = lowered.system.copy()._replace(**fresh, entries=run._system.entries.copy())
        twin._clocks, twin._frame = run._clocks._make(map(np.copy, run._clocks)), run._frame.copy()
        twin._rng.bit_generator.state = run._rng.bit_generator.state
        for each in run, twin:
            each.advance(300)
        assert saved_words(run._system) == saved_words(twin._system) and run.now == twin.now


def looping(again):
    """Jobs start at a station with Immediate service, pass it `again` with some chance, and then queue."""
    model = Network("loop")
    gate, router, queue, delay = (
        Delay(model, "Gate"),
        Router(model, "R"),
        Queue(model, "Q"),
        Delay(model, "D"),
    )
    jobs = ClosedClass(model, "Jobs", 3, gate)
    for station, law in (gate, Immediate()), (queue, HyperExp(0.3, 1, 4)), (delay, Exp(1)):
        station.set_service(jobs, law)
    routing = model.init_routing_matrix()
    for origin, target, chance in [
        (gate, router, 1), (router, gate, again), (router, queue, 1 - again), (queue, delay, 1),
        (delay, gate, 1),
    ]:  # fmt: skip
        routing.set(jobs, jobs, origin, target, chance)
    model.link(routing)
    return model


def test_a_loop_that_takes_no_time_changes_only_its_own_throughput():
    looped, plain = CTMC(looping(0.75)), CTMC(looping(0))
    agrees(looping(0.75), "tput", 0, 4 * plain.avg_tput()[0, 0])
    agrees(looping(0.75), "qlen", 1, plain.avg_qlen()[1, 0])
    assert len(looped.steady_state()) == len(plain.steady_state())
    times = np.array([0, 0.3, 2])
    assert looped._transient(times)[:, 0] == pytest.approx(plain._transient(times)[:, 0], rel=1e-9)
    for pair in (1, 0), (2, 0):
        assert np.array(looped.tagged_curve(pair)) == pytest.approx(np.array(plain.tagged_curve(pair)))


def routers(count, back):
    """Two queues in a cycle, the second with room for one job, and a row of routers before it."""
    model = Network("routers")
    first, second = Queue(model, "First"), Queue(model, "Second")
    row = [Router(model, f"R{index}") for index in range(count)]
    jobs = ClosedClass(model, "Jobs", 3, first)
    first.set_service(jobs, Exp(1)), second.set_service(jobs, Exp(2)), second.set_capacity(1)
    routing = model.init_routing_matrix()
    routing.set(jobs, jobs, first, row[0], 1), routing.set(jobs, jobs, second, first, 1)
    for router, following in zip(row, [*row[1:], row[0] if back else first], strict=True):
        routing.set(jobs, jobs, router, following, 0.99), routing.set(jobs, jobs, router, second, 0.01)
    model.link(routing)
    return model


def test_a_job_that_leaves_a_loop_for_a_full_station_is_served_again():
    agrees(routers(2, back=True), "qlen", 1, 1 / 3)


def test_one_move_may_make_any_number_of_choices():
    reaching = 1 - 0.99**300
    agrees(routers(300, back=False), "qlen", 1, reaching / (reaching + 2))


def test_jobs_that_jsq_keeps_in_a_loop_are_an_error():
    model = Network("trap")
    queue, gate = Queue(model, "Queue"), Delay(model, "Gate")
    jobs = ClosedClass(model, "Jobs", 2, queue)
    queue.set_service(jobs, Exp(1)), gate.set_service(jobs, Immediate())
    model.add_link(queue, gate), model.add_link(gate, gate), model.add_link(gate, queue)
    gate.set_routing(jobs, "JSQ")
    for solver in CTMC(model), SSA(model, samples=100, workers=1):
        with pytest.raises(InputError, match=r"jobs circle through node 'Gate' .* without taking time"):
            solver.avg()
