"""Regression detection by the gate across consecutive runs."""

import re

import pytest

from pytest_golden.models.runs import FindingCode
from tests.support.project import make_item_spec, make_item_specs
from tests.support.servers import make_json_reply, make_judge_reply

# With 40 items, one failure lowers the suite score by less than `max_drop`.
PASSING_ITEMS = make_item_specs(40)[1:]
pytestmark = pytest.mark.usefixtures("disabled_judge")


def test_failure_that_passes_on_rerun_is_flaky(project, target_server):
    project.write_set([make_item_spec(0, verified=True), *PASSING_ITEMS])
    project.run("--golden-k=5")
    target_server.calls.clear()
    target_server.set_reply_sequence("q0", "no", "no", "right")
    run = project.run()
    assert (run.exit_status, run.report["callouts"]) == (0, {"flaky": ["q0"]})
    assert (target_server.questions.count("q0"), run.report["passed"]) == (3, 39)


def test_nine_consecutive_failures_confirm_regression(project, target_server):
    project.write_set([make_item_spec(0, verified=True), *PASSING_ITEMS])
    project.run("--golden-k=5")
    target_server.calls.clear()
    target_server.set_wrong_answers("q0")
    assert project.run().report["regressions"] == ["q0"]
    session_ids = {
        call.body["sessionId"] for call in target_server.calls if call.body["message"] == "q0"
    }
    assert len(session_ids) == 9


def test_single_pass_does_not_clear_regression(project, target_server):
    project.write_set([make_item_spec(0, verified=True), *PASSING_ITEMS])
    project.run()
    target_server.set_wrong_answers("q0")
    project.run()
    target_server.set_reply_sequence("q0", "right", "no")
    run = project.run()
    assert (run.exit_status, run.report["passed"], run.report["regressions"]) == (1, 40, ["q0"])


def test_error_during_rerun_gives_unable_verdict(project, target_server):
    project.write_set([make_item_spec(0, verified=True), *PASSING_ITEMS])
    project.run()
    target_server.set_reply_sequence("q0", "no", make_json_reply({}, 500))
    run = project.run()
    assert run.verdict == "unable"
    assert FindingCode.TOO_MANY_ERRORS in run.finding_codes
    assert "rerun: target: HTTP 500" in run.reasons


def test_failed_required_item_blocks_despite_high_pass_rate(project, target_server):
    project.write_set([make_item_spec(0, tags=["required"]), *make_item_specs(50)[1:]])
    target_server.set_wrong_answers("q0")
    run = project.run("--golden-k=10")
    assert run.verdict == "regressed"
    assert (run.finding_codes, run.reason_subjects) == ([FindingCode.REQUIRED_ITEM_FAILED], ["q0"])


@pytest.mark.slow
def test_small_drops_accumulate_into_regression(project, target_server):
    project.write_set(make_item_specs(100))
    project.run()
    target_server.set_wrong_answers("q0", "q1")
    assert project.run().verdict == "ok"
    target_server.set_wrong_answers("q0", "q1", "q2", "q3")
    run = project.run()
    assert (run.verdict, run.report["regressions"]) == ("regressed", ["q0", "q1", "q2", "q3"])


@pytest.mark.parametrize(
    ("edited_items", "expected_change"),
    [
        ([make_item_spec(0, tags=["required"], version="2")], "changed: q0 (edited, required)"),
        ([make_item_spec(0)], "demoted: q0 (was required)"),
        ([make_item_spec(0, vars={"a": "b"})], "demoted: q0 (was required)"),
        (
            [make_item_spec(0, tags=["required"], surface="internal")],
            "changed: q0 (edited, required)",
        ),
        ([], "removed: q0 (was required)"),
    ],
    ids=["edited", "demoted", "edited-and-demoted", "surface-changed", "deleted"],
)
def test_editing_required_item_does_not_bypass_gate(
    project, target_server, edited_items, expected_change
):
    project.write_set([make_item_spec(0, tags=["required"]), *PASSING_ITEMS])
    project.run()
    target_server.set_wrong_answers("q0")
    project.write_set([*edited_items, *PASSING_ITEMS])
    for _ in range(2):
        run = project.run()
        assert (run.verdict, run.report["regressions"]) == ("regressed", ["q0"])
        assert expected_change in run.output


def test_changing_judge_does_not_bypass_gate(project, target_server, judge_server):
    project.write_set([make_item_spec(0, verified=True), *PASSING_ITEMS])
    project.run()
    target_server.set_wrong_answers("q0")
    run = project.run(f"--golden-judge={judge_server.url}")
    assert (run.finding_codes, run.reason_subjects) == ([FindingCode.ITEM_BROKEN], ["q0"])
    assert "(another judge)" in run.reasons


def test_deleted_set_counts_as_removed_but_unselected_set_does_not(project):
    project.write_set(PASSING_ITEMS)
    other_set_path = project.write_set([make_item_spec(0, tags=["required"])], name="other")
    project.run()
    assert project.run(sets="golden/shop.yaml").verdict == "ok"
    other_set_path.unlink()
    assert project.run().report["regressions"] == ["q0"]


def test_new_and_removed_items_are_reported_once(project, target_server):
    project.write_set([make_item_spec(0, verified=True), *PASSING_ITEMS])
    project.run()
    project.write_set([*PASSING_ITEMS, make_item_spec(99, verified=True)])
    target_server.set_wrong_answers("q99")
    run = project.run()
    assert (run.exit_status, target_server.questions.count("q99")) == (0, 1)
    assert run.report["callouts"] == {"new": ["q99"], "removed": ["q0 (was verified)"]}
    assert project.run().report["callouts"] == {}


def test_known_failing_waives_item_until_it_passes(project, target_server):
    project.write_set([make_item_spec(0, tags=["required"]), *PASSING_ITEMS])
    project.run()
    target_server.set_wrong_answers("q0")
    project.run()
    project.write_set(
        [make_item_spec(0, tags=["required"], known_failing="ticket 12"), *PASSING_ITEMS]
    )
    run = project.run()
    assert (run.exit_status, run.report["failed"]) == (0, 1)
    assert "known failing: q0 (ticket 12)" in run.output
    target_server.set_wrong_answers()
    assert re.search("remove.*known_failing: q0", project.run().output)


def test_below_floor_run_contributes_to_baseline(project, target_server):
    project.write_set(make_item_specs(4, verified=True))
    target_server.set_wrong_answers("q0", "q1")
    assert project.run().verdict == "below-floor"
    target_server.set_wrong_answers("q0", "q1", "q2")
    assert project.run().report["regressions"] == ["q2"]


@pytest.mark.slow
@pytest.mark.usefixtures("with_and_without_xdist")
def test_reruns_stop_early_when_every_answer_fails(project, target_server):
    project.write_set(make_item_specs(60, verified=True))
    project.run()
    target_server.calls.clear()
    target_server.set_wrong_answers(*(f"q{index}" for index in range(60)))
    assert project.run().verdict == "suspicious"
    assert len(target_server.calls) <= 60 + 2 * 15
    target_server.set_wrong_answers()
    assert project.run().verdict == "ok"


@pytest.mark.slow
def test_broken_state_persists_beyond_twenty_runs(project, target_server):
    project.settings["gate"] = {"max_drop": 60, "min_pass_rate": 0}
    project.write_set(make_item_specs(2))
    project.run()
    target_server.set_wrong_answers("q0")
    for _ in range(22):
        run = project.run()
    assert (run.verdict, run.report["callouts"]) == ("ok", {"broken": ["q0"]})


def test_suite_regression_persists_until_pass_rate_recovers(project, target_server):
    def run_with_flaky_items(flaky_count):
        target_server.set_wrong_answers()
        for index in range(flaky_count):
            target_server.set_reply_sequence(f"q{index}", "no", "right")
        return project.run("--golden-min-pass-rate=0")

    project.write_set(make_item_specs(40))
    project.run("--golden-k=5")
    assert FindingCode.SUITE_DROP_SIGNIFICANT in run_with_flaky_items(10).finding_codes
    project.run("-k", "[q39]")
    assert FindingCode.SUITE_NOT_RECOVERED in run_with_flaky_items(2).finding_codes
    assert [run_with_flaky_items(flaky_count).verdict for flaky_count in (1, 2)] == ["ok", "ok"]


def test_disabling_judge_does_not_clear_regression(project, judge_server):
    project.write_set([make_item_spec(0, verified=True), *PASSING_ITEMS])
    judge_option = f"--golden-judge={judge_server.url}"
    project.run(judge_option)
    judge_server.script["q0"] = make_judge_reply(False)
    for options in ([judge_option], [], []):
        run = project.run(*options)
        assert run.report["regressions"] == ["q0"]
    assert FindingCode.ITEM_BROKEN in run.finding_codes
    assert re.search("judge.*none.*: q0", run.reasons)
    judge_server.script.clear()
    assert project.run(judge_option).report["callouts"] == {"fixed": ["q0"]}


def test_renamed_set_keeps_its_baseline(project, target_server):
    set_path = project.write_set([make_item_spec(0, verified=True), *PASSING_ITEMS])
    project.run()
    set_path.rename(set_path.with_stem("shop-v2"))
    target_server.set_wrong_answers("q0")
    for options in (["-k", "[q0] or [q1]"], [], []):
        assert project.run(*options).report["regressions"] == ["q0"]
    target_server.set_wrong_answers()
    assert project.run().verdict == "ok"


def test_adding_git_remote_keeps_project_history(project, target_server):
    project.write_set([make_item_spec(0, verified=True), *PASSING_ITEMS])
    project.run_git("init")
    project.run("--golden-run-id=first")
    project.run_git("remote", "add", "origin", "../another-name.git")
    target_server.set_wrong_answers("q0")
    assert project.run().report["regressions"] == ["q0"]
    assert "first" in project.run_cli("history").output


def test_accepting_earlier_regressed_run_suggests_latest_run(project, target_server):
    project.write_set([make_item_spec(0, verified=True), *PASSING_ITEMS])
    project.run()
    target_server.set_wrong_answers("q0")
    for run_id in ("one", "two"):
        project.run(f"--golden-run-id={run_id}")
    assert "accept two" in project.run_cli("accept", "one", "--reason=meant").output
    result = project.run_cli("accept", "two", "--reason=meant")
    assert result.exit_status == 0
    assert not re.search(r"\baccept (one|two)\b", result.output)
