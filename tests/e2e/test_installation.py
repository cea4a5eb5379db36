"""The package installed in a new virtual environment outside the checkout."""

import shutil
import site
import subprocess
import sys
import venv

import pytest

from tests.support.paths import REPOSITORY_ROOT
from tests.support.project import make_item_specs

MIGRATION_SCRIPT = """
import sqlalchemy, pytest_golden.storage.database as database
database.run_migrations(sqlalchemy.create_engine("sqlite://").connect())
print(database.__file__)
"""
OFFLINE_PIP_OPTIONS = ["--no-index", "--no-deps", "--no-build-isolation"]


def run_command(*command):
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_package_runs_gate(project, target_server, tmp_path, source):
    source_directory, venv_directory = tmp_path / "clone", tmp_path / "environment"
    shutil.copytree(REPOSITORY_ROOT / "pytest_golden", source_directory / "pytest_golden")
    for filename in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(REPOSITORY_ROOT / filename, source_directory)
    if source == "git":
        for arguments in (["init"], ["add", "."], ["commit", "-m", "all"]):
            project.run_git("-C", source_directory, *arguments)
        requirement = f"git+{source_directory.as_uri()}"
    else:
        run_command(sys.executable, "-m", "build", "--wheel", "--no-isolation", source_directory)
        requirement = next(source_directory.glob("dist/*.whl"))

    venv.create(venv_directory, symlinks=True)
    # Add this interpreter's site-packages to sys.path, so that pip needs no registry.
    # The .pth files in those directories are not processed.
    site_packages = next(venv_directory.glob("lib/*/site-packages"))
    (site_packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    python = venv_directory / "bin/python"
    pip_options = ["--ignore-installed", "--no-compile", *OFFLINE_PIP_OPTIONS]
    run_command(python, "-m", "pip", "install", *pip_options, requirement)

    project.write_set(make_item_specs(3))
    assert "golden gate: ok" in run_command(python, "-m", "pytest", *project.prepare_arguments())
    assert len(target_server.calls) == 3
    assert "golden gate: ok" in run_command(venv_directory / "bin/goldeneval", "gate")
    assert run_command(python, "-c", MIGRATION_SCRIPT).startswith(str(venv_directory))
