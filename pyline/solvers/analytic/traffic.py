"""The flows of an open network, in which an overloaded station passes on only what it can serve."""

from __future__ import annotations

import math
from math import inf

import numpy as np

from pyline.checks import Floats
from pyline.errors import UnstableError, UnsupportedError
from pyline.model import NetworkStruct
from pyline.model.traffic import offered_flows, open_flows
from pyline.solvers.analytic.product_form import queue_stations
from pyline.solvers.analytic.rules import ranks, shares_by_class


def throttled_flows(sn: NetworkStruct) -> tuple[Floats, Floats, np.ndarray]:
    """Return [M, K] arrival rates, throughputs, and where queues grow without bound."""
    nominal, queues = open_flows(sn), queue_stations(sn)
    speed = np.full(sn.nstations, inf)
    for i in queues:
        speed[i] = sn.nservers[i] * sn.load_dependence.get(i, [1.0])[-1]
    rank = {i: ranks(sn, i) for i in queues if nominal[i] @ sn.means[i] >= speed[i] * (1 - 1e-12)}
    saturated = np.zeros(nominal.shape, dtype=bool)
    if not rank:
        return nominal, nominal, saturated

    def served(offered: Floats) -> Floats:
        tput = offered.copy()
        for i, level in rank.items():
            load = offered[i] * sn.means[i]
            left, wanted = speed[i] - (level < level[:, None]) @ load, (level == level[:, None]) @ load
            saturated[i] = (wanted >= left - 1e-10 * speed[i]) & (offered[i] > 0)
            tput[i] *= np.where(wanted > left, np.maximum(left, 0) / np.maximum(wanted, 1e-300), 1)
        return tput

    offered = offered_flows(sn, served)
    tput = served(offered)
    for i in rank:
        if not sn.scv.any() and math.isclose(offered[i] @ sn.means[i], speed[i]):
            raise UnsupportedError(
                f"at full load with constant times {sn.where(i)}, only a simulator can tell"
            )
        if shares_by_class(sn, [i]) and saturated[i].any():
            raise UnstableError(
                f"GPS is overloaded {sn.where(i)}; FLD and the simulators show which classes grow"
            )
    return offered, tput, saturated
