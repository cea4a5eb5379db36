"""Write set files in any format, and load them."""

import csv
import io
import json
from pathlib import Path

import openpyxl
import pytest

from pytest_golden.datasets.loader import load_sets
from pytest_golden.parsing.diagnostics import DiagnosticCollector
from tests.support.paths import REPOSITORY_ROOT

PUBLIC_DATA_DIRECTORY = REPOSITORY_ROOT.parent / "shared/data"
requires_public_data = pytest.mark.skipif(
    not PUBLIC_DATA_DIRECTORY.exists(), reason=f"{PUBLIC_DATA_DIRECTORY} does not exist"
)


def format_csv(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows(rows)
    return buffer.getvalue()


def build_workbook(rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    return workbook


def write_file(name, content):
    """Write `content` relative to the working directory. A dict or list is written as JSON."""
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, openpyxl.Workbook):
        content.save(path)
    elif isinstance(content, dict | list):
        path.write_text(json.dumps(content, indent="\t"))
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def load_set_items(path):
    diagnostics = DiagnosticCollector()
    sets = load_sets([Path(path).absolute()], diagnostics, {"max_words": lambda _: None})
    diagnostics.raise_on_errors()
    return [item for golden_set in sets for item in golden_set.items]


def dump_items(items):
    """Return the fingerprint and fields of each item, without its source location."""
    return [
        (item.fingerprint, item.model_dump(exclude={"path", "line", "set_name"})) for item in items
    ]
