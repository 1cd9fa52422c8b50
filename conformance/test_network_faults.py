"""Where LINE's network solvers are wrong. Each case is listed, with its proof, in networks.toml."""

import math

import numpy as np
import pytest

import pyline
from conformance.differences import agree, assert_agrees, known_differences
from conformance.line_models import MODELS, dispatcher, edited, repair_shop, single_queue
from conformance.line_process import LineFailure
from pyline.java import to_java
from pyline.java.solving import run_solver

SHORT, LONG = 1_500, 1_000_000  # samples: LINE's SSA is slow, and its faults are gross


def mm1(lib, arrival_rate, service_rate, **settings):
    return single_queue(lib, lib.Exp(arrival_rate), lib.Exp(service_rate), **settings)


def ssa(lib, model, method="default"):
    return lib.SSA(model, method=method, seed=1, samples=LONG if lib.__name__ == "pyline" else SHORT)


def ldes(lib, model):
    return lib.LDES(model, seed=1, samples=LONG if lib.__name__ == "pyline" else 200_000)


def at_queue(values):
    return float(np.asarray(values)[1, 0])


def size_based(strategy, arrival_rate=0.8, servers=1):
    return lambda lib: at_queue(
        ssa(lib, mm1(lib, arrival_rate, 1.0, strategy=strategy, servers=servers)).getAvgRespT()
    )


def leaky_routing(lib):
    model = mm1(lib, 0.5, 2.0)
    source, queue, sink = model.getNodes()
    (jobs,), routing = model.getClasses(), model.initRoutingMatrix()
    for origin, target, probability in [(source, queue, 1.0), (queue, queue, 0.4), (queue, sink, 0.4)]:
        routing.set(jobs, jobs, origin, target, probability)
    model.link(routing)
    return model


def router_after_reference(lib):
    return lib.Network.cluster_closed([2], [1.0], np.ones((1, 1)), [lib.SchedStrategy.PS])


def with_patience(lib, patience):
    return edited(mm1(lib, 1.0, 1.0), lambda queue, jobs: queue.setPatience(jobs, patience))


def one_job_each(lib):
    model = repair_shop(lib, 3, lib.Exp(2.0), "FCFS")
    model.initFromMarginal([[2], [1]])
    return model


def servers_and_factors(lib):
    model = repair_shop(lib, 4, lib.Exp(1.0), "FCFS", servers=2)
    return edited(model, lambda queue, _: queue.setLoadDependence(np.array([1, 1.5, 1.75, 1.75])))


def before_a_full_station(lib, rates):
    model = lib.Network("blocking")
    first, second = (lib.Queue(model, name, lib.SchedStrategy.FCFS) for name in ("First", "Second"))
    jobs = lib.ClosedClass(model, "Jobs", 3, first)
    first.setService(jobs, lib.Coxian(rates, [0.0, 1.0]))
    second.setService(jobs, lib.Exp(1.0))
    second.setCapacity(1)
    model.link(lib.Network.serialRouting(first, second))
    return lib.CTMC(model)


LINE_CASES = {
    **{f"SSA {name}": size_based(name) for name in ("SRPT", "PSJF", "FB", "LRPT", "SJF")},
    "SSA SRPT, two servers": size_based("SRPT", 1.6, servers=2),
    "SSA serial loses closed jobs": lambda lib: float(
        np.sum(ssa(lib, repair_shop(lib, 4, lib.Exp(1.0), capacity=2), "serial").getAvgQLen())
    ),
    "SSA exceeds a capacity": lambda lib: at_queue(
        ssa(lib, repair_shop(lib, 4, lib.Erlang(2.0, 2), "LCFSPR", capacity=2)).getAvgQLen()
    ),
    "NRM class capacity": lambda lib: at_queue(ssa(lib, MODELS["class capacity"](lib), "nrm").getAvgQLen()),
    "SSA at rate 1e9": lambda lib: at_queue(ssa(lib, mm1(lib, 5e8, 1e9)).getAvgQLen()),
    "LDES at rate 1e9": lambda lib: at_queue(ldes(lib, mm1(lib, 5e8, 1e9)).getAvgQLen()),
    "SSA at rate 1e-9": lambda lib: at_queue(ssa(lib, mm1(lib, 5e-10, 1e-9)).getAvgTput()),
    "LDES at rate 1e-9": lambda lib: at_queue(ldes(lib, mm1(lib, 5e-10, 1e-9)).getAvgTput()),
    "SSA overloaded": lambda lib: at_queue(ssa(lib, mm1(lib, 1.5, 1.0), "serial").getAvgUtil()),
    "SSA with a NaN rate": lambda lib: at_queue(ssa(lib, mm1(lib, 0.5, math.nan)).getAvgQLen()),
    "routing that sums to 0.8": lambda lib: at_queue(ssa(lib, leaky_routing(lib)).getAvgQLen()),
    "LDES LRPT": lambda lib: at_queue(ldes(lib, mm1(lib, 0.8, 1.0, strategy="LRPT")).getAvgRespT()),
    "NC open M/M/2": lambda lib: at_queue(lib.NC(mm1(lib, 3.0, 2.0, servers=2)).getAvgQLen()),
    "MVA from 21 jobs": lambda lib: at_queue(lib.MVA(repair_shop(lib, 21, lib.Exp(20.0))).getAvgQLen()),
    "CTMC default cutoff": lambda lib: at_queue(lib.CTMC(mm1(lib, 0.9, 1.0)).getAvgQLen()),
    "MVA system table": lambda lib: float(
        lib.MVA(router_after_reference(lib)).getAvgSysTable()["SysTput"][0]
    ),
    "SSA Det patience": lambda lib: at_queue(ssa(lib, with_patience(lib, lib.Det(1.0))).getAvgTput()),
    "CTMC Det patience": lambda lib: at_queue(lib.CTMC(with_patience(lib, lib.Det(1.0))).getAvgTput()),
    "MVA Det patience": lambda lib: at_queue(lib.MVA(with_patience(lib, lib.Det(1.0))).getAvgTput()),
    "LDES patience": lambda lib: at_queue(ldes(lib, with_patience(lib, lib.Exp(1.0))).getAvgQLen()),
    "LDES retrial": lambda lib: at_queue(
        ldes(
            lib, edited(mm1(lib, 0.5, 1.0), lambda queue, jobs: queue.setRetrial(jobs, lib.Exp(1.0)))
        ).getAvgQLen()
    ),
    "SSA NHPP": lambda lib: at_queue(
        ssa(lib, single_queue(lib, lib.NHPP([0.0, 1.0, 2.0], [1.0, 3.0]), lib.Exp(1.0), "INF")).getAvgQLen()
    ),
    "NC prob_sys_aggr": lambda lib: float(lib.NC(one_job_each(lib)).getProbSysAggr()),
    "NC prob": lambda lib: float(lib.NC(model := one_job_each(lib)).getProb(model.getNodeByName("Queue"))),
    "Util with servers and load dependence": lambda lib: at_queue(
        lib.CTMC(servers_and_factors(lib)).getAvgUtil()
    ),
    "MVA with servers and load dependence": lambda lib: at_queue(
        lib.MVA(servers_and_factors(lib)).getAvgTput()
    ),
    "a closed job meets a full station": lambda lib: [
        at_queue(before_a_full_station(lib, rates).getAvgTput()) for rates in ([1.0, 3.0], [3.0, 1.0])
    ],
    "Util of a blocked server": lambda lib: float(before_a_full_station(lib, [1.0, 3.0]).getAvgUtil()[0, 0]),
    "tandem with a zero demand": lambda lib: float(
        np.sum(lib.MVA(lib.Network.tandem_ps(np.array([0.5]), np.array([[1.0], [0.0]]))).getAvgQLen())
    ),
    "gallery_mm1_feedback": lambda lib: at_queue(lib.MVA(lib.gallery_mm1_feedback(0.25)).getAvgQLen()),
}


def in_line(case):
    import line_solver

    return case(line_solver)


def check(id, reference, ours, theirs):
    """Ours is the true value, and the reference's is not: a mended fault must leave the list."""
    entry = known_differences()[id, reference]
    assert_agrees(id, reference, ours, theirs, rtol=1e-8)
    assert not agree(theirs, entry.true_value, max(entry.rtol, 1e-8)), f"{reference} now gives {theirs}"


@pytest.mark.parametrize("id", LINE_CASES)
def test_faults_of_lines_python_edition(line, id):
    try:
        ours = LINE_CASES[id](pyline)
    except pyline.LineError as error:
        ours = type(error).__name__
    try:
        theirs = line.call(in_line, LINE_CASES[id])
    except LineFailure as failure:
        theirs = failure.kind
    check(id, "line-3.0.8.0", ours, theirs)


def two_small_rooms():
    model = pyline.Network.tandem_fcfs([1], [[1], [1]])
    for station in model.stations[1:]:
        station.set_capacity(1)
    return model


def two_delays():
    return pyline.Network.cyclic_ps_inf([3], [[1]], [[1], [1]])


def two_servers_and_factors():
    model = pyline.Network.cyclic_ps([3], [[1], [1]], S=[2, 1])
    model.stations[1].set_load_dependence([1, 1.5, 1.75])
    return model


MM13 = pyline.gallery_mm1k
ERLANG_PS = single_queue(pyline, pyline.Exp(0.5), pyline.Erlang(3, 3), "PS")
QLEN, UTIL = 0, 1
# The model, the solver and its method, the measure at the second station, and our solver if it is another.
JAR_CASES = {
    "NRM M/M/1/3": (lambda: mm1(pyline, 0.8, 1, strategy="PS", capacity=3), "SSA", "nrm", QLEN, "SSA"),
    "MVA M/M/1/3": (MM13, "MVA", "default", QLEN, "CTMC"),
    "CTMC M/M/1/3": (MM13, "CTMC", "default", UTIL, "CTMC"),
    "serial SSA M/M/1/3": (MM13, "SSA", "serial", UTIL, "SSA"),
    "MVA M/E3/1-PS": (ERLANG_PS.copy, "MVA", "default", QLEN, "MVA"),
    "serial SSA M/E3/1-PS": (ERLANG_PS.copy, "SSA", "serial", QLEN, "SSA"),
    "NRM E2/M/1-PS": (
        lambda: single_queue(pyline, pyline.Erlang(1, 2), pyline.Exp(1), "PS"), "SSA", "nrm", QLEN, "SSA"
    ),
    "NRM random routing": (lambda: dispatcher(pyline, "RAND"), "SSA", "nrm", QLEN, "SSA"),
    "CTMC two-server PS with phases": (
        lambda: repair_shop(pyline, 3, pyline.Erlang(2, 2), servers=2), "CTMC", "default", QLEN, "CTMC"
    ),
    "CTMC load dependence": (lambda: MODELS["load dependence"](pyline), "CTMC", "default", UTIL, "CTMC"),
    "MVA load dependence": (two_servers_and_factors, "MVA", "exact", QLEN, "MVA"),
    "MVA two delays": (two_delays, "MVA", "exact", QLEN, "MVA"),
    "CTMC losses between stations": (two_small_rooms, "CTMC", "default", QLEN, "CTMC"),
    "CTMC JSQ": (lambda: dispatcher(pyline, "JSQ"), "CTMC", "default", QLEN, "CTMC"),
}  # fmt: skip


def jar_case(id):
    build, name, method, measure, our_name = JAR_CASES[id]
    ours = getattr(pyline, our_name)(build(), method, seed=1, samples=LONG).avg()
    samples = 200_000 if method == "nrm" else SHORT
    theirs = run_solver(to_java(build()), name, method=method, seed=1, samples=samples, cutoff=3.0)
    return at_queue(ours[measure]), at_queue(theirs[measure])


@pytest.mark.parametrize("id", JAR_CASES)
def test_faults_of_the_jar(jar, id):
    ours, theirs = jar_case(id)
    if jar.generation.version == "2.0.40":
        check(id, "jar-2.0.40", ours, theirs)
    else:
        assert_agrees(id, "jar-2.0.40", ours, theirs, rtol=1e-8)
