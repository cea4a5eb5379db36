"""Inference of `stream:` rules from a response that no preset parses."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from httpx_sse import ServerSentEvent

from pytest_golden.core.errors import MeasurementError
from pytest_golden.targets.detection import ProbeResult
from pytest_golden.transport.streaming import FRAMERS, SSE_MEDIA_TYPE

_MAX_PATH_DEPTH = 5
_MAX_SAMPLED_EVENTS = 2000
# Matches values such as `end` or `message.done`, but no id or timestamp.
_END_MARKER_PATTERN = re.compile(r"[A-Za-z_.-]{1,40}")


async def parse_probe_events(probe: ProbeResult) -> tuple[str, list[ServerSentEvent]]:
    """Return the framing of the response in `probe`, and its events up to the first error."""
    if SSE_MEDIA_TYPE in probe.content_type:
        framing = "sse"
    elif isinstance(_parse_json_or_none(bytes(probe.response_body)), dict):
        framing = "json"
    else:
        framing = "ndjson"
    events: list[ServerSentEvent] = []
    with suppress(MeasurementError):
        await FRAMERS[framing].read_events(probe.build_response(), events.append)
    return framing, events


def infer_stream_rules(framing: str, events: list[ServerSentEvent]) -> dict[str, Any] | None:
    """Return `stream:` settings that select the path with the most text in `events`, if any."""
    # Deduplicated, so that a value in every event, such as an id, counts once.
    distinct_strings = dict.fromkeys(
        (event.event, path, text)
        for event in events[:_MAX_SAMPLED_EVENTS]
        for path, text in _iter_strings(_parse_json_or_none(event.data) or event.data)
    )
    scores: Counter[tuple[str, str]] = Counter()
    for event_name, path, text in distinct_strings:
        if path or framing == "sse":
            weight = 2 if " " in text else 1
            scores[event_name, path] += weight * len(text)
    if not scores:
        return None
    event_name, path = scores.most_common(1)[0][0]
    text_rule = {}
    if framing == "sse":
        text_rule["event"] = event_name
    if path:
        text_rule["path"] = path
    rules = {"framing": framing, "text": text_rule}
    if done_rule := _infer_done_rule(events, event_name, path):
        rules["done"] = done_rule
    return rules


def _infer_done_rule(
    events: list[ServerSentEvent], text_event_name: str, text_path: str
) -> dict[str, str] | None:
    """Return a rule that matches only the last of `events`, or None if there is none."""
    *earlier_events, last_event = events
    if not earlier_events:
        return None
    if last_event.event not in (text_event_name, *(event.event for event in earlier_events)):
        return {"event": last_event.event}
    if last_event.data == "[DONE]":
        return {"when": "@ == '[DONE]'"}
    last_payload = _parse_json_or_none(last_event.data)
    if not isinstance(last_payload, dict):
        return None
    earlier_payloads = [_parse_json_or_none(event.data) for event in earlier_events]
    earlier_objects = [payload for payload in earlier_payloads if isinstance(payload, dict)]
    for key, value in last_payload.items():
        path = _quote_identifier(key)
        is_marker = value is True or (
            isinstance(value, str) and _END_MARKER_PATTERN.fullmatch(value)
        )
        if not is_marker or path == text_path:
            continue
        if all(payload.get(key) != value for payload in earlier_objects):
            return {"when": path if value is True else f"{path} == '{value}'"}
    return None


def _quote_identifier(key: str) -> str:
    """Return `key` as a JMESPath identifier, quoted only if necessary."""
    return key if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) else json.dumps(key)


def _parse_json_or_none(data: str | bytes) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(data)
    return None


def _iter_strings(
    value: object, path: str = "", max_depth: int = _MAX_PATH_DEPTH
) -> Iterator[tuple[str, str]]:
    """Yield the JMESPath and text of each string in `value`, using only index 0 of a list."""
    if isinstance(value, str):
        yield path.removeprefix("."), value
    elif isinstance(value, list) and value and max_depth:
        yield from _iter_strings(value[0], f"{path}[0]", max_depth - 1)
    elif isinstance(value, dict) and max_depth:
        for key, child in value.items():
            yield from _iter_strings(child, f"{path}.{_quote_identifier(key)}", max_depth - 1)
