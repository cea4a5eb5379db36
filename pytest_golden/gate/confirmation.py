"""The item state machine, which uses reruns to distinguish breaks and fixes from noise."""

from collections.abc import Iterator
from dataclasses import dataclass

from pytest_golden.core.statistics import compute_p_value
from pytest_golden.gate.baseline import is_reliable, split_failure_streak
from pytest_golden.models.baselines import Baseline
from pytest_golden.models.results import ItemState

_MIN_FAILURES_TO_BREAK = 9
_MIN_PASSES_TO_FIX = 5
# A baseline with fewer passes than this may be free of failures by chance.
_MIN_STABLE_BASELINE_PASSES = 5
_STREAK_ALPHA = 0.0005
# Stricter than `_STREAK_ALPHA`, because each run tests several pools.
_POOL_ALPHA = 0.0002
# Reruns continue after a pass while a pool's p-value is at most this.
_POOL_RERUN_ALPHA = 0.02
_MAX_POOLED_RUNS = 5


@dataclass(frozen=True, slots=True)
class ItemConfirmation:
    """The state evaluation of one item whose scheduled attempts have finished."""

    baseline: Baseline
    attempt_statuses: str
    passed: bool
    max_reruns: int

    def evaluate_state(self, rerun_statuses: str) -> tuple[ItemState, bool]:
        """Return the item's state after `rerun_statuses`, and whether to rerun it again."""
        state, is_inconclusive = self._classify_item(rerun_statuses)
        can_rerun = len(rerun_statuses) < self.max_reruns and "E" not in rerun_statuses
        return state, is_inconclusive and can_rerun

    def _classify_item(self, rerun_statuses: str) -> tuple[ItemState, bool]:
        """Return the item's state after `rerun_statuses`, and whether it is inconclusive."""
        baseline_runs = self._get_baseline_runs()
        baseline_statuses = "".join(baseline_runs)
        current_statuses = (self.attempt_statuses + rerun_statuses).replace("E", "")
        if self.baseline.is_broken:
            return self._classify_fix(current_statuses, rerun_statuses, ItemState.BROKEN)
        if not baseline_statuses:
            return ItemState.NEW, False
        if "P" not in baseline_statuses:
            unfixed_state = ItemState.UNRELIABLE if "P" in current_statuses else ItemState.FAILING
            return self._classify_fix(current_statuses, rerun_statuses, unfixed_state)
        if self.passed:
            return ItemState.STEADY, False
        is_exhausted = len(rerun_statuses) >= self.max_reruns and "E" not in rerun_statuses
        return _classify_failure(baseline_runs, current_statuses, is_exhausted)

    def _classify_fix(
        self, current_statuses: str, rerun_statuses: str, unfixed_state: ItemState
    ) -> tuple[ItemState, bool]:
        """Return `FIXED` or `unfixed_state`, and whether that is inconclusive."""
        if not self.passed or rerun_statuses.strip("P"):
            return unfixed_state, False
        is_exhausted = len(rerun_statuses) >= self.max_reruns
        if current_statuses.count("P") >= _MIN_PASSES_TO_FIX or is_exhausted:
            return ItemState.FIXED, False
        return unfixed_state, True

    def _get_baseline_runs(self) -> tuple[str, ...]:
        """Return the baseline's status strings.

        A blocking item that changed is assumed to have passed once, so that it can still break.
        """
        baseline = self.baseline
        if baseline.was_blocking and baseline.change and not is_reliable(baseline.run_statuses):
            return ("P",)
        return baseline.run_statuses


def _classify_failure(
    baseline_runs: tuple[str, ...], current_statuses: str, is_exhausted: bool
) -> tuple[ItemState, bool]:
    """Return the state of a failed item that has passed before, and whether it is inconclusive.

    `is_exhausted` means that the rerun limit was reached without an error.
    """
    pools = list(_iter_pools(baseline_runs, current_statuses))
    if any(_is_significant_regression(*pool, _POOL_ALPHA, is_exhausted) for pool in pools):
        return ItemState.BROKEN, False
    if not is_reliable(baseline_runs):
        return ItemState.UNRELIABLE, False
    if "P" in current_statuses:
        return ItemState.FLAKY, any(compute_p_value([pool]) <= _POOL_RERUN_ALPHA for pool in pools)
    baseline_statuses, streak = split_failure_streak((*baseline_runs, current_statuses))
    if _is_significant_streak(baseline_statuses, streak, is_exhausted):
        return ItemState.BROKEN, False
    return ItemState.SUSPECT, True


def _is_significant_streak(baseline_statuses: str, streak: str, is_exhausted: bool) -> bool:
    """Return whether the consecutive failures in `streak` confirm a break."""
    if "F" in baseline_statuses:
        return _is_significant_regression(baseline_statuses, streak, _STREAK_ALPHA, is_exhausted)
    if len(baseline_statuses) >= _MIN_STABLE_BASELINE_PASSES:
        return _has_min_failures(streak, is_exhausted)
    return is_exhausted


def _is_significant_regression(
    baseline_statuses: str, recent_statuses: str, alpha: float, is_exhausted: bool
) -> bool:
    """Return whether Fisher's one-sided test finds a lower pass rate at level `alpha`."""
    if not _has_min_failures(recent_statuses, is_exhausted):
        return False
    return compute_p_value([(baseline_statuses, recent_statuses)]) <= alpha


def _has_min_failures(statuses: str, is_exhausted: bool) -> bool:
    """Return whether `statuses` has enough failures for a break.

    With a large baseline, the exact test alone is significant after three or four failures.
    The minimum is waived if `is_exhausted`, because no more failures can be observed.
    """
    return is_exhausted or statuses.count("F") >= _MIN_FAILURES_TO_BREAK


def _iter_pools(baseline_runs: tuple[str, ...], current_statuses: str) -> Iterator[tuple[str, str]]:
    """Yield pairs of older statuses and a pool of the latest runs plus `current_statuses`."""
    run_count = len(baseline_runs)
    for start in range(max(1, run_count - _MAX_POOLED_RUNS + 1), run_count + 1):
        pooled_statuses = "".join(baseline_runs[start:]) + current_statuses
        # A pool without a pass is a failure streak, which is tested separately.
        if "P" in pooled_statuses and is_reliable(baseline_runs[:start]):
            yield "".join(baseline_runs[:start]), pooled_statuses
