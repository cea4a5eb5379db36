"""The `openai` preset against a real model server; see tests/support/model_server.py."""

import pytest

from pytest_golden.core.errors import MeasurementError
from tests.support.http_target import run_conversation
from tests.support.model_server import MODEL_NAME, MODEL_URL, requires_model_server
from tests.support.project import make_item_spec

TARGET_SETTINGS = {
    "url": MODEL_URL,
    "preset": "openai",
    "model": MODEL_NAME,
    "extra_body": {"temperature": 0, "max_tokens": 300},
}
pytestmark = [pytest.mark.model, requires_model_server]


def test_run_passes_correct_answer_and_fails_incorrect_answer(project):
    question = "What is the capital of France?"
    project.settings = {"targets": {"default": TARGET_SETTINGS}, "judge": "none"}
    project.write_set(
        [
            make_item_spec(number, question=question, expected={"must_include": city})
            for number, city in enumerate(["Paris", "Ulaanbaatar"])
        ]
    )
    run = project.run()
    assert [result["status"] for result in run.report["items"]] == ["passed", "failed"]


def test_second_turn_includes_conversation_history():
    first_answer, second_answer = run_conversation(
        "What is the capital of France?", "Which city did you name?", **TARGET_SETTINGS
    )
    assert "Paris" in second_answer.text
    assert second_answer.usage["input"] > first_answer.usage["input"] + first_answer.usage["output"]
    assert 0 < second_answer.first_text_ms < second_answer.latency_ms


def test_token_limit_raises_measurement_error():
    with pytest.raises(MeasurementError, match="token cap"):
        run_conversation(
            "Tell me a long story.", **TARGET_SETTINGS | {"extra_body": {"max_tokens": 3}}
        )
