"""Approximate MVA of closed and mixed networks that lack product form."""

from __future__ import annotations

from math import inf

import numpy as np

from pyline.api.pfqn.approximate import Queues, Rules, solve_approximately, speed_rows
from pyline.checks import Floats
from pyline.errors import UnstableError, UnsupportedError
from pyline.model import NetworkStruct, flows
from pyline.model.struct import Feature
from pyline.model.traffic import open_flows
from pyline.solvers.analytic.product_form import ProductForm, at_servers, queue_stations
from pyline.solvers.analytic.rules import GPS_ROUNDS, crowds, shares_by_class, station_rules
from pyline.solvers.analytic.streams import arrival_variability, stays_of

_STARVED = 1e12  # mean service times


def solve_closed(sn: NetworkStruct, linearize: bool, limits: tuple[float, int]) -> tuple[Floats, Floats]:
    """Return [M, K] queue lengths and throughputs. `limits` are the tolerance and the most iterations."""
    parts = ProductForm(sn)
    stations, flow, is_mixed = parts.rows, open_flows(sn), inf in sn.njobs.tolist()
    visits = np.where(sn.njobs == inf, flow, sn.visits) if is_mixed else sn.visits
    speeds = {position: parts.speeds[i] for position, i in enumerate(parts.queues) if i in sn.load_dependence}
    queues = Queues(
        visits=visits.take(stations, axis=0),
        service=sn.means.take(stations, axis=0),
        chain=sn.chain_of.copy(),  # writable, so that one compiled kernel serves all callers
        jobs=sn.chain_jobs.copy(),
        think=parts.is_delay.dot(parts.demands),
        servers=np.array([1.0 if i in sn.load_dependence else sn.nservers[i] for i in parts.queues]),
        speeds=speed_rows(speeds, len(stations)),
    )
    bursts = _burst_delays(sn, flow)[stations] if is_mixed else None
    respt, crowd = at_servers(sn, sn.means).copy(), np.ones(flow.shape)
    for rounds_left in reversed(range(GPS_ROUNDS if shares_by_class(sn, parts.queues) else 1)):
        if each := [station_rules(sn, i, flow[i], crowd[i]) for i in parts.queues]:
            queues = queues._replace(rules=Rules(*map(np.array, zip(*each, strict=True))))
            if bursts is not None:
                queues.rules.variability[:] += queues.rules.serving * bursts
        estimate = solve_approximately(queues, linearize, *limits)
        respt[stations], tput = estimate.respt, visits * estimate.throughput.take(sn.chain_of)
        crowd = crowds(sn, respt * tput) if rounds_left else crowd
    for pair in np.argwhere((respt > _STARVED * sn.means.max()) & (flow > 0)) if is_mixed else ():
        raise UnstableError(f"closed jobs leave too little service for the open ones {sn.where(*pair)}")
    return _within_speeds(sn, respt, tput)


def close_flows(sn: NetworkStruct, respt: Floats) -> tuple[Floats, Floats]:
    """Return the [M, K] queue lengths and throughputs that these response times imply, by Little's law."""
    cycles = np.bincount(sn.chain_of, (sn.visits * respt).sum(axis=0))
    is_closed = (sn.chain_jobs < inf) & (cycles > 0)
    rates = np.divide(sn.chain_jobs, cycles, out=sn.arrival_rates.copy(), where=is_closed)
    return _within_speeds(sn, respt.copy(), sn.visits * rates[sn.chain_of])


def _within_speeds(sn: NetworkStruct, respt: Floats, tput: Floats) -> tuple[Floats, Floats]:
    for station in queue_stations(sn):
        if sn.nservers[station] < inf and tput[station].dot(sn.means[station]) > sn.peak_speed(station):
            _keep_within_speed(sn, station, respt, tput)
    return respt * tput, tput


def _keep_within_speed(sn: NetworkStruct, station: int, respt: Floats, tput: Floats) -> None:
    """Where the estimate gives a station more work than it can do, make its closed jobs wait longer."""
    is_closed, busy = sn.njobs < inf, tput[station] * sn.means[station]
    slowing = busy[is_closed].sum() / (sn.peak_speed(station) - busy[~is_closed].sum())
    through = np.bincount(sn.chain_of, tput[station] * (busy > 0))[sn.chain_of]
    slowed, jobs = is_closed & (through > 0), sn.chain_jobs[sn.chain_of]
    respt[station, slowed] += (slowing - 1) * (busy > 0)[slowed] * jobs[slowed] / through[slowed]
    tput[:, slowed] /= slowing


def _burst_delays(sn: NetworkStruct, flow: Floats) -> Floats:
    """[M, K, K] the factor by which uneven arrivals add to the time that open jobs in service cost others."""
    is_open = sn.njobs == inf
    scv = arrival_variability(sn, flow, stays_of(sn, flow)) if flow.any() else np.ones(sn.nstations)
    return (scv[:, None, None] - 1) / 2 * np.outer(is_open, is_open)


def solve_separate_cycles(sn: NetworkStruct) -> tuple[Floats, Floats]:
    """Solve exactly a network of delays whose closed jobs settle in separate parts of it."""
    if queue_stations(sn):
        raise UnsupportedError(
            f"MVA cannot handle {sn.features[Feature.REDUCIBLE_ROUTING]} and queue; CTMC can"
        )
    tput, means = open_flows(sn), np.where(sn.is_source[:, None], 0, sn.means)
    for group in flows.recurrent_groups([pair for pair in sn.routes if sn.njobs[pair[1]] < inf], sn.routes):
        jobclass = group[0][1]
        reference = sn.station_to_node[sn.refstat[jobclass]]
        at_reference = sum(sn.nodevisits[pair] for pair in group if pair[0] == reference)
        share = at_reference or max(sn.nodevisits[pair] for pair in group)
        pairs = tuple(
            np.array([(sn.node_to_station[node], r) for node, r in group if sn.node_to_station[node] >= 0]).T
        )
        if share:
            jobs = share * sn.chain_jobs[sn.chain_of[jobclass]]
            tput[pairs] = jobs * sn.visits[pairs] / (sn.visits[pairs] @ means[pairs])
    return tput * means, tput
