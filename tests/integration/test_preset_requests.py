"""Requests that each preset sends to a loopback server."""

from typing import get_args

import pytest

from pytest_golden.config.endpoints import Preset
from pytest_golden.core.errors import ErrorCode, MeasurementError
from tests.support.http_target import dump_answer, run_conversation
from tests.support.preset_responses import ANSWER_TEXT, PRESET_RESPONSES, make_openai_chunk
from tests.support.servers import Reply
from tests.support.streams import encode_sse

MESSAGES = [
    {"role": "user", "content": "one"},
    {"role": "assistant", "content": ANSWER_TEXT},
    {"role": "user", "content": "two"},
]
CHAT_BODY = {"model": "m", "messages": MESSAGES, "stream": True}
UI_MESSAGES = [
    {
        "id": f"message-{number}",
        "role": message["role"],
        "parts": [{"type": "text", "text": message["content"]}],
    }
    for number, message in enumerate(MESSAGES, start=1)
]
DIFY_BODY = {"inputs": {}, "response_mode": "streaming", "user": "s"}
EXPECTED_SECOND_REQUESTS = {
    "orchestrate": ("/api/orchestrate", {"surface": "public", "sessionId": "s", "message": "two"}),
    "ask-ai": (
        "/api/chat",
        {"message": "two", "thread_id": "s", "traceScope": "eval", "cacheMode": "bypass"},
    ),
    "openai": ("/v1/chat/completions", CHAT_BODY | {"stream_options": {"include_usage": True}}),
    "openai-responses": ("/v1/responses", {"model": "m", "input": MESSAGES, "stream": True}),
    "anthropic": ("/v1/messages", CHAT_BODY | {"max_tokens": 4096}),
    "vercel-ai": ("/api/chat", {"id": "s", "messages": UI_MESSAGES, "trigger": "submit-message"}),
    "dify": ("/v1/chat-messages", DIFY_BODY | {"query": "two", "conversation_id": "c-1"}),
    "ollama": ("/api/chat", CHAT_BODY),
}


@pytest.mark.parametrize("preset", get_args(Preset))
def test_multi_turn_conversation_uses_preset_wire_format(target_server, preset):
    target_server.build_reply = lambda _: Reply([PRESET_RESPONSES[preset].complete_body])
    answers = run_conversation("one", "two", url=target_server.url, preset=preset, model="m")
    assert [dump_answer(answer) for answer in answers] == [
        {"text": ANSWER_TEXT, **PRESET_RESPONSES[preset].expected_fields}
    ] * 2
    assert (target_server.calls[1].path, target_server.calls[1].body) == EXPECTED_SECOND_REQUESTS[
        preset
    ]
    assert ("anthropic-version" in target_server.calls[1].headers) == (preset == "anthropic")


def test_missing_conversation_id_raises_before_second_request(target_server):
    target_server.build_reply = lambda _: Reply(
        [encode_sse({"event": "message", "answer": "a"}, {"event": "message_end"})]
    )
    with pytest.raises(MeasurementError, match=r"conversation.id") as error_info:
        run_conversation("one", "two", url=target_server.url, preset="dify")
    assert error_info.value.code is ErrorCode.MISSING_VALUE
    assert [call.body for call in target_server.calls] == [DIFY_BODY | {"query": "one"}]


def test_token_limit_error_is_not_retried(target_server):
    target_server.build_reply = lambda _: Reply(
        [encode_sse(make_openai_chunk(content="14"), make_openai_chunk("length"))]
    )
    with pytest.raises(MeasurementError, match=r"token.*length") as error_info:
        run_conversation("q", url=target_server.url, preset="openai", model="m", retries=2)
    assert error_info.value.code is ErrorCode.TRUNCATED_RESPONSE
    assert len(target_server.calls) == 1
