"""Demand from counts of calls by interval."""

from __future__ import annotations

import dataclasses
import re

import numpy as np

from pyline.checks import Floats, Ints
from pyline.errors import InputError
from pyline.lazy import pd
from pyline.numerics.piecewise import expand_ranges
from pyline.staffing import units
from pyline.staffing.demand import Demand, Flags, check_rows
from pyline.staffing.inputs import cells, names
from pyline.staffing.inputs.columns import DAILY
from pyline.staffing.inputs.table import Table
from pyline.staffing.inputs.timeline import find_gaps, put_in_order, read_times, usual_step
from pyline.staffing.units import DAY


def read_intervals(table: Table, default_length: int | None) -> Demand:
    timeline, steady, interval = put_in_order(table, read_times(table))
    step = usual_step(steady) or default_length or 0
    is_daily = timeline.calendar != "time" and not (timeline.lengths.any() or (timeline.clock % DAY).any())
    if is_daily and not 0 < step < DAY:
        raise InputError(f"{table.name} has {DAILY}")
    clock = timeline.clock
    lengths = timeline.lengths = np.where(timeline.lengths > 0, timeline.lengths, step)
    cells.refuse(timeline.column, lengths == 0, "is the only interval, of unknown length: give --interval")
    counts = _counts(table, lengths[interval])
    opens, holes = find_gaps(table, timeline, steady)
    for row in np.flatnonzero(holes)[:1] if table.layout.missing in (None, "error") else ():
        raise InputError(
            f"{timeline.where(row)}: the intervals from {timeline.label((clock + lengths)[row - 1])} to "
            f"{timeline.label(clock[row])} are missing. Add them, or give --missing zero or --missing closed"
        )
    calls = np.nansum(counts, axis=0)
    _refuse_totals(table, calls, interval)
    closed = np.bincount(interval, ~np.isnan(counts).all(axis=0)) == 0
    demand = Demand(
        clock, lengths, np.bincount(interval, calls).astype(float), opens | holes, lengths > 0, closed,
        table.optional("handle", lambda: _handle_times(table, calls, interval)), timeline.calendar,
        stated_closed=closed,
    )  # fmt: skip
    if table.layout.missing == "zero":
        demand = _filled(demand, np.where(holes[1:], np.diff(steady) - lengths[:-1], 0), opens)
    return demand.with_closed_hours().across_midnight()


def _counts(table: Table, lengths: Ints) -> list[Floats]:
    """Return each column of calls, with NaN where the service is closed."""
    counts: list[Floats] = []
    columns = table.columns("calls")
    for column in columns:  # reports leave a further column, such as abandoned calls, blank for none
        counts.append(table.numbers(column, ("closed", *(cells.BLANKS if counts else ()))))
        if unit := table.layout.unit.get(column.name):
            counts[-1] *= lengths / units.nanoseconds("the unit of calls", re.sub(r"^(?=\D)", "1", unit))
    if len(columns) == 1 and names.has(name := str(columns[0].name), "answered answer handled acd"):
        table.notes.append(f"column {name!r} is used as the calls offered, which it may understate")
    return counts


def _refuse_totals(table: Table, calls: Floats, interval: Ints) -> None:
    """Stop at a queue whose name ends in "total", or that always has the calls of all the others."""
    is_sum = np.isclose(2 * calls, np.bincount(interval, calls)[interval])
    for column in (column for column in table.columns("queue") if column.name not in table.layout.where):
        queues = pd.Series(calls).groupby(column.astype(str).to_numpy())
        for queue, counts in queues if len(queues) > 1 else ():
            is_no_chance = min(len(queues), counts.nunique()) > 2
            is_suspect = is_no_chance or (counts.any() and names.has(queue, "total all overall summary"))
            if re.search(r"(?i)\btotals?:?$", queue) or (is_suspect and is_sum[counts.index].all()):
                problem = "has {}, which may be a total. List the queues to add up with --where queue=A,B"
                cells.refuse(column, column.astype(str) == queue, problem)


def _handle_times(table: Table, calls: Floats, interval: Ints) -> Floats | None:
    """Return the mean of each interval. Where there are no calls, the latest one carries on."""
    columns = table.columns("handle")
    times = table.total_duration("handle")
    cells.refuse(columns[0], (calls > 0) & (times == 0), "has calls but no handle time")
    texts = [cell for cell in columns[0].unique() if isinstance(cell, str) and ":" in cell]
    has_unit = table.layout.time_unit or columns[0].name in table.layout.unit
    if texts and not has_unit and all(re.fullmatch(r"0?0:[0-2]\d", text) for text in texts):
        problem = "has {}, which may be mm:ss or hh:mm. Give --time-unit m or --time-unit h"
        cells.refuse(columns[0], times == times.max(), problem)
    weights = np.where(np.bincount(interval, calls)[interval] > 0, calls, times > 0)
    totals = np.bincount(interval, weights)
    if not totals.any():
        return None
    means = np.bincount(interval, times * (weights / np.where(totals, totals, 1)[interval]))
    return pd.Series(means).where(totals > 0).ffill().bfill().to_numpy()


def _filled(demand: Demand, holes: Ints, opens: Flags) -> Demand:
    """Fill each hole, given by its length, with rows that have no calls and are as long as the row before."""
    copies = 1 + np.append(-(-holes // demand.lengths[:-1]), 0)
    check_rows(copies.sum())
    rows, copy = expand_ranges(np.zeros_like(copies), copies)
    filled, elapsed = demand.take(rows), copy * demand.lengths[rows]
    return dataclasses.replace(
        filled,
        clock=filled.clock + elapsed,
        lengths=np.minimum(filled.lengths, (demand.lengths + np.append(holes, 0))[rows] - elapsed),
        calls=filled.calls * (copy == 0),
        opens=opens[rows] & (copy == 0),
    )
