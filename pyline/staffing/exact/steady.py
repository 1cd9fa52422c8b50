"""The queue in steady state: its distribution, and the Erlang B, C and A measures."""

from __future__ import annotations

import math

import numpy as np

from pyline.api import qsys
from pyline.api.qsys.closed_form import erlang
from pyline.api.qsys.impatience.abandonment import erlang_a_chances
from pyline.errors import LimitError
from pyline.staffing.exact.regimes import Band
from pyline.staffing.study import Study

MOST_PRESENT = 2_000_000


def stationary(arrival_rate: float, service_rate: float, agents: int, study: Study, tiny: float) -> Band:
    """Return the steady distribution of the number present, which must exist, down to `tiny`."""
    limit = study.limit(agents)
    if arrival_rate == 0 or limit == 0:
        return Band(0, np.ones(1))
    if agents == 0 and study.patience is None:
        return Band(limit, np.ones(1))
    agents = min(agents, limit)
    room, theta = limit - agents, study.abandon_rate
    try:
        values = erlang_a_chances(arrival_rate, service_rate, theta, agents, room, tiny / 100, MOST_PRESENT)
    except LimitError as error:
        raise LimitError(f"{error}: add agents or use --start empty") from None
    kept = np.flatnonzero(values >= tiny)
    return Band(int(kept[0]), values[kept[0] : kept[-1] + 1])


def erlang_b(load: float, service_rate: float, agents: int, study: Study) -> dict[str, float]:
    """Measures when a call that finds every agent busy is lost."""
    blocked = float(qsys.erlang_b(agents, load))
    levels = dict.fromkeys(study.thresholds, 1 - blocked)
    return levels | _measures(0, 0, 0, blocked, load * (1 - blocked) / agents)


def erlang_c(load: float, service_rate: float, agents: int, study: Study) -> dict[str, float]:
    """Measures when every call waits for as long as it takes. In overload no target is met."""
    if load >= agents:
        return dict.fromkeys(study.thresholds, 0.0) | _measures(math.inf, 1, 0, 0, 1)
    delayed = erlang.delay_from_blocking(agents, load, erlang.blocking(float(agents), float(load)))
    drain_rate = (agents - load) * service_rate
    levels = {name: 1 - delayed * math.exp(-drain_rate * time) for name, time in study.thresholds.items()}
    return levels | _measures(delayed / drain_rate, delayed, 0, 0, load / agents)


def erlang_a(load: float, service_rate: float, agents: int, study: Study) -> dict[str, float]:
    """Measures with the study's patience and lines."""
    agents_in_use, times = min(agents, study.lines), list(study.thresholds.values()) or [0.0]
    room = study.limit(agents_in_use) - agents_in_use if study.is_bounded else math.inf
    rates = load * service_rate, service_rate, study.abandon_rate
    result = qsys.qsys_erlanga(*rates, agents_in_use, room, wPoints=times)
    admitted = 1 - result["probLoss"]
    on_time = admitted * result["probServed"] * result["cdfWaitServed"]
    levels = dict(zip(study.thresholds, on_time, strict=False))
    delayed, abandoned = admitted * (1 - result["probNoWait"]), admitted * result["probAbandon"]
    occupancy = result["utilization"] * agents_in_use / agents
    return levels | _measures(result["meanWaitServed"], delayed, abandoned, result["probLoss"], occupancy)


def _measures(*values: float) -> dict[str, float]:
    return dict(zip(("mean_wait_s", "delay", "abandonment", "blocking", "occupancy"), values, strict=True))
