"""Detection of contradictory expectations within one item."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from pytest_golden.checks.structured import check_json
from pytest_golden.checks.text import check_text
from pytest_golden.core.errors import MeasurementError
from pytest_golden.core.phrases import NormalizedText
from pytest_golden.models.answers import Answer
from pytest_golden.models.expectations import Expected
from pytest_golden.models.phrases import AnyOf, LiteralText, Word, format_pattern, format_phrase
from pytest_golden.models.results import Check

_CONFLICT_MESSAGE = "is both required and forbidden, so no answer can pass"


def find_contradictions(expected: Expected) -> Iterator[str]:
    """Yield a message for each conflict in `expected`, and if its reference fails its checks."""
    try:
        yield from _find_conflicts(expected)
        if expected.reference and (reasons := "; ".join(_find_reference_failures(expected))):
            yield f"the reference fails the item's own checks: {reasons}"
    except MeasurementError as error:
        yield str(error)


def _find_conflicts(expected: Expected) -> Iterator[str]:
    """Yield a message for each required value that is forbidden or contains a forbidden phrase."""
    forbidden_phrases = Expected(must_not_include=expected.must_not_include)
    if expected.must_not_include:
        for phrase in expected.must_include:
            terms = phrase.any if isinstance(phrase, AnyOf) else [phrase]
            term_texts = [term.word if isinstance(term, Word) else term for term in terms]
            term_failures = [_find_text_failures(forbidden_phrases, text) for text in term_texts]
            if all(term_failures):
                yield f"{format_phrase(phrase)} {_CONFLICT_MESSAGE}: it {term_failures[0][0]}"
    forbidden_literals = [
        pattern.literal for pattern in expected.must_not_match if isinstance(pattern, LiteralText)
    ]
    for pattern in expected.must_match:
        if isinstance(pattern, LiteralText) and pattern.literal.strip():
            has_literal = any(literal in pattern.literal for literal in forbidden_literals)
            has_phrase = bool(_find_text_failures(forbidden_phrases, pattern.literal))
            is_forbidden = has_literal or has_phrase
        else:
            is_forbidden = pattern in expected.must_not_match
        if is_forbidden:
            yield f"{format_pattern(pattern)} {_CONFLICT_MESSAGE}"
    if expected.tools:
        for tool_name in expected.tools.called:
            if tool_name in expected.tools.not_called:
                yield f"the tool {tool_name} {_CONFLICT_MESSAGE}"


def _find_reference_failures(expected: Expected) -> Iterator[str]:
    yield from _find_text_failures(expected, expected.reference)
    for json_check in expected.json:
        # Skip a check that reads an observation, because a reference has none.
        with suppress(MeasurementError):
            yield from _get_failure_reasons(check_json([json_check], Answer(expected.reference)))


def _find_text_failures(expected: Expected, text: str) -> list[str]:
    return _get_failure_reasons(check_text(expected, Answer(text), NormalizedText(text)))


def _get_failure_reasons(checks: Iterable[Check]) -> list[str]:
    return [check.reason for check in checks if check.failed]
