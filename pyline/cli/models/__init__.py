"""The commands that take a queueing model or a LINE script."""
