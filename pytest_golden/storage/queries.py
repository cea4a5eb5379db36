"""Queries that read only the rows for one page or listing, so that a long history stays fast."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any

import sqlalchemy as sa

from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Outcome, Result, Status
from pytest_golden.models.runs import StoredRun
from pytest_golden.storage.repository import RunRepository, build_run_seq_filter
from pytest_golden.storage.schema import attempts, results
from pytest_golden.storage.serialization import get_row_key, row_to_outcome

# With many more runs, PostgreSQL scans the table instead of using the index.
_MAX_RUNS_PER_QUERY = 30


@dataclass
class ResultCounts:
    """Aggregates of a run's results, without the skipped items."""

    passed: int = 0
    total: int = 0
    has_unverified: bool = False


def count_run_results(
    repository: RunRepository, run_seqs: Sequence[int]
) -> dict[int, ResultCounts]:
    """Count the results of each run in SQL. Verifies the row counts, but not the row digests."""
    counts_by_seq = {run_seq: ResultCounts() for run_seq in run_seqs}
    row_counts: Counter[int] = Counter()
    for run_seq, status, is_verified, row_count in _iter_result_groups(repository, run_seqs):
        row_counts[run_seq] += row_count
        if status == Status.SKIPPED:
            continue
        counts = counts_by_seq[run_seq]
        counts.total += row_count
        if status == Status.PASSED:
            counts.passed += row_count
        if not is_verified:
            counts.has_unverified = True
    repository.verify_result_counts(run_seqs, row_counts)
    return counts_by_seq


def find_runs_with_item(
    repository: RunRepository,
    key: ItemKey,
    stored_runs: Collection[StoredRun],
    *,
    must_pass: bool = False,
) -> list[StoredRun]:
    """Return the `stored_runs` that have a result for `key`, in the same order."""
    query = sa.select(results.c.run_seq).where(_build_item_filter(results, key))
    if must_pass:
        query = query.where(results.c.passed)
    matching_seqs = set(repository.connection.scalars(query))
    return [stored_run for stored_run in stored_runs if stored_run.seq in matching_seqs]


def get_item_outcomes(
    repository: RunRepository,
    set_names: Collection[str],
    item_id: str,
    stored_runs: Collection[StoredRun],
) -> list[tuple[StoredRun, Outcome]]:
    """Return the outcomes in `stored_runs` for `item_id` in any of `set_names`, newest first."""
    runs_by_seq = {stored_run.seq: stored_run for stored_run in stored_runs}
    rows = repository.iter_result_rows(
        results.c.set_name.in_(set_names),
        results.c.item_id == item_id,
        build_run_seq_filter(results.c.run_seq, runs_by_seq),
    )
    return [
        (runs_by_seq[row["run_seq"]], row_to_outcome(row))
        for row in sorted(rows, key=lambda row: -row["run_seq"])
    ]


def get_outcomes_by_label(
    repository: RunRepository, stored_run: StoredRun, labels: Collection[str]
) -> list[Outcome]:
    rows = repository.iter_result_rows(
        results.c.run_seq == stored_run.seq, results.c.label.in_(labels)
    )
    return list(map(row_to_outcome, rows))


def get_questions(repository: RunRepository, stored_run: StoredRun) -> dict[ItemKey, str]:
    rows = repository.iter_result_rows(results.c.run_seq == stored_run.seq)
    return {get_row_key(row): row["question"] for row in rows}


def find_result(repository: RunRepository, key: ItemKey, stored_run: StoredRun) -> Result | None:
    """Return the result for `key` with its attempts, or None if its row is missing or edited."""
    rows = list(
        repository.iter_result_rows(
            _build_item_filter(results, key), results.c.run_seq == stored_run.seq
        )
    )
    if not rows:
        return None
    keyed_attempts = repository.iter_attempts(stored_run, _build_item_filter(attempts, key))
    item_attempts = sorted(
        (attempt for _, attempt in keyed_attempts), key=lambda attempt: attempt.number
    )
    return Result.from_outcome(row_to_outcome(rows[0]), rows[0]["question"], item_attempts)


def _iter_result_groups(repository: RunRepository, run_seqs: Sequence[int]) -> Iterator[Any]:
    """Yield a `(run_seq, status, verified, row count)` row for each group of results."""
    group_columns = results.c.run_seq, results.c.status, results.c.verified
    query = sa.select(*group_columns, sa.func.count()).group_by(*group_columns)
    for batch in batched(run_seqs, _MAX_RUNS_PER_QUERY, strict=False):
        run_filter = build_run_seq_filter(results.c.run_seq, batch)
        yield from repository.connection.execute(query.where(run_filter))


def _build_item_filter(table: sa.Table, key: ItemKey) -> sa.ColumnElement[bool]:
    return (table.c.set_name == key.set_name) & (table.c.item_id == key.item_id)
