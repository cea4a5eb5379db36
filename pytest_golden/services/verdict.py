"""The effective verdict of a stored run.

It differs from the recorded verdict if the run is unfinished, was accepted, or was read from a
history that fails its integrity check.
"""

from collections.abc import Sequence

from pytest_golden.core.text import format_truncated_list
from pytest_golden.gate.evaluation import apply_acceptance
from pytest_golden.models.results import Outcome
from pytest_golden.models.runs import (
    Decision,
    Finding,
    FindingCode,
    Report,
    StoredRun,
    Verdict,
    create_finding,
)
from pytest_golden.storage.queries import get_outcomes_by_label
from pytest_golden.storage.repository import RunRepository
from pytest_golden.storage.shards import find_missing_shards


def get_recorded_verdict(stored_run: StoredRun) -> Verdict | None:
    """Return the verdict that `stored_run` finished with, or None if it is unfinished."""
    return stored_run.decision.verdict if stored_run.decision else None


def compute_effective_decision(
    repository: RunRepository, stored_run: StoredRun, outcomes: Sequence[Outcome]
) -> Decision:
    """Return the decision of `stored_run` after acceptance, or `unable` if it is unfinished.

    Of an accepted run's regressions, only those among `outcomes` can remain.
    """
    if not stored_run.decision:
        return Decision(findings=(_create_unfinished_finding(repository, stored_run),))
    if stored_run.acceptance_reason:
        return apply_acceptance(stored_run.decision, outcomes, stored_run.acceptance_reason)
    return stored_run.decision


def apply_integrity_errors(repository: RunRepository, report: Report) -> Report:
    """Make `report` `unable` if any row read from `repository` failed its integrity check.

    Rows are verified as they are read, so call this after the last query.
    """
    return report.copy_with_findings(
        create_finding(FindingCode.INTEGRITY_VIOLATION, message)
        for message in repository.get_integrity_errors()
    )


def compute_summary_verdict(repository: RunRepository, stored_run: StoredRun) -> Verdict | None:
    """Return the effective verdict for a run list, without reading all of the run's results.

    An unfinished run has none, and only the run's own integrity violations make it `unable`.
    """
    outcomes = _load_accepted_regressions(repository, stored_run)
    if stored_run.seq in repository.violations:
        return Verdict.UNABLE
    if not stored_run.decision:
        return None
    return compute_effective_decision(repository, stored_run, outcomes).verdict


def _load_accepted_regressions(repository: RunRepository, stored_run: StoredRun) -> list[Outcome]:
    """Return the outcomes that acceptance re-evaluates. It never adds a regression."""
    if not (stored_run.decision and stored_run.acceptance_reason):
        return []
    labels = stored_run.decision.regressions
    outcomes = get_outcomes_by_label(repository, stored_run, labels)
    return outcomes if len(outcomes) >= len(labels) else repository.get_outcomes(stored_run)


def _create_unfinished_finding(repository: RunRepository, stored_run: StoredRun) -> Finding:
    missing_shards = find_missing_shards(
        repository.connection, stored_run.seq, stored_run.run.shard_count
    )
    if missing_shards:
        cause = f"shard {format_truncated_list(missing_shards)} is missing"
    else:
        cause = "it was killed, or is still running"
    return create_finding(FindingCode.RUN_UNFINISHED, f"the run has not finished: {cause}")
