"""Plans that users bring: reading them, and laying them over demand."""

from __future__ import annotations

import dataclasses
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from pyline import checks, stubs
from pyline.checks import Ints
from pyline.errors import InputError
from pyline.lazy import pd
from pyline.staffing.demand import Demand, check_rows
from pyline.staffing.inputs import calendars, cells, names
from pyline.staffing.inputs.columns import Columns, NoTableError
from pyline.staffing.inputs.inference import read_table
from pyline.staffing.inputs.layout import as_layout
from pyline.staffing.inputs.sources import open_source
from pyline.staffing.inputs.timeline import put_in_order, read_times
from pyline.staffing.units import DAY, MINUTE, WEEK, counted

JSON_FORMAT = "pyline-staffing"
JSON_VERSION = 1
MOST_AGENTS = 10_000_000


@dataclass(frozen=True, eq=False)
class Schedule:
    """Agents on duty by clock time, in true order."""

    clock: Ints
    lengths: Ints
    agents: Ints
    calendar: str
    scheduled: Ints

    @property
    def shrinkage(self) -> float:
        """The least shrinkage that any interval shows."""
        return 1 - float((self.agents / np.maximum(self.scheduled, 1)).max()) if self.agents.any() else 0.0


def read_plan(source: Any, **options: Unpack[stubs.LayoutOptions]) -> pd.DataFrame:
    """Read a plan from CSV, TSV, xlsx or JSON into the columns start, agents, scheduled and minutes.

    The options are those of `read_demand` for a file's layout. The roles include agents and scheduled.
    """
    schedule = read_schedule(source, **options)
    starts = calendars.labels(schedule.clock, schedule.calendar)
    team = {"agents": schedule.agents, "scheduled": schedule.scheduled}
    return pd.DataFrame({"start": starts, **team, "minutes": schedule.lengths / MINUTE})


def read_schedule(origin: Any, **options: Any) -> Schedule:
    layout = as_layout(**options)
    if isinstance(origin, (str, os.PathLike)) and Path(origin).suffix.lower() == ".json":
        source = dataclasses.replace(open_source(_json_rows(Path(origin)), layout), name=str(origin))
    else:
        source = open_source(origin, layout)
    table = read_table(source, layout, _find_plan)
    timeline, steady, interval = put_in_order(table, read_times(table))
    agents, scheduled = (
        np.bincount(interval, sum(map(table.numbers, table.columns(role)), np.zeros(len(interval))))
        for role in ("agents", "scheduled")
    )
    is_faulty = ((agents % 1 > 0) | (agents > MOST_AGENTS))[interval]
    cells.refuse(table.columns("agents")[0], is_faulty, "must be a whole number of agents, not {}")
    lengths = np.where(timeline.lengths > 0, timeline.lengths, np.diff(steady).min(initial=DAY))
    for index in np.flatnonzero(np.diff(steady) < lengths[:-1] - 1000)[:1]:
        raise InputError(f"{timeline.where(index + 1)} starts before the interval above it ends")
    table.finish(f"a plan of {counted(len(agents), 'interval')}", table.layout.map)
    on_duty, on_roster = (team.astype(np.int64) for team in (agents, np.maximum(np.ceil(scheduled), agents)))
    return Schedule(timeline.clock, lengths, on_duty, timeline.calendar, on_roster)


def _json_rows(path: Path) -> pd.DataFrame:
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"cannot read {path} as JSON: {error}") from None
    if not isinstance(content, dict) or content.get("format") != JSON_FORMAT:
        raise InputError(f'{path} is not a plan: it lacks "format": "{JSON_FORMAT}"')
    if (version := content.get("version")) != JSON_VERSION:
        raise InputError(f"{path} has format version {version!r}; this release reads {JSON_VERSION}")
    rows = content.get("rows")
    if not isinstance(rows, list) or not rows or not all(isinstance(row, dict) for row in rows):
        raise InputError(f'{path} must hold a list of objects under "rows"')
    return pd.DataFrame(rows, dtype=object)


def _find_plan(columns: Columns) -> None:
    if not columns.clock:
        raise NoTableError(f"{columns.label} needs a row for each interval, with its start")
    columns.shape = "long"
    columns.map_lengths()
    columns.settle("scheduled", [name for name in columns.free() if names.has(name, "scheduled")][:1])
    free = columns.free(("number", "text"))
    staff = [name for name in free if names.has(name, "agents staff servers duty positions beds required")]
    unnamed = [name for name in free if name.startswith("column ")]
    columns.settle("agents", columns.named("agents") or staff or unnamed)
    if not columns.map["agents"]:
        known = ", ".join(map(repr, columns.sample))
        raise NoTableError(f"{columns.label} needs one column named agents; it has {known}")


def lay_over(demand: Demand, plan: Any) -> tuple[Demand, Ints]:
    """Return the demand in the plan's intervals, and the agents in each.

    `plan` is a file, a table, one number, or one number for each staffing interval of `demand`.
    """
    intervals = int(demand.begins.sum())
    if isinstance(plan, pd.DataFrame) and {"start", "agents"} <= set(plan) and len(plan) == intervals:
        minutes = demand.by_sum(demand.lengths) / MINUTE
        same_lengths = np.array_equal(plan.get("minutes", minutes), minutes)
        if same_lengths and np.array_equal(plan["start"].to_numpy(), demand.starts()):
            plan = plan["agents"].to_numpy()
    if isinstance(plan, (str, os.PathLike, pd.DataFrame)):
        return _lay_schedule(demand, read_schedule(plan))
    agents = checks.array("plan", plan, ndim=1, minimum=0)
    if np.ndim(plan) and len(agents) != intervals:
        raise InputError(
            f"the plan has {len(agents)} numbers of agents, but the demand has {intervals} intervals"
        )
    for index in np.flatnonzero((agents % 1 > 0) | (agents > MOST_AGENTS))[:1]:
        raise InputError(
            f"plan[{index}] must be a whole number of agents up to {MOST_AGENTS:,}, not {agents[index]:g}"
        )
    return demand, np.broadcast_to(agents, intervals).astype(np.int64)


def _lay_schedule(demand: Demand, schedule: Schedule) -> tuple[Demand, Ints]:
    schedule = _on_calendar_of(demand, schedule)
    ends = schedule.clock + schedule.lengths
    unmet_ends = ends[np.abs(np.roll(schedule.clock, -1) - ends) > 1000]  # written minutes are rounded
    demand = demand.cut(np.union1d(schedule.clock, unmet_ends))
    clock = demand.clock[demand.begins]
    agents = np.where(demand.by_sum(demand.calls) == 0, 0, -1)
    is_repeat = repeated_times(schedule.clock)
    for rows, applies in ((~is_repeat, True), (is_repeat, repeated_times(clock))):
        if rows.any():
            row = np.searchsorted(schedule.clock[rows], clock, "right") - 1
            covered = applies & (row >= 0) & (clock < ends[rows][row])
            agents[covered] = schedule.agents[rows][row[covered]]
    if (agents < 0).any():
        time = calendars.label_text(clock[agents.argmin()], demand.calendar)
        raise InputError(
            f"the plan has no row for {time}, when calls arrive. Add it, or choose days with --days"
        )
    return demand, agents


def repeated_times(clock: Ints) -> Any:
    """Flag the times that come for the second time, after the clocks went back."""
    return np.append(False, clock[1:] <= np.maximum.accumulate(clock)[:-1])


def _on_calendar_of(demand: Demand, schedule: Schedule) -> Schedule:
    """Repeat a plan for a day or a week over all the days of the demand."""
    clock, span = schedule.clock, np.ptp(schedule.clock)
    if schedule.calendar == demand.calendar == "date" or (schedule.calendar == "time" and span >= DAY):
        return schedule
    period = DAY if "time" in (schedule.calendar, demand.calendar) else WEEK
    if span >= period:
        raise InputError(
            "the plan covers more days than the demand can tell apart: use the same --days and --average"
        )
    if period == WEEK:
        monday = {"date": 4 * DAY, "weekday": 0}
        clock = clock - monday[schedule.calendar] + monday[demand.calendar]
    order = np.argsort(clock % period)
    cycles = np.arange(demand.clock.min() // period - 1, (demand.clock + demand.lengths).max() // period + 1)
    check_rows(len(cycles) * len(clock))
    starts = (cycles[:, None] * period + clock[order] % period).ravel()
    rows = np.tile(order, len(cycles))
    lengths, agents, scheduled = schedule.lengths[rows], schedule.agents[rows], schedule.scheduled[rows]
    return Schedule(starts, lengths, agents, demand.calendar, scheduled)
