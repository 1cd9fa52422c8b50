"""Results as people read them: shares in percent, and sensible rounding."""

from __future__ import annotations

import math
from typing import Any

from pyline.lazy import pd
from pyline.staffing.evaluation import overall
from pyline.staffing.study import MEASURES
from pyline.staffing.targets import parse_targets
from pyline.staffing.units import counted

_SHARES = ("service_level", "worst_", "safe_margin", "delay", "abandonment", "blocking", "occupancy")
_USUAL_LIMITS = {"occupancy": 0.9, "abandonment": 0.1}


def is_share(column: str) -> bool:
    return column.startswith(_SHARES)


def value_text(column: str, value: Any) -> str:
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(":00")
    if column == "meets_target":
        return "yes" if value else "MISS"
    if not isinstance(value, float):
        return str(value)
    if math.isnan(value):
        return "-"
    if is_share(column):
        return f"{value:.1%}"
    if column.startswith(("mean_wait_s", "queue", "arrivals")) or column.endswith("hours"):
        return f"{value:,.1f}"
    return f"{value:.3f}" if column == "volume" else f"{round(value, 2):,.10g}"


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table as text, with intervals beside estimates, and without columns that add nothing."""
    hidden = idle_columns(table)
    text = {}
    for name in table:
        if name not in hidden and not name.endswith("_ci"):
            text[name] = [value_text(name, value) for value in table[name].tolist()]
            if f"{name}_ci" in table and name not in ("queue", "delay", "occupancy"):
                widths = [value_text(name, width) for width in table[f"{name}_ci"].tolist()]
                text[name] = [f"{value} +-{width}" for value, width in zip(text[name], widths, strict=True)]
    return pd.DataFrame(text)


def idle_columns(table: pd.DataFrame) -> set[str]:
    idle = {name for name in ("abandonment", "blocking") if name in table and not (table[name] > 0).any()}
    if "overtime_hours" in table and not (table["overtime_hours"] > 0).any():
        idle.add("overtime_hours")
    for name, twin in (("scheduled", "agents"), ("scheduled_hours", "agent_hours")):
        if {name, twin} <= set(table) and table[name].equals(table[twin]):
            idle.add(name)
    return idle | {name for name in ("minutes", "intervals") if name in table and table[name].nunique() == 1}


def is_evaluation(table: pd.DataFrame) -> bool:
    """Whether the table has a row per interval, from `plan` or `evaluate`."""
    return {"start", "arrivals", "agents", "scheduled", "minutes", *MEASURES} <= set(table)


def summary_text(summary: pd.Series) -> dict[str, str]:
    facts = as_text(summary.drop("intervals_missed", errors="ignore").to_frame().T).iloc[0].to_dict()
    if facts["mean_wait_s"][-1].isdigit():
        facts["mean_wait_s"] += "s"
    return {name.removesuffix("_s").replace("_", " "): text for name, text in facts.items()}


def verdict(summary: pd.Series) -> str:
    missed, intervals = int(summary["intervals_missed"]), int(summary["intervals"])
    if intervals == 1:
        return f"The plan {'misses' if missed else 'meets'} its target"
    outcome = f"misses its target in {missed:,} of" if missed else "meets its target in all"
    return f"The plan {outcome} {intervals:,} intervals"


def headline(table: pd.DataFrame, history: pd.DataFrame | None) -> list[str]:
    """Give the verdict and, from the result of `over_history`, what the real days add to it."""
    summary = overall(table)
    if history is None:
        mean = table.attrs.get("mean_of")
        untried = f" for the mean of {mean}, but was not tried on those days" if mean else ""
        return [f"{verdict(summary)}{untried}."]
    real = history.iloc[0]
    outcome = f"misses on {real['days_missed']:,.0f} of the" if real["days_missed"] else "holds on all"
    days = f"By their own calls, it {outcome} {real['days']:,.0f} real days"
    if "service_level" in real:
        days += f": service level {real.service_level:.0%}, worst day {real.worst_day_service_level:.0%}"
    hours, planned = real["safe_agent_hours"], summary["agent_hours"]
    cost = f"Holding on 9 days in 10 takes {hours:,.1f} agent hours"
    cost += f", {hours / planned - 1:.1%} more" if hours > planned > 0 else ""
    cost += f": pyline staff --margin {real['safe_margin']:.0%}."
    return [
        f"{verdict(summary)} for the calls shown.",
        f"{days}.",
        "No plan was found that holds on 9 days in 10." if math.isnan(hours) else cost,
    ]


def remarks(table: pd.DataFrame) -> list[str]:
    """Point out high occupancy and abandonment that no target limits."""
    limited = {target.column for target in parse_targets(table.attrs.get("target"))}
    return [
        f"{name.capitalize()} is over {limit:.0%} in {counted(high, 'interval')}, and reaches "
        f"{table[name].max():.1%}. To limit it, plan with --target {name}={limit:.0%}."
        for name, limit in _USUAL_LIMITS.items()
        if name not in limited and (high := int((table[name] > limit).sum()))
    ]


def settings_text(table: pd.DataFrame) -> dict[str, str]:
    return {
        name.replace("_", " "): f"{value:.0e}" if isinstance(value, float) else str(value)
        for name, value in table.attrs.items()
    }
