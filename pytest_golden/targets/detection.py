"""Detection of a server's preset by probing it with each preset's request."""

import json
import re
from collections.abc import Iterable
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from typing import Any, get_args

import httpx

from pytest_golden.config.endpoints import Preset, TargetSettings
from pytest_golden.config.presets import apply_preset
from pytest_golden.config.templates import find_placeholders
from pytest_golden.core.errors import ErrorCode, MeasurementError
from pytest_golden.models.answers import Answer, Request
from pytest_golden.targets.http import HttpTarget, resolve_url
from pytest_golden.transport.auth import SecretCallback
from pytest_golden.transport.client import RetryCounter, iter_body
from pytest_golden.transport.connection import Connection

PRESET_NAMES: tuple[str, ...] = get_args(Preset)
# Sent if `model` is not set. A single-model server often accepts any name.
PLACEHOLDER_MODEL = "default"
# Statuses that end the detection, because they do not depend on the request.
_UNAVAILABLE_STATUSES = (408, 429, 502, 503, 504)
# Statuses after which another body may succeed. A server without input validation returns 500.
_INVALID_BODY_STATUSES = (400, 422, 500)
_STREAM_ERROR_PATTERN = re.compile(rb'(event: ?|: ?")error\b|"error": ?["{]')
_MAX_ERROR_SEARCH_BYTES = 500


@dataclass
class ProbeResult:
    """One probe request, its response, and the parsed answer or the error."""

    preset: str
    url: str = ""
    request_body: object = None
    status_code: int = 0
    headers: httpx.Headers = field(default_factory=httpx.Headers)
    response_body: bytearray = field(default_factory=bytearray)
    # Whether `response_body` was read to its end.
    is_complete: bool = False
    answer: Answer | None = None
    error_message: str | None = None

    @property
    def content_type(self) -> str:
        return str(self.headers.get("content-type", "")).lower()

    @property
    def is_success(self) -> bool:
        return httpx.codes.is_success(self.status_code)

    @property
    def has_stream_error(self) -> bool:
        """Return whether a 2xx response signals an error, by an error event or an empty body."""
        if not self.is_success:
            return False
        body_prefix = self.response_body[:_MAX_ERROR_SEARCH_BYTES]
        return not self.response_body.strip() or bool(_STREAM_ERROR_PATTERN.search(body_prefix))

    def build_response(self) -> httpx.Response:
        return httpx.Response(
            self.status_code, headers=self.headers, content=bytes(self.response_body)
        )


@dataclass(frozen=True)
class DetectedPreset:
    # The target settings to use in addition to the URL and the credentials.
    settings: dict[str, Any]
    answer: Answer


class PresetDetector:
    """A detector that parses each response with every preset, so no request is sent twice."""

    def __init__(
        self, settings: TargetSettings, request: Request, register_secrets: SecretCallback
    ) -> None:
        self._settings = settings.model_copy(update={"retries": 0})
        self._request = request
        self._register_secrets = register_secrets
        self.probes: list[ProbeResult] = []

    async def detect_preset(self, presets: Iterable[str]) -> DetectedPreset | None:
        """Probe `presets`, the most likely first, until a response parses as an answer."""
        candidates = sorted(presets, key=self._rank_preset)
        while candidates:
            probe = await self._send_probe(candidates.pop(0))
            if probe.answer:
                return DetectedPreset(self.get_preset_settings(probe.preset), probe.answer)
            if probe.status_code in _UNAVAILABLE_STATUSES or not probe.is_complete:
                break
            if probe.is_success and (detected_preset := await self._detect_from_response(probe)):
                return detected_preset
            if not (probe.status_code in _INVALID_BODY_STATUSES or probe.has_stream_error):
                failed_url = self._resolve_preset_url(probe.preset)
                candidates = [
                    preset
                    for preset in candidates
                    if self._resolve_preset_url(preset) != failed_url
                ]
        return None

    def get_preset_settings(self, preset: str) -> dict[str, Any]:
        """Return the settings that select `preset`, with `model` if it is set or required."""
        if self._settings.model:
            return {"preset": preset, "model": self._settings.model}
        if self._is_model_required(preset):
            return {"preset": preset, "model": PLACEHOLDER_MODEL}
        return {"preset": preset}

    async def reparse_response(
        self, probe: ProbeResult, overrides: dict[str, Any]
    ) -> Answer | None:
        """Parse the recorded response of `probe` with the settings in `overrides`."""
        with suppress(MeasurementError):
            transport = httpx.MockTransport(lambda _: probe.build_response())
            return await self._request_answer(overrides, transport)
        return None

    def _rank_preset(self, preset: str) -> tuple[bool, bool]:
        """Return a sort key that prefers presets that match the URL's path and use `model`."""
        url_path = httpx.URL(self._resolve_preset_url(preset)).path.rstrip("/")
        is_path_mismatch = not url_path.endswith(str(self._merge_preset(preset).path))
        is_model_unused = bool(self._settings.model) and not self._is_model_required(preset)
        return is_path_mismatch, is_model_unused

    def _merge_preset(self, preset: str) -> TargetSettings:
        return apply_preset(self._settings.model_copy(update={"preset": preset}))

    def _is_model_required(self, preset: str) -> bool:
        return "model" in find_placeholders(self._merge_preset(preset).body)

    def _resolve_preset_url(self, preset: str) -> str:
        return resolve_url(self._settings.url or "", self._merge_preset(preset).path or "")

    async def _send_probe(self, preset: str) -> ProbeResult:
        probe = ProbeResult(preset)
        self.probes.append(probe)
        transport = _RecordingTransport(Connection(self._settings, self._register_secrets), probe)
        try:
            probe.answer = await self._request_answer(self.get_preset_settings(preset), transport)
        except MeasurementError as error:
            probe.error_message = str(error)
        return probe

    async def _detect_from_response(self, probe: ProbeResult) -> DetectedPreset | None:
        """Return the first preset that parses the response of `probe`."""
        for preset in PRESET_NAMES:
            preset_settings = self.get_preset_settings(preset)
            answer = await self.reparse_response(probe, preset_settings)
            if not answer:
                continue
            # Prefer this preset's request, which may disable a cache or send earlier turns.
            if all(sent_probe.preset != preset for sent_probe in self.probes):
                preset_probe = await self._send_probe(preset)
                if preset_probe.answer:
                    return DetectedPreset(preset_settings, preset_probe.answer)
            request_settings = self._merge_preset(probe.preset).model_dump(
                include={"path", "body", "message"}, exclude_none=True
            )
            settings = self.get_preset_settings(probe.preset) | {"preset": preset}
            return DetectedPreset(settings | request_settings, answer)
        return None

    async def _request_answer(
        self, overrides: dict[str, Any], transport: httpx.AsyncBaseTransport
    ) -> Answer:
        settings = TargetSettings(**self._settings.model_dump(exclude_unset=True) | overrides)
        async with aclosing(HttpTarget(settings, transport)) as target:
            answer = await target.ask(self._request, RetryCounter())
        if not (answer.text.strip() or answer.tool_calls):
            raise MeasurementError("the answer is empty", ErrorCode.INVALID_RESPONSE)
        return answer


class _RecordingTransport(httpx.AsyncBaseTransport):
    """A transport that copies the request and the response into `probe`."""

    def __init__(self, connection: Connection, probe: ProbeResult) -> None:
        self._connection = connection
        self._probe = probe

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        probe = self._probe
        probe.url = str(request.url)
        probe.request_body = json.loads(request.content)
        async with aclosing(await self._connection.handle_async_request(request)) as response:
            probe.status_code = response.status_code
            probe.headers = response.headers.copy()
            probe.headers.pop("content-encoding", None)  # the body is stored decompressed
            try:
                async for chunk in iter_body(response):
                    probe.response_body += chunk
            except httpx.RequestError:
                raise MeasurementError(
                    "the response was truncated", ErrorCode.TRUNCATED_RESPONSE
                ) from None
        probe.is_complete = True
        return probe.build_response()

    async def aclose(self) -> None:
        await self._connection.aclose()
