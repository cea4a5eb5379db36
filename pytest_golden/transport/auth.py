"""Client credentials: bearer tokens from `auth.command`, cookies and TLS contexts."""

import asyncio
import functools
import ssl
from collections.abc import Awaitable, Callable, Iterable, Mapping

import httpx

from pytest_golden.config.endpoints import AuthSettings, TlsSettings
from pytest_golden.config.secrets import parse_cookie_header
from pytest_golden.core.errors import ErrorCode, InputError, MeasurementError
from pytest_golden.core.processes import run_process

# Request extension that holds the Cookie header as it was before `add_cookies` changed it.
_ORIGINAL_COOKIES_EXTENSION = "golden.original_cookies"

type SecretCallback = Callable[[Iterable[str]], Awaitable[None]]


class TokenError(MeasurementError):
    """`auth.command` failed or printed no valid token."""

    code = ErrorCode.UNAUTHORIZED


class TokenProvider:
    """A cache of the bearer token that `auth.command` prints, which may expire during a run."""

    def __init__(self, settings: AuthSettings, register_secrets: SecretCallback) -> None:
        self._settings = settings
        self._register_secrets = register_secrets
        self._fetch_task: asyncio.Task[str] | None = None

    async def get_token(self, rejected_handle: object = None) -> tuple[str, object]:
        """Return a token and its handle. Pass the handle as `rejected_handle` for a newer token."""
        task = self._fetch_task
        if not task or task is rejected_handle or (task.done() and task.exception()):
            task = self._fetch_task = asyncio.create_task(self._fetch_token())
        # One caller's timeout must not cancel the command that other callers await.
        return await asyncio.shield(task), task

    async def aclose(self) -> None:
        if self._fetch_task:
            self._fetch_task.cancel()
            await asyncio.gather(self._fetch_task, return_exceptions=True)

    async def _fetch_token(self) -> str:
        arguments = ["/bin/sh", "-c", self._settings.command]
        timeout_seconds = self._settings.timeout
        try:
            result = await run_process(arguments, self._settings.cwd, None, timeout_seconds)
        except MeasurementError as error:
            raise TokenError(f"auth.command: {error}") from None
        token = result.stdout.decode(errors="replace").strip().removeprefix("Bearer ")
        await self._register_secrets(token.split())
        if result.has_timed_out:
            raise TokenError(
                f"auth.command printed no token within the timeout of {timeout_seconds:g} s"
            )
        if result.error_message:
            last_line = result.stderr.strip().rpartition("\n")[2] or "no message"
            raise TokenError(f"auth.command {result.error_message} ({last_line})")
        if len(token.split()) != 1 or not token.isprintable():
            raise TokenError("auth.command must print one token and nothing else")
        return token


def add_cookies(
    request: httpx.Request, configured_cookies: Mapping[str, str], cookie_jar: httpx.Cookies | None
) -> None:
    """Merge `configured_cookies` and `cookie_jar` into the Cookie header of `request`.

    The call can be repeated before each retry. If names collide, `cookie_jar` takes precedence.
    """
    original_header = request.extensions.setdefault(
        _ORIGINAL_COOKIES_EXTENSION, request.headers.get("cookie", "")
    )
    cookies = {**configured_cookies, **parse_cookie_header(original_header)}
    if cookie_jar:
        # A jar is used for one URL, so its cookies need no filtering by host, path or scheme.
        cookies |= {cookie.name: cookie.value or "" for cookie in cookie_jar.jar}
    if cookies:
        request.headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in cookies.items())
    else:
        request.headers.pop("cookie", None)


def create_tls_context(settings: TlsSettings | None) -> ssl.SSLContext:
    """Return the TLS context for `settings`. Raises InputError if a certificate fails to load."""
    if not settings:
        return _get_default_tls_context()
    try:
        if settings.ca:
            context = ssl.create_default_context(cafile=settings.ca)
        else:
            context = httpx.create_ssl_context()
    except OSError as error:
        raise InputError(
            f"tls.ca: {settings.ca} contains no PEM certificate ({error.strerror})",
            ErrorCode.UNREADABLE_FILE,
        ) from None
    if settings.cert:
        try:
            # Without a password argument, OpenSSL would prompt for one on the terminal.
            context.load_cert_chain(settings.cert, settings.key, settings.key_password)
        except OSError as error:
            raise InputError(
                f"tls.cert: {settings.cert} cannot be used ({error.strerror}); "
                "check that tls.key and tls.key_password match it",
                ErrorCode.UNREADABLE_FILE,
            ) from None
    return context


@functools.cache
def _get_default_tls_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()
