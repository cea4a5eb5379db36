"""Complete gated runs over loopback sockets, on both databases, with and without xdist."""

import pytest

from pytest_golden.reports.notices import NoticeCode
from tests.support.project import make_item_spec, make_item_specs
from tests.support.servers import make_json_reply, make_judge_reply

pytestmark = pytest.mark.usefixtures("database_backend", "with_and_without_xdist")


def test_one_failure_in_ten_passes_gate_and_is_reported(project, target_server):
    project.write_set(make_item_specs(10))
    target_server.set_wrong_answers("q3")
    run = project.run()
    assert (run.exit_status, run.verdict) == (0, "ok")
    assert run.output.splitlines()[-1] == "golden gate: ok (9 of 10 items passed)"
    failed_cases = [case for case in run.junit.iter("testcase") if case.find("failure") is not None]
    assert [case.get("name") for case in failed_cases] == ["test_golden[q3]"]
    assert sorted(target_server.questions) == [f"q{index}" for index in range(10)]
    assert "NON-AUTHORITATIVE" in run.output
    assert run.notice_codes == [NoticeCode.NO_BASELINE, NoticeCode.UNVERIFIED_ITEMS]
    assert run.get_notice(NoticeCode.NO_BASELINE) in run.output
    rows = project.execute_sql(
        "select item_id, passed, score, judge_status, answer_preview, run_id from golden_results "
        "order by item_id"
    )
    assert len(rows) == 10
    assert tuple(rows[3]) == ("q3", False, 0, "ok", "No idea.", run.report["run_id"])
    assert project.execute_sql("select verdict from golden_runs") == [("ok",)]
    assert project.execute_sql("select count(*) from golden_attempts") == [(10,)]


def test_three_failures_in_ten_give_below_floor_verdict(project, target_server):
    project.write_set(make_item_specs(10))
    target_server.set_wrong_answers("q1", "q2", "q3")
    run = project.run()
    assert (run.exit_status, run.verdict) == (1, "below-floor")
    assert "70.0%" in run.output.splitlines()[-1]
    assert "below-floor" in run.get_junit_case("golden-gate").find("failure").get("message")


@pytest.mark.slow
def test_verified_item_regression_fails_gate_until_fixed(project, target_server):
    project.write_set(make_item_specs(40, verified=True))
    baseline_run = project.run()
    assert baseline_run.exit_status == 0
    assert NoticeCode.UNVERIFIED_ITEMS not in baseline_run.notice_codes
    assert "NON-AUTHORITATIVE" not in baseline_run.output
    target_server.set_wrong_answers("q7")
    for _ in range(2):
        run = project.run()
        assert (run.exit_status, run.verdict, run.report["regressions"]) == (1, "regressed", ["q7"])
        assert "q7" in run.output.splitlines()[-1]
        assert run.report["pass_rate"] == 39 / 40
    target_server.set_wrong_answers()
    fixed_run = project.run()
    assert (fixed_run.exit_status, fixed_run.report["callouts"]) == (0, {"fixed": ["q7"]})


def test_missing_phrase_fails_item_despite_passing_judge_verdict(project, judge_server):
    project.write_set([make_item_spec(0, expected={"must_include": ["right", "14 days"]})])
    judge_server.script["q0"] = make_judge_reply(True, 0.9)
    run = project.run()
    assert run.get_item("q0")["status"] == "failed"
    assert project.execute_sql("select reason, score from golden_results") == [
        ('missing "14 days"', 0.9)
    ]


def test_run_continues_after_target_and_judge_errors(project, target_server, judge_server):
    project.write_set(make_item_specs(10))
    target_server.script["q1"] = judge_server.script["q2"] = make_json_reply({"error": "boom"}, 500)
    run = project.run()
    assert (run.exit_status, run.verdict) == (1, "unable")
    assert (run.report["passed"], run.report["errors"], run.report["total"]) == (8, 2, 10)
    error_rows = project.execute_sql(
        "select item_id from golden_results where judge_status = 'error'"
    )
    assert sorted(error_rows) == [("q1",), ("q2",)]
    assert "target: HTTP 500" in run.get_junit_case("[q1]").find("error").get("message")
    assert "judge: HTTP 500" in run.get_junit_case("[q2]").find("error").get("message")


def test_collect_only_has_no_side_effects(project, target_server, judge_server):
    project.write_set(make_item_specs(12))
    run = project.run("--collect-only", "-q")
    assert "golden/shop.yaml::test_golden[q11]" in run.output
    assert (run.exit_status, target_server.calls, judge_server.calls) == (0, [], [])
    assert not (project.path / ".golden").exists()


def test_keyword_selection_sends_only_selected_items(project, target_server):
    project.write_set(make_item_specs(12))
    target_server.set_wrong_answers("q1")
    run = project.run("-k", "[q1]")
    assert target_server.questions == ["q1"]
    assert (run.report["partial"], run.report["total"]) == (True, 1)
