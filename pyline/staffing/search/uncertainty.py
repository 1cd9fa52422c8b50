"""Days whose volume differs from the forecast: the spread of service, and the volume to staff for.

A day is the forecast's shape times one factor. The counts of a single day are not used as rates, as that
would count their Poisson noise twice.
"""

from __future__ import annotations

import dataclasses
import functools
import math
from concurrent.futures import Executor
from typing import Any, Unpack

import numpy as np

from pyline import checks
from pyline.checks import Floats, Ints
from pyline.engines.output.replications import run_all
from pyline.errors import InputError, UnstableError
from pyline.lazy import pd, special
from pyline.staffing import evaluation, units
from pyline.staffing.demand import Demand
from pyline.staffing.inputs import calendars
from pyline.staffing.plans import lay_over
from pyline.staffing.study import Settings, Study, read_study
from pyline.staffing.units import DAY


def spread(
    demand: Demand,
    plan: Any,
    *,
    forecast_error: Any = None,
    scenarios: int = 25,
    method: str = "auto",
    executor: Executor | None = None,
    **settings: Unpack[Settings],
) -> pd.DataFrame:
    """Return the overall service of a plan on each of several equally likely days.

    These are the days of `demand`, as multiples of their mean day. With `forecast_error`, a coefficient of
    variation such as "10%", they are `scenarios` quantiles of a lognormal multiple of `demand`.
    """
    study, method = read_study(demand, settings), checks.choice("method", method, evaluation.EVALUATORS)
    if forecast_error is None:
        demand, names, volumes = _history(demand)
    else:
        shares = (np.arange(checks.count("scenarios", scenarios, 1)) + 0.5) / scenarios
        names = [f"{100 * share:.3g}% quantile" for share in shares]
        volumes = _lognormal(forecast_error, shares)
    demand, agents = lay_over(demand, plan)
    distinct, day = np.unique(volumes, return_inverse=True)
    task = functools.partial(_day, demand, agents, study, method)
    results = run_all(task, distinct, executor=executor, label="days")
    labels = [{"day": name, "volume": volume} for name, volume in zip(names, volumes, strict=True)]
    table = evaluation.summaries(labels, [results[index][0] for index in day])
    table.attrs = {name: value for name, value in results[0][1].items() if name != "error_bound"}
    return table


def _day(demand: Demand, agents: Ints, study: Study, method: str, volume: float) -> tuple[pd.Series, dict]:
    """A busy day follows mean days. Repeated for ever, it would build a queue that no real day has."""
    study = dataclasses.replace(study, earlier_volume=1 / max(volume, 1))
    try:
        table = evaluation.evaluate_agents(demand.scaled(volume), agents, study, method, None)
    except UnstableError as error:
        raise UnstableError(f"at {volume:.3f} times the volume, {error}") from None
    return evaluation.overall(table), table.attrs


def spread_summary(days: pd.DataFrame) -> pd.DataFrame:
    """Sum up `spread` by its mean and five days in order of volume. Measures of calls weigh by calls."""
    fixed = ["day", "agent_hours", "scheduled_hours", "intervals"]
    values = days.drop(columns=fixed).astype(float)
    per_call = values.filter(regex="^(service_level|delay|abandon|block|mean_wait)").columns
    mean = values.mean()
    mean[per_call] = np.average(values[per_call], axis=0, weights=values["volume"])
    ranked = values.sort_values("volume")
    shares = {"quietest": 0, "10%": 0.1, "50%": 0.5, "90%": 0.9, "busiest": 1}
    rows = {name: ranked.iloc[round(share * (len(ranked) - 1))] for name, share in shares.items()}
    return pd.DataFrame({"mean": mean} | rows).T.rename_axis("over_days").reset_index()


def volume_at_risk(demand: Demand, risk: Any, forecast_error: Any) -> tuple[Demand, dict[str, str]]:
    """Return the demand that at most a share `risk` of days exceed, and a description of it."""
    chance = units.share("risk", risk)
    if chance == 1 or (chance == 0 and forecast_error is not None):
        raise InputError(f"risk must be below 100% and, with a forecast error, above 0%; it is {risk}")
    if forecast_error is None:
        demand, _, volumes = _history(demand)
        volume = np.sort(volumes)[::-1][math.floor(chance * len(volumes) + 1e-9)]
    else:
        volume = _lognormal(forecast_error, np.array([1 - chance]))[0]
    text = f"{100 * chance:.10g}%, so planned for {volume:.4f} times the mean volume"
    return demand.scaled(volume), {"risk": text}


def _lognormal(forecast_error: Any, shares: Floats) -> Floats:
    """Return quantiles of the lognormal law with mean 1 and this coefficient of variation."""
    variance = math.log1p(units.share("forecast_error", forecast_error) ** 2)
    return np.exp(math.sqrt(variance) * special.ndtri(shares) - variance / 2)


def _history(demand: Demand) -> tuple[Demand, list[str], Floats]:
    """Return the mean day, the days' names, and their calls over the mean calls of the same hours."""
    days, day = np.unique(demand.clock // DAY, return_inverse=True)
    had_calls = np.bincount(day, demand.calls) > 0
    if demand.calendar != "date" or had_calls.sum() < 2:
        raise InputError(
            "uncertain volume needs several days of history, with dates and not averaged, or a "
            "--forecast-error. For one weekday, give --days mon and no --average"
        )
    if not had_calls.all():
        return _history(demand.take(np.flatnonzero(had_calls[day])))
    slot = np.unique(demand.clock % DAY, return_inverse=True)[1]
    expected = np.bincount(day, (np.bincount(slot, demand.calls) / np.bincount(slot))[slot])
    names = [calendars.label_text(number * DAY, demand.calendar).split()[0] for number in days]
    return demand.averaged(), names, np.bincount(day, demand.calls) / expected
