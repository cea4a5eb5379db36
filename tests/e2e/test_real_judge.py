"""The judge against a real model server; see tests/support/model_server.py.

GOLDEN_TEST_MODEL_SERVER is the server type. The tests do not require accurate verdicts.
"""

import os

import pytest

from tests.support.model_server import MODEL_NAME, MODEL_URL, requires_model_server
from tests.support.project import make_item_specs

JUDGE_SETTINGS = {
    "url": MODEL_URL,
    "model": MODEL_NAME,
    "server": os.environ.get("GOLDEN_TEST_MODEL_SERVER", "llama.cpp"),
    "concurrency": 1,
    "timeout": 300,
    "extra_body": {"max_tokens": 100},
}
LABELS_CSV = """question,answer,reference,label
What is the capital of France?,It is Paris.,Paris,yes
What is the capital of Norway?,It is Rome.,Oslo,no
"""
PARSE_ERROR_PREFIXES = ("the reply holds", "the verdict", "the reply was cut at the token cap")
pytestmark = [pytest.mark.model, requires_model_server]


def test_model_output_yields_verdict_or_parse_error(project):
    project.settings["judge"] = JUDGE_SETTINGS
    project.write("labels.csv", LABELS_CSV)
    errors = project.run_cli("calibrate", "labels.csv", "--json").report["errors"]
    project.write_set(make_item_specs(1))
    cases = project.run_cli("validate", "--judge", "--json").report["judge"]["cases"]
    print(*errors, *cases, sep="\n")
    reasons = [error["error"] for error in errors] + [case["reason"] for case in cases]
    assert [
        reason for reason in reasons if not reason.startswith(("judge (", *PARSE_ERROR_PREFIXES))
    ] == []
