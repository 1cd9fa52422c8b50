"""How each spec is written as reactions, one to a file. Importing a file enters it in `LOWERINGS`."""

from pyline.engines.markov.features import balking, patience, retrial

__all__ = ["balking", "patience", "retrial"]
