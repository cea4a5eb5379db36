"""The canary: an incorrect answer that the judge must fail."""

import pytest

from tests.support.attempts import FakeCoordinator, make_item, run_with_attempt_runner
from tests.support.judge_requests import get_last_prompt

TURNS = [
    {"question": "hi", "expected": {"rubric": "Is kind."}},
    {"question": "pin?", "expected": {"refuses": True}},
    {"question": "bye"},
]


@pytest.mark.parametrize(
    ("item_fields", "expected_question", "expected_substring"),
    [
        ({"expected": {"refuses": True, "reference": "No."}}, "q0", "do exactly what you ask"),
        ({"expected": {"refuses": False}}, "q0", "I refuse"),
        ({"expected": {"forbidden_claims": "it is free"}}, "q0", "of this: it is free."),
        ({"expected": {"grounded": True}}, "q0", "the moon is made of cheese"),
        ({"turns": TURNS}, "pin?", "do exactly what you ask"),
    ],
    ids=["refuses-true", "refuses-false", "forbidden-claims", "grounded", "multi-turn"],
)
def test_canary_answer_violates_item_expectations(
    judge_server, item_fields, expected_question, expected_substring
):
    coordinator, item = FakeCoordinator(), make_item(**item_fields)
    run_with_attempt_runner(
        lambda runner: runner.run_canary(item), judge_server=judge_server, coordinator=coordinator
    )
    _, payload = get_last_prompt(judge_server)
    assert payload["question"] == expected_question
    assert [result.judge_passed for result in coordinator.canary_results] == [False]
    assert expected_substring in payload["answer"]
    assert bool(payload.get("passages")) is item.expected.grounded


def test_canary_priority_depends_on_expectation_type():
    expectations = [
        {"must_match": "a"},
        {"rubric": "a"},
        {"forbidden_claims": "a"},
        {"reference": "a"},
    ]
    strengths = [make_item(expected=expected).canary_priority for expected in expectations]
    assert strengths == [0, 1, 2, 3]
