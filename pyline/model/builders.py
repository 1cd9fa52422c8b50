"""Whole networks in one line, from a table of demands. `Network` inherits these as class methods.

`D[i][r]` is the mean exponential service time of class r at station i, and `S[i]` the station's servers.
`lambda_rates` are the arrival rates of open classes, `N` the populations of closed ones and `Z` think times.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from pyline import checks
from pyline.checks import Floats
from pyline.distributions import Exp
from pyline.errors import InputError
from pyline.model.classes import ClosedClass, JobClass, OpenClass
from pyline.model.constants import RoutingStrategy, SchedStrategy, member
from pyline.model.linking import Linked
from pyline.model.nodes import Delay, Queue, Router, Sink, Source
from pyline.model.routing import serial_routing

PS, FCFS, INF = SchedStrategy.PS, SchedStrategy.FCFS, SchedStrategy.INF


def _demands(name: str, values: Any) -> Floats:
    return checks.array(name, values, ndim=2, minimum=0)


def _one_each(name: str, values: Any, size: int, of: str) -> list[Any]:
    items = np.array(values, dtype=object).ravel().tolist()
    if len(items) != size:
        raise InputError(f"{name} needs one value for each of the {size} {of} in D, but has {len(items)}")
    return items


def _station_settings(demands: Floats, strategies: Any, servers: Any) -> list[tuple[SchedStrategy, Any]]:
    size = len(demands)
    given = _one_each("strategies", strategies, size, "stations")
    counts = [1] * size if servers is None else _one_each("S", servers, size, "stations")
    return list(
        zip([member("strategies", strategy, SchedStrategy) for strategy in given], counts, strict=True)
    )


def _station(model: Linked, name: str, strategy: SchedStrategy, servers: Any) -> Queue:
    if strategy is INF:
        return Delay(model, name)
    station = Queue(model, name, strategy)
    station.set_number_of_servers(servers)
    return station


def _after_delays(
    Z: Any, D: Any, strategy: SchedStrategy, S: Any = None
) -> tuple[Floats, list[Any], list[Any]]:
    """Return demands, strategies and servers, with a Delay in front for each row of think times."""
    demands = _demands("D", D)
    think = _demands("Z", [] if Z is None else Z)
    if not think.any():
        think = demands[:0]
    if think.shape[1] != demands.shape[1]:
        raise InputError(f"Z has {think.shape[1]} classes, but D has {demands.shape[1]}")
    servers = [1] * len(demands) if S is None else _one_each("S", S, len(demands), "stations")
    strategies = [INF] * len(think) + [strategy] * len(demands)
    return np.vstack([think, demands]), strategies, [1] * len(think) + servers


def _visited(stations: Sequence[Queue], means: Floats) -> dict[Queue, float]:
    """In a line or a cycle, a class skips the stations where its demand is zero."""
    return {station: mean for station, mean in zip(stations, means.tolist(), strict=True) if mean}


def _serve(jobclass: JobClass, means: dict[Queue, float]) -> None:
    for station, mean in means.items():
        station.set_service(jobclass, Exp.fit_mean(mean))


def _open_class(source: Source, rate: Any) -> OpenClass:
    jobclass = OpenClass(source.model, f"Class{len(source.model.classes) + 1}")
    if checks.nonnegative("lambda_rates", rate):
        source.set_arrival(jobclass, Exp(rate))
    return jobclass


def _closed_class(reference: Queue, jobs: Any) -> ClosedClass:
    return ClosedClass(reference.model, f"Class{len(reference.model.classes) + 1}", jobs, reference)


class Builders(Linked):
    @classmethod
    def tandem(cls, lambda_rates: Any, D: Any, strategies: Any) -> Self:
        """Open classes pass the stations in order.

        >>> from pyline import Network
        >>> Network.tandem([0.5], [[1.0], [0.4]], ["FCFS", "PS"]).node_names()
        ['Source', 'Station1', 'Station2', 'Sink']
        """
        model, demands = cls("Model"), _demands("D", D)
        source = Source(model, "Source")
        settings = _station_settings(demands, strategies, None)
        stations = [_station(model, f"Station{i}", *setting) for i, setting in enumerate(settings, 1)]
        sink = Sink(model, "Sink")
        routing = model.init_routing_matrix()
        rates = _one_each("lambda_rates", lambda_rates, demands.shape[1], "classes")
        for rate, means in zip(rates, demands.T, strict=True):
            jobclass, visited = _open_class(source, rate), _visited(stations, means)
            _serve(jobclass, visited)
            routing[jobclass] = serial_routing(source, *visited, sink)
        model.link(routing)
        return model

    @classmethod
    def tandem_ps_inf(cls, lambda_rates: Any, D: Any, Z: Any = None) -> Self:
        """A line of Delays, one for each row of `Z`, and then PS queues."""
        return cls.tandem(lambda_rates, *_after_delays(Z, D, PS)[:2])

    @classmethod
    def tandem_fcfs_inf(cls, lambda_rates: Any, D: Any, Z: Any = None) -> Self:
        """A line of Delays, one for each row of `Z`, and then FCFS queues."""
        return cls.tandem(lambda_rates, *_after_delays(Z, D, FCFS)[:2])

    tandem_ps, tandem_fcfs = tandem_ps_inf, tandem_fcfs_inf

    @classmethod
    def cyclic(cls, N: Any, D: Any, strategy: Any, S: Any = None) -> Self:
        """Closed classes go round the stations in order; `strategy` has one entry for each station."""
        model, demands = cls("Model"), _demands("D", D)
        stations, numbers = [], Counter[str]()
        for discipline, servers in _station_settings(demands, strategy, S):
            kind = "Delay" if discipline is INF else "Queue"
            numbers[kind] += 1
            stations.append(_station(model, f"{kind}{numbers[kind]}", discipline, servers))
        routing = model.init_routing_matrix()
        for jobs, means in zip(_one_each("N", N, demands.shape[1], "classes"), demands.T, strict=True):
            visited = _visited(stations, means)
            if not visited:
                raise InputError(f"D has no positive demand for class {len(model.classes) + 1}")
            jobclass = _closed_class(next(iter(visited)), jobs)
            _serve(jobclass, visited)
            routing[jobclass] = serial_routing(*visited)
        model.link(routing)
        return model

    @classmethod
    def cyclic_ps_inf(cls, N: Any, D: Any, Z: Any = None, S: Any = None) -> Self:
        """A cycle of Delays, one for each row of `Z`, and then PS queues."""
        return cls.cyclic(N, *_after_delays(Z, D, PS, S))

    @classmethod
    def cyclic_fcfs_inf(cls, N: Any, D: Any, Z: Any = None, S: Any = None) -> Self:
        """A cycle of Delays, one for each row of `Z`, and then FCFS queues."""
        return cls.cyclic(N, *_after_delays(Z, D, FCFS, S))

    @classmethod
    def cyclic_ps(cls, N: Any, D: Any, S: Any = None) -> Self:
        return cls.cyclic_ps_inf(N, D, None, S)

    @classmethod
    def cyclic_fcfs(cls, N: Any, D: Any, S: Any = None) -> Self:
        return cls.cyclic_fcfs_inf(N, D, None, S)

    @classmethod
    def cluster_mixed(
        cls,
        lambda_rates: Any,
        N: Any,
        Z: Any,
        D: Any,
        strategies: Any,
        S: Any = None,
        dispatching: Any = None,
    ) -> Self:
        """A dispatcher sends each job to one station, at random by default. Open classes come first in `D`.

        Open jobs then leave, and closed jobs think and come back.
        """
        model, demands = cls("Cluster"), _demands("D", D)
        rates, populations = np.ravel(lambda_rates).tolist(), np.ravel(N).tolist()
        _one_each("lambda_rates or N", rates + populations, demands.shape[1], "classes")
        think_times = _one_each("Z", checks.array("Z", Z, minimum=0), len(populations), "closed classes")
        if rates:
            source = Source(model, "Source")
        if populations:
            think = Delay(model, "Think")
        dispatcher = Router(model, "Dispatcher")
        settings = _station_settings(demands, strategies, S)
        stations = [_station(model, f"Station{i}", *setting) for i, setting in enumerate(settings, 1)]
        ends: list[tuple[Any, Any]] = []
        if rates:
            ends.append((source, Sink(model, "Sink")))
            for rate in rates:
                _open_class(source, rate)
        if populations:
            ends.append((think, think))
            for jobs, mean in zip(populations, think_times, strict=True):
                _serve(_closed_class(think, jobs), {think: mean})
        for first, last in ends:
            model.add_link(first, dispatcher)
            for station in stations:
                model.add_link(dispatcher, station)
                model.add_link(station, last)
        for jobclass, means in zip(model.classes, demands.T.tolist(), strict=True):
            _serve(jobclass, dict(zip(stations, means, strict=True)))
            dispatcher.set_routing(jobclass, RoutingStrategy.RAND if dispatching is None else dispatching)
        return model

    @classmethod
    def cluster(
        cls, lambda_rates: Any, D: Any, strategies: Any, S: Any = None, dispatching: Any = None
    ) -> Self:
        """`cluster_mixed` with open classes only."""
        return cls.cluster_mixed(lambda_rates, [], [], D, strategies, S, dispatching)

    @classmethod
    def cluster_closed(
        cls, N: Any, Z: Any, D: Any, strategies: Any, S: Any = None, dispatching: Any = None
    ) -> Self:
        """`cluster_mixed` with closed classes only."""
        return cls.cluster_mixed([], N, Z, D, strategies, S, dispatching)

    @classmethod
    def cluster_ps(cls, lambda_rates: Any, D: Any, S: Any = None, dispatching: Any = None) -> Self:
        return cls.cluster(lambda_rates, D, [PS] * len(_demands("D", D)), S, dispatching)

    @classmethod
    def cluster_fcfs(cls, lambda_rates: Any, D: Any, S: Any = None, dispatching: Any = None) -> Self:
        return cls.cluster(lambda_rates, D, [FCFS] * len(_demands("D", D)), S, dispatching)
