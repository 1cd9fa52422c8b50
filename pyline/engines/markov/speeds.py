"""How fast each reaction goes in the current state."""

from typing import Any

import numpy as np

from pyline.engines.markov.tables import BY_CLASS, EQUAL, PHASE, RETRY, SHARED, System, signed
from pyline.jit import cold, hot


@cold
def _share_by_weight(pairs: np.ndarray, level: Any, servers: float, by_class: bool) -> None:
    """Split the servers in proportion to the weights; what a job cannot use goes to the others."""
    for index in range(level.first_pair, level.last_pair):
        pairs[index].share = 0.0
    is_settled = False
    while not is_settled:
        total, spare = 0.0, servers
        for index in range(level.first_pair, level.last_pair):
            pair = pairs[index]
            if pair.share == 1:
                spare -= pair.jobs
            elif pair.jobs:
                total += pair.weight * (1 if by_class else pair.jobs)
        is_settled = True
        for index in range(level.first_pair, level.last_pair):
            pair = pairs[index]
            if pair.jobs and pair.share != 1:
                pair.share = min(1.0, spare * pair.weight / total / (pair.jobs if by_class else 1))
                is_settled &= pair.share < 1


@cold
def _share_by_level(levels: np.ndarray, pairs: np.ndarray, station: Any) -> None:
    free = station.servers
    for index in range(station.first_level, station.last_level):
        level, jobs = levels[index], 0
        for pair in range(level.first_pair, level.last_pair):
            jobs += pairs[pair].jobs
        servers = min(jobs, free)
        free -= servers
        _share_by_weight(pairs, level, float(servers), station.sharing == BY_CLASS)


@hot
def _scale(system: System, counters: Any, station: Any) -> float:
    if counters is None:
        return 1.0
    speed = 1.0
    for index in range(station.first_scale, station.last_scale):
        scale = system.scales[index]
        speed *= system.factors[
            min(scale.first_factor + counters[scale.counter].value, scale.last_factor - 1)
        ]
    return speed


@hot
def station_speed(system: System, station: Any) -> float:
    """Return the speed common to the station's jobs in service, and set each class's share beyond that."""
    speed = 1.0
    if station.kind == SHARED:
        if station.sharing != EQUAL:
            _share_by_level(system.levels, system.pairs, station)
        else:
            speed = station.servers / max(station.jobs, station.servers)
    if station.first_factor < station.last_factor and station.jobs:
        speed *= system.factors[min(station.first_factor + station.jobs, signed(station.last_factor)) - 1]
    return speed * _scale(system, system.counters, station)


@hot
def propensity(system: System, reaction: Any, speed: float) -> float:
    if reaction.kind != PHASE:
        station = system.stations[reaction.station]
        is_futile = reaction.kind == RETRY and station.busy == station.servers
        return 0.0 if is_futile else reaction.rate * reaction.count
    return reaction.rate * reaction.count * speed * system.pairs[reaction.pair].share
