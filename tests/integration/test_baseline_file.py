"""Gating against a baseline file or a run ID passed to `--golden-baseline`."""

import json
import re
import shutil

import pytest

from pytest_golden.models.runs import FindingCode
from tests.support.project import make_item_spec, make_item_specs

pytestmark = pytest.mark.usefixtures("disabled_judge")
BASELINE_FILE = "golden/shop.baseline.json"
BASELINE_OPTION = f"--golden-baseline={BASELINE_FILE}"


@pytest.fixture
def baseline_path(project):
    """Run a 40-item set once and export the result to `BASELINE_FILE`."""
    project.write_set(
        [make_item_spec(0, tags=["required"]), *make_item_specs(40, verified=True)[1:]]
    )
    project.run()
    assert project.run_cli("baseline", BASELINE_FILE).exit_status == 0
    return project.path / BASELINE_FILE


def run_without_history(project, *arguments):
    """Delete the local history, then run the set against `BASELINE_FILE`."""
    shutil.rmtree(project.path / ".golden")
    return project.run(BASELINE_OPTION, *arguments)


def read_run_statuses(path, item_key):
    return [span["runs"] for span in json.loads(path.read_bytes())["items"][item_key]]


def test_regression_against_baseline_file_persists_until_accepted(
    project, target_server, baseline_path, monkeypatch
):
    monkeypatch.setenv("CI", "true")
    assert run_without_history(project).verdict == "ok"
    target_server.set_wrong_answers("q1")
    assert run_without_history(project).report["regressions"] == ["q1"]
    project.run_cli("baseline", BASELINE_FILE)
    run = run_without_history(project, "--golden-run-id=r")
    assert run.report["regressions"] == ["q1"], "merging a failed run must keep the regression"
    project.run_cli("baseline", BASELINE_FILE)
    project.run_cli("accept", "r", "--reason=intended")
    project.run_cli("baseline", BASELINE_FILE)
    assert run_without_history(project).verdict == "ok"
    assert len(baseline_path.read_text().splitlines()) < 60


def test_merge_appends_each_run_exactly_once(project, target_server, baseline_path):
    original_content = baseline_path.read_bytes()
    project.run_cli("baseline", BASELINE_FILE)
    assert baseline_path.read_bytes() == original_content
    target_server.set_reply_sequence("q1", "no", "right")
    run_without_history(project)
    project.run(BASELINE_OPTION, "-k", "[q1]")
    project.run_cli("baseline", BASELINE_FILE)
    assert read_run_statuses(baseline_path, "shop/q1") == ["P:new F+P:flaky P"]
    assert read_run_statuses(baseline_path, "shop/q2") == ["P:new P"]


def test_removed_items_are_reported_until_accepted(project, baseline_path):
    project.write_set(make_item_specs(39, verified=True)[1:])
    run = run_without_history(project, "--golden-run-id=r")
    assert run.report["callouts"] == {"removed": ["q0 (was required)", "q39 (was verified)"]}
    project.run_cli("baseline", BASELINE_FILE)
    assert project.run(BASELINE_OPTION).report["regressions"] == ["q0"]
    project.run_cli("accept", "r", "--reason=intended")
    project.run_cli("baseline", BASELINE_FILE)
    assert run_without_history(project).report["callouts"] == {}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_baseline_file_with_bom_and_crlf_is_loaded(project, target_server, baseline_path, encoding):
    baseline_path.write_text(baseline_path.read_text(), encoding=encoding, newline="\r\n")
    target_server.set_wrong_answers("q1")
    assert run_without_history(project).report["regressions"] == ["q1"]


@pytest.mark.parametrize(
    ("corrupt_text", "error_pattern"),
    [
        (lambda text: "", "shop.baseline.json.*`goldeneval baseline`"),
        (lambda text: text.replace('  "shop/q1"', '<<<<<<< HEAD\n  "shop/q1"'), "merge conflict"),
        (lambda text: text.replace("P:new", "good"), "items.shop/q0"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "shop.baseline.json.*upgrade"),
        (lambda text: text.replace('"live"', '"fixture"'), "evidence='fixture'.*evidence='live'"),
    ],
    ids=["empty", "merge-conflict", "invalid-status", "newer-format", "answer-source-mismatch"],
)
def test_invalid_baseline_file_is_rejected_and_not_overwritten(
    project, target_server, baseline_path, corrupt_text, error_pattern
):
    corrupted_text = corrupt_text(baseline_path.read_text())
    baseline_path.write_text(corrupted_text)
    target_server.calls.clear()
    run = project.run(BASELINE_OPTION)
    assert (run.exit_status, target_server.calls) == (4, [])
    assert re.search(error_pattern, run.output), run.output
    assert project.run_cli("baseline", BASELINE_FILE, "--evidence=live").exit_status == 4
    assert baseline_path.read_text() == corrupted_text


def test_baseline_option_selects_run_by_id(project, target_server):
    project.write_set(make_item_specs(10, verified=True))
    target_server.set_wrong_answers("q1")
    project.run("--golden-run-id=early")
    target_server.set_wrong_answers()
    project.run("--golden-run-id=late")
    target_server.set_wrong_answers("q1")
    verdicts = [project.run(f"--golden-baseline={run_id}").verdict for run_id in ("early", "late")]
    assert verdicts == ["ok", "regressed"]
    assert [
        project.run(f"--golden-baseline={unknown_baseline}").exit_status
        for unknown_baseline in ("no", "no.json")
    ] == [4, 4]


def test_baseline_file_without_matching_items_counts_as_missing_in_ci(
    project, baseline_path, monkeypatch
):
    monkeypatch.setenv("CI", "true")
    project.write_set(
        [make_item_spec(98, verified=True), make_item_spec(99, verified=True)], name="other"
    )
    assert project.run(BASELINE_OPTION, "-k", "[q99]").verdict == "ok"
    run = project.run(BASELINE_OPTION, sets="golden/other.yaml")
    assert FindingCode.BASELINE_MISSING in run.finding_codes
