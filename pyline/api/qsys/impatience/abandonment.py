"""Many-server queues whose waiting jobs abandon, as birth-death chains.

A job that joins as k-th in line passes up to k stages, one for each departure from its place or ahead of it.
While i stages are left, the next ends at the rate s mu + `ahead[i]`, the abandonment rate of those i jobs.
"""

from collections.abc import Iterator, Mapping
from math import expm1, inf, log, nan
from typing import Any

import numpy as np

from pyline import checks
from pyline.api.qsys.arguments import survival
from pyline.checks import Floats
from pyline.distributions.java_laws import native_law
from pyline.errors import InputError, LimitError, UnstableError
from pyline.lazy import special
from pyline.numerics import birth_death
from pyline.numerics.functions import UserFunction
from pyline.numerics.laplace import invert
from pyline.numerics.quadrature import Function

_BLOCK = 1 << 13  # entries of a table that are worked on at once
_MAX_STAGES = 2_000_000_000  # summed over all places in line: about a minute


def _total_rates(patience: Any, arrivals: float) -> tuple[Function, float | None]:
    """Return the map from queue lengths 1, 2, ... to total abandonment rates, and theta if exponential."""
    patience = native_law("patience", patience)
    if hasattr(patience, "ccdf") or hasattr(patience, "sf"):
        if getattr(patience, "name", "") != "Exp":
            return _total_rates({"ccdf": patience}, arrivals)
        patience = patience.rate
    if isinstance(patience, Mapping):
        if "ccdf" in patience:
            ccdf = survival("patience['ccdf']", patience["ccdf"])
            return lambda k: -arrivals * np.log(ccdf(k / arrivals).clip(0, 1)) if arrivals else 0 * k, None
        if "hazard" not in patience:
            raise InputError(f"patience must have the key 'ccdf' or 'hazard', not {list(patience)}")
        patience = patience["hazard"]
    if callable(patience) or hasattr(patience, "applyAsDouble"):
        hazard = UserFunction("patience", patience, low=0)
        return lambda k: hazard(k / arrivals).cumsum() if arrivals else 0 * k, None
    theta = checks.nonnegative("patience", patience)
    return lambda k: theta * k, theta


def _until_negligible(
    total_rates: Function, arrivals: float, capacity: float, tol: float, room: float
) -> Floats:
    """Return the total abandonment rates until the room is full, or a queue's chance is `tol` of the peak."""
    size = min(256, room)
    while True:
        with np.errstate(divide="ignore"):
            totals = total_rates(np.arange(1.0, size + 1))
            log_weights = np.log(arrivals / (capacity + totals)).cumsum()
        negligible = log_weights < log(tol) + np.maximum.accumulate(np.maximum(log_weights, 0))
        if negligible[1:].any():
            return totals[: negligible[1:].argmax() + 2]
        if size == room:
            return totals
        size = min(4 * size, room)


def _chances(arrivals: float, mu: float, servers: int, totals: Floats) -> Floats:
    """Return the law of the number present, given the abandonment rates of queues of 1, 2, ... jobs."""
    deaths = np.concatenate([mu * np.arange(1.0, servers + 1), servers * mu + totals])
    return birth_death.stationary(arrivals, deaths)


def erlang_a_chances(
    arrivals: float, mu: float, theta: float, servers: int, room: float, tol: float, most: int
) -> Floats:
    """The law of the number in the M/M/s+M queue, down to `tol` of its peak, if at most `most` jobs wait."""
    totals = _until_negligible(lambda k: theta * k, arrivals, servers * mu, tol, min(room, most + 1))
    if len(totals) > most:
        raise LimitError(f"the steady queue passes the limit of {most:,} waiting jobs")
    return _chances(arrivals, mu, servers, totals)


def _stage_sums(ahead: Floats, capacity: float) -> Floats:
    """Running sums over the stages, from which the first two moments of both kinds of wait follow."""
    stage = 1 / (capacity + ahead)
    abandoning = (ahead * stage).cumsum(axis=-1)
    mean, variance = stage.cumsum(axis=-1), (stage * stage).cumsum(axis=-1)
    return np.array([mean, variance, abandoning, (stage * abandoning).cumsum(axis=-1)])


def _stages_over(counts: Floats, rate: float, theta: float, time: float) -> Floats:
    """For consecutive `counts` k, the chance that stages of rates rate + i theta, i < k, are over in `time`.

    The number that are over is negative binomial. Its terms follow from their ratios and their sum.
    """
    span, inner = -expm1(-theta * time) / theta if theta else time, counts[:-1]
    if theta > 1e-30 * rate:
        first, last = special.betainc(counts[[0, -1]], rate / theta, min(theta * span, 1))
    else:
        first, last = special.gammainc(counts[[0, -1]], rate * time)
    if first == last:
        return np.full(counts.size, last)
    logs = np.log((rate + (inner - 1) * theta) * span / inner).cumsum()
    tails = np.exp(logs - logs.max())[::-1].cumsum()[::-1]
    return np.append(last + tails * ((first - last) / tails[0]), last)


class _DelayedJob:
    """The fate of a job that has to wait. `totals[k]` is the abandonment rate of a queue of k."""

    def __init__(self, arrivals: float, capacity: float, totals: Floats, theta: float | None) -> None:
        self.capacity, self.totals, self.theta = capacity, totals, theta
        joins = birth_death.stationary(arrivals, capacity + totals[1:-1])  # as 1st, 2nd, ... in line
        likely = np.flatnonzero(joins > 1e-20 * joins.max())
        self.places = np.arange(1 if theta is not None else likely[0] + 1, likely[-1] + 2)
        self.weights = joins[self.places - 1] / (capacity + totals[self.places])
        self.served, self.abandons = capacity * self.weights.sum(), self.weights @ totals[self.places]
        if theta is not None:  # the stages do not depend on where a job joined
            self.sums = _stage_sums(totals[self.places], capacity)
        else:
            self.sums = np.hstack(list(self._general_sums()))

    def _general_sums(self) -> Iterator[Floats]:
        if self.places.sum() > _MAX_STAGES:
            raise LimitError(
                f"queues of {self.places[-1]:,} are too long for general patience; use qsys_ggingi_tga"
            )
        rows = max(_BLOCK // self.places[-1], 1)
        for start in range(0, self.places.size, rows):
            places = self.places[start : start + rows]
            behind = np.maximum(places[:, None] - np.arange(1, places[-1] + 1), 0)
            sums = _stage_sums(self.totals[places, None] - self.totals[behind], self.capacity)
            yield sums[:, np.arange(places.size), places - 1]

    def moments(self) -> list[float]:
        """E[W; served], E[W²; served], E[W; abandons] and E[W²; abandons]."""
        mean, variance, first, second = self.sums
        served = self.capacity * np.array([mean, variance + mean * mean])
        return (np.array([*served, first, 2 * second]) @ self.weights).tolist()

    def _transforms(self, z: Any) -> tuple[Any, Any]:
        """E[exp(-zW); served] and E[exp(-zW); abandons]."""
        served = abandons = 0 * z
        for place, weight in zip(self.places, self.weights, strict=True):
            rates = self.capacity + self.totals[place] - self.totals[:place, None]
            product = (rates / (rates + z)).cumprod(axis=0)
            served = served + weight * self.capacity * product[-1]
            abandons = abandons + weight * np.diff(self.totals[: place + 1]) @ product
        return served, abandons

    def _with_exponential_patience(self, theta: float, time: float) -> tuple[float, float]:
        """P(W <= time; served) and P(W <= time; abandons)."""
        capacity = self.capacity
        likely = slice(np.argmax(self.weights > 1e-20 * self.weights.max()), None)
        places, weights = self.places[likely].astype(float), self.weights[likely]
        served = capacity * weights @ _stages_over(places, capacity + theta, theta, time)
        offered = _stages_over(np.append(places, places[-1] + 1), capacity, theta, time)
        left_early = -expm1(-theta * time) * (capacity + theta * places) * (1 - offered[:-1])
        return served, weights @ (left_early + theta * places * offered[1:])

    def distributions(self, times: Floats, terms: int) -> Floats:
        """P(W <= t) of a job that waits and is served, and of one that abandons."""
        shares = np.array([[self.served], [self.abandons or inf]])

        def transform(z: Any) -> Any:
            return (np.array(self._transforms(z.ravel())) / shares).reshape(2, *z.shape) / z

        if self.theta is not None:
            chances = np.array([self._with_exponential_patience(self.theta, time) for time in times.tolist()])
            return (chances.T / shares).clip(0, 1)
        result = np.zeros((2, times.size))
        if times.any():
            capped = np.minimum(times[times > 0], 40 * self.sums[0].max())  # every wait is over by then
            result[:, times > 0] = invert(transform, capped, terms=terms)
        return result.clip(0, 1)


def _queue_rates(
    arrivals: float, capacity: float, r: float, patience: Any, most: int, tol: float
) -> tuple[Floats, float | None]:
    """Return the total abandonment rates of queues of 0, 1, ... jobs, and theta."""
    total_rates, theta = _total_rates(patience, arrivals)
    if r < inf:
        birth_death.check_states(r, "r")
        with np.errstate(divide="ignore"):
            totals = total_rates(np.arange(1.0, r + 1))
    elif theta == 0 and arrivals >= capacity:
        raise UnstableError("lambda_val is at least s mu and nobody abandons; give a finite r or a theta")
    else:
        most = most if theta is None else birth_death.MAX_STATES
        totals = _until_negligible(total_rates, arrivals, capacity, tol, most + 1)
        if len(totals) > most:
            raise LimitError(f"the queue may grow past {most:,} jobs; give a finite r, or raise maxQueue")
    totals = np.append(0.0, totals)
    if theta is None:
        if totals[-1] == inf:
            raise InputError(
                "patience['ccdf'] reaches zero at a wait that occurs; use qsys_ggisgi_fluid or simulate"
            )
        if (np.diff(totals) < -1e-12 * arrivals).any():
            raise InputError("patience['ccdf'] must never rise")
    return totals, theta


def qsys_mgisrgi_whitt(
    lambda_val: float,
    mu: float,
    s: int,
    r: float,
    patience: Any,
    wPoints: Any = None,
    maxQueue: int = 100000,
    tol: float = 1e-14,
    invMethod: str = "euler",
    invN: int = 41,
) -> dict[str, Any]:
    """The M/GI/s/r+GI queue with `r` waiting places, by Whitt's (2005) birth-death approximation.

    `patience` is an exponential rate, for which the result is exact if service is exponential; a hazard
    function; `{"hazard": f}`; `{"ccdf": f}`; or a distribution. `probLoss` is the share of arrivals that find
    no place. Of the others, `probNoWait`, `probServed` and `probAbandon` give the fates, and `meanWait`,
    `secondMomentWait`, `meanWaitServed`, `varWaitServed`, `meanWaitAbandon` and `varWaitAbandon` the waits;
    `cdfWait`, `cdfWaitServed` and `cdfWaitAbandon` come at the `waitPoints` given as `wPoints`.
    `queueLengthDist`, `meanNumber` and `varNumber` describe all jobs present, and `meanQueueLength` and
    `varQueueLength` those waiting. `abandonRates` are by place from the end of the queue, and
    `totalAbandonRates` by its length. Also returned: `utilization`, `throughput`, `abandonRate`,
    `isExponentialPatience` and `patienceRate` (NaN if not exponential).

    An infinite room is cut to `numWaitingSpaces`, where the chance falls to `tol` of its peak; for general
    patience, that must be within `maxQueue`. There, any `invMethod` is Euler's, from `invN` terms on.

    >>> qsys_mgisrgi_whitt(102, 1, 100, 200, lambda t: 4 * t / (1 + 2 * t))["probAbandon"]
    0.0381
    """
    arrivals, mu = checks.nonnegative("lambda_val", lambda_val), checks.positive("mu", mu)
    s, r = checks.count("s", s, 1), checks.count_or_inf("r", r)
    most, terms = checks.count("maxQueue", maxQueue, 1), checks.count("invN", invN, 1)
    birth_death.check_states(s, "s")
    totals, theta = _queue_rates(arrivals, s * mu, r, patience, most, checks.positive("tol", tol))
    levels = np.arange(s + totals.size, dtype=float)
    chances = _chances(arrivals, mu, s, totals[1:])
    waiting = np.maximum(levels - s, 0)
    number, queue = float(levels @ chances), float(waiting @ chances)

    free, full = float(chances[:s].sum()), float(chances[s:-1].sum())
    admitted = free + full
    no_wait, waits = free / admitted, full / admitted
    job = _DelayedJob(arrivals, s * mu, totals, theta) if r else None
    served_1, served_2, abandon_1, abandon_2 = job.moments() if job else (0.0, 0.0, 0.0, 0.0)
    stays, leaves = (float(job.served), float(job.abandons)) if job else (1.0, 0.0)
    served = no_wait + waits * stays
    served_wait, abandon_wait = waits * served_1 / served, abandon_1 / (leaves or inf)
    result = {
        "queueLengthDist": chances,
        "probLoss": float(chances[-1]) if r < inf else 0.0,
        "probNoWait": no_wait,
        "probServed": min(served, 1.0),
        "probAbandon": waits * leaves,
        "meanNumber": number,
        "varNumber": float((levels - number) ** 2 @ chances),
        "meanQueueLength": queue,
        "varQueueLength": float((waiting - queue) ** 2 @ chances),
        "utilization": min(arrivals * admitted * served / (s * mu), 1.0),
        "throughput": arrivals * admitted * served,
        "abandonRate": arrivals * full * leaves,
        "meanWaitServed": served_wait,
        "varWaitServed": waits * served_2 / served - served_wait**2,
        "meanWaitAbandon": abandon_wait,
        "varWaitAbandon": abandon_2 / (leaves or inf) - abandon_wait**2,
        "meanWait": waits * (served_1 + abandon_1),
        "secondMomentWait": waits * (served_2 + abandon_2),
        "abandonRates": np.diff(totals),
        "totalAbandonRates": totals,
        "numWaitingSpaces": totals.size - 1,
        "isExponentialPatience": theta is not None,
        "patienceRate": nan if theta is None else theta,
    }
    if wPoints is not None and np.size(wPoints):
        times = checks.vector("wPoints", wPoints)
        if_served, if_abandons = job.distributions(times, terms) if job else np.zeros((2, times.size))
        in_time = no_wait + waits * stays * if_served
        result["waitPoints"], result["cdfWaitServed"] = times, in_time / served
        result["cdfWaitAbandon"], result["cdfWait"] = if_abandons, in_time + waits * leaves * if_abandons
    return result


def qsys_erlanga(
    lambda_val: float, mu: float, theta: float, s: int, r: float = inf, **kwargs: Any
) -> dict[str, Any]:
    """The Erlang A queue M/M/s/r+M, in which each waiting job abandons at rate `theta`. Exact (Palm 1957).

    The results and the other keywords, such as `wPoints`, are those of `qsys_mgisrgi_whitt`.

    >>> qsys_erlanga(200, 1, 0.04, 100)["meanNumber"]
    2600.000000
    """
    return qsys_mgisrgi_whitt(lambda_val, mu, s, r, checks.nonnegative("theta", theta), **kwargs)
