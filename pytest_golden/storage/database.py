"""PostgreSQL and SQLite engines, transactions and schema migration."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sa
lazy from alembic import command, config

from pytest_golden.core.errors import ErrorCode, StorageError
from pytest_golden.storage import schema

_DRIVERS_BY_BACKEND = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "sqlite": "sqlite",
}
# Detect an unresponsive server within seconds. The operating system's timeouts are many minutes.
_POSTGRESQL_DEFAULT_PARAMETERS = {
    "connect_timeout": "10",
    "tcp_user_timeout": "20000",
    "keepalives_idle": "10",
    "client_encoding": "utf8",
}
_SQLITE_DEFAULT_PARAMETERS = {"timeout": "60"}
_ADVISORY_LOCK_KEY = int.from_bytes(b"golden")
_VERSION_TABLE = sa.Table(
    schema.VERSION_TABLE, sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True)
)


class NoHistoryError(StorageError):
    """The SQLite file does not exist."""

    code = ErrorCode.NOT_FOUND


class Database:
    """An engine for `location`, a database URL or the path of an SQLite file.

    A missing SQLite file is created if `should_create`, and otherwise raises NoHistoryError. The
    tables are created or upgraded if `should_migrate`.
    """

    def __init__(
        self, location: str | Path, *, should_create: bool = True, should_migrate: bool = True
    ) -> None:
        url = _parse_url(location)
        self.is_sqlite = url.drivername == "sqlite"
        if self.is_sqlite and not should_create and not Path(url.database or "").exists():
            raise NoHistoryError(f"there is no history at {url.database}")
        # Has no password and no query string, so that messages can include it.
        self.display_url = url.set(query={}).render_as_string().replace("+psycopg", "")
        defaults = _SQLITE_DEFAULT_PARAMETERS if self.is_sqlite else _POSTGRESQL_DEFAULT_PARAMETERS
        with self._translate_errors():
            if self.is_sqlite:
                Path(url.database or "").parent.mkdir(parents=True, exist_ok=True)
            url = url.set(query={**defaults, **url.query})
            self._engine = sa.create_engine(url, hide_parameters=True, pool_pre_ping=True)
        if should_migrate:
            try:
                self._migrate_schema()
            except StorageError:
                self.close()
                raise

    @contextmanager
    def open_transaction(self, *, is_exclusive: bool = False) -> Iterator[sa.Connection]:
        """Yield a connection in a transaction. Exclusive ones are serialized across processes."""
        with self._translate_errors(), self._engine.begin() as connection:
            if is_exclusive and self.is_sqlite:
                # Otherwise pruned texts would remain in the file's free pages.
                connection.exec_driver_sql("PRAGMA secure_delete = ON")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif is_exclusive:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK_KEY)))
            yield connection

    @contextmanager
    def open_snapshot(self) -> Iterator[sa.Connection]:
        """Yield a connection for reading that is isolated from concurrent writes."""
        with self.open_transaction() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Convert driver, file system and JSON errors to StorageError."""
        try:
            yield
        except (sa.exc.SQLAlchemyError, OSError, json.JSONDecodeError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StorageError(f"the database {self.display_url} cannot be used: {cause}") from None

    def _migrate_schema(self) -> None:
        with self.open_transaction() as connection:
            if _read_revision(connection) == schema.REVISION:
                return
        with self.open_transaction(is_exclusive=True) as connection:
            revision = _read_revision(connection)
            if revision is None:
                # Equivalent to running the migrations, without the cost of importing Alembic.
                schema.metadata.create_all(connection, checkfirst=False)
                _VERSION_TABLE.create(connection, checkfirst=True)
                connection.execute(_VERSION_TABLE.insert().values(version_num=schema.REVISION))
            elif revision > schema.REVISION:
                raise StorageError(
                    f"the database {self.display_url} was written by a newer release: "
                    f"schema revision {revision!r}, expected {schema.REVISION!r}; "
                    "upgrade pytest-golden-set",
                    ErrorCode.UNSUPPORTED_FORMAT,
                )
            elif revision < schema.REVISION:
                run_migrations(connection)


class ReadOnlyDatabase:
    """Snapshots of the database at `location`, which is never created or migrated."""

    def __init__(self, location: str | Path) -> None:
        self._location = location
        self._postgresql_database: Database | None = None

    @contextmanager
    def open_snapshot(self) -> Iterator[sa.Connection]:
        """Yield a snapshot, of empty tables if the file or its tables do not exist yet."""
        with self._open_database() as database:
            if database:
                with database.open_snapshot() as connection:
                    revision = _read_revision(connection)
                    if revision == schema.REVISION:
                        yield connection
                        return
                if revision is not None:
                    raise StorageError(
                        f"the database {database.display_url} was written by another release: "
                        f"schema revision {revision!r}, expected {schema.REVISION!r}; "
                        "read it with the release that wrote it",
                        ErrorCode.UNSUPPORTED_FORMAT,
                    )
        with sa.create_engine("sqlite://", poolclass=sa.NullPool).connect() as connection:
            schema.metadata.create_all(connection, checkfirst=False)
            yield connection

    def close(self) -> None:
        if self._postgresql_database:
            self._postgresql_database.close()

    @contextmanager
    def _open_database(self) -> Iterator[Database | None]:
        """Yield the database, or None if its SQLite file does not exist."""
        try:
            database = self._postgresql_database or Database(
                self._location, should_create=False, should_migrate=False
            )
        except NoHistoryError:
            database = None
        if database is None:
            yield None
        elif database.is_sqlite:
            # The file is reopened for each snapshot, because it may have been replaced.
            with closing(database):
                yield database
        else:
            self._postgresql_database = database
            yield database


def run_migrations(connection: sa.Connection) -> None:
    """Upgrade the schema to the latest Alembic revision."""
    alembic_config = config.Config(attributes={"connection": connection})
    alembic_config.set_main_option("script_location", f"{__package__}:migrations")
    command.upgrade(alembic_config, "head")


def _read_revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(schema.VERSION_TABLE):
        return None
    return connection.scalar(_VERSION_TABLE.select())


def _parse_url(location: str | Path) -> sa.URL:
    if isinstance(location, Path):
        return sa.URL.create("sqlite", database=str(location))
    try:
        url = sa.make_url(location)
        url = url.set(drivername=_DRIVERS_BY_BACKEND[url.get_backend_name()])
        # An @ in the host means that the host includes part of an unescaped password.
        if "@" not in (url.host or "") and (url.database or url.drivername != "sqlite"):
            return url
    except sa.exc.ArgumentError, ValueError, KeyError:
        pass  # the exception's message would quote the URL, which can contain a password
    raise StorageError(
        "db is not a database URL; use postgresql://user:password@host/name "
        "(with @ in a password as %40) or sqlite:///path",
        ErrorCode.INVALID_VALUE,
    )
