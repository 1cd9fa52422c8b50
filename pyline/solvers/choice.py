"""Choosing between a Markov chain and a simulation, for the solvers that have no formula for a model.

Budgets count states and samples, not seconds, so that the choice is the same on every machine.
"""

from __future__ import annotations

import contextlib

from pyline.engines.markov.truncation import likely_states
from pyline.solvers import response_times
from pyline.solvers.base import Solver
from pyline.solvers.ctmc import CTMC, TOLERANCE
from pyline.solvers.response_times import GIVING_UP, simulator
from pyline.solvers.results import Curves
from pyline.solvers.simulation import SAMPLE_BUDGET, AtLeast

QUICK_STATES = 15_000  # a tenth of a second, which is about as short as a simulation gets
_PILOT_SAMPLES = 200_000


def _states_worth(samples: float) -> int:
    """The size of a chain that takes about as long as the simulation. Its cost grows as the power 3/2."""
    return int(min(samples, SAMPLE_BUDGET) ** (2 / 3))


MOST_STATES = _states_worth(SAMPLE_BUDGET)


def limited_chain(solver: Solver, most_states: int) -> CTMC | None:
    """A CTMC solver that gives up past so many states, or None if it is sure to."""
    if not CTMC.supports(solver.sn):
        return None
    chain = solver._delegate(CTMC)
    chain.most_states = most_states
    return chain if likely_states(solver.sn, TOLERANCE) <= most_states else None


def solved_chain(solver: Solver, most_states: int) -> CTMC | None:
    """A CTMC solver with its exact result, if that takes no more than so many states."""
    with contextlib.suppress(*GIVING_UP):
        if (chain := limited_chain(solver, most_states)) and chain.result.exact:
            return chain
    return None


def chain_or_simulation(solver: Solver, samples: int | None, least_states: int = 0) -> Solver:
    """Solve the chain if it costs little more than the simulation would, as a short pilot run foretells.

    The caller has tried QUICK_STATES. Up to `least_states`, the chain is taken at any rate.
    """
    simulation = simulator(solver, samples=samples)
    if limited_chain(solver, MOST_STATES) is None:
        return simulation
    if samples is None or isinstance(samples, AtLeast):
        pilot = simulator(solver, samples=_PILOT_SAMPLES, replications=None).result.details["precision"]
        samples = _PILOT_SAMPLES * (pilot / solver.options.precision) ** 2
    most_states = max(_states_worth(samples), least_states)
    return (most_states > QUICK_STATES and solved_chain(solver, most_states)) or simulation


def response_curves(solver: Solver, most_states: int = MOST_STATES, may_simulate: bool = True) -> Curves:
    """The response-time distributions, each by the best method that is quick."""
    sources = response_times.formulas(solver.sn)
    if chain := limited_chain(solver, most_states):
        sources.append(("chain", chain.tagged_curve))
    return response_times.first_found(solver, sources, may_simulate)
