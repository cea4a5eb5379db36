"""Simulate the runs of an item against the gate, without I/O.

A status string has one character per attempt: P (passed), F (failed) or E (error).
"""

from datetime import UTC, datetime
from itertools import cycle

from hypothesis import strategies as st

from pytest_golden.config.settings import GateSettings
from pytest_golden.core.registry import Registry
from pytest_golden.gate.base import GateInput
from pytest_golden.gate.baseline import build_baseline
from pytest_golden.gate.confirmation import ItemConfirmation
from pytest_golden.gate.evaluation import evaluate_gate
from pytest_golden.models.baselines import BaselineHistory, BaselineRecord
from pytest_golden.models.results import ItemState, Outcome, Status, compute_item_status
from pytest_golden.models.runs import GateContext, Run

RUN = Run(run_id="r", run_at=datetime(2025, 1, 1, tzinfo=UTC), project="p")
FINGERPRINT = "f"


def status_strings(alphabet="PF", min_size=1, max_size=20):
    return st.text(alphabet, min_size=min_size, max_size=max_size)


def item_histories():
    return st.lists(status_strings("PPFE"), max_size=8).map(lambda runs: append_runs([], *runs))


def compute_item_baseline(history):
    return build_baseline(history, FINGERPRINT, "")


def simulate_item(history, statuses, k=1, max_reruns=15, item_id="q", **fields):
    """Return the outcome of a verified item whose attempts cycle through `statuses`."""
    status_cycle = cycle(statuses)
    scheduled_statuses = "".join(next(status_cycle) for _ in range(k))
    status = compute_item_status(scheduled_statuses, k)
    baseline = compute_item_baseline(history)
    confirmation = ItemConfirmation(
        baseline, scheduled_statuses, status is Status.PASSED, max_reruns
    )
    item_state, rerun_statuses = None, ""
    while status is not Status.ERROR:
        assert len(rerun_statuses) <= max_reruns
        item_state, should_rerun = confirmation.evaluate_state(rerun_statuses)
        if not should_rerun:
            break
        rerun_statuses += next(status_cycle)
    return Outcome(
        set_name="s",
        item_id=item_id,
        label=item_id,
        fingerprint=FINGERPRINT,
        k=k,
        status=status,
        attempt_statuses=scheduled_statuses,
        rerun_statuses=rerun_statuses,
        standing=item_state,
        verified=True,
        was_blocking=baseline.was_blocking,
        **fields,
    )


def append_runs(history, *runs, k=1, max_reruns=15):
    """Return `history` plus one run per status string. Broken runs are not baseline-eligible."""
    for statuses in runs:
        outcome = simulate_item(history, statuses, k, max_reruns)
        history = [
            *history,
            BaselineRecord.from_outcome(
                outcome, is_baseline_eligible=outcome.standing is not ItemState.BROKEN
            ),
        ]
    return history


def make_passing_history(run_count):
    return append_runs([], *["P"] * run_count)


def evaluate_outcomes(outcomes, history=(), run_errors=(), **gate_settings):
    """Return the gate's decision, with `history` as the history of every item."""
    baseline_history = BaselineHistory({outcome.key: list(history) for outcome in outcomes})
    context = GateContext(run_errors=run_errors)
    return evaluate_gate(
        GateInput(RUN, outcomes, baseline_history, GateSettings(**gate_settings), context),
        Registry(),
    )
