"""The dependency of the xlsx reader on openpyxl's private `Worksheet._cells`."""

import openpyxl
import pytest
from openpyxl.styles import PatternFill

from pytest_golden.parsing.xlsx_reader import _iter_nonempty_cells


@pytest.fixture
def sparse_sheet(tmp_path):
    """Return a loaded sheet with two values, and a distant cell that has only a style."""
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = "id"
    workbook.active["C2"] = 7
    workbook.active["Z100"].fill = PatternFill("solid", fgColor="FFFF00")
    workbook.save(tmp_path / "sparse.xlsx")
    return openpyxl.load_workbook(tmp_path / "sparse.xlsx").active


def test_private_cells_attribute_maps_coordinates_to_stored_cells(sparse_sheet):
    values = {coordinates: cell.value for coordinates, cell in sparse_sheet._cells.items()}
    assert values == {(1, 1): "id", (2, 3): 7, (100, 26): None}


def test_iter_nonempty_cells_returns_values_without_creating_cells(sparse_sheet):
    values = [(cell.coordinate, cell.value) for cell in _iter_nonempty_cells(sparse_sheet)]
    assert values == [("A1", "id"), ("C2", 7)]
    assert len(sparse_sheet._cells) == 3
