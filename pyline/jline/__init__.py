"""LINE's Java packages, by their Java names. They hold no mathematics and need no JVM."""
