"""Demand split into stretches of open hours, each of which starts afresh and is solved on its own."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from pyline.checks import Floats, Ints
from pyline.errors import LimitError
from pyline.staffing.demand import Demand, Flags
from pyline.staffing.study import Study
from pyline.staffing.units import DAY, SECOND

MOST_ERLANGS = 100_000
MOST_EVENTS = 5_000_000  # in one staffing interval
MOST_PATIENCE_TIMES = 100_000  # likewise; every place in the queue multiplies their cost


@dataclass(frozen=True, eq=False)
class Stretch:
    """Consecutive staffing intervals, in seconds from the first. Arrivals come in steps of constant rate."""

    intervals: Ints  # their rows in the table of results
    labels: list[str]
    edges: Floats
    step_edges: Floats
    arrival_rates: Floats
    service_rates: Floats
    start: str  # "empty", "steady" or "periodic"

    @property
    def first_steps(self) -> Ints:
        return np.searchsorted(self.step_edges, self.edges)

    @property
    def closes(self) -> bool:
        """Whether the last team must clear the queue. A cycle goes on, and so does a lone steady interval."""
        return self.start == "empty" or (self.start == "steady" and len(self.intervals) > 1)

    def integral(self, by_step: Floats) -> Floats:
        """Integrate a step function over each interval."""
        return np.add.reduceat(by_step * np.diff(self.step_edges), self.first_steps[:-1])


def earlier_cycle(stretch: Stretch, study: Study) -> tuple[Stretch, Study]:
    """Return the cycle that repeats up to a periodic start."""
    rates = stretch.arrival_rates * study.earlier_volume
    return replace(stretch, arrival_rates=rates), replace(study, earlier_volume=1.0)


def is_lone_interval(demand: Demand) -> bool:
    """Whether the demand is one interval's count of calls, as an Erlang calculator takes."""
    return demand.rate is None and not demand.begins[1:].any()


def closed_intervals(demand: Demand, study: Study) -> Flags:
    """Which staffing intervals are closed. A periodic start takes closed hours as hours without calls."""
    return (demand.by_sum(~demand.closed) == 0) & (study.start != "periodic")


def split(demand: Demand, study: Study, closed: Flags, halvings: int = 0) -> list[Stretch]:
    """Return the stretches between absent hours and `closed` intervals."""
    is_open = ~demand.by_row(closed)
    rows = np.flatnonzero(is_open)
    if not len(rows):
        return []
    groups = np.split(rows, np.flatnonzero(demand.take(rows).opens)[1:])
    span = demand.clock[-1] + demand.lengths[-1] - demand.clock[0]
    wraps = demand.calendar != "date" and demand.opens.sum() == 1 and span % DAY == 0
    if wraps and len(groups) > 1 and is_open[0] and is_open[-1] and study.start == "auto":
        groups = [np.concatenate([groups[-1], groups[0]]), *groups[1:-1]]  # open across midnight
    numbers, labels = np.cumsum(demand.begins) - 1, np.array([str(label) for label in demand.starts()])
    stretches = []
    for rows in groups:
        intervals, start = numbers[rows][demand.begins[rows]], _start(demand, study, rows, is_open.all())
        steps = _steps(demand, study, rows, halvings)
        stretches.append(Stretch(intervals, labels[intervals].tolist(), *steps, start))
        _check_size(stretches[-1], study)
    return stretches


def _steps(demand: Demand, study: Study, rows: Ints, halvings: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the edges of intervals and of steps, and each step's arrival rate and service rate."""
    row_edges = np.append(0, np.cumsum(demand.lengths[rows])) / SECOND
    step_edges, arrival_rates = row_edges, demand.calls[rows] / np.diff(row_edges)
    if demand.rate is not None:
        step_edges, arrival_rates = demand.rate.steps(row_edges, halvings)
    if study.aht is None and demand.handle_times is not None:
        service_rates = 1 / demand.handle_times[rows]
    else:
        service_rates = np.full(len(arrival_rates), 1 / (study.aht or 1))
    return row_edges[np.append(demand.begins[rows], True)], step_edges, arrival_rates, service_rates


def _start(demand: Demand, study: Study, rows: Ints, always_open: bool) -> str:
    if study.start != "auto":
        return study.start
    span = demand.clock[rows[-1]] + demand.lengths[rows[-1]] - demand.clock[rows[0]]
    if span >= DAY and always_open:
        return "steady" if span % DAY else "periodic"
    return "steady" if is_lone_interval(demand) else "empty"


def _check_size(stretch: Stretch, study: Study) -> None:
    horizon = stretch.edges[-1] if stretch.start == "empty" else np.inf
    loads = stretch.integral(stretch.arrival_rates * np.minimum(1 / stretch.service_rates, horizon))
    events = stretch.integral(stretch.arrival_rates + stretch.service_rates)
    for values, most, what in [
        (loads / np.diff(stretch.edges), MOST_ERLANGS, "erlangs of load"),
        (events, MOST_EVENTS, "calls or handle times"),
        (np.diff(stretch.edges) * study.abandon_rate, MOST_PATIENCE_TIMES, "patience times"),
    ]:
        if not values.max() <= most:
            where = stretch.labels[values.argmax()]
            raise LimitError(f"the interval at {where} has {values.max():,.0f} {what}; the limit is {most:,}")
