"""Selection of baseline runs by project, target, branch and CI environment."""

import pytest

from pytest_golden.models.runs import FindingCode
from tests.support.project import make_item_specs


@pytest.fixture(autouse=True)
def verified_items(project):
    project.settings["judge"] = "none"
    project.write_set(make_item_specs(10, verified=True))
    project.run_git("init", "-b", "main")
    project.create_commit()


@pytest.mark.usefixtures("database_backend")
def test_baseline_is_scoped_to_project_and_target(project, target_server):
    project.settings["project"] = "one"
    project.run("--golden-run-id=same")
    target_server.set_wrong_answers("q0")
    project.settings["project"] = "two"
    assert project.run("--golden-run-id=same").verdict == "ok"
    project.settings["project"] = "one"
    project.settings["targets"]["staging"] = project.target
    assert project.run("--golden-target=staging").verdict == "ok"
    assert project.run().verdict == "regressed"


def test_branch_run_uses_main_baseline_without_updating_it(project, target_server):
    project.run()
    project.run_git("switch", "-c", "feature")
    project.create_commit()
    target_server.set_wrong_answers("q0")
    assert project.run().verdict == "regressed"
    project.run_git("switch", "main")
    target_server.set_wrong_answers()
    assert project.run().report["callouts"] == {}


def test_fix_does_not_cause_regression_on_other_branches_or_older_commits(
    project, target_server, monkeypatch
):
    target_server.set_wrong_answers("q0")
    project.run()
    project.run_git("branch", "older")
    for branch in ("fix", "main"):
        project.run_git("switch", "-C", branch)
        project.create_commit()
        target_server.set_wrong_answers()
        assert project.run().report["callouts"] == {"fixed": ["q0"]}
    target_server.set_wrong_answers("q0")
    project.run_git("switch", "older")
    assert project.run().verdict == "ok"
    project.run_git("switch", "--detach")
    monkeypatch.setenv("GITHUB_REF_NAME", "main")  # Simulate a rerun of an old pipeline.
    assert project.run().verdict == "ok"


@pytest.mark.parametrize("variable_name", ["GITHUB_HEAD_REF", "CI_COMMIT_REF_NAME"])
def test_detached_head_reads_branch_from_ci_variable(project, monkeypatch, variable_name):
    project.run_git("switch", "--detach")
    monkeypatch.setenv(variable_name, "feature/x")
    assert project.run().report["branch"] == "feature/x"


def test_ci_baseline_excludes_local_runs(project, target_server, monkeypatch):
    project.settings["db"] = "sqlite:///persistent.db"
    project.run()
    target_server.set_wrong_answers("q0")
    monkeypatch.setenv("CI", "true")
    run = project.run()
    assert (run.verdict, run.report["has_baseline"]) == ("ok", False)


def test_verified_items_without_persistent_history_are_unable_in_ci(project, monkeypatch):
    monkeypatch.setenv("CI", "true")
    run = project.run()
    assert (run.exit_status, run.verdict) == (1, "unable")
    assert FindingCode.BASELINE_MISSING in run.finding_codes
    assert "--golden-db" in run.reasons


def test_first_run_creates_baseline_when_require_baseline_is_set(project):
    project.settings["gate"]["require_baseline"] = True
    assert [project.run().verdict for _ in range(2)] == ["unable", "ok"]
