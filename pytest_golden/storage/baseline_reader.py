"""Baseline records from the database, read without a scan of the full history."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import sqlalchemy as sa

from pytest_golden.models.baselines import MAX_BASELINE_RUNS, BaselineRecord
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import ItemState, Status
from pytest_golden.models.runs import SetRef, StoredRun
from pytest_golden.storage.repository import RunRepository, build_item_filters, build_run_seq_filter
from pytest_golden.storage.schema import results
from pytest_golden.storage.serialization import Row, get_row_key

# These states affect an item's baseline even in a run that is not baseline-eligible.
_TRANSITION_STATES = (ItemState.BROKEN, ItemState.FIXED, ItemState.WAIVED)

# Records by item key, then by `run_seq`.
type _RecordIndex = dict[ItemKey, dict[int, BaselineRecord]]


class BaselineReader:
    """The baseline formed by `stored_runs`, which are ordered newest first.

    If `is_explicit`, the user selected the runs, so they are eligible regardless of verdict.
    """

    def __init__(
        self,
        repository: RunRepository,
        stored_runs: Sequence[StoredRun],
        *,
        is_explicit: bool = False,
    ) -> None:
        self._repository = repository
        self._runs = {stored_run.seq: stored_run for stored_run in stored_runs}
        self.eligible_runs = _select_eligible_runs(stored_runs, is_explicit)
        self._full_runs = [
            stored_run for stored_run in self.eligible_runs.values() if not stored_run.run.partial
        ]

    def get_regressed_sets(self) -> set[str]:
        """Return the sets with a significant suite regression and no eligible full run since.

        This is tracked by set, because CI jobs may run different sets.
        """
        regressed_sets: set[str] = set()
        for stored_run in reversed(self._runs.values()):
            if stored_run.run.partial:
                continue
            set_names = {set_ref.name for set_ref in stored_run.run.sets}
            if stored_run.is_baseline_eligible:
                regressed_sets -= set_names
            elif stored_run.decision and stored_run.decision.has_statistical_regression:
                regressed_sets |= set_names
        return regressed_sets

    def get_sets(self) -> list[SetRef]:
        return [set_ref for set_ref, _ in self._index_current_sets().values()]

    def get_item_keys(self, set_name: str) -> Collection[ItemKey]:
        """Return the item keys of `set_name` in its newest full run."""
        _, run_seq = self._index_current_sets()[set_name]
        self._repository.verify_result_counts([run_seq])
        rows = self._repository.iter_result_rows(
            results.c.run_seq == run_seq, results.c.set_name == set_name
        )
        return list(map(get_row_key, rows))

    def get_added_keys(self) -> set[ItemKey]:
        """Return the item keys in partial runs that are newer than their set's newest full run."""
        full_run_seqs = {name: run_seq for name, (_, run_seq) in self._index_current_sets().items()}
        partial_run_seqs = [
            run_seq for run_seq, stored_run in self.eligible_runs.items() if stored_run.run.partial
        ]
        rows = self._repository.iter_result_rows(
            build_run_seq_filter(results.c.run_seq, partial_run_seqs)
        )
        return {
            get_row_key(row)
            for row in rows
            if row["run_seq"] > full_run_seqs.get(row["set_name"], 0)
        }

    def get_records(self, keys: Collection[ItemKey]) -> dict[ItemKey, list[BaselineRecord]]:
        """Return the records, oldest first, of each of `keys` that has any.

        Older runs are queried only for the items with too few samples in the newest runs.
        """
        cutoff_seq = 0
        if len(self._full_runs) > MAX_BASELINE_RUNS:
            cutoff_seq = self._full_runs[MAX_BASELINE_RUNS - 1].seq
        recent_seqs = [run_seq for run_seq in self._runs if run_seq >= cutoff_seq]
        older_seqs = [run_seq for run_seq in self._runs if run_seq < cutoff_seq]
        index: _RecordIndex = defaultdict(dict)
        self._load_records(index, keys, recent_seqs)
        undersampled_keys = [
            key
            for key in keys
            if sum(record.is_baseline_sample for record in index[key].values()) < MAX_BASELINE_RUNS
        ]
        self._load_records(index, undersampled_keys, older_seqs)
        loaded_seqs = {run_seq for records in index.values() for run_seq in records}
        newest_seqs = list(self._runs)[:MAX_BASELINE_RUNS]
        self._repository.verify_result_counts(loaded_seqs.union(newest_seqs))
        return {
            key: [records[run_seq] for run_seq in sorted(records)]
            for key, records in index.items()
            if records
        }

    def _index_current_sets(self) -> dict[str, tuple[SetRef, int]]:
        """Return each set that was not removed, with the `run_seq` of its newest full run."""
        current_sets: dict[str, tuple[SetRef, int]] = {}
        for stored_run in reversed(self._full_runs):
            for set_ref in stored_run.run.sets:
                current_sets[set_ref.name] = set_ref, stored_run.seq
            for set_name in stored_run.run.removed_sets:
                current_sets.pop(set_name, None)
        return current_sets

    def _load_records(
        self, index: _RecordIndex, keys: Collection[ItemKey], run_seqs: list[int]
    ) -> None:
        """Add the records of `keys` in `run_seqs` to `index`."""
        run_filters = self._build_run_filters(run_seqs)
        for item_filter in build_item_filters(results, keys):
            for run_filter in run_filters:
                for row in self._repository.iter_result_rows(item_filter, run_filter):
                    index[get_row_key(row)][row["run_seq"]] = self._create_record(row)

    def _build_run_filters(self, run_seqs: list[int]) -> list[sa.ColumnElement[bool]]:
        """Return conditions that select the rows of `run_seqs` that can affect a baseline."""
        eligible_seqs = [run_seq for run_seq in run_seqs if run_seq in self.eligible_runs]
        ineligible_seqs = [run_seq for run_seq in run_seqs if run_seq not in self.eligible_runs]
        run_filters = []
        # The newest ineligible runs are read in all states, to detect an edit that hides a break.
        if unfiltered_seqs := eligible_seqs + ineligible_seqs[:MAX_BASELINE_RUNS]:
            run_filters.append(build_run_seq_filter(results.c.run_seq, unfiltered_seqs))
        if older_seqs := ineligible_seqs[MAX_BASELINE_RUNS:]:
            state_filter = results.c.standing.in_(_TRANSITION_STATES)
            run_filters.append(build_run_seq_filter(results.c.run_seq, older_seqs) & state_filter)
        return run_filters

    def _create_record(self, row: Row) -> BaselineRecord:
        stored_run = self._runs[row["run_seq"]]
        record = BaselineRecord(
            row["fingerprint"],
            row["judge"],
            row["marks"],
            row["reask_marks"],
            row["standing"] and ItemState(row["standing"]),
            row["verified"],
            row["required"],
            is_blocking=row["verified"] or row["required"] or row["held"],
            is_baseline_eligible=stored_run.seq in self.eligible_runs,
        )
        if not (stored_run.acceptance_reason and stored_run.decision):
            return record
        return record.apply_acceptance(
            has_error=row["status"] == Status.ERROR,
            has_suite_regression=bool(stored_run.decision.suite_regression),
        )


def _select_eligible_runs(
    stored_runs: Sequence[StoredRun], is_explicit: bool
) -> dict[int, StoredRun]:
    """Return the runs in `stored_runs` whose attempts are baseline samples, by `run_seq`."""
    candidates = [
        stored_run for stored_run in stored_runs if is_explicit or stored_run.is_baseline_eligible
    ]
    # A run that resumes another has copies of its attempts, which must not count twice.
    resumed_run_ids = {
        stored_run.run.resumed_from for stored_run in candidates if not stored_run.run.partial
    }
    return {
        stored_run.seq: stored_run
        for stored_run in candidates
        if stored_run.acceptance_reason or stored_run.run.run_id not in resumed_run_ids
    }
