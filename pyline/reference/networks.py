"""Building the queueing networks of the reference models, and watching them for a set time."""

from collections.abc import Callable, Sequence
from functools import partial
from math import inf
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats, Ints
from pyline.distributions import Distribution, Exp
from pyline.engines.jobs.network import JobRun
from pyline.engines.markov.lowering import lower
from pyline.engines.markov.nrm import NrmRun
from pyline.engines.output.replications import generator, run_all, seeds
from pyline.engines.runs import COMPLETIONS, JOB_TIME, WORK, Pacer, StartRun
from pyline.errors import InputError
from pyline.model import Network, OpenClass, Queue, SchedStrategy, Sink, Source
from pyline.reference.cases import Settings

NRM, JOBS = "SSA, NRM", "LDES, job by job"


class Observed(NamedTuple):
    """[replications, stations] arrays, per unit of time after the warm-up. A Source is station 0."""

    present: Floats
    in_service: Floats
    completions: Floats
    final: Ints  # the jobs present at the end

    def per_arrival(self, rates: Floats) -> Floats:
        if not self.completions[:, 0].all():
            raise InputError("run_length is too short: a replication saw no arrival")
        return rates / self.completions[:, 0]


def one_station(
    arrivals: Distribution,
    service: Distribution,
    servers: float = 1,
    discipline: SchedStrategy = SchedStrategy.FCFS,
    capacity: float = inf,
    patience: Distribution | None = None,
) -> Network:
    model = Network("Reference")
    source, queue, sink = Source(model, "Source"), Queue(model, "Queue", discipline), Sink(model, "Sink")
    jobs = OpenClass(model, "Jobs")
    source.set_arrival(jobs, arrivals)
    queue.set_service(jobs, service)
    queue.set_number_of_servers(servers)
    queue.set_capacity(capacity)
    if patience is not None:
        queue.set_patience(jobs, patience)
    model.link(Network.serial_routing(source, queue, sink))
    return model


def jackson(arrival_rate: float, rates: Sequence[float], servers: Sequence[int], routing: Floats) -> Network:
    """Jobs enter at the first station, move as `routing` says, and otherwise leave."""
    model = Network("Reference")
    source = Source(model, "Source")
    stations = [Queue(model, f"Station{number}") for number in range(1, len(rates) + 1)]
    sink, jobs = Sink(model, "Sink"), OpenClass(model, "Jobs")
    source.set_arrival(jobs, Exp(arrival_rate))
    links = model.init_routing_matrix()
    links.set(jobs, jobs, source, stations[0], 1.0)
    for station, rate, count, row in zip(stations, rates, servers, routing, strict=True):
        station.set_service(jobs, Exp(rate))
        station.set_number_of_servers(count)
        for target, probability in zip([*stations, sink], [*row, 1 - row.sum()], strict=True):
            links.set(jobs, jobs, station, target, probability)
    model.link(links)
    return model


def measured(
    build: Callable[[], Network],
    engine: str,
    quantity: Callable[[Observed], Floats | Ints],
    settings: Settings,
) -> Floats | Ints:
    """The quantity in each replication."""
    sn = build().struct()
    start = partial(NrmRun, lower(sn)) if engine == NRM else partial(JobRun, sn)
    runs = run_all(partial(_watch, start, settings), seeds(settings.seed, settings.replications or 1))
    return quantity(Observed(*np.stack(runs, axis=1)))


def _watch(start: StartRun, settings: Settings, seed: np.random.SeedSequence) -> Floats:
    run, pacer, totals = start(generator(seed)), Pacer(), []
    for time in settings.span:
        pacer.advance(run.advance, inf, time)
        totals.append(run.totals()[[JOB_TIME, WORK, COMPLETIONS]])
    return np.vstack([(totals[1] - totals[0]) / settings.run_length, run.jobs()])
