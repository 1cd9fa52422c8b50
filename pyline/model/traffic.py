"""The traffic equations of the open classes, in which a station may pass on less than it is offered."""

from collections.abc import Callable

import numpy as np

from pyline.checks import Floats, Values
from pyline.model.struct import NetworkStruct
from pyline.numerics.fixed_point import fixed_point


class Moves:
    """The routing from station to station, as arrays over its steps."""

    def __init__(self, sn: NetworkStruct) -> None:
        steps = [
            (*a, *b, chance) for a, targets in sn.station_routes.items() for b, chance in targets.items()
        ]
        *indices, self.chance = np.array(steps).reshape(-1, 5).T
        self.station, self.jobclass, self.next_station, self.next_class = np.array(indices, dtype=np.int64)
        self.origin = self.station * sn.nclasses + self.jobclass
        self.target = self.next_station * sn.nclasses + self.next_class

    def arrivals(self, leaving: Floats) -> Floats:
        """Return the [M, K] rates of arrival that these rates of departure bring about."""
        amounts = leaving.ravel()[self.origin] * self.chance
        return np.bincount(self.target, amounts, leaving.size).astype(float).reshape(leaving.shape)


def open_flows(sn: NetworkStruct) -> Floats:
    """[M, K] arrival rates of open jobs, if none is lost or held up."""
    return sn.visits * sn.arrival_rates[sn.chain_of]


def offered_flows(sn: NetworkStruct, served: Callable[[Floats], Floats], kept: Values = 1.0) -> Floats:
    """Return [M, K] arrival rates, where `served` maps them to departure rates and a share `kept` arrives."""
    nominal, moves = open_flows(sn), Moves(sn)
    unit = np.where(nominal > 0, nominal, 1)

    def step(shares: Floats, _: None) -> Floats:
        arriving = moves.arrivals(served(shares.reshape(unit.shape).clip(0, 1) * unit))
        return (kept * np.where(sn.is_source[:, None], nominal, arriving) / unit).ravel()

    start = (kept * nominal / unit).ravel()
    shares, _ = fixed_point(step, None, start, 1e-13, 100_000, "the traffic equations")
    return np.where(shares > 1e-12, shares, 0).reshape(unit.shape) * unit
