"""Selection of a reader by file suffix, and extraction of records from the parsed content."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from pytest_golden.core.errors import ErrorCode
from pytest_golden.parsing.diagnostics import DiagnosticCollector
from pytest_golden.parsing.json_reader import read_located_json
from pytest_golden.parsing.nodes import (
    LocatedDict,
    LocatedList,
    ParseError,
    create_located_dict,
    create_located_list,
    validate_file_size,
)
from pytest_golden.parsing.table_reader import Table, normalize_column_name, read_table

YAML_SUFFIXES = (".yaml", ".yml")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
SUPPORTED_SUFFIXES = (*YAML_SUFFIXES, *_JSON_SUFFIXES, *TABLE_SUFFIXES)
UNSUPPORTED_SPREADSHEET_SUFFIXES = (".xls", ".xlsm", ".xlsb", ".ods", ".numbers")
_COMMON_COLUMN_NAMES = ("id", "question", "answer", "reference", "label")


def read_content(
    path: Path, diagnostics: DiagnosticCollector, column_names: Collection[str] = ()
) -> Any:
    """Return the located content of `path`, or None after adding to `diagnostics`.

    `column_names` identify the header row of a table.
    """
    suffix = path.suffix.lower()
    try:
        validate_file_size(path.stat().st_size)
        if suffix in UNSUPPORTED_SPREADSHEET_SUFFIXES:
            message = f"has the unsupported format {suffix}; save it as xlsx or CSV"
            raise ParseError(0, message, ErrorCode.UNSUPPORTED_FORMAT)
        if suffix in TABLE_SUFFIXES:
            return read_table(path, diagnostics, {*column_names, *_COMMON_COLUMN_NAMES})
    except OSError as error:
        diagnostics.add_parse_error(path, ParseError.from_os_error(error))
        return None
    except ParseError as error:
        diagnostics.add_parse_error(path, error)
        return None
    if suffix not in _JSON_SUFFIXES:
        return diagnostics.read_yaml(path, empty_value=create_located_list([]))
    values = read_located_json(path, diagnostics)
    if values and len(values) == 1 and (suffix == ".json" or isinstance(values[0], list)):
        return create_located_list([]) if values[0] is None else values[0]
    return values


def read_records(path: Path, diagnostics: DiagnosticCollector) -> list[LocatedDict]:
    """Return the table rows or list entries in `path`, with every scalar as its source text."""
    content = read_content(path, diagnostics)
    if isinstance(content, Table):
        return [_normalize_column_names(row) for row in content]
    return [] if content is None else validate_records(content, path, diagnostics)


def find_records(content: object, key: str | None = None) -> list[dict[str, Any]]:
    """Return the mappings in the list `content`, or in `content[key]` if `content` is a mapping.

    Format detection uses this, so other values are ignored and not reported.
    """
    entries = content.get(key) if isinstance(content, dict) else content
    if not isinstance(entries, list):
        return []
    return [entry for entry in entries if isinstance(entry, dict)]


def validate_records(
    content: object, path: Path, diagnostics: DiagnosticCollector
) -> list[LocatedDict]:
    """Return the mappings in the list `content`, and add a diagnostic for any other value."""
    if not isinstance(content, LocatedList):
        diagnostics.add(path, 1, "the file must contain a list of records")
        return []
    for line, entry in content.iter_entries():
        if not isinstance(entry, LocatedDict):
            diagnostics.add(path, line, "each entry of the list must be a mapping")
    return [entry for entry in content if isinstance(entry, LocatedDict)]


def _normalize_column_names(row: LocatedDict) -> LocatedDict:
    normalized_row = create_located_dict({}, {})
    for heading, cell in row.items():
        normalized_row.set_entry(normalize_column_name(heading), cell, row.lines[heading])
    return normalized_row
