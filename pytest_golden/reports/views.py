"""View models for the report formats, the history commands and the dashboard."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from pytest_golden.models.answers import split_turns
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import ItemState, Outcome, Result, Status
from pytest_golden.models.runs import FindingCode, Report, Run, Verdict

EXAMPLE_SET_NOTICE = "Example set - not authoritative"
_STATUSES_BY_SEVERITY = (Status.ERROR, Status.FAILED, Status.PASSED, Status.SKIPPED)


@dataclass(frozen=True)
class Page[T]:
    """At most `limit` entries of a list of `total_count`, starting at `offset`."""

    entries: Sequence[T]
    total_count: int
    offset: int
    limit: int


@dataclass(frozen=True)
class RunSummary:
    """A run's verdict and result counts, for a run list or a trend chart."""

    run: Run
    # The effective verdict. None for an unfinished run.
    verdict: Verdict | None
    passed: int
    total: int
    has_unverified: bool
    # For a summary from the history: the verdict before acceptance and integrity checks.
    recorded_verdict: Verdict | None = None
    acceptance_reason: str | None = None

    @property
    def pass_rate(self) -> float:
        return self.passed / self.total if self.total else 0.0


@dataclass(frozen=True)
class ItemHistoryEntry:
    """An item's outcome in one stored run."""

    run: Run
    outcome: Outcome
    recorded_verdict: Verdict | None
    acceptance_reason: str | None


@dataclass(frozen=True)
class AuditEvent:
    """An audit log entry for a change to a stored run, such as acceptance or pruning."""

    timestamp: datetime
    run_id: str
    action: str
    reason: str


@dataclass(frozen=True)
class LastPassingAnswer:
    run: Run
    answer: str
    # Whether the item was edited after `run`.
    has_different_fingerprint: bool


@dataclass(frozen=True)
class ItemView:
    """An item's result in one run, with its last passing answer from an earlier run."""

    result: Result
    last_passing: LastPassingAnswer | None
    is_regression: bool

    @property
    def answer(self) -> str | None:
        return get_full_answer(self.result, is_passing=self.result.passed)


@dataclass(frozen=True)
class RunView:
    """A run's report, with the data from earlier runs that a report format can display."""

    report: Report
    # The current `gate.min_pass_rate`, which may differ from the value during the run.
    min_pass_rate: float
    # Full runs of the same target and answer source, oldest first.
    earlier_runs: Sequence[RunSummary] = ()
    # Only for the most severe of `unsuccessful_outcomes`.
    last_passing_answers: Mapping[ItemKey, LastPassingAnswer] = field(default_factory=dict)
    # Integrity errors in the rows that were read.
    warnings: Sequence[str] = ()

    @property
    def trend(self) -> list[RunSummary]:
        """Return the earlier runs, followed by this run."""
        report = self.report
        current_summary = RunSummary(
            run=report.run,
            verdict=report.verdict,
            passed=report.tally.passed,
            total=report.tally.total,
            has_unverified=report.has_unverified,
        )
        return [*self.earlier_runs, current_summary]

    @property
    def was_below_min_pass_rate(self) -> bool:
        """Return whether the run has a finding that its pass rate was below the minimum."""
        # Only the finding reflects the minimum that was in effect for that run.
        return self.report.decision.has_finding(FindingCode.PASS_RATE_BELOW_MINIMUM)

    @cached_property
    def regressions(self) -> frozenset[str]:
        """Return the labels of the regressed items."""
        return frozenset(self.report.decision.regressions)

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """Return all outcomes by severity: regressions, broken items, then by status and score."""
        return sorted(
            self.report.outcomes,
            key=lambda outcome: (
                outcome.label not in self.regressions,
                outcome.standing is not ItemState.BROKEN,
                _STATUSES_BY_SEVERITY.index(outcome.status),
                outcome.score,
            ),
        )

    @property
    def unsuccessful_outcomes(self) -> list[Outcome]:
        """Return the outcomes with status `failed` or `error`, by severity."""
        statuses = (Status.FAILED, Status.ERROR)
        return [outcome for outcome in self.outcomes if outcome.status in statuses]

    def build_item_view(self, result: Result) -> ItemView:
        last_passing = self.last_passing_answers.get(result.key)
        return ItemView(result, last_passing, result.label in self.regressions)


def get_full_answer(result: Result, *, is_passing: bool) -> str | None:
    """Return the text of all turns of `result.answer`, or if `is_passing` of the first pass."""
    if is_passing:
        passing_answers = (
            attempt.answer
            for attempt in result.attempts
            if attempt.answer and attempt.status is Status.PASSED
        )
        answer = next(passing_answers, None)
    else:
        answer = result.answer
    return None if answer is None else "\n\n".join(turn.text for turn in split_turns(answer))


def paginate_entries[T](entries: Sequence[T], offset: int, limit: int) -> Page[T]:
    return Page(entries[offset : offset + limit], len(entries), offset, limit)
