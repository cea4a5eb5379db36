"""Normalization and matching of source URLs."""

import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import unquote

from pytest_golden.core.text import normalize_text

_ORIGIN = re.compile(r"(?:[a-z][a-z\d+.-]*:)?//(?:[^/?#]*@)?(?P<host>[^/?#]*?)(?::\d*)?(?=[/?#]|$)")


@dataclass(frozen=True, slots=True)
class SourceUrl:
    """A normalized source, without scheme, credentials, port and `utm_` parameters."""

    # The host, if any, followed by the path segments.
    segments: tuple[str, ...]
    has_host: bool
    query: frozenset[str]
    fragment: str

    @classmethod
    def from_string(cls, source: str) -> Self:
        """Parse `source`, which is a URL, a path, an id or a title."""
        path = normalize_text(source).replace("\\", "/")
        host = query = fragment = ""
        if origin := _ORIGIN.match(path):
            host = origin["host"]
            path = path[origin.end() :]
        if origin or " " not in path:  # in a title, ? and # are not delimiters
            path, _, fragment = path.partition("#")
            path, _, query = path.partition("?")
        segments = f"{host}/{path}".lstrip("/").removeprefix("www.").split("/")
        return cls(
            segments=tuple(
                normalize_text(unquote(segment)) for segment in segments if segment not in ("", ".")
            ),
            has_host=bool(host),
            query=frozenset(
                unquote(parameter)
                for parameter in query.split("&")
                if parameter and not parameter.startswith("utm_")
            ),
            fragment=normalize_text(unquote(fragment)),
        )

    def matches_source(self, source: Self) -> bool:
        """Return whether this expected source is `source` or a directory that contains it."""
        if not self.query <= source.query or self.fragment not in ("", source.fragment):
            return False
        expected, actual = self.segments, source.segments
        if not self.has_host:
            return any(
                actual[offset : offset + len(expected)] == expected for offset in range(len(actual))
            )
        # A target may omit the host from the URL of a page on the same site.
        prefixes = [expected] if source.has_host else [expected, expected[1:]]
        return any(prefix and actual[: len(prefix)] == prefix for prefix in prefixes)

    def is_same_page(self, other: Self) -> bool:
        """Return whether `other` has the same path and a query that does not conflict.

        Queries conflict if neither is a subset of the other, as with `?id=1` and `?id=2`.
        """
        if not (self.query <= other.query or other.query <= self.query):
            return False
        if self.has_host == other.has_host or self.segments == other.segments:
            return self.segments == other.segments
        absolute_url, relative_url = (self, other) if self.has_host else (other, self)
        return absolute_url.segments[1:] == relative_url.segments
