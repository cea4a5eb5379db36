"""Matching of `js` patterns, which carve's `regex` assertions use."""

import pytest

from tests.support.attempts import score_answer


@pytest.mark.parametrize(
    ("pattern", "text", "expected_match"),
    [
        ("hi$", "hi\n", False),
        (r"\d", "１", False),
        (r"\b14\b", "14일", True),
        ("^..$", "😀", True),
        (r"\p{L}", "a", False),
        ("a[^]b", "a\nb", True),
    ],
    ids=[
        "end-anchor",
        "ascii-digit",
        "ascii-word-boundary",
        "utf-16-code-units",
        "no-unicode-property",
        "empty-negated-class",
    ],
)
def test_js_pattern_follows_javascript_semantics(pattern, text, expected_match):
    assert [
        check.passed for check in score_answer({"must_match": {"js": pattern}}, text).checks
    ] == [expected_match]
