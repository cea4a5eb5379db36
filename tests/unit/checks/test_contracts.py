"""The `contract` check: source constraints, latency limits and caching."""

import pytest

from tests.support.attempts import score_answer
from tests.unit.assertions import assert_failed_check, assert_terms


@pytest.mark.parametrize(
    ("contract", "observations", "expected_failure"),
    [
        ({"required_sources": ["a", "b"]}, {"sources": ["x/a", "b/y"]}, None),
        (
            {"required_sources": "a"},
            {"sources": []},
            ("contract.required_sources", "source a", "none"),
        ),
        (
            {"forbidden_sources": "a"},
            {"sources": ["x/a"]},
            ("contract.forbidden_sources", "lists", "x/a"),
        ),
        ({"forbidden_sources": "a"}, {"sources": []}, None),
        (
            {"required_sources": []},
            {"sources": ["http://s.test/a#x", "/a/"]},
            ("contract.no_repeated_source", "/a/"),
        ),
        ({"min_unique_sources": 2}, {"sources": ["p?id=1", "p?id=2"]}, None),
        (
            {"min_unique_sources": 2},
            {"sources": ["p", " "]},
            ("contract.min_unique_sources", "1", "2"),
        ),
        ({"max_latency_ms": 50}, {"latency_ms": 50, "sources": ["a", "a"]}, None),
        (
            {"max_latency_ms": 50},
            {"latency_ms": 50.1},
            ("contract.max_latency_ms", "50.1 ms", "50 ms"),
        ),
        ({"max_first_token_ms": 5}, {"first_text_ms": 0}, None),
        (
            {"max_first_token_ms": 5},
            {"first_text_ms": 9},
            ("contract.max_first_token_ms", "9 ms", "5 ms"),
        ),
        ({"uncached": True}, {"cached": False}, None),
        ({"uncached": True}, {"cached": True}, ("contract.uncached", "cache")),
    ],
)
def test_contract_check_compares_observations_with_constraints(
    contract, observations, expected_failure
):
    result = score_answer({"contract": contract}, **observations)
    assert_failed_check(result, expected_failure)


def test_repeated_source_counts_once_toward_min_unique_sources():
    result = score_answer({"contract": {"min_unique_sources": 2}}, sources=["p", "p?ref=2"])
    assert result.status == "failed"
    assert [(check.name, check.passed) for check in result.checks] == [
        ("contract.no_repeated_source", False),
        ("contract.min_unique_sources", False),
    ]
    assert_terms(result.reason, "p?ref=2", "1 distinct")


@pytest.mark.parametrize(
    ("forbidden_source", "text", "is_cited"),
    [
        ("posts/ai", "See [this](https://blog.test/posts/ai/x).", True),
        ("posts/ai", "See **blog.test/posts/ai**.", True),
        ("posts/ai", "Source:posts/ai", True),
        ("posts/ai", "請看posts/ai的說明。", True),
        ("posts/ai", "AI is in https://blog.test/posts/airflow.", False),
        ("帮助/退货", "https://shop.test/%E5%B8%AE%E5%8A%A9/%E9%80%80%E8%B4%A7", True),
        ("tech/2026-03-12-cache-rules", "As *Cache Rules* says", True),
        ("tech/2026-03-12-cache-rules", "[2026-03-12-cache-rules]", True),
        ("tech/cache-rules", "See tech/cache-rules-v2 and help/cache-rules.", False),
        ("https://rival.test/pricing", "Our pricing is at https://shop.test/pricing.", False),
        ("https://rival.test", "Try www.rival.test!", True),
        ("salaries.pdf", "(salaries.pdf, page 2)", True),
    ],
)
def test_forbidden_source_cited_in_answer_text_fails(forbidden_source, text, is_cited):
    result = score_answer({"contract": {"forbidden_sources": forbidden_source}}, text, sources=[])
    expected_failure = ("contract.forbidden_sources", "cites", forbidden_source)
    assert_failed_check(result, expected_failure if is_cited else None)
