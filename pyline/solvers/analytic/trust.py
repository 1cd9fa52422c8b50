"""Whether the approximations can be trusted on a network that lacks product form."""

from __future__ import annotations

from math import inf, sqrt

import numpy as np

from pyline.model import NetworkStruct
from pyline.model.disciplines import DISCIPLINES, Sharing
from pyline.model.stability import thrashing_stations
from pyline.model.struct import Feature
from pyline.solvers.analytic.product_form import buries_jobs, is_correlated, queue_stations, station_objection
from pyline.solvers.results import Averages

STATED_ERROR = 0.1  # of a trusted estimate; benchmarks/accuracy.py checks it
_MOST_DOUBT = 0.06


def is_trusted(sn: NetworkStruct, estimate: Averages) -> bool:
    """The approximations are exact under product form, and err in the waits as a network strays from it.

    So at each queue, the share of a visit that is spent waiting, times how far that queue and the streams
    into it stray, must be small. A station shapes the streams by the square of its utilisation.
    """
    is_correlated_anywhere = any(map(is_correlated, sn.laws.values())) or Feature.ROUND_ROBIN in sn.features
    if is_correlated_anywhere or thrashing_stations(sn) or not np.isfinite(estimate.qlen).all():
        return False
    queues = queue_stations(sn)
    straying = np.array([_straying(sn, estimate, station) for station in range(sn.nstations)])
    influence = np.where(sn.is_source, 1.0, estimate.util.sum(axis=1) ** 2)
    if inf in straying:
        return False
    in_streams = (straying * influence).max()
    waiting = 1 - np.divide(sn.means, estimate.respt, out=np.ones(sn.means.shape), where=estimate.respt > 0)
    shares = np.maximum(np.abs(waiting).max(axis=1), influence)
    return bool((shares * (straying + in_streams))[queues].max(initial=0) <= _MOST_DOUBT)


def _straying(sn: NetworkStruct, estimate: Averages, station: int) -> float:
    """How far a station is from product form: 1 stands for priorities, or for an SCV of 3."""
    classes = sn.classes_at[station]
    if not classes or station_objection(sn, station) is None:
        return 0.0
    means, tput = sn.means[station, classes], estimate.tput[station, classes]
    uneven = np.abs(sn.scv[station, classes] - 1).max() / 2
    if sn.is_source[station]:
        return uneven
    if not tput @ means or buries_jobs(sn, station):
        return inf
    unlike = sqrt(max(tput @ means**2 * tput.sum() / (tput @ means) ** 2 - 1, 0))
    is_weighted = DISCIPLINES[sn.sched[station]].sharing is not Sharing.NONE
    return uneven + unlike + (is_weighted or len(sn.priority_levels(station)) > 1)
