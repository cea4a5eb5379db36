"""Writes of runs, and background writes of results, so that target calls never wait for SQL."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import sqlalchemy as sa

from pytest_golden.core.errors import ErrorCode, InputError, StorageError
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Result
from pytest_golden.models.runs import Decision, Run
from pytest_golden.storage import schema
from pytest_golden.storage.database import Database
from pytest_golden.storage.integrity import ITEM_TABLE_HASHERS, AuditAction, append_audit_entry
from pytest_golden.storage.repository import build_item_filters
from pytest_golden.storage.serialization import (
    attempts_to_rows,
    decision_to_columns,
    result_to_row,
    run_to_row,
)

_MAX_RESULTS_PER_BATCH = 100
_WRITE_INTERVAL_SECONDS = 0.1
_RETRY_INTERVAL_SECONDS = 1.0


class ResultWriter:
    """A thread that writes the results of one run in batches.

    Only keys are queued, and `load_result` supplies each result when it is written, so that a
    database outage does not increase memory use.
    """

    def __init__(
        self, database: Database, run_seq: int, run: Run, load_result: Callable[[ItemKey], Result]
    ) -> None:
        self._database = database
        self._run_seq = run_seq
        self._run = run
        self._load_result = load_result
        self._pending_keys: deque[ItemKey] = deque()
        self._has_unconfirmed_write = False
        self._stop_event = threading.Event()
        self._thread = threading.Thread(
            target=self._run_write_loop, name="golden-history", daemon=True
        )
        self._thread.start()

    def add(self, key: ItemKey) -> None:
        self._pending_keys.append(key)

    def stop(self) -> None:
        """Stop the thread without writing the pending results."""
        self._stop_event.set()
        self._thread.join()

    def flush(self) -> None:
        """Stop the thread and write the pending results. Raises StorageError on failure."""
        self.stop()
        self._write_pending_results()

    def _run_write_loop(self) -> None:
        while not self._stop_event.wait(
            _RETRY_INTERVAL_SECONDS if self._has_unconfirmed_write else _WRITE_INTERVAL_SECONDS
        ):
            with suppress(StorageError):  # `flush` retries and raises the error
                self._write_pending_results()

    def _write_pending_results(self) -> None:
        while batch_size := min(_MAX_RESULTS_PER_BATCH, len(self._pending_keys)):
            # Indexed, because iterating over a deque fails if another thread appends to it.
            self._write_batch([self._pending_keys[index] for index in range(batch_size)])
            for _ in range(batch_size):
                self._pending_keys.popleft()

    def _write_batch(self, keys: list[ItemKey]) -> None:
        results = [self._load_result(key) for key in keys]
        # Rows may exist: a successful commit can be reported as failed, and a shard can be rerun.
        should_delete_first = self._has_unconfirmed_write or self._run.shard_count > 0
        self._has_unconfirmed_write = True
        with self._database.open_transaction() as connection:
            if should_delete_first:
                self._delete_rows(connection, keys)
            self._insert_rows(connection, results)
        self._has_unconfirmed_write = False

    def _delete_rows(self, connection: sa.Connection, keys: list[ItemKey]) -> None:
        for table in ITEM_TABLE_HASHERS:
            run_filter = table.c.run_seq == self._run_seq
            for item_filter in build_item_filters(table, keys):
                connection.execute(table.delete().where(run_filter, item_filter))

    def _insert_rows(self, connection: sa.Connection, results: list[Result]) -> None:
        result_rows = [result_to_row(self._run, self._run_seq, result) for result in results]
        attempt_rows = [
            row for result in results for row in attempts_to_rows(self._run, self._run_seq, result)
        ]
        for table, rows in ((schema.results, result_rows), (schema.attempts, attempt_rows)):
            if rows:
                hasher = ITEM_TABLE_HASHERS[table]
                connection.execute(table.insert(), [hasher.add_digest(row) for row in rows])


def insert_run(connection: sa.Connection, run: Run) -> int:
    """Insert `run` and return its sequence number. Requires an exclusive transaction."""
    runs = schema.runs
    id_filter = (runs.c.project == run.project) & (runs.c.run_id == run.run_id)
    if connection.scalar(sa.select(runs.c.seq).where(id_filter)):
        raise InputError(
            f"the run id {run.run_id} is taken; pass another --golden-run-id", ErrorCode.DUPLICATE
        )
    statement = runs.insert().values(run_to_row(run)).returning(runs.c.seq)
    return int(connection.execute(statement).scalar_one())


def finish_run(connection: sa.Connection, run_seq: int, run: Run, decision: Decision) -> None:
    """Store `run` and `decision`, and append an audit entry. Requires an exclusive transaction."""
    columns = run_to_row(run) | decision_to_columns(decision)
    connection.execute(schema.runs.update().where(schema.runs.c.seq == run_seq), columns)
    append_audit_entry(connection, run.project, run_seq, run.run_id, AuditAction.FINISHED)
