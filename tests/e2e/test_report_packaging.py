"""Packaging of the report templates."""

import subprocess
import sys
import zipfile

from tests.support.paths import REPOSITORY_ROOT


def test_wheel_includes_report_templates(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(command, cwd=REPOSITORY_ROOT, check=True, capture_output=True)
    expected_paths = {
        path.relative_to(REPOSITORY_ROOT).as_posix()
        for path in REPOSITORY_ROOT.glob("pytest_golden/*/templates/*")
    }
    assert "pytest_golden/reports/templates/style.css" in expected_paths
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert expected_paths <= set(wheel.namelist())
