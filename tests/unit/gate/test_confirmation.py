"""Reruns and the item states that they confirm."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_golden.models.results import ItemState
from pytest_golden.models.runs import Verdict
from tests.support.gate_simulation import (
    append_runs,
    compute_item_baseline,
    evaluate_outcomes,
    item_histories,
    make_passing_history,
    simulate_item,
    status_strings,
)
from tests.support.hypothesis_settings import deterministic_settings


@deterministic_settings
@given(item_histories(), status_strings("PFE"), st.integers(1, 5), st.integers(0, 20))
def test_reruns_stop_at_limit_or_first_error(history, statuses, k, max_reruns):
    rerun_statuses = simulate_item(history, statuses, k, max_reruns).rerun_statuses
    assert len(rerun_statuses) <= max_reruns
    assert "E" not in rerun_statuses[:-1]


@deterministic_settings
@given(status_strings("PFE"), st.integers(1, 5))
def test_new_item_is_not_rerun(statuses, k):
    assert simulate_item([], statuses, k).rerun_statuses == ""


@pytest.mark.parametrize(("pass_count", "failure_count"), [(1, 16), (4, 16), (5, 9), (20, 9)])
def test_regression_is_confirmed_in_one_run_and_reconfirmed_in_one_attempt(
    pass_count, failure_count
):
    history = make_passing_history(pass_count)
    for expected_attempt_count in (failure_count, 1):
        outcome = simulate_item(history, "F")
        assert len(outcome.attempt_statuses + outcome.rerun_statuses) == expected_attempt_count
        assert evaluate_outcomes([outcome], history).regressions == ("q",)
        history = append_runs(history, "F")


@pytest.mark.parametrize("max_reruns", [0, 2])
def test_exhausting_low_rerun_limit_confirms_regression(max_reruns):
    outcome = simulate_item(make_passing_history(5), "F", max_reruns=max_reruns)
    assert outcome.standing is ItemState.BROKEN


@pytest.mark.parametrize("failure_count", range(1, 9))
@pytest.mark.parametrize("earlier_statuses", ["P", "FP"])
def test_fewer_than_nine_failures_after_long_history_are_flaky(earlier_statuses, failure_count):
    history = append_runs(make_passing_history(10), earlier_statuses, *["P"] * 9)
    assert simulate_item(history, "F" * failure_count + "P" * 16).standing is ItemState.FLAKY


def test_failure_streak_accumulates_across_runs():
    first, second = append_runs(make_passing_history(3), "FP", "F", "F")[-2:]
    assert (first.state, second.state) == (ItemState.SUSPECT, ItemState.BROKEN)
    assert len(second.rerun_statuses) < len(first.rerun_statuses)


def test_declining_pass_rate_is_broken_despite_pass_in_every_run():
    first, second = append_runs(make_passing_history(20), "FP", "FFP")[-2:]
    assert (first.state, second.state) == (ItemState.FLAKY, ItemState.BROKEN)
    assert "P" in second.rerun_statuses


def test_item_with_pass_rate_at_most_half_is_not_rerun():
    outcome = simulate_item(append_runs(make_passing_history(1), "FFP"), "F")
    assert (outcome.standing, outcome.rerun_statuses) == (ItemState.UNRELIABLE, "")


@deterministic_settings
@given(status_strings(min_size=5, max_size=5), status_strings())
def test_attempt_order_within_baseline_run_does_not_affect_outcome(baseline_statuses, statuses):
    original_history = append_runs([], baseline_statuses, k=5)
    sorted_history = append_runs([], sorted(baseline_statuses, reverse=True), k=5)
    assert simulate_item(original_history, statuses) == simulate_item(sorted_history, statuses)


@deterministic_settings
@given(st.integers(1, 20), st.lists(st.tuples(status_strings("PFE", 0, 4), st.sampled_from("FE"))))
def test_broken_item_is_fixed_only_after_five_consecutive_passes(pass_count, later_runs):
    history = append_runs(make_passing_history(pass_count), "F", *map("".join, later_runs))
    assert compute_item_baseline(history).run_statuses == ("P",) * pass_count
    assert evaluate_outcomes([simulate_item(history, "F")], history).regressions == ("q",)
    fixed_outcome = simulate_item(history, "P")
    assert (fixed_outcome.standing, fixed_outcome.rerun_statuses) == (ItemState.FIXED, "PPPP")
    assert evaluate_outcomes([fixed_outcome], history).verdict is Verdict.OK
