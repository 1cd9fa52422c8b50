"""Queues that are not in a steady state: rates that change over time, and one job after another."""
