"""The JSON endpoints. Their operation ids are public, because generated clients use them."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request

from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.dashboard import schemas
from pytest_golden.dashboard.responses import ItemKeyParameter, OffsetParameter, open_history
from pytest_golden.models.results import Status
from pytest_golden.models.runs import AnswerSource, Run
from pytest_golden.reports.notices import format_notices
from pytest_golden.reports.views import Page, RunView, paginate_entries

RunLimitParameter = Annotated[int, Query(ge=1, le=100)]
ItemLimitParameter = Annotated[int, Query(ge=1, le=1000)]

router = APIRouter(
    prefix="/api/quality/golden",
    responses={
        "4XX": {
            "model": schemas.Problem,
            "description": "Missing token, unknown resource or invalid parameter",
        },
        503: {"model": schemas.Problem, "description": "The history cannot be read"},
    },
)


@router.get("", operation_id="latest_api_quality_golden_get")
def get_latest_run(
    request: Request, target: str | None = None, branch: str | None = None
) -> schemas.Quality:
    """Return the latest finished, full, live run with its scored items, or zeros if none exists."""
    with open_history(request) as history:
        stored_run = history.find_latest_run(target, branch)
        if not stored_run:
            return schemas.Quality(warnings=history.get_warnings())
        view = history.build_run_view(stored_run)
    items = [
        schemas.ItemResult.from_outcome(outcome)
        for outcome in view.outcomes
        if outcome.status is not Status.SKIPPED
    ]
    return schemas.Quality(**_get_quality_fields(view), items=items)


@router.get("/runs", operation_id="runs_api_quality_golden_runs_get")
def list_runs(
    request: Request,
    target: str | None = None,
    evidence: AnswerSource | None = None,
    offset: OffsetParameter = 0,
    limit: RunLimitParameter = 25,
) -> schemas.Runs:
    """List the project's runs, newest first."""
    with open_history(request) as history:
        page = history.list_runs(target, evidence, offset=offset, limit=limit)
    runs = [
        schemas.ListedRun(
            **_get_run_fields(summary.run),
            verdict=summary.verdict,
            passed=summary.passed,
            total=summary.total,
            pass_rate=summary.pass_rate,
            has_unverified=summary.has_unverified,
            accepted=summary.acceptance_reason,
        )
        for summary in page.entries
    ]
    return schemas.Runs(**_get_page_fields(page), warnings=history.get_warnings(), runs=runs)


@router.get("/runs/{run_id}", operation_id="run_api_quality_golden_runs__run_id__get")
def get_run(
    request: Request, run_id: str, offset: OffsetParameter = 0, limit: ItemLimitParameter = 100
) -> schemas.RunPage:
    """Return the run `run_id` with a page of its items, including skipped items."""
    with open_history(request) as history:
        view = history.build_run_view(history.get_run(run_id))
    page = paginate_entries(view.outcomes, offset, limit)
    items = list(map(schemas.ItemResult.from_outcome, page.entries))
    return schemas.RunPage(**_get_quality_fields(view), **_get_page_fields(page), items=items)


@router.get("/items/{key:path}", operation_id="item_history_api_quality_golden_items__key__get")
def get_item_history(
    request: Request,
    key: ItemKeyParameter,
    target: str | None = None,
    evidence: AnswerSource | None = None,
    offset: OffsetParameter = 0,
    limit: RunLimitParameter = 25,
) -> schemas.ItemHistory:
    """List the results of the item `key` (`set/id`), newest first."""
    with open_history(request) as history:
        page = history.list_item_history(key, target, evidence, offset=offset, limit=limit)
    if not page.total_count:
        raise InputError(
            f"no matching run has the item {key}; name an item as set/id", ErrorCode.NOT_FOUND
        )
    runs = [
        schemas.Sighting(
            **_get_run_fields(entry.run), item=schemas.ItemResult.from_outcome(entry.outcome)
        )
        for entry in page.entries
    ]
    return schemas.ItemHistory(**_get_page_fields(page), warnings=history.get_warnings(), runs=runs)


def _get_run_fields(run: Run) -> dict[str, Any]:
    return {
        "run_id": run.run_id,
        "run_at": run.run_at,
        "evidence": run.evidence,
        "target": run.target,
        "label": run.label,
        "branch": run.branch,
        "commit": run.commit,
        "partial": run.partial,
    }


def _get_page_fields(page: Page[Any]) -> dict[str, Any]:
    return {"count": page.total_count, "offset": page.offset, "limit": page.limit}


def _get_quality_fields(view: RunView) -> dict[str, Any]:
    report = view.report
    return _get_run_fields(report.run) | {
        "verdict": report.verdict,
        "passed": report.tally.passed,
        "total": report.tally.total,
        "pass_rate": report.tally.pass_rate,
        "has_unverified": report.has_unverified,
        "reasons": report.decision.reasons,
        "regressions": report.decision.regressions,
        "notices": format_notices(report),
        "warnings": view.warnings,
    }
