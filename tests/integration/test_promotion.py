"""Retrieval metrics in reports, in the gate and in `goldeneval gate --promotion`."""

import json
import re

import pytest

from pytest_golden.models.runs import FindingCode
from pytest_golden.reports.notices import NoticeCode
from tests.support.project import make_item_spec
from tests.support.servers import Reply
from tests.support.streams import encode_event

pytestmark = pytest.mark.usefixtures("disabled_judge")
SOURCE_URL = "https://shop.test/help/returns"
ANSWER_WITH_CITATION = f"The right time is 14 days: [returns]({SOURCE_URL})"
EXPECTATIONS = {
    "answer_points": ["14 days"],
    "sources": ["help/returns"],
    "contract": {"required_sources": ["help/returns"], "max_latency_ms": 30_000},
}
ITEMS = [make_item_spec(index, expected=EXPECTATIONS) for index in range(10)]


# A condition has no code, so each is identified by a term that occurs in no other name.
CONDITION_TERMS = ("fixture", "every item", "live", "cached", "contract", "metrics", "item id")


def make_response(text=ANSWER_WITH_CITATION, sources=(SOURCE_URL,), **overrides):
    metadata = {"usage": {"input": 10, "output": 3}, "cached": False} | overrides
    source_entries = [{"url": url} for url in sources]
    return Reply(
        [
            encode_event("token", {"text": text}),
            encode_event("sources", source_entries),
            encode_event("done", metadata),
        ]
    )


@pytest.fixture
def rag_project(project, target_server):
    project.target["preset"] = "ask-ai"
    project.write_set(ITEMS)
    target_server.script = {entry["id"]: make_response() for entry in ITEMS}
    project.write(
        "a.jsonl", json.dumps({"id": "q0", "answer": ANSWER_WITH_CITATION, "sources": [SOURCE_URL]})
    )
    return project


def get_condition_term(name):
    (term,) = (term for term in CONDITION_TERMS if term in name)
    return term


def get_unmet_conditions(project):
    result = project.run_cli("gate", "--promotion", "--json")
    names = [condition["name"] for condition in result.report["conditions"] if not condition["met"]]
    assert result.exit_status == bool(names)
    return [get_condition_term(name) for name in names]


def test_gate_enforces_min_metrics_on_reported_metrics(rag_project, target_server):
    rag_project.settings["gate"]["min_metrics"] = {"faithfulness": 0.96}
    target_server.script["q0"] = make_response("The right time is 14 days.")
    run = rag_project.run()
    assert run.finding_codes == [FindingCode.METRIC_BELOW_MINIMUM]
    assert re.search(r"faithfulness\D+0\.950\D+0\.96\b", run.reasons)
    assert (run.get_item("q0")["metrics"]["faithfulness"], run.get_item("q0")["status"]) == (
        0.5,
        "passed",
    )
    assert run.report["usage"] == {"input": 100, "output": 30}
    assert 0 < run.report["first_text_ms"]["median"] <= run.report["latency_ms"]["p95"]
    assert ("not model-graded" in run.output, "tokens: input 100, output 30" in run.output) == (
        True,
    ) * 2
    rag_project.write_set([make_item_spec(index) for index in range(10)])
    assert FindingCode.METRIC_UNMEASURED in rag_project.run().finding_codes


def test_promotion_requires_fixture_and_live_runs_on_current_sets(rag_project):
    assert get_unmet_conditions(rag_project) == ["fixture", "live"]
    rag_project.run("--golden-run-id=live")
    assert get_unmet_conditions(rag_project) == ["fixture"]
    replay_run = rag_project.run("--golden-replay=a.jsonl", "--golden-run-id=saved")
    notice = replay_run.get_notice(NoticeCode.UNMEASURED_CHECKS)
    assert ": q0" in notice
    assert notice in replay_run.output
    output = rag_project.run_cli("gate", "--promotion").output
    condition_rows = [line.split() for line in output.splitlines()[1:8]]
    expected_rows = [(True, "yes")] * 2 + [(False, "yes")] * 5
    assert [("saved" in row, row[0]) for row in condition_rows] == expected_rows
    rag_project.write_set([*ITEMS, make_item_spec(10)])
    assert get_unmet_conditions(rag_project) == ["fixture", "live"]


@pytest.mark.parametrize(
    ("responses", "unmet_condition"),
    [
        ({"q1": make_response(cached=True)}, "cached"),
        ({"q1": make_response(cached=None)}, "cached"),
        (
            {"q1": make_response(sources=[SOURCE_URL + "-old"])},
            "contract",
        ),
        (
            {f"q{index}": make_response("14 days") for index in range(5)},
            "metrics",
        ),
    ],
    ids=["cached", "cache-status-unreported", "contract-failed", "metrics-below-threshold"],
)
def test_unmet_condition_blocks_promotion_of_ok_run(
    rag_project, target_server, responses, unmet_condition
):
    rag_project.run("--golden-replay=a.jsonl")
    target_server.script |= responses
    assert (rag_project.run().verdict, get_unmet_conditions(rag_project)) == (
        "ok",
        [unmet_condition],
    )


def test_failed_fixture_run_or_removed_item_blocks_promotion(rag_project):
    rag_project.run()
    rag_project.write_set(ITEMS[:-1])
    rag_project.run()
    rag_project.run("--golden-run-id=again")
    rag_project.run("--golden-replay=a.jsonl")
    assert get_unmet_conditions(rag_project) == ["item id"]
    rag_project.run_cli("accept", "again", "--reason=retired")
    assert get_unmet_conditions(rag_project) == []
    rag_project.write("a.jsonl", json.dumps({"id": "q0", "answer": "No.", "sources": []}))
    rag_project.run("--golden-replay=a.jsonl")
    assert get_unmet_conditions(rag_project) == ["every item"]
