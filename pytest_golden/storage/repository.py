"""Read access to a project's stored runs, with an integrity check of each row that is read."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import batched, chain
from typing import Any, NamedTuple

import sqlalchemy as sa

from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.text import format_count, format_truncated_list
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Attempt, Outcome
from pytest_golden.models.runs import StoredRun
from pytest_golden.storage import schema
from pytest_golden.storage.integrity import (
    ITEM_TABLE_HASHERS,
    AuditLog,
    hash_run_contents,
    hash_run_row,
)
from pytest_golden.storage.raw_rows import ROW_CACHE_SIZE, RawRow, RawRowReader
from pytest_golden.storage.serialization import (
    Row,
    get_row_key,
    row_to_attempt,
    row_to_decision,
    row_to_outcome,
    row_to_run,
)
from pytest_golden.storage.violations import IntegrityViolation, ViolationCode

_MAX_ROWS_PER_FETCH = 200
_MAX_KEYS_PER_QUERY = 400
_MAX_VIOLATIONS_PER_MESSAGE = 3
_RUN_ROW_READER = RawRowReader(schema.runs)


class StoredQuestion(NamedTuple):
    """An item's redacted question in a stored run, and the number of attempts scheduled for it."""

    text: str
    attempt_count: int


class _RunRow(NamedTuple):
    seq: int
    run_id: str
    digest: str
    is_finished: bool
    # None if the row cannot be decoded.
    stored_run: StoredRun | None


class RunRepository:
    """The runs of `project`. `connection` must be in a snapshot or an exclusive transaction."""

    def __init__(self, connection: sa.Connection, project: str) -> None:
        self.connection = connection
        self.project = project
        self.audit_log = AuditLog(connection, project)
        # By `run_seq`, the first violation detected in the rows read so far.
        self.violations: dict[int, IntegrityViolation] = {}
        raw_rows = _RUN_ROW_READER.read_project_rows(connection, project)
        run_rows = {row.seq: row for row in map(_decode_run_row, raw_rows)}
        # By `run_seq`, including the runs that remain only in the audit log.
        self.run_ids: dict[int, str] = {run_seq: row.run_id for run_seq, row in run_rows.items()}
        for run_seq, entry in self.audit_log.latest_entries.items():
            self.run_ids[run_seq] = entry["run_id"]
        for run_seq in self.run_ids:
            self._verify_run_row(run_seq, run_rows.get(run_seq))
        self._verify_hash_chain()
        # Newest first.
        self.runs = [
            self._add_acceptance_reason(row.stored_run)
            for row in reversed(run_rows.values())
            if row.stored_run
        ]

    def find_run(self, run_id: str) -> StoredRun | None:
        return next(
            (stored_run for stored_run in self.runs if stored_run.run.run_id == run_id), None
        )

    def get_run(self, run_id: str) -> StoredRun:
        """Return the run with `run_id`. Raises InputError if there is none."""
        if stored_run := self.find_run(run_id):
            return stored_run
        raise InputError(
            f"the project {self.project} has no run {run_id}; see `goldeneval history`",
            ErrorCode.NOT_FOUND,
        )

    def get_outcomes(self, stored_run: StoredRun) -> list[Outcome]:
        """Return the outcomes of `stored_run`, sorted by item key."""
        self.verify_result_counts([stored_run.seq])
        rows = self._iter_run_result_rows(stored_run.seq)
        return sorted(map(row_to_outcome, rows), key=lambda outcome: outcome.key)

    def get_stored_questions(self, stored_run: StoredRun) -> dict[ItemKey, StoredQuestion]:
        return {
            get_row_key(row): StoredQuestion(row["question"], row["k"])
            for row in self._iter_run_result_rows(stored_run.seq)
        }

    def iter_result_rows(self, *conditions: sa.ColumnElement[bool]) -> Iterator[Row]:
        """Yield the rows that match `conditions`. An edited row goes to `violations` instead."""
        return self._iter_verified_rows(schema.results, schema.results.select().where(*conditions))

    def iter_attempts(
        self, stored_run: StoredRun, *conditions: sa.ColumnElement[bool]
    ) -> Iterator[tuple[ItemKey, Attempt]]:
        for row in self._iter_attempt_rows(stored_run.seq, *conditions):
            yield get_row_key(row), row_to_attempt(row)

    def iter_item_attempts(
        self, stored_run: StoredRun, keys: Iterable[ItemKey]
    ) -> Iterator[tuple[ItemKey, Attempt]]:
        """Yield the attempts of `stored_run` for the items in `keys`."""
        for item_filter in build_item_filters(schema.attempts, keys):
            yield from self.iter_attempts(stored_run, item_filter)

    def count_results(self, run_seqs: Iterable[int]) -> dict[int, int]:
        """Return the number of result rows by `run_seq`."""
        seq_column = schema.results.c.run_seq
        query = (
            sa.select(seq_column, sa.func.count())
            .where(build_run_seq_filter(seq_column, run_seqs))
            .group_by(seq_column)
        )
        return dict(self.connection.execute(query).all())

    def verify_run(self, run_seq: int) -> None:
        """Check every result and attempt row of `run_seq`, and update `violations`."""
        self.verify_result_counts([run_seq])
        for _ in self._iter_run_result_rows(run_seq):
            pass
        for _ in self._iter_attempt_rows(run_seq):
            pass
        self.verify_row_digests(run_seq)

    def verify_result_counts(
        self, run_seqs: Collection[int], result_counts: Mapping[int, int] | None = None
    ) -> None:
        """Compare the result count of each of `run_seqs` with its audit entry.

        A caller that already has `result_counts` passes them to save a query.
        """
        if result_counts is None:
            result_counts = self.count_results(run_seqs)
        for run_seq in run_seqs:
            entry = self._find_finished_entry(run_seq)
            actual_count = result_counts.get(run_seq, 0)
            if entry and actual_count != entry["result_count"]:
                detail = (
                    f"has {format_count(actual_count, 'result row')}, "
                    f"expected {entry['result_count']}"
                )
                self._add_violation(run_seq, ViolationCode.RESULT_COUNT_MISMATCH, detail)

    def verify_row_digests(self, run_seq: int) -> None:
        """Compare the stored row digests of `run_seq` with its audit entry, reading no content."""
        if not (entry := self._find_finished_entry(run_seq)):
            return
        actual_digest, _ = hash_run_contents(self.connection, run_seq)
        if actual_digest != entry["rows_digest"]:
            detail = (
                f"has added, removed or replaced rows: rows_digest={actual_digest!r}, "
                f"expected {entry['rows_digest']!r}"
            )
            self._add_violation(run_seq, ViolationCode.ROWS_DIGEST_MISMATCH, detail)

    def require_integrity(self, stored_runs: Iterable[StoredRun] = ()) -> None:
        """Verify `stored_runs`, and raise InputError if `violations` is then not empty.

        Call this before appending an audit entry, which would otherwise validate an edit.
        """
        for stored_run in stored_runs:
            self.verify_run(stored_run.seq)
        if self.violations:
            raise InputError(self._format_integrity_error(), ErrorCode.INTEGRITY_VIOLATION)

    def format_violations(self) -> list[str]:
        """Return the message of each violation, oldest run first."""
        return [self.violations[run_seq].message for run_seq in sorted(self.violations)]

    def get_integrity_errors(self) -> list[str]:
        """Return one message that summarizes `violations`, or none if there are none."""
        return [self._format_integrity_error()] if self.violations else []

    def _format_integrity_error(self) -> str:
        summary = format_truncated_list(self.format_violations(), _MAX_VIOLATIONS_PER_MESSAGE)
        return f"history integrity check failed: {summary}; run `goldeneval verify`"

    def _add_violation(self, run_seq: int, code: ViolationCode, detail: str) -> None:
        self.violations.setdefault(run_seq, IntegrityViolation(code, self.run_ids[run_seq], detail))

    def _verify_run_row(self, run_seq: int, row: _RunRow | None) -> None:
        entry = self.audit_log.latest_entries.get(run_seq)
        if row is None:
            # The entry of a pruned run has an empty digest.
            if entry and entry["run_digest"]:
                detail = "was removed: golden_runs has 0 rows for it, expected 1"
                self._add_violation(run_seq, ViolationCode.RUN_REMOVED, detail)
        elif row.stored_run is None:
            detail = "has an invalid value in golden_runs (restore or delete its rows)"
            self._add_violation(run_seq, ViolationCode.RUN_UNREADABLE, detail)
        elif entry is None:
            if row.is_finished:
                detail = "is finished but has 0 rows in golden_seals, expected at least 1"
                self._add_violation(run_seq, ViolationCode.SEAL_MISSING, detail)
        elif row.digest != entry["run_digest"]:
            detail = f"was edited: run_digest={row.digest!r}, expected {entry['run_digest']!r}"
            self._add_violation(run_seq, ViolationCode.RUN_EDITED, detail)

    def _verify_hash_chain(self) -> None:
        if chain_break := self.audit_log.first_break:
            entry = chain_break.entry
            detail = (
                f"breaks the hash chain: seal={entry['seal']!r}, "
                f"expected {chain_break.expected_hash!r}"
            )
            self._add_violation(entry["run_seq"], ViolationCode.CHAIN_BROKEN, detail)

    def _add_acceptance_reason(self, stored_run: StoredRun) -> StoredRun:
        if reason := self.audit_log.acceptance_reasons.get(stored_run.seq):
            return replace(stored_run, acceptance_reason=reason)
        return stored_run

    def _find_finished_entry(self, run_seq: int) -> Row | None:
        """Return the latest audit entry of `run_seq` if the run was finished at that entry."""
        entry = self.audit_log.latest_entries.get(run_seq)
        return entry if entry and entry["rows_digest"] else None

    def _iter_run_result_rows(self, run_seq: int) -> Iterator[Row]:
        return self.iter_result_rows(schema.results.c.run_seq == run_seq)

    def _iter_attempt_rows(
        self, run_seq: int, *conditions: sa.ColumnElement[bool]
    ) -> Iterator[Row]:
        query = schema.attempts.select().where(schema.attempts.c.run_seq == run_seq, *conditions)
        streaming_query = query.execution_options(yield_per=_MAX_ROWS_PER_FETCH)
        return self._iter_verified_rows(schema.attempts, streaming_query)

    def _iter_verified_rows(self, table: sa.Table, query: sa.Executable) -> Iterator[Row]:
        hash_row = ITEM_TABLE_HASHERS[table]
        with self.connection.execute(query) as cursor:
            column_names = list(cursor.keys())
            for values in chain.from_iterable(cursor.partitions(_MAX_ROWS_PER_FETCH)):
                row = dict(zip(column_names, values, strict=True))
                actual_digest = hash_row(row)
                if actual_digest == row["digest"]:
                    yield row
                else:
                    detail = (
                        f"was edited at {get_row_key(row)} in {table.name}: "
                        f"digest={actual_digest!r}, expected {row['digest']!r}"
                    )
                    self._add_violation(row["run_seq"], ViolationCode.ROW_EDITED, detail)


def find_only_project(connection: sa.Connection) -> str | None:
    """Return the project name if the database has runs of exactly one project."""
    projects = connection.scalars(sa.select(schema.runs.c.project).distinct().limit(2)).all()
    return projects[0] if len(projects) == 1 else None


def build_run_seq_filter(
    column: sa.ColumnElement[Any], run_seqs: Iterable[int]
) -> sa.ColumnElement[bool]:
    """Return the condition `column IN run_seqs`."""
    # Rendered as literals, because a long history exceeds the limit on bound parameters.
    literals = sa.bindparam(None, list(run_seqs), sa.Integer, expanding=True, literal_execute=True)
    return column.in_(literals)


def build_item_filters(
    table: sa.Table, keys: Iterable[ItemKey]
) -> Iterator[sa.ColumnElement[bool]]:
    """Yield conditions, one for each query, that together select the rows of `keys` in `table`."""
    item_ids_by_set = defaultdict(list)
    for key in keys:
        item_ids_by_set[key.set_name].append(key.item_id)
    for set_name, item_ids in item_ids_by_set.items():
        for batch in batched(item_ids, _MAX_KEYS_PER_QUERY, strict=False):
            yield (table.c.set_name == set_name) & table.c.item_id.in_(batch)


@lru_cache(ROW_CACHE_SIZE)
def _decode_run_row(raw_row: RawRow) -> _RunRow:
    row = _RUN_ROW_READER.decode_row(raw_row)
    try:
        decision = row_to_decision(row)
        stored_run = StoredRun(row["seq"], row_to_run(row), decision)
    except ValueError:
        stored_run = None
    is_finished = bool(row["verdict"] or row["decision"] or row["feeds"])
    return _RunRow(row["seq"], row["run_id"], hash_run_row(row), is_finished, stored_run)
