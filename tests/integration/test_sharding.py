"""One run split into shards that execute sequentially."""

import re
import shutil

import pytest

from pytest_golden.models.runs import FindingCode
from tests.support.project import make_item_spec, make_item_specs
from tests.support.servers import make_json_reply

pytestmark = pytest.mark.usefixtures("disabled_judge")


def run_shard(project, shard, *arguments):
    return project.run(f"--golden-shard={shard}", "--golden-run-id=shared", *arguments)


def assert_usage_error(run, error_pattern):
    assert run.exit_status == 4
    assert re.search(error_pattern, run.output), run.output


@pytest.mark.usefixtures("database_backend")
def test_last_shard_evaluates_gate_on_merged_results(project, target_server):
    project.write_set(make_item_specs(12))
    target_server.set_wrong_answers("q0", "q3", "q6")
    assert [run_shard(project, shard).exit_status for shard in ("1/3", "3/3")] == [0, 0]
    gate_result = project.run_cli("gate", "shared", "--json")
    assert gate_result.verdict == "unable"
    assert re.search("shard 2/3.*missing", gate_result.reasons)
    last_run = run_shard(project, "2/3")
    assert (last_run.exit_status, last_run.verdict, last_run.report["total"]) == (
        1,
        "below-floor",
        12,
    )
    assert (last_run.report["partial"], last_run.get_item("q0")["answer"]) == (False, "No idea.")
    assert sorted(target_server.questions) == sorted(f"q{index}" for index in range(12))
    assert project.run_cli("gate", "--json").verdict == "below-floor"


def test_every_shard_applies_item_level_rules(project, target_server):
    project.write_set([*make_item_specs(9, verified=True), make_item_spec(9, tags=["required"])])
    project.run()
    project.write_set(make_item_specs(9, verified=True))
    target_server.set_wrong_answers("q0")
    assert run_shard(project, "1/2").report["regressions"] == ["q0"]
    assert run_shard(project, "2/2").report["regressions"] == ["q0", "q9"]


@pytest.mark.usefixtures("database_backend")
def test_repeated_shard_resumes_finalized_run(project, target_server):
    project.write_set(make_item_specs(10))
    target_server.set_wrong_answers("q2")
    target_server.script["q0"] = make_json_reply({}, 500)
    assert [run_shard(project, shard).verdict for shard in ("1/2", "2/2")] == ["unable"] * 2
    shutil.rmtree(project.path / ".golden/live")
    target_server.script, target_server.calls = {}, []
    resumed_run = run_shard(project, "1/2")
    assert (resumed_run.verdict, resumed_run.report["passed"], target_server.questions) == (
        "ok",
        9,
        ["q0"],
    )
    assert project.run_cli("gate").exit_status == project.run_cli("verify").exit_status == 0


def test_interrupted_shard_is_reported_in_merged_run(project, target_server):
    project.write_set(make_item_specs(10))
    target_server.set_wrong_answers("q8")
    run_shard(project, "1/2", "-x")
    run = run_shard(project, "2/2")
    assert FindingCode.RUN_ERROR in run.finding_codes
    assert re.search("shard 1: .*stopping after 1 failures", run.reasons)


def test_empty_shard_counts_as_complete(project):
    project.write_set(make_item_specs(1))
    assert [run_shard(project, shard).exit_status for shard in ("1/2", "2/2")] == [0, 0]
    assert project.run_cli("gate").exit_status == 0


def test_shard_inconsistent_with_stored_run_is_rejected(project):
    project.write_set(make_item_specs(4))
    run_shard(project, "1/2")
    assert_usage_error(run_shard(project, "2/3"), "shared .*shards.*--golden-run-id")
    project.write_set(make_item_specs(5))
    assert_usage_error(run_shard(project, "2/2"), "shared .*items.*--golden-run-id")


def test_shard_index_out_of_range_is_rejected(project):
    project.write_set(make_item_specs(4))
    assert_usage_error(run_shard(project, "0/2"), "'0/2'.*I/N")


def test_shard_requires_run_id(project):
    project.write_set(make_item_specs(4))
    assert_usage_error(project.run("--golden-shard=1/2"), "--golden-shard.*--golden-run-id")


def test_shard_requires_explicit_database_in_ci(project, monkeypatch):
    project.write_set(make_item_specs(5))
    monkeypatch.setenv("CI", "true")
    assert_usage_error(run_shard(project, "1/2"), "--golden-shard.*--golden-db")
