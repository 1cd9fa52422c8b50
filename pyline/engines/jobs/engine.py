"""Drives the compiled loop in short bursts, between which it gets rows, random values and an empty log."""

from collections.abc import Callable, Sequence
from math import inf, nan

import numpy as np

from pyline.checks import Floats, Ints
from pyline.engines.calendar import new_tree, set_due
from pyline.engines.jobs import records
from pyline.engines.jobs.draws import draw
from pyline.engines.jobs.layout import Layout, joined
from pyline.engines.jobs.loop import run_events
from pyline.engines.jobs.modes import begin_mode
from pyline.engines.jobs.records import NIL, UNLIMITED, Rows, Simulation
from pyline.engines.jobs.totals import read_totals
from pyline.engines.runs import Pacer
from pyline.errors import LimitError

MAX_JOBS_PRESENT = 2**24  # about 3 GB
FIRST_ROWS = 256
LOG_ROWS = 2**15

_UNKNOWN = {
    records.UNKNOWN_EVENT: "event",
    records.UNKNOWN_FAMILY: "station",
    records.UNKNOWN_ROUTING: "routing",
    records.UNKNOWN_ACTION: "action",
    records.UNKNOWN_LAW: "law",
}


def _grown(rows: Rows, size: int) -> Rows:
    bigger = np.zeros(size, rows.dtype)
    bigger.view(np.uint8)[: rows.nbytes] = rows.view(np.uint8)
    return bigger


class Engine:
    """One run, which takes over the arrays of a layout."""

    def __init__(self, layout: Layout, rng: np.random.Generator, start: float = 0.0) -> None:
        self._streams, self._rng, self._pacer = layout.streams, rng, Pacer()
        self._read_log: Callable[[Rows], None] | None = None
        self.loop: Callable[..., int] = run_events
        # The loop has three variants, since coupling switches features on too.
        coupling = layout.has_coupling or None
        features = layout.has_features or coupling
        self._switches = features, coupling
        stations, pairs, timers = layout.stations, layout.pairs, layout.list_timers()
        self._has_cohorts = records.MULTILEVEL in stations["family"]
        laws, numbers = layout.streams.close(layout.draws_per_step)
        control, calendar = np.zeros(1, records.CONTROL), new_tree(len(timers))
        self.control = control.view((np.void, control.dtype))[0]  # quicker to read than a record
        self.control["now"] = stations["clock"] = stations["updated"] = pairs["area_until"] = start
        self.control["horizon"], self.control["rows_per_step"] = inf, layout.rows_per_step
        jobs, nodes, cohorts = np.zeros(1, records.JOB), np.zeros(2, records.NODE), np.zeros(1, records.POOL)
        self.sim = Simulation(
            control, calendar, timers, stations, pairs, layout.links, laws, numbers, jobs, nodes,
            joined(*layout.pools), cohorts, np.zeros(0, records.ENTRY),
            layout.modes if features else None,
            layout.groups if coupling else None,
            layout.skills if coupling else None,
        )  # fmt: skip
        self._add_rows(FIRST_ROWS + layout.rows_per_step)
        for number, kind in enumerate(timers["kind"].tolist()):
            if kind == records.MODE_CHANGE:
                begin_mode(self.sim, number, rng, coupling)
                self._refill_streams()
            elif kind == records.ARRIVAL:
                law = laws[pairs["law"][timers["owner"][number]]]
                set_due(calendar, number, draw(control[0], numbers, law, rng))
                self._refill_streams()

    @property
    def steps(self) -> int:
        return int(self.control["steps"])

    @property
    def services(self) -> int:
        return int(self.control["services"])

    def start_with(self, pairs: Ints, counts: Ints) -> None:
        """Admit so many jobs at these pairs, in this order, before anything else happens. None balks."""
        total, control, sim = int(counts.sum()), self.control, self.sim
        if total == 0:
            return
        first = len(sim.jobs)
        self._add_rows(total)
        arriving = self.sim.jobs[first : first + total]  # the head of the free list, linked in order
        arriving["pair"] = np.repeat(pairs, counts)
        control["free"], arriving["next"][-1] = arriving["next"][-1], NIL
        control["free_rows"] -= total
        control["first_move"], control["last_move"], control["initial_jobs"] = first, first + total - 1, total
        np.add.at(sim.pairs["expected"], pairs, counts)
        np.add.at(sim.stations["expected"], sim.pairs["station"][pairs], counts)
        self.run(services=0)

    def totals(self, pairs: int) -> Floats:
        """`Run.totals` of the first so many pairs."""
        sim, totals = self.sim, np.empty((4, pairs))
        now = float(self.control["now"])
        read_totals(now, sim.stations, sim.pairs, sim.jobs, sim.nodes, sim.pools, sim.cohorts, totals)
        return totals

    def log_each_visit(self, visits: int) -> Rows:
        """Return a log whose nth row will say how the nth visit to a station ended."""
        self.sim = self.sim._replace(log=np.zeros(visits + 1, records.ENTRY))
        self.sim.log["kind"] = records.JOINED
        self.control["logs"], self.control["log_by_arrival"] = (1 << records.JOINED) - 1, True
        return self.sim.log[:visits]

    def log_to(self, read: Callable[[Rows], None], kinds: Sequence[int]) -> None:
        """From now on pass the entries of these kinds to `read`, a block at a time; the block is reused."""
        if len(self.sim.log) == 0:
            self.sim = self.sim._replace(log=np.zeros(LOG_ROWS, records.ENTRY))
        self._read_log = read
        self.control["logs"] = sum(1 << kind for kind in kinds)

    def stop_logging(self) -> None:
        self._read_log, self.control["logs"] = None, 0

    def run(
        self, until: float = inf, services: int = UNLIMITED, on_pause: Callable[[], None] = lambda: None
    ) -> None:
        """Run through a time, until so many services have ended in all, or until no event is left."""

        def burst(steps: int, until: float) -> int:
            last_step = self.steps + steps
            while True:
                status = self.loop(self.sim, self._rng, until, services, last_step, *self._switches)
                self._empty_log()
                if status == records.FINISHED:
                    return 0
                if status != records.PAUSED:
                    raise RuntimeError(f"the job engine has met an unknown kind of {_UNKNOWN[status]}")
                self._refill_buffers()
                if self.steps >= last_step:
                    on_pause()
                    return steps

        self._pacer.advance(burst, inf, until)

    def _refill_buffers(self) -> None:
        self._refill_streams()
        if self.control["free_rows"] < self.control["rows_per_step"]:
            self._add_rows(int(self.control["rows_per_step"]))
        self.control["paused"] = False

    def _empty_log(self) -> None:
        if self._read_log is not None:
            self._read_log(self.sim.log[: self.control["logged"]])
            self.control["logged"] = 0

    def _refill_streams(self) -> None:
        if self.control["streams_low"]:
            self._streams.refill(self.sim.laws, self.sim.numbers)
            self.control["streams_low"] = False

    def _add_rows(self, at_least: int) -> None:
        old = len(self.sim.jobs)
        if old + at_least > MAX_JOBS_PRESENT:
            raise LimitError(
                f"the simulation would hold over {MAX_JOBS_PRESENT:,} jobs at once; "
                "if a station is overloaded, give it a capacity or shorten the run"
            )
        size = min(max(2 * old, old + at_least), MAX_JOBS_PRESENT)
        jobs = _grown(self.sim.jobs, size)
        jobs["started"][old:] = nan
        jobs["next"][old:] = np.arange(old + 1, size + 1)
        jobs["next"][-1], self.control["free"] = self.control["free"], old
        self.control["free_rows"] += size - old
        cohorts = _grown(self.sim.cohorts, size) if self._has_cohorts else self.sim.cohorts
        self.sim = self.sim._replace(jobs=jobs, nodes=_grown(self.sim.nodes, 2 * size), cohorts=cohorts)
