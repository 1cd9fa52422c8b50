"""Every formula of `api.qsys` beside LINE 3.0.8, and under its Java name beside the jar."""

import inspect
import math
import time
from functools import partial

import numpy as np

import java_ref
from benchmarks.harness import Case, Units, best_time, import_line
from conformance.qsys import java_calls
from conformance.qsys.catalogue import CATALOGUE
from conformance.qsys.recorded import RECORDED, mol_arguments
from pyline.api import qsys
from pyline.distributions import NHPP, Lognormal
from pyline.java import jvm

PEER = "LINE 3.0.8"
SEED = 11  # not one that the tests use
ARRAY_SIZE, LOOP_SIZE = 100_000, 2000
MOL_CASES = (
    "sin-exp-1",
    "sin-exp-1-empty-delay",
    "sin-lognormal-cv1",
    "sin-det-1",
    "steps-exp-300-empty",
    "const-pareto1.5",
)


def target_for(seconds):
    """5x where LINE takes over a millisecond, 2x over 50 µs, and none below that."""
    return 5.0 if seconds > 1e-3 else 2.0 if seconds > 50e-6 else None


def beside_line(line, label, name, *args, target=None, **kwargs):
    ours, theirs = (partial(getattr(module, name), *args, **kwargs) for module in (qsys, line))
    return Case(
        label, ours, {PEER: theirs}, target or target_for(best_time(theirs, time.process_time, rounds=1))
    )


def leading_numbers(name, arguments):
    """Split arguments into those that callers pass by position and the rest."""
    rest, leading = dict(arguments), []
    for parameter in inspect.signature(getattr(qsys, name)).parameters:
        if parameter not in rest:
            break
        leading.append(rest.pop(parameter))
    return leading, rest


def single_calls(line):
    for name, entry in CATALOGUE.items():
        for label, arguments in ((name, entry.arguments(SEED)), (f"{name}, ten times the size", entry.large)):
            if arguments is not None:
                leading, rest = leading_numbers(name, arguments)
                yield beside_line(line, label, name, *leading, **rest)


def over_arrays(line):
    """A sweep over the first rate or load, against a loop over a sample of the same inputs."""
    for name, entry in CATALOGUE.items():
        if entry.broadcasts:
            values, _ = leading_numbers(name, entry.arguments(SEED))
            swept = 1 if name.startswith("erlang") else 0
            values[swept] = values[swept] * np.linspace(0.8, 1, ARRAY_SIZE)
            sample = values[swept][:: ARRAY_SIZE // LOOP_SIZE].tolist()
            rows = [(*values[:swept], value, *values[swept + 1 :]) for value in sample]

            def ours(function=getattr(qsys, name), values=values):  # noqa: B008
                function(*values)
                return Units(ARRAY_SIZE)

            def loop(function=getattr(line, name), rows=rows):  # noqa: B008
                return Units(len([function(*row) for row in rows]))

            yield Case(f"{name}, per input of {ARRAY_SIZE:,}", ours, {PEER: loop}, 30.0)


def erlang_and_mol(line):
    yield beside_line(line, "Erlang B, 100 servers", "erlang_b", 100, 90.0)
    yield beside_line(line, "Erlang B, 10,000 servers", "erlang_b", 10_000, 9900.0)
    for case in RECORDED["mol"]:
        if case["name"] in MOL_CASES:
            arguments = list(mol_arguments(case))
            arguments[4] = np.linspace(0, case["times"][-1], 1000)
            yield beside_line(
                line, f"MOL, 1,000 times, {case['name']}", "qsys_mtgs0_mol", *arguments, target=20.0
            )
    day, law = np.linspace(0, 24, 1000), Lognormal(-3.0, 0.8)
    by_point = lambda t: 100 + 20 * math.sin(t), lambda x: math.exp(-x), 1.0, 100, day[::20]
    yield beside_line(line, "MOL, 50 times, scalar callables", "qsys_mtgs0_mol", *by_point)
    schedule = NHPP(np.arange(97) / 4, np.random.default_rng(SEED).uniform(500, 1500, 96))
    yield Case(
        "MOL, 1,000 times, 96 steps and a distribution",
        partial(qsys.qsys_mtgs0_mol, schedule, law, None, 80, day, 0.0),
        {PEER: partial(line.qsys_mtgs0_mol, schedule.rate_at, law.ccdf, law.mean, 80, day, 0.0)},
        20.0,
    )


def java_names():
    try:
        jvm.find_jvm()
    except jvm.JavaUnavailableError:
        return
    java_ref.use_jar()
    jar = jvm.start()
    for name in java_calls.IN_OLD_JAR:
        arguments = java_calls.java_arguments(name, SEED)
        ours, theirs = (
            lambda method=method, arguments=arguments: method(*arguments).W
            for method in (java_calls.our_method(name), java_calls.their_method(jar, name))
        )
        yield Case(
            f"{name.capitalize()}.{name}",
            ours,
            {"jar": theirs},
            target_for(best_time(theirs, time.process_time)),
        )


def cases():
    import_line()
    from line_solver.api import qsys as line

    yield from erlang_and_mol(line)
    yield from single_calls(line)
    yield from over_arrays(line)
    yield from java_names()
