"""The `goldeneval accept`, `verify` and `prune` commands."""

import shutil
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.output import CommandOutput
from pytest_golden.core.text import format_count, format_truncated_list, sanitize_unicode
from pytest_golden.gate.baseline_runs import find_later_regressed_run, select_retained_runs
from pytest_golden.gate.evaluation import apply_acceptance
from pytest_golden.models.runs import StoredRun
from pytest_golden.services.history import build_stored_report
from pytest_golden.services.project import ProjectContext
from pytest_golden.storage.artifacts import find_artifact_runs
from pytest_golden.storage.locations import get_run_directory
from pytest_golden.storage.maintenance import accept_run, delete_run_texts, delete_runs, reseal_runs
from pytest_golden.storage.repository import RunRepository

# A younger unfinished run may still be in progress, so it is not pruned.
_MAX_RUN_DURATION = timedelta(days=1)


def accept_or_reseal(
    context: ProjectContext, run_id: str | None, reason: str, *, should_reseal: bool
) -> CommandOutput:
    """Reseal the history if requested, then accept `run_id` if it is not None."""
    reason = context.redactor(sanitize_unicode(reason)).strip()
    if not reason:
        raise InputError(
            "--reason is blank; pass an explanation for the audit log",
            ErrorCode.MISSING_VALUE,
        )
    lines = []
    violation_messages = []
    with context.open_repository(is_exclusive=True) as repository:
        if should_reseal:
            _verify_all_runs(repository)
            violation_messages = repository.format_violations()
            reseal_runs(repository, reason)
            lines += [f"resealed: {message}" for message in violation_messages]
            if not violation_messages:
                lines.append("no integrity violations, so nothing was resealed")
            # Reload, because `violations` and the audit log are now stale.
            repository = RunRepository(repository.connection, repository.project)
        if run_id:
            lines += _accept_finished_run(repository, run_id, reason)
    data = {"accepted": run_id, "reason": reason, "resealed": violation_messages}
    return CommandOutput(lines, data)


def verify_history(context: ProjectContext) -> CommandOutput:
    """Check the hash chain and every row of every run."""
    with context.open_repository() as repository:
        _verify_all_runs(repository)
    violations = repository.violations
    violation_messages = repository.format_violations()
    head_hash = repository.audit_log.head_hash
    data = {
        "intact": not violations,
        "runs": len(repository.runs),
        "first": violations[min(violations)].run_id if violations else None,
        "problems": violation_messages,
        "seal": head_hash,
    }
    if violations:
        remedy = "restore a backup, or keep the edits: goldeneval accept --reseal --reason TEXT"
        return CommandOutput([*violation_messages, remedy], data, has_failed=True)
    run_count = format_count(len(repository.runs), "run")
    summary = f"{run_count} of the project {repository.project}: the integrity check passed"
    if head_hash:
        summary += f"; the last seal is {head_hash}"
    return CommandOutput([summary], data)


def prune_runs(
    context: ProjectContext, min_age_days: int | None, keep_count: int, *, is_dry_run: bool
) -> CommandOutput:
    """Delete the runs that are at least `min_age_days` old and not among the newest `keep_count`.

    Runs that the gate depends on, or that may be in progress, are retained.
    """
    now = datetime.now(UTC)
    min_age = timedelta(days=min_age_days or 0)
    with context.open_repository(is_exclusive=not is_dry_run) as repository:
        protected_seqs = _find_protected_seqs(repository.runs, now)
        expired_runs = [
            stored_run
            for stored_run in repository.runs[keep_count:]
            if now - stored_run.run.run_at >= min_age
        ]
        runs_to_delete = [
            stored_run for stored_run in expired_runs if stored_run.seq not in protected_seqs
        ]
        if not is_dry_run:
            delete_runs(repository, runs_to_delete, _format_prune_reason(min_age_days, keep_count))
    if not is_dry_run:
        _delete_run_directories(context, runs_to_delete)
    deleted_ids = [stored_run.run.run_id for stored_run in runs_to_delete]
    retained_ids = [
        stored_run.run.run_id for stored_run in expired_runs if stored_run.seq in protected_seqs
    ]
    run_list = f"{format_count(len(deleted_ids), 'run')} {format_truncated_list(deleted_ids)}"
    lines = [_format_removal(run_list.strip(), is_dry_run)]
    if retained_ids:
        lines.append(f"kept, because the gate needs them: {format_truncated_list(retained_ids)}")
    return CommandOutput(
        lines, {"removed": deleted_ids, "kept": retained_ids, "dry_run": is_dry_run}
    )


def prune_texts(context: ProjectContext, run_id: str, *, is_dry_run: bool) -> CommandOutput:
    """Delete the stored questions, answers and reasons of `run_id`, and its run directory."""
    with context.open_repository(is_exclusive=not is_dry_run) as repository:
        stored_run = repository.get_run(run_id)
        if not is_dry_run:
            delete_run_texts(repository, stored_run)
    if not is_dry_run:
        _delete_run_directories(context, [stored_run])
    summary = _format_removal(f"the texts of {run_id}", is_dry_run)
    return CommandOutput([summary], {"texts_removed": run_id, "dry_run": is_dry_run})


def _accept_finished_run(repository: RunRepository, run_id: str, reason: str) -> list[str]:
    """Accept `run_id` and return the output lines. Raises InputError if it is not acceptable."""
    stored_run = repository.get_run(run_id)
    if not stored_run.decision:
        raise InputError(
            f"the run {run_id} has not finished; resume it with --golden-resume",
            ErrorCode.INVALID_VALUE,
        )
    report = build_stored_report(repository, stored_run)
    if report.tally.total and report.tally.total == report.tally.errors:
        raise InputError(
            f"nothing was scored in {run_id}, so it cannot be accepted as the baseline",
            ErrorCode.INVALID_VALUE,
        )
    accept_run(repository, stored_run, reason)
    run = stored_run.run
    branch_suffix = f" on {run.branch}" if run.branch else ""
    lines = [f"{run_id} is the accepted baseline for the target {run.target}{branch_suffix}"]
    if later_run := find_later_regressed_run(repository.runs, stored_run):
        lines.append(
            f"later runs keep their regressions; to clear them, accept {later_run.run.run_id}"
        )
    if regressions := apply_acceptance(report.decision, report.outcomes, reason).regressions:
        lines.append(
            "required items still have to pass, or be marked known_failing: "
            f"{format_truncated_list(regressions)}"
        )
    return lines


def _verify_all_runs(repository: RunRepository) -> None:
    for stored_run in repository.runs:
        repository.verify_run(stored_run.seq)


def _find_protected_seqs(stored_runs: Sequence[StoredRun], now: datetime) -> set[int]:
    """Return the sequence numbers of the runs in `stored_runs` that must not be pruned."""
    active_runs = [
        stored_run
        for stored_run in stored_runs
        if not stored_run.decision and now - stored_run.run.run_at < _MAX_RUN_DURATION
    ]
    return {stored_run.seq for stored_run in (*active_runs, *select_retained_runs(stored_runs))}


def _format_prune_reason(min_age_days: int | None, keep_count: int) -> str:
    criteria = []
    if min_age_days is not None:
        criteria.append(f"older than {format_count(min_age_days, 'day')}")
    if keep_count:
        criteria.append(f"beyond the newest {keep_count}")
    return ", ".join(criteria)


def _format_removal(description: str, is_dry_run: bool) -> str:
    return f"would remove {description}" if is_dry_run else f"removed {description}"


def _delete_run_directories(context: ProjectContext, stored_runs: Iterable[StoredRun]) -> None:
    for stored_run in stored_runs:
        run = stored_run.run
        directory = get_run_directory(context.root, context.settings, run.evidence, run.run_id)
        artifact_runs = find_artifact_runs(directory).values()
        # The directory may belong to another run with the same id.
        if any(artifact_run.run_at == run.run_at for artifact_run in artifact_runs):
            shutil.rmtree(directory)
