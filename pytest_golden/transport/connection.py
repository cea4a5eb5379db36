"""The httpx transport for one server, with TLS, bearer tokens and secret registration."""

import time
from collections.abc import Iterable

import httpx
from httpx_aiohttp import AiohttpTransport

from pytest_golden.config.endpoints import EndpointSettings
from pytest_golden.config.secrets import find_cookie_secrets, parse_cookie_header
from pytest_golden.transport.auth import SecretCallback, TokenProvider, create_tls_context

# Response extension with the time the request was sent, so that latency excludes token fetching.
SENT_AT_EXTENSION = "golden.sent_at"
_KEEPALIVE_SECONDS = 4


async def _ignore_secrets(secrets: Iterable[str]) -> None:
    """Discard `secrets`, because outside a run there is no report to redact."""


class Connection(httpx.AsyncBaseTransport):
    """A transport that refreshes its token after HTTP 401 and reports new tokens and cookies."""

    def __init__(
        self, settings: EndpointSettings, register_secrets: SecretCallback = _ignore_secrets
    ) -> None:
        # Plain HTTP skips loading the CA certificates, which is slower than many requests.
        is_plain_http = str(settings.url).lower().startswith("http:")
        self._transport = AiohttpTransport(
            verify=False if is_plain_http else create_tls_context(settings.tls),
            limits=httpx.Limits(max_connections=None, keepalive_expiry=_KEEPALIVE_SECONDS),
        )
        self._token_provider = (
            TokenProvider(settings.auth, register_secrets) if settings.auth else None
        )
        self._register_secrets = register_secrets

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        if not self._token_provider:
            return await self._send_request(request)
        token, token_handle = await self._token_provider.get_token()
        response = await self._send_request(request, token)
        if response.status_code != httpx.codes.UNAUTHORIZED:
            return response
        await response.aclose()
        token, _ = await self._token_provider.get_token(rejected_handle=token_handle)
        return await self._send_request(request, token)

    async def aclose(self) -> None:
        if self._token_provider:
            await self._token_provider.aclose()
        await self._transport.aclose()

    async def _send_request(
        self, request: httpx.Request, token: str | None = None
    ) -> httpx.Response:
        if token:
            request.headers["Authorization"] = f"Bearer {token}"
        sent_at = time.perf_counter()
        response = await self._transport.handle_async_request(request)
        response.extensions[SENT_AT_EXTENSION] = sent_at
        for header in response.headers.get_list("set-cookie"):
            cookies = parse_cookie_header(header.partition(";")[0])
            await self._register_secrets(find_cookie_secrets(cookies))
        return response
