"""Decisions during a run: when to stop reruns, and when to run the judge canary."""

from pytest_golden.models.results import ItemState, Outcome, Status

MIN_ITEMS_FOR_SUSPICIOUS_VERDICT = 3
_MIN_OUTAGE_FAILURES = 5
# After this many perfect items, the canary runs without waiting for the remaining items.
_MAX_ITEMS_BEFORE_CANARY = 50


class EarlyStopMonitor:
    """Track the results of `item_count` items. `max_drop` is the tolerated drop, in points."""

    def __init__(self, item_count: int, max_drop: float) -> None:
        self._item_count = item_count
        self._max_drop = max_drop
        self._finished_count = 0
        self._max_score_count = 0
        self._failed_count = 0
        self._broken_count = 0
        self._has_blocking_break = False
        self.has_passing_attempt = False

    def record_attempt(self, status: Status) -> None:
        if status is Status.PASSED:
            self.has_passing_attempt = True

    def record_failed_item(self) -> None:
        self._failed_count += 1

    def record_outcome(self, outcome: Outcome) -> None:
        self._finished_count += 1
        if outcome.score == 1:
            self._max_score_count += 1
        if outcome.standing is ItemState.BROKEN:
            self._broken_count += 1
            self._has_blocking_break |= outcome.guarded

    @property
    def should_stop_reruns(self) -> bool:
        """Return whether reruns are useless: no attempt passed, and the gate already fails."""
        if self.has_passing_attempt or self._failed_count < _MIN_OUTAGE_FAILURES:
            return False
        exceeds_max_drop = 100 * self._broken_count > self._max_drop * self._item_count
        return self._has_blocking_break or exceeds_max_drop

    @property
    def should_run_canary(self) -> bool:
        """Return whether enough items have finished, all with a perfect score."""
        min_count = max(
            MIN_ITEMS_FOR_SUSPICIOUS_VERDICT, min(self._item_count, _MAX_ITEMS_BEFORE_CANARY)
        )
        return self._max_score_count == self._finished_count >= min_count
