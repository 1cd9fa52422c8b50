"""The arrays of a simulation while they are being filled in, for both traces and networks."""

from collections.abc import Sequence
from math import inf
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyline.checks import Floats, Ints
from pyline.engines.jobs import records
from pyline.engines.jobs.records import MULTILEVEL, NIL, ORDERED, SHARED, UNLIMITED, Row, Rows
from pyline.engines.jobs.streams import Streams
from pyline.model.disciplines import (
    BY_MEAN,
    DISCIPLINES,
    Discipline,
    Order,
    Preemption,
    Sharing,
    class_levels,
)

# The parts of a discipline that the engine handles. An order gives (by_demand, by_remaining, by_arrival).
_ORDERS = {
    **dict.fromkeys((Order.OLDEST, Order.RANDOM, Order.LEAST_SERVED, *BY_MEAN), (0, 0, 1)),
    Order.NEWEST: (0, 0, -1),
    Order.SHORTEST: (1, 0, 1),
    Order.LONGEST: (-1, 0, 1),
    Order.SHORTEST_REMAINING: (0, 1, 1),
    Order.LONGEST_REMAINING: (0, -1, 1),
}
_PREEMPTIONS = Preemption.NEVER, Preemption.RESUME, Preemption.RESAMPLE
_SHARINGS = Sharing.NONE, Sharing.EQUAL, Sharing.JOB_WEIGHTS, Sharing.CLASS_WEIGHTS
STRATEGIES = frozenset(
    strategy
    for strategy, rule in DISCIPLINES.items()
    if rule.order in _ORDERS and rule.preemption in _PREEMPTIONS and rule.sharing in _SHARINGS
)

_DRAWS_PER_ARRIVAL = 4  # a service time, a patience, a retrial delay, and the restart of a job it preempts


def whole(limit: float) -> int:
    return int(min(limit, UNLIMITED))


def _family(discipline: Discipline, servers: float) -> int:
    if servers == inf:
        return ORDERED
    if discipline.sharing is not Sharing.NONE:
        return SHARED
    return MULTILEVEL if discipline.order in (Order.LEAST_SERVED, Order.LONGEST_REMAINING) else ORDERED


def shares_servers(discipline: Discipline, servers: float) -> bool:
    return _family(discipline, servers) != ORDERED


def may_stall(discipline: Discipline, has_schedule: bool) -> bool:
    """Whether a job can be left without any service. Under plain sharing it cannot, so none abandons."""
    return discipline.sharing is Sharing.NONE or discipline.priorities or has_schedule


def needs_sizes(discipline: Discipline) -> bool:
    """Whether the order looks at a job's service time before it starts."""
    return any(_ORDERS[discipline.order][:2])


def uses_labels(discipline: Discipline) -> bool:
    """Whether classes of one priority and weight are still told apart."""
    return discipline.order in BY_MEAN or discipline.sharing is Sharing.CLASS_WEIGHTS


def uses_weights(discipline: Discipline) -> bool:
    return discipline.sharing in (Sharing.JOB_WEIGHTS, Sharing.CLASS_WEIGHTS)


def class_ranks(discipline: Discipline, priorities: Floats, means: Floats) -> Ints:
    """Number the classes of a station so that the lowest is served first."""
    ranks = np.zeros(len(priorities), int)
    for rank, level in enumerate(class_levels(discipline, range(len(ranks)), priorities, means)):
        ranks[level] = rank
    return ranks


def joined(*parts: Rows) -> Rows:
    """Concatenate records of one type, which numpy would otherwise repack."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)


def set_servers(group: Row, servers: float) -> None:
    group["servers"] = group["on_duty"] = group["most_servers"] = whole(servers)
    group["mode_speed"] = 1


class Layout:
    """So many stations, and so many pairs before the sink. An `Engine` takes over the arrays."""

    def __init__(self, stations: int, pairs: int, rng: np.random.Generator) -> None:
        self.streams = Streams(rng)
        self.stations, self.pairs = np.zeros(stations, records.STATION), np.zeros(pairs + 1, records.PAIR)
        self.stations["speed"], self.stations["waiting_room"] = 1, UNLIMITED
        self.stations["next_mode_change"] = self.stations["retry_time"] = inf
        self.pairs["capacity"], self.pairs["action"][-1] = UNLIMITED, records.LEAVE
        self.links, self.modes = np.zeros(0, records.LINK), np.zeros(0, records.MODE)
        self.groups, self.skills = np.zeros(1, records.GROUP), np.zeros(1, records.SKILL)
        self.pools, self._pool_count = [np.zeros(1, records.POOL)], 1
        self.timers: list[dict[str, Any]] = []  # of sources and modes
        self.draws_per_step = _DRAWS_PER_ARRIVAL  # the most values that one step takes from one law
        self.rows_per_step = 2  # a job's and a cohort's
        self.has_features = self.has_coupling = False  # see `loop.run_events`

    def set_discipline(self, station: int, discipline: Discipline, servers: float, capacity: float) -> None:
        row = self.stations[station]
        set_servers(row, servers)
        row["family"], row["capacity"] = _family(discipline, servers), whole(capacity)
        row["by_demand"], row["by_remaining"], row["by_arrival"] = _ORDERS[discipline.order]
        row["at_random"] = discipline.order is Order.RANDOM
        row["preempts"] = row["interrupts"] = discipline.preemption is not Preemption.NEVER
        row["restarts"] = discipline.preemption is Preemption.RESAMPLE
        row["weighs_classes"] = discipline.sharing is Sharing.CLASS_WEIGHTS

    def set_classes(
        self,
        station: int,
        first: int,
        discipline: Discipline,
        priorities: Floats,
        weights: Floats,
        means: Floats,
    ) -> None:
        """Give a station its pairs, from `first` on. If it is SHARED, those of one rank and weight pool."""
        row, ranks = self.stations[station], class_ranks(discipline, priorities, means)
        row["first_pair"], row["pair_end"] = first, first + len(ranks)
        pairs = self.pairs[first : first + len(ranks)]
        pairs["station"], pairs["rank"] = station, ranks
        if row["family"] != SHARED:
            return
        weights = weights if uses_weights(discipline) else np.ones(len(ranks))
        apart = np.arange(len(ranks)) if discipline.sharing is Sharing.CLASS_WEIGHTS else weights
        order = np.lexsort((apart, ranks))
        is_first = np.append(True, (np.diff(ranks[order]) != 0) | (np.diff(apart[order]) != 0))
        pools = np.zeros(is_first.sum(), records.POOL)
        pools["rank"], pools["weight"] = ranks[order][is_first], weights[order][is_first]
        pairs["pool"][order] = self._pool_count + np.cumsum(is_first) - 1
        self.pools.append(pools)
        self._pool_count += len(pools)

    def add_source(self, pair: int, gives_times: bool) -> None:
        """Let a pair emit jobs. Its law gives the gaps between them, or their times."""
        self.timers.append({"kind": records.ARRIVAL, "owner": pair, "absolute": gives_times})

    def add_shifts(
        self,
        station: int,
        ends: Sequence[float] | Floats,
        *,
        servers: ArrayLike = inf,
        speeds: ArrayLike = 1,
        exhaustive: bool = False,
        group: int = NIL,
    ) -> None:
        """Add a cycle of modes that end at these times. It repeats, unless the last time is infinite."""
        modes = self._new_modes(len(ends), servers, speeds)
        modes["end"] = ends
        settings = np.column_stack([modes["servers"], modes["speed"]])
        changes = (settings != np.roll(settings, -1, axis=0)).any(axis=1)
        if ends[-1] == inf or not changes.any():
            changes[-1], modes["end"][-1] = True, inf
        self._add_cycle(station, group, modes[changes], ends[-1], exhaustive)

    def _new_modes(self, count: int, servers: ArrayLike, speeds: ArrayLike) -> Rows:
        modes = np.zeros(count, records.MODE)
        modes["servers"], modes["speed"] = np.minimum(servers, UNLIMITED), speeds
        return modes

    def _add_cycle(self, station: int, group: int, modes: Rows, period: float, exhaustive: bool) -> None:
        row, most = self.stations[station], int(modes["servers"].max())
        servers = row if group == NIL else self.groups[group]
        if most < UNLIMITED:
            servers["most_servers"] = most
        if modes["servers"].min() < servers["most_servers"]:
            servers["interrupts"] = True
            servers["exhaustive"] |= exhaustive
        if row["restarts"]:  # a rise in servers restarts many jobs at once
            self.draws_per_step = max(self.draws_per_step, _DRAWS_PER_ARRIVAL + int(row["most_servers"]))
        if group == NIL and row["speed_count"] == 0 and (modes["speed"] != 1).any():
            row["speeds"], row["speed_count"] = self.streams.table([1.0]), 1  # its clock is not the time
        cycle = {"group": group, "first_mode": len(self.modes), "modes": len(modes), "period": period}
        self.timers.append({"kind": records.MODE_CHANGE, "owner": station, **cycle})
        self.modes, self.has_features = joined(self.modes, modes), True

    def list_timers(self) -> Rows:
        """List all timers in the order in which simultaneous events happen, and tell the stations theirs."""
        stations, pairs, listed = self.stations, self.pairs, self.timers
        if self.has_features:
            timed = pairs["station"][(pairs["patience_law"] != NIL) | (pairs["retrial_law"] != NIL)]
            listed = listed + [{"kind": records.TIMEOUT, "owner": station} for station in set(timed.tolist())]
        timers = np.zeros(len(stations) + len(listed), records.TIMER)
        timers["owner"] = np.arange(len(timers))
        listed = sorted(listed, key=lambda timer: (timer["kind"], timer["owner"]))
        for number, timer in enumerate(listed, len(stations)):
            for field, value in timer.items():
                timers[field][number] = value
            if timer["kind"] == records.TIMEOUT:
                stations["timeout_timer"][timer["owner"]] = number
            elif timer["kind"] == records.MODE_CHANGE:
                row = stations[timer["owner"]]
                row["first_mode_timer"], row["mode_timer_end"] = row["first_mode_timer"] or number, number + 1
        return timers
