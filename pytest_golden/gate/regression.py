"""Comparison of a run's outcomes with the baseline: item and suite regressions, and changes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from pytest_golden.core.statistics import compute_p_value, compute_pass_rate
from pytest_golden.core.text import format_count, format_truncated_list
from pytest_golden.gate.baseline import build_baseline
from pytest_golden.models.baselines import Baseline, BaselineHistory, BaselineRecord, ItemChange
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import ItemState, Outcome, Status
from pytest_golden.models.runs import Finding, FindingCode, SuiteRegression, create_finding

_SUITE_ALPHA = 0.002
_MAX_LISTED_LABELS = 20
_LISTED_STATES = (
    ItemState.BROKEN,
    ItemState.SUSPECT,
    ItemState.FLAKY,
    ItemState.UNRELIABLE,
    ItemState.FIXED,
)
_CHANGE_LABELS = {ItemChange.EDITED: "edited", ItemChange.JUDGE_CHANGED: "another judge", None: ""}


class _Cause(NamedTuple):
    """Why an item blocks the build."""

    code: FindingCode
    message: str


_REQUIRED_FAILED = _Cause(FindingCode.REQUIRED_ITEM_FAILED, "a required item failed")
_REQUIRED_SKIPPED = _Cause(FindingCode.REQUIRED_ITEM_SKIPPED, "a required item was skipped")
_REQUIRED_REMOVED = _Cause(FindingCode.REQUIRED_ITEM_REMOVED, "a required item was removed")
_BROKEN_REMOVED = _Cause(FindingCode.BROKEN_ITEM_REMOVED, "a broken verified item was removed")


class BaselineComparison:
    """Compare `outcomes` with `history`. `max_drop` is the tolerated drop, in points."""

    def __init__(
        self, outcomes: Sequence[Outcome], history: BaselineHistory, max_drop: float = 0
    ) -> None:
        self._history = history
        self._max_drop = max_drop
        self._pairs = [
            (outcome, self._build_baseline(outcome.key, outcome.fingerprint, outcome.judge))
            for outcome in outcomes
        ]
        self._scored_pairs = [pair for pair in self._pairs if pair[0].status is not Status.SKIPPED]
        self._item_ids = {outcome.item_id for outcome in outcomes}
        self.has_baseline = any(baseline.last_record for _, baseline in self._pairs)

    def _build_baseline(self, key: ItemKey, fingerprint: str, judge_identity: str) -> Baseline:
        return build_baseline(self._history.records.get(key, ()), fingerprint, judge_identity)

    def find_item_regressions(self) -> Iterator[Finding]:
        """Yield one finding for each cause for which single items block the build."""
        labels_by_cause = defaultdict(list)
        for label, cause in self._blocking_causes.items():
            labels_by_cause[cause].append(label)
        for cause, labels in labels_by_cause.items():
            label_list = format_truncated_list(labels, _MAX_LISTED_LABELS)
            yield create_finding(cause.code, f"{cause.message}: {label_list}")

    @cached_property
    def suite_finding(self) -> Finding | None:
        """Return the finding that the suite score dropped by more than `max_drop`, if any."""
        total_drop = sum(self._drop_by_broken_label.values())
        drop = round(100 * total_drop / max(1, len(self._scored_pairs)), 6)
        if drop <= self._max_drop:
            return self._test_suite_drop()
        label_list = format_truncated_list(list(self._drop_by_broken_label), _MAX_LISTED_LABELS)
        return create_finding(
            FindingCode.SUITE_DROP_FROM_BREAKS,
            f"the suite score fell by {drop:.1f} points through confirmed breaks: {label_list}",
        )

    @property
    def suite_regression(self) -> SuiteRegression | None:
        if not self.suite_finding:
            return None
        return "breaks" if self.suite_finding.code == FindingCode.SUITE_DROP_FROM_BREAKS else "test"

    def get_regressed_labels(
        self, suite_regression: SuiteRegression | None = None
    ) -> tuple[str, ...]:
        """Return the blocking items, plus all broken items if they lowered the suite score."""
        broken_labels = self._drop_by_broken_label if suite_regression == "breaks" else {}
        return tuple({**self._blocking_causes, **broken_labels})

    @cached_property
    def _blocking_causes(self) -> dict[str, _Cause]:
        """Return the cause of each item that blocks the build by itself, by label."""
        causes = {
            outcome.label: _find_blocking_cause(outcome, baseline)
            for outcome, baseline in self._pairs
            if not outcome.known_failing
        }
        for key, record in self._history.removed.items():
            baseline = self._build_baseline(key, "", "")
            if record.required and record.state is not ItemState.WAIVED:
                causes[self._get_removed_label(key)] = _REQUIRED_REMOVED
            elif baseline.is_broken and baseline.was_blocking:
                causes[self._get_removed_label(key)] = _BROKEN_REMOVED
        return {label: cause for label, cause in causes.items() if cause}

    @cached_property
    def _drop_by_broken_label(self) -> dict[str, float]:
        """Return the decrease in pass rate of each broken item."""
        score_drops = {}
        for outcome, baseline in self._scored_pairs:
            if _is_broken(outcome, baseline):
                baseline_rate = compute_pass_rate(baseline.scheduled_statuses or "P")
                rate = compute_pass_rate(outcome.attempt_statuses + outcome.rerun_statuses)
                score_drops[outcome.label] = max(0, baseline_rate - rate)
        return score_drops

    def _test_suite_drop(self) -> Finding | None:
        """Apply the exact test, stratified by item, to the scheduled attempts."""
        samples = (
            (baseline.scheduled_statuses, outcome.attempt_statuses.replace("E", ""))
            for outcome, baseline in self._scored_pairs
            if not outcome.known_failing
        )
        strata = [
            (baseline_statuses, current_statuses)
            for baseline_statuses, current_statuses in samples
            if baseline_statuses and current_statuses
        ]
        total_drop = sum(
            compute_pass_rate(baseline_statuses) - compute_pass_rate(current_statuses)
            for baseline_statuses, current_statuses in strata
        )
        drop = round(100 * total_drop / max(1, len(strata)), 6)
        if drop <= self._max_drop:
            return None
        if (p_value := compute_p_value(strata)) <= _SUITE_ALPHA:
            p_value_text = f"p = {p_value:.2g}" if p_value > 1e-6 else "p < 1e-06"
            return create_finding(
                FindingCode.SUITE_DROP_SIGNIFICANT,
                f"the suite score fell by {drop:.1f} points over "
                f"{format_count(len(strata), 'item')}, which is significant ({p_value_text})",
            )
        # Otherwise repeating the run would eventually give a drop that is not significant.
        if self._history.has_suite_regression:
            message = f"the suite score has not recovered: it is {drop:.1f} points down"
            return create_finding(FindingCode.SUITE_NOT_RECOVERED, message)
        return None

    def list_changes(self) -> dict[str, tuple[str, ...]]:
        """Return item labels by type of change. The keys are stored and appear in reports."""
        labels_by_change = defaultdict(list)
        for outcome, baseline in self._pairs:
            for change, detail in _iter_item_changes(outcome, baseline, self.has_baseline):
                labels_by_change[change].append(_append_detail(outcome.label, detail))
        for key, record in self._history.removed.items():
            blocking_flag = _format_blocking_flag(record)
            detail = blocking_flag and f"was {blocking_flag}"
            labels_by_change["removed"].append(_append_detail(self._get_removed_label(key), detail))
        return {change: tuple(labels) for change, labels in labels_by_change.items()}

    def _get_removed_label(self, key: ItemKey) -> str:
        return key if key.item_id in self._item_ids else key.item_id


def _is_broken(outcome: Outcome, baseline: Baseline) -> bool:
    """Return whether the item is broken. An unmeasured item keeps its previous state."""
    is_unmeasured = outcome.standing is None and not outcome.known_failing
    return outcome.standing is ItemState.BROKEN or (is_unmeasured and baseline.is_broken)


def _find_blocking_cause(outcome: Outcome, baseline: Baseline) -> _Cause | None:
    last_record = baseline.last_record
    was_required = bool(last_record and last_record.required and last_record.state)
    # An item that never applied to this target is ignored, unless an edit made it inapplicable.
    if not outcome.is_applicable and baseline.change is not ItemChange.EDITED:
        return None
    is_required = outcome.required and outcome.is_applicable
    if outcome.status is Status.SKIPPED and (was_required or is_required):
        return _REQUIRED_SKIPPED
    if outcome.required and outcome.status is Status.FAILED:
        return _REQUIRED_FAILED
    if not (_is_broken(outcome, baseline) and (outcome.guarded or baseline.was_blocking)):
        return None
    blocking_flag = _format_blocking_flag(outcome)
    subject = (
        f"a {blocking_flag} item" if blocking_flag else "an item that was verified or required"
    )
    detail = _CHANGE_LABELS[baseline.change]
    if outcome.passed and outcome.standing is None:
        detail = "it broke under a judge, and this run has none"
    return _Cause(FindingCode.ITEM_BROKEN, _append_detail(f"{subject} is confirmed broken", detail))


def _format_blocking_flag(item: Outcome | BaselineRecord) -> str:
    if item.required:
        return "required"
    return "verified" if item.verified else ""


def _append_detail(text: str, detail: str) -> str:
    return f"{text} ({detail})" if detail else text


def _iter_item_changes(
    outcome: Outcome, baseline: Baseline, has_baseline: bool
) -> Iterator[tuple[str, str]]:
    """Yield each type of change that applies to the item, with a detail."""
    if outcome.standing in _LISTED_STATES:
        yield outcome.standing, ""
    if outcome.standing is ItemState.WAIVED and outcome.passed:
        yield "passes again, so remove known_failing", ""
    elif outcome.standing is ItemState.WAIVED:
        yield "known failing", outcome.known_failing
    if not (last_record := baseline.last_record):
        if has_baseline and outcome.standing is ItemState.NEW:
            yield "new", ""
        return
    if baseline.change is ItemChange.EDITED or (baseline.change and outcome.standing):
        details = [_CHANGE_LABELS[baseline.change], _format_blocking_flag(last_record)]
        yield "changed", ", ".join(filter(None, details))
    if last_record.required and not outcome.required:
        yield "demoted", "was required"
    elif last_record.verified and not outcome.verified:
        yield "demoted", "was verified"
