"""Recognising and solving the model.

These functions take the result of `Network.get_struct()`. Indices count from 0.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from pyline import checks
from pyline.api.qsys.arguments import plain_arrivals
from pyline.api.qsys.impatience.reneging import Occupancy, exponential_patience, general_patience
from pyline.api.qsys.impatience.retrial import (
    MAX_STATES,
    TAIL_TOLERANCE,
    Orbit,
    RetrialQueueResult,
    retrial_chain,
)
from pyline.distributions import Markovian
from pyline.distributions.markovian import MarkedMAP, is_exponential
from pyline.errors import InputError, UnsupportedError
from pyline.model import NetworkStruct
from pyline.model.features import Patience, Retrial


@dataclass
class RetrialInfo:
    is_retrial: bool
    station_idx: int | None = None
    node_idx: int | None = None
    source_idx: int | None = None
    class_idx: int | None = None
    error_msg: str = ""  # why the model does not qualify
    N: int | None = None  # servers
    alpha: float = 0.1  # this and the rest are the `retrial_params` of `qsys_bmapphnn_retrial`
    gamma: float = 0.0
    p: float = 0.0
    R: int | None = None


@dataclass
class RenegingInfo:
    is_reneging: bool
    source_idx: int | None = None
    queue_idx: int | None = None
    class_idx: int | None = None
    n_servers: int | None = None
    service_rate: float | None = None
    error_msg: str = ""  # why the model does not qualify


def checked_struct(sn: Any) -> NetworkStruct:
    if not isinstance(sn, NetworkStruct):
        raise InputError(f"sn must be the result of model.get_struct(), not {type(sn).__name__}")
    return sn


def source_and_queue(sn: NetworkStruct) -> tuple[int, int]:
    return int(sn.is_source.argmax()), int(sn.is_source.argmin())


def station_laws(sn: NetworkStruct) -> list[Any]:
    """Return the laws of the arrivals and of service."""
    return [sn.laws[station, 0] for station in source_and_queue(sn)]


def single_queue_obstacle(sn: NetworkStruct) -> str:
    """Say what keeps the model from being one plain open queue with Markovian arrivals, if anything."""
    if checked_struct(sn).nclasses != 1 or sn.njobs[0] < inf:
        return "the model must have one class, and it must be open"
    source, queue = source_and_queue(sn)
    if sn.nstations != 2 or sn.nservers[queue] == inf or abs(sn.visits[queue, 0] - 1) > 1e-12:
        return "the model must have one queue with finitely many servers, which each job visits once"
    if sn.station_routes.get((queue, 0)):
        return "jobs must not return to the queue"
    if sn.load_dependence or sn.specs_by_kind.keys() - {Patience, Retrial}:
        return "the queue must have no balking, load dependence or server schedule"
    if len(sn.specs_by_kind) > 1:
        return "the queue must not have both retrials and patience"
    return "" if isinstance(sn.laws[source, 0], Markovian) else "the arrivals must be Markovian"


def _retrial_obstacle(sn: NetworkStruct, queue: int) -> str:
    retrial, service = sn.specs(Retrial).get((queue, 0)), sn.laws[queue, 0]
    if retrial is None:
        return "the queue has no retrials; see set_retrial"
    if not is_exponential(retrial.delay) or retrial.loses_jobs:
        return "retrials must be exponential and unlimited"
    return "" if isinstance(service, Markovian) and service.is_renewal else "service must be phase-type"


def _reneging_obstacle(sn: NetworkStruct, queue: int) -> str:
    if (queue, 0) not in sn.specs(Patience):
        return "the queue has no patience; see set_patience"
    if sn.sched[queue].name != "FCFS" or not is_exponential(sn.laws[queue, 0]):
        return "service must be exponential and first-come"
    if _room(sn, queue) < inf and not is_exponential(sn.specs(Patience)[queue, 0].law):
        return "a finite capacity needs exponential patience"
    return ""


def _room(sn: NetworkStruct, queue: int) -> float:
    return min(sn.cap[queue], sn.classcap[queue, 0])


def qsys_is_retrial(sn: NetworkStruct) -> tuple[bool, RetrialInfo]:
    """Tell whether the model is one MAP/PH/N/N queue with exponential retrials, and give its parameters.

    See `solver_mam_retrial` for an example.
    """
    if obstacle := single_queue_obstacle(sn) or _retrial_obstacle(sn, source_and_queue(sn)[1]):
        return False, RetrialInfo(False, error_msg=obstacle)
    source, queue = source_and_queue(sn)
    servers, rate = int(sn.nservers[queue]), sn.specs(Retrial)[queue, 0].delay.rate
    return True, RetrialInfo(
        True, queue, sn.station_to_node[queue], source, 0, "", servers, rate, R=servers - 1
    )


def detect_reneging_topology(sn: NetworkStruct) -> tuple[bool, RenegingInfo]:
    """Tell whether the model is one first-come MAP/M/s+G queue, and give its parameters.

    See `solver_mam_retrial` for an example.
    """
    if obstacle := single_queue_obstacle(sn) or _reneging_obstacle(sn, source_and_queue(sn)[1]):
        return False, RenegingInfo(False, error_msg=obstacle)
    source, queue = source_and_queue(sn)
    return True, RenegingInfo(True, source, queue, 0, int(sn.nservers[queue]), sn.laws[queue, 0].rate)


def has_reneging_patience(sn: NetworkStruct) -> bool:
    """Tell whether jobs give up waiting anywhere in the model. See `solver_mam_retrial` for an example."""
    return bool(checked_struct(sn).specs(Patience))


def _option(options: Any, key: str) -> Any:
    return options.get(key) if isinstance(options, Mapping) else getattr(options, key, None)


def _arrivals_and_service(sn: NetworkStruct, info: RetrialInfo | RenegingInfo) -> tuple[MarkedMAP, Any]:
    if info.error_msg:
        raise UnsupportedError(f"{info.error_msg}; the LDES solver can simulate other models")
    arrivals, service = station_laws(sn)
    return plain_arrivals(arrivals.D0, arrivals.D1), service


def solve_retrial(sn: NetworkStruct, options: Any) -> RetrialQueueResult:
    info = qsys_is_retrial(sn)[1]
    arrivals, service = _arrivals_and_service(sn, info)
    config, queue = _option(options, "config"), source_and_queue(sn)[1]
    room = _room(sn, queue)
    servers = int(min(sn.nservers[queue], room))
    top = checks.count("orbit_maxlevel", max(_option(config, "orbit_maxlevel") or 0, 0)) or None
    tolerance = checks.positive("orbit_tailtol", _option(config, "orbit_tailtol") or TAIL_TOLERANCE)
    chain = retrial_chain(arrivals, service, servers, Orbit(info.alpha))
    return chain.solve(top if room == inf else int(room) - servers, tolerance, MAX_STATES)


def _solve_reneging(sn: NetworkStruct) -> Occupancy:
    arrivals, service = _arrivals_and_service(sn, detect_reneging_topology(sn)[1])
    queue = source_and_queue(sn)[1]
    patience, mu, servers = sn.specs(Patience)[queue, 0].law, service.rate, int(sn.nservers[queue])
    if is_exponential(patience):
        return exponential_patience(arrivals, mu, servers, patience.rate, _room(sn, queue))
    return general_patience(arrivals, mu, servers, patience)


def solver_mam_retrial(sn: NetworkStruct, options: Any = None) -> tuple[Any, ...]:
    """Solve a model that `qsys_is_retrial` or `detect_reneging_topology` accepts. Exact to 1e-8.

    Returns, by station and class, the queue length (with the orbit, and with jobs that will give up),
    utilization, response time (queue length over throughput) and throughput; by class, the system's response
    time and throughput; the highest level solved; and the solver's own result. `options["config"]` may hold
    `orbit_maxlevel` and `orbit_tailtol`, the `MaxLevel` and `TailTolerance` of `qsys_bmapphnn_retrial`.
    The sources are Dudin et al. (2025) and Gursoy, Mehr and Akar (2019).

    >>> from pyline import Exp, Network, OpenClass, Queue, SchedStrategy, Sink, Source
    >>> model = Network("calls")
    >>> source, sink = Source(model, "in"), Sink(model, "out")
    >>> queue = Queue(model, "agent", SchedStrategy.FCFS)
    >>> calls = OpenClass(model, "calls")
    >>> source.set_arrival(calls, Exp(2))
    >>> queue.set_service(calls, Exp(1))
    >>> queue.set_patience(calls, Exp(1))
    >>> model.link(Network.serial_routing(source, queue, sink))
    >>> sn = model.get_struct()
    >>> has_reneging_patience(sn), detect_reneging_topology(sn)[0], qsys_is_retrial(sn)[0]
    (True, True, False)
    >>> solver_mam_retrial(sn)[0].item(1)
    2.000000
    """
    details: Any = {"analyzer": "LINE:solver_mam_reneging"}
    if has_reneging_patience(sn):
        jobs, throughput, levels = _solve_reneging(sn)
    else:
        details = solve_retrial(sn, options)
        jobs, throughput = details.L_orbit + details.N_server, details.throughput
        levels = details.truncation_level
    queue, tables = source_and_queue(sn)[1], np.zeros((4, sn.nstations, 1))
    utilization = throughput * sn.means[queue, 0] / sn.nservers[queue]
    tables[:, queue, 0] = jobs, utilization, jobs / throughput, throughput
    return *tables, np.array([[jobs / throughput]]), np.array([[throughput]]), levels, details
