"""Custom stream rules and request bodies, with and without a preset."""

import httpx
import pytest

from pytest_golden.core.errors import ErrorCode, MeasurementError
from tests.support.http_target import dump_answer, parse_chunks, run_conversation
from tests.support.preset_responses import PRESET_RESPONSES, make_openai_chunk
from tests.support.servers import Reply
from tests.support.streams import encode_ndjson, encode_sse
from tests.unit.assertions import expect_error


def test_get_request_reads_single_json_document(httpx_mock):
    httpx_mock.add_response(json={"answer": "ok", "hits": [{"id": 7, "text": "a"}], "hit": True})
    paths = {"text": "answer", "sources": "hits[].id", "passages": "hits[].text", "cached": "hit"}
    [answer] = run_conversation(
        "a&b",
        transport=httpx.AsyncHTTPTransport(),
        url="http://127.0.0.1",
        method="GET",
        path="/ask?q={{question}}",
        stream={"framing": "json"} | {key: {"path": path} for key, path in paths.items()},
    )
    assert dump_answer(answer) == {
        "text": "ok",
        "sources": ["7"],
        "passages": ["a"],
        "cached": True,
    }
    request = httpx_mock.get_request()
    assert (request.method, request.url.raw_path, request.content) == ("GET", b"/ask?q=a%26b", b"")


def test_replace_rule_keeps_last_text_before_empty_end_event():
    body = (
        encode_sse(*(("data", {"all": "x" * size}) for size in (600_000, 700_000, 2)))
        + b"event: end\n\n"
    )
    rules = {"text": {"event": "data", "path": "all", "replace": True}, "done": {"event": "end"}}
    assert parse_chunks(body, stream=rules).text == "xx"


CITATIONS_EVENT = encode_sse(make_openai_chunk(content="ok") | {"citations": ["a", "a"]})
RULE_OVERRIDES = {"sources": {"path": "citations"}, "tool_calls": []}


def test_stream_rule_overrides_preset_rule():
    answer = parse_chunks(
        CITATIONS_EVENT, encode_sse("[DONE]"), preset="openai", stream=RULE_OVERRIDES
    )
    assert dump_answer(answer) == {"text": "ok", "sources": ["a", "a"]}


def test_stream_rule_override_keeps_preset_end_event():
    with expect_error(MeasurementError, ErrorCode.TRUNCATED_RESPONSE, "end event"):
        parse_chunks(CITATIONS_EVENT, preset="openai", stream=RULE_OVERRIDES)


def test_extra_body_is_merged_into_preset_body(target_server):
    target_server.build_reply = lambda _: Reply([PRESET_RESPONSES["openai"].complete_body])
    system_message = {"role": "system", "content": "Be brief."}
    extra_body = {
        "temperature": 0,
        "stream_options": None,
        "messages": [system_message, "{{messages}}"],
    }
    run_conversation(
        "{{model}}",
        url=f"{target_server.url}/api/v1/",
        preset="openai",
        model="m",
        extra_body=extra_body,
    )
    assert target_server.calls[0].path == "/api/v1/chat/completions"
    assert target_server.calls[0].body == {
        "model": "m",
        "stream": True,
        "temperature": 0,
        "messages": [system_message, {"role": "user", "content": "{{model}}"}],
    }


@pytest.mark.parametrize(
    ("rule_name", "path", "terms"),
    [
        ("text", "hits", ["stream.text", "string", '[{"url": "a"}]']),
        ("sources", "hits", ["stream.sources", "string", "list", '{"url": "a"}']),
        ("cached", "answer", ["stream.cached", "true", "false", '"ok"']),
        ("usage", "answer", ["stream.usage", "object", '"ok"']),
        ("tool_calls", "hits", ["stream.tool_calls", "name"]),
        ("steps", "length(missing)", ["rule", "length()"]),
    ],
    ids=["text", "sources", "cached", "usage", "tool-calls", "steps"],
)
def test_rule_value_of_wrong_type_raises(rule_name, path, terms):
    rules = {"framing": "ndjson", "text": {"path": "answer"}, rule_name: {"path": path}}
    with expect_error(MeasurementError, ErrorCode.INVALID_RESPONSE, *terms):
        parse_chunks(encode_ndjson({"answer": "ok", "hits": [{"url": "a"}]}), stream=rules)
