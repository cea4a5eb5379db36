"""Conversion of a table whose columns are item keys to the native format."""

from collections.abc import Collection
from pathlib import Path

from pytest_golden.core.errors import ErrorCode
from pytest_golden.core.text import format_suggestion
from pytest_golden.datasets.columns import Column, find_column, get_short_column_names
from pytest_golden.parsing.diagnostics import DiagnosticCollector
from pytest_golden.parsing.nodes import (
    LocatedDict,
    ParseError,
    create_located_dict,
    create_located_list,
)
from pytest_golden.parsing.table_reader import Table, normalize_column_name

# Any other unknown column is an error, because it may be a misnamed check.
_IGNORED_COLUMN_NAMES = (
    "note",
    "notes",
    "comment",
    "comments",
    "remark",
    "remarks",
    "description",
    "author",
    "owner",
    "reviewer",
)


def convert_table(
    table: Table, path: Path, diagnostics: DiagnosticCollector, custom_checks: Collection[str]
) -> LocatedDict | None:
    """Return `table` as a mapping with the key `items`, or None after adding to `diagnostics`."""
    header_line = table.header.first_line
    if not table:
        message = "the set has no items; write a header, and below it a row for each"
        diagnostics.add(path, header_line, message, ErrorCode.MISSING_VALUE)
        return None
    columns = {heading: find_column(heading, custom_checks) for heading in table.header}
    item_keys = {column.keys[0] for column in columns.values() if column}
    if "id" not in item_keys or not item_keys & {"question", "turns"}:
        missing_key = "question" if "id" in item_keys else "id"
        message = (
            f"the table has no {missing_key} column; "
            "add one, or convert the file with `goldeneval import`"
        )
        diagnostics.add(path, header_line, message, ErrorCode.MISSING_VALUE)
        return None
    for heading, column in columns.items():
        name = normalize_column_name(heading)
        if not (column or heading.startswith("#") or name in _IGNORED_COLUMN_NAMES):
            suggestion = format_suggestion(name, [*get_short_column_names(), *custom_checks])
            message = (
                f"unknown column {heading!r}; {suggestion} "
                "(a heading that starts with # is not read)"
            )
            diagnostics.add(path, header_line, message, ErrorCode.UNKNOWN_KEY)
    items = create_located_list([])
    for line, row in table.iter_entries():
        if item := _convert_row(row, columns, path, diagnostics):
            items.append_entry(item, line)
    return create_located_dict({"items": items}, {"items": header_line})


def _convert_row(
    row: LocatedDict,
    columns: dict[str, Column | None],
    path: Path,
    diagnostics: DiagnosticCollector,
) -> LocatedDict:
    item = create_located_dict({}, {})
    for heading, cell in row.items():
        if column := columns[heading]:
            line = row.lines[heading]
            try:
                column.set_value(item, column.parse_cell(cell), line)
            except ParseError as error:
                diagnostics.add(path, line, f"the cell under {heading} {error}", error.code)
    return item
