"""The `goldeneval gate` command: a stored run's verdict, checked for integrity and staleness."""

import shutil
from collections.abc import Iterator

from pytest_golden.core.hashing import hash_file_patterns
from pytest_golden.core.output import CommandOutput
from pytest_golden.core.text import format_truncated_list
from pytest_golden.datasets.loader import load_sets
from pytest_golden.models.runs import (
    Finding,
    FindingCode,
    Report,
    Run,
    StoredRun,
    Verdict,
    create_finding,
)
from pytest_golden.parsing.diagnostics import DiagnosticCollector
from pytest_golden.reports.json_report import outcome_to_dict, summary_to_dict
from pytest_golden.reports.terminal import format_summary, format_verdict
from pytest_golden.runner.lineage import select_baseline_runs, select_target_runs
from pytest_golden.services.history import build_stored_report
from pytest_golden.services.project import ProjectContext
from pytest_golden.services.verdict import apply_integrity_errors
from pytest_golden.storage.baseline_reader import BaselineReader
from pytest_golden.storage.database import NoHistoryError
from pytest_golden.storage.repository import RunRepository


def check_stored_gate(
    project: ProjectContext, run_id: str | None, target: str | None
) -> CommandOutput:
    """Evaluate the run `run_id`, or the latest full live run of `target` at the current commit."""
    is_blocking = project.settings.gate.mode == "block"
    target = target or project.settings.target_name
    try:
        with project.open_repository() as repository:
            if run_id:
                stored_run = repository.find_run(run_id)
            else:
                stored_run = find_latest_live_run(project, repository, target)
            if not stored_run:
                reasons = [_format_missing_run(run_id, target), *repository.get_integrity_errors()]
                return _build_unable_output(reasons, is_blocking)
            report = reevaluate_run(project, repository, stored_run)
    except NoHistoryError as error:
        return _build_unable_output([str(error)], is_blocking)
    lines = [*format_summary(report, shutil.get_terminal_size().columns), *format_verdict(report)]
    data = summary_to_dict(report) | {"items": list(map(outcome_to_dict, report.outcomes))}
    return CommandOutput(lines, data, has_failed=is_blocking and report.verdict is not Verdict.OK)


def find_latest_live_run(
    project: ProjectContext, repository: RunRepository, target: str
) -> StoredRun | None:
    """Return the latest full live run of `target` at the current commit, even if unfinished."""
    for stored_run in select_target_runs(repository, target, "live"):
        if not stored_run.run.partial and stored_run.run.commit == project.checkout.commit:
            return stored_run
    return None


def reevaluate_run(
    project: ProjectContext, repository: RunRepository, stored_run: StoredRun
) -> Report:
    """Return the report of `stored_run`, with findings for integrity errors and staleness."""
    report = build_stored_report(repository, stored_run)
    repository.verify_run(stored_run.seq)
    # The verdict depends on the baseline rows too. Reading them verifies their digests.
    baseline_runs = select_earlier_baseline_runs(project, repository, stored_run)
    item_keys = [outcome.key for outcome in report.outcomes]
    BaselineReader(repository, baseline_runs).get_records(item_keys)
    report = apply_integrity_errors(repository, report)
    return report.copy_with_findings(_iter_staleness_findings(project, stored_run.run))


def select_earlier_baseline_runs(
    project: ProjectContext, repository: RunRepository, stored_run: StoredRun
) -> list[StoredRun]:
    """Return the baseline runs of the current checkout that precede `stored_run`, newest first."""
    run = stored_run.run
    candidates = select_baseline_runs(
        repository, project.settings, project.checkout, run.target, run.evidence
    )
    return [candidate for candidate in candidates if candidate.seq < stored_run.seq]


def find_changed_sets(project: ProjectContext, run: Run) -> list[str]:
    """Return the names of the sets that were added, edited or removed since `run`."""
    paths = [project.checkout.get_absolute_path(path) for path in run.fingerprint.set_paths]
    # The hash covers a set's text, so diagnostics (such as an unregistered check) are ignored.
    golden_sets = load_sets(paths, DiagnosticCollector())
    return _find_changed_keys(
        {set_ref.name: set_ref.hash for set_ref in run.sets},
        {golden_set.name: golden_set.hash for golden_set in golden_sets},
    )


def _iter_staleness_findings(project: ProjectContext, run: Run) -> Iterator[Finding]:
    current_commit = project.checkout.commit
    if run.commit != current_commit:
        yield create_finding(
            FindingCode.COMMIT_CHANGED,
            f"the run is of commit {run.commit[:8] or 'none'}, "
            f"and this is {current_commit[:8] or 'none'}",
        )
    if changed_sets := find_changed_sets(project, run):
        yield create_finding(
            FindingCode.SETS_CHANGED,
            f"sets have changed since the run: {format_truncated_list(changed_sets)}",
        )
    stored_hashes = run.fingerprint.watched_files
    patterns = {*project.settings.gate.watch, *stored_hashes}
    current_hashes = hash_file_patterns(project.settings.directory, patterns)
    if changed_patterns := _find_changed_keys(stored_hashes, current_hashes):
        yield create_finding(
            FindingCode.WATCHED_FILES_CHANGED,
            f"watched files have changed since the run: {format_truncated_list(changed_patterns)}",
        )


def _find_changed_keys(stored_hashes: dict[str, str], current_hashes: dict[str, str]) -> list[str]:
    return sorted({key for key, _ in stored_hashes.items() ^ current_hashes.items()})


def _format_missing_run(run_id: str | None, target: str) -> str:
    if run_id:
        return f"there is no run {run_id}"
    return f"there is no run of this commit and the target {target} that is full and live"


def _build_unable_output(reasons: list[str], is_blocking: bool) -> CommandOutput:
    lines = [f"golden gate: {Verdict.UNABLE}", *(f"  - {reason}" for reason in reasons)]
    data = {"run_id": None, "verdict": Verdict.UNABLE, "reasons": reasons}
    return CommandOutput(lines, data, has_failed=is_blocking)
