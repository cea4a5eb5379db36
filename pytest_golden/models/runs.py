"""The models for a run, the gate's decision on it, and its statistics and report."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum, auto
from functools import cached_property
from typing import Literal

from pydantic import Field

from pytest_golden.core.statistics import compute_wilson_interval
from pytest_golden.models.aggregation import compute_mean_metrics
from pytest_golden.models.base import Model, Text
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.measurements import Metric
from pytest_golden.models.results import Outcome, Status

AnswerSource = Literal["live", "fixture", "production"]
SuiteRegression = Literal["breaks", "test"]
LOW_SCORE_THRESHOLD = 0.7
_CATEGORY_TAG_PREFIX = "category:"


class Verdict(StrEnum):
    """The gate's result. Members are in order of precedence."""

    UNABLE = "unable"
    STALE = "stale"
    SUSPICIOUS = "suspicious"
    REGRESSED = "regressed"
    BELOW_FLOOR = "below-floor"
    OK = "ok"


class SetRef(Model):
    name: str
    hash: str
    path: str


class RunFingerprint(Model):
    """The inputs that must be unchanged to resume a run, add a shard or reuse its verdict."""

    # The files and directories that the sets were loaded from.
    set_paths: tuple[str, ...] = ()
    # A hash of the files that each `watch` pattern matches.
    watched_files: dict[str, str] = Field(default_factory=dict)
    # A hash of the target settings or of the replay source.
    target: str = ""
    judge: str = ""
    k: int | None = None


class Run(Model):
    """The metadata of a run: its target, sets, commit and time."""

    run_id: str
    run_at: datetime
    project: str
    target: str = "default"
    evidence: AnswerSource = "live"
    label: str = ""
    commit: str = ""
    commit_time: int = 0
    branch: str = ""
    ci: bool = False
    sets: tuple[SetRef, ...] = ()
    # Sets that earlier runs loaded from the same paths, and that no longer exist.
    removed_sets: tuple[str, ...] = ()
    partial: bool = False
    last_failed: bool = False
    fingerprint: RunFingerprint = Field(default_factory=RunFingerprint)
    resumed_from: str = ""
    # 0 if the run is not sharded.
    shard_count: int = 0


class GateContext(Model):
    """The gate's inputs that cannot be derived from the outcomes."""

    # Errors that invalidate the run regardless of its scores.
    run_errors: tuple[str, ...] = ()
    # The judge passed a deliberately incorrect answer.
    canary_failed: bool = False
    # The baseline persists across CI jobs.
    has_persistent_history: bool = False
    notes: tuple[str, ...] = ()


class FindingCode(StrEnum):
    """The codes of the built-in gate rules."""

    RUN_ERROR = auto()
    RUN_UNFINISHED = auto()
    STORAGE_FAILED = auto()
    INTEGRITY_VIOLATION = auto()
    RULE_FAILED = auto()
    NOTHING_SCORED = auto()
    METRIC_UNMEASURED = auto()
    TOO_MANY_ERRORS = auto()
    BLOCKING_ITEM_ERROR = auto()
    BASELINE_MISSING = auto()
    COMMIT_CHANGED = auto()
    SETS_CHANGED = auto()
    WATCHED_FILES_CHANGED = auto()
    ALL_SCORES_ZERO = auto()
    CANARY_FAILED = auto()
    REQUIRED_ITEM_FAILED = auto()
    REQUIRED_ITEM_SKIPPED = auto()
    REQUIRED_ITEM_REMOVED = auto()
    ITEM_BROKEN = auto()
    BROKEN_ITEM_REMOVED = auto()
    SUITE_DROP_FROM_BREAKS = auto()
    SUITE_DROP_SIGNIFICANT = auto()
    SUITE_NOT_RECOVERED = auto()
    PASS_RATE_BELOW_MINIMUM = auto()
    METRIC_BELOW_MINIMUM = auto()


class Finding(Model):
    """One reason for a verdict."""

    verdict: Verdict
    reason: Text
    # The history does not store codes, so most findings that are read from it have none.
    code: str | None = None


_VERDICT_BY_CODE = {
    FindingCode.COMMIT_CHANGED: Verdict.STALE,
    FindingCode.SETS_CHANGED: Verdict.STALE,
    FindingCode.WATCHED_FILES_CHANGED: Verdict.STALE,
    FindingCode.ALL_SCORES_ZERO: Verdict.SUSPICIOUS,
    FindingCode.CANARY_FAILED: Verdict.SUSPICIOUS,
    FindingCode.REQUIRED_ITEM_FAILED: Verdict.REGRESSED,
    FindingCode.REQUIRED_ITEM_SKIPPED: Verdict.REGRESSED,
    FindingCode.REQUIRED_ITEM_REMOVED: Verdict.REGRESSED,
    FindingCode.ITEM_BROKEN: Verdict.REGRESSED,
    FindingCode.BROKEN_ITEM_REMOVED: Verdict.REGRESSED,
    FindingCode.SUITE_DROP_FROM_BREAKS: Verdict.REGRESSED,
    FindingCode.SUITE_DROP_SIGNIFICANT: Verdict.REGRESSED,
    FindingCode.SUITE_NOT_RECOVERED: Verdict.REGRESSED,
    FindingCode.PASS_RATE_BELOW_MINIMUM: Verdict.BELOW_FLOOR,
    FindingCode.METRIC_BELOW_MINIMUM: Verdict.BELOW_FLOOR,
}


def create_finding(code: FindingCode, reason: str) -> Finding:
    """Return a finding with the verdict for `code`, which is `unable` unless listed above."""
    return Finding(verdict=_VERDICT_BY_CODE.get(code, Verdict.UNABLE), reason=reason, code=code)


class Decision(Model):
    """The gate's findings for a run, and the run's differences from the baseline."""

    findings: tuple[Finding, ...] = ()
    regressions: tuple[str, ...] = ()
    # Item labels by type of change: new, changed, flaky and so on.
    changes: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    notes: tuple[str, ...] = ()
    has_baseline: bool = False
    is_baseline_eligible: bool = False
    # The items that are in the baseline but no longer in the sets.
    removed_keys: tuple[ItemKey, ...] = ()
    # The rule that detected a suite regression, if any.
    suite_regression: SuiteRegression | None = None

    @property
    def verdict(self) -> Verdict:
        verdicts = {finding.verdict for finding in self.findings}
        return next((verdict for verdict in Verdict if verdict in verdicts), Verdict.OK)

    @property
    def reasons(self) -> list[str]:
        ordered_reasons = (
            finding.reason
            for verdict in Verdict
            for finding in self.findings
            if finding.verdict is verdict
        )
        return list(dict.fromkeys(ordered_reasons))

    @property
    def has_statistical_regression(self) -> bool:
        """Return whether a valid run regressed by the suite test, which no item state records."""
        return self.suite_regression == "test" and self.verdict is Verdict.REGRESSED

    def copy_with_findings(self, findings: Iterable[Finding]) -> Decision:
        """Return a copy with `findings` added. Any new one ends baseline eligibility."""
        new_findings = [finding for finding in findings if finding.reason not in self.reasons]
        if not new_findings:
            return self
        update = {"findings": (*self.findings, *new_findings), "is_baseline_eligible": False}
        return self.model_copy(update=update)

    def has_finding(self, code: str) -> bool:
        return any(finding.code == code for finding in self.findings)


@dataclass(frozen=True, slots=True)
class StoredRun:
    """A run that was read from the history, with its sequence number and decision."""

    seq: int
    run: Run
    # None until the run has finished.
    decision: Decision | None
    # None unless the run is an accepted baseline.
    acceptance_reason: str | None = None

    @property
    def is_baseline_eligible(self) -> bool:
        return bool(
            self.acceptance_reason or (self.decision and self.decision.is_baseline_eligible)
        )


class RunStatistics:
    """Counts and rates over `outcomes`. Denominators include errors and exclude skipped items."""

    def __init__(self, outcomes: Iterable[Outcome]) -> None:
        outcomes = list(outcomes)
        self.scored = [outcome for outcome in outcomes if outcome.status is not Status.SKIPPED]
        self.total = len(self.scored)
        self.skipped = len(outcomes) - self.total
        self.passed = sum(outcome.passed for outcome in self.scored)
        self.failed = sum(outcome.status is Status.FAILED for outcome in self.scored)
        self.errors = self.total - self.passed - self.failed

    def _divide_by_total(self, numerator: float) -> float:
        return numerator / self.total if self.total else 0.0

    @property
    def pass_rate(self) -> float:
        return self._divide_by_total(self.passed)

    @property
    def suite_score(self) -> float:
        return self._divide_by_total(100 * sum(outcome.score for outcome in self.scored))

    @property
    def pass_at_k(self) -> float:
        return self._divide_by_total(sum(outcome.passes > 0 for outcome in self.scored))

    @property
    def pass_pow_k(self) -> float:
        return self._divide_by_total(sum(outcome.passes == outcome.k for outcome in self.scored))

    @property
    def metrics(self) -> dict[Metric, float]:
        """Return each metric's mean over the items that have it."""
        return compute_mean_metrics(outcome.measures.metrics for outcome in self.scored)

    @property
    def interval(self) -> tuple[float, float]:
        """Return the 95% Wilson score interval for the pass rate."""
        return compute_wilson_interval(self.passed, self.total)


class Report(Model):
    """A finished run with its decision and outcomes. Every report format is rendered from it."""

    run: Run
    decision: Decision
    outcomes: tuple[Outcome, ...]

    @property
    def verdict(self) -> Verdict:
        return self.decision.verdict

    def copy_with_findings(self, findings: Iterable[Finding]) -> Report:
        return self.model_copy(update={"decision": self.decision.copy_with_findings(findings)})

    @cached_property
    def tally(self) -> RunStatistics:
        return RunStatistics(self.outcomes)

    @cached_property
    def by_domain(self) -> dict[str, RunStatistics]:
        return _compute_group_statistics(
            (outcome.domain, outcome) for outcome in self.tally.scored if outcome.domain
        )

    @cached_property
    def by_category(self) -> dict[str, RunStatistics]:
        return _compute_group_statistics(
            (tag.removeprefix(_CATEGORY_TAG_PREFIX), outcome)
            for outcome in self.tally.scored
            for tag in outcome.tags
            if tag.startswith(_CATEGORY_TAG_PREFIX)
        )

    @property
    def low_scoring_outcomes(self) -> list[Outcome]:
        """Return the outcomes that score below `LOW_SCORE_THRESHOLD`, in ascending order."""
        outcomes = [outcome for outcome in self.tally.scored if outcome.score < LOW_SCORE_THRESHOLD]
        return sorted(outcomes, key=lambda outcome: outcome.score)

    @property
    def has_unverified(self) -> bool:
        return any(not outcome.verified for outcome in self.tally.scored)

    @property
    def judged(self) -> bool:
        return any(outcome.correctness is not None for outcome in self.outcomes)


def _compute_group_statistics(pairs: Iterable[tuple[str, Outcome]]) -> dict[str, RunStatistics]:
    """Return the statistics by group name, for `pairs` of a group name and an outcome."""
    groups = defaultdict(list)
    for name, outcome in pairs:
        groups[name].append(outcome)
    return {name: RunStatistics(groups[name]) for name in sorted(groups)}
