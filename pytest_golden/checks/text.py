"""The phrase and pattern checks on an answer's text."""

from collections.abc import Iterator

from pytest_golden.checks.base import CheckContext, CheckType
from pytest_golden.core.errors import ErrorCode, MeasurementError
from pytest_golden.core.patterns import REGEX_TIMEOUT_SECONDS, search_regex
from pytest_golden.core.phrases import NormalizedText
from pytest_golden.models.answers import Answer
from pytest_golden.models.expectations import Expected
from pytest_golden.models.phrases import (
    AnyOf,
    AnyPattern,
    JsPattern,
    LiteralText,
    Phrase,
    Word,
    format_pattern,
    format_phrase,
)
from pytest_golden.models.results import Check
lazy from pytest_golden.core.patterns import search_javascript_regex

TEXT_CHECK_KEYS = frozenset({"must_include", "must_not_include", "must_match", "must_not_match"})


class TextCheck(CheckType):
    """Check the phrases and patterns, and that the answer is not empty."""

    def check_answer(self, arguments: Expected, context: CheckContext) -> Iterator[Check]:
        return check_text(arguments, context.answer, context.text)


def check_text(expected: Expected, answer: Answer, text: NormalizedText) -> Iterator[Check]:
    """Check the phrases of `expected` in the normalized `text`, and its patterns in `answer`."""
    if not text.normalized and not _is_empty_text_allowed(expected, answer):
        # Otherwise an empty answer would pass every item that has only negative checks.
        yield Check(name="answer", passed=False, reason="the answer is empty")
    for phrase in expected.must_include:
        match = _find_phrase(phrase, text)
        reason = f"found {format_phrase(match)}" if match else f"missing {format_phrase(phrase)}"
        yield Check(name="must_include", passed=bool(match), reason=reason)
    for phrase in expected.must_not_include:
        match = _find_phrase(phrase, text)
        reason = (
            f"has forbidden {format_phrase(match)}" if match else f"free of {format_phrase(phrase)}"
        )
        yield Check(name="must_not_include", passed=not match, reason=reason)
    for pattern in expected.must_match:
        is_match = matches_pattern(pattern, answer.text)
        reason = f"{'matches' if is_match else 'does not match'} {format_pattern(pattern)}"
        yield Check(name="must_match", passed=is_match, reason=reason)
    for pattern in expected.must_not_match:
        is_match = matches_pattern(pattern, answer.text)
        reason = f"{'matches forbidden' if is_match else 'free of'} {format_pattern(pattern)}"
        yield Check(name="must_not_match", passed=not is_match, reason=reason)


def matches_pattern(pattern: AnyPattern, text: str) -> bool:
    """Return whether `pattern` occurs in `text`. Raises MeasurementError on a regex timeout."""
    if isinstance(pattern, LiteralText):
        return pattern.literal in text
    try:
        if isinstance(pattern, JsPattern):
            return search_javascript_regex(pattern.js, text, REGEX_TIMEOUT_SECONDS)
        return search_regex(pattern, text)
    except TimeoutError:
        raise MeasurementError(
            f"{format_pattern(pattern)} exceeded the timeout of {REGEX_TIMEOUT_SECONDS} s",
            ErrorCode.TIMEOUT,
        ) from None


def _is_empty_text_allowed(expected: Expected, answer: Answer) -> bool:
    """Return whether `expected` checks the state, or checks tool calls that `answer` has."""
    has_tool_checks = expected.json or (expected.tools and expected.tools.called)
    return bool(expected.state or (answer.tool_calls and has_tool_checks))


def _find_phrase(phrase: Phrase, text: NormalizedText) -> Phrase | None:
    """Return `phrase`, or its first alternative, that occurs in `text`."""
    if isinstance(phrase, AnyOf):
        return next((term for term in phrase.any if _find_phrase(term, text)), None)
    if isinstance(phrase, Word):
        is_match = text.contains_phrase(phrase.word, requires_word_boundary=True)
    else:
        is_match = text.contains_phrase(phrase)
    return phrase if is_match else None
