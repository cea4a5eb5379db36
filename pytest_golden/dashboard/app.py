"""The FastAPI application factory and the server that runs it."""

import gc
import os
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from importlib.metadata import version

import uvicorn
from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer

from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.dashboard import api, pages
from pytest_golden.dashboard.auth import TOKEN_VARIABLE, AuthMiddleware, is_loopback
from pytest_golden.dashboard.responses import register_error_handlers, template_environment
from pytest_golden.services.project import ProjectContext, ReadOnlyProject


def create_app(project: ReadOnlyProject, token: str, *, is_loopback_server: bool) -> FastAPI:
    """Create the dashboard for `project`. An empty `token` disables authentication."""
    app = FastAPI(
        title="Golden set",
        version=version("pytest-golden-set"),
        openapi_url="/api/openapi.json",
        # Swagger UI and ReDoc load their scripts from another host.
        docs_url=None,
        redoc_url=None,
        telemetry={"auto_configure": False},
    )
    app.state.project = project
    # This only declares the token in the OpenAPI document. `AuthMiddleware` validates it.
    security_dependencies = [Depends(HTTPBearer(auto_error=False))] if token else []
    app.include_router(api.router, dependencies=security_dependencies)
    app.include_router(pages.router, include_in_schema=False)
    app.middleware("http")(AuthMiddleware(token, is_loopback_server=is_loopback_server))
    register_error_handlers(app)
    return app


def serve_dashboard(
    project: ProjectContext, host: str, port: int, report_url: Callable[[str], None]
) -> None:
    """Serve on `host` and `port` until interrupted. Calls `report_url` once the port is bound."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    is_loopback_server = is_loopback(host)
    if not (token or is_loopback_server):
        raise InputError(
            f"--host {host} is not a loopback address, so it would expose every answer; "
            f"set {TOKEN_VARIABLE}",
            ErrorCode.MISSING_VALUE,
        )
    with (
        closing(ReadOnlyProject(project)) as read_only_project,
        _create_listener(host, port) as listener,
    ):
        app = create_app(read_only_project, token, is_loopback_server=is_loopback_server)
        _warm_caches(app, read_only_project)
        url_host = f"[{host}]" if ":" in host else host
        config = uvicorn.Config(app, log_level="warning", server_header=False, ws="none")
        with suppress(KeyboardInterrupt):
            report_url(f"http://{url_host}:{listener.getsockname()[1]}/")
            uvicorn.Server(config).run([listener])


def _create_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise InputError(
            f"cannot listen on {host} port {port}: {cause}", ErrorCode.INVALID_VALUE
        ) from None
    # asyncio does not set TCP_NODELAY on an existing socket, which delays a response by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _warm_caches(app: FastAPI, project: ReadOnlyProject) -> None:
    """Load the latest run, the OpenAPI document and the templates before the first request.

    An unusable database then fails at startup, and no request waits for the hash chain check.
    """
    with project.open_snapshot() as history:
        if stored_run := history.find_latest_run():
            history.build_run_view(stored_run)
    app.openapi()
    for template_name in template_environment.list_templates(extensions=["html"]):
        template_environment.get_template(template_name)
    # Otherwise garbage collection traverses all loaded objects every few requests.
    gc.freeze()
