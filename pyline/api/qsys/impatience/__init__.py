"""Jobs that abandon the queue, or that retry when they are blocked."""
