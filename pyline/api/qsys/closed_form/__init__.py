"""Closed forms and two-moment approximations. Most of them broadcast over arrays."""
