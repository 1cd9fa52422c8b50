"""Reference models for the two engines that simulate queueing networks."""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

import numpy as np

from pyline.api import qsys
from pyline.checks import Floats
from pyline.distributions import NHPP, Exp, HyperExp, Lognormal, Uniform
from pyline.lazy import linalg
from pyline.model import Network, SchedStrategy
from pyline.numerics import birth_death
from pyline.reference.cases import Case, Settings
from pyline.reference.networks import JOBS, NRM, Observed, jackson, measured, one_station

SHOP_ARRIVALS, SHOP_RATES, SHOP_SERVERS = 1.0, (0.9, 0.4, 0.8), (2, 3, 2)
SHOP_ROUTING = np.array([[0, 0.625, 0.375], [0, 0, 1], [0.125, 0, 0]])
MACHINES, REPAIRERS, UPTIME = 10, 2, 5
DAY = NHPP([0, 8, 16, 24], [4, 12, 8])
RUSH = NHPP([0, 4, 8, 12], [100, 400, 200])
STAY = Uniform(1, 5)
LINES = 10


def _waiting(seen: Observed) -> Floats:
    return (seen.present - seen.in_service)[:, 1]


def _present(seen: Observed) -> Floats:
    return seen.present[:, 1]


def _time_inside(seen: Observed) -> Floats:
    """By Little's law."""
    return seen.per_arrival(seen.present[:, 1:].sum(axis=1))


def _share_unserved(seen: Observed) -> Floats:
    return 1 - seen.per_arrival(seen.completions[:, 1])


def _mean_of_chain(births: Any, deaths: Floats) -> float:
    return float(birth_death.stationary(births, deaths) @ np.arange(len(deaths) + 1))


def _time_in_shop(_: Settings) -> float:
    entering = SHOP_ARRIVALS * np.eye(len(SHOP_RATES))[0]
    flows = np.linalg.solve(np.eye(len(SHOP_RATES)) - SHOP_ROUTING.T, entering)
    return qsys.qsys_mmk(flows, np.array(SHOP_RATES), np.array(SHOP_SERVERS))["L"].sum() / SHOP_ARRIVALS


def _machines_down(_: Settings) -> float:
    down = np.arange(MACHINES)
    return _mean_of_chain((MACHINES - down) / UPTIME, np.minimum(down + 1.0, REPAIRERS))


def _blocked_over_a_day(_: Settings) -> float:
    """Solve the forward equations for the distribution that repeats daily, with a counter of lost calls."""
    states, day = LINES + 1, np.eye(LINES + 2)
    for rate, hours in zip(DAY.rates, np.diff(DAY.breakpoints), strict=True):
        generator = np.diag(np.full(LINES, rate), 1) + np.diag(np.arange(1.0, states), -1)
        counting = np.pad(generator - np.diag(generator.sum(axis=1)), (0, 1))
        counting[LINES, states] = rate
        day = day @ linalg.expm(counting * hours)
    at_midnight = linalg.null_space(day[:states, :states].T - np.eye(states), 1e-9)[:, 0]
    return at_midnight @ day[:states, states] / at_midnight.sum() / (DAY.rate * DAY.period)


def _schedule(arrivals: NHPP) -> str:
    rates = ", ".join(f"{rate:g}" for rate in arrivals.rates)
    return f"Arrival rates {rates} in turn, each for {arrivals.breakpoints[1]:g}"


def _case(
    names: tuple[str, str, str],
    model: tuple[Callable[[], Network], str],
    quantity: tuple[str, Callable[[Observed], Any]],
    exact: tuple[str, Callable[[Settings], Any]],
    defaults: Settings,
) -> Case:
    (build, engine), (label, read) = model, quantity
    return Case(*names, engine, (label,), *exact, partial(measured, build, engine, read), defaults)


def _steady(run_length: float) -> Settings:
    return Settings(run_length, 2400, 40, 1)


CLASSIC = (
    _case(
        ("mm1", "M/M/1", "Load 0.8"),
        (lambda: one_station(Exp(0.8), Exp(1)), NRM),
        ("mean number waiting", _waiting),
        ("rho^2 / (1 - rho)", lambda _: qsys.qsys_mm1(0.8, 1)["Lq"]),
        _steady(1_500_000),
    ),
    _case(
        ("mm2", "M/M/2", "Load 0.75"),
        (lambda: one_station(Exp(1.5), Exp(1), 2), NRM),
        ("mean number waiting", _waiting),
        ("Erlang C", lambda _: qsys.qsys_mmk(1.5, 1, 2)["Lq"]),
        _steady(600_000),
    ),
    _case(
        ("mg1", "M/G/1", "Load 0.7; lognormal service with mean 1 and standard deviation 0.5"),
        (lambda: one_station(Exp(0.7), Lognormal.fit_mean_and_scv(1, 0.25)), JOBS),
        ("mean number waiting", _waiting),
        ("Pollaczek-Khinchine", lambda _: qsys.qsys_mg1(0.7, 1, 0.5)["Lq"]),
        _steady(600_000),
    ),
    _case(
        (
            "job-shop",
            "Open Jackson job shop",
            f"Stations of {SHOP_SERVERS} servers at rates {SHOP_RATES}, with rework",
        ),
        (lambda: jackson(SHOP_ARRIVALS, SHOP_RATES, SHOP_SERVERS, SHOP_ROUTING), NRM),
        ("mean time in the shop", _time_inside),
        ("traffic equations and M/M/c", _time_in_shop),
        _steady(100_000),
    ),
)
FURTHER = (
    _case(
        ("mph1k-ps", "M/PH/1/K under PS", "Load 0.9; K = 10; hyperexponential service with mean 1"),
        (lambda: one_station(Exp(0.9), HyperExp(0.8, 2, 1 / 3), 1, SchedStrategy.PS, capacity=10), NRM),
        ("mean number present", _present),
        ("insensitivity: as M/M/1/K", lambda _: _mean_of_chain(0.9, np.ones(10))),
        _steady(300_000),
    ),
    _case(
        ("mm1-srpt", "M/M/1 under SRPT", "Load 0.8; mean size 1"),
        (lambda: one_station(Exp(0.8), Exp(1), 1, SchedStrategy.SRPT), JOBS),
        ("mean response time", _time_inside),
        ("Schrage and Miller's integral", lambda _: qsys.qsys_mg1_srpt([0.8], [1], [1])[0]),
        _steady(250_000),
    ),
    _case(
        (
            "machine-repair",
            "Machine repair",
            f"{MACHINES} machines that run for {UPTIME} on average; {REPAIRERS} repairers at rate 1",
        ),
        (lambda: Network.cyclic_fcfs_inf([MACHINES], [[1]], [[UPTIME]], [REPAIRERS]), NRM),
        ("mean number of machines down", _present),
        ("its birth-death chain", _machines_down),
        _steady(50_000),
    ),
    _case(
        ("erlang-a", "Erlang A", "10 servers at rate 1; arrival rate 10; mean patience 2"),
        (lambda: one_station(Exp(10), Exp(1), 10, patience=Exp(0.5)), NRM),
        ("share who abandon", _share_unserved),
        ("Palm's formula", lambda _: qsys.qsys_erlanga(10, 1, 0.5, 10)["probAbandon"]),
        _steady(40_000),
    ),
    _case(
        ("mtginf", "Mt/G/infinity", f"{_schedule(RUSH)}; stays uniform from 1 to 5; starts empty"),
        (lambda: one_station(RUSH, STAY, inf), JOBS),
        ("mean number present at the end", lambda seen: seen.final[:, 1]),
        (
            "arrival rate convolved with survival",
            lambda settings: qsys.qsys_mtginf(RUSH, STAY, STAY.mean, [settings.run_length], startTime=0)[
                "meanNumber"
            ],
        ),
        Settings(10, None, 600, 1),
    ),
    _case(
        ("mtms0", "Mt/M/s/0", f"{_schedule(DAY)}; {LINES} lines at rate 1"),
        (lambda: one_station(DAY, Exp(1), LINES, capacity=LINES), JOBS),
        ("share blocked", _share_unserved),
        ("Kolmogorov's forward equations", _blocked_over_a_day),
        _steady(12_000),
    ),
)
