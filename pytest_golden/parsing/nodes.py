"""Value types that record source lines and quoting, and the limits that all readers share."""

import json
import re
from collections.abc import Iterable
from typing import Any, Self

from pytest_golden.core.errors import ErrorCode
from pytest_golden.core.text import map_text

MAX_FILE_BYTES = 50_000_000
MAX_NESTING_DEPTH = 50
_JSON_SCALAR = re.compile(r"true|false|null|-?(0|[1-9]\d{0,17})(\.\d+)?", re.ASCII)


# The line or row number of a table row, and its cell texts by 1-based column number.
type Row = tuple[int, dict[int, str]]


class ParseError(Exception):
    """An error at `line`. The message is a predicate, to follow a subject such as "the file"."""

    def __init__(self, line: int, message: str, code: ErrorCode = ErrorCode.SYNTAX_ERROR) -> None:
        super().__init__(message)
        self.code = code
        self.line = line

    @classmethod
    def from_os_error(cls, error: OSError) -> Self:
        return cls(0, f"cannot be read: {error.strerror}", ErrorCode.UNREADABLE_FILE)

    @classmethod
    def from_duplicate_key(cls, key: str, line: int, previous_line: int) -> Self:
        message = f"repeats the key {key!r} of line {previous_line}; keep one"
        return cls(line, message, ErrorCode.DUPLICATE)


class UnquotedScalar(str):
    """A scalar without quotes, which `resolve_scalars` may convert to a number, boolean or null."""

    __slots__ = ()


class JsonLiteral(UnquotedScalar):
    """The source text of a JSON number, boolean or null."""

    __slots__ = ()


class LocatedDict(dict[str, Any]):
    """A dict whose `lines` maps each key to its source line."""

    __slots__ = ("lines",)
    lines: dict[str | int, int]

    @property
    def first_line(self) -> int:
        return min(self.lines.values(), default=1)

    def set_entry(self, key: str, value: Any, line: int) -> None:
        self[key] = value
        self.lines[key] = line


class LocatedList(list[Any]):
    """A list whose `lines` maps each index to its source line."""

    __slots__ = ("lines",)
    lines: dict[str | int, int]

    def append_entry(self, value: Any, line: int) -> None:
        self.lines[len(self)] = line
        self.append(value)

    def iter_entries(self) -> Iterable[tuple[int, Any]]:
        """Return the elements as (line, value) pairs."""
        return zip(self.lines.values(), self, strict=True)


def create_located_dict(entries: dict[str, Any], lines: dict[str | int, int]) -> LocatedDict:
    mapping = LocatedDict(entries)
    mapping.lines = lines
    return mapping


def create_located_list(entries: Iterable[tuple[int, Any]]) -> LocatedList:
    """Build a list from the (line, value) pairs in `entries`."""
    sequence = LocatedList()
    sequence.lines = {}
    for line, value in entries:
        sequence.append_entry(value, line)
    return sequence


def attach_line(value: Any, line: int) -> Any:
    """Return a deep copy of `value` in which every element is located at `line`."""
    if isinstance(value, dict):
        entries = {key: attach_line(child, line) for key, child in value.items()}
        return create_located_dict(entries, dict.fromkeys(entries, line))
    if isinstance(value, list):
        return create_located_list((line, attach_line(child, line)) for child in value)
    return value


def resolve_scalars(value: Any) -> Any:
    """Convert the unquoted scalars in `value` to their JSON types.

    `no`, `007` and `12:30` are not JSON, so they remain strings.
    """
    return map_text(value, _resolve_scalar, include_keys=False)


def validate_file_size(size_bytes: int) -> None:
    if size_bytes > MAX_FILE_BYTES:
        message = "is over the limit of 50 MB; split it into several files"
        raise ParseError(1, message, ErrorCode.LIMIT_EXCEEDED)


def ensure_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _resolve_scalar(text: str) -> object:
    is_json = isinstance(text, UnquotedScalar) and _JSON_SCALAR.fullmatch(text)
    return json.loads(text) if is_json or isinstance(text, JsonLiteral) else str(text)
