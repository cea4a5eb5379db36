"""Sanitization, normalization and formatting of text."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import regex

# Control characters except tab and line feed, bidirectional controls, and XML noncharacters.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_HOMOGLYPHS = {
    **dict.fromkeys("‘’‚‛ʼ", "'"),
    **dict.fromkeys("“”„‟", '"'),
    **dict.fromkeys("‐‒–−", "-"),
    "i\u0307": "i",  # the case folding of the Turkish İ
}


def map_text(value: Any, transform: Callable[[str], object], *, include_keys: bool = True) -> Any:
    """Apply `transform` to each string in the JSON data `value`; to keys if `include_keys`."""
    if isinstance(value, str):
        return transform(value)
    if isinstance(value, dict):
        return {
            map_text(key, transform) if include_keys else key: map_text(
                child, transform, include_keys=include_keys
            )
            for key, child in value.items()
        }
    if isinstance(value, list | tuple):
        return [map_text(child, transform, include_keys=include_keys) for child in value]
    return value


def sanitize_unicode(value: Any) -> Any:
    """Replace NUL and lone surrogates in `value`, which PostgreSQL, XML and xdist reject."""
    return map_text(value, _sanitize_string)


def normalize_text(text: str) -> str:
    """Normalize the case, whitespace, invisible characters and homoglyphs of `text`."""
    if text.isascii():
        text = text.lower()
    else:
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
        text = unicodedata.normalize("NFKC", text.casefold())
        for homoglyph, replacement in _HOMOGLYPHS.items():
            text = text.replace(homoglyph, replacement)
    return " ".join(text.split())


def truncate_line(text: str, width: int) -> str:
    """Return `text` as one line of at most `width` characters.

    Redact `text` first, because a truncated secret no longer matches.
    """
    line = " ".join(text.split(maxsplit=width)[:width])
    return line if len(line) <= width else line[: width - 1] + "…"


def escape_controls(text: str) -> str:
    """Escape the characters in `text` that control a terminal or are invalid in XML."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def format_count(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def format_truncated_list(names: Sequence[str], max_count: int = 10) -> str:
    """Join the first `max_count` of `names`, and append the number of omitted names."""
    suffix = f" and {len(names) - max_count} more" if len(names) > max_count else ""
    return ", ".join(names[:max_count]) + suffix


def format_table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return one line for each of `rows`, with left-aligned columns."""
    widths = [max(map(_get_display_width, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(_pad_cell, row, widths, strict=True)).rstrip() for row in rows]


def format_suggestion(name: str, valid_names: Sequence[str]) -> str:
    """Return a hint with the valid name closest to `name`, or else with all valid names."""
    if matches := difflib.get_close_matches(name.lower(), valid_names, n=1):
        return f"did you mean {matches[0]!r}?"
    return f"use one of: {', '.join(valid_names)}"


def _sanitize_string(text: str) -> str:
    # The UTF-16 round trip rejoins a surrogate pair that a server split across two JSON deltas.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", "\ufffd")


def _pad_cell(cell: str, width: int) -> str:
    return cell + " " * (width - _get_display_width(cell))


def _get_display_width(text: str) -> int:
    if text.isascii():
        return len(text)
    wide_count = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    combining_count = sum(unicodedata.category(character) == "Mn" for character in text)
    return len(text) + wide_count - combining_count
