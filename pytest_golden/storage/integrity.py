"""Row digests and the audit log's hash chain, which detect edits to the history."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from enum import StrEnum
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import sqlalchemy as sa

from pytest_golden.storage import schema
from pytest_golden.storage.raw_rows import ROW_CACHE_SIZE, RawRow, RawRowReader
from pytest_golden.storage.serialization import Row, to_utc

# The inputs of each row's digest, in order. Any change here invalidates the rows that users have
# stored, so a column that a migration adds must stay out. `seq` is omitted because the database
# assigns it, and `digest` and `seal` because a hash cannot cover itself.
_RUN_HASH_COLUMNS = (
    *("branch", "ci", "commit", "commit_time", "conditions", "decision", "evidence", "feeds"),
    *("label", "last_failed", "partial", "project", "resumed_from", "retired_sets", "run_at"),
    *("run_id", "sets", "shards", "target", "verdict"),
)
_RESULT_HASH_COLUMNS = (
    *("answer_preview", "applies", "correctness", "domain", "fingerprint", "held", "item_id"),
    *("judge", "judge_status", "k", "known_failing", "label", "marks", "measures", "passed"),
    *("question", "question_preview", "reask_marks", "reason", "required", "retries", "run_at"),
    *("run_id", "run_seq", "score", "seconds", "set_name", "standing", "status", "surface"),
    *("tags", "verified"),
)
_ATTEMPT_HASH_COLUMNS = (
    *("answer", "checks", "error", "item_id", "judgement", "metrics", "number", "observations"),
    *("retries", "run_id", "run_seq", "seconds", "set_name", "status"),
)
_AUDIT_HASH_COLUMNS = (
    *("action", "at", "project", "reason", "result_count", "rows_digest", "run_digest"),
    *("run_id", "run_seq"),
)
_DIGEST_LENGTH_CHARS = 32
_TIMESTAMP_CACHE_SIZE = 64
_AUDIT_ROW_READER = RawRowReader(schema.seals)


class AuditAction(StrEnum):
    """The values of `golden_seals.action`."""

    FINISHED = "finished"
    REOPENED = "reopened"  # a shard of a finished run has started again
    ACCEPTED = "accepted"
    RESEALED = "resealed"
    TEXTS_PRUNED = "texts pruned"
    PRUNED = "pruned"


class ChainBreak(NamedTuple):
    """An audit entry whose stored chain hash differs from the recomputed `expected_hash`."""

    entry: Row
    expected_hash: str


class RowHasher:
    """A callable that returns the digest of a row of `table` over `column_names`."""

    def __init__(self, table: sa.Table, column_names: Sequence[str]) -> None:
        self.column_names = column_names
        self._get_values = itemgetter(*column_names)
        self._float_columns = [
            name for name in column_names if isinstance(table.c[name].type, sa.Double)
        ]

    def __call__(self, row: Row) -> str:
        return _hash_values(self._get_values(row))

    def add_digest(self, row: Row) -> dict[str, Any]:
        """Return a copy of `row` with its `digest`, ready to insert.

        Floats are normalized first, because the database returns 1 and -0.0 as 1.0 and 0.0.
        """
        floats = {name: row[name] + 0.0 for name in self._float_columns if row[name] is not None}
        normalized_row = {**row, **floats}
        normalized_row["digest"] = self(normalized_row)
        return normalized_row


hash_run_row = RowHasher(schema.runs, _RUN_HASH_COLUMNS)
hash_result_row = RowHasher(schema.results, _RESULT_HASH_COLUMNS)
hash_attempt_row = RowHasher(schema.attempts, _ATTEMPT_HASH_COLUMNS)
hash_audit_row = RowHasher(schema.seals, _AUDIT_HASH_COLUMNS)
ITEM_TABLE_HASHERS = {schema.results: hash_result_row, schema.attempts: hash_attempt_row}


class AuditLog:
    """A project's rows of `golden_seals`, oldest first, with the hash chain recomputed."""

    def __init__(self, connection: sa.Connection, project: str) -> None:
        self.entries: list[Row] = []
        # Both are keyed by `run_seq`. A run's latest entry has the digests of its current rows.
        self.latest_entries: dict[int, Row] = {}
        self.acceptance_reasons: dict[int, str] = {}
        # Recomputed from the entries. A reseal continues from this hash, not the stored one.
        self.head_hash = ""
        self.first_break: ChainBreak | None = None
        for raw_row in _AUDIT_ROW_READER.read_project_rows(connection, project):
            self._add_entry(raw_row)

    def _add_entry(self, raw_row: RawRow) -> None:
        entry, self.head_hash = _decode_chain_link(self.head_hash, raw_row)
        self.entries.append(entry)
        if entry["seal"] == self.head_hash:
            self.first_break = None  # a reseal clears all earlier breaks
        elif self.first_break is None:
            self.first_break = ChainBreak(entry, self.head_hash)
        self.latest_entries[entry["run_seq"]] = entry
        if entry["action"] == AuditAction.ACCEPTED:
            self.acceptance_reasons[entry["run_seq"]] = entry["reason"]
        elif entry["action"] == AuditAction.REOPENED:
            self.acceptance_reasons.pop(entry["run_seq"], None)


def hash_run_contents(connection: sa.Connection, run_seq: int) -> tuple[str, int]:
    """Return a hash of the stored result and attempt digests of `run_seq`, and its result count."""
    result_digests = _read_digests(connection, schema.results, run_seq)
    attempt_digests = _read_digests(connection, schema.attempts, run_seq)
    return _hash_values([result_digests, attempt_digests]), len(result_digests)


def append_audit_entry(
    connection: sa.Connection,
    project: str,
    run_seq: int,
    run_id: str,
    action: AuditAction,
    reason: str = "",
    *,
    previous_hash: str | None = None,
) -> None:
    """Append an entry with the current digests of `run_seq`. Requires an exclusive transaction.

    The entry is chained to `previous_hash`, by default the last stored chain hash of `project`.
    """
    runs = schema.runs
    run_query = runs.select().where(runs.c.seq == run_seq, runs.c.project == project)
    run_row = connection.execute(run_query).mappings().first()
    is_finished = run_row is not None and run_row["verdict"] is not None
    rows_digest, result_count = hash_run_contents(connection, run_seq) if is_finished else ("", 0)
    entry = {
        "project": project,
        "run_seq": run_seq,
        "run_id": run_id,
        "action": action.value,
        "reason": reason,
        "at": datetime.now(UTC),
        "run_digest": hash_run_row(run_row) if run_row else "",
        "rows_digest": rows_digest,
        "result_count": result_count,
    }
    if previous_hash is None:
        previous_hash = _read_last_chain_hash(connection, project)
    chain_hash = _compute_chain_hash(previous_hash, entry)
    connection.execute(schema.seals.insert(), entry | {"seal": chain_hash})


def _read_digests(connection: sa.Connection, table: sa.Table, run_seq: int) -> list[str]:
    return sorted(connection.scalars(sa.select(table.c.digest).where(table.c.run_seq == run_seq)))


def _read_last_chain_hash(connection: sa.Connection, project: str) -> str:
    columns = schema.seals.c
    query = sa.select(columns.seal).where(columns.project == project)
    return connection.scalar(query.order_by(columns.seq.desc()).limit(1)) or ""


@lru_cache(ROW_CACHE_SIZE)
def _decode_chain_link(previous_hash: str, raw_row: RawRow) -> tuple[Row, str]:
    """Return the audit entry in `raw_row` and its recomputed chain hash."""
    entry = _AUDIT_ROW_READER.decode_row(raw_row)
    return entry, _compute_chain_hash(previous_hash, entry)


def _compute_chain_hash(previous_hash: str, entry: Row) -> str:
    return _hash_values([previous_hash, hash_audit_row(entry)])


@lru_cache(_TIMESTAMP_CACHE_SIZE)  # all results of a run have the same timestamp
def _format_timestamp(timestamp: datetime) -> str:
    return to_utc(timestamp).isoformat()


_ENCODER = json.JSONEncoder(sort_keys=True, check_circular=False, default=_format_timestamp)


def _hash_values(values: Iterable[Any]) -> str:
    json_bytes = _ENCODER.encode(list(values)).encode()
    return hashlib.sha256(json_bytes).hexdigest()[:_DIGEST_LENGTH_CHARS]
