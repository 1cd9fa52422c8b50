"""How often the simulators' 95% intervals hold the true mean, over many seeds.

Run `python -m benchmarks.coverage`, with `--write` to put the table in docs/performance.md.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.__main__ import write_table
from pyline import (
    JMT,
    LDES,
    MMPP2,
    MVA,
    SSA,
    ClosedClass,
    Delay,
    Exp,
    HyperExp,
    Lognormal,
    Network,
    OpenClass,
    Pareto,
    Queue,
    Sink,
    Source,
    ggk,
)
from pyline.api.qsys import qsys_mapm1

HEADER = (
    "| Model | Run | Covered | Unbounded | Covered, of the bounded | Median half-width | Median samples |\n"
    + "|---" * 7
    + "|"
)
H2 = HyperExp.fit_mean_and_scv(1, 10)
LOGNORMAL = Lognormal.fit_mean_and_scv(1, 10)
PARETO = Pareto(2.5, 0.6)  # mean 1
SHORT = {"samples": 200_000}


class Row(NamedTuple):
    model: str
    run: str
    truth: float
    simulate: Callable[[int], tuple[float, float, int]]  # from a seed to the mean, half-width and samples


def station(arrivals, service, discipline="FCFS"):
    model = Network("station")
    source, queue, sink = Source(model, "in"), Queue(model, "queue", discipline), Sink(model, "out")
    jobs = OpenClass(model, "jobs")
    source.set_arrival(jobs, arrivals)
    queue.set_service(jobs, service)
    model.link(Network.serial_routing(source, queue, sink))
    return model


def parting(chance):
    """Three closed jobs, each of which ends up at the last queue with this chance, or else at the other."""
    model = Network("parting")
    start, other, last = Delay(model, "start"), Queue(model, "other"), Queue(model, "last")
    jobs = ClosedClass(model, "jobs", 3, start)
    routing = model.init_routing_matrix()
    for queue, share in (other, 1 - chance), (last, chance):
        queue.set_service(jobs, Exp(1))
        routing.set(jobs, jobs, start, queue, share)
        routing.set(jobs, jobs, queue, queue, 1)
    start.set_service(jobs, Exp(1))
    model.link(routing)
    return model


def pollaczek_khinchine(load, service):
    """The mean number in an M/G/1 queue whose mean service time is 1."""
    return load + load**2 * service.moment(2) / (2 * (1 - load))


def queue_length(solver, model, options, seed):
    """At the last station."""
    run = solver(model, seed=seed, verbose=False, **options)
    return run.avg_qlen()[-1, 0], run.half_widths()["QLen"][-1, 0], run.sample_count()


def swept(load, service, seed):
    """The mean response time."""
    row = ggk.sweep("FCFS", load, sizes=service, seed=seed).table.iloc[0]
    return row["mean_response"], row["mean_response_hw"], 10 * row["jobs"]


def models() -> Iterator[tuple[str, Network, float]]:
    for name, load, service in [
        ("M/M/1", 0.5, Exp(1)),
        ("M/M/1", 0.95, Exp(1)),
        ("M/M/1", 0.99, Exp(1)),
        ("M/H2/1, SCV 10", 0.8, H2),
        ("M/H2/1, SCV 10", 0.95, H2),
        ("M/lognormal/1, SCV 10", 0.8, LOGNORMAL),
        ("M/Pareto/1, shape 2.5", 0.7, PARETO),
    ]:
        yield f"{name}, load {load}", station(Exp(load), service), pollaczek_khinchine(load, service)
    yield "M/Pareto/1-PS, shape 1.5, load 0.7", station(Exp(0.7), Pareto(1.5, 1 / 3), "PS"), 0.7 / 0.3
    bursts = MMPP2(0.3, 1.3, 0.002, 0.002)
    truth = qsys_mapm1(bursts.D0, bursts.D1, 1).meanQueueLength
    yield "MMPP/M/1, long bursts, load 0.8", station(bursts, Exp(1)), truth
    cycle = Network.cyclicPs([10_000], [[1], [1.1], [1]])
    yield "10,000 jobs in a cycle of 3", cycle, MVA(cycle, verbose=False).avg_qlen()[-1, 0]


def rows() -> Iterator[Row]:
    for name, model, truth in models():
        runs = [("LDES", LDES, {}), ("LDES, 200,000", LDES, SHORT)]
        if name.endswith("0.99"):  # just long enough to count as settled
            runs.append(("LDES, 400,000", LDES, {"samples": 400_000}))
        if "nrm" in SSA(model, samples=1000, verbose=False).result.method:
            runs.append(("SSA, 200,000", SSA, SHORT))
        for run, solver, options in runs:
            yield Row(name, run, truth, partial(queue_length, solver, model, options))
    heavy, truth = station(Exp(0.95), H2), pollaczek_khinchine(0.95, H2)
    for run, solver, options in ("SSA, to 20%", SSA, {}), ("JMT, to 20%", JMT, {"confint": 0.95}):
        simulate = partial(queue_length, solver, heavy, {"precision": 0.2, **options})
        yield Row("M/H2/1, SCV 10, load 0.95", run, truth, simulate)
    yield Row("Several steady states", "LDES", 0.9, partial(queue_length, LDES, parting(0.3), {}))
    for name, load, service in [
        ("M/M/1", 0.8, Exp(1)),
        ("M/H2/1, SCV 10", 0.9, H2),
        ("M/Pareto/1, shape 2.5", 0.7, PARETO),
    ]:
        truth = pollaczek_khinchine(load, service) / load
        yield Row(f"{name}, load {load}", "sweep", truth, partial(swept, load, service))


def measured(row: Row, seeds: int) -> str:
    means, widths, samples = np.array([row.simulate(seed) for seed in range(seeds)]).T
    is_covered, is_bounded = abs(means - row.truth) <= widths, widths < np.inf
    cells = [row.model, row.run, str(is_covered.sum()), str(seeds - is_bounded.sum()), "", ""]
    if is_bounded.any():
        cells[4] = f"{is_covered[is_bounded].mean():.0%}"
        cells[5] = f"{np.median(widths[is_bounded]) / row.truth:.1%}"
    return f"| {' | '.join(cells)} | {np.median(samples):,.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.coverage", description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("-k", default="", metavar="TEXT", help="only the rows whose name contains TEXT")
    choice.add_argument("--write", action="store_true", help="put the table in docs/performance.md")
    arguments = parser.parse_args()
    lines = [f"Of {arguments.seeds} seeds:\n\n{HEADER}"]
    print(lines[0])
    for row in rows():
        if arguments.k in f"{row.model} {row.run}":
            lines.append(measured(row, arguments.seeds))
            print(lines[-1], flush=True)
    if arguments.write:
        write_table("coverage", "\n".join(lines))


if __name__ == "__main__":
    main()
