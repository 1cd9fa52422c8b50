"""Waiting times in a first-come queue that is a QBD, whose phase is (arrival phase, service phase).

A job that finds j others waiting waits for j + 1 events of the service process. See Ozawa (2006), "Sojourn
time distributions in the queue defined by a general QBD process".
"""

from math import factorial, sqrt

import numpy as np

from pyline.checks import Floats
from pyline.errors import LimitError
from pyline.lazy import special
from pyline.numerics.dense import identity, inverse, kron, ones, row_sums
from pyline.numerics.markov_transient import poisson_weights
from pyline.numerics.qbd import Qbd

_MAX_STEPS = 1_000_000


class Waits:
    """Times until the events of the service process (`hidden`, `completing`), as arrivals see them."""

    def __init__(self, queue: Qbd, bias: Floats, hidden: Floats, completing: Floats) -> None:
        self._queue, self._hidden, self._completing = queue, hidden, completing
        self._seen = queue.sums.dot(kron(bias[:, None], identity(len(hidden))))

    @property
    def chance(self) -> float:
        """The share of arrivals that find the top level or a higher one."""
        return float(self._queue.last.dot(row_sums(self._seen)))

    def moments(self, count: int) -> Floats:
        """Return a row per order. Its product with a level's probabilities counts events from that level."""
        stay = inverse(-self._hidden)
        squares = [(self._queue.R, self._completing.dot(stay))]
        while np.vdot(squares[-1][0], squares[-1][0]) > 1e-18:
            left, right = squares[-1]
            squares.append((left.dot(left), right.dot(right)))
        rows, term = np.empty((count, len(self._seen))), self._seen
        for order in range(count):
            term = term.dot(stay)
            for left, right in squares:  # Smith's doubling for X = Y + R X P
                term += left.dot(term).dot(right)
            rows[order] = factorial(order + 1) * row_sums(term)
        return rows

    def ccdf(self, times: Floats) -> Floats:
        """Return P(wait > t) by uniformization, whose terms are summed in closed form once geometric."""
        rate = -1.05 * self._hidden.diagonal().min()
        events = rate * times
        terms, ratio = self._uniformized(rate, int(events.max() + 9 * sqrt(events.max()) + 21))
        last = len(terms) - 1
        found = np.zeros(len(times))
        for index, mean in enumerate(events):
            if mean - 10 * sqrt(mean) < last:
                weights = poisson_weights(mean)[: last + 1]
                found[index] = weights.dot(terms[: len(weights)])
        if ratio:
            with np.errstate(divide="ignore"):
                beyond = np.log(terms[-1] * special.pdtrc(last, ratio * events))
            found += np.exp(beyond - last * np.log(ratio) - (1 - ratio) * events)
        return found

    def _uniformized(self, rate: float, most: int) -> tuple[Floats, float]:
        """Return the chances to wait more than 0, 1, ... steps, and their final ratio if it has settled."""
        staying, leaving = self._hidden / rate + identity(len(self._hidden)), self._completing / rate
        R, last, unit = self._queue.R, self._queue.last, ones(len(staying))
        state, terms = self._seen, [self.chance]
        while len(terms) < most and terms[-1] > 1e-290:
            previous, state = state, state.dot(staying) + R.dot(state).dot(leaving)
            terms.append(last.dot(state).dot(unit))
            if len(terms) % 64 == 0:
                ratio = terms[-1] / terms[-2]
                if np.abs(state - ratio * previous).max() <= 4e-15 * state.max():
                    return np.array(terms), ratio
            if len(terms) > _MAX_STEPS:
                raise LimitError("w_points reach too far for service phases of such different speeds")
        return np.array(terms), 0.0
