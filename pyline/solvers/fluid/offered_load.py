"""The modified offered load (Massey and Whitt 1994) for a model with one queue and one class."""

from __future__ import annotations

from math import inf

import numpy as np

from pyline.api import qsys
from pyline.api.qsys.impatience.abandonment import erlang_a_chances
from pyline.checks import Floats
from pyline.distributions import NHPP
from pyline.distributions.markovian import is_exponential
from pyline.errors import UnsupportedError
from pyline.model import NetworkStruct
from pyline.model.features import Patience, ServerSchedule
from pyline.numerics import birth_death
from pyline.solvers.fluid.dynamics import on_duty


def _source_and_queue(sn: NetworkStruct) -> tuple[tuple[int, int], tuple[int, int]]:
    pairs = sorted(sn.laws, key=lambda pair: not sn.is_source[pair[0]])
    if len(pairs) != 2 or sn.station_routes[pairs[0]] != {pairs[1]: 1} or sn.station_routes[pairs[1]]:
        raise UnsupportedError(
            "method 'mol' needs a Source, one queue and one class; 'closing' takes networks"
        )
    source, queue = pairs
    if (
        not (is_exponential(sn.laws[source]) or isinstance(sn.laws[source], NHPP))
        or not sn.is_source[source[0]]
    ):
        raise UnsupportedError("method 'mol' needs Poisson arrivals (Exp or NHPP); 'closing' takes others")
    if sn.load_dependence or any(map(any, sn.given_state.values())):
        raise UnsupportedError(
            "method 'mol' takes neither load dependence nor an initial state; 'closing' does"
        )
    return source, queue


def _jobs_and_busy(load: float, servers: float, room: float, impatience: float) -> tuple[float, float]:
    """The stationary Erlang model, with time counted in mean service times."""
    if servers == inf == room or not load:
        return load, load
    if room == inf and not impatience:
        if load >= servers:
            return inf, servers
        return load + qsys.erlang_c(servers, load) * load / (servers - load), load
    if not (servers or impatience):
        return room, 0.0
    servers = int(min(servers, room))
    birth_death.check_states(servers, "the capacity")
    chances = erlang_a_chances(load, 1.0, impatience, servers, room - servers, 1e-20, birth_death.MAX_STATES)
    jobs = np.arange(len(chances))
    return float(chances @ jobs), float(chances @ np.minimum(jobs, servers))


def modified_offered_load(sn: NetworkStruct, times: Floats) -> Floats:
    """Return [times, 4, M, K] of QLen, Util, Tput and ArvR, for a system that has run all along.

    At each time the queue is taken to be stationary under the load that infinitely many servers would carry.
    """
    source, queue = _source_and_queue(sn)
    arrival, service, station = sn.laws[source], sn.laws[queue], queue[0]
    unlimited = qsys.qsys_mtginf(arrival if isinstance(arrival, NHPP) else arrival.rate, service, None, times)
    schedule = sn.specs(ServerSchedule).get(station)
    servers = np.full(len(times), sn.nservers[station]) if schedule is None else on_duty(schedule, times)
    room = min(sn.cap[station], sn.classcap[queue])
    impatience = service.mean * sn.specs(Patience)[queue].law.rate if queue in sn.specs(Patience) else 0.0
    states = zip(unlimited["meanNumber"].tolist(), servers.tolist(), strict=True)
    jobs, busy = np.array([_jobs_and_busy(load, count, room, impatience) for load, count in states]).T
    leaving = unlimited["departureRate"] if sn.nservers[station] == inf == room else busy / service.mean
    measures = np.zeros((4, sn.nstations, sn.nclasses, len(times)))
    measures[:, station, queue[1]] = jobs, busy / sn.peak_speed(station), leaving, unlimited["arrivalRate"]
    measures[2][source] = unlimited["arrivalRate"]
    return np.moveaxis(measures, -1, 0)
