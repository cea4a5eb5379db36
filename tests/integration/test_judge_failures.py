"""Retries and gate verdicts when the judge fails."""

import pytest

from tests.support.judge_requests import grade_answer
from tests.support.project import make_item_specs
from tests.support.servers import make_completion_reply, make_json_reply, make_judge_reply


def test_idempotency_key_is_reused_only_for_retries(judge_server):
    replies = [make_json_reply({}, 503), *[make_judge_reply(True)] * 3]
    judge_server.script["q0"] = lambda _: replies.pop(0)
    grade_answer(judge_server)
    grade_answer(judge_server, attempt_key="run/item/2")
    grade_answer(judge_server, "another answer")
    idempotency_keys = [call.headers["Idempotency-Key"] for call in judge_server.calls]
    assert idempotency_keys[0] == idempotency_keys[1]
    assert len(set(idempotency_keys)) == 3


def test_judge_errors_lower_pass_rate_without_regressions(project, judge_server):
    project.write_set(make_item_specs(4))
    project.run()
    judge_server.script = dict.fromkeys(["q1", "q2", "q3"], make_completion_reply("Looks fine."))
    run = project.run()
    assert (run.verdict, run.report["pass_rate"], run.report["regressions"]) == ("unable", 0.25, [])


@pytest.mark.usefixtures("with_and_without_xdist")
def test_always_passing_judge_gives_suspicious_verdict(project, judge_server):
    project.write_set(make_item_specs(3))
    judge_server.build_reply = lambda _: make_judge_reply(True)
    run = project.run()
    assert (run.exit_status, run.verdict, len(judge_server.calls)) == (1, "suspicious", 4)
