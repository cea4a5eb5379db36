"""Tokenization for any script, and order-independent token coverage."""

from functools import cached_property
from itertools import pairwise
from typing import Self

import regex

from pytest_golden.core.text import normalize_text

# Scripts that omit spaces or attach particles to words. One character is too ambiguous to be a
# token, so they are tokenized as bigrams.
_BIGRAM_SCRIPT_CLASS = r"[\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_ALPHANUMERIC_CLASS = r"[\p{L}\p{M}\p{N}]"
_WORD_CLASS = rf"[{_ALPHANUMERIC_CLASS}--\p{{Han}}--{_BIGRAM_SCRIPT_CLASS}]"
_WORD_PATTERN = regex.compile(rf"{_WORD_CLASS}++(?:[._:/#-]++{_WORD_CLASS}++)*+", regex.VERSION1)
_HAN_PATTERN = regex.compile(r"\p{Han}")
_BIGRAM_SEGMENT_PATTERN = regex.compile(
    rf"[{_BIGRAM_SCRIPT_CLASS}&&{_ALPHANUMERIC_CLASS}]+", regex.VERSION1
)
_GRAPHEME_PATTERN = regex.compile(r"\X")
# These separate words, but normalization maps them to ASCII characters that join, as in `a/b`.
_FULLWIDTH_SEPARATOR_PATTERN = regex.compile("[／：＃]")
_SENTENCE_END_PATTERN = regex.compile(r"(?<=[.!?।؟]) |。")


class TokenSet:
    """The distinct tokens of a text: words, Han characters and bigrams."""

    def __init__(self, text: str) -> None:
        self._normalized_text = normalize_text(_FULLWIDTH_SEPARATOR_PATTERN.sub(" ", text))
        self._words = set(_WORD_PATTERN.findall(self._normalized_text))

    @cached_property
    def sentences(self) -> list[str]:
        return list(filter(None, _SENTENCE_END_PATTERN.split(self._normalized_text)))

    def compute_coverage(self, other: Self) -> float:
        """Return the ratio of these tokens that occur in `other`, or 0 if there are no tokens."""
        match_count = len(self._words & other._words)
        match_count += sum(ngram in other._normalized_text for ngram in self._ngrams)
        return match_count / (len(self._words) + len(self._ngrams)) if match_count else 0

    @cached_property
    def _ngrams(self) -> set[str]:
        """Return the tokens without word boundaries, which match as substrings."""
        ngrams = set(_HAN_PATTERN.findall(self._normalized_text))
        for segment in _BIGRAM_SEGMENT_PATTERN.findall(self._normalized_text):
            graphemes = _GRAPHEME_PATTERN.findall(segment)
            bigrams = [first + second for first, second in pairwise(graphemes)]
            ngrams.update(bigrams or [segment])
        return ngrams
