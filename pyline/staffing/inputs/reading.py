"""Reading a file of calls, and saying how it was read."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from pyline import stubs
from pyline.staffing import units
from pyline.staffing.demand import Demand
from pyline.staffing.inputs import cells
from pyline.staffing.inputs.call_log import read_call_log
from pyline.staffing.inputs.columns import find_demand
from pyline.staffing.inputs.inference import read_table
from pyline.staffing.inputs.intervals import read_intervals
from pyline.staffing.inputs.layout import Layout, as_layout
from pyline.staffing.inputs.sources import open_source
from pyline.staffing.inputs.table import Skipped, Table


@dataclass(frozen=True)
class Reading:
    """How a file was read: its `demand`, whole `layout`, what was `skipped`, and a one-line `summary`."""

    demand: Demand
    layout: Layout
    skipped: tuple[Skipped, ...]
    summary: str

    def __str__(self) -> str:
        parts = {"Layout": [*self.layout.options()], "Skipped": self.skipped, "Notes": self.demand.notes}
        lists = ("\n  ".join([f"{title}:", *map(str, items)]) for title, items in parts.items() if items)
        return "\n".join([self.summary, *lists])


def inspect(source: Any, *, interval: Any = None, **options: Unpack[stubs.LayoutOptions]) -> Reading:
    """Read a file as `read_demand` does, and return the `Reading` that accounts for all of it."""
    length = None if interval is None else units.nanoseconds("interval", interval)
    layout = as_layout(**options)
    table = read_table(open_source(source, layout), layout, find_demand)
    if table.layout.shape == "calls":
        demand = read_call_log(table, length or 15 * units.MINUTE)
    else:
        demand = read_intervals(table, length)
    summary = table.finish(_content(table, demand), table.layout.map)
    demand = dataclasses.replace(demand, notes=tuple(table.notes))
    return Reading(demand, table.layout, tuple(table.skipped), summary)


def read_demand(
    source: Any,
    *,
    interval: Any = None,
    days: Any = None,
    average: str | bool | None = None,
    **options: Unpack[stubs.LayoutOptions],
) -> Demand:
    """Read calls over time from a CSV, TSV or xlsx file, or from a DataFrame.

    Args:
        interval: the length of a staffing interval; by default that of a row, or 15m for a call log.
        days: the days to keep, such as "mon", "mon-fri" or "2024-01-01..2024-01-31".
        average: "day" (or True) for one mean day, "weekday" for one for each weekday.
        options: any parts of a `Layout`. Also `layout`, a whole one or just its shape; `column`, the column
            of calls; and `dates`, which is "day-first", "month-first" or "year-first".
    """
    demand = inspect(source, interval=interval, **options).demand
    if days is not None:
        demand = demand.on_days(days)
    if average:
        demand = demand.averaged("day" if average is True else average)
    return demand if interval is None else demand.by_interval(interval)


def _content(table: Table, demand: Demand) -> str:
    text = "a log of " * (table.layout.shape == "calls") + demand.description()
    if demand.handle_times is not None and demand.calls.any():
        mean = np.average(demand.handle_times, weights=demand.calls)
        text += f", mean handle time {units.duration_text(round(mean, 1))}"
    for column in table.columns("queue"):
        if len(queues := column.unique()) > 1:
            text += f", adding up {len(queues)} queues ({', '.join(map(cells.shown, queues[:5]))})"
    return text
