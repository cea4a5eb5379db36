"""Phrase matching on normalized text."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_golden.core.phrases import NormalizedText
from tests.support.hypothesis_settings import deterministic_settings

WORD_LISTS = st.lists(st.text("abcéñöçжд환불進入", min_size=1, max_size=6), min_size=1, max_size=4)


@pytest.mark.parametrize(
    ("phrase", "text", "expected_match"),
    [
        ("14 days", "within **14** DAYS", True),
        ("14 days", "14\u00a0\n da\u200bys", True),
        ("14 days", "１４ days", True),
        ("14 days", "114 days", False),
        ("14 days", "2.14 days", False),
        ("€50", "over €500", False),
        ("€50", "over €50.99", False),
        ("€50", "over €50.", True),
        ("14 days", "114 days, or 14 days", True),
        ("don't", "Don’t", True),
        ("Straße", "STRASSE", True),
        ("my orders", "_My_ `orders`", True),
        ("snake_case", "snakecase", False),
        ("23", "2*3", False),
        ("C*", "abc", False),
    ],
)
def test_phrase_is_matched_against_normalized_text(phrase, text, expected_match):
    assert NormalizedText(text).contains_phrase(phrase) is expected_match


@pytest.mark.parametrize(
    ("text", "expected_match"),
    [("your ID.", True), ("valid", False), ("IDs", False), ("ID를 주세요", True)],
)
def test_whole_word_match_requires_word_boundaries(text, expected_match):
    assert NormalizedText(text).contains_phrase("ID", requires_word_boundary=True) is expected_match


@deterministic_settings
@given(
    WORD_LISTS, st.sampled_from(["NFC", "NFD"]), st.sampled_from([" ", "\n\t", "\u00a0", " \u200b"])
)
def test_match_ignores_case_markup_whitespace_and_unicode_form(words, unicode_form, separator):
    markdown = separator.join(f"**{word.upper()}**" for word in words)
    text = unicodedata.normalize(unicode_form, markdown)
    assert NormalizedText(f"Well: {text}!").contains_phrase(" ".join(words))


@deterministic_settings
@given(st.integers(0, 10**6), st.integers(0, 10**6))
def test_number_matches_only_equal_number(expected, actual):
    assert NormalizedText(f"It takes {actual} days.").contains_phrase(str(expected)) is (
        expected == actual
    )
