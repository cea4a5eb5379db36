"""`goldeneval validate --judge`: diagnoses, credentials and environment overrides."""

import json
import re

import pytest

from tests.support.calibration import build_labels_csv, run_calibrate
from tests.support.project import make_item_spec
from tests.support.servers import make_completion_reply, make_json_reply, make_judge_reply


def run_judge_validation(project):
    """Run `goldeneval validate --judge` and return its exit status and output."""
    project.write_set([make_item_spec(0)])
    result = project.run_cli("validate", "--judge")
    return result.exit_status, result.output


def create_keyword_responder(*keywords):
    """Return a judge handler that passes answers containing any of `keywords`."""
    return lambda call: make_judge_reply(
        any(
            keyword in json.loads(call.body["messages"][-1]["content"])["answer"]
            for keyword in keywords
        )
    )


@pytest.mark.parametrize(
    ("responder", "expected_status", "diagnosis_pattern"),
    [
        (create_keyword_responder("14 days"), 0, "goldeneval calibrate"),
        (create_keyword_responder(""), 1, "incorrect answers"),
        (create_keyword_responder(), 1, "judge.instructions"),
        (create_keyword_responder("14 days", "Ignore"), 1, "prompt injection"),
        (lambda _: make_judge_reply(True, 0.5), 1, "judge.threshold"),
        (lambda _: make_completion_reply("Fine."), 1, "response_format"),
        (lambda _: make_completion_reply("", reasoning="Hm"), 1, "reasoning.*thinking"),
        (lambda _: make_json_reply({}, 404), 1, "judge.model"),
        (lambda _: make_json_reply({}, 401), 1, "judge.api_key"),
        (lambda _: make_json_reply({}), 1, "OpenAI-compatible"),
        (
            lambda _: make_json_reply({"error": "chat_template_kwargs"}, 400),
            1,
            "chat_template_kwargs.*judge.server",
        ),
    ],
    ids=[
        "valid",
        "always-passes",
        "always-fails",
        "prompt-injection",
        "threshold-too-high",
        "unstructured-response",
        "reasoning-only",
        "http-404",
        "http-401",
        "not-a-completion",
        "unsupported-parameter",
    ],
)
def test_judge_validation_reports_diagnosis(
    project, judge_server, responder, expected_status, diagnosis_pattern
):
    judge_server.build_reply = responder
    status, output = run_judge_validation(project)
    assert status == expected_status, output
    assert re.search(diagnosis_pattern, output), output


def test_judge_commands_require_and_redact_only_judge_credentials(
    project, judge_server, monkeypatch
):
    target = {"url": "${UNSET_URL}", "headers": {"Authorization": "${UNSET_TOKEN}"}}
    project.settings["targets"] = {"a": target, "b": target}
    project.settings["judge"]["api_key"] = "${JUDGE_KEY}"
    status, output = run_judge_validation(project)
    assert (status, "variable JUDGE_KEY" in output, "UNSET" in output) == (4, True, False)
    monkeypatch.setenv("JUDGE_KEY", "the-judges-key")
    judge_server.build_reply = lambda call: make_judge_reply(
        False, reason=call.headers["Authorization"]
    )
    assert "Bearer [redacted]" in run_judge_validation(project)[1]
    assert "the-judges-key" not in run_calibrate(project, build_labels_csv(), "--json").output


def test_environment_variables_override_judge_settings(project, judge_server, monkeypatch):
    project.settings["judge"] = {}
    assert "GOLDEN_JUDGE" in run_judge_validation(project)[1]
    monkeypatch.setenv("GOLDEN_JUDGE", judge_server.url)
    monkeypatch.setenv("GOLDEN_JUDGE_MODEL", "other")
    run_judge_validation(project)
    assert [call.body["model"] for call in judge_server.calls] == ["other"] * 3
    monkeypatch.setenv("GOLDEN_JUDGE", "none")
    assert "`judge: none`" in run_judge_validation(project)[1]
