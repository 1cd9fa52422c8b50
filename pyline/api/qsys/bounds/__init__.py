"""Bounds and worst cases: what a few moments, or a set of plausible paths, allow."""
