"""Read-only queries on a project's history, for the CLI, the reports and the dashboard."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from pytest_golden.config.settings import Settings
from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Outcome
from pytest_golden.models.runs import AnswerSource, Report, Run, StoredRun
from pytest_golden.reports.comparison import ComparisonTable
from pytest_golden.reports.views import (
    AuditEvent,
    ItemHistoryEntry,
    ItemView,
    LastPassingAnswer,
    Page,
    RunSummary,
    RunView,
    get_full_answer,
)
from pytest_golden.services.verdict import (
    apply_integrity_errors,
    compute_effective_decision,
    compute_summary_verdict,
    get_recorded_verdict,
)
from pytest_golden.storage.integrity import AuditAction
from pytest_golden.storage.queries import (
    count_run_results,
    find_result,
    find_runs_with_item,
    get_item_outcomes,
)
from pytest_golden.storage.repository import RunRepository
from pytest_golden.storage.serialization import to_utc

_MAX_TREND_RUNS = 30
_MAX_LAST_PASSING_ANSWERS = 100
# How many passing runs to search for an answer that has not been pruned.
_MAX_PASSING_RUNS_SEARCHED = 5


class HistoryService:
    """View models from one snapshot of a project's history. Lists are ordered newest first."""

    def __init__(self, repository: RunRepository, settings: Settings) -> None:
        self.repository = repository
        self._settings = settings

    def get_warnings(self) -> list[str]:
        """Return the integrity errors in the rows that have been read so far."""
        return self.repository.get_integrity_errors()

    def get_run(self, run_id: str) -> StoredRun:
        """Return the run with `run_id`. Raises InputError if it is missing or unreadable."""
        warnings = self.get_warnings()
        if warnings and not self.repository.find_run(run_id):
            raise InputError(
                f"the run {run_id} is missing or unreadable: {warnings[0]}", ErrorCode.NOT_FOUND
            )
        return self.repository.get_run(run_id)

    def get_run_by_id_or_label(self, name: str) -> StoredRun:
        """Return the run with the id `name`, or else the newest finished run with that label."""
        labeled_runs = (
            stored_run
            for stored_run in self.repository.runs
            if stored_run.decision and stored_run.run.label == name
        )
        return self.repository.find_run(name) or next(labeled_runs, None) or self.get_run(name)

    def find_latest_run(
        self, target: str | None = None, branch: str | None = None
    ) -> StoredRun | None:
        """Return the latest finished, full, live run. Without `target`, prefer the settings'."""
        candidates = [
            stored_run
            for stored_run in self._select_full_live_runs()
            if stored_run.decision and branch in (None, stored_run.run.branch)
        ]
        preferred_target = target or self._settings.target_name
        for stored_run in candidates:
            if stored_run.run.target == preferred_target:
                return stored_run
        return candidates[0] if candidates and not target else None

    def find_newer_unfinished_runs(self, stored_run: StoredRun) -> list[Run]:
        """Return the unfinished, full, live runs of the same target after `stored_run`."""
        return [
            candidate.run
            for candidate in self._select_full_live_runs(stored_run.run.target)
            if candidate.seq > stored_run.seq and not candidate.decision
        ]

    def list_targets(self) -> list[str]:
        """Return the sorted names of the targets that have a finished, full, live run."""
        stored_runs = self._select_full_live_runs()
        return sorted({stored_run.run.target for stored_run in stored_runs if stored_run.decision})

    def list_runs(
        self,
        target: str | None = None,
        answer_source: AnswerSource | None = None,
        *,
        offset: int = 0,
        limit: int,
    ) -> Page[RunSummary]:
        stored_runs = self._select_runs(target, answer_source)
        summaries = self._summarize_runs(stored_runs[offset : offset + limit])
        return Page(summaries, len(stored_runs), offset, limit)

    def list_audit_events(self, limit: int) -> list[AuditEvent]:
        """Return the last `limit` audit log entries, except those for a run that finished."""
        events = [
            AuditEvent(to_utc(entry["at"]), entry["run_id"], entry["action"], entry["reason"])
            for entry in reversed(self.repository.audit_log.entries)
            if entry["action"] != AuditAction.FINISHED
        ]
        return events[:limit]

    def list_item_history(
        self,
        key: ItemKey,
        target: str | None,
        answer_source: AnswerSource | None,
        *,
        offset: int,
        limit: int,
    ) -> Page[ItemHistoryEntry]:
        candidates = self._select_runs(target, answer_source)
        stored_runs = find_runs_with_item(self.repository, key, candidates)
        page_runs = stored_runs[offset : offset + limit]
        entries = self._load_item_entries([key.set_name], key.item_id, page_runs)
        return Page(entries, len(stored_runs), offset, limit)

    def search_item_history(self, item_name: str, target: str | None) -> list[ItemHistoryEntry]:
        """Return all outcomes for `item_name`, which is `set/id` or an id in any set."""
        key = ItemKey(item_name)
        stored_runs = self._select_runs(target)
        if key.set_name:
            set_names = {key.set_name}
        else:
            set_names = {
                set_ref.name for stored_run in stored_runs for set_ref in stored_run.run.sets
            }
        return self._load_item_entries(set_names, key.item_id, stored_runs)

    def build_run_view(
        self, stored_run: StoredRun, *, should_load_last_passing: bool = False
    ) -> RunView:
        """Return the view of `stored_run` with its effective verdict."""
        view = self.build_report_view(
            self._load_verified_report(stored_run),
            stored_run.seq,
            should_load_last_passing=should_load_last_passing,
        )
        return replace(view, report=apply_integrity_errors(self.repository, view.report))

    def build_report_view(
        self, report: Report, run_seq: int, *, should_load_last_passing: bool
    ) -> RunView:
        """Return a view of `report` with data from the runs before `run_seq`."""
        earlier_runs = self._select_earlier_runs(report.run, run_seq)
        full_runs = [
            stored_run
            for stored_run in earlier_runs
            if stored_run.decision and not stored_run.run.partial
        ]
        trend_summaries = self._summarize_runs(full_runs[: _MAX_TREND_RUNS - 1][::-1])
        view = RunView(report, self._settings.gate.min_pass_rate, trend_summaries)
        answers = {}
        if should_load_last_passing:
            for outcome in view.unsuccessful_outcomes[:_MAX_LAST_PASSING_ANSWERS]:
                if answer := self._find_last_passing_answer(outcome, earlier_runs):
                    answers[outcome.key] = answer
        return replace(view, last_passing_answers=answers, warnings=self.get_warnings())

    def build_item_view(self, stored_run: StoredRun, key: ItemKey) -> ItemView:
        """Return the view of `key` in `stored_run`. Raises InputError if it has no result."""
        self.repository.verify_row_digests(stored_run.seq)
        result = find_result(self.repository, key, stored_run)
        if not result:
            message = f"the run {stored_run.run.run_id} has no item {key}"
            raise InputError(", or ".join([message, *self.get_warnings()]), ErrorCode.NOT_FOUND)
        decision = compute_effective_decision(self.repository, stored_run, [result.outcome])
        earlier_runs = self._select_earlier_runs(stored_run.run, stored_run.seq)
        last_passing_answer = self._find_last_passing_answer(result, earlier_runs)
        return ItemView(result, last_passing_answer, result.label in decision.regressions)

    def compare_runs(self, runs_by_heading: Mapping[str, StoredRun]) -> ComparisonTable:
        """Return a comparison with one column per entry of `runs_by_heading`."""
        reports = {
            heading: self._load_verified_report(stored_run)
            for heading, stored_run in runs_by_heading.items()
        }
        return ComparisonTable(
            {
                heading: apply_integrity_errors(self.repository, report)
                for heading, report in reports.items()
            }
        )

    def _select_runs(
        self, target: str | None, answer_source: AnswerSource | None = None
    ) -> list[StoredRun]:
        """Return the runs of `target` and `answer_source`. None matches any value."""
        return [
            stored_run
            for stored_run in self.repository.runs
            if target in (None, stored_run.run.target)
            and answer_source in (None, stored_run.run.evidence)
        ]

    def _select_full_live_runs(self, target: str | None = None) -> list[StoredRun]:
        live_runs = self._select_runs(target, "live")
        return [stored_run for stored_run in live_runs if not stored_run.run.partial]

    def _select_earlier_runs(self, run: Run, run_seq: int) -> list[StoredRun]:
        stored_runs = self._select_runs(run.target, run.evidence)
        return [stored_run for stored_run in stored_runs if stored_run.seq < run_seq]

    def _load_verified_report(self, stored_run: StoredRun) -> Report:
        report = build_stored_report(self.repository, stored_run)
        self.repository.verify_row_digests(stored_run.seq)
        return report

    def _summarize_runs(self, stored_runs: Sequence[StoredRun]) -> list[RunSummary]:
        counts = count_run_results(self.repository, [stored_run.seq for stored_run in stored_runs])
        return [
            RunSummary(
                run=stored_run.run,
                verdict=compute_summary_verdict(self.repository, stored_run),
                passed=counts[stored_run.seq].passed,
                total=counts[stored_run.seq].total,
                has_unverified=counts[stored_run.seq].has_unverified,
                recorded_verdict=get_recorded_verdict(stored_run),
                acceptance_reason=stored_run.acceptance_reason,
            )
            for stored_run in stored_runs
        ]

    def _load_item_entries(
        self, set_names: Collection[str], item_id: str, stored_runs: Collection[StoredRun]
    ) -> list[ItemHistoryEntry]:
        run_outcomes = get_item_outcomes(self.repository, set_names, item_id, stored_runs)
        return [
            ItemHistoryEntry(
                run=stored_run.run,
                outcome=outcome,
                recorded_verdict=get_recorded_verdict(stored_run),
                acceptance_reason=stored_run.acceptance_reason,
            )
            for stored_run, outcome in run_outcomes
        ]

    def _find_last_passing_answer(
        self, outcome: Outcome, earlier_runs: Sequence[StoredRun]
    ) -> LastPassingAnswer | None:
        passing_runs = find_runs_with_item(
            self.repository, outcome.key, earlier_runs, must_pass=True
        )
        for stored_run in passing_runs[:_MAX_PASSING_RUNS_SEARCHED]:
            result = find_result(self.repository, outcome.key, stored_run)
            if result and (answer := get_full_answer(result, is_passing=True)) is not None:
                has_different_fingerprint = result.fingerprint != outcome.fingerprint
                return LastPassingAnswer(stored_run.run, answer, has_different_fingerprint)
        return None


def build_stored_report(repository: RunRepository, stored_run: StoredRun) -> Report:
    """Return the report of `stored_run` with its effective decision, before integrity errors."""
    outcomes = repository.get_outcomes(stored_run)
    decision = compute_effective_decision(repository, stored_run, outcomes)
    return Report(run=stored_run.run, decision=decision, outcomes=tuple(outcomes))


def load_run_history(
    repository: RunRepository, settings: Settings, report: Report, run_seq: int
) -> RunView:
    """Return the view of a run that is finishing, with its trend and last passing answers."""
    history = HistoryService(repository, settings)
    return history.build_report_view(report, run_seq, should_load_last_passing=True)
