"""The routes of the HTML pages."""

from fastapi import APIRouter, Request, Response

from pytest_golden.dashboard.responses import (
    ItemKeyParameter,
    OffsetParameter,
    open_history,
    render_page,
)
from pytest_golden.models.runs import StoredRun
from pytest_golden.reports.views import paginate_entries
from pytest_golden.services.history import HistoryService

_MAX_ROWS_PER_PAGE = 25

router = APIRouter()


@router.get("/")
def show_overview(
    request: Request, target: str | None = None, branch: str | None = None
) -> Response:
    with open_history(request) as history:
        if stored_run := history.find_latest_run(target, branch):
            return _render_run_page(history, stored_run, history.list_targets())
        return _render_history_page(history, "empty.html", has_runs=bool(history.repository.runs))


@router.get("/runs")
def show_run_list(request: Request, offset: OffsetParameter = 0) -> Response:
    with open_history(request) as history:
        page = history.list_runs(offset=offset, limit=_MAX_ROWS_PER_PAGE)
        if not page.total_count:
            return _render_history_page(history, "empty.html", has_runs=False)
        return _render_history_page(history, "runs.html", page=page)


@router.get("/runs/{run_id}")
def show_run(request: Request, run_id: str) -> Response:
    with open_history(request) as history:
        return _render_run_page(history, history.get_run(run_id), targets=[])


@router.get("/runs/{run_id}/items/{key:path}")
def show_item(
    request: Request, run_id: str, key: ItemKeyParameter, offset: OffsetParameter = 0
) -> Response:
    with open_history(request) as history:
        stored_run = history.get_run(run_id)
        run = stored_run.run
        item_view = history.build_item_view(stored_run, key)
        page = history.list_item_history(
            key, run.target, run.evidence, offset=offset, limit=_MAX_ROWS_PER_PAGE
        )
        return _render_history_page(history, "item_page.html", run=run, item=item_view, page=page)


@router.get("/compare")
def show_comparison(
    request: Request, first: str, second: str, offset: OffsetParameter = 0
) -> Response:
    """Compare the runs `first` and `second`, with the largest score decrease first."""
    with open_history(request) as history:
        table = history.compare_runs(
            {"first": history.get_run(first), "second": history.get_run(second)}
        )
        rows = sorted(table.differing_rows, key=lambda row: row[1].score - row[0].score)
        page = paginate_entries(rows, offset, _MAX_ROWS_PER_PAGE)
        return _render_history_page(history, "compare.html", table=table, page=page)


def _render_run_page(
    history: HistoryService, stored_run: StoredRun, targets: list[str]
) -> Response:
    return _render_history_page(
        history,
        "run_page.html",
        view=history.build_run_view(stored_run),
        targets=targets,
        unfinished_runs=history.find_newer_unfinished_runs(stored_run),
    )


def _render_history_page(
    history: HistoryService, template_name: str, **context: object
) -> Response:
    """Render a page with the project name and the integrity warnings of `history`."""
    return render_page(
        template_name,
        project=history.repository.project,
        warnings=history.get_warnings(),
        **context,
    )
