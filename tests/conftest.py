"""The manual's Java examples use the same jar as the conformance suite."""

from conformance.conftest import jar

__all__ = ["jar"]
