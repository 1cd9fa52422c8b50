"""Mean value analysis and normalising constants."""

from __future__ import annotations

import contextlib
import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pyline import checks, stubs
from pyline.api.pfqn import approximate
from pyline.api.pfqn.exact import estimated_cost, solve_exact
from pyline.api.pfqn.network import ClosedNetwork
from pyline.checks import Floats
from pyline.errors import UnstableError, UnsupportedError
from pyline.model import NetworkStruct
from pyline.model.stability import thrashing_stations
from pyline.model.struct import Feature
from pyline.solvers import choice
from pyline.solvers.analytic.closed import close_flows, solve_closed, solve_separate_cycles
from pyline.solvers.analytic.open import solve_open
from pyline.solvers.analytic.product_form import (
    ProductForm,
    at_servers,
    is_open,
    product_form_objection,
    takes_mean_service,
)
from pyline.solvers.analytic.rules import (
    SIZE_BASED,
    STRATEGIES,
    check_combinations,
    check_finite_means,
)
from pyline.solvers.analytic.trust import STATED_ERROR, is_trusted
from pyline.solvers.base import Solver
from pyline.solvers.ctmc import CTMC
from pyline.solvers.response_times import GIVING_UP, simulator
from pyline.solvers.results import Averages, Curves
from pyline.solvers.simulation import AtLeast

EXACT_SECONDS = 1.0  # the estimated time up to which the default method is exact
_WORTHWHILE_STATES = 50_000  # a chain of this size, a third of a second, is preferred to any simulation
_SYNONYMS = {"amva": "lin", "mva": "exact", "ca": "exact"}
_MAX_LINEARIZER_WORK = 3e7  # stations x classes² x chains, beyond which the default is Bard-Schweitzer


class _Estimate(NamedTuple):
    averages: Averages
    is_exact: np.ndarray  # [M] where the response times are


def averages(
    sn: NetworkStruct, qlen: Floats, tput: Floats, *facts: Any, arvr: Floats | None = None
) -> Averages:
    """Complete the means of a network that loses no jobs; `facts` are the method, exactness and note."""
    served = at_servers(sn, tput)
    speeds = np.array([*map(sn.peak_speed, range(sn.nstations))])[:, None]
    arvr = served.copy() if arvr is None else at_servers(sn, arvr)
    return Averages(qlen, served * sn.means / speeds, tput, arvr, *facts)


class MVA(stubs.MVA, Solver):
    """Mean value analysis of open, closed and mixed networks. `result.exact` says whether it is exact.

    The default method takes an exact formula, or else the Markov chain, whenever that is quick. Failing
    that, it approximates a network that has product form or is near it, and simulates any other with a
    fixed seed. Methods "lin" (the Linearizer), "bs" (Bard-Schweitzer) and "qna" (open networks, station by
    station) never do either, and "exact" never approximates.
    """

    name = "MVA"
    methods = ("default", "exact", "mva", "amva", "lin", "amva.lin", "bs", "amva.bs", "qd", "amva.qd", "qna")
    features = frozenset({
        Feature.LOAD_DEPENDENCE, Feature.ROUND_ROBIN, Feature.REDUCIBLE_ROUTING, Feature.PHASE_TYPE_ARRIVALS,
        Feature.MAP_ARRIVALS, Feature.GENERAL_ARRIVALS, Feature.PHASE_TYPE_SERVICE, Feature.MAP_SERVICE,
        Feature.GENERAL_SERVICE, Feature.IMMEDIATE_SERVICE, Feature.QUEUED_IMMEDIATE_SERVICE,
    })  # fmt: skip
    disciplines = STRATEGIES.union(SIZE_BASED)
    defaults: ClassVar[dict[str, Any]] = {"precision": 0.02}
    reads_model_at_once = True
    nests_curves = False
    # LINE's approximations of load dependence, which the default method serves, exactly where it can.
    _superseded: ClassVar[tuple[str, ...]] = ("qd",)

    def _check(self, sn: NetworkStruct) -> None:
        super()._check(sn)
        check_finite_means(sn, self.name)

    def _family(self) -> str:
        """The method that serves the one that was asked for."""
        asked = self._method().removeprefix("amva.")
        return "default" if asked in self._superseded else _SYNONYMS.get(asked, asked)

    def has_exact_formula(self) -> bool:
        """Whether the means are exact with no need of the Markov chain."""
        sn, problem = self.sn, product_form_objection(self.sn)
        if problem is None and (form := ProductForm(sn)).is_stable():
            return self._is_solved_exactly(form.fold().network, self._family())
        with contextlib.suppress(*GIVING_UP):
            return (
                is_open(sn) or Feature.REDUCIBLE_ROUTING in sn.features
            ) and self._estimate().averages.exact
        return False

    def _solve(self) -> Averages:
        sn, asked, method = self.sn, self._method().removeprefix("amva."), self._family()
        if method == "qna" and not is_open(sn):
            raise UnsupportedError("method 'qna' is for open networks; the default method takes closed jobs")
        problem = product_form_objection(sn)
        form = ProductForm(sn) if problem is None or not is_open(sn) else None
        if form and not form.is_stable() and not is_open(sn):
            raise UnstableError(
                "the open classes overload a station of a mixed network; FLD shows the growth"
            )
        if problem is None and form and form.is_stable():
            result = self._solve_product_form(form, method)
        elif method == "default":
            result = self._solve_by_default(problem or "an overloaded station")
        elif method == "exact":
            result = self._solve_exactly(problem or "an overloaded station")
        else:
            result = self._estimate().averages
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

    @staticmethod
    def _is_solved_exactly(network: ClosedNetwork, method: str) -> bool:
        is_quick = method == "default" and estimated_cost(network)[0] <= EXACT_SECONDS
        return is_quick or method == "exact" or not any(network.jobs.tolist())

    def _solve_product_form(self, form: ProductForm, method: str) -> Averages:
        folded = form.fold()
        if self._is_solved_exactly(folded.network, method):
            method, solution = "exact", solve_exact(folded.network)
        elif method == "default" and thrashing_stations(self.sn):
            result = simulator(self, samples=None).result
            result.method, result.note = "sim", f"a station slows down as it fills; {result.note}"
            return result
        else:
            method, queues = self._approximation(method), approximate.as_queues(folded.network)
            estimate = approximate.solve_approximately(queues, method == "lin", *self._limits())
            solution = approximate.as_solution(estimate)
        return averages(self.sn, *form.by_class(folded, solution), method, method == "exact")

    def _estimate(self) -> _Estimate:
        """What formulas and approximations make of a network that has no product form, or is overloaded."""
        if "estimate" in self._cache:
            return self._cache["estimate"]
        sn, problem = self.sn, product_form_objection(self.sn) or ""
        check_combinations(sn)
        exact = takes_mean_service(sn)
        if Feature.REDUCIBLE_ROUTING in sn.features:
            result = averages(sn, *solve_separate_cycles(sn), "exact", True)
        elif is_open(sn):
            qlen, tput, arvr, exact = solve_open(sn)
            is_exact = bool(exact.all())
            note = "a queue has no finite mean" if np.isinf(qlen).any() else "" if is_exact else problem
            result = averages(sn, qlen, tput, "exact" if is_exact else "qna", is_exact, note, arvr=arvr)
        else:
            method = self._approximation(self._family())
            result = averages(sn, *solve_closed(sn, method == "lin", self._limits()), method, False, problem)
        return self._cache.setdefault("estimate", _Estimate(result, exact))

    def _solve_exactly(self, problem: str) -> Averages:
        if self.has_exact_formula():
            return self._estimate().averages
        if not CTMC.supports(self.sn):
            raise UnsupportedError(f"no exact method handles {problem}; the default method does, inexactly")
        return _renamed(self._delegate(CTMC).result, "ctmc", problem)

    def _solve_by_default(self, problem: str) -> Averages:
        estimate = None
        with contextlib.suppress(*GIVING_UP):
            estimate = self._estimate()
        if estimate and estimate.averages.exact:
            return estimate.averages
        if chain := choice.solved_chain(self, choice.QUICK_STATES):
            return _renamed(chain.result, "ctmc", problem)
        if estimate and is_trusted(self.sn, estimate.averages):
            return estimate.averages
        # LINE's scripts pass a few thousand samples to every solver, which must not cost MVA its accuracy.
        samples = self.options.samples and AtLeast(checks.count("samples", self.options.samples, 1))
        solver = choice.chain_or_simulation(self, samples, _WORTHWHILE_STATES)
        if solver.result.exact:
            return _renamed(solver.result, "ctmc", problem)
        # Throughputs settle long before queue lengths do, so even an unsettled run can refute an estimate.
        is_unsettled = np.isinf(solver.result.half_widths["Tput"][self.sn.visits > 0]).all()  # type: ignore[index]
        if (
            is_unsettled
            and estimate
            and np.allclose(estimate.averages.tput, solver.result.tput, STATED_ERROR, 0)
        ):
            estimate.averages.note += "; no simulation of it settles, so the error is unknown"
            return estimate.averages
        return _renamed(_balanced(self.sn, solver.result, estimate), "sim", problem)

    def _product_form(self, what: str) -> ProductForm:
        self._python_only(what)
        if problem := product_form_objection(self.sn):
            raise self._lacks(f"{what} with {problem}", "CTMC or a simulator")
        form = ProductForm(self.sn)
        if not form.is_stable():
            raise UnstableError(f"an overloaded network has no {what}")
        return form

    def _numbered_station(self, number: Any) -> int:
        return checks.count("node, which MVA counts from 1,", number, 1) - 1

    def _probability(self, state: dict[int, tuple[int, ...]]) -> Any:
        """Return the logarithm of the probability and the probability, as LINE's MVA does."""
        logarithm = float(self._product_form("state probabilities").log_probability(state))
        return logarithm, math.exp(logarithm)

    def prob_norm_const_aggr(self) -> float:
        """The logarithm of the normalising constant, for demands per visit to each reference station."""
        return self._product_form("normalising constant").log_constant()

    def _response_curves(self) -> Curves:
        return choice.response_curves(self)


def _renamed(result: Averages, method: str, problem: str) -> Averages:
    result.method, result.note = method, f"no product form, because of {problem}; {result.note}"
    return result


def _balanced(sn: NetworkStruct, simulated: Averages, estimate: _Estimate | None) -> Averages:
    """Keep the simulated response times that no formula gives, and derive the flows from them."""
    is_visited = np.zeros(sn.means.shape, bool)
    is_visited[tuple(zip(*sn.laws, strict=True))] = True
    if estimate is None or not np.isfinite(simulated.respt).all() or not simulated.tput[is_visited].all():
        return simulated
    respt = np.where(estimate.is_exact[:, None], estimate.averages.respt, simulated.respt)
    qlen, tput = close_flows(sn, respt)
    result = averages(sn, qlen, tput, simulated.method, False, simulated.note)
    result.half_widths, result.details = simulated.half_widths, simulated.details
    return result


class NC(MVA):
    """Normalising constants and state probabilities of product-form networks, in logarithms throughout.

    Its means are MVA's, approximations included. LINE's approximations "rd", "nrl" and "nrp" are served
    by the default method, which the result then names.
    """

    name = "NC"
    methods = ("default", "exact", "ca", "mva", "rd", "nrl", "nrp")  # type: ignore[assignment]
    _superseded = ("rd", "nrl", "nrp")
    _numbered_station = Solver._numbered_station

    def _probability(self, state: dict[int, tuple[int, ...]]) -> float:
        return super()._probability(state)[1]
