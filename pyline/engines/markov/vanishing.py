"""Eliminating the vanishing states of a chain: those that it leaves in no time."""

from typing import Any

import numpy as np

from pyline.checks import Ints
from pyline.lazy import sparse


class Vanishing:
    """The rows of `rates` at vanishing states hold probabilities. Flows are vectors, or rows of a matrix."""

    def __init__(self, rates: Any, is_vanishing: np.ndarray) -> None:
        self.states, self.tangible = np.flatnonzero(is_vanishing), np.flatnonzero(~is_vanishing)
        if self.states.size:
            steps = rates[self.states]
            self._loops, self._exits = steps[:, self.states], steps[:, self.tangible]

    def trapped(self) -> Ints:
        """The states from which time never passes again. The other methods need there to be none."""
        if not self.states.size:
            return self.states
        last = np.flatnonzero(self._exits.sum(axis=1))
        distance = sparse.csgraph.dijkstra(self._loops.T, indices=last, unweighted=True, min_only=True)
        return self.states[distance == np.inf]

    def visits(self, flow: Any) -> Any:
        """The flow through each vanishing state, given the direct flow into all states.

        With L the steps among them, (1 + L)(1 + L²)(1 + L⁴)... sums the paths of every length. This
        subtracts nothing, so a loop that is seldom left loses no digits.
        """
        visits, loops, exits = flow[..., self.states], self._loops, self._exits.sum(axis=1)
        while loops.nnz:
            visits, exits, loops = visits + visits @ loops, exits + loops @ exits, loops @ loops
            loops = sparse.diags_array(1 / (loops.sum(axis=1) + exits)) @ loops  # stops rounding from growing
        return visits

    def settled(self, flow: Any) -> Any:
        """The flow that ends in each tangible state."""
        return flow[..., self.tangible] + self.visits(flow) @ self._exits if self.states.size else flow

    def eliminated(self, rates: Any, rewards: Any) -> tuple[Any, Any]:
        """The rates among the tangible states, and their rewards with those earned on the way to the next."""
        if not self.states.size:
            return rates, rewards
        rates = rates[self.tangible]
        visits = self.visits(rates)
        return (
            rates[:, self.tangible] + visits @ self._exits,
            rewards[self.tangible] + visits @ rewards[self.states],
        )
