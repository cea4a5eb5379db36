"""Accepting, resealing and pruning stored runs. Each requires an exclusive transaction."""

from collections.abc import Callable, Sequence

import sqlalchemy as sa

from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.models.runs import Decision, Finding, StoredRun, Verdict
from pytest_golden.storage import schema
from pytest_golden.storage.integrity import ITEM_TABLE_HASHERS, AuditAction, append_audit_entry
from pytest_golden.storage.repository import RunRepository
from pytest_golden.storage.serialization import (
    Row,
    decision_to_columns,
    get_row_key,
    row_to_attempt,
    row_to_outcome,
)

_PRUNED_TEXT = "(pruned)"
_RESULT_TEXT_COLUMNS = ("question", "question_preview", "answer_preview", "reason")

# Returns the replacement for a row of the results or the attempts table.
type _RowTransform = Callable[[sa.Table, Row], Row]


def accept_run(repository: RunRepository, stored_run: StoredRun, reason: str) -> None:
    repository.require_integrity([stored_run])
    _log_action(repository, stored_run.seq, AuditAction.ACCEPTED, reason)


def reseal_runs(repository: RunRepository, reason: str) -> None:
    """Recompute the digests of the runs in `repository.violations` from their current rows."""
    # The first entry continues the recomputed chain, which repairs a break in the stored one.
    previous_hash: str | None = repository.audit_log.head_hash
    for run_seq, violation in sorted(repository.violations.items()):
        _rewrite_item_rows(repository.connection, run_seq, _validate_row)
        full_reason = f"{reason} ({violation.message})"
        _log_action(repository, run_seq, AuditAction.RESEALED, full_reason, previous_hash)
        previous_hash = None


def delete_runs(repository: RunRepository, stored_runs: Sequence[StoredRun], reason: str) -> None:
    """Delete all rows of `stored_runs` except their audit entries."""
    repository.require_integrity(stored_runs)
    connection = repository.connection
    for stored_run in stored_runs:
        for table in (*ITEM_TABLE_HASHERS, schema.shards):
            connection.execute(table.delete().where(table.c.run_seq == stored_run.seq))
        connection.execute(schema.runs.delete().where(schema.runs.c.seq == stored_run.seq))
        _log_action(repository, stored_run.seq, AuditAction.PRUNED, reason)


def delete_run_texts(repository: RunRepository, stored_run: StoredRun) -> None:
    """Delete the questions, answers and reasons of `stored_run`, keeping what the gate reads."""
    repository.require_integrity([stored_run])
    connection = repository.connection
    run_seq = stored_run.seq
    _rewrite_item_rows(connection, run_seq, _prune_row_texts)
    connection.execute(schema.shards.delete().where(schema.shards.c.run_seq == run_seq))
    if stored_run.decision:
        columns = decision_to_columns(_prune_decision_texts(stored_run.decision))
        connection.execute(schema.runs.update().where(schema.runs.c.seq == run_seq), columns)
    _log_action(repository, run_seq, AuditAction.TEXTS_PRUNED)


def _validate_row(table: sa.Table, row: Row) -> Row:
    """Return `row` unchanged. Raises InputError if it cannot be decoded."""
    decode_row = row_to_outcome if table is schema.results else row_to_attempt
    try:
        decode_row(row)
    except ValueError, TypeError:
        raise InputError(
            f"run_id={row['run_id']!r} has an invalid value at {get_row_key(row)} "
            f"in {table.name}; restore or delete its rows",
            ErrorCode.INTEGRITY_VIOLATION,
        ) from None
    return row


def _prune_row_texts(table: sa.Table, row: Row) -> Row:
    if table is schema.results:
        return {**row, **dict.fromkeys(_RESULT_TEXT_COLUMNS, _PRUNED_TEXT)}
    return {
        **row,
        "answer": None,
        "observations": {},
        "error": row["error"] and _PRUNED_TEXT,
        "checks": [check | {"reason": _PRUNED_TEXT} for check in row["checks"]],
        "judgement": row["judgement"] and row["judgement"] | {"reason": _PRUNED_TEXT},
    }


def _prune_decision_texts(decision: Decision) -> Decision:
    # Only `unable` findings quote error messages, which can contain an answer.
    pruned_finding = Finding(verdict=Verdict.UNABLE, reason=_PRUNED_TEXT)
    findings = tuple(
        pruned_finding if finding.verdict is Verdict.UNABLE else finding
        for finding in decision.findings
    )
    return decision.model_copy(update={"findings": findings})


def _rewrite_item_rows(
    connection: sa.Connection, run_seq: int, transform_row: _RowTransform
) -> None:
    """Apply `transform_row` to each result and attempt of `run_seq`, and update its digest."""
    for table, hasher in ITEM_TABLE_HASHERS.items():
        run_filter = table.c.run_seq == run_seq
        old_rows = connection.execute(table.select().where(run_filter)).mappings()
        if new_rows := [hasher.add_digest(transform_row(table, row)) for row in old_rows]:
            connection.execute(table.delete().where(run_filter))
            connection.execute(table.insert(), new_rows)


def _log_action(
    repository: RunRepository,
    run_seq: int,
    action: AuditAction,
    reason: str = "",
    previous_hash: str | None = None,
) -> None:
    append_audit_entry(
        repository.connection,
        repository.project,
        run_seq,
        repository.run_ids[run_seq],
        action,
        reason,
        previous_hash=previous_hash,
    )
