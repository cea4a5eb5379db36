"""Attempts on multi-turn items and on saved answers."""

import json

import pytest

from pytest_golden.models.aggregation import aggregate_measurements
from pytest_golden.models.answers import Answer
from tests.support.attempts import FakeCoordinator, make_item, run_attempt
from tests.support.conversations import CONVERSATION_TURNS, EXPECTED_PHRASE
from tests.support.servers import make_judge_reply
from tests.unit.assertions import assert_failed_check, assert_terms

CONVERSATION_ITEM = make_item(turns=CONVERSATION_TURNS)


def build_saved_answer(*texts):
    """Return the answer to the last turn, with the preceding `texts` as earlier turns."""
    return Answer(texts[-1], earlier=[Answer(text) for text in texts[:-1]])


def test_turns_share_session_and_receive_conversation_history():
    requests = []

    def answer_question(question, request):
        requests.append(request)
        return Answer(f"right {question}", conversation_id="c1", usage={"output": 2})

    result = run_attempt(CONVERSATION_ITEM, answer_question)
    assert {request.session_id for request in requests} == {"golden-run-a-1"}
    histories = [
        [(exchange.question, exchange.answer.text) for exchange in request.earlier]
        for request in requests
    ]
    assert histories == [[], [("hi", "right hi")], [("hi", "right hi"), ("order?", "right order?")]]
    assert requests[1].earlier[0].answer.conversation_id == "c1"
    assert (result.status, result.answer.text) == ("passed", "right when?")
    assert [answer.text for answer in result.answer.earlier] == ["right hi", "right order?"]
    assert aggregate_measurements(CONVERSATION_ITEM, [result]).usage == {"output": 6}


def test_failed_earlier_turn_fails_attempt():
    result = run_attempt(CONVERSATION_ITEM, saved_answer=build_saved_answer("hello", "no", "right"))
    assert_failed_check(result, ("must_include", "turn 2", '"right"'))
    assert [check.turn for check in result.checks if not check.passed] == [2]


def test_target_error_aborts_conversation_without_answer():
    received_questions = []

    def answer_question(question):
        received_questions.append(question)
        return "hello" if question == "hi" else None

    result = run_attempt(CONVERSATION_ITEM, answer_question)
    assert (result.status, result.answer, received_questions) == ("error", None, ["hi", "order?"])
    assert result.reason.startswith("turn 2: target: ")


def test_judge_receives_conversation_history(judge_server):
    judge_server.script["order?"] = make_judge_reply(False, 0.2, "vague")
    run_attempt(
        CONVERSATION_ITEM,
        saved_answer=build_saved_answer("hello", "right 1", "right 2"),
        judge_server=judge_server,
    )
    first_input, second_input = (
        json.loads(call.body["messages"][1]["content"]) for call in judge_server.calls
    )
    assert (first_input["question"], first_input["answer"]) == ("order?", "right 1")
    assert first_input["conversation"] == [{"question": "hi", "answer": "hello"}]
    assert second_input["conversation"][1] == {"question": "order?", "answer": "right 1"}


def test_lowest_scoring_turn_determines_judgement(judge_server):
    judge_server.script["order?"] = make_judge_reply(False, 0.2, "vague")
    result = run_attempt(
        CONVERSATION_ITEM,
        saved_answer=build_saved_answer("hello", "right 1", "right 2"),
        judge_server=judge_server,
    )
    assert_failed_check(result, ("judge", "turn 2", "judge", "0.2", "vague"))
    assert result.judgement.correctness == 0.2


def test_custom_check_receives_answer_of_its_turn():
    item = make_item(turns=[{"question": "a"}, {"question": "b"}], turn_custom={0: {"says": "x"}})
    checks = {"says": lambda word, answer: answer.text == word}
    assert (
        run_attempt(item, saved_answer=build_saved_answer("x", "y"), checks=checks).status
        == "passed"
    )
    result = run_attempt(item, saved_answer=build_saved_answer("y", "x"), checks=checks)
    assert_failed_check(result, ("says", "turn 1", "says: x"))


def test_saved_answer_is_recorded_without_acquiring_target_slot(judge_server):
    coordinator_client, answer = FakeCoordinator(), Answer("right")
    result = run_attempt(
        make_item(expected=EXPECTED_PHRASE),
        None,
        saved_answer=answer,
        coordinator=coordinator_client,
        judge_server=judge_server,
    )
    assert (result.status, coordinator_client.acquired_resources, coordinator_client.answers) == (
        "passed",
        ["judge"],
        [answer],
    )


@pytest.mark.parametrize(
    ("item", "answer", "terms"),
    [
        (CONVERSATION_ITEM, Answer("right"), ["1 turn", "3"]),
        (
            make_item(expected=EXPECTED_PHRASE),
            build_saved_answer("right", "right"),
            ["2 turns", "1"],
        ),
    ],
    ids=["too-few-turns", "too-many-turns"],
)
def test_saved_answer_with_mismatched_turn_count_is_error(item, answer, terms):
    result = run_attempt(item, saved_answer=answer)
    assert result.status == "error"
    assert_terms(result.reason, *terms)
