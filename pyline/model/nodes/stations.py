"""The nodes where jobs spend time."""

from __future__ import annotations

from collections.abc import Iterable
from math import inf
from typing import Any

import numpy as np

from pyline import checks, stubs
from pyline.checks import Floats
from pyline.distributions import Disabled, Distribution, as_distribution
from pyline.errors import InputError, UnsupportedError
from pyline.model.classes import JobClass
from pyline.model.constants import (
    BalkingStrategy,
    DropStrategy,
    NodeType,
    SchedStrategy,
    member,
)
from pyline.model.disciplines import DISCIPLINES
from pyline.model.element import Parts
from pyline.model.features import Balking, Patience, Retrial, ServerSchedule
from pyline.model.flows import Route
from pyline.model.nodes.node import Node
from pyline.model.specs import NodeSpec, QueueSpec
from pyline.spelling import assignable_name


class Station(stubs.Station, Node):
    """A node where jobs spend time. As an array index it stands for its row in the results."""

    sched_strategy: SchedStrategy
    number_of_servers: float
    station_index0: int
    laws: dict[int, Distribution]  # of service, or of the time between a Source's arrivals
    class_capacities: dict[int, float]
    weights: dict[int, float]
    capacity: float = inf
    load_dependence: tuple[float, ...] | None = None
    state: list[int] | None = None
    started: list[int] | None = None  # how many of the jobs in `state` are admitted first

    def __init__(self, model: Parts, name: str) -> None:
        self._set(laws={}, class_capacities={}, weights={})
        super().__init__(model, name)
        self.station_index0 = len(model.stations)
        model.stations.append(self)

    @property
    def station_index(self) -> int:
        return self.station_index0 + 1

    def __index__(self) -> int:
        return self.station_index0

    def _set_law(self, what: str, jobclass: JobClass, distribution: Any) -> None:
        if not isinstance(distribution, Distribution):
            distribution = as_distribution(self._label(what, jobclass), distribution)
        self.laws[self._class(jobclass)] = distribution

    def _law(self, jobclass: JobClass) -> Distribution:
        return self.laws.get(self._class(jobclass), Disabled())

    def admits(self, jobclass: int) -> bool:
        return jobclass in self.laws and not isinstance(self.laws[jobclass], Disabled)

    def route(self, jobclass: int) -> Route | None:
        if not self.admits(jobclass):
            raise InputError(f"jobs arrive {self._where(jobclass)}, but no service is set for them")
        return super().route(jobclass)

    def set_state(self, state: Any) -> None:
        """Set the jobs of each class here: where runs start, and what the `prob` getters ask about.

        None or, as in LINE, -1 for every class leaves the state open.
        """
        label = self._label("the state")
        state = [-1] * len(self.model.classes) if state is None else state
        counts = checks.array(label, state).ravel().tolist()
        if len(counts) != len(self.model.classes):
            raise InputError(f"{label} needs one count for each of {len(self.model.classes)} classes")
        jobs = None if set(counts) <= {-1} else [checks.count(label, count) for count in counts]
        self._set(state=jobs, started=None)

    def state_prior(self) -> Floats:
        """A station has one initial state, so its prior is [1]."""
        return np.ones(1)

    def set_state_prior(self, prior: Any) -> None:
        if checks.array("prior", prior).ravel().tolist() != [1]:
            raise UnsupportedError("pyline has no priors over several initial states; use set_state")


class Source(stubs.Source, Station):
    """Where open jobs come from."""

    node_type = NodeType.SOURCE
    sched_strategy = SchedStrategy.EXT
    number_of_servers = 1

    def __setattr__(self, spelling: str, value: Any) -> None:
        setter = f"set_{assignable_name(type(self), spelling)}"
        if hasattr(Queue, setter) and not hasattr(Source, setter):
            raise AttributeError(f"Source has no setting {spelling!r}")
        super().__setattr__(spelling, value)

    def set_arrival(self, jobclass: JobClass, distribution: Any) -> None:
        self._set_law("the arrival process", jobclass, distribution)

    def arrival(self, jobclass: JobClass) -> Distribution:
        return self._law(jobclass)

    arrival_process = arrival


class Queue(stubs.Queue, Station):
    """Servers and a waiting room. Capacities and queue lengths count the jobs in service too."""

    node_type = NodeType.QUEUE
    takes = (NodeSpec, QueueSpec)

    _servers: float

    def __init__(self, model: Parts, name: str, sched_strategy: SchedStrategy = SchedStrategy.FCFS) -> None:
        self._set(_servers=1, specs={})  # the servers count under any strategy but INF
        self.set_sched_strategy(sched_strategy)
        super().__init__(model, name)

    @property
    def number_of_servers(self) -> float:  # type: ignore[override]
        if self.sched_strategy is SchedStrategy.INF:
            return inf
        schedule = self.specs.get((ServerSchedule, None))
        return schedule.most_servers if schedule else self._servers

    def set_sched_strategy(self, strategy: SchedStrategy) -> None:
        strategy = member("sched_strategy", strategy, SchedStrategy)
        if strategy not in DISCIPLINES or strategy is SchedStrategy.EXT:
            raise UnsupportedError(f"pyline has no {strategy.name} scheduling for a Queue")
        self._set(sched_strategy=strategy)
        if strategy is SchedStrategy.INF:
            self.specs.pop((ServerSchedule, None), None)

    def set_service(self, jobclass: JobClass, distribution: Any, weight: float | None = None) -> None:
        """Set a class's service law, and its weight under DPS or GPS."""
        self._set_law("the service", jobclass, distribution)
        if weight is not None:
            self.set_strategy_param(jobclass, weight)

    def service(self, jobclass: JobClass) -> Distribution:
        return self._law(jobclass)

    service_process = service

    def set_strategy_param(self, jobclass: JobClass, param: float) -> None:
        self.weights[self._class(jobclass)] = checks.positive(self._label("the weight", jobclass), param)

    def strategy_param(self, jobclass: JobClass) -> float:
        return self.weights.get(self._class(jobclass), 1.0)

    def set_number_of_servers(self, value: float) -> None:
        """Set how many servers work, in place of any schedule. Under INF there is always one for each job."""
        servers = checks.count_or_inf(self._label("the number of servers"), value, 1)
        if servers < inf or self.sched_strategy is not SchedStrategy.INF:
            self._set(_servers=servers)
            self.specs.pop((ServerSchedule, None), None)

    def set_server_schedule(
        self, breakpoints: Any, servers: Any, cyclic: bool = False, end_of_shift: str = "preemptive"
    ) -> None:
        """Have `servers[i]` on duty from `breakpoints[i]` to `breakpoints[i + 1]`; the first is 0.

        Unless the schedule is `cyclic`, the last level stays. A server that goes off duty while busy
        hands its job back ("preemptive") or finishes it ("exhaustive").
        """
        self._make_spec(None, ServerSchedule, breakpoints, servers, cyclic, end_of_shift)

    def set_capacity(self, capacity: float) -> None:
        """Limit the jobs present. An open job that finds no room is lost; a closed one stays upstream."""
        self._set(capacity=checks.count_or_inf(self._label("the capacity"), capacity))

    def set_class_capacity(self, jobclass: JobClass, capacity: float) -> None:
        limit = checks.count_or_inf(self._label("the capacity", jobclass), capacity)
        self.class_capacities[self._class(jobclass)] = limit

    def class_capacity(self, jobclass: JobClass) -> float:
        return self.class_capacities.get(self._class(jobclass), inf)

    def set_drop_rule(self, jobclass: JobClass, rule: DropStrategy) -> None:
        """Accept the rule that pyline applies anyway (see `set_capacity`), and refuse the others."""
        rule = member("rule", rule, DropStrategy)
        is_open = self.model.classes[self._class(jobclass)].population == inf
        if rule not in ([DropStrategy.DROP] if is_open else [DropStrategy.RSRD, DropStrategy.WAITQ]):
            raise UnsupportedError(
                f"pyline cannot apply {self._label(f'the drop rule {rule.name}', jobclass)}: "
                "open jobs are dropped (DROP) and closed jobs stay upstream (RSRD)"
            )

    def set_load_dependence(self, alpha: Any) -> None:
        """Multiply the service speed by `alpha[n - 1]` with n jobs present; the last factor holds beyond."""
        label = self._label("the load dependence")
        factors = checks.array(label, alpha).flatten()
        if not factors.size or (factors <= 0).any():
            raise InputError(f"{label} needs one or more factors, all positive")
        self._set(load_dependence=tuple(factors.tolist()))

    def set_patience(self, jobclass: JobClass, distribution: Any) -> None:
        """Let a waiting job leave the network once it has waited for a time of this law."""
        self._make_spec(jobclass, Patience, distribution)

    def patience(self, jobclass: JobClass) -> Distribution | None:
        spec = self.specs.get((Patience, self._class(jobclass)))
        return spec and spec.law

    def set_balking(self, jobclass: JobClass, strategy: BalkingStrategy, thresholds: Iterable[Any]) -> None:
        """Lose an arrival with chance p if it sees low to high jobs, by the first such (low, high, p)."""
        self._make_spec(jobclass, Balking, tuple(thresholds), strategy)

    def set_retrial(self, jobclass: JobClass, delay_distribution: Any, max_attempts: int = -1) -> None:
        """Send a job that finds every server busy to an orbit, from which it tries again after each delay.

        With `max_attempts` of -1 it never gives up. The queue length and the capacity include the orbit.
        """
        self._make_spec(jobclass, Retrial, delay_distribution, max_attempts)

    def set_orbit(
        self, jobclass: JobClass, retrial_distribution: Any, policy: Any = None, max_orbit: int | None = -1
    ) -> None:
        """`set_retrial`, with the capacity set to the servers and an orbit of `max_orbit`; -1 is no limit."""
        if policy is not None and str(getattr(policy, "name", policy)).upper() != "LINEAR":
            raise UnsupportedError(
                f"pyline has no retrial policy {policy!r}: each job in orbit retries (LINEAR)"
            )
        room = inf if max_orbit in (None, -1) else checks.count_or_inf("max_orbit", max_orbit)
        self.set_retrial(jobclass, retrial_distribution)
        self.set_capacity(self.number_of_servers + room)


class Delay(Queue):
    """A station with a server for every job."""

    node_type = NodeType.DELAY

    def __init__(self, model: Parts, name: str) -> None:
        super().__init__(model, name, SchedStrategy.INF)

    def set_sched_strategy(self, strategy: SchedStrategy) -> None:
        if member("sched_strategy", strategy, SchedStrategy) is not SchedStrategy.INF:
            raise InputError(f"{self._label('the scheduling')} is INF, as at every Delay; use a Queue")
        super().set_sched_strategy(strategy)

    def set_number_of_servers(self, value: float) -> None:
        if value != inf:
            raise InputError(
                f"{self._label('the number of servers')} is infinite, as at every Delay; use a Queue"
            )
