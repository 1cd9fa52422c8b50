"""The mean wait in one FCFS queue: exact where a formula is quick, else by two moments."""

from __future__ import annotations

import math
from typing import NamedTuple

from pyline.api import qsys
from pyline.api.pfqn.approximate import chance_to_wait
from pyline.checks import Floats
from pyline.distributions import APH, MAP, Det, Distribution, Markovian, Replayer
from pyline.distributions.markovian import is_exponential
from pyline.numerics.roots import first_fall

MAX_PHASES = 150  # of the chain that describes the arrivals and the busy servers
_LEAST_FITTED_SCV = 0.05


class Wait(NamedTuple):
    mean: float
    exact: bool


def poisson_wait(load: float, servers: float, mean: float, scv: float) -> float:
    """Exact at one server, or for exponential service; else the approximation of Lee and Longton."""
    chance = load if servers == 1 else chance_to_wait(servers, load, math.inf)
    return chance * mean * (1 + scv) / (2 * (servers - load))


def two_moment_wait(load: float, servers: float, mean: float, arrival_scv: float, scv: float) -> float:
    """The formula of Kraemer and Langenbach-Belz, with Cosmetatos's correction for several servers."""
    use, both = load / servers, arrival_scv + scv
    if both <= 0 or load <= 0:
        return 0.0
    if arrival_scv < 1:
        damping = math.exp(-2 * (1 - use) * (1 - arrival_scv) ** 2 / (3 * use * both))
    else:
        damping = math.exp(-(1 - use) * (arrival_scv - 1) / (arrival_scv + 4 * scv) / servers)
    steady = (1 - use) * (servers - 1) * (math.sqrt(4 + 5 * servers) - 2) / (16 * load)
    pooling = 1 + max(1 - scv, 0) * min(arrival_scv, 1) * min(steady, 0.24)
    return poisson_wait(load, servers, mean, both - 1) * damping * pooling


def _thinned(law: Markovian, share: float) -> tuple[Floats, Floats]:
    return law.D0 + (1 - share) * law.D1, share * law.D1


def _as_markovian(law: Distribution) -> Markovian | None:
    """Return the law itself, or a small phase-type law with its first two moments."""
    if isinstance(law, Markovian):
        return law if law.number_of_phases <= MAX_PHASES else None
    return APH.fit_mean_and_scv(law.mean, law.scv) if _LEAST_FITTED_SCV <= law.scv < math.inf else None


def _renewal_wait(arrival: Distribution, share: float, mean: float) -> float:
    """The GI/M/1 wait. The response time has the rate x at which 1 - transform(x) = x * mean."""

    def excess(x: float) -> float:
        transform = float(arrival.lst(x))
        return (1 - transform) / (1 - (1 - share) * transform) - x * mean

    return max(1 / first_fall(excess, 1 / mean) - mean, 0.0)


def fed_wait(arrival: Distribution, share: float, service: Distribution, servers: int) -> Wait | None:
    """Return the wait of a queue that takes each arrival with chance `share`, or None if no formula fits."""
    is_sampled = not isinstance(arrival, Replayer) and not isinstance(service, Replayer)
    if isinstance(arrival, Det) and isinstance(service, Det) and service.mean <= servers * arrival.mean:
        return Wait(0.0, True)
    if is_exponential(service) and not isinstance(arrival, Markovian):
        if servers == 1:
            return Wait(_renewal_wait(arrival, share, service.mean), is_sampled)
        if isinstance(arrival, Det) and share == 1 and servers <= MAX_PHASES:
            return Wait(qsys.qsys_dmc(arrival.rate, service.rate, servers)["mean_waiting_time"], True)
    process = _as_markovian(arrival)
    if process is None or process.number_of_phases * servers > MAX_PHASES:
        return None
    D0, D1 = _thinned(process, share)
    if isinstance(service, Det):
        return Wait(qsys.qsys_mapdc(D0, D1, service.mean, servers)["mean_waiting_time"], process is arrival)
    phases = _as_markovian(service)
    if phases is None or len(D0) * math.comb(servers + phases.number_of_phases - 1, servers) > MAX_PHASES:
        return None
    exact = process is arrival and phases is service
    if isinstance(phases, MAP) and servers == 1:
        return Wait(qsys.qsys_mapmap1(D0, D1, phases.D0, phases.D1).meanWaitingTime, exact)
    wait = qsys.qsys_mapphc(D0, D1, phases.alpha, phases.D0, servers).meanWaitingTime
    return Wait(wait, exact and phases.is_renewal)
