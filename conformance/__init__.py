"""pyline against sympy, LINE's jar and LINE's Python edition, value by value."""
