"""A target behind an HTTP endpoint."""

from functools import partial
from urllib.parse import quote, urlsplit

import httpx

from pytest_golden.config.endpoints import TargetSettings
from pytest_golden.config.presets import apply_preset, validate_target_settings
from pytest_golden.models.answers import Answer, Request
from pytest_golden.targets.base import Target, TargetContext, TargetKind
from pytest_golden.targets.request_template import render_data, render_text, resolve_placeholder
from pytest_golden.targets.stream_parser import CompiledRules, read_answer
from pytest_golden.transport.client import HttpClient, RetryCounter
from pytest_golden.transport.connection import Connection


class HttpTarget(Target):
    """A target that renders a request template, and keeps cookies within each conversation."""

    def __init__(
        self, settings: TargetSettings, transport: httpx.AsyncBaseTransport | None = None
    ) -> None:
        validate_target_settings(settings)
        settings = apply_preset(settings)
        self._settings = settings
        self._url_template = resolve_url(settings.url or "", settings.path or "")
        self._compiled_rules = CompiledRules(settings.stream)
        media_type = self._compiled_rules.framer.media_type
        self._header_templates = {"Accept": media_type, **settings.headers}
        self._client = HttpClient(settings, transport)
        self._cookie_jars_by_session: dict[str, httpx.Cookies] = {}

    async def ask(self, request: Request, retries: RetryCounter) -> Answer:
        resolver = partial(resolve_placeholder, request, self._settings)
        url = render_text(self._url_template, resolver, partial(quote, safe=""))
        headers = {
            name: render_text(template, resolver)
            for name, template in self._header_templates.items()
        }
        body = render_data(self._settings.body, resolver)
        cookie_jar = self._cookie_jars_by_session.pop(request.session_id, None)
        if not (cookie_jar and request.earlier):
            cookie_jar = httpx.Cookies()
        answer = await self._client.send_request(
            url,
            headers,
            body,
            partial(read_answer, self._compiled_rules),
            retries,
            method=str(self._settings.method),
            cookie_jar=cookie_jar,
        )
        if cookie_jar:
            self._cookie_jars_by_session[request.session_id] = cookie_jar
        return answer

    @property
    def circuit_open_reason(self) -> str | None:
        return self._client.circuit_open_reason

    async def aclose(self) -> None:
        await self._client.aclose()


class HttpTargetKind(TargetKind):
    def create_target(self, settings: TargetSettings, context: TargetContext) -> Target:
        return HttpTarget(settings, Connection(settings, context.register_secrets))


def resolve_url(url: str, path: str) -> str:
    """Append `path` to `url` if `url` has no path, or is a base URL that ends in /v1."""
    url_parts = urlsplit(url)
    base_path = url_parts.path.rstrip("/")
    if base_path and not (base_path.endswith("/v1") and path.startswith("/v1/")):
        return url
    path, _, query = path.partition("?")
    query = "&".join(filter(None, [query, url_parts.query]))
    return url_parts._replace(path=base_path.removesuffix("/v1") + path, query=query).geturl()
