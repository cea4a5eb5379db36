"""Execution and recording of a run, independent of pytest."""
