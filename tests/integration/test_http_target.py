"""Errors, retries and latency measurement of the HTTP target over a loopback socket."""

import pytest

from pytest_golden.core.errors import ErrorCode, MeasurementError
from pytest_golden.transport.client import RetryCounter
from tests.support.http_target import send_question
from tests.support.project import make_item_spec
from tests.support.servers import Reply, make_json_reply, make_stream_reply
from tests.support.streams import CONTENT_EVENT, encode_event

INVALID_REPLIES = {
    "connection-closed": (
        Reply([CONTENT_EVENT], is_truncated=True),
        ErrorCode.TRUNCATED_RESPONSE,
        "ReadError",
        2,
    ),
    "truncated-event": (
        Reply([CONTENT_EVENT, b'event: content\ndata: {"del']),
        ErrorCode.TRUNCATED_RESPONSE,
        r"\bevent\b",
        2,
    ),
    "error-after-done": (
        Reply([CONTENT_EVENT, encode_event("done", {}), encode_event("error", "overloaded")]),
        ErrorCode.INVALID_RESPONSE,
        "overloaded",
        2,
    ),
    "no-content-event": (
        Reply([encode_event("token", "hello")]),
        ErrorCode.INVALID_RESPONSE,
        "stream.text.*token",
        1,
    ),
    "timeout": (
        Reply([CONTENT_EVENT, *[0.05, b": ping\n\n"] * 100]),
        ErrorCode.TIMEOUT,
        r"\b1 s",
        1,
    ),
    "size-limit": (
        Reply([encode_event("content", "x" * 100_000)] * 11),
        ErrorCode.LIMIT_EXCEEDED,
        "1 MB",
        1,
    ),
    "json-document": (
        make_json_reply({"answer": "14 days"}),
        ErrorCode.INVALID_RESPONSE,
        "event stream.*application/json",
        1,
    ),
    "http-503": (make_json_reply({}, 503), ErrorCode.HTTP_ERROR, "HTTP 503", 2),
    "http-408": (make_json_reply({}, 408), ErrorCode.HTTP_ERROR, "HTTP 408", 2),
    "http-404": (make_json_reply({}, 404), ErrorCode.NOT_FOUND, "HTTP 404", 1),
    "redirect": (
        make_json_reply({}, 307, Location="/other"),
        ErrorCode.HTTP_ERROR,
        "HTTP 307.*redirect",
        1,
    ),
    "long-retry-after": (
        make_json_reply({}, 429, **{"Retry-After": "86400"}),
        ErrorCode.HTTP_ERROR,
        "Retry-After 86400",
        1,
    ),
}


@pytest.mark.parametrize(
    ("reply", "expected_code", "message_pattern", "expected_request_count"),
    INVALID_REPLIES.values(),
    ids=list(INVALID_REPLIES),
)
def test_invalid_reply_raises_measurement_error(
    target_server, reply, expected_code, message_pattern, expected_request_count
):
    target_server.script["q"] = reply
    with pytest.raises(MeasurementError, match=message_pattern) as error_info:
        send_question(target_server.url, timeout=1, retries=1)
    assert error_info.value.code is expected_code
    assert len(target_server.calls) == expected_request_count


@pytest.mark.slow
def test_retry_discards_partial_answer_and_increments_counter(target_server):
    target_server.set_reply_sequence(
        "q",
        Reply([CONTENT_EVENT], is_truncated=True),
        make_json_reply({}, 429),
        make_stream_reply("complete"),
    )
    retry_counter = RetryCounter()
    answer = send_question(target_server.url, retry_counter=retry_counter)
    assert (answer.text, retry_counter.count) == ("complete", 2)


def test_time_to_first_text_ignores_events_without_text(target_server):
    role_event = encode_event("content", {"role": "assistant"})
    target_server.script["q"] = Reply([role_event, 0.5, CONTENT_EVENT, 0.2, CONTENT_EVENT])
    answer = send_question(target_server.url)
    assert 500 <= answer.first_text_ms < answer.latency_ms


def test_missing_answer_does_not_pass_item_with_only_negative_checks(project, target_server):
    project.write_set(
        [make_item_spec(index, expected={"must_not_include": "secret"}) for index in (0, 1)]
    )
    target_server.script = {"q0": Reply([encode_event("error", {"message": "down"})]), "q1": ""}
    run = project.run()
    assert [run.get_item(item_id)["status"] for item_id in ("q0", "q1")] == ["error", "failed"]
    assert "empty" in run.get_item("q1")["reason"]
