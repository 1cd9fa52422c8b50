"""pyline beside LINE's Java jar, value by value, on any model that both can solve."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf
from typing import Any, Unpack

import numpy as np

from pyline import checks, solvers, stubs
from pyline.checks import Floats
from pyline.java.solving import most_open_jobs
from pyline.model import Network
from pyline.solvers import IndexedTable, Solver
from pyline.solvers.base import as_network

SOLVERS = ("MVA", "NC", "CTMC", "SSA", "FLD")
SAMPLES = 50_000  # of a simulation, unless given; the jar's serial method needs seconds for these
_HALF_WIDTHS = 4  # the jar gives no intervals, so ours must cover the noise of both runs
_MEASURES = ("QLen", "Util", "RespT", "Tput")


@dataclass(frozen=True)
class Comparison:
    """`table` has a row for each station, class and measure; `agrees` tells whether all rows pass."""

    solver: str
    method: str
    table: IndexedTable
    differences: int

    @property
    def agrees(self) -> bool:
        return not self.differences

    def __repr__(self) -> str:
        verdict = (
            f"{self.differences} of {len(self.table)} values differ"
            if self.differences
            else "all values agree"
        )
        return f"{self.table}\n{self.solver} (method {self.method}) beside LINE's jar: {verdict}"

    def _repr_html_(self) -> str:
        return self.table._repr_html_()


def compare(
    model: Network, solver: str | None = None, rtol: float = 1e-6, **options: Unpack[stubs.Options]
) -> Comparison:
    """Solve a model here and in the jar with the same solver and options.

    By default that is exact MVA where it applies, else CTMC for a finite chain, else SSA. A value may differ
    by `rtol`, relative to ours, and a simulated one by four of our half-widths as well.
    """
    model = as_network(model)
    rtol = checks.nonnegative("rtol", rtol)
    name = _default_solver(model, options) if solver is None else checks.choice("solver", solver, SOLVERS)
    defaults: dict[str, Any] = {
        "verbose": False,
        "seed": 23000,
        "samples": SAMPLES if name == "SSA" else None,
    }
    if solver is None and name == "MVA":
        defaults["method"] = "exact"
    ours, theirs = (
        getattr(solvers, name)(model, **{**defaults, **options, "lang": lang}) for lang in ("python", "java")
    )
    jar_values = np.stack(theirs.avg()[: len(_MEASURES)], axis=-1)
    our_values = np.stack(ours.avg()[: len(_MEASURES)], axis=-1)
    allowed = rtol * np.where(np.isfinite(our_values), np.abs(our_values), 0)
    if ours.result.half_widths:
        allowed += _HALF_WIDTHS * np.stack(
            [ours.result.half_widths[measure] for measure in _MEASURES], axis=-1
        )
    columns = _side_by_side(ours, our_values, jar_values, allowed)
    return Comparison(name, ours.result.method, IndexedTable(columns), columns["Verdict"].count("DIFFERS"))


def _default_solver(model: Network, options: stubs.Options) -> str:
    if solvers.MVA.supports(model) and solvers.MVA(model).has_exact_formula():
        return "MVA"
    is_finite = options.get("cutoff") is not None or most_open_jobs(model.struct()) < inf
    return "CTMC" if is_finite and solvers.CTMC.supports(model) else "SSA"


def _side_by_side(solver: Solver, ours: Floats, theirs: Floats, allowed: Floats) -> dict[str, Any]:
    compared = np.nonzero((ours != 0) | (theirs != 0))
    ours, theirs, allowed = ours[compared], theirs[compared], allowed[compared]
    gaps = np.abs(np.subtract(ours, theirs, out=np.zeros(len(ours)), where=ours != theirs))
    stations, classes, measures = (indices.tolist() for indices in compared)
    return {
        "Station": [solver.sn.stationnames[station] for station in stations],
        "JobClass": [solver.sn.classnames[jobclass] for jobclass in classes],
        "Measure": [_MEASURES[measure] for measure in measures],
        "pyline": ours,
        "jar": theirs,
        "Difference": gaps,
        "Allowed": allowed,
        "Verdict": np.where(gaps <= allowed, "ok", "DIFFERS").tolist(),
    }
