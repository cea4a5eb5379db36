"""Selection of the stored runs on which a baseline depends."""

from datetime import UTC, datetime

import pytest

from pytest_golden.gate.baseline_runs import (
    find_later_regressed_run,
    select_comparable_runs,
    select_retained_runs,
)
from pytest_golden.models.runs import Decision, Run, StoredRun


def create_stored_run(run_seq, *, is_regressed=False, **run_fields):
    run = Run(run_id=f"r{run_seq}", run_at=datetime.now(UTC), project="shop", **run_fields)
    decision = Decision(regressions=["q0"]) if is_regressed else Decision(is_baseline_eligible=True)
    return StoredRun(run_seq, run, decision)


@pytest.mark.parametrize(("is_ci", "expected_seqs"), [(False, [2, 1]), (True, [1])])
def test_comparable_runs_match_target_answer_source_and_ci(is_ci, expected_seqs):
    stored_runs = [
        create_stored_run(4, ci=True, target="staging"),
        create_stored_run(3, ci=True, evidence="fixture"),
        create_stored_run(2),
        create_stored_run(1, ci=True),
    ]
    selected_runs = select_comparable_runs(stored_runs, "default", "live", is_ci=is_ci)
    assert [stored_run.seq for stored_run in selected_runs] == expected_seqs


def test_runs_are_retained_from_newest_eligible_full_run_of_each_series():
    stored_runs = [
        create_stored_run(6, is_regressed=True, branch="without-baseline"),
        create_stored_run(5, is_regressed=True),
        create_stored_run(4, partial=True),
        create_stored_run(3),
        create_stored_run(2),
        create_stored_run(1, branch="feature"),
    ]
    assert {stored_run.seq for stored_run in select_retained_runs(stored_runs)} == {5, 4, 3, 1}


def test_later_regressed_run_is_newest_in_same_series():
    stored_runs = [
        create_stored_run(4, is_regressed=True, branch="feature"),
        *(create_stored_run(run_seq, is_regressed=True) for run_seq in (3, 2, 1)),
    ]
    assert find_later_regressed_run(stored_runs, stored_runs[-1]).seq == 3
    assert find_later_regressed_run(stored_runs, stored_runs[1]) is None
