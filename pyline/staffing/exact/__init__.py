"""The exact evaluator: the time-varying birth-death chain, and the waits of its calls."""
