"""Validation of database URLs and files."""

import pytest

from pytest_golden.core.errors import ErrorCode, StorageError
from pytest_golden.storage.database import Database
from tests.unit.assertions import expect_error


@pytest.mark.parametrize(
    "url",
    ["mysql://u:hunter2@h/d", "hunter2", "postgres://u:a@hunter2@h/d"],
    ids=["unsupported-scheme", "no-scheme", "unescaped-at-sign"],
)
def test_invalid_url_error_omits_password(url):
    with expect_error(
        StorageError, ErrorCode.INVALID_VALUE, "db", "postgresql://", "sqlite:///"
    ) as exc_info:
        Database(url)
    assert "hunter2" not in str(exc_info.value)


def test_non_database_file_is_rejected_unmodified(tmp_path):
    path = tmp_path / "history.db"
    content = "someone's notes " * 100
    path.write_text(content)
    # "not a database" is SQLite's text for SQLITE_NOTADB.
    with expect_error(StorageError, ErrorCode.STORAGE_FAILED, "history.db", "not a database"):
        Database(path)
    assert path.read_text() == content
