"""The names that user code imports from `pytest_golden`, and their documented attributes."""

from operator import attrgetter

import pytest

import pytest_golden
from pytest_golden import Answer, Check, Item, Judgement, Report, Request, Result, ToolCall
from tests.integration.compatibility.scenario import REGRESSED_SCRIPT

OBSERVATIONS = {
    "sources": ("help/a",),
    "passages": ("a",),
    "steps": ({"a": 1},),
    "tool_calls": (ToolCall(name="lookup", arguments={"id": 7}),),
    "cached": False,
    "usage": {"input": 1},
    "first_text_ms": 1.5,
    "latency_ms": 2.5,
    "conversation_id": "c-1",
    "diff": "+a",
    "stderr": "a",
    "workdir": "work",
    "earlier": (Answer("Hello"),),
}
USER_MODULE = """
import pytest

from pytest_golden import Judgement

REQUESTS, JUDGED = [], []


class Target:
    def ask(self, question, request):
        REQUESTS.append(request)
        return {"text": "14 days"}


def grade_answer(item, answer):
    JUDGED.append((item, answer))
    return Judgement(reason="graded", correctness=0.9, passed=True)


@pytest.fixture(scope="session")
def golden_target():
    return Target()


@pytest.fixture(scope="session")
def golden_judge():
    return grade_answer


def pytest_configure(config):
    config.user_calls = REQUESTS, JUDGED
"""
USER_TEST = """
def test_fixtures(golden_item, golden_answer, golden_result, request):
    request.config.user_fixtures = golden_item, golden_answer, golden_result
"""
USER_SET = """
- id: chat
  vars: {role: customer}
  domain: returns
  verified: true
  tags: required
  version: "2"
  k: 1
  min_passes: 1
  setup: "true"
  turns:
    - question: Hello
    - {question: "How long?", expected: {must_include: 14 days, contract: {max_latency_ms: 600000}}}
"""


def assert_attributes(instance, expected):
    assert {name: attrgetter(name)(instance) for name in expected} == expected


def test_package_exports_the_released_names():
    names = {"Answer", "Check", "Item", "Judgement", "Report", "Request", "Result", "ToolCall"}

    assert names <= set(pytest_golden.__all__)


def test_user_code_constructs_values_with_the_released_keywords():
    answer = Answer("secret", **OBSERVATIONS)
    assert_attributes(answer, {"text": "secret", **OBSERVATIONS})
    assert str(answer) == "secret"
    assert_attributes(Answer(text="a"), dict.fromkeys(OBSERVATIONS))
    assert_attributes(answer.masked(str.upper), {"text": "SECRET", "sources": ("HELP/A",)})
    for model, fields in [
        (ToolCall, {"name": "lookup", "arguments": {"id": 7}}),
        (Check, {"name": "a", "passed": False, "reason": "b", "measured": True, "turn": 2}),
        (Judgement, {"reason": "a", "correctness": 0.5, "passed": True}),
        (Request, {"question": "a", "item_id": "b", "session_id": "c", "vars": {"d": 1}}),
    ]:
        assert_attributes(model(**fields), fields)


def test_fixtures_targets_and_judges_receive_the_released_attributes(released_project, pytester):
    pytester.makepyfile(**{"user/conftest": USER_MODULE, "user/test_user": USER_TEST})
    (pytester.path / "user/chats.yaml").write_text(USER_SET)

    assert released_project.run_pytest("new", "--golden-set=user/chats.yaml user") == 0

    config = released_project.hook_recorder.getcall("pytest_golden_verdict").config
    (first_request, request), ((judged_item, judged_answer),) = config.user_calls
    item, answer, result = config.user_fixtures
    assert [type(value) for value in (request, item, answer)] == [Request, Item, Answer]
    assert_attributes(request, {"question": "How long?", "item_id": "chat", "surface": "public"})
    assert_attributes(
        request, {"vars": {"role": "customer"}, "session_id": first_request.session_id}
    )
    assert request.workdir.is_absolute()
    assert_attributes(request.earlier[0], {"question": "Hello", "answer.text": "14 days"})
    assert_attributes(judged_item, {"question": "How long?", "expected.must_include": ("14 days",)})
    assert judged_item.expected.contract.max_latency_ms == 600000
    assert judged_answer.text == answer.text == answer.earlier[0].text == "14 days"
    shared = {"set_name": "chats", "key": "chats/chat", "label": "chat", "domain": "returns"}
    shared |= {"surface": "public", "verified": True, "required": True, "tags": ("required",)}
    shared |= {"k": 1, "known_failing": "", "fingerprint": item.fingerprint}
    assert_attributes(item, shared | {"id": "chat", "vars": {"role": "customer"}, "version": "2"})
    assert_attributes(item, {"min_passes": 1, "setup": "true", "teardown": "", "solution": ""})
    assert [turn.question for turn in item.turns] == ["Hello", "How long?"]
    assert item.turns[1].expected.must_include == ("14 days",)
    for candidate in (result, Result.of(item, status="passed")):
        assert type(candidate) is Result
        assert_attributes(candidate, shared | {"item_id": "chat", "status": "passed"})


def test_hooks_receive_the_released_attributes(released_project):
    released_project.load_sqlite_history()
    hook = "def pytest_golden_result(result, config): pass"
    (released_project.directory / "golden/conftest.py").write_text(hook)

    released_project.run_pytest("new", "--golden-set=golden --golden-label=v3", REGRESSED_SCRIPT)

    recorder = released_project.hook_recorder
    results = {c.result.item_id: c.result for c in recorder.getcalls("pytest_golden_result")}
    broken, retrieval = results["broken"], results["retrieval"]
    assert_attributes(broken, {"status": "failed", "standing": "broken", "passed": False})
    assert_attributes(broken, {"guarded": True, "passes": 0, "score": 0})
    assert_attributes(broken, {"question": "Broken?", "question_preview": "Broken?"})
    assert_attributes(broken, {"answer.text": "No idea", "answer_preview": "No idea"})
    assert_attributes(broken.masked(str.upper), {"question": "BROKEN?", "answer.text": "NO IDEA"})
    assert_attributes(results["suspect"], {"guarded": False})
    assert_attributes(retrieval, {"correctness": 1, "judge_status": "ok", "reason": "graded"})
    metrics = {"context_recall": 1, "answer_relevance": 1, "faithfulness": 1}
    assert_attributes(retrieval.measures, {"metrics": metrics, "usage": {"input": 31, "output": 8}})
    assert_attributes(retrieval.measures, {"cached": False, "contract": "passed", "unmeasured": ()})
    (attempt,) = retrieval.attempts
    assert_attributes(attempt, {"number": 1, "status": "passed", "error": None, "metrics": metrics})
    assert_attributes(attempt, {"retries": 0, "judgement.correctness": 1, "answer.cached": False})
    assert {type(check) for check in attempt.checks} == {Check}
    measures = retrieval.measures
    assert min(attempt.seconds, retrieval.seconds, measures.latency_ms, measures.first_text_ms) >= 0

    report = recorder.getcall("pytest_golden_verdict").report
    assert type(report) is Report
    assert_attributes(report, {"verdict": "regressed", "has_unverified": True, "judged": True})
    assert_attributes(report.run, {"run_id": "new", "label": "v3", "evidence": "live"})
    assert_attributes(report.decision, {"regressions": ("broken",), "has_baseline": True})
    assert_attributes(
        report.decision, {"suite_regression": "breaks", "is_baseline_eligible": False}
    )
    assert report.decision.changes["broken"] == ("broken",)
    assert {outcome.item_id for outcome in report.outcomes} == results.keys()
    stored = released_project.read_report("new")
    names = ["passed", "failed", "errors", "skipped", "total", "pass_rate", "suite_score"]
    names += ["pass_at_k", "pass_pow_k"]
    assert_attributes(report.tally, {name: pytest.approx(stored[name]) for name in names})
    assert report.tally.metrics == metrics
    assert (report.by_domain["orders"].total, report.by_category["policy"].passed) == (1, 1)
    assert "broken" in [outcome.item_id for outcome in report.low_scoring_outcomes]
