"""Identical servers with phase-type service, described by how many of them are in each phase."""

from functools import lru_cache
from itertools import combinations_with_replacement
from math import comb
from typing import Any, NamedTuple

import numpy as np

from pyline.checks import Floats, Ints
from pyline.distributions import Markovian


class ServerMoves(NamedTuple):
    """The moves among the configurations of n busy servers, and to and from those of n - 1."""

    starting: Floats  # probabilities, from n - 1
    changing: Floats  # rates; the diagonal holds minus the rate of any move or completion
    finishing: Floats  # rates, to n - 1


def configurations(phases: int, busy: int) -> int:
    return comb(busy + phases - 1, busy)


@lru_cache(maxsize=256)
def _additions(phases: int, busy: int) -> tuple[Ints, Floats]:
    """For each configuration of `busy - 1` servers and each phase in which one more may be.

    Returns the configuration that results, and how many of its servers are in that phase.
    """
    if phases == 1:
        return np.array([[0]]), np.array([[busy + 0.0]])
    every = range(phases)
    index = {members: n for n, members in enumerate(combinations_with_replacement(every, busy))}
    fewer = list(combinations_with_replacement(every, busy - 1))
    grown = [[index[tuple(sorted((*members, phase)))] for phase in every] for members in fewer]
    return np.array(grown), np.array([[members.count(phase) + 1.0 for phase in every] for members in fewer])


def server_moves(service: Markovian, busy: int) -> ServerMoves:
    grown, alike = _additions(len(service.alpha), busy)
    size, fewer = grown.item(-1) + 1, np.arange(len(grown))[:, None]
    starting, finishing = np.zeros((len(grown), size)), np.zeros((size, len(grown)))
    starting[fewer, grown] = service.alpha
    finishing[grown, fewer] = alike * service.exit_rates
    entries = (grown * size)[:, :, None] + grown[:, None, :]
    changing: Any = np.bincount(entries.ravel(), (alike[:, :, None] * service.D0).ravel(), size * size)
    return ServerMoves(starting, changing.reshape(size, size), finishing)
