"""Making a plan, by any one method."""

from __future__ import annotations

import dataclasses
import functools
import re
from concurrent.futures import Executor
from typing import Any, Unpack

import numpy as np

from pyline import checks
from pyline.checks import Ints
from pyline.engines.output.replications import run_all
from pyline.errors import InputError, UnsupportedError
from pyline.lazy import pd
from pyline.staffing import evaluation, units
from pyline.staffing.demand import Demand
from pyline.staffing.search.formulas import FORMULA_METHODS, first_guess, objection, staff_by_formula
from pyline.staffing.search.local_search import find_plan
from pyline.staffing.search.uncertainty import volume_at_risk
from pyline.staffing.simulation import adjust_plan
from pyline.staffing.stretches import closed_intervals, split
from pyline.staffing.study import Settings, Study, read_study

METHODS = ("auto", "exact", "simulation", *FORMULA_METHODS)


def plan(
    demand: Demand,
    *,
    method: str = "auto",
    risk: Any = None,
    forecast_error: Any = None,
    margin: Any = None,
    evaluate: bool = True,
    executor: Executor | None = None,
    **settings: Unpack[Settings],
) -> pd.DataFrame:
    """Return the agents for each interval, with the service that they achieve.

    The default method gives a plan that meets every target in every interval. Without any single agent it
    would miss, or cost more in overtime. With `risk`, the plan holds on all but that share of days: the days
    of `demand`, or those that `forecast_error` describes. With a `margin` such as "10%", it is made for that
    much more volume. With `evaluate=False`, the table has only the agents.

    >>> demand = Demand.from_counts([100, 140, 90], "15m", first="09:00")
    >>> plan(demand, aht="4m", target="80%/20s")["agents"].tolist()
    [26, 40, 34]
    """
    method = checks.choice("method", method_name(method), METHODS)
    if method == "erlang-b" and settings.get("waiting_room") is None:
        settings["waiting_room"] = 0
    study = read_study(demand, settings)
    about: dict[str, str] = {}
    _check_targets(study)
    if method == "auto":
        method = "exact" if study.is_markovian else "simulation"
    if risk is not None:
        demand, about = volume_at_risk(demand, risk, forecast_error)
    elif forecast_error is not None:
        raise InputError("forecast_error changes a plan only together with a risk, as in --risk 10%")
    if margin is not None:
        extra = _read_margin(margin)
        demand, about = demand.scaled(1 + extra), about | {"margin": f"{100 * extra:.10g}% more volume"}
    agents = _agents(demand, study, method, executor)
    if not evaluate:
        return pd.DataFrame(evaluation.plan_columns(demand, agents, study))
    evaluator = "simulation" if method == "simulation" else "auto"
    table = evaluation.evaluate_agents(demand, agents, study, evaluator, executor)
    table.attrs = {"method": method} | about | table.attrs
    return table


def _read_margin(margin: Any) -> float:
    """A margin is a share, except that with a percent sign it may pass 100%."""
    if match := re.fullmatch(r"(\d+\.?\d*) *%", str(margin)):
        return float(match[1]) / 100
    return units.share("margin", margin)


def method_name(method: str) -> str:
    name = str(method).lower().replace("_", "-").replace(" ", "-")
    return re.sub("^erlang(?=[abc]$)", "erlang-", name).replace("square-root", "sqrt")


def _check_targets(study: Study) -> None:
    if not study.targets:
        raise InputError("a plan needs a target, as in --target 80%/20s")
    for target in study.targets:
        if target.column == "abandonment" and study.patience is None:
            problem = "needs callers who abandon: give a patience, as in --patience 5m"
        elif target.column == "blocking" and not study.is_bounded:
            problem = "needs calls that can be blocked: give --lines or --waiting-room"
        elif (target.bound if target.threshold is None else 1 - target.bound) < 1e-8:
            problem = "is unreachable: calls come at random, so some always miss"
        elif (target.bound == 1 and target.column != "mean_wait_s") or target.bound == 0:
            problem = "asks for nothing, as any plan meets it"
        else:
            continue
        raise InputError(f"the target {target} {problem}")


def _agents(demand: Demand, study: Study, method: str, executor: Executor | None) -> Ints:
    closed = closed_intervals(demand, study)
    stretches = split(demand, study, closed)

    def joined(parts: list[Ints]) -> Ints:
        agents = np.zeros(len(closed), dtype=np.int64)
        for stretch, part in zip(stretches, parts, strict=True):
            agents[stretch.intervals] = part
        return agents

    if method in FORMULA_METHODS:
        if problem := objection(method, study):
            raise UnsupportedError(problem)
        return joined([staff_by_formula(method, stretch, study) for stretch in stretches])
    if method == "simulation":
        exponential = dataclasses.replace(study, handle_law=None, patience_law=None)
        return joined(
            [adjust_plan(part, study, find_plan(exponential, part), executor) for part in stretches]
        )
    evaluation.require_markovian(study)
    if demand.rate is not None:
        guess = joined([first_guess(stretch, study) + 1 for stretch in stretches])
        cold = dataclasses.replace(study, start="empty")
        _, halvings = evaluation.refined(demand, guess, cold, closed, evaluation.solve_exactly)
        stretches = split(demand, study, closed, halvings)
    return joined(run_all(functools.partial(find_plan, study), stretches, executor=executor, label="days"))
