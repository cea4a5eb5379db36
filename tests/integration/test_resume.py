"""Resuming an incomplete run with `--golden-resume`."""

import re
import shutil

import pytest

from pytest_golden.models.runs import FindingCode
from tests.support.postgresql import DatabaseProxy
from tests.support.project import make_item_specs
from tests.support.servers import make_json_reply

RESUME_OPTION = "--golden-resume=first"


def test_resume_after_database_disconnect_reuses_all_answers(
    project, target_server, postgresql_url
):
    project.write_set(make_item_specs(10))
    with DatabaseProxy(postgresql_url) as proxy:
        project.settings["db"] = proxy.url
        target_server.script["q0"] = lambda _: proxy.drop_connections() or "right"
        first_run = project.run("--golden-run-id=first")
    assert first_run.verdict == "unable"
    assert FindingCode.STORAGE_FAILED in first_run.finding_codes
    project.settings["db"] = postgresql_url
    target_server.calls.clear()
    assert (
        project.run(RESUME_OPTION, "--golden-run-id=second").exit_status,
        target_server.calls,
    ) == (0, [])
    assert project.execute_sql("select count(*) from golden_results where run_id = 'second'") == [
        (10,)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("removed_path", ["history.db", "live"])
@pytest.mark.usefixtures("with_and_without_xdist")
def test_resume_from_artifacts_or_database_repeats_only_errored_requests(
    project, target_server, judge_server, removed_path
):
    project.write_set(make_item_specs(10))
    target_server.set_wrong_answers("q1", "q3")
    target_server.script["q2"] = judge_server.script["q3"] = make_json_reply({}, 500)
    project.run("--golden-run-id=first")
    shutil.move(project.path / ".golden" / removed_path, project.path / "removed")
    target_server.script, judge_server.script, target_server.calls, judge_server.calls = (
        {},
        {},
        [],
        [],
    )
    run = project.run(RESUME_OPTION)
    assert (target_server.questions, len(judge_server.calls)) == (["q2"], 2)
    assert (run.verdict, run.report["passed"], run.get_item("q3")["status"]) == ("ok", 8, "failed")


def test_resume_does_not_rerun_failed_attempts(project, target_server):
    project.write_set(make_item_specs(10, verified=True, k=2))
    project.run()
    target_server.set_wrong_answers("q1")
    target_server.set_reply_sequence("q2", "no", make_json_reply({}, 500), "right")
    project.run("--golden-run-id=first")
    target_server.script, target_server.calls = {}, []
    run = project.run(RESUME_OPTION)
    assert (run.report["regressions"], run.report["failed"], target_server.calls) == (["q1"], 2, [])


def test_resume_does_not_score_redacted_answer(project, target_server, judge_server):
    project.settings["redact"] = [r"\d{4}"]
    project.write_set(
        make_item_specs(1, expected={"must_include": "right", "must_not_match": r"\d{4}"})
    )
    target_server.script["q0"], judge_server.script["q0"] = (
        "The right PIN is 1234.",
        make_json_reply({}, 500),
    )
    project.run("--golden-run-id=first")
    judge_server.script = {}
    assert project.run(RESUME_OPTION).get_item("q0")["status"] == "failed"


@pytest.mark.parametrize(
    ("apply_change", "changed_input"),
    [
        (lambda project: project.create_commit(), "commit"),
        (lambda project: project.write_set(make_item_specs(3)), "items"),
        (lambda project: project.options.append("--golden-k=2"), "--golden-k"),
        (lambda project: project.target.update(url=project.target["url"] + "/v2"), "target"),
        (lambda project: project.settings["judge"].update(model="large"), "judge"),
    ],
    ids=["commit", "items", "k", "target", "judge"],
)
def test_resume_is_rejected_when_run_fingerprint_changed(
    project, target_server, apply_change, changed_input
):
    project.run_git("init")
    project.write_set(make_item_specs(2))
    project.run("--golden-run-id=first")
    apply_change(project)
    run = project.run(RESUME_OPTION)
    assert (run.exit_status, len(target_server.calls)) == (4, 2)
    assert re.search(f"first .*resume.*{changed_input}", run.output)
