"""Exact solution of a model that is one queue with retrials or reneging."""
