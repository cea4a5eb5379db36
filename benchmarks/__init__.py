"""Benchmarks that are too slow or too variable for the test suite."""
