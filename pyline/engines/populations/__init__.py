"""Exact simulation of general population models: one set of tables and effects, three ways to pick events."""
