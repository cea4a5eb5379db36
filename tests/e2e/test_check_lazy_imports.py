"""Lazy imports of the `json` check's libraries, observed in a new interpreter."""

import subprocess
import sys
from pathlib import Path


def test_json_libraries_are_imported_on_first_use():
    program = """if True:
        import sys
        from tests.support.attempts import score_answer
        for condition in {}, {"equals": 1}, {"schema": {"type": "number"}}:
            json_checks = [{"path": "answer", **condition}] if condition else []
            score_answer({"must_include": "1", "json": json_checks}, "1")
            print("pytest_golden.checks.json_document" in sys.modules, "jsonschema" in sys.modules)
    """
    repository_root = Path(__file__).parents[2]
    output = subprocess.check_output(
        [sys.executable, "-c", program], cwd=repository_root, text=True
    )
    assert output.splitlines() == ["False False", "True False", "True True"]
