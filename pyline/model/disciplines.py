"""What each scheduling discipline means, as data that every solver reads."""

import math
from collections.abc import Iterable
from enum import Enum, auto
from typing import Any, NamedTuple

from pyline.model.constants import SchedStrategy

_SAME_MEAN = 1e-9  # the relative difference up to which means count as equal


class Order(Enum):
    """Which job of a priority level is best."""

    OLDEST = auto()
    NEWEST = auto()
    RANDOM = auto()
    SHORTEST_MEAN = auto()
    LONGEST_MEAN = auto()
    SHORTEST = auto()
    LONGEST = auto()
    SHORTEST_REMAINING = auto()
    LONGEST_REMAINING = auto()
    LEAST_SERVED = auto()


BY_MEAN = (Order.SHORTEST_MEAN, Order.LONGEST_MEAN)
BLIND_TO_SIZE = (Order.OLDEST, Order.NEWEST, Order.RANDOM, *BY_MEAN)


class Preemption(Enum):
    """What becomes of a job in service when a better one needs its server."""

    NEVER = auto()
    RESUME = auto()
    RESAMPLE = auto()  # it starts again later, with a new service time


class Sharing(Enum):
    """How the jobs of a priority level split its servers."""

    NONE = auto()  # one job per server; the others wait
    EQUAL = auto()
    JOB_WEIGHTS = auto()  # each job has its class's weight
    CLASS_WEIGHTS = auto()  # each class that is present has its weight, split among its jobs


class Discipline(NamedTuple):
    order: Order = Order.OLDEST
    preemption: Preemption = Preemption.NEVER
    sharing: Sharing = Sharing.NONE
    priorities: bool = False  # class priorities come before the order


_PLAIN = {
    "FCFS": Discipline(),
    "LCFS": Discipline(Order.NEWEST),
    "SIRO": Discipline(Order.RANDOM),
    "RAND": Discipline(Order.RANDOM),
    "SEPT": Discipline(Order.SHORTEST_MEAN),
    "LEPT": Discipline(Order.LONGEST_MEAN),
    "SJF": Discipline(Order.SHORTEST),
    "LJF": Discipline(Order.LONGEST),
    "HOL": Discipline(priorities=True),
    "FCFSPR": Discipline(Order.OLDEST, Preemption.RESUME),
    "LCFSPR": Discipline(Order.NEWEST, Preemption.RESUME),
    "SIROPR": Discipline(Order.RANDOM, Preemption.RESUME),
    "PSJF": Discipline(Order.SHORTEST, Preemption.RESUME),
    "SRPT": Discipline(Order.SHORTEST_REMAINING, Preemption.RESUME),
    "LRPT": Discipline(Order.LONGEST_REMAINING, Preemption.RESUME),
    "FB": Discipline(Order.LEAST_SERVED, Preemption.RESUME),
    "LAS": Discipline(Order.LEAST_SERVED, Preemption.RESUME),
    "SETF": Discipline(Order.LEAST_SERVED, Preemption.RESUME),
    "FCFSPI": Discipline(Order.OLDEST, Preemption.RESAMPLE),
    "LCFSPI": Discipline(Order.NEWEST, Preemption.RESAMPLE),
    "PS": Discipline(sharing=Sharing.EQUAL),
    "DPS": Discipline(sharing=Sharing.JOB_WEIGHTS),
    "GPS": Discipline(sharing=Sharing.CLASS_WEIGHTS),
    "INF": Discipline(sharing=Sharing.EQUAL),
    "EXT": Discipline(sharing=Sharing.EQUAL),
}

DISCIPLINES: dict[SchedStrategy, Discipline] = {
    strategy: _PLAIN[plain]._replace(priorities=True) if plain != strategy.name else _PLAIN[plain]
    for strategy in SchedStrategy
    if (plain := strategy.name.removesuffix("PRIO")) in _PLAIN
}


def class_levels(
    discipline: Discipline, classes: Iterable[int], priorities: Any, means: Any
) -> list[list[int]]:
    """Group classes by rank, the most urgent first. Means that differ by rounding alone share a level."""
    by_mean = discipline.order in BY_MEAN
    if not by_mean and not discipline.priorities:
        return [level] if (level := list(classes)) else []
    keys, tolerance = (means, _SAME_MEAN) if by_mean else (priorities, 0)
    levels: list[list[int]] = []
    for r in sorted(classes, key=keys.__getitem__, reverse=discipline.order is Order.LONGEST_MEAN):
        if not levels or not math.isclose(keys[r], keys[levels[-1][0]], rel_tol=tolerance):
            levels.append([])
        levels[-1].append(r)
    return [sorted(level) for level in levels]
