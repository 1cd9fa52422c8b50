"""Choosing a solver for the model."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar

from pyline import stubs
from pyline.checks import Floats
from pyline.engines.markov.chain import MAX_STATES
from pyline.errors import UnsupportedError
from pyline.model import NetworkStruct
from pyline.solvers import choice, response_times
from pyline.solvers.analytic.mva import MVA, NC
from pyline.solvers.base import Solver
from pyline.solvers.ctmc import CTMC
from pyline.solvers.response_times import GIVING_UP, simulator
from pyline.solvers.results import Averages, Curves
from pyline.solvers.ssa import SSA

Answer = TypeVar("Answer")

_MOST_ASKED_STATES = 100_000  # for transients and state probabilities, which a simulation gives roughly


class AUTO(stubs.AUTO, Solver):
    """Use a formula if one is exact, then the Markov chain if it is quick, and else simulate with SSA.

    `solver` is the one that gave the means. Method "exact" never simulates, and "sim" always does.
    """

    name = "SolverAuto"
    methods = ("default", "exact", "sim")

    @classmethod
    def _objection(cls, sn: NetworkStruct) -> str | None:
        return SSA._objection(sn) and MVA._objection(sn)

    @property
    def solver(self) -> Solver:
        if "solver" not in self._cache:
            self._cache["solver"] = self._choose()
        return self._cache["solver"]

    def _choose(self) -> Solver:
        method = self._method()
        if method == "sim":
            return simulator(self)
        with contextlib.suppress(*GIVING_UP):
            formulas = self._delegate(MVA, method=method)
            if formulas.has_exact_formula():
                return formulas
        if method == "exact":
            return self._ask(_solved)
        return choice.solved_chain(self, choice.QUICK_STATES) or choice.chain_or_simulation(
            self, self.options.samples
        )

    def _ask(self, ask: Callable[[Solver], Answer]) -> Answer:
        """Ask the chain if it is small enough, and else the simulator, as far as the method allows."""
        method = self._method()
        if method == "exact":
            try:
                return ask(self._delegate(CTMC))
            except GIVING_UP as refusal:
                raise UnsupportedError(f"{refusal}; AUTO's default method simulates") from None
        with contextlib.suppress(*GIVING_UP):
            if method != "sim" and (chain := choice.limited_chain(self, _MOST_ASKED_STATES)):
                return ask(chain)
        return ask(simulator(self))

    def _solve(self) -> Averages:
        result = self.solver.result
        result.note = "; ".join(filter(None, [f"by {self.solver.name}", result.note]))
        return result

    def _solve_in_java(self) -> Averages:
        raise UnsupportedError("AUTO has no lang='java'; SSA, MVA, NC, CTMC and FLD do")

    def _transient(self, times: Floats) -> Floats:
        return self._ask(lambda solver: solver._transient(times))

    def _probability(self, state: dict[int, tuple[int, ...]]) -> Any:
        with contextlib.suppress(*GIVING_UP):
            if self._method() != "sim":
                return self._delegate(NC)._probability(state)
        if "solver" in self._cache and isinstance(self.solver, CTMC):
            return self.solver._probability(state)
        return self._ask(lambda solver: solver._probability(state))

    def _response_curves(self) -> Curves:
        method = self._method()
        if method == "sim":
            return response_times.first_found(self, [])
        is_exact = method == "exact"
        return choice.response_curves(self, MAX_STATES if is_exact else choice.MOST_STATES, not is_exact)


def _solved(solver: Solver) -> Solver:
    solver.result  # noqa: B018
    return solver
