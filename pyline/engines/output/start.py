"""Starting closed jobs near their steady state, which a large population would take long to reach."""

import dataclasses
from collections.abc import Iterator
from math import inf

import numpy as np

from pyline.api.pfqn.approximate import as_queues, solve_approximately
from pyline.api.pfqn.network import ClosedNetwork, speed_at, trimmed
from pyline.checks import Floats, Ints
from pyline.engines.output.outlook import keeps_order
from pyline.model import NetworkStruct
from pyline.model.stability import open_loads
from pyline.model.struct import Feature

_FEWEST_JOBS = 30  # fewer spread out within any warm-up
_LEAST_SPARE = 0.01  # of a station's speed, once open jobs have had theirs


def near_steady_state(sn: NetworkStruct) -> NetworkStruct:
    """Return the model with its closed jobs placed as approximate MVA expects them.

    A state that the user set stays, and so does one on which the steady state itself may depend.
    """
    chains = np.flatnonzero((sn.chain_jobs > 0) & (sn.chain_jobs < inf))
    if sn.given_state or sn.chain_jobs[chains].sum() < _FEWEST_JOBS or _remembers_its_start(sn):
        return sn
    work = np.multiply(sn.visits, sn.means, out=np.zeros(sn.means.shape), where=sn.visits > 0)
    demands = np.column_stack([work[:, sn.inchain[chain]].sum(axis=1) for chain in chains])
    if not (np.isfinite(demands).all() and demands.any(axis=0).all()):
        return sn
    state, by_chain = np.zeros(work.shape, int), _mean_jobs(sn, demands, sn.chain_jobs[chains])
    for chain, jobs, demand in zip(chains, by_chain.T, demands.T, strict=True):
        classes = sn.inchain[chain]
        shares = work[:, classes] * (jobs / np.where(demand > 0, demand, inf))[:, None]
        state[:, classes] = _rounded(shares, sn.chain_jobs[chain])
    if not _fit_capacities(sn, state, work):
        return sn
    return _started(sn, state)


def extreme_starts(sn: NetworkStruct, station: int) -> Iterator[NetworkStruct]:
    """The model with as many jobs at this station as it can hold, and with as few."""
    if not sn.follows_routes:  # not every state is then possible
        return
    work = np.multiply(sn.visits, sn.means, out=np.zeros(sn.means.shape), where=sn.visits > 0)
    is_here = (np.arange(sn.nstations) == station)[:, None]
    for is_full in True, False:
        state = np.zeros(work.shape, int)
        for classes, jobs in zip(sn.inchain, sn.chain_jobs.tolist(), strict=True):
            own = work[:, classes] + (sn.visits[:, classes] > 0) * np.finfo(float).tiny
            wanted = own * (is_here == is_full)
            i, k = np.unravel_index(np.argmax(wanted if wanted.any() else own), own.shape)
            room = min(sn.cap[i] - state[i].sum(), sn.classcap[i, classes[k]])
            if jobs < inf:
                state[i, classes[k]] = jobs
            elif is_full and i == station and 0 < room < inf:
                state[i, classes[k]] = room
        if _fit_capacities(sn, state, work * (sn.njobs < inf)):
            yield _started(sn, state)


def _started(sn: NetworkStruct, state: Ints) -> NetworkStruct:
    given = {station: tuple(state[station].tolist()) for station in np.flatnonzero(~sn.is_source).tolist()}
    return dataclasses.replace(sn, given_state=given, given_started={})


def _remembers_its_start(sn: NetworkStruct) -> bool:
    is_deterministic = all(law.var == 0 for law in sn.laws.values())
    may_split = Feature.REDUCIBLE_ROUTING in sn.features
    return is_deterministic or may_split or not sn.follows_routes or keeps_order(sn)


def _mean_jobs(sn: NetworkStruct, demands: Floats, populations: Floats) -> Floats:
    """[M, chains] by Bard-Schweitzer, with each queue slowed by its open jobs."""
    is_delay = (sn.nservers >= populations.sum()) & [i not in sn.load_dependence for i in range(sn.nstations)]
    queues = np.flatnonzero(~is_delay & demands.any(axis=1))
    if not queues.size:
        return demands
    tables = [_speeds(sn, station, int(populations.sum())) for station in queues.tolist()]
    spare = np.maximum(1 - open_loads(sn)[queues] / [table[-1] for table in tables], _LEAST_SPARE)
    speeds = {row: table for row, table in enumerate(tables) if table.tolist() != [1]}
    think = demands[is_delay].sum(axis=0)
    network = ClosedNetwork(demands[queues] / spare[:, None], populations.astype(int), think, speeds)
    solution = solve_approximately(as_queues(network), linearize=False, tolerance=1e-6)
    times = demands.copy()
    times[queues] = solution.respt
    return times * solution.throughput


def _speeds(sn: NetworkStruct, station: int, population: int) -> Floats:
    factors = sn.load_dependence.get(station, np.ones(1))
    servers = max(min(sn.nservers[station], population), 1)
    jobs = np.arange(1, int(max(servers, len(factors))) + 1)
    return trimmed(np.minimum(jobs, servers) * speed_at(factors, jobs))


def _rounded(shares: Floats, total: float) -> Ints:
    running = np.round(np.cumsum(shares) * (total / shares.sum()))
    return np.diff(running, prepend=0).astype(int).reshape(shares.shape)


def _fit_capacities(sn: NetworkStruct, state: Ints, work: Floats) -> bool:
    """Move the jobs that do not fit to the nearest unlimited station upstream. Return False if none is."""
    is_limited = np.minimum(sn.cap[:, None], sn.classcap) < inf
    crowded = (state.sum(axis=1) > sn.cap) | (state > sn.classcap).any(axis=1)
    for station, jobclass in np.argwhere(crowded[:, None] & (state > 0)).tolist():
        excess = max(
            state[station].sum() - sn.cap[station], state[station, jobclass] - sn.classcap[station, jobclass]
        )
        upstream = [(station, jobclass)]
        for pair in upstream:
            upstream += [
                a for a, targets in sn.station_routes.items() if pair in targets and a not in upstream
            ]
        refuge = next((pair for pair in upstream if work[pair] > 0 and not is_limited[pair]), None)
        if refuge is None:
            return False
        moved = int(np.clip(excess, 0, state[station, jobclass]))
        state[station, jobclass] -= moved
        state[refuge] += moved
    return True
