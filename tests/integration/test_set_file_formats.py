"""Runs of sets in JSON, table and Ask AI formats."""

import json
import re

import pytest

from tests.support.format_samples import ASK_AI_CASE, COLUMN_NAMES, CSV_HEADER, make_ask_ai_dataset
from tests.support.set_files import (
    PUBLIC_DATA_DIRECTORY,
    build_workbook,
    requires_public_data,
    write_file,
)

pytestmark = pytest.mark.usefixtures("disabled_judge")


def make_workbook(phrase):
    return build_workbook([COLUMN_NAMES, ["x", "q", phrase]])


@pytest.mark.usefixtures("with_and_without_xdist")
def test_mixed_format_run_becomes_stale_only_after_content_change(project):
    entry = {"question": "q", "expected": {"must_include": "right"}}
    write_file("golden/a.csv", CSV_HEADER + "c,q,right\n\nwrong,q,absent")
    write_file("golden/b.xlsx", make_workbook("right"))
    write_file("golden/c.json", [entry | {"id": "j"}])
    write_file("golden/d.jsonl", json.dumps(entry | {"id": "l"}))
    write_file("golden/e.json", make_ask_ai_dataset(ASK_AI_CASE))
    run = project.run()
    assert (run.exit_status, run.report["passed"], run.report["failed"]) == (0, 5, 1)
    assert "golden/a.csv:4: wrong" in run.output

    write_file("golden/b.xlsx", make_workbook("right"))
    assert project.run_cli("gate").exit_status == 0
    write_file("golden/b.xlsx", make_workbook("other"))
    gate_result = project.run_cli("gate", "--json")
    assert (gate_result.verdict, gate_result.reason_subjects) == ("stale", ["b"])
    assert "sets" in gate_result.reasons


def test_ask_ai_replay_ignores_expectations_in_fixture_file(project):
    set_case = ASK_AI_CASE | {"expected_sources": ["posts/new"]}
    fixture_case = ASK_AI_CASE | {
        "candidate_answer": "right",
        "candidate_sources": ["https://a.example/posts/old"],
        "expected_sources": ["posts/old"],
    }
    write_file("golden/set.json", make_ask_ai_dataset(set_case))
    write_file("golden/fixture.json", make_ask_ai_dataset(fixture_case))
    run = project.run("--golden-replay=golden/fixture.json")
    assert "missing posts/new" in run.get_item("a")["reason"]


def test_ask_ai_replay_rejects_dataset_without_answers(project):
    set_case = ASK_AI_CASE | {"expected_sources": ["posts/new"]}
    write_file("golden/set.json", make_ask_ai_dataset(set_case))
    run = project.run("--golden-replay=golden/set.json")
    assert run.exit_status == 4
    assert re.search("set.json.*candidate_answer.*fixture", run.output)


@requires_public_data
def test_ask_ai_public_fixture_fails_only_outdated_case(project):
    directory = PUBLIC_DATA_DIRECTORY / "ask-ai"
    run = project.run(f"--golden-replay={directory}/rag-golden-fixture.json", sets=directory)
    results = run.report["items"]
    passed_ids = [result["item_id"] for result in results if result["status"] == "passed"]
    assert (passed_ids, len(results)) == (["q02", "q03", "q04", "q21"], 21)
    outdated = run.get_item("q01")
    assert (outdated["status"], outdated["metrics"]["context_recall"]) == ("failed", 0.5)
