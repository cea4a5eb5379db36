"""Collection of all errors in the input, each with its location and its code."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.parsing.nodes import LocatedDict, LocatedList, ParseError
from pytest_golden.parsing.yaml_reader import read_yaml

type KeyPath = tuple[str | int, ...]


class Diagnostic(NamedTuple):
    # A file, or the name of an option or an environment variable.
    source: Path | str
    # 0 if the error has no line.
    line: int
    message: str
    code: ErrorCode

    @property
    def source_name(self) -> str:
        return format_location(self.source) if isinstance(self.source, Path) else self.source

    @property
    def location(self) -> str:
        return f"{self.source_name}:{self.line}" if self.line else self.source_name

    def __str__(self) -> str:
        return f"{self.location}: {self.message}"


class DiagnosticError(InputError):
    """All errors in the input. Its code is that of the first."""

    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        super().__init__("\n".join(map(str, diagnostics)), diagnostics[0].code)
        self.diagnostics = diagnostics


class DiagnosticCollector:
    """A set of diagnostics, so that one pass over the input reports all of its errors."""

    def __init__(self) -> None:
        self._diagnostics: set[Diagnostic] = set()

    def add(
        self,
        source: Path | str,
        line: int,
        message: str,
        code: ErrorCode = ErrorCode.INVALID_VALUE,
    ) -> None:
        self._diagnostics.add(Diagnostic(source, line, message, code))

    def add_parse_error(self, path: Path, error: ParseError) -> None:
        self.add(path, error.line, f"the file {error}", error.code)

    def add_diagnostics(self, diagnostics: Iterable[Diagnostic]) -> None:
        self._diagnostics.update(diagnostics)

    def read_yaml(self, path: Path, *, empty_value: object) -> Any:
        """Return the content of the YAML file `path`, or None if it cannot be parsed.

        The content of a file without a document is `empty_value`.
        """
        try:
            content, errors = read_yaml(path)
            content = empty_value if content is None else content
        except ParseError as error:
            content, errors = None, [error]
        for parse_error in errors:
            self.add_parse_error(path, parse_error)
        return content

    def get_sorted_diagnostics(self) -> list[Diagnostic]:
        """Return the diagnostics sorted by source and line."""
        return sorted(
            self._diagnostics,
            key=lambda diagnostic: (diagnostic.source_name, diagnostic.line, diagnostic.message),
        )

    def format_lines(self) -> list[str]:
        return list(map(str, self.get_sorted_diagnostics()))

    def raise_on_errors(self) -> None:
        if self._diagnostics:
            raise DiagnosticError(self.get_sorted_diagnostics())


def format_location(path: Path, line: int = 0) -> str:
    """Return `path:line`, with `path` relative to the working directory if it is below it."""
    name = os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
    return f"{name}:{line}" if line else name


def find_line(content: object, key_path: KeyPath, default_line: int) -> int:
    """Return the line of the deepest element of `key_path` that exists in `content`."""
    line = default_line
    for key in key_path:
        if isinstance(content, LocatedDict | LocatedList) and key in content.lines:
            line, content = content.lines[key], content[key]  # type: ignore[index]
    return line
