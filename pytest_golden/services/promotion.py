"""The `goldeneval gate --promotion` command."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from pytest_golden.core.output import CommandOutput
from pytest_golden.core.text import format_table
from pytest_golden.gate.promotion import (
    PromotionCondition,
    evaluate_fixture_conditions,
    evaluate_live_conditions,
)
from pytest_golden.models.baselines import MAX_BASELINE_RUNS
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.runs import Report, StoredRun
from pytest_golden.reports.notices import format_notices
from pytest_golden.runner.lineage import select_baseline_runs
from pytest_golden.services.gating import (
    find_changed_sets,
    find_latest_live_run,
    reevaluate_run,
    select_earlier_baseline_runs,
)
from pytest_golden.services.history import build_stored_report
from pytest_golden.services.project import ProjectContext
from pytest_golden.storage.database import NoHistoryError
from pytest_golden.storage.repository import RunRepository


def check_promotion(
    project: ProjectContext, run_id: str | None, target: str | None
) -> CommandOutput:
    """Evaluate the promotion conditions on the latest fixture run and on a live run.

    The live run is `run_id`, or the latest full run of `target` at the current commit.
    """
    target = target or project.settings.target_name
    fixture_conditions = list(evaluate_fixture_conditions(None, ()))
    live_report = None
    removed_keys: list[ItemKey] = []
    with suppress(NoHistoryError), project.open_repository() as repository:
        fixture_conditions = list(_evaluate_latest_fixture_run(project, repository, target))
        live_run = (
            repository.get_run(run_id)
            if run_id
            else find_latest_live_run(project, repository, target)
        )
        if live_run:
            live_report = reevaluate_run(project, repository, live_run)
            removed_keys = _find_removed_keys(project, repository, live_run, live_report)
    min_metrics = project.settings.gate.min_metrics
    live_conditions = evaluate_live_conditions(live_report, min_metrics, removed_keys)
    notices = format_notices(live_report) if live_report else []
    return _build_output([*fixture_conditions, *live_conditions], notices)


def _evaluate_latest_fixture_run(
    project: ProjectContext, repository: RunRepository, target: str
) -> Iterator[PromotionCondition]:
    # A replay calls no target, so a fixture run of "default" is valid for every target.
    fixture_runs = [
        stored_run
        for target_name in {target, "default"}
        for stored_run in select_baseline_runs(
            repository, project.settings, project.checkout, target_name, "fixture"
        )
    ]
    if not fixture_runs:
        return evaluate_fixture_conditions(None, ())
    latest_run = max(fixture_runs, key=lambda stored_run: stored_run.seq)
    # An integrity violation is reported in the live run's verdict.
    repository.verify_run(latest_run.seq)
    return evaluate_fixture_conditions(
        build_stored_report(repository, latest_run), find_changed_sets(project, latest_run.run)
    )


def _find_removed_keys(
    project: ProjectContext, repository: RunRepository, live_run: StoredRun, live_report: Report
) -> list[ItemKey]:
    """Return the keys of the items that were removed since the last accepted run.

    Earlier runs are included because only one run records a removal, and a second run must not
    clear it.
    """
    earlier_runs = [
        stored_run
        for stored_run in select_earlier_baseline_runs(project, repository, live_run)
        if stored_run.is_baseline_eligible and not stored_run.run.partial
    ]
    removed_keys: set[ItemKey] = set()
    for stored_run in [live_run, *earlier_runs][:MAX_BASELINE_RUNS]:
        if stored_run.acceptance_reason:
            break
        if stored_run.decision:
            removed_keys.update(stored_run.decision.removed_keys)
    return sorted(removed_keys - {outcome.key for outcome in live_report.outcomes})


def _build_output(conditions: Sequence[PromotionCondition], notices: list[str]) -> CommandOutput:
    is_promoted = all(condition.is_met for condition in conditions)
    lines = [
        *format_table([("met", "condition", "run", ""), *map(_format_condition_row, conditions)]),
        *notices,
        f"golden promotion: {'ok' if is_promoted else 'refused'}",
    ]
    data = {"promoted": is_promoted, "conditions": list(map(_condition_to_dict, conditions))}
    return CommandOutput(lines, data, has_failed=not is_promoted)


def _format_condition_row(condition: PromotionCondition) -> tuple[str, ...]:
    status = "yes" if condition.is_met else "NO"
    return status, condition.name, condition.run_id or "-", condition.detail


def _condition_to_dict(condition: PromotionCondition) -> dict[str, Any]:
    return {
        "name": condition.name,
        "met": condition.is_met,
        "run_id": condition.run_id,
        "detail": condition.detail,
    }
