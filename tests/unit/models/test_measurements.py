"""Aggregation of an item's attempts into its measurements."""

import pytest

from pytest_golden.models.aggregation import aggregate_measurements
from pytest_golden.models.answers import Answer
from pytest_golden.models.measurements import Measurements
from tests.support.attempts import make_item, run_attempt


def measure_answers(answers, k, live=True, **expected):
    item = make_item(k=k, expected=expected)
    return aggregate_measurements(
        item, [run_attempt(item, saved_answer=answer, is_live=live) for answer in answers]
    )


def test_reruns_count_toward_usage_but_not_means():
    answers = [
        Answer("x", sources=sources, latency_ms=latency_ms, usage={"output": 5}, cached=False)
        for sources, latency_ms in [(["a"], 10), ([], 20), ([], 900)]
    ]
    assert measure_answers(answers, 2, sources="a") == Measurements(
        metrics={"context_recall": 0.5, "faithfulness": 0.25},
        latency_ms=15,
        usage={"output": 15},
        cached=False,
    )


@pytest.mark.parametrize(
    ("cached_flags", "live", "expected_cached", "expected_contract", "expected_unmeasured"),
    [
        ([False, False], True, False, "passed", ()),
        ([True, None], True, True, "failed", ()),
        ([False, None], True, None, "unmeasured", ()),
        ([False, None], False, None, "unmeasured", ("contract.uncached",)),
    ],
    ids=["uncached", "cached", "unknown-live", "unknown-replayed"],
)
def test_contract_passes_only_when_every_condition_is_measured(
    cached_flags, live, expected_cached, expected_contract, expected_unmeasured
):
    answers = [Answer("x", cached=cached, latency_ms=1) for cached in cached_flags]
    actual = measure_answers(answers, 2, live, contract={"max_latency_ms": 5, "uncached": True})
    assert (actual.cached, actual.contract) == (expected_cached, expected_contract)
    assert actual.unmeasured == expected_unmeasured
