"""Construction of an item's baseline from the records of its earlier runs."""

from collections.abc import Iterable, Sequence

from pytest_golden.core.statistics import compute_pass_rate
from pytest_golden.models.baselines import MAX_BASELINE_RUNS, Baseline, BaselineRecord, ItemChange
from pytest_golden.models.results import ItemState

_RESET_STATES = (ItemState.FIXED, ItemState.WAIVED)


def build_baseline(
    records: Sequence[BaselineRecord], fingerprint: str, judge_identity: str
) -> Baseline:
    """Return the baseline from `records` for the current `fingerprint` and `judge_identity`."""
    window, last_break = _select_window(records)
    comparable_records = [
        record
        for record in window
        if record.fingerprint == fingerprint and record.judge == judge_identity
    ]
    scheduled_statuses = "".join([record.attempt_statuses for record in comparable_records])
    blocking_records = [record for record in window if record.verified or record.required]
    has_blocking_break = bool(last_break and last_break.is_blocking)
    last_record = window[-1] if window else None
    return Baseline(
        run_statuses=_list_run_statuses(comparable_records),
        scheduled_statuses=scheduled_statuses.replace("E", ""),
        is_broken=last_break is not None,
        was_broken_with_judge=bool(last_break and last_break.judge),
        was_blocking=has_blocking_break or is_reliable(_list_run_statuses(blocking_records)),
        last_record=last_record,
        change=_detect_change(last_record, fingerprint, judge_identity) if last_record else None,
    )


def select_relevant_records(records: Sequence[BaselineRecord]) -> list[BaselineRecord]:
    """Return the subset of `records` that determines the baseline."""
    window, last_break = _select_window(records)
    return [*window, last_break] if last_break else window


def split_failure_streak(run_statuses: Sequence[str]) -> tuple[str, str]:
    """Split `run_statuses` after the last run with a pass, and join each part.

    The split is between runs, because the order of the attempts within a run is arbitrary.
    """
    index = len(run_statuses)
    while index and "P" not in run_statuses[index - 1]:
        index -= 1
    return "".join(run_statuses[:index]), "".join(run_statuses[index:])


def is_reliable(run_statuses: Sequence[str]) -> bool:
    """Return whether the pass rate of `run_statuses` before the failure streak exceeds 50%."""
    return compute_pass_rate(split_failure_streak(run_statuses)[0]) > 0.5


def _select_window(
    records: Sequence[BaselineRecord],
) -> tuple[list[BaselineRecord], BaselineRecord | None]:
    """Return the samples in `records` since the last reset, and the unresolved break, if any."""
    window: list[BaselineRecord] = []
    last_break = None
    for record in records:
        if record.is_accepted or record.state in _RESET_STATES:
            last_break = None
            if record.is_baseline_sample:
                window = []
        elif record.state is ItemState.BROKEN:
            last_break = record
        if record.is_baseline_sample:
            window.append(record)
    return window[-MAX_BASELINE_RUNS:], last_break


def _list_run_statuses(records: Iterable[BaselineRecord]) -> tuple[str, ...]:
    """Return the status string of each of `records`, omitting errors and empty strings."""
    run_statuses = [
        (record.attempt_statuses + record.rerun_statuses).replace("E", "") for record in records
    ]
    return tuple(filter(None, run_statuses))


def _detect_change(
    last_record: BaselineRecord, fingerprint: str, judge_identity: str
) -> ItemChange | None:
    if last_record.fingerprint != fingerprint:
        return ItemChange.EDITED
    return (
        ItemChange.JUDGE_CHANGED
        if last_record.state and last_record.judge != judge_identity
        else None
    )
