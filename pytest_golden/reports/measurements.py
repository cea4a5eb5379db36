"""Run-level summaries of latency, token usage, retries, reruns and retrieval metrics."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from statistics import median
from typing import Any

from pytest_golden.models.measurements import METRIC_DESCRIPTIONS
from pytest_golden.models.runs import Report, RunStatistics

_LATENCY_LABELS = {"first_text_ms": "first text", "latency_ms": "full answer"}


def summarize_calls(statistics: RunStatistics) -> dict[str, Any]:
    """Return the latency percentiles and the total token usage, under their JSON keys."""
    measurements = [outcome.measures for outcome in statistics.scored]
    usage: Counter[str] = Counter()
    for measurement in measurements:
        usage.update(measurement.usage)
    return {
        "first_text_ms": _compute_percentiles(entry.first_text_ms for entry in measurements),
        "latency_ms": _compute_percentiles(entry.latency_ms for entry in measurements),
        "usage": dict(usage),
    }


def format_measurements(statistics: RunStatistics) -> Iterator[str]:
    """Yield a line for latency, for token usage and for each metric, if it was measured."""
    summary = summarize_calls(statistics)
    latencies = [
        f"{label} {summary[key]['median']:,.0f} / {summary[key]['p95']:,.0f}"
        for key, label in _LATENCY_LABELS.items()
        if summary[key]
    ]
    if latencies:
        yield f"ms, median / 95th percentile: {', '.join(latencies)}"
    if usage := summary["usage"]:
        token_counts = [f"{name} {token_count:,}" for name, token_count in usage.items()]
        yield f"tokens: {', '.join(token_counts)}"
    for metric, mean in statistics.metrics.items():
        yield f"{metric} {mean:.2f}: {METRIC_DESCRIPTIONS[metric]}"


def count_retries(report: Report) -> int:
    return sum(outcome.retries for outcome in report.outcomes)


def count_reruns(report: Report) -> int:
    return sum(len(outcome.rerun_statuses) for outcome in report.outcomes)


def _compute_percentiles(durations_ms: Iterable[float | None]) -> dict[str, float] | None:
    """Return the median and the nearest-rank 95th percentile, or None if there is no sample."""
    samples = sorted(duration for duration in durations_ms if duration is not None)
    if not samples:
        return None
    return {"median": median(samples), "p95": samples[math.ceil(0.95 * len(samples)) - 1]}
