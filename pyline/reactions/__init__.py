"""Population models, simulated exactly or solved as their mean field, and the fluid buffer."""

from pyline.reactions.buffer import BufferPath, FluidBuffer
from pyline.reactions.compiled import ExplosionError
from pyline.reactions.mean_field import MeanField
from pyline.reactions.network import ReactionNetwork
from pyline.reactions.stochastic import Replications

__all__ = ["BufferPath", "ExplosionError", "FluidBuffer", "MeanField", "ReactionNetwork", "Replications"]
