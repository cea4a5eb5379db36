"""The `tools` and `json` checks, on an answer's tool calls and other structured data."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from pytest_golden.checks.base import CheckContext, CheckType, require_observation
from pytest_golden.checks.text import matches_pattern
from pytest_golden.core.errors import MeasurementError
from pytest_golden.core.text import format_truncated_list
from pytest_golden.models.answers import Answer
from pytest_golden.models.expectations import Expected, JsonCheck, Tools
from pytest_golden.models.results import Check
lazy from pytest_golden.checks.json_document import AnswerDocument, ArgumentTypeError
lazy from pytest_golden.core.json_schema import find_schema_violation

# A longer value is omitted, because truncation could split a secret and defeat redaction.
_MAX_DISPLAYED_VALUE_LENGTH = 300


class ToolCheck(CheckType):
    def check_answer(self, arguments: Expected, context: CheckContext) -> Iterator[Check]:
        if arguments.tools:
            yield from check_tools(arguments.tools, context.answer)


class JsonPathCheck(CheckType):
    def check_answer(self, arguments: Expected, context: CheckContext) -> Iterator[Check]:
        if arguments.json:
            yield from check_json(arguments.json, context.answer)


def check_tools(tools: Tools, answer: Answer) -> Iterator[Check]:
    """Yield a check for each name in `tools.called` and `tools.not_called`."""
    tool_calls = require_observation(answer.tool_calls, "tool_calls", "tools")
    called_names = list(dict.fromkeys(tool_call.name for tool_call in tool_calls))
    for name in tools.called:
        is_called = name in called_names
        if is_called:
            reason = f"called {name}"
        else:
            name_list = format_truncated_list(called_names) or "nothing"
            reason = f"did not call {name} (called: {name_list})"
        yield Check(name="tools.called", passed=is_called, reason=reason)
    for name in tools.not_called:
        is_called = name in called_names
        reason = f"called the forbidden tool {name}" if is_called else f"did not call {name}"
        yield Check(name="tools.not_called", passed=not is_called, reason=reason)


def check_json(checks: Sequence[JsonCheck], answer: Answer) -> Iterator[Check]:
    """Evaluate `checks` on `answer`. Raises MeasurementError if a path cannot be evaluated."""
    document = AnswerDocument(answer)
    for check in checks:
        try:
            passed, reason = _evaluate_json_check(check, document)
        except ArgumentTypeError as error:
            passed, reason = False, f"has the wrong type: {error}"
        except MeasurementError as error:
            raise MeasurementError(
                f"json {check.path} cannot be checked: {error}", error.code
            ) from None
        if not passed and document.is_plain_text_query(check.path):
            reason += " (the answer is not JSON)"
        yield Check(name="json", passed=passed, reason=f"{check.path} {reason}")


def _evaluate_json_check(check: JsonCheck, document: AnswerDocument) -> tuple[bool, str]:
    """Return whether `check` passes, and the reason without its leading path."""
    value = document.evaluate_path(check.path)
    is_equality_check = check.matches is None and check.schema is None
    # Any path into plain text evaluates to null, which must not satisfy `equals: null`.
    if value is None and (not is_equality_check or document.is_plain_text_query(check.path)):
        return False, "finds nothing"
    if is_equality_check:
        if _is_json_equal(value, check.equals):
            return True, f"is {_format_value(value)}"
        return False, f"is {_format_value(value)}, not {_format_value(check.equals)}"
    if check.matches is not None:
        text = value if isinstance(value, str) else _serialize_json(value)
        is_match = matches_pattern(check.matches, text)
        verb = "matches" if is_match else "does not match"
        return is_match, f"is {_format_value(value)}, which {verb} /{check.matches}/"
    # `required` and `properties` ignore strings, so plain text would satisfy many schemas.
    if document.is_plain_text_query(check.path):
        return False, "does not fit the schema"
    if violation := find_schema_violation(check.schema or {}, value):
        return False, f"does not fit the schema: {violation}"
    return True, "fits the schema"


def _is_json_equal(actual: Any, expected: Any) -> bool:
    """Compare `actual` and `expected` as JSON values, so that true does not equal 1."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return actual.keys() == expected.keys() and all(
            _is_json_equal(actual[key], expected[key]) for key in expected
        )
    if isinstance(actual, list) and isinstance(expected, list):
        return len(actual) == len(expected) and all(
            map(_is_json_equal, actual, expected, strict=True)
        )
    return isinstance(actual, bool) == isinstance(expected, bool) and bool(actual == expected)


def _serialize_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _format_value(value: object) -> str:
    text = _serialize_json(value)
    if len(text) > _MAX_DISPLAYED_VALUE_LENGTH:
        return f"a value of {len(text):,} characters"
    return text
