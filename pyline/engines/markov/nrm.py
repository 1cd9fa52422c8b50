"""One simulated run of a network under the Next Reaction Method."""

from math import inf
from typing import Any

import numpy as np

from pyline.checks import Floats, Ints
from pyline.engines.clocks import Clocks, fire_reactions, new_clocks, propensity_integrals, set_propensity
from pyline.engines.markov.choices import Rng
from pyline.engines.markov.lowering import Lowered
from pyline.engines.markov.routing import note
from pyline.engines.markov.rules import fire, place
from pyline.engines.markov.speeds import propensity, station_speed
from pyline.engines.markov.tables import NONE, PHASE, TRACE_ENTRY, System
from pyline.engines.runs import MOVE, Trace, horizon
from pyline.jit import cold, hot, kernel, record

_FRAME = record(origin="f8", horizon="f8")  # the clocks count from the origin, which moves at the horizon


@hot
def _refresh(system: System, clocks: Clocks, now: float) -> int:
    """Recompute the propensities that the last change touched, and return the status."""
    control, refreshed = system.control[0], NONE
    for position in range(control.touched):
        index = system.touched[position]
        reaction = system.reactions[index]
        station = system.stations[reaction.station]
        if not station.coupled:
            set_propensity(clocks, index, reaction.rate * reaction.count, now)
        elif reaction.station != refreshed:
            refreshed, speed = reaction.station, station_speed(system, station)
            for other in range(station.first_reaction, station.last_reaction):
                set_propensity(clocks, other, propensity(system, system.reactions[other], speed), now)
    control.touched = 0
    return control.status


@hot
def _effect(system: System, clocks: Clocks, reaction: Any, now: float, rng: Rng) -> int:
    fire(system, reaction, now, rng)
    return _refresh(system, clocks, now)


@cold
def _move_origin(system: System, clocks: Clocks, frame: Any, now: float) -> None:
    """Call this time 0 from here on, so that short times keep their digits late in a run."""
    note(system, 0, MOVE, now)
    frame.origin += now
    for index in range(len(system.pairs)):
        system.pairs[index].since -= now
    for index in range(len(clocks.tree)):
        clocks.tree[index] -= now


@cold
def _latest_change(system: System) -> float:
    latest = 0.0
    for index in range(len(system.pairs)):
        latest = max(latest, system.pairs[index].since)
    return latest


@kernel
def _advance(
    system: System, clocks: Clocks, frames: np.ndarray, rng: Rng, placed: int, events: int, until: float
) -> tuple[int, int]:
    """Fire reactions or, if `placed` is a pair, add jobs to it. Return the count and the status."""
    frame, tree, fired = frames[0], clocks.tree, 0
    while placed == NONE:
        end = until - frame.origin
        more, status = fire_reactions(system, clocks, _effect, rng, events - fired, min(end, frame.horizon))
        fired += more
        if status or fired == events:
            return fired, status
        if tree[1] > end or tree[1] == inf:
            tree[0] = end if end < inf else _latest_change(system)
            return fired, 0
        _move_origin(system, clocks, frame, tree[1])
    for done in range(events):
        place(system, placed, rng)
        if _refresh(system, clocks, 0.0):
            return done + 1, 1
    return events, 0


class NrmRun:
    """A `engines.runs.Run` whose samples are arrivals, completions and phase changes."""

    def __init__(self, lowered: Lowered, rng: Rng) -> None:
        self._system, self._rows, self._rng = lowered.system.copy(), lowered.rows, rng
        self._clocks = new_clocks(len(self._system.reactions), rng)
        self._frame = np.zeros(1, _FRAME)
        self._frame["horizon"] = horizon((1 / self._system.reactions["rate"]).tolist())
        for row, count in lowered.placements:
            self._run(row, count, inf)

    def _run(self, placed: int, events: int, until: float) -> int:
        done, needs_room = 0, True
        while needs_room:
            more, needs_room = _advance(
                self._system, self._clocks, self._frame, self._rng, placed, events - done, until
            )
            done += more
            if needs_room:
                self._system = self._system.with_longer_lines()
        return done

    @property
    def now(self) -> float:
        return float(self._frame["origin"][0] + self._clocks.tree[0])

    def advance(self, samples: int, until: float = inf) -> int:
        return self._run(NONE, int(samples), float(until))

    def trace(self, samples: int, until: float = inf) -> tuple[int, Trace]:
        before, clocks, stream = self._system, self._clocks, self._rng.bit_generator.state
        length, origin = 2 * samples, float(self._frame["origin"][0])
        while True:  # Immediate stations add entries; if they overflow, repeat the stretch with more room
            self._system = before.copy()._replace(trace=np.empty(length, TRACE_ENTRY))
            self._clocks, self._rng.bit_generator.state = Clocks(*map(np.copy, clocks)), stream
            self._system.control["traced"], self._frame["origin"] = 0, origin
            done = self.advance(samples, until)
            length = int(self._system.control["traced"][0])
            if length <= len(self._system.trace):
                break
        entries = self._system.trace[:length]
        self._system = self._system._replace(trace=before.trace)
        self._system.control["traced"] = NONE
        return done, Trace.of(
            origin, entries["time"], np.argsort(self._rows)[entries["pair"]], entries["kind"]
        )

    def jobs(self) -> Ints:
        return self._system.pairs["jobs"][self._rows]

    def totals(self) -> Floats:
        pairs, reactions = self._system.pairs, self._system.reactions
        job_time = pairs["job_time"] + pairs["jobs"] * (self._clocks.tree[0] - pairs["since"])
        work = propensity_integrals(self._clocks) / reactions["rate"] * (reactions["kind"] == PHASE)
        work = np.bincount(reactions["pair"], work, len(pairs))
        return np.array([job_time, work, pairs["completions"], pairs["offered"]])[:, self._rows]
