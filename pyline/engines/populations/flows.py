"""The mean field of a population model: each reaction is a steady flow at its rate."""

from typing import Any

import numpy as np

from pyline.checks import Floats
from pyline.engines.populations.effects import programmed_rate, simple_propensity
from pyline.engines.populations.tables import Population
from pyline.jit import hot, kernel


@hot
def _programmed_flow(model: Population, reaction: Any, instant: float) -> float:
    """A rate that does not vanish with a reactant takes no more of it than there is, over `instant`."""
    rate = flow = programmed_rate(model, reaction)
    for position in range(reaction.need_start, reaction.need_stop):
        species = model.species[model.amounts[position].species]
        amount = species.count
        if amount == 0:
            return 0.0
        if amount < rate * instant:
            species.count = 0.0
            stubborn = programmed_rate(model, reaction)
            species.count = amount
            if amount < stubborn * instant < np.inf:
                flow = min(flow, max(rate - stubborn, 0.0) + amount / instant)
    return flow


@kernel
def net_flows(model: Population, amounts: Floats, instant: float, flows: Floats, slopes: Floats) -> bool:
    """Fill in the flow of each reaction and the slope of each species. Return whether all are finite."""
    for index in range(len(amounts)):
        model.species[index].count = max(amounts[index], 0.0)
    total = 0.0
    for index in range(len(model.reactions)):
        reaction = model.reactions[index]
        if reaction.program_start == reaction.program_stop:
            flows[index] = simple_propensity(model, reaction)
        else:
            flows[index] = _programmed_flow(model, reaction, instant)
        total += flows[index]
        for position in range(reaction.change_start, reaction.change_stop):
            change = model.amounts[position]
            slopes[change.species] += change.amount * flows[index]
    return np.isfinite(total)
