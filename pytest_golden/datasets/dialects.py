"""Detection of a set file's dialect, and conversion of its content to the native format."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NamedTuple

from pytest_golden.core.errors import ErrorCode
from pytest_golden.datasets.formats.ask_ai import convert_ask_ai, is_ask_ai
from pytest_golden.datasets.formats.carve import convert_carve, is_carve
from pytest_golden.datasets.tables import convert_table
from pytest_golden.parsing.diagnostics import DiagnosticCollector
from pytest_golden.parsing.files import find_records
from pytest_golden.parsing.nodes import LocatedDict, create_located_dict
from pytest_golden.parsing.table_reader import Table


class Dialect(NamedTuple):
    """Another tool's file format that loads without `goldeneval import`."""

    matches_content: Callable[[Any], bool]
    convert_content: Callable[[Any, Path, DiagnosticCollector], LocatedDict]


_DIALECTS = (Dialect(is_ask_ai, convert_ask_ai), Dialect(is_carve, convert_carve))


def find_dialect(content: Any) -> Dialect | None:
    return next((dialect for dialect in _DIALECTS if dialect.matches_content(content)), None)


def convert_to_native_format(
    content: Any, path: Path, diagnostics: DiagnosticCollector, custom_checks: Collection[str] = ()
) -> LocatedDict | None:
    """Return `content` as a mapping with the key `items`, or None after adding to `diagnostics`."""
    if isinstance(content, Table):
        return convert_table(content, path, diagnostics, custom_checks)
    if dialect := find_dialect(content):
        return dialect.convert_content(content, path, diagnostics)
    if is_promptfoo(content) or _is_deepeval(content):
        format_name = "promptfoo tests" if is_promptfoo(content) else "DeepEval goldens"
        message = f"the file contains {format_name}; convert it with `goldeneval import`"
        diagnostics.add(path, 1, message, ErrorCode.UNSUPPORTED_FORMAT)
        return None
    if content is None or isinstance(content, LocatedDict):
        return content
    return create_located_dict({"items": content}, {})


def is_promptfoo(content: Any) -> bool:
    if isinstance(content, Table):
        return any(heading.startswith("__expected") for heading in content.header)
    if isinstance(content, dict):
        return "tests" in content and "items" not in content
    return any("assert" in test and "id" not in test for test in find_records(content))


def _is_deepeval(content: Any) -> bool:
    records = find_records(content, "goldens")
    return any({"input", "expected_output"} <= record.keys() for record in records)
