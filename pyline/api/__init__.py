"""Pure functions under LINE's names."""
