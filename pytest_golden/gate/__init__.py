"""Baselines, regression tests and verdict rules. This package does no I/O."""
