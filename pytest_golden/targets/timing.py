"""Latency measurement that all target kinds share."""

import time


def compute_elapsed_ms(start_time: float, end_time: float | None = None) -> float:
    """Return the milliseconds from `start_time` to `end_time` or now, by `time.perf_counter`."""
    if end_time is None:
        end_time = time.perf_counter()
    return round(1000 * (end_time - start_time), 1)
