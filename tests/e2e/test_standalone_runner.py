"""The runner in a process that cannot import pytest."""

import sys

from tests.support.project import make_item_specs

SCRIPT = """
import sys
from pathlib import Path

sys.modules["pytest"] = sys.modules["_pytest"] = None

from pytest_golden.core.registry import Registry
from pytest_golden.runner.plan import build_plan
from pytest_golden.runner.standalone import run_plan

report = run_plan(build_plan(Path.cwd(), [Path.cwd() / "golden"], {}, Registry()))
print(report.verdict, report.tally.passed, report.judged, report.decision.has_baseline)
"""


def test_runner_gates_and_records_run_without_pytest(project):
    project.write_set(make_item_specs(4, verified=True))
    assert project.run().verdict == "ok"
    result = project.pytester.run(sys.executable, "-c", SCRIPT)
    assert (result.outlines, result.errlines) == (["ok 4 True True"], [])
    assert len(project.run_cli("history", "--json").report["runs"]) == 2
