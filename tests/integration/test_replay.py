"""Scoring saved answers with `--golden-replay`."""

import json
import re

import pytest

from pytest_golden.reports.notices import NoticeCode
from tests.support.project import make_item_spec, make_item_specs
from tests.support.servers import make_judge_reply

REPLAY_OPTION = "--golden-replay=golden/shop.answers.jsonl"


def write_answers(project, answers):
    lines = (json.dumps({"id": item_id, "answer": text}) + "\n" for item_id, text in answers)
    project.write("golden/shop.answers.jsonl", "".join(lines))


def make_answers(item_count, **overrides):
    """Return (item id, answer) pairs that pass, except where `overrides` replaces the answer."""
    return ({f"q{index}": "right" for index in range(item_count)} | overrides).items()


@pytest.mark.usefixtures("with_and_without_xdist")
def test_answers_file_is_scored_without_target(project, target_server):
    project.write_set([*make_item_specs(5), make_item_spec(5, tags=["required"])])
    project.target["headers"] = {"Authorization": "${UNSET_TOKEN}"}
    failing_target_fixture = (
        "import pytest\n@pytest.fixture(scope='session')\ndef golden_target(): 1 / 0"
    )
    project.write("conftest.py", failing_target_fixture)
    write_answers(project, make_answers(5, q1="wrong", unmatched="right"))
    run = project.run(REPLAY_OPTION)
    summary = [run.report[key] for key in ("evidence", "partial", "passed", "failed", "skipped")]
    assert (run.exit_status, summary, target_server.calls) == (0, ["fixture", True, 4, 1, 1], [])
    assert "saved answer" in run.get_junit_case("test_golden[q5]").find("skipped").get("message")
    notice = run.get_notice(NoticeCode.RUN_NOTE)
    assert "no item: unmatched" in notice
    assert notice in run.output
    assert (project.path / ".golden/fixture" / run.report["run_id"] / "report.json").exists()
    assert project.run_cli("gate", "--json").verdict == "unable"


def test_stored_run_is_rescored_against_current_expectations(project, target_server):
    project.settings["redact"] = [r"\d{4}"]
    project.write_set(make_item_specs(4, k=2))
    target_server.script["q3"] = "The right PIN is 1234."
    project.run("--golden-run-id=live")
    target_server.calls.clear()
    stricter_item = make_item_spec(1, expected={"must_include": "receipt"})
    project.write_set(
        [
            make_item_spec(0),
            stricter_item,
            make_item_spec(2, question="Another?"),
            make_item_spec(3),
        ]
    )
    run = project.run("--golden-replay=live")
    statuses = [(result["status"], result["passes"]) for result in run.report["items"]]
    assert statuses == [("passed", 2), ("failed", 0), ("skipped", 0), ("skipped", 0)]
    assert (run.report["evidence"], run.report["has_baseline"], target_server.calls) == (
        "fixture",
        False,
        [],
    )
    artifact_replay = project.run("--golden-replay=.golden/live/live/outputs.jsonl")
    assert artifact_replay.get_item("q1")["status"] == "failed"


def test_replay_reruns_judge_failures_but_not_check_failures(project, judge_server):
    project.write_set(make_item_specs(40, verified=True))
    write_answers(project, make_answers(40))
    project.run(REPLAY_OPTION)
    judge_results = iter([False, True])
    judge_server.script["q2"], judge_server.calls = (
        lambda _: make_judge_reply(next(judge_results)),
        [],
    )
    write_answers(project, make_answers(40, q1="wrong"))
    run = project.run(REPLAY_OPTION)
    assert (run.report["callouts"], len(judge_server.calls)) == (
        {"broken": ["q1"], "flaky": ["q2"]},
        41,
    )
    judge_server.script = {}
    write_answers(project, make_answers(40))
    assert project.run(REPLAY_OPTION).verdict == "ok"


@pytest.mark.usefixtures("disabled_judge")
def test_production_answers_are_gated_only_by_suite_regression(project):
    project.settings["gate"]["min_pass_rate"] = 0
    project.write_set(make_item_specs(40, verified=True))
    verdicts = []
    for failure_count in (0, 1, 15):
        write_answers(
            project, make_answers(40, **{f"q{index}": "no" for index in range(failure_count)})
        )
        run = project.run(REPLAY_OPTION, "--golden-evidence=production")
        verdicts.append(run.verdict)
    assert (verdicts, run.report["evidence"]) == (["ok", "ok", "regressed"], "production")
    assert not project.run(REPLAY_OPTION).report["has_baseline"]


@pytest.mark.parametrize(
    ("filename", "content"),
    [
        ("a.json", '[{"id": 7, "answer": "14"}]'.encode("utf-16")),
        ("a.jsonl", b'\xef\xbb\xbf\r\n{"id": "shop/7", "answer": "14", "cached": false}\r\n\r\n'),
        ("a.yaml", b"- {id: 7, answer: 14, latency_ms: 3}"),
    ],
    ids=["json", "jsonl", "yaml"],
)
@pytest.mark.usefixtures("disabled_judge")
def test_answers_file_formats_and_encodings_are_accepted(project, filename, content):
    project.write_set([make_item_spec(0, id="7", expected={"must_include": "14"})])
    (project.path / filename).write_bytes(content)
    assert project.run(f"--golden-replay={filename}").report["passed"] == 1


def test_all_answers_file_errors_are_reported_before_any_request(project, judge_server):
    project.write_set(make_item_specs(3))
    lines = ['{"id": "q0"}', '{"id": "q1", "answer": "right", "source": []}', '{"id": "q2", "ans']
    project.write("a.jsonl", "\n".join(lines))
    run = project.run("--golden-replay=a.jsonl")
    assert (run.exit_status, judge_server.calls) == (4, [])
    for error_pattern in (
        'a.jsonl:1: .*"answer"',
        "a.jsonl:2: .*key 'source'",
        "a.jsonl:3: .*JSON",
    ):
        assert re.search(error_pattern, run.output)


@pytest.mark.parametrize(
    "options", [[REPLAY_OPTION, "--golden-evidence=live"], ["--golden-evidence=fixture"]]
)
def test_mismatched_evidence_option_is_usage_error(project, options):
    project.write_set(make_item_specs(1))
    write_answers(project, make_answers(1))
    assert project.run(*options).exit_status == 4
