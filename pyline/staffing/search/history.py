"""What a plan for the mean day does on the real days behind it, and what a safer plan would cost."""

from __future__ import annotations

import dataclasses
import functools
import math
from concurrent.futures import Executor
from typing import Any, Unpack

import numpy as np

from pyline import checks
from pyline.checks import Ints
from pyline.errors import InputError, UnstableError
from pyline.lazy import pd
from pyline.staffing import evaluation
from pyline.staffing.demand import Demand
from pyline.staffing.plans import lay_over
from pyline.staffing.search import planning
from pyline.staffing.search.formulas import smallest
from pyline.staffing.study import Settings, Study, read_study
from pyline.staffing.targets import meets
from pyline.staffing.units import DAY

_TOLERANCE = 1e-4  # ample for a result in whole percent
_FEWEST_REPLICATIONS = 10
_WIDEST_MARGIN = 400  # percent


def over_history(
    demand: Demand,
    plan: Any,
    *,
    method: str = "auto",
    executor: Executor | None = None,
    **settings: Unpack[Settings],
) -> pd.DataFrame:
    """Return one row on how a plan fares on the days that were averaged into `demand`, by their own counts.

    `days_missed` counts the `days` that miss a target as a whole. `safe_margin` is the least `margin`, in
    whole percent, that gives a plan that holds on 9 days in 10, and `safe_agent_hours` are that plan's. Both
    are NaN if there is no such plan.
    """
    study, method = read_study(demand, settings), checks.choice("method", method, evaluation.EVALUATORS)
    if demand.history is None or not demand.days_averaged() or not study.targets:
        raise InputError("over_history needs a target, and a demand that is the average of several days")
    mean, agents = lay_over(demand, plan)
    given = pd.DataFrame(evaluation.plan_columns(mean, agents, study))
    days = by_day(demand.history, given, study, method, executor)
    row: dict[str, float] = {"days": len(days), "days_missed": int(days["missed"].sum())}
    if study.thresholds:
        row["service_level"] = float(np.average(days["service_level"], weights=days["arrivals"]))
        row["worst_day_service_level"] = days["service_level"].min()
    return pd.DataFrame([row | _safe_plan(mean, demand.history, days["arrivals"], executor, settings)])


def by_day(
    history: Demand, plan: pd.DataFrame, study: Study, method: str, executor: Executor | None
) -> pd.DataFrame:
    """Return the overall result of each day with calls, and whether it `missed`, by the day's number."""
    demand, agents = lay_over(history, plan)
    numbers = demand.clock[demand.begins] // DAY
    replications = max(study.replications // len(np.unique(numbers)), _FEWEST_REPLICATIONS)
    study = dataclasses.replace(study, tolerance=max(study.tolerance, _TOLERANCE), replications=replications)
    evaluate = functools.partial(
        evaluation.evaluate_agents, demand, agents, method=method, executor=executor, waits=study.needs_waits
    )
    try:
        table = evaluate(study)
    except UnstableError:  # real days had a beginning, even if they could not repeat for ever
        table = evaluate(dataclasses.replace(study, start="empty"))
    table.attrs = {}  # pandas would copy them for every day
    days = pd.DataFrame({number: evaluation.overall(rows) for number, rows in table.groupby(numbers)}).T
    days = days[days["arrivals"] > 0]
    return days.assign(missed=~meets(study.targets, days, days["arrivals"]))


def _safe_plan(
    mean: Demand, history: Demand, calls: pd.Series, executor: Executor | None, settings: Settings
) -> dict[str, float]:
    """Search for the margin under exponential laws, as each step by simulation would take too long."""
    exponential: Settings = settings | {"handle_law": None, "patience_law": None}
    study, in_doubt, allowed = read_study(mean, exponential), calls.index.to_numpy(), len(calls) // 10
    plan = functools.partial(planning.plan, mean, evaluate=False, executor=executor)
    plans: dict[int, pd.DataFrame] = {}

    def holds(percent: int) -> bool:
        nonlocal in_doubt
        plans[percent] = plan(margin=f"{percent}%", **exponential)
        days = by_day(_stretches_on(history, in_doubt), plans[percent], study, "exact", executor)
        missed = np.intersect1d(days.index[days["missed"]], in_doubt)
        if len(missed) > allowed:  # only wider margins are left to try, and the other days hold with those
            in_doubt = missed
        return len(missed) <= allowed

    usual = calls.groupby(calls.index % (7 if mean.calendar == "weekday" else 1)).transform("mean")
    guess = math.ceil(100 * ((calls / usual).quantile(0.9) - 1)) + 2  # days differ in shape as well
    try:
        percent = smallest(holds, guess, 0, _WIDEST_MARGIN)
        if percent is not None and not read_study(mean, settings).is_markovian:
            plans[percent] = plan(margin=f"{percent}%", **settings)
    except InputError:  # no number of agents meets the target
        percent = None
    if percent is None:
        return {"safe_margin": math.nan, "safe_agent_hours": math.nan}
    hours = plans[percent]["agents"] @ plans[percent]["minutes"] / 60
    return {"safe_margin": percent / 100, "safe_agent_hours": hours}


def _stretches_on(history: Demand, days: Ints) -> Demand:
    """Keep each run of consecutive rows that touches one of these days."""
    run = np.cumsum(history.opens)
    return history.take(np.flatnonzero(np.isin(run, run[np.isin(history.clock // DAY, days)])))
