"""Staffing each interval by a steady-state formula, at its own load or at the modified offered load."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable

import numpy as np

from pyline.api import qsys
from pyline.checks import Floats, Ints
from pyline.distributions import NHPP
from pyline.engines.output.replications import checkpoint
from pyline.errors import InputError
from pyline.staffing.exact import steady
from pyline.staffing.stretches import Stretch
from pyline.staffing.study import UNLIMITED, Study
from pyline.staffing.targets import meets

Formula = Callable[[float, float, int, Study], dict[str, float]]

FORMULA_METHODS = ("erlang-b", "erlang-c", "erlang-a", "mol", "sqrt")
_SAMPLES_PER_INTERVAL = 12


def objection(method: str, study: Study) -> str | None:
    """Say if a formula has no notion of something that a target bounds, or if its own input is absent."""
    columns = {target.column for target in study.targets}
    if method == "erlang-b" and study.waiting_room > 0:
        return "erlang-b is for a system with no queue: give --waiting-room 0, or use erlang-c"
    if method == "erlang-c" and (unknown := columns & {"abandonment", "blocking"}):
        return f"erlang-c has no {unknown.pop()}, which a target bounds; erlang-a and exact have"
    if method == "erlang-a" and study.patience is None and not study.is_bounded:
        return "erlang-a needs a patience, as in --patience 5m; without one, use erlang-c"
    return None


def staff_by_formula(method: str, stretch: Stretch, study: Study) -> Ints:
    lengths = np.diff(stretch.edges)
    arrivals = stretch.integral(stretch.arrival_rates)
    work = stretch.integral(stretch.arrival_rates / stretch.service_rates)
    has_calls = arrivals > 0
    service_rates = np.where(has_calls, arrivals / np.where(has_calls, work, 1), stretch.service_rates[0])
    formula = {"erlang-b": steady.erlang_b, "erlang-c": steady.erlang_c}.get(method) or _formula_for(study)
    loads = peak_offered_load(stretch, study) if method in ("mol", "sqrt") else work / lengths
    agents = np.zeros(len(loads), dtype=np.int64)
    if method == "sqrt" and has_calls.any():
        mean_load = work.sum() / lengths[has_calls].sum()
        grade = _quality_of_service(formula, mean_load, arrivals.sum() / work.sum(), study)
        agents = np.maximum(np.ceil(loads + grade * np.sqrt(loads) - 1e-9), has_calls).astype(np.int64)
    elif method != "sqrt":
        grade = 0.0
        for index in np.flatnonzero(loads > 1e-6 * loads.max() if method == "mol" else has_calls):
            checkpoint()
            load = float(loads[index])
            guess = round(load + grade * math.sqrt(load))
            agents[index] = _fewest_agents(formula, load, service_rates[index], study, guess)
            grade = (agents[index] - load) / math.sqrt(max(load, 1))
    return np.maximum(agents, study.min_agents)


def _formula_for(study: Study) -> Formula:
    if study.waiting_room == 0 and study.lines == UNLIMITED:
        return steady.erlang_b
    return steady.erlang_a if study.patience or study.is_bounded else steady.erlang_c


def _quality_of_service(formula: Formula, load: float, service_rate: float, study: Study) -> float:
    """Return the beta of load + beta sqrt(load): Halfin and Whitt's, or that which fits the mean load."""
    if formula is steady.erlang_c and [target.column for target in study.targets] == ["delay"]:
        return qsys.qsys_mmk_qed_staffing(load, 1.0, study.targets[0].bound)["betaTarget"]
    return (_fewest_agents(formula, load, service_rate, study, round(load)) - load) / math.sqrt(load)


def _fewest_agents(formula: Formula, load: float, service_rate: float, study: Study, guess: int) -> int:
    def suffices(agents: int) -> bool:
        return bool(meets(study.targets, formula(load, service_rate, agents, study), 1))

    agents = smallest(suffices, guess, 1, most_useful_agents(load, study))
    if agents is None:
        raise InputError(
            f"no number of agents meets the target in steady state at a load of {load:.4g} erlangs"
            + (f": {study.lines} lines block too many calls" if study.lines < UNLIMITED else "")
        )
    return agents


def most_useful_agents(load: float, study: Study) -> int:
    """Return a number of agents past which no target gains anything."""
    occupancy = min([target.bound for target in study.targets if target.column == "occupancy"], default=1.0)
    return max(int(min(load + 12 * math.sqrt(load) + 40, study.lines) / occupancy) + 1, study.min_agents)


def smallest(suffices: Callable[[int], bool], guess: int, lowest: int, highest: int) -> int | None:
    """Return the smallest number in a range that suffices, galloping out from `guess`, or None."""
    failing, enough = lowest - 1, highest + 1
    trial, stride = min(max(guess, lowest), highest), 1
    while enough - failing > 1:
        if suffices(trial):
            enough, trial = trial, trial - stride
        else:
            failing, trial = trial, trial + stride
        stride *= 2
        if not failing < trial < enough:
            trial = (failing + enough) // 2
    return enough if enough <= highest else None


def peak_offered_load(stretch: Stretch, study: Study) -> Floats:
    """Return each interval's peak of m(t), the mean number in service if no call ever had to wait."""
    if study.handle_law is None:
        times, loads = stretch.step_edges, _exponential_load(stretch)
    else:
        shares = np.linspace(0, 1, _SAMPLES_PER_INTERVAL, endpoint=False)
        times = np.union1d(stretch.edges[:-1, None] + np.diff(stretch.edges)[:, None] * shares, stretch.edges)
        loads = _general_load(stretch, study, times)
    firsts = np.searchsorted(times, stretch.edges)
    return np.maximum(np.maximum.reduceat(loads[:-1], firsts[:-1]), loads[firsts[1:]])


def _exponential_load(stretch: Stretch) -> Floats:
    """Solve m' = arrival rate - service rate * m at the edges of the steps, between which m is monotone."""
    levels = stretch.arrival_rates / stretch.service_rates
    decays = stretch.service_rates * np.diff(stretch.step_edges)
    loads = [0.0]
    for level, share in zip(levels.tolist(), (-np.expm1(-decays)).tolist(), strict=True):
        loads.append(loads[-1] + (level - loads[-1]) * share)
    first = {"empty": 0.0, "steady": levels[0], "periodic": loads[-1] / -math.expm1(-decays.sum())}
    return np.array(loads) + first[stretch.start] * np.exp(-np.append(0, np.cumsum(decays)))


def _general_load(stretch: Stretch, study: Study, times: Floats) -> Floats:
    assert study.handle_law is not None
    law = study.handle_law.distribution
    # On a clock that runs at the service rate, the handle time has one law throughout.
    clock = np.append(0, np.cumsum(stretch.service_rates * np.diff(stretch.step_edges))) * law.mean
    rates = stretch.arrival_rates / stretch.service_rates / law.mean
    points = np.interp(times, stretch.step_edges, clock)
    process = NHPP(clock, rates, stretch.start == "periodic")
    origin = -math.inf if stretch.start == "periodic" else 0.0
    loads = qsys.qsys_mtginf(process, law, law.mean, points, startTime=origin)["meanNumber"]
    return loads + (rates[0] * (law.mean - law.limited_mean(points)) if stretch.start == "steady" else 0)


def first_guess(stretch: Stretch, study: Study) -> Ints:
    """Return a quick plan near the best: one safety grade over the offered load."""
    plain = dataclasses.replace(study, handle_law=None, lines=UNLIMITED)
    return staff_by_formula("sqrt", stretch, plain)
