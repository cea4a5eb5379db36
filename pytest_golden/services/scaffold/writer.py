"""File output of `goldeneval init`."""

from pathlib import Path, PurePosixPath

from pytest_golden.config.loader import SETTINGS_FILE_NAME, VARIABLE_REFERENCE
from pytest_golden.core.git import GitCheckout
from pytest_golden.datasets.discovery import read_set_files
from pytest_golden.parsing.diagnostics import DiagnosticCollector, format_location
from pytest_golden.services.scaffold import ci
from pytest_golden.services.scaffold.options import CiSystem
from pytest_golden.services.set_loading import DEFAULT_SET_DIRECTORY

# Such a file can make a parent directory pytest's rootdir, where the settings file is looked up.
_ROOTDIR_FILE_PATTERNS = ("*pytest.ini", "*pytest.toml", "pyproject.toml", "tox.ini", "setup.*")
_LOOPBACK_HOST_PREFIXES = ("//127.", "//localhost", "//[::1]")


class ProjectWriter:
    """A writer of new files for the project in `directory`. It never overwrites a file."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self.written_files: list[str] = []
        self.existing_files: list[str] = []

    def write_settings(self, content: str) -> None:
        self._create_file(Path(SETTINGS_FILE_NAME), content)

    def write_starter_set(self, content: str) -> None:
        """Write `content` as the first set, unless the project already has a set."""
        if set_paths := self._find_set_paths():
            self.existing_files += map(format_location, set_paths)
        else:
            self._create_file(Path(DEFAULT_SET_DIRECTORY, "starter.yaml"), content)

    def write_ci_job(self, ci_system: CiSystem, plugin_url: str) -> list[str]:
        """Write the job for `ci_system` and its requirements, and return the user's tasks."""
        checkout = GitCheckout(self._directory)
        variable_names = self.find_variable_names()
        job = ci.CiJob(
            pytest_command=self.build_pytest_command(),
            secret_names=variable_names,
            default_branch=checkout.default_branch,
            project_directory=PurePosixPath(checkout.get_relative_path(self._directory)),
        )
        tasks = []
        path = checkout.root / ci.WORKFLOW_PATHS[ci_system]
        # A GitLab project has one workflow file for all of its jobs.
        if ci_system == "gitlab" and path.exists() and b"--golden-set" not in path.read_bytes():
            path = path.with_name("golden.gitlab-ci.yml")
            tasks.append(f"Add `include: {path.name}` to {ci.WORKFLOW_PATHS[ci_system]}.")
        self._create_file(path, job.render_workflow(ci_system))
        tasks += self._write_requirement(plugin_url or ci.get_install_url())
        tasks += [f"Give the job the secret {name}." for name in variable_names]
        settings_text = self._read_settings_text()
        if any(prefix in settings_text for prefix in _LOOPBACK_HOST_PREFIXES):
            tasks.append(
                "The settings contain a loopback server's URL. Start it in the job, or set the "
                "variable GOLDEN_TARGET or GOLDEN_JUDGE to a URL that the job can reach."
            )
        tasks.append(
            f"Commit what `goldeneval baseline {ci.BASELINE_PATH}` writes, or set GOLDEN_DB."
        )
        return tasks

    def find_variable_names(self) -> list[str]:
        """Return the environment variables that the settings file references."""
        return list(dict.fromkeys(VARIABLE_REFERENCE.findall(self._read_settings_text())))

    def build_pytest_command(self) -> str:
        """Return the command that runs the project's sets from its directory."""
        command = f"pytest --golden-set={DEFAULT_SET_DIRECTORY}"
        has_parent_rootdir = any(
            any(parent.glob(pattern))
            for parent in self._directory.parents
            for pattern in _ROOTDIR_FILE_PATTERNS
        )
        if has_parent_rootdir:
            command += f" --golden-config={SETTINGS_FILE_NAME}"
        return command

    def _create_file(self, path: Path, content: str) -> bool:
        """Write `content` to `path` unless it exists, and return whether it was written."""
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("x", encoding="utf-8", newline="\n") as file:
                file.write(content)
        except FileExistsError:
            self.existing_files.append(format_location(path))
            return False
        self.written_files.append(format_location(path))
        return True

    def _find_set_paths(self) -> list[Path]:
        set_directory = self._directory / DEFAULT_SET_DIRECTORY
        if not set_directory.is_dir():
            return []
        return [path for path, _ in read_set_files([set_directory], DiagnosticCollector())]

    def _read_settings_text(self) -> str:
        """Return the `repr` of the parsed settings file, which excludes its comments."""
        path = self._directory / SETTINGS_FILE_NAME
        return repr(DiagnosticCollector().read_yaml(path, empty_value={}))

    def _write_requirement(self, plugin_url: str | None) -> list[str]:
        """Write a requirements file that installs `plugin_url`, or return a task to edit it."""
        path = Path(ci.REQUIREMENTS_FILE_NAME)
        if path.exists() and ci.DISTRIBUTION_NAME.encode() in path.read_bytes():
            return []
        requirement = f"{ci.DISTRIBUTION_NAME} @ {plugin_url or 'git+URL-OF-THE-PLUGIN'}"
        if plugin_url and self._create_file(path, requirement + "\n"):
            return []
        return [f"Add `{requirement}` to {path}."]
