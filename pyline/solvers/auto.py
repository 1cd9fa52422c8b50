"""Choosing a solver for the model."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from pyline.checks import Floats
from pyline.errors import LimitError, ToleranceError, UnstableError, UnsupportedError
from pyline.model import NetworkStruct
from pyline.model.disciplines import DISCIPLINES
from pyline.model.struct import Feature
from pyline.solvers.base import Solver
from pyline.solvers.ctmc import CTMC, fewest_states
from pyline.solvers.mva import MVA, NC
from pyline.solvers.results import Averages, Curves
from pyline.solvers.ssa import SSA

Answer = TypeVar("Answer")

_MAX_CLOSED_STATES = 200_000
_MAX_OPEN_PLACES = 3  # pairs of station and class that need cutting off; the states grow as a power of it


class AUTO(Solver):
    """Use an exact solver if one fits (MVA, then CTMC), and else simulate with SSA.

    `solver` is the one that gave the means. Method "exact" never simulates, and "sim" always does.
    """

    name = "SolverAuto"
    methods = ("default", "exact", "sim")
    features = frozenset(Feature)
    disciplines = frozenset(DISCIPLINES)

    def _candidates(self, *analytic: type[Solver]) -> Iterator[Solver]:
        options = vars(self.options) | {"method": "default", "verbose": False}
        method = self._method()
        for kind in analytic if method != "sim" else ():
            if kind.supports(self.sn) and (kind is not CTMC or method == "exact" or _is_small(self.sn)):
                yield self._delegate(kind, **options)
        if method != "exact":
            yield self._delegate(SSA, **options)

    def _first(self, ask: Callable[[Any], Answer | None], *analytic: type[Solver]) -> Answer:
        """Return the answer of the first solver that has one. A simulator's errors are final."""
        refusal = "no exact solver supports this model"
        for solver in self._candidates(*analytic):
            try:
                if (answer := ask(solver)) is not None:
                    return answer
            except (UnsupportedError, LimitError, ToleranceError, UnstableError) as error:
                if isinstance(solver, SSA):
                    raise
                refusal = str(error)
        raise UnsupportedError(f"{refusal}; AUTO's default method simulates")

    @property
    def solver(self) -> Solver:
        def if_trusted(solver: Solver) -> Solver | None:
            result = solver.result
            return solver if result.exact or isinstance(solver, SSA) else None

        if "solver" not in self._cache:
            self._cache["solver"] = self._first(if_trusted, MVA, CTMC)
        return self._cache["solver"]

    def _solve(self) -> Averages:
        result = self.solver.result
        result.note = "; ".join(filter(None, [f"by {self.solver.name}", result.note]))
        return result

    def _solve_in_java(self) -> Averages:
        raise UnsupportedError("AUTO has no lang='java'; SSA, MVA, NC, CTMC and FLD do")

    def _transient(self, times: Floats) -> Floats:
        return self._first(lambda solver: solver._transient(times), CTMC)

    def _probability(self, state: dict[int, tuple[int, ...]]) -> Any:
        return self._first(lambda solver: solver._probability(state), NC, CTMC)

    def _response_curves(self) -> Curves:
        return self._first(lambda solver: solver._response_curves(), CTMC)


def _is_small(sn: NetworkStruct) -> bool:
    """Whether the Markov chain is likely to be solved sooner than a simulation."""
    unbounded = [
        (i, r)
        for i, r in sn.laws
        if not sn.is_source[i] and min(sn.njobs[r], sn.cap[i], sn.classcap[i, r]) > 1e9
    ]
    return len(unbounded) <= _MAX_OPEN_PLACES and fewest_states(sn) <= _MAX_CLOSED_STATES
