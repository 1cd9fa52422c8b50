"""How a station's servers are divided among amounts of fluid. Arrays are stations by classes."""

from __future__ import annotations

from math import inf

import numpy as np

from pyline.checks import Floats
from pyline.jit import jitable
from pyline.model import NetworkStruct
from pyline.model.disciplines import DISCIPLINES, Sharing
from pyline.solvers.analytic.rules import ranks, takes_turns

_TINY = 1e-300
_MAX_NEWTON_STEPS = 100


@jitable
def served_by_delay(jobs: Floats, delays: Floats, busy: Floats) -> Floats:
    """Return the shares in service, 1 / (1 + k * delays), with each row's k such that `busy` jobs are.

    `busy` is a column. One over the number in service is concave in k, so Newton's method rises to the root.
    """
    k, ones = np.zeros((len(jobs), 1)), np.ones((jobs.shape[1], 1))  # a product compiles sooner than a sum
    for _ in range(_MAX_NEWTON_STEPS):
        share = 1 / (1 + k * delays)
        serving = np.dot(jobs * share, ones)
        excess = np.maximum(serving / busy - 1, 0)
        if excess.max() < 1e-14:
            break
        k = k + excess * serving / (np.dot(jobs * delays * share * share, ones) + _TINY)
    return share


def served_by_weight(jobs: Floats, weights: Floats, busy: Floats) -> Floats:
    """Return the shares in service, min(1, k * weights), with each row's k such that `busy` jobs are."""
    is_full = np.zeros(jobs.shape, dtype=bool)
    while True:
        k = (busy - (jobs * is_full).sum(axis=1)) / np.maximum(
            (jobs * weights * ~is_full).sum(axis=1), 1e-100
        )
        share = np.where(is_full, 1, k[:, None] * weights)
        if not (share > 1).any():
            return share
        is_full |= share > 1


class Servers:
    """Priority levels take servers in turn. Within a level, jobs that take turns all wait equally long."""

    def __init__(self, sn: NetworkStruct) -> None:
        self.sn = sn
        disciplines = [DISCIPLINES[strategy] for strategy in sn.sched]
        has_choice = np.array([len(classes) > 1 for classes in sn.classes_at])
        self.in_turn = np.array([takes_turns(discipline) for discipline in disciplines])
        self.by_class = np.array([discipline.sharing is Sharing.CLASS_WEIGHTS for discipline in disciplines])
        by_job = np.array([discipline.sharing is Sharing.JOB_WEIGHTS for discipline in disciplines])
        self.weights = np.where((by_job | self.by_class)[:, None], sn.schedparam, 1)
        self._by_delay = np.flatnonzero(self.in_turn & has_choice)
        self._by_weight = np.flatnonzero((by_job | self.by_class) & has_choice)
        rank = np.zeros(sn.means.shape)
        for station in np.flatnonzero(has_choice & (sn.nservers < inf)).tolist():
            rank[station] = ranks(sn, station)
        self.levels = [rank == level for level in range(int(rank.max()) + 1)]

    def in_service(self, jobs: Floats, servers: Floats) -> Floats:
        """Return the share of each class's jobs that have a server."""
        result = np.zeros(jobs.shape)
        if len(self.levels) == 1 and not self._by_delay.size and not self._by_weight.size:
            return result + np.minimum(servers / (jobs.sum(axis=1) + 1e-100), 1)[:, None]
        for level in self.levels:
            present = jobs * level
            total = present.sum(axis=1) + _TINY
            busy = np.minimum(total, servers)
            share = np.repeat((busy / total)[:, None], jobs.shape[1], axis=1)
            is_contested = (total > servers) & (busy > 1e-12 * total)
            if (rows := self._by_delay[is_contested[self._by_delay]]).size:
                share[rows] = served_by_delay(present[rows], self.sn.rates[rows], busy[rows, None])
            if (rows := self._by_weight[is_contested[self._by_weight]]).size:
                weights = self.weights[rows] / np.where(self.by_class[rows, None], present[rows] + 1e-100, 1)
                share[rows] = served_by_weight(present[rows], weights, busy[rows])
            result += share * level
            servers = servers - busy
        return result

    def load_factors(self, jobs: Floats) -> Floats:
        """Return a column of the factors of load dependence, interpolated between whole jobs."""
        result = np.ones((len(jobs), 1))
        for station, factors in self.sn.load_dependence.items():
            result[station] = np.interp(jobs[station].sum() - 1, np.arange(len(factors)), factors)
        return result
