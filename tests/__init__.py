"""A package, so that no other `tests` on the path hides its helper modules."""
