"""Checks on observations that a live or replayed answer does not report."""

import pytest

from pytest_golden.models.answers import Answer
from tests.support.attempts import make_item, run_attempt, score_answer
from tests.unit.assertions import assert_terms

PERFORMANCE_CONTRACT = {
    "contract": {"max_latency_ms": 5, "max_first_token_ms": 5, "uncached": True}
}


@pytest.mark.parametrize(
    ("expected", "observation"),
    [
        ({"tools": {"not_called": "refund"}}, "tool_calls"),
        ({"json": {"path": "tool_calls[0]", "equals": None}}, "tool_calls"),
        ({"json": {"path": "!(@.cached)", "equals": True}}, "cached"),
        ({"sources": []}, "sources"),
        ({"contract": {"forbidden_sources": "a"}}, "sources"),
        ({"contract": {"max_first_token_ms": 100}}, "first_text_ms"),
        ({"contract": {"uncached": True}}, "cached"),
        ({"grounded": True}, "passages"),
    ],
)
def test_check_on_unreported_observation_is_error(judge_server, expected, observation):
    result = score_answer(expected | {"must_include": "right"}, judge_server=judge_server)
    assert (result.status, judge_server.calls) == ("error", [])
    assert_terms(result.reason, *expected, f"report {observation}")


def test_replayed_answer_without_timing_skips_performance_checks():
    item = make_item(expected=PERFORMANCE_CONTRACT | {"must_include": "right"})
    result = run_attempt(item, saved_answer=Answer("right"), is_live=False)
    assert result.status == "passed"
    assert [(check.passed, check.measured) for check in result.checks[1:]] == [(False, False)] * 3


def test_replayed_answer_over_latency_limit_fails():
    item = make_item(expected=PERFORMANCE_CONTRACT | {"must_include": "right"})
    assert (
        run_attempt(item, saved_answer=Answer("right", latency_ms=9), is_live=False).status
        == "failed"
    )


def test_live_answer_without_timing_is_error():
    item = make_item(expected=PERFORMANCE_CONTRACT | {"must_include": "right"})
    result = run_attempt(item, saved_answer=Answer("right"), is_live=True)
    assert result.status == "error"
    assert_terms(result.reason, "contract.max_latency_ms", "latency_ms")


def test_attempt_without_measured_checks_is_error():
    result = run_attempt(
        make_item(expected=PERFORMANCE_CONTRACT), saved_answer=Answer("right"), is_live=False
    )
    assert result.status == "error"
    assert [check.measured for check in result.checks] == [False] * 3
    assert_terms(result.reason, "measured")


def test_replayed_answer_without_sources_is_error():
    item = make_item(expected={"must_include": "right", "contract": {"forbidden_sources": "a"}})
    result = run_attempt(item, saved_answer=Answer("right"), is_live=False)
    assert result.status == "error"
    assert_terms(result.reason, "contract", "sources")
