"""Phrase matching that ignores case, whitespace and Markdown emphasis."""

import re
from functools import cached_property
from operator import itemgetter

import regex

from pytest_golden.core.text import normalize_text

# Delimiters adjacent to a word on one side, unlike those in `2*3`, `snake_case` and `* bullet`.
# Each alternative has its delimiter before its lookbehind, so that the search skips plain text.
_EMPHASIS = re.compile(
    r"\*(?:\*+|(?<!\d\*)(?=\S)|(?<=\S\*)(?!\d))|``*|~~|_(?:(?<![^\W_]_)_*+|_*+(?![^\W_]))"
)
# In a phrase, only paired delimiters are emphasis: `C*` must not be reduced to `c`.
_EMPHASIS_PAIR = re.compile(r"(?<!\w)(\*{1,3}|_|`|~~)(?=[^\s_])(.+?)(?<=\S)\1(?!\w)")
_INSIDE_NUMBER = regex.compile(r"(?<=\d[.,]?)\d|(?<=\d)[.,]\d")
# Scripts without word separators, or with attached particles, have a boundary at any position.
_LETTER = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"
_INSIDE_WORD = regex.compile(rf"(?<={_LETTER}){_LETTER}", regex.VERSION1)


class NormalizedText:
    """A text that is normalized once and searched for many phrases."""

    def __init__(self, text: str) -> None:
        self.normalized = normalize_text(text)

    @cached_property
    def _plain_text(self) -> str:
        """Return the normalized text without emphasis delimiters."""
        text = _EMPHASIS.sub("", self.normalized)
        return " ".join(text.split()) if "  " in text else text

    def contains_phrase(self, phrase: str, *, requires_word_boundary: bool = False) -> bool:
        """Return whether `phrase` occurs, as complete words if `requires_word_boundary`."""
        phrase = normalize_text(phrase)
        variants = {phrase, _EMPHASIS_PAIR.sub(itemgetter(2), phrase)}
        if any(
            _has_match(self.normalized, variant, requires_word_boundary) for variant in variants
        ):
            return True
        return any(
            _has_match(self._plain_text, variant, requires_word_boundary) for variant in variants
        )


def _has_match(text: str, phrase: str, requires_word_boundary: bool) -> bool:
    start = text.find(phrase)
    while start >= 0:
        if not (
            _is_inside_token(text, start, phrase[0], requires_word_boundary)
            or _is_inside_token(text, start + len(phrase), phrase[-1], requires_word_boundary)
        ):
            return True
        start = text.find(phrase, start + 1)
    return False


def _is_inside_token(
    text: str, offset: int, edge_character: str, requires_word_boundary: bool
) -> bool:
    """Return whether a match that starts or ends at `offset` would split a number or a word."""
    if edge_character.isdigit() and _INSIDE_NUMBER.match(text, offset):
        return True
    return requires_word_boundary and _INSIDE_WORD.match(text, offset) is not None
