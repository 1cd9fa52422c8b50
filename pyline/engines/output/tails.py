"""Allowing for service times that are so rare that a run is unlikely to meet them.

No statistic of a run shows what it has not met, but the laws do. In n draws the times beyond the quantile
1 - 1/n are usually missing, and with them their share of the moment on which the mean queue depends.
"""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats, Ints
from pyline.distributions import NHPP, Distribution, Replayer
from pyline.distributions.markovian import is_exponential
from pyline.model.disciplines import Discipline, Order, Preemption, Sharing

_MOST_LIGHT_SKEW = 4.0
_GRID = 2.0 ** np.arange(-12, 100, 0.5)  # times, in means
_LOG_STEP = np.log(2) / 2


def has_long_tail(law: Distribution) -> bool:
    """A trace counts as having none, since a settled run has been through all of it."""
    if is_exponential(law) or isinstance(law, (NHPP, Replayer)):
        return False
    return law.var == inf or not law.skewness <= _MOST_LIGHT_SKEW


def waits_for_long_jobs(discipline: Discipline) -> bool:
    """Whether a long job can keep its server while any number of others queue."""
    yields = discipline.preemption is not Preemption.NEVER and discipline.order not in (
        Order.OLDEST,
        Order.LONGEST_REMAINING,
    )
    return discipline.sharing is Sharing.NONE and not yields


def deciding_moment(servers: Floats, busy: Floats) -> Floats:
    """The order of the moment that the mean wait needs: 2 for one server, less with servers to spare."""
    return 1 + 1 / np.maximum(servers - np.floor(busy), 1)


class Tails(NamedTuple):
    """Laws, of which those at the positions `long` have long tails."""

    means: Floats  # [laws]
    long: Ints
    chances: Floats  # [long, grid] of exceeding each time

    @classmethod
    def of(cls, laws: Sequence[Distribution]) -> "Tails":
        long = [index for index, law in enumerate(laws) if has_long_tail(law)]
        distinct = {id(laws[index]): laws[index] for index in long}
        by_law = {key: law.ccdf(_GRID * law.mean) for key, law in distinct.items()}
        chances = np.array([by_law[id(laws[index])] for index in long]).reshape(len(long), len(_GRID))
        return cls(np.array([law.mean for law in laws]), np.array(long, int), chances)

    def missed(self, draws: Floats, orders: Floats, groups: Ints) -> Floats:
        """For each law, the part of its group's moment that so many draws miss, over the part they meet."""
        means = np.where(self.means < inf, self.means, 0.0)
        order = orders[self.long, None]
        terms = order * _GRID**order * self.chances * _LOG_STEP
        is_missed = self.chances * draws[self.long, None] < 1
        met, missed = np.ones(len(means)), np.zeros(len(means))
        met[self.long], missed[self.long] = (terms * ~is_missed).sum(axis=1), (terms * is_missed).sum(axis=1)
        diverges = terms[:, -1] > terms[:, -2] * (1 - 1e-9)
        missed[self.long[diverges & (draws[self.long] > 0)]] = inf
        weights = draws * means**orders
        all_met, all_missed = (
            np.bincount(groups, weights * met),
            np.bincount(groups, _product(weights, missed)),
        )
        ratios = np.divide(all_missed, all_met, out=np.zeros(len(all_met)), where=all_met > 0)
        ratios[groups[self.means == inf]] = inf
        return ratios[groups]


def _product(weights: Floats, values: Floats) -> Floats:
    return np.multiply(weights, values, out=np.zeros(len(values)), where=weights > 0)
