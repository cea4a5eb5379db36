"""The location of a project's database, of its runs in it, and of its run directories."""

from pathlib import Path

import sqlalchemy as sa

from pytest_golden.config.settings import Settings
from pytest_golden.core.git import GitCheckout
from pytest_golden.models.runs import AnswerSource
from pytest_golden.storage.repository import RunRepository, find_only_project

DATA_DIRECTORY_NAME = ".golden"
_DATABASE_FILE_NAME = "history.db"


def get_database_location(root: Path, settings: Settings) -> str | Path:
    """Return the URL in `settings.db`, or else the path of the default SQLite file in `root`."""
    return settings.db or root / DATA_DIRECTORY_NAME / _DATABASE_FILE_NAME


def create_repository(
    connection: sa.Connection, settings: Settings, checkout: GitCheckout
) -> RunRepository:
    """Return the repository for `settings.project`, or else for the project of `checkout`."""
    project = settings.project
    if not project and not settings.db:
        # The default file keeps its project name, or a changed git remote would hide its runs.
        project = find_only_project(connection)
    return RunRepository(connection, project or checkout.project)


def get_run_directory(
    root: Path, settings: Settings, answer_source: AnswerSource, run_id: str
) -> Path:
    return (settings.options.artifacts or root / DATA_DIRECTORY_NAME) / answer_source / run_id
