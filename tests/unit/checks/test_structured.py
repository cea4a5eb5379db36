"""The `tools` and `json` checks."""

import pytest

from pytest_golden.core.errors import ErrorCode, MeasurementError
from pytest_golden.core.json_schema import find_schema_violation
from tests.support.attempts import score_answer
from tests.unit.assertions import assert_failed_check, expect_error

LOOKUP_CALLS = [{"name": "lookup", "arguments": {"id": 7, "rush": True}}]
ORDER_SCHEMA = {"properties": {"id": {"$ref": "#/$defs/id"}}, "required": ["id"]}
ORDER_SCHEMA["$defs"] = {"id": {"type": "integer", "description": "the order's number"}}


@pytest.mark.parametrize(
    ("tools", "tool_calls", "expected_failure"),
    [
        ({"called": "lookup", "not_called": "refund"}, LOOKUP_CALLS, None),
        ({"called": "look"}, LOOKUP_CALLS, ("tools.called", "look", "lookup")),
        ({"called": "lookup"}, [], ("tools.called", "lookup", "nothing")),
        ({"not_called": "lookup"}, LOOKUP_CALLS, ("tools.not_called", "lookup")),
        ({"not_called": "lookup"}, [], None),
    ],
    ids=["called", "prefix-only", "no-calls", "forbidden-called", "forbidden-not-called"],
)
def test_tools_check_compares_called_tool_names(tools, tool_calls, expected_failure):
    result = score_answer({"tools": tools}, tool_calls=tool_calls)
    assert_failed_check(result, expected_failure)


def test_empty_answer_passes_with_expected_tool_call():
    assert (
        score_answer({"tools": {"called": "lookup"}}, "", tool_calls=LOOKUP_CALLS).status
        == "passed"
    )


def test_empty_answer_fails_without_expected_tool_call():
    result = score_answer({"tools": {"not_called": "refund"}}, "", tool_calls=LOOKUP_CALLS)
    assert_failed_check(result, ("answer", "empty"))


@pytest.mark.parametrize(
    ("text", "path", "condition", "terms"),
    [
        ("hi", "tool_calls[0].arguments.id", {"equals": 7}, None),
        ("hi", "tool_calls[0].arguments.id", {"equals": "7"}, ["7,", '"7"']),
        ("hi", "tool_calls[0].arguments", {"equals": {"id": 7.0, "rush": True}}, None),
        (
            "hi",
            "tool_calls[0].arguments",
            {"equals": {"id": 7, "rush": 1}},
            ['"rush": true', '"rush": 1'],
        ),
        ("hi", "tool_calls[1].name", {"matches": ".*"}, ["nothing"]),
        ("hi", "length(tool_calls)", {"matches": "^1$"}, None),
        ("hi", "answer", {"matches": "^ho"}, ['"hi"', "not match", "/^ho/"]),
        ("hi", "answer.id", {"equals": 7}, ["nothing", "not JSON"]),
        ("hi", "answer", {"schema": ORDER_SCHEMA}, ["schema", "not JSON"]),
        ("hi", "answer.gone", {"equals": None}, ["not JSON"]),
        ("NaN", "answer", {"schema": {"type": "number"}}, ["schema", "not JSON"]),
        ('{"id": 7}', "answer", {"schema": ORDER_SCHEMA}, None),
        ('{"id": "7"}', "answer", {"schema": ORDER_SCHEMA}, ["$.id", "'7'", "'integer'"]),
        ('{"id": 7}', "answer.order", {"schema": ORDER_SCHEMA}, ["nothing"]),
        ('{"id": null}', "answer.id", {"equals": None}, None),
        ('{"id": 7}', "length(answer.id)", {"equals": 1}, ["type", "length()"]),
        ('"nobody"', "answer", {"schema": {"format": "email"}}, ["'nobody'", "'email'"]),
        (str([1] * 500), "answer", {"schema": {"maxItems": 2}}, ["$", "maxItems"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_json_check_evaluates_condition_at_path(text, path, condition, terms):
    result = score_answer({"json": {"path": path, **condition}}, text, tool_calls=LOOKUP_CALLS)
    assert_failed_check(result, terms and ("json", path, *terms))


def test_schema_validation_does_not_fetch_remote_ref(target_server):
    target_server.verify_request = lambda *_: target_server.calls.append("connected")
    schema_url = f"{target_server.url}/order.json"
    with expect_error(MeasurementError, ErrorCode.NOT_FOUND, "$ref", schema_url):
        find_schema_violation({"$ref": schema_url}, {})
    assert target_server.calls == []
