"""Each discipline as the coefficients of a mean-delay equation.

With Poisson arrivals at one server they give the exact formulas of Pollaczek and Khinchine (FCFS), Cobham
(priorities), and, for exponential service, Fayolle, Mitrani and Iasnogorodski (DPS).
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from pyline.api.pfqn.approximate import Rules
from pyline.checks import Floats
from pyline.errors import UnsupportedError
from pyline.model import NetworkStruct, SchedStrategy
from pyline.model.disciplines import BLIND_TO_SIZE, DISCIPLINES, Discipline, Order, Preemption, Sharing
from pyline.model.struct import Feature
from pyline.solvers.analytic.product_form import is_open, is_symmetric, queue_stations

STRATEGIES = frozenset(
    strategy
    for strategy, discipline in DISCIPLINES.items()
    if discipline.order in BLIND_TO_SIZE and discipline.preemption is not Preemption.RESAMPLE
)
SIZE_BASED = {
    SchedStrategy.SRPT: "qsys_mg1_srpt",
    SchedStrategy.PSJF: "qsys_mg1_psjf",
    SchedStrategy.FB: "qsys_mg1_fb",
    SchedStrategy.LAS: "qsys_mg1_fb",
    SchedStrategy.LRPT: "qsys_mg1_lrpt",
}
GPS_ROUNDS = 12  # its weights depend on the queue lengths, so it is solved this many times
LARGEST_SCV = 1e100  # stands for an infinite variance, since 0 times infinity is undefined


def takes_turns(discipline: Discipline) -> bool:
    """Whether a job, once started, keeps its server against the others of its priority level."""
    if discipline.sharing is not Sharing.NONE:
        return False
    return discipline.preemption is Preemption.NEVER or discipline.order is Order.OLDEST


def ranks(sn: NetworkStruct, station: int) -> Floats:
    """[K] the priority level of each class at a station, from 0."""
    rank = np.zeros(sn.nclasses)
    for level, classes in enumerate(sn.priority_levels(station)):
        if level:
            rank[classes] = level
    return rank


def size_based_refusal(sn: NetworkStruct, station: int) -> UnsupportedError:
    return UnsupportedError(
        f"MVA handles {sn.sched[station].name} {sn.where(station)} only as a stable, open M/G/1 queue "
        "that a Source feeds; LDES takes any"
    )


def check_finite_means(sn: NetworkStruct, solver: str) -> None:
    if Feature.GENERAL_ARRIVALS in sn.features or Feature.GENERAL_SERVICE in sn.features:
        for pair in np.argwhere(np.isinf(sn.means)):
            raise UnsupportedError(
                f"{solver} needs a law with a finite mean {sn.where(*pair)}; LDES does not"
            )


def check_combinations(sn: NetworkStruct) -> None:
    """Refuse what the approximations cannot combine."""
    for station in () if is_open(sn) else queue_stations(sn):
        if sn.sched[station] in SIZE_BASED:
            raise size_based_refusal(sn, station)
    for station in sn.load_dependence:
        is_weighted = DISCIPLINES[sn.sched[station]].sharing in (Sharing.JOB_WEIGHTS, Sharing.CLASS_WEIGHTS)
        if (is_weighted or ranks(sn, station).any()) and not is_symmetric(sn, station):
            raise UnsupportedError(
                f"MVA cannot combine load dependence with {sn.sched[station].name} {sn.where(station)}; "
                "CTMC and the simulators can"
            )


def station_rules(sn: NetworkStruct, station: int, open_flow: Floats, crowd: Floats) -> Rules:
    """Return one station's rules, as [K, K] arrays.

    Under GPS a class's weight is spread over its `crowd`: the mean number of its jobs when there are any.
    """
    discipline, means, rank = DISCIPLINES[sn.sched[station]], sn.means[station], ranks(sn, station)
    ahead, not_behind = rank < rank[:, None], rank <= rank[:, None]
    excess = means * [(min(scv, LARGEST_SCV) - 1) / 2 for scv in sn.scv[station].tolist()]  # of the residual
    waiting, overtaking = not_behind * means, ahead.astype(float)
    if discipline.sharing is Sharing.NONE and discipline.preemption is Preemption.NEVER:
        everyone = np.ones(ahead.shape)
        return Rules(waiting, everyone * means, everyone * excess, overtaking, False)
    # Jobs that wait after an interruption have a residual service time, too.
    unclaimed = np.maximum(1 - ahead @ (open_flow * means) / sn.nservers[station], 1e-9)
    if takes_turns(discipline):
        return Rules(waiting, waiting, not_behind * excess / unclaimed, overtaking, True)
    shared, level = means[:, None], rank == rank[:, None]
    if discipline.sharing in (Sharing.JOB_WEIGHTS, Sharing.CLASS_WEIGHTS):
        weights = sn.schedparam[station] / (crowd if discipline.sharing is Sharing.CLASS_WEIGHTS else 1)
        mine = weights * means[:, None]
        outlasts = mine / np.maximum(mine + mine.T, 1e-300)  # the chance that s finishes before r
        shared, overtaking = outlasts * means, np.where(level, outlasts, overtaking)
    waiting = np.where(level, shared, waiting)
    return Rules(waiting, waiting, ahead * excess, overtaking, True)


def shares_by_class(sn: NetworkStruct, stations: Iterable[int] | None = None) -> bool:
    """Whether any of these stations, by default all, has GPS among several classes."""
    return any(
        DISCIPLINES[sn.sched[i]].sharing is Sharing.CLASS_WEIGHTS and len(sn.classes_at[i]) > 1
        for i in (range(sn.nstations) if stations is None else stations)
    )


def crowds(sn: NetworkStruct, qlen: Floats) -> Floats:
    """Estimate the mean number of a class's jobs at a station, given that there are any."""
    return 1 + qlen * (1 - 1 / np.maximum(sn.chain_jobs[sn.chain_of], 1))
