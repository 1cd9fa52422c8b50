"""One simulated run of a network under the Next Reaction Method."""

from math import inf
from typing import Any

import numpy as np

from pyline.checks import Floats, Ints
from pyline.engines.clocks import Clocks, fire_reactions, new_clocks, propensity_integrals, set_propensity
from pyline.engines.markov.choices import Rng
from pyline.engines.markov.layout import Lowered
from pyline.engines.markov.routing import note
from pyline.engines.markov.rules import fire, initialise, is_vanishing, settle_step
from pyline.engines.markov.speeds import propensity, station_speed
from pyline.engines.markov.tables import ENDLESS, NONE, PHASE, TRACE_ENTRY, System
from pyline.engines.runs import MOVE, Trace, horizon
from pyline.jit import cold, hot, kernel, record

MOST_INSTANT_STEPS = 10_000_000  # in a row; more are taken to go on for ever
_FRAME = record(origin="f8", horizon="f8")  # the clocks count from the origin, which moves at the horizon


@hot
def _settle(system: System, clocks: Clocks, now: float, rng: Rng) -> int:
    """Take all steps that take no time, recompute the propensities that changed, and return the status."""
    control, refreshed = system.control[0], NONE
    while is_vanishing(system, system.counters) and not control.status:
        settle_step(system, system.counters, now, rng)
        control.instant_steps = control.instant_steps + 1 if is_vanishing(system, system.counters) else 0
        if control.instant_steps > MOST_INSTANT_STEPS:
            control.status = ENDLESS
    for position in range(control.touched):
        index = system.touched[position]
        reaction = system.reactions[index]
        station, reaction.is_touched = system.stations[reaction.station], False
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
    return _settle(system, clocks, now, rng)


@hot
def _prepare(system: System, clocks: Clocks, rng: Rng, pair: int, jobs: int) -> int:
    """Settle what a short buffer interrupted, add initial jobs to a pair, and return how many."""
    added = 0
    while not _settle(system, clocks, clocks.tree[0], rng) and added < jobs:
        initialise(system, pair, rng)
        added += 1
    return added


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
    system: System, clocks: Clocks, frames: np.ndarray, rng: Rng, pair: int, events: int, until: float
) -> tuple[int, int]:
    """Fire reactions or, unless `pair` is NONE, add initial jobs to it. Return the count and the status."""
    frame, tree = frames[0], clocks.tree
    fired = _prepare(system, clocks, rng, pair, 0 if pair == NONE else events)
    while pair == NONE and not system.control[0].status:
        end = until - frame.origin
        more, status = fire_reactions(system, clocks, _effect, rng, events - fired, min(end, frame.horizon))
        fired += more
        if status or fired == events:
            return fired, status
        if tree[1] > end or tree[1] == inf:
            tree[0] = end if end < inf else _latest_change(system)
            return fired, 0
        _move_origin(system, clocks, frame, tree[1])
    return fired, system.control[0].status


class NrmRun:
    """A `engines.runs.Run` whose samples are arrivals, completions and phase changes."""

    def __init__(self, lowered: Lowered, rng: Rng) -> None:
        self._lowered, self._system, self._rows, self._rng = lowered, lowered.system.copy(), lowered.rows, rng
        rates = self._system.reactions["rate"]
        self._clocks = new_clocks(len(rates), rng)
        self._frame = np.zeros(1, _FRAME)
        self._frame["horizon"] = horizon((1 / rates[rates > 0]).tolist())
        for row, count in lowered.initial_steps:
            self._run(row, count, inf)

    def _run(self, pair: int, events: int, until: float) -> int:
        done = 0
        while True:
            more, status = _advance(
                self._system, self._clocks, self._frame, self._rng, pair, events - done, until
            )
            done += more
            if not status:
                return done
            if status == ENDLESS:
                raise self._lowered.endless(self._system, f"for over {MOST_INSTANT_STEPS:,} steps")
            self._system = self._system.grown()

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
        serves = reactions["kind"] == PHASE
        work = propensity_integrals(self._clocks)[serves] / reactions["rate"][serves]
        work = np.bincount(reactions["pair"][serves], work, len(pairs))
        return np.array([job_time, work, pairs["completions"], pairs["offered"]])[:, self._rows]
