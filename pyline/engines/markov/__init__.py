"""A Markovian network as reactions over job counts: one set of rules for both NRM and the CTMC."""
