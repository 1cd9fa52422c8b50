"""Models in LINE's JSON format."""
