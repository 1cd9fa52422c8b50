"""SSA's Next Reaction Method, the CTMC solver, and building models."""

from functools import partial, wraps

import pyline
from benchmarks.harness import Case, Units, import_line
from benchmarks.networks import cycle, tandem, warmed_jar


def completions_per_event(stations):
    """In a tandem, a job takes one arrival and one completion at each station."""
    return stations / (stations + 1)


def nrm(model, samples, share=1.0):
    def run():
        pyline.SSA(model, "nrm", samples=samples, seed=1).avg_table()
        return Units(samples * share)

    return run


def counted(work, count):
    @wraps(work)
    def run():
        work()
        return Units(count)

    return run


def nrm_cases(line):
    for stations, sched, classes in [
        (1, "FCFS", 1),
        (10, "FCFS", 1),
        (50, "FCFS", 1),
        (10, "PS", 1),
        (10, "PS", 50),
    ]:
        ours = nrm(tandem(pyline, stations, sched, classes), 10_000_000, completions_per_event(stations))
        ldes = partial(line.LDES, tandem(line, stations, sched, classes), samples=2_000_000, seed=1)
        yield Case(
            f"NRM per completion: {sched}, stations {stations}, classes {classes}",
            ours,
            {"LINE LDES": counted(lambda ldes=ldes: ldes().avg_table(), 2_000_000)},
            5 if classes == 1 else 2,
        )
    for stations in (1, 10, 50):  # the jar's NRM has only PS; it is fastest on short runs
        model, share, events = (
            tandem(pyline, stations),
            completions_per_event(stations),
            100_000 // (stations + 3),
        )
        jar = warmed_jar(model, "SSA", 150, method="nrm", samples=events, seed=1)
        name = f"NRM per completion: PS, stations {stations}"
        yield Case(name, nrm(model, 10_000_000, share), {"jar NRM": counted(jar, events * share)}, 10)
    small, large = (nrm(tandem(pyline, stations), 20_000_000) for stations in (10, 1000))
    yield Case("NRM, per event, 1,000 stations", large, {"pyline on 10 stations": small}, 1 / 3)


def solver_case(name, line, build, solver, target, jar_calls=300, **options):
    ours, theirs = build(pyline), build(line)
    peers = {"LINE": lambda: getattr(line, solver)(theirs, **options).avg_table()}
    if jar_calls is not None:
        settings = {name: float(value) if name == "cutoff" else value for name, value in options.items()}
        peers["jar"] = warmed_jar(ours, solver, jar_calls, **settings)
    return Case(name, lambda: getattr(pyline, solver)(ours, **options).avg_table(), peers, target)


def cases():
    line = import_line()
    yield solver_case("CTMC, 21 states", line, lambda lib: cycle(lib, 3, 5), "CTMC", 2)
    yield solver_case(
        "SSA, 3 stations, 10,000 samples",
        line,
        lambda lib: cycle(lib, 3, 5),
        "SSA",
        2,
        100,
        method="nrm",
        samples=10_000,
        seed=1,
    )
    yield solver_case("CTMC, open, cutoff 10", line, lambda lib: tandem(lib, 2), "CTMC", 2, cutoff=10)
    yield from nrm_cases(line)
    yield solver_case("CTMC, 9,880 states", line, lambda lib: cycle(lib, 4, 37), "CTMC", 20, None)
    for name, model in [("102,340", cycle(pyline, 4, 83)), ("1,086,008", cycle(pyline, 6, 39))]:
        yield Case(f"CTMC, {name} states", lambda model=model: pyline.CTMC(model).avg_table())
    for name, size in [("1,000 stations", (1000, "PS", 1)), ("10 stations, 50 classes", (10, "PS", 50))]:
        yield Case(
            f"Build and compile {name}",
            lambda size=size: tandem(pyline, *size).get_struct(),
            {"LINE": lambda size=size: tandem(line, *size).get_struct()},
        )
