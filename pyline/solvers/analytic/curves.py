"""Response-time distributions that agree with a solver's means.

A job that shares the servers has its service time stretched. One that takes its turn may first wait for a
gamma-distributed time. That is exact at delays, and at FCFS stations of open product-form networks.
"""

from __future__ import annotations

from math import inf
from typing import NamedTuple

import numpy as np

from pyline.api.pfqn.approximate import chance_to_wait
from pyline.checks import Floats
from pyline.distributions import Distribution
from pyline.errors import UnstableError
from pyline.lazy import special
from pyline.model import NetworkStruct
from pyline.model.disciplines import DISCIPLINES
from pyline.solvers.analytic.product_form import most_jobs
from pyline.solvers.analytic.rules import takes_turns
from pyline.solvers.results import Averages, Curves

_POINTS = 1000
_TAIL = 1e-7


class GammaMixture(NamedTuple):
    """A wait with these chances of each shape, and none otherwise."""

    chances: Floats
    shapes: Floats
    scale: float

    def ccdf(self, times: Floats | float) -> Floats:
        return special.gammaincc(self.shapes, np.asarray(times)[..., None] / self.scale) @ self.chances

    @property
    def mean(self) -> float:
        return float(self.chances @ self.shapes * self.scale)


def _horizon(law: Distribution | GammaMixture) -> float:
    candidates = law.mean * 2.0 ** np.arange(0, 50, 0.25)
    return candidates[np.count_nonzero(law.ccdf(candidates[:-1]) > _TAIL)]


def _grid(mean: float, horizon: float) -> Floats:
    """Times that are evenly spaced around the mean, and ever wider apart far beyond it."""
    return mean * np.sinh(np.linspace(0, np.arcsinh(horizon / mean), _POINTS))


def response_curve(service: Distribution, stretch: float, wait: GammaMixture | None) -> tuple[Floats, Floats]:
    if not service.mean and wait is None:
        return np.zeros(1), np.ones(1)
    own = _grid(service.mean, _horizon(service) * (1 + 1e-9)) if service.mean else np.zeros(1)
    own = np.union1d(own, [edge for edge in service.support if 0 < edge < own[-1]])
    done = service.cdf(own)
    if wait is None:
        return own * stretch, done
    times = _grid(service.mean + wait.mean, own[-1] + _horizon(wait))
    waits = _grid(wait.mean / wait.chances.sum(), _horizon(wait))
    waited = 1 - wait.ccdf(waits)
    # Sum over the narrower of the two laws, so that the other is smooth across its cells.
    if service.mean < wait.mean:
        return times, _convolve(times, own, done, waits, waited)
    return times, _convolve(times, waits, waited, own, done)


def _convolve(times: Floats, edges: Floats, cdf: Floats, other_edges: Floats, other_cdf: Floats) -> Floats:
    middles = np.append(0, (edges[1:] + edges[:-1]) / 2)
    return np.interp(times[:, None] - middles, other_edges, other_cdf, left=0) @ np.diff(cdf, prepend=0)


def _estimated_wait(sn: NetworkStruct, result: Averages, station: int, mean: float) -> GammaMixture:
    servers, others = sn.nservers[station], most_jobs(sn, station) - 1
    busy = result.tput[station] @ sn.means[station]
    chance = chance_to_wait(servers, busy, others) or 1.0
    turns = max(mean / chance * servers * result.tput[station].sum() / busy, 1)  # completions to wait for
    variance = min(turns * (turns - 1), max(others - servers + 1 - turns, 0))
    shape = turns**2 / (turns + variance)
    return GammaMixture(np.array([chance]), np.array([shape]), mean / chance / shape)


def response_curves(
    sn: NetworkStruct, result: Averages, waits: dict[tuple[int, int], GammaMixture]
) -> Curves:
    """Return a curve for each station and class with traffic; `waits` holds those that are known exactly."""
    curves = {}
    for (station, jobclass), law in sn.laws.items():
        respt = result.respt[station, jobclass]
        if sn.is_source[station] or not (respt or result.tput[station, jobclass]):
            continue
        if respt == inf:
            raise UnstableError(f"the response time {sn.where(station, jobclass)} has no finite mean")
        wait, stretch = waits.get((station, jobclass)), respt / law.mean if law.mean else 1.0
        may_wait = takes_turns(DISCIPLINES[sn.sched[station]]) and station not in sn.load_dependence
        if wait is None and may_wait and respt > law.mean * (1 + 1e-7):
            wait = _estimated_wait(sn, result, station, respt - law.mean)
        curves[station, jobclass] = response_curve(law, stretch, wait)
    return curves
