"""LDES: discrete-event simulation of individual jobs."""

from __future__ import annotations

from functools import partial
from typing import Any, Unpack

from pyline import checks, stubs
from pyline.engines.jobs.network import JobRun, objection
from pyline.errors import InputError
from pyline.model import NetworkStruct
from pyline.solvers.options import SolverOptions
from pyline.solvers.simulation import AtLeast, Engine, Simulator

SYNONYMS = {"events": "samples", "numthreads": "workers"}


class LDESOptions(SolverOptions):
    """`SolverOptions` with LDES's default run length. `events` sets `samples`, and `numthreads` `workers`."""

    def __init__(self, **options: Unpack[stubs.Options]) -> None:
        defaults: stubs.Options = {"samples": AtLeast(200_000)}
        super().__init__(**(defaults | options))

    def __setattr__(self, spelling: str, value: Any) -> None:
        name = SYNONYMS.get(spelling)
        if name is None or value is not None:
            super().__setattr__(name or spelling, value)

    __setitem__ = __setattr__


class LDES(Simulator):
    """Simulates any network, job by job. `samples` counts service completions, summed over the stations.

    Without `samples` it takes 200,000, and more until the run has settled. With a `precision`, or with
    `samples=None`, it also goes on until every mean is that precise.

    >>> from pyline.distributions import Det, Exp
    >>> from pyline.model import Network, OpenClass, Queue, Sink, Source
    >>> model = Network("M/D/1")
    >>> source, queue, sink = Source(model, "In"), Queue(model, "Desk"), Sink(model, "Out")
    >>> jobs = OpenClass(model, "Jobs")
    >>> source.set_arrival(jobs, Exp(0.5))
    >>> queue.set_service(jobs, Det(1))
    >>> model.link(Network.serial_routing(source, queue, sink))
    >>> print(f"{LDES(model, verbose=False).avg_respt()[1, 0]:.1f}")
    1.5
    """

    name = "LDES"

    @classmethod
    def default_options(cls) -> SolverOptions:
        return LDESOptions(**cls.defaults)

    @classmethod
    def _objection(cls, sn: NetworkStruct) -> str | None:
        return objection(sn)

    def _numbered_station(self, number: Any) -> int:
        node, stations = checks.count("node", number), self.sn.node_to_station
        if node >= len(stations) or stations[node] < 0:
            raise InputError(f"LDES counts all nodes from 0, and node {node} is not a station")
        return stations[node]

    def _engine(self, follows_jobs: bool = False) -> Engine:
        return Engine("jobs", lambda sn: partial(JobRun, sn))
