"""Turning stations' settings into rows, for both traces and networks."""

from math import inf
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats, Ints
from pyline.engines.jobs.records import CELL, ORDERED, POOL, SHARED, STATION, TIED, UNLIMITED, Row, Rows
from pyline.engines.jobs.supply import Supply
from pyline.model.disciplines import BY_MEAN, Discipline, Order, Preemption, Sharing, class_levels

_BY_DEMAND = {Order.SHORTEST: 1, Order.LONGEST: -1}
_BY_REMAINING = {Order.SHORTEST_REMAINING: 1, Order.LONGEST_REMAINING: -1}


class Shifts(NamedTuple):
    """From `starts[i]`, `servers[i]` are on duty, and each does `paces[i]` of work in a unit of time."""

    starts: Floats
    servers: Floats
    paces: Floats
    end_of_shift: str


def whole(limit: float) -> int:
    return int(min(limit, UNLIMITED))


def family(discipline: Discipline, servers: float) -> int:
    if servers == inf:
        return ORDERED
    if discipline.sharing is not Sharing.NONE:
        return SHARED
    return TIED if discipline.order in (Order.LEAST_SERVED, Order.LONGEST_REMAINING) else ORDERED


def may_stall(discipline: Discipline, has_schedule: bool) -> bool:
    """Whether a job can be left without any service. Under plain sharing it cannot, so none abandons."""
    return discipline.sharing is Sharing.NONE or discipline.priorities or has_schedule


def needs_sizes(discipline: Discipline) -> bool:
    """Whether the order looks at a job's service time before it starts."""
    return discipline.order in _BY_DEMAND or discipline.order in _BY_REMAINING


def uses_means(discipline: Discipline) -> bool:
    return discipline.order in BY_MEAN


def uses_labels(discipline: Discipline) -> bool:
    """Whether classes of one priority and weight are still told apart."""
    return uses_means(discipline) or discipline.sharing is Sharing.CLASS_WEIGHTS


def uses_weights(discipline: Discipline) -> bool:
    return discipline.sharing in (Sharing.JOB_WEIGHTS, Sharing.CLASS_WEIGHTS)


def new_stations(count: int) -> Rows:
    stations = np.zeros(count, STATION)
    stations["speed"] = stations["pace"] = 1
    stations["shift_time"] = stations["retry_time"] = inf
    stations["waiting_room"] = UNLIMITED
    return stations


def new_cells(count: int) -> Rows:
    cells = np.zeros(count, CELL)
    cells["capacity"] = UNLIMITED
    return cells


def set_discipline(station: Row, discipline: Discipline, servers: float, capacity: float) -> None:
    station["family"] = family(discipline, servers)
    station["servers"], station["capacity"] = whole(servers), whole(capacity)
    station["by_demand"] = _BY_DEMAND.get(discipline.order, 0)
    station["by_remaining"] = _BY_REMAINING.get(discipline.order, 0)
    station["by_arrival"] = -1 if discipline.order is Order.NEWEST else 1
    station["at_random"] = discipline.order is Order.RANDOM
    station["preempts"] = station["interrupts"] = discipline.preemption is not Preemption.NEVER
    station["restarts"] = discipline.preemption is Preemption.RESAMPLE
    station["weighs_classes"] = discipline.sharing is Sharing.CLASS_WEIGHTS


def set_schedule(station: Row, supply: Supply, shifts: Shifts, period: float = inf) -> None:
    """Follow the shifts, the first from the outset, and repeat them after `period`."""
    settings = np.column_stack([shifts.servers, shifts.paces])
    station["servers"], station["pace"] = settings[0]
    if (shifts.paces != 1).any():
        station["speeds"], station["speed_count"] = supply.table([1.0]), 1
    times, following = np.append(shifts.starts[1:], period), np.roll(settings, -1, axis=0)
    changes = (following != settings).any(axis=1) & (times < inf)
    if changes.any():
        station["shifts"] = supply.table(np.column_stack([times, following])[changes])
        station["shift_count"], station["period"] = changes.sum(), period
        station["shift_time"] = times[changes][0]
        station["interrupts"], station["exhaustive"] = True, shifts.end_of_shift == "exhaustive"


def class_ranks(discipline: Discipline, priorities: Floats, means: Floats) -> Ints:
    """Number the classes of a station so that the lowest is served first."""
    ranks = np.zeros(len(priorities), int)
    for rank, level in enumerate(class_levels(discipline, range(len(ranks)), priorities, means)):
        ranks[level] = rank
    return ranks


def class_pools(discipline: Discipline, ranks: Ints, weights: Floats) -> tuple[Rows, Ints]:
    """Return the pools of a SHARED station, in order of rank, and the pool of each class."""
    if not uses_weights(discipline):
        weights = np.ones(len(ranks))
    apart = np.arange(len(ranks)) if discipline.sharing is Sharing.CLASS_WEIGHTS else weights
    order = np.lexsort((apart, ranks))
    is_first = np.append(True, (np.diff(ranks[order]) != 0) | (np.diff(apart[order]) != 0))
    pools, pool_of = np.zeros(is_first.sum(), POOL), np.empty(len(ranks), int)
    pools["rank"], pools["weight"] = ranks[order][is_first], weights[order][is_first]
    pool_of[order] = np.cumsum(is_first) - 1
    return pools, pool_of


def joined(*parts: Rows) -> Rows:
    """Concatenate records of one type, which numpy would otherwise repack."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)
