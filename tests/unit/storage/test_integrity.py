"""The inputs of row digests, and the code of each type of integrity violation."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from pytest_golden.storage import integrity, schema
from pytest_golden.storage.database import Database
from pytest_golden.storage.repository import RunRepository
from pytest_golden.storage.violations import ViolationCode

RELEASED_HISTORY = Path(__file__).parents[2] / "integration/compatibility/c2ccc5c/history.sqlite"


@pytest.mark.parametrize(
    ("table", "hasher", "unhashed_columns"),
    [
        (schema.runs, integrity.hash_run_row, {"seq"}),
        (schema.results, integrity.hash_result_row, {"digest"}),
        (schema.attempts, integrity.hash_attempt_row, {"digest"}),
        (schema.seals, integrity.hash_audit_row, {"seq", "seal"}),
    ],
    ids=["runs", "results", "attempts", "seals"],
)
def test_digest_omits_only_the_listed_columns(table, hasher, unhashed_columns):
    assert set(table.c.keys()) - set(hasher.column_names) == unhashed_columns


@pytest.mark.parametrize(
    ("statement", "expected_code"),
    [
        ("delete from golden_seals", ViolationCode.SEAL_MISSING),
        ("update golden_seals set reason = 'x'", ViolationCode.CHAIN_BROKEN),
        ("update golden_runs set label = 'x'", ViolationCode.RUN_EDITED),
        ("delete from golden_runs", ViolationCode.RUN_REMOVED),
        ("update golden_runs set evidence = 'x'", ViolationCode.RUN_UNREADABLE),
        ("update golden_results set reason = 'x'", ViolationCode.ROW_EDITED),
        ("delete from golden_results", ViolationCode.RESULT_COUNT_MISMATCH),
        ("delete from golden_attempts", ViolationCode.ROWS_DIGEST_MISMATCH),
    ],
)
def test_edit_is_reported_with_code_and_run_id(tmp_path, statement, expected_code):
    path = shutil.copyfile(RELEASED_HISTORY, tmp_path / "history.db")
    with closing(Database(path)) as database, database.open_transaction() as connection:
        connection.exec_driver_sql(f"{statement} where run_id = 'regressed'")
        repository = RunRepository(connection, "shop")
        for stored_run in repository.runs:
            repository.verify_run(stored_run.seq)
    [violation] = [
        violation for violation in repository.violations.values() if violation.run_id == "regressed"
    ]
    assert violation.code is expected_code
    assert "regressed" in violation.message
