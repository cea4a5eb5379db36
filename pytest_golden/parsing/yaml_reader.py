"""A YAML reader that keeps scalars as strings and records the line of every value."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from pytest_golden.core.errors import ErrorCode
from pytest_golden.parsing.nodes import (
    MAX_NESTING_DEPTH,
    LocatedDict,
    LocatedList,
    ParseError,
    UnquotedScalar,
    create_located_dict,
    create_located_list,
    ensure_list,
    validate_file_size,
)

MAX_VALUE_COUNT = 2_000_000
_MERGE_KEY = "<<"
_DEFAULT_HINT = "check the indentation, and put quotes around text that contains : # [ { or *"
_HINTS_BY_PATTERN = {
    rb"(?m)^```": "remove the ``` lines around it",
    rb"(?m)(^ *|[:-])\xc2\xa0": "replace the no-break space on this line or the one above",
    rb"\t.*\Z": "indent with spaces, not tabs",
}


class _Anchor(NamedTuple):
    value: Any
    value_count: int
    height: int


def read_yaml(path: Path) -> tuple[Any, list[ParseError]]:
    """Read the file `path` and parse it with `parse_yaml`."""
    try:
        validate_file_size(path.stat().st_size)
        return parse_yaml(path.read_bytes())
    except OSError as error:
        raise ParseError.from_os_error(error) from None


def parse_yaml(content: bytes) -> tuple[Any, list[ParseError]]:
    """Return the single document in `content` and its duplicate key errors.

    Raise `ParseError` for any other error.
    """
    try:
        builder = _DocumentBuilder(yaml.parse(content, Loader=yaml.CBaseLoader))
        return builder.build_document(), builder.duplicate_key_errors
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        message = f"is not plain UTF-8 text ({error.reason}); save it as UTF-8"
        raise ParseError(line, message, ErrorCode.UNSUPPORTED_FORMAT) from None
    except yaml.MarkedYAMLError as error:
        raise _convert_syntax_error(error, content) from None


class _DocumentBuilder:
    """A builder that consumes parser events, so that it can stop as soon as a limit is exceeded."""

    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, _Anchor] = {}
        self._value_count = 0
        self._max_depth = 0
        self.duplicate_key_errors: list[ParseError] = []

    def build_document(self) -> Any:
        documents = [
            (_get_line(event), self._build_value(next(self._events), 0))
            for event in self._events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
        documents = [(line, value) for line, value in documents if value is not None]
        if len(documents) > 1:
            raise ParseError(documents[1][0], "has a second document; remove the --- line")
        return documents[0][1] if documents else None

    def _build_value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._resolve_alias(event, depth)
        if event.tag and event.tag.startswith("!"):
            raise ParseError(_get_line(event), "has text that starts with !; put it in quotes")
        if event.anchor:
            return self._build_anchored_node(event, depth)
        return self._build_node(event, depth)

    def _build_node(self, event: Any, depth: int) -> Any:
        self._enforce_limits(event, 1, depth)
        if isinstance(event, yaml.ScalarEvent):
            return event.value if event.style else UnquotedScalar(event.value) or None
        if isinstance(event, yaml.SequenceStartEvent):
            return self._build_sequence(depth + 1)
        return self._build_mapping(depth + 1)

    def _build_anchored_node(self, event: Any, depth: int) -> Any:
        """Build the node and record its size and height, which each alias adds to the totals."""
        previous_value_count = self._value_count
        previous_max_depth = self._max_depth
        self._max_depth = 0
        value = self._build_node(event, depth)
        self._anchors[event.anchor] = _Anchor(
            value, self._value_count - previous_value_count, self._max_depth - depth
        )
        self._max_depth = max(self._max_depth, previous_max_depth)
        return value

    def _resolve_alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise ParseError(
                _get_line(event),
                "refers to an anchor that is not defined; put text that starts with * in quotes",
            )
        anchor = self._anchors[event.anchor]
        self._enforce_limits(event, anchor.value_count, depth + anchor.height)
        return anchor.value

    def _enforce_limits(self, event: Any, added_value_count: int, depth: int) -> None:
        """Update the value count and the maximum depth, and raise if either exceeds its limit."""
        self._value_count += added_value_count
        if depth > self._max_depth:
            self._max_depth = depth
        if depth > MAX_NESTING_DEPTH:
            message = f"is nested deeper than the limit of {MAX_NESTING_DEPTH} levels"
            raise ParseError(_get_line(event), message, ErrorCode.LIMIT_EXCEEDED)
        if self._value_count > MAX_VALUE_COUNT:
            message = f"is over the limit of {MAX_VALUE_COUNT:,} values, with aliases expanded"
            raise ParseError(_get_line(event), message, ErrorCode.LIMIT_EXCEEDED)

    def _build_sequence(self, depth: int) -> LocatedList:
        sequence = create_located_list(())
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            # `append_entry`, inlined for speed.
            sequence.lines[len(sequence)] = _get_line(event)
            sequence.append(self._build_value(event, depth))
        return sequence

    def _build_mapping(self, depth: int) -> LocatedDict:
        mapping = create_located_dict({}, {})
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            line = _get_line(event)
            if not isinstance(event, yaml.ScalarEvent):
                message = "has a key that is not text; put text that starts with { or [ in quotes"
                raise ParseError(line, message)
            key = event.value
            value = self._build_value(next(self._events), depth)
            if key in mapping:
                error = ParseError.from_duplicate_key(key, line, mapping.lines[key])
                self.duplicate_key_errors.append(error)
            # `set_entry`, inlined for speed.
            mapping[key] = value
            mapping.lines[key] = line
        return _apply_merge_key(mapping) if _MERGE_KEY in mapping else mapping


def _convert_syntax_error(error: yaml.MarkedYAMLError, content: bytes) -> ParseError:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    reason = error.problem
    if error.context_mark and error.context_mark.line + 1 != line:
        reason = f"{reason}, {error.context} that starts on line {error.context_mark.line + 1}"
    # The parser often reports the line after the invalid one.
    excerpt = b"\n".join(content.splitlines()[max(line - 2, 0) : line])
    hints = (hint for pattern, hint in _HINTS_BY_PATTERN.items() if re.search(pattern, excerpt))
    return ParseError(line, f"is not valid YAML ({reason}); {next(hints, _DEFAULT_HINT)}")


def _apply_merge_key(mapping: LocatedDict) -> LocatedDict:
    for source in ensure_list(mapping.pop(_MERGE_KEY)):
        if not isinstance(source, LocatedDict):
            raise ParseError(mapping.lines[_MERGE_KEY], "has a << value that is not a mapping")
        mapping = create_located_dict(source | mapping, source.lines | mapping.lines)
    return mapping


def _get_line(event: Any) -> int:
    return int(event.start_mark.line) + 1
