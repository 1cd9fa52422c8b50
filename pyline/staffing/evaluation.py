"""The service that a plan achieves: by interval, overall, and over time."""

from __future__ import annotations

import collections
import dataclasses
import functools
import math
import os
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, Unpack

import numpy as np

from pyline import checks
from pyline.checks import Floats, Ints
from pyline.errors import InputError, UnsupportedError
from pyline.lazy import pd
from pyline.progress import Progress
from pyline.staffing import units
from pyline.staffing.demand import Demand, Flags
from pyline.staffing.exact.chain import Chain
from pyline.staffing.inputs import calendars
from pyline.staffing.plans import lay_over, read_plan
from pyline.staffing.search.rosters import Roster
from pyline.staffing.simulation import simulate
from pyline.staffing.stretches import Stretch, closed_intervals, is_lone_interval, split
from pyline.staffing.study import MEASURES, STARTS, Settings, Study, read_study, scheduled
from pyline.staffing.targets import meets

Columns = dict[str, Floats]
Solver = Callable[[Stretch, Study, Ints, Progress], Columns]

EVALUATORS = ("auto", "exact", "simulation")


def evaluate(
    demand: Demand,
    plan: Any,
    *,
    method: str = "auto",
    executor: Executor | None = None,
    **settings: Unpack[Settings],
) -> pd.DataFrame:
    """Return the service that a plan achieves in each of its intervals.

    `plan` is a file, a table with the columns start and agents, a roster, one number, or one per interval.
    The method is "exact" if handle time and patience are exponential, and otherwise "simulation".

    >>> demand = Demand.from_counts([100, 140], "15m", first="09:00")
    >>> evaluate(demand, [30, 40], aht="4m", target="80%/20s")["service_level"].round(4).tolist()
    [0.9426, 0.8386]
    """
    study = read_study(demand, settings)
    method, roster = checks.choice("method", method, EVALUATORS), plan if isinstance(plan, Roster) else None
    plan = roster.plan if roster else read_plan(plan) if isinstance(plan, (str, os.PathLike)) else plan
    table = evaluate_agents(*lay_over(demand, plan), study, method, executor)

    def laid_over(column: str) -> Ints:
        return lay_over(demand, plan.assign(agents=np.ceil(plan[column])))[1]

    if isinstance(plan, pd.DataFrame) and "scheduled" in plan and (roster or "shrinkage" not in settings):
        table["scheduled"] = laid_over("scheduled")
    if roster:
        table.insert(4, "required", laid_over("required"))
    return table


def evaluate_agents(
    demand: Demand, agents: Ints, study: Study, method: str, executor: Executor | None, waits: bool = True
) -> pd.DataFrame:
    """Without `waits`, the mean wait and abandonment of an exact evaluation mean nothing."""

    def simulated(stretch: Stretch, study: Study, team: Ints, _: Progress) -> Columns:
        return simulate(stretch, study, team, executor)

    closed = closed_intervals(demand, study) & (agents == 0)
    by_simulation = method == "simulation" or (method == "auto" and not study.is_markovian)
    if by_simulation:
        columns = _solve(demand, agents, study, closed, 0, simulated)
    else:
        require_markovian(study)
        columns, _ = refined(demand, agents, study, closed, functools.partial(solve_exactly, waits=waits))
    table = plan_columns(demand, agents, study)
    for name in (*study.thresholds, *MEASURES, "overtime_hours"):
        for column in (name, f"{name}_ci") if f"{name}_ci" in columns else (name,):
            table[column] = np.nan_to_num(columns[column]) if name == "overtime_hours" else columns[column]
    if study.targets:
        table["meets_target"] = meets(study.targets, table, table["arrivals"])
    result = pd.DataFrame(table)
    starts = {STARTS[int(code)] for code in np.unique(columns.get("start", [])) if code >= 0}
    result.attrs = study.describe() | {"start": " and ".join(sorted(starts)) or "empty"}
    if days := demand.days_averaged():
        result.attrs["mean_of"] = f"{days:,} days"
    if by_simulation:
        result.attrs["evaluation"] = f"simulation, {study.replications} replications from seed {study.seed}"
    else:
        result.attrs |= {"evaluation": "exact", "error_bound": float(np.nanmax(columns.get("error", 0.0)))}
    return result


def plan_columns(demand: Demand, agents: Ints, study: Study) -> dict[str, Any]:
    return {
        "start": demand.starts(),
        "arrivals": demand.by_sum(demand.calls),
        "agents": agents,
        "scheduled": scheduled(agents, study.shrinkage),
        "minutes": demand.by_sum(demand.lengths) / units.MINUTE,
    }


def require_markovian(study: Study) -> None:
    if not study.is_markovian:
        setting = "handle_law" if study.handle_law else "patience_law"
        raise UnsupportedError(
            f"the exact method needs an exponential {setting}; the method 'simulation' takes any"
        )


def refined(demand: Demand, agents: Ints, study: Study, closed: Flags, solver: Solver) -> tuple[Columns, int]:
    """Solve exactly. Halve the steps of a rate function until the results settle, and say how often."""
    halvings, columns = 0, _solve(demand, agents, study, closed, 0, solver)
    while demand.rate is not None and columns:
        halvings += 1
        coarse, columns = columns, _solve(demand, agents, study, closed, halvings, solver)
        change = max(
            _change(coarse[name], columns[name], study.aht if "wait" in name else 1)
            for name in columns.keys() - {"overtime_hours"}  # it follows from the state, as the queue does
        )
        if change <= 5 * study.tolerance:  # what remains is a fifteenth of the change
            columns["error"] += change / 15
            break
    return columns, halvings


def _change(coarse: Floats, fine: Floats, unit: float | None) -> float:
    known = np.isfinite(coarse) & np.isfinite(fine)
    scale = np.maximum(fine[known] / 10, unit or 1)
    return float(np.max(np.abs(fine[known] - coarse[known]) / scale, initial=0))


def _solve(
    demand: Demand, agents: Ints, study: Study, closed: Flags, halvings: int, solver: Solver
) -> Columns:
    columns: Columns = collections.defaultdict(lambda: np.full(len(agents), np.nan))
    with Progress("intervals", len(agents)) as bar:
        for stretch in split(demand, study, closed, halvings):
            results = solver(stretch, study, agents[stretch.intervals], bar)
            for name, values in (results | {"start": STARTS.index(stretch.start)}).items():
                columns[name][stretch.intervals] = values
    return columns


def solve_exactly(stretch: Stretch, study: Study, agents: Ints, bar: Progress, waits: bool = True) -> Columns:
    chain, dropped, rows = Chain(stretch, study, agents), 0.0, []
    for interval, outcome in enumerate(chain.outcomes(waits)):
        dropped, overtime = dropped + outcome.dropped, chain.overtime(interval, outcome.state) / 3600
        rows.append(outcome.measures | {"overtime_hours": overtime, "error": dropped})
        bar.advance()
    return _columns(rows)


def _snapshots(stretch: Stretch, study: Study, agents: Ints, bar: Progress) -> Columns:
    chain, rows = Chain(stretch, study, agents), []
    state = chain.first_state()
    for interval, on_duty in enumerate(agents):
        state = chain.step(interval, state)
        present, limit = state.present(), study.limit(on_duty)
        busy = np.minimum(present, on_duty)
        by_state = {"delay": (present >= on_duty) & (present < limit), "blocking": present >= limit}
        by_state |= {"present": present, "queue": present - busy, "busy": busy}
        rows.append({name: values @ state.values for name, values in by_state.items()} | {"error": 0.0})
        bar.advance()
    return _columns(rows)


def _columns(rows: list[dict[str, float]]) -> Columns:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def trajectory(demand: Demand, plan: Any, *, every: Any = None, **settings: Unpack[Settings]) -> pd.DataFrame:
    """Return the exact state at the end of each interval, and `every` so often within them.

    `delay` and `blocking` are the chances that a call arriving at that moment would wait or be blocked.
    `present`, `queue` and `busy` are mean numbers. Each row holds the values just before its `time`.
    """
    study = read_study(demand, settings)
    require_markovian(study)
    demand, agents = lay_over(demand, plan)
    if every is not None:
        if study.start == "auto" and is_lone_interval(demand):
            study = dataclasses.replace(study, start="steady")
        times = demand.by_interval(every)
        finer = demand.cut(np.union1d(demand.clock[demand.begins], times.clock[times.begins]))
        elapsed, finer_elapsed = (np.cumsum(part.by_sum(part.lengths)) for part in (demand, finer))
        demand, agents = finer, agents[np.searchsorted(elapsed, finer_elapsed)]
    columns, _ = refined(demand, agents, study, closed_intervals(demand, study) & (agents == 0), _snapshots)
    columns = {name: values for name, values in columns.items() if name not in ("error", "start")}
    lengths = demand.by_sum(demand.lengths)
    edges = np.append(demand.clock[0], demand.clock[demand.begins] + lengths)
    times = calendars.labels(edges, demand.calendar)[1:]
    return pd.DataFrame({"time": times, "hours": np.cumsum(lengths) / units.HOUR, "agents": agents} | columns)


def overall(table: pd.DataFrame) -> pd.Series:
    """Sum up an evaluation, or any choice of its rows. Shares are weighted by calls, and means by time."""
    if not isinstance(table, pd.DataFrame) or not {"arrivals", "agents", "minutes", *MEASURES} <= set(table):
        raise InputError("overall needs a table from plan or evaluate")
    column = {name: table[name].to_numpy() for name in table}
    arrivals, minutes = column["arrivals"], column["minutes"]
    weights = {
        "mean_wait_s": arrivals * (1 - column["abandonment"] - column["blocking"]),
        "queue": minutes,
        "occupancy": column["agents"] * minutes,
    }
    levels = [name for name in column if name.startswith("service_level") and not name.endswith("_ci")]
    summary = {
        "arrivals": arrivals.sum(),
        "agent_hours": column["agents"] @ minutes / 60,
        "overtime_hours": column["overtime_hours"].sum() if "overtime_hours" in column else math.nan,
        "scheduled_hours": column["scheduled"] @ minutes / 60,
    }
    summary |= {name: _mean(column[name], weights.get(name, arrivals)) for name in (*levels, *MEASURES)}
    summary |= {f"worst_{name}": table[name].min() for name in levels}
    summary["intervals"] = len(table)
    if "meets_target" in column:
        summary["intervals_missed"] = (~column["meets_target"]).sum()
    return pd.Series(summary, dtype=float)


def _mean(values: Floats, weights: Floats) -> float:
    known = ~np.isnan(values) & (weights > 0)
    return float(np.average(values[known], weights=weights[known])) if known.any() else math.nan


def summaries(labels: list[dict[str, Any]], results: list[pd.Series]) -> pd.DataFrame:
    """Return one row for each result of `overall`, after the columns that tell them apart."""
    table = pd.concat([pd.DataFrame(labels), pd.DataFrame(results)], axis=1)
    counts = [name for name in table if name.startswith(("intervals", "days")) and table[name].notna().all()]
    return table.astype(dict.fromkeys(counts, int))
