"""Run finalization: evaluating the gate, writing the reports and storing the verdict."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from pytest_golden.config.settings import Settings, Shard
from pytest_golden.core.errors import InputError, StorageError, format_error
from pytest_golden.core.logs import logger
from pytest_golden.core.registry import Registry
from pytest_golden.core.text import format_truncated_list
from pytest_golden.gate.base import GateInput
from pytest_golden.gate.evaluation import evaluate_gate, evaluate_shard_gate
from pytest_golden.models.baselines import BaselineHistory
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Outcome, Result
from pytest_golden.models.runs import (
    Decision,
    FindingCode,
    GateContext,
    Report,
    Run,
    create_finding,
)
from pytest_golden.reports.base import REPORT_FORMATS, ResultLoader, render_report, write_report
from pytest_golden.reports.views import RunView
from pytest_golden.runner.run_store import RunStore
from pytest_golden.storage.repository import RunRepository
from pytest_golden.storage.shards import (
    ShardSummary,
    find_missing_shards,
    get_shard_summaries,
    save_shard_summary,
)
from pytest_golden.storage.spool import AttemptCache
from pytest_golden.storage.writer import finish_run

# Returns the view of a report with earlier runs, given the run's sequence number.
type HistoryLoader = Callable[[RunRepository, Settings, Report, int], RunView]
type _OutputWriter = Callable[[Report], None]

_WRITE_ERRORS = (OSError, StorageError, InputError)
_NO_HISTORY_WARNING = (
    "The history could not be read, so earlier runs and their answers are not displayed."
)


class RunFinalizer:
    def __init__(self, store: RunStore, load_history: HistoryLoader | None) -> None:
        self._store = store
        self._plan = store.plan
        self._load_history = load_history
        self._history_view: RunView | None = None

    def finalize_run(
        self, outcomes: Sequence[Outcome], context: GateContext, load_result: ResultLoader
    ) -> Report:
        store = self._store
        if shard := self._plan.settings.options.shard:
            return self._finalize_shard(shard, outcomes, context, load_result)
        report = self._apply_gate(
            evaluate_gate, store.run, outcomes, store.baseline_history, context
        )
        return self._write_outputs(report, store.run_directory, load_result, self._store_verdict)

    def _apply_gate(
        self,
        evaluate: Callable[[GateInput, Registry], Decision],
        run: Run,
        outcomes: Sequence[Outcome],
        history: BaselineHistory,
        context: GateContext,
    ) -> Report:
        plan = self._plan
        decision = evaluate(
            GateInput(run, outcomes, history, plan.settings.gate, context), plan.registry
        )
        # A rule from another package may quote a credential.
        findings = tuple(
            finding.model_copy(update={"reason": plan.redactor.redact_secrets(finding.reason)})
            for finding in decision.findings
        )
        logger.debug(
            "gate: verdict=%s baseline_eligible=%s", decision.verdict, decision.is_baseline_eligible
        )
        decision = decision.model_copy(update={"findings": findings})
        return Report(run=run, decision=decision, outcomes=tuple(outcomes))

    def _finalize_shard(
        self,
        shard: Shard,
        outcomes: Sequence[Outcome],
        context: GateContext,
        load_result: ResultLoader,
    ) -> Report:
        store = self._store
        report = self._apply_gate(
            evaluate_shard_gate, store.run, outcomes, store.baseline_history, context
        )
        try:
            store.result_writer.flush()
            with store.database.open_transaction(is_exclusive=True) as connection:
                summary = ShardSummary(context, store.run.last_failed)
                save_shard_summary(connection, store.run_seq, shard.number, summary)
                missing_shards = find_missing_shards(connection, store.run_seq, shard.shard_count)
            if not missing_shards:
                return self._finalize_all_shards(context)
            note = (
                f"This is shard {shard.number}/{shard.shard_count}, so only per-item rules apply. "
                "The last shard to finish gates the full run; still to finish: "
                f"{format_truncated_list(missing_shards)}."
            )
            decision = report.decision.model_copy(update={"notes": (*report.decision.notes, note)})
            report = report.model_copy(update={"decision": decision})
        except _WRITE_ERRORS as error:
            report = self._add_storage_error(report, error)
        return self._write_outputs(report, store.artifact_writer.directory, load_result)

    def _finalize_all_shards(self, shard_context: GateContext) -> Report:
        store, plan = self._store, self._plan
        with closing(AttemptCache()) as attempts:
            with store.database.open_snapshot() as connection:
                repository = RunRepository(connection, store.run.project)
                stored_run = repository.get_run(store.run.run_id)
                outcomes = {outcome.key: outcome for outcome in repository.get_outcomes(stored_run)}
                attempts.add(repository.iter_attempts(stored_run))
                summaries = dict(sorted(get_shard_summaries(connection, store.run_seq).items()))
                keys = [key for key in plan.items if key in outcomes]
                last_failed = any(summary.last_failed for summary in summaries.values())
                # If the plan does not skip an inapplicable item, it lacked a saved answer.
                has_missing_answers = any(
                    not (outcomes[key].is_applicable or plan.get_skipped_result(plan.items[key]))
                    for key in keys
                )
                is_partial = last_failed or has_missing_answers or len(keys) < len(plan.items)
                run = stored_run.run.model_copy(
                    update={"partial": is_partial, "last_failed": last_failed}
                )
                history, run = store.read_baseline_history(repository, run, keys)
            contexts = {number: summary.context for number, summary in summaries.items()}
            context = _merge_contexts(contexts, repository.get_integrity_errors(), shard_context)

            def load_result(key: ItemKey) -> Result:
                question = plan.redactor(plan.items[key].question)
                return Result.from_outcome(outcomes[key], question, attempts[key].values())

            report = self._apply_gate(
                evaluate_gate, run, [outcomes[key] for key in keys], history, context
            )
            return self._write_outputs(
                report, store.run_directory, load_result, self._store_verdict
            )

    def _store_verdict(self, report: Report) -> None:
        store = self._store
        store.result_writer.flush()
        with store.database.open_transaction(is_exclusive=True) as connection:
            # If a shard has restarted in the meantime, it will store the verdict.
            if not find_missing_shards(connection, store.run_seq, report.run.shard_count):
                finish_run(connection, store.run_seq, report.run, report.decision)

    def _write_outputs(
        self,
        report: Report,
        directory: Path,
        load_result: ResultLoader,
        *final_writers: _OutputWriter,
    ) -> Report:
        """Write the report files, then `final_writers`. If one fails, all outputs say `unable`."""
        report_files = [("json", directory / "report.json"), *self._plan.report_files]
        file_writers: list[_OutputWriter] = [
            partial(self._write_report_file, format_name, path, load_result)
            for format_name, path in report_files
        ]
        final_report = report
        for write_output in (*file_writers, *final_writers):
            final_report = self._try_write(write_output, final_report)
        if final_report is not report:
            for write_output in file_writers:
                self._try_write(write_output, final_report)
        return final_report

    def _try_write(self, write_output: _OutputWriter, report: Report) -> Report:
        try:
            write_output(report)
        except _WRITE_ERRORS as error:
            return self._add_storage_error(report, error)
        return report

    def _write_report_file(
        self, format_name: str, path: Path, load_result: ResultLoader, report: Report
    ) -> None:
        registry = self._plan.registry
        view = RunView(report, self._plan.settings.gate.min_pass_rate)
        if registry.get(REPORT_FORMATS, format_name).needs_history:
            self._history_view = self._history_view or self._add_history(view)
            view = replace(self._history_view, report=report)
        write_report(path, render_report(format_name, registry, view, load_result))

    def _add_history(self, view: RunView) -> RunView:
        store = self._store
        if not self._load_history:
            return view
        try:
            with store.database.open_snapshot() as connection:
                repository = RunRepository(connection, store.run.project)
                return self._load_history(
                    repository, self._plan.settings, view.report, store.run_seq
                )
        except StorageError:
            return replace(view, warnings=[_NO_HISTORY_WARNING])

    def _add_storage_error(self, report: Report, error: Exception) -> Report:
        message = self._plan.redactor(format_storage_error(error))
        return report.copy_with_findings([create_finding(FindingCode.STORAGE_FAILED, message)])


def _merge_contexts(
    contexts: dict[int, GateContext], integrity_errors: list[str], shard_context: GateContext
) -> GateContext:
    """Combine the contexts of all shards, by shard number, into that of the full run."""
    run_errors = [
        f"shard {number}: {message}"
        for number, context in contexts.items()
        for message in context.run_errors
    ]
    return GateContext(
        run_errors=(*run_errors, *integrity_errors),
        canary_failed=any(context.canary_failed for context in contexts.values()),
        has_persistent_history=shard_context.has_persistent_history,
        notes=tuple(dict.fromkeys(note for context in contexts.values() for note in context.notes)),
    )


def format_storage_error(error: Exception) -> str:
    return f"the run could not be stored: {format_error(error)}"
