"""The spreadsheet libraries are imported only for spreadsheet sets."""

import subprocess
import sys

import pytest

from tests.support.format_samples import YAML_SET
from tests.support.set_files import write_file

LOAD_SCRIPT = """
import sys
from pathlib import Path
from pytest_golden.parsing.diagnostics import DiagnosticCollector
from pytest_golden.datasets.loader import load_sets
assert load_sets([Path("a.yaml")], DiagnosticCollector())
print({"openpyxl", "chardet"} & set(sys.modules))
"""


@pytest.mark.usefixtures("pytester")
def test_loading_yaml_set_imports_no_spreadsheet_library():
    write_file("a.yaml", YAML_SET)
    output = subprocess.check_output([sys.executable, "-c", LOAD_SCRIPT], text=True)
    assert output.strip() == "set()"
