"""Bulk insertion of a long synthetic history that passes `goldeneval verify`."""

import json
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

import sqlalchemy as sa

from pytest_golden.datasets.loader import load_sets
from pytest_golden.models.answers import Answer
from pytest_golden.models.items import Item
from pytest_golden.models.measurements import Measurements
from pytest_golden.models.results import Attempt, Check, ItemState, Result, encode_statuses
from pytest_golden.models.runs import Decision, Run, SetRef
from pytest_golden.parsing.diagnostics import DiagnosticCollector
from pytest_golden.storage import schema
from pytest_golden.storage.database import Database
from pytest_golden.storage.integrity import ITEM_TABLE_HASHERS
from pytest_golden.storage.serialization import attempts_to_rows, result_to_row
from pytest_golden.storage.writer import finish_run, insert_run

_FLAKY_PROBABILITY = 0.04
_DOMAIN_COUNT = 8
_ITEM_TEMPLATE = """\
- id: item-{index}
  question: Can I return order {index}, which came last week?
  domain: domain-{domain_index}
  expected:
    must_include: [14 days, receipt]
"""
_PASSING_ANSWER = (
    "You can return it within 14 days with the receipt. " + "We refund the full price. " * 15
)
_FAILING_ANSWER = _PASSING_ANSWER.replace("14 days", "a month")

type Row = dict[str, Any]
type RowsByTable = dict[sa.Table, list[Row]]


def write_set(path: Path, item_count: int) -> Path:
    """Write a set with the ids `item-0`, `item-1` and so on to `path`, and return `path`."""
    items = (
        _ITEM_TEMPLATE.format(index=index, domain_index=index % _DOMAIN_COUNT)
        for index in range(item_count)
    )
    path.write_text("".join(items))
    return path


def seed_database(database_url: str | Path, set_path: Path, run_count: int, project: str) -> None:
    """Insert `run_count` runs with the ids `run-0`, `run-1` and so on, one hour apart.

    Every run is baseline-eligible. In each, a few items fail and then pass on a rerun.
    """
    diagnostics = DiagnosticCollector()
    (golden_set,) = load_sets([set_path], diagnostics)
    diagnostics.raise_on_errors()
    set_ref = SetRef(name=golden_set.name, hash=golden_set.hash, path=set_path.name)
    template_run = Run(run_id="", run_at=datetime.now(UTC), project=project, sets=(set_ref,))
    # Creating a model per row would dominate the time, so each item's rows are built only once.
    steady_rows = [_build_rows(template_run, item, is_flaky=False) for item in golden_set.items]
    flaky_rows = [_build_rows(template_run, item, is_flaky=True) for item in golden_set.items]
    rng = Random(0)
    with closing(Database(database_url)) as database:
        for run_index in range(run_count):
            run_at = template_run.run_at - timedelta(hours=run_count - run_index)
            run = template_run.model_copy(update={"run_id": f"run-{run_index}", "run_at": run_at})
            item_rows = [
                flaky_variant if rng.random() < _FLAKY_PROBABILITY else steady_variant
                for steady_variant, flaky_variant in zip(steady_rows, flaky_rows, strict=True)
            ]
            with database.open_transaction(is_exclusive=True) as connection:
                _store_run(connection, run, item_rows, has_baseline=run_index > 0)
        with database.open_transaction() as connection:
            for table in (schema.runs, schema.seals, *ITEM_TABLE_HASHERS):
                connection.exec_driver_sql(f"ANALYZE {table.name}")


def _build_rows(run: Run, item: Item, *, is_flaky: bool) -> RowsByTable:
    """Return the result and attempt rows of `item`, with a placeholder for `run_seq`."""
    scheduled_attempt = _build_attempt(1, is_passing=not is_flaky)
    reruns = [_build_attempt(2, is_passing=True)] if is_flaky else []
    result = Result.of(
        item,
        status=scheduled_attempt.status,
        attempt_statuses=encode_statuses([scheduled_attempt]),
        rerun_statuses=encode_statuses(reruns),
        standing=ItemState.FLAKY if is_flaky else ItemState.STEADY,
        reason=scheduled_attempt.reason,
        measures=Measurements(first_text_ms=300, latency_ms=1200),
        attempts=(scheduled_attempt, *reruns),
    ).masked(str)  # redacts nothing, but sets the question and answer previews
    return {
        schema.results: [result_to_row(run, 0, result)],
        schema.attempts: list(attempts_to_rows(run, 0, result)),
    }


def _build_attempt(number: int, *, is_passing: bool) -> Attempt:
    reason = "" if is_passing else 'lacks "14 days"'
    check = Check(name="must_include", passed=is_passing, reason=reason)
    answer = Answer(_PASSING_ANSWER if is_passing else _FAILING_ANSWER)
    return Attempt(number=number, answer=answer, checks=(check,))


def _store_run(
    connection: sa.Connection, run: Run, item_rows: Sequence[RowsByTable], *, has_baseline: bool
) -> None:
    run_seq = insert_run(connection, run)
    run_columns = {"run_seq": run_seq, "run_id": run.run_id, "run_at": run.run_at}
    for table, hasher in ITEM_TABLE_HASHERS.items():
        rows = [
            hasher.add_digest(row | run_columns)
            for rows_by_table in item_rows
            for row in rows_by_table[table]
        ]
        _insert_rows(connection, table, rows)
    result_rows = (rows_by_table[schema.results][0] for rows_by_table in item_rows)
    flaky_labels = tuple(row["label"] for row in result_rows if not row["passed"])
    changes = {"flaky": flaky_labels} if flaky_labels else {}
    decision = Decision(changes=changes, has_baseline=has_baseline, is_baseline_eligible=True)
    finish_run(connection, run_seq, run, decision)


def _insert_rows(connection: sa.Connection, table: sa.Table, rows: list[Row]) -> None:
    """Insert `rows` into `table`, with `COPY` on PostgreSQL for speed."""
    if connection.dialect.name == "sqlite":
        connection.execute(table.insert(), rows)
        return
    columns = [(column.name, isinstance(column.type, sa.JSON)) for column in table.c]
    statement = f"COPY {table.name} ({', '.join(name for name, _ in columns)}) FROM STDIN"
    with closing(connection.connection.cursor()) as cursor, cursor.copy(statement) as copy:
        for row in rows:
            copy.write_row(
                [
                    json.dumps(row[name]) if is_json and row[name] is not None else row[name]
                    for name, is_json in columns
                ]
            )
