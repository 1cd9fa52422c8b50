"""How variable the streams between stations are, in the manner of Whitt's QNA (1983, 1994).

All the visits that a job pays to a station in a row count as one stay, which makes feedback exact.
"""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pyline.checks import Floats
from pyline.distributions import MAP, PH, Distribution, Exp, Markovian
from pyline.distributions.markovian import is_exponential
from pyline.model import NetworkStruct, RoutingStrategy
from pyline.model.disciplines import DISCIPLINES
from pyline.numerics.fixed_point import fixed_point
from pyline.solvers.analytic import single_queue
from pyline.solvers.analytic.product_form import queue_stations
from pyline.solvers.analytic.rules import LARGEST_SCV, takes_turns

LARGEST_PASSED_SCV = 1e4


def long_run_scv(law: Distribution) -> float:
    return law.idc if isinstance(law, MAP) else min(law.scv, LARGEST_SCV)


class Stay:
    """The work that a job brings to a station before it goes elsewhere. Arrays cover its `classes`."""

    def __init__(self, sn: NetworkStruct, station: int, flow: Floats) -> None:
        self.classes = np.flatnonzero(flow[station])
        self.flow, self.means = flow[station, self.classes], sn.means[station, self.classes]
        self.laws = [sn.laws[station, r] for r in self.classes.tolist()]
        onward = [sn.station_routes[station, r] for r in self.classes.tolist()]
        self.feedback = np.array(
            [[routes.get((station, s), 0.0) for s in self.classes.tolist()] for routes in onward]
        )
        self.entering = np.maximum(self.flow - self.flow @ self.feedback, 0)
        visits = np.linalg.inv(np.eye(len(self.flow)) - self.feedback)
        self.work_left, self.work_done = visits @ self.means, (self.flow * self.means) @ visits / self.flow
        self.load, self.rate = float(self.flow @ self.means), float(self.entering.sum())
        self.mean = self.load / self.rate
        squares = self.means**2 * (1 + np.array([long_run_scv(law) for law in self.laws]))
        second = self.flow @ (squares + 2 * self.means * (self.work_left - self.means)) / self.rate
        self.scv = max(second / self.mean**2 - 1, 0.0) if self.load else 0.0

    @cached_property
    def law(self) -> Distribution | None:
        """The law of a whole stay's work, if it is known."""
        if len(self.laws) == 1 and not self.feedback.any():
            return self.laws[0]
        if len(self.laws) == 1 and is_exponential(self.laws[0]):
            return Exp(1 / self.mean)
        parts = [law for law in self.laws if isinstance(law, Markovian) and law.is_renewal]
        if (
            len(parts) < len(self.laws)
            or sum(law.number_of_phases for law in parts) > single_queue.MAX_PHASES
        ):
            return None
        blocks = [
            [
                np.outer(a.exit_rates, b.alpha) * self.feedback[r, s] + (a.D0 if r == s else 0)
                for s, b in enumerate(parts)
            ]
            for r, a in enumerate(parts)
        ]
        start = [law.alpha * rate / self.rate for law, rate in zip(parts, self.entering, strict=True)]
        return PH(np.concatenate(start), np.block(blocks))


def stays_of(sn: NetworkStruct, flow: Floats) -> dict[int, Stay]:
    return {i: Stay(sn, i, flow) for i in queue_stations(sn) if flow[i].any()}


@dataclass
class _Stream:
    """The jobs that go from one station to another, as rates."""

    jobs: float = 0.0
    work: float = 0.0  # that they had at the station which they leave
    dealt: float = 0.0  # jobs that round robin sends


def _is_dealt(sn: NetworkStruct, pair: tuple[int, int]) -> bool:
    """Whether the first choice on the way from a pair is made by round robin."""
    route = sn.routes.get(pair)
    if route is None or route.strategy is not RoutingStrategy.PROB:
        return route is not None
    first, *others = route.targets
    return not others and sn.node_to_station[first[0]] < 0 and _is_dealt(sn, first)


def _streams(sn: NetworkStruct, flow: Floats, stays: dict[int, Stay]) -> dict[tuple[int, int, int], _Stream]:
    """Key the streams by origin, target and, since a Source's classes are independent, its class or -1."""
    work_done = np.zeros(flow.shape)
    for station, stay in stays.items():
        work_done[station, stay.classes] = stay.work_done
    streams: dict[tuple[int, int, int], _Stream] = defaultdict(_Stream)
    for (i, r), targets in sn.station_routes.items():
        is_dealt = _is_dealt(sn, (sn.station_to_node[i], r))
        for (target, _), chance in targets.items():
            if target != i and (jobs := flow[i, r] * chance):
                stream = streams[i, target, r if sn.is_source[i] else -1]
                stream.jobs += jobs
                stream.work += jobs * work_done[i, r]
                stream.dealt += jobs * is_dealt
    return streams


def arrival_variability(sn: NetworkStruct, flow: Floats, stays: dict[int, Stay]) -> Floats:
    """Estimate the SCV of the times between open jobs that come to each station from elsewhere.

    Departures vary as arrivals do while a station is idle, and as its service does while it is busy.
    """
    count, use, rows = sn.nstations, np.zeros(sn.nstations), []
    for station, stay in stays.items():
        use[station] = min(stay.load / sn.peak_speed(station), 1)
    for (i, target, source_class), stream in _streams(sn, flow, stays).items():
        if sn.is_source[i]:
            split = stream.jobs / flow[i, source_class]
            excess = split * (min(long_run_scv(sn.laws[i, source_class]), LARGEST_PASSED_SCV) - 1)
        elif i in stays and stays[i].load and takes_turns(DISCIPLINES[sn.sched[i]]):
            stay, split = stays[i], stream.jobs / stays[i].rate
            excess = split * (1 + min(stay.scv, LARGEST_PASSED_SCV)) - 2 * stream.work / stay.load
            excess *= use[i] ** 2 / math.sqrt(sn.nservers[i])
        else:
            split, excess = stream.jobs / (stays[i].rate if i in stays else flow[i].sum()), 0.0
        excess -= stream.dealt / stream.jobs * (1 - split)
        rows.append((i, target, stream.jobs, excess, split * (1 - use[i] ** 2)))
    origins, targets, rates, excesses, passed = map(np.array, zip(*rows, strict=True))
    share = rates / np.bincount(targets, rates, count)[targets]
    merged = 1 / np.bincount(targets, share**2, count)[targets]  # many streams together are nearly Poisson
    weights = share / (1 + 4 * (1 - use[targets]) ** 2 * (merged - 1))

    def step(arriving: Floats, _: None) -> Any:
        return np.bincount(targets, weights * (excesses + passed * arriving[origins]), count)

    arriving, _ = fixed_point(step, None, np.zeros(count), 1e-9, 100_000, "arrival variability")
    return np.maximum(1 + arriving, 0)
