"""MVA, NC and FLD, and the product-form algorithms behind them."""

from functools import partial

import numpy as np

import pyline
from benchmarks.harness import Case, import_line
from benchmarks.networks import cycle, tandem, warmed_jar
from pyline.api import pfqn


def with_servers(lib, servers, **shape):
    model = cycle(lib, **shape)
    model.get_stations()[1].set_number_of_servers(servers)
    return model


def erlang_tandem(lib):
    model = tandem(lib, 3, "FCFS")
    for queue in model.get_stations()[1:]:
        queue.set_service(model.get_classes()[0], lib.Erlang(2.0, 2))
    return model


def solver_case(line, name, solver, build, target=2, jar_calls=2000, in_line=True, ours_by=None, **options):
    """Each library returns the six arrays of means for a model that is already built.

    `ours_by` names the approximation that is like the peers' default, where pyline's default does more.
    """
    ours, peers = build(pyline), {}
    if in_line:
        theirs = build(line)
        peers["LINE"] = lambda: getattr(line, solver)(theirs, **options).getAvg()
    if jar_calls is not None:
        peers["jar"] = warmed_jar(ours, getattr(pyline, solver).name, jar_calls, **options)

    def solve():
        return getattr(pyline, solver)(ours, ours_by, **options).avg()

    solve.warm_calls = jar_calls or 0  # small solves stay in plain Python until a loop repays loading numba
    return Case(f"{solver}, {name}", solve, peers, target)


def solver_cases(line):
    case, small = partial(solver_case, line), partial(cycle, stations=3, population=10)
    pooled = partial(with_servers, servers=4, stations=3, population=5, classes=2)
    # LINE's NC takes over ten seconds on these closed models, a hundred times as long as the jar's.
    for solver, peers in ("MVA", {}), ("NC", {"jar_calls": 3, "in_line": False}):
        yield case("3 stations, 10 jobs", solver, small, **peers)
        yield case("4 servers, 2 classes of 5", solver, pooled, **peers)
        yield case("3 open queues", solver, partial(tandem, stations=3))
    yield case("QNA, 3 open Erlang queues", "MVA", erlang_tandem, jar_calls=500, ours_by="qna")
    unlike = partial(cycle, stations=3, population=5, classes=2, sched="FCFS")
    yield case("Linearizer, FCFS, 2 unlike classes of 5", "MVA", unlike, jar_calls=500, ours_by="lin")
    # LINE's exact method is faster than the jar's. With 20 jobs in each class, both take over half a minute.
    few, many = (partial(cycle, stations=10, population=jobs, classes=4) for jobs in (7, 20))
    yield case("exact, 10 stations, 4 classes of 7", "MVA", few, 5, None, method="exact")
    yield case("exact, 10 stations, 4 classes of 20", "MVA", many, None, None, False, method="exact")
    yield case("Linearizer, 10 stations, 4 classes of 20", "MVA", many, jar_calls=50, method="lin")
    yield case("1,000 stations, 100 jobs", "MVA", partial(cycle, stations=1000, population=100), 2, None)
    yield case(
        "50 classes of 5", "MVA", partial(cycle, stations=10, population=5, classes=50), None, None, False
    )
    yield case("3 stations, 10 jobs", "FLD", small, jar_calls=200)
    yield case("plain fluid, 3 stations, 10 jobs", "FLD", small, jar_calls=200, method="closing")
    yield case("10 stations, 4 classes of 20", "FLD", many, jar_calls=1, in_line=False)
    yield case("1,000 stations", "FLD", partial(cycle, stations=1000, population=5000), None, None, False)


def sweep(lib, count):
    return [lib.MVA(cycle(lib, 3, 1 + jobs % 20)).avg_table() for jobs in range(count)]


def population_sweep(count):
    model = cycle(pyline, 3, 1)
    for step in range(count):
        model.get_classes()[0].set_number_of_jobs(1 + step % 20)
        pyline.MVA(model).avg()


def function_cases(line):
    from line_solver.api import pfqn as theirs

    generator = np.random.default_rng(1)
    for name, stations, jobs in [
        ("mva", 3, [10]),
        ("mva", 10, [8] * 3),
        ("ca", 10, [8] * 3),
        ("bs", 10, [50] * 5),
    ]:
        arguments = generator.random((stations, len(jobs))), np.array(jobs), np.ones(len(jobs))
        ours, peer = (partial(getattr(module, f"pfqn_{name}"), *arguments) for module in (pfqn, theirs))
        ours.warm_calls = 3000 if stations == 3 else 10
        yield Case(f"pfqn_{name}, {stations} stations, population {jobs}", ours, {"LINE": peer})


def cases():
    line = import_line()
    yield from solver_cases(line)
    yield Case(
        "20 small models built, solved and tabulated",
        partial(sweep, pyline, 20),
        {"LINE": partial(sweep, line, 20)},
    )
    yield Case("10,000 small solves in a loop", partial(population_sweep, 10_000))
    yield from function_cases(line)
