"""A Markovian network as reactions over job counts: one set of rules for both NRM and the CTMC."""

from pyline.engines.markov import features
from pyline.engines.markov.builder import LOWERINGS, Builder

__all__ = ["LOWERINGS", "Builder", "features"]
