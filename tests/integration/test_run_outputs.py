"""The outputs of a run: failure text, JUnit XML, artifacts and their redaction."""

import json
import re

import pytest

from tests.support.project import make_item_spec, make_item_specs
from tests.support.servers import make_json_reply, make_judge_reply


def test_failure_text_lists_location_answer_and_checks_without_traceback(project, target_server):
    project.write(
        "golden/shop.yaml",
        "# A comment.\n- id: refund\n  question: q0\n  expected:\n"
        "    must_include: 14 days\n    must_not_match: '[Nn]o'\n",
    )
    target_server.set_wrong_answers("q0")
    failure_text = project.run().get_junit_case("refund").findtext("failure")
    assert failure_text.splitlines()[2:] == [
        "golden/shop.yaml:2: refund",
        "question:",
        "  | q0",
        "answer:",
        "  | No idea.",
        'failed must_include: missing "14 days"',
        "failed must_not_match: matches forbidden /[Nn]o/",
        "failed judge: judge (0): as graded",
    ]


@pytest.mark.usefixtures("with_and_without_xdist", "database_backend")
def test_special_characters_in_answer_are_escaped_in_every_output(project, target_server):
    project.write_set(make_item_specs(2))
    target_server.script["q0"] = (
        "\x1b[2J ]]> \0 \ud83d \uffff '); drop table golden_runs; --\n::error::x"
    )
    run = project.run("--golden-run-id=r1")
    properties = {node.get("name"): node.get("value") for node in run.junit.iter("property")}
    assert (properties["golden_run_id"], properties["golden_verdict"]) == ("r1", "below-floor")
    assert not run.junit.findall(".//testcase/properties")
    assert run.junit.find("testsuite").get("tests") == "3"
    assert "]]>" in run.get_junit_case("q0").findtext("failure")
    assert "\x1b" not in run.output
    assert "\n::error::" not in run.output
    rows = project.execute_sql("select answer from golden_attempts where item_id = 'q0'")
    assert "drop table" in rows[0][0]


def test_run_writes_artifacts_to_git_ignored_directory(project):
    project.write_set(make_item_specs(2))
    project.run_git("init")
    run = project.run("--golden-run-id=r1")
    outputs = {record["id"]: record for record in project.read_artifact("r1", "outputs.jsonl")}
    assert outputs["q1"]["answer"] == "The right answer to q1."
    checks = project.read_artifact("r1", "scores.jsonl")[0]["checks"]
    assert [check["reason"] for check in checks] == ['found "right"', "judge (1): as graded"]
    assert project.read_artifact("r1", "traces.jsonl") == []
    assert json.loads((project.path / ".golden/live/r1/report.json").read_text()) == run.report
    assert ".golden" not in project.run_git("status", "--short")


@pytest.mark.usefixtures("with_and_without_xdist")
def test_echoed_secrets_are_redacted_in_every_output(
    project, target_server, judge_server, monkeypatch
):
    secrets = ["bearer-s3cret", "cookie-s3cret", "query-s3cret", "judge-s3cret", "login-s3cret"]
    monkeypatch.setenv("BOT_TOKEN", secrets[0])
    monkeypatch.setenv("LOGIN", secrets[4])
    project.target["headers"] = {
        "Authorization": "Bearer ${BOT_TOKEN}",
        "Cookie": f"a={secrets[1]}",
    }
    project.target["url"] += f"/chat?key={secrets[2]}"
    project.settings["judge"]["api_key"] = secrets[3]
    project.settings["redact"] = [r"\d{3}-\d{4}"]
    echoed_text = " ".join([*secrets, "555-0100"])
    target_server.script = {
        "q0": echoed_text,
        "q1": make_json_reply({"error": echoed_text}, 400),
        "q3": "555-0100",
    }
    judge_server.script = {
        "q2": make_judge_reply(False, reason=echoed_text),
        "q3": make_judge_reply(True),
    }
    project.write_set(
        [*make_item_specs(3), make_item_spec(3, expected={"must_match": r"555-01\d\d"})]
    )
    project.write(
        "conftest.py",
        "import os, pytest\n@pytest.fixture(scope='session')\n"
        "def golden_target(): return {'headers': {'X-Session': os.environ['LOGIN']}}",
    )
    project.write("test_user.py", "def test_user(golden_answer):\n print(golden_answer)\n assert 0")
    run = project.run("test_user.py", "--showlocals", "-vv", "-rA", "--log-level=DEBUG")
    assert run.get_item("q3")["status"] == "passed", "redaction must run after scoring"
    assert target_server.calls[0].headers["Authorization"] == "Bearer bearer-s3cret"
    output_paths = [
        path
        for directory in (".golden", "out")
        for path in (project.path / directory).rglob("*")
        if path.is_file()
    ]
    combined_output = run.output.encode() + b"".join(path.read_bytes() for path in output_paths)
    assert b"[redacted]" in combined_output
    assert b"s3cret" not in combined_output
    assert b"555-0100" not in combined_output


def test_summary_of_large_run_omits_passing_items(project, target_server):
    project.write_set(make_item_specs(60))
    target_server.set_wrong_answers("q55")
    table = project.run().output.partition(" golden set =")[2]
    assert "q55" in table
    assert re.search(r"\b59 items.* -v\b", table)


def test_negative_only_checks_warning_does_not_fail_with_w_error(project):
    project.write_set([make_item_spec(0, expected={"must_not_include": "sorry"})])
    run = project.run("-W", "error")
    assert run.exit_status == 0
    assert re.search("warning: .*negative.*q0", run.output)
