"""Simulation of the gate's error rates on flaky targets: `python -m benchmarks.noise`."""
