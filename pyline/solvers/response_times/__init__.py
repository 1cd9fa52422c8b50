"""Response-time distributions: from a formula, or else from the Markov chain, or else from a simulation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from pyline import checks
from pyline.errors import LimitError, ToleranceError, UnstableError, UnsupportedError
from pyline.model import NetworkStruct
from pyline.numerics.cdf_table import Table
from pyline.solvers.base import Solver
from pyline.solvers.response_times.transforms import Formulas
from pyline.solvers.results import Curves
from pyline.solvers.simulation import OBSERVED_SAMPLES
from pyline.solvers.ssa import SSA

Source = tuple[str, Callable[[tuple[int, int]], Table | None]]  # a method's name, and its curve for a pair

GIVING_UP = (UnsupportedError, LimitError, ToleranceError, UnstableError)  # another method may yet answer


def simulator(solver: Solver, **changes: Any) -> SSA:
    """SSA with this solver's options, and so with its fixed seed."""
    own = {"method": "default", "verbose": False, "seed": solver.options.seed}
    return solver._delegate(SSA, **vars(solver.options) | own | changes)


def formulas(sn: NetworkStruct) -> list[Source]:
    known = Formulas(sn)
    return [("service law", known.service_alone), ("transform", known.inverted)]


def first_found(solver: Solver, sources: Sequence[Source], may_simulate: bool = True) -> Curves:
    """Take each (station, class) from the first source that has it, and record in the solver which did."""
    sn, curves, methods, refusals = solver.sn, {}, {}, {}
    pairs = [pair for pair in sn.laws if not sn.is_source[pair[0]] and sn.visits[pair]]
    for name, source in sources:
        for pair in [pair for pair in pairs if pair not in curves]:
            try:
                if (curve := source(pair)) is not None:
                    curves[pair], methods[pair] = curve, name
            except GIVING_UP as refusal:
                refusals[pair] = refusal
    missing = [pair for pair in pairs if pair not in curves]
    if missing and not may_simulate:
        raise refusals.get(missing[0]) or UnsupportedError(
            f"no exact method gives the response times {sn.where(*missing[0])}; a simulator does"
        )
    if missing:
        samples = solver.options.samples
        if samples and "sim" not in solver.methods:  # LINE's scripts pass a few thousand to every solver
            samples = max(checks.count("samples", samples, 1), OBSERVED_SAMPLES)
        curves = simulator(solver, precision=solver.options.precision, samples=samples)._curves() | curves
    solver._cache["curve methods"] = methods
    return {pair: curves[pair] for pair in pairs if pair in curves and len(curves[pair][0])}
