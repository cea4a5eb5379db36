"""Multi-turn items in reports, artifacts and the database."""

import json

import pytest

from tests.support.conversations import CONVERSATION_TURNS


@pytest.mark.usefixtures("with_and_without_xdist")
def test_all_turns_are_reported_and_stored_redacted(project):
    project.write_set([{"id": "conversation", "turns": CONVERSATION_TURNS}])
    project.settings |= {"judge": "none", "redact": [r"\d{4}"]}
    project.write(
        "chat_target.py",
        "def get_answer(question):\n"
        "    return {'hi': 'pin 1234', 'order?': 'no'}.get(question, 'right')",
    )
    run = project.run("--golden-target=python:chat_target:get_answer")
    assert run.get_item("conversation")["reason"] == 'turn 2: missing "right"'
    failure_text = run.get_junit_case("conversation").find("failure").text
    assert "  | turn 2: order?\n" in failure_text
    assert "answer, turn 1:\n  | pin [redacted]\nanswer, turn 2:\n  | no\n" in failure_text
    assert 'failed must_include: turn 2: missing "right"' in failure_text
    (output,) = project.read_artifact(run.report["run_id"], "outputs.jsonl")
    assert [turn["text"] for turn in output["earlier"]] == ["pin [redacted]", "no"]
    ((observations,),) = project.execute_sql("select observations from golden_attempts")
    assert json.loads(observations)["earlier"] == output["earlier"]
