"""Redaction of an `Answer`."""

from pytest_golden import Answer, ToolCall
from pytest_golden.core.redaction import REDACTED, Redactor


def test_broad_pattern_redacts_values_but_not_field_names():
    tool_call = ToolCall(name="lookup_order", arguments={"telephone": "0123456789"})
    answer = Answer("short", tool_calls=[tool_call], earlier=[Answer("confidential", latency_ms=1)])
    redacted = answer.masked(Redactor(patterns=[r"\w{9,}"]))
    assert redacted.tool_calls == (ToolCall(name=REDACTED, arguments={REDACTED: REDACTED}),)
    assert redacted.earlier == (Answer(REDACTED, latency_ms=1),)
