"""One file for each feature: its lowering, its objections and its kernel code."""
