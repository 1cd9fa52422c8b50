"""Waiting times in a first-come queue that is a QBD, whose phase is (arrival phase, service phase).

A job that finds j others waiting waits for j + 1 events of the service process. See Ozawa (2006), "Sojourn
time distributions in the queue defined by a general QBD process".
"""

from math import factorial, sqrt

import numpy as np

from pyline.checks import Floats
from pyline.errors import LimitError
from pyline.lazy import special
from pyline.numerics.dense import identity, inverse, kron, power_rows, row_sums
from pyline.numerics.poisson import poisson_log_pmf
from pyline.numerics.qbd import Qbd

_MAX_STEPS = 1_000_000
_BATCH = 63
_BATCH_ENTRIES = 1 << 16
_SMALL_STATE = 64  # up to this many entries, one matrix that acts on all of them is quicker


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
        steps, last = np.arange(float(len(terms))), len(terms) - 1
        size = 1 + _BATCH_ENTRIES // len(terms)
        batches = (events[at : at + size, None] for at in range(0, len(times), size))
        found = np.concatenate([np.exp(poisson_log_pmf(steps, means)).dot(terms) for means in batches])
        if ratio:
            with np.errstate(divide="ignore"):
                beyond = np.log(terms[-1] * special.pdtrc(last, ratio * events))
            found += np.exp(beyond - last * np.log(ratio) - (1 - ratio) * events)
        return found

    def _steps(self, state: Floats, rate: float, wanted: int) -> Floats:
        """Return the state and a batch of its successors, as rows."""
        staying, leaving = self._hidden / rate + identity(len(self._hidden)), self._completing / rate
        R = self._queue.R
        if state.size <= _SMALL_STATE:
            step = kron(identity(len(R)), staying) + kron(R.T, leaving)
            return power_rows(state.ravel(), step, min(wanted, 4 * _BATCH) + 1)
        states = [state]
        for _ in range(_BATCH):
            states.append(states[-1].dot(staying) + R.dot(states[-1]).dot(leaving))
        return np.reshape(states, (_BATCH + 1, -1))

    def _uniformized(self, rate: float, most: int) -> tuple[Floats, float]:
        """Return the chances to wait more than 0, 1, ... steps, and their final ratio if it has settled."""
        weights = self._queue.last.repeat(len(self._hidden))
        state, terms = self._seen, [self.chance]
        while len(terms) < most and terms[-1] > 1e-290:
            if len(terms) > _MAX_STEPS:
                raise LimitError("w_points reach too far for service phases of such different speeds")
            states = self._steps(state, rate, most)
            terms += states[1:].dot(weights).tolist()
            state = states[-1].reshape(state.shape)
            if len(terms) < most and terms[-1] > 1e-290:
                ratio = terms[-1] / terms[-2]
                if np.abs(states[-1] - ratio * states[-2]).max() <= 1e-14 * state.max():
                    return np.array(terms), ratio
        return np.array(terms), 0.0
