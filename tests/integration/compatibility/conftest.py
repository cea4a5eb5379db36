import io
import shutil
import tempfile
from contextlib import chdir, redirect_stdout
from unittest import mock

import pytest

from pytest_golden.cli.main import main
from tests.integration.compatibility.scenario import FIXTURES, Project, serve_mock

# The fixture project has conftest.py files of its own.
collect_ignore = ["c2ccc5c"]


class InProcessProject(Project):
    def __init__(self, pytester, server_url):
        super().__init__(pytester.path, server_url)
        self.pytester = pytester

    def call_pytest(self, arguments):
        # tempfile has cached its directory, and would ignore TMPDIR.
        with mock.patch.object(tempfile, "tempdir", str(self.directory / "tmp")):
            self.hook_recorder = self.pytester.inline_run("--assert=plain", *arguments)
        return self.hook_recorder.ret

    def call_cli(self, arguments, directory):
        output = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
        with chdir(directory), redirect_stdout(output), pytest.raises(SystemExit) as exit_info:
            main(arguments)
        return exit_info.value.code or 0, output.buffer.getvalue().decode()

    def read_pytest_help(self):
        with self.patch_environment({}):
            return self.pytester.runpytest_inprocess("-p", "golden-set", "--help").stdout.str()

    def load_sqlite_history(self):
        self.sqlite_path.parent.mkdir()
        shutil.copy(FIXTURES / "history.sqlite", self.sqlite_path)

    def load_postgresql_history(self, url):
        self.database_url = url
        self.execute_sql((FIXTURES / "history.sql").read_text(encoding="utf-8"))

    def read_report(self, run_id, evidence="live"):
        return self.read_json(f".golden/{evidence}/{run_id}/report.json")


@pytest.fixture(scope="package")
def mock_server_url():
    with serve_mock() as url:
        yield url


@pytest.fixture
def released_project(pytester, mock_server_url):
    """Return the fixture project, with no history."""
    return InProcessProject(pytester, mock_server_url)


@pytest.fixture(params=["sqlite", "postgresql"])
def project_with_history(request, released_project):
    if request.param == "sqlite":
        released_project.load_sqlite_history()
    else:
        released_project.load_postgresql_history(request.getfixturevalue("postgresql_url"))
    return released_project
