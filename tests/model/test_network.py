"""The modelling language: its spellings, its routing forms, its tables and its errors."""

import pickle
import subprocess
import sys
from math import inf, nan

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pyline import (
    CTMC,
    ClassSwitch,
    ClosedClass,
    Delay,
    Det,
    Exp,
    Network,
    OpenClass,
    Queue,
    Router,
    Sink,
    Source,
    tget,
)
from pyline.errors import InputError, UnsupportedError
from pyline.model.stability import unstable_queues
from tests.engines.markov.models import dispatcher, open_queue, repair_shop


def test_the_star_import_is_light_and_changes_no_global_state():
    script = (
        "import sys, warnings, numpy\n"
        "state = lambda: (list(sys.path), list(warnings.filters), numpy.get_printoptions())\n"
        "before = state()\n"
        "from pyline import *\n"
        "assert state() == before\n"
        "print(sorted({'numba', 'pandas', 'scipy', 'matplotlib', 'jpype', 'line_solver'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_every_spelling_reaches_the_same_name():
    model = repair_shop([2], [1.0], servers=2)
    solver, queue = CTMC(model), model.stations[1]
    for spelling in ("getAvgTable", "get_avg_table", "avgTable", "GetAvgTable", "avgT", "aT"):
        assert getattr(solver, spelling) == solver.avg_table
    assert solver.get_avg_q_len == solver.getAvgQLen == solver.avg_qlen
    assert queue.numberOfServers == queue.getNumberOfServers() == 2
    assert (queue.get_index(), queue.get_index0(), model.getNodeIndex(queue)) == (2, 1, 2)
    assert Exp.fitMean(2).getRate() == 0.5
    assert "avgTable" in dir(solver)
    with pytest.raises(AttributeError, match="avg_tables"):
        solver.avg_tables()


def test_assigning_under_another_spelling_changes_the_same_value():
    model = repair_shop([2], [1.0])
    model.stations[1].numberOfServers = 2
    assert model.struct().nservers[1] == 2


def feedback_model():
    model = Network("feedback")
    source, queue, sink = Source(model, "Source"), Queue(model, "Queue"), Sink(model, "Sink")
    jobs = OpenClass(model, "Jobs")
    source.set_arrival(jobs, Exp(0.5))
    queue.set_service(jobs, Exp(2))
    return model, source, queue, sink, jobs


MATRIX = [[0, 1, 0], [0, 0.5, 0.5], [0, 0, 0]]


@pytest.mark.parametrize("form", ["matrix", "nested", "dict", "item", "cell", "set", "links"])
def test_routing_forms_agree(form):
    model, source, queue, sink, jobs = feedback_model()
    routing = {"matrix": MATRIX, "nested": [[MATRIX]], "dict": {(jobs, jobs): MATRIX}}.get(form)
    routing = routing or model.init_routing_matrix()
    if form == "item":
        routing[jobs] = np.array(MATRIX)
    elif form == "cell":
        routing[0][0] = MATRIX
    elif form == "set":
        routing.add_route(jobs, source, queue)
        routing.set(jobs, jobs, queue, queue, 0.5)
        routing.set(jobs, queue, sink, 0.5)
    elif form == "links":
        for origin, target in [(source, queue), (queue, queue), (queue, sink)]:
            model.add_link(origin, target)
    model.link(routing)
    row = tget(CTMC(model).avg_table(), "Queue", "Jobs").iloc[0]
    assert_allclose(row[["QLen", "RespT", "ResidT", "Tput"]].tolist(), [1, 1, 2, 1], rtol=1e-8)


def switching_model():
    model = Network("switching")
    delay, queue = Delay(model, "D"), Queue(model, "Q", "PS")
    first, second = ClosedClass(model, "A", 2, delay), ClosedClass(model, "B", 0, delay)
    routing = model.init_routing_matrix()
    for before, after, rate in [(first, second, 1.0), (second, first, 3.0)]:
        delay.set_service(before, Exp(1))
        queue.set_service(before, Exp(rate))
        routing.set(before, before, delay, queue, 1)
        routing.set(before, after, queue, delay, 1)
    model.link(routing)
    model.relink(routing)
    return model


def test_switching_on_a_link_adds_one_node_and_joins_the_classes_in_a_chain():
    model = switching_model()
    assert model.node_names() == ["D", "Q", "CS_Q_to_D"]
    solver = CTMC(model)
    assert_allclose(solver.avg_residt(), solver.avg_respt() / 2)
    assert_allclose(solver.avg_chain_table()["QLen"].sum(), 2)
    system = solver.avg_sys_table().iloc[0]
    assert_allclose(system["SysRespT"] * system["SysTput"], 2)
    nodes = solver.avg_node_table()
    assert_allclose(nodes["Tput"], system["SysTput"] / 2)
    assert len(nodes) == 6


def test_the_table_prints_and_indexes_like_lines():
    model = open_queue([1.0], [3.0], capacity=1)
    table = CTMC(model).avg_table()
    assert [line.split() for line in str(table).splitlines()] == [
        ["Station", "JobClass", "QLen", "Util", "RespT", "ResidT", "ArvR", "Tput"],
        ["Source", "C0", "0", "0", "0", "0", "0", "1"],
        ["Queue", "C0", "0.25", "0.25", "0.33333", "0.33333", "1", "0.75"],
    ]
    assert table[model.stations[1], model.classes[0]].index.tolist() == [1]
    assert table[table["Util"] > 0]["Station"].tolist() == table.tail(1)["Station"].tolist() == ["Queue"]


def test_names_stay_text_in_a_notebook():
    model = repair_shop([1], [1.0])
    model.stations[1].name = "<script>"
    assert "&lt;script&gt;" in CTMC(model).avg_table()._repr_html_()


def test_a_solver_keeps_its_result_until_it_is_reset():
    model = repair_shop([1], [1.0])
    solver = CTMC(model).run_analyzer()
    model.stations[1].set_service(model.classes[0], Exp(3))
    assert_allclose(solver.avg_qlen()[1], 0.5)
    solver.reset()
    assert_allclose(solver.avg_qlen()[1], 0.25)


def test_a_model_pickles_and_copies():
    model = switching_model()
    for twin in (pickle.loads(pickle.dumps(model)), model.copy()):
        assert twin.struct().routes == model.struct().routes
        assert twin.node_by_name("Q").model is twin


def test_bad_models_name_the_node_and_class():
    model, source, queue, sink, jobs = feedback_model()

    def assert_refused(routing, message):
        model.link(routing)
        with pytest.raises(InputError, match=message):
            model.struct()

    assert_refused([[0, 1, 0], [0, 0.4, 0.4]], "at node 'Queue', class 'Jobs' sum to 0.8, not 1")
    assert_refused([[0, 1, 0]], "no route onward at node 'Queue', class 'Jobs'")
    assert_refused([[0, 1, 0], [0, 1, 0]], "at node 'Queue', class 'Jobs' can never reach a Sink")
    assert_refused([[0, 1, 0], [1, 0, 0]], "at node 'Queue', class 'Jobs' leads into a Source")
    idle = Queue(model, "Idle")
    assert_refused(Network.serial_routing(source, idle, sink), "at node 'Idle', class 'Jobs', but no service")
    switch = ClassSwitch(model, "Switch", [[0.5]])
    assert_refused(Network.serial_routing(source, switch, sink), "at node 'Switch', class 'Jobs' sum to 0.5")
    for rate in (nan, -1.0):
        with pytest.raises(InputError, match="rate"):
            queue.set_service(jobs, Exp(rate))
    with pytest.raises(InputError, match="service of class 'Jobs' at node 'Queue'"):
        queue.set_service(jobs, 2.0)
    with pytest.raises(InputError, match="servers at node 'Queue'"):
        queue.set_number_of_servers(1.5)
    with pytest.raises(InputError, match="already has a node named 'Queue'"):
        Queue(model, "Queue")
    with pytest.raises(InputError, match="not a class of this network"):
        queue.set_service(feedback_model()[4], Exp(1))
    with pytest.raises(UnsupportedError, match="POLLING"):
        Queue(model, "Polled", "POLLING")


def test_closed_jobs_cannot_be_lost():
    model = repair_shop([2], [1.0])
    delay, queue = model.stations
    model.link(Network.serial_routing(delay, queue, Sink(model, "Sink")))
    with pytest.raises(InputError, match="closed jobs would be lost at node 'Sink'"):
        model.struct()
    router = Router(model, "Router")
    routing = model.init_routing_matrix()
    routing.add_route(model.classes[0], delay, router, router)
    model.link(routing)
    with pytest.raises(InputError, match="circle for ever"):
        model.struct()


def test_the_initial_state_respects_populations_and_capacities():
    model = repair_shop([5], [1.0])
    model.stations[0].set_capacity(3)
    assert model.struct().initial_state().ravel().tolist() == [3, 2]
    model.init_from_marginal([1, 1])
    with pytest.raises(InputError, match=r"place 2 jobs .* population is 5"):
        model.struct().initial_state()


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (open_queue([1.0], [1.0]), [True]),
        (open_queue([0.999], [1.0]), [False]),
        (open_queue([Det(1)], [Det(1)]), [False]),
        (open_queue([5.0], [1.0], capacity=9), [False]),
        (open_queue([5.0], [1.0], servers=inf), [False]),
        (open_queue([0.6, 0.6], [1.0, 1.0]), [True, True]),
        (open_queue([0.6, 0.6], [1.0, 1.0], "HOL", priorities=[1, 0]), [True, False]),
        (open_queue([0.3, 0.9], [1.0, 1.0], "GPS"), [False, True]),
    ],
)
def test_which_queues_are_provably_unstable(model, expected):
    assert unstable_queues(model.struct())[1].tolist() == expected


@pytest.mark.parametrize(("arrival", "expected"), [(3.1, True), (2.9, False)])
def test_jsq_is_unstable_only_past_the_sum_of_its_rates(arrival, expected):
    model = dispatcher("JSQ", (1.0, 2.0), arrival, capacity=inf)
    assert unstable_queues(model.struct())[1:, 0].tolist() == [expected] * 2


def test_the_struct_is_reused_until_any_edit():
    model = switching_model()
    (delay, queue), jobs = model.stations, model.classes[0]
    edits = [
        lambda: queue.set_service(jobs, Exp(9)),
        lambda: queue.set_load_dependence([1, 2]),
        lambda: queue.set_load_dependence([1, 3]),
        lambda: (delay.set_prob_routing(jobs, queue, 0.5), delay.set_prob_routing(jobs, delay, 0.5)),
        lambda: setattr(jobs, "population", 5),
        lambda: Router(model, "Unused"),
        lambda: model.init_from_marginal([[4, 0], [1, 0]]),
    ]
    for edit in edits:
        before = model.struct()
        assert model.struct() is before
        edit()
        assert model.struct() is not before
