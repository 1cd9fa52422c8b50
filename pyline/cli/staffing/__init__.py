"""The commands that take a file of calls."""
