"""Comparison with other evaluation tools, the peers: `python -m benchmarks.peers`."""
