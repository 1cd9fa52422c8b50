"""Closed forms for one server with several classes of Poisson arrivals."""

from math import inf
from typing import Any

import numpy as np

from pyline import checks
from pyline.api.qsys.arguments import FULL_LOAD
from pyline.checks import Floats
from pyline.numerics.dense import row_sums, solve


def checked_classes(lambda_vec: Any, mu_vec: Any, cs_vec: Any) -> tuple[Floats, Floats, Floats]:
    """Return each class's arrival rate, mean size and coefficient of variation."""
    rates, speeds = checks.vector("lambda_vec", lambda_vec), checks.vector("mu_vec", mu_vec, checks.positive)
    spreads = checks.vector("cs_vec", cs_vec)
    checks.same_length("lambda_vec, mu_vec and cs_vec", rates, speeds, spreads)
    return rates, 1 / speeds, spreads


def with_occupancy(rates: Floats, times: Floats) -> tuple[Floats, float]:
    """Add Q / (1 + Q), the load of the M/M/1 queue that holds as many jobs, Q, on average."""
    jobs = float(rates[rates > 0].dot(times[rates > 0]))
    return times, jobs / (1 + jobs) if jobs < inf else 1.0


def _residual_work(rates: Floats, means: Floats, spreads: Floats) -> float:
    """The mean work left in service at a random time."""
    return rates.dot(means**2 * (1 + spreads**2)) / 2


def qsys_mg1_prio(lambda_vec: Any, mu_vec: Any, cs_vec: Any) -> tuple[Floats, float]:
    """M/G/1 with non-preemptive priorities; the first class is served first. Exact (Cobham 1954).

    Each class has an arrival rate, a service rate and a coefficient of variation of its service time.
    Returns the mean response time of each class, and Q / (1 + Q) for the mean number in system Q.
    In overload, the classes that the server can still keep up with have finite times.

    >>> qsys_mg1_prio([0.25, 0.25], [1, 1], [1, 1])
    (array([1.66666667, 2.33333333]), 0.500000)
    """
    rates, means, spreads = checked_classes(lambda_vec, mu_vec, cs_vec)
    slacks = 1 - np.append(0, rates * means).cumsum()
    before, after = slacks[:-1].clip(0), slacks[1:].clip(0)
    residual = _residual_work(np.minimum(rates, before / means), means, spreads)
    with np.errstate(divide="ignore"):
        return with_occupancy(rates, means + residual / (before * after))


def qsys_mg1_setf(lambda_vec: Any, mu_vec: Any, cs_vec: Any) -> tuple[Floats, float]:
    """M/G/1 that serves the shortest elapsed time first, without preemption; results as `qsys_mg1_prio`.

    No waiting job has had any service, so all tie, and the wait is that of Pollaczek and Khinchine. Exact.
    This is the discipline that LINE documents here. `SchedStrategy.SETF` preempts; see `qsys_mg1_fb` for it.

    >>> qsys_mg1_setf([0.8], [1], [0])[0]
    array([3.])
    """
    rates, means, spreads = checked_classes(lambda_vec, mu_vec, cs_vec)
    slack = 1 - rates.dot(means)
    wait = _residual_work(rates, means, spreads) / slack if slack > 0 else inf
    return with_occupancy(rates, means + wait)


def qsys_mg1_lrpt(lambda_vec: Any, mu_vec: Any, cs_vec: Any) -> tuple[Floats, float]:
    """M/G/1 that serves the longest remaining time first; results as `qsys_mg1_prio`.

    Every job leaves when its busy period ends. Exact (Harchol-Balter, Sigman and Wierman 2002).

    >>> qsys_mg1_lrpt([0.8], [1], [2])[0]
    array([55.])
    """
    rates, means, spreads = checked_classes(lambda_vec, mu_vec, cs_vec)
    slack = 1 - rates.dot(means)
    residual = _residual_work(rates, means, spreads)
    return with_occupancy(rates, (means + residual / slack) / slack if slack > 0 else means + inf)


def qsys_mm1_ps(lam: Any, mu: Any) -> tuple[Floats, Floats, float]:
    """M/M/1 under processor sharing, with an arrival rate and a service rate per class.

    Returns the first and second moments of each class's sojourn time, and the idle share of time.
    Exact (Mitra and Morrison 1983).

    >>> qsys_mm1_ps([0.5], [1])
    (array([2.]), array([10.66666667]), 0.5)
    """
    rates, speeds = checks.vector("lam", lam), checks.vector("mu", mu, checks.positive)
    checks.same_length("lam and mu", rates, speeds)
    idle = 1 - float((rates / speeds).sum())
    if idle <= 0:
        return np.full(len(rates), inf), np.full(len(rates), inf), 0.0
    means = 1 / (idle * speeds)
    spare = 1 - (1 / (speeds[:, None] + speeds)).dot(rates)
    return means, means * means * (4 - 2 * idle / spare), idle


def qsys_mm1_dps(
    lambda_vec: Any, mu_vec: Any, w_vec: Any, tol: float = 1e-10, max_cutoff: int = 2048
) -> tuple[Floats, float]:
    """M/M/1 under discriminatory processor sharing, where each job has its class's weight from `w_vec`.

    Returns the mean response time of each class, and the load. Exact (Fayolle, Mitrani and Iasnogorodski
    1980). It is one linear system, so `tol` and `max_cutoff` have no effect.

    >>> qsys_mm1_dps([0.25, 0.25], [1, 1], [1, 3])
    (array([2.33333333, 1.66666667]), 0.5)
    """
    rates, speeds = checks.vector("lambda_vec", lambda_vec), checks.vector("mu_vec", mu_vec, checks.positive)
    weights = checks.vector("w_vec", w_vec, checks.positive)
    checks.same_length("lambda_vec, mu_vec and w_vec", rates, speeds, weights)
    checks.nonnegative("tol", tol)
    checks.count("max_cutoff", max_cutoff)
    load = float((rates / speeds).sum())
    if load >= FULL_LOAD:
        return np.full(len(rates), inf), load
    paces = speeds * weights
    shares = rates * weights / (paces[:, None] + paces)
    return solve(np.diag(1 - row_sums(shares)) - shares, 1 / speeds), load
