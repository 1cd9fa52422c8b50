"""The compiled simulation engines, and what runs them."""
