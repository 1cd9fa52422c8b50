"""The job engine beside LINE's native LDES and Ciw, per completion, and on two cores beside one."""

from functools import partial

import ciw
import numpy as np

import pyline
from benchmarks.harness import Case, Units, import_line
from pyline import ggk

LOAD = 0.8
LINE_SAMPLES = 1_000_000  # enough to make the start of LINE's program a small part of its time
SIGMA = 0.8  # of lognormal sizes with mean 1


def tandem(library, stations=1, discipline="FCFS", servers=1, lognormal=False):
    model = library.Network("tandem")
    source = library.Source(model, "in")
    queues = [
        library.Queue(model, f"q{index}", library.SchedStrategy[discipline]) for index in range(stations)
    ]
    sink, jobs = library.Sink(model, "out"), library.OpenClass(model, "jobs")
    source.set_arrival(jobs, library.Exp(LOAD * servers))
    for queue in queues:
        queue.set_service(jobs, library.Lognormal(-(SIGMA**2) / 2, SIGMA) if lognormal else library.Exp(1))
        queue.set_number_of_servers(servers)
    model.link(library.Network.serial_routing(source, *queues, sink))
    return model


def ldes(library, model, samples, **options):
    library.LDES(model, samples=samples, verbose=False, **options).avg_table()
    return Units(samples * options.get("replications", 1))


def ciw_station(servers, jobs=10_000):
    ciw.seed(1)
    station = ciw.create_network(
        arrival_distributions=[ciw.dists.Exponential(LOAD * servers)],
        service_distributions=[ciw.dists.Lognormal(-(SIGMA**2) / 2, SIGMA)],
        number_of_servers=[servers],
    )
    ciw.Simulation(station).simulate_until_max_customers(jobs)
    return Units(jobs)


def replay(servers, jobs, discipline="FCFS"):
    """Draw a trace and replay it, as Ciw draws its own jobs."""
    rng = np.random.default_rng(1)
    arrivals = np.cumsum(rng.exponential(1 / (LOAD * servers), jobs))
    sizes = rng.lognormal(-(SIGMA**2) / 2, SIGMA, jobs)
    return Units(len(ggk.simulate(arrivals, sizes, servers, discipline).completion))


def cases():
    line = import_line()
    for name, settings, samples in [
        ("M/M/10", {"servers": 10}, LINE_SAMPLES),
        ("M/G/100", {"servers": 100, "lognormal": True}, LINE_SAMPLES),
        ("M/M/1 SRPT", {"discipline": "SRPT"}, LINE_SAMPLES),
        ("M/G/3 SRPT", {"discipline": "SRPT", "servers": 3, "lognormal": True}, LINE_SAMPLES),
        ("M/M/1 PS", {"discipline": "PS"}, LINE_SAMPLES),
        ("10 stations", {"stations": 10}, LINE_SAMPLES),
        ("100 stations", {"stations": 100}, LINE_SAMPLES),
        ("1,000 stations", {"stations": 1000}, LINE_SAMPLES),
        ("M/G/1, default run", {"lognormal": True}, 200_000),
        ("M/G/1, short run", {"lognormal": True}, 10_000),
    ]:
        ours, theirs = (
            partial(ldes, library, tandem(library, **settings), samples) for library in (pyline, line)
        )
        yield Case(
            f"LDES, {name}, per completion", ours, {"LINE LDES": theirs}, 3 if samples == LINE_SAMPLES else 2
        )
    for servers in 1, 10, 100:
        ours = partial(ldes, pyline, tandem(pyline, servers=servers, lognormal=True), LINE_SAMPLES)
        yield Case(f"LDES, M/G/{servers}, per job", ours, {"Ciw": partial(ciw_station, servers)}, 100)
    for jobs, target in (100, 2), (100_000, 100), (1_000_000, 100):
        peers = {"Ciw": partial(ciw_station, 10, min(jobs, 10_000))}
        yield Case(f"ggk.simulate, M/G/10, {jobs:,} jobs, per job", partial(replay, 10, jobs), peers, target)
    for discipline in "SRPT", "PS", "FB":
        yield Case(
            f"ggk.simulate, M/G/10 {discipline}, per job", partial(replay, 10, 10**6, discipline), target=None
        )
    for name, study in {
        "LDES, 8 replications": partial(
            ldes, pyline, tandem(pyline, servers=3, lognormal=True), 10**6, replications=8
        ),
        "ggk.sweep, 3 disciplines by 3 loads": partial(ggk.sweep, ["FCFS", "SRPT", "PS"], [0.5, 0.7, 0.9]),
    }.items():
        peers = {"one core": partial(study, workers=1)}
        yield Case(f"{name}, on two cores", partial(study, workers=2), peers, 1.7, wall_clock=True)
