"""A reader for the visible sheets of an xlsx workbook."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import openpyxl
from openpyxl.utils.escape import unescape

from pytest_golden.core.errors import ErrorCode
from pytest_golden.parsing.cell_formats import format_cell
from pytest_golden.parsing.nodes import ParseError, Row, validate_file_size

_FORMULA_DATA_TYPE = "f"
_NUMERIC_DATA_TYPE = "n"


def read_sheets(path: Path) -> dict[str, list[Row]]:
    """Return the rows of each visible sheet in `path`, by sheet title."""
    workbook = _load_workbook(path, use_formula_results=False)
    sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    has_formulas = any(
        cell.data_type == _FORMULA_DATA_TYPE
        for sheet in sheets
        for cell in _iter_nonempty_cells(sheet)
    )
    result_workbook = _load_workbook(path, use_formula_results=True) if has_formulas else workbook
    return {sheet.title: _read_rows(sheet, result_workbook[sheet.title]) for sheet in sheets}


def _load_workbook(path: Path, *, use_formula_results: bool) -> Any:
    # openpyxl warns about each workbook feature that it does not support.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            validate_file_size(sum(member.file_size for member in ZipFile(file).infolist()))
            return openpyxl.load_workbook(file, data_only=use_formula_results, keep_links=False)
        except ParseError:
            raise
        except Exception:  # a corrupt workbook can raise any exception type
            raise ParseError(
                0,
                "is not an xlsx workbook, or is corrupt or has a password; save it again as xlsx",
                ErrorCode.UNREADABLE_FILE,
            ) from None


def _iter_nonempty_cells(sheet: Any) -> Iterator[Any]:
    """Return the cells of `sheet` that have a value.

    This is the only use of openpyxl's private `_cells`. The public `iter_rows` would create
    every cell up to the last one that has a style.
    """
    return (cell for cell in sheet._cells.values() if cell.value is not None)


def _read_rows(sheet: Any, result_sheet: Any) -> list[Row]:
    """Return the rows of `sheet`, with the cached formula results from `result_sheet`."""
    rows: dict[int, dict[int, str]] = defaultdict(dict)
    for source_cell in _iter_nonempty_cells(sheet):
        cell = result_sheet.cell(source_cell.row, source_cell.column)
        if isinstance(cell.value, str):
            rows[cell.row][cell.column] = unescape(cell.value)
        elif cell.value is not None:
            rows[cell.row][cell.column] = format_cell(cell.value, cell.number_format)
        elif cell.data_type == _NUMERIC_DATA_TYPE:  # an empty string result has another type
            raise ParseError(
                cell.row,
                f"has no result for the formula in {cell.coordinate}; "
                "open the file in a spreadsheet program and save it",
                ErrorCode.MISSING_VALUE,
            )
    for merged_range in sheet.merged_cells.ranges:
        if text := rows[merged_range.min_row].get(merged_range.min_col):
            for row_number in range(merged_range.min_row + 1, merged_range.max_row + 1):
                if rows.get(row_number):
                    rows[row_number][merged_range.min_col] = text
    return sorted(rows.items())
