"""Pictures of results. Figures are made without pyplot, so no global state changes."""

from __future__ import annotations

from typing import Any

import numpy as np

from pyline.errors import InputError
from pyline.lazy import figure, pd
from pyline.staffing.reports import display
from pyline.staffing.targets import Target, parse_targets

BLUE, ORANGE, RED, GREY = "#1f6fb2", "#e08a1e", "#c62828", "#666666"
_NAMES = {
    "mean_wait_s": "Mean wait (s)",
    "delay": "Delayed (%)",
    "abandonment": "Abandoned (%)",
    "blocking": "Blocked (%)",
}
_TICK_MINUTES = np.array([1, 5, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 10080])


def plot(table: pd.DataFrame) -> figure.Figure:
    """Draw demand, agents and service against each target by interval, or one mark per row of a summary."""
    targets = parse_targets(table.attrs.get("target"))
    if display.is_evaluation(table):
        return _by_interval(table, targets)
    if {"start", "required", "scheduled", "minutes"} <= set(table):
        picture, (axes,) = _panels(1)
        edges = _time_axis(axes, table)
        axes.stairs(table["required"], edges, fill=True, color=BLUE, alpha=0.35, label="required")
        axes.stairs(table["scheduled"], edges, color=ORANGE, baseline=None, linewidth=1.8, label="on shift")
        _label(axes, "Agents")
        return picture
    if "agent_hours" not in table:
        raise InputError(
            "plot needs a table from plan, evaluate, compare, sweep or spread, or a roster's plan"
        )
    return _by_row(table, targets)


def _panels(count: int) -> tuple[figure.Figure, Any]:
    picture = figure.Figure(figsize=(9, 0.8 + 2.1 * count), layout="constrained")
    panels = picture.subplots(count, sharex=True, squeeze=False)[:, 0]
    for axes in panels:
        axes.grid(axis="y", alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    return picture, panels


def _label(axes: Any, name: str) -> None:
    axes.set_ylabel(name)
    if axes.get_legend_handles_labels()[1]:
        axes.legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=4, frameon=False, fontsize=9)


def _time_axis(axes: Any, table: pd.DataFrame) -> np.ndarray:
    """Lay the intervals side by side, without the hours that are absent, and return their edges."""
    edges = np.append(0, np.cumsum(table["minutes"].to_numpy()))
    labels = [display.value_text("start", start) for start in table["start"].tolist()]
    days = [label.rpartition(" ")[0] for label in labels]
    ticks = np.array([index for index, day in enumerate(days) if index == 0 or day != days[index - 1]])
    if len(ticks) > 2:
        ticks, labels = ticks[:: -(-len(ticks) // 7)], days
    else:
        most = 5 if len(labels[0]) > 12 else 9
        spacing = next(iter(_TICK_MINUTES[most * _TICK_MINUTES >= edges[-1]]), edges[-1] / most)
        ticks = np.unique(np.searchsorted(edges[:-1], np.arange(0, edges[-2] + 1e-9, spacing) - 1e-9))
    axes.set_xticks(edges[ticks], [labels[tick] for tick in ticks])
    axes.set_xlim(0, edges[-1])
    return edges


def _by_interval(table: pd.DataFrame, targets: tuple[Target, ...]) -> figure.Figure:
    picture, (demand, agents, *service) = _panels(2 + max(len(targets), 1))
    edges = _time_axis(demand, table)
    line = {"baseline": None, "linewidth": 1.6 if len(table) < 500 else 0.4}
    demand.stairs(table["arrivals"] / table["minutes"] * 60, edges, fill=True, color=BLUE, alpha=0.35)
    _label(demand, "Calls per hour")
    agents.stairs(table["agents"], edges, color=BLUE, label="on duty", **line)
    if "scheduled" not in display.idle_columns(table):
        agents.stairs(table["scheduled"], edges, color=ORANGE, label="scheduled", **line)
    if "required" in table:
        agents.stairs(table["required"], edges, color=GREY, linestyle=":", label="required", **line)
    agents.set_ylim(bottom=0)
    _label(agents, "Agents")
    for axes, target in zip(service, targets or [None], strict=True):
        column = target.column if target else "delay"
        values, middles = table[column].to_numpy(), (edges[:-1] + edges[1:]) / 2
        scale = _scale(column)
        finite = np.where(np.isinf(values), np.nan, values)
        axes.stairs(finite * scale, edges, color=BLUE, label="achieved", **line)
        if f"{column}_ci" in table:
            low, high = ((values + sign * table[f"{column}_ci"]) * scale for sign in (-1, 1))
            axes.stairs(high, edges, baseline=low, fill=True, color=BLUE, alpha=0.2, label="95% interval")
        _judge(axes, middles, values, column, target)
    return picture


def _scale(column: str) -> int:
    return 100 if display.is_share(column) else 1


def _judge(axes: Any, places: np.ndarray, values: np.ndarray, column: str, target: Target | None) -> None:
    """Draw the target, and mark the values that miss it."""
    scale = _scale(column)
    if target:
        axes.axhline(target.bound * scale, color=GREY, linestyle="--", linewidth=1, label=f"target {target}")
        missed = ~target.is_met(values) & np.isfinite(values)
        if missed.any():
            size = 4 if len(values) < 500 else 1
            axes.plot(places[missed], values[missed] * scale, "o", color=RED, markersize=size, label="missed")
    name = "Service level" if column.startswith("service_level") else column.replace("_", " ").capitalize()
    _label(axes, _NAMES.get(column, f"{name} (%)" if scale == 100 else name))


def _by_row(table: pd.DataFrame, targets: tuple[Target, ...]) -> figure.Figure:
    keys = list(table.columns[: table.columns.get_loc("arrivals")])
    judged = {target.column: target for target in targets if target.column in table}
    columns = [n for n in ("agent_hours", "intervals_missed") if n in table and table[n].nunique() > 1]
    columns += list(judged) or [name for name in ("service_level", "delay") if name in table][:1]
    picture, panels = _panels(len(columns))
    places = table["volume"].to_numpy() if keys == ["day", "volume"] else np.arange(len(table))
    for axes, column in zip(panels, columns, strict=True):
        values = table[column].to_numpy(dtype=float)
        axes.plot(places, values * _scale(column), "o", color=BLUE)
        _judge(axes, places, values, column, judged.get(column))
    if keys == ["day", "volume"]:
        panels[-1].set_xlabel("The day's volume over the mean")
    else:
        stride = -(-len(table) // 24)
        labels = [", ".join(map(str, row)) for row in table[keys].itertuples(index=False)]
        tilt = 45 if sum(map(len, labels[::stride])) > 70 else 0
        panels[-1].set_xticks(places[::stride], labels[::stride], rotation=tilt, parse_math=False)
        panels[-1].set_xlabel(", ".join(keys))
    return picture
