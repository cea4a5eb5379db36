"""Aggregation of an item's attempts into its measurements."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from pytest_golden.models.answers import Answer, split_turns
from pytest_golden.models.items import Item
from pytest_golden.models.measurements import ContractStatus, Measurements, Metric
from pytest_golden.models.results import Attempt

CONTRACT_PREFIX = "contract."


def aggregate_measurements(item: Item, attempts: Sequence[Attempt]) -> Measurements:
    """Aggregate `attempts`: the scheduled ones, then the reruns. Each turn counts as an answer."""
    scheduled_attempts = attempts[: item.k]
    answers = _list_answers(scheduled_attempts)
    usage: Counter[str] = Counter()
    for answer in _list_answers(attempts):
        usage.update(answer.usage or {})
    unmeasured_names = (
        check.name
        for attempt in scheduled_attempts
        for check in attempt.checks
        if not check.measured
    )
    has_contract = any(expected.contract for expected in item.expectations)
    return Measurements(
        metrics=compute_mean_metrics(attempt.metrics for attempt in scheduled_attempts),
        first_text_ms=_compute_mean_duration(answer.first_text_ms for answer in answers),
        latency_ms=_compute_mean_duration(answer.latency_ms for answer in answers),
        usage=dict(usage),
        cached=_merge_cache_flags({answer.cached for answer in answers}),
        contract=_compute_contract_status(scheduled_attempts) if has_contract else None,
        unmeasured=tuple(dict.fromkeys(unmeasured_names)),
    )


def compute_mean_metrics(samples: Iterable[Mapping[Metric, float]]) -> dict[Metric, float]:
    """Return the mean of each metric over the `samples` that contain it."""
    values_by_metric = defaultdict(list)
    for sample in samples:
        for metric, value in sample.items():
            values_by_metric[metric].append(value)
    # Without rounding, the mean of three values of 0.7 is below a threshold of 0.7.
    return {metric: round(fmean(values), 10) for metric, values in values_by_metric.items()}


def _list_answers(attempts: Sequence[Attempt]) -> list[Answer]:
    return [turn for attempt in attempts if attempt.answer for turn in split_turns(attempt.answer)]


def _compute_mean_duration(durations_ms: Iterable[float | None]) -> float | None:
    reported_durations = [duration for duration in durations_ms if duration is not None]
    return round(fmean(reported_durations), 1) if reported_durations else None


def _merge_cache_flags(flags: set[bool | None]) -> bool | None:
    if True in flags:
        return True
    return False if flags == {False} else None


def _compute_contract_status(attempts: Sequence[Attempt]) -> ContractStatus:
    checks = [
        check
        for attempt in attempts
        for check in attempt.checks
        if check.name.startswith(CONTRACT_PREFIX)
    ]
    if any(check.failed for check in checks):
        return "failed"
    # An error ends an attempt, possibly before the last contract check.
    if not checks or any(attempt.error for attempt in attempts):
        return "unmeasured"
    return "passed" if all(check.measured for check in checks) else "unmeasured"
