"""Reading users' files in two steps: `inference` completes a `Layout`, and the readers follow it."""
