"""A target that is an ASGI app, served by uvicorn on a loopback port in the running event loop.

httpx's ASGI transport is not used, because it buffers the complete response.
"""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import uvicorn

from pytest_golden.config.endpoints import TargetSettings
from pytest_golden.config.presets import validate_target_settings
from pytest_golden.core.errors import ErrorCode, MeasurementError, format_error
from pytest_golden.core.logs import logger
from pytest_golden.models.answers import Answer, Request
from pytest_golden.targets.base import Target, TargetContext, TargetKind
from pytest_golden.targets.function import import_function
from pytest_golden.targets.http import HttpTarget
from pytest_golden.transport.auth import SecretCallback
from pytest_golden.transport.client import RequestError, RetryCounter
from pytest_golden.transport.connection import Connection

_LOOPBACK_HOST = "127.0.0.1"
_SHUTDOWN_TIMEOUT_SECONDS = 10


class _EmbeddedServer(uvicorn.Server):
    """A uvicorn server that sets `startup_event` when startup has succeeded or failed."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.startup_event = asyncio.Event()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        try:
            # uvicorn calls sys.exit if the lifespan fails, which would stop the event loop.
            with suppress(SystemExit):
                await super().startup(sockets)
        finally:
            if not self.started:
                self.should_exit = True
            self.startup_event.set()


class AsgiServer:
    """A loopback server for `app` that starts on first use."""

    def __init__(self, app: Callable[..., Any], startup_timeout_seconds: float) -> None:
        self._app = app
        self._startup_timeout_seconds = startup_timeout_seconds
        self._socket = socket.create_server((_LOOPBACK_HOST, 0))
        self.url = f"http://{_LOOPBACK_HOST}:{self._socket.getsockname()[1]}"
        # A client receives an exception of the app only as HTTP 500 or a truncated stream.
        self.last_exception: BaseException | None = None
        config = uvicorn.Config(
            self._call_app,
            interface="asgi3",
            ws="none",
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=1,
        )
        self._server = _EmbeddedServer(config)
        self._serve_task: asyncio.Task[None] | None = None
        self._has_startup_timed_out = False

    async def ensure_started(self) -> None:
        """Start the server on the first call, and wait for the app's lifespan startup."""
        if not self._serve_task:
            self._serve_task = asyncio.create_task(self._server.serve([self._socket]))
        timeout_seconds = self._startup_timeout_seconds
        if not self._has_startup_timed_out:
            try:
                await asyncio.wait_for(self._server.startup_event.wait(), timeout_seconds)
            except TimeoutError:
                self._has_startup_timed_out = True
        if self._has_startup_timed_out:
            raise MeasurementError(
                f"the app did not start within the timeout of {timeout_seconds:g} s",
                ErrorCode.TIMEOUT,
            )
        if not self._server.started:
            cause = format_error(self.last_exception) if self.last_exception else "see its log"
            raise MeasurementError(f"the app failed to start: {cause}")

    async def aclose(self) -> None:
        self._server.should_exit = True
        timeout_seconds = _SHUTDOWN_TIMEOUT_SECONDS if self._server.started else 0
        with self._socket, suppress(TimeoutError):
            if self._serve_task:
                await asyncio.wait_for(self._serve_task, timeout_seconds)

    async def _call_app(self, scope: Any, receive: Any, send: Any) -> None:
        """Call the app, and store any exception in `last_exception`."""
        try:
            await self._app(scope, receive, send)
        except Exception as error:
            logger.debug("ASGI app raised %s", type(error).__name__, exc_info=error)
            self.last_exception = error
            raise


class AsgiTarget(Target):
    """An HTTP target for an `AsgiServer`, whose errors include the app's exception."""

    def __init__(
        self, app: Callable[..., Any], settings: TargetSettings, register_secrets: SecretCallback
    ) -> None:
        # Validate first, so that an error leaves no open socket.
        validate_target_settings(_build_http_settings(settings, f"http://{_LOOPBACK_HOST}"))
        self._server = AsgiServer(app, settings.timeout)
        http_settings = _build_http_settings(settings, self._server.url)
        self._http_target = HttpTarget(http_settings, Connection(http_settings, register_secrets))

    async def ask(self, request: Request, retries: RetryCounter) -> Answer:
        await self._server.ensure_started()
        previous_exception = self._server.last_exception
        try:
            return await self._http_target.ask(request, retries)
        except RequestError as error:
            exception = self._server.last_exception
            if exception and exception is not previous_exception:
                message = f"{error}; the app raised {format_error(exception)}"
                raise MeasurementError(message, error.code) from None
            raise

    @property
    def circuit_open_reason(self) -> str | None:
        return self._http_target.circuit_open_reason

    async def aclose(self) -> None:
        await self._http_target.aclose()
        await self._server.aclose()


class AsgiTargetKind(TargetKind):
    def validate_settings(self, settings: TargetSettings, context: TargetContext) -> None:
        import_function(str(settings.asgi), context.root_directory, "asgi")

    def create_target(self, settings: TargetSettings, context: TargetContext) -> Target:
        app = import_function(str(settings.asgi), context.root_directory, "asgi")
        return AsgiTarget(app, settings, context.register_secrets)


def _build_http_settings(settings: TargetSettings, url: str) -> TargetSettings:
    return settings.model_copy(update={"url": url, "python": None, "asgi": None, "kind": None})
