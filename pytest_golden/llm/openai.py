"""A chat model behind an OpenAI-compatible server."""

import json
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

import httpx

from pytest_golden.config.endpoints import JudgeSettings
from pytest_golden.core.errors import ErrorCode, MeasurementError
from pytest_golden.core.hashing import compute_digest
from pytest_golden.llm.base import InvalidOutputError, Message
from pytest_golden.transport.client import HttpClient, RequestError, RetryCounter, iter_body

MAX_TOKENS = 1024

_SELF_HOSTED_PARAMETERS = {"temperature": 0, "max_tokens": MAX_TOKENS}
# Chat templates use either name for this switch.
_DISABLE_THINKING = {"chat_template_kwargs": {"enable_thinking": False, "thinking": False}}
_PARAMETERS_BY_SERVER: dict[str, dict[str, Any]] = {
    "vllm": _SELF_HOSTED_PARAMETERS | _DISABLE_THINKING,
    "llama.cpp": _SELF_HOSTED_PARAMETERS | _DISABLE_THINKING,
    "ollama": _SELF_HOSTED_PARAMETERS | {"reasoning_effort": "none"},
    # OpenAI rejects parameters that a model lacks, and counts reasoning against the limit.
    "openai": {"max_completion_tokens": 4 * MAX_TOKENS},
}


class OpenAiChatModel:
    def __init__(
        self,
        settings: JudgeSettings,
        response_format: Mapping[str, Any],
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        self._settings = settings
        self._url = _build_completions_url(settings.url or "")
        authorization = {"Authorization": f"Bearer {settings.api_key}"} if settings.api_key else {}
        self._headers = {"X-Priority": "batch", **authorization, **settings.headers}
        parameters = {
            "model": settings.model or None,
            "response_format": response_format,
            **_PARAMETERS_BY_SERVER[settings.server],
            **settings.extra_body,
        }
        # A null in `extra_body` removes a parameter.
        self._parameters = {name: value for name, value in parameters.items() if value is not None}
        self._client = HttpClient(settings, transport)

    async def complete_chat(
        self, messages: Sequence[Message], request_id: str, retries: RetryCounter
    ) -> str:
        headers = {**self._headers, "Idempotency-Key": compute_digest([request_id, messages])}
        body = {**self._parameters, "messages": messages}
        try:
            response_body = await self._client.send_request(
                self._url, headers, body, _read_body, retries
            )
        except RequestError as error:
            raise self._explain_rejected_parameters(error) from None
        max_tokens = body.get("max_completion_tokens") or body.get("max_tokens", "of the server")
        return parse_completion(response_body, max_tokens)

    def _explain_rejected_parameters(self, error: RequestError) -> MeasurementError:
        default_names = self._parameters.keys() - {"model", *self._settings.extra_body}
        rejected_names = sorted(name for name in default_names if name in error.body)
        if error.status_code not in (400, 422) or not rejected_names:
            return error
        return MeasurementError(
            f"the server rejects {', '.join(rejected_names)}, which "
            f"`server: {self._settings.server}` adds; change judge.server, or set it to null in "
            f"judge.extra_body. {error}",
            error.code,
        )

    @property
    def circuit_open_reason(self) -> str | None:
        return self._client.circuit_open_reason

    async def aclose(self) -> None:
        await self._client.aclose()


def parse_completion(body: bytes, max_tokens: object) -> str:
    """Return the text of a chat completion. Raises InvalidOutputError if it has none."""
    try:
        choice = json.loads(body)["choices"][0]
        message = choice["message"]
        content, finish_reason = message.get("content"), choice.get("finish_reason")
    except ValueError, LookupError, TypeError, AttributeError, RecursionError:
        raise InvalidOutputError(
            f"the reply is not a chat completion: {body.decode(errors='replace')}",
            ErrorCode.INVALID_RESPONSE,
        ) from None
    if not content and (message.get("reasoning") or message.get("reasoning_content")):
        raise InvalidOutputError(
            "the model wrote only into its reasoning field, so thinking is still enabled; "
            "set judge.server to the type of your server, "
            "or disable thinking in judge.extra_body"
        )
    if finish_reason == "length":
        raise InvalidOutputError(
            f"the reply was truncated at the token limit (max_tokens {max_tokens}); "
            "raise it in judge.extra_body",
            ErrorCode.TRUNCATED_RESPONSE,
        )
    if not content or not isinstance(content, str):
        raise InvalidOutputError("the reply contains no text")
    return content


def _build_completions_url(base_url: str) -> str:
    url = urlsplit(base_url)
    base_path = url.path.rstrip("/").removesuffix("/chat/completions") if url.path[1:] else "/v1"
    return url._replace(path=f"{base_path}/chat/completions").geturl()


async def _read_body(response: httpx.Response, start_time: float) -> bytes:
    return b"".join([chunk async for chunk in iter_body(response)])
