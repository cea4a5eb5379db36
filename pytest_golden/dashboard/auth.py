"""Access control for the dashboard: Host validation, bearer tokens and session cookies."""

import hmac
import ipaddress
import re
from collections.abc import Awaitable, Callable
from hashlib import sha256
from urllib.parse import parse_qs, quote

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from itsdangerous import TimestampSigner

from pytest_golden.dashboard.responses import create_error_response, is_api_request, render_page

TOKEN_VARIABLE = "GOLDEN_DASHBOARD_TOKEN"
_MAX_SESSION_AGE_SECONDS = 12 * 3600
_MAX_SIGN_IN_BODY_BYTES = 8192
_HOST_HEADER_PATTERN = re.compile(r"(?:\[(.+)\]|([^:]+))(?::\d+)?")
_SECURITY_HEADERS = {
    "Cache-Control": "no-store",
    # The other directives are in a <meta> element, because a report file has no headers.
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}

type RequestHandler = Callable[[Request], Awaitable[Response]]


class AuthMiddleware:
    """HTTP middleware that authenticates each request and adds the security headers."""

    def __init__(self, token: str, *, is_loopback_server: bool) -> None:
        self._token = token.encode()
        self._is_loopback_server = is_loopback_server
        self._signer = TimestampSigner(self._token, "golden-dashboard", digest_method=sha256)

    async def __call__(self, request: Request, call_next: RequestHandler) -> Response:
        response = await self._handle_request(request, call_next)
        response.headers.update(_SECURITY_HEADERS)
        return response

    async def _handle_request(self, request: Request, call_next: RequestHandler) -> Response:
        # Prevents DNS rebinding, in which another site resolves its host name to loopback.
        if self._is_loopback_server and not _has_loopback_host_header(request):
            return PlainTextResponse(
                "The Host header must be localhost or a loopback address.", 400
            )
        if self._token and request.method == "POST" and not is_api_request(request):
            return await self._handle_sign_in(request)
        if not self._token or self._is_authenticated(request):
            return await call_next(request)
        return _create_unauthorized_response(request)

    def _is_authenticated(self, request: Request) -> bool:
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return hmac.compare_digest(credentials.strip().encode("latin-1"), self._token)
        session_cookie = request.cookies.get(_get_cookie_name(request), "")
        return self._signer.validate(session_cookie, _MAX_SESSION_AGE_SECONDS)

    async def _handle_sign_in(self, request: Request) -> Response:
        """Validate the posted token, then set a session cookie and redirect to the same URL."""
        body = b""
        async for chunk in request.stream():
            body += chunk
            if len(body) > _MAX_SIGN_IN_BODY_BYTES:
                return _create_unauthorized_response(request, is_token_invalid=True)
        submitted_token = parse_qs(body.decode(errors="replace")).get("token", [""])[0]
        if not hmac.compare_digest(submitted_token.strip().encode(), self._token):
            return _create_unauthorized_response(request, is_token_invalid=True)
        # A path with two leading slashes would redirect to another host.
        path = "/" + quote(request.scope["path"].lstrip("/"))
        query = request.url.query
        response = RedirectResponse(f"{path}?{query}" if query else path, 303)
        response.set_cookie(
            _get_cookie_name(request),
            self._signer.sign("in").decode(),
            max_age=_MAX_SESSION_AGE_SECONDS,
            httponly=True,
            secure=request.url.scheme == "https",
        )
        return response


def is_loopback(host: str) -> bool:
    """Return whether `host` is `localhost` or a loopback IP address.

    Host names are not resolved, because their DNS records can change.
    """
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _has_loopback_host_header(request: Request) -> bool:
    match = _HOST_HEADER_PATTERN.fullmatch(request.headers.get("host", ""))
    return match is not None and is_loopback(match[1] or match[2])


def _get_cookie_name(request: Request) -> str:
    """Return a name that includes the port, because browsers share cookies between ports."""
    return f"golden_dashboard_{request.scope['server'][1]}"


def _create_unauthorized_response(request: Request, *, is_token_invalid: bool = False) -> Response:
    if is_api_request(request):
        message = "send the token as `Authorization: Bearer TOKEN`"
        response = create_error_response(request, 401, message)
    else:
        response = render_page("sign_in.html", 401, is_token_invalid=is_token_invalid)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response
