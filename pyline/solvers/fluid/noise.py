"""The covariances of the queue lengths, by the linear noise approximation."""

from __future__ import annotations

from math import inf

import numpy as np

from pyline.checks import Floats
from pyline.lazy import linalg
from pyline.model import NetworkStruct
from pyline.solvers.analytic.streams import LARGEST_PASSED_SCV, long_run_scv


class LinearNoise:
    """Jobs leave the origins (pairs of station and class with a law), and stay at the places among them.

    The variability of service matters only at the stations `in_turn`, where jobs wait for one another.
    """

    def __init__(self, sn: NetworkStruct, is_place: np.ndarray, in_turn: list[int]) -> None:
        self.is_place, self.shape = is_place, (sn.nstations, sn.nclasses, sn.nclasses)
        self.station, jobclass = np.nonzero(is_place)
        places = list(zip(self.station.tolist(), jobclass.tolist(), strict=True))
        self.origins = tuple(np.array(list(sn.laws)).T)
        self.routing = np.array(
            [[sn.station_routes[pair].get(place, 0.0) for place in places] for pair in sn.laws]
        )
        leaving = np.array([[pair == place for place in places] for pair in sn.laws])
        self.steps = self.routing - leaving  # the mean change that one departure makes
        self.drift_by_work = self.steps.T @ leaving / sn.means[is_place]
        self.same_station = self.station[:, None] == self.station
        first, second = np.nonzero(self.same_station)
        self.cells = self.station[first], jobclass[first], jobclass[second]
        chain = sn.chain_of[jobclass]
        self.same_closed_chain = (chain[:, None] == chain) / np.maximum(sn.chain_jobs[chain], 1)
        # A law's variability counts as far as jobs queue: at its own station, or at those after a Source.
        is_queue = (sn.nservers < inf)[self.station]
        self.felt_at = np.where(sn.is_source[self.origins[0], None], self.routing, leaving) * is_queue
        self.excess = np.array(
            [
                min(long_run_scv(law), LARGEST_PASSED_SCV) - 1 if sn.is_source[i] or i in in_turn else 0
                for (i, _), law in sn.laws.items()
            ]
        )

    def covariances(
        self, jobs: Floats, tput: Floats, slowdown: Floats, response: Floats, queueing: Floats
    ) -> Floats:
        """Return [M, K, K] covariances within each station, by solving Lyapunov's equation.

        `response` is what one more job adds to a station's speed, and `queueing` the chance to wait there.
        """
        per_job = 1 / slowdown[self.is_place]
        work = jobs[self.is_place] * per_job
        share = work / self.same_station.dot(work)
        work_slopes = (
            np.diag(per_job) + share[:, None] * (response[self.station] - per_job) * self.same_station
        )
        # A closed chain's total neither drifts nor varies, so pulling it back changes nothing else.
        drift = self.drift_by_work.dot(work_slopes) - self.same_closed_chain * tput[self.is_place][:, None]
        flow, scv = tput[self.origins], 1 + self.excess * self.felt_at.dot(queueing[self.station])
        timing = (self.steps.T * (flow * scv)).dot(self.steps)
        choice = np.diag(flow.dot(self.routing)) - (self.routing.T * flow).dot(self.routing)
        result = np.zeros(self.shape)
        result[self.cells] = _solve_lyapunov(drift, timing + choice)[self.same_station]
        return result


def _solve_lyapunov(drift: Floats, noise: Floats) -> Floats:
    """Solve drift X + X drift' + noise = 0 by Bartels and Stewart's method, which LAPACK keeps finite."""
    triangle, _, _, _, basis, _, _ = linalg.lapack.dgees(lambda *_: False, drift)
    solution, scale, _ = linalg.lapack.dtrsyl(triangle, triangle, basis.T.dot(-noise).dot(basis), tranb="T")
    return basis.dot(solution / scale).dot(basis.T)
