"""Which runs contribute samples to an item's baseline."""

from dataclasses import replace

from hypothesis import given

from pytest_golden.models.baselines import BaselineRecord
from tests.support.gate_simulation import (
    append_runs,
    compute_item_baseline,
    item_histories,
    simulate_item,
    status_strings,
)
from tests.support.hypothesis_settings import deterministic_settings


@deterministic_settings
@given(item_histories(), status_strings())
def test_accepted_run_resets_baseline(history, statuses):
    outcome = simulate_item(history, statuses)
    accepted_run = BaselineRecord.from_outcome(
        outcome, is_baseline_eligible=False, is_accepted=True
    )
    baseline = compute_item_baseline([*history, accepted_run])
    assert (baseline.run_statuses, baseline.is_broken) == (
        (outcome.attempt_statuses + outcome.rerun_statuses,),
        False,
    )


@deterministic_settings
@given(item_histories(), status_strings())
def test_ineligible_run_adds_no_baseline_samples(history, statuses):
    ineligible_run = replace(append_runs(history, statuses)[-1], is_baseline_eligible=False)
    baseline = compute_item_baseline([*history, ineligible_run])
    assert baseline.run_statuses == compute_item_baseline(history).run_statuses
