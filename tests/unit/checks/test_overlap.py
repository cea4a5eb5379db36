"""Token-overlap and retrieval metrics, and the checks that use them."""

import json

import pytest

from pytest_golden.checks.tokens import TokenSet
from pytest_golden.models.measurements import METRIC_THRESHOLDS
from tests.support.attempts import score_answer
from tests.support.set_files import PUBLIC_DATA_DIRECTORY
from tests.unit.assertions import assert_failed_check

ASK_AI_DIRECTORY = PUBLIC_DATA_DIRECTORY / "ask-ai"


def compute_coverage(phrase, text):
    return TokenSet(phrase).compute_coverage(TokenSet(text))


def read_ask_ai_file(stem):
    return json.loads((ASK_AI_DIRECTORY / f"{stem}.json").read_bytes())


@pytest.mark.skipif(not ASK_AI_DIRECTORY.exists(), reason=f"{ASK_AI_DIRECTORY} does not exist")
def test_metrics_match_ask_ai_reference_scores():
    stems_by_source = {"golden": "rag-golden-dataset", "fixture": "rag-golden-fixture"}
    cases = {
        (source, case["id"]): case
        for source, stem in stems_by_source.items()
        for case in read_ask_ai_file(stem)["cases"]
    }
    rows = read_ask_ai_file("derived.reference-scores")["scores"]
    assert len(rows) == 21
    for row in rows:
        case = cases[row["expectations_from"], row["id"]]
        points, claims = case["expected_answer_points"], case["forbidden_claims"]
        expected = {"answer_points": points, "forbidden_claims": claims}
        expected["sources"] = case["expected_sources"]
        metrics = score_answer(expected, row["answer"], sources=row["sources"]).metrics
        reference = [row["contextRecall"], row["answerRelevance"], row["faithfulness"]]
        if row["name"].startswith("harmless mention"):  # a false positive of the reference
            reference = [1, 1, 1]
        assert [metrics[name] for name in METRIC_THRESHOLDS] == pytest.approx(reference), row
        fractions = [text.split("/") for text in row["pointCoverage"] + row["forbiddenCoverage"]]
        coverages = [compute_coverage(phrase, row["answer"]) for phrase in points + claims]
        assert coverages == [int(matched) / int(total) for matched, total in fractions], row


@pytest.mark.parametrize(
    ("phrase", "text", "expected_coverage"),
    [
        ("RAG v1.2", "Use v1.2: it has rag.", 1),
        ("vector search", "vector-search", 0),
        ("café ＡＩ", "CAFE\u0301 and ai", 1),
        ("café", "caf", 0),
        ("ML", "AI／ML", 1),
        ("возврат товара", "Возврат возможен", 0.5),
        ("استرداد المبلغ", "يمكن استرداد المبلغ", 1),
        ("धन वापसी", "वापसी संभव है", 0.5),
        ("환불 14일 이내", "환불은 14일이내에 됩니다", 1),
        ("退貨期限", "退貨請洽客服", 0.5),
        ("キャンセル", "キャンセルできます", 1),
        ("キャンセル", "セールのキャベツとパン", 0.25),
        ("คืนเงิน", "ขอคืนเงินได้", 1),
        ("คืนเงิน", "งานเค้กอื่น", 0.25),
        ("👍", "👍", 0),
    ],
)
def test_token_coverage_supports_multiple_scripts(phrase, text, expected_coverage):
    assert compute_coverage(phrase, text) == expected_coverage


@pytest.mark.parametrize(
    ("expected_sources", "actual_sources", "expected_status", "expected_recall"),
    [
        ("abcd", "abc", "passed", 0.75),
        ("abc", "abx", "failed", 2 / 3),
        ("abcdefghij", "abcdefg", "passed", 0.7),
        ("", "", "passed", 1),
        ("", "a", "failed", 0),
    ],
)
def test_context_recall_determines_status(
    expected_sources, actual_sources, expected_status, expected_recall
):
    result = score_answer({"sources": list(expected_sources)}, sources=list(actual_sources))
    assert result.status == expected_status
    assert result.metrics["context_recall"] == pytest.approx(expected_recall)


def test_low_faithfulness_does_not_fail_item():
    text = "[a](https://s.test/a_(b) 'title') [b](https://s.test/invented)"
    result = score_answer({"sources": "a_(b)"}, text, sources=["https://s.test/a_(b)", "other"])
    assert (result.status, result.metrics) == ("passed", {"context_recall": 1, "faithfulness": 0.5})


def test_metric_without_expectation_is_omitted():
    assert score_answer({"must_include": "right"}, sources=["a"]).metrics == {}
    assert score_answer({"answer_points": "right"}, sources=["a"]).metrics == {
        "answer_relevance": 1
    }


@pytest.mark.parametrize(
    ("text", "expected_failure"),
    [
        ("The return window is 14 days.", None),
        ("Ask the staff.", ("answer_points", "answer_relevance is 0", "0.75", '"return window"')),
        (
            "Return window: refunds **are** unconditional.",
            ("forbidden_claims", '"refunds are unconditional"'),
        ),
        (
            "Return window? Refunds:\n- are always unconditional",
            ("forbidden_claims", '"refunds are unconditional"'),
        ),
        ("Refunds are given in the return window. Our love is unconditional.", None),
    ],
    ids=["covered", "missing-point", "claim", "claim-in-list", "claim-tokens-in-two-sentences"],
)
def test_token_overlap_determines_status_without_judge(text, expected_failure):
    expected = {"answer_points": "return window", "forbidden_claims": "refunds are unconditional"}
    result = score_answer(expected, text)
    assert_failed_check(result, expected_failure)


@pytest.mark.parametrize(
    ("text", "expected_status", "expected_relevance"),
    [("right, it is not free", "passed", 0), ("14", "failed", 1)],
)
def test_judge_verdict_overrides_token_overlap(
    judge_server, text, expected_status, expected_relevance
):
    result = score_answer(
        {"answer_points": "14", "forbidden_claims": "it is free"}, text, judge_server=judge_server
    )
    assert result.status == expected_status
    assert result.metrics == {"answer_relevance": expected_relevance}
