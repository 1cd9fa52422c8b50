"""Approximate MVA of closed and mixed networks that lack product form."""

from __future__ import annotations

from math import inf

import numpy as np

from pyline.api.pfqn.approximate import Queues, Rules, solve_approximately
from pyline.checks import Floats
from pyline.errors import UnstableError, UnsupportedError
from pyline.model import NetworkStruct, flows
from pyline.model.struct import Feature
from pyline.solvers.analytic.product_form import ProductForm, open_flows, queue_stations
from pyline.solvers.analytic.rules import GPS_ROUNDS, crowds, shares_by_class, station_rules
from pyline.solvers.analytic.streams import arrival_variability, stays_of

_STARVED = 1e12  # mean service times


def solve_closed(sn: NetworkStruct, linearize: bool, limits: tuple[float, int]) -> tuple[Floats, Floats]:
    """Return [M, K] queue lengths and throughputs. `limits` are the tolerance and the most iterations."""
    parts = ProductForm(sn)
    if not parts.is_stable():
        raise UnstableError("the open classes overload a station of a mixed network; FLD shows the growth")
    stations, flow = parts.queues, open_flows(sn)
    visits = np.where(sn.njobs == inf, flow, sn.visits)
    respt = np.where(sn.is_source[:, None], 0, sn.means)
    is_dependent = np.array([i in sn.load_dependence for i in stations], dtype=bool)
    queues = Queues(
        visits=visits[stations],
        service=sn.means[stations],
        chain=sn.chain_of,
        jobs=sn.chain_jobs,
        think=~parts.is_queue @ parts.demands,
        servers=np.where(is_dependent, 1, sn.nservers[stations]),
        speeds={position: parts.speeds[i] for position, i in enumerate(stations) if is_dependent[position]},
    )
    bursts = _burst_delays(sn, flow)
    tput = visits * np.where(parts.is_open, 1, parts.jobs / np.maximum(queues.think, 1e-300))[sn.chain_of]
    crowd = np.ones(respt.shape)
    for _ in range(GPS_ROUNDS if shares_by_class(sn, stations) else min(len(stations), 1)):
        each = [station_rules(sn, i, flow[i] * sn.means[i], crowd[i]) for i in stations]
        rules = Rules(*map(np.array, zip(*each, strict=True)))
        rules = rules._replace(variability=rules.variability + rules.serving * bursts[stations])
        estimate = solve_approximately(queues._replace(rules=rules), linearize, *limits)
        respt[stations], tput = estimate.respt, visits * estimate.throughput[sn.chain_of]
        crowd = crowds(sn, respt * tput)
    if (starved := np.argwhere((respt > _STARVED * sn.means.max()) & (flow > 0))).size:
        raise UnstableError(f"closed jobs leave too little service for the open ones {sn.where(*starved[0])}")
    for station in stations:
        _keep_within_speed(sn, station, respt, tput)
    return respt * tput, tput


def _keep_within_speed(sn: NetworkStruct, station: int, respt: Floats, tput: Floats) -> None:
    """If the estimate gives a station more work than it can do, make its closed jobs wait longer there."""
    is_closed, busy = sn.njobs < inf, tput[station] * sn.means[station]
    if busy.sum() > sn.peak_speed(station):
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
        feature = Feature.REDUCIBLE_ROUTING
        raise UnsupportedError(f"MVA cannot handle {feature} {sn.features[feature]} and queue; CTMC can")
    tput, means = open_flows(sn), np.where(sn.is_source[:, None], 0, sn.means)
    for group in flows.recurrent_groups(
        [place for place in sn.routes if sn.njobs[place[1]] < inf], sn.routes
    ):
        jobclass = group[0][1]
        reference = sn.station_to_node[sn.refstat[jobclass]]
        at_reference = sum(sn.nodevisits[place] for place in group if place[0] == reference)
        share = at_reference or max(sn.nodevisits[place] for place in group)
        pairs = tuple(
            np.array([(sn.node_to_station[node], r) for node, r in group if sn.node_to_station[node] >= 0]).T
        )
        if share:
            jobs = share * sn.chain_jobs[sn.chain_of[jobclass]]
            tput[pairs] = jobs * sn.visits[pairs] / (sn.visits[pairs] @ means[pairs])
    return tput * means, tput
