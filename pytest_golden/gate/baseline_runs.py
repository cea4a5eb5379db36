"""Rules that select the stored runs on which a baseline depends."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from pytest_golden.models.runs import Run, StoredRun


def select_comparable_runs(
    stored_runs: Iterable[StoredRun], target: str, answer_source: str, *, is_ci: bool
) -> list[StoredRun]:
    """Return the runs of `target` and `answer_source`. If `is_ci`, only CI runs are trusted."""
    return [
        stored_run
        for stored_run in stored_runs
        if stored_run.run.target == target
        and stored_run.run.evidence == answer_source
        and (stored_run.run.ci or not is_ci)
    ]


def get_series_key(run: Run) -> Hashable:
    """Return the key of the series of `run`, in which earlier runs are the later ones' baseline."""
    return run.target, run.evidence, run.branch, run.ci, run.fingerprint.set_paths


def select_retained_runs(stored_runs: Iterable[StoredRun]) -> list[StoredRun]:
    """Return the newest baseline-eligible full run of each series, and all later runs in it.

    Pruning one of these could clear a regression. `stored_runs` are ordered newest first.
    """
    retained_runs = []
    pending_runs: dict[Hashable, list[StoredRun]] = defaultdict(list)
    completed_series = set()
    for stored_run in stored_runs:
        series_key = get_series_key(stored_run.run)
        if series_key in completed_series:
            continue
        pending_runs[series_key].append(stored_run)
        if stored_run.is_baseline_eligible and not stored_run.run.partial:
            completed_series.add(series_key)
            retained_runs += pending_runs.pop(series_key)
    return retained_runs


def find_later_regressed_run(
    stored_runs: Iterable[StoredRun], accepted_run: StoredRun
) -> StoredRun | None:
    """Return the newest unaccepted run with regressions after `accepted_run` in its series.

    `stored_runs` are ordered newest first.
    """
    series_key = get_series_key(accepted_run.run)
    for stored_run in stored_runs:
        if (
            stored_run.seq > accepted_run.seq
            and get_series_key(stored_run.run) == series_key
            and stored_run.decision
            and stored_run.decision.regressions
            and not stored_run.acceptance_reason
        ):
            return stored_run
    return None
