"""Parsing of each preset's wire format, over a mock transport."""

from itertools import pairwise
from typing import get_args

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from pytest_golden.config.endpoints import Preset
from pytest_golden.core.errors import ErrorCode, MeasurementError
from tests.support.http_target import dump_answer, parse_chunks
from tests.support.preset_responses import (
    ANSWER_TEXT,
    LOOKUP_TOOL_CALL,
    PRESET_RESPONSES,
    make_dify_event,
    make_named_event,
    make_ollama_message,
    make_openai_chunk,
    make_openai_tool_chunk,
    make_typed_object,
)
from tests.support.streams import encode_ndjson, encode_sse
from tests.unit.assertions import assert_terms, expect_error

parametrize_presets = pytest.mark.parametrize("preset", get_args(Preset))


@parametrize_presets
@seed(4)
@settings(max_examples=25, deadline=None, database=None)
@given(data=st.data())
def test_parsing_is_independent_of_chunk_boundaries_and_line_endings(preset, data):
    line_endings = [b"\n", b"\r\n"] if preset == "ollama" else [b"\n", b"\r\n", b"\r"]
    body = PRESET_RESPONSES[preset].complete_body.replace(
        b"\n", data.draw(st.sampled_from(line_endings))
    )
    random_offsets = st.sets(st.integers(0, len(body)), max_size=40)
    uniform_offsets = st.integers(1, 9).map(lambda size: set(range(0, len(body), size)))
    offsets = sorted(data.draw(random_offsets | uniform_offsets) | {0, len(body)})
    answer = parse_chunks(*(body[start:end] for start, end in pairwise(offsets)), preset=preset)
    assert dump_answer(answer) == {"text": ANSWER_TEXT, **PRESET_RESPONSES[preset].expected_fields}


@pytest.mark.parametrize(
    "preset", [name for name, sample in PRESET_RESPONSES.items() if sample.terminator]
)
@seed(4)
@settings(max_examples=20, deadline=None, database=None)
@given(truncated_byte_count=st.integers(0, 2000))
def test_stream_truncated_before_end_event_raises(preset, truncated_byte_count):
    body = PRESET_RESPONSES[preset].content
    with pytest.raises(MeasurementError) as exc_info:
        parse_chunks(body[: len(body) - truncated_byte_count % len(body)], preset=preset)
    # Truncation inside a line can leave invalid JSON, which is detected first.
    term_by_code = {ErrorCode.TRUNCATED_RESPONSE: "event", ErrorCode.INVALID_RESPONSE: "JSON"}
    assert exc_info.value.code in term_by_code
    assert_terms(str(exc_info.value), term_by_code[exc_info.value.code])


@parametrize_presets
def test_error_event_after_end_event_raises(preset):
    with expect_error(MeasurementError, ErrorCode.INVALID_RESPONSE, "error event", "overloaded"):
        parse_chunks(
            PRESET_RESPONSES[preset].complete_body,
            PRESET_RESPONSES[preset].error_event,
            preset=preset,
        )


@parametrize_presets
def test_response_without_text_raises(preset):
    with expect_error(MeasurementError, ErrorCode.INVALID_RESPONSE, "stream.text"):
        parse_chunks(PRESET_RESPONSES[preset].terminator, preset=preset)


@pytest.mark.parametrize(
    ("preset", "last_event", "code", "terms"),
    [
        (
            "openai",
            encode_sse(make_openai_chunk("length")),
            ErrorCode.TRUNCATED_RESPONSE,
            ["length"],
        ),
        (
            "openai",
            encode_sse(make_openai_chunk("content_filter")),
            ErrorCode.TRUNCATED_RESPONSE,
            ["content_filter"],
        ),
        (
            "openai",
            encode_sse(make_openai_chunk("abort")),
            ErrorCode.INVALID_RESPONSE,
            ["error event", "abort"],
        ),
        (
            "openai",
            encode_sse({"object": "error", "message": "too long"}),
            ErrorCode.INVALID_RESPONSE,
            ["error event", "too long"],
        ),
        (
            "openai",
            encode_sse('{"choices": [{"delta": {"content": "lost'),
            ErrorCode.INVALID_RESPONSE,
            ["JSON", "lost"],
        ),
        (
            "openai-responses",
            encode_sse(
                make_typed_object(
                    "response.incomplete", response={"incomplete_details": {"reason": "max"}}
                )
            ),
            ErrorCode.TRUNCATED_RESPONSE,
            ["max"],
        ),
        (
            "openai-responses",
            encode_sse(
                make_typed_object("response.failed", response={"error": {"message": "down"}})
            ),
            ErrorCode.INVALID_RESPONSE,
            ["error event", "down"],
        ),
        (
            "anthropic",
            encode_sse(make_named_event("message_delta", delta={"stop_reason": "max_tokens"})),
            ErrorCode.TRUNCATED_RESPONSE,
            ["max_tokens"],
        ),
        (
            "anthropic",
            encode_sse(make_named_event("message_delta", delta={"stop_reason": "pause_turn"})),
            ErrorCode.TRUNCATED_RESPONSE,
            ["pause_turn"],
        ),
        (
            "vercel-ai",
            encode_sse(make_typed_object("finish", finishReason="length")),
            ErrorCode.TRUNCATED_RESPONSE,
            ["length"],
        ),
        (
            "vercel-ai",
            encode_sse(make_typed_object("abort")),
            ErrorCode.INVALID_RESPONSE,
            ["error event", "abort"],
        ),
        (
            "dify",
            encode_sse(
                make_dify_event("workflow_finished", data={"status": "failed", "error": "x"})
            ),
            ErrorCode.INVALID_RESPONSE,
            ["error event", "x"],
        ),
        (
            "ollama",
            encode_ndjson({"done": True, "done_reason": "length"}),
            ErrorCode.TRUNCATED_RESPONSE,
            ["length"],
        ),
        (
            "ollama",
            b"Internal Server Error\n",
            ErrorCode.INVALID_RESPONSE,
            ["JSON", "Internal Server Error"],
        ),
        (
            "ask-ai",
            encode_sse(("token", "not JSON")),
            ErrorCode.INVALID_RESPONSE,
            ["invalid JSON", "not JSON"],
        ),
        (
            "ask-ai",
            encode_sse(("sources", '[{"url": "help/secret"')),
            ErrorCode.INVALID_RESPONSE,
            ["JSON", "help/secret"],
        ),
    ],
)
def test_end_event_does_not_suppress_earlier_error(preset, last_event, code, terms):
    with expect_error(MeasurementError, code, *terms):
        parse_chunks(
            PRESET_RESPONSES[preset].content,
            last_event,
            PRESET_RESPONSES[preset].terminator,
            preset=preset,
        )


@pytest.mark.parametrize(
    ("preset", "last_event"),
    [
        ("vercel-ai", encode_sse("[DONE]")),
        ("dify", encode_sse(make_dify_event("workflow_finished", data={"status": "succeeded"}))),
    ],
)
def test_stream_with_non_terminal_last_event_raises(preset, last_event):
    with expect_error(MeasurementError, ErrorCode.TRUNCATED_RESPONSE, "end event"):
        parse_chunks(PRESET_RESPONSES[preset].content, last_event, preset=preset)


@pytest.mark.parametrize(
    ("preset", "body"),
    [
        ("openai", encode_sse(make_openai_chunk(content="ok"), make_openai_chunk("stop"))),
        ("openai", encode_sse(make_openai_chunk(content="ok"), "[DONE]")),
        ("openai", encode_sse(make_openai_chunk(content=None, refusal="ok"), "[DONE]")),
        (
            "openai-responses",
            encode_sse(
                make_typed_object("response.refusal.delta", delta="ok"),
                make_typed_object("response.completed"),
            ),
        ),
        (
            "dify",
            encode_sse(
                make_dify_event("message", answer="rude"),
                make_dify_event("message_replace", answer="ok"),
                make_dify_event("message_end"),
            ),
        ),
        (
            "dify",
            encode_sse(
                make_dify_event("agent_message", answer="ok"),
                make_dify_event("message", answer="ok"),
                make_dify_event("message_end"),
            ),
        ),
        (
            "dify",
            encode_sse(
                {"event": "text_chunk", "data": {"text": "ok"}},
                {"event": "workflow_finished", "data": {"status": "succeeded"}},
            ),
        ),
        (
            "ask-ai",
            encode_sse(
                ("token", {"text": "ok"}), ("agent_step", {"agent": "Writer"}), ("done", {})
            ),
        ),
        (
            "ollama",
            encode_ndjson({"response": "o", "done": False}, {"response": "k", "done": True})[:-1],
        ),
    ],
)
def test_alternative_response_formats_are_parsed(preset, body):
    assert parse_chunks(body, preset=preset).text == "ok"


@pytest.mark.parametrize(
    ("preset", "body"),
    [
        (
            "openai",
            encode_sse(
                make_openai_chunk(role="assistant", content=""),
                make_openai_chunk(reasoning="Hm."),
                "[DONE]",
            ),
        ),
        ("ollama", encode_ndjson(make_ollama_message("", thinking="Hm."), {"done": True})),
        ("ask-ai", encode_sse(("agent_step", {"agent": "Writer"}), ("done", {}))),
    ],
)
def test_reasoning_only_response_raises(preset, body):
    with expect_error(MeasurementError, ErrorCode.INVALID_RESPONSE, "stream.text"):
        parse_chunks(body, preset=preset)


def test_tool_call_only_response_has_empty_text():
    answer = parse_chunks(
        encode_sse(make_openai_tool_chunk(0, '{"id": 7}', "lookup_order", "c"), "[DONE]"),
        preset="openai",
    )
    assert (dump_answer(answer), answer.first_text_ms) == (
        {"text": "", "tool_calls": [LOOKUP_TOOL_CALL]},
        None,
    )


@pytest.mark.parametrize(
    ("fragments", "expected_calls"),
    [
        ([(0, "1", "a", "c1"), (0, "2", "a", "c2")], [("a", 1), ("a", 2)]),
        ([(0, "1", "a"), (0, "2", "b")], [("a", 1), ("b", 2)]),
        ([(0, "1", "a", "c1"), (0, "2", "a", "c1"), (0, "3", "a")], [("a", 123)]),
        ([(None, "1", "a", "c1"), (None, "2"), (None, "3", "a", "c2")], [("a", 12), ("a", 3)]),
        ([(0, '{"id": ', "a", "c1")], [("a", '{"id": ')]),
    ],
    ids=["same-index", "same-index-no-ids", "repeated-name", "no-index", "arguments-not-json"],
)
def test_nonstandard_tool_call_chunks_are_assembled(fragments, expected_calls):
    answer = parse_chunks(
        encode_sse(*(make_openai_tool_chunk(*fragment) for fragment in fragments), "[DONE]"),
        preset="openai",
    )
    assert [(call.name, call.arguments) for call in answer.tool_calls] == expected_calls


@pytest.mark.parametrize(
    ("thoughts", "expected_calls"),
    [
        ([], None),
        ([("", "")], []),
        ([("a;b", '{"a": {}, "b": {}}')], [{"name": name, "arguments": {}} for name in "ab"]),
        ([("lookup_order", '{"id": 7}')], [LOOKUP_TOOL_CALL]),
    ],
)
def test_dify_tool_calls_come_from_agent_thought_events(thoughts, expected_calls):
    events = [
        make_dify_event("agent_thought", tool=tool, tool_input=tool_input)
        for tool, tool_input in thoughts
    ]
    answer = parse_chunks(
        encode_sse(
            *events, make_dify_event("message", answer="ok"), make_dify_event("message_end")
        ),
        preset="dify",
    )
    assert dump_answer(answer).get("tool_calls") == expected_calls


def test_ask_ai_defaults_sources_to_empty_and_other_unreported_fields_to_none():
    answer = parse_chunks(
        encode_sse(("token", {"text": "ok"}), ("done", {"cached": True})), preset="ask-ai"
    )
    assert (answer.cached, answer.sources, answer.tool_calls, answer.usage) == (
        True,
        (),
        None,
        None,
    )


def test_vercel_ai_defaults_tool_calls_to_empty_and_other_unreported_fields_to_none():
    answer = parse_chunks(
        encode_sse(make_typed_object("text-delta", delta="ok"), make_typed_object("finish")),
        preset="vercel-ai",
    )
    assert (answer.cached, answer.sources, answer.tool_calls) == (None, None, ())
