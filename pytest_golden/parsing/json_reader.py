"""Readers for JSON and JSON Lines, with line numbers for top-level values or for all values."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pytest_golden.core.errors import ErrorCode
from pytest_golden.parsing.diagnostics import DiagnosticCollector
from pytest_golden.parsing.nodes import (
    MAX_NESTING_DEPTH,
    JsonLiteral,
    LocatedList,
    ParseError,
    create_located_dict,
    create_located_list,
)

MAX_JSON_FILE_BYTES = 500_000_000
_MAX_NUMBER_CHARS = 100
_MAX_EXCERPT_CHARS = 80
_VALUE_START = re.compile(r"\S")
# In valid JSON, matches each key, scalar and opening bracket. A token must end exactly where the
# decoder ends it, because top-level scalars need no separator: `nullnull` is two values.
_TOKEN = re.compile(
    r'"[^"\\]*+(?:\\.[^"\\]*+)*+"|[\[{]|true|false|null|NaN|-?Infinity'
    r"|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"
)
_HINTS_BY_PATTERN = {
    r"<<<<<<<": "it has a merge conflict; keep one side",
    r"```": "remove the ``` lines around it",
    r"//|/\*|#": "JSON has no comments; remove this one",
    r"[]}]|,\s*[]}]": "a value is missing, or there is a trailing comma",
    r"['“”]": 'write text in straight double quotes, "like this"',
    r"\xa0": "replace the no-break space on this line",
}


def read_json_values(path: Path, diagnostics: DiagnosticCollector) -> Iterator[tuple[int, Any]]:
    """Yield (line, value) for each top-level value in `path`."""
    with _report_errors(path, diagnostics):
        if path.stat().st_size > MAX_JSON_FILE_BYTES:
            message = "the file is over the limit of 500 MB"
            diagnostics.add(path, 0, message, ErrorCode.LIMIT_EXCEEDED)
            return
        yield from _decode_values(_read_text(path), json.JSONDecoder())


def read_located_json(path: Path, diagnostics: DiagnosticCollector) -> LocatedList | None:
    """Return the top-level values in `path`, or None after adding to `diagnostics`.

    The values have the same types as those of `yaml_reader`.
    """
    decoder = json.JSONDecoder(
        object_pairs_hook=tuple,
        parse_int=_parse_number,
        parse_float=_parse_number,
        parse_constant=lambda _: None,  # data frames export an empty cell as NaN
    )
    with _report_errors(path, diagnostics):
        text = _read_text(path).replace("\r\n", "\n").replace("\r", "\n")
        values = [value for _, value in _decode_values(text, decoder)]
        return _LocatedValueBuilder(text, path, diagnostics).build_list(values, 0)
    return None


class _LocatedValueBuilder:
    """A builder that pairs decoded values with source tokens, as the decoder reports no lines."""

    def __init__(self, text: str, path: Path, diagnostics: DiagnosticCollector) -> None:
        self._token_lines = (
            line
            for line, line_text in enumerate(text.split("\n"), 1)
            for _ in _TOKEN.findall(line_text)
        )
        self._path = path
        self._diagnostics = diagnostics

    def build_list(self, values: list[Any], depth: int) -> LocatedList:
        return create_located_list(
            (next(self._token_lines), self._build_value(value, depth)) for value in values
        )

    def _build_value(self, value: Any, depth: int) -> Any:
        if depth > MAX_NESTING_DEPTH:
            raise RecursionError
        if isinstance(value, list):
            return self.build_list(value, depth + 1)
        if not isinstance(value, tuple):
            return JsonLiteral(json.dumps(value)) if isinstance(value, bool) else value
        mapping = create_located_dict({}, {})
        for key, child in value:
            line = next(self._token_lines)
            next(self._token_lines)  # the first token of `child`
            if key in mapping:
                error = ParseError.from_duplicate_key(key, line, mapping.lines[key])
                self._diagnostics.add_parse_error(self._path, error)
            # Under any other key, null denotes a missing value.
            if key == "equals" and child is None:
                mapping.set_entry(key, JsonLiteral("null"), line)
            else:
                mapping.set_entry(key, self._build_value(child, depth + 1), line)
        return mapping


def _parse_number(text: str) -> JsonLiteral:
    if len(text) > _MAX_NUMBER_CHARS:
        raise ValueError(text)
    return JsonLiteral(text)


def _read_text(path: Path) -> str:
    content = path.read_bytes()
    return content.decode(json.detect_encoding(content))


@contextmanager
def _report_errors(path: Path, diagnostics: DiagnosticCollector) -> Iterator[None]:
    """Suppress the errors of reading and decoding `path`, and add them to `diagnostics`."""
    try:
        yield
    except OSError as error:
        diagnostics.add_parse_error(path, ParseError.from_os_error(error))
    except UnicodeDecodeError:
        message = "the file is not UTF-8 text; save it as UTF-8"
        diagnostics.add(path, 0, message, ErrorCode.UNSUPPORTED_FORMAT)
    except json.JSONDecodeError as error:
        excerpt = error.doc[error.pos : error.pos + _MAX_EXCERPT_CHARS]
        hints = (hint for pattern, hint in _HINTS_BY_PATTERN.items() if re.match(pattern, excerpt))
        message = f"the file is not valid JSON: {next(hints, error.msg)}"
        diagnostics.add(path, error.lineno, message, ErrorCode.SYNTAX_ERROR)
    except RecursionError, ValueError:
        message = "the file is nested too deeply, or contains a number that is too long"
        diagnostics.add(path, 0, message, ErrorCode.LIMIT_EXCEEDED)


def _decode_values(text: str, decoder: json.JSONDecoder) -> Iterator[tuple[int, Any]]:
    line = 1
    start_offset = end_offset = 0
    while match := _VALUE_START.search(text, end_offset):
        line += text.count("\n", start_offset, match.start())
        start_offset = match.start()
        value, end_offset = decoder.raw_decode(text, start_offset)
        yield line, value
