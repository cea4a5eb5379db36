"""`goldeneval gate`, `accept`, `history` and `compare`."""

import re

import pytest

from tests.support.project import make_item_spec, make_item_specs
from tests.support.servers import make_json_reply

pytestmark = pytest.mark.usefixtures("disabled_judge")


@pytest.fixture(autouse=True)
def git_repository(project):
    project.write_set(make_item_specs(10, verified=True))
    project.run_git("init", "-b", "main")
    project.create_commit()


@pytest.mark.usefixtures("database_backend")
def test_gate_returns_stored_verdict_without_requests(project, target_server):
    assert project.run_cli("gate", "--json").verdict == "unable"
    project.run("--golden-run-id=good")
    target_server.set_wrong_answers("q1")
    run = project.run()
    target_server.set_wrong_answers()
    project.run("-k", "q2")
    target_server.calls.clear()
    gate_result = project.run_cli("gate", "--json")
    assert (gate_result.exit_status, target_server.calls) == (1, [])
    compared_keys = ("run_id", "verdict", "reasons", "regressions", "pass_rate", "notices")
    assert {key: gate_result.report[key] for key in compared_keys} == {
        key: run.report[key] for key in compared_keys
    }
    passing_result = project.run_cli("gate", "good")
    assert (passing_result.exit_status, passing_result.output.splitlines()[-1]) == (
        0,
        "golden gate: ok (10 of 10 items passed)",
    )
    assert project.run_cli("gate", "nope", "--json").verdict == "unable"
    project.settings["gate"]["mode"] = "report"
    assert project.run_cli("gate").exit_status == 0


@pytest.mark.parametrize(
    ("apply_change", "reason_pattern"),
    [
        (lambda project: project.create_commit(), "commit [0-9a-f]{8}.* [0-9a-f]{8}"),
        (
            lambda project: project.write_set(make_item_specs(11, verified=True)),
            "sets.*: shop",
        ),
        (
            lambda project: project.write_set(make_item_specs(1), name="more"),
            "sets.*: more",
        ),
        (lambda project: project.write("prompts/a/system.txt", "Be rude."), "watch.*: prompts/"),
        (lambda project: project.write("prompts/.new", ""), "watch.*: prompts/"),
        (lambda project: project.settings["gate"]["watch"].append("*.ini"), r"watch.*: \*\.ini"),
    ],
    ids=["commit", "set", "new-set", "prompt", "new-prompt", "new-pattern"],
)
def test_changed_input_makes_verdict_stale(project, apply_change, reason_pattern):
    project.settings["gate"]["watch"] = ["prompts/**"]
    project.write("prompts/a/system.txt", "Be kind.")
    project.run("--golden-run-id=r")
    project.write("prompts/__pycache__/a.pyc", "")
    assert project.run_cli("gate", "r").exit_status == 0
    apply_change(project)
    gate_result = project.run_cli("gate", "r", "--json")
    assert (gate_result.exit_status, gate_result.verdict) == (1, "stale")
    assert re.search(reason_pattern, gate_result.reasons)


def test_gate_is_unable_without_run_for_commit_or_target(project):
    project.run()
    assert project.run_cli("gate", "--target=staging", "--json").verdict == "unable"
    project.create_commit()
    assert project.run_cli("gate", "--json").verdict == "unable"


def test_gate_runs_from_subdirectory_without_credentials(project, monkeypatch):
    project.run()
    project.target["headers"] = {"Authorization": "Bearer ${UNSET_TOKEN}"}
    monkeypatch.chdir(project.path / "golden")
    assert project.run_cli("gate").exit_status == 0


@pytest.mark.usefixtures("database_backend")
def test_accepted_run_becomes_baseline(project, target_server):
    project.write_set(make_item_specs(40, verified=True))
    project.run("--golden-k=5")
    target_server.set_wrong_answers("q1")
    assert project.run("--golden-run-id=bad").verdict == "regressed"
    assert project.run_cli("accept", "bad", "--reason", "the policy changed").exit_status == 0
    assert re.search("accepted.*: the policy changed", project.run_cli("gate").output)
    assert project.run_cli("gate").exit_status == project.run().exit_status == 0
    assert "the policy changed" in project.run_cli("history").output
    target_server.calls.clear()
    target_server.set_wrong_answers("q1", "q2")
    assert project.run().report["regressions"] == ["q2"]
    assert target_server.questions.count("q2") == 9, "accept must keep the baseline samples of q2"


def test_accept_waives_removed_required_item_but_not_failed_one(project, target_server):
    required_items = [make_item_spec(index, tags=["required"]) for index in (0, 1)]
    project.write_set([*required_items, *make_item_specs(10)[2:]])
    project.run()
    project.write_set([required_items[1], *make_item_specs(10)[2:]])
    target_server.set_wrong_answers("q1")
    assert set(project.run("--golden-run-id=r").report["regressions"]) == {"q0", "q1"}
    assert "known_failing: q1" in project.run_cli("accept", "r", "--reason=gone").output
    assert project.run_cli("gate", "--json").report["regressions"] == ["q1"]
    assert project.run().report["regressions"] == ["q1"]


def test_accepting_errored_run_does_not_clear_regression(project, target_server):
    project.run()
    target_server.set_wrong_answers("q1")
    project.run()
    target_server.script["q1"] = make_json_reply({}, 500)
    project.run("--golden-run-id=r")
    project.run_cli("accept", "r", "--reason=tired")
    assert project.run_cli("gate", "--json").verdict == "unable"
    target_server.set_wrong_answers("q1")
    assert project.run().report["regressions"] == ["q1"]


def test_history_lists_runs_and_item_results(project, target_server):
    project.run("--golden-run-id=one")
    target_server.set_wrong_answers("q1")
    project.run("--golden-run-id=two", "--golden-label=\x1b[2Jv2")
    runs = project.run_cli("history", "--json").report["runs"]
    assert [(run["run_id"], run["verdict"], run["passed"], run["total"]) for run in runs] == [
        ("two", "regressed", 9, 10),
        ("one", "ok", 10, 10),
    ]
    assert "\x1b" not in project.run_cli("history").output
    for name in ("q1", "shop/q1"):
        lines = project.run_cli("history", name).output.splitlines()
        assert ("failed, broken" in lines[1], "passed" in lines[2]) == (True, True)


def test_compare_uses_only_common_items(project, target_server):
    project.run("--golden-label=old")
    project.write_set([make_item_spec(0, version="2"), *make_item_specs(11)[1:]])
    target_server.set_wrong_answers("q0", "q1", "q10")
    project.run("--golden-run-id=new")
    comparison = project.run_cli("compare", "old", "new", "--json").report
    assert [(run["passed"], run["total"]) for run in comparison["runs"]] == [(9, 9), (8, 9)]
    assert (comparison["left_out"], comparison["p_value"]) == (["q0", "q10"], 1)
    lines = [line.split() for line in project.run_cli("compare", "old", "new").output.splitlines()]
    assert ["q1", "passed", "1/1", "failed", "0/1"] in lines


@pytest.mark.parametrize(
    ("arguments", "error_pattern"),
    [
        (["accept", "nope", "--reason=x"], "run nope"),
        (["accept", "r"], "Missing.*--reason"),
        (["accept", "r", "--reason= "], "--reason.*blank"),
        (["history", "nope"], "item nope"),
        (["prune"], "--older-than"),
        (
            ["gate", "--db=postgresql://u:hunter2@127.0.0.1:1/d"],
            r"database postgresql\S+@127\.0\.0\.1:1/d",
        ),
        (["verify", "--config=nope.yaml"], "nope.yaml"),
    ],
)
def test_invalid_arguments_are_usage_errors(project, arguments, error_pattern):
    project.run("--golden-run-id=r")
    result = project.run_cli(*arguments)
    assert (result.exit_status, "hunter2" in result.output) == (4, False)
    assert re.search(error_pattern, result.output), result.output


def test_report_breaks_down_scores_by_domain_category_and_weak_item(project, target_server):
    tagged_items = [
        make_item_spec(index, domain=f"d{index % 2}", tags=[f"category:c{index // 3}"], k=4)
        for index in range(4)
    ]
    project.write_set(tagged_items)
    target_server.set_reply_sequence("q1", "no", "no", "right")
    target_server.set_reply_sequence("q2", "no", "right")
    run = project.run()
    scores = {
        name: statistics["suite_score"] for name, statistics in run.report["by_domain"].items()
    }
    assert scores == {"d0": 87.5, "d1": 75}
    assert [
        (name, statistics["passed"]) for name, statistics in run.report["by_category"].items()
    ] == [
        ("c0", 1),
        ("c1", 1),
    ]
    assert (run.report["weak"], "under 70%: q1 (50%)" in run.output) == (["q1"], True)
