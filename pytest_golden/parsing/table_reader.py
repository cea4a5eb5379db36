"""A reader for CSV, TSV and xlsx tables, which detects the encoding, delimiter and header row."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

lazy import chardet

from pytest_golden.core.errors import ErrorCode
from pytest_golden.core.text import format_truncated_list
from pytest_golden.parsing.diagnostics import DiagnosticCollector
from pytest_golden.parsing.nodes import (
    MAX_FILE_BYTES,
    LocatedDict,
    LocatedList,
    ParseError,
    Row,
    UnquotedScalar,
    attach_line,
    create_located_dict,
)
lazy from pytest_golden.parsing.xlsx_reader import read_sheets

_DELIMITERS = ",;\t|"
# The encodings that spreadsheet programs export.
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "mac-roman", "gb18030", "big5"),
    *(f"cp{code_page}" for code_page in (874, 932, 949, *range(1250, 1259))),
]
_MAX_HEADER_SEARCH_ROWS = 30
_CARRIAGE_RETURN = re.compile(r"\r\n?")
_FORMULA_ERROR = re.compile(r"#(N/A|NAME\?|(REF|VALUE|DIV/0|NUM|NULL|SPILL|ERROR)!)")


class Table(LocatedList):
    """A list of rows. Each maps the unnormalized headings to its non-empty cells."""

    __slots__ = ("header", "unread_sheets")
    header: LocatedDict
    # The titles of the workbook's other visible, non-empty sheets.
    unread_sheets: list[str]


class _HeaderScore(NamedTuple):
    """The sort key of a candidate header row. The highest is the header."""

    known_column_count: int
    has_multiple_columns: bool
    # Negated, so that the earliest row breaks a tie.
    negated_line: int


def normalize_column_name(heading: str) -> str:
    return "_".join(heading.lower().split())


def read_table(
    path: Path, diagnostics: DiagnosticCollector, column_names: Collection[str]
) -> Table:
    """Read the table in `path`. `column_names` distinguish its header from a title above it."""
    table = Table()
    table.lines = {}
    table.header = create_located_dict({}, {})
    table.unread_sheets = []
    if path.suffix.lower() == ".xlsx":
        rows, table.unread_sheets = _read_xlsx_rows(path, column_names)
    else:
        rows = _read_csv_rows(path, column_names)
    if not rows:
        return table
    header_index = _find_header_index(rows, column_names)
    header_line, headings = rows[header_index]
    data_rows = rows[header_index + 1 :]
    table.header = attach_line(dict.fromkeys(headings.values()), header_line)
    for line, message, code in _iter_table_errors(rows[header_index], data_rows):
        diagnostics.add(path, line, message, code)
    for line, cells in data_rows:
        record = {
            headings[column_number]: UnquotedScalar(text)
            for column_number, text in cells.items()
            if column_number in headings
        }
        if record:
            table.append_entry(create_located_dict(record, dict.fromkeys(record, line)), line)
    return table


def _iter_table_errors(header: Row, data_rows: list[Row]) -> Iterator[tuple[int, str, ErrorCode]]:
    header_line, headings = header
    for name, column_count in Counter(map(normalize_column_name, headings.values())).items():
        if column_count > 1:
            message = (
                f"{column_count} columns are named {name!r}; keep one, with one entry per line"
            )
            yield header_line, message, ErrorCode.DUPLICATE
    for line, cells in data_rows:
        for column_number, text in cells.items():
            # A data frame exports its index as a first column without a heading.
            if column_number not in headings and not (column_number == 1 and text.isdigit()):
                message = (
                    f"the cell in column {column_number} has no heading; "
                    "add a heading, or put quotes around a cell that contains the delimiter"
                )
                yield line, message, ErrorCode.MISSING_VALUE
            elif _FORMULA_ERROR.fullmatch(text):
                message = (
                    f"{headings[column_number]} contains the spreadsheet error {text}; "
                    "correct the formula, or type ' before text that starts with = + or -"
                )
                yield line, message, ErrorCode.INVALID_VALUE


def _score_header_row(row: Row, column_names: Collection[str]) -> _HeaderScore:
    line, cells = row
    names = set(map(normalize_column_name, cells.values()))
    return _HeaderScore(len(names.intersection(column_names)), len(cells) > 1, -line)


def _score_table(rows: Iterable[Row], column_names: Collection[str]) -> _HeaderScore:
    """Return the score of the best header candidate among the first of `rows`."""
    scores = (_score_header_row(row, column_names) for row in islice(rows, _MAX_HEADER_SEARCH_ROWS))
    return max(scores, default=_HeaderScore(-1, False, 0))


def _find_header_index(rows: list[Row], column_names: Collection[str]) -> int:
    indexes = range(min(len(rows), _MAX_HEADER_SEARCH_ROWS))
    return max(indexes, key=lambda index: _score_header_row(rows[index], column_names))


def _normalize_rows(rows: Iterable[Row]) -> Iterator[Row]:
    """Strip the cells of `rows`, convert line endings to LF, and drop empty cells and rows."""
    for line, cells in rows:
        nonempty_cells = {
            column_number: _CARRIAGE_RETURN.sub("\n", text.strip())
            for column_number, text in cells.items()
            if text.strip()
        }
        if nonempty_cells:
            yield line, nonempty_cells


def _read_xlsx_rows(path: Path, column_names: Collection[str]) -> tuple[list[Row], list[str]]:
    """Return the rows of the sheet with the best header, and the other non-empty sheets' titles."""
    sheets = {title: list(_normalize_rows(rows)) for title, rows in read_sheets(path).items()}
    scores = {title: _score_table(rows, column_names) for title, rows in sheets.items()}
    table_titles = [title for title, score in scores.items() if score.known_column_count > 1]
    if len(table_titles) > 1:
        raise ParseError(
            0,
            f"has a table on each of the sheets {format_truncated_list(table_titles)}; "
            "move all rows to one sheet, save each sheet as a file, or hide the sheets to exclude",
            ErrorCode.INVALID_VALUE,
        )
    rows = sheets.pop(max(sheets, key=scores.__getitem__)) if sheets else []
    return rows, [title for title in sheets if sheets[title]]


def _read_csv_rows(path: Path, column_names: Collection[str]) -> list[Row]:
    text = _decode_text(path.read_bytes())
    if text.startswith("```"):
        raise ParseError(1, "is in a code fence; remove the ``` lines around it")
    if "\0" in text:
        message = "contains NUL characters, so it is not a table; save it as CSV UTF-8"
        raise ParseError(0, message, ErrorCode.UNSUPPORTED_FORMAT)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))

    def score_delimiter(delimiter: str) -> _HeaderScore:
        return _score_table(_normalize_rows(_parse_csv(text, delimiter)), column_names)

    # csv.Sniffer inspects the cells, so a title row or commas in sentences make it fail.
    delimiter = max(_DELIMITERS, key=score_delimiter)
    try:
        return list(_normalize_rows(_parse_csv(text, delimiter, strict=True)))
    except ParseError:
        if delimiter != "\t":
            raise
        # Spreadsheet programs quote TSV cells; other programs write quotes as literal text.
        return list(_normalize_rows(_parse_csv(text, delimiter, quoting=csv.QUOTE_NONE)))


def _decode_text(content: bytes) -> str:
    detection = chardet.detect(content, max_bytes=MAX_FILE_BYTES, include_encodings=_ENCODINGS)
    try:
        return content.decode(detection["encoding"] or "ascii")
    except UnicodeDecodeError:
        message = "is not text in a known encoding; save it as CSV UTF-8"
        raise ParseError(0, message, ErrorCode.UNSUPPORTED_FORMAT) from None


def _parse_csv(text: str, delimiter: str, **dialect_options: Any) -> Iterator[Row]:
    stream = io.StringIO(text, newline="")
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, **dialect_options)
    line = 1
    try:
        for cells in reader:
            yield line, dict(enumerate(cells, 1))
            line = reader.line_num + 1
    except csv.Error:
        raise ParseError(
            line,
            "has a quote in this row that does not end with its cell; "
            'put the entire cell in quotes, and write each quote inside it twice ("")',
        ) from None
