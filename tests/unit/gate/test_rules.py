"""The gate's verdicts and their precedence."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_golden.models.results import ItemState
from pytest_golden.models.runs import FindingCode, Verdict
from tests.support.gate_simulation import (
    evaluate_outcomes,
    item_histories,
    make_passing_history,
    simulate_item,
    status_strings,
)
from tests.support.hypothesis_settings import deterministic_settings


@deterministic_settings
@given(item_histories(), status_strings(min_size=0, max_size=4), st.integers(0, 5))
def test_attempt_error_gives_unable_verdict(history, statuses, max_errors):
    outcome = simulate_item(history, statuses + "E")
    decision = evaluate_outcomes([outcome], history, max_errors=max_errors)
    has_error = "E" in outcome.attempt_statuses + outcome.rerun_statuses
    assert (decision.verdict is Verdict.UNABLE) == has_error
    assert not (
        has_error and (decision.is_baseline_eligible or outcome.standing is ItemState.FIXED)
    )


@pytest.mark.parametrize("is_below_floor", [False, True])
@pytest.mark.parametrize("is_regressed", [False, True])
@pytest.mark.parametrize("is_suspicious", [False, True])
@pytest.mark.parametrize("is_unable", [False, True])
def test_violated_rules_are_reported_in_precedence_order(
    is_unable, is_suspicious, is_regressed, is_below_floor
):
    outcomes = [
        simulate_item([], "F", tags=("required",) if is_regressed else ()),
        *(simulate_item([], "F" if is_suspicious else "P", item_id=item_id) for item_id in "ab"),
    ]
    decision = evaluate_outcomes(
        outcomes,
        run_errors=("interrupted",) if is_unable else (),
        min_pass_rate=1 if is_below_floor else 0,
    )
    rules = [
        (is_unable, Verdict.UNABLE, FindingCode.RUN_ERROR),
        (is_suspicious, Verdict.SUSPICIOUS, FindingCode.ALL_SCORES_ZERO),
        (is_regressed, Verdict.REGRESSED, FindingCode.REQUIRED_ITEM_FAILED),
        (is_below_floor, Verdict.BELOW_FLOOR, FindingCode.PASS_RATE_BELOW_MINIMUM),
    ]
    violations = [(verdict, code) for is_violated, verdict, code in rules if is_violated]
    assert decision.verdict is (violations[0][0] if violations else Verdict.OK)
    code_by_reason = {finding.reason: finding.code for finding in decision.findings}
    assert [code_by_reason[reason] for reason in decision.reasons] == [
        code for _, code in violations
    ]
    assert ("interrupted" in decision.reasons) == is_unable
    assert decision.is_baseline_eligible == (not (is_unable or is_suspicious or is_regressed))


@pytest.mark.parametrize(
    ("flaky_count", "expected_verdict"), [(3, Verdict.OK), (4, Verdict.REGRESSED)]
)
def test_suite_regression_is_detected_without_item_regression(flaky_count, expected_verdict):
    history = make_passing_history(5)
    outcomes = [
        simulate_item(history, "FP" if index < flaky_count else "P", item_id=f"q{index}")
        for index in range(50)
    ]
    decision = evaluate_outcomes(outcomes, history)
    assert (decision.verdict, decision.regressions) == (expected_verdict, ())
