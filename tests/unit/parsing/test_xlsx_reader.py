"""Cell formats, merged cells and sheet selection in xlsx workbooks."""

from datetime import date, datetime, time

import pytest

from pytest_golden.core.errors import ErrorCode
from tests.support.format_samples import COLUMN_NAMES
from tests.support.set_files import build_workbook, load_set_items, write_file
from tests.unit.assertions import expect_diagnostic

# pytester changes to a temporary working directory, where `write_file` writes.
pytestmark = pytest.mark.usefixtures("pytester")


@pytest.mark.parametrize(
    ("value", "number_format", "expected_text"),
    [
        (14, "General", "14"),
        (0.1 + 0.2, "General", "0.3"),
        (1e16, "General", "10000000000000000"),
        (7, "000", "007"),
        (1.1, "0.00", "1.10"),
        (0.15, "0%", "15%"),
        (1250.5, '"$"#,##0.00_);[Red]("$"#,##0.00)', "$1,250.50"),
        (50, "#,##0\\ [$€-407]", "50 €"),
        (True, "General", "TRUE"),
        (date(2024, 3, 1), "mm-dd-yy", "2024-03-01"),
        (date(2024, 3, 1), "d mmmm yyyy", "1 March 2024"),
        (datetime.fromisoformat("2024-03-01"), "yyyy-mm-dd h:mm:ss", "2024-03-01"),
        (datetime.fromisoformat("2024-03-01 09:05"), "dd/mm/yy hh:mm", "01/03/24 09:05"),
        (time(12, 30), "h:mm", "12:30"),
        (time(17, 0), "h:mm AM/PM", "5:00 PM"),
    ],
)
def test_cell_value_is_rendered_with_its_number_format(value, number_format, expected_text):
    book = build_workbook([COLUMN_NAMES, [1, "q", value]])
    book.active["C2"].number_format = number_format
    (item,) = load_set_items(write_file("a.xlsx", book))
    assert (item.id, item.expected.must_include) == ("1", (expected_text,))


@pytest.fixture
def book_with_notes_sheet():
    """Return a workbook with a notes sheet, then a table with a merged cell."""
    book = build_workbook([["id", "question", "must_not_include"], ["a", "q", "sorry"], ["b", "r"]])
    book.active.merge_cells("C2:C3")
    book.create_sheet("Read me", 0).append(["How to fill this in", "One item a row"])
    return book


def test_merged_cell_applies_to_every_row_in_its_range(book_with_notes_sheet):
    items = load_set_items(write_file("a.xlsx", book_with_notes_sheet))
    assert [item.expected.must_not_include for item in items] == [("sorry",)] * 2


def test_workbook_with_multiple_table_sheets_is_rejected(book_with_notes_sheet):
    book_with_notes_sheet.copy_worksheet(book_with_notes_sheet["Sheet"])
    with expect_diagnostic("a.xlsx", ErrorCode.INVALID_VALUE, "Sheet, Sheet Copy") as exc_info:
        load_set_items(write_file("a.xlsx", book_with_notes_sheet))
    assert "Read me" not in str(exc_info.value)
