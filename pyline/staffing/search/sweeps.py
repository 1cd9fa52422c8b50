"""Plans side by side: by every method, or over the values of a parameter."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from typing import Any, TypedDict, Unpack

import numpy as np

from pyline import checks
from pyline.engines.output.replications import run_all
from pyline.errors import InputError, LimitError, LineError, UnstableError, UnsupportedError
from pyline.lazy import pd
from pyline.staffing import evaluation
from pyline.staffing.demand import Demand
from pyline.staffing.plans import lay_over
from pyline.staffing.search.formulas import FORMULA_METHODS, objection
from pyline.staffing.search.history import by_day
from pyline.staffing.search.planning import method_name, plan
from pyline.staffing.study import SETTINGS, Settings, read_study


class Cautions(TypedDict, total=False):
    risk: float | str | None
    forecast_error: float | str | None
    margin: float | str | None


class CompareSettings(Settings, Cautions, total=False):
    history: bool


class SweepSettings(Settings, Cautions, total=False):
    volume: float
    extra_agents: float
    interval: Any
    method: str


_CAUTIONS = tuple(Cautions.__annotations__)
PARAMETERS = tuple(SweepSettings.__annotations__)
MOST_COMBINATIONS = 100_000


def compare(
    demand: Demand,
    *,
    methods: Iterable[str] | None = None,
    executor: Executor | None = None,
    **settings: Unpack[CompareSettings],
) -> pd.DataFrame:
    """Plan by every method that applies, and return one row for each under the same evaluation."""
    study = read_study(demand, {k: v for k, v in settings.items() if k not in (*_CAUTIONS, "history")})
    if methods is None:
        methods = [name for name in FORMULA_METHODS if not objection(name, study)]
        methods.append("exact" if study.is_markovian else "simulation")
    methods = [method_name(name) for name in methods]
    if "erlang-b" in methods and (problem := objection("erlang-b", study)):
        raise UnsupportedError(problem)  # on its own it would assume a system with no queue
    return sweep(demand, {"method": methods}, executor=executor, **settings)


def sweep(
    demand: Demand,
    vary: Mapping[str, Iterable[Any]],
    *,
    plan: Any = None,
    history: bool = False,
    executor: Executor | None = None,
    **settings: Unpack[SweepSettings],
) -> pd.DataFrame:
    """Return the overall result for each combination of the values in `vary`.

    Each combination is planned afresh or, given a `plan`, evaluates that. Any setting can vary, and so can
    `volume` (a factor), `interval`, `method`, `risk`, `forecast_error`, `margin` and, with a plan,
    `extra_agents`. A combination whose queue grows without end has no measures, and says so in the
    column `problem`. With `history`, a plan for a mean day is also tried on the real `days`, of which
    `days_missed` miss a target as a whole.
    """
    values = {
        checks.choice("parameter", name.replace("-", "_"), PARAMETERS): _listed(name, vary[name])
        for name in vary
    }
    count = math.prod(map(len, values.values())) if values else 0
    if not 0 < count <= MOST_COMBINATIONS:
        error = LimitError if count else InputError
        raise error(f"a sweep needs from 1 to {MOST_COMBINATIONS:,} combinations of values")
    points = [dict(zip(values, point, strict=True)) for point in itertools.product(*values.values())]
    task = functools.partial(_sweep_point, demand, plan, history, settings)
    results = run_all(task, points, executor=executor, label="sweep")
    table = evaluation.summaries(points, [summary for summary, _ in results])
    if any("problem" in about for _, about in results):
        table["problem"] = [about.get("problem", "") for _, about in results]
    solved = [about for _, about in results if "problem" not in about] or [{}]
    table.attrs = {k: v for k, v in solved[0].items() if all(about.get(k) == v for about in solved)}
    return table


def _listed(name: str, values: Any) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"the values of {name} must be a list, not {values!r}")
    return list(itertools.islice(values, MOST_COMBINATIONS + 1))


def _sweep_point(
    demand: Demand, given: Any, history: bool, settings: SweepSettings, point: dict[str, Any]
) -> tuple[pd.Series, dict]:
    options: dict[str, Any] = {**settings, **point}
    try:
        demand = demand.scaled(options.pop("volume", 1))
        table = _planned(demand, options) if given is None else _evaluated(demand, given, options)
    except UnstableError as error:
        return pd.Series(dtype=float), {"problem": str(error)}
    except LineError as error:
        given_values = ", ".join(f"{name}={value}" for name, value in point.items())
        raise type(error)(f"with {given_values}: {error}") from None
    summary = evaluation.overall(table)
    if history and demand.history and demand.days_averaged() and "meets_target" in table:
        system = {name: value for name, value in options.items() if name in SETTINGS}
        system |= {"waiting_room": table.attrs.get("waiting_room") and int(table.attrs["waiting_room"])}
        days = by_day(demand.history, table, read_study(demand, system), "auto", None)
        summary["days"], summary["days_missed"] = len(days), days["missed"].sum()
    return summary, table.attrs


def _planned(demand: Demand, options: dict[str, Any]) -> pd.DataFrame:
    if "extra_agents" in options:
        raise InputError("extra_agents needs a plan to add them to")
    return plan(demand.by_interval(options.pop("interval")) if "interval" in options else demand, **options)


def _evaluated(demand: Demand, given: Any, options: dict[str, Any]) -> pd.DataFrame:
    for name in options.keys() & {"interval", "min_agents", *_CAUTIONS}:
        raise InputError(f"{name} shapes a new plan, so it has no effect on a given one")
    demand, agents = lay_over(demand, given)
    extra = checks.finite("extra_agents", options.pop("extra_agents", 0))
    return evaluation.evaluate(demand, np.maximum(agents + extra * (agents > 0), 0), **options)
