"""Queues with phase-type or Markovian arrivals and service, by matrix-analytic methods."""
