"""The stored state of a sharded run. Each write requires an exclusive transaction."""

from dataclasses import dataclass

import sqlalchemy as sa

from pytest_golden.models.runs import GateContext, StoredRun
from pytest_golden.models.serialization import GATE_CONTEXT_MAPPER
from pytest_golden.storage.integrity import AuditAction, append_audit_entry
from pytest_golden.storage.repository import RunRepository
from pytest_golden.storage.schema import runs, shards
from pytest_golden.storage.serialization import decision_to_columns


@dataclass(frozen=True)
class ShardSummary:
    """The gate inputs, other than results, that a finished shard stores for the full run."""

    context: GateContext
    # Whether the shard ran with pytest's `--last-failed`.
    last_failed: bool


def join_sharded_run(repository: RunRepository, stored_run: StoredRun, shard_number: int) -> None:
    """Delete any earlier summary of `shard_number`, and clear the verdict of `stored_run`."""
    connection = repository.connection
    run_seq = stored_run.seq
    if stored_run.decision:
        repository.require_integrity([stored_run])
        connection.execute(runs.update().where(runs.c.seq == run_seq), decision_to_columns(None))
        append_audit_entry(
            connection,
            repository.project,
            run_seq,
            stored_run.run.run_id,
            AuditAction.REOPENED,
            f"shard {shard_number}",
        )
    _delete_shard_summary(connection, run_seq, shard_number)


def save_shard_summary(
    connection: sa.Connection, run_seq: int, shard_number: int, summary: ShardSummary
) -> None:
    """Store `summary`, which marks `shard_number` as finished."""
    _delete_shard_summary(connection, run_seq, shard_number)
    row = {
        "run_seq": run_seq,
        "number": shard_number,
        "circumstances": GATE_CONTEXT_MAPPER.to_dict(summary.context),
        "last_failed": summary.last_failed,
    }
    connection.execute(shards.insert(), row)


def get_shard_summaries(connection: sa.Connection, run_seq: int) -> dict[int, ShardSummary]:
    """Return the summaries of the finished shards of `run_seq`, by shard number."""
    rows = connection.execute(shards.select().where(shards.c.run_seq == run_seq))
    return {
        row.number: ShardSummary(GATE_CONTEXT_MAPPER.from_dict(row.circumstances), row.last_failed)
        for row in rows
    }


def find_missing_shards(connection: sa.Connection, run_seq: int, shard_count: int) -> list[str]:
    """Return the unfinished shards of `run_seq`, each formatted as `number/shard_count`."""
    summaries = get_shard_summaries(connection, run_seq) if shard_count else {}
    shard_numbers = range(1, shard_count + 1)
    return [f"{number}/{shard_count}" for number in shard_numbers if number not in summaries]


def _delete_shard_summary(connection: sa.Connection, run_seq: int, shard_number: int) -> None:
    shard_filter = (shards.c.run_seq == run_seq) & (shards.c.number == shard_number)
    connection.execute(shards.delete().where(shard_filter))
