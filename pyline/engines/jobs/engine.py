"""Drives the compiled loop in short bursts, between which it gets rows, random values and an empty log."""

from collections.abc import Callable, Sequence
from math import inf, nan

import numpy as np

from pyline.checks import Floats, Ints
from pyline.engines.calendar import new_tree, set_due
from pyline.engines.jobs import records
from pyline.engines.jobs.draws import draw
from pyline.engines.jobs.loop import run_events
from pyline.engines.jobs.records import NONE, UNLIMITED, Rows, Simulation
from pyline.engines.jobs.rows import SPARE_ROWS
from pyline.engines.jobs.supply import Supply
from pyline.engines.runs import Pacer
from pyline.errors import LimitError

MAX_JOBS_PRESENT = 2**24  # about 3 GB
FIRST_ROWS = 256
LOG_ROWS = 2**15


def _grown(rows: Rows, size: int) -> Rows:
    bigger = np.zeros(size, rows.dtype)
    bigger.view(np.uint8)[: rows.nbytes] = rows.view(np.uint8)
    return bigger


def _timers(stations: Rows, cells: Rows, sources: Sequence[tuple[int, bool]]) -> Rows:
    """List the timers in the order in which simultaneous events happen, and tell the stations theirs."""
    timers = [(records.COMPLETION, station, False) for station in range(len(stations))]
    has_alarms = (cells["patience_law"] != NONE) | (cells["retrial_law"] != NONE)
    for kind, field, owners in (
        (records.SHIFT, "shift_timer", np.flatnonzero(stations["shift_count"]).tolist()),
        (records.ALARM, "alarm_timer", sorted(set(cells["station"][has_alarms].tolist()))),
    ):
        for station in owners:
            stations[field][station] = len(timers)
            timers.append((kind, station, False))
    return np.array(timers + [(records.ARRIVAL, *source) for source in sources], records.TIMER)


class Engine:
    """One run. `sources` lists the cells that emit jobs, each with whether its law gives times or gaps."""

    def __init__(
        self,
        stations: Rows,
        cells: Rows,
        links: Rows,
        pools: Rows,
        sources: Sequence[tuple[int, bool]],
        supply: Supply,
        rng: np.random.Generator,
        start: float = 0.0,
        draws_per_event: int = 4,
    ) -> None:
        self._supply, self._rng, self._pacer = supply, rng, Pacer()
        self._read_log: Callable[[Rows], None] | None = None
        self._has_groups = bool((stations["family"] == records.TIED).any())
        self.loop: Callable[..., bool] = run_events
        laws, numbers = supply.close(draws_per_event)
        control, timers = np.zeros(1, records.CONTROL), _timers(stations, cells, sources)
        self.control = control.view((np.void, control.dtype))[0]  # quicker to read than a record
        self.control["now"] = stations["clock"] = stations["updated"] = cells["area_until"] = start
        self.control["horizon"] = inf
        calendar = new_tree(len(timers))
        for station in stations[stations["shift_count"] > 0]:
            set_due(calendar, station["shift_timer"], station["shift_time"])
        for number, (cell, _) in enumerate(sources, len(timers) - len(sources)):
            set_due(calendar, number, draw(control[0], numbers, laws[cells["law"][cell]], rng))
            self._refill(laws, numbers)
        jobs, nodes, groups = np.zeros(1, records.JOB), np.zeros(2, records.NODE), np.zeros(1, records.POOL)
        log = np.zeros(0, records.ENTRY)
        self.sim = Simulation(
            control, calendar, timers, stations, cells, links, laws, numbers, jobs, nodes, pools, groups, log
        )
        self._add_rows(FIRST_ROWS)

    @property
    def steps(self) -> int:
        return int(self.control["steps"])

    @property
    def services(self) -> int:
        return int(self.control["services"])

    def start_with(self, cells: Ints, counts: Ints) -> None:
        """Admit so many jobs at these cells, in this order, before anything else happens. None balks."""
        total, control, sim = int(counts.sum()), self.control, self.sim
        if total == 0:
            return
        first = len(sim.jobs)
        self._add_rows(total)
        arriving = self.sim.jobs[first : first + total]  # the head of the free list, linked in order
        arriving["cell"] = np.repeat(cells, counts)
        control["free"], arriving["following"][-1] = arriving["following"][-1], NONE
        control["free_rows"] -= total
        control["first_in_transit"], control["last_in_transit"] = first, first + total - 1
        np.add.at(sim.cells["expected"], cells, counts)
        np.add.at(sim.stations["expected"], sim.cells["station"][cells], counts)
        balking_ends = sim.cells["balking_end"].copy()
        sim.cells["balking_end"] = sim.cells["balking"]
        self.run(services=0)
        sim.cells["balking_end"] = balking_ends

    def log_each_visit(self, visits: int) -> Rows:
        """Return a log whose nth row will say how the nth visit to a station ended."""
        self.sim = self.sim._replace(log=np.zeros(visits + 1, records.ENTRY))
        self.sim.log["kind"] = records.JOINED
        self.control["logs"], self.control["log_by_serial"] = (1 << records.JOINED) - 1, True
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
            while self.loop(self.sim, self._rng, until, services, last_step):
                self._take_care()
                if self.steps >= last_step:
                    on_pause()
                    return steps
            self._empty_log()
            return 0

        self._pacer.advance(burst, inf, until)

    def _take_care(self) -> None:
        self._empty_log()
        self._refill(self.sim.laws, self.sim.numbers)
        if self.control["free_rows"] < SPARE_ROWS:
            self._add_rows(SPARE_ROWS)
        self.control["needs_care"] = False

    def _empty_log(self) -> None:
        if self._read_log is not None:
            self._read_log(self.sim.log[: self.control["logged"]])
            self.control["logged"] = 0

    def _refill(self, laws: Rows, numbers: Floats) -> None:
        if self.control["needs_refill"]:
            self._supply.refill(laws, numbers)
            self.control["needs_refill"] = False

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
        jobs["following"][old:] = np.arange(old + 1, size + 1)
        jobs["following"][-1], self.control["free"] = self.control["free"], old
        self.control["free_rows"] += size - old
        groups = _grown(self.sim.groups, size) if self._has_groups else self.sim.groups
        self.sim = self.sim._replace(jobs=jobs, nodes=_grown(self.sim.nodes, 2 * size), groups=groups)
