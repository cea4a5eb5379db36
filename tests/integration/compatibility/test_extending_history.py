"""New runs build on a released history, baseline file or run directory."""

import shutil

from tests.integration.compatibility.comparison import load_fixture, normalize_new_output
from tests.integration.compatibility.scenario import FIXTURES, REGRESSED_SCRIPT, SMALL_SET

DRIFT_SET = "--golden-target=drift --golden-set=sets/drift.yaml"


def get_item_values(report, key):
    return {item["item_id"]: item[key] for item in report["items"]}


def assert_broken_item_still_blocks(project, options=""):
    assert project.run_pytest("new", f"--golden-set=golden {options}", REGRESSED_SCRIPT) == 1
    report = project.read_report("new")
    assert (report["verdict"], report["has_baseline"]) == ("regressed", True)
    assert report["regressions"] == ["broken"]
    assert report["callouts"]["broken"] == ["broken"]
    assert not report["callouts"].keys() & {"changed", "new", "removed", "demoted"}


def assert_suite_fall_still_blocks(project, options=""):
    # 7 of 10 is significant only because the earlier fall is on record.
    assert project.run_pytest("drifted", f"{DRIFT_SET} {options}", "drift=FFFP") == 1
    assert project.read_report("drifted")["verdict"] == "regressed"


def test_stored_regressions_block_until_accepted(project_with_history):
    project = project_with_history

    assert_broken_item_still_blocks(project)
    assert_suite_fall_still_blocks(project)

    assert project.run_json("accept regressed --reason intended")["exit_status"] == 0
    assert project.run_json("gate regressed")["output"]["verdict"] == "ok"
    assert project.run_json("prune --keep 1")["output"]["removed"]
    assert project.run_json("verify")["output"]["intact"]


def test_missing_shard_completes_the_stored_run(project_with_history):
    project = project_with_history
    # The stored runs after it edited the set, so compare with one before it.
    options = f"{SMALL_SET} --golden-baseline=sharded"

    assert project.run_pytest("missing-shard", f"{options} --golden-shard=2/2") == 1
    report = project.run_json("gate missing-shard")["output"]
    assert (report["verdict"], report["total"], report["errors"]) == ("unable", 3, 1)
    assert "the run was cut short: stopping after 1 failures" in "\n".join(report["reasons"])
    assert get_item_values(report, "reason")["three"] == "target: RuntimeError: scripted error"

    # `one` passed in the stored shard, so it is not requested again.
    assert project.run_pytest("missing-shard", f"{options} --golden-shard=1/2", "one=E") == 0
    assert project.run_json("gate missing-shard")["output"]["passed"] == 3
    assert project.run_json("verify")["output"]["intact"]


def test_stored_runs_resume_and_replay(project_with_history):
    project = project_with_history

    project.run_pytest("new", f"{SMALL_SET} --golden-resume=unfinished", "one=E two=E")
    assert project.read_report("new")["passed"] == 3
    assert (
        project.run_pytest("again", "--golden-set=golden/features.yaml --golden-replay=first") == 0
    )
    report = project.read_report("again", "fixture")
    assert (report["passed"], report["has_baseline"], report["callouts"]) == (3, True, {})


def test_baseline_files_gate_new_runs(released_project):
    shutil.copytree(FIXTURES / "baselines", "baselines")

    option = "--golden-baseline=baselines/{}.baseline.json"
    assert_broken_item_still_blocks(released_project, option.format("main"))
    assert_suite_fall_still_blocks(released_project, option.format("drift"))


def test_baseline_files_merge_only_missing_runs(released_project):
    released_project.load_sqlite_history()
    shutil.copytree(FIXTURES / "baselines", "baselines")

    for name, options, merged_runs, expected_name in [
        ("first", "", ["regressed"], "main"),
        ("small", "--target small", [], "small"),
        ("drift", "--target drift", [], "drift"),
        ("fixture", "--evidence fixture", [], "fixture"),
    ]:
        path = f"baselines/{name}.baseline.json"
        assert (
            released_project.run_json(f"baseline {path} {options}")["output"]["runs"] == merged_runs
        )
        expected_path = FIXTURES / f"baselines/{expected_name}.baseline.json"
        assert (released_project.directory / path).read_bytes() == expected_path.read_bytes()


def test_run_directories_resume_without_a_history(released_project):
    shutil.copytree(FIXTURES / "runs", ".golden/live")
    expected = load_fixture("runs/regressed/report.json")

    options = f"{SMALL_SET} --golden-resume=unfinished"
    assert released_project.run_pytest("completed", options, "one=E two=E") == 0
    assert released_project.read_report("completed")["passed"] == 3

    # Any request would be an error.
    script = " ".join(f"{item['item_id']}=E" for item in expected["items"])
    released_project.run_pytest("new", "--golden-set=golden --golden-resume=regressed", script)
    actual = released_project.read_report("new")
    for key in ("status", "passes", "answer", "metrics"):
        assert get_item_values(actual, key) == get_item_values(expected, key)
    assert get_item_values(actual, "reason")["broken"] == "does not match /14 days/"


def test_run_outputs_replay(released_project):
    shutil.copy(FIXTURES / "runs/regressed/outputs.jsonl", "outputs.jsonl")
    expected = normalize_new_output(load_fixture("runs/regressed/report.json"))

    options = "--golden-set=golden/features.yaml --golden-replay=outputs.jsonl"
    assert released_project.run_pytest("new", options) == 0

    actual = normalize_new_output(released_project.read_report("new", "fixture"))
    for key in ("status", "answer", "metrics", "usage"):
        for item_id in ("retrieval", "tools", "conversation"):
            assert get_item_values(actual, key)[item_id] == get_item_values(expected, key)[item_id]
