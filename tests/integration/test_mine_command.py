"""`goldeneval mine`: draft items from logs."""

import json
import re

import pytest
import yaml

from pytest_golden.core.errors import ErrorCode
from tests.support.project import make_item_spec

QUERY_OPTIONS = ["--where", '.feedback | startswith("bad")', "--question", "request.messages[-1]"]


def make_log(*questions, feedback="bad"):
    records = (
        {"feedback": feedback, "request": {"messages": ["hi", question]}} for question in questions
    )
    return "".join(f"{json.dumps(record)}\n" for record in records)


def test_logged_failures_become_draft_items_ranked_by_frequency(project):
    project.write_set([make_item_spec(0, question="Already known?")])
    failure_log = make_log(
        "no", "Mail a@example.com", "already  KNOWN", "mail b@example.org!", None
    )
    project.write("a.jsonl", failure_log + "Traceback\n" + make_log("fine", feedback=None))
    project.write("b.jsonl", make_log("Mail c@example.com", "a: [b\n# c", "a: [b\n# c"))
    result = project.run_cli(
        "mine", "a.jsonl", "b.jsonl", *QUERY_OPTIONS, "--out", "golden/new.yaml"
    )
    drafts = yaml.safe_load((project.path / "golden/new.yaml").read_text())
    assert [draft["question"] for draft in drafts] == ["Mail [email]", "a: [b\n# c", "no"]
    assert {draft["verified"] for draft in drafts} == {False}
    for pattern in (r"\b3 drafts\D+8\D+9 records", r"\b1 record\b.*question", "JSON.*a.jsonl:6"):
        assert re.search(pattern, result.output)
    findings = project.run_cli("validate", "--json").report["findings"]
    errors = [finding for finding in findings if finding["level"] == "error"]
    assert [(error["code"], "no check" in error["problem"]) for error in errors] == [
        (ErrorCode.INVALID_VALUE, True)
    ] * 3

    second_report = project.run_cli("mine", "a.jsonl", *QUERY_OPTIONS, "--json").report
    assert (second_report["drafts"], second_report["already_in_a_set"]) == ([], 3)
    assert (
        project.run_cli("mine", "a.jsonl", *QUERY_OPTIONS, "-o", "golden/new.yaml").exit_status == 4
    )
    project.write_set([draft | {"expected": {"must_include": "x"}} for draft in drafts], "new")
    assert project.run_cli("validate").exit_status == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_log_encoding_does_not_affect_output(project, encoding):
    text = make_log("rare", "환불?", "환불").replace("\n", "\r\n\r\n")
    (project.path / "a.jsonl").write_bytes(text.encode(encoding))
    output = project.run_cli("mine", "a.jsonl", *QUERY_OPTIONS, "--limit=1").output
    assert [draft["question"] for draft in yaml.safe_load(output)] == ["환불?"]
    assert re.search(r"\b1 .*question.*--limit", output)
    assert "a.jsonl:" not in output, "no line may be reported as invalid JSON"


@pytest.mark.parametrize(
    ("log_text", "options", "error_pattern"),
    [
        (make_log("a"), ["--where", ".a =="], "--where.*jq"),
        (make_log("a"), [], r"\.question.*--question"),
        ("a,b\n", [], "a.jsonl:1: .*JSON Lines"),
        (
            json.dumps([{"question": "a", "tags": ["b"]}], indent=1),
            [],
            r"a.jsonl:\d+: .*JSON Lines",
        ),
    ],
    ids=["invalid-jq", "missing-question", "csv", "indented-json"],
)
def test_invalid_log_or_option_is_rejected(project, log_text, options, error_pattern):
    project.write("a.jsonl", log_text)
    result = project.run_cli("mine", "a.jsonl", *options)
    assert result.exit_status == 4
    assert re.search(error_pattern, result.output), result.output
