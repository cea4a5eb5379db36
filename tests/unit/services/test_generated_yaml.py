"""The YAML that `goldeneval init` and `goldeneval mine` write loads back to the same values."""

import json
from pathlib import PurePosixPath

import pytest
import yaml

from pytest_golden.services.scaffold.ci import CiJob
from pytest_golden.services.scaffold.templates import render_starter_set

AMBIGUOUS_TEXTS = [
    "no",
    "007",
    "1.10",
    "a: [b\n# c",
    "a\r\nb",
    "a\u2028b",
    "a\x1b[0m",
    "😀 " * 99 + "?",
]


def test_github_workflow_keys_and_versions_load_as_strings():
    job = CiJob("pytest", [], default_branch="1.10", project_directory=PurePosixPath())
    workflow = yaml.safe_load(job.render_workflow("github"))
    assert workflow["on"] == {"pull_request": {}, "push": {"branches": ["1.10"]}}
    assert workflow["jobs"]["golden"]["steps"][1]["with"] == {"python-version": "3.15"}


@pytest.mark.parametrize("text", [*AMBIGUOUS_TEXTS, " a\n\n"], ids=lambda text: ascii(text[:9]))
def test_starter_set_preserves_question_and_phrase(text):
    [item] = yaml.safe_load(render_starter_set(text, [text], None))["items"]
    assert (item["question"], item["expected"]) == (text, {"must_include": [text]})


def test_mined_drafts_preserve_questions(project):
    records = (json.dumps({"question": text}) for text in AMBIGUOUS_TEXTS)
    project.write("log.jsonl", "\n".join(records))
    drafts = project.run_cli("mine", "log.jsonl", "--json").report["drafts"]
    items = yaml.safe_load(project.run_cli("mine", "log.jsonl").output)
    assert [item["question"] for item in items] == [draft["question"] for draft in drafts]
