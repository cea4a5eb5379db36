"""Framing of a response body into events: server-sent events, NDJSON or one JSON document."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import NamedTuple

import httpx
from httpx_sse import EventSource, ServerSentEvent

from pytest_golden.core.errors import ErrorCode
from pytest_golden.transport.client import RequestError, iter_body, read_body_prefix

SSE_MEDIA_TYPE = "text/event-stream"
_END_SENTINEL = "pytest-golden-set-end"

type EventCallback = Callable[[ServerSentEvent], None]


class Framer(NamedTuple):
    """The media type of a `stream.framing` value, and the function that reads its events."""

    media_type: str
    read_events: Callable[[httpx.Response, EventCallback], Awaitable[None]]


async def read_sse_events(response: httpx.Response, handle_event: EventCallback) -> None:
    """Call `handle_event` as each event arrives. Raises RequestError if the last is truncated."""
    content_type = response.headers.get("content-type", "no content type")
    if SSE_MEDIA_TYPE not in content_type.lower():
        message = f"expected an event stream, got {content_type}"
        raise RequestError(message, is_retryable=False, body=await read_body_prefix(response))

    async def iter_body_with_sentinel() -> AsyncIterator[bytes]:
        async for chunk in iter_body(response):
            yield chunk
        # httpx_sse silently drops a truncated event. Its remainder corrupts this sentinel event.
        yield f"data:{_END_SENTINEL}\n\n".encode()

    # Events are UTF-8 regardless of the declared charset, and may start with a BOM.
    headers = {"content-type": f"{SSE_MEDIA_TYPE}; charset=utf-8-sig"}
    stream = httpx.Response(200, headers=headers, content=iter_body_with_sentinel())
    is_complete = False
    async for event in EventSource(stream).aiter_sse():
        if event.data.endswith(_END_SENTINEL):
            is_complete = event.data == _END_SENTINEL and event.event == "message"
        else:
            handle_event(event)
    if not is_complete:
        raise RequestError(
            "the stream was truncated in the middle of an event",
            ErrorCode.TRUNCATED_RESPONSE,
            is_retryable=True,
        )


async def _read_ndjson_events(response: httpx.Response, handle_event: EventCallback) -> None:
    # aiter_lines would also split at U+2028, which is valid inside a JSON string.
    line_buffer = bytearray()
    async for chunk in iter_body(response):
        *line_tails, remainder = chunk.split(b"\n")
        for line_tail in line_tails:
            _emit_event(line_buffer + line_tail, handle_event)
            line_buffer.clear()
        line_buffer += remainder
    _emit_event(line_buffer, handle_event)


async def _read_json_event(response: httpx.Response, handle_event: EventCallback) -> None:
    _emit_event(b"".join([chunk async for chunk in iter_body(response)]), handle_event)


def _emit_event(data: bytes | bytearray, handle_event: EventCallback) -> None:
    """Pass `data` to `handle_event` as an unnamed event, unless it is blank."""
    if text := data.decode(errors="replace").removeprefix("\ufeff").strip():
        handle_event(ServerSentEvent(data=text))


FRAMERS = {
    "sse": Framer(SSE_MEDIA_TYPE, read_sse_events),
    "ndjson": Framer("application/x-ndjson, application/json", _read_ndjson_events),
    "json": Framer("application/json", _read_json_event),
}
