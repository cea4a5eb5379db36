"""Parameter types, template rendering and error responses shared by the pages and the API."""

from contextlib import AbstractContextManager
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BeforeValidator
from starlette.exceptions import HTTPException

from pytest_golden.core.errors import InputError, StorageError
from pytest_golden.core.text import sanitize_unicode
from pytest_golden.dashboard.urls import build_item_url, build_query_string, build_run_url
from pytest_golden.models.keys import ItemKey
from pytest_golden.reports.html import get_template_environment
from pytest_golden.services.history import HistoryService
from pytest_golden.services.project import ReadOnlyProject

OffsetParameter = Annotated[int, Query(ge=0, description="The number of entries to skip.")]
# The key is bound to an SQL parameter, which cannot contain NUL or a lone surrogate.
ItemKeyParameter = Annotated[ItemKey, BeforeValidator(sanitize_unicode)]

template_environment = get_template_environment("pytest_golden.dashboard")
template_environment.globals |= {
    "build_item_url": build_item_url,
    "build_query_string": build_query_string,
    "build_run_url": build_run_url,
}


def open_history(request: Request) -> AbstractContextManager[HistoryService]:
    """Open a read-only snapshot of the history for the duration of `request`."""
    project: ReadOnlyProject = request.app.state.project
    return project.open_snapshot()


def render_page(template_name: str, status_code: int = 200, /, **context: Any) -> Response:
    template = template_environment.get_template(template_name)
    return HTMLResponse(template.render(context), status_code)


def is_api_request(request: Request) -> bool:
    return str(request.scope["path"]).startswith("/api/")


def create_error_response(request: Request, status_code: int, detail: str) -> Response:
    """Return `detail` as JSON for an API request, and as an error page otherwise."""
    if is_api_request(request):
        return JSONResponse({"detail": detail}, status_code)
    return render_page("error.html", status_code, status_code=status_code, detail=detail)


def register_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(InputError)
    def handle_input_error(request: Request, error: InputError) -> Response:
        return create_error_response(request, 404, str(error))

    @app.exception_handler(StorageError)
    def handle_storage_error(request: Request, error: StorageError) -> Response:
        return create_error_response(request, 503, str(error))

    @app.exception_handler(HTTPException)
    def handle_http_exception(request: Request, error: HTTPException) -> Response:
        response = create_error_response(request, error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(RequestValidationError)
    def handle_validation_error(request: Request, error: RequestValidationError) -> Response:
        messages = (f"{detail['loc'][-1]}: {detail['msg']}" for detail in error.errors())
        return create_error_response(request, 422, "; ".join(messages))
