"""A project's root directory, settings and history, for commands and the dashboard."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pytest_golden.config.loader import SETTINGS_FILE_NAME, load_settings
from pytest_golden.config.options import OptionValues
from pytest_golden.config.secrets import create_redactor
from pytest_golden.core.git import GitCheckout
from pytest_golden.core.registry import Registry
from pytest_golden.parsing.diagnostics import DiagnosticCollector
from pytest_golden.services.history import HistoryService
from pytest_golden.storage.database import Database, ReadOnlyDatabase
from pytest_golden.storage.locations import (
    DATA_DIRECTORY_NAME,
    create_repository,
    get_database_location,
)
from pytest_golden.storage.repository import RunRepository

_ROOT_MARKER_NAMES = (SETTINGS_FILE_NAME, DATA_DIRECTORY_NAME, ".git")


class ProjectContext:
    """The project that contains the working directory, with `options` applied to its settings."""

    def __init__(self, options: OptionValues) -> None:
        self.root = _find_project_root(Path.cwd())
        self.options = options
        diagnostics = DiagnosticCollector()
        settings = load_settings(
            self.root, options, diagnostics, uses_target=False, uses_judge=False
        )
        diagnostics.raise_on_errors()
        assert settings, "load_settings returned None without adding a diagnostic"
        self.settings = settings
        self.checkout = GitCheckout(self.root)
        self.redactor = create_redactor(settings)
        self.registry = Registry()

    @contextmanager
    def open_repository(self, *, is_exclusive: bool = False) -> Iterator[RunRepository]:
        """Yield a repository in a snapshot or, if `is_exclusive`, in a transaction for writing."""
        location = get_database_location(self.root, self.settings)
        with (
            self.redactor.redact_errors(),
            closing(Database(location, should_create=False)) as database,
        ):
            if is_exclusive:
                transaction = database.open_transaction(is_exclusive=True)
            else:
                transaction = database.open_snapshot()
            with transaction as connection:
                yield create_repository(connection, self.settings, self.checkout)


class ReadOnlyProject:
    """Repeated read-only access to the history of `context`, which may not exist yet."""

    def __init__(self, context: ProjectContext) -> None:
        self._context = context
        self._database = ReadOnlyDatabase(get_database_location(context.root, context.settings))

    @contextmanager
    def open_snapshot(self) -> Iterator[HistoryService]:
        context = self._context
        with context.redactor.redact_errors(), self._database.open_snapshot() as connection:
            repository = create_repository(connection, context.settings, context.checkout)
            yield HistoryService(repository, context.settings)

    def close(self) -> None:
        self._database.close()


def _find_project_root(start_directory: Path) -> Path:
    """Return the nearest directory with a root marker, or else `start_directory`."""
    for directory in (start_directory, *start_directory.parents):
        if any((directory / name).exists() for name in _ROOT_MARKER_NAMES):
            return directory
    return start_directory
