"""Staffing: evaluating and planning a bank-sized day, beside one Ciw simulation of it and pyworkforce."""

import atexit
import functools
import importlib.util
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import ciw
import numpy as np

from benchmarks.harness import Case, Units
from pyline import staffing

BANK_CALLS = 36_339  # a large bank's Monday, given here to the synthetic day
SETTINGS = {"aht": "4m", "target": "80%/20s"}


def bank(days=None, volume=1.0):
    demand = staffing.sample_demand(days)
    return demand.scaled(volume * BANK_CALLS * (days or 1) / demand.calls.sum()).by_interval("15m")


def hospital(days):
    hours = np.arange(24 * days)
    arrivals = np.random.default_rng(1).poisson(15 - 9 * np.cos(2 * np.pi * (hours - 3) / 24))
    return staffing.Demand.from_counts(arrivals, "1h", first="2025-01-01")


def simulate_with_ciw(demand, agents, patience=None):
    """One day, in minutes. Ciw replaces every server at a change of shift, so calls must resume."""
    step_ends, shift_ends = 5.0 * np.arange(1, len(demand.calls) + 1), 15.0 * np.arange(1, len(agents) + 1)
    ciw.seed(1)
    network = ciw.create_network(
        arrival_distributions=[
            ciw.dists.PoissonIntervals((demand.calls / 5).tolist(), step_ends.tolist(), step_ends[-1])
        ],
        service_distributions=[ciw.dists.Exponential(1 / 4)],
        number_of_servers=[ciw.Schedule(agents.tolist(), shift_ends.tolist(), preemption="resume")],
        reneging_time_distributions=[patience and ciw.dists.Exponential(1 / patience)],
    )
    ciw.Simulation(network).simulate_until_max_time(step_ends[-1])


def pyworkforce_peer(demand):
    """Erlang C for each interval, unchecked. pyworkforce is optional."""
    if importlib.util.find_spec("pyworkforce") is None:
        return {}
    from pyworkforce.queuing import ErlangC

    def plan():
        for calls in demand.by_sum(demand.calls):
            ErlangC(transactions=calls, aht=4, asa=1 / 3, interval=15).required_positions(service_level=0.8)

    return {"pyworkforce": plan}


def per_day(work, days):
    work()
    return Units(days)


def cases():
    day = bank()
    agents = staffing.plan(day, **SETTINGS)["agents"]
    for label, patience in (("", None), (", 5m patience", 5)):
        settings = SETTINGS | {"patience": patience and f"{patience}m"}
        team = staffing.plan(day, **settings)["agents"]
        peers = {"Ciw, one run": functools.partial(simulate_with_ciw, day, team, patience)}
        yield Case(
            f"evaluate a day{label}", functools.partial(staffing.evaluate, day, team, **settings), peers, 100
        )
        yield Case(f"plan a day{label}", functools.partial(staffing.plan, day, **settings), peers, 5)
    by_formula = functools.partial(staffing.plan, day, method="erlang-c", **SETTINGS)
    peer = pyworkforce_peer(day)
    yield Case("Erlang C plan of a day", lambda: by_formula(evaluate=False), peer)
    yield Case("Erlang C plan of a day, evaluated exactly (the peer only plans)", by_formula, peer, None)
    yield Case(
        "simulate a day, per replication",
        lambda: per_day(
            lambda: staffing.evaluate(day, agents, method="simulation", replications=20, **SETTINGS), 20
        ),
        {"Ciw": lambda: simulate_with_ciw(day, agents)},
    )
    small, large, month = bank(volume=0.1), bank(volume=10), bank(days=22)
    large_team = np.ceil(10 * agents - 7 * np.sqrt(agents) * 0.3)
    yield Case("plan a day at a tenth of the volume", lambda: staffing.plan(small, **SETTINGS))
    yield Case(
        "evaluate a day at ten times the volume", lambda: staffing.evaluate(large, large_team, **SETTINGS)
    )
    team = np.tile(agents + 10, 22)
    yield Case(
        "evaluate a month, per day", lambda: per_day(lambda: staffing.evaluate(month, team, **SETTINGS), 22)
    )
    stays = {"aht": "4h", "target": "80%/15m"}
    for days in (36, 365):
        beds = functools.partial(staffing.evaluate, hospital(days), 80, **stays)
        yield Case(f"evaluate {days} hospital days, per day", functools.partial(per_day, beds, days))
    for days in (20, 200):
        beds = functools.partial(staffing.evaluate, hospital(days), 48, start="empty", **stays)
        yield Case(f"evaluate {days} understaffed days, per day", functools.partial(per_day, beds, days))
    for days in (7, 70):
        beds = functools.partial(staffing.plan, hospital(days), **stays)
        yield Case(f"plan {days} hospital days, per day", functools.partial(per_day, beds, days))

    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    staffing.write(staffing.sample_demand(250).to_frame(), folder / "year.csv")
    yield Case("read a year of 5-minute rows", lambda: staffing.read_demand(folder / "year.csv"))
    command = [
        sys.executable,
        "-m",
        "pyline",
        "staff",
        "--sample",
        "--interval=15m",
        "--aht=4m",
        "--target=80%/20s",
    ]
    yield Case(
        "pyline staff --sample, whole process",
        lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL),
        wall_clock=True,
    )
