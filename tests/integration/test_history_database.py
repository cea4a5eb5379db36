"""The history database: migrations, incremental writes and write failures."""

import threading
import time
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from pytest_golden.core.errors import ErrorCode, StorageError
from pytest_golden.models.runs import FindingCode
from pytest_golden.storage import schema
from pytest_golden.storage.database import Database, run_migrations
from tests.support.project import make_item_specs


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/history.db"
    return request.getfixturevalue("postgresql_url")


def test_migrations_produce_declared_schema(database_url):
    engine = sa.create_engine(
        database_url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool
    )
    with engine.begin() as connection:
        run_migrations(connection)
        context = MigrationContext.configure(
            connection, opts={"version_table": schema.VERSION_TABLE}
        )
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.REVISION


def test_database_with_newer_schema_revision_is_rejected(database_url):
    with closing(Database(database_url)) as database, database.open_transaction() as connection:
        connection.exec_driver_sql(f"update {schema.VERSION_TABLE} set version_num = '9999'")
    with pytest.raises(StorageError, match=r"'9999'.*upgrade") as error_info:
        Database(database_url)
    assert error_info.value.code is ErrorCode.UNSUPPORTED_FORMAT


@pytest.mark.usefixtures("database_backend")
def test_results_are_stored_before_run_finishes(project, target_server):
    project.write_set(make_item_specs(5))

    def wait_for_other_results(_):
        for _ in range(200):
            if project.execute_sql("select count(*) from golden_results") == [(4,)]:
                return "right"
            time.sleep(0.05)
        return "timed out waiting for 4 rows in golden_results"

    target_server.script["q0"] = wait_for_other_results
    assert project.run().report["passed"] == 5


def test_terminated_connection_loses_no_results(project, target_server, postgresql_url):
    project.settings["db"] = postgresql_url + "&application_name=under_test"
    project.write_set(make_item_specs(10))
    terminated = threading.Event()

    def terminate_connections(_):
        project.execute_sql(
            "select pg_terminate_backend(pid) from pg_stat_activity "
            "where application_name = 'under_test' and pid <> pg_backend_pid()"
        )
        terminated.set()
        return "right"

    target_server.script["q5"] = terminate_connections
    assert (project.run().exit_status, terminated.is_set()) == (0, True)
    assert project.execute_sql("select count(*) from golden_results") == [(10,)]


@pytest.mark.usefixtures("database_backend")
def test_write_failure_gives_unable_verdict_and_keeps_artifacts(project, target_server):
    def drop_attempts_table(_):
        project.execute_sql("drop table golden_attempts")
        return "right"

    project.write_set(make_item_specs(3))
    target_server.script["q1"] = drop_attempts_table
    run = project.run("--golden-run-id=r")
    assert (run.exit_status, run.verdict) == (1, "unable")
    assert FindingCode.STORAGE_FAILED in run.finding_codes
    assert len(project.read_artifact("r", "outputs.jsonl")) == 3
