import gc
import importlib
import os
import pkgutil
from weakref import WeakSet

import pytest

import pytest_golden
from pytest_golden.core import logs
from tests.support import postgresql
from tests.support.project import Project
from tests.support.servers import JudgeServer, TargetServer

IN_CI = os.environ.get("CI") == "true"
EXTERNAL_DATABASE_URL = os.environ.get("GOLDEN_TEST_DB")


def pytest_configure():
    # With the default threshold, the in-process runs spend a fifth of their time in the collector.
    gc.set_threshold(50_000)


@pytest.hookimpl(tryfirst=True)  # before `-m` deselects tests
def pytest_collection_modifyitems(items):
    """Add the marker `postgresql` to each test that uses the server."""
    for item in items:
        # A fixture that calls `getfixturevalue` is detected by its parameter `postgresql`.
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        if "postgresql_server" in item.fixturenames or "postgresql" in parameters:
            item.add_marker(pytest.mark.postgresql)


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch):
    """Remove the environment variables that configure the plugin, Git or a CI provider."""
    prefixes = ("GOLDEN_", "GITHUB_", "CI", "GIT_", "BUILD", "BRANCH_", "JENKINS_", "TF_BUILD")
    for name in [name for name in os.environ if name.startswith(prefixes)]:
        monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def isolated_log_redaction(monkeypatch):
    """Detach the redactors of earlier in-process runs, which could hide a leak."""
    monkeypatch.setattr(logs, "_redactors", WeakSet())


@pytest.fixture(scope="session", autouse=True)
def preloaded_modules():
    """Import the modules that inner runs need.

    pytester unloads the modules that an inner run imports, and some cannot be imported twice.
    """
    product_modules = pkgutil.walk_packages(pytest_golden.__path__, "pytest_golden.")
    dialects = [f"sqlalchemy.dialects.{name}" for name in ("sqlite", "postgresql")]
    for name in [*(module.name for module in product_modules), *dialects]:
        importlib.import_module(name)


@pytest.fixture
def target_server():
    with TargetServer() as server:
        yield server


@pytest.fixture
def judge_server():
    with JudgeServer() as server:
        yield server


@pytest.fixture
def project(pytester, target_server, judge_server):
    return Project(pytester, target_server, judge_server)


@pytest.fixture
def disabled_judge(project):
    project.settings["judge"] = "none"


@pytest.fixture(scope="session")
def postgresql_server():
    """Yield the server at GOLDEN_TEST_DB, or else a temporary one."""
    if EXTERNAL_DATABASE_URL:
        yield postgresql.PostgresqlServer(EXTERNAL_DATABASE_URL, restart=None)
    elif binary_directory := postgresql.find_server_binaries():
        with postgresql.run_temporary_server(binary_directory) as server:
            yield server
    else:
        fail_or_skip = pytest.fail if IN_CI else pytest.skip
        fail_or_skip("no PostgreSQL: install its server binaries, or set GOLDEN_TEST_DB")


@pytest.fixture
def postgresql_url(postgresql_server):
    with postgresql.create_temporary_schema(postgresql_server.url) as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def database_backend(request, project):
    """Run the test once with each database backend."""
    if request.param == "postgresql":
        project.settings["db"] = request.getfixturevalue("postgresql_url")


@pytest.fixture(params=["one-process", "xdist"])
def with_and_without_xdist(request, project):
    if request.param == "xdist":
        project.options += ["-n", "2"]
