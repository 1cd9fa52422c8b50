"""Solving a network in LINE's jar, for `lang="java"`."""

from __future__ import annotations

import dataclasses
import secrets
from functools import partial
from math import inf
from typing import Any

import numpy as np

from pyline import checks
from pyline.checks import Floats
from pyline.errors import InputError, UnsupportedError
from pyline.java.generations import SOLVERS
from pyline.java.jvm import JavaError, start
from pyline.java.to_jar import to_java
from pyline.model import NetworkStruct, SchedStrategy
from pyline.model.disciplines import DISCIPLINES
from pyline.model.struct import Feature
from pyline.progress import interruptibly

_GETTERS = ("getAvgQLen", "getAvgUtil", "getAvgRespT", "getAvgTput", "getAvgArvR", "getAvgResidT")
_LARGEST_INT = 2**31 - 1

# What each of the jar's solvers takes into account. It accepts more, and then leaves that out of its answer.
_MARKOVIAN = {
    Feature.REDUCIBLE_ROUTING, Feature.PHASE_TYPE_ARRIVALS, Feature.MAP_ARRIVALS, Feature.PHASE_TYPE_SERVICE,
    Feature.MAP_SERVICE, Feature.IMMEDIATE_SERVICE, Feature.QUEUED_IMMEDIATE_SERVICE,
}  # fmt: skip
_ANY_LAW = {*_MARKOVIAN, Feature.GENERAL_ARRIVALS, Feature.GENERAL_SERVICE}
_HEEDED = {
    "MVA": {*_ANY_LAW, Feature.LOAD_DEPENDENCE},
    "NC": {*_ANY_LAW, Feature.LOAD_DEPENDENCE},
    "CTMC": {*_MARKOVIAN, Feature.LOAD_DEPENDENCE, Feature.FINITE_CAPACITY},
    "SSA": {*_ANY_LAW, Feature.LOAD_DEPENDENCE, Feature.FINITE_CAPACITY},
    "Fluid": _ANY_LAW,
}
_NRM_DISCIPLINES = (SchedStrategy.PS, SchedStrategy.INF, SchedStrategy.EXT)


def solve(sn: NetworkStruct, solver_name: str, options: Any) -> tuple[Floats, ...]:
    """Return the jar's QLen, Util, RespT, Tput, ArvR and ResidT, each as stations by classes."""
    if solver_name not in SOLVERS:
        raise UnsupportedError(f'{solver_name} has no lang="java"; MVA, NC, CTMC, SSA and FLD have')
    method = str(options.method).lower()
    if problem := _ignored_feature(sn, solver_name, method):
        raise UnsupportedError(
            f"the jar's {solver_name} (method {method}) would ignore {problem}; solve it in Python"
        )
    settings = _settings(sn, solver_name, options)
    if not any(DISCIPLINES[strategy].priorities for strategy in sn.sched):
        sn = dataclasses.replace(sn, classprio=np.zeros(sn.nclasses))  # else the jar denies the product form
    return interruptibly(partial(_run_and_detach, to_java(sn), solver_name, method=method, **settings))


def run_solver(network: Any, solver_name: str, **settings: Any) -> tuple[Floats, ...]:
    """As `solve`, for a `jline.lang.Network` and fields of the jar's options, with no checks of ours."""
    java = start()
    with java.errors(f"solve {str(network.getName())!r} with {solver_name}"):
        try:
            solver = java.generation.solver(network, solver_name, **settings)
            tables = [getattr(solver, getter)() for getter in _GETTERS]
        except java.jpype.JException as error:
            if "not supported" in str(error) and (
                lacking := java.generation.lacking_features(network, solver_name)
            ):
                raise JavaError(f"the jar's {solver_name} lacks {', '.join(lacking)}") from error
            raise
        if any(table is None for table in tables) or not tables[3].elementSum():
            raise JavaError(f"the jar's {solver_name} gave no result for {str(network.getName())!r}")
        return tuple(map(java.array, tables))


def _ignored_feature(sn: NetworkStruct, solver_name: str, method: str) -> str | None:
    if Feature.FINITE_CAPACITY in sn.features and (pair := _loss_inside(sn)):
        return f"the loss of open jobs {sn.where(*pair)}, and hold them upstream"
    return sn.unmet((), _NRM_DISCIPLINES) if method == "nrm" else sn.unmet(_HEEDED[solver_name], sn.sched)


def _loss_inside(sn: NetworkStruct) -> tuple[int, int] | None:
    """Find a pair where an open job that comes from another queue can find no room."""
    for (origin, _), targets in sn.station_routes.items():
        for station, jobclass in () if sn.is_source[origin] else targets:
            can_fill = min(sn.cap[station], sn.classcap[station, jobclass]) < inf
            if can_fill and station != origin and sn.njobs[jobclass] == inf:
                return station, jobclass
    return None


def _settings(sn: NetworkStruct, solver_name: str, options: Any) -> dict[str, Any]:
    seed = secrets.randbelow(_LARGEST_INT) if options.seed is None else options.seed
    settings: dict[str, Any] = {"seed": _java_int("seed", seed), "force": bool(options.force)}
    for name in ("samples", "iter_max", "iter_tol", "tol"):
        if (value := options[name]) is not None:
            settings[name] = checks.positive(name, value) if name.endswith("tol") else _java_int(name, value)
    if solver_name == "CTMC" and (sn.njobs == inf).any():
        cutoff = most_open_jobs(sn) if options.cutoff is None else options.cutoff
        if np.ndim(cutoff) or cutoff == inf:
            raise InputError("the jar's CTMC needs one number as cutoff: the most jobs of each open class")
        settings["cutoff"] = _java_int("cutoff", checks.count("cutoff", cutoff, 1))
    return settings


def most_open_jobs(sn: NetworkStruct) -> float:
    """The most jobs that the capacities allow one open class to have in the network."""
    room = np.zeros(sn.nclasses)
    for station, jobclass in sn.laws:
        if sn.njobs[jobclass] == inf and not sn.is_source[station]:
            room[jobclass] += min(sn.cap[station], sn.classcap[station, jobclass])
    return room.max()


def _java_int(name: str, value: Any) -> int:
    if checks.count(name, value) > _LARGEST_INT:
        raise InputError(f"{name} must be at most {_LARGEST_INT:,} for the jar, not {value!r}")
    return int(value)


def _run_and_detach(network: Any, solver_name: str, **settings: Any) -> tuple[Floats, ...]:
    """For a thread that then ends, and must first leave the JVM."""
    try:
        return run_solver(network, solver_name, **settings)
    finally:
        start().java.lang.Thread.detach()
