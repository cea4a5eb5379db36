"""Request construction and stream decoding in the HTTP target."""

import json

import httpx
import pytest

from pytest_golden.core.errors import ErrorCode, MeasurementError
from tests.support.http_target import send_question
from tests.support.servers import Reply
from tests.support.streams import CONTENT_EVENT, split_into_bytes
from tests.unit.assertions import expect_error


def test_default_request_sends_question_without_template_expansion(target_server):
    send_question(target_server.url, '{{session_id}} "quoted"')
    call = target_server.calls[0]
    assert call.path == "/api/orchestrate"
    assert call.body == {
        "surface": "public",
        "sessionId": "s",
        "message": '{{session_id}} "quoted"',
    }


def test_placeholders_are_escaped_in_url_and_typed_in_body(httpx_mock):
    httpx_mock.add_response(content=CONTENT_EVENT, headers={"content-type": "text/event-stream"})
    send_question(
        "http://127.0.0.1/c?q={{question}}",
        "a&b=/#",
        transport=httpx.AsyncHTTPTransport(),
        variables={"n": 7},
        body={"n": "{{vars.n}}", "s": "n={{vars.n}}"},
    )
    request = httpx_mock.get_request()
    assert dict(request.url.params) == {"q": "a&b=/#"}
    assert json.loads(request.content) == {"n": 7, "s": "n=7"}


def test_header_injection_through_question_is_rejected(target_server):
    with expect_error(MeasurementError, ErrorCode.INVALID_VALUE, "X-Question", "line break"):
        send_question(target_server.url, "a\r\nX-Admin: 1", headers={"X-Question": "{{question}}"})


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"], ids=["lf", "crlf", "cr"])
def test_multibyte_text_is_decoded_from_single_byte_chunks(target_server, newline):
    body = f"event: content{newline}data: ✅ 환불 進入{newline}{newline}".encode()
    target_server.script["q"] = Reply(split_into_bytes(body))
    assert send_question(target_server.url).text == "✅ 환불 進入"


@pytest.mark.parametrize(
    ("body", "expected_text"),
    [
        ("event: content\ndata: 14\n\nevent: content\ndata:  days\n\n", "14 days"),
        ('event:content\ndata:{"delta":"hi"}\n\n', "hi"),
        (': ping\n\nevent: content\ndata: {"text":\ndata: "one"}\n\n', "one"),
        ('\ufeffevent: content\ndata: "a"\n\nevent: content\ndata: {"content": "b"}\n\n', "ab"),
        ('event: content\ndata: "\\ud83d"\n\nevent: content\ndata: "\\ude00"\n\n', "😀"),
        ('event: status\ndata: busy\n\nevent: content\ndata: "a\u2028b"\n\n', "a\u2028b"),
    ],
    ids=["plain-text", "no-space", "multiline-data", "bom", "split-surrogates", "line-separator"],
)
def test_content_event_variants_are_decoded(target_server, body, expected_text):
    target_server.script["q"] = Reply([body.encode()])
    assert send_question(target_server.url).text == expected_text
