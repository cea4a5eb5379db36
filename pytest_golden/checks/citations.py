"""Detection of the links and source citations in an answer's text."""

import re

from pytest_golden.core.phrases import NormalizedText
from pytest_golden.core.urls import SourceUrl

_MARKDOWN_LINK_PATTERN = re.compile(
    r"\]\(\s*+<?(https?://(?:[^\s()<>]|\([^\s()<>]*+\))++)", re.IGNORECASE
)
_URL_TOKEN_PATTERN = re.compile(r"[^\s<>()\[\]{}\"'`*|,;、。「」『』【】]+")
# Finds a URL that directly follows a label's colon, or text in a script without spaces.
_ASCII_URL_TOKEN_PATTERN = re.compile(r"(?:https?://[^\s/]*+)?[\w.~%/?=&#-]+", re.ASCII)
_SURROUNDING_PUNCTUATION = ".:!?_~"
_DATE_PREFIX_PATTERN = re.compile(r"^\d{4}-\d\d-\d\d[-_]")
_SLUG_WORD_PATTERN = re.compile(r"[^-_ ]+")
# A single word is too common to count as a citation.
_MIN_NAME_WORD_COUNT = 2


def find_links(text: str) -> list[SourceUrl]:
    """Return the http(s) URLs of the Markdown links in `text`, including duplicates."""
    return [SourceUrl.from_string(url) for url in _MARKDOWN_LINK_PATTERN.findall(text)]


def is_source_cited(text: NormalizedText, source: SourceUrl) -> bool:
    """Return whether `text` contains the URL or the name of `source`."""
    tokens = {
        token.strip(_SURROUNDING_PUNCTUATION)
        for pattern in (_URL_TOKEN_PATTERN, _ASCII_URL_TOKEN_PATTERN)
        for token in pattern.findall(text.normalized)
    }
    return _has_source_url(tokens, source) or _has_source_name(text, tokens, source)


def _has_source_url(tokens: set[str], source: SourceUrl) -> bool:
    # A word without a slash is not a path: "pricing" does not cite example.com/pricing.
    urls = (token for token in tokens if "/" in token or len(source.segments) == 1)
    candidate_urls = (url for url in urls if source.segments[-1] in url or "%" in url)
    return any(source.matches_source(SourceUrl.from_string(url)) for url in candidate_urls)


def _has_source_name(text: NormalizedText, tokens: set[str], source: SourceUrl) -> bool:
    """Return whether `text` names `source`, as "cache rules" names `2026-03-12-cache-rules`."""
    slug = source.segments[-1]
    name = _DATE_PREFIX_PATTERN.sub("", slug)
    words = _SLUG_WORD_PATTERN.findall(name)
    if len(words) < _MIN_NAME_WORD_COUNT or source.query or source.fragment:
        return False
    if slug in tokens or name in tokens:
        return True
    return text.contains_phrase(" ".join(words), requires_word_boundary=True)
