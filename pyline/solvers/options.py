"""The options that solvers take."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field, fields
from typing import Any, Unpack

import numpy as np

from pyline import stubs
from pyline.spelling import Spelled, by_key, key


@dataclass(init=False)
class SolverOptions(stubs.SolverOptions, Spelled):
    """Options for any solver, as keywords, attributes or items. None leaves the choice to the solver."""

    method: str = "default"
    lang: str = "python"  # "java" solves in LINE's jar
    arith: str | None = "double"  # the only arithmetic that pyline has
    verbose: Any = None  # a VerboseLevel or a bool; None follows GlobalConstants
    timespan: Any = None  # (start, end) of transient results
    timestep: float | None = None
    init_sol: Any = None  # [M, K] initial jobs, in place of the model's
    config: dict[str, Any] = field(default_factory=dict)  # settings of one method

    cutoff: Any = None  # CTMC: the most open jobs of each class at each station
    iter_max: int | None = None
    iter_tol: float | None = None
    tol: float | None = None

    seed: int | None = 23000
    samples: int | None = None
    precision: float = 0.01  # relative half-width at which a simulation without `samples` stops
    confint: float = 0.95
    warmupfrac: float | None = None  # share of the run to drop, in place of the detected warm-up
    tranfilter: str = "mser5"  # or "fixed" (warmupfrac, by default 0.2) or "none"
    replications: int | None = None
    workers: int | None = None
    executor: Any = None

    # LINE's settings for its files, caches, guards and ODE solver. No result depends on them here.
    solver_type: Any = None
    keep: bool = True
    force: bool = False
    cache: bool = True
    stiff: bool = True

    def __init__(self, solver_type: Any = None, **options: Unpack[stubs.Options]) -> None:
        self.__dict__.update(config={}, solver_type=solver_type)
        for name, value in options.items():
            setattr(self, name, value)

    def __setattr__(self, spelling: str, value: Any) -> None:
        name = spelling if spelling in _NAMES else _NAMES_BY_KEY.get(key(spelling))
        if name is None:
            raise TypeError(f"unknown solver option {spelling!r}; the options are {', '.join(_NAMES)}")
        self.__dict__[name] = copy.deepcopy(value) if isinstance(value, (list, dict, np.ndarray)) else value

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    __setitem__ = __setattr__


_NAMES = dict.fromkeys(option.name for option in fields(SolverOptions))
_NAMES_BY_KEY = by_key(_NAMES)
