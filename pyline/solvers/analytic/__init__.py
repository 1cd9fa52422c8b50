"""The analysis behind MVA and NC: product form where it holds, and approximations elsewhere."""
