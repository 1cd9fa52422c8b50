"""Checks of `pyline.api.qsys`, driven by one catalogue of seeded inputs."""
