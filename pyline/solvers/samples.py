"""Sample paths of a network."""

from __future__ import annotations

import dataclasses
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pyline import checks
from pyline.checks import Floats, Ints
from pyline.engines.output import observe
from pyline.engines.output.replications import seeds
from pyline.engines.runs import ARRIVAL, StartRun
from pyline.errors import LimitError
from pyline.model import NetworkStruct, Station
from pyline.solvers.base import Solver
from pyline.solvers.options import SolverOptions

MAX_PATH_CELLS = 250_000_000  # events x stations x classes
_KIND_NAMES = ("ARV", "DEP", "RENEGE")


class Event(NamedTuple):
    """A job joins ("ARV") or leaves ("DEP", "RENEGE") a node. Indices count from 1, as in LINE."""

    t: float
    node: int
    class_idx: int
    event: str


@dataclasses.dataclass(eq=False)
class SamplePath:
    """`state` holds from each time in `t` to the next: an array of times by classes, or one per station.

    The fields can also be read as items, with `states` for `state`.
    """

    t: Floats
    state: list[Ints] | Ints
    event_columns: tuple[np.ndarray, ...] = dataclasses.field(repr=False)  # time, node, class, kind
    isaggregate: bool = True

    @cached_property
    def event(self) -> list[Event]:
        rows = zip(*(column.tolist() for column in self.event_columns), strict=True)
        return [Event(time, node + 1, jobclass + 1, _KIND_NAMES[kind]) for time, node, jobclass, kind in rows]

    def at(self, station: int) -> SamplePath:
        return dataclasses.replace(self, state=self.state[station])

    def __getitem__(self, name: str) -> Any:
        return getattr(self, "state" if name == "states" else name)


class PathSolver(Solver):
    """A solver that also gives sample paths."""

    def _start_run(self) -> StartRun:
        raise self._lacks("sample paths", "CTMC or a simulator")

    def sample_sys_aggr(self, num_events: int | None = None) -> SamplePath:
        """One path from the initial state, with the jobs per class at every station."""
        self._python_only("sample paths")
        return _sample_path(self.sn, self._start_run(), self.options, num_events)

    def sample_aggr(self, node: Station, num_events: int | None = None) -> SamplePath:
        """The same path, with the state of one station."""
        return self.sample_sys_aggr(num_events).at(self._station(node))

    sample_sys, sample = sample_sys_aggr, sample_aggr


def _sample_path(
    sn: NetworkStruct, start: StartRun, options: SolverOptions, events: int | None
) -> SamplePath:
    """Simulate until there are `events` states, the initial one included, or nothing more can happen."""
    count = checks.count("num_events", (options.samples or 10_000) if events is None else events, 1)
    if count * sn.nstations * sn.nclasses > MAX_PATH_CELLS:
        raise LimitError(f"a sample path may hold up to {MAX_PATH_CELLS:,} counts; ask for fewer events")
    initial, trace = observe.path(start, seeds(options.seed, 1)[0], count - 1)
    all_stations, all_classes = np.array(list(sn.laws), int).reshape(-1, 2).T
    stations, classes = all_stations[trace.pair], all_classes[trace.pair]
    times, rows = np.unique(np.append(0.0, trace.time), return_inverse=True)
    state = np.zeros((sn.nstations, len(times), sn.nclasses), np.int64)
    state[all_stations, 0, all_classes] = initial
    np.add.at(state, (stations, rows[1:], classes), np.where(trace.kind == ARRIVAL, 1, -1))
    state[sn.is_source] = 0
    nodes = np.array(sn.station_to_node)[stations]
    return SamplePath(
        times, list(np.cumsum(state, axis=1, out=state)), (trace.time, nodes, classes, trace.kind)
    )
