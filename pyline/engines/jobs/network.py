"""A network on the job engine, as a `Run`."""

from functools import partial
from math import inf

import numpy as np

from pyline.checks import Floats, Ints
from pyline.engines import runs
from pyline.engines.jobs import layout, records
from pyline.engines.jobs.blocking import deadlocked
from pyline.engines.jobs.builder import LOWERINGS, Builder
from pyline.engines.jobs.engine import Engine
from pyline.engines.jobs.streams import is_modulated
from pyline.errors import InputError, UnsupportedError
from pyline.model import NetworkStruct
from pyline.model.disciplines import DISCIPLINES

MOST_FRUITLESS_EVENTS = 100_000_000

_TRACED = {
    records.JOINED: runs.ARRIVAL,
    records.SERVED: runs.DEPARTURE,
    records.EMITTED: runs.DEPARTURE,
    records.ABANDONED: runs.ABANDONMENT,
    records.MOVED: runs.MOVE,
}
_TRACE_KINDS = np.array([_TRACED.get(kind, -1) for kind in range(max(_TRACED) + 1)])


def objection(sn: NetworkStruct) -> str | None:
    """Name the first combination in the model that the engine cannot follow."""
    if problem := LOWERINGS.objection(sn):
        return problem
    for (station, jobclass), law in sn.laws.items():
        if is_modulated(law) and layout.needs_sizes(DISCIPLINES[sn.sched[station]]):
            under = f"under {sn.sched[station].name} scheduling {sn.where(station, jobclass)}"
            return f"MAP service, whose length is unknown until it starts, {under}"
        if sn.routes[sn.station_to_node[station], jobclass].to_all:
            return f"a fork that is also a station {sn.where(station)}"
        if law.mean == 0 and sn.njobs[jobclass] < inf and _may_be_held_back(sn, (station, jobclass)):
            return f"Immediate service {sn.where(station, jobclass)}, before a station that can be full"
    return None


def _may_be_held_back(sn: NetworkStruct, pair: tuple[int, int]) -> bool:
    return any(min(sn.cap[i], sn.classcap[i, r]) < inf for i, r in sn.station_routes[pair])


class JobRun:
    """One replication of a network. A sample is one service completion, at any station."""

    def __init__(self, sn: NetworkStruct, rng: np.random.Generator) -> None:
        if problem := objection(sn):
            raise UnsupportedError(f"pyline cannot simulate {problem}")
        build = Builder(sn, rng)
        self._sn, self._engine = sn, Engine(build, rng)
        self._engine.control["horizon"] = runs.horizon(build.mean_times)
        self._may_deadlock = records.HOLD in build.pairs["when_blocked"]
        initial = [(build.row((station, jobclass)), count) for station, jobclass, count in sn.initial_jobs()]
        self._engine.start_with(*np.array(initial, int).reshape(-1, 2).T)
        self._samples = 0
        self._readings: dict[str, tuple[float, int]] = {}  # each with the step at which it was first seen

    @property
    def now(self) -> float:
        return (self._engine.control["origin"] + self._engine.control["now"]).item()

    def advance(self, samples: int, until: float = inf) -> int:
        engine, before = self._engine, self._samples
        engine.run(float(until), before + samples, partial(self._check_progress, until))
        self._check_progress(until)
        # Simultaneous completions are never split, so the engine may be ahead of what was asked.
        self._samples = min(engine.services, before + samples)
        if self._samples < before + samples and until < inf:
            engine.control["now"] = max(until - engine.control["origin"], engine.control["now"])
        return self._samples - before

    def _check_progress(self, until: float) -> None:
        """Give up in a deadlock, if time stands still, or if completions do in a run that only they end."""
        if self._may_deadlock and (stations := deadlocked(self._engine.sim)):
            names = ", ".join(repr(self._sn.stationnames[station]) for station in stations)
            raise InputError(f"deadlock by time {self.now:g}: finished jobs at {names} will never have room")
        steps = self._engine.steps
        served = self._engine.services if until == inf else steps
        for problem, reading in (("no time has passed", self.now), ("no job has been served", served)):
            if problem not in self._readings or reading != self._readings[problem][0]:
                self._readings[problem] = reading, steps
            elif steps - self._readings[problem][1] > MOST_FRUITLESS_EVENTS:
                raise InputError(
                    f"{problem} in {MOST_FRUITLESS_EVENTS:,} events, at time {self.now:g}; "
                    "check that jobs can reach a server, and that not all their times are zero"
                )

    def trace(self, samples: int, until: float = inf) -> tuple[int, runs.Trace]:
        blocks, origin = [np.zeros(0, records.ENTRY)], self._engine.control["origin"].item()
        self._engine.log_to(lambda block: blocks.append(block.copy()), list(_TRACED))
        done = self.advance(samples, until)
        self._engine.stop_logging()
        log = layout.joined(*blocks)
        return done, runs.Trace.of(
            origin,
            log["time"],
            log["pair"].astype(int),
            _TRACE_KINDS[log["kind"]],
            log["time"] - log["entered"],
        )

    def jobs(self) -> Ints:
        return self._engine.sim.pairs["jobs"][: len(self._sn.laws)].copy()

    def totals(self) -> Floats:
        return self._engine.totals(len(self._sn.laws))
