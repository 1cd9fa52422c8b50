"""Mean value analysis and normalising constants."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

from pyline import checks
from pyline.api.pfqn import approximate
from pyline.api.pfqn.exact import estimated_cost, solve_exact
from pyline.checks import Floats
from pyline.errors import UnstableError, UnsupportedError
from pyline.model import NetworkStruct
from pyline.model.disciplines import DISCIPLINES, Order
from pyline.model.struct import Feature
from pyline.solvers.analytic.closed import solve_closed, solve_separate_cycles
from pyline.solvers.analytic.curves import GammaMixture, response_curves
from pyline.solvers.analytic.open import solve_open
from pyline.solvers.analytic.product_form import ProductForm, at_servers, is_open, product_form_objection
from pyline.solvers.analytic.rules import (
    SIZE_BASED,
    STRATEGIES,
    check_combinations,
    check_finite_means,
    takes_turns,
)
from pyline.solvers.base import Solver
from pyline.solvers.ctmc import CTMC
from pyline.solvers.results import Averages, Curves

EXACT_SECONDS = 1.0  # the estimated time up to which the default method is exact
_MAX_LINEARIZER_WORK = 3e7  # stations x classes² x chains, beyond which the default is Bard-Schweitzer


def averages(
    sn: NetworkStruct, qlen: Floats, tput: Floats, *facts: Any, arvr: Floats | None = None
) -> Averages:
    """Complete the means of a network that loses no jobs; `facts` are the method, exactness and note."""
    served = at_servers(sn, tput)
    speeds = np.array([*map(sn.peak_speed, range(sn.nstations))])[:, None]
    arvr = served.copy() if arvr is None else at_servers(sn, arvr)
    return Averages(qlen, served * sn.means / speeds, tput, arvr, *facts)


class MVA(Solver):
    """Mean value analysis of open, closed and mixed networks. `result.exact` says whether it is exact.

    By default a product-form network is solved exactly if that takes about a second or less, and any other
    closed or mixed network by the Linearizer ("lin") or, if huge, Bard-Schweitzer ("bs"). Other open
    networks are solved station by station ("qna"). Method "exact" never approximates.
    """

    name = "MVA"
    methods = ("default", "exact", "mva", "amva", "lin", "amva.lin", "bs", "amva.bs", "qd", "amva.qd", "qna")
    features = frozenset(Feature) - {
        Feature.FINITE_CAPACITY,
        Feature.SERVER_SCHEDULE,
        Feature.PATIENCE,
        Feature.GENERAL_PATIENCE,
        Feature.BALKING,
        Feature.RETRIAL,
        Feature.GENERAL_RETRIAL,
        Feature.JSQ,
        Feature.TIME_VARYING_ARRIVALS,
    }
    disciplines = STRATEGIES.union(SIZE_BASED)
    reads_model_at_once = True
    nests_curves = False
    # LINE's approximations of load dependence, which the default method serves, exactly where it can.
    _superseded: ClassVar[tuple[str, ...]] = ("qd",)

    def _check(self, sn: NetworkStruct) -> None:
        super()._check(sn)
        check_finite_means(sn, self.name)

    def _solve(self) -> Averages:
        sn, asked = self.sn, self._method().removeprefix("amva.")
        method = "default" if asked in self._superseded else {"amva": "lin"}.get(asked, asked)
        method = "exact" if method in ("mva", "ca") else method
        if method == "qna" and not is_open(sn):
            raise UnsupportedError("method 'qna' is for open networks; the default method takes closed jobs")
        problem = product_form_objection(sn)
        if problem is None and (form := ProductForm(sn)).is_stable():
            result = self._solve_product_form(form, method)
        else:
            result = self._solve_other(method, problem)
        if asked != "default" and result.method not in (asked, method):
            result.note = "; ".join(filter(None, [f"in place of {asked!r}", result.note]))
        return result

    def _limits(self) -> tuple[float, int]:
        tolerance, most = self.options.iter_tol, self.options.iter_max
        return (
            approximate.TOLERANCE if tolerance is None else checks.positive("iter_tol", tolerance),
            approximate.MAX_ITERATIONS if most is None else checks.count("iter_max", most, 1),
        )

    def _approximation(self, method: str) -> str:
        if method != "default":
            return method
        sn = self.sn
        return "lin" if sn.nstations * sn.nclasses**2 * sn.nchains <= _MAX_LINEARIZER_WORK else "bs"

    def _solve_product_form(self, form: ProductForm, method: str) -> Averages:
        folded = form.fold()
        network = folded.network
        is_exact = method == "exact" or not any(network.jobs.tolist())
        if is_exact or (method == "default" and estimated_cost(network)[0] <= EXACT_SECONDS):
            method, solution = "exact", solve_exact(network)
        else:
            method, queues = self._approximation(method), approximate.as_queues(network)
            estimate = approximate.solve_approximately(queues, method == "lin", *self._limits())
            solution = approximate.as_solution(estimate)
        return averages(self.sn, *form.by_class(folded, solution), method, method == "exact")

    def _solve_other(self, method: str, problem: str | None) -> Averages:
        sn = self.sn
        check_combinations(sn)
        if Feature.REDUCIBLE_ROUTING in sn.features:
            return averages(sn, *solve_separate_cycles(sn), "exact", True)
        if is_open(sn):
            qlen, tput, arvr, exact = solve_open(sn)
            if exact or method != "exact" or problem is None:
                note = (
                    "a queue has no finite mean" if np.isinf(qlen).any() else "" if exact else problem or ""
                )
                return averages(sn, qlen, tput, "exact" if exact else "qna", exact, note, arvr=arvr)
        elif method != "exact" or problem is None:
            method = self._approximation(method)
            return averages(sn, *solve_closed(sn, method == "lin", self._limits()), method, False, problem)
        return self._solve_markov_chain(problem)

    def _solve_markov_chain(self, problem: str) -> Averages:
        if not CTMC.supports(self.sn):
            raise UnsupportedError(f"no exact method handles {problem}; the default method approximates it")
        result = self._delegate(CTMC).result
        result.method, result.note = "ctmc", f"no product form, because of {problem}"
        return result

    def _product_form(self, what: str) -> ProductForm:
        self._python_only(what)
        if problem := product_form_objection(self.sn):
            raise self._lacks(f"{what} with {problem}", "CTMC or a simulator")
        form = ProductForm(self.sn)
        if not form.is_stable():
            raise UnstableError(f"an overloaded network has no {what}")
        return form

    def _probability(self, state: dict[int, tuple[int, ...]]) -> Any:
        """Return the logarithm of the probability and the probability, as LINE's MVA does."""
        logarithm = float(self._product_form("state probabilities").log_probability(state))
        return logarithm, math.exp(logarithm)

    def prob_norm_const_aggr(self) -> float:
        """The logarithm of the normalising constant, for demands per visit to each reference station."""
        return self._product_form("normalising constant").log_constant()

    def _response_curves(self) -> Curves:
        sn, result = self.sn, self.result
        is_exact = result.exact and product_form_objection(sn) is None
        return response_curves(sn, result, _exact_waits(ProductForm(sn)) if is_exact else {})


def _exact_waits(form: ProductForm) -> dict[tuple[int, int], GammaMixture]:
    """In a closed network an arrival at an FCFS queue waits for a known number of completions."""
    sn, waits = form.sn, {}
    for position, station in enumerate(form.queues if not form.is_open.any() else ()):
        discipline, servers = DISCIPLINES[sn.sched[station]], int(min(sn.nservers[station], 2**62))
        if (
            not takes_turns(discipline)
            or discipline.order is not Order.OLDEST
            or station in sn.load_dependence
        ):
            continue
        for jobclass in sn.classes_at[station]:
            network = form.fold(
                np.maximum(form.jobs - (np.arange(sn.nchains) == sn.chain_of[jobclass]), 0)
            ).network
            network = network._replace(speeds={position: np.ones(1)} | network.speeds)
            if estimated_cost(network)[0] * len(sn.laws) <= 10 * EXACT_SECONDS:
                chances = solve_exact(network).marginals[position][servers:]
                turns = np.flatnonzero(chances > 1e-14)
                if turns.size and sn.means[station, jobclass]:
                    scale = sn.means[station, jobclass] / servers
                    waits[station, jobclass] = GammaMixture(chances[turns], turns.astype(float) + 1, scale)
    return waits


class NC(MVA):
    """Normalising constants and state probabilities of product-form networks, in logarithms throughout.

    Its means are MVA's, approximations included. LINE's approximations "rd", "nrl" and "nrp" are served
    by the default method, which the result then names.
    """

    name = "NC"
    methods = ("default", "exact", "ca", "mva", "rd", "nrl", "nrp")  # type: ignore[assignment]
    _superseded = ("rd", "nrl", "nrp")

    def _probability(self, state: dict[int, tuple[int, ...]]) -> float:
        return super()._probability(state)[1]
