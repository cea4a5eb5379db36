"""Word-level diff of two answers, which ignores differences in whitespace."""

from typing import NamedTuple

import regex
from rapidfuzz.distance import Levenshtein

# Scripts without spaces between words are compared character by character.
_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_TOKEN_PATTERN = regex.compile(rf"(?V1)[\w--[{_UNSPACED_SCRIPTS}]]+\s*|\X\s*")


class DiffSegment(NamedTuple):
    text: str
    is_changed: bool


def diff_words(
    old_text: str, new_text: str, *, is_truncated: bool = False
) -> tuple[list[DiffSegment], list[DiffSegment]]:
    """Split `old_text` and `new_text` into segments that concatenate to the original texts.

    If `is_truncated`, the texts end at different words, so nothing after the last match is marked.
    """
    old_tokens = _TOKEN_PATTERN.findall(old_text)
    new_tokens = _TOKEN_PATTERN.findall(new_text)
    # The final ellipses of truncated texts must not count as a match.
    end_index = -1 if is_truncated else None
    old_words = [token.rstrip() for token in old_tokens[:end_index]]
    new_words = [token.rstrip() for token in new_tokens[:end_index]]
    opcodes = list(Levenshtein.opcodes(old_words, new_words))
    while is_truncated and opcodes and opcodes[-1].tag != "equal":
        opcodes.pop()
    old_segments: list[DiffSegment] = []
    new_segments: list[DiffSegment] = []
    for opcode in opcodes:
        is_changed = opcode.tag != "equal"
        old_segments += _build_segments(old_tokens[opcode.src_start : opcode.src_end], is_changed)
        new_segments += _build_segments(new_tokens[opcode.dest_start : opcode.dest_end], is_changed)
    for segments, text in ((old_segments, old_text), (new_segments, new_text)):
        remainder = text[sum(len(segment.text) for segment in segments) :]
        segments += _build_segments([remainder], is_changed=False)
    return old_segments, new_segments


def diff_previews(
    old_preview: str, new_preview: str
) -> tuple[list[DiffSegment], list[DiffSegment]]:
    """Diff two answer previews, which end in an ellipsis if they are truncated."""
    is_truncated = old_preview.endswith("…") and new_preview.endswith("…")
    return diff_words(old_preview, new_preview, is_truncated=is_truncated)


def _build_segments(tokens: list[str], is_changed: bool) -> list[DiffSegment]:
    """Join `tokens` into non-empty segments. Trailing whitespace is never marked as changed."""
    text = "".join(tokens)
    changed_text = text.rstrip() if is_changed else ""
    segments = (DiffSegment(changed_text, True), DiffSegment(text[len(changed_text) :], False))
    return [segment for segment in segments if segment.text]
